//! The checks that span a ledger's lines.

use std::collections::HashMap;

use hindlog_capsule::Authorship;
use hindlog_capsule::ledger::LineKind;
use hindlog_capsule::store::StoreCheck;
use hindlog_local_log::{CheckpointLine, RecordBody, RecordError};
use hindlog_wire::{Digest, PublicKey};

use super::coverage::{self, Claim};
use super::finding::Findings;
use super::line::invalid_checkpoint;
use super::{CheckedLine, LedgerFinding, Line, Spot, Topic};

/// How many distinct signers are listed.
const MOST_SIGNERS: usize = 100;

/// Takes a ledger's checkpoints, then its lines in order.
#[derive(Debug, Default)]
pub struct LedgerCheck {
    signers: Signers,
    earlier: Option<RecordBody>,
    chains: StoreCheck,
    entries: Vec<Digest>,
    is_record: Vec<bool>,
    unsigned: u64,
    claims: Vec<Claim>,
    checkpoints_given: usize,
    /// A store that imports other ledgers has written here, so a stamp may be another log's.
    may_hold_imports: bool,
    findings: Findings,
}

/// What a ledger shows. It passes if no finding is an error.
#[derive(Clone, Debug)]
pub struct LedgerReport {
    /// Its lines, padding and stamps included.
    pub lines: u64,
    /// The capsules among them.
    pub records: u64,
    /// The records under [`LedgerReport::head`]. Any of the others could have been removed or added unseen.
    pub covered: u64,
    /// The records that claim no signature.
    pub unsigned: u64,
    /// The checkpoints that match the lines.
    pub checkpoints: u64,
    /// The largest of those whose signer is not distrusted.
    pub head: Option<CheckpointLine>,
    /// Who signed its lines and checkpoints: the first hundred keys.
    pub signers: Vec<PublicKey>,
    /// By place: the first thousand of each severity.
    pub findings: Vec<LedgerFinding>,
    /// How many more there were.
    pub findings_left_out: u64,
    errors_by_topic: HashMap<Topic, u64>,
}

impl LedgerReport {
    /// How many errors one check found.
    pub fn errors(&self, topic: Topic) -> u64 {
        self.errors_by_topic.get(&topic).copied().unwrap_or(0)
    }
}

impl LedgerCheck {
    /// With `trusted` keys, any other signer is an error. With none, signers are only listed.
    pub fn new(trusted: &[PublicKey]) -> Self {
        Self { signers: Signers { trusted: trusted.into(), seen: Vec::new() }, ..Self::default() }
    }

    /// Also demands that the ledger extend this signed state.
    #[must_use]
    pub fn extending(self, earlier: Option<RecordBody>) -> Self {
        Self { earlier, ..self }
    }

    /// Takes the next of the checkpoints that are kept beside the lines.
    pub fn push_checkpoint(&mut self, checkpoint: Result<CheckpointLine, RecordError>) {
        let spot = Spot::Checkpoint(self.checkpoints_given);
        self.checkpoints_given += 1;
        match checkpoint {
            Ok(checkpoint) => self.claims.push(Claim { spot, checkpoint, may_be_imported: false }),
            Err(cause) => self.findings.add(spot, invalid_checkpoint(cause)),
        }
    }

    /// Takes the next line. If that was made by [`CheckedLine::keeping`] and passes by itself, it is handed back.
    pub fn push(&mut self, line: CheckedLine) -> Option<Line> {
        let position = self.entries.len() as u64 + 1;
        let spot = Spot::Line(position);
        let is_record = line.kind == Some(LineKind::Capsule);
        // A line without an id has failed already, and any entry keeps the later lines in their places.
        self.entries.push(line.id.unwrap_or(Digest::from_bytes([0; 32])));
        self.is_record.push(is_record);
        self.unsigned += u64::from(is_record && line.authorship == Some(Authorship::Unclaimed));
        self.may_hold_imports |= line.has_header || line.kind == Some(LineKind::Padding);
        if let Some(signer) = line.signer() {
            self.signers.meet(signer, spot, &mut self.findings);
        }
        if let Some(summary) = line.summary {
            self.chains.push(position, summary);
        }
        if let Some(stamp) = line.stamp {
            self.claims.push(Claim { spot, checkpoint: *stamp, may_be_imported: self.may_hold_imports });
        }
        for finding in line.findings {
            self.findings.add(spot, finding);
        }
        line.kept
    }

    /// Looks for each parent, and holds each checkpoint against the lines.
    pub fn finish(self) -> LedgerReport {
        let Self { mut signers, earlier, chains, entries, is_record, unsigned, claims, mut findings, .. } = self;
        for (position, finding) in chains.finish() {
            findings.add(Spot::Line(position), finding.into());
        }
        let mut matching = coverage::matching(&entries, claims, earlier.as_ref(), &mut findings);
        let checkpoints = matching.len() as u64;
        matching.retain(|claim| signers.meet(claim.body().key, claim.spot, &mut findings));
        let head = matching.into_iter().max_by_key(|claim| claim.body().size).map(|claim| claim.checkpoint);

        let records_within =
            |leaves: u64| is_record.iter().zip(0..leaves).filter(|(record, _)| **record).count() as u64;
        let lines = entries.len() as u64;
        findings.kept.sort_by_key(|finding| finding.spot);
        LedgerReport {
            lines,
            records: records_within(lines),
            covered: records_within(head.as_ref().map_or(0, |head| head.record().body().size.leaves())),
            unsigned,
            checkpoints,
            head,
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
    /// Whether `key` may sign. One that may not is reported where it is first met.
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
