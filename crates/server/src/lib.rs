#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod error;
pub mod evidence;
mod guard;
mod listener;
pub mod mcp;
pub mod witness;
mod workers;

pub use error::ServerError;
pub use hindlog;
pub use listener::{Listener, Server};
