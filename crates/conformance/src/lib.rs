#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod case;
mod checkout;
mod compare;
#[cfg(feature = "runner")]
mod external;
mod input;
mod labels;
mod part;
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
pub use labels::{Labels, Names};
pub use part::{BadPart, Part};
#[cfg(feature = "runner")]
pub use protocol::serve;
#[cfg(feature = "runner")]
pub use report::{CaseResult, Exchange, KindResult, Run, Tally, junit};
pub use serde_json;
pub use suite::{LabelledCases, Outcome, Suite};
