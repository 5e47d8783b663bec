//! `file:PATH`: `{"blocks": {PEER: {"until": TIME or null}}}`, replaced whole at each change.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hindlog_history::{Applied, Block, Host, HostError};
use hindlog_store::durable;
use hindlog_wire::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{MAX_LIST_BYTES, listed};
use crate::{Error, Invalid, Result};

pub(super) struct BlockFile(pub PathBuf);

/// Members that someone else added are written back as they were.
#[derive(Default, Serialize, Deserialize)]
struct Contents {
    blocks: BTreeMap<String, Listed>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
struct Listed {
    until: Option<Timestamp>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// Makes an empty list if there is no file, so that a gateway has one to watch. Any other file must be a list.
pub(super) fn checked(path: PathBuf) -> Result<PathBuf> {
    if !path.exists() {
        save(&path, &Contents::default())?;
    }
    load(&path)?;
    Ok(path)
}

impl BlockFile {
    fn change(&self, peer: &str, block: Option<Listed>) -> Result<(), HostError> {
        let mut contents = load(&self.0).map_err(|error| HostError::Refused(error.to_string()))?;
        contents.blocks.retain(|name, _| name.trim() != peer);
        if let Some(block) = block {
            contents.blocks.insert(peer.into(), block);
        }
        // A write can fail after the rename, at the folder's sync.
        save(&self.0, &contents).map_err(|error| HostError::Unclear(error.to_string()))
    }
}

impl Host for BlockFile {
    fn list(&mut self, _: Timestamp) -> Result<BTreeMap<String, Block>, HostError> {
        let contents = load(&self.0).map_err(|error| HostError::Refused(error.to_string()))?;
        contents.blocks.iter().map(|(peer, block)| listed(peer, Block { until: block.until })).collect()
    }

    fn block(
        &mut self,
        peer: &str,
        block: Block,
        _: &hindlog_wire::json::Value,
        _: Timestamp,
    ) -> Result<Applied, HostError> {
        self.change(peer, Some(Listed { until: block.until, others: Map::new() }))?;
        Ok(Applied { until: block.until, not_saved: None })
    }

    fn unblock(&mut self, peer: &str, _: Timestamp) -> Result<Applied, HostError> {
        self.change(peer, None).map(|()| Applied::default())
    }
}

/// A missing file is an error: taking it for an empty list would undo every block when a disk is not mounted.
fn load(path: &Path) -> Result<Contents> {
    let bytes = crate::input::open(path)?.text().bytes(MAX_LIST_BYTES)?;
    serde_json::from_slice(&bytes).map_err(Invalid::BlockList).map_err(Error::file(path))
}

/// Only its owner can read a new file. An existing file keeps its mode and group, and a link to it stays a link.
fn save(path: &Path, contents: &Contents) -> Result<()> {
    let text = serde_json::to_string_pretty(contents).map_err(Error::invalid)? + "\n";
    let write = || {
        let Ok(target) = fs::canonicalize(path) else { return durable::create(path, text.as_bytes()) };
        let old = fs::metadata(&target)?;
        let mut new = durable::Pending::new(&target)?;
        std::os::unix::fs::fchown(new.file(), None, Some(old.gid()))?;
        // Only root may give a file away, and only a file that root replaces needs it.
        let _ = std::os::unix::fs::fchown(new.file(), Some(old.uid()), None);
        new.file().set_permissions(old.permissions())?;
        std::io::Write::write_all(&mut new, text.as_bytes())?;
        new.replace(&target)
    };
    write().map_err(Error::file(path))
}
