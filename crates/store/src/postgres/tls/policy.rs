//! Decides whether a connection uses TLS, and which roots the server's certificate must lead to.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, ProtocolVersion};

use super::verifier::{Trust, Verifier};
use crate::postgres::DatabaseUrl;
use crate::postgres::settings::{Setting, Settings};

/// libpq's `sslmode`, from the weakest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::postgres) enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// Why TLS cannot be set up.
#[derive(Clone, Debug, thiserror::Error)]
pub(in crate::postgres) enum TlsError {
    #[error(
        "there is no root certificate to check the server with; name a file with sslrootcert or PGSSLROOTCERT, put \
         one at ~/.postgresql/root.crt, or use sslmode=verify-full with sslrootcert=system"
    )]
    NoRoots,
    #[error("sslrootcert=system needs sslmode=verify-full, since anyone can get a certificate from a public root")]
    WeakModeWithSystemRoots,
    #[error("sslmode=verify-full needs a host to check the certificate against, and the URL has only hostaddr")]
    NoHostName,
    #[error("cannot read the certificate file {}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    #[error(transparent)]
    Setup(#[from] rustls::Error),
}

/// What the URL, the environment and the home folder together ask of a connection.
pub(in crate::postgres) struct Policy {
    pub mode: Mode,
    roots: Roots,
    revocation_file: Option<PathBuf>,
    revocation_folder: Option<PathBuf>,
    oldest_tls: ProtocolVersion,
    has_host_name: bool,
}

#[derive(Debug, PartialEq)]
enum Roots {
    None,
    File(PathBuf),
    System,
}

impl Mode {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "disable" => Self::Disable,
            "allow" => Self::Allow,
            "prefer" => Self::Prefer,
            "require" => Self::Require,
            "verify-ca" => Self::VerifyCa,
            "verify-full" => Self::VerifyFull,
            _ => return None,
        })
    }
}

impl Policy {
    pub fn new(url: &DatabaseUrl, settings: &Settings, home: Option<&Path>) -> Self {
        let in_home = |name: &str| home.map(|home| home.join(".postgresql").join(name));
        let wants_system_roots = settings.roots.as_deref() == Some(Path::new("system"));
        let may_be_unchecked = url.is_local() && !wants_system_roots && !url.settings.contains_key(&Setting::Roots);
        let mode = settings.mode.unwrap_or(if may_be_unchecked { Mode::Prefer } else { Mode::VerifyFull });
        let roots = match (&settings.roots, in_home("root.crt")) {
            _ if wants_system_roots => Roots::System,
            // A mistyped name must not turn the check off, though it does for psql's `require`.
            (Some(named), _) if named.exists() || mode >= Mode::Require => Roots::File(named.clone()),
            (None, Some(default)) if default.exists() => Roots::File(default),
            _ if settings.mode.is_none() && mode == Mode::VerifyFull => Roots::System,
            _ => Roots::None,
        };
        let revocation_folder = settings.revocation_folder.clone();
        let default_revocations = in_home("root.crl").filter(|_| revocation_folder.is_none());
        Self {
            // Raising the mode makes every attempt meet the error of `trust`, instead of going on without TLS.
            mode: if wants_system_roots { mode.max(Mode::Require) } else { mode },
            roots,
            revocation_file: settings.revocation_file.clone().or(default_revocations).filter(|file| file.exists()),
            revocation_folder,
            oldest_tls: settings.oldest_tls,
            has_host_name: !url.places.get_hosts().is_empty(),
        }
    }

    /// Reads the roots and the revocation lists.
    pub fn client_config(&self) -> Result<ClientConfig, TlsError> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let verifier = Verifier { trust: self.trust()?, algorithms: provider.signature_verification_algorithms };
        let versions = if self.oldest_tls == ProtocolVersion::TLSv1_3 { &[&TLS13][..] } else { &[&TLS13, &TLS12] };
        let builder = ClientConfig::builder_with_provider(provider).with_protocol_versions(versions)?;
        Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
    }

    /// If there are roots, the chain is checked in every mode. Without them the connection is only encrypted.
    fn trust(&self) -> Result<Option<Trust>, TlsError> {
        let checks_name = self.mode == Mode::VerifyFull;
        if checks_name && !self.has_host_name {
            return Err(TlsError::NoHostName);
        }
        let (roots, revocations) = match &self.roots {
            Roots::None if self.mode >= Mode::VerifyCa => return Err(TlsError::NoRoots),
            Roots::None => return Ok(None),
            Roots::System if !checks_name => return Err(TlsError::WeakModeWithSystemRoots),
            Roots::System => (rustls_native_certs::load_native_certs().certs, None),
            Roots::File(file) => (read_pem::<CertificateDer>(file)?, self.revocations(file)?),
        };
        Ok(Some(Trust { roots, revocations, checks_name }))
    }

    /// Returns the revocation lists, or `None` if revocation is not checked. The file of roots may hold lists too.
    fn revocations(&self, root_file: &Path) -> Result<Option<Vec<CertificateRevocationListDer<'static>>>, TlsError> {
        if self.revocation_file.is_none() && self.revocation_folder.is_none() {
            return Ok(None);
        }
        let mut files = vec![root_file.to_owned()];
        files.extend(self.revocation_file.clone());
        if let Some(folder) = &self.revocation_folder {
            for entry in fs::read_dir(folder).map_err(|cause| unreadable(folder, cause))? {
                let file = entry.map_err(|cause| unreadable(folder, cause))?.path();
                // `openssl rehash` links each list as HASH.r0, HASH.r1 and so on.
                if file.extension().is_some_and(|extension| extension.as_encoded_bytes().starts_with(b"r")) {
                    files.push(file);
                }
            }
        }
        let lists: Vec<_> = files.iter().map(|file| read_pem(file)).collect::<Result<_, _>>()?;
        Ok(Some(lists.concat()))
    }
}

fn read_pem<T: PemObject>(file: &Path) -> Result<Vec<T>, TlsError> {
    T::pem_file_iter(file).and_then(Iterator::collect).map_err(|cause| unreadable(file, cause))
}

fn unreadable(path: &Path, cause: impl ToString) -> TlsError {
    TlsError::File { path: path.into(), cause: cause.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(text: &str, home: &Path) -> Policy {
        let url: DatabaseUrl = text.parse().unwrap();
        Policy::new(&url, &Settings::parse(|setting| url.settings.get(&setting).cloned()).unwrap(), Some(home))
    }

    #[test]
    fn another_machine_is_fully_verified_by_default_against_the_users_roots_or_else_the_systems() {
        let home = tempfile::tempdir().unwrap();
        let chosen = |text| {
            let policy = policy(text, home.path());
            (policy.mode, policy.roots)
        };
        assert_eq!(chosen("postgres://127.0.0.1/logs"), (Mode::Prefer, Roots::None));
        assert_eq!(chosen("postgres://db.example/logs"), (Mode::VerifyFull, Roots::System));
        assert_eq!(chosen("postgres://db.example/logs?sslmode=verify-ca"), (Mode::VerifyCa, Roots::None));

        let file = home.path().join(".postgresql/root.crt");
        fs::create_dir(file.parent().unwrap()).unwrap();
        fs::write(&file, "").unwrap();
        assert_eq!(chosen("postgres://db.example/logs"), (Mode::VerifyFull, Roots::File(file)));
    }
}
