//! Whether the witnesses that the reader pinned have seen a log's last checkpoint.

use hindlog_local_log::{CheckpointLine, RecordBody, Stamp, StampVerdict};

use crate::demands::{Demands, PinnedWitness};
use crate::report::{CheckName, Missing, Status, VerifyReport};

/// What one witness's receipts show.
pub(crate) enum Seen {
    /// The newest valid receipt vouches for continuity, and its checkpoint has this many leaves.
    Leaves(u64),
    /// The newest valid receipt does not vouch for continuity.
    Registered,
    /// The evidence has no receipt from the witness.
    Nothing,
    /// A receipt names the witness and does not verify, for this reason.
    Invalid(String),
}

/// Adds one check for each pinned witness. The last checkpoint has `leaves` leaves.
pub(crate) fn check(
    report: &mut VerifyReport,
    leaves: u64,
    demands: &Demands,
    seen_by: impl Fn(&PinnedWitness) -> Seen,
) {
    let mut witnessed_by = Vec::new();
    for witness in &demands.witnesses {
        let url = &witness.url;
        let (status, detail) = match seen_by(witness) {
            Seen::Leaves(seen) if seen == leaves => {
                witnessed_by.push(url.clone());
                (Status::Passed, format!("{url} signed that the last checkpoint continues the history that it holds"))
            }
            Seen::Leaves(seen) => (Status::Incomplete, format!("{url} has seen {seen} of the {leaves} leaves so far")),
            Seen::Registered => {
                let alone = "shows registration alone, and not that the witness saw no other history";
                (Status::Incomplete, format!("the receipt from {url} {alone}"))
            }
            Seen::Nothing => (Status::Incomplete, format!("there is no receipt from {url}")),
            Seen::Invalid(cause) => (Status::Failed, format!("{url}: {cause}")),
        };
        report.check(CheckName::Witness, status, detail);
    }
    report.facts.witnessed_by = Some(witnessed_by);
}

/// Says that the evidence carries a receipt from `url`, which cannot be checked because the reader pinned no witness.
pub(crate) fn note_unchecked_receipt(report: &mut VerifyReport, url: &str) {
    let detail = format!("it carries a receipt that names {url:.200}");
    report.check(CheckName::Witness, Status::NotChecked, detail).missing = Some(Missing::WitnessKey);
}

/// Runs [`check`] on the receipts in checkpoint lines. The lines must be known to form one chain, oldest first.
pub(crate) fn check_stamps(report: &mut VerifyReport, lines: &[CheckpointLine], demands: &Demands) {
    if let Some(last) = lines.last()
        && !demands.witnesses.is_empty()
    {
        check(report, last.record().body().size.leaves(), demands, |witness| newest_stamp(lines, witness));
    }
}

fn newest_stamp(lines: &[CheckpointLine], witness: &PinnedWitness) -> Seen {
    let mut newest_first = lines.iter().rev().map(CheckpointLine::record);
    newest_first.find_map(|record| seen_in(&record.stamps, record.body(), witness)).unwrap_or(Seen::Nothing)
}

/// Returns what one checkpoint's stamps show of a witness, or `None` if none of them is that witness's.
pub(crate) fn seen_in(stamps: &[Stamp], checkpoint: &RecordBody, witness: &PinnedWitness) -> Option<Seen> {
    let mut named = stamps.iter().filter(|stamp| !stamp.is_stub && witness.is_named_by(&stamp.ts_url));
    named.find_map(|stamp| match stamp.verify(checkpoint, Some(&witness.key)) {
        StampVerdict::Witnessed(receipt) if receipt.vouches_for_continuity(checkpoint) => {
            Some(Seen::Leaves(checkpoint.size.leaves()))
        }
        StampVerdict::Witnessed(_) => Some(Seen::Registered),
        StampVerdict::Invalid(error) => Some(Seen::Invalid(error.to_string())),
        StampVerdict::Unverified => None,
    })
}
