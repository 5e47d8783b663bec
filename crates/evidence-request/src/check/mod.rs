//! The requester's side: from a reply's bytes to a verdict, with no store, clock or network.
//!
//! The modules form layers, and each uses only the layers before it:
//!
//! 1. `trust`, `status` and `failure` hold the inputs and results of checks.
//! 2. `content` holds what all artifacts share, and `inclusion` holds the interop profile's proof check.
//! 3. `properties` checks the message. `history` and `records` check the two kinds of artifact.
//! 4. `evidence` ties a checked artifact to its envelope.

mod content;
mod evidence;
mod failure;
mod history;
pub(crate) mod inclusion;
mod properties;
pub(crate) mod records;
mod status;
mod trust;

use hindlog_wire::PublicKey;

pub use content::ProvenRecord;
pub use evidence::{Evidence, Receipt, ReceiptStatus};
pub use failure::{Failure, Finding};
use properties::Inspection;
pub use status::{Property, Status, Statuses};
#[cfg(feature = "conformance")]
pub use trust::LogKey;
pub use trust::Trust;

use crate::{DerivationId, Envelope, MessageType, Refusal, Reply, RequestMessage, State, Subject};

/// The overall result of checking a reply.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// An artifact that passed every check.
    Verified(Box<Evidence>),
    /// An authentic envelope whose artifact could not be checked, for the reason given. It is the responder's word.
    Unchecked(Box<Envelope>, Failure),
    /// An authentic, conforming refusal.
    Refused(Refusal),
    /// A response that was received and failed.
    Failed(Failure),
    /// Neither an envelope nor a refusal. The request is still open.
    NoResponse,
}

/// The full result of [`Reply::check`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The kind of message that the reply is.
    pub message_type: MessageType,
    /// The key under which the reply's signature verifies, whether or not that key is trusted.
    pub signer: Option<PublicKey>,
    /// The status of each of the interop profile's checks.
    pub properties: Statuses<Property>,
    /// The overall result. Under [`Trust::nobody`] a pass shows only that the reply is self-consistent.
    pub verdict: Verdict,
}

impl Reply {
    /// Runs every check. Without the `request`, the three checks that bind the reply to it are `NOT_CHECKED`.
    pub fn check(self, request: Option<&RequestMessage>, trust: &Trust) -> Report {
        let message_type = self.message_type();
        let (properties, signer) = self.inspect(request, trust);
        let rejected = |finding| {
            let fault = properties.first_fault().map(|(property, status)| property.fault(status));
            Verdict::Failed(Failure::new(finding, fault.unwrap_or_else(|| "a signed member is malformed".into())))
        };
        let is_authentic = properties.first_fault().is_none();
        let verdict = match message_type {
            MessageType::NotAResponse => Verdict::NoResponse,
            MessageType::ReceivedAndFailed => {
                Verdict::Failed(Failure::new(Finding::EnvelopeRejected, "the reply is both an envelope and a refusal"))
            }
            MessageType::Refusal => match Refusal::from_object(&self.members) {
                Some(refusal) if is_authentic => Verdict::Refused(refusal),
                _ => rejected(Finding::RefusalRejected),
            },
            MessageType::Envelope => {
                let coverage = request.and_then(|request| request.parse().ok()).map(|request| request.coverage);
                match Envelope::from_authentic(self, coverage) {
                    Some(envelope) if is_authentic => judge(envelope, trust),
                    _ => rejected(Finding::EnvelopeRejected),
                }
            }
        };
        Report { message_type, signer, properties, verdict }
    }

    /// Returns this reply without the receipts beside its artifact, which the responder does not sign.
    #[must_use]
    pub fn without_receipts(mut self) -> Self {
        self.members.remove("witness_receipts");
        self
    }

