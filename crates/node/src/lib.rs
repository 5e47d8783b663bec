#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

pub mod ask;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod command;
mod error;
pub mod input;
mod ledger_files;
mod node;
mod progress;
#[cfg(feature = "cli")]
mod suites;
pub mod transport;
pub mod verify;
mod words;

pub use error::{Cause, Error, Result};
pub use hindlog_halo_analysis as halo_analysis;
pub use hindlog_history as history;
pub use hindlog_store::{Anchor, DatabaseUrl, Identity, Origin, StoreError};
pub use hindlog_wire as wire;
pub use node::*;
pub use progress::Progress;
