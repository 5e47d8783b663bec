//! `serve`, and what the commands that run a server share.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::Args;
use hindlog_server::api::{self, Secrecy};
use hindlog_server::{Listener, Server, Tls, Upkeep, evidence};
use serde_json::json;

use crate::failure::usage;
use crate::output::{Output, message};
use crate::{Context, Exit, Outcome};

/// Run the node: answer requests for evidence, do the upkeep, and with --api take records and telemetry
///
/// The upkeep is checkpoints, witness delivery, the rule, lapses, comparing the host with the log, and retention.
/// Blocks, undos and problems go to standard error as lines of JSON. It stops on SIGINT or SIGTERM.
///
/// Anyone who can reach the evidence port gets checkpoints and history cards. That port speaks plain HTTP, and its
/// replies are signed. The API, and the console that a browser finds at its address, need a token; see `hindlog token`.
#[derive(Args)]
#[command(after_help = "Examples:
  hindlog serve --api 127.0.0.1:8760
  hindlog serve --api 0.0.0.0:8760 --tls-cert cert.pem --tls-key key.pem
  hindlog serve --listen 0.0.0.0:8750")]
pub struct Serve {
    /// The host and port for evidence; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8750")]
    listen: String,
    #[command(flatten)]
    limit: RateLimit,
    /// Also post each alert to this address, until it answers 2xx
    #[arg(long, value_name = "URL", env = "HINDLOG_WEBHOOK", hide_env_values = true)]
    webhook: Option<String>,
    #[command(flatten)]
    api: ApiFlags,
}

#[derive(Args)]
#[command(next_help_heading = "The operator's API")]
struct ApiFlags {
    /// Serve the API and the console at this host and port. Off loopback it needs --tls-cert or --tls-proxy
    #[arg(long, value_name = "ADDR")]
    api: Option<String>,
    /// The API's certificate chain, as PEM; a renewal is picked up without a restart
    #[arg(long, value_name = "FILE", requires_all = ["api", "tls_key"])]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// A proxy or a service mesh in front supplies TLS, so speak plain HTTP at any address
    #[arg(long, requires = "api", conflicts_with = "tls_cert")]
    tls_proxy: bool,
}

impl ApiFlags {
    fn bind(self) -> anyhow::Result<Option<(Listener, Secrecy)>> {
        let Some(address) = self.api else { return Ok(None) };
        let secrecy = match self.tls_cert.zip(self.tls_key) {
            Some((certificate, key)) => Secrecy::Tls(Tls::load(certificate, key)?),
            None if self.tls_proxy => Secrecy::Proxy,
            None => Secrecy::Loopback,
        };
        let listener = Listener::bind(&*address)?;
        secrecy.check(&listener)?;
        Ok(Some((listener, secrecy)))
    }
}

#[derive(Args)]
pub struct RateLimit {
    /// Requests a second from one address [default: 100, and no limit for loopback]
    #[arg(long, value_name = "N")]
    pub rate: Option<NonZeroU32>,
}

impl Serve {
    pub fn run(self, context: &mut Context) -> Outcome {
        // The argument parser does not read the address, because its errors would quote the secret in it.
        let webhook = self.webhook.filter(|url| !url.trim().is_empty()).map(|url| url.parse()).transpose();
        let webhook = webhook.map_err(|error: hindlog::Error| usage(format!("--webhook: {error}")))?;
        let node = context.node()?;
        let api = self.api.bind()?;
        let evidence = evidence::server(Listener::bind(&*self.listen)?, &node, self.limit.rate)?;
        let upkeep = Upkeep::start(&node, webhook);
        let api = api.map(|(listener, secrecy)| api::server(listener, &node, secrecy, &upkeep)).transpose()?;
        if api.is_some() && node.tokens().list()?.is_empty() {
            message("the API has no token yet; make one with `hindlog token create`");
        }
        run_with_api(evidence, api, &mut context.out)
    }
}

/// Prints the server's URL once it is ready, and serves until the process is told to stop.
pub fn run(server: Server, out: &mut Output) -> Outcome {
    run_with_api(server, None, out)
}

fn run_with_api(server: Server, api: Option<Server>, out: &mut Output) -> Outcome {
    let mut text = format!("Listening on {}", server.url());
    let mut listening = json!({ "address": server.address(), "url": server.url() });
    if let Some(api) = &api {
        text += &format!("\nThe API is at {}", api.url());
        listening["api_address"] = json!(api.address());
        listening["api_url"] = api.url().into();
    }
    Server::run_all([server].into_iter().chain(api).collect(), || {
        out.result(&listening, |out, _| out.lines(&text));
        out.flush();
    })?;
    Ok(Exit::Done)
}
