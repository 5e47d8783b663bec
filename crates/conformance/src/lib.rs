//! Case files, comparison and reports for conformance suites. This crate knows no draft.
//!
//! A draft's crate describes itself with a [`Suite`]: one function from a case's kind and input to its output.

#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod case;
mod checkout;
mod compare;
mod input;
mod suite;

pub use case::{Case, LoadError, Scope};
pub use checkout::Checkout;
pub use compare::{Difference, difference};
pub use input::{CaseError, Input};
pub use suite::{Outcome, Suite};
