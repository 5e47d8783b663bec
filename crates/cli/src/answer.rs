//! `answer`.

use std::path::Path;

use clap::Args;
use hindlog_evidence_request::{Encoding, RequestMessage};

use crate::output::message;
use crate::{Context, Exit, Outcome};
use hindlog::{Answering, Node};

/// Answer one request for evidence: read it from standard input, and write the signed reply
///
/// The request is JSON or CBOR, and the reply is in the same encoding. A refusal is a reply too, so it exits 0.
/// Anyone gets checkpoints and history cards; the rest needs `hindlog peer grant` and a signed request.
#[derive(Args)]
#[command(after_help = r#"Example:
  echo '{"subject":{"checkpoints":null},"coverage":{"min_freshness":1},"derivation":"history_card/1"}' > request.json
  hindlog answer < request.json > card.json"#)]
pub struct Answer {
    /// Answer from the checkpoints that exist. Pass this when strangers can make the command run
    #[arg(long)]
    no_checkpoint: bool,
}

impl Answer {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node()?;
        let request = hindlog::input::open(Path::new("-"))?.bytes(Node::MAX_REQUEST_BYTES)?;
        let answering = if self.no_checkpoint { Answering::Unattended } else { Answering::Fresh };
        let encoding = Encoding::of(&request);
        context.out.message_bytes(&node.answer(&request, encoding, answering)?.bytes);
        // The signed refusal has only a reason code, which does not tell the request's author what to change.
        if let Err(cause) = RequestMessage::read(&request, encoding).parse() {
            message(format_args!("the reply is a refusal, as the request cannot be read: {cause}"));
        }
        Ok(Exit::Done)
    }
}
