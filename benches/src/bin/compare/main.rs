//! Runs hindlog and the released implementations in turn on the same work, checks that both give the same answer,
//! and prints the ratios as a Markdown table.

mod appends;
mod capsules;
mod proofs;
mod race;
mod replies;
mod workload;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use workload::Workload;

#[derive(Parser)]
struct Arguments {
    /// Which jobs to run [default: all]
    groups: Vec<Group>,
    /// Divide every large size by this, for a quick look
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=100))]
    shrink: u64,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Group {
    Capsules,
    Proofs,
    Appends,
    Replies,
}

fn main() -> Result<()> {
    let Arguments { groups, shrink } = Arguments::parse();
    let work = Workload::new(shrink)?;
    race::print_heading();
    for group in Group::value_variants().iter().filter(|group| groups.is_empty() || groups.contains(group)) {
        match group {
            Group::Capsules => capsules::run(&work)?,
            Group::Proofs => proofs::run(&work)?,
            Group::Appends => appends::run(&work)?,
            Group::Replies => replies::run(&work)?,
        }
    }
    Ok(())
}
