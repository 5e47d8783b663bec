//! The default transport: HTTP and HTTPS, with the system's root certificates.

use std::io::ErrorKind;
use std::sync::OnceLock;

use ureq::config::ConfigBuilder;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::{Agent, Error, Proxy, ProxyProtocol, RequestBuilder};

use super::{HttpRequest, Received, Transport, Unanswered, proxy};

/// An HTTP client. It opens a new connection for each request, and reads the proxy variables as curl does.
///
/// Each of its agents is made on first use, because the one for HTTPS reads the system's roots.
#[derive(Default)]
pub struct Http {
    plain: OnceLock<Agent>,
    secure: OnceLock<Agent>,
}

impl Transport for Http {
    fn send(&self, request: &HttpRequest<'_>) -> Result<Received, Unanswered> {
        let chosen = proxy::choose(request.url, |name| std::env::var_os(name))
            .map_err(|error| Unanswered { cause: error.to_string(), may_have_arrived: false })?;
        self.exchange(request, chosen.as_ref().map(|chosen| &chosen.proxy)).map_err(|error| {
            let is_unsent =
                matches!(&error, Error::HostNotFound | Error::ConnectionFailed | Error::ConnectProxyFailed(_))
                    || matches!(&error, Error::Io(cause) if cause.kind() == ErrorKind::ConnectionRefused);
            let mut cause = match error {
                Error::Timeout(_) => "it did not answer in time".into(),
                Error::BodyExceedsLimit(limit) => format!("its reply is longer than the limit of {limit} bytes"),
                Error::Io(cause) => cause.to_string(),
                error => error.to_string(),
            };
            if let Some(chosen) = &chosen {
                cause += &format!(", through the proxy in {}", chosen.variable);
            }
            Unanswered { cause, may_have_arrived: !is_unsent }
        })
    }
}

impl Http {
    fn exchange(&self, request: &HttpRequest<'_>, proxy: Option<&Proxy>) -> Result<Received, Error> {
        let agent = if request.url.is_https() || proxy.is_some_and(|proxy| proxy.protocol() == ProxyProtocol::Https) {
            self.secure.get_or_init(|| config().tls_config(system_tls()).build().into())
        } else {
            self.plain.get_or_init(|| config().build().into())
        };
        let url = request.url.as_str();
        let mut response = match request.body {
            Some((media_type, body)) => {
                prepared(agent.post(url), request, proxy).content_type(media_type).send(body)?
            }
            None => prepared(agent.get(url), request, proxy).call()?,
        };
        let body = response.body_mut().with_config().limit(request.reply_bytes).read_to_vec()?;
        Ok(Received { status: response.status().as_u16(), body })
    }
}

fn prepared<B>(builder: RequestBuilder<B>, request: &HttpRequest<'_>, proxy: Option<&Proxy>) -> RequestBuilder<B> {
    // A server may close a kept connection unannounced, just as the next request is sent. That request could not be
    // repeated, because nobody can tell whether it arrived. So no connection is kept.
    let mut builder = builder.header("Connection", "close");
    for (name, value) in request.headers {
        builder = builder.header(*name, *value);
    }
    builder.config().timeout_global(Some(request.time)).proxy(proxy.cloned()).build()
}

fn config() -> ConfigBuilder<AgentScope> {
    let user_agent = concat!("hindlog/", env!("CARGO_PKG_VERSION"));
    Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None).user_agent(user_agent)
}

fn system_tls() -> TlsConfig {
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots = RootCerts::from(roots.iter().map(|root| Certificate::from_der(root).to_owned()));
    let provider = rustls::crypto::aws_lc_rs::default_provider().into();
    TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(provider).build()
}
