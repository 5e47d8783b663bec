//! Revealing and erasing kept originals. Both are sealed, and neither touches the record that commits to them.

use hindlog_capsule::disclosure::{self, Field};
use hindlog_capsule::{ActionType, Capsule};
use hindlog_evidence_layer::{Disclosure, Lifecycle, RetentionState};
use hindlog_store::{Reader, Record, Space, Writer};
use hindlog_wire::Digest;
use hindlog_wire::json::Value;
use serde::Serialize;

use crate::lookup::find;
use crate::private::Private;
use crate::{Error, IdPrefix, Invalid, Refused, Result};
use crate::{Node, Recorded, deals, retries};
use hindlog_halo_analysis::sealed;

/// Has a row for each record whose originals were erased, keyed by its id.
const ERASED: Space = Space::index("erased");
pub(crate) const PAYLOADS: [Field; 2] = [Field::AgentInput, Field::AgentOutput];
/// The originals besides payloads that can be erased. No index row may depend on one. A peer's name cannot be
/// erased, because verdicts and blocks rest on it.
const TEXTS: [&str; 5] = [deals::NOTE, deals::PARTY, sealed::SUMMARY, sealed::TARGET, "reason"];

/// What an erasure removed from one record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Erased {
    /// The record's id.
    pub id: Digest,
    /// The names of the originals; empty if they were erased before.
    pub erased: Vec<&'static str>,
}

impl Node {
    /// Returns the Disclosure Envelope that reveals a record's kept payloads, or `only` one. The disclosure is sealed first.
    pub fn disclose(&self, id: &IdPrefix, only: Option<Field>) -> Result<(Recorded, Value)> {
        self.write(|log| {
            let record = find(log, id)?;
            let private = Private::load(log, record.seq)?;
            let committed = PAYLOADS.into_iter().filter(|field| commitment(&record, *field).is_some());
            let (shown, withheld): (Vec<_>, Vec<_>) = committed
                .partition(|field| only.is_none_or(|only| only == *field) && is_kept(&private, field.as_str()));
            if shown.is_empty() {
                let was_erased = log.get(&ERASED.key().digest(record.id))?.is_some();
                let why = if was_erased { Refused::PayloadErased } else { Refused::PayloadNotKept };
                return Err(why(record.id).into());
            }
            let about = Disclosure {
                records: vec![record.id],
                suppressed_fields: withheld.iter().map(Field::to_string).collect(),
            };
            let openings = shown.into_iter().map(|field| (field, private.0[field.as_str()].clone()));
            let envelope = disclosure::disclose(
                &Capsule::check_allowing_unsigned(record.value).map_err(Error::refused)?,
                openings,
            );
            let envelope = envelope.map_err(Error::refused)?;
            let capsule = log.capsule(Disclosure::RECORD_TYPE, ActionType::Decide)?;
            Ok((Recorded::from(&log.seal(capsule, about.describe(), &Private::default())?), envelope))
        })
    }

    /// Erases the kept originals of these records, with their nonces, and then clears the database's files of them. If
    /// that last step fails, calling again finishes it. Backups, and disclosures that were made, keep what they hold.
    ///
    /// A deal's reference stands for the record that opened it and all its steps.
    pub fn erase(&self, ids: &[IdPrefix]) -> Result<Vec<Erased>> {
        let erased = self.write(|log| {
            let named: Vec<_> = ids.iter().map(|id| erasable(log, id)).collect::<Result<_>>()?;
            let erase = |record: Record| {
                let mut private = Private::load(log, record.seq)?;
                let erased = originals(&private);
                for opening in erased.iter().filter_map(|name| private.0.remove(name)) {
                    let change = Lifecycle {
                        payload: opening.digest().map_err(Error::invalid)?,
                        state: RetentionState::Deleted,
                    };
                    let capsule = log.capsule(Lifecycle::RECORD_TYPE, ActionType::Decide)?;
                    log.seal(capsule, change.describe(record.id), &Private::default())?;
                }
                retries::erase_fingerprint(log, &record, &mut private)?;
                private.save(log, record.seq)?;
                Ok(Erased { id: record.id, erased })
            };
            named.into_iter().flatten().map(erase).collect()
        })?;
        self.store.scrub().map_err(Refused::ErasureUnfinished)?;
        self.remove_moved_database()?;
        Ok(erased)
    }
}

pub(crate) fn index(log: &Writer<'_>, record: &Record) -> Result<()> {
    if record.own_type() == Some(Lifecycle::RECORD_TYPE)
        && let Some([link, ..]) = record.own_header()["links"].as_array()
        && let Some(erased) = link["target"].as_digest()
    {
        log.put(&ERASED.key().digest(erased), &[])?;
    }
    Ok(())
}

/// Returns the records that `id` names and that have originals, or had them.
fn erasable(log: &Reader<'_>, id: &IdPrefix) -> Result<Vec<Record>> {
    let named = match deals::positions(log, id.digits())? {
        // Erasing cannot be undone, so digits that fit both a deal and a record erase neither.
        Some(_) if !log.find_by_prefix(id.digits())?.is_empty() => {
            return Err(Invalid::AmbiguousDeal(id.to_string()).into());
        }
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
        return Err(Refused::NothingToErase(id.to_string()).into());
    }
    Ok(found)
}

/// The names of the kept originals that can be erased.
fn originals(private: &Private) -> Vec<&'static str> {
    PAYLOADS.map(Field::as_str).into_iter().chain(TEXTS).filter(|name| is_kept(private, name)).collect()
}

/// The record's commitment to a payload, if it has that payload.
pub(crate) fn commitment(record: &Record, field: Field) -> Option<&Value> {
    hindlog_capsule::compute_attestation(&record.value).get(field.digest_member())
}

fn is_kept(private: &Private, name: &str) -> bool {
    private.0[name].get("value").is_some()
}
