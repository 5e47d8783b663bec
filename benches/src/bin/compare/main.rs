//! Runs hindlog and the released implementations in turn on the same work, checks that both give the same answer,
//! and prints the ratios as a Markdown table.

mod appends;
mod bundles;
mod capsules;
mod cards;
mod commands;
mod console;
mod fleet;
mod month;
mod proofs;
mod race;
mod responder;
mod service;
mod shell;
mod sizes;
mod survey;
mod traces;
mod traffic;
mod waits;
mod workload;

use std::path::PathBuf;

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
    /// Time this command instead of building it
    #[arg(long, value_name = "PATH")]
    hindlog: Option<PathBuf>,
    /// Also measure write rates, sizes and waits through this scratch PostgreSQL database
    #[arg(long, value_name = "URL")]
    database: Option<hindlog::DatabaseUrl>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Group {
    Capsules,
    Proofs,
    Appends,
    Cards,
    Bundles,
    Responder,
    Commands,
    Service,
    Console,
    Survey,
    Fleet,
    Sizes,
    Waits,
    Month,
}

fn main() -> Result<()> {
    let Arguments { groups, shrink, hindlog, database } = Arguments::parse();
    let work = Workload::new(shrink)?;
    let program = || hindlog.clone().map_or_else(shell::build, |path| Ok(path.canonicalize()?));
    race::print_heading();
    for group in Group::value_variants().iter().filter(|group| groups.is_empty() || groups.contains(group)) {
        match group {
            Group::Capsules => capsules::run(&work)?,
            Group::Proofs => proofs::run(&work)?,
            Group::Appends => appends::run(&work)?,
            Group::Cards => cards::run(&work)?,
            Group::Bundles => bundles::run(&work)?,
            Group::Responder => responder::run(&work)?,
            Group::Commands => commands::run(&work, &program()?)?,
            Group::Service => service::run(&work, &program()?)?,
            Group::Console => console::run(&work, &program()?)?,
            Group::Survey => survey::run(&work, &program()?)?,
            Group::Fleet => fleet::run(&work, database.as_ref())?,
            Group::Sizes => sizes::run(&work, &program()?, database.as_ref())?,
            Group::Waits => waits::run(&work, &program()?, database.as_ref())?,
            Group::Month => month::run(&work, &program()?, database.as_ref())?,
        }
    }
    Ok(())
}
