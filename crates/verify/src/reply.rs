//! A reply to a request for evidence, alone or saved with its request.

use std::collections::HashMap;

use hindlog_evidence_request::{
    self as request, Encoding, Envelope, Evidence, Exchange, MessageType, Property, ReceiptStatus, Refusal, Reply,
    RequestMessage, Retention, State, Subject, Verdict,
};
use hindlog_wire::PublicKey;
use hindlog_wire::json::Value;

use crate::demands::Demands;
use crate::facts::{EnvelopeFacts, LogFacts, ProvenLine, RefusalFacts};
use crate::report::{CheckName, Kind, Missing, Status, VerifyReport};
use crate::text::count;
use crate::witness::{self, Seen};
use crate::{checkpoint, level, retention};

/// Runs the draft's checks on a reply. If the reply holds a HALO level, its records are checked too.
pub fn check(reply: Reply, demands: &Demands) -> request::Report {
    let trust = demands.trust();
    level::with_proven_records(reply.check(demands.request.as_ref(), &trust), &trust)
}

/// Turns the result of [`check`] into a report, and applies the demands that the draft's checks do not cover.
pub fn describe(checked: &request::Report, demands: &Demands) -> VerifyReport {
    let mut report = VerifyReport::new(kind_of(&checked.verdict));
    report.facts.state = match checked.state() {
        // An artifact is called verified only under a trusted key.
        Some(State::ArtifactVerified) if !checked.key_trusted() => Some(State::ArtifactUnchecked),
        state => state,
    };
    report.facts.properties = Some(checked.properties.clone());
    if checked.message_type == MessageType::NotAResponse {
        report.check(CheckName::Reply, Status::Failed, "the message is neither an envelope nor a refusal");
        return report;
    }
    if let Some(signer) = checked.signer {
        report.check_signers(&[signer], &demands.keys);
    } else {
        report.check(CheckName::Signer, Status::Failed, "its signature does not verify");
    }
    check_binding(&mut report, checked.properties.get(Property::RequestBinding), demands.request.as_ref());
    match &checked.verdict {
        Verdict::Verified(evidence) => describe_evidence(&mut report, evidence, demands),
        Verdict::Unchecked(envelope, why) => {
            report.facts.envelope = Some(envelope_facts(envelope));
            report.check(CheckName::Artifact, Status::Incomplete, format!("only the responder's word: {}", why.detail));
        }
        Verdict::Refused(refusal) => describe_refusal(&mut report, refusal, checked.signer, demands),
        Verdict::Failed(failure) => {
            report.facts.finding = Some(failure.finding);
            report.check(CheckName::Reply, Status::Failed, format!("{} [{}]", failure.detail, failure.finding));
        }
        Verdict::NoResponse => {}
    }
    if report.ok() && report.head.is_none() {
        checkpoint::note_absent(&mut report, demands, "the reply holds no checkpoint to check this with");
    }
    report
}

pub(crate) fn alone(bytes: &[u8], demands: &Demands) -> VerifyReport {
    describe(&check(Reply::read(bytes, Encoding::of(bytes)), demands), demands)
}

/// Checks a reply that was saved with its request. Returns `None` if `file` is no such pair.
pub(crate) fn saved(file: &Value, demands: &Demands) -> Option<VerifyReport> {
    let exchange = Exchange::from_value(file)?;
    if demands.request.is_some() {
        return Some(alone(exchange.reply.bytes(), demands));
    }
    let trust = demands.trust();
    let checked = level::with_proven_records(exchange.check(&trust), &trust);
    Some(describe(&checked, &Demands { request: Some(exchange.request_message()), ..demands.clone() }))
}

fn kind_of(verdict: &Verdict) -> Kind {
    match verdict {
        Verdict::Refused(_) => Kind::Refusal,
        Verdict::Verified(evidence) if level::answered_by(evidence.envelope()).is_some() => Kind::LevelProof,
        Verdict::Verified(evidence) if !evidence.records().is_empty() => Kind::Records,
        Verdict::Verified(evidence) if evidence.envelope().derivation().is_some() => Kind::HistoryCard,
        Verdict::Verified(_) => Kind::CheckpointList,
        _ => Kind::Reply,
    }
}

