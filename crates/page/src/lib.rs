#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod blocks;
mod chart;
#[cfg(feature = "checking")]
pub mod checking;
mod checkpoints;
#[cfg(feature = "console")]
pub mod console;
mod deals;
mod halo;
mod medium;
mod mesh;
mod operator;
mod parts;
mod payload;
mod peers;
mod personal;
mod recipient;
mod records;
mod verdicts;
mod verification;
pub mod view;

pub use hindlog_verify as verify;
pub use mesh::of_mesh;
pub use operator::of_store;
pub use recipient::{of_check, of_failure, of_report};
