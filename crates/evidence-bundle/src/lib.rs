#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod build;
mod claim;
#[cfg(feature = "conformance")]
pub mod conformance;
mod finding;
pub mod fragment;
mod members;
mod remark;
mod verify;

pub use build::{BuildError, Entry, Log, MemoryLog, Plan};
pub use claim::{Claim, ClaimName, ClaimStatus, Verdict};
pub use finding::{Code, Finding, Subject};
pub use members::{KIND, PayloadsMode, digest};
pub use remark::Remark;
pub use verify::{Carried, Disclosed, Policy, Report, verify};
pub use {hindlog_capsule as capsule, hindlog_local_log as local_log, hindlog_wire as wire};
