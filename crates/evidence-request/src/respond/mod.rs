//! The responder: from a request's bytes to a signed reply.

mod access;
mod artifact;
mod derivation;
mod holdings;
mod prefetch;
mod resolve;

use hindlog_local_log::ReadError;
use hindlog_wire::json::{NotCanonical, Object, Value};
use hindlog_wire::{Digest, PublicKey, SigningKey, Timestamp, object};

pub use access::{Access, Grant};
use artifact::{Artifact, Assembly};
pub use derivation::{Derivation, Derived, Stop};
pub use holdings::{Anchor, Holdings, StoredCheckpoint, StoredRecord};
pub use resolve::select;
pub(crate) use resolve::{Resolution, Selection};

use crate::{
    AuthError, Binding, Coverage, DRAFT, DerivationId, Encoding, Manifest, Profile, Reason, Refusal, RefusalPolicy,
    Request, RequestError, RequestMessage, Requester, Subject, SubjectForm, reply, signed,
};

/// How much one request may cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The length of a request.
    pub request_bytes: usize,
    /// The records in an answer.
    pub records: u64,
    /// The checkpoints in a list or a `history_card/1`. Anyone may ask for those, and each costs about 6 kB of reply.
    pub checkpoints: u64,
    /// The stored bytes of the records in an answer. The reply is about three times as long, and has proofs besides.
    pub record_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { request_bytes: 65_536, records: 10_000, checkpoints: 1_024, record_bytes: 16 << 20 }
    }
}

/// Why the responder has neither an answer nor a refusal. Send no reply.
#[derive(Debug, thiserror::Error)]
pub enum RespondError {
    /// The store failed.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// What the store gave would not verify, so it is not signed for.
    #[error("the store is damaged: {0}")]
    Damaged(String),
    /// A derivation's result has no canonical form.
    #[error("a derivation's result cannot be written: {0}")]
    Derivation(#[from] NotCanonical),
}

/// A signed reply.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Response {
    /// What to send, in the request's encoding.
    pub bytes: Vec<u8>,
    /// What it says, for the responder's own record (§7).
    pub answer: Answer,
}

/// The two things that a responder can say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// It served an artifact.
    Artifact {
        /// The digest of the checkpoint that it was served under.
        anchor: Digest,
        /// The artifact's digest.
        artifact_digest: Digest,
    },
    /// It refused.
    Refusal(Reason),
}

/// A request that is well formed and in time, and whose signature, if it has one, holds and is no replay.
#[derive(Clone, Debug)]
pub struct Admitted {
    encoding: Encoding,
    digest: Digest,
    request: Request,
    requester: Option<Requester>,
}

impl Admitted {
    /// What is asked.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// The digest of its bytes.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// Who signed it, if anyone did. Look up this key's [`Access`].
    pub fn requester(&self) -> Option<&Requester> {
        self.requester.as_ref()
    }

    /// The definition that it names, if any. Look up this [`Derivation`].
    pub fn definition(&self) -> Option<Digest> {
        if let Some(DerivationId::Definition(id)) = self.request.derivation { Some(id) } else { None }
    }
}

/// Answers requests under one key.
#[derive(Clone, Debug)]
pub struct Responder {
    key: SigningKey,
    /// What one request may cost.
    pub limits: Limits,
    /// How much a reason tells.
    pub refusals: RefusalPolicy,
    /// The name to which signed requests must be addressed. By default, the key in hex.
    pub audience: String,
    /// The history cards that this responder does not offer. Some conformance cases declare such a responder.
    #[cfg(feature = "conformance")]
    pub(crate) withheld_cards: Vec<DerivationId>,
    /// Whether to refuse an unknown definition with `derivation_unsupported` even without a grant, as the peers do.
    #[cfg(feature = "conformance")]
    pub(crate) reveal_definitions: bool,
}

/// The history cards that a responder offers.
pub(crate) const CARDS: [DerivationId; 2] = [DerivationId::HistoryCard1, DerivationId::HistoryCard2];

impl Responder {
    /// Creates a responder that has the default limits and refuses with specific reasons.
    pub fn new(key: SigningKey) -> Self {
        Self {
            audience: key.public().to_string(),
            key,
            limits: Limits::default(),
            refusals: RefusalPolicy::Specific,
            #[cfg(feature = "conformance")]
            withheld_cards: Vec::new(),
            #[cfg(feature = "conformance")]
            reveal_definitions: false,
        }
    }

    /// The key under which its replies verify.
    pub fn public_key(&self) -> PublicKey {
        self.key.public()
    }

    /// What it can be asked over `bindings`.
    pub fn manifest(&self, bindings: &[Binding]) -> Manifest {
        Manifest {
            profiles: Profile::ALL.iter().map(Profile::to_string).collect(),
            drafts: vec![DRAFT.into()],
            subject_forms: SubjectForm::ALL.into(),
            bindings: bindings.into(),
            derivations: CARDS.iter().map(DerivationId::to_string).collect(),
            refusal_policy: Some(self.refusals),
            retention: None,
        }
    }

