//! Blocking and unblocking peers, and the records of those changes.

mod acting;
mod actor;
mod backoff;
mod choice;
mod firing;
mod host;
mod journal;
mod opening;
mod outcome;
mod placement;
mod placing;
mod settling;
mod standing;

pub use self::actor::Actor;
pub use self::backoff::RefusalWait;
pub use self::choice::{Act, Change, Choice, ChoiceKind, Salt, SaltError, SealedChoice};
pub use self::firing::{FurtherVerdicts, SealedFiring};
pub use self::host::{Applied, Block, Host, HostChange, HostError, HostRequest};
pub use self::journal::{Journal, JournalWrite};
pub use self::opening::{Opening, OpeningError};
pub use self::outcome::{Outcome, Step};
pub use self::placement::Placement;
pub use self::standing::{BlockEnd, Standing};

/// The `compute_attestation` member that records a block or an unblock.
pub(crate) const CHOICE: &str = "local_routing_choice";
/// The `compute_attestation` member that records a firing for a peer that was already blocked.
pub(crate) const SPENT: &str = "stop_routing_spent";
/// The `compute_attestation` member that records a change of host.
pub(crate) const HOST: &str = "routing_host";
