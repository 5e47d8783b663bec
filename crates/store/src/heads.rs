//! What this machine remembers of each log, kept outside the store so that restoring the store does not restore it too.
//!
//! A memory that was itself restored from a copy still refuses an older store, but shows no copy to be current. Only a
//! snapshot of the whole disk takes the memory back unnoticed.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hindlog_local_log::Checkpoint;
use hindlog_wire::Digest;

use super::claim::Claim;
use super::site::file_identity;
use super::{Anchor, BackendError, Identity, StoreError, WAIT_SECONDS, durable};

/// The last checkpoint that was committed.
const HEAD: &str = "cose";
/// The checkpoint that is being committed. It is written first, so no checkpoint is ever committed unremembered.
const PROPOSED: &str = "next";
/// The [`Claim`] of the copy that signs.
const SIGNER: &str = "json";
/// A hard link to that copy's mark.
const MARK: &str = "mark";
/// A file that holds its own identity, and is made anew whenever the memory moves on. No copy of it holds its own.
const STAMP: &str = "stamp";
/// The file that is locked while the others change. It holds the log's tally.
const LOCK: &str = "lock";
/// An empty file, which whoever holds an [`Announcement`] has locked.
const ANNOUNCED: &str = "due";
const POLL: Duration = Duration::from_millis(1);

/// A folder with a few small files for each log that this machine has signed for.
#[derive(Clone, Debug)]
pub struct RememberedHeads {
    folder: PathBuf,
}

/// What is remembered of one log.
#[derive(Debug, Default)]
pub(super) struct Memory {
    pub head: Option<Checkpoint>,
    /// A later checkpoint, whose commit may or may not have happened.
    pub proposed: Option<Checkpoint>,
    pub signer: Option<Claim>,
    /// The number of [tallied promises](crate::Writer::tally_promise).
    pub tally: u64,
    /// Whether the log may have gone on without this memory. Either the memory is a copy, or the mark that it links to
    /// was replaced by a process with another state folder.
    pub may_be_old: bool,
}

impl Memory {
    pub fn is_empty(&self) -> bool {
        self.head.is_none() && self.proposed.is_none() && self.signer.is_none()
    }
}

impl RememberedHeads {
    /// Keeps heads in `folder`, which is made when the first is written.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// Whether this machine has signed for the log, with the log's key.
    pub fn has_signed(&self, log: &Identity) -> bool {
        self.recall(log).is_ok_and(|memory| !memory.is_empty())
    }

    pub(super) fn recall(&self, log: &Identity) -> Result<Memory, StoreError> {
        let files = self.files(log);
        let checkpoint = |bytes: &[u8]| Checkpoint::verify(bytes, Some(&log.key)).map_err(io::Error::other);
        // The proposal is read first, because it becomes the head by a rename.
        let proposed = files.read(PROPOSED, checkpoint)?;
        Ok(Memory {
            proposed,
            head: files.read(HEAD, checkpoint)?,
            signer: files.read(SIGNER, |bytes| Ok(serde_json::from_slice(bytes)?))?,
            tally: files.tally()?,
            may_be_old: !files.is_stamped() || fs::metadata(files.path(MARK)).is_ok_and(|mark| mark.len() > 0),
        })
    }

    /// Fails if the next checkpoint could not be remembered.
    pub(super) fn check_writable(&self, log: &Identity) -> Result<(), StoreError> {
        let folder = self.folder.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
        let probe = tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(b"\0"));
        probe.map_err(self.files(log).failure(HEAD))
    }

    /// Waits until no other process on this machine is changing what is remembered of the log.
    pub(super) fn take_turn(&self, log: &Identity) -> Result<Turn, StoreError> {
        let files = self.files(log);
        let open = || File::options().write(true).create(true).truncate(false).mode(0o600).open(files.path(LOCK));
        let lock = durable::create_folder(&self.folder).and_then(|()| open()).map_err(files.failure(HEAD))?;
        let start = Instant::now();
        while start.elapsed().as_secs() < WAIT_SECONDS {
            match lock.try_lock() {
                Ok(()) => return Ok(Turn { files, lock }),
                Err(TryLockError::WouldBlock) => std::thread::sleep(POLL),
                Err(TryLockError::Error(cause)) => return Err(files.failure(LOCK)(cause)),
            }
        }
        Err(BackendError::Busy(WAIT_SECONDS).into())
    }

    fn is_turn_taken(&self, log: &Identity) -> bool {
        let lock = File::open(self.files(log).path(LOCK));
        lock.is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Returns `None` if another thread or process on this machine is cutting a checkpoint, or has announced one.
    pub(super) fn announce_checkpoint(&self, log: &Identity) -> Option<Announcement> {
        if self.is_turn_taken(log) {
            return None;
        }
        let path = self.files(log).path(ANNOUNCED);
        // Only how long others wait depends on the file, so the checkpoint goes ahead without it.
        let file = File::options().write(true).create(true).truncate(false).mode(0o600).open(path).ok();
        let is_taken = file.as_ref().is_some_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)));
        (!is_taken).then_some(Announcement { _lock: file })
    }

    fn files(&self, log: &Identity) -> Files {
        Files(self.folder.join(Digest::of_parts(&[log.key.as_bytes(), log.log_id.as_bytes()]).to_string()))
    }
}

