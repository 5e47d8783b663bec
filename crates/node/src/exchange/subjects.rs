//! Which records answer a `correlation` or an `exchange` subject, and which are never served.

use hindlog_evidence_layer::{Disclosure, INLINE_HEADER};
use hindlog_evidence_request::personal::StepKind;
use hindlog_evidence_request::{Designated, Subject};
use hindlog_store::{Key, Reader, Record, Space, StoreError, Writer};
use hindlog_wire::Digest;
use hindlog_wire::json::Value;

use super::{answer, grants, promises, requests};
use crate::Result;
use crate::node::{deals, init, witness};

/// (the digest of an identifier, position) to nothing.
const CARRYING: Space = Space::index("corr");
/// (a cited half, position) to nothing.
const CITING: Space = Space::index("half");

/// Every kind of record that tells whom a node deals with, beyond those of `hindlog_history`. Other implementations
/// use the same names, and `deal_step`.
const PRIVATE_TYPES: [&str; 11] = [
    requests::REQUEST,
    requests::RESPONSE,
    requests::ABSENCE,
    answer::RECORD_TYPE,
    grants::RECORD_TYPE,
    promises::RECORD_TYPE,
    witness::RECORD_TYPE,
    deals::OPENED,
    "deal_step",
    init::SUCCESSION,
    Disclosure::RECORD_TYPE,
];

/// Whether a record never leaves the store in an answer. It is judged by content, so that imports are covered.
pub(in crate::node) fn is_private(record: &Value) -> bool {
    let is_private_type = |name: &str| PRIVATE_TYPES.contains(&name) || name.parse::<StepKind>().is_ok();
    let types = [&record[INLINE_HEADER]["record_type"], &record["record_type"]];
    types.into_iter().filter_map(Value::as_str).any(is_private_type) || hindlog_history::is_private(record)
}

pub(super) fn index(log: &Writer<'_>, record: &Record) -> Result<()> {
    if is_private(&record.value) {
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
        if carries && record.origin.is_record() && !is_private(&record.value) {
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

/// Our `action_id`s end in their record's position, so an ordinary record needs no index row.
fn position_named_by(id: &str) -> Option<u64> {
    id.rsplit_once('/')?.1.parse().ok()
}

/// An imported record's header describes another log, so only its capsule counts.
fn designated(record: &Record) -> impl Iterator<Item = Designated<'_>> {
    let capsule = record.value.as_object().map(Designated::Capsule);
    capsule.into_iter().chain(record.own_header().as_object().map(Designated::Header))
}

fn positions(log: &Reader<'_>, prefix: &Key, limit: usize) -> Result<Vec<u64>, StoreError> {
    log.scan(prefix).take(limit).map(|row| Ok(row?.last_number())).collect()
}
