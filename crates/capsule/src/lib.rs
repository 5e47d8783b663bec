#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod assurance;
mod build;
mod capsule;
pub mod class1;
#[cfg(feature = "conformance")]
pub mod conformance;
pub mod disclosure;
pub mod envelope;
mod id;
pub mod ledger;
mod opening;
mod signature;
pub mod store;
mod vocabulary;

pub use assurance::Derived;
pub use build::*;
pub use capsule::{Capsule, Rejected, compute_attestation};
pub use hindlog_wire as wire;
pub use id::{IdError, OUTSIDE_ID, capsule_id, preimage};
pub use opening::{Opening, OpeningError};
pub use signature::{Authorship, InvalidSignature, short_key_id, sign_inline};
pub use vocabulary::*;

/// The `spec_version` that the builder writes. The verifier accepts any string there.
pub const SPEC_VERSION: &str = "draft-mih-scitt-agent-action-capsule-05";