    /// Judges all that needs no store, or gives the refusal to send. `first_use` is asked once about a validly signed
    /// request: it remembers the nonce and says whether it was new. Anyone can make a key, so remember nonces only
    /// for keys that open something, and say yes to the rest.
    pub fn admit(
        &self,
        bytes: &[u8],
        encoding: Encoding,
        now: Timestamp,
        first_use: impl FnOnce(&Requester) -> bool,
    ) -> Result<Admitted, Response> {
        let (message, mut admitted) = self.read(bytes, encoding, now)?;
        let requester = message.requester(&self.audience, now).and_then(|requester| {
            if requester.as_ref().is_none_or(first_use) { Ok(requester) } else { Err(AuthError::Replayed) }
        });
        admitted.requester = requester.map_err(|error| {
            let reason = error.reason(admitted.request.profile);
            self.refusal(admitted.digest, encoding, reason, Some(error.to_string()), now)
        })?;
        Ok(admitted)
    }

    /// Answers or refuses. `derivation` is the one that [`Admitted::definition`] names, if the caller has it.
    pub fn answer(
        &self,
        admitted: &Admitted,
        holdings: &dyn Holdings,
        access: Access<'_>,
        derivation: Option<&dyn Derivation>,
        now: Timestamp,
    ) -> Result<Response, RespondError> {
        let request = &admitted.request;
        let served = self.resolve(request, holdings, access, derivation, now).and_then(|resolution| {
            let assembly = Assembly { holdings, request, anchor: resolution.anchor, limits: self.limits };
            let artifact = assembly.build(resolution.selection).map_err(|stop| self.mask_reason(stop))?;
            let mut unsigned = assembly.companions(&artifact)?;
            let commitment = holdings.commitment(&request.subject)?.filter(|commitment| commitment.in_force(now));
            unsigned.insert_some("retention", commitment.map(|commitment| commitment.members().clone()));
            let anchor = assembly.envelope_anchor(resolution.named_anchor)?;
            Ok(self.envelope(admitted, anchor, artifact, unsigned, now))
        });
        served.or_else(|stop| {
            Ok(self.refusal(admitted.digest, admitted.encoding, stop.reason(request.profile)?, None, now))
        })
    }

    /// Both steps at once, for a caller that knows `access` already. A signature in the request is ignored.
    pub fn respond(
        &self,
        bytes: &[u8],
        encoding: Encoding,
        holdings: &dyn Holdings,
        access: Access<'_>,
        derivation: Option<&dyn Derivation>,
        now: Timestamp,
    ) -> Result<Response, RespondError> {
        match self.read(bytes, encoding, now) {
            Ok((_, admitted)) => self.answer(&admitted, holdings, access, derivation, now),
            Err(refusal) => Ok(refusal),
        }
    }

    /// The artifact of the `checkpoints` subject under `pin`, with no envelope: the static resource of §10's GET.
    pub fn pinned_checkpoints(&self, pin: Digest, holdings: &dyn Holdings, now: Timestamp) -> Result<Vec<u8>, Stop> {
        let request = &Request::new(Subject::Checkpoints, Coverage::Pin(pin), "");
        let Resolution { anchor, selection, .. } = self.resolve(request, holdings, Access::STRANGER, None, now)?;
        Ok(Assembly { holdings, request, anchor, limits: self.limits }.build(selection)?.bytes)
    }

    fn read(&self, bytes: &[u8], encoding: Encoding, now: Timestamp) -> Result<(RequestMessage, Admitted), Response> {
        if bytes.len() > self.limits.request_bytes {
            // An oversized request is not parsed, so its profile is unknown and the default one applies.
            return Err(self.refusal(Digest::of(bytes), encoding, Reason::over_limit(Profile::V0), None, now));
        }
        let message = RequestMessage::read(bytes, encoding);
        let digest = message.digest();
        let request = message.parse().map_err(|error| {
            // The peers add a detail only here, to list their profiles.
            let detail = (error == RequestError::Profile).then(|| error.to_string());
            self.refusal(digest, encoding, error.reason(), detail, now)
        })?;
        if request.deadline.is_some_and(|deadline| now >= deadline) {
            return Err(self.refusal(digest, encoding, Reason::DeadlineUnmet, None, now));
        }
        Ok((message, Admitted { encoding, digest, request, requester: None }))
    }

    fn refusal(
        &self,
        request_digest: Digest,
        encoding: Encoding,
        reason: Reason,
        detail: Option<String>,
        now: Timestamp,
    ) -> Response {
        let bytes = Refusal { request_digest, reason, issued_at: now, detail }.sign(&self.key, encoding);
        Response { bytes, answer: Answer::Refusal(reason) }
    }

    fn envelope(
        &self,
        to: &Admitted,
        anchor: Object,
        artifact: Artifact,
        unsigned: Object,
        now: Timestamp,
    ) -> Response {
        let artifact_digest = Digest::of(&artifact.bytes);
        let mut members = object! {
            "profile" => to.request.profile,
            "request_digest" => to.digest,
            "subject" => &to.request.subject,
            "anchor" => anchor,
            "artifact_digest" => artifact_digest,
            "responder" => self.key.public(),
            "issued_at" => now.floor_second(),
        };
        let listing =
            artifact.material.iter().map(|(kind, item)| object! { "kind" => *kind, "digest" => Digest::of(item) });
        if !artifact.material.is_empty() {
            members.insert("verification", listing.collect::<Value>());
        }
        members.insert_some("derivation", to.request.derivation.as_ref());
        signed::add_signature(&mut members, &self.key);
        let members = members.into_iter().chain(unsigned).collect();
        let material = artifact.material.into_iter().map(|(_, item)| item).collect();
        Response {
            bytes: reply::encode(to.encoding, members, artifact.bytes, material),
            answer: Answer::Artifact { anchor: artifact.served_under, artifact_digest },
        }
    }
}
