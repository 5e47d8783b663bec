//! Blocks and undos in the order they were sealed.

use hindlog_history::{ChoiceKind, Opening, SealedChoice};
use hindlog_store::Order;
use hindlog_wire::{Digest, Timestamp, tokens};

use super::facts::own_choice;
use super::rows::{CHOICES, damaged, opening};
use crate::Node;
use crate::Result;
use crate::private::Private;

/// One sealed routing choice: a block, an undo, or a firing of the rule for a peer that was blocked already.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PastChoice {
    /// The record's id.
    pub record: Digest,
    /// When the choice was sealed.
    pub time: Timestamp,
    /// Who made the choice.
    pub by: Author,
    /// What the record says in clear.
    pub choice: SealedChoice,
    /// The peer and the verdicts, unless the salt is lost.
    pub opening: Option<Opening>,
}

impl Node {
    /// Returns the last `limit` routing choices, newest first, and the number of all choices.
    pub fn choices(&self, limit: usize) -> Result<(Vec<PastChoice>, usize)> {
        self.read(|log| {
            let mut newest = Vec::new();
            let mut all = 0;
            for row in log.scan_from(&CHOICES.key(), &CHOICES.key(), Order::Descending) {
                let seq = row?.last_number();
                all += 1;
                if all <= limit {
                    let record = log.record(seq)?;
                    let choice = own_choice(&record).ok_or_else(|| damaged("a block"))?;
                    let opening = opening(&record, &Private::load(log, seq)?);
                    newest.push(PastChoice {
                        record: record.id,
                        time: record.time,
                        by: Author::of(&choice),
                        choice,
                        opening,
                    });
                }
            }
            Ok((newest, all))
        })
    }
}

tokens! {
    /// Who made a routing choice.
    Author {
        /// The stop-routing rule.
        Rule = "rule",
        /// This node's operator, by hand.
        Operator = "operator",
        /// Someone else, on the host. This node only observed the change.
        Host = "host",
    }
}

impl Author {
    pub(super) fn of(choice: &SealedChoice) -> Self {
        match (choice.kind, &choice.firing) {
            (ChoiceKind::Observed, _) => Self::Host,
            (_, Some(_)) => Self::Rule,
            (_, None) => Self::Operator,
        }
    }
}
