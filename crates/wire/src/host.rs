//! Host names.

use std::net::IpAddr;

/// Whether `host` names this machine's loopback interface: `localhost`, or a loopback address with or without the
/// brackets that a URL puts around IPv6. The name is not resolved, so no DNS answer can make a host pass.
pub fn is_loopback_host(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.to_canonical().is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_loopback() {
        for host in ["localhost", "LocalHost", "127.0.0.1", "127.8.9.1", "::1", "[::1]", "::ffff:127.0.0.1"] {
            assert!(is_loopback_host(host), "{host}");
        }
        for host in ["", "0.0.0.0", "::", "localhost.example.org", "127.0.0.1.example.org", "192.0.2.1"] {
            assert!(!is_loopback_host(host), "{host}");
        }
    }
}
