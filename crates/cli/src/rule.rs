//! `rule`.

use std::num::NonZeroU32;

use clap::{Args, Subcommand};
use hindlog::{DryRun, Expected, Name, RuleChange, TimeSpan, Trial};
use hindlog_history::{self as history, ReplayedBlock};
use hindlog_verify::text::count;
use serde_json::json;

use crate::mesh::{self, MeshFlags};
use crate::output::{Output, Tone};
use crate::suggest::Suggest;
use crate::verify::with_advice;
use crate::{Context, Exit, Outcome, outcomes};

const OFF: &str = "The rule is off.";

/// Stop routing to a peer that referees keep contradicting; off until you set it
#[derive(Subcommand)]
pub enum Rule {
    /// Work out --after and --of-last from the share of errors that is usual and the share to catch
    #[command(after_help = "Example:\n  hindlog rule suggest --usual 1% --bad 15%")]
    Suggest(Suggest),
    /// Replay a rule over this log, and show whom it would have blocked and when; this changes nothing
    #[command(
        after_help = "Examples:\n  hindlog rule try --after 9 --of-last 93 --block-for 1h\n  hindlog rule try --after 3 --mesh ~/.local/share/capsules"
    )]
    Try {
        #[command(flatten)]
        settings: Settings,
        #[command(flatten)]
        node: MeshFlags,
    },
    /// Set the whole rule, in place of any earlier one; this is sealed
    ///
    /// It blocks nobody by itself, and names the peers that the next verdict or `rule run` would block.
    #[command(after_help = "Example:\n  hindlog rule set --after 9 --of-last 93 --block-for 1h")]
    Set(Settings),
    /// Show the rule
    #[command(after_help = "Example:\n  hindlog rule show")]
    Show,
    /// Catch up with the host, lift lapsed blocks, and apply the rule to every peer
    ///
    /// Exit 1: the host refused something. 3: it did not confirm a change, which the next run will settle.
    #[command(after_help = "Example:\n  hindlog rule run --dry-run")]
    Run {
        /// Change nothing, and say for each peer why the rule does or does not fire
        #[arg(long)]
        dry_run: bool,
    },
    /// Turn the rule off; this is sealed, and blocks in force stay
    #[command(after_help = "Example:\n  hindlog rule off")]
    Off,
}

#[derive(Args)]
pub struct Settings {
    /// Block a peer after this many contradictions
    #[arg(long, value_name = "N", value_parser = history::Rule::parse_setting)]
    after: NonZeroU32,
    /// Count only among the peer's last M corroborated or contradicted verdicts, so that being busy is no fault
    #[arg(long, value_name = "M", value_parser = history::Rule::parse_setting)]
    of_last: Option<NonZeroU32>,
    /// Count only the verdicts of the last DURATION, such as 30m, 12h or 7d [default: 30d]
    #[arg(long, value_name = "DURATION")]
    window: Option<TimeSpan>,
    /// The same as --window, in days
    #[arg(long, value_name = "D", value_parser = history::Rule::parse_setting, conflicts_with = "window")]
    window_days: Option<NonZeroU32>,
    /// Count at most K from one referee's key [default: N - 1, so that one outside referee is never enough for N above 1]
    #[arg(long, value_name = "K", value_parser = history::Rule::parse_setting)]
    per_referee: Option<NonZeroU32>,
    /// Let the rule's blocks lapse after this long [default: they hold until undone]
    #[arg(long, value_name = "DURATION")]
    block_for: Option<TimeSpan>,
    /// The same as --block-for, in days
    #[arg(long, value_name = "D", value_parser = history::Rule::parse_setting, conflicts_with = "block_for")]
    block_days: Option<NonZeroU32>,
    /// Exempt this peer; repeat for several
    #[arg(long, value_name = "PEER")]
    never_block: Vec<Name>,
}

impl Settings {
    fn into_rule(self) -> hindlog::Result<history::Rule> {
        let length = |span: Option<TimeSpan>, days: Option<NonZeroU32>| {
            span.or(days.map(TimeSpan::days)).map(TimeSpan::minutes).transpose()
        };
        let default = history::Rule::new(self.after);
        Ok(history::Rule {
            of_last: self.of_last,
            window: length(self.window, self.window_days)?.unwrap_or(default.window),
            per_referee: self.per_referee,
            block_for: length(self.block_for, self.block_days)?,
            never_block: self.never_block.iter().map(Name::to_string).collect(),
            ..default
        })
    }
}

