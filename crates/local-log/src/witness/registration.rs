//! The Consistency Registration Policy of §4.5.

use hindlog_wire::PublicKey;

use crate::{Checkpoint, Peaks};

/// What a witness keeps for each [`LogIdentity`](crate::LogIdentity): the last checkpoint that it registered itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tip {
    /// The key that the log is bound to.
    pub key: PublicKey,
    /// Store it as its size and [`Peaks::commitment`].
    pub state: Peaks,
}

/// What a witness does with a verified checkpoint. Only the first two outcomes change anything.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Registration {
    /// Register it and keep this tip. Nothing before it has been checked, whatever its `prev_size`.
    FirstSeen(Tip),
    /// Register it and move to this tip.
    Continuous(Tip),
    /// Answer with the receipt that it got the first time.
    Duplicate,
    /// Refuse: the log is bound to another key.
    KeyMismatch,
    /// Refuse: it does not follow the tip. That is evidence about the log, and no fault to retry.
    NotContinuous,
}

impl Registration {
    /// Decides from the `tip` held for the checkpoint's identity, and whether this very checkpoint is registered.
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

    /// A stable word for the outcome.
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
