//! Files that survive a crash whole or not at all, readable by their owner alone.
//!
//! A file is written beside its place, synced, renamed, and its folder synced. That holds only as far as the disk
//! honours a sync.

use std::fs::{DirBuilder, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use tempfile::NamedTempFile;

/// Makes the folder and any missing parents, with mode 0700.
pub fn create_folder(path: &Path) -> io::Result<()> {
    let missing = path.ancestors().take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists()).count();
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    path.ancestors().take(missing).try_for_each(sync_parent)
}

/// Writes a new file. It fails if the path is taken.
pub fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = Pending::new(path)?;
    file.write_all(bytes)?;
    file.synced()?.persist_noclobber(path)?;
    sync_parent(path)
}

/// Writes a file in place of any earlier one. A reader sees the old bytes or the new.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = Pending::new(path)?;
    file.write_all(bytes)?;
    file.replace(path)
}

/// A file that is being written, and that vanishes unless it is put in place.
#[derive(Debug)]
pub struct Pending(BufWriter<NamedTempFile>);

impl Pending {
    /// Starts a file in the folder of `path`.
    pub fn new(path: &Path) -> io::Result<Self> {
        NamedTempFile::new_in(parent(path)).map(|file| Self(BufWriter::with_capacity(1 << 16, file)))
    }

    /// The file, for setting its mode or owner before anyone can see it.
    pub fn file(&self) -> &File {
        self.0.get_ref().as_file()
    }

    /// Puts it at `path`, in place of any earlier file.
    pub fn replace(self, path: &Path) -> io::Result<()> {
        self.synced()?.persist(path)?;
        sync_parent(path)
    }

    fn synced(self) -> io::Result<NamedTempFile> {
        let file = self.0.into_inner()?;
        file.as_file().sync_all()?;
        Ok(file)
    }
}

impl Write for Pending {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn sync_parent(path: &Path) -> io::Result<()> {
    File::open(parent(path))?.sync_all()
}
