//! The certificate verifier that rustls calls.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, OtherError, SignatureScheme};
use x509_parser::prelude::{ASN1Time, FromDer, X509Certificate};

use super::chain::Chain;
use super::{host_name, revocation, signature};

/// Why a server's certificate is refused. Each text is a certificate's subject, or else the host's name.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("the server's certificate is malformed")]
    Malformed,
    #[error("the server's certificate does not lead to a trusted, self-signed root: the chain ends at \"{0}\"")]
    Untrusted(String),
    #[error("the certificate \"{0}\" has expired or is not valid yet")]
    OutOfDate(String),
    #[error("the certificate \"{0}\" has a malformed extension, or a critical one that is not known")]
    Extension(String),
    #[error("the certificate \"{0}\" is not meant for TLS servers")]
    Purpose(String),
    #[error("the certificate \"{0}\" may not issue the certificates below it")]
    NotAnIssuer(String),
    #[error("the server's certificate cannot be shown to meet its issuer's name constraints: {0}")]
    NameConstraints(webpki::Error),
    #[error("the certificate \"{0}\" has been revoked")]
    Revoked(String),
    #[error("no current revocation list covers the certificate \"{0}\"")]
    RevocationUnknown(String),
    #[error("the server's certificate is not for the host {0}")]
    WrongHost(String),
}

#[derive(Debug)]
pub(super) struct Verifier {
    /// `None` takes any certificate.
    pub trust: Option<Trust>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

/// What a server's certificate is checked against.
#[derive(Debug)]
pub(super) struct Trust {
    pub roots: Vec<CertificateDer<'static>>,
    /// `None` if revocation is not checked.
    pub revocations: Option<Vec<CertificateRevocationListDer<'static>>>,
    pub checks_name: bool,
}

impl From<Refusal> for rustls::Error {
    fn from(refusal: Refusal) -> Self {
        Self::Other(OtherError(Arc::new(refusal)))
    }
}

fn parse<'a>(der: &'a CertificateDer<'_>) -> Result<X509Certificate<'a>, Refusal> {
    match X509Certificate::from_der(der) {
        Ok(([], certificate)) => Ok(certificate),
        _ => Err(Refusal::Malformed),
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        let time = ASN1Time::from_timestamp(now.as_secs().cast_signed());
        let time = time.map_err(|_| rustls::Error::FailedToGetCurrentTime)?;
        let leaf = parse(certificate)?;
        let sent: Vec<_> = intermediates.iter().map(parse).collect::<Result<_, _>>()?;
        let roots: Vec<_> = trust.roots.iter().filter_map(|root| parse(root).ok()).collect();

        let chain = Chain::verify(&leaf, &sent, &roots, time, self.algorithms.all)?;
        if chain.has_name_constraints() {
            chain.check_name_constraints(now, self.algorithms.all).map_err(Refusal::NameConstraints)?;
        }
        if let Some(lists) = &trust.revocations {
            revocation::check(&chain, lists, time, self.algorithms.all)?;
        }
        // The name constraints were checked against the alternative names only, so the Common Name escapes them.
        if trust.checks_name && !host_name::matches(&leaf, name, !chain.has_name_constraints()) {
            return Err(Refusal::WrongHost(name.to_str().into()).into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let scheme = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        let algorithms = scheme.map_or(&[][..], |(_, algorithms)| algorithms);
        if !signature::is_valid(&parse(certificate)?, message, signed.signature(), algorithms) {
            return Err(CertificateError::BadSignature.into());
        }
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = parse(certificate)?.tbs_certificate.subject_pki.raw;
        verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
