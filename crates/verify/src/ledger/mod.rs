//! A whole log, streamed through its checks.

mod batches;
mod places;
mod report;
mod successors;

use std::convert::Infallible;

use hindlog_evidence_layer::ledger::{LedgerCheck, LedgerFinding, LedgerReport, Line};
use hindlog_local_log::{Checkpoint, CheckpointLine, Peaks};
use hindlog_wire::{Digest, PublicKey};

use self::batches::{Keep, check_lines};
use self::places::Places;
use self::successors::Successors;
use crate::demands::Demands;
use crate::form::Form;
use crate::input::{Document, Documents, InputError, InputFault, Place, Source};
use crate::progress::Progress;
use crate::report::{Kind, Status, VerifyReport};

/// The longest line of a ledger.
pub const MAX_LINE_BYTES: usize = 1 << 20;

/// The files of one ledger.
pub struct Ledger {
    /// The lines, in order. Each file is opened when the check reaches it.
    lines: Lines,
    checkpoints: Checkpoints,
}

type Observe<'a> = &'a mut dyn FnMut(u64, &[u8]);
type Lines = Box<dyn Iterator<Item = Result<Document, InputError>>>;

enum Checkpoints {
    /// A `checkpoints.jsonl`, if there is one.
    File(Option<Source>),
    /// COSE checkpoints without their JSON records.
    Cose(Vec<Document>),
}

/// The result of a ledger's checks, with the file and line of each position.
pub struct CheckedLedger {
    /// The evidence layer's report.
    pub report: LedgerReport,
    places: Places,
}

impl Ledger {
    /// A ledger whose lines are spread over `files`, in order.
    pub fn new(files: impl Iterator<Item = Result<Source, InputError>> + 'static, checkpoints: Option<Source>) -> Self {
        let lines = files.flat_map(|file| -> Lines {
            match file {
                Ok(file) => Box::new(Documents::new(file).with_limit(MAX_LINE_BYTES)),
                Err(error) => Box::new(std::iter::once(Err(error))),
            }
        });
        Self { lines: Box::new(lines), checkpoints: Checkpoints::File(checkpoints) }
    }

    /// A ledger in a database, which holds each checkpoint as COSE alone.
    pub fn from_rows(
        lines: impl Iterator<Item = Result<Document, InputError>> + 'static,
        checkpoints: Vec<Document>,
    ) -> Self {
        Self { lines: Box::new(lines), checkpoints: Checkpoints::Cose(checkpoints) }
    }

    /// A ledger in one file. Fails with `otherwise` if the file holds other JSON than a ledger's lines.
    pub fn from_lines(
        mut lines: Documents,
        checkpoints: Option<Source>,
        otherwise: InputFault,
    ) -> Result<Self, InputError> {
        // A ledger may start with a damaged line, so the second line is tried too.
        if (0..2).any(|skip| matches!(lines.peek(skip), Some(Ok(line)) if is_ledger_line(line))) {
            return Ok(Self {
                lines: Box::new(lines.with_limit(MAX_LINE_BYTES)),
                checkpoints: Checkpoints::File(checkpoints),
            });
        }
        let Some(first) = lines.next().transpose()? else { return Err(InputFault::Empty.at(lines.name())) };
        // A long document is not built in memory only to be refused.
        if first.bytes.len() <= MAX_LINE_BYTES {
            first.parse()?;
        }
        Err(otherwise.at(first.place))
    }

    /// Checks every line and checkpoint. The report is complete only if a checkpoint covers every record.
    ///
    /// A trusted key that closed its log lends its trust to the successor that it named.
    pub fn verify(self, demands: &Demands) -> Result<VerifyReport, InputError> {
        self.verify_observing(demands, &mut |_, _| {})
    }

    /// Like [`Ledger::verify`], and also shows `observe` each line with its position, before the line is checked.
    pub(crate) fn verify_observing(self, demands: &Demands, observe: Observe<'_>) -> Result<VerifyReport, InputError> {
        let mut successors = Successors::of(&demands.keys);
        let checked =
            self.run::<InputError>(start(demands), &demands.progress, observe, None, Some(&mut successors))?;
        let mut report = report::describe(Kind::Ledger, &checked.report, &checked.places, demands);
        let is_covered = checked.report.records == checked.report.covered && checked.report.head.is_some();
        report::check_coverage(
            &mut report,
            &checked.report,
            if is_covered { Status::Passed } else { Status::Incomplete },
        );
        successors.describe(&mut report);
        report.check_signers(&checked.report.signers, &successors.trusted);
        Ok(report)
    }

