//! Blocks and undos in the order they were sealed.

use hindlog_history::{ChoiceKind, Fact, Opening, SealedChoice};
use hindlog_store::Order;
use hindlog_wire::{Digest, Timestamp};

use super::opened::opening;
use super::rows::{CHOICES, damaged, own_fact};
use crate::Result;
use crate::node::Node;
use crate::node::private::Private;

/// One record of routing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PastChoice {
    /// Its id.
    pub record: Digest,
    /// When it was sealed.
    pub time: Timestamp,
    /// `rule`, `operator`, or `host` for a change that someone else made there.
    pub by: &'static str,
    /// What it says in clear.
    pub choice: SealedChoice,
    /// Its peer and verdicts, unless its salt is lost.
    pub opening: Option<Opening>,
}

impl Node {
    /// The last `limit` records of routing, newest first, and how many there are.
    pub fn choices(&self, limit: usize) -> Result<(Vec<PastChoice>, usize)> {
        self.read(|log| {
            let (mut newest, mut all) = (Vec::new(), 0);
            for row in log.scan_from(&CHOICES.key(), &CHOICES.key(), Order::Descending) {
                let seq = row?.last_number();
                all += 1;
                if all <= limit {
                    let record = log.record(seq)?;
                    let Some(Fact::Choice(choice)) = own_fact(&record) else { return Err(damaged("a block")) };
                    let opening = opening(&record, &Private::load(log, seq)?);
                    newest.push(PastChoice {
                        record: record.id,
                        time: record.time,
                        by: author(&choice),
                        choice,
                        opening,
                    });
                }
            }
            Ok((newest, all))
        })
    }
}

pub(super) fn author(choice: &SealedChoice) -> &'static str {
    match (choice.kind, &choice.firing) {
        (ChoiceKind::Observed, _) => "host",
        (_, Some(_)) => "rule",
        (_, None) => "operator",
    }
}
