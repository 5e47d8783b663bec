//! The connection settings that come from the URL or else, as for libpq, from the environment.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use rustls::ProtocolVersion;
use tokio_postgres::config::ChannelBinding;

use super::DatabaseUrl;
use super::tls::Mode;

/// A parameter that a URL or a variable can give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Setting {
    Mode,
    Roots,
    RevocationFile,
    RevocationFolder,
    OldestTls,
    ChannelBinding,
    ConnectTimeout,
}

/// Why the environment cannot be followed.
#[derive(Debug, thiserror::Error)]
pub(super) enum EnvironmentError {
    #[error("{0} has a value that is not valid")]
    BadValue(&'static str),
    #[error("{0} is set, and hindlog cannot make the checks that it may ask for; unset it for this program")]
    Unsupported(&'static str),
}

/// The settings' values.
pub(super) struct Settings {
    pub mode: Option<Mode>,
    /// A file, or the word `system`.
    pub roots: Option<PathBuf>,
    pub revocation_file: Option<PathBuf>,
    pub revocation_folder: Option<PathBuf>,
    pub oldest_tls: ProtocolVersion,
    pub channel_binding: ChannelBinding,
    pub connect_timeout: Option<Duration>,
}

impl Setting {
    /// Returns the setting that has this name in a URL.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "sslmode" => Self::Mode,
            "sslrootcert" => Self::Roots,
            "sslcrl" => Self::RevocationFile,
            "sslcrldir" => Self::RevocationFolder,
            "ssl_min_protocol_version" => Self::OldestTls,
            "channel_binding" => Self::ChannelBinding,
            "connect_timeout" => Self::ConnectTimeout,
            _ => return None,
        })
    }

    fn variable(self) -> &'static str {
        match self {
            Self::Mode => "PGSSLMODE",
            Self::Roots => "PGSSLROOTCERT",
            Self::RevocationFile => "PGSSLCRL",
            Self::RevocationFolder => "PGSSLCRLDIR",
            Self::OldestTls => "PGSSLMINPROTOCOLVERSION",
            Self::ChannelBinding => "PGCHANNELBINDING",
            Self::ConnectTimeout => "PGCONNECT_TIMEOUT",
        }
    }
}

impl Settings {
    /// Takes each setting from the URL, or else from this process's environment.
    pub fn from_environment(url: &DatabaseUrl) -> Result<Self, EnvironmentError> {
        let variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty());
        // Each of these can make psql refuse a server, so ignoring one would be weaker than psql.
        for name in ["PGSERVICE", "PGREQUIREAUTH", "PGREQUIREPEER"] {
            if variable(name).is_some() {
                return Err(EnvironmentError::Unsupported(name));
            }
        }
        if variable("PGGSSENCMODE").is_some_and(|value| value == "require") {
            return Err(EnvironmentError::Unsupported("PGGSSENCMODE"));
        }
        let value = |setting: Setting| url.settings.get(&setting).cloned().or_else(|| variable(setting.variable()));
        let mut settings = Self::parse(value).map_err(|setting| EnvironmentError::BadValue(setting.variable()))?;
        // This older spelling must not lower the default for other machines, which is stricter than `require`.
        if url.is_local() && variable("PGREQUIRESSL").is_some_and(|value| value.as_encoded_bytes().starts_with(b"1")) {
            settings.mode.get_or_insert(Mode::Require);
        }
        Ok(settings)
    }

    /// Parses the text that `value` gives for each setting. The error is the setting whose text is not valid.
    pub fn parse(value: impl Fn(Setting) -> Option<OsString>) -> Result<Self, Setting> {
        let text = |setting| value(setting).map(|text| text.to_string_lossy().into_owned());
        let path = |setting| value(setting).filter(|path| !path.is_empty()).map(PathBuf::from);
        let mode = text(Setting::Mode).map(|name| Mode::named(&name).ok_or(Setting::Mode)).transpose()?;
        let oldest_tls = match text(Setting::OldestTls).map(|version| version.to_ascii_lowercase()).as_deref() {
            None | Some("tlsv1" | "tlsv1.1" | "tlsv1.2") => ProtocolVersion::TLSv1_2,
            Some("tlsv1.3") => ProtocolVersion::TLSv1_3,
            Some(_) => return Err(Setting::OldestTls),
        };
        let channel_binding = match text(Setting::ChannelBinding).as_deref() {
            None | Some("prefer") => ChannelBinding::Prefer,
            Some("disable") => ChannelBinding::Disable,
            Some("require") => ChannelBinding::Require,
            Some(_) => return Err(Setting::ChannelBinding),
        };
        let seconds = text(Setting::ConnectTimeout).map(|seconds| seconds.trim().parse::<i32>());
        let seconds = seconds.transpose().map_err(|_| Setting::ConnectTimeout)?.filter(|seconds| *seconds > 0);
        Ok(Self {
            mode,
            roots: path(Setting::Roots),
            revocation_file: path(Setting::RevocationFile),
            revocation_folder: path(Setting::RevocationFolder),
            oldest_tls,
            channel_binding,
            connect_timeout: seconds.map(|seconds| Duration::from_secs(seconds.unsigned_abs().into())),
        })
    }
}
