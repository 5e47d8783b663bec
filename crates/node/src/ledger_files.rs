//! A ledger on disk, in any of the layouts that writers use, streamed through its checks.

use std::path::{Path, PathBuf};

use hindlog_capsule::ledger::Manifest;
use hindlog_evidence_layer::ledger::{CheckedLine, LedgerCheck, LedgerFinding, LedgerReport, Line, Spot};
use hindlog_local_log::CheckpointLine;
use hindlog_store::MAX_LINE_BYTES;
use hindlog_wire::json;
use rayon::prelude::*;

use crate::input::{Document, Documents, MAX_FILE_BYTES, Place, Source};
use crate::{Error, Progress, Result};

pub(crate) const LINES_FILE: &str = "capsules.jsonl";
pub(crate) const CHECKPOINTS_FILE: &str = "checkpoints.jsonl";
const FLAT_FILE: &str = "ledger.jsonl";
/// Lines are checked in parallel this many bytes at a time, which bounds the memory in use.
const BATCH_BYTES: usize = 1 << 20;

/// The files of one ledger.
pub(crate) struct LedgerFiles {
    /// In order. Each is opened when it is reached.
    lines: Box<dyn Iterator<Item = Result<Documents>>>,
    checkpoints: Option<PathBuf>,
}

/// A ledger's report, and where its lines were.
pub(crate) struct CheckedLedger {
    pub report: LedgerReport,
    pub places: Places,
}

/// Maps positions to files and lines. It keeps one entry per run of consecutive lines.
#[derive(Default)]
pub(crate) struct Places {
    runs: Vec<(u64, Place)>,
    checkpoints: Vec<Place>,
}

impl LedgerFiles {
    /// An export, or a capsule-emit ledger of either language.
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let existing = |name| Some(folder.join(name)).filter(|path| path.is_file());
        let files = match (existing(Manifest::FILE), existing(LINES_FILE).or_else(|| existing(FLAT_FILE))) {
            (_, Some(file)) => vec![file],
            (Some(manifest), None) => segments(folder, &manifest)?,
            (None, None) => {
                let cause = format!("not a ledger: it has no {LINES_FILE}, {FLAT_FILE} or {}", Manifest::FILE);
                return Err(Error::invalid(cause).at(folder.display()));
            }
        };
        let lines = files.into_iter().map(|file| Source::open(&file).map(Documents::new));
        Ok(Self { lines: Box::new(lines), checkpoints: existing(CHECKPOINTS_FILE) })
    }

    /// One file of lines. An export's own file is read with the checkpoints beside it. `otherwise` is the complaint
    /// about a file that holds something else. A ledger may start with a damaged line, so the second is tried too.
    pub fn from_file(path: &Path, mut documents: Documents, otherwise: &str) -> Result<Self> {
        if !(0..2).any(|skip| documents.peek(skip).is_some_and(is_ledger_line)) {
            let empty = Error::invalid("the file is empty").at(documents.name());
            return documents.next().ok_or(empty)??.read(|_| Err(Error::invalid(otherwise)));
        }
        let beside = Some(path.with_file_name(CHECKPOINTS_FILE));
        let checkpoints = beside.filter(|beside| path.ends_with(LINES_FILE) && beside.is_file());
        Ok(Self { lines: Box::new(std::iter::once(Ok(documents))), checkpoints })
    }

    /// Checks every line and checkpoint.
    pub fn check(self, check: LedgerCheck, progress: &Progress) -> Result<CheckedLedger> {
        self.run(check, progress, None)
    }

    /// As [`LedgerFiles::check`], handing each line to `keep` until one fails.
    pub fn check_keeping(
        self,
        check: LedgerCheck,
        progress: &Progress,
        mut keep: impl FnMut(Line) -> Result<()>,
    ) -> Result<CheckedLedger> {
        self.run(check, progress, Some(&mut keep))
    }

    fn run(self, mut check: LedgerCheck, progress: &Progress, keep: Option<Keep<'_>>) -> Result<CheckedLedger> {
        let mut places = Places::default();
        let checkpoints = self.checkpoints.as_deref().map(Source::open).transpose()?;
        for document in checkpoints.into_iter().flat_map(Documents::new) {
            let document = document?;
            check.push_checkpoint(CheckpointLine::parse(&document.bytes));
            places.checkpoints.push(document.place);
        }
        let documents = self.lines.flat_map(|file| -> Box<dyn Iterator<Item = _>> {
            match file {
                Ok(documents) => Box::new(documents.with_limit(MAX_LINE_BYTES)),
                Err(error) => Box::new(std::iter::once(Err(error))),
            }
        });
        let lines = (1..).zip(documents).map(|(position, document)| {
            let document = document?;
            progress.step("reading", position, None);
            places.note(position, document.place);
            Ok(document.bytes)
        });
        check_lines(&mut check, lines, keep)?;
        Ok(CheckedLedger { report: check.finish(), places })
    }
}