    /// Checks every line and checkpoint, and passes each line to `keep`. It stops at the first line that fails.
    pub fn check_keeping<E: From<InputError>>(
        self,
        signers: &[PublicKey],
        progress: &Progress,
        mut keep: impl FnMut(Line) -> Result<(), E>,
    ) -> Result<CheckedLedger, E> {
        self.run(LedgerCheck::new(signers), progress, &mut |_, _| {}, Some(&mut keep), None)
    }

    fn run<E: From<InputError>>(
        self,
        mut check: LedgerCheck,
        progress: &Progress,
        observe: Observe<'_>,
        keep: Option<Keep<'_, E>>,
        successors: Option<&mut Successors>,
    ) -> Result<CheckedLedger, E> {
        let mut places = Places::default();
        match self.checkpoints {
            Checkpoints::File(file) => {
                for document in file.into_iter().flat_map(Documents::new) {
                    let document = document?;
                    check.push_checkpoint(CheckpointLine::parse(&document.bytes));
                    places.add_checkpoint(document.place);
                }
            }
            Checkpoints::Cose(documents) => {
                for document in documents {
                    check.push_cose_checkpoint(Checkpoint::verify(&document.bytes, None));
                    places.add_checkpoint(document.place);
                }
            }
        }
        let lines = (1..).zip(self.lines).map(|(position, document)| {
            let document = document?;
            progress.step("reading", position, None);
            observe(position, &document.bytes);
            places.add_line(position, document.place);
            Ok(document.bytes)
        });
        check_lines(&mut check, lines, keep, successors)?;
        Ok(CheckedLedger { report: check.finish(), places })
    }
}

impl CheckedLedger {
    /// The first finding that fails the ledger, with its file and line if it has one.
    pub fn first_error(&self) -> Option<(&LedgerFinding, Option<Place>)> {
        let finding = self.report.findings.iter().find(|finding| finding.is_error())?;
        Some((finding, self.places.of(finding.spot)))
    }
}

/// The checks of a store's checkpoints and lines. The caller adds the checks of storage and of the signers.
pub struct StoreReport {
    /// The report so far.
    pub report: VerifyReport,
    /// The keys that signed.
    pub signers: Vec<PublicKey>,
    /// The keys that were given, and the successors that those named.
    pub trusted: Vec<PublicKey>,
}

/// The first part of a store, up to a checkpoint, which was verified earlier.
pub struct VerifiedPart<'a> {
    /// The tree of that part.
    pub state: Peaks,
    /// Says whether that part has a record with an id.
    pub holds: &'a dyn Fn(Digest) -> bool,
}

/// Checks the checkpoints and lines of a store. A store's newest records need no checkpoint.
///
/// With `verified`, the checkpoints start with that part's last one, and the lines with the first after that part.
pub fn verify_store(
    checkpoints: impl IntoIterator<Item = CheckpointLine>,
    lines: impl Iterator<Item = Vec<u8>>,
    verified: Option<&VerifiedPart<'_>>,
    demands: &Demands,
) -> StoreReport {
    let (kind, mut check) = match verified {
        Some(part) => (Kind::NewRecords, start(demands).after(part.state.clone())),
        None => (Kind::Store, start(demands)),
    };
    for checkpoint in checkpoints {
        check.push_checkpoint(Ok(checkpoint));
    }
    let mut successors = Successors::of(&demands.keys);
    let Ok(()) = check_lines::<Infallible>(&mut check, lines.map(Ok), None, Some(&mut successors));
    let checked = check.finish_after(|id| verified.is_some_and(|part| (part.holds)(id)));
    let mut report = report::describe(kind, &checked, &Places::default(), demands);
    let coverage = if checked.records == checked.covered { Status::Passed } else { Status::NotChecked };
    report::check_coverage(&mut report, &checked, coverage);
    successors.describe(&mut report);
    StoreReport { report, signers: checked.signers, trusted: successors.trusted }
}

fn start(demands: &Demands) -> LedgerCheck {
    LedgerCheck::new(&demands.keys).extending(demands.earlier.as_ref().map(|head| head.state.clone()))
}

fn is_ledger_line(document: &Document) -> bool {
    Form::all_of(&document.bytes).contains(&Form::Capsule)
}
