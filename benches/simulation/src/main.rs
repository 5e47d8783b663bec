//! Simulates a gateway whose traffic is split 20:1:1 and one of whose small providers goes bad. It prints the tables of
//! docs/gateway.md, and exits 1 if the suggested rule misses its targets.
//!
//!     cargo run --release --manifest-path benches/Cargo.toml -p hindlog-simulation

mod replayed;
mod stored;
mod traffic;

use std::num::NonZeroU32;

use anyhow::{Result, ensure};
use hindlog::history::{Goal, Rule};

use crate::traffic::{BAD, USUAL, VERDICTS};

const RUNS: usize = 2000;
/// The bad provider must be blocked within this many of its verdicts.
const SOON: usize = 120;

/// How one rule did over all runs.
struct Results {
    /// The runs in which a provider was blocked while it was healthy.
    wrong: usize,
    /// The runs in which the bad provider was blocked soon after it turned.
    soon: usize,
    /// The median number of the bad provider's verdicts until its block, among the runs that blocked it after it turned.
    median: Option<usize>,
}

fn main() -> Result<()> {
    let suggestion = Goal::new(format!("{USUAL}").parse()?, format!("{BAD}").parse()?).suggest()?;
    let suggested = rule(suggestion.after.get(), suggestion.of_last.get())?;

    println!("{RUNS} runs of {VERDICTS} verdicts.\n");
    println!(
        "| Rule | Blocks a healthy provider | Blocks the bad one within {SOON} of its verdicts | Median verdicts until then |"
    );
    println!("|---|---|---|---|");
    let results = report(&suggested);
    for (after, of_last) in [(10, 100), (3, 0), (1100, 0)] {
        report(&rule(after, of_last)?);
    }
    ensure!(results.wrong * 100 < RUNS, "the suggested rule blocks a healthy provider in 1% of runs or more");
    ensure!(results.soon * 100 >= RUNS * 95, "the suggested rule catches the bad provider in under 95% of runs");

    println!();
    stored::compare_and_time(&suggested)
}

/// Returns the rule of a node that is its own only judge. With an `of_last` of zero, it is the plain count.
fn rule(after: u32, of_last: u32) -> Result<Rule> {
    Ok(Rule { of_last: NonZeroU32::new(of_last), ..Rule::new(after.try_into()?) }.for_referees(0))
}

/// Runs every seed under `rule`, and prints the rule's row.
fn report(rule: &Rule) -> Results {
    let runs: Vec<_> = (0..RUNS as u64).map(|seed| replayed::run(rule, seed)).collect();
    let mut delays: Vec<usize> = runs.iter().filter_map(|run| run.verdicts_to_catch).collect();
    delays.sort_unstable();
    let results = Results {
        wrong: runs.iter().filter(|run| run.blocked_a_healthy_provider).count(),
        soon: delays.partition_point(|delay| *delay <= SOON),
        median: delays.get(delays.len() / 2).copied(),
    };

    let window = rule.of_last.map(|last| format!(" --of-last {last}")).unwrap_or_default();
    let [wrong, soon] = [results.wrong, results.soon].map(|runs| runs as f64 * 100.0 / RUNS as f64);
    let median = results.median.map_or("never".into(), |median| median.to_string());
    println!("| `--after {}{window}` | {wrong:.2}% of runs | {soon:.2}% | {median} |", rule.after);
    results
}
