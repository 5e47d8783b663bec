//! Why a server did not start, or stopped.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

/// Why a server did not start, or stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum ServerError {
    #[error("cannot listen on {address}: {source}; give a host and a port, as in 127.0.0.1:8750")]
    BadAddress { address: String, source: io::Error },
    #[error("cannot listen on {address}: {source}")]
    Bind { address: String, source: io::Error },
    #[error("a token is part of a URL, so it takes letters, digits and - _ ~ = + only")]
    BadToken,
    #[error("cannot keep the server's token in {}: {source}", path.display())]
    TokenFile { path: PathBuf, source: io::Error },
    #[error("{} does not hold a token; delete the file to get a new one", .0.display())]
    DamagedToken(PathBuf),
    #[error("{0} is not a loopback address, so tokens and payloads would cross the network in clear")]
    NeedsTls(SocketAddr),
    #[error("{}: cannot be read as PEM: {source}", path.display())]
    Pem { path: PathBuf, source: rustls::pki_types::pem::Error },
    #[error("the certificate and its key cannot be used: {0}")]
    Certificate(#[from] rustls::Error),
    #[error("not a host name or an address")]
    BadHost,
    #[error("the server failed: {0}")]
    Io(#[from] io::Error),
    #[error("the MCP session failed: {0}")]
    Session(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Node(#[from] hindlog::Error),
}

impl ServerError {
    /// Whether the caller's input is at fault, as opposed to a refusal or a failure.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::BadAddress { .. } | Self::BadToken | Self::BadHost => true,
            Self::NeedsTls(_) | Self::Pem { .. } | Self::Certificate(_) => true,
            Self::Node(error) => error.is_bad_input(),
            _ => false,
        }
    }
}
