//! Every other command, route and tool, on a small store and on a large one, with untidy input.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use crate::commands::judge;
use crate::race::{Job, show};
use crate::shell::Shell;
use crate::traces::{self, Shape};
use crate::workload::{Workload, brief};

/// Each is run five times. `{id}` is an action with a kept payload, `{n}` differs each time, and `{url}` is `serve`'s.
const LOOKUPS: [&str; 24] = [
    "status",
    "key",
    "list",
    "list --peer 提供者-7 --limit 5",
    "list --type succession",
    "show {id}",
    "checkpoint",
    "peer list",
    "verdict ask --referee auditor --about 提供者-1={id}",
    "block peer-{n}",
    "unblock peer-{n}",
    "blocks",
    "disclose {id}",
    "deal open",
    "deal list",
    "halo log --agent agent-0 --kind observe --summary now",
    "halo list agent-0",
    "halo list agent-0 --search größe --kind act",
    "halo list",
    "ask {url} --key {key}",
    "--store auditor ask {url} --key {key} --record {id}",
    "answer <card-request.json",
    "promise --record {id} --until 2099-01-01T00:00:00Z",
    "witness list",
];
/// Each is run once, and reads all that it is about.
const SWEEPS: [&str; 16] = [
    "counts",
    "--json counts",
    "rule run --dry-run",
    "halo report agent-0",
    "halo explain agent-0 L5",
    "halo prove agent-0 -o level.json",
    "halo compare --split 1d",
    "erase {id}",
    "export",
    "export exported",
    "verify exported --key {key}",
    "backup backup",
    "reindex",
    "verify",
    "verify --new",
    "page -o page.html",
];
/// A command, the command that it is compared with, and how many times as long it may take.
const RATIOS: [(&str, &str, f64); 3] =
    [("verify", "verify exported --key KEY", 1.3), ("backup backup", "export", 3.0), ("reindex", "export", 3.0)];

pub fn run(work: &Workload, program: &Path) -> Result<()> {
    let [small, large] = [1000, work.large].map(|records| measure(work, program, records));
    println!("\n| Command | 1k records | {} records |\n|---|---|---|", brief(work.large));
    let large = large?;
    for ((name, small), (_, large)) in small?.into_iter().zip(&large) {
        println!("| {name} | {} | {} |", show(small), show(*large));
    }
    let time = |line| large.iter().find(|(name, _)| *name == format!("`{line}`")).map(|row| row.1).context(line);
    println!("\n| At {} records | Times as long | Target |\n|---|---|---|", brief(work.large));
    for (line, yardstick, target) in RATIOS {
        println!(
            "| `{line}`, against `{yardstick}` | {:.1} | {target} |",
            time(line)?.div_duration_f64(time(yardstick)?)
        );
    }
    Ok(())
}

fn measure(work: &Workload, program: &Path, records: u64) -> Result<Vec<(String, Duration)>> {
    let shell = Shell { program, location: work.new_store(&format!("survey-{records}"))?.0 };
    let id = fill(&shell, records)?;
    let mut server = shell.start("serve --listen 127.0.0.1:0")?;
    let address = server.line()?;
    let url = address[address.find("http").context("no address")?..].trim();

    let mut times = Vec::new();
    let job = |rounds| Job::new("", 0.0, 1).on_the_wall().rounds(rounds);
    let mut mcp = shell.mcp("agent-0")?;
    for (tool, arguments) in [
        ("halo_trace", json!({})),
        ("history_route", json!({"peers": ["提供者-1", "提供者-2"]})),
        ("history_record", json!({"action": "chat", "peer": "提供者-1"})),
        ("history_counts", json!({"peer": "提供者-1"})),
    ] {
        times.push((format!("MCP `{tool}`"), job(5).median_of(|| mcp.call_tool(tool, arguments.clone()))?));
    }
    drop(mcp);
    for (line, rounds) in LOOKUPS.map(|line| (line, 5)).into_iter().chain(SWEEPS.map(|line| (line, 1))) {
        let filled = line.replace("{id}", &id).replace("{url}", url).replace("{key}", &work.key.public().to_string());
        let mut turns = (0..).map(|turn: u32| filled.replace("{n}", &turn.to_string()));
        let time = job(rounds).median_of(|| shell.run(&turns.next().unwrap_or_default()))?;
        times.push((
            format!(
                "`{}`",
                line.replace("{id}", "ID").replace("{url}", "URL").replace("{key}", "KEY").replace("{n}", "N")
            ),
            time,
        ));
    }
    drop(server);
    fs::remove_dir_all(shell.file(""))?;
    Ok(times)
}

/// A tenth of the records are HALO events of 50 agents, a tenth asks and verdicts, and the rest calls to 500 peers,
/// with payloads of a few bytes to 64 kB. It gives the id of one call.
fn fill(shell: &Shell<'_>, records: u64) -> Result<String> {
    traces::write(&shell.file("trace.jsonl"), Shape::Realistic, records / 10, 50)?;
    shell.run("import trace.jsonl")?;
    let id = shell.ask("record --action chat --peer 提供者-1 --input 1 --keep")?;
    let (mut file, mut dice) =
        (BufWriter::new(fs::File::create(shell.file("actions.jsonl"))?), fastrand::Rng::with_seed(3));
    for _ in 0..records * 8 / 10 {
        let input = "größe 天気 ".repeat(1 << dice.u32(..4096).trailing_zeros().min(12));
        let peer = format!("提供者-{}", dice.u32(..500));
        writeln!(
            file,
            "{}",
            json!({"action": "chat", "peer": peer, "input": input, "output": dice.f64(), "keep": dice.u8(..10) == 0})
        )?;
    }
    file.flush()?;
    shell.run("record actions.jsonl")?;
    judge(shell, records / 20)?;
    fs::write(shell.file("card-request.json"), hindlog_benches::CARD_REQUEST)?;
    shell.run("--store auditor init")?;
    shell.run(&format!("peer add auditor {}", shell.ask("--store auditor key")?))?;
    shell.run(&format!("peer grant auditor --record {id}"))?;
    shell.run("rule set --after 50000 --per-referee 50000")?;
    Ok(id)
}
