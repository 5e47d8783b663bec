#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod bundle;
mod checkpoint;
pub mod closure;
pub mod contents;
mod demands;
mod dispatch;
pub mod facts;
mod finding;
mod form;
pub mod input;
mod kind;
pub mod ledger;
mod level;
pub mod mesh;
mod opening;
pub mod personal;
mod progress;
mod record;
pub mod reply;
mod report;
pub mod retention;
pub mod text;
mod witness;

pub use bundle::Openings;
pub use demands::{Demand, Demands, PinnedWitness};
pub use dispatch::{bytes, source};
pub use facts::Facts;
pub use finding::{FindingRow, VerifyFinding};
pub use kind::{Kind, UnknownKind};
pub use progress::Progress;
pub use report::{Check, CheckName, Missing, Status, VerifyReport};
pub use {hindlog_capsule as capsule, hindlog_wire as wire};
