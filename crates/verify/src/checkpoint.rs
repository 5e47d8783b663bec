//! Checkpoints without their log: one COSE statement, or the lines of a `checkpoints.jsonl`.

use hindlog_capsule::class1::Severity;
use hindlog_local_log::{Checkpoint, CheckpointLine, Head, TimingWarning};

use crate::demands::Demands;
use crate::facts::LogFacts;
use crate::input::{Document, InputError};
use crate::report::{CheckName, Kind, Status, VerifyFinding, VerifyReport};
use crate::witness;

pub(crate) fn cose(bytes: &[u8], demands: &Demands) -> VerifyReport {
    let mut report = VerifyReport::new(Kind::Checkpoint);
    match Checkpoint::verify(bytes, None) {
        Ok(checkpoint) => {
            let form = checkpoint.form();
            report.check(CheckName::Checkpoint, Status::Passed, format!("a valid checkpoint in the {form} form"));
            report.facts.log = Some(LogFacts { form: Some(form), ..facts_of_statement(&checkpoint) });
            conclude(&mut report, vec![Head::from(checkpoint)], demands);
        }
        Err(error) => {
            report.check(CheckName::Checkpoint, Status::Failed, error.to_string());
        }
    }
    report
}

pub(crate) fn lines(
    documents: impl Iterator<Item = Result<Document, InputError>>,
    demands: &Demands,
) -> Result<VerifyReport, InputError> {
    let mut report = VerifyReport::new(Kind::CheckpointLines);
    let mut chain: Vec<CheckpointLine> = Vec::new();
    for document in documents {
        let document = document?;
        match next_in_chain(&document.bytes, chain.last()) {
            Ok(line) => {
                if let Some(late) = chain.last().and_then(|last| line.cose()?.lateness_after(last.cose()?)) {
                    let detail = format_args!("{}: {late}", document.place);
                    report.findings.push(VerifyFinding::new(Severity::Warning, TimingWarning::LATE_CODE, detail));
                }
                chain.push(line);
            }
            Err(cause) => {
                report.check(CheckName::Checkpoints, Status::Failed, format!("{}: {cause}", document.place));
                return Ok(report);
            }
        }
    }
    let linked = format!("{} signed, each naming the one before it", chain.len());
    report.check(CheckName::Checkpoints, Status::Passed, linked);
    if chain.iter().skip(1).any(|line| line.cose().is_none()) {
        let unproved = "a line has no `checkpoint_cose`, so nothing proves its growth";
        report.check(CheckName::Consistency, Status::Incomplete, unproved);
    }
    witness::check_stamps(&mut report, &chain, demands);
    let heads: Vec<Head> = chain.into_iter().map(Head::from).collect();
    report.facts.log = heads.last().map(|last| LogFacts { checkpoints: Some(heads.len()), ..facts_of(last) });
    conclude(&mut report, heads, demands);
    Ok(report)
}

fn next_in_chain(
    bytes: &[u8],
    previous: Option<&CheckpointLine>,
) -> Result<CheckpointLine, Box<dyn std::error::Error>> {
    let line = CheckpointLine::parse(bytes)?;
    if let Some(previous) = previous {
        line.record().body().follows(previous.record().body())?;
    }
    Ok(line)
}

/// Checks a chain of checkpoints against the earlier checkpoint and the trusted keys.
pub(crate) fn conclude(report: &mut VerifyReport, mut chain: Vec<Head>, demands: &Demands) {
    if let Some(earlier) = &demands.earlier {
        report.check_continuity(CheckName::Since, earlier.continuity(&chain));
    }
    if let Some(last) = chain.pop() {
        report.check_signers(&[last.state.key], &demands.keys);
        report.head = Some(last);
    }
}

/// Marks each demand that needs a checkpoint as incomplete, for evidence that holds none. `detail` says so to the reader.
pub(crate) fn note_absent(report: &mut VerifyReport, demands: &Demands, detail: &str) {
    if demands.earlier.is_some() {
        report.check(CheckName::Since, Status::Incomplete, detail);
    }
    if !demands.witnesses.is_empty() {
        report.check(CheckName::Witness, Status::Incomplete, detail);
    }
}

pub(crate) fn facts_of_statement(checkpoint: &Checkpoint) -> LogFacts {
    LogFacts { anchor: Some(checkpoint.digest()), ..facts_of(&checkpoint.clone().into()) }
}

fn facts_of(head: &Head) -> LogFacts {
    LogFacts {
        log_id: head.state.log_id.clone(),
        leaves: head.state.size.leaves(),
        checkpoints: None,
        anchor: None,
        issued_at: Some(head.state.timestamp.clone()),
        form: None,
    }
}
