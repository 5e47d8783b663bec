//! A proof of a HALO level, as a file or as the answer to a request.

use hindlog_evidence_request::{self as request, DerivationId, Envelope, Evidence, State, Trust, Verdict};
use hindlog_halo_analysis::sealed::{self, ProofError, ProofFile, Proven, VerifiedLevel, level_definition};
use hindlog_wire::Digest;
use hindlog_wire::json::{self, Value};

use crate::checkpoint;
use crate::demands::Demands;
use crate::facts::LevelFacts;
use crate::report::{CheckName, Kind, Status, VerifyReport};
use crate::text::count;

pub(crate) fn file(file: &Value, demands: &Demands) -> VerifyReport {
    let mut report = VerifyReport::new(Kind::LevelProof);
    let proof = match ProofFile::read(file) {
        Ok(proof) => proof,
        Err(error) => {
            report.check(CheckName::Inclusion, Status::Failed, error.to_string());
            return report;
        }
    };
    let anchor = proof.checkpoint();
    let records = count(proof.records().len(), "record");
    let detail = format!("{records} proved to be among {} leaves of {:?}", anchor.size().leaves(), anchor.log_id());
    report.check(CheckName::Inclusion, Status::Passed, detail);
    describe(&mut report, proof.verify_level());
    report.facts.log = Some(checkpoint::facts_of_statement(anchor));
    checkpoint::conclude(&mut report, vec![anchor.clone().into()], demands);
    report
}

/// Returns the derivation that a reply answers, if that is the level of the agent whom the artifact names.
pub(crate) fn answered_by(envelope: &Envelope) -> Option<Digest> {
    let Some(&DerivationId::Definition(id)) = envelope.derivation() else { return None };
    let artifact = json::parse(envelope.artifact()).ok()?;
    (level_definition(artifact["agent"]["value"].as_str()?) == id).then_some(id)
}

/// Checks the records of a level's reply. The draft's checks leave the artifact of every derivation unchecked.
pub(crate) fn with_proven_records(mut checked: request::Report, trust: &Trust) -> request::Report {
    checked.verdict = match checked.verdict {
        Verdict::Unchecked(envelope, _) if answered_by(&envelope).is_some() => match envelope.proven_records(trust) {
            Ok(evidence) => Verdict::Verified(evidence.into()),
            Err(failure) => Verdict::Failed(failure),
        },
        verdict => verdict,
    };
    checked
}

/// If the reply claims a level, computes that level again from the reply's records.
pub(crate) fn recompute_reply(report: &mut VerifyReport, evidence: &Evidence) {
    let Some(derivation) = answered_by(evidence.envelope()) else { return };
    let records = evidence.records().iter().map(|record| Proven {
        position: record.leaf_index + 1,
        id: record.digest,
        // A body that is not JSON is no event, and the level check reports it as such.
        capsule: json::parse(&record.body).unwrap_or(Value::Null),
    });
    describe(report, sealed::verify_level(evidence.members(), Some(derivation), &records.collect::<Vec<_>>()));
    if !report.ok() {
        report.facts.state = Some(State::ArtifactVerificationFailed);
    }
}

fn events_passed(report: &mut VerifyReport, agent: &str) {
    let detail = format!("all are events of {agent:?}, and their links point backwards");
    report.check(CheckName::Events, Status::Passed, detail);
}

fn describe(report: &mut VerifyReport, result: Result<VerifiedLevel, ProofError>) {
    let verified = match result {
        Ok(verified) => verified,
        Err(error) => {
            if let ProofError::WrongLevel { agent, .. } = &error {
                events_passed(report, agent);
            }
            let name = match error.check() {
                sealed::Check::Inclusion => CheckName::Inclusion,
                sealed::Check::Events => CheckName::Events,
                sealed::Check::Level => CheckName::Level,
            };
            report.check(name, Status::Failed, error.to_string());
            return;
        }
    };
    let paths = verified.describe_paths();
    let VerifiedLevel { agent, level, events, imported, telemetry, .. } = verified;
    events_passed(report, &agent);
    report.check(CheckName::Level, Status::Passed, format!("{level} ({}), by {paths}", level.name()));
    for (name, ids, remark) in [
        (CheckName::Imported, &imported, "imported, so sealed after the fact and not as it happened"),
        (CheckName::Telemetry, &telemetry, "derived from telemetry, and not logged by the agent"),
    ] {
        if !ids.is_empty() {
            let ids = ids.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
            report.check(name, Status::NotChecked, format!("{ids}: {remark}"));
        }
    }
    report.facts.level = Some(LevelFacts { agent, level, events, imported, telemetry });
}
