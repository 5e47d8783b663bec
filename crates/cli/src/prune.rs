//! `prune`.

use clap::Args;
use hindlog::Moment;
use hindlog_verify::text::count;

use crate::{Context, Exit, Outcome};

/// Drop old actions or their payloads for good, and give the disk space back; this is sealed
///
/// A pruned action keeps its leaf, so cards and proofs go on. An action that a verdict, a HALO event, a grant or a
/// promise needs is never dropped. Only a backup from before still holds the rest. With neither time, the settings
/// keep_records and keep_payloads give both.
#[derive(Args)]
#[command(after_help = "Examples:\n  hindlog prune --before 90d --dry-run\n  hindlog prune --payloads-before 7d")]
pub struct Prune {
    /// Drop the actions that the store took before this time
    #[arg(long, value_name = "TIME")]
    before: Option<Moment>,
    /// Drop the kept payloads of the actions that the store took before this time, and keep those actions
    #[arg(long, value_name = "TIME")]
    payloads_before: Option<Moment>,
    /// Only count what would be dropped
    #[arg(long)]
    dry_run: bool,
}

impl Prune {
    pub fn run(self, context: &mut Context) -> Outcome {
        let Self { before, payloads_before, dry_run } = self;
        let done = context.node()?.prune(hindlog::Prune { before, payloads_before, dry_run })?;
        context.results().result(&done, |out, done| {
            let (prune, drop) = if dry_run { ("Would prune", "Would drop") } else { ("Pruned", "Dropped") };
            if let Some(before) = done.before {
                out.line(format_args!("{prune} {} from before {before}", count(done.pruned, "action")));
            }
            if done.needed > 0 {
                let needed = count(done.needed, "older action");
                out.line(format_args!("Kept {needed} for a verdict, a HALO event, a grant or a promise"));
            }
            if let Some(before) = done.payloads_before {
                out.line(format_args!(
                    "{drop} the payloads of {} from before {before}",
                    count(done.payloads, "action")
                ));
            }
        });
        Ok(Exit::Done)
    }
}
