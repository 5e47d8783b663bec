//! Opening the commitments of a routing record, for the operator or for a third party.

use hindlog_capsule::{Capsule, Rejected, compute_attestation};
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, object};
use serde::{Deserialize, Serialize};

use crate::record::{list, required, text};
use crate::{Malformed, Salt, SealedChoice};

/// The private values that a routing record commits to. One salt covers them all, so they cannot be disclosed in part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opening {
    /// The salt of all the record's commitments.
    pub salt: Salt,
    /// The peer's name.
    pub peer: String,
    /// The verdicts that the rule cited, in order.
    pub verdicts: Vec<Digest>,
}

/// Why an opening does not verify.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OpeningError {
    /// The record is not a valid capsule.
    #[error(transparent)]
    Record(#[from] Rejected),
    /// The record is not a routing record.
    #[error("the record is not a routing choice")]
    NotAChoice,
    /// A member of the record or of the opening is missing or malformed.
    #[error(transparent)]
    Member(#[from] Malformed),
    /// The peer's name and the salt do not match the record's commitment.
    #[error("the record does not commit to this peer under this salt")]
    Peer,
    /// A verdict is missing, added, changed or out of order.
    #[error("the record does not commit to exactly these verdicts")]
    Verdicts,
}

impl Opening {
    /// Verifies that `choice` commits to exactly this peer and these verdicts.
    pub fn opens(&self, choice: &SealedChoice) -> Result<(), OpeningError> {
        if self.salt.commit(&self.peer) != choice.peer_commitment {
            return Err(OpeningError::Peer);
        }
        let commits_to_verdicts = match &choice.firing {
            Some(firing) => firing.commits_to(&self.verdicts, &self.salt),
            None => self.verdicts.is_empty(),
        };
        if commits_to_verdicts { Ok(()) } else { Err(OpeningError::Verdicts) }
    }

    /// Returns the document to give to a third party: `{"record": {...}, "opening": {"salt", "peer", "verdicts"}}`.
    pub fn document(&self, record: Value) -> Value {
        object! { "opening" => self.members(), "record" => record }.into()
    }

    /// Returns the opening as the JSON object `{"salt", "peer", "verdicts"}`.
    pub fn members(&self) -> Value {
        object! { "peer" => &self.peer, "salt" => self.salt.to_string(), "verdicts" => self.verdicts.clone() }.into()
    }

    /// Parses the object that [`Opening::members`] writes.
    pub fn read(members: &Value) -> Result<Self, Malformed> {
        Ok(Self {
            salt: required(members, "salt", Value::parsed)?,
            peer: required(members, "peer", text)?,
            verdicts: required(members, "verdicts", |ids| list(ids, Value::as_digest))?,
        })
    }

    /// Verifies a document from [`Opening::document`], and returns its record, the record's content and the opening.
    ///
    /// The caller must decide whether it trusts the record's signer. The document does not show that the verdicts
    /// exist, or what they say.
    pub fn check_document(document: &Value) -> Result<(Capsule, SealedChoice, Self), OpeningError> {
        let record = Capsule::check_allowing_unsigned(document["record"].clone())?;
        let choice = SealedChoice::read(compute_attestation(record.value())).ok_or(OpeningError::NotAChoice)??;
        let opening = Self::read(&document["opening"])?;
        opening.opens(&choice)?;
        Ok((record, choice, opening))
    }
}
