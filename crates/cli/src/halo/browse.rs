//! `halo agents`, `halo list` and `halo explain`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use clap::Args;
use hindlog_halo_analysis::{self as analysis, Cell, Event, EventId, Kind};
use serde_json::json;

use super::{Narrowing, ScopeFlags, SourceFlag};
use crate::failure::usage;
use crate::output::{Output, Tone, message};
use crate::{Context, Exit, Outcome};
use hindlog::{AgentTrace, HaloEvent, HaloFilter, HaloSource, Listed};
use hindlog_verify::text::count;

/// List the agents that have events
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog halo agents --db ~/.halo/ledger.sqlite")]
pub struct Agents {
    #[command(flatten)]
    source: SourceFlag,
}

impl Agents {
    pub fn run(self, context: &mut Context) -> Outcome {
        let agents = self.source.open(context)?.agents()?;
        context.results().result(&json!({ "agents": agents }), |out, _| {
            out.table([""; 2], agents.iter().map(|agent| [agent.name.clone(), count(agent.events, "event")]));
        });
        Ok(Exit::Done)
    }
}

/// Search events by text, kind and time, and list the newest, oldest first
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog halo list helper --kind remember --search 'build red'")]
pub struct List {
    /// The agent [default: all]
    agent: Option<String>,
    #[command(flatten)]
    source: SourceFlag,
    #[command(flatten)]
    narrowing: Narrowing,
    /// Only events whose summary or target holds each of these words, in any case
    #[arg(long, visible_alias = "text", value_name = "WORDS")]
    search: Option<String>,
    /// Only these kinds
    #[arg(long = "kind", value_name = "KIND,...", value_delimiter = ',')]
    kinds: Vec<Kind>,
    /// How many events
    #[arg(long, short = 'n', visible_alias = "limit", value_name = "N", default_value_t = 30)]
    last: usize,
    /// List every event
    #[arg(long, conflicts_with = "last")]
    all: bool,
    /// Only events before this event: the next page
    #[arg(long, value_name = "ID")]
    before: Option<EventId>,
}

impl List {
    pub fn run(self, context: &mut Context) -> Outcome {
        let source = self.source.open(context)?;
        let (since, until) = self.narrowing.window(context)?;
        let agent = self.agent;
        let session = self.narrowing.session;
        let text = self.search.unwrap_or_default();
        let filter = HaloFilter { agent, session, kinds: self.kinds, text, since, until, before: self.before };
        let page = source.search(&filter, if self.all { usize::MAX } else { self.last })?;
        context.results().result(&page, |out, page| {
            let events = page.events.iter().map(|HaloEvent { event, .. }| event);
            if filter.agent.is_some() {
                out.table([""; 4], events.map(Event::list_columns));
            } else {
                out.table(
                    [""; 5],
                    events.map(|event| {
                        let [id, session, kind, text] = event.list_columns();
                        [format!("{}:", event.agent), id, session, kind, text]
                    }),
                );
            }
            out.flush();
            if let Some(before) = page.more_before {
                message(format_args!("there are earlier ones; see them with --before {before}, or --all"));
            }
        });
        Ok(Exit::Done)
    }
}

impl SourceFlag {
    /// Whether the source is a pipe or the like, which can be read only once.
    fn is_stream(&self) -> bool {
        self.db.as_ref().is_some_and(|path| path == Path::new("-") || path.exists() && !path.is_file())
    }
}

/// Print the paths behind one cell of a report, with their summaries and the records that they cite
#[derive(Args)]
#[command(allow_missing_positional = true, after_help = "Example:\n  hindlog halo explain helper L4")]
pub struct Explain {
    /// The agent [default: the only one]
    agent: Option<String>,
    /// A channel such as SA or 'S->A'; record, outcome, attribution, revision or later_use; chain; or L0 to L5
    cell: Cell,
    #[command(flatten)]
    source: SourceFlag,
    #[command(flatten)]
    scope: ScopeFlags,
}

impl Explain {
    pub fn run(self, context: &mut Context) -> Outcome {
        if self.source.is_stream() {
            return Err(usage("explain reads the trace twice, so it needs a file and not a pipe"));
        }
        let source = self.source.open(context)?;
        let AgentTrace { agent, trace } = source.trace(self.agent.as_deref())?;
        let analysis = trace.analyse(&self.scope.of(&source, &agent, context)?);
        let report = analysis.report(&agent);
        self.scope.note_if_empty(&report);
        let paths = analysis.explain(self.cell);
        let finding = report.finding(self.cell);
        let events = source.events(&agent, &paths.iter().flat_map(stops).collect())?;
        let mut records = BTreeMap::new();
        if let HaloSource::Store(node) = &source {
            let cited = events.values().flat_map(|event| &event.sealing).flat_map(|sealing| &sealing.cites);
            for id in cited.collect::<BTreeSet<_>>() {
                records.insert(*id, node.show(&(*id).into())?.summary);
            }
        }
        let result = json!({
            "agent": agent,
            "cell": self.cell.key(),
            "observed": finding.observed,
            "count": finding.count,
            "paths": paths,
            "events": Vec::from_iter(events.values()),
            "records": Vec::from_iter(records.values()),
        });
        context.results().result(&result, |out, _| {
            out.line(format_args!("{} of {agent}: {}", self.cell, report.summary_of(self.cell)));
            for path in &paths {
                out.line("");
                out.line(path);
                for event in stops(path).filter_map(|id| events.get(&id)) {
                    out.line(format_args!("  {}", event.event.trace_line()));
                    let cited = event.sealing.iter().flat_map(|sealing| &sealing.cites);
                    for record in cited.filter_map(|id| records.get(id)) {
                        print_cited(out, record);
                    }
                }
            }
        });
        Ok(Exit::Done)
    }
}

fn stops(path: &analysis::Path) -> impl Iterator<Item = EventId> {
    path.about.iter().chain(&path.events).copied()
}

fn print_cited(out: &mut Output, record: &Listed) {
    let peer = record.facets.peer.as_ref().map(|peer| format!(", peer {peer}")).unwrap_or_default();
    out.labelled(
        Tone::Quiet,
        "    cites ",
        format_args!("{:.12} {} at {}{peer}", record.id, record.action_id, record.time),
    );
}
