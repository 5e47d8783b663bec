//! Access control. Policy decides whether a request is answered, and never changes the content of an answer (§5).

use hindlog_local_log::ReadError;
use hindlog_wire::Digest;
use serde::{Deserialize, Serialize};

use crate::{Holdings, Subject};

/// A permission that is given to one requester. Checkpoints and history cards need no grant, and no grant covers a
/// private record.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    /// The records of exactly this subject. A range also covers each range and each single record inside it.
    Subject(Subject),
    /// The result of the derivation with this definition digest.
    Derivation(Digest),
    /// Every subject and derivation, as for the operator.
    Everything,
}

/// The requester's identity and grants, as the caller has established them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Access<'a> {
    /// The requester's authenticated name, in the form that a definition's `recipient` uses.
    pub principal: Option<&'a str>,
    /// The grants that the requester holds.
    pub grants: &'a [Grant],
}

impl Access<'_> {
    /// The access of an unknown requester, who may have only checkpoints and history cards.
    pub const STRANGER: Access<'static> = Access { principal: None, grants: &[] };
    /// The access of the log's own operator, who may have everything except private records.
    pub const OPERATOR: Access<'static> = Access { principal: None, grants: &[Grant::Everything] };

    /// Returns whether the requester may have the records of `subject`, as opposed to a derivation over them. This
    /// method reads no store, so it returns `false` for a `record` subject that only a granted range covers. The
    /// responder looks up such a record's position itself.
    pub fn opens(&self, subject: &Subject) -> bool {
        *subject == Subject::Checkpoints
            || self.grants.iter().any(|grant| match (grant, subject) {
                (Grant::Subject(Subject::Range(first, last)), Subject::Range(from, to)) => first <= from && to <= last,
                (Grant::Subject(opened), _) => opened == subject,
                (Grant::Derivation(_), _) => false,
                (Grant::Everything, _) => true,
            })
    }

    /// Returns whether `subject` is one record that lies in a granted range. The store is read only for a requester who
    /// holds a range.
    pub(super) fn opens_by_position(&self, subject: &Subject, holdings: &dyn Holdings) -> Result<bool, ReadError> {
        let holds_range = self.grants.iter().any(|grant| matches!(grant, Grant::Subject(Subject::Range(..))));
        match subject {
            Subject::Record(digest) if holds_range => {
                Ok(holdings.position(*digest)?.is_some_and(|index| self.opens(&Subject::Range(index, index))))
            }
            _ => Ok(false),
        }
    }

    /// Returns whether the requester has a grant for the derivation `id`.
    pub fn opens_derivation(&self, id: Digest) -> bool {
        self.grants.iter().any(|grant| *grant == Grant::Derivation(id) || *grant == Grant::Everything)
    }
}
