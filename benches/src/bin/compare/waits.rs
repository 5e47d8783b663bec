//! The longest that a writer waits during each long job. The writer is one `hook` process after another.

use std::fs;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use hindlog::DatabaseUrl;
use serde_json::json;

use crate::race::show;
use crate::shell::Shell;
use crate::sizes::Weighed;
use crate::traces::{self, Shape};
use crate::traffic::{self, Extra};
use crate::workload::{Workload, brief};

const PAUSE: Duration = Duration::from_millis(20);

pub fn run(work: &Workload, program: &Path, database: Option<&DatabaseUrl>) -> Result<()> {
    measure(work, program, work.large, None)?;
    database.map_or(Ok(()), |url| measure(work, program, work.medium, Some(url)))
}

fn measure(work: &Workload, program: &Path, records: u64, database: Option<&DatabaseUrl>) -> Result<()> {
    let backend = if database.is_some() { "PostgreSQL" } else { "SQLite" };
    println!(
        "\n| Job, on {} records in {backend} | Takes | Longest wait of a hook | Largest write-ahead log |",
        brief(records)
    );
    println!("|---|---|---|---|");
    let store = Weighed::new(work, program, "waits", database)?;
    let shell = &store.shell;
    traffic::write(&shell.file("calls.jsonl"), records, Extra::Labels, 1)?;
    for line in [
        "record calls.jsonl",
        "export ledger",
        "backup backup",
        "verify",
        "reindex",
        "erase --label customer=customer-1",
    ] {
        watch(shell, &format!("`{line}`"), || shell.run(line))?;
    }
    watch(shell, "`erase`, beside a reader that stays open for 5 s", || {
        let mut reader = shell.start("export")?;
        reader.line()?;
        thread::scope(|scope| {
            scope.spawn(move || {
                thread::sleep(Duration::from_secs(5));
                drop(reader);
            });
            shell.run("erase --label customer=customer-2")
        })
    })?;
    watch(shell, "Three readers that each list 10,000 records, 100 times over", || {
        let read = || (0..100).try_for_each(|_| shell.run("list -n 10000"));
        thread::scope(|scope| [(); 3].map(|()| scope.spawn(read)).into_iter().try_for_each(join))
    })?;
    watch(shell, "`prune` of every action", || shell.run("prune --before 2999-01-01"))?;

    let other = Weighed::new(work, program, "waits-import", database)?;
    traces::write(&other.shell.file("trace.jsonl"), Shape::Realistic, records, 10)?;
    fs::rename(shell.file("ledger"), other.shell.file("ledger"))?;
    for line in ["import trace.jsonl", "import ledger"] {
        watch(&other.shell, &format!("`{line}`"), || other.shell.run(line))?;
    }
    Ok(())
}

/// Runs `job` beside the hooks, and prints its row.
fn watch(shell: &Shell<'_>, name: &str, job: impl FnOnce() -> Result<()> + Send) -> Result<()> {
    let start = Instant::now();
    let (mut longest, mut largest) = (Duration::ZERO, 0);
    thread::scope(|scope| {
        let job = scope.spawn(job);
        loop {
            thread::sleep(PAUSE);
            if job.is_finished() {
                return join(job);
            }
            let event = json!({
                "hook_event_name": "PostToolUse", "session_id": "s", "tool_name": "Bash",
                "tool_use_id": fastrand::u64(..).to_string(), "tool_input": {"command": "ls"}, "tool_response": "",
            });
            fs::write(shell.file("event.json"), event.to_string())?;
            let asked = Instant::now();
            shell.run("hook <event.json")?;
            longest = longest.max(asked.elapsed());
            largest = largest.max(fs::metadata(shell.location.store.join("log.sqlite-wal")).map_or(0, |log| log.len()));
        }
    })?;
    let largest = if largest == 0 { String::new() } else { format!("{} MB", largest.div_ceil(1_000_000)) };
    println!("| {name} | {} | {} | {largest} |", show(start.elapsed()), show(longest));
    Ok(())
}

fn join(thread: thread::ScopedJoinHandle<'_, Result<()>>) -> Result<()> {
    thread.join().map_err(|_| anyhow!("a job panicked"))?
}
