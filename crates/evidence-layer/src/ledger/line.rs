//! The checks of one ledger line that need no other line.

use hindlog_capsule::ledger::{self, LineError, LineKind};
use hindlog_capsule::store::{self, Summary};
use hindlog_capsule::{Authorship, ProvenanceMode};
use hindlog_local_log::{Checkpoint, CheckpointLine, Record, RecordError, late_stamp_entry};
use hindlog_wire::json::{self, Value};
use hindlog_wire::{Digest, PublicKey};

use super::finding::UNREADABLE;
use super::{LedgerFinding, Pruning, Topic, pruning};
use crate::{Header, INLINE_HEADER, Padding};

/// A line that passes every check that needs no other line.
#[derive(Clone, Debug)]
pub struct Line {
    id: Digest,
    is_record: bool,
    bytes: Vec<u8>,
    value: Value,
}

impl Line {
    /// Checks a line by itself, and returns it if it passes.
    pub fn check(bytes: Vec<u8>) -> Option<Self> {
        CheckedLine::keeping(bytes).kept
    }

    /// Returns the line's id, which is its entry in the log.
    pub fn id(&self) -> Digest {
        self.id
    }

    /// Returns whether the line is a capsule.
    pub fn is_record(&self) -> bool {
        self.is_record
    }

    /// Returns the parsed line.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// Returns the line's exact bytes and its parsed JSON. Input that was spread over several lines is rewritten as one
    /// line.
    pub fn into_parts(self) -> (Vec<u8>, Value) {
        (if self.bytes.contains(&b'\n') { self.value.to_string().into() } else { self.bytes }, self.value)
    }

    /// Returns the bytes that [`Line::into_parts`] gives, and a voucher that turns them into this line again without a
    /// second check. A caller can thus check all of a long ledger before using any line, and keep the lines on disk.
    pub fn into_voucher(self) -> (Vec<u8>, Voucher) {
        let is_record = self.is_record;
        let (bytes, _) = self.into_parts();
        let voucher = Voucher { digest: Digest::of(&bytes), is_record };
        (bytes, voucher)
    }
}

/// The digest of a [`Line`] that passed its checks. Only [`Line::into_voucher`] creates one.
#[derive(Clone, Copy, Debug)]
pub struct Voucher {
    digest: Digest,
    is_record: bool,
}

impl Voucher {
    /// Parses `bytes` as the checked line. Returns `None` if their digest is not the voucher's.
    pub fn redeem(self, bytes: Vec<u8>) -> Option<Line> {
        let value = json::parse(&bytes).ok().filter(|_| Digest::of(&bytes) == self.digest)?;
        Some(Line { id: value["capsule_id"].as_digest()?, is_record: self.is_record, bytes, value })
    }
}

/// A line after its own checks, whether or not it passed them.
#[derive(Debug, Default)]
pub struct CheckedLine {
    /// The id that the line states. This is the log entry even if the content hashes to another id.
    pub(super) id: Option<Digest>,
    pub(super) kind: Option<LineKind>,
    pub(super) findings: Vec<LedgerFinding>,
    pub(super) authorship: Option<Authorship>,
    pub(super) summary: Option<Summary>,
    pub(super) stamp: Option<Box<CheckpointLine>>,
    pub(super) has_header: bool,
    /// Whether the line is a capsule that repeats its parent.
    pub(super) is_duplicate: bool,
    pub(super) is_backfilled: bool,
    /// Whether the line stands in for a pruned record.
    pub(super) is_pruned: bool,
    /// The line's statement of pruning, and the position that the line claims.
    pub(super) pruning: Option<Box<(u64, Pruning)>>,
    pub(super) kept: Option<Line>,
}

