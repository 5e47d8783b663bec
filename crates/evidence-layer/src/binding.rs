//! How a capsule commits to a header. The draft leaves this open; these are the two forms in use, and a record has
//! exactly one. In both, the record's id is the capsule's.

use hindlog_capsule::{ActionType, Artifact, BuildError, Builder, Capsule, Producer, Reference, compute_attestation};
use hindlog_wire::Digest;
use hindlog_wire::json::{self, NotCanonical, Value};

use crate::{Header, HeaderError};

/// The top-level member that holds a header in the inline form.
pub const INLINE_HEADER: &str = "evidence_record_header";
const HEADER_DIGEST: &str = "agent_input_digest";

hindlog_wire::tokens! {
    /// How a capsule commits to its header.
    Binding {
        /// The capsule holds the header's digest. The header is stored separately, and is sent only when disclosed.
        Digest = "digest",
        /// The capsule holds the header itself, so anyone who has the capsule can read the header.
        Inline = "inline",
    }
}

/// Why a header cannot be sealed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SealError {
    /// The header is invalid, or one of its members is not in the form that writers must use.
    #[error(transparent)]
    Header(#[from] HeaderError),
    /// The header holds a float or an unsafe integer.
    #[error(transparent)]
    Number(#[from] NotCanonical),
    /// The producer's operator or developer is blank, so nobody would be accountable for the record.
    #[error("the operator or the developer is blank")]
    BlankProducer,
    /// The capsule cannot be built.
    #[error(transparent)]
    Capsule(#[from] BuildError),
}

/// Why a capsule does not commit to a header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BindingError {
    /// The header's bytes are not the canonical ones.
    #[error("the header is not canonical JSON")]
    HeaderNotCanonical,
    /// The capsule fails its own checks.
    #[error("the capsule fails its checks")]
    CapsuleInvalid,
    /// The capsule uses both forms at once, so readers could disagree about which header applies.
    #[error("the capsule commits to a header twice")]
    CommittedTwice,
    /// The capsule holds a different header inline.
    #[error("the capsule holds another header")]
    HeaderMismatch,
    /// The capsule holds neither this header nor its digest.
    #[error("the capsule does not commit to this header")]
    HeaderNotCommitted,
}

impl Header {
    /// Builds an unsigned capsule that commits to this header by digest. No nonce is added, so put one in the header's
    /// statement (§12.1).
    pub fn digest_form(&self, producer: &Producer) -> Result<Builder, SealError> {
        let committed_at = self.check_form()?;
        if producer.operator.trim().is_empty() || producer.developer.trim().is_empty() {
            return Err(SealError::BlankProducer);
        }
        let action_id = format!("{}#{}", self.book_id(), self.seq());
        let mut capsule = Builder::new(producer, &action_id, ActionType::Fyi, committed_at)
            .attest(HEADER_DIGEST, self.members().digest()?);
        if committed_at != committed_at.floor_second() {
            capsule = capsule.timestamp_text(&format!("{committed_at:.6}"));
        }
        for link in self.links() {
            capsule = capsule.reference(Reference::to(Artifact::capsule(link.target)));
        }
        Ok(capsule)
    }

    /// Returns `capsule` with this header added as its [`INLINE_HEADER`] member.
    pub fn inline_form(self, capsule: Builder) -> Builder {
        capsule.member(INLINE_HEADER, self)
    }

    /// Parses the header inside `capsule`. Returns `None` if there is none, in which case the capsule has no epistemic
    /// type.
    pub fn inline_in(capsule: &Value) -> Option<Result<Self, HeaderError>> {
        capsule.get(INLINE_HEADER).cloned().map(Self::parse)
    }
}

/// Checks that `capsule` commits to exactly these header bytes, and returns the form of the binding and the record's
/// id.
pub fn check_binding(header: &[u8], capsule: &[u8]) -> Result<(Binding, Digest), BindingError> {
    let is_canonical = |value: &Value| value.canonical().is_ok_and(|text| text.as_bytes() == header);
    let parsed = json::parse(header).ok().filter(is_canonical).ok_or(BindingError::HeaderNotCanonical)?;
    let capsule = Capsule::parse_allowing_unsigned(capsule).map_err(|_| BindingError::CapsuleInvalid)?;
    let by_digest = compute_attestation(capsule.value())[HEADER_DIGEST].as_digest() == Some(Digest::of(header));
    match (capsule.value().get(INLINE_HEADER), by_digest) {
        (Some(_), true) => Err(BindingError::CommittedTwice),
        (Some(inline), false) if *inline == parsed => Ok((Binding::Inline, capsule.id())),
        (Some(_), false) => Err(BindingError::HeaderMismatch),
        (None, true) => Ok((Binding::Digest, capsule.id())),
        (None, false) => Err(BindingError::HeaderNotCommitted),
    }
}
