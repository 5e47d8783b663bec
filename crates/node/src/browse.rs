//! Finding and opening records.

use std::collections::BTreeSet;

use hindlog_evidence_layer::INLINE_HEADER;
use hindlog_history::Opening;
use hindlog_store::{Key, Order, Origin, Reader, Record, Space, StoreError, Writer};
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, Timestamp};
use serde::Serialize;

use crate::actions::PEER;
use crate::judging::{self, OpenedVerdict};
use crate::private::Private;
use crate::spellings::Namespace;
use crate::{IdPrefix, Invalid, Result, lookup, record_types};
use crate::{Name, Node};

/// Has a row for each record, keyed by its `record_type` and its position.
const BY_TYPE: Space = Space::index("type");
/// Has a row for each action with a peer, keyed by the peer and the position.
const BY_PEER: Space = Space::index("served");

/// Which records to list.
#[derive(Clone, Debug, Default)]
pub struct ListFilter {
    /// Only records before this position.
    pub before: Option<u64>,
    /// Only records of this `record_type`, or with [`ListFilter::IMPORTED`] only those that were imported.
    pub record_type: Option<String>,
    /// Only actions that this peer served.
    pub peer: Option<String>,
}

impl ListFilter {
    /// Stands for the type of every imported record.
    pub const IMPORTED: &str = "imported";

    /// Fails if the filter names a type or a peer that is unknown, or can match no record.
    fn check(&self, log: &Reader<'_>) -> Result<()> {
        if let Some(name) = &self.record_type {
            let mut known = record_types::sealed_by_nodes();
            known.push(Self::IMPORTED.into());
            if !known.contains(name) && log.last(&named(BY_TYPE, name))?.is_none() {
                known.sort();
                return Err(Invalid::UnknownRecordType { name: name.clone(), known }.into());
            }
            if self.peer.is_some() && name != record_types::ACTION {
                return Err(Invalid::PeerOfOtherType(name.clone()).into());
            }
        }
        if let Some(peer) = &self.peer
            && !Namespace::Peer.is_known(log, &Name::captured(peer)?)?
        {
            return Err(Invalid::PeerNeverSeen(peer.clone()).into());
        }
        Ok(())
    }

    fn admits(&self, record: &Listed) -> bool {
        let has_type = match self.record_type.as_deref() {
            None => true,
            Some(Self::IMPORTED) => record.origin == Origin::Imported,
            wanted => wanted == record.record_type.as_deref(),
        };
        has_type && (self.peer.is_none() || self.peer == record.peer)
    }
}

/// A record, in brief.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Listed {
    /// The record's position, from 1.
    pub seq: u64,
    /// The record's id.
    pub id: Digest,
    /// When this store appended the record.
    pub time: Timestamp,
    /// Whether this store sealed the record or imported it.
    pub origin: Origin,
    /// The `record_type` in the record's header, if there is a header.
    pub record_type: Option<String>,
    /// The capsule's `action_id`.
    pub action_id: String,
    /// The peer that the record commits to.
    pub peer: Option<String>,
}

/// A record, with the private values that only this store holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Shown {
    /// The record's position, id, time and type.
    #[serde(flatten)]
    pub summary: Listed,
    /// The first checkpoint that covers the record.
    pub covered_by: Option<Digest>,
    /// The capsule.
    pub record: Value,
    /// The openings of the record's commitments: nonces, salts, and the originals that were kept.
    pub private: Object,
    /// For a routing choice, the peer and the verdicts that it commits to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opening: Option<Opening>,
    /// For the record of a verdict, that verdict with its ask and the records that it judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<OpenedVerdict>,
}

impl Node {
    /// The last `limit` records that pass the filter, oldest first. Padding is never listed. A filter that names an
    /// unknown type or peer, or that can match no record, is an error.
    pub fn list(&self, filter: &ListFilter, limit: usize) -> Result<Vec<Listed>> {
        self.read(|log| {
            filter.check(log)?;
            let Some(given) = filter.peer.as_deref().map(str::trim) else { return list_exactly(log, filter, limit) };
            // Format 1 holds a control character in a name as it was given, and later records hold it spelled out.
            let known = Namespace::Peer.resolve(log, &Name::captured(given)?)?;
            let mut listed = Vec::new();
            for spelling in BTreeSet::from([given.into(), known]) {
                listed.extend(list_exactly(log, &ListFilter { peer: Some(spelling), ..filter.clone() }, limit)?);
            }
            listed.sort_by_key(|record| record.seq);
            Ok(listed.split_off(listed.len().saturating_sub(limit)))
        })
    }

