//! A reply to a request for evidence, alone or saved with its request.

use std::collections::HashMap;
use std::path::Path;

use hindlog_evidence_request::{
    self as request, Encoding, Envelope, Evidence, Exchange, Failure, MessageType, Property, Receipt, ReceiptStatus,
    Reply, RequestMessage, Retention, State, Subject, Trust, Verdict,
};
use hindlog_local_log::Head;
use hindlog_wire::json::Value;
use serde_json::json;

use super::retention::RETENTION;
use super::witness::WITNESS;
use super::{Options, SINCE, Status, VerifyReport, level};
use crate::input::{MAX_FILE_BYTES, Source};
use crate::words::count;
use crate::{Error, Result};

/// The name of the check that [`Options::request`] asks for.
pub(super) const REQUEST: &str = "request";
const ARTIFACT: &str = "artifact";

/// Whether a JSON object is an envelope or a refusal.
pub(super) fn is_reply(value: &Value) -> bool {
    ["artifact_digest", "request_digest"].iter().any(|member| value.get(member).is_some())
}

pub(super) fn alone(bytes: &[u8], options: &Options, earlier: Option<&Head>) -> Result<VerifyReport> {
    let request = options.request.as_deref().map(read_request).transpose()?;
    let checked = Reply::read(bytes, Encoding::of(bytes)).check(request.as_ref(), &options.trust());
    let checked = level::with_proven_records(checked, &options.trust());
    Ok(describe(&checked, request.as_ref(), options, earlier))
}

pub(super) fn saved(file: &Value, options: &Options, earlier: Option<&Head>) -> Result<VerifyReport> {
    let exchange = Exchange::from_value(file);
    let exchange = exchange.ok_or_else(|| Error::invalid("not a request and its reply as `hindlog ask` saves them"))?;
    match options.request {
        Some(_) => alone(exchange.reply.bytes(), options, earlier),
        None => Ok(describe(
            &level::with_proven_records(exchange.check(&options.trust()), &options.trust()),
            Some(&exchange.request_message()),
            options,
            earlier,
        )),
    }
}

fn read_request(path: &Path) -> Result<RequestMessage> {
    let bytes = Source::open(path)?.text().bytes(MAX_FILE_BYTES)?;
    Ok(RequestMessage::read(&bytes, Encoding::of(&bytes)))
}

impl Options {
    pub(crate) fn trust(&self) -> Trust {
        let trust = if self.keys.is_empty() { Trust::nobody() } else { Trust::keys(self.keys.iter().copied()) };
        self.witnesses.iter().fold(trust, |trust, (url, key)| trust.with_witness(url, *key))
    }
}

/// What was received. Under no trusted key, an artifact is not called verified.
pub(crate) fn state(checked: &request::Report) -> Option<State> {
    match checked.state() {
        Some(State::ArtifactVerified) if !checked.key_trusted() => Some(State::ArtifactUnchecked),
        state => state,
    }
}

/// Puts the checks of a reply into words.
pub(crate) fn describe(
    checked: &request::Report,
    request: Option<&RequestMessage>,
    options: &Options,
    earlier: Option<&Head>,
) -> VerifyReport {
    let mut report = start(&checked.verdict);
    report.fact("state", state(checked));
    report.fact("properties", &checked.properties);
    if checked.message_type == MessageType::NotAResponse {
        report.check("reply", Status::Failed, "it is neither an envelope nor a refusal");
        return report;
    }
    match checked.signer {
        Some(signer) => report.check_signers(&[signer], &options.keys),
        None => report.check("signer", Status::Failed, "its signature does not verify"),
    }
    let (status, detail) = match checked.properties.get(Property::RequestBinding) {
        request::Status::Pass => (Status::Passed, "it is bound to the request's exact bytes"),
        request::Status::NotChecked if request.is_some_and(|request| request.members().is_none()) => {
            (Status::Failed, "the request given is not a JSON object or a CBOR map")
        }
        request::Status::NotChecked if request.is_some() => (Status::NotChecked, "the reply is under another profile"),
        request::Status::NotChecked => {
            (Status::NotChecked, "binding was not checked, so this may be an old reply; pass --request")
        }
        _ => (Status::Failed, "it answers other bytes than the request's; even white space and line ends count"),
    };
    report.check(REQUEST, status, detail);
    match &checked.verdict {
        Verdict::Verified(evidence) => verified(&mut report, evidence, options, earlier),
        Verdict::Unchecked(envelope, why) => derived(&mut report, envelope, why),
        Verdict::Refused(refusal) => {
            report.fact("reason", refusal.reason);
            report.fact("issued_at", refusal.issued_at);
            report.check("refusal", Status::Passed, format!("refused at {}: {}", refusal.issued_at, refusal.reason));
            if let Some(held) = &options.commitment {
                let asked = request.and_then(|request| request.parse().ok()).map(|request| request.subject);
                if checked.signer == Some(held.signer()) && asked.as_ref() == Some(&held.promise().subject) {
                    let meaning = Retention::of_refusal(refusal.reason, refusal.issued_at, Some(held.promise().until));
                    report.check_retention(meaning, held);
                } else {
                    let unrelated =
                        "the commitment is not shown to be this responder's, for the subject of this request";
                    report.check(RETENTION, Status::Incomplete, unrelated);
                }
            }
        }
        Verdict::Failed(failure) => {
            report.fact("finding", failure.finding);
            report.check("reply", Status::Failed, format!("{} [{}]", failure.detail, failure.finding));
        }
        Verdict::NoResponse => {}
    }
    if report.ok() && report.head.is_none() {
        let demands = [(earlier.is_some(), SINCE), (!options.witnesses.is_empty(), WITNESS)];
        for (_, name) in demands.into_iter().filter(|(given, _)| *given) {
            report.check(name, Status::Incomplete, "the reply holds no checkpoint to check this with");
        }
    }
    report
}

