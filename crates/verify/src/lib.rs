#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod checkpoint;
mod demands;
mod dispatch;
pub mod facts;
pub mod input;
pub mod ledger;
mod level;
mod opening;
pub mod personal;
mod progress;
mod record;
pub mod reply;
mod report;
pub mod retention;
pub mod text;
mod witness;

pub use demands::{Demand, Demands, PinnedWitness};
pub use dispatch::{bytes, source};
pub use facts::Facts;
pub use progress::Progress;
pub use report::{Check, CheckName, Kind, Missing, Status, VerifyFinding, VerifyReport};
pub use {hindlog_capsule as capsule, hindlog_wire as wire};
