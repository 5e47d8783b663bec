//! `halo prove`.

use std::path::PathBuf;

use clap::Args;

use crate::destination::Destination;
use crate::{Context, Exit, Outcome};
use hindlog::HaloSource;
use hindlog_verify::text::count;

/// Write a proof of an agent's level, which anyone can check with `verify` and your public key
///
/// It holds the few events behind the level. It opens the agent's name, and no summary, target or session label. It
/// discloses those events' positions, times, kinds and cited ids, and the size of the log.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog halo prove helper -o level.json")]
pub struct Prove {
    /// The agent [default: the only one]
    agent: Option<String>,
    /// Where to write it; - is standard output. A name that ends in .html gives a page that checks itself
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
}

impl Prove {
    pub fn run(self, context: &mut Context) -> Outcome {
        let output = Some(self.output).filter(|file| file.as_os_str() != "-").map(Destination::new).transpose()?;
        let node = context.node()?;
        let source = HaloSource::from(node.clone());
        let proof = node.halo().prove(&source.agent(self.agent.as_deref())?)?;
        let Some(file) = output else {
            context.results().document(proof.text.trim_end().as_bytes());
            return Ok(Exit::Done);
        };
        file.write_evidence(proof.text.clone())?;
        context.results().result(&proof, |out, proof| {
            let events = count(proof.events.len(), "event");
            out.line(format_args!("Proved {} for {} with {events}, in {file}", proof.level, proof.agent));
            out.line("It shows that these links were sealed; not that the events or the session boundaries are true,");
            out.line("or that none is retracted later.");
        });
        Ok(Exit::Done)
    }
}
