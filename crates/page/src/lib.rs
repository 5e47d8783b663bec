#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

#[cfg(feature = "checking")]
pub mod checking;
mod checkpoints;
mod halo;
mod history;
mod operator;
mod parts;
mod personal;
mod recipient;
mod records;
mod verdict;
pub mod view;

pub use hindlog_verify as verify;
pub use operator::of_store;
pub use recipient::of_report;
pub use verdict::{of_check, of_failure};
