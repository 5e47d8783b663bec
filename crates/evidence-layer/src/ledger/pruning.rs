//! Records that a store has dropped, and the signed statements that account for them.
//!
//! A pruned record keeps its leaf, so checkpoints and proofs still hold. Anyone who holds a ledger could put such a
//! leaf in a record's place, so each one must be listed by a later record of the log's own.

use std::ops::RangeInclusive;

use hindlog_wire::json::Value;
use hindlog_wire::{Digest, PublicKey, object};

use super::finding::Findings;
use super::{LedgerFinding, Spot, Topic};
use crate::{Description, EpistemicType, INLINE_HEADER, RetentionState};

const PRUNED: &str = "pruned";

/// Returns the ledger line that stands in for the pruned record with this id.
pub fn pruned_line(id: Digest) -> String {
    stand_in(id).to_string()
}

fn stand_in(id: Digest) -> Value {
    object! { "capsule_id" => id, "record_type" => PRUNED, "retention_state" => RetentionState::Deleted }.into()
}

/// Whether this is exactly the line that stands in for the record with this id.
pub(super) fn is_stand_in(line: &Value, id: Digest) -> bool {
    line["record_type"] == PRUNED && *line == stand_in(id)
}

/// A store's statement that it has dropped the records at some positions for good (§6).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pruning {
    /// The positions, counted from 1, ascending.
    pub positions: Vec<RangeInclusive<u64>>,
}

impl Pruning {
    /// The `record_type` of the record that holds the statement.
    pub const RECORD_TYPE: &str = "pruning";

    /// Adds a position after all the earlier ones.
    pub fn push(&mut self, position: u64) {
        match self.positions.last_mut() {
            Some(last) if *last.end() + 1 == position => *last = *last.start()..=position,
            _ => self.positions.push(position..=position),
        }
    }

    /// Describes the record that holds this statement.
    pub fn describe(&self) -> Description {
        let pairs: Vec<_> = self.positions.iter().map(|run| vec![*run.start(), *run.end()]).collect();
        Description::new(Self::RECORD_TYPE, EpistemicType::ProducerClaim)
            .with_statement(object! { "positions" => pairs, "retention_state" => RetentionState::Deleted })
    }

    /// Reads the statement in a ledger line, and returns it with the position that the line's header states.
    pub fn in_line(line: &Value) -> Option<(u64, Self)> {
        let header = Some(&line[INLINE_HEADER]).filter(|header| header["record_type"] == Self::RECORD_TYPE)?;
        let run = |pair: &Value| match pair.as_array()? {
            [first, last] => Some(first.as_u64()?..=last.as_u64()?),
            _ => None,
        };
        let positions = header["statement"]["positions"].as_array()?.iter().map(run).collect::<Option<_>>()?;
        Some((header["seq"].as_u64()?, Self { positions }))
    }
}

/// Checks that every stand-in line of a ledger is listed by a later statement of pruning.
#[derive(Debug, Default)]
pub(super) struct PruningCheck {
    lacking: Pruning,
    /// Each statement, with its record's position and signer.
    statements: Vec<(u64, PublicKey, Pruning)>,
}

impl PruningCheck {
    pub fn push_stand_in(&mut self, position: u64) {
        self.lacking.push(position);
    }

    pub fn push_statement(&mut self, position: u64, signer: PublicKey, statement: Pruning) {
        self.statements.push((position, signer, statement));
    }

    /// Adds a finding for each run of pruned records that no statement lists, and returns the number of pruned records.
    ///
    /// `head` is the last checkpoint's number of leaves and its key. A statement counts only if that checkpoint covers
    /// the statement or has the same signer. Without a checkpoint every statement counts, because records could then be
    /// removed undetected anyway.
    pub fn finish(self, head: Option<(u64, PublicKey)>, findings: &mut Findings) -> u64 {
        let mut listed = Vec::new();
        for (position, signer, statement) in self.statements {
            if head.is_none_or(|(leaves, key)| position <= leaves || signer == key) {
                listed.extend(statement.positions.into_iter().filter(|run| *run.end() < position));
            }
        }
        listed.sort_by_key(|run| *run.start());
        let mut listed = listed.into_iter().peekable();
        let mut accounted_through = 0;
        let mut lacking = 0;
        for run in self.lacking.positions {
            let mut is_reported = false;
            for position in run {
                lacking += 1;
                while let Some(next) = listed.next_if(|next| *next.start() <= position) {
                    accounted_through = accounted_through.max(*next.end());
                }
                if position > accounted_through && !is_reported {
                    let detail =
                        "this record is marked as pruned, but the log never says that it pruned it: it was removed";
                    findings.add(Spot::Line(position), LedgerFinding::error(Topic::Line, "record_removed", detail));
                }
                is_reported = position > accounted_through;
            }
        }
        lacking
    }
}
