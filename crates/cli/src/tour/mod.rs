//! `tour`.

mod stage;
mod story;

use std::path::PathBuf;

use clap::Args;
use stage::Stage;

use crate::failure::usage;
use crate::{Context, Exit, Outcome};
use hindlog::Error;

/// Watch the whole loop run on scratch stores, with each real command and its output
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog tour ./demo")]
pub struct Tour {
    /// Keep the stores and files in this new or empty folder [default: a temporary one, removed afterwards]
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
        let ending = match self.dir {
            Some(dir) => format!(
                "The stores and the page are in {}. Go there, and try `hindlog --store gateway list`.",
                dir.display()
            ),
            None => {
                let page = tempfile::Builder::new().prefix("hindlog-tour-").suffix(".html").tempfile()?.keep()?.1;
                std::fs::rename(stage.folder.join(story::PAGE), &page)?;
                format!("Open {}. The scratch stores are removed; `hindlog tour DIR` keeps them.", page.display())
            }
        };
        stage.chapter("The end", &ending);
        Ok(Exit::Done)
    }
}
