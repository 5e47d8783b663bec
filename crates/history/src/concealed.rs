//! Keeps names out of a record. The members of a section that could identify another party are replaced by one salted
//! commitment, and the node keeps the opening of that commitment outside its log.
//!
//! ```
//! use hindlog_history::concealed::{conceal, reveal};
//! use hindlog_history::wire::json::{Object, Value};
//! use hindlog_history::wire::object;
//!
//! let record = |section: Object| -> Value {
//!     object! { "model_attestation" => object! { "compute_attestation" => object! { "trust" => section } } }.into()
//! };
//! let whole = object! { "name" => "evals", "trusted" => true };
//! let mut section = whole.clone();
//! let opening = conceal(&mut section, &["trusted"], [7; 32])?;
//! assert!(!section.to_string().contains("evals"));
//!
//! let sealed = record(section);
//! assert_eq!(reveal(&sealed, &opening).as_deref(), Some(&record(whole)));
//! assert_eq!(reveal(&sealed, &Value::Null), None);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::borrow::Cow;

use hindlog_capsule::compute_attestation;
use hindlog_wire::json::{NotCanonical, Object, Value};
use hindlog_wire::{hex, object};

use crate::record::VERDICT_FAMILIES;
use crate::{Draft, routing, rule, trust, verdict};

/// The member of a section that holds the commitment.
pub const MEMBER: &str = "concealed";

const SETTINGS: &str = "settings";
const EXEMPT: &str = "never_block";
/// Mesh-LLM's sections, besides those of verdicts, that name the node from which something came.
const MESH_RECEIPTS: [&str; 2] = ["received_half", "counterparty_inclusion"];

/// Replaces all members of `section` but those named in `clear` with one commitment, and returns its opening,
/// `{"nonce", "value"}`. `nonce` must be fresh output of a secure random source.
pub fn conceal(section: &mut Object, clear: &[&str], nonce: [u8; 32]) -> Result<Value, NotCanonical> {
    let mut hidden = std::mem::take(section);
    for name in clear {
        section.insert_some(*name, hidden.remove(name));
    }
    commit(section, hidden, nonce)
}

/// Returns `record` with its concealed members put back, or `None` if `opening` does not open them. A record that
/// conceals nothing needs no opening. The result is for reading only, because its id no longer fits it.
pub fn reveal<'a>(record: &'a Value, opening: &Value) -> Option<Cow<'a, Value>> {
    let Some((name, section)) = sections(record).find(|(_, section)| is_concealed(section)) else {
        return Some(Cow::Borrowed(record));
    };
    if section[MEMBER].as_digest()? != opening.digest().ok()? {
        return None;
    }
    let mut revealed = record.clone();
    let mut section = revealed.as_object_mut()?;
    for step in ["model_attestation", "compute_attestation", name] {
        section = section.get_mut(step)?.as_object_mut()?;
    }
    section.remove(MEMBER);
    merge(section, opening["value"].as_object()?);
    Some(Cow::Owned(revealed))
}

/// Whether a section holds a commitment in place of some of its members.
pub fn is_concealed(section: &Value) -> bool {
    section.get(MEMBER).is_some()
}

/// Whether `record` names a peer or a referee in clear, in one of this layer's sections or in one of Mesh-LLM's.
pub fn shows_names(record: &Value) -> bool {
    let is_half = crate::mesh::served_by(record).is_some();
    is_half
        || sections(record).any(|(name, section)| match name {
            rule::MEMBER => exempts_anyone(&section[SETTINGS]),
            verdict::ASK | trust::MEMBER => !is_concealed(section),
            _ if VERDICT_FAMILIES.iter().any(|family| name.starts_with(family)) => !is_concealed(section),
            _ => MESH_RECEIPTS.contains(&name),
        })
}

impl Draft {
    /// Conceals whatever in the draft could identify a peer or a referee, and returns the opening to keep with the
    /// record. Returns `None` if the draft names nobody. `nonce` must be fresh output of a secure random source.
    ///
    /// A section is concealed whole unless it is known to need less, so a new type of record is safe by default.
    pub fn conceal(&mut self, nonce: [u8; 32]) -> Result<Option<Value>, NotCanonical> {
        let name = self.about.record_type.as_str();
        let Some(section) = self.capsule.attested_mut(name).and_then(Value::as_object_mut) else { return Ok(None) };
        match name {
            // A routing choice has commitments of its own, and a host is on the node's own machine.
            routing::CHOICE | routing::SPENT | routing::HOST => Ok(None),
            rule::MEMBER => conceal_exemptions(section, nonce),
            // A node that has lost the opening must still know that some key was removed.
            trust::MEMBER => conceal(section, &["trusted"], nonce).map(Some),
            _ => conceal(section, &[], nonce).map(Some),
        }
    }
}

/// The rule's numbers stay in clear, so that a reader can compare them with the blocks.
fn conceal_exemptions(section: &mut Object, nonce: [u8; 32]) -> Result<Option<Value>, NotCanonical> {
    let settings = section.get_mut(SETTINGS).filter(|settings| exempts_anyone(settings));
    let Some(exempt) = settings.and_then(|settings| settings.as_object_mut()?.remove(EXEMPT)) else { return Ok(None) };
    commit(section, object! { SETTINGS => object! { EXEMPT => exempt } }, nonce).map(Some)
}

fn exempts_anyone(settings: &Value) -> bool {
    settings[EXEMPT].as_array().is_some_and(|peers| !peers.is_empty())
}

fn commit(section: &mut Object, hidden: Object, nonce: [u8; 32]) -> Result<Value, NotCanonical> {
    let opening = object! { "nonce" => hex::encode(nonce), "value" => hidden };
    section.insert(MEMBER, opening.digest()?);
    Ok(opening.into())
}

fn merge(clear: &mut Object, hidden: &Object) {
    for (name, value) in hidden.iter() {
        match (clear.get_mut(name).and_then(Value::as_object_mut), value.as_object()) {
            (Some(clear), Some(hidden)) => merge(clear, hidden),
            _ => clear.insert(name, value.clone()),
        }
    }
}

fn sections(record: &Value) -> impl Iterator<Item = (&str, &Value)> {
    compute_attestation(record).as_object().into_iter().flat_map(Object::iter)
}