/// Whether `path` is a file of a ledger, in any of the layouts.
#[cfg(feature = "cli")]
pub(crate) fn is_ledger_file(path: &Path) -> bool {
    let is_segmented = |folder: &Path| {
        let (manifest, segments) = (folder.join(Manifest::FILE), folder.join(Manifest::SEGMENT_FOLDER));
        manifest.is_file() && segments.is_dir() && (path == manifest || path.starts_with(segments))
    };
    let is_named = [LINES_FILE, CHECKPOINTS_FILE, FLAT_FILE].iter().any(|name| path.ends_with(name));
    path.is_file() && (is_named || path.ancestors().take(3).any(is_segmented))
}

fn is_ledger_line(document: &Result<Document>) -> bool {
    let line = document.as_ref().ok().and_then(|line| json::parse(&line.bytes).ok());
    line.is_some_and(|line| line.get("capsule_id").or(line.get("action_id")).is_some())
}

type Keep<'a> = &'a mut dyn FnMut(Line) -> Result<()>;

/// Checks a batch of lines on every core while this thread takes in the last batch and reads the next.
pub(crate) fn check_lines(
    check: &mut LedgerCheck,
    mut lines: impl Iterator<Item = Result<Vec<u8>>>,
    mut keep: Option<Keep<'_>>,
) -> Result<()> {
    let keeping = keep.is_some();
    let (mut read, mut checked) = (next_batch(&mut lines)?, Vec::<CheckedLine>::new());
    while !(read.is_empty() && checked.is_empty()) {
        let mut next_checked = Vec::new();
        let next_read = rayon::in_place_scope(|scope| {
            scope.spawn(|_| {
                let one = |bytes| if keeping { CheckedLine::keeping(bytes) } else { CheckedLine::new(bytes) };
                read.into_par_iter().map(one).collect_into_vec(&mut next_checked);
            });
            for line in checked {
                match (check.push(line), &mut keep) {
                    (Some(line), Some(keep)) => keep(line)?,
                    // What follows a bad line would be thrown away, so there is no use in reading it.
                    (None, Some(_)) => return Ok(None),
                    (_, None) => {}
                }
            }
            next_batch(&mut lines).map(Some)
        })?;
        let Some(next_read) = next_read else { break };
        (read, checked) = (next_read, next_checked);
    }
    Ok(())
}

fn next_batch(lines: &mut impl Iterator<Item = Result<Vec<u8>>>) -> Result<Vec<Vec<u8>>> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    while bytes < BATCH_BYTES {
        let Some(line) = lines.next().transpose()? else { break };
        // A short line still costs its findings.
        bytes += line.len().max(256);
        batch.push(line);
    }
    Ok(batch)
}

fn segments(folder: &Path, manifest: &Path) -> Result<Vec<PathBuf>> {
    let listed =
        Manifest::parse(&Source::open(manifest)?.text().bytes(MAX_FILE_BYTES)?).map_err(Error::file(manifest))?;
    if let Some(segment) = listed.segments().iter().find(|segment| !segment.mounted) {
        let cause = format!("the segment {} is not mounted, so the ledger cannot be checked whole", segment.name);
        return Err(Error::invalid(cause).at(manifest.display()));
    }
    Ok(listed.segments().iter().map(|segment| folder.join(Manifest::SEGMENT_FOLDER).join(&segment.name)).collect())
}

impl Places {
    fn note(&mut self, position: u64, place: Place) {
        if self.of(Spot::Line(position)).is_none_or(|guess| guess.line != place.line || guess.file != place.file) {
            self.runs.push((position, place));
        }
    }

    pub fn of(&self, spot: Spot) -> Option<Place> {
        match spot {
            Spot::Checkpoint(index) => self.checkpoints.get(index).cloned(),
            Spot::Line(position) => {
                let (first, place) = self.runs[..self.runs.partition_point(|(first, _)| *first <= position)].last()?;
                Some(Place { file: place.file.clone(), line: place.line + (position - first) })
            }
            Spot::Whole => None,
        }
    }
}

impl CheckedLedger {
    /// The first thing that fails the ledger, at its file and line.
    pub fn first_error(&self) -> Option<Error> {
        let finding = self.report.findings.iter().find(|finding| finding.is_error())?;
        let LedgerFinding { detail, spot, .. } = finding;
        let error = if finding.is_unreadable() { Error::invalid(&**detail) } else { Error::refused(&**detail) };
        Some(match self.places.of(*spot) {
            Some(place) => error.at(place),
            None => error,
        })
    }
}
