//! The Consistency Registration Policy of §4.5.

use hindlog_wire::PublicKey;

use crate::{Checkpoint, Peaks};

/// The state that a witness keeps for each [`LogIdentity`](crate::LogIdentity), taken from the last checkpoint that the
/// witness registered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tip {
    /// The key that the log is bound to.
    pub key: PublicKey,
    /// The last registered state. To store it, keep its size and its [`Peaks::commitment`].
    pub state: Peaks,
}

/// A witness's decision on a verified checkpoint. Only `FirstSeen` and `Continuous` change the witness's state.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Registration {
    /// The log is new: register the checkpoint and store this tip. The log's earlier history is unchecked, whatever
    /// `prev_size` says.
    FirstSeen(Tip),
    /// The checkpoint follows the stored tip: register it and store this new tip.
    Continuous(Tip),
    /// The checkpoint is already registered: return its original receipt.
    Duplicate,
    /// Refuse the checkpoint, because the log is bound to another key.
    KeyMismatch,
    /// Refuse the checkpoint, because it does not follow the stored tip. This is evidence about the log, and retrying
    /// will not help.
    NotContinuous,
}

impl Registration {
    /// Applies the policy to `checkpoint`. `tip` is the one stored for the checkpoint's identity, and `is_registered`
    /// says whether this exact checkpoint was registered before.
    pub fn decide(checkpoint: &Checkpoint, tip: Option<&Tip>, is_registered: bool) -> Self {
        let next = || Tip { key: *checkpoint.key(), state: checkpoint.state().clone() };
        match tip {
            _ if is_registered => Self::Duplicate,
            None => Self::FirstSeen(next()),
            Some(tip) if tip.key != *checkpoint.key() => Self::KeyMismatch,
            Some(tip) if checkpoint.follows_state(&tip.state).is_ok() => Self::Continuous(next()),
            Some(_) => Self::NotContinuous,
        }
    }

    /// Returns a stable, machine-readable code for the decision.
    #[cfg(feature = "conformance")]
    pub fn code(&self) -> &'static str {
        match self {
            Self::FirstSeen(_) => "first-seen",
            Self::Continuous(_) => "continuous",
            Self::Duplicate => "duplicate",
            Self::KeyMismatch => "key-mismatch",
            Self::NotContinuous => "not-continuous",
        }
    }
}
