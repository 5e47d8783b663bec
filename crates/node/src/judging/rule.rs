//! Setting the rule, and seeing what a rule would do without acting on it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use hindlog_history::{Assessment, Decided, Due, Index, Replay, Replayed, Rule, SealedChoice, Triggers};
use hindlog_store::{Order, Reader};
use hindlog_wire::{Digest, PublicKey, Timestamp, tokens};
use serde::Serialize;

use super::decided::{BACKLOG, DECIDED};
use super::rows::Rows;
use super::timeline::{self, Author};
use super::{decided, pools};
use crate::private::Private;
use crate::spellings::Namespace;
use crate::{Error, Node, Peer, Result};

/// A sealed change of the rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RuleChange {
    /// The record's id.
    pub id: Digest,
    /// The record's position.
    pub seq: u64,
    /// The rule as it was sealed, or `None` if the rule is now off.
    pub rule: Option<Rule>,
    /// The peers that the verdicts so far are enough to block. The rule blocks them at their next verdict or its next
    /// run.
    pub would_block: Vec<String>,
    /// The peers that the rule would block too, each with the pool whose last open member it is.
    pub would_hold_back: BTreeMap<String, String>,
}

/// What a run of the rule would do now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DryRun {
    /// The rule, unless it is off.
    pub rule: Option<Rule>,
    /// One item for each peer that a verdict is about. Empty if the rule is off.
    pub outcomes: Vec<Prospect>,
}

/// What a run of the rule would do about one peer, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Prospect {
    /// The peer's name.
    #[serde(rename = "peer_id")]
    pub peer: String,
    /// What the run would do.
    pub outcome: Expected,
    /// Whether the peer is blocked now.
    pub blocked: bool,
    /// The pool that would hold the block back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool: Option<String>,
    /// The assessment in one line.
    pub reason: String,
    /// The contradictions that count, and those that do not.
    pub assessment: Assessment,
}

tokens! {
    /// What a run of the rule would do about a peer.
    Expected {
        /// Block the peer, or lengthen its block.
        Block = "would_block",
        /// Spend the contradictions, and leave the peer's block as it is.
        Spend = "would_spend",
        /// Leave the peer open, because it is the last open member of a pool.
        HoldBack = "would_hold_back",
        /// Nothing.
        Nothing = "does_not_fire",
    }
}

/// What a rule would have done over this log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Trial {
    /// The rule, as [`Node::set_rule`] would seal it.
    pub rule: Rule,
    /// Its blocks, and the times that a pool would have held it back.
    #[serde(flatten)]
    pub replayed: Replayed,
}

impl Node {
    /// Seals a new rule, or with `None` turns it off. Blocks in force stay. The rule acts at the next verdict or run,
    /// and the reply says whom it would then block.
    pub fn set_rule(&self, rule: Option<&Rule>) -> Result<RuleChange> {
        if let Some(rule) = rule {
            self.host()?.check_length(rule.block_for)?;
        }
        let (record, rule) = self.write(|log| {
            let rule = rule.map(|rule| self.checked_rule(log, rule)).transpose()?;
            Ok((log.seal_draft(|occasion| Rule::draft(rule.as_ref(), occasion), &Private::default())?, rule))
        })?;
        let mut change = RuleChange {
            id: record.id,
            seq: record.seq,
            rule,
            would_block: Vec::new(),
            would_hold_back: BTreeMap::new(),
        };
        for due in self.read(|log| self.newly_due(log))? {
            match due {
                Due::Fires(firings) => change.would_block.push(firings.peer),
                Due::HeldBack { peer, pool } => change.would_hold_back.extend([(peer, pool)]),
            }
        }
        change.would_block.sort();
        Ok(change)
    }

    /// Says for each peer what [`Node::run_rule`] would do, and why. It changes nothing, and asks no host.
    pub fn dry_run_rule(&self) -> Result<DryRun> {
        let host = self.host()?.connect(&*self.transport, self.embedded_host.as_ref());
        let host_records_requesters = host.is_some_and(|host| host.records_requesters());
        let now = self.now();
        self.read(|log| {
            let rows = self.rows(log);
            let Some(rule) = rows.rule()? else { return Ok(DryRun { rule: None, outcomes: Vec::new() }) };
            let triggers = rows.every_judged_peer()?;
            let due = rule.due(&rows, &triggers, now)?;
            let mut due: BTreeMap<String, Due> = due.into_iter().map(|due| (due.peer().into(), due)).collect();
            let mut outcomes = Vec::new();
            for peer in triggers.into_keys() {
                let block = rows.block_of(&peer)?.filter(|(block, _)| block.holds_at(now));
                let (outcome, pool) = match (due.remove(&peer), block) {
                    (None, _) => (Expected::Nothing, None),
                    (Some(Due::HeldBack { pool, .. }), _) => (Expected::HoldBack, Some(pool)),
                    (Some(Due::Fires(_)), None) => (Expected::Block, None),
                    (Some(Due::Fires(firings)), Some((block, seq))) => {
                        let protected = host_records_requesters && timeline::load(log, seq)?.by == Author::Host;
                        let lengthens = !firings.pool_is_closed && rule.lengthens(block, protected, now);
                        (if lengthens { Expected::Block } else { Expected::Spend }, None)
                    }
                };
                let assessment = rule.assess(&rows, &peer, now)?;
                let reason = assessment.to_string();
                outcomes.push(Prospect { peer, outcome, blocked: block.is_some(), pool, reason, assessment });
            }
            Ok(DryRun { rule: Some(rule), outcomes })
        })
    }

