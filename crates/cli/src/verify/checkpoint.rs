//! Checkpoints without their log: one COSE statement, or the lines of a `checkpoints.jsonl`.

use hindlog_local_log::{Checkpoint, CheckpointLine, Relation};

use super::{Head, Options, Report, SINCE, Status};
use crate::Result;
use crate::input::Documents;

const DOES_NOT_SHOW: &str = "what the log holds, or that its owner keeps no second log";

pub(super) fn cose(bytes: &[u8], options: &Options, earlier: Option<&Head>) -> Report {
    let mut report = Report::new("checkpoint", DOES_NOT_SHOW);
    match Checkpoint::verify(bytes, None) {
        Ok(checkpoint) => {
            report.check("checkpoint", Status::Passed, format!("a valid checkpoint in the {} form", checkpoint.form()));
            report.fact("form", checkpoint.form());
            report.fact("anchor", checkpoint.digest());
            conclude(&mut report, vec![Head::from(checkpoint)], options, earlier);
        }
        Err(error) => report.check("checkpoint", Status::Failed, error.to_string()),
    }
    report
}

pub(super) fn lines(documents: Documents, options: &Options, earlier: Option<&Head>) -> Result<Report> {
    let mut report = Report::new("checkpoints", DOES_NOT_SHOW);
    let mut chain: Vec<Head> = Vec::new();
    for document in documents {
        let document = document?;
        let next = CheckpointLine::parse(&document.bytes).map_err(|error| error.to_string()).and_then(|line| {
            let link = chain.last().map_or(Ok(()), |last| line.record().body().follows(&last.state));
            link.map(|()| Head::from(line)).map_err(|error| error.to_string())
        });
        match next {
            Ok(head) => chain.push(head),
            Err(cause) => {
                report.check("checkpoints", Status::Failed, format!("{}: {cause}", document.place));
                return Ok(report);
            }
        }
    }
    report.check("checkpoints", Status::Passed, format!("{} signed, each naming the one before it", chain.len()));
    if chain.iter().skip(1).any(|head| head.cose.is_none()) {
        report.check(
            "consistency",
            Status::Incomplete,
            "a line has no `checkpoint_cose`, so nothing proves its growth",
        );
    }
    report.fact("checkpoints", chain.len());
    conclude(&mut report, chain, options, earlier);
    Ok(report)
}

fn conclude(report: &mut Report, mut chain: Vec<Head>, options: &Options, earlier: Option<&Head>) {
    if let Some(earlier) = earlier {
        let (status, detail) = extends(&chain, earlier);
        report.check(SINCE, status, detail);
    }
    let Some(last) = chain.pop() else { return };
    report.check_signers(&[last.state.key], &options.keys);
    report.fact("log_id", &last.state.log_id);
    report.fact("leaves", last.state.size.leaves());
    report.fact("issued_at", &last.state.timestamp);
    report.head = Some(last);
}

/// Whether an unbroken chain passes through the earlier state.
fn extends(chain: &[Head], earlier: &Head) -> (Status, &'static str) {
    let old = &earlier.state;
    let stated = chain
        .iter()
        .flat_map(|Head { state, .. }| [(state.size, Some(state.root)), (state.prev_size, state.prev_root)]);
    let at_old_size = stated.filter(|(size, _)| *size == old.size).map(|(_, root)| root == Some(old.root)).next();
    let conflicts = |head: &Head| {
        head.cose.as_ref().zip(earlier.cose.as_ref()).is_some_and(|(a, b)| a.compare(b) == Relation::Equivocation)
    };
    match chain.last().map(|last| &last.state) {
        Some(last) if (&last.log_id, last.key) != (&old.log_id, old.key) => {
            (Status::Failed, "the earlier checkpoint is of another log or key")
        }
        _ if at_old_size == Some(false) || chain.iter().any(conflicts) => {
            (Status::Failed, "a fork: the key signed two different histories. Keep both files as proof")
        }
        Some(last) if last.size < old.size => (Status::Failed, "a rollback: the log is shorter than it was"),
        _ if at_old_size == Some(true) => (Status::Passed, "it extends the earlier checkpoint"),
        _ => (Status::Incomplete, "nothing here links it to the earlier checkpoint; ask for a history card"),
    }
}

impl From<Checkpoint> for Head {
    fn from(checkpoint: Checkpoint) -> Self {
        Self { state: checkpoint.record_body(), cose: Some(checkpoint) }
    }
}

impl From<CheckpointLine> for Head {
    fn from(line: CheckpointLine) -> Self {
        Self { state: line.record().body().clone(), cose: line.cose().cloned() }
    }
}
