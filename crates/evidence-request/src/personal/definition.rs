//! The definition (§4.1), whose digest binds the recipient, the fields and the whole selection.

use std::collections::BTreeSet;

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, object};

use crate::{Coverage, DerivationId, Request, Subject, SubjectForm};

/// The level's name. It is never sent as a derivation token.
pub const NAME: &str = "personal_history_basic/1";

/// The only header members that an answer reveals.
pub(super) const READS: [&str; 4] = ["committed_at", "epistemic_type", "event_time_claim", "record_type"];

/// Why there is no definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DefinitionError {
    /// No deal, or an empty reference.
    #[error("a History selects at least one deal, and no deal's reference is empty")]
    Selection,
    /// No recipient.
    #[error("a History must name its recipient")]
    Recipient,
    /// A document with other members, values or order than the level fixes.
    #[error("not a definition of {NAME}")]
    Form,
}

/// Which deals one recipient may see. It names that recipient, so keep it out of the log and the manifest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    /// A set of strings iterates by code point, as §4.1 asks.
    selection: BTreeSet<String>,
    recipient: String,
}

impl Definition {
    /// Selects `deals`, in any order. A deal's reference must be random: it travels in the clear (§4.5).
    pub fn new(deals: impl IntoIterator<Item = impl Into<String>>, recipient: &str) -> Result<Self, DefinitionError> {
        let selection: BTreeSet<String> = deals.into_iter().map(Into::into).collect();
        if selection.first().is_none_or(String::is_empty) {
            return Err(DefinitionError::Selection);
        }
        if recipient.is_empty() {
            return Err(DefinitionError::Recipient);
        }
        Ok(Self { selection, recipient: recipient.into() })
    }

    /// Reads exactly the document that [`Definition::to_object`] writes.
    pub fn from_value(document: &Value) -> Result<Self, DefinitionError> {
        let definition = Self::new(texts(&document["selection"]), document["recipient"].as_str().unwrap_or_default())?;
        if document.as_object() == Some(&definition.to_object()) { Ok(definition) } else { Err(DefinitionError::Form) }
    }

    /// The document.
    pub fn to_object(&self) -> Object {
        object! {
            "name" => NAME,
            "kind" => "projection",
            "subject_form" => SubjectForm::Correlation,
            "reads" => READS.to_vec(),
            "completeness" => "not_asserted",
            "selection" => self.selection.iter().collect::<Value>(),
            "recipient" => &self.recipient,
        }
    }

    /// The identifier that requests and envelopes name.
    pub fn id(&self) -> Digest {
        Digest::of(self.to_object().to_string())
    }

    /// Whom it is for.
    pub fn recipient(&self) -> &str {
        &self.recipient
    }

    /// The references of the selected deals.
    pub fn selection(&self) -> &BTreeSet<String> {
        &self.selection
    }

    /// One request per deal, all pinned to `anchor` (§4.3). Their nonces are `nonce` with a number added.
    pub fn requests(&self, anchor: Digest, nonce: &str) -> Vec<Request> {
        let id = self.id();
        let request = |(index, deal): (usize, &String)| {
            Request::new(Subject::Correlation(deal.clone()), Coverage::Pin(anchor), format!("{nonce}/{index}"))
                .derived(DerivationId::Definition(id))
        };
        self.selection.iter().enumerate().map(request).collect()
    }
}

/// The strings in a list.
pub(super) fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().unwrap_or_default().iter().filter_map(Value::as_str)
}
