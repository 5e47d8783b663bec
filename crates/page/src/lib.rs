#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod checkpoints;
mod halo;
mod history;
mod operator;
mod parts;
mod personal;
mod recipient;
pub mod view;

pub use hindlog_verify as verify;
pub use operator::of_store;
pub use recipient::of_report;
