//! `token`.

use std::collections::BTreeSet;

use clap::Subcommand;
use hindlog::{ApiToken, Name, Scope};
use serde_json::json;

use crate::output::message;
use crate::{Context, Exit, Outcome};

/// Make and revoke tokens for `serve --api`
#[derive(Subcommand)]
pub enum Token {
    /// Make a token, and print it this once
    #[command(after_help = "Example:\n  hindlog token create gateway-pods --scope record,route")]
    Create {
        /// What to call it
        name: Name,
        /// What it allows: record, route, judge, read or operate, with commas between; or all
        #[arg(long = "scope", value_name = "SCOPES", required = true, value_delimiter = ',', value_parser = scopes)]
        scopes: Vec<BTreeSet<Scope>>,
    },
    /// List the tokens' names and scopes
    #[command(after_help = "Example:\n  hindlog token list")]
    List,
    /// Revoke a token; running servers refuse it at once
    #[command(after_help = "Example:\n  hindlog token revoke gateway-pods")]
    Revoke {
        /// The token's name
        name: Name,
    },
}

fn scopes(text: &str) -> Result<BTreeSet<Scope>, &'static str> {
    match &*text.trim().to_ascii_lowercase() {
        "all" => Ok(Scope::ALL.iter().copied().collect()),
        one => {
            one.parse().map(|scope| [scope].into()).map_err(|_| "there are record, route, judge, read, operate and all")
        }
    }
}

impl Token {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node()?;
        let out = &mut context.out;
        match self {
            Self::Create { name, scopes } => {
                let made = node.tokens().create(&name, scopes.into_iter().flatten().collect())?;
                out.result(&made, |out, made| out.line(&made.token));
                if out.is_terminal {
                    out.flush();
                    message("keep this token now, because the store holds only its hash");
                }
            }
            Self::Revoke { name } => out.result(&node.tokens().revoke(&name)?, |out, token| {
                out.line(format_args!("The token {} is revoked.", token.name));
            }),
            Self::List => {
                let tokens = node.tokens().list()?;
                out.result(&json!({ "tokens": tokens }), |out, _| {
                    let row = |token: &ApiToken| {
                        let scopes = Vec::from_iter(token.scopes.iter().map(|scope| scope.as_str())).join(",");
                        [token.name.to_string(), scopes, token.created.to_string()]
                    };
                    out.table(["NAME", "SCOPES", "CREATED"], tokens.iter().map(row));
                });
            }
        }
        Ok(Exit::Done)
    }
}
