#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod binding;
#[cfg(feature = "conformance")]
pub mod conformance;
mod header;
mod index_root;
pub mod ledger;
mod padding;
pub mod reconcile;
mod retention;
mod vocabulary;

pub use binding::{Binding, BindingError, INLINE_HEADER, SealError, check_binding};
pub use header::{Description, Header, HeaderError};
pub use index_root::IndexRoot;
pub use padding::{Padding, PaddingError};
pub use retention::{Disclosure, Lifecycle, Transition, TransitionError};
pub use vocabulary::{CloseStatus, EpistemicType, Link, LinkType, PairState, RetentionState};
pub use {hindlog_capsule as capsule, hindlog_local_log as local_log, hindlog_wire as wire};
