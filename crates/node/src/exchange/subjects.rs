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
/// Holds what the two spaces above held of pruned records, under shorter keys. Without these rows a set would be served
/// as whole without its pruned members, and expired evidence would pass for never held (§4.2, §5).
const PRUNED: Space = Space::state("gone");

/// Something by which several records can be asked for.
#[derive(Clone, Copy)]
enum Set {
    /// The digest of a correlation key.
    Carrying(Digest),
    /// The id of a counterparty's record.
    Citing(Digest),
}

impl Set {
    /// The sets that have an index row for this record.
    fn of(record: &Record) -> Vec<Self> {
        let mut sets = Vec::new();
        if !is_indexed_by_subject(&record.value) {
            return sets;
        }
        for part in designated(record) {
            let carried = part.correlations().into_iter().filter(|id| position_named_by(id) != Some(record.seq));
            sets.extend(carried.map(|id| Self::Carrying(Digest::of(id))));
            sets.extend(part.cited_halves().into_iter().map(Self::Citing));
        }
        sets
    }

    fn held(self) -> Key {
        match self {
            Self::Carrying(digest) => CARRYING.key().digest(digest),
            Self::Citing(half) => CITING.key().digest(half),
        }
    }

    fn pruned(self) -> Key {
        let (kind, digest) = match self {
            Self::Carrying(digest) => (0, digest),
            Self::Citing(half) => (1, half),
        };
        PRUNED.key().bytes(&[kind]).bytes(&digest.as_bytes()[..8])
    }
}

pub(super) fn index(log: &Writer<'_>, record: &Record) -> Result<()> {
    Set::of(record).into_iter().try_for_each(|set| Ok(log.put(&set.held().number(record.seq), &[])?))
}

/// Replaces the rows of a record that is being pruned.
pub(crate) fn unindex(log: &Writer<'_>, record: &Record) -> Result<()> {
    for set in Set::of(record) {
        log.remove(&set.held().number(record.seq))?;
        log.put(&set.pruned().number(record.seq), &[])?;
    }
    Ok(())
}

/// The first `limit` positions of the records that carry `id`.
pub(super) fn carrying(log: &Reader<'_>, id: &str, limit: usize) -> Result<Vec<u64>, StoreError> {
    let mut found = positions(log, Set::Carrying(Digest::of(id)), limit)?;
    if let Some(seq) = position_named_by(id)
        && (1..=log.leaves()?).contains(&seq)
    {
        let record = log.record(seq)?;
        let carries = designated(&record).any(|part| part.correlations().contains(&id));
        // The name of a pruned action is gone, so it may have been this one. That must not hide a set that is whole.
        let may_have_carried = record.origin == Origin::Pruned && found.is_empty();
        if may_have_carried || (carries && record.origin.is_record() && is_servable(&record.value)) {
            found.insert(found.partition_point(|earlier| *earlier < seq), seq);
            found.truncate(limit);
        }
    }
    Ok(found)
}

/// The first `limit` positions of the records that cite `half`.
pub(super) fn citing(log: &Reader<'_>, half: Digest, limit: usize) -> Result<Vec<u64>, StoreError> {
    positions(log, Set::Citing(half), limit)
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
pub(crate) fn designated(record: &Record) -> impl Iterator<Item = Designated<'_>> {
    let capsule = record.value.as_object().map(Designated::Capsule);
    capsule.into_iter().chain(record.own_header().as_object().map(Designated::Header))
}

fn positions(log: &Reader<'_>, set: Set, limit: usize) -> Result<Vec<u64>, StoreError> {
    let mut found = Vec::new();
    for row in log.scan(&set.held()) {
        if found.len() == limit {
            break;
        }
        let seq = row?.last_number();
        // Of our own records, the index holds only those that may be served.
        if log.origin(seq)? == Origin::Own || is_servable(&log.record(seq)?.value) {
            found.push(seq);
        }
    }
    for row in log.scan(&set.pruned()).take(limit) {
        found.push(row?.last_number());
    }
    found.sort_unstable();
    found.truncate(limit);
    Ok(found)
}
