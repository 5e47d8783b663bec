//! `witness`.

use clap::Subcommand;
use hindlog_server::{Listener, witness};
use serde_json::json;

use crate::output::Output;
use crate::serve::{self, RateLimit};
use crate::{Context, Exit, Outcome};
use hindlog::transport::Url;
use hindlog::{Backlog, Delivery, Witnessing, input};
use hindlog_verify::text::count;

/// Have checkpoints countersigned, so that a fork cannot be hidden; or be a witness for others
#[derive(Subcommand)]
pub enum Witness {
    /// Send this log's checkpoints to a witness from now on; this is sealed
    ///
    /// `serve`, `checkpoint` and `witness deliver` send them. The witness learns the log's id, key, size and times.
    #[command(after_help = "Example:\n  hindlog witness add https://witness.example.org --key witness.pem")]
    Add {
        /// The witness's address
        url: Url,
        /// Its public key (hex, or a PEM file). Only a receipt under this key counts
        #[arg(long)]
        key: String,
    },
    /// List the witnesses, with each one's backlog
    #[command(after_help = "Example:\n  hindlog witness list")]
    List,
    /// Stop using a witness; this is sealed
    #[command(after_help = "Example:\n  hindlog witness remove https://witness.example.org")]
    Remove {
        /// The witness's address
        url: String,
    },
    /// Send every waiting checkpoint now (exit 1 if delivery is stuck, 3 if some still wait)
    #[command(after_help = "Example:\n  hindlog witness deliver")]
    Deliver,
    /// Be a witness for other logs, under this store's key
    #[command(after_help = "Example:\n  hindlog witness serve --listen 0.0.0.0:8751 --only-peers")]
    Serve {
        /// The host and port; port 0 picks a free one
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8751")]
        listen: String,
        /// Take only the logs of keys that `peer add` put on file
        #[arg(long)]
        only_peers: bool,
        #[command(flatten)]
        limit: RateLimit,
    },
}

impl Witness {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node()?;
        let out = &mut context.out;
        match self {
            Self::Add { url, key } => {
                let sealed = node.witnesses().add(&url, input::public_key(&key)?)?;
                out.result(&json!({ "url": url.base(), "record": sealed }), |out, _| {
                    out.line(format_args!("{} is a witness; `serve` and `checkpoint` send it checkpoints", url.base()));
                });
            }
            Self::Remove { url } => {
                let sealed = node.witnesses().remove(&url)?;
                out.result(&sealed, |out, sealed| {
                    out.line(format_args!("{url} is removed (record {:.12})", sealed.id))
                });
            }
            Self::List => list(out, &node.witnesses().list()?),
            Self::Deliver => {
                node.witnesses().deliver(Delivery::All)?;
                let witnesses = node.witnesses().list()?;
                list(out, &witnesses);
                if witnesses.iter().any(|witness| witness.stuck) {
                    return Ok(Exit::Failed);
                }
                if witnesses.iter().any(|witness| witness.last_error.is_some()) {
                    return Ok(Exit::Incomplete);
                }
            }
            Self::Serve { listen, only_peers, limit } => {
                let whose = if only_peers { Witnessing::Peers } else { Witnessing::Anyone };
                return serve::run(witness::server(Listener::bind(&*listen)?, &node, whose, limit.rate)?, out);
            }
        }
        Ok(Exit::Done)
    }
}

fn list(out: &mut Output, witnesses: &[Backlog]) {
    let row = |to: &Backlog| [to.witness.url.to_string(), to.witness.key_id.to_string(), describe(to)];
    out.result(&json!({ "witnesses": witnesses }), |out, _| {
        out.table(["URL", "KEY", "STATE"], witnesses.iter().map(row))
    });
}

/// Describes the state of delivery to a witness.
pub fn describe(to: &Backlog) -> String {
    let waiting = format!("{} waiting", count(to.backlog, "checkpoint"));
    match &to.last_error {
        None if to.backlog == 0 => "up to date".into(),
        None => waiting,
        Some(cause) if to.stuck => format!("stuck, {waiting}: {cause}; `hindlog witness deliver` tries again"),
        Some(cause) => format!("{waiting}: {cause}"),
    }
}
