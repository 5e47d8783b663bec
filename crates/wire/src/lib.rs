#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod as_text;
pub mod cbor;
pub mod cose;
mod digest;
mod ed25519;
pub mod hex;
mod host;
pub mod json;
mod time;
mod token;

pub use digest::Digest;
pub use ed25519::{BadSignature, KeyError, PublicKey, Signature, SigningKey};
pub use host::is_loopback_host;
#[doc(hidden)]
#[cfg(feature = "schemars")]
pub use schemars;
pub use strum;
pub use time::{TimeError, Timestamp};
pub use token::UnknownToken;
