//! `tour`.

mod stage;
mod story;
mod traffic;

use std::path::{Path, PathBuf};

use clap::Args;
use stage::{STORE, Stage};
use story::{PAGE, SHARED_PAGE};

use crate::failure::usage;
use crate::{Context, Exit, Outcome};
use hindlog::Error;

/// Watch the whole loop run on a scratch store, with each real command and its output
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog tour ./demo")]
pub struct Tour {
    /// Keep the store and files in this new or empty folder [default: a temporary one, removed afterwards]
    dir: Option<PathBuf>,
}

impl Tour {
    pub fn run(self, context: &mut Context) -> Outcome {
        let scratch = tempfile::tempdir()?;
        let folder = self.dir.clone().unwrap_or_else(|| scratch.path().into());
        std::fs::create_dir_all(&folder).map_err(Error::file(&folder))?;
        if folder.read_dir().map_err(Error::file(&folder))?.next().is_some() {
            return Err(usage(format!("{}: the folder is not empty; name a new one", folder.display())));
        }
        let mut stage = Stage { folder, out: &mut context.out };
        story::tell(&mut stage)?;
        let key = stage.ask("key")?;
        let key = key.trim();
        let ending = match self.dir {
            Some(dir) => format!(
                "The pages are in {}, and so is the store: give other commands `--store {}`.\n\
                 Open {SHARED_PAGE}, and paste this key into it: {key}",
                dir.display(),
                dir.join(STORE).display()
            ),
            None => {
                let history = keep(&stage.folder.join(PAGE))?;
                let shared = keep(&stage.folder.join(SHARED_PAGE))?;
                format!(
                    "The operator's page is {history}. The scratch store is removed; `hindlog tour DIR` keeps it.\n\
                     Open {shared}, and paste this key into it: {key}"
                )
            }
        };
        stage.chapter("The end", &ending);
        Ok(Exit::Done)
    }
}

/// Moves a page out of the scratch folder, and returns its new path.
fn keep(page: &Path) -> anyhow::Result<String> {
    let (_, kept) = tempfile::Builder::new().prefix("hindlog-tour-").suffix(".html").tempfile()?.keep()?;
    std::fs::rename(page, &kept)?;
    Ok(kept.display().to_string())
}
