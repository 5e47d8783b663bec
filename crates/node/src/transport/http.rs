//! HTTP requests to an address that the user named. Redirects are never followed.

use std::io::ErrorKind;
use std::net::IpAddr;
use std::sync::OnceLock;

use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Error};

use crate::transport::{Post, Received, Transport, Unanswered};

/// An agent for plain HTTP, and one for HTTPS. The second reads the system's roots, so each is made on first use.
#[derive(Default)]
pub struct Http([OnceLock<Agent>; 2]);

impl Transport for Http {
    fn post(&self, post: &Post<'_>) -> Result<Received, Unanswered> {
        let secure = post.url.is_https();
        let agent = self.0[usize::from(secure)].get_or_init(|| agent(secure));
        let request = agent.post(&**post.url).config().timeout_global(Some(post.time));
        // The environment's proxy applies, but it cannot reach this machine's loopback.
        let request = if is_loopback(post.url) { request.proxy(None) } else { request }.build();
        let received = request.content_type(post.media_type).send(post.body).and_then(|mut response| {
            let body = response.body_mut().with_config().limit(post.reply_bytes).read_to_vec()?;
            Ok(Received { status: response.status().as_u16(), body })
        });
        received.map_err(|error| {
            let unsent = matches!(&error, Error::HostNotFound | Error::ConnectionFailed)
                || matches!(&error, Error::Io(cause) if cause.kind() == ErrorKind::ConnectionRefused);
            let cause = match error {
                Error::Timeout(_) => "it did not answer in time".into(),
                Error::BodyExceedsLimit(limit) => format!("its reply is longer than the limit of {limit} bytes"),
                Error::Io(cause) => cause.to_string(),
                error => error.to_string(),
            };
            Unanswered { cause, may_have_arrived: !unsent }
        })
    }
}

fn agent(secure: bool) -> Agent {
    let roots = if secure { rustls_native_certs::load_native_certs().certs } else { Vec::new() };
    let roots = RootCerts::from(roots.iter().map(|root| Certificate::from_der(root).to_owned()));
    let provider = rustls::crypto::aws_lc_rs::default_provider().into();
    let tls = TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(provider).build();
    let config = Agent::config_builder().tls_config(tls).http_status_as_error(false).max_redirects(0);
    config.user_agent(concat!("hindlog/", env!("CARGO_PKG_VERSION"))).build().into()
}

fn is_loopback(url: &str) -> bool {
    let is_local = |host: &str| {
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    };
    url.parse::<Uri>().is_ok_and(|uri| uri.host().is_some_and(is_local))
}
