//! `halo log` and `halo retract`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clap::Args;
use hindlog_halo_analysis::{EventId, Form, Governance, Kind, MadeBy, Submission, Trigger, agent_name, trim};

use crate::output::{Output, message};
use crate::{Context, Exit, Outcome};
use hindlog::input::{self, Document, Documents};
use hindlog::{HaloDraft, IdPrefix, LocalIds, Logged, Node, OpaqueKey, Result};

const LINES_PER_COMMIT: usize = 16_384;

/// The most warnings that are printed. Each is printed once.
const MAX_WARNINGS: usize = 20;

/// Seal one event, or a file of them, and print each event's id once it is durable
///
/// In a file, an `id` names its line for the lines after it, and the store gives the real id. A `ts` is kept as the
/// caller's claim. To keep a trace's ids, use `import`.
#[derive(Args)]
#[command(override_usage = "hindlog halo log [OPTIONS] --kind <KIND> --summary <TEXT>
       hindlog halo log [OPTIONS] <FILE>")]
#[command(after_help = "Examples:
  hindlog halo log --agent helper --session monday --kind observe --summary 'the build is red'
  hindlog halo log trace.jsonl")]
pub struct Log {
    /// JSON Lines of HALO events; - is standard input
    #[arg(required_unless_present = "kind", conflicts_with = "One")]
    file: Option<PathBuf>,
    /// Whose events, where a line does not say [default: agent]
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    agent: String,
    /// The session label, where a line has none
    #[arg(long, value_name = "LABEL", default_value = "", hide_default_value = true)]
    session: String,
    #[command(flatten)]
    one: One,
}

#[derive(Args)]
#[command(next_help_heading = "One event")]
struct One {
    /// observe, remember, recall, act, outcome or revise
    #[arg(long, requires = "summary")]
    kind: Option<Kind>,
    /// What happened
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    summary: Option<String>,
    /// The earlier events that it drew on
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    uses: Vec<String>,
    /// For an act: request or self
    #[arg(long)]
    trigger: Option<Trigger>,
    /// For an act: silence, communication (the default), preparation or execution
    #[arg(long)]
    form: Option<Form>,
    /// For an outcome: the act that it came of
    #[arg(long, value_name = "ID")]
    about: Option<String>,
    /// For a revision: what was changed
    #[arg(long, value_name = "TEXT")]
    target: Option<String>,
    /// For a revision: agent or user
    #[arg(long, value_name = "WHO")]
    made_by: Option<MadeBy>,
    /// For a revision: approved, bounded or none
    #[arg(long)]
    governance: Option<Governance>,
    /// Other records of this store that it rests on
    #[arg(long, value_name = "RECORD,...", value_delimiter = ',')]
    cites: Vec<IdPrefix>,
    /// Make a retry safe: the same KEY and content seal nothing, and print the first event
    #[arg(long, value_name = "KEY")]
    once: Option<OpaqueKey>,
}

impl One {
    fn draft(self) -> Option<HaloDraft> {
        let Self { kind, summary, uses, trigger, form, about, target, made_by, governance, cites, once } = self;
        let uses = uses.iter().map(|id| id.trim()).filter(|id| !id.is_empty()).map(String::from).collect();
        let event =
            Submission { uses, trigger, form, about, target, made_by, governance, ..Submission::new(kind?, summary?) };
        let mut draft = HaloDraft::from(event);
        draft.cites = cites;
        draft.once = once;
        Some(draft)
    }
}

impl Log {
    pub fn run(self, context: &mut Context) -> Outcome {
        let Self { file, agent, session, one } = self;
        let with_defaults = |mut draft: HaloDraft| {
            draft.event.agent = agent_name([&*draft.event.agent, &agent]).into();
            if trim(&draft.event.session).is_empty() {
                draft.event.session.clone_from(&session);
            }
            draft
        };
        let mut logger = Logger { node: context.node()?, ids: LocalIds::default(), warned: HashSet::new() };
        if let Some(draft) = one.draft() {
            logger.log(&[with_defaults(draft)], &mut context.out)?;
        }
        let Some(file) = file else { return Ok(Exit::Done) };
        let read = |line: &Document| {
            let mut draft = with_defaults(input::line(line, HaloDraft::from_json)?);
            draft.place = Some(line.place.to_string());
            Ok(draft)
        };
        if file.is_file() && file != Path::new("-") {
            logger.node.halo().rehearse(Documents::new(hindlog::input::open(&file)?).map(|line| read(&line?)))?;
        }
        context.seal_lines(&file, LINES_PER_COMMIT, read, |drafts, out| match logger.log(&drafts, out) {
            // In a stream, the lines before a bad one stand, however they were grouped.
            Err(error) if error.is_bad_input() => drafts.chunks(1).try_for_each(|one| logger.log(one, out)),
            done => done,
        })?;
        Ok(Exit::Done)
    }
}

struct Logger {
    node: Node,
    ids: LocalIds,
    warned: HashSet<String>,
}

impl Logger {
    fn log(&mut self, drafts: &[HaloDraft], out: &mut Output) -> Result<()> {
        for logged in self.node.halo().log(drafts, &mut self.ids)? {
            out.result(&logged, |out, logged| out.line(logged.id));
            let Logged { id, warnings, .. } = logged;
            for warning in warnings {
                if self.warned.len() < MAX_WARNINGS && self.warned.insert(warning.clone()) {
                    message(format_args!("{id}: {warning}"));
                }
            }
        }
        Ok(())
    }
}

/// Withdraw a mislabelled event: it stays in the log, and no report or later proof counts it
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog halo retract e12 --reason 'the user asked for this'")]
pub struct Retract {
    /// The event
    id: EventId,
    /// Why the event is withdrawn; this is kept private
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Retract {
    pub fn run(self, context: &mut Context) -> Outcome {
        let sealed = context.node()?.halo().retract(self.id, None, self.reason.as_deref())?;
        context.out.result(&sealed, |out, sealed| {
            let when = if sealed.repeated { "was retracted before" } else { "is retracted" };
            out.line(format_args!("{} {when}, in record {:.12}", self.id, sealed.id));
        });
        Ok(Exit::Done)
    }
}
