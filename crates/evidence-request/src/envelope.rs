//! The signed envelope around an artifact (§4.1), with the members that the interop profile gives it.

use hindlog_wire::json::{self, Object, Value};
use hindlog_wire::{Digest, PublicKey, Timestamp, object};

use crate::member::whole_seconds;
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
    /// The kind of an item of verification material, which travels beside the artifact.
    MaterialKind {
        /// The anchor's COSE statement.
        Checkpoint = "cll-checkpoint",
        /// A record's path to a peak, in CBOR.
        InclusionProof = "cll-inclusion-proof",
        /// The proof that the anchor extends its predecessor, in CBOR.
        ConsistencyProof = "cll-consistency-proof",
    }
}

/// Returns the members that every artifact has, except a single record.
pub(crate) fn artifact_head(anchor: Digest, stream: &str, subject: &Subject, id: Option<&DerivationId>) -> Object {
    let mut head = object! { "anchor" => anchor, "evidence_stream" => stream, "subject" => subject };
    head.insert_some("derivation", id);
    head
}

/// Returns the kind and digest of each item that `verification` lists.
pub(crate) fn material_listing(members: &Object) -> Option<Vec<(&str, Digest)>> {
    let entries = members["verification"].as_array()?.iter();
    entries.map(|entry| entry["kind"].as_str().zip(entry["digest"].as_digest())).collect()
}

/// An authentic envelope: the responder signed that this artifact answers this request. The artifact's content has not
/// been verified; [`Evidence`](crate::Evidence) is the type for that.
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
    /// The coverage that the request asked for, if the request was available.
    pub(crate) coverage: Option<Coverage>,
    /// The verification material. The kind is `None` for an item that this crate does not know.
    pub(crate) material: Vec<(Option<MaterialKind>, Vec<u8>)>,
    pub(crate) members: Object,
}

impl Envelope {
    /// Builds an envelope from a reply. Use the result only if the reply's properties hold. Returns `None` if a signed
    /// member is malformed.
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

    /// Returns the key that signed the envelope.
    pub fn responder(&self) -> PublicKey {
        self.responder
    }

    /// Returns when the envelope was signed, by the responder's clock.
    pub fn issued_at(&self) -> Timestamp {
        self.issued_at
    }

    /// Returns the digest of the request that the envelope answers.
    pub fn request_digest(&self) -> Digest {
        self.request_digest
    }

    /// Returns the subject that was asked for.
    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    /// Returns the derivation that was asked for, if any.
    pub fn derivation(&self) -> Option<&DerivationId> {
        self.derivation.as_ref()
    }

    /// Returns the digest of the checkpoint that the answer claims to be served under. If the requester pinned its own
    /// half of an exchange, the digest comes from the artifact, because the envelope names the half instead.
    pub fn served_under(&self) -> Digest {
        let named = || json::parse(&self.artifact).ok()?["anchor"].as_digest();
        if self.pins_half() { named().unwrap_or(self.anchor) } else { self.anchor }
    }

    /// Returns the SHA-256 of the artifact.
    pub fn artifact_digest(&self) -> Digest {
        self.artifact_digest
    }

    /// Returns the artifact's bytes.
    pub fn artifact(&self) -> &[u8] {
        &self.artifact
    }

    /// Verifies the retention commitment that came with the envelope, if any. The envelope's signature does not cover
    /// the commitment, so an intermediary can remove or corrupt it, and an invalid one is not held against the
    /// responder.
    pub fn commitment(&self) -> Option<Result<Commitment, CommitmentError>> {
        let related = |held: &Commitment| held.signer() == self.responder && held.promise().subject == self.subject;
        let commitment = Commitment::verify(self.members.get("retention")?);
        Some(commitment.and_then(|held| if related(&held) { Ok(held) } else { Err(CommitmentError::Unrelated) }))
    }

    /// Returns `anchor.digest`, which is the digest of a checkpoint or of the pinned half of an exchange.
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