/// Tells other writers on this machine, until it is dropped, that they need not cut the checkpoint that is due.
pub struct Announcement {
    _lock: Option<File>,
}

/// The right to change what is remembered of one log. Take it before the database's write lock, never after.
pub(super) struct Turn {
    files: Files,
    lock: File,
}

impl Turn {
    /// Durably notes a checkpoint that is about to be committed.
    pub fn propose(&self, anchor: &Anchor) -> Result<(), StoreError> {
        self.stamp()?;
        durable::replace(&self.files.path(PROPOSED), &anchor.statement).map_err(self.files.failure(HEAD))
    }

    /// Makes the proposed checkpoint the head. This needs no sync: a proposal that stays keeps old copies out too.
    pub fn confirm(&self) -> Result<(), StoreError> {
        fs::rename(self.files.path(PROPOSED), self.files.path(HEAD)).map_err(self.files.failure(HEAD))
    }

    /// Forgets a proposal that is known not to have been committed.
    pub fn withdraw(&self) -> Result<(), StoreError> {
        fs::remove_file(self.files.path(PROPOSED)).map_err(self.files.failure(PROPOSED))
    }

    pub fn note_signer(&self, claim: &Claim) -> Result<(), StoreError> {
        let json = serde_json::to_vec(&Claim { mark: None, ..claim.clone() }).map_err(BackendError::failed)?;
        durable::replace(&self.files.path(SIGNER), &json).map_err(self.files.failure(SIGNER))
    }

    /// Durably raises the tally.
    pub fn raise_tally(&self, tally: u64) -> Result<(), StoreError> {
        if tally > self.files.tally()? {
            self.stamp()?;
            let written = self.lock.write_all_at(&tally.to_be_bytes(), 0).and_then(|()| self.lock.sync_data());
            written.map_err(self.files.failure(LOCK))?;
        }
        Ok(())
    }

    /// Tells this memory from every copy that was made of it so far. The stamp needs no sync of its own, because one
    /// that is lost only makes a restored copy wait for its operator.
    pub fn stamp(&self) -> Result<(), StoreError> {
        let path = self.files.path(STAMP);
        let _ = fs::remove_file(&path);
        let created = File::options().write(true).create_new(true).mode(0o600).open(path);
        let stamped = created.and_then(|mut file| file.write_all(file_identity(&file.metadata()?).as_bytes()));
        stamped.map_err(self.files.failure(STAMP))
    }

    /// Keeps a link to the signer's mark, so that the mark can be revoked wherever its folder is moved. No link can
    /// cross file systems, and there the remembered claim alone keeps a replaced copy from signing.
    pub fn link_mark(&self, mark: Option<PathBuf>) {
        let link = self.files.path(MARK);
        let _ = fs::remove_file(&link);
        if let Some(mark) = mark {
            let _ = fs::hard_link(mark, link);
        }
    }

    /// Revokes the linked mark, so that its store stays a copy even if this memory is lost.
    pub fn revoke_mark(&self) -> Result<(), StoreError> {
        revoke(&self.files.path(MARK)).map_err(self.files.failure(MARK))
    }
}

/// Revokes a mark by writing to it, which shows through every link to it.
pub(super) fn revoke(mark: &Path) -> io::Result<()> {
    match File::options().write(true).open(mark) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        opened => opened?.set_len(1),
    }
}

/// The path of one log's files, without an extension.
struct Files(PathBuf);

impl Files {
    fn path(&self, extension: &str) -> PathBuf {
        self.0.with_extension(extension)
    }

    fn read<T>(&self, extension: &str, parse: impl FnOnce(&[u8]) -> io::Result<T>) -> Result<Option<T>, StoreError> {
        match fs::read(self.path(extension)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.and_then(|bytes| parse(&bytes)).map(Some).map_err(self.failure(extension)),
        }
    }

    fn is_stamped(&self) -> bool {
        let path = self.path(STAMP);
        fs::metadata(&path).is_ok_and(|own| fs::read_to_string(&path).is_ok_and(|held| held == file_identity(&own)))
    }

    fn tally(&self) -> Result<u64, StoreError> {
        let stored = self.read(LOCK, |bytes| Ok(bytes.try_into().map_or(0, u64::from_be_bytes)))?;
        Ok(stored.unwrap_or(0))
    }

    fn failure(&self, extension: &str) -> impl FnOnce(io::Error) -> StoreError + use<> {
        let path = self.path(extension);
        |cause| StoreError::RememberedHead { path, cause }
    }
}
