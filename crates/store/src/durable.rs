//! Files that survive a crash whole or not at all, readable by their owner alone.
//!
//! A file is written without a name, synced, given its name, and its folder synced. That holds only as far as the disk
//! honours a sync.

use std::fs::{DirBuilder, File};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD};
use tempfile::{NamedTempFile, TempPath};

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
    file.create(path)
}

/// Writes a file in place of any earlier one. A reader sees the old bytes or the new.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = Pending::new(path)?;
    file.write_all(bytes)?;
    file.replace(path)
}

/// A file that is being written, and that vanishes unless it is put in place. On Linux's local file systems it has
/// no name until then, so it vanishes even if the process is killed.
#[derive(Debug)]
pub struct Pending {
    file: BufWriter<File>,
    /// The file's hidden name, where it must have one.
    name: Option<TempPath>,
}

impl Pending {
    /// Starts a file in the folder of `path`.
    pub fn new(path: &Path) -> io::Result<Self> {
        let (file, name) = match nameless(parent(path)) {
            Some(file) => (file, None),
            None => {
                let (file, name) = NamedTempFile::new_in(parent(path))?.into_parts();
                (file, Some(name))
            }
        };
        Ok(Self { file: BufWriter::with_capacity(1 << 16, file), name })
    }

    /// The file, for setting its mode or owner before anyone can see it.
    pub fn file(&self) -> &File {
        self.file.get_ref()
    }

    /// Puts the file at `path`. Fails if the path is taken.
    pub fn create(mut self, path: &Path) -> io::Result<()> {
        self.sync()?;
        match self.name {
            Some(name) => name.persist_noclobber(path)?,
            None => link(self.file.get_ref(), path)?,
        }
        sync_parent(path)
    }

    /// Puts the file at `path`, in place of any earlier file.
    pub fn replace(mut self, path: &Path) -> io::Result<()> {
        self.sync()?;
        // Only a rename replaces a file in one step, and a rename needs a name.
        let name = match self.name {
            Some(name) => name,
            None => {
                let linked = tempfile::Builder::new().make_in(parent(path), |name| link(self.file.get_ref(), name))?;
                linked.into_temp_path()
            }
        };
        name.persist(path)?;
        sync_parent(path)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.file.flush()?;
        self.file().sync_all()
    }
}

impl Write for Pending {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Opens a file that can be given its name later, if the folder's file system has such files (`O_TMPFILE` in open(2)).
#[cfg(target_os = "linux")]
fn nameless(folder: &Path) -> Option<File> {
    use rustix::fs::{Mode, OFlags};

    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(folder, flags, Mode::RUSR | Mode::WUSR).ok()?);
    Path::new(&descriptor_path(&file)).exists().then_some(file)
}

#[cfg(not(target_os = "linux"))]
fn nameless(_: &Path) -> Option<File> {
    None
}

fn link(file: &File, path: &Path) -> io::Result<()> {
    Ok(rustix::fs::linkat(CWD, descriptor_path(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

fn descriptor_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

pub(super) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(super) fn sync_parent(path: &Path) -> io::Result<()> {
    File::open(parent(path))?.sync_all()
}
