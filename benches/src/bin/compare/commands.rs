//! Jobs that users meet as a process. The best known times for these are HALO's and capsule-emit's Python, as stated.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::race::{Job, print_row};
use crate::shell::Shell;
use crate::traces::{self, Shape};
use crate::workload::{Workload, brief};

const MS: Duration = Duration::from_millis(1);

pub fn run(work: &Workload, program: &Path) -> Result<()> {
    let on = |location: &hindlog::Location| Shell { program, location: location.clone() };
    let (medium, large) = (on(work.medium_store()?), on(work.large_store()?));
    let job = |name: &str| Job::new(name, 0.0, 1).on_the_wall().rounds(31);
    large.run("export ledger")?;
    let peak = large.peak_memory(&format!("verify ledger --key {}", work.key.public()))?;
    print_row(
        &format!("Verify a ledger of {} records: memory", brief(work.large)),
        &format!("{peak} MB"),
        "128 MB",
        peak <= 128,
    );
    fs::remove_dir_all(large.file("ledger"))?;

    let record = |shell: &Shell<'_>| shell.run("record --action chat --peer provider-1 --input 1 --output 2");
    let hook = |shell: &Shell<'_>| {
        let event = json!({"hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": fastrand::u64(..).to_string(), "tool_name": "Bash", "tool_input": {"command": "make"}});
        fs::write(shell.file("hook.json"), event.to_string())?;
        shell.run("hook <hook.json")
    };
    job("One `record` process").within(10 * MS, || record(&medium))?;
    job("One `record` process").stays_flat(work, || record(&medium), || record(&large))?;
    job("One `hook` process").within(10 * MS, || hook(&medium))?;
    job("One `hook` process").stays_flat(work, || hook(&medium), || hook(&large))?;

    for shell in [&medium, &large] {
        judge(shell, work.medium)?;
        shell.run("rule set --after 50000 --per-referee 50000")?;
    }
    let routing = format!("`route`, with {} verdicts held", brief(work.medium));
    job(&routing).within(5 * MS, || large.run("route provider-1 provider-2 provider-3"))?;
    for (name, line) in [("`counts` for one peer", "counts provider-1"), ("`rule run`", "rule run")] {
        job(name).rounds(9).stays_flat(work, || medium.run(line), || large.run(line))?;
    }
    [Shape::Realistic, Shape::Chain].into_iter().try_for_each(|shape| halo(work, program, shape))
}

/// Seals a verdict on each of the last `count` actions.
pub fn judge(shell: &Shell<'_>, count: u64) -> Result<()> {
    let filter = hindlog::ListFilter { record_type: Some("action".into()), ..Default::default() };
    let mut lines = String::new();
    for (number, record) in hindlog::Node::open(&shell.location)?.list(&filter, count as usize)?.iter().enumerate() {
        let ruling = if number % 7 == 0 { "contradicted" } else { "corroborated" };
        lines += &format!("{}\n", json!({"peer": record.facets.peer, "record": record.id, "ruling": ruling}));
    }
    fs::write(shell.file("verdicts.jsonl"), lines)?;
    shell.run("verdict record verdicts.jsonl")
}

fn halo(work: &Workload, program: &Path, shape: Shape) -> Result<()> {
    let (name, events) = (format!("{shape:?}").to_lowercase(), brief(work.large));
    let shell = Shell { program, location: work.new_store(&name)?.0 };
    let job = |name: String| Job::new(name, 1000.0, 1).on_the_wall().rounds(3);
    let from_file = "--json halo report agent-0 --db trace.jsonl";
    let log_over_mcp = |held: &str| {
        let mut server = shell.mcp("agent-0")?;
        let job = job(format!("Log one HALO event over MCP, with {held} held")).rounds(201);
        job.within(3 * MS / 2, || server.call_tool("halo_observe", json!({"summary": "a reading", "session": "today"})))
    };

    traces::write(&shell.file("trace.jsonl"), shape, 30_000, 1)?;
    let stated = Duration::from_secs(if matches!(shape, Shape::Realistic) { 59 } else { 120 });
    job(format!("HALO report, 30k events, {name}")).against_stated(stated, || shell.run(from_file))?;

    traces::write(&shell.file("trace.jsonl"), shape, work.large, 1)?;
    shell.run("import trace.jsonl")?;
    let from_store = "--json halo report agent-0";
    ensure!(shell.ask(from_file)? == shell.ask(from_store)?, "the file and the store give different reports");
    for (source, line) in [("a file", from_file), ("the store", from_store)] {
        let name = format!("HALO report, {events} events, {name}, from {source}");
        job(name.clone()).within(2000 * MS, || shell.run(line))?;
        let peak = shell.peak_memory(line)?;
        print_row(&format!("{name}: memory"), &format!("{peak} MB"), "256 MB", peak <= 256);
    }
    if matches!(shape, Shape::Realistic) {
        log_over_mcp(&events)?;
    }
    Ok(fs::remove_dir_all(shell.file(""))?)
}
