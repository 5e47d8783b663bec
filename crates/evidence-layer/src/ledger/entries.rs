//! A ledger's entries, as far as its checkpoints need them.

use std::collections::{BTreeMap, BTreeSet};

use hindlog_local_log::Peaks;
use hindlog_wire::Digest;

/// The tree and the number of records, over a ledger's first lines.
#[derive(Clone, Debug, Default)]
pub(super) struct Prefix {
    pub state: Peaks,
    pub records: u64,
}

/// Holds each entry until it is folded into the tree. A stamp follows the lines that it covers, so by default nothing is
/// folded before the end.
#[derive(Debug, Default)]
pub(super) struct Entries {
    folded: Prefix,
    /// The later entries, each with whether it is a record.
    unfolded: Vec<(Digest, bool)>,
    /// The sizes that checkpoints have claimed.
    wanted: BTreeSet<u64>,
    prefixes: BTreeMap<u64, Prefix>,
}

impl Entries {
    pub fn len(&self) -> u64 {
        self.folded.state.size().leaves() + self.unfolded.len() as u64
    }

    pub fn push(&mut self, id: Digest, is_record: bool) {
        self.unfolded.push((id, is_record));
    }

    /// Asks for the prefix of this many lines. It is not kept if later lines are folded already.
    pub fn want(&mut self, leaves: u64) {
        self.wanted.insert(leaves);
    }

    /// Hashes the entries so far, and forgets them.
    pub fn fold(&mut self) {
        self.keep_if_wanted();
        for (id, is_record) in std::mem::take(&mut self.unfolded) {
            self.folded.state.extend([id]);
            self.folded.records += u64::from(is_record);
            self.keep_if_wanted();
        }
    }

    /// The number of records among the folded entries.
    pub fn records(&self) -> u64 {
        self.folded.records
    }

    /// A prefix that was wanted, if the folded entries reach that far.
    pub fn prefix(&self, leaves: u64) -> Option<&Prefix> {
        self.prefixes.get(&leaves)
    }

    fn keep_if_wanted(&mut self) {
        let leaves = self.folded.state.size().leaves();
        while let Some(next) = self.wanted.first().copied().filter(|next| *next <= leaves) {
            self.wanted.pop_first();
            if next == leaves {
                self.prefixes.insert(leaves, self.folded.clone());
            }
        }
    }
}
