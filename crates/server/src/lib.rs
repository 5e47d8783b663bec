#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

pub mod api;
mod cached;
mod error;
pub mod evidence;
mod guard;
mod health;
mod listener;
pub mod mcp;
mod tls;
mod upkeep;
pub mod witness;
mod workers;

pub use error::ServerError;
pub use hindlog;
pub use listener::{Listener, Server};
pub use tls::Tls;
pub use upkeep::{ALERT_TARGET, Upkeep};
