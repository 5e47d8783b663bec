//! HALO's tools and a node's History for an agent, over the Model Context Protocol.

mod arguments;
mod calls;
mod coercion;
mod given;
mod http;
mod message;
mod posted;
mod schemas;
mod stdio;
mod token;
mod tools;

pub use http::{HostName, HttpOptions, http_server};
pub use stdio::serve_stdio;
pub use tools::ToolOptions;
