//! `reindex`, `backup`, `resume` and `migrate`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::setup::database_url;
use crate::{Context, Exit, Outcome};
use hindlog::{Delivery, WitnessCheck};
use hindlog_verify::text::count;

/// Rebuild the tree and every index from the records, while others go on writing
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog reindex && hindlog verify")]
pub struct Reindex {}

impl Reindex {
    pub fn run(self, context: &mut Context) -> Outcome {
        let leaves = context.node_even_if_backup()?.reindex()?;
        context.results().result(&json!({ "leaves": leaves }), |out, _| {
            out.line(format_args!("Rebuilt the tree and the indexes from {}", count(leaves, "line")));
        });
        Ok(Exit::Done)
    }
}

/// Copy the whole store, with its key and salts, while others go on writing
///
/// Guard the copy as you guard the original. It only reads, until it is put in the original's place or
/// resumed.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog backup ./backups/2027-01-04")]
pub struct Backup {
    /// A folder that holds no store yet
    dir: PathBuf,
}

impl Backup {
    pub fn run(self, context: &mut Context) -> Outcome {
        let copied = context.node_without_upgrade()?.backup(&self.dir)?;
        context.results().result(&copied, |out, copied| {
            let lines = count(copied.leaves, "line");
            out.line(format_args!("Copied {lines} to {}, with the private key and every salt", self.dir.display()));
        });
        Ok(Exit::Done)
    }
}

/// State that this copy of a store is now the only one, so that it signs again; this is sealed
///
/// Run it after moving a store to another disk or machine, or after restoring a backup where nothing shows that the
/// backup is current. It asks the witnesses first, and refuses if it can tell that the copy is old. If a later
/// checkpoint exists that it cannot know of, resuming forks the log: when in doubt, use `init --succeed`.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog --store /new/disk/gateway resume")]
pub struct Resume {
    /// Go on even if a witness cannot be asked. The statement records which
    #[arg(long)]
    skip_unreachable: bool,
}

impl Resume {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node_even_if_backup()?;
        let resumed =
            node.resume(if self.skip_unreachable { WitnessCheck::IfReachable } else { WitnessCheck::Required })?;
        context.out.result(&resumed, |out, resumed| {
            for witness in &resumed.witnesses {
                let said = match witness.leaves {
                    Some(0) => "holds nothing of this log",
                    Some(_) => "holds nothing that this copy lacks",
                    None => "could not be asked",
                };
                out.line(format_args!("The witness {} {said}", witness.url));
            }
            out.line(format_args!("This copy now signs (record {:.12}). Never write to another", resumed.record.id));
        });
        context.out.flush();
        node.witnesses().deliver(Delivery::WhenDue)?;
        Ok(Exit::Done)
    }
}

/// Move the log from SQLite to PostgreSQL, and check that its root is the same
#[derive(Args)]
#[command(after_help = "Example:\n  PGPASSWORD=... hindlog migrate postgres://me@db.example/logs")]
pub struct Migrate {
    /// The database. A password is never saved: set PGPASSWORD
    url: String,
}

impl Migrate {
    pub fn run(self, context: &mut Context) -> Outcome {
        let url = database_url(&self.url)?;
        let copied = context.node()?.migrate(url.clone())?;
        context.results().result(&copied, |out, copied| {
            out.line(format_args!(
                "Moved {} to {url}; the root is {} in both",
                count(copied.leaves, "line"),
                copied.root
            ));
            out.line("Restart whatever has the store open. The file log.sqlite was deleted");
        });
        Ok(Exit::Done)
    }
}
