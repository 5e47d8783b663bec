//! `halo log` and `halo retract`.

use std::path::PathBuf;

use clap::Args;
use hindlog_halo_analysis::{EventId, Form, Governance, Kind, MadeBy, Submission, Trigger};

use crate::flags::{OrBlank, or_blank};
use crate::lines::{self, Refusals};
use crate::output::Output;
use crate::{Context, Exit, Outcome};
use hindlog::input::Remarks;
use hindlog::intake::Events;
use hindlog::{HaloDraft, IdPrefix, Logged, OpaqueKey};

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
    /// The earlier events that it drew on, by id or by a memory's key
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    uses: Vec<String>,
    /// For a remember, the memory's key. Any other event is linked to the latest remember with this key
    #[arg(long, value_parser = or_blank::<OpaqueKey>)]
    key: Option<OrBlank<OpaqueKey>>,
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
    #[arg(long, value_name = "KEY", value_parser = or_blank::<OpaqueKey>)]
    once: Option<OrBlank<OpaqueKey>>,
}

impl One {
    fn draft(self) -> Option<HaloDraft> {
        let Self { kind, summary, uses, key, trigger, form, about, target, made_by, governance, cites, once } = self;
        let uses = uses.iter().map(|id| id.trim()).filter(|id| !id.is_empty()).map(String::from).collect();
        let event =
            Submission { uses, trigger, form, about, target, made_by, governance, ..Submission::new(kind?, summary?) };
        let mut draft = HaloDraft::from(event);
        draft.key = key.flatten();
        draft.cites = cites;
        draft.once = once.flatten();
        Some(draft)
    }
}

impl Log {
    pub fn run(self, context: &mut Context) -> Outcome {
        let Self { file, agent, session, one } = self;
        let node = context.node()?;
        let remarks = Remarks::default();
        let print = |out: &mut Output, logged: &Logged| {
            out.result(logged, |out, logged| out.line(logged.id));
            logged.warnings.iter().for_each(|warning| remarks.warn(&logged.id, warning));
        };
        if let Some(draft) = one.draft() {
            print(&mut context.out, &node.halo().log_one(&draft.with_defaults(&agent, &session))?);
        }
        let Some(file) = file else { return Ok(Exit::Done) };
        lines::seal(Events::new(&node, &agent, &session), &file, Refusals::Answered, &mut context.out, print)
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
