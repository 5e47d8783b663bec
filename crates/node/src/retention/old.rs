//! Finds the records that are old enough to be dropped.

use std::ops::RangeInclusive;

use hindlog_store::{Order, Query, Reader, Tag};
use hindlog_wire::Timestamp;

use crate::selection::{imported_tag, prunable_tag, type_tag};
use crate::{Result, record_types};

const RECORDS_PER_STEP: usize = 256;

/// Walks over the records that the store took before some time, a step at a time and in any number of transactions.
#[derive(Clone)]
pub(super) struct Old {
    /// The tag of the records to visit. Without one, they are the records that have kept payloads.
    tag: Option<Tag>,
    before: Timestamp,
    /// The positions that are left to visit.
    pub positions: RangeInclusive<u64>,
}

impl Old {
    pub fn actions(log: &Reader<'_>, before: Timestamp) -> Result<Self> {
        Self::up_to_last(log, Some(prunable_tag()), prunable_tag(), before)
    }

    pub fn payloads(log: &Reader<'_>, before: Timestamp) -> Result<Self> {
        Self::up_to_last(log, None, type_tag(record_types::ACTION), before)
    }

    /// Ends the walk at the last old record that has the tag `last_with`.
    fn up_to_last(log: &Reader<'_>, tag: Option<Tag>, last_with: Tag, before: Timestamp) -> Result<Self> {
        let query = Query { before: Some(before), ..Query::tagged([last_with]) };
        let last = log.select(query, Order::Descending)?.next().transpose()?;
        Ok(Self { tag, before, positions: 1..=last.unwrap_or(0) })
    }

    /// Returns the next positions, ascending, or `None` at the end.
    pub fn next_step(&mut self, log: &Reader<'_>) -> Result<Option<Vec<u64>>> {
        loop {
            let positions = self.positions.clone();
            let mut seqs: Vec<u64> = match self.tag {
                Some(tag) => {
                    let query = Query { positions, ..Query::tagged([tag]) };
                    log.select(query, Order::Ascending)?.take(RECORDS_PER_STEP).collect::<Result<_, _>>()?
                }
                None => log.with_payloads(*positions.start()).take(RECORDS_PER_STEP).collect::<Result<_, _>>()?,
            };
            seqs.retain(|seq| self.positions.contains(seq));
            let Some(last) = seqs.last() else { return Ok(None) };
            self.positions = last + 1..=*self.positions.end();
            // The clock may have stepped back, so a young record can stand before an old one.
            let old: Vec<_> =
                log.leaves_at(&seqs)?.iter().filter(|leaf| leaf.time < self.before).map(|leaf| leaf.seq).collect();
            if !old.is_empty() {
                return Ok(Some(old));
            }
        }
    }
}

/// Counts this store's own actions that were sealed before this time and are not pruned. Without a time, returns 0.
pub(super) fn count_actions(log: &Reader<'_>, before: Option<Timestamp>) -> Result<u64> {
    if before.is_none() {
        return Ok(0);
    }
    let count = |tags: Vec<Tag>| -> Result<u64> {
        Ok(log
            .select(Query { before, ..Query::tagged(tags) }, Order::Ascending)?
            .try_fold(0, |count, seq| seq.map(|_| count + 1))?)
    };
    let action = type_tag(record_types::ACTION);
    Ok(count(vec![action])?.saturating_sub(count(vec![action, imported_tag()])?))
}
