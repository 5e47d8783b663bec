//! What an answer may hold of each leaf.

use hindlog_capsule::OUTSIDE_ID;
use hindlog_capsule::ledger::LineKind;
use hindlog_evidence_request::{StoredRecord, Subject};
use hindlog_local_log::Record;
use hindlog_store::{Entry, Origin, Reader, StoreError};
use hindlog_verify::Progress;

use super::subjects;
use crate::{Invalid, Refused, Result, lookup, record_types};

/// How many of a range's private records a refusal names.
const MOST_NAMED: usize = 5;

/// Returns the bytes that hash to a leaf's id, unless the leaf is private or pruned.
pub(super) fn served(entry: &Entry) -> Result<StoredRecord, StoreError> {
    if entry.origin == Origin::Pruned {
        return Ok(StoredRecord::Expired);
    }
    let line = entry.value()?;
    if !record_types::is_servable(&line) {
        return Ok(StoredRecord::Private);
    }
    let body = match LineKind::of(&line) {
        Ok(LineKind::Capsule) => hindlog_capsule::preimage(&line).ok(),
        Ok(LineKind::Padding) => line.as_object().and_then(|line| line.canonical_without(&OUTSIDE_ID).ok()),
        Ok(LineKind::Stamp) => Record::from_json(&line["checkpoint"]).ok().map(|record| record.to_text()),
        // Another log's disclosures and late receipts name the parties that it deals with.
        Ok(LineKind::Disclosure | LineKind::WitnessBackfill) | Err(_) => None,
    };
    Ok(body.map_or(StoredRecord::Private, |body| StoredRecord::Servable { digest: entry.id, body: body.into() }))
}

/// Fails if a record or a range could not be served. A set is served whole or not at all, so the operator learns of
/// any obstacle before granting or promising the set.
pub(super) fn check_servable(log: &Reader<'_>, subject: &Subject, progress: &Progress) -> Result<()> {
    let (first, last) = match *subject {
        Subject::Range(first, last) => (first.saturating_add(1), last.saturating_add(1)),
        Subject::Record(id) => {
            let seq = lookup::find_leaf(log, &id.into())?.seq;
            (seq, seq)
        }
        _ => return Ok(()),
    };
    let leaves = log.leaves()?;
    if first > last || last > leaves {
        return Err(Invalid::OutOfRange { first, last, leaves }.into());
    }
    let mut named = Vec::new();
    let mut total = 0;
    for (_, entry) in (first..=last).zip(log.entries(first)) {
        let entry = entry?;
        progress.step("looking for private records", entry.seq - first, Some(last - first));
        if let StoredRecord::Private = served(&entry)? {
            total += 1;
            if named.len() < MOST_NAMED {
                named.push((entry.seq, entry.id));
            }
        }
    }
    if total == 0 { Ok(()) } else { Err(Refused::PrivateRecords { total, first: named }.into()) }
}

/// The position of the first pruned record among those that a subject names.
pub(super) fn first_pruned(log: &Reader<'_>, subject: &Subject) -> Result<Option<u64>> {
    let positions: Box<dyn Iterator<Item = u64>> = match subject {
        Subject::Record(id) => Box::new(log.position(*id)?.into_iter()),
        Subject::Range(first, last) => Box::new(first.saturating_add(1)..=last.saturating_add(1).min(log.leaves()?)),
        Subject::Correlation(id) => Box::new(subjects::carrying(log, id, usize::MAX)?.into_iter()),
        Subject::Exchange(half) => Box::new(subjects::citing(log, *half, usize::MAX)?.into_iter()),
        Subject::FullHistory | Subject::Checkpoints => return Ok(None),
    };
    for seq in positions {
        if log.origin(seq)? == Origin::Pruned {
            return Ok(Some(seq));
        }
    }
    Ok(None)
}
