//! Who may have what. Policy decides whether to answer, never what an answer holds (§5).

use hindlog_wire::Digest;
use serde::{Deserialize, Serialize};

use crate::Subject;

/// Something opened to one requester. Checkpoints and history cards need no grant, and no grant opens a private record.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    /// The records of exactly this subject. A range also opens each range inside it.
    Subject(Subject),
    /// The result of the derivation with this definition digest.
    Derivation(Digest),
    /// Every subject and derivation, as for the operator.
    Everything,
}

/// What the caller knows of the requester.
#[derive(Clone, Copy, Debug, Default)]
pub struct Access<'a> {
    /// Who it proved to be, as a definition's `recipient` would name it.
    pub principal: Option<&'a str>,
    /// What has been opened to it.
    pub grants: &'a [Grant],
}

impl Access<'_> {
    /// Anyone at all: checkpoints and history cards only.
    pub const STRANGER: Access<'static> = Access { principal: None, grants: &[] };
    /// The log's own operator.
    pub const OPERATOR: Access<'static> = Access { principal: None, grants: &[Grant::Everything] };

    /// Whether the requester may have `subject` itself.
    pub fn opens(&self, subject: &Subject) -> bool {
        *subject == Subject::Checkpoints
            || self.grants.iter().any(|grant| match (grant, subject) {
                (Grant::Subject(Subject::Range(first, last)), Subject::Range(from, to)) => first <= from && to <= last,
                (Grant::Subject(opened), _) => opened == subject,
                (Grant::Derivation(_), _) => false,
                (Grant::Everything, _) => true,
            })
    }

    /// Whether the requester has a grant for the derivation `id`.
    pub fn opens_derivation(&self, id: Digest) -> bool {
        self.grants.iter().any(|grant| *grant == Grant::Derivation(id) || *grant == Grant::Everything)
    }
}