    pub(crate) fn inspect(
        &self,
        request: Option<&RequestMessage>,
        trust: &Trust,
    ) -> (Statuses<Property>, Option<PublicKey>) {
        let inspection = Inspection { reply: self, request, trust, signer: self.signer() };
        let properties = match self.message_type() {
            MessageType::Envelope => inspection.envelope(),
            MessageType::Refusal => inspection.refusal(),
            MessageType::ReceivedAndFailed | MessageType::NotAResponse => Statuses(Vec::new()),
        };
        (properties, inspection.signer)
    }
}

impl Envelope {
    /// Verifies the records that a derivation serves as [`Derived::records`](crate::Derived::records), like any other
    /// set of records. The result in [`Evidence::members`] stays the responder's word until the caller recomputes it
    /// from [`Evidence::records`].
    pub fn proven_records(self, trust: &Trust) -> Result<Evidence, Failure> {
        Evidence::bind(records::check(&self, trust)?, self, trust)
    }
}

fn judge(envelope: Envelope, trust: &Trust) -> Verdict {
    let content = match (envelope.derivation(), envelope.subject()) {
        (Some(DerivationId::HistoryCard1 | DerivationId::HistoryCard2), _) | (None, Subject::Checkpoints) => {
            history::check(&envelope, trust)
        }
        (None, _) => records::check(&envelope, trust),
        (Some(other), _) => {
            Err(Failure::new(Finding::DerivationUnchecked, format!("the artifact is the result of {other}")))
        }
    };
    match content {
        Ok(content) => match Evidence::bind(content, envelope, trust) {
            Ok(evidence) => Verdict::Verified(Box::new(evidence)),
            Err(failure) => Verdict::Failed(failure),
        },
        Err(failure) if matches!(failure.finding, Finding::MaterialMissing | Finding::DerivationUnchecked) => {
            Verdict::Unchecked(Box::new(envelope), failure)
        }
        Err(failure) => Verdict::Failed(failure),
    }
}

impl Report {
    /// Returns whether the message is an envelope or a refusal that passed the profile's checks, as far as they were
    /// run.
    pub fn is_authentic(&self) -> bool {
        matches!(self.message_type, MessageType::Envelope | MessageType::Refusal)
            && self.properties.first_fault().is_none()
    }

    /// Returns whether a trusted key signed the reply.
    pub fn key_trusted(&self) -> bool {
        self.signer.is_some() && self.properties.get(Property::ResponderTrust) == Status::Pass
    }

    /// Returns whether a trusted key signed the reply for this very request, and the reply arrived as it was signed.
    /// Only such a reply may close the request, because an intermediary can forge any other while the real answer is
    /// still on its way (§11).
    pub fn closes_request(&self) -> bool {
        // The artifact and its proofs travel beside the signed digests, so an intermediary can change them too.
        let is_intact = |property| self.properties.get(property) != Status::Fail;
        self.key_trusted()
            && self.properties.get(Property::RequestBinding) == Status::Pass
            && [Property::ArtifactDigest, Property::VerificationBinding].into_iter().all(is_intact)
    }

    /// Returns the state that this reply stands for, or `None` if it is not a response, in which case
    /// [`State::unanswered`] applies. Record the state as the request's outcome only if the reply [closes the
    /// request](Report::closes_request).
    pub fn state(&self) -> Option<State> {
        let is_not_failed = |property| self.properties.get(property) != Status::Fail;
        let by_responder = self.properties.get(Property::RefusalSignature) == Status::Pass
            && [Property::ResponderTrust, Property::RequestBinding].into_iter().all(is_not_failed);
        Some(match (&self.verdict, self.message_type) {
            (Verdict::NoResponse, _) => return None,
            (verdict, MessageType::Refusal) => State::of_refusal(by_responder, matches!(verdict, Verdict::Refused(_))),
            (Verdict::Unchecked(..), _) => State::ArtifactUnchecked,
            (verdict, _) => State::of_artifact(matches!(verdict, Verdict::Verified(_))),
        })
    }
}
