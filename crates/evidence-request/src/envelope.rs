//! The signed envelope around an artifact (§4.1), with the members that the interop profile gives it.

use hindlog_wire::json::{self, Object, Value};
use hindlog_wire::{Digest, PublicKey, Timestamp, object};

use crate::subject::whole_seconds;
use crate::{Commitment, CommitmentError, Coverage, DerivationId, Reply, Subject};

pub(crate) const SIGNED_MEMBERS: [&str; 9] = [
    "anchor",
    "artifact_digest",
    "derivation",
    "issued_at",
    "profile",
    "request_digest",
    "responder",
    "subject",
    "verification",
];

hindlog_wire::tokens! {
    /// What an item of verification material is.
    MaterialKind {
        /// The anchor's COSE statement.
        Checkpoint = "cll-checkpoint",
        /// A record's path to a peak, in CBOR.
        InclusionProof = "cll-inclusion-proof",
        /// The proof that the anchor extends its predecessor, in CBOR.
        ConsistencyProof = "cll-consistency-proof",
    }
}

/// The members that every artifact but a single record begins with.
pub(crate) fn artifact_head(anchor: Digest, stream: &str, subject: &Subject, id: Option<&DerivationId>) -> Object {
    let mut head = object! { "anchor" => anchor, "evidence_stream" => stream, "subject" => subject };
    head.insert_some("derivation", id);
    head
}

/// The kind and digest of each item that `verification` lists.
pub(crate) fn material_listing(members: &Object) -> Option<Vec<(&str, Digest)>> {
    let entries = members["verification"].as_array()?.iter();
    entries.map(|entry| entry["kind"].as_str().zip(entry["digest"].as_digest())).collect()
}

/// An authentic envelope: its responder signed that these bytes answer this question. Whether they are evidence is
/// another matter; see [`Evidence`](crate::Evidence).
#[derive(Clone, Debug)]
pub struct Envelope {
    responder: PublicKey,
    issued_at: Timestamp,
    request_digest: Digest,
    subject: Subject,
    derivation: Option<DerivationId>,
    anchor: Digest,
    artifact_digest: Digest,
    artifact: Vec<u8>,
    /// What the request asked for, if it was at hand.
    pub(crate) coverage: Option<Coverage>,
    /// With `None` for a kind that we do not know.
    pub(crate) material: Vec<(Option<MaterialKind>, Vec<u8>)>,
    pub(crate) members: Object,
}

impl Envelope {
    /// Call it only once the reply's properties hold. `None` if a signed member has no meaning.
    pub(crate) fn from_authentic(reply: Reply, coverage: Option<Coverage>) -> Option<Self> {
        let Reply { members, artifact, material, .. } = reply;
        let kinds = material_listing(&members).unwrap_or_default().into_iter().map(|(kind, _)| kind.parse().ok());
        Some(Self {
            responder: members["responder"].parsed()?,
            issued_at: whole_seconds(&members["issued_at"])?,
            request_digest: members["request_digest"].as_digest()?,
            subject: Subject::from_value(&members["subject"])?,
            derivation: match members.get("derivation") {
                Some(id) => Some(id.parsed()?),
                None => None,
            },
            anchor: members["anchor"]["digest"].as_digest()?,
            artifact_digest: members["artifact_digest"].as_digest()?,
            artifact: artifact.into_option()?,
            coverage,
            material: kinds.zip(material.into_option().unwrap_or_default()).collect(),
            members,
        })
    }

    /// The key that signed it.
    pub fn responder(&self) -> PublicKey {
        self.responder
    }

    /// When, by the responder's clock.
    pub fn issued_at(&self) -> Timestamp {
        self.issued_at
    }

    /// The digest of the request that it answers.
    pub fn request_digest(&self) -> Digest {
        self.request_digest
    }

    /// What was asked for.
    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    /// The derivation that was asked for, if any.
    pub fn derivation(&self) -> Option<&DerivationId> {
        self.derivation.as_ref()
    }

    /// The digest of the checkpoint that it claims to be served under. Where the requester pinned its own half of an
    /// exchange, only the artifact names that checkpoint.
    pub fn served_under(&self) -> Digest {
        let named = || json::parse(&self.artifact).ok()?["anchor"].as_digest();
        if self.pins_half() { named().unwrap_or(self.anchor) } else { self.anchor }
    }

    /// SHA-256 of the artifact.
    pub fn artifact_digest(&self) -> Digest {
        self.artifact_digest
    }

    /// The artifact.
    pub fn artifact(&self) -> &[u8] {
        &self.artifact
    }

    /// The retention commitment that came with it, if one did. It has a signature of its own, and anyone on the path
    /// can strip or spoil it, so a bad one does not count against the responder.
    pub fn commitment(&self) -> Option<Result<Commitment, CommitmentError>> {
        let related = |held: &Commitment| held.signer() == self.responder && held.promise().subject == self.subject;
        let commitment = Commitment::verify(self.members.get("retention")?);
        Some(commitment.and_then(|held| if related(&held) { Ok(held) } else { Err(CommitmentError::Unrelated) }))
    }

    /// `anchor.digest`: a checkpoint's, or the pinned half.
    pub(crate) fn anchor(&self) -> Digest {
        self.anchor
    }

    pub(crate) fn freshness(&self) -> Option<&Value> {
        self.members["anchor"].get("freshness")
    }

    pub(crate) fn pins_half(&self) -> bool {
        self.subject == Subject::Exchange(self.anchor)
    }
}
