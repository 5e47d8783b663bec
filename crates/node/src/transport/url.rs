//! The addresses of peers and witnesses.

use std::fmt;
use std::str::FromStr;

use hindlog_wire::is_loopback_host;
use serde::{Deserialize, Serialize};

use crate::error::at_most;
use crate::{Error, Invalid};

const MAX_URL_BYTES: usize = 2048;

/// An `http` or `https` address. Addresses are sealed for good, so one may not hold a password.
///
/// The text is kept as the user gave it, because receipts and index rows name a witness by that text. For the same
/// reason, deserializing takes a sealed address as it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Url(String);

impl Url {
    /// The address as the user gave it.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the address is reached over TLS.
    pub fn is_https(&self) -> bool {
        self.0.starts_with("https:")
    }

    /// Whether the address is on this machine's loopback interface.
    pub fn is_loopback(&self) -> bool {
        self.parsed().is_some_and(|url| url.host_str().is_some_and(is_loopback_host))
    }

    /// Whether anything but slashes follows the host and port.
    pub fn has_path(&self) -> bool {
        self.base().parsed().is_some_and(|url| &url[url::Position::BeforePath..] != "/")
    }

    /// Returns this URL without trailing slashes, which is how a witness is named.
    #[must_use]
    pub fn base(&self) -> Self {
        Self(self.0.trim_end_matches('/').into())
    }

    /// Returns this URL with `path` appended. The path must start with a slash.
    #[must_use]
    pub fn join(&self, path: &str) -> Self {
        Self(self.base().0 + path)
    }

    /// Returns this URL, with `path` appended if the URL has no path.
    #[must_use]
    pub fn or_path(&self, path: &str) -> Self {
        if self.has_path() { self.clone() } else { self.join(path) }
    }

    /// Wraps text that is only compared with addresses on file.
    pub(crate) fn unchecked(text: &str) -> Self {
        Self(text.into())
    }

    pub(super) fn parsed(&self) -> Option<url::Url> {
        self.0.parse().ok()
    }
}

impl FromStr for Url {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        at_most("a URL", text.len(), MAX_URL_BYTES, "bytes")?;
        // The parser mends these faults in silence, but the text is kept as it is.
        let after_scheme = text.strip_prefix("http://").or_else(|| text.strip_prefix("https://"));
        if after_scheme.is_none_or(|rest| rest.starts_with('/')) {
            return Err(Invalid::NotHttp.into());
        }
        if text.contains(|c: char| c.is_whitespace() || c.is_control()) {
            return Err(Invalid::UrlWithSpace.into());
        }
        let parsed = url::Url::parse(text).map_err(Error::invalid)?;
        if !parsed.username().is_empty() || parsed.password().is_some() {
            return Err(Invalid::UrlWithUser.into());
        }
        Ok(Self(text.into()))
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_keeps_its_spelling_and_gets_a_path_only_if_it_has_none() {
        let with_path = |text: &str| text.parse::<Url>().unwrap().or_path("/x").to_string();
        assert_eq!(with_path(" https://Example.org:443// "), "https://Example.org:443/x");
        assert_eq!(with_path("http://example.org/own"), "http://example.org/own");
        assert_eq!(with_path("http://example.org?own"), "http://example.org?own");
        for bad in ["example.org", "http://", "http:///x", "http://a:b@example.org", "http://a b", "http://a:99999"] {
            assert!(bad.parse::<Url>().is_err(), "{bad}");
        }
    }
}
