//! Finds a ledger's files on disk, in any of the layouts that writers use.

use std::path::{Path, PathBuf};

use hindlog_capsule::ledger::Manifest;
use hindlog_verify::input::{MAX_FILE_BYTES, Source};
use hindlog_verify::ledger::Ledger;

use crate::{Error, Invalid, Result, input, mesh};

pub(crate) const LINES_FILE: &str = "capsules.jsonl";
pub(crate) const CHECKPOINTS_FILE: &str = "checkpoints.jsonl";
const FLAT_FILE: &str = "ledger.jsonl";

/// Opens an export, or a ledger that either implementation of capsule-emit wrote.
pub(crate) fn in_folder(folder: &Path) -> Result<Ledger> {
    let existing = |name| Some(folder.join(name)).filter(|path| path.is_file());
    let files = match (existing(LINES_FILE).or_else(|| existing(FLAT_FILE)), existing(Manifest::FILE)) {
        (Some(file), _) => vec![file],
        (None, Some(manifest)) => segments(folder, &manifest)?,
        (None, None) => return Err(Error::file(folder)(Invalid::NotALedgerFolder)),
    };
    let checkpoints = existing(CHECKPOINTS_FILE).map(|file| input::open(&file)).transpose()?;
    Ok(Ledger::new(files.into_iter().map(|file| input::open(&file)), checkpoints))
}

/// If `path` is an export's file of lines, opens the checkpoints that lie beside it.
pub(crate) fn checkpoints_beside(path: &Path) -> Result<Option<Source>> {
    let beside = path.with_file_name(CHECKPOINTS_FILE);
    if path.ends_with(LINES_FILE) && beside.is_file() { Ok(Some(input::open(&beside)?)) } else { Ok(None) }
}

/// Whether `path` is a file of a ledger, in any of the layouts.
pub fn is_ledger_file(path: &Path) -> bool {
    let belongs_to_segmented = |folder: &Path| {
        let manifest = folder.join(Manifest::FILE);
        let segments = folder.join(Manifest::SEGMENT_FOLDER);
        manifest.is_file() && segments.is_dir() && (path == manifest || path.starts_with(segments))
    };
    let has_ledger_name = [LINES_FILE, CHECKPOINTS_FILE, FLAT_FILE].iter().any(|name| path.ends_with(name));
    path.is_file()
        && (has_ledger_name || mesh::Folder::owns(path) || path.ancestors().take(3).any(belongs_to_segmented))
}

fn segments(folder: &Path, manifest: &Path) -> Result<Vec<PathBuf>> {
    let bytes = input::open(manifest)?.text().bytes(MAX_FILE_BYTES)?;
    let listed = Manifest::parse(&bytes).map_err(Error::file(manifest))?;
    if let Some(segment) = listed.segments().iter().find(|segment| !segment.mounted) {
        return Err(Error::file(manifest)(Invalid::SegmentNotMounted(segment.name.clone())));
    }
    Ok(listed.segments().iter().map(|segment| folder.join(Manifest::SEGMENT_FOLDER).join(&segment.name)).collect())
}
