//! `init`, `key` and `config`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use crate::failure::usage;
use crate::output::message;
use crate::{Context, Exit, Outcome};
use hindlog::{DatabaseUrl, Name, Node, Start, input};

/// Make a store: a folder with a key, settings and an empty log
#[derive(Args)]
#[command(after_help = "Examples:
  hindlog --store ./gateway init --name gateway
  hindlog --store ./second init --database postgres://me@db.example/logs --join --key ./first/key.pem
  hindlog --store ./new init --succeed ./old")]
pub struct Init {
    /// This node's name in records and verdicts [default: from its key]
    #[arg(long, value_parser = Name::captured)]
    name: Option<Name>,
    /// The log's name in checkpoints, which strangers see [default: random]
    #[arg(long, value_name = "ID")]
    log_id: Option<String>,
    /// Sign with this private key (PEM, or a seed in hex) instead of a new one
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Keep the log in PostgreSQL. A password is never saved: set PGPASSWORD
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// Share a log that the database holds already, with the key of that log
    #[arg(long, requires_all = ["database", "key"], conflicts_with = "succeed")]
    join: bool,
    /// Close the store in this folder, and carry on from it under a new log id and key
    #[arg(long, value_name = "OLD")]
    succeed: Option<PathBuf>,
}

impl Init {
    pub fn run(self, context: &mut Context) -> Outcome {
        let key = self.key.as_deref().map(input::signing_key).transpose()?;
        let database = self.database.as_deref().map(database_url).transpose()?;
        let start = self.succeed.map_or(if self.join { Start::Join } else { Start::Empty }, Start::Succeed);
        let node = Node::init(
            &context.location()?,
            hindlog::Init { name: self.name, log_id: self.log_id, key, database, start, progress: context.progress() },
        )?;
        let identity = node.identity();
        let name = &node.settings().name;
        let folder = node.folder().display().to_string();
        let made = json!({ "store": folder, "name": name, "log_id": identity.log_id, "key_id": identity.key });
        context.results().result(&made, |out, _| {
            out.line(format_args!("Made a store in {folder}"));
            out.fields([
                ("name", name.to_string()),
                ("log", identity.log_id.clone()),
                ("key", identity.key.to_string()),
            ]);
        });
        Ok(Exit::Done)
    }
}

/// Parses a database's URL. The argument parser does not, because its errors would quote a password.
pub fn database_url(text: &str) -> anyhow::Result<DatabaseUrl> {
    let url = text.parse::<DatabaseUrl>().map_err(|error| usage(error.to_string()))?;
    if url.has_password() {
        log::warn!("the password is not saved; set PGPASSWORD for later commands");
    }
    Ok(url)
}

/// Print this node's public key, for others to check its records with
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog key --pem > gateway.pem")]
pub struct Key {
    /// As PEM instead of hex
    #[arg(long)]
    pem: bool,
}

impl Key {
    pub fn run(self, context: &mut Context) -> Outcome {
        let key = context.node()?.identity().key;
        let pem = key.to_pem()?;
        context.out.result(&json!({ "key_id": key, "pem": pem }), |out, _| {
            if self.pem { out.lines(&pem) } else { out.line(key) }
        });
        Ok(Exit::Done)
    }
}

/// Show or change the store's settings
#[derive(Subcommand)]
pub enum Config {
    /// Show every setting
    #[command(after_help = "Example:\n  hindlog config show")]
    Show,
    /// Change one setting
    #[command(after_help = "Example:\n  hindlog config set checkpoint_after_records 1000")]
    Set {
        /// The setting, as `config show` names it
        setting: String,
        /// Its new value
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
}

impl Config {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = match self {
            Self::Show => context.node()?,
            Self::Set { setting, value } => {
                let node = Node::configure(&context.location()?, &setting, &value)?;
                if setting.starts_with("keep") {
                    explain_retention(&node);
                }
                if setting.ends_with("cadence") && node.settings().checkpoint_cadence.seconds().is_some() {
                    message(
                        "to keep this promise, run `hindlog serve`, or `hindlog checkpoint` at least twice as often",
                    );
                }
                node
            }
        };
        let settings = node.settings().members()?;
        let mut shown = settings.clone();
        shown.insert("key_id".into(), json!(node.identity().key));
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        context.out.result(&shown, |out, _| out.fields(settings.iter().map(|(name, value)| (&**name, plain(value)))));
        Ok(Exit::Done)
    }
}

/// Spells out what a retention setting drops, since `6m` may have been meant as months.
fn explain_retention(node: &Node) {
    let settings = node.settings();
    for (what, keep) in [("actions", &settings.keep_records), ("kept payloads", &settings.keep_payloads)] {
        if let Some(cutoff) = keep.cutoff(node.now()) {
            message(format_args!("`serve` and `prune` drop {what} for good after {keep}: now, those before {cutoff}"));
        }
    }
}
