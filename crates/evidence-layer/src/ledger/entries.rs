//! Rebuilds a ledger's tree from its entries, and keeps the tree's state at each size that a checkpoint signs.

use std::collections::{BTreeMap, BTreeSet};

use hindlog_local_log::Peaks;
use hindlog_wire::Digest;

/// The state of the tree after a ledger's first lines, and the number of records among those lines.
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

    /// Takes `state` for the tree of the first lines. Their records are not counted.
    pub fn start_after(&mut self, state: Peaks) {
        self.folded = Prefix { state, records: 0 };
    }

    pub fn push(&mut self, id: Digest, is_record: bool) {
        self.unfolded.push((id, is_record));
    }

    /// Asks [`Entries::fold`] to keep the prefix of `leaves` lines. Has no effect if more lines are already folded.
    pub fn want(&mut self, leaves: u64) {
        self.wanted.insert(leaves);
    }

    /// Appends the unfolded entries to the tree, and frees them.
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

    /// Returns the prefix of `leaves` lines, if [`Entries::want`] asked for it in time and that many lines are folded.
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
