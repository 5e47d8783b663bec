//! Checkpoints without their log: one COSE statement, or the lines of a `checkpoints.jsonl`.

use hindlog_local_log::{Checkpoint, CheckpointLine};

use super::{Head, Options, SINCE, Status, VerifyReport};
use crate::Result;
use crate::input::Documents;

const DOES_NOT_SHOW: &str = "what the log holds, or that its owner keeps no second log";

pub(super) fn cose(bytes: &[u8], options: &Options, earlier: Option<&Head>) -> VerifyReport {
    let mut report = VerifyReport::new("checkpoint", DOES_NOT_SHOW);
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

pub(super) fn lines(documents: Documents, options: &Options, earlier: Option<&Head>) -> Result<VerifyReport> {
    let mut report = VerifyReport::new("checkpoints", DOES_NOT_SHOW);
    let mut chain: Vec<CheckpointLine> = Vec::new();
    for document in documents {
        let document = document?;
        let next = CheckpointLine::parse(&document.bytes).map_err(|error| error.to_string()).and_then(|line| {
            let link = chain.last().map_or(Ok(()), |last| line.record().body().follows(last.record().body()));
            link.map(|()| line).map_err(|error| error.to_string())
        });
        match next {
            Ok(line) => chain.push(line),
            Err(cause) => {
                report.check("checkpoints", Status::Failed, format!("{}: {cause}", document.place));
                return Ok(report);
            }
        }
    }
    report.check("checkpoints", Status::Passed, format!("{} signed, each naming the one before it", chain.len()));
    if chain.iter().skip(1).any(|line| line.cose().is_none()) {
        report.check(
            "consistency",
            Status::Incomplete,
            "a line has no `checkpoint_cose`, so nothing proves its growth",
        );
    }
    report.fact("checkpoints", chain.len());
    report.check_stamped(options, &chain);
    conclude(&mut report, chain.into_iter().map(Head::from).collect(), options, earlier);
    Ok(report)
}

pub(super) fn conclude(report: &mut VerifyReport, mut chain: Vec<Head>, options: &Options, earlier: Option<&Head>) {
    if let Some(earlier) = earlier {
        report.check_continuity(SINCE, &earlier.continuity(&chain));
    }
    let Some(last) = chain.pop() else { return };
    report.check_signers(&[last.state.key], &options.keys);
    report.fact("log_id", &last.state.log_id);
    report.fact("leaves", last.state.size.leaves());
    report.fact("issued_at", &last.state.timestamp);
    report.head = Some(last);
}
