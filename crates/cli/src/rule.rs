//! `rule`.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use clap::{Args, Subcommand};
use hindlog_history::{self as history, Assessment};
use serde_json::json;

use crate::output::Output;
use crate::{Context, Exit, Outcome, routing};
use hindlog::{Name, Node};
use hindlog_verify::text::count;

const OFF: &str = "The rule is off.";

/// Stop routing to a peer that referees keep contradicting; off until you set it
#[derive(Subcommand)]
pub enum Rule {
    /// Set the whole rule, in place of any earlier one; this is sealed
    #[command(
        after_help = "Example:\n  hindlog rule set --after 3 --window-days 7 --block-days 1 --never-block fallback"
    )]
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
    /// Count only those of the last D days [default: 30]
    #[arg(long, value_name = "D", value_parser = history::Rule::parse_setting)]
    window_days: Option<NonZeroU32>,
    /// Count at most K from one referee's key [default: N - 1, so that one referee is never enough for N above 1]
    #[arg(long, value_name = "K", value_parser = history::Rule::parse_setting)]
    per_referee: Option<NonZeroU32>,
    /// Let the rule's blocks lapse after D days [default: they hold until undone]
    #[arg(long, value_name = "D", value_parser = history::Rule::parse_setting)]
    block_days: Option<NonZeroU32>,
    /// Exempt this peer; repeat for several
    #[arg(long, value_name = "PEER")]
    never_block: Vec<Name>,
}

impl Rule {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node()?;
        let out = &mut context.out;
        match self {
            Self::Set(Settings { after, window_days, per_referee, block_days, never_block }) => {
                let window_days = window_days.unwrap_or(history::Rule::new(after).window_days);
                let never_block = never_block.iter().map(Name::to_string).collect();
                set(&node, out, Some(history::Rule { after, window_days, per_referee, block_days, never_block }))?;
            }
            Self::Off => set(&node, out, None)?,
            Self::Show => {
                let rule = node.rule()?;
                out.result(&json!({ "rule": rule }), |out, _| out.line(sentence(rule.as_ref())));
            }
            Self::Run { dry_run: true } => explain(&node, out)?,
            Self::Run { dry_run: false } => {
                let idle = if node.rule()?.is_some() { "The rule fires for no peer." } else { OFF };
                return Ok(routing::print(out, &node.run_rule()?, Some(idle)));
            }
        }
        Ok(Exit::Done)
    }
}

fn set(node: &Node, out: &mut Output, rule: Option<history::Rule>) -> hindlog::Result<()> {
    let sealed = node.set_rule(rule.as_ref())?;
    out.result(&json!({ "rule": rule, "id": sealed.id, "seq": sealed.seq }), |out, _| {
        out.line(sentence(rule.as_ref()))
    });
    Ok(())
}

fn explain(node: &Node, out: &mut Output) -> hindlog::Result<()> {
    let rule = node.rule()?;
    let peers = node.explain_rule()?;
    let blocks = node.blocks()?;
    let mut lengthened = BTreeSet::new();
    for peer in peers.iter().filter(|peer| peer.fires) {
        if let Some((rule, block)) = rule.as_ref().zip(blocks.get(&peer.peer))
            && node.would_lengthen(rule, block)?
        {
            lengthened.insert(&peer.peer);
        }
    }
    let outcome = |peer: &Assessment| match (peer.fires, blocks.contains_key(&peer.peer)) {
        (true, true) if lengthened.contains(&peer.peer) => "would_block",
        (true, false) => "would_block",
        (true, true) => "would_spend",
        (false, _) => "does_not_fire",
    };
    let outcomes = peers.iter().map(|peer| {
        json!({ "peer_id": peer.peer, "outcome": outcome(peer), "reason": peer.to_string(), "assessment": peer })
    });
    out.result(&json!({ "dry_run": true, "rule": rule, "outcomes": outcomes.collect::<Vec<_>>() }), |out, _| {
        out.line(sentence(rule.as_ref()));
        for peer in &peers {
            let blocked = match blocks.get(&peer.peer) {
                Some(_) if lengthened.contains(&peer.peer) => "; its block would be lengthened",
                Some(_) => "; it is blocked already",
                None => "",
            };
            out.line(format_args!("{}: {peer}{blocked}", peer.peer));
        }
    });
    Ok(())
}

fn sentence(rule: Option<&history::Rule>) -> String {
    let Some(rule) = rule else { return OFF.into() };
    let length = rule.block_days.map_or("until undone".into(), |days| format!("for {}", count(days, "day")));
    let exempt = Vec::from_iter(rule.never_block.iter().map(String::as_str)).join(", ");
    format!(
        "Block a peer {length} after {} in {}, counting at most {} from one referee.{}",
        count(rule.after, "contradiction"),
        count(rule.window_days, "day"),
        rule.cap(),
        if exempt.is_empty() { exempt } else { format!(" Never block {exempt}.") }
    )
}
