//! `peer`.

use clap::Subcommand;
use serde_json::json;

use crate::{Context, Exit, Outcome};
use hindlog::{Name, input};

/// Keep the keys of referees and other peers on file
#[derive(Subcommand)]
pub enum Peer {
    /// Trust a key under a name; this is sealed
    #[command(after_help = "Example:\n  hindlog peer add evals evals.pem --url https://evals.example.org")]
    Add {
        /// What this node calls it
        name: Name,
        /// Its public key: hex, or a PEM file
        key: String,
        /// Where it answers requests for evidence
        #[arg(long)]
        url: Option<String>,
    },
    /// List the keys on file
    #[command(after_help = "Example:\n  hindlog peer list")]
    List,
    /// Stop trusting a name; this is sealed, and its verdicts stop counting
    #[command(after_help = "Example:\n  hindlog peer remove evals")]
    Remove {
        /// The name that it was added under
        name: Name,
    },
    #[command(flatten)]
    Grants(crate::grants::Grants),
}

impl Peer {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node()?;
        let out = &mut context.out;
        match self {
            Self::Add { name, key, url } => {
                // The argument parser's errors would quote a password in the URL.
                let url = url.map(|url| url.parse()).transpose()?;
                let sealed = node.peers().add(&name, input::public_key(&key)?, url.as_ref())?;
                let state = if sealed.repeated { "was on file already" } else { "is on file" };
                out.result(&sealed, |out, sealed| out.line(format_args!("{name} {state} (record {:.12})", sealed.id)));
            }
            Self::Grants(command) => command.run(&node, out)?,
            Self::List => {
                let peers = node.peers().list()?;
                out.result(&json!({ "peers": peers }), |out, _| {
                    let row =
                        |p: &hindlog::Peer| [p.name.to_string(), p.key.to_string(), p.url.clone().unwrap_or_default()];
                    out.table(["NAME", "KEY", "URL"], peers.iter().map(row));
                });
            }
            Self::Remove { name } => {
                let sealed = node.peers().remove(&name)?;
                out.result(&sealed, |out, sealed| {
                    out.line(format_args!("{name} is removed (record {:.12})", sealed.id))
                });
            }
        }
        Ok(Exit::Done)
    }
}