fn start(verdict: &Verdict) -> VerifyReport {
    match verdict {
        Verdict::Refused(_) => {
            VerifyReport::new("refusal", "that the reason is true, or that the evidence does not exist")
        }
        Verdict::Verified(evidence) if level::answered_by(evidence.envelope()).is_some() => level::start(),
        Verdict::Verified(evidence) if evidence.records().is_empty() => VerifyReport::new(
            if evidence.envelope().derivation().is_some() { "history card" } else { "checkpoints" },
            "what the log holds, that everything was recorded, or that its owner keeps no second log",
        ),
        Verdict::Verified(_) => VerifyReport::new("records", "that a record is true, or that no other record matches"),
        _ => VerifyReport::new("reply", "that what the responder says is true"),
    }
}

/// An authentic artifact that the general checks do not cover.
fn derived(report: &mut VerifyReport, envelope: &Envelope, why: &Failure) {
    envelope_facts(report, envelope);
    report.check(ARTIFACT, Status::Incomplete, format!("only the responder's word: {}", why.detail));
}

fn verified(report: &mut VerifyReport, evidence: &Evidence, options: &Options, earlier: Option<&Head>) {
    let (anchor, records) = (evidence.anchor(), evidence.records());
    let log = format!("{} leaves of {:?}, signed at {}", anchor.size().leaves(), anchor.log_id(), anchor.issued_at());
    let checkpoints = evidence.checkpoints().count();
    let detail = match (records, evidence.envelope().subject()) {
        ([], _) => format!("{} in one append-only chain, up to {log}", count(checkpoints, "checkpoint")),
        ([only], Subject::Record(_)) => format!("the record is at position {} among {log}", only.leaf_index + 1),
        _ => format!("{} proved to be among {log}", count(records.len(), "line")),
    };
    report.check(ARTIFACT, Status::Passed, detail);
    level::recompute_reply(report, evidence);
    envelope_facts(report, evidence.envelope());
    report.fact("log_id", anchor.log_id());
    report.fact("leaves", anchor.size().leaves());
    report.fact("checkpoints", checkpoints);
    if !records.is_empty() {
        let listed = records.iter().map(|record| {
            json!({ "seq": record.leaf_index + 1, "id": record.digest, "body": String::from_utf8_lossy(&record.body) })
        });
        report.fact("proven", listed.collect::<Vec<_>>());
    }
    if let Some(earlier) = earlier {
        report.check_continuity(SINCE, &evidence.extends(earlier));
    }
    witnesses(report, evidence, options);
    if let Some(Ok(held)) = evidence.envelope().commitment() {
        report.note_commitment(&held);
    }
    report.head = Some(anchor.clone().into());
}

fn witnesses(report: &mut VerifyReport, evidence: &Evidence, options: &Options) {
    let leaves: HashMap<_, _> =
        evidence.checkpoints().map(|signed| (signed.digest(), signed.size().leaves())).collect();
    report.check_witnesses(options, evidence.anchor().size().leaves(), |url, _| {
        let counts =
            |r: &&Receipt| r.status == ReceiptStatus::Verified && r.witness.trim_end_matches('/') == &*url.base();
        Ok(evidence.receipts().iter().filter(counts).filter_map(|r| leaves.get(&r.checkpoint).copied()).max())
    });
    if options.witnesses.is_empty()
        && let Some(Receipt { witness, .. }) = evidence.receipts().last()
    {
        let unchecked = format!("it carries a receipt that names {witness:.200}; pass --witness URL=KEY to check it");
        report.check(WITNESS, Status::NotChecked, unchecked);
    }
}

fn envelope_facts(report: &mut VerifyReport, envelope: &Envelope) {
    report.fact("asked_for", envelope.subject());
    report.fact("derivation", envelope.derivation());
    report.fact("anchor", envelope.served_under());
    report.fact("artifact_digest", envelope.artifact_digest());
    report.fact("issued_at", envelope.issued_at());
}
