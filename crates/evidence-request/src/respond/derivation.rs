//! Derivations that the caller plugs in, named by the digest of their definition (§3.3, §8).

use hindlog_wire::Digest;
use hindlog_wire::json::Object;

use super::{Access, Anchor, RespondError};
use crate::{Profile, Reason, Subject, SubjectForm};

/// Why a request gets no artifact.
#[derive(Debug)]
pub enum Stop {
    /// The request is to be refused with this reason.
    Refuse(Reason),
    /// The answer would be too large. The reason depends on the profile; see [`Reason::over_limit`].
    OverLimit,
    /// The responder itself failed. No refusal is signed, because a refusal would be a false statement about the
    /// evidence.
    Failed(RespondError),
}

impl Stop {
    /// Returns the reason with which to refuse under `profile`, or the error if the responder itself failed.
    pub fn reason(self, profile: Profile) -> Result<Reason, RespondError> {
        match self {
            Self::Refuse(reason) if reason.is_registered(profile) => Ok(reason),
            Self::Refuse(_) => Ok(Reason::PolicyDeclined),
            Self::OverLimit => Ok(Reason::over_limit(profile)),
            Self::Failed(error) => Err(error),
        }
    }
}

impl<E: Into<RespondError>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// A derivation's result. The responder adds `anchor`, `derivation`, `evidence_stream` and `subject`.
#[derive(Clone, Debug, Default)]
pub struct Derived {
    /// The members of the result. They must have a canonical JSON form, so they cannot hold fractions.
    pub members: Object,
    /// Positions of records to serve whole, as `records`, with the checkpoint and an inclusion proof each. The
    /// requester checks them with [`Envelope::proven_records`](crate::Envelope::proven_records). With none, the
    /// answer carries no material and is only the responder's word.
    pub records: Vec<u64>,
}

/// A computation over a subject. An implementation reads the store itself, and must use the same snapshot as the
/// responder.
pub trait Derivation {
    /// Returns the [`definition_digest`](crate::definition_digest) that names this derivation.
    fn id(&self) -> Digest;

    /// Returns whether the definition declares subjects of this form.
    fn answers(&self, form: SubjectForm) -> bool;

    /// Returns whether this requester may have the result for this subject. The decision must not depend on what the
    /// store holds.
    fn admits(&self, access: Access<'_>, _subject: &Subject) -> bool {
        access.opens_derivation(self.id())
    }

    /// Computes the result from at most `most` records. The result may depend only on `subject` and on the records
    /// under `anchor` (§5), and may reveal only the fields that the definition declares (§8).
    fn derive(&self, subject: &Subject, anchor: &Anchor, most: u64) -> Result<Derived, Stop>;
}
