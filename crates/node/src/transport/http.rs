//! The default transport: HTTP and HTTPS, with the system's root certificates.

use std::io::ErrorKind;
use std::sync::OnceLock;

use ureq::config::ConfigBuilder;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::{Agent, Error, RequestBuilder};

use super::{HttpRequest, Received, Transport, Unanswered};

/// An HTTP client. Each of its agents is made on first use, because the one for HTTPS reads the system's roots.
#[derive(Default)]
pub struct Http {
    plain: OnceLock<Agent>,
    secure: OnceLock<Agent>,
}

impl Transport for Http {
    fn send(&self, request: &HttpRequest<'_>) -> Result<Received, Unanswered> {
        self.exchange(request).map_err(|error| {
            let is_unsent = matches!(&error, Error::HostNotFound | Error::ConnectionFailed)
                || matches!(&error, Error::Io(cause) if cause.kind() == ErrorKind::ConnectionRefused);
            let cause = match error {
                Error::Timeout(_) => "it did not answer in time".into(),
                Error::BodyExceedsLimit(limit) => format!("its reply is longer than the limit of {limit} bytes"),
                Error::Io(cause) => cause.to_string(),
                error => error.to_string(),
            };
            Unanswered { cause, may_have_arrived: !is_unsent }
        })
    }
}

impl Http {
    fn exchange(&self, request: &HttpRequest<'_>) -> Result<Received, Error> {
        let agent = if request.url.is_https() {
            self.secure.get_or_init(|| config().tls_config(system_tls()).build().into())
        } else {
            self.plain.get_or_init(|| config().build().into())
        };
        let url = request.url.as_str();
        let mut response = match request.body {
            Some((media_type, body)) => limited(agent.post(url), request).content_type(media_type).send(body)?,
            None => limited(agent.get(url), request).call()?,
        };
        let body = response.body_mut().with_config().limit(request.reply_bytes).read_to_vec()?;
        Ok(Received { status: response.status().as_u16(), body })
    }
}

fn limited<B>(builder: RequestBuilder<B>, request: &HttpRequest<'_>) -> RequestBuilder<B> {
    let config = builder.config().timeout_global(Some(request.time));
    // The environment's proxy cannot reach this machine's loopback.
    if request.url.is_loopback() { config.proxy(None).build() } else { config.build() }
}

fn config() -> ConfigBuilder<AgentScope> {
    let user_agent = concat!("hindlog/", env!("CARGO_PKG_VERSION"));
    Agent::config_builder().http_status_as_error(false).max_redirects(0).user_agent(user_agent)
}

fn system_tls() -> TlsConfig {
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots = RootCerts::from(roots.iter().map(|root| Certificate::from_der(root).to_owned()));
    let provider = rustls::crypto::aws_lc_rs::default_provider().into();
    TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(provider).build()
}
