//! The record of adding or removing a trusted key. Only verdicts signed with a trusted key count.

use hindlog_capsule::ActionType;
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_wire::json::Value;
use hindlog_wire::{PublicKey, object};

use crate::record::{optional, required, text};
use crate::{Draft, Malformed, Occasion};

/// The `compute_attestation` member that records a change of trust.
pub(crate) const MEMBER: &str = "peer_trust";

/// A peer's key was added to the node's trusted keys under a name, or was removed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TrustChange {
    /// The peer's name.
    pub name: String,
    /// The peer's public key.
    pub key: PublicKey,
    /// `true` if the key was added, and `false` if it was removed.
    pub trusted: bool,
    /// Where the peer answers requests for evidence.
    pub url: Option<String>,
}

impl TrustChange {
    /// Drafts the record of this change.
    pub fn draft(&self, occasion: &Occasion<'_>) -> Draft {
        let mut section = object! { "key_id" => self.key, "name" => &self.name, "trusted" => self.trusted };
        section.insert_some("url", self.url.as_ref());
        let about = Description::new(MEMBER, EpistemicType::ProducerClaim);
        Draft { capsule: occasion.numbered(MEMBER, ActionType::Decide, section), about }
    }

    pub(crate) fn read(section: &Value) -> Result<Self, Malformed> {
        Ok(Self {
            name: required(section, "name", text)?,
            key: required(section, "key_id", Value::parsed)?,
            trusted: required(section, "trusted", Value::as_bool)?,
            url: optional(section, "url", text)?,
        })
    }
}
