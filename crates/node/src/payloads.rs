//! Revealing and erasing kept originals. Both are sealed, and neither touches the record that commits to them.

use hindlog_capsule::disclosure::{self, Field};
use hindlog_capsule::{ActionType, Capsule};
use hindlog_evidence_layer::{Disclosure, Lifecycle, RetentionState};
use hindlog_store::{Reader, Record, Space, Writer};
use hindlog_wire::Digest;
use hindlog_wire::json::Value;
use serde::Serialize;

use super::browse::find;
use super::private::Private;
use super::{Node, Recorded, deals};
use crate::{Error, Result};

/// The id of a record whose originals were erased, to nothing.
const ERASED: Space = Space::index("erased");
const PAYLOADS: [Field; 2] = [Field::AgentInput, Field::AgentOutput];
/// The originals besides payloads that can be erased. No index row may depend on one. A peer's name cannot be: verdicts
/// and blocks rest on it.
const TEXTS: [&str; 5] = [deals::NOTE, deals::PARTY, "summary", "target", "reason"];

/// What an erasure removed from one record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Erased {
    /// The record.
    pub id: Digest,
    /// The names of the originals; none if they were erased before.
    pub erased: Vec<&'static str>,
}

impl Node {
    /// The Disclosure Envelope that reveals a record's kept payloads, or `only` one. The disclosure is sealed first.
    pub fn disclose(&self, id: &str, only: Option<Field>) -> Result<(Recorded, Value)> {
        self.write(|log| {
            let record = find(log, id)?;
            let private = Private::load(log, record.seq)?;
            let committed = PAYLOADS.into_iter().filter(|field| commits_to(&record, *field));
            let (shown, withheld): (Vec<_>, Vec<_>) = committed
                .partition(|field| only.is_none_or(|only| only == *field) && is_kept(&private, field.as_str()));
            if shown.is_empty() {
                let erased = log.get(&ERASED.key().digest(record.id))?.is_some();
                let why = if erased { "it was erased" } else { "only `record --keep` keeps one" };
                return Err(Error::refused(format!("the store has no such payload of {:.12}: {why}", record.id)));
            }
            let about = Disclosure {
                records: vec![record.id],
                suppressed_fields: withheld.iter().map(Field::to_string).collect(),
            };
            let openings = shown.into_iter().map(|field| (field, private.0[field.as_str()].clone()));
            let envelope = disclosure::disclose(&Capsule::check(record.value).map_err(Error::refused)?, openings);
            let envelope = envelope.map_err(|finding| Error::refused(finding.to_string()))?;
            let capsule = log.capsule(Disclosure::RECORD_TYPE, ActionType::Decide)?;
            Ok((Recorded::from(&log.seal(capsule, about.describe(), &Private::default())?), envelope))
        })
    }

    /// Erases the kept originals of these records, with their nonces, and then clears the database's files of them. If
    /// that last step fails, calling again finishes it. Backups, and disclosures that were made, keep what they hold.
    ///
    /// A deal's reference stands for the record that opened it and all its steps.
    pub fn erase(&self, ids: &[String]) -> Result<Vec<Erased>> {
        let erased = self.write(|log| {
            let named: Vec<_> = ids.iter().map(|id| erasable(log, id)).collect::<Result<_>>()?;
            let erase = |record: Record| {
                let mut private = Private::load(log, record.seq)?;
                let erased = originals(&private);
                for opening in erased.iter().filter_map(|name| private.0.remove(name)) {
                    let change = Lifecycle {
                        payload: opening.digest().map_err(Error::refused)?,
                        state: RetentionState::Deleted,
                    };
                    let capsule = log.capsule(Lifecycle::RECORD_TYPE, ActionType::Decide)?;
                    log.seal(capsule, change.describe(record.id), &Private::default())?;
                }
                private.save(log, record.seq)?;
                Ok(Erased { id: record.id, erased })
            };
            named.into_iter().flatten().map(erase).collect()
        })?;
        let unfinished =
            |cause| Error::refused(format!("the erasure is sealed, but old bytes may remain ({cause}); run it again"));
        self.store.scrub().map_err(unfinished)?;
        Ok(erased)
    }
}

pub(super) fn index(log: &Writer<'_>, record: &Record) -> Result<()> {
    let erased = record.own_header()["links"].as_array().and_then(|links| links.first()?["target"].as_digest());
    match erased.filter(|_| record.own_type() == Some(Lifecycle::RECORD_TYPE)) {
        Some(id) => Ok(log.put(&ERASED.key().digest(id), &[])?),
        None => Ok(()),
    }
}

/// Those of the records that `id` names which have originals, or had them.
fn erasable(log: &Reader<'_>, id: &str) -> Result<Vec<Record>> {
    let named = match deals::positions(log, id)? {
        Some(positions) => positions.into_iter().map(|seq| log.record(seq)).collect::<Result<_, _>>()?,
        None => vec![find(log, id)?],
    };
    let mut found = Vec::new();
    for record in named {
        if !originals(&Private::load(log, record.seq)?).is_empty()
            || log.get(&ERASED.key().digest(record.id))?.is_some()
        {
            found.push(record);
        }
    }
    if found.is_empty() {
        return Err(Error::refused(format!("the store keeps no payload, note or summary of {:.12}", id.trim())));
    }
    Ok(found)
}

/// The names of the kept originals that can be erased.
fn originals(private: &Private) -> Vec<&'static str> {
    PAYLOADS.map(Field::as_str).into_iter().chain(TEXTS).filter(|name| is_kept(private, name)).collect()
}

fn commits_to(record: &Record, field: Field) -> bool {
    hindlog_capsule::compute_attestation(&record.value).get(field.digest_member()).is_some()
}

fn is_kept(private: &Private, name: &str) -> bool {
    private.0[name].get("value").is_some()
}
