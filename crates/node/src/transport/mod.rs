//! How requests reach peers and witnesses. The library opens no connection itself: the caller brings a [`Transport`].

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::time::Duration;

use crate::Error;

const MAX_URL_BYTES: usize = 2048;

/// Carries one request and its reply.
pub trait Transport: Sync {
    /// Sends it once. Any status is a reply.
    fn post(&self, post: &Post<'_>) -> Result<Received, Unanswered>;
}

/// An HTTP POST.
#[derive(Debug)]
pub struct Post<'a> {
    /// Where to.
    pub url: &'a Url,
    /// The body's media type.
    pub media_type: &'a str,
    /// What to send.
    pub body: &'a [u8],
    /// How long all of it may take.
    pub time: Duration,
    /// The longest reply to read.
    pub reply_bytes: u64,
}

/// What came back.
#[derive(Debug)]
pub struct Received {
    /// The HTTP status.
    pub status: u16,
    /// The whole body.
    pub body: Vec<u8>,
}

/// Nothing came back, or only a part.
#[derive(Debug)]
pub struct Unanswered {
    /// Why, for people.
    pub cause: String,
    /// False only if the request certainly did not get there.
    pub may_have_arrived: bool,
}

/// An `http` or `https` address. Addresses are sealed for good, so one may not hold a password.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Url(String);

impl Url {
    /// Whether it is reached over TLS.
    pub fn is_https(&self) -> bool {
        self.0.starts_with("https:")
    }

    /// It without a slash at its end, which is how a witness is named.
    #[must_use]
    pub fn base(&self) -> Self {
        Self(self.0.trim_end_matches('/').into())
    }

    /// `path`, which starts with a slash, below it.
    #[must_use]
    pub fn join(&self, path: &str) -> Self {
        Self(self.base().0 + path)
    }

    /// It with this path, unless it has one.
    #[must_use]
    pub fn or_path(&self, path: &str) -> Self {
        let has_path = self.base().split_once("://").is_some_and(|(_, rest)| rest.contains(['/', '?', '#']));
        if has_path { self.clone() } else { self.join(path) }
    }
}

impl FromStr for Url {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self, Error> {
        let url = url.trim();
        let rest = url.strip_prefix("http://").or_else(|| url.strip_prefix("https://"));
        let cause = match rest.and_then(|rest| rest.split(['/', '?', '#']).next()) {
            _ if url.len() > MAX_URL_BYTES => format!("has at most {MAX_URL_BYTES} bytes"),
            None | Some("") => "starts with http:// or https:// and a host".into(),
            Some(host) if host.contains('@') => "cannot hold a user or password".into(),
            _ if url.contains(|c: char| c.is_whitespace() || c.is_control()) => "cannot hold white space".into(),
            _ => return Ok(Self(url.into())),
        };
        Err(Error::invalid(format!("a URL {cause}")))
    }
}

impl Deref for Url {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

hindlog_wire::serde_as_text!(Url);
