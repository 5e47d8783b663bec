//! Checks a reply, and decides what to seal about it.

use std::slice;

use hindlog_evidence_request::{self as request, Carried, Encoding, Evidence, Finding, Reply, State, Verdict};
use hindlog_local_log::{Checkpoint, Continuity, Head};
use hindlog_verify::{CheckName, Demands, PinnedWitness, Status, VerifyReport, reply};
use hindlog_wire::{Digest, hex};

use crate::exchange::{Conflict, Ending};

/// Far longer than an honest commitment, and short enough to seal.
const MAX_COMMITMENT_BYTES: usize = 16 << 10;

/// A checked reply.
pub(super) struct Judged {
    pub report: VerifyReport,
    /// What to seal about the reply.
    pub ending: Ending,
    /// Whether the reply is the responder's own, so that it ends the request.
    pub closes_request: bool,
}

/// Checks a reply, and compares it with `last_seen`, the checkpoints that this responder showed before.
pub(super) fn judge(read: Reply, reply: &Carried, mut demands: Demands, last_seen: &[Head]) -> Judged {
    let (checked, receipt_faults) = check(read, reply, &mut demands);
    let is_of_other_log = matches!((&checked.verdict, &demands.earlier),
        (Verdict::Verified(evidence), Some(earlier)) if evidence.extends(earlier) == Continuity::OtherLog);
    if is_of_other_log {
        demands.earlier = None;
    }
    let mut report = reply::describe(&checked, &demands);
    let mut ending = ending_of(&checked.verdict, last_seen, &mut report);
    ending.reply_digest = Some(Digest::of(reply.bytes()));

    // These may be the doing of the asker or of a proxy, so they fail the report but are not sealed against the responder.
    if is_of_other_log {
        report.check_continuity(CheckName::Since, Continuity::OtherLog);
    }
    for fault in receipt_faults {
        report.check(CheckName::Witness, Status::Failed, fault);
    }
    Judged { report, ending, closes_request: checked.closes_request() }
}

/// Runs the draft's checks, and returns apart the faults in receipts that the responder did not sign for: a receipt
/// beside the artifact, which anyone on the way can add, and one that fails only under the key that was given for its
/// witness. The rest of the reply is still judged, without those receipts and witnesses.
fn check(read: Reply, reply: &Carried, demands: &mut Demands) -> (request::Report, Vec<String>) {
    let checked = reply::check(read, demands);
    if bad_receipt(&checked).is_none() {
        return (checked, Vec::new());
    }
    let check_with = |read: &Reply, witnesses: &[PinnedWitness]| {
        let mut demands = demands.clone();
        demands.witnesses = witnesses.into();
        reply::check(read.clone(), &demands)
    };
    let mut read = Reply::read(reply.bytes(), Encoding::of(reply.bytes()));
    let mut faults = Vec::new();
    if let Some(fault) = bad_receipt(&check_with(&read, &[])) {
        read = read.without_receipts();
        if bad_receipt(&check_with(&read, &[])).is_some() {
            return (checked, Vec::new());
        }
        faults.push(format!("{fault}; the responder does not sign this part, so it may have been changed on the way"));
    }
    let is_mismatched = |witness: &PinnedWitness| bad_receipt(&check_with(&read, slice::from_ref(witness))).is_some();
    let (mismatched, others): (Vec<_>, Vec<_>) = demands.witnesses.iter().cloned().partition(is_mismatched);
    for witness in mismatched {
        faults.push(format!("{}: its receipt is false, or the key given is not its key", witness.url));
    }
    let checked = check_with(&read, &others);
    demands.witnesses = others;
    (checked, faults)
}

fn bad_receipt(checked: &request::Report) -> Option<String> {
    match &checked.verdict {
        Verdict::Failed(failure) if failure.finding == Finding::ReceiptInvalid => Some(failure.detail.to_string()),
        _ => None,
    }
}

fn ending_of(verdict: &Verdict, last_seen: &[Head], report: &mut VerifyReport) -> Ending {
    let mut ending = Ending::new(report.facts.state.unwrap_or(State::Pending));
    match verdict {
        Verdict::Refused(refusal) => {
            ending.reason = Some(refusal.reason);
            ending.retention = report.facts.retention;
        }
        Verdict::Failed(failure) => ending.finding = Some(failure.finding.to_string()),
        Verdict::Verified(evidence) => {
            compare_with_last_seen(evidence, last_seen, report, &mut ending);
            if let Some(Ok(commitment)) = evidence.envelope().commitment()
                && commitment.members().to_string().len() <= MAX_COMMITMENT_BYTES
            {
                ending.commitment = Some(commitment.members().clone().into());
            }
        }
        Verdict::Unchecked(..) | Verdict::NoResponse => {}
    }
    if !report.ok() && matches!(verdict, Verdict::Verified(_) | Verdict::Unchecked(..)) {
        ending.outcome = State::ArtifactVerificationFailed;
        ending.checkpoint = None;
        let failed_check = report.checks.iter().find(|check| check.status == Status::Failed);
        ending.finding = match &report.facts.continuity {
            None | Some(Continuity::Extends) => failed_check.map(|check| check.name.to_string()),
            Some(conflict) => Some(conflict.code().into()),
        };
    }
    ending
}

fn compare_with_last_seen(evidence: &Evidence, last_seen: &[Head], report: &mut VerifyReport, ending: &mut Ending) {
    let in_hex = |checkpoint: &Checkpoint| hex::encode(checkpoint.bytes());
    let anchor = evidence.anchor();
    let mut comparisons = last_seen.iter().map(|head| (head, evidence.extends(head)));
    let Some((head, continuity)) = comparisons.find(|(_, continuity)| *continuity != Continuity::OtherLog) else {
        if !last_seen.is_empty() {
            report.check(CheckName::LastSeen, Status::Incomplete, "this key answered for another log before");
        }
        ending.checkpoint = Some(in_hex(anchor));
        return;
    };
    let contradicting = match &continuity {
        Continuity::Fork(later) => later.cose.as_ref(),
        Continuity::Rollback => Some(anchor),
        _ => None,
    };
    if let (Some(earlier), Some(later)) = (&head.cose, contradicting) {
        ending.conflict = Some(Conflict { earlier: in_hex(earlier), later: in_hex(later) });
    }
    if continuity == Continuity::Extends {
        ending.checkpoint = Some(in_hex(anchor));
    }
    if continuity == Continuity::Undetermined && anchor.size() < head.state.size {
        report.check(CheckName::LastSeen, Status::NotChecked, "the pinned checkpoint is older than the last one seen");
    } else {
        report.check_continuity(CheckName::LastSeen, continuity);
    }
}
