//! Retry keys of actions. A repeat has the same key and the same content; the same key with other content is a new record.
//!
//! The first record with a key is found by the key, and compared through its own commitments. Each later record with
//! that key is found by a keyed hash of its content. So a lookup costs the same however often the key was reused.

use hindlog_store::{Key, Reader, Record, Space, Writer};
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, object};

use crate::actions::{AGENT, PEER, SESSION};
use crate::labels::LABELS;
use crate::payloads::{self, PAYLOADS};
use crate::private::Private;
use crate::sealing::Sealer;
use crate::{Action, Facets, Node, OpaqueKey, Recorded, Result};

/// The private value that holds the keyed hash of the key, in the first record that had the key.
const FIRST: &str = "once_first";
/// The purpose of that hash, and the private value that holds it in format 1.
const ONCE: &str = "once";
/// The private value that holds [`Fingerprints::content`], until the record's payloads are erased.
const CONTENT: &str = "once_content";
/// The private value that holds [`Fingerprints::outline`].
const OUTLINE: &str = "once_outline";
/// Maps the keyed hash of a retry key to the position of the record that first had the key.
const FIRST_WITH_KEY: Space = Space::index("once");
/// Has a row for each record that reused a key, keyed by the record's most exact fingerprint and its position.
const REUSES: Space = Space::index("once_reused");

/// The content of an action that is offered with a retry key. Whether its payloads are to be kept is not content.
pub(crate) struct Attempt<'a> {
    pub action: &'a Action,
    /// Holds the names in their known spellings, the labels, and the payloads as they are committed to.
    pub private: &'a Private,
}

/// What the log holds under a retry key.
pub(crate) enum Earlier {
    None,
    /// The record that the attempt repeats.
    Same(Recorded),
    /// Only records with other content.
    Other(Fingerprints),
}

/// Keyed hashes of a retry key together with an action.
pub(crate) struct Fingerprints {
    /// Covers the whole action.
    content: Digest,
    /// Covers whether there are payloads and labels and not what they hold, so it can outlast their erasure.
    outline: Digest,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Likeness {
    Same,
    /// All that is left of the record agrees, and its payloads or labels are erased.
    SameButErased,
    Different,
}

impl Node {
    pub(crate) fn hash_retry_key(&self, key: &OpaqueKey) -> Digest {
        self.keyed(ONCE, key.as_str())
    }

    /// Looks for the record that `attempt` repeats. A record whose payloads are erased counts if the rest of it agrees,
    /// because sealing a late retry would bring back what was erased. `first` is the key's [`first_use`].
    pub(crate) fn find_earlier(
        &self,
        log: &Sealer<'_, '_>,
        key: Digest,
        first: Option<u64>,
        attempt: &Attempt<'_>,
    ) -> Result<Earlier> {
        let mut erased_first = None;
        match first {
            Some(first) => match attempt.compare(&log.record(first)?, &Private::load(log, first)?)? {
                Likeness::Same => return Ok(Earlier::Same(Recorded::earlier(log, first)?)),
                Likeness::SameButErased => erased_first = Some(first),
                Likeness::Different => {}
            },
            None if !may_have_orphans(log)? => return Ok(Earlier::None),
            // Retention may have dropped the first record with the key, and left later ones.
            None => {}
        }
        let fingerprints = self.fingerprints(key, attempt);
        if let Some(seq) = find_reuse(log, fingerprints.content)? {
            return Ok(Earlier::Same(Recorded::earlier(log, seq)?));
        }
        let erased = match erased_first {
            Some(first) => Some(first),
            None => find_reuse(log, fingerprints.outline)?,
        };
        Ok(match erased {
            Some(seq) => Earlier::Same(Recorded { payloads_erased: true, ..Recorded::earlier(log, seq)? }),
            None if first.is_none() => Earlier::None,
            None => Earlier::Other(fingerprints),
        })
    }

    fn fingerprints(&self, key: Digest, attempt: &Attempt<'_>) -> Fingerprints {
        let mut content = attempt.description();
        content.insert(ONCE, key);
        let mut outline = content.clone();
        for name in PAYLOADS.map(|field| field.as_str()) {
            outline.insert(name, attempt.private.original(name).is_some());
            content.insert_some(name, attempt.private.original(name).cloned());
        }
        outline.insert(LABELS, !attempt.action.labels.is_empty());
        content.insert(LABELS, attempt.private.0[LABELS].clone());
        Fingerprints {
            content: self.keyed(CONTENT, &content.to_string()),
            outline: self.keyed(OUTLINE, &outline.to_string()),
        }
    }
}

impl Attempt<'_> {
    /// The content apart from the payloads and the labels.
    fn description(&self) -> Object {
        let action = self.action;
        object! {
            "action" => &*action.name,
            "model" => action.model.as_deref(),
            "status" => action.status.map(|status| status.as_str()),
            "peer" => self.private.kept(PEER).clone(),
            "agent" => self.private.0[AGENT].clone(),
            "session" => self.private.0[SESSION].clone(),
            "correlation" => action.correlation.as_ref().map(OpaqueKey::as_str),
            "cites" => action.cites,
        }
    }

