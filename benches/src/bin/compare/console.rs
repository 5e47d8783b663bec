//! The console's views, on a small store and on a large one. Each has 200 peers and 60 days of verdicts.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::race::show;
use crate::service::Service;
use crate::shell::Shell;
use crate::traces::{self, Shape};
use crate::workload::{Workload, brief};

const DAYS: u64 = 60;
const PEERS: u64 = 200;
const ROUNDS: usize = 9;
/// `{block}` is the id of a block by the rule, and `{action}` that of a judged action.
const VIEWS: [&str; 19] = [
    "/",
    "/peers",
    "/peers?range=365d&search=1",
    "/peer?name=provider-0",
    "/peer?name=provider-1&range=3d",
    "/verdicts?peer=provider-0&under=contradicted",
    "/verdicts?peer=provider-0&under=inconclusive",
    "/blocks",
    "/record?id={block}",
    "/record?id={action}",
    "/records",
    "/records?peer=provider-150&status=failed",
    "/records?label=customer%3D7&since=40d&until=30d",
    "/records?label=request%3D59-0",
    "/records?model=absent&until=1d",
    "/agents",
    "/agent?name=agent-0",
    "/channel?agent=agent-0&channel=A%E2%86%92M",
    "/deals",
];

pub fn run(work: &Workload, program: &Path) -> Result<()> {
    let small = measure(work, program, 10_000)?;
    let large = measure(work, program, work.large)?;
    println!("\n| View | 10k records | {} records: median | slowest |\n|---|---|---|---|", brief(work.large));
    for ((view, small), large) in VIEWS.iter().zip(small).zip(large) {
        let [small, median, slowest] = [small[ROUNDS / 2], large[ROUNDS / 2], large[ROUNDS - 1]].map(show);
        println!("| `{view}` | {small} | {median} | {slowest} |");
    }
    Ok(())
}

/// Returns the times of each view, sorted. The first load of each is among them.
fn measure(work: &Workload, program: &Path, records: u64) -> Result<Vec<Vec<Duration>>> {
    let shell = Shell { program, location: work.new_store(&format!("console-{records}"))?.0 };
    fill(&shell, records)?;
    let why: Value = serde_json::from_str(&shell.ask("--json why provider-1")?)?;
    let block = &why["blocks"][0];
    let [block, action] = [&block["record"], &block["verdicts"][0]["record"]].map(Value::as_str);
    let (block, action) = block.zip(action).context("the bad provider was not blocked")?;

    let service = Service::start(&shell)?;
    let mut client = service.connect()?;
    let time_view = |view: &&str| {
        let path = view.replace("{block}", block).replace("{action}", action);
        let load = |_| {
            let start = Instant::now();
            client.send("GET", &path, "text/html", b"").map(|_| start.elapsed())
        };
        let mut times = (0..ROUNDS).map(load).collect::<Result<Vec<_>>>()?;
        times.sort();
        Ok(times)
    };
    VIEWS.iter().map(time_view).collect()
}

/// Of the records, 60% are actions, 20% verdicts with their asks, and 20% the events of two agents. `provider-0` serves
/// half of the calls, and `provider-1`, which serves a quarter, is often wrong in the last ten days.
fn fill(shell: &Shell<'_>, records: u64) -> Result<()> {
    let mut dice = fastrand::Rng::with_seed(records);
    shell.run(&format!("--now {DAYS}d rule set --after 9 --of-last 93 --block-for 12h"))?;
    for day in (0..DAYS).rev() {
        let mut actions = String::new();
        let mut verdicts = String::new();
        for number in 0..records * 6 / 10 / DAYS {
            let peer = [0, 0, 1, dice.u64(2..PEERS)][dice.usize(..4)];
            let request = format!("{day}-{number}");
            let action = json!({
                "action": "chat", "peer": format!("provider-{peer}"), "model": "model-8b",
                "status": if dice.u8(..50) == 0 { "failed" } else { "ok" },
                "input": [{"role": "user", "content": "größe ".repeat(dice.usize(1..80))}], "output": dice.u64(..), "keep": true,
                "labels": {"request": request, "customer": dice.u64(..1000).to_string()},
            });
            actions += &format!("{action}\n");
            if number % 6 == 0 {
                let is_wrong = dice.u8(..100) < if peer == 1 && day < 10 { 50 } else { 1 };
                let verdict =
                    json!({"request": request, "ruling": if is_wrong { "fail" } else { "pass" }, "note": "graded"});
                verdicts += &format!("{verdict}\n");
            }
        }
        for (command, lines) in [("record", actions), ("verdict record", verdicts)] {
            fs::write(shell.file("lines.jsonl"), lines)?;
            shell.run(&format!("--now {day}d {command} lines.jsonl"))?;
        }
    }
    traces::write(&shell.file("events.jsonl"), Shape::Realistic, records / 5, 2)?;
    shell.run("import events.jsonl")
}