    /// Returns the one record whose id starts with `id`. A verdict's id finds this node's record of that verdict.
    pub fn show(&self, id: &IdPrefix) -> Result<Shown> {
        self.read(|log| {
            let record = lookup::find(log, id).or_else(|error| judging::citing(log, id)?.ok_or(error))?;
            let private = Private::load(log, record.seq)?;
            let covered_by = log.anchors_covering(record.seq).next().transpose()?.map(|anchor| anchor.digest());
            let opening = judging::opening(&record, &private);
            let verdict = self.open_verdict(log, &record, &private)?;
            Ok(Shown {
                opening,
                verdict,
                summary: summary(&record, &private),
                covered_by,
                record: record.value,
                private: private.0,
            })
        })
    }
}

fn list_exactly(log: &Reader<'_>, filter: &ListFilter, limit: usize) -> Result<Vec<Listed>> {
    let last = log.leaves()?.min(filter.before.map_or(u64::MAX, |before| before.saturating_sub(1)));
    let only_imported = filter.record_type.as_deref() == Some(ListFilter::IMPORTED);
    let index_rows = match (&filter.peer, &filter.record_type) {
        (Some(peer), _) => Some(named(BY_PEER, peer)),
        (None, Some(record_type)) if !only_imported => Some(named(BY_TYPE, record_type)),
        (None, _) => None,
    };
    let positions: Box<dyn Iterator<Item = Result<u64, StoreError>>> = match index_rows {
        Some(rows) => {
            let newest_first = log.scan_from(&rows, &rows.clone().number(last), Order::Descending);
            Box::new(newest_first.map(|row| Ok(row?.last_number())))
        }
        None => Box::new((1..=last).rev().map(Ok)),
    };
    let mut listed = Vec::new();
    for seq in positions {
        let seq = seq?;
        if listed.len() == limit {
            break;
        }
        let origin = log.origin(seq)?;
        if origin == Origin::Imported || (origin == Origin::Own && !only_imported) {
            let summary = summary(&log.record(seq)?, &Private::load(log, seq)?);
            if filter.admits(&summary) {
                listed.push(summary);
            }
        }
    }
    listed.reverse();
    Ok(listed)
}

/// Whether an action names exactly this peer.
pub(crate) fn has_served(log: &Reader<'_>, peer: &str) -> Result<bool> {
    Ok(log.last(&named(BY_PEER, peer))?.is_some())
}

/// Returns the position of each peer's first action, with the peer's name. It reads one row for each peer.
pub(crate) fn serving_peers(log: &Reader<'_>) -> Result<Vec<(u64, String)>> {
    let mut peers = Vec::new();
    let mut next_peer = BY_PEER.key();
    while let Some(row) = log.scan_from(&BY_PEER.key(), &next_peer, Order::Ascending).next().transpose()? {
        let seq = row.last_number();
        peers.extend(Private::load(log, seq)?.kept(PEER).parsed().map(|peer| (seq, peer)));
        next_peer = BY_PEER.after_group_of(&row);
    }
    Ok(peers)
}

/// Whether any action names a peer.
pub(crate) fn has_any_served(log: &Reader<'_>) -> Result<bool> {
    Ok(log.last(&BY_PEER.key())?.is_some())
}

pub(crate) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    for (space, name) in [(BY_TYPE, &record.value[INLINE_HEADER]["record_type"]), (BY_PEER, private.kept(PEER))] {
        if let Some(name) = name.as_str() {
            log.put(&named(space, name).number(record.seq), &[])?;
        }
    }
    Ok(())
}

/// A short digest keeps these rows small. Two names may collide, so `list` applies the filter to each record again.
fn named(space: Space, name: &str) -> Key {
    space.key().bytes(&Digest::of(name).as_bytes()[..6])
}

fn summary(record: &Record, private: &Private) -> Listed {
    Listed {
        seq: record.seq,
        id: record.id,
        time: record.time,
        origin: record.origin,
        record_type: record.value[INLINE_HEADER]["record_type"].parsed(),
        action_id: record.value["action_id"].parsed().unwrap_or_default(),
        peer: private.kept(PEER).parsed(),
    }
}
