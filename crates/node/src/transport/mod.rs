//! How requests reach peers, witnesses and hosts.

#[cfg(feature = "http")]
mod http;
#[cfg(feature = "http")]
mod proxy;
mod url;

use std::sync::Arc;
use std::time::Duration;

#[cfg(feature = "http")]
pub use self::http::Http;
pub use self::url::Url;

/// Carries one HTTP request and its reply. Implement this to use your own client, or to test without a network.
pub trait Transport: Send + Sync {
    /// Sends the request once, and follows no redirect. A reply with any status is a success.
    fn send(&self, request: &HttpRequest<'_>) -> Result<Received, Unanswered>;
}

/// An HTTP request.
#[derive(Debug)]
pub struct HttpRequest<'a> {
    /// The address to send the request to.
    pub url: &'a Url,
    /// Further headers, each a name and a value.
    pub headers: &'a [(&'a str, &'a str)],
    /// The media type and the body of a POST. Without them the request is a GET.
    pub body: Option<(&'a str, &'a [u8])>,
    /// The time limit for the whole exchange.
    pub time: Duration,
    /// The longest reply to read.
    pub reply_bytes: u64,
}

/// A whole HTTP reply.
#[derive(Debug)]
pub struct Received {
    /// The HTTP status.
    pub status: u16,
    /// The whole body.
    pub body: Vec<u8>,
}

/// No reply came, or only a part of one.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Unanswered {
    /// The reason, as a phrase for people.
    pub cause: String,
    /// False only if the request certainly did not reach the server.
    pub may_have_arrived: bool,
}

#[cfg(feature = "http")]
pub(crate) fn default() -> Arc<dyn Transport> {
    Arc::new(Http::default())
}

#[cfg(not(feature = "http"))]
pub(crate) fn default() -> Arc<dyn Transport> {
    struct Offline;

    impl Transport for Offline {
        fn send(&self, _: &HttpRequest<'_>) -> Result<Received, Unanswered> {
            let cause = "this program was built without hindlog's feature `http`, and gave the node no transport";
            Err(Unanswered { cause: cause.into(), may_have_arrived: false })
        }
    }

    Arc::new(Offline)
}
