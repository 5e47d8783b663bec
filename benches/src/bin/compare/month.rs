//! A month of traffic with retention on. Each day ends with the pruning that `serve` would have spread over it.

use std::path::Path;

use anyhow::{Context, Result};
use hindlog::DatabaseUrl;
use serde_json::Value;

use crate::sizes::Weighed;
use crate::traffic::{self, Extra};
use crate::workload::{Workload, brief};

const DAYS_SHOWN: [u64; 8] = [1, 3, 5, 8, 10, 15, 20, 30];

pub fn run(work: &Workload, program: &Path, database: Option<&DatabaseUrl>) -> Result<()> {
    let daily = work.medium / 5;
    let sqlite = simulate(&Weighed::new(work, program, "month", None)?, daily)?;
    let postgres =
        database.map(|url| simulate(&Weighed::new(work, program, "month", Some(url))?, daily)).transpose()?;
    println!(
        "\n| Day, at {} calls a day | Pruned so far | SQLite | Less 100 bytes a pruned leaf | PostgreSQL |",
        brief(daily)
    );
    println!("|---|---|---|---|---|");
    let megabytes = |bytes: u64| format!("{:.1} MB", bytes as f64 / 1e6);
    for (row, (day, (pruned, bytes))) in DAYS_SHOWN.into_iter().zip(sqlite).enumerate() {
        let postgres = postgres.as_ref().map(|rows| megabytes(rows[row].1)).unwrap_or_default();
        println!("| {day} | {pruned} | {} | {} | {postgres} |", megabytes(bytes), megabytes(bytes - 100 * pruned));
    }
    Ok(())
}

/// Returns the number of pruned records and the bytes on disk at the end of each day that is shown.
fn simulate(store: &Weighed<'_>, daily: u64) -> Result<Vec<(u64, u64)>> {
    let shell = &store.shell;
    shell.run("config set keep_payloads 3d")?;
    shell.run("config set keep_records 7d")?;
    let mut pruned = 0;
    let mut rows = Vec::new();
    for day in 1..=30 {
        for (hour, extra) in [(9, Extra::Labels), (15, Extra::KeptText)] {
            traffic::write(&shell.file("calls.jsonl"), daily / 2, extra, day)?;
            shell.run(&format!("--now 2026-06-{day:02}T{hour:02}:00:00Z record calls.jsonl"))?;
        }
        let done: Value = serde_json::from_str(&shell.ask(&format!("--json --now 2026-06-{day:02}T23:00:00Z prune"))?)?;
        pruned += done["pruned"].as_u64().context("no count")?;
        if DAYS_SHOWN.contains(&day) {
            rows.push((pruned, store.bytes()?));
        }
    }
    shell.run("verify")?;
    Ok(rows)
}
