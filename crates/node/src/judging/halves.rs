//! Halves on file. A half is a Mesh-LLM provider's signed record of one answer.
//!
//! A half chains to a ledger that this node does not hold, so as a line of this log it would fail the capsule draft's
//! check 6 for every reader. The node seals a record of its own instead, and keeps the half as a private value of that.

use hindlog_capsule::Authorship;
use hindlog_history::mesh::served_by;
use hindlog_history::{Subject, Verdict};
use hindlog_store::{Reader, Record, Space, Writer};
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, hex, object};
use serde::{Deserialize, Serialize};

use super::rows::damaged;
use crate::private::Private;
use crate::record_types::FILED_HALF;
use crate::sealing::Sealer;
use crate::{Error, IdPrefix, Invalid, Peer, Refused, Result, lookup, statements};

/// Maps a half's id to the position of the record that put it on file.
const FILED: Space = Space::index("filed");
/// The private value that holds the half.
const HALF: &str = "half";

#[derive(Serialize, Deserialize)]
struct FiledHalf {
    half_capsule_id: Digest,
}

/// A record that can be judged: one of this log, or a half on file.
pub(super) struct Judgeable {
    /// The record's own id, and not that of the record that put it on file.
    pub id: Digest,
    pub value: Value,
    /// The record in this log: the judged one itself, or the one that put it on file.
    pub in_log: Record,
}

impl Sealer<'_, '_> {
    /// Puts a verified half on file, and returns whether it is new to this node.
    pub(crate) fn file_half(&mut self, id: Digest, half: Value) -> Result<bool> {
        if position(self, id)?.is_some() {
            return Ok(false);
        }
        Private::check_depth(&half)?;
        self.seal_statement(FILED_HALF, &FiledHalf { half_capsule_id: id }, None, &Private(object! { HALF => half }))?;
        Ok(true)
    }
}

pub(crate) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    let Some(FiledHalf { half_capsule_id }) = statements::open(record, private, FILED_HALF) else { return Ok(()) };
    Ok(log.put_json(&FILED.key().digest(half_capsule_id), &record.seq)?)
}

/// Returns the position at which a record that can be judged entered this log.
pub(super) fn position(log: &Reader<'_>, id: Digest) -> Result<Option<u64>> {
    // The filing comes first, so that a later import of the provider's whole ledger does not move the half.
    match log.get_json(&FILED.key().digest(id))? {
        Some(seq) => Ok(Some(seq)),
        None => Ok(log.position(id)?),
    }
}

/// Returns the record that put on file the half whose id is `id`, or starts with it.
pub(crate) fn filing(log: &Reader<'_>, id: &IdPrefix) -> Result<Option<Record>> {
    let digits = id.digits();
    let Ok(start) = hex::decode(&digits[..digits.len() / 2 * 2]) else { return Ok(None) };
    let mut found = Vec::new();
    for seq in log.scan_json(&FILED.key().bytes(&start)) {
        let record = log.record(seq?)?;
        if filed_in(log, &record)?.is_some_and(|(half, _)| half.to_string().starts_with(digits)) {
            found.push(record);
        }
    }
    if found.len() > 1 {
        return Err(Invalid::AmbiguousRecord { prefix: id.to_string(), matches: found.len() }.into());
    }
    Ok(found.pop())
}

/// Finds a record of this log, or a half on file. The id of a half's filing means that half too.
pub(super) fn find(log: &Reader<'_>, id: &IdPrefix) -> Result<Judgeable> {
    let record = lookup::find(log, id).or_else(|error| filing(log, id)?.ok_or(error))?;
    Judgeable::of(log, record)
}

/// Fails if this node holds one of the verdict's records, and that is the half of a peer other than the one named.
pub(super) fn check_attribution(log: &Reader<'_>, verdict: &Verdict) -> Result<()> {
    for subject in verdict.facts().subjects.as_slice() {
        if let Some(seq) = position(log, subject.record)?
            && log.entry(seq)?.origin != hindlog_store::Origin::Pruned
        {
            Judgeable::of(log, log.record(seq)?)?.check_served_by(log, subject)?;
        }
    }
    Ok(())
}

impl Judgeable {
    pub fn of(log: &Reader<'_>, record: Record) -> Result<Self> {
        let (id, value) = filed_in(log, &record)?.unwrap_or_else(|| (record.id, record.value.clone()));
        Ok(Self { id, value, in_log: record })
    }

    /// Fails if this is the half of a node other than the subject's peer: it names another, or another key signed it than
    /// the one on file for that peer.
    pub fn check_served_by(&self, log: &Reader<'_>, subject: &Subject) -> Result<()> {
        let Some(node) = served_by(&self.value) else { return Ok(()) };
        subject.check_served_by(Some(node)).map_err(Error::refused)?;
        if Peer::called(log, node)?.is_some_and(|peer| Authorship::of(&self.value).signer() != Some(peer.key)) {
            return Err(Refused::HalfOfAnotherKey { record: self.id, peer: node.into() }.into());
        }
        Ok(())
    }
}

/// If `record` put a half on file, returns the half with its id.
fn filed_in(log: &Reader<'_>, record: &Record) -> Result<Option<(Digest, Value)>> {
    if record.own_type() != Some(FILED_HALF) {
        return Ok(None);
    }
    let mut private = Private::without_payloads(log, record.seq)?;
    let stated = statements::open(record, &private, FILED_HALF).map(|filed: FiledHalf| filed.half_capsule_id);
    let half = private.0.remove(HALF).filter(|half| hindlog_capsule::capsule_id(half).ok() == stated);
    stated.zip(half).map(Some).ok_or_else(|| damaged("a half"))
}