fn check_binding(report: &mut VerifyReport, binding: request::Status, request: Option<&RequestMessage>) {
    let (status, detail) = match (binding, request) {
        (request::Status::Pass, _) => (Status::Passed, "it is bound to the request's exact bytes"),
        (request::Status::NotChecked, Some(request)) if request.members().is_none() => {
            (Status::Failed, "the request given is not a JSON object or a CBOR map")
        }
        (request::Status::NotChecked, Some(_)) => (Status::NotChecked, "the reply is under another profile"),
        (request::Status::NotChecked, None) => {
            (Status::NotChecked, "binding was not checked, so this may be an old reply")
        }
        _ => (Status::Failed, "it answers other bytes than the request's; even white space and line ends count"),
    };
    let check = report.check(CheckName::Request, status, detail);
    if status == Status::NotChecked && request.is_none() {
        check.missing = Some(Missing::Request);
    }
}

fn describe_refusal(report: &mut VerifyReport, refusal: &Refusal, signer: Option<PublicKey>, demands: &Demands) {
    let Refusal { reason, issued_at, .. } = *refusal;
    report.facts.refusal = Some(RefusalFacts { reason, issued_at });
    report.check(CheckName::Refusal, Status::Passed, format!("refused at {issued_at}: {reason}"));

    let Some(commitment) = &demands.commitment else { return };
    let promise = commitment.promise();
    let request = demands.request.as_ref().and_then(|request| request.parse().ok());
    if signer == Some(commitment.signer()) && request.is_some_and(|request| request.subject == promise.subject) {
        retention::check_meaning(report, Retention::of_refusal(reason, issued_at, Some(promise.until)), commitment);
    } else {
        let unrelated = "the commitment is not shown to be this responder's, for the subject of this request";
        report.check(CheckName::Retention, Status::Incomplete, unrelated);
    }
}

fn describe_evidence(report: &mut VerifyReport, evidence: &Evidence, demands: &Demands) {
    let anchor = evidence.anchor();
    let leaves = anchor.size().leaves();
    let checkpoints = evidence.checkpoints().count();
    let log = format!("{leaves} leaves of {:?}, signed at {}", anchor.log_id(), anchor.issued_at());
    let detail = match (evidence.records(), evidence.envelope().subject()) {
        ([], _) => format!("{} in one append-only chain, up to {log}", count(checkpoints, "checkpoint")),
        ([only], Subject::Record(_)) => format!("the record is at position {} among {log}", only.leaf_index + 1),
        (records, _) => format!("{} proved to be among {log}", count(records.len(), "line")),
    };
    report.check(CheckName::Artifact, Status::Passed, detail);
    level::recompute_reply(report, evidence);

    report.facts.envelope = Some(envelope_facts(evidence.envelope()));
    report.facts.log = Some(LogFacts {
        log_id: anchor.log_id().into(),
        leaves,
        checkpoints: Some(checkpoints),
        anchor: None,
        issued_at: None,
        form: None,
    });
    for record in evidence.records() {
        let body = String::from_utf8_lossy(&record.body).into();
        report.facts.proven.push(ProvenLine { seq: record.leaf_index + 1, id: record.digest, body });
    }
    if let Some(earlier) = &demands.earlier {
        report.check_continuity(CheckName::Since, evidence.extends(earlier));
    }
    check_receipts(report, evidence, demands);
    if let Some(Ok(commitment)) = evidence.envelope().commitment() {
        retention::describe(report, commitment);
    }
    report.head = Some(anchor.clone().into());
}

fn check_receipts(report: &mut VerifyReport, evidence: &Evidence, demands: &Demands) {
    let leaves_of: HashMap<_, _> =
        evidence.checkpoints().map(|checkpoint| (checkpoint.digest(), checkpoint.size().leaves())).collect();
    witness::check(report, evidence.anchor().size().leaves(), demands, |witness| {
        let receipts = evidence.receipts().iter().filter(|receipt| witness.is_named_by(&receipt.witness));
        let verified = receipts.filter(|receipt| receipt.status == ReceiptStatus::Verified);
        let sized = verified.filter_map(|receipt| Some((*leaves_of.get(&receipt.checkpoint)?, receipt.continuity)));
        match sized.max() {
            Some((leaves, true)) => Seen::Leaves(leaves),
            Some((_, false)) => Seen::Registered,
            None => Seen::Nothing,
        }
    });
    if demands.witnesses.is_empty()
        && let Some(receipt) = evidence.receipts().last()
    {
        witness::note_unchecked_receipt(report, &receipt.witness);
    }
}

fn envelope_facts(envelope: &Envelope) -> EnvelopeFacts {
    EnvelopeFacts {
        asked_for: envelope.subject().clone(),
        derivation: envelope.derivation().cloned(),
        anchor: envelope.served_under(),
        artifact_digest: envelope.artifact_digest(),
        issued_at: envelope.issued_at(),
    }
}
