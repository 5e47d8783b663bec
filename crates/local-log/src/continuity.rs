//! Fork and rollback detection (§4.4, §6).
//!
//! A log was *rolled back* if it has fewer entries than a state that was signed earlier. A log has *forked* if two
//! sources give different hashes for the same place in its tree. The entry points differ in what the caller holds:
//!
//! | The caller holds | Entry point |
//! |---|---|
//! | the log's tree and a signed state | [`Standing::of`] |
//! | two consecutive checkpoints | [`Checkpoint::follows`], [`RecordBody::follows`] |
//! | two checkpoints and a consistency proof | [`Checkpoint::is_proved_to_extend`] |
//! | any two checkpoints | [`Checkpoint::compare`] |
//! | an earlier head and a list of later ones | [`Head::continuity`] |

use hindlog_wire::{Digest, PublicKey};

use crate::{Checkpoint, CheckpointError, CheckpointLine, ConsistencyPaths, Peaks, RecordBody, Size};

hindlog_wire::tokens! {
    /// How a log whose tree is at hand relates to a state that was signed earlier.
    Standing {
        /// The log starts with exactly the entries that were signed.
        Extends = "extends",
        /// The log has fewer entries than were signed.
        Rollback = "rollback",
        /// The log has enough entries, but they differ from those that were signed.
        Fork = "fork",
    }
}

impl Standing {
    /// Compares a log of `held_leaves` entries with the signed state `(signed_size, signed_root)`.
    ///
    /// `peaks_at(leaves)` must return the log's state as it was with that many entries. It is called at most once,
    /// never with more than `held_leaves`, and its error is the only error of this function.
    ///
    /// ```
    /// use hindlog_local_log::wire::Digest;
    /// use hindlog_local_log::{MemoryTree, Peaks, Size, Standing};
    ///
    /// let log_of = |entries: &[&str]| entries.iter().map(Digest::of).collect::<MemoryTree>();
    /// let signed = log_of(&["a", "b"]);
    /// let standing = |held: MemoryTree| {
    ///     Standing::of(held.size().leaves(), signed.size(), &signed.peaks().root(), |leaves| {
    ///         Ok::<_, Box<dyn std::error::Error>>(Peaks::read(&held, Size::from_leaves(leaves)?)?)
    ///     })
    /// };
    /// assert_eq!(standing(log_of(&["a", "b"]))?, Standing::Extends);
    /// assert_eq!(standing(log_of(&["a", "b", "c"]))?, Standing::Extends);
    /// assert_eq!(standing(log_of(&["a"]))?, Standing::Rollback);
    /// assert_eq!(standing(log_of(&["a", "x", "c"]))?, Standing::Fork);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn of<E>(
        held_leaves: u64,
        signed_size: Size,
        signed_root: &Digest,
        peaks_at: impl FnOnce(u64) -> Result<Peaks, E>,
    ) -> Result<Self, E> {
        if held_leaves < signed_size.leaves() {
            return Ok(Self::Rollback);
        }
        let held_root = peaks_at(signed_size.leaves())?.root();
        Ok(if held_root == *signed_root { Self::Extends } else { Self::Fork })
    }
}

/// Why a checkpoint is not the next one of a chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChainError {
    /// The checkpoint is invalid in itself, or has a different key.
    #[error(transparent)]
    Checkpoint(#[from] CheckpointError),
    /// The checkpoint belongs to another log.
    #[error("the checkpoint belongs to another log")]
    IdentityChanged,
    /// The checkpoint is smaller than the one before it.
    #[error("the log went back from {earlier} entries to {entries}")]
    Rollback {
        /// The number of entries under the earlier checkpoint.
        earlier: u64,
        /// The number of entries under this checkpoint.
        entries: u64,
    },
    /// The two checkpoints sign different hashes for the same size.
    #[error("the log has two different histories of its first {entries} entries")]
    Fork {
        /// The number of entries for which the checkpoints sign different hashes.
        entries: u64,
    },
    /// The checkpoint names a different predecessor.
    #[error("the checkpoint follows one of {named} entries, and the one before it has {earlier}")]
    NotContinuous {
        /// The number of entries in the predecessor that this checkpoint names.
        named: u64,
        /// The number of entries under the earlier checkpoint.
        earlier: u64,
    },
}

