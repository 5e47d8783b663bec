//! The personal History at its Basic level, `personal_history_basic/1`.
//!
//! A holder selects some of its deals, such as sales, for one recipient. The recipient learns when each recorded step
//! was committed and whether the step completed or failed. The recipient learns nothing else, and the result is not a
//! score. Section numbers in this module are those of the Personal-Agent History Profile v0.
//!
//! The holder makes a [`Definition`], then either serves it as a [`Disclosure`] or hands over the [`HistoryFile`] from
//! [`Disclosure::share`]. The recipient calls [`HistoryFile::verify`] and prints the result.

mod definition;
mod file;
mod holder;
mod step;
mod summary;
mod verify;

pub use definition::{Definition, DefinitionError, NAME};
pub use file::{FileError, HistoryFile, Mode};
pub use holder::{DealRecord, Disclosure, ShareError};
pub use step::{Deal, DealState, Step, StepKind};
pub use summary::{CAVEATS, LIMITS};
pub use verify::{Acceptance, ExchangeCheck, HistoryProperty, Verification};
