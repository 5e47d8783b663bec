//! Answering a request for evidence, whatever carried it.

use hindlog_evidence_request::{
    Access, Admitted, Answer, Binding, Coverage, DerivationId, Encoding, Limits, Manifest, Reason, Request, Requester,
    Responder, Response, Stop, Subject,
};
use hindlog_store::{Key, Reader, Space};
use hindlog_wire::{Digest, PublicKey, Timestamp};
use serde::Serialize;

use super::holdings::Snapshot;
use super::{grants, offers, subjects};
use crate::{Error, Node, Result, derivation, halo, record_types};

/// The replay cache, keyed by deadline, requester key and nonce hash. The deadline is signed, so a replayed request
/// finds the same row.
const NONCES: Space = Space::state("nonce");
/// A nonce is kept this long past its deadline, because another machine that shares the log may have a slower clock.
const CLOCK_SLACK_SECONDS: i64 = 3600;

/// Which checkpoints a request is answered from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answering {
    /// The operator runs this answer, so uncovered records get a checkpoint first if the store can sign.
    Fresh,
    /// Anyone may have sent the request, so a stranger's never causes a write.
    Unattended,
}

/// The sealed statement of a reply to a key that holds a grant.
#[derive(Serialize)]
struct Answered<'a> {
    request_digest: Digest,
    requester: PublicKey,
    subject: &'a Subject,
    derivation: Option<DerivationId>,
    outcome: &'static str,
    reason: Option<Reason>,
    anchor: Option<Digest>,
    artifact_digest: Option<Digest>,
}

impl Node {
    /// The most bytes of a request that are worth reading. A refusal names the digest of the whole request, so a
    /// request that is longer than this gets no reply.
    pub const MAX_REQUEST_BYTES: usize = 1 << 20;

    /// Returns the signed reply to a request: an artifact or a refusal. After an error, send nothing.
    ///
    /// Anyone gets checkpoints and history cards. A stranger's other requests are refused as `not_authorized`. A key
    /// that holds a grant is not a stranger, and the reply to it is sealed before it is returned. A replica treats
    /// every requester as a stranger, because it can neither seal nor remember a nonce.
    pub fn answer(&self, request: &[u8], encoding: Encoding, answering: Answering) -> Result<Response> {
        self.check_answers()?;
        let responder = self.responder();
        let now = self.now();
        let mut known = Ok(None);
        let admitted = responder.admit(request, encoding, now, |requester| {
            known = self.is_first_use(requester);
            !matches!(known, Ok(Some(false)))
        });
        let is_known = known?.is_some();
        let admitted = match admitted {
            Ok(admitted) => admitted,
            Err(refusal) => return Ok(refusal),
        };
        if answering == Answering::Fresh && !self.store.is_replica()? {
            self.checkpoint_or_warn();
        }
        let requester = admitted.requester().filter(|_| is_known);
        let key = requester.map(|requester| requester.key);
        let respond = || self.read(|log| self.respond(&responder, *log, &admitted, key, now));
        let mut response = respond()?;
        if let Some(requester) = requester {
            if self.needs_checkpoint(admitted.request(), response.answer)? {
                self.checkpoint_or_warn();
                response = respond()?;
            }
            if !self.seal_answered(&admitted, requester, response.answer)? {
                return Ok(responder.refuse_replay(&admitted, now));
            }
        }
        Ok(response)
    }

    /// Fails for a copy of a store. Its signed answers could deny records that the log holds, and would look like a
    /// rollback to whoever has seen the original's. A replica follows its original, so it may answer.
    pub fn check_answers(&self) -> Result<()> {
        match self.store.check_speaks() {
            Err(_) if self.store.is_replica()? => Ok(()),
            checked => Ok(checked?),
        }
    }

    /// Describes what this node can be asked over HTTP. The manifest is the same for every caller.
    pub fn manifest(&self) -> Manifest {
        self.responder().manifest(&[Binding::Http])
    }

    /// The list of checkpoints up to the one with this digest, or why there is none to give.
    pub fn pinned_checkpoints(&self, pin: Digest) -> Result<Result<Vec<u8>, Reason>> {
        self.read(|log| match self.responder().pinned_checkpoints(pin, &self.snapshot(*log), self.now()) {
            Ok(artifact) => Ok(Ok(artifact)),
            Err(Stop::Refuse(reason)) => Ok(Err(reason)),
            Err(Stop::OverLimit) => Ok(Err(Reason::CapacityExceeded)),
            Err(Stop::Failed(error)) => Err(Error::refused(error)),
        })
    }

