//! The file that a flag such as `-o` names.

use std::fmt;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{self, Path, PathBuf};

use crate::failure::usage;
use anyhow::Result;
use hindlog::{Error, HostSetting, Location, ShareFormat, input, is_ledger_file};

/// How much of a file is read to tell what it is.
const SNIFFED_BYTES: usize = 4096;

/// A place where writing destroys no store, ledger, key or host. A command checks its destination before it seals
/// anything, so a slip changes nothing.
pub struct Destination {
    given: PathBuf,
    /// The same path with symbolic links followed.
    real: PathBuf,
}

impl Destination {
    pub fn new(given: PathBuf) -> Result<Self> {
        let real = resolve(&given).map_err(Error::file(&given))?;
        let cause = if given == Path::new("-") {
            "this cannot go to standard output; name a file"
        } else if real.is_dir() {
            "it is a folder; name a file"
        } else if Location::is_store_file(&real) {
            "that would overwrite a store's own file; name another"
        } else if is_ledger_file(&real) {
            "that would overwrite a ledger's file; name another"
        } else if let Some(cause) = precious_content(&real) {
            cause
        } else {
            try_creating(&given).map_err(Error::file(&given))?;
            return Ok(Self { given, real });
        };
        Err(usage(format!("{}: {cause}", given.display())))
    }

    /// Fails if the destination is one of the other files that the command uses, each given with its flag.
    pub fn apart_from<'a>(self, others: impl IntoIterator<Item = (&'static str, Option<&'a Path>)>) -> Result<Self> {
        let is_this = |other: &Path| resolve(other).is_ok_and(|other| other == self.real);
        match others.into_iter().find(|(_, other)| other.is_some_and(is_this)) {
            Some((flag, _)) => Err(usage(format!("{self}: that would overwrite the {flag} file; name another"))),
            None => Ok(self),
        }
    }

    /// The format in which evidence is written here, which the file's name decides.
    pub fn format(&self) -> ShareFormat {
        ShareFormat::of_file(&self.given)
    }

    /// Writes JSON evidence, inside a page that checks it if the file's name asks for one.
    pub fn write_evidence(&self, json: String) -> Result<()> {
        self.write(self.format().wrap(json).as_bytes())
    }

    /// Empties what an earlier run left here, so that it cannot be taken for the result of a run that fails.
    pub fn clear(&self) -> Result<()> {
        if self.given.is_file() { self.write_public(b"") } else { Ok(()) }
    }

    /// Writes a file that holds nothing private, with the usual permissions.
    pub fn write_public(&self, bytes: &[u8]) -> Result<()> {
        self.write_with_mode(bytes, 0o666)
    }

    /// Writes a file that only its owner can read.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        // A mode applies only to a new file.
        if self.given.is_file() {
            std::fs::set_permissions(&self.given, PermissionsExt::from_mode(0o600))
                .map_err(Error::file(&self.given))?;
        }
        self.write_with_mode(bytes, 0o600)
    }

    fn write_with_mode(&self, bytes: &[u8], mode: u32) -> Result<()> {
        let file = File::options().write(true).create(true).truncate(true).mode(mode).open(&self.given);
        Ok(file.and_then(|mut file| file.write_all(bytes)).map_err(Error::file(&self.given))?)
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.given.display().fmt(formatter)
    }
}

/// Returns the reason not to overwrite a file that no command here writes, and whose loss would stop a node. Such a
/// file can lie anywhere, under any name, so its content tells.
fn precious_content(file: &Path) -> Option<&'static str> {
    let metadata = file.metadata().ok().filter(|metadata| metadata.is_file())?;
    let start = input::open(file).ok()?.text().read_up_to(SNIFFED_BYTES).ok()?;
    let holds = |text: &str| start.windows(text.len()).any(|window| window == text.as_bytes());
    let is_pem = !start.starts_with(b"{") && !start.starts_with(b"<") && holds("-----BEGIN ");
    if is_pem || input::signing_key(file).is_ok() {
        Some("that would overwrite a key; name another")
    } else if start.starts_with(b"SQLite format 3") {
        Some("that would overwrite a database; name another")
    } else if HostSetting::is_block_list(file) {
        Some("that would overwrite a host's list of blocks; name another")
    } else if metadata.permissions().mode() & 0o111 != 0 && (start.starts_with(b"#!") || start.starts_with(b"\x7fELF"))
    {
        Some("that would overwrite a program; name another")
    } else {
        None
    }
}

/// Fails if the file neither exists nor can be made. It leaves no file behind.
fn try_creating(file: &Path) -> std::io::Result<()> {
    if file.exists() {
        return Ok(());
    }
    File::options().append(true).create(true).open(file)?;
    std::fs::remove_file(file.canonicalize()?)
}

/// Returns the absolute path with symbolic links followed. The file need not exist yet, but its folder must.
fn resolve(file: &Path) -> std::io::Result<PathBuf> {
    let file = path::absolute(file)?;
    file.canonicalize().or_else(|missing| match file.parent().zip(file.file_name()) {
        Some((folder, name)) => Ok(folder.canonicalize()?.join(name)),
        None => Err(missing),
    })
}
