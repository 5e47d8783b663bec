//! The log as files that other implementations read. They hold every record, and no private value.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::path::Path;

use hindlog_local_log::{CheckpointLine, Head};
use hindlog_store::durable::{self, Pending};
use hindlog_store::{Reader, StoreError};
use hindlog_wire::json;
use serde::Serialize;

use crate::ledger_files::{CHECKPOINTS_FILE, LINES_FILE};
use crate::{Error, Node, Refused, Result, concealed, witness};

/// What an export does if records name peers or referees in clear. Records of format 1 and imported records can.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ClearNames {
    /// The export fails, and writes nothing.
    #[default]
    Refuse,
    /// The export holds those records, as any export must hold every leaf of the log.
    Include,
}

/// What an export wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Exported {
    /// The number of lines of the log, padding included.
    pub lines: u64,
    /// The number of lines of `checkpoints.jsonl`.
    pub checkpoints: u64,
    /// The number of records that name a peer or a referee in clear.
    pub records_with_names: u64,
}

impl Node {
    /// Cuts a checkpoint if the store can sign, and passes each line of the log to `sink`, without its line end,
    /// until `sink` returns false. This works even if the indexes are damaged. Returns the number of records that
    /// name a peer or a referee in clear.
    pub fn export_lines(&self, names: ClearNames, mut sink: impl FnMut(&[u8]) -> bool) -> Result<u64> {
        self.checkpoint_or_warn();
        self.read(|log| {
            // A line cannot be taken back from the sink, so the names are counted before the first one goes there.
            let with_names = self.lines(log).try_fold(0, |count, line| line.map(|line| count + names_in(&line)))?;
            names.allow(with_names)?;
            for line in self.lines(log) {
                if !sink(&line?) {
                    break;
                }
            }
            Ok(with_names)
        })
    }

    /// Writes `capsules.jsonl` and `checkpoints.jsonl` in `folder`, for their owner alone to read. A checkpoint
    /// is cut first if the store can sign. An earlier export of this log is replaced, and any other file is refused.
    pub fn export(&self, folder: &Path, names: ClearNames) -> Result<Exported> {
        self.checkpoint_or_warn();
        durable::create_folder(folder).map_err(Error::file(folder))?;
        let lines_path = folder.join(LINES_FILE);
        let checkpoints_path = folder.join(CHECKPOINTS_FILE);
        self.read(|log| {
            let mut records_with_names = 0;
            let counted = self.lines(log).inspect(|line| records_with_names += line.as_deref().map_or(0, names_in));
            let (lines_file, lines) = write_extension(&lines_path, counted, |_, _| false)?;
            names.allow(records_with_names)?;
            let signed =
                log.anchors_covering(0).map(|anchor| Ok(witness::stamped_line(log, &anchor?)?.to_string().into()));
            let (checkpoints_file, checkpoints) = write_extension(&checkpoints_path, signed, differ_only_in_receipts)?;
            // Lines first: after a crash between the two, the old checkpoints still hold for the new lines.
            lines_file.replace(&lines_path).map_err(Error::file(&lines_path))?;
            checkpoints_file.replace(&checkpoints_path).map_err(Error::file(&checkpoints_path))?;
            Ok(Exported { lines, checkpoints, records_with_names })
        })
    }

    fn lines<'a>(&'a self, log: &Reader<'a>) -> impl Iterator<Item = Result<Vec<u8>, StoreError>> {
        let total = log.leaves().ok();
        log.entries(1).map(move |entry| {
            let entry = entry?;
            self.progress.step("exporting", entry.seq, total);
            Ok(entry.line)
        })
    }
}

impl ClearNames {
    fn allow(self, records_with_names: u64) -> Result<()> {
        if self == Self::Refuse && records_with_names > 0 {
            return Err(Refused::ExportWouldName(records_with_names).into());
        }
        Ok(())
    }
}

/// Returns 1 if the line names a peer or a referee in clear, and otherwise 0. No index is used, as one may be damaged.
fn names_in(line: &[u8]) -> u64 {
    json::parse(line).is_ok_and(|line| concealed::shows_names(&line)).into()
}

/// A witness's receipt may come after an earlier export.
fn differ_only_in_receipts(old: &[u8], new: &[u8]) -> bool {
    let signed = |line| CheckpointLine::parse(line).ok().map(Head::from);
    signed(old).is_some_and(|old| signed(new) == Some(old))
}

/// Writes the lines to a pending file, and fails unless the file now at `path` holds a prefix of those lines.
fn write_extension(
    path: &Path,
    lines: impl Iterator<Item = Result<Vec<u8>, StoreError>>,
    may_replace: fn(&[u8], &[u8]) -> bool,
) -> Result<(Pending, u64)> {
    let failed = Error::file::<io::Error>(path);
    let would_lose = || Error::refused(Refused::ExportWouldLose).at(path.display());
    let earlier = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        file => Some(BufReader::new(file.map_err(&failed)?)),
    };
    let mut earlier = earlier.into_iter().flat_map(|file| file.split(b'\n'));
    let mut file = Pending::new(path).map_err(&failed)?;
    let mut count = 0;
    for line in lines {
        let line = line?;
        if earlier.next().transpose().map_err(&failed)?.is_some_and(|old| old != line && !may_replace(&old, &line)) {
            return Err(would_lose());
        }
        file.write_all(&line).and_then(|()| file.write_all(b"\n")).map_err(&failed)?;
        count += 1;
    }
    if earlier.next().is_some() { Err(would_lose()) } else { Ok((file, count)) }
}