    pub(crate) fn responder(&self) -> Responder {
        let mut responder = Responder::new(self.store.signing_key().clone());
        responder.limits = Limits {
            records: self.settings.answer_records.get(),
            checkpoints: self.settings.answer_checkpoints.get(),
            record_bytes: self.settings.answer_bytes.get().try_into().unwrap_or(usize::MAX),
            ..Limits::default()
        };
        responder
    }

    pub(crate) fn snapshot<'a>(&'a self, log: Reader<'a>) -> Snapshot<'a> {
        Snapshot { log, key: self.store.signing_key() }
    }

    fn respond(
        &self,
        responder: &Responder,
        log: Reader<'_>,
        admitted: &Admitted,
        requester: Option<PublicKey>,
        now: Timestamp,
    ) -> Result<Response> {
        let grants = requester.map(|key| grants::bearing_on(&log, key, admitted.request())).transpose()?;
        let mut access = Access { principal: None, grants: grants.as_deref().unwrap_or_default() };
        let granted = admitted.definition().filter(|id| access.opens_derivation(*id));
        let offered = granted.map(|id| offers::find(self, log, id)).transpose()?.flatten();
        access.principal = offered.as_ref().and_then(|offered| offered.recipient.as_deref());
        let derivation = offered.as_ref().map(|offered| &*offered.derivation);
        responder.answer(admitted, &self.snapshot(log), access, derivation, now).map_err(Error::refused)
    }

    /// Whether a new checkpoint would meet a request's coverage, or complete the set or the level that it was given.
    fn needs_checkpoint(&self, request: &Request, answer: Answer) -> Result<bool> {
        match answer {
            _ if matches!(request.coverage, Coverage::Pin(_)) => Ok(false),
            Answer::Refusal(reason) => Ok(reason == Reason::CoverageUnsatisfiable),
            Answer::Artifact { .. } => self.read(|log| match request.derivation {
                Some(DerivationId::Definition(id)) if halo::has_uncovered(self, log, id)? => Ok(true),
                _ => subjects::has_uncovered(log, &request.subject),
            }),
        }
    }

    /// Returns whether the nonce is new so far, or `None` for a stranger. Anyone can make a key, so a stranger's nonces
    /// are not kept.
    fn is_first_use(&self, requester: &Requester) -> Result<Option<bool>> {
        let is_new = self.read(|log| match grants::holds_any(log, requester.key)? {
            true => Ok(Some(log.get(&nonce_row(requester))?.is_none())),
            false => Ok(None),
        })?;
        if is_new.is_some() && self.store.is_replica()? { Ok(None) } else { Ok(is_new) }
    }

    /// Stores the request's nonce and seals the answer, in one commit. Returns false, and does neither, if a copy of the
    /// request was answered meanwhile.
    fn seal_answered(&self, admitted: &Admitted, sender: &Requester, answer: Answer) -> Result<bool> {
        let (outcome, reason, anchor, artifact_digest) = match answer {
            Answer::Artifact { anchor, artifact_digest } => ("artifact", None, Some(anchor), Some(artifact_digest)),
            Answer::Refusal(reason) => ("refusal", Some(reason), None, None),
        };
        let request_digest = admitted.digest();
        let request = admitted.request();
        let subject = &request.subject;
        let requester = sender.key;
        let mut derivation = request.derivation.clone();
        let private = derivation::conceal_requested(&mut derivation)?;
        let answered =
            Answered { request_digest, requester, subject, derivation, outcome, reason, anchor, artifact_digest };
        self.write(|log| {
            let row = nonce_row(sender);
            if log.get(&row)?.is_some() {
                return Ok(false);
            }
            // Each new row clears the expired rows of the oldest deadline, so the cache stays bounded.
            let real_time = log.now.min(self.clock.real_time());
            let oldest = log.scan_json::<Timestamp>(&NONCES.key()).next().transpose()?;
            if let Some(deadline) = oldest.filter(|old| old.saturating_add_seconds(CLOCK_SLACK_SECONDS) < real_time) {
                log.delete(&nonces_until(deadline))?;
            }
            log.put_json(&row, &sender.deadline)?;
            log.seal_statement(record_types::ANSWERED, &answered, None, &private)?;
            Ok(true)
        })
    }
}

fn nonces_until(deadline: Timestamp) -> Key {
    NONCES.key().number(deadline.unix().try_into().unwrap_or(0))
}

fn nonce_row(requester: &Requester) -> Key {
    nonces_until(requester.deadline).bytes(requester.key.as_bytes()).digest(Digest::of(&requester.nonce))
}
