//! A reply to a request for evidence, alone or saved with its request.

use std::path::Path;

use hindlog_evidence_request::{
    self as request, Encoding, Envelope, Evidence, Exchange, MessageType, Property, Reply, RequestMessage, State,
    Subject, Trust, Verdict,
};
use hindlog_local_log::Head;
use hindlog_wire::json::Value;
use serde_json::json;

use super::{Options, Report, SINCE, Status};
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

pub(super) fn alone(bytes: &[u8], options: &Options, earlier: Option<&Head>) -> Result<Report> {
    let request = options.request.as_deref().map(read_request).transpose()?;
    let checked = Reply::read(bytes, Encoding::of(bytes)).check(request.as_ref(), &options.trust());
    Ok(describe(&checked, options, earlier))
}

pub(super) fn saved(file: &Value, options: &Options, earlier: Option<&Head>) -> Result<Report> {
    let exchange = Exchange::from_value(file);
    let exchange = exchange.ok_or_else(|| Error::invalid("not a request and its reply as `hindlog ask` saves them"))?;
    match options.request {
        Some(_) => alone(exchange.reply.bytes(), options, earlier),
        None => Ok(describe(&exchange.check(&options.trust()), options, earlier)),
    }
}

fn read_request(path: &Path) -> Result<RequestMessage> {
    let bytes = Source::open(path)?.text().bytes(MAX_FILE_BYTES)?;
    Ok(RequestMessage::read(&bytes, Encoding::of(&bytes)))
}

impl Options {
    pub(crate) fn trust(&self) -> Trust {
        if self.keys.is_empty() { Trust::nobody() } else { Trust::keys(self.keys.iter().copied()) }
    }
}

/// Puts the checks of a reply into words.
pub(crate) fn describe(checked: &request::Report, options: &Options, earlier: Option<&Head>) -> Report {
    let mut report = start(&checked.verdict);
    let state = match checked.state() {
        Some(State::ArtifactVerified) if !checked.key_trusted() => Some(State::ArtifactUnchecked),
        state => state,
    };
    report.fact("state", state);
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
        request::Status::NotChecked => {
            (Status::NotChecked, "binding was not checked, so this may be an old reply; pass --request")
        }
        _ => (Status::Failed, "it answers other bytes than the request's; even white space and line ends count"),
    };
    report.check(REQUEST, status, detail);
    match &checked.verdict {
        Verdict::Verified(evidence) => verified(&mut report, evidence, earlier),
        Verdict::Unchecked(envelope, why) => {
            envelope_facts(&mut report, envelope);
            report.check(ARTIFACT, Status::Incomplete, format!("only the responder's word: {}", why.detail));
        }
        Verdict::Refused(refusal) => {
            report.fact("reason", refusal.reason);
            report.fact("issued_at", refusal.issued_at);
            report.check("refusal", Status::Passed, format!("refused at {}: {}", refusal.issued_at, refusal.reason));
        }
        Verdict::Failed(failure) => {
            report.fact("finding", failure.finding);
            report.check("reply", Status::Failed, format!("{} [{}]", failure.detail, failure.finding));
        }
        Verdict::NoResponse => {}
    }
    if earlier.is_some() && report.ok() && report.head.is_none() {
        report.check(SINCE, Status::Incomplete, "the reply holds no checkpoint to hold against the earlier one");
    }
    report
}

fn start(verdict: &Verdict) -> Report {
    match verdict {
        Verdict::Refused(_) => Report::new("refusal", "that the reason is true, or that the evidence does not exist"),
        Verdict::Verified(evidence) if evidence.records().is_empty() => Report::new(
            if evidence.envelope().derivation().is_some() { "history card" } else { "checkpoints" },
            "what the log holds, that everything was recorded, or that its owner keeps no second log",
        ),
        Verdict::Verified(_) => Report::new("records", "that a record is true, or that no other record matches"),
        _ => Report::new("reply", "that what the responder says is true"),
    }
}

fn verified(report: &mut Report, evidence: &Evidence, earlier: Option<&Head>) {
    let (anchor, records) = (evidence.anchor(), evidence.records());
    let log = format!("{} leaves of {:?}, signed at {}", anchor.size().leaves(), anchor.log_id(), anchor.issued_at());
    let checkpoints = evidence.checkpoints().count();
    let detail = match (records, evidence.envelope().subject()) {
        ([], _) => format!("{} in one append-only chain, up to {log}", count(checkpoints, "checkpoint")),
        ([only], Subject::Record(_)) => format!("the record is at position {} among {log}", only.leaf_index + 1),
        _ => format!("{} proved to be among {log}", count(records.len(), "line")),
    };
    report.check(ARTIFACT, Status::Passed, detail);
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
    report.head = Some(anchor.clone().into());
}

fn envelope_facts(report: &mut Report, envelope: &Envelope) {
    report.fact("asked_for", envelope.subject());
    report.fact("derivation", envelope.derivation());
    report.fact("anchor", envelope.served_under());
    report.fact("artifact_digest", envelope.artifact_digest());
    report.fact("issued_at", envelope.issued_at());
}
