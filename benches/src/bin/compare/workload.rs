//! What the jobs work on. The large stores are made once, when they are first needed.

use std::fs;
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;
use hindlog::wire::SigningKey;
use hindlog::{Action, Init, Location, Node};
use hindlog_benches::{LOG_ID, NOW, digest_of};
use tempfile::TempDir;

const SEED: [u8; 32] = [7; 32];
/// The most that `hindlog record FILE` puts in one commit.
pub const BATCH: u64 = 2048;

pub struct Workload {
    folder: TempDir,
    /// 100,000 and 1,000,000, unless shrunk.
    pub medium: u64,
    pub large: u64,
    pub key: SigningKey,
    pub peer_key: ed25519_dalek::SigningKey,
    stores: [OnceLock<Location>; 2],
}

impl Workload {
    pub fn new(shrink: u64) -> Result<Self> {
        Ok(Self {
            folder: tempfile::tempdir()?,
            medium: 100_000 / shrink,
            large: 1_000_000 / shrink,
            key: SigningKey::from_seed(SEED),
            peer_key: ed25519_dalek::SigningKey::from_bytes(&SEED),
            stores: Default::default(),
        })
    }

    /// A folder of this name, made if it is missing.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.folder.path().join(name);
        fs::create_dir_all(&path)?;
        Ok(path)
    }

    /// An empty store under the workload's key, on a machine of its own.
    pub fn new_store(&self, name: &str) -> Result<(Location, Node)> {
        let folder = self.folder(name)?;
        let location = Location { store: folder.join("store"), state: folder.join("state") };
        let init = Init { key: Some(self.key.clone()), log_id: Some(LOG_ID.into()), ..Init::default() };
        let node = Node::init(&location, init)?.with_clock(NOW.parse::<hindlog::wire::Timestamp>()?);
        Ok((location, node))
    }

    pub fn medium_store(&self) -> Result<&Location> {
        self.filled(0, self.medium)
    }

    pub fn large_store(&self) -> Result<&Location> {
        self.filled(1, self.large)
    }

    fn filled(&self, slot: usize, records: u64) -> Result<&Location> {
        if let Some(location) = self.stores[slot].get() {
            return Ok(location);
        }
        let (location, node) = self.new_store(&format!("filled-{slot}"))?;
        for first in (0..records).step_by(BATCH as usize) {
            node.record_all(actions(first..records.min(first + BATCH))?)?;
        }
        node.checkpoint()?;
        Ok(self.stores[slot].get_or_init(|| location))
    }
}

/// Calls to many providers. Each makes a record of about the size of the peer's.
pub fn actions(numbers: std::ops::Range<u64>) -> Result<Vec<Action>> {
    let action = |number: u64| {
        Ok(Action {
            input: Some(digest_of("input", number).into()),
            output: Some(digest_of("output", number).into()),
            peer: Some(format!("provider-{}", number % 100).parse()?),
            model: Some("model-8b".parse()?),
            ..Action::new("chat".parse()?)
        })
    };
    numbers.map(action).collect()
}

/// `100k`, `1M`.
pub fn brief(number: u64) -> String {
    match number {
        1_000_000.. => format!("{}M", number / 1_000_000),
        _ => format!("{}k", number / 1000),
    }
}
