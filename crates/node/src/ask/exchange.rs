//! One request, from sealing it to sealing its outcome.

use std::thread::sleep;
use std::time::{Duration, Instant};

use hindlog_evidence_request::{
    Carried, Encoding, Exchange, MessageType, Reply, Request, RequestMessage, Retention, State,
};
use hindlog_verify::{CheckName, Kind, Status, VerifyReport, retention};

use super::outcome::{self, Judged};
use super::{Asked, Asker, PATH};
use crate::exchange::Sent;
use crate::transport::{HttpRequest, Unanswered, Url};
use crate::{Error, Invalid, Result};

/// The longest reply that is read. In hex, it still fits in a file that the verifier reads.
const MAX_REPLY_BYTES: u64 = 32_000_000;
/// The longest reply that a store keeps.
const MAX_KEPT_BYTES: usize = 4 << 20;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
const TOO_MANY_REQUESTS: u16 = 429;

impl Asker<'_> {
    pub(super) fn exchange(&self, mut request: Request) -> Result<Asked> {
        let recorder = self.node.zip(self.demands.keys.first().copied());
        let mut demands = self.demands.clone();
        let mut last_seen = Vec::new();
        if let Some((node, responder)) = recorder {
            node.settle_requests()?;
            // The heads are read before sending: one that another ask learns meanwhile may rightly be newer than
            // this answer.
            last_seen = node.known_of(responder)?.heads;
            demands.commitment = demands.commitment.or(node.commitment_of(responder, &request.subject)?);
        }
        request.since_leaves = demands.earlier.as_ref().or(last_seen.last()).map(|head| head.state.size.leaves());

        // Times are cut to seconds, so one more second keeps the window from being shorter than was asked.
        let window = self.window + Duration::from_secs(1);
        let opened = self.clock.now().floor_second();
        let closed = opened.saturating_add_seconds(window.as_secs().try_into().unwrap_or(i64::MAX));
        // A request that anyone may make is not signed, so it does not reveal who asks.
        let signer = recorder.filter(|_| !request.is_public());
        let bytes = match signer {
            Some((node, responder)) => {
                request.deadline = Some(closed);
                let signed = request.encode_signed(self.encoding, node.store.signing_key(), &responder.to_string());
                signed.map_err(Error::invalid)?
            }
            None => request.encode(self.encoding),
        };
        let message = RequestMessage::read(&bytes, self.encoding);
        let carried = Carried::new(bytes, self.encoding).ok_or(Invalid::RequestNotText)?;
        let url = self.url.or_path(PATH);
        let mut sealed = None;
        if let Some((node, responder)) = recorder {
            let sent = Sent {
                request_digest: message.digest(),
                responder,
                route: url.clone(),
                subject: request.subject.clone(),
                derivation: request.derivation.clone(),
                opened,
                closed,
            };
            sealed = Some((node, node.seal_request(&sent, carried.to_object())?));
        }
        let request_record = sealed.map(|(_, record)| record.id);

        let (reply, read) = match self.send(&url, carried.bytes(), window, signer.is_some()) {
            Ok(received) => received,
            Err(cause) => {
                let mut report = VerifyReport::new(Kind::Request);
                report.check(
                    CheckName::Reply,
                    Status::Incomplete,
                    format!("nothing came from {url} by {closed}: {cause}"),
                );
                if let Some(held) = demands.commitment.filter(|held| held.promise().subject == request.subject) {
                    retention::check_meaning(
                        &mut report,
                        Retention::of_absence(closed, Some(held.promise().until)),
                        &held,
                    );
                }
                let mut asked = Asked { request_record, ..Asked::new(State::RecordedAbsence, report) };
                if let Some((node, request)) = sealed {
                    asked.outcome_record = node.seal_absence(request.seq)?.map(|outcome| outcome.id);
                }
                return Ok(asked);
            }
        };
        demands.request = Some(message);
        let Judged { report, ending, closes_request } = outcome::judge(read, &reply, demands, &last_seen);
        let mut asked = Asked {
            reason: ending.reason,
            conflict: ending.conflict.clone(),
            request_record,
            ..Asked::new(ending.outcome, report)
        };
        match sealed {
            Some((node, request)) if closes_request => {
                let keep = asked.state != State::ArtifactVerified && reply.bytes().len() <= MAX_KEPT_BYTES;
                let outcome = node.seal_response(request.seq, ending, keep.then(|| reply.to_object()))?;
                asked.outcome_record = outcome.map(|outcome| outcome.id);
            }
            Some(_) => {
                let open =
                    format!("this is not the responder's reply, so from {closed} the request counts as unanswered");
                asked.report.check(CheckName::Outcome, Status::NotChecked, open);
            }
            None => {}
        }
        Ok(Asked { exchange: Some(Exchange { request: carried, reply }), ..asked })
    }

    /// Tries until an envelope or a refusal comes. If the window closes first, returns the last failure.
    fn send(&self, url: &Url, body: &[u8], window: Duration, is_signed: bool) -> Result<(Carried, Reply), Unanswered> {
        let start = Instant::now();
        let time_left = || window.saturating_sub(start.elapsed());
        let mut pause = FIRST_PAUSE;
        loop {
            let failure = match self.attempt(url, body, time_left()) {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            if pause == FIRST_PAUSE && !time_left().is_zero() {
                log::warn!("no answer yet ({failure}); waiting up to {} s", self.window.as_secs());
            }
            // A second copy of a signed request would be refused as a replay, and that refusal would be our fault.
            if (is_signed && failure.may_have_arrived) || time_left() < pause + Duration::from_secs(1) {
                sleep(time_left());
                return Err(failure);
            }
            sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Sends the request once. The reply's body alone says what kind of reply it is, whatever the HTTP status.
    fn attempt(&self, url: &Url, body: &[u8], time: Duration) -> Result<(Carried, Reply), Unanswered> {
        let body = Some((self.encoding.media_type(), body));
        let received =
            self.transport.send(&HttpRequest { url, headers: &[], body, time, reply_bytes: MAX_REPLY_BYTES })?;
        let encoding = Encoding::of(&received.body);
        let read = Reply::read(&received.body, encoding);
        match Carried::new(received.body, encoding) {
            Some(carried) if read.message_type() != MessageType::NotAResponse => Ok((carried, read)),
            _ => Err(Unanswered {
                cause: format!("HTTP status {} with neither an answer nor a refusal", received.status),
                may_have_arrived: received.status != TOO_MANY_REQUESTS,
            }),
        }
    }
}

impl Asked {
    fn new(state: State, mut report: VerifyReport) -> Self {
        report.facts.state = Some(state);
        Self { state, reason: None, report, request_record: None, outcome_record: None, conflict: None, exchange: None }
    }
}
