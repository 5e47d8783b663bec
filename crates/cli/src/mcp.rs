//! `mcp`.

use std::path::PathBuf;

use clap::Args;
use hindlog_server::mcp::{self, HostName, HttpOptions, ToolOptions};

use crate::failure::usage;
use crate::output::message;
use crate::{Context, Exit, Outcome, serve};

/// Serve HALO's tools and this store's History to an agent, over standard input and output or HTTP
#[derive(Args)]
#[command(after_help = "Examples:\n  claude mcp add halo -- hindlog mcp\n  hindlog mcp --http --port 8765")]
pub struct Mcp {
    /// The agent of calls that name none [default: the client's name]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Let `history_record` take `keep`, which has the store keep a call's payloads
    #[arg(long)]
    allow_keep: bool,
    /// HALO's flag, which is here only to say what to do instead.
    #[arg(long, hide = true)]
    db: Option<PathBuf>,
    #[command(flatten)]
    http: HttpFlags,
}

#[derive(Args)]
#[command(next_help_heading = "HTTP")]
struct HttpFlags {
    /// Serve Streamable HTTP at /TOKEN/mcp, and /events, /report and /guide beside it
    #[arg(long)]
    http: bool,
    /// The address to listen on
    #[arg(long, requires = "http", default_value = "127.0.0.1")]
    host: HostName,
    /// The port; 0 picks a free one
    #[arg(long, requires = "http", default_value_t = 8765)]
    port: u16,
    /// Also answer to this name, as behind a tunnel
    #[arg(long, requires = "http", value_name = "NAME")]
    public_host: Option<HostName>,
    /// The token that every path starts with [default: $HALO_TOKEN, else a random one kept in the store's folder]
    #[arg(long, requires = "http")]
    token: Option<String>,
}

impl Mcp {
    pub fn run(self, context: &mut Context) -> Outcome {
        if let Some(ledger) = self.db {
            let ledger = ledger.display();
            return Err(usage(format!("events go to the store; run `hindlog import {ledger}` once, and drop --db")));
        }
        let node = context.node()?;
        let tools = ToolOptions { agent: self.agent.unwrap_or_default(), allow_keep: self.allow_keep };
        let HttpFlags { http, host, port, public_host, token } = self.http;
        if !http {
            mcp::serve_stdio(&node, &tools)?;
            return Ok(Exit::Done);
        }
        let token = token.or_else(|| {
            let set = std::env::var_os("HALO_TOKEN").filter(|token| !token.is_empty());
            set.map(|token| token.to_string_lossy().into_owned())
        });
        let options = HttpOptions { host, port, public_host, token, tools };
        let server = mcp::http_server(&node, &options)?;
        if let Some(name) = &options.public_host {
            message(format_args!("whoever has the address https://{name}{} can read and log events", server.path()));
        }
        serve::run(server, &mut context.out)
    }
}
