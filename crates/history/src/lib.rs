#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

pub mod concealed;
#[cfg(feature = "conformance")]
pub mod conformance;
mod counts;
mod engine;
mod gates;
mod index;
pub mod memory;
pub mod mesh;
mod minutes;
mod name;
mod record;
mod routing;
mod rule;
mod tally;
mod trust;
mod verdict;

pub use counts::{Buckets, Count, Counts, NotCounted, Period};
pub use engine::*;
pub use gates::{Admission, admit};
pub use index::{Asked, Decided, Entry, Exclusion, Index, Source, Work};
pub use minutes::Minutes;
pub use name::{MAX_NAME_BYTES, NameError, clean_name, fold_name, match_name};
pub use record::{Draft, Fact, Malformed, Occasion, is_private, record_types};
pub use routing::*;
pub use rule::{Rule, RuleError};
pub use tally::{Heading, Tally};
pub use trust::TrustChange;
pub use verdict::*;
pub use {hindlog_capsule as capsule, hindlog_evidence_layer as evidence_layer, hindlog_wire as wire};