impl ChainError {
    /// Returns a stable, machine-readable code for the failure.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Checkpoint(error) => error.code(),
            Self::IdentityChanged => "identity-changed",
            Self::Rollback { .. } => "rollback",
            Self::Fork { .. } => "fork",
            Self::NotContinuous { .. } => "not-continuous",
        }
    }
}

hindlog_wire::tokens! {
    /// The result of comparing any two checkpoints with [`Checkpoint::compare`].
    Relation {
        /// The checkpoints name different logs.
        DifferentLogs = "different-logs",
        /// The checkpoints name one log but have different keys, so a conflict could not be blamed on either signer.
        DifferentKeys = "different-keys",
        /// One key signed two different hashes for one node. Keep both checkpoints: together they prove the fork.
        Equivocation = "equivocation",
        /// Both checkpoints sign the same state.
        SameState = "same-state",
        /// The larger checkpoint directly follows the smaller one.
        Extends = "extends",
        /// The checkpoints neither conflict nor link up. Do not treat this as success: ask for a consistency proof.
        Undetermined = "undetermined",
    }
}

impl Checkpoint {
    /// Checks that this is the checkpoint right after `earlier`, under the same key. An unbroken chain rules out
    /// rewriting within it; it does not rule out a second chain.
    pub fn follows(&self, earlier: &Self) -> Result<(), ChainError> {
        same_key(self.key(), earlier.key())?;
        if self.identity() != earlier.identity() {
            return Err(ChainError::IdentityChanged);
        }
        self.follows_state(earlier.state())
    }

    /// Checks that `earlier` is the state that this checkpoint names as its predecessor.
    pub(crate) fn follows_state(&self, earlier: &Peaks) -> Result<(), ChainError> {
        check_link((earlier.size(), earlier), (self.previous().size(), self.previous()), (self.size(), self.state()))
    }

    /// Returns whether `earlier` is a checkpoint of the same log and key, and `proof`, a CBOR [`ConsistencyPaths`],
    /// shows that this checkpoint extends it. Any number of checkpoints may lie between the two.
    pub fn is_proved_to_extend(&self, earlier: &Self, proof: &[u8]) -> bool {
        self.identity() == earlier.identity()
            && self.key() == earlier.key()
            && ConsistencyPaths::from_cbor(proof).and_then(|proof| proof.verify(earlier.state(), self.state())).is_ok()
    }

    /// Compares every node that both checkpoints sign. The order of the two checkpoints does not matter.
    pub fn compare(&self, other: &Self) -> Relation {
        let (smaller, larger) = if self.size() <= other.size() { (self, other) } else { (other, self) };
        if self.identity() != other.identity() {
            Relation::DifferentLogs
        } else if self.key() != other.key() {
            Relation::DifferentKeys
        } else if conflict(self.signed_nodes(), || other.signed_nodes()) {
            Relation::Equivocation
        } else if smaller.size() == larger.size() {
            Relation::SameState
        } else if smaller.size() == larger.previous().size() {
            Relation::Extends
        } else {
            Relation::Undetermined
        }
    }

    fn signed_nodes(&self) -> impl Iterator<Item = (u64, &Digest)> {
        self.previous().nodes().chain(self.state().nodes())
    }
}

impl RecordBody {
    /// Returns whether both records name the same log id and the same key.
    pub fn is_same_log(&self, other: &Self) -> bool {
        self.log_id == other.log_id && self.key == other.key
    }

    /// Returns the two sizes that the record signs, each with its root.
    fn signed_roots(&self) -> [(Size, Option<Digest>); 2] {
        [(self.size, Some(self.root)), (self.prev_size, self.prev_root)]
    }

    /// Like [`Checkpoint::follows`], but for JSON records. Records carry no proof, so success shows only that the
    /// signer named `earlier` as the predecessor.
    pub fn follows(&self, earlier: &Self) -> Result<(), ChainError> {
        same_key(&self.key, &earlier.key)?;
        if self.log_id != earlier.log_id {
            return Err(ChainError::IdentityChanged);
        }
        check_link((earlier.size, Some(earlier.root)), (self.prev_size, self.prev_root), (self.size, Some(self.root)))
    }
}

