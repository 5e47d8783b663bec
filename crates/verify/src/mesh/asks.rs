//! A node's asks. They decide which received verdicts count, and they are not in its log.

use hindlog_history::mesh::Counter;
use hindlog_local_log::{CheckpointLine, Peaks, RecordError};
use hindlog_wire::Digest;
use hindlog_wire::json::Value;

use super::{MeshFiles, lines};
use crate::input::{InputError, Source};
use crate::report::{CheckName, Status, VerifyFinding, VerifyReport};
use crate::text::count;

/// The file of asks, as far as its checkpoint needs it.
pub(super) struct Asks {
    lines: u64,
    /// The number of those lines that are asks.
    asks: u64,
    /// The node's last checkpoint over the file, if it signed one.
    checkpoint: Option<Result<CheckpointLine, RecordError>>,
    /// The tree over as many lines as that checkpoint covers.
    covered: Peaks,
}

/// Adds each ask to `counter`.
pub(super) fn read(
    asks: Option<Source>,
    checkpoints: Option<Source>,
    counter: &mut Counter,
    remarks: &mut Vec<VerifyFinding>,
) -> Result<Asks, InputError> {
    let checkpoint = checkpoints.map(|file| last_checkpoint(file, remarks)).transpose()?.flatten();
    let checkpoint = checkpoint.as_ref().map(CheckpointLine::from_json);
    let signed = checkpoint.iter().flatten().next().map_or(0, |line| line.record().body().size.leaves());
    let mut read = Asks { lines: 0, asks: 0, checkpoint, covered: Peaks::default() };
    if let Some(file) = asks {
        lines::for_each(file, remarks, |bytes, line| {
            read.lines += 1;
            if read.lines <= signed {
                read.covered.extend([Digest::of(bytes)]);
            }
            counter.add_ask(&line).map_err(|cause| cause.to_string())?;
            read.asks += 1;
            Ok(())
        })?;
    }
    Ok(read)
}

/// Returns the suffix that the asks' log id adds to the node's. The checkpoints of all the node's files share one file,
/// and their log ids tell them apart.
fn log_id_suffix() -> String {
    format!("/ledger/{}", MeshFiles::ASKS)
}

fn last_checkpoint(file: Source, remarks: &mut Vec<VerifyFinding>) -> Result<Option<Value>, InputError> {
    let suffix = log_id_suffix();
    let mut last = None;
    lines::for_each(file, remarks, |_, line| {
        if line["log_id"].as_str().is_some_and(|log_id| log_id.ends_with(&suffix)) {
            last = Some(line);
        }
        Ok(())
    })?;
    Ok(last)
}

impl Asks {
    /// Adds the check of the asks to a report that has the checks of the log.
    pub fn describe(&self, report: &mut VerifyReport) {
        let (status, detail) = self.judge(report);
        report.check(CheckName::Asks, status, detail);
    }

    fn judge(&self, report: &VerifyReport) -> (Status, String) {
        let asks = count(self.asks, "ask");
        let lines = count(self.lines, "line");
        let signed = match &self.checkpoint {
            None if self.asks == 0 => {
                return (Status::NotChecked, "there is none, so no received verdict counts".into());
            }
            None => {
                return (Status::NotChecked, format!("{asks}, unsigned: one could have been added or removed unseen"));
            }
            Some(Err(cause)) => return (Status::Failed, format!("their checkpoint is damaged: {cause}")),
            Some(Ok(line)) => line.record().body(),
        };
        let signers = report.facts.signers.as_deref().unwrap_or_default();
        let log_id = report.head.as_ref().map(|head| head.state.log_id.clone() + &log_id_suffix());
        let leaves = signed.size.leaves();
        if !signers.contains(&signed.key) || log_id.is_some_and(|log_id| log_id != signed.log_id) {
            (Status::Failed, "their checkpoint is of another log or key".into())
        } else if self.covered.size() != signed.size || self.covered.root() != signed.root {
            (Status::Failed, format!("the file does not start with the {} that the node signed", count(leaves, "line")))
        } else if leaves < self.lines {
            (
                Status::NotChecked,
                format!("the node's checkpoint covers {leaves} of their {lines}; the others are unsigned"),
            )
        } else {
            (Status::Passed, format!("the node's checkpoint covers {leaves} of their {lines}"))
        }
    }
}
