//! `serve`, and what the commands that run a server share.

use std::num::NonZeroU32;

use clap::Args;
use hindlog_server::{Listener, Server, evidence};
use serde_json::json;

use crate::output::Output;
use crate::{Context, Exit, Outcome};

/// Answer requests for evidence over HTTP, and keep checkpoints, witness delivery and retention going
///
/// Anyone who can reach it gets checkpoints and history cards. It speaks plain HTTP: replies are signed, but for
/// secrecy put a TLS proxy in front. It stops on SIGINT or SIGTERM.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog serve --listen 0.0.0.0:8750")]
pub struct Serve {
    /// The host and port; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8750")]
    listen: String,
    #[command(flatten)]
    limit: RateLimit,
}

#[derive(Args)]
pub struct RateLimit {
    /// Requests a second from one address [default: 100, and no limit for loopback]
    #[arg(long, value_name = "N")]
    pub rate: Option<NonZeroU32>,
}

impl Serve {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node()?;
        run(evidence::server(Listener::bind(&*self.listen)?, &node, self.limit.rate)?, &mut context.out)
    }
}

/// Prints the server's URL once it is ready, and serves until the process is told to stop.
pub fn run(server: Server, out: &mut Output) -> Outcome {
    let url = server.url();
    let listening = json!({ "address": server.address(), "url": url });
    server.run(|| {
        out.result(&listening, |out, _| out.line(format_args!("Listening on {url}")));
        out.flush();
    })?;
    Ok(Exit::Done)
}
