//! Why a peer was blocked, or why it was not.

use hindlog_history::{Assessment, Change, Index, Rule, last_open_in};
use hindlog_store::Reader;
use hindlog_wire::{Digest, Timestamp, tokens};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::explained::ExplainedVerdict;
use super::rows::{Rows, damaged};
use super::timeline::{self, Author};
use super::{PastChoice, pools};
use crate::spellings::Namespace;
use crate::{Moment, Name, Node, Result};

/// The most blocks in one answer.
const MAX_BLOCKS: usize = 10;
/// The most verdicts that are opened for one block.
const MAX_VERDICTS: usize = 100;

/// The question that [`Node::why`] answers.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct WhyRequest {
    /// The peer.
    pub peer: Name,
    /// The time to ask about. A day stands for the whole of that day. The default is now.
    pub at: Option<Moment>,
}

/// Why a peer was blocked, or why it was not.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Why {
    /// The peer, in its known spelling.
    pub peer: String,
    /// The instant that `blocked` and `why_not` describe. For a day, it is the day's end.
    pub at: Timestamp,
    /// Whether the peer was blocked at that instant.
    pub blocked: bool,
    /// The blocks that held at the time asked about or, if none was given, all of the peer's blocks. Newest first.
    pub blocks: Vec<ExplainedBlock>,
    /// The number of older blocks that were left out of `blocks`.
    pub more_blocks: usize,
    /// When the last block before those in `blocks` began.
    pub previous_block: Option<Timestamp>,
    /// When the first block after the time asked about began.
    pub next_block: Option<Timestamp>,
    /// Why the peer was not blocked, unless it was.
    pub why_not: Option<WhyNot>,
}

/// A block, with everything that it rests on.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ExplainedBlock {
    /// The id of the block's record.
    pub record: Digest,
    /// That record's position.
    pub seq: u64,
    /// When the block was sealed.
    pub since: Timestamp,
    /// When the block was to lapse.
    pub until: Option<Timestamp>,
    /// Who made the block.
    pub by: Author,
    /// The operator's reason, unless none was given or it was erased.
    pub reason: Option<String>,
    /// How the block ended, if it has.
    pub ended: Option<Ending>,
    /// For a block by the rule, the rule as it then was.
    pub rule: Option<Rule>,
    /// The verdicts that the block cites, in log order.
    pub verdicts: Vec<ExplainedVerdict>,
    /// The number of further cited verdicts, which were not opened.
    pub more_verdicts: usize,
}

/// The end of a block.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Ending {
    /// What ended the block.
    pub how: EndedBy,
    /// When the block ended.
    pub time: Timestamp,
    /// The id of the record that ended the block. A lapse has none.
    pub record: Option<Digest>,
    /// Who made that record.
    pub by: Option<Author>,
    /// The operator's reason for an undo.
    pub reason: Option<String>,
}

tokens! {
    /// What ended a block.
    EndedBy {
        /// Someone undid the block.
        Undo = "undone",
        /// The block reached its end.
        Lapse = "lapsed",
        /// Another block of the same peer took its place.
        Block = "replaced",
    }
}

/// Why a peer was not blocked.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WhyNot {
    /// The cause, in one word.
    pub cause: OpenBecause,
    /// The pool that held the rule back.
    pub pool: Option<String>,
    /// The rule as it then was, unless it was off.
    pub rule: Option<Rule>,
    /// What that rule made of the verdicts. Referees are trusted, and verdicts retracted, as they are today.
    pub assessment: Option<Assessment>,
    /// The newest of the contradictions that counted.
    pub verdicts: Vec<ExplainedVerdict>,
}

tokens! {
    /// The cause of a peer's being open.
    OpenBecause {
        /// No record of the log names the peer.
        NeverSeen = "never_seen",
        /// The rule was off.
        RuleOff = "rule_off",
        /// The rule exempts the peer.
        Exempt = "exempt",
        /// Too few contradictions counted.
        BelowThreshold = "below_threshold",
        /// The rule fired, but the peer was the last open member of a pool.
        HeldBack = "held_back",
        /// The verdicts met the rule, but the rule had not run since, or the host had refused the block.
        NotApplied = "not_applied",
    }
}

impl Node {
    /// Explains a peer's blocks down to their verdicts and the judged work, or says why the peer was not blocked. It
    /// reads the log alone, and asks no host.
    pub fn why(&self, request: &WhyRequest) -> Result<Why> {
        let now = self.now().floor_second();
        let period = request.at.map(|moment| moment.period(now));
        let at = period.map_or(now, |(_, end)| end);
        self.read(|log| {
            let peer = Namespace::Peer.resolve(log, &request.peer)?;
            let mut spans = Vec::new();
            for spelling in Namespace::Peer.with_aliases(log, &request.peer)? {
                spans.extend(block_spans(log, &spelling, now.max(at))?);
            }
            spans.sort_by_key(|span| std::cmp::Reverse(span.block.seq));

            let next_block = period.and_then(|_| spans.iter().map(|span| span.block.time).rfind(|time| *time > at));
            let (chosen, others): (Vec<_>, Vec<_>) =
                spans.into_iter().partition(|span| period.is_none_or(|(start, end)| span.overlaps(start, end)));
            let blocked = match period {
                Some(_) => chosen.iter().any(|span| span.ended.as_ref().is_none_or(|end| end.time > at)),
                None => self.rows(log).is_blocked(&peer, now)?,
            };
            let more_blocks = chosen.len().saturating_sub(MAX_BLOCKS);
            let blocks = chosen.into_iter().take(MAX_BLOCKS).map(|span| self.explain_span(log, span));
            Ok(Why {
                at,
                blocked,
                blocks: blocks.collect::<Result<_>>()?,
                more_blocks,
                previous_block: others.iter().map(|span| span.block.time).find(|time| *time <= at),
                next_block,
                why_not: if blocked { None } else { Some(self.why_not(log, &peer, period.map(|_| at))?) },
                peer,
            })
        })
    }

