//! Reading and writing a file of blocks: `{"blocks": {PEER: {"until": TIME or null}}}`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use hindlog_history::{Block, HostError};
use hindlog_store::durable::Pending;
use hindlog_wire::Timestamp;
use hindlog_wire::json::{self, ParseError, Problem};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::at_most;
use crate::hosts::{MAX_LIST_BYTES, collect_list};
use crate::{Error, Invalid, Result};

/// Members that someone else added are written back as they were.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Contents {
    pub blocks: BTreeMap<String, Listed>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Listed {
    pub until: Option<Timestamp>,
    #[serde(flatten)]
    pub others: Map<String, Value>,
}

impl Listed {
    pub fn block(&self) -> Block {
        Block { until: self.until }
    }
}

impl Contents {
    /// A missing file is an error: taking it for an empty list would undo every block when a disk is not mounted.
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = crate::input::open(path)?.text().bytes(MAX_LIST_BYTES)?;
        serde_json::from_slice(&bytes).map_err(|error| fault(&bytes, error)).map_err(Error::file(path))
    }

    pub fn list(&self) -> Result<BTreeMap<String, Block>, HostError> {
        collect_list(self.blocks.iter().map(|(peer, entry)| Ok((peer.as_str(), entry.block()))))
    }

    /// Removes the entries of `peers`, and returns them. White space around a name in the file is ignored.
    pub fn remove(&mut self, peers: &BTreeSet<&str>) -> BTreeMap<String, Listed> {
        let removed = self.blocks.extract_if(.., |name, _| peers.contains(name.trim()));
        removed.map(|(name, entry)| (name.trim().into(), entry)).collect()
    }

    /// Fails if the result would be too long to read back, which would stop every later change.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec_pretty(self).map_err(Error::invalid)?;
        bytes.push(b'\n');
        at_most("a list of blocks", bytes.len(), MAX_LIST_BYTES, "bytes")?;
        Ok(bytes)
    }

    /// Writes the file that is to replace `path`, with the mode and group of `like`.
    pub fn write_beside(&self, path: &Path, like: &Metadata) -> Result<Pending> {
        let bytes = self.to_bytes().map_err(|error| error.at(path.display()))?;
        let write = || {
            let mut new = Pending::new(path)?;
            fchown(new.file(), None, Some(like.gid()))?;
            // Only root may give a file away, and only a file that root replaces needs it.
            let _ = fchown(new.file(), Some(like.uid()), None);
            new.file().set_permissions(like.permissions())?;
            new.write_all(&bytes)?;
            io::Result::Ok(new)
        };
        write().map_err(Error::file(path))
    }
}

/// Describes a list that cannot be read. `serde_json` gives the line, but does not name a Markdown fence or a comment.
fn fault(bytes: &[u8], error: serde_json::Error) -> Invalid {
    Invalid::BlockList(match json::parse_outline(bytes) {
        Err(ParseError { problem: mistake @ Problem::Mistaken { .. }, .. }) if error.is_syntax() => {
            serde::de::Error::custom(format_args!("{mistake} at line {} column {}", error.line(), error.column()))
        }
        _ => error,
    })
}
