//! A database's address, with its password held apart so that showing or saving the address cannot leak it.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::str::FromStr;

use hindlog_wire::is_loopback_host;
use percent_encoding::percent_decode_str;
use postgres::Config;
use postgres::config::{Host, SslMode};

use super::tls::Trust;

/// Why text is not a database's address. The message never quotes the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UrlError {
    /// The text has another shape, or an unknown parameter.
    #[error("not a URL of the form postgres://user@host:5432/database?sslmode=verify-full")]
    Shape,
    /// `sslmode` has an unknown value.
    #[error("sslmode is one of disable, prefer, require, verify-ca and verify-full")]
    SslMode,
}

/// A `postgres://` URL. It displays and serializes without its password.
///
/// `sslmode` and `sslrootcert` mean what they do for libpq, except for the default: no TLS to this machine, and
/// `verify-full` to any other.
#[derive(Clone)]
pub struct DatabaseUrl {
    shown: String,
    pub(super) config: Config,
    pub(super) trust: Option<Trust>,
    pub(super) root_file: Option<PathBuf>,
}

impl DatabaseUrl {
    /// Whether a password came with the URL.
    pub fn has_password(&self) -> bool {
        self.config.get_password().is_some()
    }

    /// Returns this URL with `password`, unless the URL has a password of its own.
    #[must_use]
    pub fn or_password(mut self, password: Option<&[u8]>) -> Self {
        if let Some(password) = password.filter(|_| !self.has_password()) {
            self.config.password(password);
        }
        self
    }
}

impl FromStr for DatabaseUrl {
    type Err = UrlError;

    fn from_str(text: &str) -> Result<Self, UrlError> {
        let (scheme, rest) = text.trim().split_once("://").ok_or(UrlError::Shape)?;
        // A password is often pasted unescaped, so all that could be part of one is taken for it.
        let before_query =
            rest.match_indices('?').find(|(at, _)| rest[..*at].contains('/')).map_or(rest.len(), |(at, _)| at);
        let (user, rest) = rest[..before_query].rfind('@').map_or(("", rest), |at| (&rest[..at], &rest[at + 1..]));
        let (user, mut password) = user.split_once(':').map_or((user, None), |(user, password)| (user, Some(password)));
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));

        let mut mode = None;
        let mut root_file = None;
        let mut shown_pairs = Vec::new();
        let mut driver_pairs = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').ok_or(UrlError::Shape)?;
            match &*percent_decode_str(name).decode_utf8_lossy() {
                "password" => {
                    password = Some(value);
                    continue;
                }
                "sslmode" => mode = Some(value),
                "sslrootcert" => root_file = Some(percent_decode_str(value).decode_utf8_lossy().into_owned()),
                _ => driver_pairs.push(pair),
            }
            shown_pairs.push(pair);
        }
        let spell = |pairs: &[&str]| {
            let at = if user.is_empty() { "" } else { "@" };
            let mark = if pairs.is_empty() { "" } else { "?" };
            format!("{scheme}://{user}{at}{place}{mark}{}", pairs.join("&"))
        };
        let config = spell(&driver_pairs).parse().ok().filter(|_| matches!(scheme, "postgres" | "postgresql"));
        let mut config: Config = config.ok_or(UrlError::Shape)?;
        if let Some(password) = password {
            config.password(percent_decode_str(password).collect::<Vec<_>>());
        }
        let (ssl, trust) = match mode {
            None if root_file.is_none() && is_local(&config) => (SslMode::Disable, None),
            Some("disable") => (SslMode::Disable, None),
            Some("prefer") => (SslMode::Prefer, Some(Trust::Anyone)),
            Some("require") if root_file.is_none() => (SslMode::Require, Some(Trust::Anyone)),
            Some("require" | "verify-ca") => (SslMode::Require, Some(Trust::Issuer)),
            None | Some("verify-full") => (SslMode::Require, Some(Trust::IssuerAndName)),
            Some(_) => return Err(UrlError::SslMode),
        };
        config.ssl_mode(ssl);
        let root_file = root_file.filter(|file| file != "system").map(PathBuf::from);
        Ok(Self { shown: spell(&shown_pairs), config, trust, root_file })
    }
}

fn is_local(config: &Config) -> bool {
    let local = |host: &Host| match host {
        Host::Tcp(name) => is_loopback_host(name),
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DatabaseUrl({self})")
    }
}

impl PartialEq for DatabaseUrl {
    fn eq(&self, other: &Self) -> bool {
        self.shown == other.shown
    }
}

impl Eq for DatabaseUrl {}

hindlog_wire::serde_as_text!(DatabaseUrl);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_used_and_never_shown() {
        for (text, password) in [
            ("postgres://me:s%40fe@db.example/logs?sslmode=require", "s@fe"),
            ("postgres://me:a@b?c@db.example/logs?sslmode=require", "a@b?c"),
            ("postgres://me:a/b@db.example/logs?sslmode=require", "a/b"),
            ("postgres://me@db.example/logs?password=a@b&sslmode=require", "a@b"),
        ] {
            let url: DatabaseUrl = text.parse().unwrap();
            assert_eq!(url.config.get_password(), Some(password.as_bytes()));
            assert_eq!(url.to_string(), "postgres://me@db.example/logs?sslmode=require");
        }
    }

    #[test]
    fn only_this_machine_is_reached_without_a_checked_certificate_by_default() {
        let trust = |text: &str| text.parse::<DatabaseUrl>().unwrap().trust;
        assert_eq!(trust("postgres://127.0.0.1/logs"), None);
        assert_eq!(trust("postgresql:///logs?host=/run/postgresql"), None);
        assert_eq!(trust("postgres://localhost,db.example/logs"), Some(Trust::IssuerAndName));
    }
}
