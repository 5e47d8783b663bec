//! One request, from sealing it to sealing its outcome.

use std::slice;
use std::thread::sleep;
use std::time::{Duration, Instant};

use hindlog_evidence_request::{
    self as request, Carried, Commitment, Encoding, Exchange, Finding, MessageType, Reply, Request, RequestMessage,
    Retention, State, Verdict,
};
use hindlog_local_log::{Checkpoint, Continuity, Head};
use hindlog_wire::{Digest, PublicKey, hex};

use super::{Asked, Asker, PATH};
use crate::node::{Conflict, Ending, Sent};
use crate::transport::{Post, Unanswered, Url};
use crate::verify::{Options, SINCE, Status, VerifyReport, WITNESS, level, reply};
use crate::{Error, Node, Recorded, Result, system_time};

/// The longest reply that is read. In hex it still fits a file that `verify` reads.
const MAX_REPLY_BYTES: u64 = 32_000_000;
/// The longest reply that a store keeps.
const MAX_KEPT_BYTES: usize = 4 << 20;
/// Far longer than an honest commitment, and short enough to seal.
const MAX_COMMITMENT_BYTES: usize = 16 << 10;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
const TOO_MANY_REQUESTS: u16 = 429;

impl Asker<'_> {
    pub(super) fn exchange(&self, mut request: Request) -> Result<Asked> {
        let recorder = self.node.zip(self.options.keys.first().copied());
        let (mut options, earlier) = (self.options.clone(), self.options.earlier()?);
        let mut heads = Vec::new();
        if let Some((node, responder)) = recorder {
            node.settle_requests()?;
            // Read before sending: a head that another ask learns meanwhile may rightly be past this answer's.
            heads = node.known_of(responder)?.heads;
            options.commitment = options.commitment.or(node.commitment_of(responder, &request.subject)?);
        }
        request.since_leaves = earlier.as_ref().or(heads.last()).map(|head| head.state.size.leaves());

        // Times are cut to seconds, so one more keeps the window from being shorter than was asked.
        let window = self.window + Duration::from_secs(1);
        let opened = self.now.unwrap_or_else(system_time).floor_second();
        let closed = opened.saturating_add_seconds(window.as_secs().try_into().unwrap_or(i64::MAX));
        // A request that anyone may make is not signed, so it does not tell who asks.
        let signer = recorder.filter(|_| !request.is_public());
        let bytes = match signer {
            Some((node, responder)) => {
                request.deadline = Some(closed);
                let signed = request.encode_signed(self.encoding, node.requester_key(), &responder.to_string());
                signed.map_err(Error::invalid)?
            }
            None => request.encode(self.encoding),
        };
        let message = RequestMessage::read(&bytes, self.encoding);
        let carried = Carried::new(bytes, self.encoding).ok_or_else(|| Error::invalid("the request is not text"))?;
        let url = self.url.or_path(PATH);
        let seal = |(node, responder)| {
            let (subject, derivation) = (request.subject.clone(), request.derivation.clone());
            let (request_digest, route) = (message.digest(), url.clone());
            let sent = Sent { request_digest, responder, route, subject, derivation, opened, closed };
            Node::seal_request(node, &sent, carried.to_object()).map(|record| (node, record))
        };
        let sealed = recorder.map(seal).transpose()?;

        let (reply, read) = match self.send(&url, carried.bytes(), window, signer.is_some()) {
            Ok(received) => received,
            Err(cause) => {
                let mut report =
                    VerifyReport::new("request", "why nothing came, or that the responder would have refused");
                report.check("reply", Status::Incomplete, format!("nothing came from {url} by {closed}: {cause}"));
                if let Some(held) = options.commitment.as_ref().filter(|held| held.promise().subject == request.subject)
                {
                    report.check_retention(Retention::of_absence(closed, Some(held.promise().until)), held);
                }
                let outcome = sealed.map(|(node, request)| node.seal_absence(request.seq)).transpose()?;
                return Ok(conclude(State::RecordedAbsence, report, sealed, outcome.flatten()));
            }
        };
        let (checked, mismatched) = check(read, &reply, &message, &mut options);
        let is_of_other_log = matches!((&checked.verdict, &earlier),
            (Verdict::Verified(evidence), Some(earlier)) if evidence.extends(earlier) == Continuity::OtherLog);
        let earlier = earlier.filter(|_| !is_of_other_log);
        let mut report = reply::describe(&checked, Some(&message), &options, earlier.as_ref());
        let mut ending = judge(&checked, &heads, &mut report);
        // These may be the asker's own mistakes, so they fail the report but are not sealed against the responder.
        if is_of_other_log {
            report.check_continuity(SINCE, &Continuity::OtherLog);
        }
        for url in mismatched {
            report.check(
                WITNESS,
                Status::Failed,
                format!("{url}: its receipt is false, or the key given is not its key"),
            );
        }
        ending.reply_digest = Some(Digest::of(reply.bytes()));
        let (state, reason) = (ending.outcome, ending.reason);
        let outcome = match sealed {
            Some((node, request)) if checked.closes_request() => {
                let keep = state != State::ArtifactVerified && reply.bytes().len() <= MAX_KEPT_BYTES;
                node.seal_response(request.seq, ending, keep.then(|| reply.to_object()))?
            }
            Some(_) => {
                let open =
                    format!("this is not the responder's reply, so from {closed} the request counts as unanswered");
                report.check("outcome", Status::NotChecked, open);
                None
            }
            None => None,
        };
        let exchange = Some(Exchange { request: carried, reply });
        Ok(Asked { reason, exchange, ..conclude(state, report, sealed, outcome) })
    }

    /// Tries until an envelope or a refusal comes. If the window closes first, it gives the last cause.
    fn send(&self, url: &Url, body: &[u8], window: Duration, is_signed: bool) -> Result<(Carried, Reply), String> {
        let (start, mut pause) = (Instant::now(), FIRST_PAUSE);
        let left = || window.saturating_sub(start.elapsed());
        loop {
            let failure = match self.attempt(url, body, left()) {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            if pause == FIRST_PAUSE && !left().is_zero() {
                log::warn!("no answer yet ({}); waiting up to {} s", failure.cause, self.window.as_secs());
            }
            // A second copy of a signed request would be refused as a replay, and that refusal would be our doing.
            let is_last = is_signed && failure.may_have_arrived || left() < pause + Duration::from_secs(1);
            sleep(if is_last { left() } else { pause });
            if is_last {
                return Err(failure.cause);
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// The body alone says what a reply is, whatever its status.
    fn attempt(&self, url: &Url, body: &[u8], time: Duration) -> Result<(Carried, Reply), Unanswered> {
        let media_type = self.encoding.media_type();
        let received = self.transport.post(&Post { url, media_type, body, time, reply_bytes: MAX_REPLY_BYTES })?;
        let encoding = Encoding::of(&received.body);
        let read = Reply::read(&received.body, encoding);
        let carried =
            Carried::new(received.body, encoding).filter(|_| read.message_type() != MessageType::NotAResponse);
        carried.map(|carried| (carried, read)).ok_or_else(|| Unanswered {
            cause: format!("HTTP status {} with neither an answer nor a refusal", received.status),
            may_have_arrived: received.status != TOO_MANY_REQUESTS,
        })
    }
}

/// Checks a reply. A witness whose receipt fails only under the key that was given for it is moved out of `options`
/// and returned, so that the rest of the reply is still judged.
fn check(read: Reply, reply: &Carried, request: &RequestMessage, options: &mut Options) -> (request::Report, Vec<Url>) {
    let run = |read: Reply, options: &Options| {
        level::with_proven_records(read.check(Some(request), &options.trust()), &options.trust())
    };
    let under = |witnesses: &[(Url, PublicKey)]| {
        let options = Options { witnesses: witnesses.into(), ..options.clone() };
        run(Reply::read(reply.bytes(), Encoding::of(reply.bytes())), &options)
    };
    let has_bad_receipt = |checked: &request::Report| matches!(&checked.verdict, Verdict::Failed(failure) if failure.finding == Finding::ReceiptInvalid);
    let checked = run(read, options);
    if !has_bad_receipt(&checked) || has_bad_receipt(&under(&[])) {
        return (checked, Vec::new());
    }
    let (mismatched, others): (Vec<_>, Vec<_>) =
        options.witnesses.iter().cloned().partition(|witness| has_bad_receipt(&under(slice::from_ref(witness))));
    let checked = under(&others);
    options.witnesses = others;
    (checked, mismatched.into_iter().map(|(url, _)| url).collect())
}

/// What to seal of a reply, after holding it against the checkpoints that this responder showed before.
fn judge(checked: &request::Report, heads: &[Head], report: &mut VerifyReport) -> Ending {
    let mut ending = Ending::new(reply::state(checked).unwrap_or(State::Pending));
    match &checked.verdict {
        Verdict::Refused(refusal) => {
            ending.reason = Some(refusal.reason);
            ending.retention = report.facts.get("retention").and_then(|word| word.as_str()?.parse().ok());
        }
        Verdict::Failed(failure) => ending.finding = Some(failure.finding.to_string()),
        Verdict::Verified(evidence) => {
            let text = |checkpoint: &Checkpoint| hex::encode(checkpoint.bytes());
            let anchor = evidence.anchor();
            let held =
                heads.iter().map(|head| (head, evidence.extends(head))).find(|(_, c)| *c != Continuity::OtherLog);
            match &held {
                None if heads.is_empty() => {}
                None => report.check(REMEMBERED, Status::Incomplete, "this key answered for another log before"),
                Some((head, Continuity::Undetermined)) if anchor.size() < head.state.size => {
                    report.check(
                        REMEMBERED,
                        Status::NotChecked,
                        "the pinned checkpoint is older than the last one seen",
                    );
                }
                Some((_, continuity)) => report.check_continuity(REMEMBERED, continuity),
            }
            match held {
                None | Some((_, Continuity::Extends)) => ending.checkpoint = Some(text(anchor)),
                Some((head, continuity @ (Continuity::Fork(_) | Continuity::Rollback))) => {
                    let later =
                        if let Continuity::Fork(later) = &continuity { later.cose.as_ref() } else { Some(anchor) };
                    ending.conflict =
                        head.cose.as_ref().zip(later).map(|(a, b)| Conflict { earlier: text(a), later: text(b) });
                    report.fact("conflict", &ending.conflict);
                }
                Some(_) => {}
            }
            let fits = |held: &Commitment| held.members().to_string().len() <= MAX_COMMITMENT_BYTES;
            let carried = evidence.envelope().commitment().and_then(Result::ok).filter(fits);
            ending.commitment = carried.map(|held| held.members().clone().into());
        }
        Verdict::Unchecked(..) | Verdict::NoResponse => {}
    }
    if !report.ok() && matches!(ending.outcome, State::ArtifactVerified | State::ArtifactUnchecked) {
        (ending.outcome, ending.checkpoint) = (State::ArtifactVerificationFailed, None);
        let conflict = report.facts.get("continuity").and_then(|word| word.as_str());
        let conflict = conflict.filter(|word| *word != Continuity::Extends.code());
        let failed = report.checks.iter().find(|check| check.status == Status::Failed).map(|check| check.name);
        ending.finding = conflict.or(failed).map(String::from);
    }
    ending
}

/// The name of the check against the responder's last verified checkpoint.
const REMEMBERED: &str = "last seen";

fn conclude(
    state: State,
    mut report: VerifyReport,
    request: Option<(&Node, Recorded)>,
    outcome: Option<Recorded>,
) -> Asked {
    report.fact("state", state);
    report.fact("request_record", request.map(|(_, record)| record.id));
    report.fact("outcome_record", outcome.map(|record| record.id));
    Asked { state, reason: None, report, exchange: None }
}
