//! Checks a ledger's checkpoints against its lines.

use std::ops::RangeInclusive;

use hindlog_capsule::class1::Severity;
use hindlog_local_log::{CheckpointLine, Head, Peaks, RecordBody, Stamp, Standing, TimingWarning};

use super::entries::Entries;
use super::finding::Findings;
use super::{LedgerFinding, Spot, Topic};

/// A verified checkpoint that came with the ledger, either in a separate list or as a stamp, which is a ledger line
/// that holds a checkpoint.
#[derive(Debug)]
pub(super) struct Claim {
    pub spot: Spot,
    pub checkpoint: Head,
    /// The witnesses' receipts that came with the checkpoint.
    pub receipts: Vec<Stamp>,
    /// Whether this is a stamp that may have been imported from another log, and so may describe that log's positions.
    pub may_be_imported: bool,
}

impl Claim {
    pub fn of_line(spot: Spot, line: CheckpointLine, may_be_imported: bool) -> Self {
        Self { spot, receipts: line.record().stamps.clone(), checkpoint: line.into(), may_be_imported }
    }

    pub fn body(&self) -> &RecordBody {
        &self.checkpoint.state
    }

    fn is_stamp(&self) -> bool {
        matches!(self.spot, Spot::Line(_))
    }
}

/// Returns the checkpoints that match the lines, and adds a finding for each of the others. The entries must be
/// folded.
pub(super) fn matching(
    entries: &Entries,
    claims: Vec<Claim>,
    earlier: Option<&RecordBody>,
    findings: &mut Findings,
) -> Vec<Claim> {
    let state_at = |leaves| entries.prefix(leaves).map(|prefix| &prefix.state);
    // A prefix is missing only if an imported stamp asked for it after later lines were folded. That stamp is
    // treated as not fitting.
    let standing_of = |body: &RecordBody| {
        Standing::of(entries.len(), body.size, &body.root, |leaves| state_at(leaves).cloned().ok_or(()))
            .unwrap_or(Standing::Fork)
    };
    let own_log = claims.first().map(|first| (first.is_stamp(), first.body().clone()));
    let mut matching = Vec::<Claim>::new();
    // The listed checkpoints form one chain, and the stamps form another.
    let mut last_listed = None;
    let mut last_stamp = None;
    for claim in claims {
        let body = claim.body();
        let fits = standing_of(body) == Standing::Extends;
        // The first checkpoint beside the ledger identifies the log. If there is none, the first stamp does.
        let of_another_log = claim.is_stamp()
            && own_log.as_ref().is_some_and(|(by_stamp, own)| !(own.is_same_log(body) || (*by_stamp && fits)));
        if of_another_log || (claim.may_be_imported && !fits) {
            let detail = "this checkpoint is of an imported log, so it covers nothing here";
            let finding = LedgerFinding::error(Topic::Checkpoint, "imported_checkpoint", detail);
            findings.add(claim.spot, LedgerFinding { severity: Severity::Info, ..finding });
            continue;
        }
        let last_of_chain = if claim.is_stamp() { &mut last_stamp } else { &mut last_listed };
        if let Some(last) = last_of_chain.replace(body.clone())
            && last.root != body.root
            && let Err(cause) = body.follows(&last)
        {
            findings.add(claim.spot, LedgerFinding::error(Topic::Checkpoint, cause.code(), cause));
        }
        if fits {
            if let Some(previous) = matching.last().and_then(|last| last.checkpoint.cose.as_ref())
                && let Some(current) = &claim.checkpoint.cose
                && let Some(late) = current.lateness_after(previous)
            {
                let finding = LedgerFinding::error(Topic::Checkpoint, TimingWarning::LATE_CODE, late);
                findings.add(claim.spot, LedgerFinding { severity: Severity::Warning, ..finding });
            }
            matching.push(claim);
        } else {
            let sound = matching.last().map_or(0, |last| last.body().size.leaves());
            findings.add(claim.spot, mismatch(&claim, state_at(body.size.leaves()), entries.len(), sound));
        }
    }
    let head = matching.last().map(Claim::body);
    if let Some(earlier) = earlier
        && let Some(finding) = departure(earlier, standing_of(earlier), head)
    {
        findings.add(Spot::Whole, finding);
    }
    matching
}

/// Describes where the lines differ from `claim`. An earlier checkpoint has already matched the first `sound` lines.
fn mismatch(claim: &Claim, state: Option<&Peaks>, lines: u64, sound: u64) -> LedgerFinding {
    let signed = claim.body().size.leaves();
    let Some(state) = state else {
        let detail = format!(
            "this checkpoint covers {signed} lines and the ledger has {lines}: lines were removed from position {} on",
            sound + 1
        );
        return LedgerFinding::error(Topic::Checkpoint, "log_truncated", detail);
    };
    let suspect = claim.checkpoint.cose.as_ref().and_then(|cose| first_differing_peak(cose.state(), state));
    let (first, last) = suspect.unwrap_or(1..=signed).into_inner();
    let detail = format!(
        "this checkpoint does not match the lines under it: one was removed, added, moved or replaced in positions {} to {last}",
        first.max(sound + 1).min(last)
    );
    LedgerFinding::error(Topic::Checkpoint, "checkpoint_mismatch", detail)
}

/// Returns the line positions under the first peak that differs between two states of the same size.
fn first_differing_peak(signed: &Peaks, found: &Peaks) -> Option<RangeInclusive<u64>> {
    let leaves = signed.size().leaves();
    let mut before = 0;
    signed.hashes().iter().zip(found.hashes()).find_map(|(signed, found)| {
        let under = before + 1..=before + (1 << (leaves - before).checked_ilog2()?);
        before = *under.end();
        (signed != found).then_some(under)
    })
}

/// Returns the finding to report if the ledger, whose last matching checkpoint is `head`, does not extend `earlier`.
fn departure(earlier: &RecordBody, standing: Standing, head: Option<&RecordBody>) -> Option<LedgerFinding> {
    if head.is_some_and(|head| !head.is_same_log(earlier)) {
        let detail = "the earlier checkpoint is of another log or key";
        return Some(LedgerFinding::error(Topic::Earlier, "identity-changed", detail));
    }
    let detail = match standing {
        Standing::Extends => return None,
        Standing::Rollback => "the log is shorter than the earlier checkpoint says that it was",
        Standing::Fork => "the log's start is not the one that the earlier checkpoint signed",
    };
    Some(LedgerFinding::error(Topic::Earlier, standing.as_str(), detail))
}
