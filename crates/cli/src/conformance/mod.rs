//! `conformance`: the suites, for the editors and implementers of each specification.

mod list;
mod on_store;
mod run;
mod suites;

use std::io::{self, ErrorKind};

use clap::Subcommand;

use crate::{Context, Exit, Outcome};

/// Test this implementation, or any other, against each specification's vectors
#[derive(Subcommand)]
pub enum Conformance {
    Run(run::RunSuites),
    List(list::List),
    Show(list::Show),
    /// Answer cases from standard input, one JSON object a line, for another runner
    #[command(after_help = "Example:\n  hindlog conformance run --against 'hindlog conformance serve'")]
    Serve,
}

impl Conformance {
    pub fn run(self, context: &mut Context) -> Outcome {
        match self {
            Self::Run(command) => command.run(context),
            Self::List(command) => command.run(context),
            Self::Show(command) => command.run(context),
            Self::Serve => match hindlog_conformance::serve(&suites::SUITES, io::stdin().lock(), io::stdout().lock()) {
                Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
                _ => Ok(Exit::Done),
            },
        }
    }
}
