//! Acting on a History: blocks, undos, and their records.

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

/// The block of a change of routing.
pub(crate) const CHOICE: &str = "local_routing_choice";
/// The block of a firing that found the peer blocked already.
pub(crate) const SPENT: &str = "stop_routing_spent";
/// The block of a change of host.
pub(crate) const HOST: &str = "routing_host";
