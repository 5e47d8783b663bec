//! `page`.

use std::path::PathBuf;

use clap::Args;
use hindlog::verify::Options;

use crate::destination::Destination;
use crate::mesh::{self, MeshFlags};
use crate::output::message;
use crate::verify::{check_for_page, source_name, with_advice};
use crate::{Context, Exit, Outcome};

/// Write the store's History as one self-contained web page, for the operator's eyes
///
/// It verifies the whole store first. The page names peers and agents, and holds no salt, secret key or payload.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog page -o history.html")]
pub struct Page {
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// A Mesh-LLM node's data folder, as for --mesh; the page then shows that node's counts
    #[arg(value_name = "DIR", conflicts_with = "mesh")]
    folder: Option<PathBuf>,
    #[command(flatten)]
    node: MeshFlags,
}

impl Page {
    pub fn run(mut self, context: &mut Context) -> Outcome {
        let file = Destination::new(self.output)?;
        self.node.mesh = self.node.mesh.or(self.folder);
        if let Some((folder, options)) = self.node.folder(context)? {
            return mesh::write_page(&file, &folder, &options, context);
        }
        let (node, report, overview) = check_for_page(&file, &source_name(None), context, |context| {
            let node = context.node()?;
            // The overview is read first, so that the check covers all that is shown even while others write.
            let overview = node.views().overview();
            let report = with_advice(node.verify(&Options::default())?);
            let overview = if report.ok() { Some(overview?) } else { None };
            Ok((node, report, overview))
        })?;
        let owner = node.views().owner();
        file.write(hindlog_page::of_store(owner, &report, overview.as_ref(), context.now()).as_bytes())?;

        let result = serde_json::json!({ "file": file.to_string(), "ok": report.ok() });
        context.results().result(&result, |out, _| {
            out.line(format_args!("Wrote {file}; it is private, as it names peers and agents"));
        });
        if !report.ok() {
            message("the store does not verify, so the page shows only that; run `hindlog verify`");
            return Ok(Exit::Failed);
        }
        Ok(Exit::Done)
    }
}
