//! `file:PATH`: a list of blocks for a gateway to watch, which is replaced whole at each batch of changes.
//!
//! Several stores may share the file, so a run locks it from its first read to its end. The entries that were lifted as
//! expired are kept beside it in `PATH.lapsed`, so that no store takes another's wrong clock for an undo.

mod contents;
mod lock;

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use hindlog_history::{Applied, Block, Host, HostError, HostRequest};
use hindlog_store::durable::{self, Pending};
use hindlog_wire::Timestamp;
use hindlog_wire::json::Value;

use self::contents::{Contents, Listed};
use self::lock::FileLock;
use super::apply_one;
use crate::{Error, Result};

pub(super) struct BlockFile {
    path: PathBuf,
    lock: FileLock,
}

/// Makes an empty list if there is no file, so that a gateway has one to watch. Any other file must be a list.
pub(super) fn checked(path: PathBuf) -> Result<PathBuf> {
    if !path.exists() {
        match durable::create(&path, &Contents::default().to_bytes()?) {
            // Another store has just made the file.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => created.map_err(Error::file(&path))?,
        }
    }
    Contents::load(&path)?;
    Ok(path)
}

/// Reads the file's blocks without locking it. The file is only ever replaced whole, so the result is consistent.
pub(super) fn read(path: &Path) -> Result<BTreeMap<String, Block>, HostError> {
    Contents::load(path).map_err(refused)?.list()
}

impl BlockFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, lock: FileLock::default() }
    }

    /// Locks the list, and returns its path with links resolved, so that a link to the list stays a link.
    fn locked_path(&mut self) -> Result<PathBuf> {
        let target = fs::canonicalize(&self.path).map_err(Error::file(&self.path))?;
        self.lock.hold(&target).map_err(Error::file(&self.path))?;
        Ok(target)
    }

    fn change(&mut self, requests: &[HostRequest], now: Timestamp) -> Result<(), HostError> {
        let (new_list, target) = self.prepare(requests, now).map_err(refused)?;
        // Replacing the list can fail after the rename, at the folder's sync.
        let replaced = self.lock.replace(new_list, &target);
        replaced.map_err(|error| HostError::Unclear(Error::file(&self.path)(error).to_string()))
    }

    /// Updates the file of lapsed entries, and writes the new list without putting it in place.
    fn prepare(&mut self, requests: &[HostRequest], now: Timestamp) -> Result<(Pending, PathBuf)> {
        let target = self.locked_path()?;
        let mut list = Contents::load(&self.path)?;
        let mut lapsed = load_lapsed(&target)?;
        let peers = requests.iter().map(|request| request.peer.as_str()).collect();
        let mut were_listed = list.remove(&peers);
        let mut were_lapsed = lapsed.remove(&peers);
        let mut lapsed_changed = !were_lapsed.is_empty();
        for HostRequest { peer, block, .. } in requests {
            match (block, were_listed.remove(peer)) {
                (Some(block), entry) => {
                    let restored = were_lapsed.remove(peer).filter(|entry| entry.until == block.until);
                    let others = entry.or(restored).map(|entry| entry.others).unwrap_or_default();
                    list.blocks.insert(peer.clone(), Listed { until: block.until, others });
                }
                (None, Some(entry)) if !entry.block().holds_at(now) => {
                    lapsed.blocks.insert(peer.clone(), entry);
                    lapsed_changed = true;
                }
                (None, _) => {}
            }
        }
        let like = fs::metadata(&target).map_err(Error::file(&self.path))?;
        let new_list = list.write_beside(&target, &like)?;
        if lapsed_changed {
            let path = lapsed_path(&target);
            lapsed.write_beside(&path, &like)?.replace(&path).map_err(Error::file(&path))?;
        }
        Ok((new_list, target))
    }
}

impl Host for BlockFile {
    fn list(&mut self, _: Timestamp) -> Result<BTreeMap<String, Block>, HostError> {
        self.locked_path().map_err(refused)?;
        read(&self.path)
    }

    fn block(&mut self, peer: &str, block: Block, _: &Value, now: Timestamp) -> Result<Applied, HostError> {
        apply_one(self, HostRequest::new(peer, Some(block)), now)
    }

    fn unblock(&mut self, peer: &str, now: Timestamp) -> Result<Applied, HostError> {
        apply_one(self, HostRequest::new(peer, None), now)
    }

    fn apply(&mut self, requests: &[HostRequest], now: Timestamp) -> Vec<Result<Applied, HostError>> {
        let changed = self.change(requests, now);
        let applied = |request: &HostRequest| Applied { until: request.block.and_then(|b| b.until), not_saved: None };
        requests.iter().map(|request| changed.clone().map(|()| applied(request))).collect()
    }

    fn lifted(&mut self) -> Result<BTreeMap<String, Block>, HostError> {
        self.locked_path().and_then(|target| load_lapsed(&target)).map_err(refused)?.list()
    }

    fn keeps_ends(&self) -> bool {
        true
    }
}

fn load_lapsed(list: &Path) -> Result<Contents> {
    let path = lapsed_path(list);
    if path.exists() { Contents::load(&path) } else { Ok(Contents::default()) }
}

fn lapsed_path(list: &Path) -> PathBuf {
    list.with_added_extension("lapsed")
}

fn refused(error: Error) -> HostError {
    HostError::Refused(error.to_string())
}
