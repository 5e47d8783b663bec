//! One spelling for each peer and agent.
//!
//! A name that differs from a known one only by letter case or Unicode form is that one. Records and index rows
//! compare names byte for byte, so a name is given its known spelling before it is sealed or looked up.

use hindlog_history::{fold_name, match_name};
use hindlog_store::{Key, Reader, Space, Writer};
use hindlog_wire::Digest;
use serde::{Deserialize, Serialize};

use crate::Result;

/// Maps a [`Namespace`] and the digest of a folded name to its [`Spellings`].
const SPELLINGS: Space = Space::state("spelling");

/// A peer and an agent may have the same name and be unrelated. A referee counts as a peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Namespace {
    Peer = 1,
    Agent = 2,
}

/// The spellings of one folded name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Spellings {
    /// The spelling that was seen first. There are more only if format 1 or an imported ledger held several, and
    /// those stay apart.
    names: Vec<String>,
    /// Other spellings in records whose text this node does not choose: a block found on the host, or a verdict that
    /// someone else asked for.
    aliases: Vec<String>,
}

impl Spellings {
    fn resolve(&self, given: &str) -> String {
        let known = match_name(given, self.names.iter().map(String::as_str)).unwrap_or(given);
        if self.names.len() > 1 && known != given {
            log::warn!("{given:?} is taken for {known:?}; this log keeps these names apart: {:?}", self.names);
        }
        known.into()
    }

    fn holds(&self, name: &str) -> bool {
        self.names.iter().chain(&self.aliases).any(|held| held == name)
    }
}

impl Namespace {
    /// Returns the known spelling of `given`, or `given` itself if the name is new.
    pub fn resolve(self, log: &Reader<'_>, given: &str) -> Result<String> {
        Ok(self.load(log, given)?.resolve(given))
    }

    /// Returns the known spelling of `given`, followed by the other spellings that records hold for it.
    pub fn with_aliases(self, log: &Reader<'_>, given: &str) -> Result<Vec<String>> {
        let spellings = self.load(log, given)?;
        Ok([spellings.resolve(given)].into_iter().chain(spellings.aliases).collect())
    }

    /// Returns every known name, in no useful order.
    pub fn all(self, log: &Reader<'_>) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for spellings in log.scan_json::<Spellings>(&SPELLINGS.key().bytes(&[self as u8])) {
            names.extend(spellings?.names);
        }
        Ok(names)
    }

    /// Whether any record has named `given`, in any spelling.
    pub fn is_known(self, log: &Reader<'_>, given: &str) -> Result<bool> {
        Ok(!self.load(log, given)?.names.is_empty())
    }

    /// Returns the spelling to seal for `given`. A new name becomes known as it is given.
    pub fn claim(self, log: &Writer<'_>, given: &str) -> Result<String> {
        let spellings = self.load(log, given)?;
        let name = spellings.resolve(given);
        self.add(log, spellings, &name)?;
        Ok(name)
    }

    /// Notes that a record holds exactly `name`.
    pub fn note(self, log: &Writer<'_>, name: &str) -> Result<()> {
        self.add(log, self.load(log, name)?, name)
    }

    /// Makes `name` a name of its own, even if a known one differs from it only by case or form.
    pub fn keep_apart(self, log: &Writer<'_>, name: &str) -> Result<()> {
        let mut spellings = self.load(log, name)?;
        if !spellings.holds(name) {
            spellings.names.push(name.into());
            log.put_json(&self.row_of(name), &spellings)?;
        }
        Ok(())
    }

    fn add(self, log: &Writer<'_>, mut spellings: Spellings, name: &str) -> Result<()> {
        if spellings.holds(name) {
            return Ok(());
        }
        if spellings.names.is_empty() {
            spellings.names.push(name.into());
        } else {
            spellings.aliases.push(name.into());
        }
        Ok(log.put_json(&self.row_of(name), &spellings)?)
    }

    fn load(self, log: &Reader<'_>, given: &str) -> Result<Spellings> {
        Ok(log.get_json(&self.row_of(given))?.unwrap_or_default())
    }

    /// The key of the row for `given`. Folding can make a name many times longer, so the key holds a digest.
    pub fn row_of(self, given: &str) -> Key {
        SPELLINGS.key().bytes(&[self as u8]).digest(Digest::of(fold_name(given)))
    }
}
