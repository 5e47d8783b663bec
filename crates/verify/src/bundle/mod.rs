//! An Evidence Bundle. The draft's verdict is reported as it is. The report's own result also demands trusted keys and
//! a proof for every record, and does not demand that the records are a whole interval.

mod findings;
mod openings;

use std::collections::{BTreeMap, HashMap};

use hindlog_capsule::class1::{self, Severity};
use hindlog_capsule::disclosure::Code as Comparison;
use hindlog_evidence_bundle::{Claim, ClaimName, ClaimStatus, Code, Policy, Report};
use hindlog_local_log::Head;
use hindlog_wire::json::Value;

pub use self::openings::Openings;
use crate::contents::ShownRecord;
use crate::demands::Demands;
use crate::facts::BundleFacts;
use crate::report::{CheckName, Kind, Status, VerifyFinding, VerifyReport};
use crate::text::count;
use crate::{checkpoint, record, witness};

/// How many peers a check's detail names.
const PEERS_NAMED: usize = 5;

pub(crate) fn check(bundle: &Value, demands: &Demands) -> VerifyReport {
    let witnesses = demands.witnesses.iter().map(|witness| (witness.url.clone(), witness.key)).collect();
    let checked = hindlog_evidence_bundle::verify(bundle, &Policy { require_signatures: false, witnesses });
    let mut report = VerifyReport::new(Kind::Bundle);
    let mut shown = contents(&checked);
    if checked.is_empty_history() {
        let detail = "the sender states that it has no records. Nobody signs that statement, so it proves nothing";
        report.check(CheckName::Records, Status::Failed, detail);
    } else {
        for (name, claim) in &checked.claims {
            check_claim(&mut report, &checked, *name, claim);
        }
    }
    if !checked.records.is_empty() {
        check_unproved(&mut report, &checked);
        check_openings(&mut report, &checked, &mut shown);
        check_log(&mut report, &checked, demands);
        report.check_signers(&checked.signers(), &demands.keys);
    }
    if report.ok() {
        add_remarks(&mut report, &checked);
    }
    report.facts.contents = shown;
    report.facts.bundle = Some(BundleFacts {
        verdict: checked.verdict(),
        bundle_digest: checked.digest,
        records: checked.records.len(),
        signer_matches_checkpoint: checked.signer_matches_checkpoint(),
        claims: checked.claims,
        witnesses: checked.witnesses,
    });
    report
}

fn contents(checked: &Report<'_>) -> Vec<ShownRecord> {
    let mut shown = Vec::with_capacity(checked.records.len());
    let mut sound = HashMap::new();
    for record in &checked.records {
        if record.id.is_some() {
            sound.insert(record.stated_id, shown.len());
        }
        shown.push(ShownRecord { position: record.seq, ..ShownRecord::of(record.value) });
    }
    for payload in checked.disclosed.iter().filter(|payload| payload.result == Some(Comparison::Match)) {
        if let (Some(&index), Ok(field)) = (sound.get(payload.id), payload.name.parse()) {
            shown[index].reveal(field, &checked.bundle["disclosures"][payload.id][payload.name]);
        }
    }
    shown
}

fn check_claim(report: &mut VerifyReport, checked: &Report<'_>, name: ClaimName, claim: &Claim) {
    let check = match name {
        ClaimName::Records => CheckName::Records,
        ClaimName::Signatures => CheckName::Signature,
        ClaimName::GraphClosure => CheckName::Citations,
        ClaimName::Checkpoint => CheckName::Checkpoint,
        ClaimName::IntervalCoverage => CheckName::Selection,
        ClaimName::PerRecordMembership => CheckName::Inclusion,
        ClaimName::Disclosures => CheckName::Disclosed,
    };
    if claim.failed() {
        fail(report, checked, check, claim);
    } else {
        let (status, detail) = describe(checked, name, claim);
        report.check(check, status, detail);
    }
}

fn fail(report: &mut VerifyReport, checked: &Report<'_>, name: CheckName, claim: &Claim) {
    let faults = claim.findings.iter().filter(|finding| finding.code != Code::ProducerSignatureUnclaimed);
    let faults: Vec<_> = faults.map(|finding| findings::of_claim(checked.bundle, finding)).collect();
    report.fail_with(name, faults);
}

/// Describes a claim that did not fail.
fn describe(checked: &Report<'_>, name: ClaimName, claim: &Claim) -> (Status, String) {
    let passed = claim.status == ClaimStatus::Pass;
    let reason = || claim.findings.first().map(|finding| finding.code.to_string()).unwrap_or_default();
    let records = count(checked.records.len(), "record");
    match (name, &checked.checkpoint) {
        (ClaimName::Records, _) => (Status::Passed, format!("{records}, each with the id that its content gives")),
        (ClaimName::Signatures, _) if passed => (Status::Passed, "each record's signature verifies".into()),
        (ClaimName::Signatures, _) => {
            (Status::NotChecked, format!("{} without a signature", count(claim.findings.len(), "record")))
        }
        (ClaimName::GraphClosure, _) => {
            let stated = if passed { "nothing is missing to the stated depth".into() } else { reason() };
            (
                Status::NotChecked,
                format!("{stated}, but nobody signs the bundle's root, depth or list of missing records"),
            )
        }
        (ClaimName::Checkpoint, Some(signed)) => {
            let leaves = signed.size().leaves();
            (Status::Passed, format!("{leaves} leaves of {:?}, signed at {}", signed.log_id(), signed.issued_at()))
        }
        (ClaimName::Checkpoint, None) => (Status::Incomplete, reason()),
        (ClaimName::IntervalCoverage, _) if passed => {
            let [first, last] = ["first_seq", "last_seq"].map(|end| &checked.bundle["completeness_certificate"][end]);
            (Status::Passed, format!("the log's entries {first} to {last} are proved; the sender chose that interval"))
        }
        (ClaimName::IntervalCoverage, _) => (
            Status::NotChecked,
            "the selection is the sender's: the log may hold other records of the same kind".into(),
        ),
        (ClaimName::PerRecordMembership, _) => {
            match checked.records.iter().filter(|record| record.seq.is_none()).count() {
                0 => (Status::Passed, format!("{records} proved to be under the checkpoint")),
                unproved if passed => {
                    (Status::Incomplete, format!("{unproved} of {records} not proved to be in the log"))
                }
                _ => (Status::Incomplete, reason()),
            }
        }
        (ClaimName::Disclosures, _) => {
            let revealed = checked.disclosed.iter().filter(|payload| payload.result.is_some()).count();
            let withheld = checked.disclosed.len() - revealed;
            (Status::Passed, format!("{} as committed to, {withheld} withheld", count(revealed, "payload")))
        }
    }
}

