//! Checkpoints held against each other: rollbacks, forks and gaps (§4.4, §6).

use hindlog_wire::{Digest, PublicKey};

use crate::{Checkpoint, CheckpointError, Form, RecordBody, Size};

/// Why a checkpoint is not the next one of a chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChainError {
    /// It fails by itself, or the key changed.
    #[error(transparent)]
    Checkpoint(#[from] CheckpointError),
    /// It is another log's.
    #[error("the checkpoint belongs to another log")]
    IdentityChanged,
    /// It is smaller than the one before.
    #[error("the log went back to a smaller size")]
    Rollback,
    /// The two state different contents for one size.
    #[error("the log has two different histories")]
    Fork,
    /// It follows some other checkpoint.
    #[error("the checkpoint does not follow the one before it")]
    NotContinuous,
}

impl ChainError {
    /// A stable word for the failure.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Checkpoint(error) => error.code(),
            Self::IdentityChanged => "identity-changed",
            Self::Rollback => "rollback",
            Self::Fork => "fork",
            Self::NotContinuous => "not-continuous",
        }
    }
}

/// What two checkpoints from anywhere show together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// They name different logs.
    DifferentLogs,
    /// They name one log under two keys, so neither signer answers for the other's statement.
    DifferentKeys,
    /// One key signed two values for one node. The two statements are the evidence, so keep both.
    Equivocation,
    /// They sign the same state.
    SameState,
    /// The larger directly follows the smaller.
    Extends,
    /// They do not conflict, and nothing links them. This is no pass: ask for a consistency proof.
    Undetermined,
}

impl Relation {
    /// A stable word for the relation.
    pub fn code(self) -> &'static str {
        match self {
            Self::DifferentLogs => "different-logs",
            Self::DifferentKeys => "different-keys",
            Self::Equivocation => "equivocation",
            Self::SameState => "same-state",
            Self::Extends => "extends",
            Self::Undetermined => "undetermined",
        }
    }
}

/// Something odd in the times of two neighbours. The draft's checks do not refuse it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TimingWarning {
    /// `issued_at` is not RFC 3339.
    #[error("a checkpoint's time cannot be read")]
    Unreadable,
    /// The later checkpoint claims the earlier time.
    #[error("the checkpoint is dated before the one that it follows")]
    Backwards,
    /// The gap is longer than the earlier checkpoint promised.
    #[error("the checkpoint came after {seconds} s, though one was promised every {cadence} s")]
    Late {
        /// The gap.
        seconds: u64,
        /// The promise.
        cadence: u64,
    },
}

impl Checkpoint {
    /// Checks that this is the checkpoint right after `earlier`, under the same key. An unbroken chain rules out
    /// rewriting within it; it does not rule out a second chain.
    pub fn follows(&self, earlier: &Self) -> Result<(), ChainError> {
        same_key(self.key(), earlier.key())?;
        self.continues(earlier)
    }

    fn continues(&self, earlier: &Self) -> Result<(), ChainError> {
        if self.identity() != earlier.identity() {
            return Err(ChainError::IdentityChanged);
        }
        let [earlier, previous, state] = [earlier.state(), self.previous(), self.state()].map(|p| (p.size(), p));
        check_link(earlier, previous, state)
    }

    /// Compares every node that both sign. The order of the two does not matter.
    pub fn compare(&self, other: &Self) -> Relation {
        let conflicts = |(position, value)| other.signed_nodes().any(|(at, theirs)| at == position && theirs != value);
        let (smaller, larger) = if self.size() <= other.size() { (self, other) } else { (other, self) };
        if self.identity() != other.identity() {
            Relation::DifferentLogs
        } else if self.key() != other.key() {
            Relation::DifferentKeys
        } else if self.signed_nodes().any(conflicts) {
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

    /// Holds this checkpoint's time against that of the one before it, and against the cadence promised there.
    pub fn timing_after(&self, earlier: &Self) -> Option<TimingWarning> {
        let Some((then, now)) = earlier.time().zip(self.time()) else { return Some(TimingWarning::Unreadable) };
        if now < then {
            return Some(TimingWarning::Backwards);
        }
        let seconds = now.unix().abs_diff(then.unix());
        earlier.cadence().filter(|&cadence| seconds > cadence).map(|cadence| TimingWarning::Late { seconds, cadence })
    }
}

impl RecordBody {
    /// As [`Checkpoint::follows`]. Records carry no proof, so this shows only that the signer named `earlier`.
    pub fn follows(&self, earlier: &Self) -> Result<(), ChainError> {
        same_key(&self.key, &earlier.key)?;
        if self.log_id != earlier.log_id {
            return Err(ChainError::IdentityChanged);
        }
        check_link((earlier.size, Some(earlier.root)), (self.prev_size, self.prev_root), (self.size, Some(self.root)))
    }
}

fn same_key(one: &PublicKey, other: &PublicKey) -> Result<(), CheckpointError> {
    if one == other { Ok(()) } else { Err(CheckpointError::KeyMismatch) }
}

fn check_link<T: PartialEq>(earlier: (Size, T), previous: (Size, T), state: (Size, T)) -> Result<(), ChainError> {
    let contradicts = |claimed: &(Size, T)| claimed.0 == earlier.0 && claimed.1 != earlier.1;
    if state.0 < earlier.0 {
        Err(ChainError::Rollback)
    } else if contradicts(&state) || contradicts(&previous) {
        Err(ChainError::Fork)
    } else if previous.0 != earlier.0 {
        Err(ChainError::NotContinuous)
    } else {
        Ok(())
    }
}

/// Verifies a sequence of checkpoints one at a time, keeping only the last. It may start in the middle of a log.
#[derive(Clone, Debug)]
pub struct Chain {
    form: Option<Form>,
    key: Option<PublicKey>,
    last: Option<Checkpoint>,
}

impl Chain {
    /// With no `form`, each checkpoint's is detected. With no `key`, the first checkpoint's holds for the rest.
    pub fn new(form: Option<Form>, key: Option<PublicKey>) -> Self {
        Self { form, key, last: None }
    }

    /// Verifies the next checkpoint. A failure leaves the chain as it was.
    pub fn push(&mut self, bytes: &[u8]) -> Result<&Checkpoint, ChainError> {
        let next = crate::checkpoint::verify(bytes, self.form, self.key.as_ref())?;
        self.last.as_ref().map_or(Ok(()), |last| next.continues(last))?;
        self.key = Some(*next.key());
        Ok(self.last.insert(next))
    }

    /// Demands `key` from here on. Checkpoints cannot show a rotation (§2), so the caller vouches for it.
    pub fn rotate_to(&mut self, key: PublicKey) {
        self.key = Some(key);
    }
}
