//! Finds and checks the path from a server's certificate to a root (RFC 5280 §6), with OpenSSL's defaults.

use rustls::pki_types::{CertificateDer, UnixTime};
use webpki::{EndEntityCert, anchor_from_trusted_cert};
use x509_parser::prelude::{ASN1Time, ParsedExtension, X509Certificate, X509Version};

use super::signature::{self, Algorithms};
use super::verifier::Refusal;

/// The most certificates in a path. It also ends a path that runs in a circle.
const MAX_LENGTH: usize = 10;

/// A verified path: the server's certificate first, and a trusted, self-signed one last. The two may be the same.
pub(super) struct Chain<'a>(Vec<&'a X509Certificate<'a>>);

impl<'a> Chain<'a> {
    /// Builds the path from the certificates that the server `sent` and the `roots`, and checks everything about it
    /// but name constraints and revocation.
    pub fn verify(
        leaf: &'a X509Certificate<'a>,
        sent: &'a [X509Certificate<'a>],
        roots: &'a [X509Certificate<'a>],
        now: ASN1Time,
        algorithms: Algorithms<'_>,
    ) -> Result<Self, Refusal> {
        let mut path = vec![leaf];
        let mut last = leaf;
        while !looks_self_signed(last) && path.len() < MAX_LENGTH {
            let issuers = roots.iter().chain(sent).filter(|issuer| {
                issuer.subject().as_raw() == last.issuer().as_raw()
                    && signature::is_valid(
                        issuer,
                        last.tbs_certificate.as_ref(),
                        &last.signature_value.data,
                        algorithms,
                    )
            });
            // Take the first issuer that is in date, since a file may hold a root both before and after its renewal.
            let Some(issuer) = issuers.min_by_key(|issuer| !issuer.validity().is_valid_at(now)) else { break };
            path.push(issuer);
            last = issuer;
        }
        if !looks_self_signed(last) || !roots.iter().any(|root| root.as_raw() == last.as_raw()) {
            return Err(Refusal::Untrusted(subject(last)));
        }

        for (depth, certificate) in path.iter().enumerate() {
            if !certificate.validity().is_valid_at(now) {
                return Err(Refusal::OutOfDate(subject(certificate)));
            }
            if !has_sound_extensions(certificate) {
                return Err(Refusal::Extension(subject(certificate)));
            }
            if !is_for_servers(certificate, depth == 0) {
                return Err(Refusal::Purpose(subject(certificate)));
            }
            if depth > 0 && !may_issue(certificate, depth - 1, depth + 1 == path.len()) {
                return Err(Refusal::NotAnIssuer(subject(certificate)));
            }
        }
        Ok(Self(path))
    }

    /// Each certificate with its issuer. The root is its own issuer.
    pub fn links(&self) -> impl Iterator<Item = (&X509Certificate<'a>, &X509Certificate<'a>)> {
        self.0.iter().copied().zip(self.0.iter().skip(1).chain(self.0.last()).copied())
    }

    /// Whether an issuer limits the names that the certificates below it may have.
    pub fn has_name_constraints(&self) -> bool {
        let mut issuers = self.0.iter().skip(1);
        issuers
            .any(|issuer| extensions(issuer).any(|extension| matches!(extension, ParsedExtension::NameConstraints(_))))
    }

    /// Has webpki verify the same path, which applies the name constraints to the alternative names.
    pub fn check_name_constraints(&self, now: UnixTime, algorithms: Algorithms<'_>) -> Result<(), webpki::Error> {
        let path: Vec<_> = self.0.iter().map(|certificate| CertificateDer::from(certificate.as_raw())).collect();
        let [leaf, intermediates @ .., root] = &path[..] else { return Ok(()) };
        let roots = [anchor_from_trusted_cert(root)?];
        let usage = webpki::KeyUsage::server_auth();
        EndEntityCert::try_from(leaf)?.verify_for_usage(algorithms, &roots, intermediates, now, usage, None, None)?;
        Ok(())
    }
}

/// The certificate's subject, for a message.
pub(super) fn subject(certificate: &X509Certificate<'_>) -> String {
    certificate.subject().to_string()
}

fn extensions<'a>(certificate: &'a X509Certificate<'a>) -> impl Iterator<Item = &'a ParsedExtension<'a>> {
    certificate.extensions().iter().map(|extension| extension.parsed_extension())
}

/// Whether the certificate names itself as its issuer. Its signature does not matter: such a certificate ends a path,
/// and is then trusted only if it is one of the roots, byte for byte.
fn looks_self_signed(certificate: &X509Certificate<'_>) -> bool {
    let mut own_key = None;
    let mut issuers_key = None;
    for extension in extensions(certificate) {
        match extension {
            ParsedExtension::SubjectKeyIdentifier(key) => own_key = Some(key),
            ParsedExtension::AuthorityKeyIdentifier(authority) => issuers_key = authority.key_identifier.as_ref(),
            _ => {}
        }
    }
    certificate.subject().as_raw() == certificate.issuer().as_raw()
        && own_key.zip(issuers_key).is_none_or(|(own, issuers)| own == issuers)
}

/// Whether no extension is repeated or malformed, and each critical one is understood.
fn has_sound_extensions(certificate: &X509Certificate<'_>) -> bool {
    certificate.extensions_map().is_ok()
        && certificate.extensions().iter().all(|extension| match extension.parsed_extension() {
            ParsedExtension::ParseError { .. } => false,
            ParsedExtension::BasicConstraints(_)
            | ParsedExtension::CertificatePolicies(_)
            | ParsedExtension::ExtendedKeyUsage(_)
            | ParsedExtension::KeyUsage(_)
            | ParsedExtension::NameConstraints(_)
            | ParsedExtension::SubjectAlternativeName(_) => true,
            _ => !extension.critical,
        })
}

fn is_for_servers(certificate: &X509Certificate<'_>, is_leaf: bool) -> bool {
    extensions(certificate).all(|extension| match extension {
        ParsedExtension::ExtendedKeyUsage(usage) => usage.server_auth,
        ParsedExtension::KeyUsage(usage) if is_leaf => {
            usage.digital_signature() || usage.key_encipherment() || usage.key_agreement()
        }
        ParsedExtension::NSCertType(kind) if is_leaf => kind.ssl_server(),
        _ => true,
    })
}

/// Whether the certificate may be an issuer with `issuers_below` further ones between it and the server's.
fn may_issue(certificate: &X509Certificate<'_>, issuers_below: usize, is_root: bool) -> bool {
    let (Ok(constraints), Ok(usage)) = (certificate.basic_constraints(), certificate.key_usage()) else { return false };
    if usage.as_ref().is_some_and(|usage| !usage.value.key_cert_sign()) {
        return false;
    }
    match constraints {
        Some(constraints) => {
            let longest = constraints.value.path_len_constraint;
            constraints.value.ca && longest.is_none_or(|longest| issuers_below <= longest as usize)
        }
        // A root may lack the CA flag if it predates extensions, or if its key usage says that it signs certificates.
        None => is_root && (certificate.version() == X509Version::V1 || usage.is_some()),
    }
}
