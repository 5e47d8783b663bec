//! `halo report` and `halo compare`.

use clap::{Args, ValueEnum};
use hindlog_halo_analysis::{Cell, Comparison, Level};

use super::{ScopeFlags, SourceFlag};
use crate::failure::usage;
use crate::output::message;
use crate::{Context, Exit, Outcome};
use hindlog::{AgentTrace, Moment};

/// Show which channels of an agent's loop carry information, and which level its trace supports
///
/// A level never drops over a whole trace, so use --since to see how the agent does now.
#[derive(Args)]
#[command(after_help = "Examples:
  hindlog halo report helper --since 7d --context --min-level 3
  hindlog halo report helper --db ~/.halo/ledger.sqlite")]
pub struct ShowReport {
    /// The agent [default: the only one]
    agent: Option<String>,
    #[command(flatten)]
    source: SourceFlag,
    #[command(flatten)]
    scope: ScopeFlags,
    /// Exit 1 if the trace supports less than this level, 0 to 5
    #[arg(long, value_name = "N", value_parser = level)]
    min_level: Option<Level>,
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    Markdown,
    Json,
    /// A picture of the loop
    Mermaid,
}

fn level(text: &str) -> Result<Level, &'static str> {
    match format!("L{}", text.trim_start_matches(['L', 'l'])).parse() {
        Ok(Cell::Level(level)) => Ok(level),
        _ => Err("the levels are 0 to 5"),
    }
}

impl ShowReport {
    pub fn run(self, context: &mut Context) -> Outcome {
        let source = self.source.open(context)?;
        let AgentTrace { agent, trace } = source.trace(self.agent.as_deref())?;
        let report = trace.analyse(&self.scope.of(&source, &agent, context)?).report(&agent);
        self.scope.note_if_empty(&report);
        let out = context.results();
        out.result(&report, |out, report| match self.format {
            Format::Markdown => out.lines(&report.markdown()),
            Format::Json => out.json_line(report),
            Format::Mermaid => out.lines(&report.mermaid()),
        });
        let Some(wanted) = self.min_level.filter(|wanted| report.level < Some(*wanted)) else { return Ok(Exit::Done) };
        out.flush();
        let supported = report.level.map_or("no level".into(), |level| level.to_string());
        message(format_args!("the trace supports {supported}, and --min-level asks for {wanted}"));
        Ok(Exit::Failed)
    }
}

/// Put agents or periods side by side, condition by condition
#[derive(Args)]
#[command(after_help = "Examples:\n  hindlog halo compare helper planner\n  hindlog halo compare helper --split 7d")]
pub struct Compare {
    /// The agents [default: all]
    agents: Vec<String>,
    /// Cut each trace into the periods before and from this time; repeat for more periods
    #[arg(long, value_name = "TIME")]
    split: Vec<Moment>,
    #[command(flatten)]
    source: SourceFlag,
    #[command(flatten)]
    scope: ScopeFlags,
}

impl Compare {
    pub fn run(self, context: &mut Context) -> Outcome {
        let source = self.source.open(context)?;
        let (since, until) = self.scope.narrowing.window(context)?;
        let mut cuts: Vec<_> = self.split.iter().map(|cut| Some(cut.unix(context.now()))).collect();
        if cuts.iter().any(|&cut| cut <= since || until.is_some() && cut >= until) {
            return Err(usage("each --split must lie between --since and --until"));
        }
        cuts.sort_unstable();
        cuts.dedup();
        let ends = [&[since][..], &cuts, &[until]].concat();
        let mut reports = Vec::new();
        for AgentTrace { agent, trace } in source.traces(&self.agents)? {
            let scope = self.scope.of(&source, &agent, context)?;
            reports
                .extend(ends.windows(2).map(|end| trace.analyse(&scope.clone().window(end[0], end[1])).report(&agent)));
        }
        if reports.len() < 2 {
            return Err(usage("there is nothing to compare; name two agents, or give --split TIME"));
        }
        context.results().result(&Comparison(&reports), |out, comparison| out.lines(&comparison.markdown()));
        Ok(Exit::Done)
    }
}