/// The draft withholds its judgment of proofs whose `selection` it does not know. Nobody signs that member, so changing
/// it must not excuse a false proof, or let a record that nothing vouches for stand beside signed ones.
fn check_unproved(report: &mut VerifyReport, checked: &Report<'_>) {
    let membership = checked.claims.get(&ClaimName::PerRecordMembership);
    if membership.is_none_or(|claim| claim.status != ClaimStatus::Withheld) || checked.signers().is_empty() {
        return;
    }
    let mut faults = Vec::new();
    for record in checked.records.iter().filter(|record| record.authorship.signer().is_none()) {
        let detail = "it is neither signed nor proved to be in the log, so anyone could have added it";
        faults.push(findings::of_record(checked.bundle, record.stated_id, "record_unvouched", detail));
    }
    faults.extend(checked.false_proofs().iter().map(|finding| findings::of_claim(checked.bundle, finding)));
    if !faults.is_empty() {
        report.checks.retain(|check| check.name != CheckName::Inclusion);
        report.fail_with(CheckName::Inclusion, faults);
    }
}

fn check_openings(report: &mut VerifyReport, checked: &Report<'_>, shown: &mut [ShownRecord]) {
    let faults = openings::check(checked, shown);
    if !faults.is_empty() {
        let faults = faults.iter().map(|(id, fault)| findings::of_record(checked.bundle, id, "opening_invalid", fault));
        return report.fail_with(CheckName::Opening, faults.collect());
    }
    let mut peers = BTreeMap::new();
    for peer in shown.iter().filter_map(|record| record.peer.as_ref()) {
        *peers.entry(peer).or_insert(0) += 1;
    }
    let named =
        peers.iter().take(PEERS_NAMED).map(|(peer, records)| format!("{peer:?} in {}", count(records, "record")));
    let mut named: Vec<_> = named.collect();
    if peers.len() > PEERS_NAMED {
        named.push(format!("and {} more", peers.len() - PEERS_NAMED));
    }
    if !named.is_empty() {
        report.check(CheckName::Opening, Status::Passed, format!("the committed peer is {}", named.join(", ")));
    }
    let verdicts: usize = shown.iter().filter_map(|record| Some(record.choice.as_ref()?.verdicts.len())).sum();
    if verdicts > 0 {
        let detail = format!("{}, cited by a block and validly signed", count(verdicts, "verdict"));
        report.check(CheckName::Verdicts, Status::Passed, detail);
        report.check(CheckName::Verdicts, Status::NotChecked, "whose keys signed the verdicts, or that they are right");
    }
}

/// Applies the demands that concern the checkpoint.
fn check_log(report: &mut VerifyReport, checked: &Report<'_>, demands: &Demands) {
    let Some(signed) = &checked.checkpoint else {
        checkpoint::note_absent(report, demands, "the bundle holds no verified checkpoint to check this with");
        return;
    };
    if checked.witnesses.failed() {
        fail(report, checked, CheckName::Witness, &checked.witnesses);
    } else if !demands.witnesses.is_empty() {
        let body = signed.record_body();
        let seen_by = |pinned: &_| witness::seen_in(&checked.stamps, &body, pinned).unwrap_or(witness::Seen::Nothing);
        witness::check(report, signed.size().leaves(), demands, seen_by);
    } else if let Some(stamp) = checked.stamps.last() {
        witness::note_unchecked_receipt(report, &stamp.ts_url);
    }
    let head = Head::from(signed.clone());
    if let Some(earlier) = &demands.earlier {
        report.check_continuity(CheckName::Since, earlier.continuity(std::slice::from_ref(&head)));
    }
    report.facts.log = Some(checkpoint::facts_of_statement(signed));
    report.head = Some(head);
}

fn add_remarks(report: &mut VerifyReport, checked: &Report<'_>) {
    let remarks = checked.remarks();
    report.findings.extend(remarks.iter().map(|remark| VerifyFinding::new(Severity::Warning, remark.code(), remark)));
    let may_declare =
        |capsule: &Value| ["provenance_mode", "references"].iter().any(|name| capsule.get(name).is_some());
    for carried in checked.records.iter().filter(|carried| may_declare(carried.value)) {
        for note in record::declarations(&class1::verify(carried.value)) {
            let detail = format!("record {:.12}: {}", carried.stated_id, note.detail);
            report.findings.push(VerifyFinding { position: carried.seq, detail, ..note });
        }
    }
    for kind in checked.other_extensions().filter(|kind| *kind != Openings::KIND) {
        let detail = format!("the extension {kind:.80} is not read, so anyone could have added it");
        report.findings.push(VerifyFinding::new(Severity::Warning, "extension_unverified", detail));
    }
}