/// A signed state of a log, taken from a COSE checkpoint or from a JSON record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    /// The log's name, key, sizes and roots, as they were signed.
    pub state: RecordBody,
    /// The COSE checkpoint, if there is one. It signs every peak, so it can reveal conflicts that the roots cannot.
    pub cose: Option<Checkpoint>,
}

/// How a log's later checkpoints relate to an earlier [`Head`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Continuity {
    /// The log is at the earlier state, or is proved to have passed through it.
    Extends,
    /// One key signed two histories, and this head contradicts the earlier one. Keep both: together they prove the
    /// fork.
    Fork(Box<Head>),
    /// The log is shorter than it was at the earlier head.
    Rollback,
    /// The checkpoints belong to another log, or have another key.
    OtherLog,
    /// The checkpoints neither conflict with the earlier head nor link to it. Do not treat this as success.
    Undetermined,
}

impl Continuity {
    /// Returns a stable, machine-readable code for the result.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Extends => "extends",
            Self::Fork(_) => "fork",
            Self::Rollback => "rollback",
            Self::OtherLog => "other_log",
            Self::Undetermined => "undetermined",
        }
    }
}

impl Head {
    /// Checks whether the heads in `later` continue from this head. The caller must already have verified that the last
    /// of them extends all the others.
    pub fn continuity(&self, later: &[Self]) -> Continuity {
        let old = &self.state;
        let Some(Self { state: newest, .. }) = later.last() else { return Continuity::Undetermined };
        if !newest.is_same_log(old) {
            Continuity::OtherLog
        } else if let Some(head) = later.iter().find(|head| self.diverges_from(head)) {
            Continuity::Fork(Box::new(head.clone()))
        } else if newest.size < old.size {
            Continuity::Rollback
        } else if later.iter().any(|head| [head.state.size, head.state.prev_size].contains(&old.size)) {
            Continuity::Extends
        } else {
            Continuity::Undetermined
        }
    }

    fn diverges_from(&self, other: &Self) -> bool {
        let one = &self.state;
        let two = &other.state;
        // Each checkpoint names its predecessor, so in a single chain no checkpoint's size lies strictly between
        // another checkpoint's previous size and size.
        let steps_over = |step: &RecordBody, over: &RecordBody| step.prev_size < over.size && over.size < step.size;
        let statements = self.cose.as_ref().zip(other.cose.as_ref());
        conflict(one.signed_roots(), || two.signed_roots())
            || steps_over(one, two)
            || steps_over(two, one)
            || statements.is_some_and(|(a, b)| a.compare(b) == Relation::Equivocation)
    }
}

impl From<Checkpoint> for Head {
    fn from(checkpoint: Checkpoint) -> Self {
        Self { state: checkpoint.record_body(), cose: Some(checkpoint) }
    }
}

impl From<CheckpointLine> for Head {
    fn from(line: CheckpointLine) -> Self {
        Self { state: line.record().body().clone(), cose: line.cose().cloned() }
    }
}

/// Returns whether the two lists give different hashes for one place, which is a node position or a log size.
fn conflict<Place: PartialEq, Hash: PartialEq, Theirs: IntoIterator<Item = (Place, Hash)>>(
    ours: impl IntoIterator<Item = (Place, Hash)>,
    theirs: impl Fn() -> Theirs,
) -> bool {
    ours.into_iter().any(|(place, hash)| theirs().into_iter().any(|other| other.0 == place && other.1 != hash))
}

fn same_key(one: &PublicKey, other: &PublicKey) -> Result<(), CheckpointError> {
    if one == other { Ok(()) } else { Err(CheckpointError::KeyMismatch) }
}

/// Checks that a checkpoint which signs the step from `previous` to `state` starts where `earlier` ended.
fn check_link<T: Copy + PartialEq>(
    earlier: (Size, T),
    previous: (Size, T),
    state: (Size, T),
) -> Result<(), ChainError> {
    if state.0 < earlier.0 {
        Err(ChainError::Rollback { earlier: earlier.0.leaves(), entries: state.0.leaves() })
    } else if conflict([state, previous], || [earlier]) {
        Err(ChainError::Fork { entries: earlier.0.leaves() })
    } else if previous.0 != earlier.0 {
        Err(ChainError::NotContinuous { named: previous.0.leaves(), earlier: earlier.0.leaves() })
    } else {
        Ok(())
    }
}
