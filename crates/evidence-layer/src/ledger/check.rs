//! The checks that span a ledger's lines.

use std::collections::HashMap;

use hindlog_capsule::Authorship;
use hindlog_capsule::ledger::LineKind;
use hindlog_capsule::store::StoreCheck;
use hindlog_local_log::{Checkpoint, CheckpointError, CheckpointLine, Head, Peaks, RecordBody, RecordError, Stamp};
use hindlog_wire::{Digest, PublicKey};

use super::coverage::{self, Claim};
use super::entries::Entries;
use super::finding::Findings;
use super::line::invalid_checkpoint;
use super::pruning::PruningCheck;
use super::{CheckedLine, LedgerFinding, Line, Spot, Topic};

/// How many distinct signers are listed.
const MOST_SIGNERS: usize = 100;

/// Checks a whole ledger. Push the ledger's checkpoints, then its lines in order, and then call
/// [`LedgerCheck::finish`].
///
/// ```
/// use hindlog_evidence_layer::Padding;
/// use hindlog_evidence_layer::ledger::{CheckedLine, LedgerCheck, Spot, Topic};
///
/// let mut check = LedgerCheck::new(&[]);
/// check.push(CheckedLine::new(Padding::new([1; 32]).line().into_bytes()));
/// check.push(CheckedLine::new(b"not JSON".to_vec()));
///
/// let report = check.finish();
/// assert_eq!(report.errors(Topic::Line), 1);
/// assert_eq!(report.findings[0].spot, Spot::Line(2));
/// ```
#[derive(Debug, Default)]
pub struct LedgerCheck {
    signers: Signers,
    earlier: Option<RecordBody>,
    chains: StoreCheck,
    entries: Entries,
    unsigned: u64,
    backfilled: u64,
    /// The positions of the capsules that repeat their parents, ascending.
    duplicates: Vec<u64>,
    pruning: PruningCheck,
    claims: Vec<Claim>,
    checkpoints_given: usize,
    /// Whether an earlier line came from a store that can import other ledgers. If so, a stamp may belong to another
    /// log.
    may_hold_imports: bool,
    findings: Findings,
}

/// The result of checking a ledger. The ledger passes if no finding is an error.
#[derive(Clone, Debug)]
pub struct LedgerReport {
    /// The number of lines, including padding and stamps.
    pub lines: u64,
    /// The number of lines that are capsules, or stand in for pruned ones.
    pub records: u64,
    /// The number of those records that were pruned.
    pub pruned: u64,
    /// The number of records that [`LedgerReport::head`] covers. Any other record could have been added or removed
    /// undetected.
    pub covered: u64,
    /// The number of [`LedgerReport::records`] that are chained with `duplicates`. Subtract them to count each action
    /// once (capsule draft, §5.4.3).
    pub duplicates: u64,
    /// The number of those duplicates that are among [`LedgerReport::covered`].
    pub covered_duplicates: u64,
    /// The number of records that say that they were imported after the fact.
    pub backfilled: u64,
    /// The number of records that claim no signature.
    pub unsigned: u64,
    /// The number of checkpoints that match the lines.
    pub checkpoints: u64,
    /// The largest matching checkpoint. If trusted keys were given, only their checkpoints qualify.
    pub head: Option<Head>,
    /// The witnesses' receipts that came with [`LedgerReport::head`]. They are not verified.
    pub receipts: Vec<Stamp>,
    /// The first hundred distinct keys that signed a line or a checkpoint.
    pub signers: Vec<PublicKey>,
    /// The first thousand findings of each severity, sorted by location.
    pub findings: Vec<LedgerFinding>,
    /// The number of findings that did not fit in [`LedgerReport::findings`].
    pub findings_left_out: u64,
    errors_by_topic: HashMap<Topic, u64>,
}

impl LedgerReport {
    /// Returns the number of errors under `topic`, including those left out of [`LedgerReport::findings`].
    pub fn errors(&self, topic: Topic) -> u64 {
        self.errors_by_topic.get(&topic).copied().unwrap_or(0)
    }
}

impl LedgerCheck {
    /// Starts a check. A signer outside `trusted` is an error, unless `trusted` is empty, in which case signers are
    /// only listed.
    pub fn new(trusted: &[PublicKey]) -> Self {
        Self { signers: Signers { trusted: trusted.into(), seen: Vec::new() }, ..Self::default() }
    }

    /// Also requires the ledger to extend the signed state `earlier`, if one is given.
    #[must_use]
    pub fn extending(mut self, earlier: Option<RecordBody>) -> Self {
        if let Some(earlier) = &earlier {
            self.entries.want(earlier.size.leaves());
        }
        Self { earlier, ..self }
    }

    /// Leaves out the first lines, which were checked earlier and gave the tree `checked`. Push only the later lines, and
    /// the checkpoints from that size on, and end with [`LedgerCheck::finish_after`]. The report then counts only the
    /// later records.
    #[must_use]
    pub fn after(mut self, checked: Peaks) -> Self {
        self.entries.start_after(checked);
        Self { may_hold_imports: true, ..self }
    }

    /// Adds a key to the trusted ones, for the lines that are still to come and for the checkpoints.
    pub fn also_trust(&mut self, key: PublicKey) {
        self.signers.trusted.push(key);
    }

    /// Adds the next checkpoint from the list that is stored beside the ledger, or the error from parsing that
    /// checkpoint.
    pub fn push_checkpoint(&mut self, checkpoint: Result<CheckpointLine, RecordError>) {
        self.push_listed(|spot| Ok(Claim::of_line(spot, checkpoint?, false)));
    }

