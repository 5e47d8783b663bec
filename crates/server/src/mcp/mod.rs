//! HALO's tools and a node's History for an agent, over the Model Context Protocol.

mod arguments;
mod calls;
mod http;
mod schemas;
mod token;
mod tools;

pub use http::{HostName, HttpOptions, http_server};
pub use tools::serve_stdio;