    fn compare(&self, record: &Record, private: &Private) -> Result<Likeness> {
        if self.description() != description(record, private) {
            return Ok(Likeness::Different);
        }
        let mut likeness = match (self.private.0.get(LABELS), private.0.get(LABELS)) {
            (offered, held) if offered == held => Likeness::Same,
            (Some(_), Some(Value::Null)) => Likeness::SameButErased,
            _ => return Ok(Likeness::Different),
        };
        for field in PAYLOADS {
            match (self.private.original(field.as_str()), payloads::commitment(record, field)) {
                (None, None) => {}
                // In format 1, a line's null payload has no commitment.
                (Some(Value::Null), None) if private.0.contains(ONCE) => {}
                (None, Some(_)) | (Some(_), None) => return Ok(Likeness::Different),
                (Some(payload), Some(sealed)) => match private.recommit(field.as_str(), payload)? {
                    None => likeness = Likeness::SameButErased,
                    digest if digest == sealed.as_digest() => {}
                    Some(_) => return Ok(Likeness::Different),
                },
            }
        }
        Ok(likeness)
    }
}

/// The [`Attempt::description`] of a sealed action.
fn description(record: &Record, private: &Private) -> Object {
    let Facets { peer, action, model, status, agent, session, .. } = Facets::of(record, private);
    let cited = record.value["references"].as_array().and_then(<[Value]>::first);
    object! {
        "action" => action,
        "model" => model,
        "status" => status.map(|status| status.as_str()),
        "peer" => peer,
        "agent" => agent,
        "session" => session,
        "correlation" => record.own_header()["subject_ref"].clone(),
        "cites" => cited.map(|reference| reference["digest"].clone()),
    }
}

/// The key of the row that names the first record with a retry key.
pub(crate) fn first_with(key: Digest) -> Key {
    FIRST_WITH_KEY.key().digest(key)
}

/// Whether a record may have reused a key whose first record is gone. One lookup serves a whole transaction, because a
/// reuse that is sealed in that transaction still has its first record.
fn may_have_orphans(log: &Sealer<'_, '_>) -> Result<bool> {
    if let Some(known) = log.has_reused_keys.get() {
        return Ok(known);
    }
    let has_reuses = log.last(&REUSES.key())?.is_some();
    log.has_reused_keys.set(Some(has_reuses));
    Ok(has_reuses)
}

/// The position of the record that first had this key.
pub(crate) fn first_use(log: &Reader<'_>, key: Digest) -> Result<Option<u64>> {
    Ok(log.get_json(&first_with(key))?)
}

fn find_reuse(log: &Reader<'_>, fingerprint: Digest) -> Result<Option<u64>> {
    Ok(log.last(&REUSES.key().digest(fingerprint))?.map(|row| row.last_number()))
}

/// Adds the private value of the first record with this key.
pub(crate) fn mark_first(private: &mut Private, key: Digest) {
    private.0.insert(FIRST, key);
}

/// Adds the private values of a record that reuses a key.
pub(crate) fn mark_reuse(private: &mut Private, fingerprints: Fingerprints) {
    private.0.insert(CONTENT, fingerprints.content);
    private.0.insert(OUTLINE, fingerprints.outline);
}

/// Removes the fingerprint that covers a record's payloads and labels, with which the store's holder could test a guess
/// at them. Returns that fingerprint, for [`index_without_fingerprint`].
pub(crate) fn erase_fingerprint(private: &mut Private) -> Option<Digest> {
    private.0.remove(CONTENT)?.as_digest()
}

pub(crate) fn index_without_fingerprint(log: &Writer<'_>, seq: u64, private: &Private, erased: Digest) -> Result<()> {
    log.remove(&REUSES.key().digest(erased).number(seq))?;
    reuse_row(seq, private).map_or(Ok(()), |row| Ok(log.put(&row, &[])?))
}

/// Removes the private values by which a record holds its key. Call [`unindex`] with the values from before.
pub(crate) fn release_key(private: &mut Private) {
    for name in [FIRST, ONCE, CONTENT, OUTLINE] {
        private.0.remove(name);
    }
}

/// Removes the rows by which a record holds its key, which counts as unused from then on.
pub(crate) fn unindex(log: &Writer<'_>, seq: u64, private: &Private) -> Result<()> {
    first_row(private).into_iter().chain(reuse_row(seq, private)).try_for_each(|row| Ok(log.remove(&row)?))
}

pub(crate) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    if let Some(row) = first_row(private) {
        log.put_json(&row, &record.seq)?;
    }
    if let Some(row) = reuse_row(record.seq, private) {
        log.put(&row, &[])?;
    }
    Ok(())
}

fn first_row(private: &Private) -> Option<Key> {
    let key = private.0[FIRST].as_digest().or_else(|| private.0[ONCE].as_digest())?;
    Some(first_with(key))
}

fn reuse_row(seq: u64, private: &Private) -> Option<Key> {
    let fingerprint = private.0[CONTENT].as_digest().or_else(|| private.0[OUTLINE].as_digest())?;
    Some(REUSES.key().digest(fingerprint).number(seq))
}
