//! Blocking and unblocking peers, and the records of those changes.

mod acting;
mod choice;
mod host;
mod journal;
mod opening;

pub use self::acting::{Actor, Outcome, RefusalWait, Step};
#[cfg(feature = "conformance")]
pub use self::choice::ChoiceError;
pub use self::choice::{Act, Change, Choice, ChoiceKind, Salt, SaltError, SealedChoice, SealedFiring};
pub use self::host::{Applied, Block, Host, HostChange, HostError};
pub use self::journal::{Journal, Standing};
pub use self::opening::{Opening, OpeningError};

/// The `compute_attestation` member that records a block or an unblock.
pub(crate) const CHOICE: &str = "local_routing_choice";
/// The `compute_attestation` member that records a firing for a peer that was already blocked.
pub(crate) const SPENT: &str = "stop_routing_spent";
/// The `compute_attestation` member that records a change of host.
pub(crate) const HOST: &str = "routing_host";
