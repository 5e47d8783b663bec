//! `pool`.

use clap::Subcommand;
use hindlog::{Name, PoolState};
use serde_json::json;

use crate::output::joined;
use crate::{Context, Exit, Outcome};

/// Name peers that stand in for each other; the rule never blocks the last open one
#[derive(Subcommand)]
pub enum Pool {
    /// Set a pool's members, in place of any earlier ones; this is sealed
    #[command(after_help = "Example:\n  hindlog pool set chat provider-a provider-b provider-c")]
    Set {
        /// The pool's name
        name: Name,
        /// Its members
        #[arg(required = true, value_name = "PEER", value_parser = Name::captured)]
        peers: Vec<Name>,
    },
    /// List the pools, with their open members
    #[command(after_help = "Example:\n  hindlog pool list")]
    List,
    /// Remove a pool, so that the rule can block all of its members; this is sealed
    #[command(after_help = "Example:\n  hindlog pool remove chat")]
    Remove {
        /// The pool's name
        name: Name,
    },
}

impl Pool {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node()?;
        let out = &mut context.out;
        match self {
            Self::Set { name, peers } => out.result(&node.pools().set(&name, &peers)?, |out, change| {
                let members = joined(&change.pool.peers);
                out.line(format_args!("Pool {}: {members}. The rule leaves one of them open.", change.pool.name));
            }),
            Self::Remove { name } => out.result(&node.pools().remove(&name)?, |out, change| {
                out.line(format_args!("The pool {} is removed.", change.pool.name));
            }),
            Self::List => {
                let pools = node.pools().list()?;
                out.result(&json!({ "pools": pools }), |out, _| {
                    let row = |state: &PoolState| [state.pool.name.clone(), joined(&state.pool.peers), describe(state)];
                    out.table(["POOL", "MEMBERS", "STATE"], pools.iter().map(row));
                });
            }
        }
        Ok(Exit::Done)
    }
}

/// Says which members of a pool are open, and whether the rule is holding back.
pub fn describe(state: &PoolState) -> String {
    let routing = match &state.held_back {
        Some(peer) => format!("the rule fires for {peer}, but is held back, as that is the last open member"),
        None if state.open.is_empty() => "every member is blocked".into(),
        None if state.open == state.pool.peers => "every member is open".into(),
        None => format!("open: {}", joined(&state.open)),
    };
    if state.never_seen.is_empty() { routing } else { format!("{routing}; never seen: {}", joined(&state.never_seen)) }
}
