//! Finding and opening records.

use hindlog_evidence_layer::INLINE_HEADER;
use hindlog_history::Opening;
use hindlog_store::{Key, Order, Origin, Reader, Record, Space, StoreError, Writer};
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, Timestamp};
use serde::Serialize;

use super::actions::PEER;
use super::history::{self, OpenedVerdict};
use super::private::Private;
use super::{Name, Node};
use crate::{Error, Result};

const MIN_PREFIX_DIGITS: usize = 8;
/// A `record_type` and the position of each record of it.
const BY_TYPE: Space = Space::index("type");
/// A peer and the position of each action that it served.
const BY_PEER: Space = Space::index("served");

/// Which records to list.
#[derive(Clone, Debug, Default)]
pub struct ListFilter {
    /// Only those before this position.
    pub before: Option<u64>,
    /// Only those of this `record_type`.
    pub record_type: Option<String>,
    /// Only actions that this peer served.
    pub peer: Option<Name>,
}

/// A record, in brief.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Listed {
    /// Its position, from 1.
    pub seq: u64,
    /// Its id.
    pub id: Digest,
    /// When this store took it.
    pub time: Timestamp,
    /// Whether this store sealed it.
    pub origin: Origin,
    /// Its header's `record_type`, if it has a header.
    pub record_type: Option<String>,
    /// Its `action_id`.
    pub action_id: String,
    /// The peer that it commits to.
    pub peer: Option<String>,
}

/// A record, with what only this store knows of it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Shown {
    /// Its position and the like.
    #[serde(flatten)]
    pub summary: Listed,
    /// The first checkpoint that covers it.
    pub covered_by: Option<Digest>,
    /// The capsule.
    pub record: Value,
    /// What opens its commitments: nonces, salts, and the originals that were kept.
    pub private: Object,
    /// For a routing choice, what it commits to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opening: Option<Opening>,
    /// For the record of a verdict, that verdict with its ask and the records that it judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<OpenedVerdict>,
}

impl Node {
    /// The last `limit` records that pass the filter, oldest first. Padding is never listed.
    pub fn list(&self, filter: &ListFilter, limit: usize) -> Result<Vec<Listed>> {
        let fits = |wanted: Option<&str>, has: &Option<String>| wanted.is_none() || wanted == has.as_deref();
        self.read(|log| {
            let last = log.leaves()?.min(filter.before.map_or(u64::MAX, |before| before.saturating_sub(1)));
            let by_peer = filter.peer.as_deref().map(|peer| named(BY_PEER, peer));
            let positions: Box<dyn Iterator<Item = Result<u64, StoreError>>> =
                match by_peer.or_else(|| filter.record_type.as_deref().map(|name| named(BY_TYPE, name))) {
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
                if log.origin(seq)?.is_record() {
                    let summary = summary(&log.record(seq)?, &Private::load(log, seq)?);
                    let passes = fits(filter.record_type.as_deref(), &summary.record_type)
                        && fits(filter.peer.as_deref(), &summary.peer);
                    listed.extend(passes.then_some(summary));
                }
            }
            listed.reverse();
            Ok(listed)
        })
    }

    /// The record with this id, or with the only id that starts so. A verdict's id gives this node's record of it.
    pub fn show(&self, id: &str) -> Result<Shown> {
        self.read(|log| {
            let record = find(log, id).or_else(|error| history::citing(log, id)?.ok_or(error))?;
            let private = Private::load(log, record.seq)?;
            let covered_by = log.anchors_covering(record.seq).next().transpose()?.map(|anchor| anchor.digest());
            let (opening, verdict) = (history::opening(&record, &private), self.open_verdict(log, &record, &private)?);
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

/// The record that a user names: by its id in either case, or by a unique start of eight digits or more.
pub(super) fn find(log: &Reader<'_>, id: &str) -> Result<Record> {
    let digits = id.trim().to_ascii_lowercase();
    if !(MIN_PREFIX_DIGITS..=64).contains(&digits.len()) || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Error::invalid(format!(
            "{id:?} is not a record id, which has {MIN_PREFIX_DIGITS} to 64 hex digits"
        )));
    }
    let mut found = log.find_by_prefix(&digits)?;
    match (found.pop(), found.len()) {
        (Some(record), 0) => Ok(record),
        (Some(_), others) => {
            Err(Error::invalid(format!("{} records start with {digits}; give more digits", others + 1)))
        }
        (None, _) => Err(Error::invalid(format!("this store has no record {digits}; `hindlog list` shows the ids"))),
    }
}

pub(super) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    for (space, name) in [(BY_TYPE, &record.value[INLINE_HEADER]["record_type"]), (BY_PEER, private.kept(PEER))] {
        name.as_str().map(|name| log.put(&named(space, name).number(record.seq), &[])).transpose()?;
    }
    Ok(())
}

/// A short digest keeps these rows small. Two names may share one, as each record is held against the filter again.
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
