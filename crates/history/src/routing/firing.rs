//! The part of a routing record that says why the rule fired.

use std::num::NonZeroU32;

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, object};

use super::choice::{commitment, committed};
use crate::record::{list, optional, required};
use crate::{Firing, Malformed, Minutes, Salt, minutes, rule};

/// The most verdicts that get a commitment each. At 94 bytes for each, the record stays within a ledger line's 1 MiB.
const MAX_LISTED: usize = 10_000;
/// The most verdicts that a record cites. Their ids keep the opening well within the 16 MiB that a verifier reads.
const MAX_CITED: usize = 100_000;

/// A [`Firing`] as its record shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SealedFiring {
    /// The rule's threshold when it fired.
    pub after: NonZeroU32,
    /// The rule's window in verdicts when it fired, if it had one.
    pub of_last: Option<NonZeroU32>,
    /// The rule's window in time when it fired.
    pub window: Minutes,
    /// The salted commitment to each verdict id, in order.
    pub verdict_commitments: Vec<Digest>,
    /// The cited verdicts that follow those, if the record had no room to list them.
    pub further_verdicts: Option<FurtherVerdicts>,
    /// The position through which the peer's contradictions are spent.
    pub through: Option<u64>,
}

/// One commitment to many verdicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FurtherVerdicts {
    /// The number of verdicts.
    pub count: u64,
    /// The salted commitment to their ids, in order and joined by commas.
    pub commitment: Digest,
}

impl SealedFiring {
    pub(super) fn of(firing: &Firing, salt: &Salt) -> Self {
        let (verdict_commitments, further_verdicts) = commit_to(firing.cited(), MAX_LISTED, salt);
        let Firing { after, of_last, window, through, .. } = *firing;
        Self { after, of_last, window, verdict_commitments, further_verdicts, through }
    }

    /// Returns whether the record cites exactly `verdicts`. The record decides how many of them are listed, because
    /// another producer may list more than this crate does.
    pub(super) fn commits_to(&self, verdicts: &[Digest], salt: &Salt) -> bool {
        let (listed, further) = commit_to(verdicts, self.verdict_commitments.len(), salt);
        listed == self.verdict_commitments && further == self.further_verdicts
    }

    pub(super) fn into_section(self) -> Object {
        let further = self
            .further_verdicts
            .map(|further| object! { "commitment" => commitment(further.commitment), "count" => further.count });
        let mut section = grounds(self.after, self.of_last, self.window);
        section.insert("verdict_commitments", self.verdict_commitments.into_iter().map(commitment).collect::<Value>());
        section.insert_some("further_verdicts", further);
        section.insert_some("spent_through", self.through);
        section
    }

    pub(super) fn read(section: &Value) -> Result<Self, Malformed> {
        let further = |further: &Value| {
            Some(FurtherVerdicts { count: further["count"].as_u64()?, commitment: committed(&further["commitment"])? })
        };
        Ok(Self {
            after: required(section, "after", rule::setting)?,
            of_last: optional(section, "of_last", rule::setting)?,
            window: minutes::WINDOW.read_required(section)?,
            verdict_commitments: required(section, "verdict_commitments", |all| list(all, committed))?,
            further_verdicts: optional(section, "further_verdicts", further)?,
            through: optional(section, "spent_through", Value::as_u64)?,
        })
    }
}

impl Firing {
    /// Returns the verdicts that the record cites. Any beyond them are spent all the same.
    pub(super) fn cited(&self) -> &[Digest] {
        &self.verdicts[..self.verdicts.len().min(MAX_CITED)]
    }

    /// Returns the reason that is sent to the host with a block. It holds the number of verdicts, but not their ids.
    pub(super) fn reason(&self) -> Value {
        let mut reason = grounds(self.after, self.of_last, self.window);
        reason.insert("contradictions", self.verdicts.len());
        reason.into()
    }
}

/// Commits to the first `listed` verdicts one by one, and to the rest together.
fn commit_to(verdicts: &[Digest], listed: usize, salt: &Salt) -> (Vec<Digest>, Option<FurtherVerdicts>) {
    let mut ids = verdicts.iter().map(Digest::to_string);
    let each = ids.by_ref().take(listed).map(|id| salt.commit(&id)).collect();
    let rest: Vec<String> = ids.collect();
    if rest.is_empty() {
        return (each, None);
    }
    (each, Some(FurtherVerdicts { count: rest.len() as u64, commitment: salt.commit(&rest.join(",")) }))
}

fn grounds(after: NonZeroU32, of_last: Option<NonZeroU32>, window: Minutes) -> Object {
    let mut grounds = object! { "after" => after.get(), "rule" => rule::NAME };
    grounds.insert_some("of_last", of_last.map(NonZeroU32::get));
    minutes::WINDOW.write(Some(window), &mut grounds);
    grounds
}
