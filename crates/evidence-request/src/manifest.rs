//! The manifest, in which a responder lists what it can be asked (§10). It is the same for every caller, and reveals
//! nothing about the evidence held.

use std::collections::BTreeSet;
use std::fmt::Display;

use hindlog_wire::json::{Object, Value};
use hindlog_wire::object;

use crate::SubjectForm;

/// The revision that this crate implements.
pub const DRAFT: &str = "draft-mih-agent-evidence-request-00";

hindlog_wire::tokens! {
    /// A transport that carries requests.
    Binding {
        /// One request and one reply on a stream.
        Stream = "evidence-request/1",
        /// An HTTP POST.
        Http = "http",
        /// The Agent2Agent protocol.
        A2a = "a2a",
        /// The Model Context Protocol.
        Mcp = "mcp",
    }
}

hindlog_wire::tokens! {
    /// How much the reason in a refusal reveals (§12).
    RefusalPolicy {
        /// Give the most specific reason.
        Specific = "specific",
        /// Give `policy_declined` to every requester wherever the specific reason would reveal what is held or allowed.
        Uniform = "uniform",
    }
}

/// A member of a manifest is missing, malformed or not allowed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the manifest's {0:?} is missing, malformed or not allowed")]
pub struct ManifestError(String);

/// A responder's manifest. To build one, call [`Responder::manifest`](crate::Responder::manifest).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    /// The profiles that the responder supports, including any that this crate does not implement.
    pub profiles: Vec<String>,
    /// The drafts that the responder follows.
    pub drafts: Vec<String>,
    /// The subject forms that the responder answers. It may still refuse any request.
    pub subject_forms: Vec<SubjectForm>,
    /// The transports over which the responder can be reached.
    pub bindings: Vec<Binding>,
    /// The derivations that the responder offers. Never list one that was made for a single recipient.
    pub derivations: Vec<String>,
    /// How much the responder's refusals reveal.
    pub refusal_policy: Option<RefusalPolicy>,
    /// The location where the responder publishes its retention commitments.
    pub retention: Option<String>,
}

impl Manifest {
    /// Returns the manifest as a map, with each list sorted.
    pub fn to_object(&self) -> Object {
        let mut members = object! {
            "profiles" => sorted(&self.profiles),
            "drafts" => sorted(&self.drafts),
            "subject_forms" => sorted(&self.subject_forms),
            "bindings" => sorted(&self.bindings),
        };
        if !self.derivations.is_empty() {
            members.insert("derivations", sorted(&self.derivations));
        }
        members.insert_some("refusal_policy", self.refusal_policy);
        members.insert_some("retention", self.retention.as_ref());
        members
    }

    /// Reads a manifest. Lists must be sorted, without repeats and not empty, and no other member may appear.
    pub fn from_value(value: &Value) -> Result<Self, ManifestError> {
        let manifest = Self {
            profiles: list(value, "profiles")?,
            drafts: list(value, "drafts")?,
            subject_forms: list(value, "subject_forms")?,
            bindings: list(value, "bindings")?,
            derivations: list(value, "derivations").unwrap_or_default(),
            refusal_policy: value["refusal_policy"].parsed(),
            retention: value["retention"].parsed(),
        };
        // A member that does not survive a round trip is unsorted, repeated, malformed or unknown.
        let written = manifest.to_object();
        let mut members = value.as_object().into_iter().flat_map(Object::iter);
        match members.find(|(name, member)| written.get(name) != Some(member)) {
            Some((name, _)) => Err(ManifestError(name.into())),
            None => Ok(manifest),
        }
    }
}

fn sorted(items: &[impl Display]) -> Value {
    items.iter().map(ToString::to_string).collect::<BTreeSet<_>>().into_iter().collect()
}

fn list<T: std::str::FromStr>(manifest: &Value, name: &str) -> Result<Vec<T>, ManifestError> {
    let items = manifest[name].as_array().filter(|items| !items.is_empty());
    items.and_then(|items| items.iter().map(Value::parsed).collect()).ok_or_else(|| ManifestError(name.into()))
}