impl Rule {
    pub fn run(self, context: &mut Context) -> Outcome {
        match self {
            Self::Suggest(suggest) => return suggest.run(&mut context.out),
            Self::Try { settings, node } => {
                let rule = settings.into_rule()?;
                if let Some((folder, options)) = node.folder(context)? {
                    let mut tried = hindlog::mesh::try_rule(&folder, &options, &rule)?;
                    tried.verification = with_advice(tried.verification);
                    context.results().result(&tried, |out, tried| {
                        describe_trial(out, &tried.trial);
                        mesh::print_checks(out, &tried.verification);
                    });
                    return Ok(mesh::exit_of(&tried.verification));
                }
                let trial = context.node()?.try_rule(&rule)?;
                context.out.result(&trial, describe_trial);
            }
            Self::Set(settings) => {
                let change = context.node()?.set_rule(Some(&settings.into_rule()?))?;
                context.out.result(&change, describe_change);
            }
            Self::Off => {
                let change = context.node()?.set_rule(None)?;
                context.out.result(&change, describe_change);
            }
            Self::Show => {
                let rule = context.node()?.rule()?;
                context.out.result(&json!({ "rule": rule }), |out, _| out.line(sentence(rule.as_ref())));
            }
            Self::Run { dry_run: true } => {
                let dry_run = context.node()?.dry_run_rule()?;
                let result = json!({ "dry_run": true, "rule": dry_run.rule, "outcomes": dry_run.outcomes });
                context.out.result(&result, |out, _| describe_dry_run(out, &dry_run));
            }
            Self::Run { dry_run: false } => {
                let node = context.node()?;
                let idle = if node.rule()?.is_some() { "The rule fires for no peer." } else { OFF };
                return Ok(outcomes::print(&mut context.out, &node.run_rule()?, Some(idle)));
            }
        }
        Ok(Exit::Done)
    }
}

fn describe_change(out: &mut Output, change: &RuleChange) {
    out.line(sentence(change.rule.as_ref()));
    if change.rule.is_some() && change.would_block.is_empty() && change.would_hold_back.is_empty() {
        out.line("The verdicts so far block nobody.");
    }
    warn_of_blocks(out, &change.would_block);
    for (peer, pool) in &change.would_hold_back {
        out.line(format_args!("{peer}: {}", outcomes::held_back(pool)));
    }
}

pub fn warn_of_blocks(out: &mut Output, peers: &[String]) {
    for peer in peers {
        let text = format_args!(" {peer} at its next verdict, or now with `hindlog rule run`");
        out.labelled(Tone::Caution, "The rule would block", text);
    }
}

fn describe_dry_run(out: &mut Output, dry_run: &DryRun) {
    out.line(sentence(dry_run.rule.as_ref()));
    for prospect in &dry_run.outcomes {
        let addition = match (&prospect.pool, prospect.blocked) {
            (Some(pool), _) => format!("; it is held back, as this is the last open member of the pool {pool}"),
            (None, true) if prospect.outcome == Expected::Block => "; its block would be lengthened".into(),
            (None, true) => "; it is blocked already".into(),
            (None, false) => String::new(),
        };
        out.line(format_args!("{}: {}{addition}", prospect.peer, prospect.reason));
    }
}

fn describe_trial(out: &mut Output, Trial { rule, replayed }: &Trial) {
    out.line(sentence(Some(rule)));
    let over = format!("Over this log's {}, it would have", count(replayed.verdicts, "verdict"));
    if replayed.blocks.is_empty() {
        out.line(format_args!("{over} blocked nobody."));
    } else {
        out.line(format_args!("{over} made {}:", count(replayed.blocks.len(), "block")));
        let row = |block: &ReplayedBlock| {
            let end = match (block.undone, block.until) {
                (Some(undone), _) => format!("{undone} (undone)"),
                (None, Some(until)) => until.to_string(),
                (None, None) => "no end".into(),
            };
            [block.peer.clone(), block.since.to_string(), end, block.position.to_string()]
        };
        out.table(["PEER", "SINCE", "UNTIL", "AT POSITION"], replayed.blocks.iter().map(row));
    }
    for hold in &replayed.held_back {
        out.line(format_args!("{} at {}: {}", hold.peer, hold.since, outcomes::held_back(&hold.pool)));
    }
    out.labelled(Tone::Quiet, "Nothing was changed.", "");
}

/// States a rule in words.
pub fn sentence(rule: Option<&history::Rule>) -> String {
    rule.map_or(OFF.into(), ToString::to_string)
}