    /// Explains the block that the record at `seq` made. Returns `None` if that is no block of `peer`.
    pub fn explain_block(&self, peer: &str, seq: u64) -> Result<Option<ExplainedBlock>> {
        self.read(|log| {
            let span = block_spans(log, peer, self.now())?.into_iter().find(|span| span.block.seq == seq);
            span.map(|span| self.explain_span(log, span)).transpose()
        })
    }

    fn explain_span(&self, log: &Reader<'_>, BlockSpan { block, ended }: BlockSpan) -> Result<ExplainedBlock> {
        let opening = block.opening.ok_or_else(|| damaged("a block"))?;
        let opened = &opening.verdicts[..opening.verdicts.len().min(MAX_VERDICTS)];
        let rule = match block.by {
            Author::Rule => self.rows(log).last_rule(|seq| Ok(seq < block.seq))?,
            Author::Operator | Author::Host => None,
        };
        let verdicts = self.explain_verdicts(log, &opening.peer, opened)?;
        Ok(ExplainedBlock {
            record: block.record,
            seq: block.seq,
            since: block.time,
            until: block.choice.until,
            by: block.by,
            reason: block.reason,
            ended,
            rule,
            more_verdicts: opening.verdicts.len() - verdicts.len(),
            verdicts,
        })
    }

    /// Says why `peer` is open now or, with `then`, why it was open at that time.
    fn why_not(&self, log: &Reader<'_>, peer: &str, then: Option<Timestamp>) -> Result<WhyNot> {
        let rows = self.rows(log);
        let rule = match then {
            Some(then) => rows.last_rule(|seq| Ok(log.entry(seq)?.time <= then))?,
            None => rows.rule()?,
        };
        let unassessed = |cause, rule| WhyNot { cause, pool: None, rule, assessment: None, verdicts: Vec::new() };
        if !Namespace::Peer.is_known(log, peer)? {
            return Ok(unassessed(OpenBecause::NeverSeen, rule));
        }
        let Some(rule) = rule else { return Ok(unassessed(OpenBecause::RuleOff, None)) };
        let assessment = match then {
            Some(then) => rule.assess_past(&rows, peer, &timeline::standing_at(log, peer, then)?, then)?,
            None => rule.assess(&rows, peer, self.now())?,
        };
        let pool = if assessment.fires { self.pool_that_needs(log, &rows, peer, then)? } else { None };
        let cause = match (assessment.exempt, assessment.fires, &pool) {
            (true, ..) => OpenBecause::Exempt,
            (_, false, _) => OpenBecause::BelowThreshold,
            (_, true, Some(_)) => OpenBecause::HeldBack,
            (_, true, None) => OpenBecause::NotApplied,
        };
        let newest = &assessment.counted[assessment.counted.len().saturating_sub(MAX_VERDICTS)..];
        let verdicts = self.explain_verdicts(log, peer, newest)?;
        Ok(WhyNot { cause, pool, rule: Some(rule), assessment: Some(assessment), verdicts })
    }

    /// Returns the name of a pool whose last open member `peer` is now, or was at the time `then`.
    fn pool_that_needs(
        &self,
        log: &Reader<'_>,
        rows: &Rows<'_, '_>,
        peer: &str,
        then: Option<Timestamp>,
    ) -> Result<Option<String>> {
        let pools = then.map_or_else(|| pools::all(log), |then| pools::all_at(log, then))?;
        let is_blocked = |other: &str| match then {
            Some(then) => Ok(timeline::standing_at(log, other, then)?.is_blocked(then)),
            None => rows.is_blocked(other, self.now()),
        };
        Ok(last_open_in(&pools, peer, is_blocked)?.map(|pool| pool.name.clone()))
    }
}

/// A block's record, and the block's end.
struct BlockSpan {
    block: PastChoice,
    ended: Option<Ending>,
}

impl BlockSpan {
    /// Whether the block held at any time from `start` to `end`. A block that was undone in the second in which it
    /// began held in that second.
    fn overlaps(&self, start: Timestamp, end: Timestamp) -> bool {
        let since = self.block.time;
        since <= end && (since >= start || self.ended.as_ref().is_none_or(|ending| ending.time > start))
    }
}

/// Returns the blocks of exactly this spelling in log order, each with its end as of `now`.
fn block_spans(log: &Reader<'_>, peer: &str, now: Timestamp) -> Result<Vec<BlockSpan>> {
    let changes = timeline::changes_of(log, peer)?;
    let mut spans = Vec::new();
    for (place, block) in changes.iter().enumerate().filter(|(_, past)| past.choice.change == Some(Change::Block)) {
        let next = changes.get(place + 1);
        let next_change = next.map(|next| (next.time, next.choice.change == Some(Change::Unblock)));
        let ended = timeline::end_of(block.choice.until, next_change, now).map(|(how, time)| {
            let cause = next.filter(|_| how != EndedBy::Lapse);
            Ending {
                how,
                time,
                record: cause.map(|cause| cause.record),
                by: cause.map(|cause| cause.by),
                reason: cause.filter(|_| how == EndedBy::Undo).and_then(|undo| undo.reason.clone()),
            }
        });
        spans.push(BlockSpan { block: block.clone(), ended });
    }
    Ok(spans)
}
