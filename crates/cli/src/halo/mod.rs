//! `halo`.

mod browse;
mod log;
mod prove;
mod report;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use hindlog_halo_analysis::{Report, Scope};

use crate::failure::usage;
use crate::output::message;
use crate::{Context, Outcome};
use hindlog::input::Remarks;
use hindlog::{HaloSource, Moment};

/// Log the steps of an agent's loop, and see how far the loop closes
#[derive(Subcommand)]
pub enum Halo {
    Log(log::Log),
    Retract(log::Retract),
    Agents(browse::Agents),
    List(browse::List),
    Report(report::ShowReport),
    Explain(browse::Explain),
    Compare(report::Compare),
    Prove(prove::Prove),
}

impl Halo {
    pub fn run(self, context: &mut Context) -> Outcome {
        match self {
            Self::Log(command) => command.run(context),
            Self::Retract(command) => command.run(context),
            Self::Agents(command) => command.run(context),
            Self::List(command) => command.run(context),
            Self::Report(command) => command.run(context),
            Self::Explain(command) => command.run(context),
            Self::Compare(command) => command.run(context),
            Self::Prove(command) => command.run(context),
        }
    }
}

#[derive(Args)]
struct SourceFlag {
    /// Read this HALO ledger or JSON trace, with no store; - is standard input
    #[arg(long, value_name = "FILE")]
    db: Option<PathBuf>,
}

impl SourceFlag {
    fn open(&self, context: &Context) -> Result<HaloSource> {
        match &self.db {
            Some(path) => Ok(HaloSource::File(path.clone(), context.progress(), Remarks::default())),
            None => Ok(context.node()?.into()),
        }
    }
}

#[derive(Args)]
struct Narrowing {
    /// Only this session
    #[arg(long, value_name = "LABEL", default_value = "", hide_default_value = true)]
    session: String,
    /// Only events from this time on: RFC 3339, a day, or 30m, 12h or 7d ago
    #[arg(long, value_name = "TIME")]
    since: Option<Moment>,
    /// Only events before this time
    #[arg(long, value_name = "TIME")]
    until: Option<Moment>,
}

impl Narrowing {
    fn window(&self, context: &Context) -> Result<(Option<i64>, Option<i64>)> {
        let [since, until] = [self.since, self.until].map(|end| end.map(|end| end.unix(context.now())));
        if since.zip(until).is_some_and(|(since, until)| since >= until) {
            return Err(usage("--since must be earlier than --until"));
        }
        Ok((since, until))
    }
}

#[derive(Args)]
struct ScopeFlags {
    #[command(flatten)]
    narrowing: Narrowing,
    /// Keep earlier events as context: a finding counts if its last event is in the session or period
    #[arg(long)]
    context: bool,
}

impl ScopeFlags {
    /// HALO reports on an empty session as on any other, so a misspelled label gets only this note.
    fn note_if_empty(&self, report: &Report) {
        let session = self.narrowing.session.trim();
        if report.events == 0 && !session.is_empty() {
            message(format_args!(
                "no event in this scope has the session {session:?}; `hindlog halo list` shows the labels"
            ));
        }
    }

    fn of(&self, source: &HaloSource, agent: &str, context: &Context) -> Result<Scope> {
        let (since, until) = self.narrowing.window(context)?;
        Ok(source.session_scope(agent, &self.narrowing.session)?.window(since, until).with_context(self.context))
    }
}
