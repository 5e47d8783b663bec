//! What the commands that speak HTTP share.

pub mod client;
pub mod guard;
pub mod server;
