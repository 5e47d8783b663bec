//! A server's certificate and key.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rustls::ServerConfig;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::ServerError;

/// A certificate chain and its key, each in a PEM file. The files are read again when they change, so a renewal needs no
/// restart.
pub struct Tls {
    files: [PathBuf; 2],
    changed: [Option<SystemTime>; 2],
    acceptor: TlsAcceptor,
}

impl Tls {
    /// Reads both files, and fails unless the key belongs to the certificate.
    pub fn load(certificate: PathBuf, key: PathBuf) -> Result<Self, ServerError> {
        let files = [certificate, key];
        Ok(Self { changed: changed(&files), acceptor: acceptor(&files)?, files })
    }

    /// Returns the acceptor for a new connection.
    pub(crate) fn acceptor(&mut self) -> TlsAcceptor {
        let changed = changed(&self.files);
        if std::mem::replace(&mut self.changed, changed) != changed {
            match acceptor(&self.files) {
                Ok(renewed) => self.acceptor = renewed,
                Err(error) => log::warn!("the earlier certificate stays in use: {error}"),
            }
        }
        self.acceptor.clone()
    }
}

fn changed(files: &[PathBuf; 2]) -> [Option<SystemTime>; 2] {
    files.each_ref().map(|file| file.metadata().and_then(|about| about.modified()).ok())
}

fn acceptor([certificate, key]: &[PathBuf; 2]) -> Result<TlsAcceptor, ServerError> {
    let blame = |path: &Path, source| ServerError::Pem { path: path.into(), source };
    let chain: Vec<_> =
        CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect).map_err(|e| blame(certificate, e))?;
    if chain.is_empty() {
        return Err(blame(certificate, pem::Error::NoItemsFound));
    }
    let key = PrivateKeyDer::from_pem_file(key).map_err(|e| blame(key, e))?;
    let config = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)?;
    Ok(Arc::new(config).into())
}
