//! What a responder says it can be asked (§10). It is the same for every caller and tells nothing of the evidence.

use std::collections::BTreeSet;
use std::fmt::Display;

use hindlog_wire::json::{Object, Value};
use hindlog_wire::object;

use crate::SubjectForm;

/// The revision that this crate implements.
pub const DRAFT: &str = "draft-mih-agent-evidence-request-00";

hindlog_wire::tokens! {
    /// A way to carry requests.
    Binding {
        /// One request and one reply on a stream.
        Stream = "evidence-request/1",
        /// A POST.
        Http = "http",
        /// The Agent2Agent protocol.
        A2a = "a2a",
        /// The Model Context Protocol.
        Mcp = "mcp",
    }
}

hindlog_wire::tokens! {
    /// How much a refusal's reason tells (§12).
    RefusalPolicy {
        /// The most specific reason.
        Specific = "specific",
        /// `policy_declined`, for everyone alike, wherever the reason would tell what is held or allowed.
        Uniform = "uniform",
    }
}

/// A manifest's member is missing, malformed or has no place there.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the manifest's {0:?} is missing, malformed or not allowed")]
pub struct ManifestError(String);

/// A responder's manifest. Ours comes from [`Responder::manifest`](crate::Responder::manifest).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    /// The profiles that it speaks, also those that we do not.
    pub profiles: Vec<String>,
    /// The drafts that it follows.
    pub drafts: Vec<String>,
    /// The subjects that it answers. Any request may still be refused.
    pub subject_forms: Vec<SubjectForm>,
    /// How it can be reached.
    pub bindings: Vec<Binding>,
    /// The derivations that it offers. Never list one that is made for a single recipient.
    pub derivations: Vec<String>,
    /// How it refuses.
    pub refusal_policy: Option<RefusalPolicy>,
    /// Where its retention commitments are published.
    pub retention: Option<String>,
}

impl Manifest {
    /// The manifest as a map, with each list sorted.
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
        // Whatever would not be written back as it stands is out of order, repeated, malformed or unknown.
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
