//! The definition (§4.1), whose digest binds the recipient, the fields and the whole selection.

use std::collections::BTreeSet;

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, object};

use crate::{Coverage, DerivationId, Request, Subject, SubjectForm};

/// The name of the Basic level. Requests name a definition's digest, and never this name, as their derivation.
pub const NAME: &str = "personal_history_basic/1";

/// The only header members that an answer reveals.
pub(super) const READS: [&str; 4] = ["committed_at", "epistemic_type", "event_time_claim", "record_type"];

/// Why a definition is invalid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DefinitionError {
    /// The selection is empty, or a deal's reference is empty.
    #[error("a History selects at least one deal, and no deal's reference is empty")]
    Selection,
    /// The recipient is empty.
    #[error("a History must name its recipient")]
    Recipient,
    /// The document's members, values or order differ from those that the Basic level requires.
    #[error("not a definition of {NAME}")]
    Form,
}

/// The deals that one recipient may see. A definition names its recipient, so keep it out of the log and the manifest.
///
/// ```
/// use hindlog_evidence_request::personal::Definition;
///
/// let for_alice = Definition::new(["9f2c41d07be35a68"], "alice")?;
/// let for_bob = Definition::new(["9f2c41d07be35a68"], "bob")?;
/// // Answers name this id, so a History cannot be readdressed.
/// assert_ne!(for_alice.id(), for_bob.id());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    /// A `BTreeSet` of strings iterates in code point order, which §4.1 requires.
    selection: BTreeSet<String>,
    recipient: String,
}

impl Definition {
    /// Creates a definition that shows `deals`, given in any order, to `recipient`. A deal's reference must be random,
    /// because it is sent in the clear (§4.5).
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

    /// Returns the definition as a JSON document.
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

    /// Returns the definition's digest, by which requests and envelopes name it.
    pub fn id(&self) -> Digest {
        Digest::of(self.to_object().to_string())
    }

    /// Returns the name of the recipient.
    pub fn recipient(&self) -> &str {
        &self.recipient
    }

    /// Returns the references of the selected deals.
    pub fn selection(&self) -> &BTreeSet<String> {
        &self.selection
    }

    /// Builds one request per deal, each pinned to `anchor` (§4.3). Each request's nonce is `nonce` followed by `/` and
    /// an index.
    pub fn requests(&self, anchor: Digest, nonce: &str) -> Vec<Request> {
        let id = self.id();
        let request = |(index, deal): (usize, &String)| {
            Request::new(Subject::Correlation(deal.clone()), Coverage::Pin(anchor), format!("{nonce}/{index}"))
                .derived(DerivationId::Definition(id))
        };
        self.selection.iter().enumerate().map(request).collect()
    }
}

/// Iterates over the strings in a JSON array, skipping other items. A value that is not an array yields nothing.
pub(super) fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().unwrap_or_default().iter().filter_map(Value::as_str)
}
