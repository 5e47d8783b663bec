//! Which records answer a `correlation` or an `exchange` subject.

use hindlog_evidence_request::{Designated, Subject};
use hindlog_store::{Key, Origin, Reader, Record, Space, StoreError, Writer};
use hindlog_wire::Digest;

use crate::Result;
use crate::record_types::{is_indexed_by_subject, is_servable};

/// Has a row for each correlation key that a record carries, keyed by the key's digest and the record's position.
const CARRYING: Space = Space::index("corr");
/// Has a row for each counterparty record that a record cites, keyed by the cited id and the record's position.
const CITING: Space = Space::index("half");

pub(super) fn index(log: &Writer<'_>, record: &Record) -> Result<()> {
    if !is_indexed_by_subject(&record.value) {
        return Ok(());
    }
    for part in designated(record) {
        for id in part.correlations().into_iter().filter(|id| position_named_by(id) != Some(record.seq)) {
            log.put(&CARRYING.key().digest(Digest::of(id)).number(record.seq), &[])?;
        }
        for half in part.cited_halves() {
            log.put(&CITING.key().digest(half).number(record.seq), &[])?;
        }
    }
    Ok(())
}

/// The first `limit` positions of the records that carry `id`.
pub(super) fn carrying(log: &Reader<'_>, id: &str, limit: usize) -> Result<Vec<u64>, StoreError> {
    let mut found = positions(log, &CARRYING.key().digest(Digest::of(id)), limit)?;
    if let Some(seq) = position_named_by(id)
        && (1..=log.leaves()?).contains(&seq)
    {
        let record = log.record(seq)?;
        let carries = designated(&record).any(|part| part.correlations().contains(&id));
        if carries && record.origin.is_record() && is_servable(&record.value) {
            found.insert(found.partition_point(|earlier| *earlier < seq), seq);
            found.truncate(limit);
        }
    }
    Ok(found)
}

/// The first `limit` positions of the records that cite `half`.
pub(super) fn citing(log: &Reader<'_>, half: Digest, limit: usize) -> Result<Vec<u64>, StoreError> {
    positions(log, &CITING.key().digest(half), limit)
}

/// Whether a correlation or an exchange has a record that no checkpoint covers yet.
pub(super) fn has_uncovered(log: &Reader<'_>, subject: &Subject) -> Result<bool> {
    let members = match subject {
        Subject::Correlation(id) => CARRYING.key().digest(Digest::of(id)),
        Subject::Exchange(half) => CITING.key().digest(*half),
        _ => return Ok(false),
    };
    Ok(log.last(&members)?.map(|row| row.last_number()) > log.last_anchor()?.map(|anchor| anchor.leaves))
}

/// Returns the position that an `action_id` of ours ends in. Thanks to that, an ordinary record needs no index row.
fn position_named_by(id: &str) -> Option<u64> {
    id.rsplit_once('/')?.1.parse().ok()
}

/// An imported record's header describes another log, so only its capsule counts.
fn designated(record: &Record) -> impl Iterator<Item = Designated<'_>> {
    let capsule = record.value.as_object().map(Designated::Capsule);
    capsule.into_iter().chain(record.own_header().as_object().map(Designated::Header))
}

fn positions(log: &Reader<'_>, prefix: &Key, limit: usize) -> Result<Vec<u64>, StoreError> {
    let mut found = Vec::new();
    for row in log.scan(prefix) {
        if found.len() == limit {
            break;
        }
        let seq = row?.last_number();
        // Of our own records, the index holds only those that may be served.
        if log.origin(seq)? == Origin::Own || is_servable(&log.record(seq)?.value) {
            found.push(seq);
        }
    }
    Ok(found)
}
