//! Matches a certificate to a host, by the rules in libpq's manual under "Client Verification of Server Certificates".

use std::net::IpAddr;

use rustls::pki_types::ServerName;
use x509_parser::prelude::{GeneralName, X509Certificate};

/// Whether the certificate is for `host`. The Common Name counts only if `may_use_common_name`, and the certificate has
/// no alternative name of the host's kind, which is either a DNS name or an IP address.
pub(super) fn matches(certificate: &X509Certificate<'_>, host: &ServerName<'_>, may_use_common_name: bool) -> bool {
    let Ok(extension) = certificate.subject_alternative_name() else { return false };
    let names = extension.map_or(&[][..], |extension| &extension.value.general_names);
    let host = host.to_str();
    let address = host.parse().ok().map(|address| match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    });
    let mut has_hosts_kind = false;
    for name in names {
        match name {
            GeneralName::DNSName(pattern) if pattern_matches(pattern, &host) => return true,
            GeneralName::IPAddress(bytes) if address.as_deref() == Some(*bytes) => return true,
            GeneralName::DNSName(_) => has_hosts_kind |= address.is_none(),
            GeneralName::IPAddress(_) => has_hosts_kind |= address.is_some(),
            GeneralName::Invalid(..) => return false,
            _ => {}
        }
    }
    let common_name = certificate.subject().iter_common_name().next().and_then(|name| name.as_str().ok());
    may_use_common_name && !has_hosts_kind && common_name.is_some_and(|pattern| pattern_matches(pattern, &host))
}

/// A pattern may start with `*.`, where the star stands for exactly one label.
fn pattern_matches(pattern: &str, host: &str) -> bool {
    match (pattern.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, hosts_domain))) => !domain.is_empty() && domain.eq_ignore_ascii_case(hosts_domain),
        _ => pattern.eq_ignore_ascii_case(host),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_one_whole_first_label() {
        assert!(pattern_matches("*.Example.org", "db.example.org"));
        assert!(pattern_matches("DB.example.org", "db.example.org"));
        for (pattern, host) in [
            ("*.example.org", "example.org"),
            ("*.example.org", "a.db.example.org"),
            ("d*.example.org", "db.example.org"),
            ("*", "db"),
            ("*.", "db."),
            ("db.example.org\0.example.net", "db.example.org"),
        ] {
            assert!(!pattern_matches(pattern, host), "{pattern} {host}");
        }
    }
}