    /// Replays `rule` over every verdict in the log, as if it had been set from the start, and changes nothing. Blocks
    /// and undos by hand or on the host are replayed too. Pools and referees are taken as they are today.
    pub fn try_rule(&self, rule: &Rule) -> Result<Trial> {
        self.read(|log| {
            let rows = self.rows(log);
            let rule = rows.with_known_spellings(self.checked_rule(log, rule)?)?;
            let pools = pools::all(log)?;
            let mut replay = Replay::new(&rule, &pools);
            let mut choices = opened_choices(log)?.into_iter().peekable();
            in_log_order(log, &rows, |peer, verdict| {
                while let Some((peer, seq, time, choice)) = choices.next_if(|(_, seq, ..)| *seq < verdict.position) {
                    replay.choice(&peer, seq, time, &choice);
                }
                replay.verdict(peer, verdict);
            })?;
            for (peer, seq, time, choice) in choices {
                replay.choice(&peer, seq, time, &choice);
            }
            let replayed = replay.finish();
            Ok(Trial { rule, replayed })
        })
    }

    /// Returns `rule` as it is to be sealed. Fails if this node's referees could never meet it.
    fn checked_rule(&self, log: &Reader<'_>, rule: &Rule) -> Result<Rule> {
        for peer in &rule.never_block {
            hindlog_history::clean_name(peer).map_err(Error::invalid)?;
            if !Namespace::Peer.is_known(log, peer)? {
                log::warn!("the rule exempts {peer:?}, a peer that this log has never seen; check the spelling");
            }
        }
        let referees = Peer::all(log)?.into_iter().map(|peer| peer.key).chain([self.identity().key]);
        let referees: BTreeSet<PublicKey> = referees.collect();
        let rule = rule.clone().for_referees(referees.len() - 1);
        rule.check_within_reach(referees).map_err(Error::invalid)?;
        Ok(rule)
    }

    /// Returns the peers that are open, and for which the rule fires now.
    pub(super) fn newly_due(&self, log: &Reader<'_>) -> Result<Vec<Due>> {
        let rows = self.rows(log);
        let Some(rule) = rows.rule()? else { return Ok(Vec::new()) };
        let mut open = Triggers::new();
        for peer in rows.judged_peers()? {
            if !rows.is_blocked(&peer, self.now())? {
                open.insert(peer, None);
            }
        }
        rule.due(&rows, &open, self.now())
    }
}

/// Returns the peer, position, time and content of every routing choice that can be opened, in log order.
fn opened_choices(log: &Reader<'_>) -> Result<Vec<(String, u64, Timestamp, SealedChoice)>> {
    let mut choices = Vec::new();
    for past in timeline::choices_after(log, 0) {
        let past = past?;
        choices.extend(past.opening.map(|opening| (opening.peer, past.seq, past.time, past.choice)));
    }
    Ok(choices)
}

/// Visits the decided verdicts of trusted referees on all peers, in log order. The rows are sorted by peer, so this
/// merges the peers' rows, and holds only one page of each in memory.
fn in_log_order(log: &Reader<'_>, rows: &Rows<'_, '_>, mut visit: impl FnMut(&str, &Decided)) -> Result<()> {
    let peers = rows.judged_peers()?;
    let mut sources = Vec::new();
    let mut next_positions = BinaryHeap::new();
    for peer in &peers {
        for space in [DECIDED, BACKLOG] {
            let mut rest = decided::scan(log, space, peer, Order::Ascending);
            if let Some(first) = rest.next().transpose()? {
                next_positions.push(Reverse((first.position, sources.len())));
                sources.push((peer, first, rest));
            }
        }
    }
    let trusted = rows.trusted_keys()?;
    while let Some(Reverse((_, source))) = next_positions.pop() {
        let (peer, verdict, rest) = &mut sources[source];
        if trusted.contains(&verdict.referee_key) {
            visit(peer, verdict);
        }
        if let Some(next) = rest.next().transpose()? {
            next_positions.push(Reverse((next.position, source)));
            *verdict = next;
        }
    }
    Ok(())
}
