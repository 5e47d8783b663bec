//! Which actions must not be pruned.
//!
//! A verdict or a HALO event rests on an action for good, so it takes the action's tag `prunable` away. A grant or a
//! promise ends, so those are looked at whenever actions are pruned.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use hindlog_evidence_layer::{Disclosure, Lifecycle};
use hindlog_evidence_request::Subject;
use hindlog_store::{Order, Query, Reader, Record, Writer};
use hindlog_wire::{Digest, Timestamp};

use crate::lookup::link_targets;
use crate::private::Private;
use crate::selection::{prunable_tag, type_tag};
use crate::{Result, exchange, judging, record_types};

pub(crate) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    // An erasure or a disclosure only reports what was done with a record.
    if [None, Some(record_types::ACTION), Some(Lifecycle::RECORD_TYPE), Some(Disclosure::RECORD_TYPE)]
        .contains(&record.own_type())
    {
        return Ok(());
    }
    let mut needed = judging::judged_records(record, private);
    needed.extend(link_targets(record));
    let mut untagged = Vec::new();
    for id in needed {
        untagged.extend(log.position(id)?.map(|seq| (seq, vec![prunable_tag()])));
    }
    Ok(log.untag(&untagged)?)
}

/// What the grants and promises in force ask for.
#[derive(Default)]
pub(super) struct Needs {
    /// The positions of the last grant and the last promise that these were read from.
    latest: [Option<u64>; 2],
    positions: Vec<RangeInclusive<u64>>,
    ids: HashSet<Digest>,
    correlations: HashSet<String>,
    halves: HashSet<Digest>,
}

impl Needs {
    pub fn read(log: &Reader<'_>, now: Timestamp) -> Result<Self> {
        let mut needs = Self { latest: latest(log)?, ..Self::default() };
        for subject in exchange::owed_subjects(log, now)? {
            match subject {
                Subject::Record(id) => needs.ids.extend([id]),
                Subject::Range(first, last) => needs.positions.push(first.saturating_add(1)..=last.saturating_add(1)),
                Subject::Correlation(id) => needs.correlations.extend([id.to_string()]),
                Subject::Exchange(half) => needs.halves.extend([half]),
                Subject::FullHistory => needs.positions.push(1..=u64::MAX),
                Subject::Checkpoints => {}
            }
        }
        Ok(needs)
    }

    /// Reads the needs again if something was granted or promised since they were read.
    pub fn refresh(&mut self, log: &Reader<'_>, now: Timestamp) -> Result<()> {
        if latest(log)? != self.latest {
            *self = Self::read(log, now)?;
        }
        Ok(())
    }

    pub fn include(&self, record: &Record) -> bool {
        self.ids.contains(&record.id)
            || self.positions.iter().any(|positions| positions.contains(&record.seq))
            || exchange::designated(record).any(|part| {
                part.correlations().iter().any(|id| self.correlations.contains(*id))
                    || part.cited_halves().iter().any(|half| self.halves.contains(half))
            })
    }
}

fn latest(log: &Reader<'_>) -> Result<[Option<u64>; 2]> {
    let last = |record_type| log.select(Query::tagged([type_tag(record_type)]), Order::Descending)?.next().transpose();
    Ok([last(record_types::GRANT)?, last(record_types::PROMISE)?])
}
