#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod case;
mod checkout;
mod compare;
#[cfg(feature = "runner")]
mod external;
mod input;
#[cfg(feature = "runner")]
mod protocol;
#[cfg(feature = "runner")]
mod report;
mod suite;

pub use case::{Case, LoadError, Scope};
pub use checkout::Checkout;
pub use compare::{Difference, difference};
#[cfg(feature = "runner")]
pub use external::External;
pub use input::{CaseError, Input};
#[cfg(feature = "runner")]
pub use protocol::serve;
#[cfg(feature = "runner")]
pub use report::{CaseResult, KindResult, Run, Tally, junit};
pub use serde_json;
pub use suite::{Outcome, Suite};
