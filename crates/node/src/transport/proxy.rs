//! Chooses a request's proxy from the environment, by the rules under ENVIRONMENT in curl's manual.

use std::ffi::OsString;
use std::net::IpAddr;

use ipnet::IpNet;
use ureq::{Proxy, ProxyProtocol};
use url::Host;

use super::Url;

/// The variables that can name the proxy for each scheme, in order of precedence. `HTTP_PROXY` is not among them,
/// because a CGI server sets it from a request's `Proxy` header.
const FOR_HTTP: &[&str] = &["http_proxy", "all_proxy", "ALL_PROXY"];
const FOR_HTTPS: &[&str] = &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
const EXEMPTIONS: &[&str] = &["no_proxy", "NO_PROXY"];
/// The port of an HTTP proxy whose address has none.
const DEFAULT_PORT: u16 = 1080;

/// A proxy, and the variable that named it.
pub(super) struct Chosen {
    pub variable: &'static str,
    pub proxy: Proxy,
}

/// A variable names a proxy that cannot be used. Its value is not quoted, because it may hold a password.
#[derive(Debug, thiserror::Error)]
#[error("{0} is not the address of an http, https, socks4, socks4a, socks5 or socks5h proxy, so nothing was sent")]
pub(super) struct UnusableProxy(&'static str);

/// Returns the proxy for `url`, or `None` if the request is to go directly.
pub(super) fn choose(
    url: &Url,
    environment: impl Fn(&str) -> Option<OsString>,
) -> Result<Option<Chosen>, UnusableProxy> {
    let first_set = |variables: &[&'static str]| {
        variables.iter().find_map(|variable| {
            let value = environment(variable).filter(|value| !value.is_empty())?;
            Some((*variable, value.to_string_lossy().into_owned()))
        })
    };
    // This departs from curl: a proxy on another machine cannot reach this machine's loopback.
    if url.is_loopback() || first_set(EXEMPTIONS).is_some_and(|(_, list)| is_exempt(url, &list)) {
        return Ok(None);
    }
    let Some((variable, address)) = first_set(if url.is_https() { FOR_HTTPS } else { FOR_HTTP }) else {
        return Ok(None);
    };
    let proxy = parse(address.trim()).map_err(|_| UnusableProxy(variable))?;
    Ok(Some(Chosen { variable, proxy }))
}

fn parse(address: &str) -> Result<Proxy, ureq::Error> {
    let proxy = Proxy::new(address)?;
    match proxy.uri().authority() {
        Some(authority) if authority.port().is_none() && proxy.protocol() == ProxyProtocol::Http => {
            Proxy::new(&format!("http://{authority}:{DEFAULT_PORT}"))
        }
        _ => Ok(proxy),
    }
}

/// Whether the URL's host is in a `NO_PROXY` list.
fn is_exempt(url: &Url, list: &str) -> bool {
    let Some(url) = url.parsed() else { return false };
    let names_host = |entry: &str| match url.host() {
        Some(Host::Domain(name)) => is_in_domain(name, entry),
        Some(Host::Ipv4(address)) => is_in_network(address.into(), entry),
        Some(Host::Ipv6(address)) => is_in_network(address.into(), entry),
        None => false,
    };
    list == "*" || list.split([',', ' ', '\t']).any(names_host)
}

/// Whether `name`, which is in lower case, is the domain `entry` or lies under it.
fn is_in_domain(name: &str, entry: &str) -> bool {
    let domain = entry.trim_matches('.').to_ascii_lowercase();
    let below = name.trim_end_matches('.').strip_suffix(&domain);
    !domain.is_empty() && below.is_some_and(|below| below.is_empty() || below.ends_with('.'))
}

fn is_in_network(address: IpAddr, entry: &str) -> bool {
    entry.parse() == Ok(address) || entry.parse::<IpNet>().is_ok_and(|network| network.contains(&address))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(url: &str, variables: &[(&str, &str)]) -> Option<Chosen> {
        let environment = |name: &str| variables.iter().find(|(set, _)| *set == name).map(|(_, value)| value.into());
        choose(&url.parse().unwrap(), environment).unwrap()
    }

    #[test]
    fn no_proxy_exempts_domains_addresses_and_networks() {
        for (list, host, is_exempt) in [
            ("*", "a.invalid", true),
            ("a.invalid", "A.invalid:8750", true),
            ("a.invalid", "b.a.invalid", true),
            (".A.invalid", "a.invalid.", true),
            ("x.invalid, a.invalid.", "a.invalid", true),
            ("a.invalid", "ba.invalid", false),
            ("*.invalid", "a.invalid", false),
            ("x.invalid,,", "a.invalid", false),
            ("192.0.2.1", "192.0.2.1", true),
            ("192.0.2.0/25", "192.0.2.127", true),
            ("192.0.2.0/25", "192.0.2.128", false),
            ("2.1", "192.0.2.1", false),
            ("2001:db8::/32", "[2001:db8::1]", true),
            ("x.invalid", "localhost", true),
        ] {
            let proxy = chosen(&format!("http://{host}"), &[("ALL_PROXY", "proxy.invalid"), ("NO_PROXY", list)]);
            assert_eq!(proxy.is_none(), is_exempt, "{host} with {list}");
        }
        let both = [("ALL_PROXY", "proxy.invalid"), ("no_proxy", "x.invalid"), ("NO_PROXY", "*")];
        assert!(chosen("http://a.invalid", &both).is_some());
    }

    #[test]
    fn a_proxy_without_a_port_gets_the_one_that_curl_gives_it() {
        for (address, port) in [
            ("p.invalid", 1080),
            ("http://u:p@p.invalid/", 1080),
            ("http://p.invalid:80", 80),
            ("https://p.invalid", 443),
        ] {
            assert_eq!(chosen("http://a.invalid", &[("http_proxy", address)]).unwrap().proxy.port(), port, "{address}");
        }
    }
}
