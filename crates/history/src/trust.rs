//! The record of a change in whose verdicts count.

use hindlog_capsule::ActionType;
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_wire::json::Value;
use hindlog_wire::{PublicKey, object};

use crate::record::{optional, required, text};
use crate::{Draft, Malformed, Occasion};

pub(crate) const BLOCK: &str = "peer_trust";

/// A key was put on file under a name, or taken off it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TrustChange {
    /// The peer's name.
    pub name: String,
    /// Its key.
    pub key: PublicKey,
    /// Whether the key is now on file under that name.
    pub trusted: bool,
    /// Where the peer answers requests for evidence.
    pub url: Option<String>,
}

impl TrustChange {
    /// The record of the change.
    pub fn draft(&self, occasion: &Occasion<'_>) -> Draft {
        let mut block = object! { "key_id" => self.key, "name" => &self.name, "trusted" => self.trusted };
        block.insert_some("url", self.url.as_ref());
        let about = Description::new(BLOCK, EpistemicType::ProducerClaim);
        Draft { capsule: occasion.numbered(BLOCK, ActionType::Decide, block), about }
    }

    pub(crate) fn read(block: &Value) -> Result<Self, Malformed> {
        Ok(Self {
            name: required(block, "name", text)?,
            key: required(block, "key_id", Value::parsed)?,
            trusted: required(block, "trusted", Value::as_bool)?,
            url: optional(block, "url", text)?,
        })
    }
}
