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

/// Limits on the resources that one request may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The maximum length of a request, in bytes.
    pub request_bytes: usize,
    /// The maximum number of records in an answer.
    pub records: u64,
    /// The maximum number of checkpoints in a list or a `history_card/1`. Anyone may ask for those, and each checkpoint
    /// adds about 6 kB to the reply.
    pub checkpoints: u64,
    /// The maximum total size of the stored records in an answer. The reply is about three times as long, plus its
    /// proofs.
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
    /// Data from the store failed verification, so the responder does not sign it.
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
    /// The bytes to send, in the request's encoding.
    pub bytes: Vec<u8>,
    /// A summary of the reply, for the responder's own records (§7).
    pub answer: Answer,
}

/// A summary of what a responder replied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The responder served an artifact.
    Artifact {
        /// The digest of the checkpoint that the artifact was served under.
        anchor: Digest,
        /// The artifact's digest.
        artifact_digest: Digest,
    },
    /// The responder refused for this reason.
    Refusal(Reason),
}

/// A request that passed [`Responder::admit`]: it is well formed, its deadline has not passed, and its signature, if
/// any, is valid and not a replay.
#[derive(Clone, Debug)]
pub struct Admitted {
    encoding: Encoding,
    digest: Digest,
    request: Request,
    requester: Option<Requester>,
}

impl Admitted {
    /// Returns the parsed request.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// Returns the digest of the request's bytes.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// Returns the signer, if the request is signed. Use its key to look up the requester's [`Access`].
    pub fn requester(&self) -> Option<&Requester> {
        self.requester.as_ref()
    }

    /// Returns the digest of the definition that the request names, if any. Use it to look up the [`Derivation`].
    pub fn definition(&self) -> Option<Digest> {
        if let Some(DerivationId::Definition(id)) = self.request.derivation { Some(id) } else { None }
    }
}

/// Answers evidence requests, and signs every reply with one key.
///
/// ```
/// use hindlog_evidence_request::wire::SigningKey;
/// use hindlog_evidence_request::{
///     Access, Answer, Coverage, Encoding, MemoryLog, Reason, Request, Responder, Subject,
/// };
///
/// let key = SigningKey::from_seed([7; 32]);
/// let now = "2027-01-04T12:00:00Z".parse()?;
/// let mut log = MemoryLog::new("demo-log");
/// let record = log.append("a record");
/// log.cut(&key, now)?;
///
/// let responder = Responder::new(key);
/// let request = Request::new(Subject::Record(record), Coverage::LATEST, "nonce").encode(Encoding::Json);
/// let ask = |access| responder.respond(&request, Encoding::Json, &log, access, None, now);
/// assert_eq!(ask(Access::STRANGER)?.answer, Answer::Refusal(Reason::NotAuthorized));
/// assert!(matches!(ask(Access::OPERATOR)?.answer, Answer::Artifact { .. }));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Responder {
    key: SigningKey,
    /// The limits on the resources that one request may use.
    pub limits: Limits,
    /// How much the reason in a refusal reveals.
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

    /// Returns the key under which this responder's replies verify.
    pub fn public_key(&self) -> PublicKey {
        self.key.public()
    }

    /// Returns the manifest of this responder, listing `bindings` as its transports.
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

    /// Runs the checks that need no store: size, form, deadline and signature. On failure, the error is the signed
    /// refusal to send.
    ///
    /// `first_use` is the replay cache. It is called once for a validly signed request, and must store the nonce and
    /// return whether it was new. Anyone can generate keys, so store nonces only for keys that hold a grant, and return
    /// `true` for the rest.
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
        admitted.requester = requester.map_err(|error| self.refuse_requester(&admitted, &error, now))?;
        Ok(admitted)
    }

    /// Signs the refusal of a replayed request. This is for a caller whose `first_use` only reads the replay cache, and
    /// who finds later, when storing the nonce, that another request has used the nonce in between.
    pub fn refuse_replay(&self, admitted: &Admitted, now: Timestamp) -> Response {
        self.refuse_requester(admitted, &AuthError::Replayed, now)
    }

    fn refuse_requester(&self, admitted: &Admitted, error: &AuthError, now: Timestamp) -> Response {
        let reason = error.reason(admitted.request.profile);
        self.refusal(admitted.digest, admitted.encoding, reason, Some(error.to_string()), now)
    }

    /// Signs an artifact or a refusal for an admitted request. `derivation` is the one that [`Admitted::definition`]
    /// names, if the caller has it.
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

    /// Admits and answers a request in one step, for a caller that already knows `access`. A signature in the request
    /// is ignored.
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

    /// Returns the artifact of the `checkpoints` subject under `pin`, without an envelope. This is the static resource
    /// that §10 serves by HTTP GET.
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
            // This is the only refusal to which the peers add a detail, which lists their profiles.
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
