//! A database's address, with its password held apart so that showing or saving the address cannot leak it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::net::IpAddr;
use std::os::unix::ffi::OsStringExt;
use std::str::FromStr;

use hindlog_wire::is_loopback_host;
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use super::settings::{Setting, Settings};

/// Why text is not a database's address. The message never quotes the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UrlError {
    /// The text has another shape, or an unknown parameter.
    #[error("not a URL of the form postgres://user@host:5432/database?sslmode=verify-full")]
    Shape,
    /// `sslmode` has an unknown value.
    #[error("sslmode is one of disable, allow, prefer, require, verify-ca and verify-full")]
    SslMode,
}

/// A `postgres://` URL. It displays and serializes without its password.
///
/// The TLS parameters mean what they do for libpq, and so do the `PGSSL*` variables and the files in `~/.postgresql`,
/// which are read when the database is opened. Only the default differs: `verify-full` to any machine but this one.
#[derive(Clone)]
pub struct DatabaseUrl {
    shown: String,
    /// The hosts, their addresses and their ports.
    pub(super) places: Config,
    /// The user, the password, the database and the driver's other parameters. It names no host.
    pub(super) session: Config,
    /// The parameters that are applied here and not by the driver.
    pub(super) settings: BTreeMap<Setting, OsString>,
}

impl DatabaseUrl {
    /// Whether a password came with the URL.
    pub fn has_password(&self) -> bool {
        self.session.get_password().is_some()
    }

    /// Returns this URL with `password`, unless the URL has a password of its own.
    #[must_use]
    pub fn or_password(mut self, password: Option<&[u8]>) -> Self {
        if let Some(password) = password.filter(|_| !self.has_password()) {
            self.session.password(password);
        }
        self
    }

    /// Whether every host is this machine.
    pub(super) fn is_local(&self) -> bool {
        let local = |host: &Host| match host {
            Host::Tcp(name) => is_loopback_host(name),
            Host::Unix(_) => true,
        };
        self.places.get_hosts().iter().all(local) && self.places.get_hostaddrs().iter().all(IpAddr::is_loopback)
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

        let mut settings = BTreeMap::new();
        let mut shown_pairs = Vec::new();
        let mut place_pairs = Vec::new();
        let mut session_pairs = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').ok_or(UrlError::Shape)?;
            let name = percent_decode_str(name).decode_utf8_lossy();
            if name == "password" {
                password = Some(value);
                continue;
            }
            if let Some(setting) = Setting::named(&name) {
                settings.insert(setting, OsString::from_vec(percent_decode_str(value).collect()));
            } else if matches!(&*name, "host" | "hostaddr" | "port") {
                place_pairs.push(pair);
            } else {
                session_pairs.push(pair);
            }
            shown_pairs.push(pair);
        }
        if !matches!(scheme, "postgres" | "postgresql") {
            return Err(UrlError::Shape);
        }
        let spell = |place: &str, pairs: &[&str]| {
            let at = if user.is_empty() { "" } else { "@" };
            let mark = if pairs.is_empty() { "" } else { "?" };
            format!("{scheme}://{user}{at}{place}{mark}{}", pairs.join("&"))
        };
        let parse = |text: String| text.parse::<Config>().map_err(|_| UrlError::Shape);
        let database = place.find('/').map_or("", |at| &place[at..]);
        let places = parse(spell(place, &place_pairs))?;
        let mut session = parse(spell(database, &session_pairs))?;
        if let Some(password) = password {
            session.password(percent_decode_str(password).collect::<Vec<_>>());
        }
        // A bad value in the URL is refused now, before the URL is saved.
        Settings::parse(|setting| settings.get(&setting).cloned()).map_err(|setting| match setting {
            Setting::Mode => UrlError::SslMode,
            _ => UrlError::Shape,
        })?;
        Ok(Self { shown: spell(place, &shown_pairs), places, session, settings })
    }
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
            assert_eq!(url.session.get_password(), Some(password.as_bytes()));
            assert_eq!(url.to_string(), "postgres://me@db.example/logs?sslmode=require");
        }
    }

    #[test]
    fn a_url_is_local_only_if_every_host_is_this_machine() {
        let is_local = |text: &str| text.parse::<DatabaseUrl>().unwrap().is_local();
        assert!(is_local("postgres://127.0.0.1/logs"));
        assert!(is_local("postgresql:///logs?host=/run/postgresql"));
        assert!(!is_local("postgres://localhost,db.example/logs"));
        assert!(!is_local("postgres://localhost/logs?hostaddr=192.0.2.1"));
    }
}