    /// Like [`LedgerCheck::push_checkpoint`], for a list that holds COSE checkpoints without their JSON records.
    pub fn push_cose_checkpoint(&mut self, checkpoint: Result<Checkpoint, CheckpointError>) {
        self.push_listed(|spot| {
            Ok(Claim { spot, checkpoint: checkpoint?.into(), receipts: Vec::new(), may_be_imported: false })
        });
    }

    fn push_listed(&mut self, claim_at: impl FnOnce(Spot) -> Result<Claim, RecordError>) {
        let spot = Spot::Checkpoint(self.checkpoints_given);
        self.checkpoints_given += 1;
        match claim_at(spot) {
            Ok(claim) => self.push_claim(claim),
            Err(cause) => self.findings.add(spot, invalid_checkpoint(cause)),
        }
    }

    /// Adds the next line. Returns the line if it came from [`CheckedLine::keeping`] and passed its own checks.
    pub fn push(&mut self, line: CheckedLine) -> Option<Line> {
        let position = self.entries.len() + 1;
        let spot = Spot::Line(position);
        let is_record = line.kind == Some(LineKind::Capsule);
        // A line without an id has already failed. A placeholder entry keeps the later lines at their positions.
        self.entries.push(line.id.unwrap_or(Digest::from_bytes([0; 32])), is_record);
        self.unsigned += u64::from(is_record && line.authorship == Some(Authorship::Unclaimed));
        self.backfilled += u64::from(line.is_backfilled);
        self.duplicates.extend(line.is_duplicate.then_some(position));
        self.may_hold_imports |= line.has_header || line.is_pruned || line.kind == Some(LineKind::Padding);
        if let Some(signer) = line.signer() {
            self.signers.meet(signer, spot, &mut self.findings);
        }
        if let Some(id) = line.id.filter(|_| line.is_pruned) {
            self.chains.push_id(id);
            self.pruning.push_stand_in(position);
            // A log that prunes may be too long to keep its entries in memory, so they are hashed now. That loses no
            // prefix that is needed: such a log's checkpoints are pushed before its lines, and its stamps are imported.
            self.entries.fold();
        }
        // A statement whose header gives another position was imported, and lists the positions of another log.
        if let (Some(signer), Some((stated_position, statement))) = (line.signer(), line.pruning.as_deref())
            && *stated_position == position
        {
            self.pruning.push_statement(position, signer, statement.clone());
        }
        if let Some(summary) = line.summary {
            self.chains.push(position, summary);
        }
        if let Some(stamp) = line.stamp {
            self.push_claim(Claim::of_line(spot, *stamp, self.may_hold_imports));
        }
        for finding in line.findings {
            self.findings.add(spot, finding);
        }
        line.kept
    }

    fn push_claim(&mut self, claim: Claim) {
        self.entries.want(claim.body().size.leaves());
        self.claims.push(claim);
    }

    /// Checks that each record's parent is present and that each checkpoint matches the lines, and returns the report.
    pub fn finish(self) -> LedgerReport {
        self.finish_after(|_| false)
    }

    /// Like [`LedgerCheck::finish`]. `is_earlier` says whether the lines that were [left out](LedgerCheck::after) have a
    /// record with an id.
    pub fn finish_after(self, is_earlier: impl Fn(Digest) -> bool) -> LedgerReport {
        let Self {
            mut signers,
            earlier,
            chains,
            mut entries,
            unsigned,
            backfilled,
            duplicates,
            pruning,
            claims,
            mut findings,
            ..
        } = self;
        for (position, finding) in chains.finish_after(is_earlier) {
            findings.add(Spot::Line(position), finding.into());
        }
        entries.fold();
        let mut matching = coverage::matching(&entries, claims, earlier.as_ref(), &mut findings);
        let checkpoints = matching.len() as u64;
        matching.retain(|claim| signers.meet(claim.body().key, claim.spot, &mut findings));
        let largest = matching.into_iter().max_by_key(|claim| claim.body().size);
        let (head, receipts) = largest.map(|claim| (claim.checkpoint, claim.receipts)).unzip();
        let signed = head.as_ref().map(|head| (head.state.size.leaves(), head.state.key));
        let pruned = pruning.finish(signed, &mut findings);

        findings.kept.sort_by_key(|finding| finding.spot);
        LedgerReport {
            lines: entries.len(),
            records: entries.records(),
            covered: signed.and_then(|(leaves, _)| entries.prefix(leaves)).map_or(0, |covered| covered.records),
            pruned,
            duplicates: duplicates.len() as u64,
            covered_duplicates: signed
                .map_or(0, |(leaves, _)| duplicates.partition_point(|position| *position <= leaves) as u64),
            backfilled,
            unsigned,
            checkpoints,
            head,
            receipts: receipts.unwrap_or_default(),
            signers: signers.seen,
            findings: findings.kept,
            findings_left_out: findings.left_out,
            errors_by_topic: findings.errors_by_topic,
        }
    }
}

#[derive(Debug, Default)]
struct Signers {
    trusted: Vec<PublicKey>,
    seen: Vec<PublicKey>,
}

impl Signers {
    /// Records a signer and returns whether it is allowed. A key that is not allowed is reported where it first
    /// appears.
    fn meet(&mut self, key: PublicKey, spot: Spot, findings: &mut Findings) -> bool {
        let allowed = self.trusted.is_empty() || self.trusted.contains(&key);
        if !self.seen.contains(&key) {
            if self.seen.len() < MOST_SIGNERS {
                self.seen.push(key);
            }
            if !allowed {
                let detail = format!("signed by {key}, which is not among the keys given");
                findings.add(spot, LedgerFinding::error(Topic::Signer, "signer_not_trusted", detail));
            }
        }
        allowed
    }
}
