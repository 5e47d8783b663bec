//! The originals that a store keeps for its records, and revealing them. A disclosure is sealed.

use hindlog_capsule::disclosure::{self, Field};
use hindlog_capsule::{ActionType, Capsule};
use hindlog_evidence_layer::{Disclosure, Lifecycle, RetentionState};
use hindlog_halo_analysis::sealed;
use hindlog_store::{Reader, Record, Space, Writer};
use hindlog_wire::Digest;
use hindlog_wire::json::Value;

use crate::labels::LABELS;
use crate::lookup::{find, link_targets};
use crate::private::Private;
use crate::{Error, IdPrefix, Node, Recorded, Refused, Result, deals};

/// Has a row for each record that an erasure names, keyed by its id.
const ERASED: Space = Space::index("erased");
pub(crate) const PAYLOADS: [Field; 2] = [Field::AgentInput, Field::AgentOutput];
/// The originals besides payloads that can be erased. No index row may depend on one. A peer's name cannot be
/// erased, because verdicts and blocks rest on it.
const TEXTS: [&str; 5] = [deals::NOTE, deals::PARTY, sealed::SUMMARY, sealed::TARGET, "reason"];

impl Node {
    /// Returns the Disclosure Envelope that reveals a record's kept payloads, or `only` one. The disclosure is sealed first.
    pub fn disclose(&self, id: &IdPrefix, only: Option<Field>) -> Result<(Recorded, Value)> {
        self.write(|log| {
            let record = find(log, id)?;
            let private = Private::load(log, record.seq)?;
            let committed = PAYLOADS.into_iter().filter(|field| commitment(&record, *field).is_some());
            let (shown, withheld): (Vec<_>, Vec<_>) =
                committed.partition(|field| only.is_none_or(|only| only == *field) && private.is_kept(field.as_str()));
            if shown.is_empty() {
                let was_erased = retention_state(log, &record, &private)? == Some(RetentionState::Deleted);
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
}

pub(crate) fn index(log: &Writer<'_>, record: &Record) -> Result<()> {
    if record.own_type() == Some(Lifecycle::RECORD_TYPE) {
        for erased in link_targets(record) {
            log.put(&ERASED.key().digest(erased), &[])?;
        }
    }
    Ok(())
}

/// The names of the kept originals that can be erased.
pub(crate) fn originals(private: &Private) -> Vec<&'static str> {
    PAYLOADS.map(Field::as_str).into_iter().chain(TEXTS).filter(|name| private.is_kept(name)).collect()
}

/// The digests of those originals' openings. A record's header lists them as its payloads (§6).
pub(crate) fn commitments(private: &Private) -> Result<Vec<Digest>> {
    originals(private).into_iter().map(|name| private.0[name].digest().map_err(Error::invalid)).collect()
}

/// The state of a record's originals, if any was ever kept. `private` holds the payloads too.
pub(crate) fn retention_state(log: &Reader<'_>, record: &Record, private: &Private) -> Result<Option<RetentionState>> {
    let listed = record.own_header()["payload_commitments"].as_array().map_or(0, <[Value]>::len);
    // A header of format 1 lists nothing. There, a payload that was only committed to still has its nonce.
    let has_lost_nonce = |field: Field| commitment(record, field).is_some() && !private.0.contains(field.as_str());
    Ok(match originals(private).len() {
        0 if listed > 0 || (record.own_type().is_some() && PAYLOADS.into_iter().any(has_lost_nonce)) => {
            Some(RetentionState::Deleted)
        }
        0 if private.0.contains(LABELS) => None,
        0 => was_erased(log, record)?.then_some(RetentionState::Deleted),
        held if held < listed => Some(RetentionState::Partial),
        _ => Some(RetentionState::Available),
    })
}

/// Whether an erasure names this record.
fn was_erased(log: &Reader<'_>, record: &Record) -> Result<bool> {
    Ok(log.get(&ERASED.key().digest(record.id))?.is_some())
}

/// The record's commitment to a payload, if it has that payload.
pub(crate) fn commitment(record: &Record, field: Field) -> Option<&Value> {
    hindlog_capsule::compute_attestation(&record.value).get(field.digest_member())
}
