//! Finds and opens the files of a Mesh-LLM node. It never opens one for writing, and takes no lock: the plugin refuses
//! to start while another process holds one of its locks.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use hindlog_verify::ledger::{Ledger, MAX_LINE_BYTES};
use hindlog_verify::mesh::MeshFiles;
use hindlog_wire::json;

use super::shelf;
use crate::input::{self, Source, gzip};
use crate::ledger_files::{CHECKPOINTS_FILE, LINES_FILE};
use crate::{Error, Invalid, Result};

const LEDGER_FOLDER: &str = "ledger";
const SHELF_FILE: &str = "shelf.db";
/// Exists while the plugin moves its log from the flat files to SQLite. The database is not whole until then.
const MOVE_JOURNAL: &str = "import-pending.json";
const FORMAT_FILE: &str = "format";
const NEWEST_FORMAT: u32 = 1;
/// The files that only the plugin keeps beside a log.
const SIDE_FILES: [&str; 5] =
    [MeshFiles::ASKS, MeshFiles::VERDICTS[0], MeshFiles::VERDICTS[1], MeshFiles::HALVES, MeshFiles::FILE_CHECKPOINTS];

/// A node's `ledger` folder.
pub(crate) struct Folder {
    path: PathBuf,
    /// The files whose unfinished last line was left out.
    unfinished: Vec<String>,
}

impl Folder {
    /// Takes `path` as a node's data folder, or else as its `ledger` folder.
    pub fn at(path: &Path) -> Result<Self> {
        fs::read_dir(path).map_err(Error::file(path))?;
        let inner = path.join(LEDGER_FOLDER);
        if !holds_log(path) && inner.is_dir() {
            fs::read_dir(&inner).map_err(Error::file(&inner))?;
        }
        let ledger = [path.into(), inner].into_iter().find(|folder| holds_log(folder));
        let folder =
            Self { path: ledger.ok_or_else(|| Error::file(path)(Invalid::NotAMeshFolder))?, unfinished: Vec::new() };
        folder.check_format()?;
        Ok(folder)
    }

    /// Whether `path` is a node's folder, as opposed to an export or another writer's ledger.
    pub fn is_at(path: &Path) -> bool {
        if !holds_log(path) {
            return holds_log(&path.join(LEDGER_FOLDER)) && crate::ledger_files::in_folder(path).is_err();
        }
        [SHELF_FILE, FORMAT_FILE].iter().chain(&SIDE_FILES).any(|name| path.join(name).is_file())
    }

    /// Whether `path` may be one of a node's files. A node keeps many beside its log, so any file there counts, except
    /// a web page.
    pub fn owns(path: &Path) -> bool {
        path.extension().is_none_or(|extension| extension != "html")
            && path.parent().is_some_and(|folder| holds_log(folder) && Self::is_at(folder))
    }

    /// Opens the log, in whichever layout it is. The plugin's own readers choose in the same way.
    pub fn log(&mut self) -> Result<Ledger> {
        // A checkpoint is written after the lines that it covers, so the checkpoints are opened first.
        let checkpoints = self.open(CHECKPOINTS_FILE)?;
        if let Some(lines) = self.open(LINES_FILE)? {
            return Ok(Ledger::new(std::iter::once(Ok(lines)), checkpoints));
        }
        if self.path.join(MOVE_JOURNAL).exists() {
            return Err(Error::file(&self.path)(Invalid::MeshLogIsMoving));
        }
        shelf::open(&self.path.join(SHELF_FILE))
    }

    /// Opens every file, each only as far as it reaches now. A running node writes the ask, the halves and the signed
    /// verdict before its record of the verdict, so opening them after the log cannot miss one.
    pub fn files(mut self) -> Result<MeshFiles> {
        let file_checkpoints = self.open(MeshFiles::FILE_CHECKPOINTS)?;
        let log = self.log()?;
        let asks = self.open(MeshFiles::ASKS)?;
        let halves = self.open(MeshFiles::HALVES)?;
        let mut verdicts = Vec::new();
        for name in MeshFiles::VERDICTS {
            verdicts.extend(self.open(name)?);
        }
        Ok(MeshFiles { log, file_checkpoints, asks, verdicts, halves, unfinished: self.unfinished })
    }

    fn open(&mut self, name: &str) -> Result<Option<Source>> {
        let path = self.path.join(name);
        let length = match fs::metadata(&path) {
            Ok(metadata) if metadata.is_file() => metadata.len(),
            Ok(_) => return Err(Error::file(&path)(io::Error::other("not a regular file"))),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(Error::file(&path)(error)),
        };
        let file = File::open(&path).map_err(Error::file(&path))?;
        let unfinished = unfinished_bytes(&file, length).map_err(Error::file(&path))?;
        if unfinished > 0 {
            self.unfinished.push(input::name(&path));
        }
        Ok(Some(gzip::unpacked(Source::new(input::name(&path), file.take(length - unfinished)))?))
    }

    fn check_format(&self) -> Result<()> {
        let path = self.path.join(FORMAT_FILE);
        if !path.is_file() {
            return Ok(());
        }
        let mark = input::open(&path)?.text().read_up_to(64)?;
        let mark = String::from_utf8_lossy(&mark);
        match mark.trim().parse::<u32>() {
            Ok(format) if format <= NEWEST_FORMAT => Ok(()),
            _ => Err(Error::file(&path)(Invalid::MeshFormat { found: mark.trim().into(), newest: NEWEST_FORMAT })),
        }
    }
}

fn holds_log(folder: &Path) -> bool {
    folder.join(LINES_FILE).is_file() || folder.join(SHELF_FILE).is_file()
}

/// Returns the length of a last line that the node is still writing, or was when it stopped. A whole JSON object that
/// only lacks its line end is finished.
fn unfinished_bytes(file: &File, length: u64) -> io::Result<u64> {
    let start = length.saturating_sub(MAX_LINE_BYTES as u64);
    let mut end = vec![0; (length - start) as usize];
    file.read_exact_at(&mut end, start)?;
    let last = end.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    // The plugin writes no carriage return. A file whose lines end in one is damaged, and must not pass for empty.
    let is_the_plugins = last.starts_with(b"{") && !last.contains(&b'\r');
    Ok(if is_the_plugins && json::parse(last).is_err() { last.len() as u64 } else { 0 })
}