impl CheckedLine {
    /// Checks a line, and drops its content.
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { kept: None, ..Self::keeping(bytes) }
    }

    /// Checks a line, and keeps it for [`LedgerCheck::push`](super::LedgerCheck::push) to hand back if it passes.
    pub fn keeping(bytes: Vec<u8>) -> Self {
        let value = match json::parse(&bytes) {
            Ok(value) => value,
            Err(cause) => {
                return Self {
                    findings: vec![LedgerFinding::error(Topic::Line, UNREADABLE, cause)],
                    ..Self::default()
                };
            }
        };
        let mut checked = Self::of(&value);
        let id = checked.sound_id();
        let is_record = checked.kind == Some(LineKind::Capsule);
        checked.kept = id.map(|id| Line { id, is_record, bytes, value });
        checked
    }

    pub(super) fn signer(&self) -> Option<PublicKey> {
        self.authorship?.signer()
    }

    fn sound_id(&self) -> Option<Digest> {
        self.id.filter(|_| !self.is_pruned && !self.findings.iter().any(LedgerFinding::is_error))
    }

    fn of(line: &Value) -> Self {
        let mut checked = Self { id: line["capsule_id"].as_digest(), kind: LineKind::of(line).ok(), ..Self::default() };
        if checked.id.is_some_and(|id| pruning::is_stand_in(line, id)) {
            return Self { is_pruned: true, ..checked };
        }
        if let Err(finding) = checked.check(line) {
            checked.findings.push(finding);
        }
        checked
    }

    fn check(&mut self, line: &Value) -> Result<(), LedgerFinding> {
        let malformed = |cause: LineError| LedgerFinding::error(Topic::Line, "line_malformed", cause);
        let same_id = |id, computed| if id == computed { Ok(()) } else { Err(malformed(LineError::IdMismatch)) };
        match ledger::Line::check(line).map_err(malformed)? {
            ledger::Line::Capsule(capsule) => {
                self.findings.extend(capsule.findings().map(LedgerFinding::from));
                self.findings.extend(capsule.report.declared_retention.iter().map(LedgerFinding::from));
                self.is_duplicate = store::is_duplicate(line);
                self.is_backfilled = capsule
                    .report
                    .derived
                    .is_some_and(|derived| derived.provenance_mode == Some(ProvenanceMode::Backfilled));
                self.authorship = Some(capsule.authorship);
                self.summary = Some(capsule.summary);
                self.has_header = line.get(INLINE_HEADER).is_some();
                self.pruning = Pruning::in_line(line).map(Box::new);
                let header = Header::inline_in(line).transpose();
                header.map(drop).map_err(|cause| LedgerFinding::error(Topic::Line, "header_invalid", cause))
            }
            ledger::Line::Padding => {
                let padding = line.as_object().map(Padding::parse).transpose();
                let padding = padding.map_err(|cause| LedgerFinding::error(Topic::Line, "padding_invalid", cause))?;
                let authorship = Authorship::with_id(line, padding.map(|padding| padding.id()));
                self.authorship = Some(authorship);
                match authorship {
                    Authorship::Invalid(why) => Err(malformed(why.into())),
                    _ => Ok(()),
                }
            }
            ledger::Line::Disclosure { authorship, .. } => {
                self.authorship = Some(authorship);
                Ok(())
            }
            ledger::Line::Stamp { id, checkpoint, cose } => {
                let stamp = read_stamp(checkpoint, cose).map_err(invalid_checkpoint)?;
                same_id(id, stamp.record().entry_digest())?;
                self.stamp = Some(Box::new(stamp));
                Ok(())
            }
            ledger::Line::WitnessBackfill { id, checkpoint_entry_digest, witness } => {
                same_id(id, late_stamp_entry(checkpoint_entry_digest, witness))
            }
        }
    }
}

/// Computes a line's id from its content, for any kind of line. Returns `None` if the line is invalid. A capsule's
/// signature is not checked.
pub fn content_id(line: &Value) -> Option<Digest> {
    match LineKind::of(line).ok()? {
        LineKind::Capsule => hindlog_capsule::capsule_id(line).ok(),
        _ => CheckedLine::of(line).sound_id(),
    }
}

pub(super) fn invalid_checkpoint(cause: RecordError) -> LedgerFinding {
    LedgerFinding::error(Topic::Checkpoint, "checkpoint_invalid", cause)
}

fn read_stamp(record: &Value, cose: Option<Vec<u8>>) -> Result<CheckpointLine, RecordError> {
    let record = Record::from_json(record)?;
    let cose = cose.map(|bytes| Checkpoint::verify(&bytes, Some(&record.body().key))).transpose()?;
    CheckpointLine::new(record, cose)
}
