//! `verdict retract`.

use clap::Args;
use hindlog::{IdPrefix, Moment, Name, Node, Retracted};
use hindlog_history::Period;
use hindlog_verify::text::count;

use crate::failure::usage;
use crate::output::{Output, Tone};

/// Withdraw your own verdicts, and name the blocks that rested on them; this is sealed
///
/// The verdicts stop counting and stop feeding the rule, and their records can be judged again. No block is undone.
#[derive(Args)]
#[command(after_help = "Examples:
  hindlog verdict retract 90e24eb4 --reason 'the expected answer was wrong'
  hindlog verdict retract --grader nightly --since 2d --reason 'its prompt was cut off'")]
pub struct Retract {
    /// The ids of the verdicts, or their first eight digits or more
    #[arg(value_name = "ID", required_unless_present = "grader")]
    verdicts: Vec<IdPrefix>,
    /// Every verdict of this grader
    #[arg(long, value_name = "NAME")]
    grader: Option<Name>,
    /// Only the grader's verdicts of this time or later
    #[arg(long, value_name = "TIME", requires = "grader", conflicts_with = "verdicts")]
    since: Option<Moment>,
    /// Only the grader's verdicts of this time or earlier
    #[arg(long, value_name = "TIME", requires = "grader", conflicts_with = "verdicts")]
    until: Option<Moment>,
    /// Why; it is private, and can be erased
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

impl Retract {
    pub fn run(self, node: &Node, out: &mut Output) -> anyhow::Result<()> {
        let Self { verdicts, grader, since, until, reason } = self;
        let [from, to] = [since, until].map(|end| end.map(|end| end.looking_back(node.now())));
        if from.zip(to).is_some_and(|(from, to)| from > to) {
            return Err(usage("--since is after --until"));
        }
        let done =
            node.retract_verdicts(&hindlog::Retract { verdicts, grader, period: Period { from, to }, reason })?;
        out.result(&done, describe);
        Ok(())
    }
}

fn describe(out: &mut Output, done: &Retracted) {
    let record = done.records.last().map_or(String::new(), |record| format!(" (record {:.12})", record.id));
    let earlier = match done.already_retracted.len() {
        0 => String::new(),
        earlier => format!("; {earlier} had been retracted before"),
    };
    out.line(format_args!("Retracted {}{record}{earlier}", count(done.retracted.len(), "verdict")));
    for block in &done.blocks {
        let (tone, state) = match block.in_force {
            true => (Tone::Caution, "It still holds; `hindlog unblock` undoes it"),
            false => (Tone::Quiet, "It has ended or was replaced"),
        };
        let grounds = format!("{} of its {}", block.retracted.len(), count(block.cited, "verdict"));
        out.labelled(tone, &block.peer, format_args!(": the block {:.12} has lost {grounds}. {state}", block.record));
    }
    crate::rule::warn_of_blocks(out, &done.would_block);
}
