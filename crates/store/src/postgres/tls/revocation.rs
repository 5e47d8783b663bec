//! Checks a chain against certificate revocation lists.

use rustls::pki_types::CertificateRevocationListDer;
use x509_parser::prelude::{ASN1Time, CertificateRevocationList, FromDer, X509Certificate};

use super::chain::{Chain, subject};
use super::signature::{self, Algorithms};
use super::verifier::Refusal;

/// Demands, as libpq does, that every certificate's issuer has a current list, and that no list names the certificate.
pub(super) fn check(
    chain: &Chain<'_>,
    lists: &[CertificateRevocationListDer<'_>],
    now: ASN1Time,
    algorithms: Algorithms<'_>,
) -> Result<(), Refusal> {
    let lists: Vec<_> = lists.iter().filter_map(|der| Some(CertificateRevocationList::from_der(der).ok()?.1)).collect();
    for (certificate, issuer) in chain.links() {
        let issued: Vec<_> = lists.iter().filter(|list| is_issued_by(list, issuer, algorithms)).collect();
        let mut revoked = issued.iter().flat_map(|list| list.iter_revoked_certificates());
        if revoked.any(|entry| *entry.serial() == certificate.serial) {
            return Err(Refusal::Revoked(subject(certificate)));
        }
        if !issued.iter().any(|list| is_complete_and_current(list, now)) {
            return Err(Refusal::RevocationUnknown(subject(certificate)));
        }
    }
    Ok(())
}

fn is_issued_by(
    list: &CertificateRevocationList<'_>,
    issuer: &X509Certificate<'_>,
    algorithms: Algorithms<'_>,
) -> bool {
    list.issuer().as_raw() == issuer.subject().as_raw()
        && issuer.key_usage().is_ok_and(|usage| usage.is_none_or(|usage| usage.value.crl_sign()))
        && signature::is_valid(issuer, list.tbs_cert_list.as_ref(), &list.signature_value.data, algorithms)
}

/// A delta list, or one for only some of an issuer's certificates, says so in a critical extension.
fn is_complete_and_current(list: &CertificateRevocationList<'_>, now: ASN1Time) -> bool {
    !list.extensions().iter().any(|extension| extension.critical)
        && list.last_update() <= now
        && list.next_update().is_none_or(|next| now < next)
}
