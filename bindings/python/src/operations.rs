//! The operations that Python can call. Each parses a typed request, calls the node, and writes the typed reply.

use std::io::Cursor;

use hindlog::input::{self, Source};
use hindlog::intake::{self, Actions, Events, Intake, Judgments};
use hindlog::telemetry::Export;
use hindlog::verify::{Options, VerifyReport};
use hindlog::{Error, HaloSource, IdPrefix, ListRequest, Name, Node, OpenPeers, ReportRequest, Run, Trouble};
use serde::{Deserialize, Serialize};

use crate::failure::{Failure, Result};
use crate::request::{filled, known, members, request};
use crate::share;

#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Operation {
    Records,
    Events,
    Verdicts,
    Traces,
    Route,
    Blocks,
    Block,
    Unblock,
    Pool,
    Counts,
    List,
    Show,
    Why,
    Status,
    Halo,
    Verify,
    Share,
}

#[derive(Deserialize)]
struct RouteRequest {
    peer: Vec<String>,
}

#[derive(Deserialize)]
struct PoolRequest {
    name: Name,
    peers: Vec<Name>,
}

#[derive(Deserialize)]
struct ShowRequest {
    id: IdPrefix,
}

#[derive(Deserialize)]
struct VerifyRequest {
    #[serde(default)]
    keys: Vec<String>,
}

impl Operation {
    pub fn run(self, node: &Node, body: &[u8]) -> Result<String> {
        match self {
            Self::Records => seal(Actions { node, keep: false }, body),
            Self::Events => seal(Events::new(node, "", ""), body),
            Self::Verdicts => seal(Judgments { node, grader: None }, body),
            Self::Traces => {
                let done = node.record_telemetry(Export::from_json(body)?)?;
                let partial = |error: Error| serde_json::json!({ "rejectedSpans": done.counts.rejected, "errorMessage": error.to_string() });
                reply(&serde_json::json!({ "partialSuccess": done.first_error.map(partial) }))
            }
            Self::Route => reply(&OpenPeers { peers: node.route(request::<RouteRequest>(body)?.peer)? }),
            Self::Blocks => reply(&node.block_list()?),
            Self::Block => reply_to_run(&node.block_with(&request(body)?)?),
            Self::Unblock => reply_to_run(&node.unblock_with(&request(body)?)?),
            Self::Pool => {
                let PoolRequest { name, peers } = request(body)?;
                reply(&node.pools().set(&name, &peers)?)
            }
            Self::Counts => reply(&node.count(&known(input::typed(&filled(members(body)?)?)?)?)?),
            Self::List => reply(&node.list_page(known(ListRequest::from_json(&filled(members(body)?)?)?)?)?),
            Self::Show => reply(&node.show(&request::<ShowRequest>(body)?.id)?),
            Self::Why => reply(&node.why(&request(body)?)?),
            Self::Status => reply(&node.status()?),
            Self::Halo => {
                let mut request: ReportRequest = request(body)?;
                if request.agent.is_empty() {
                    request.agent = HaloSource::from(node.clone()).agent(None)?;
                }
                reply(&node.halo().report(&request)?)
            }
            Self::Verify => verify(body, |options| node.verify(options)),
            Self::Share => reply(&share::to_file(node, &members(body)?)?),
        }
    }
}

/// Runs `check` under the keys that the request trusts.
pub fn verify(body: &[u8], check: impl FnOnce(&Options) -> hindlog::Result<VerifyReport> + Send) -> Result<String> {
    let mut options = Options::default();
    for key in request::<VerifyRequest>(body)?.keys {
        options.keys.push(input::public_key(&key)?);
    }
    // The threads of rayon's global pool do not survive a fork, so a child that used that pool would wait for ever.
    let threads = rayon::ThreadPoolBuilder::new().build().map_err(|error| Failure::Unavailable(error.to_string()))?;
    reply(&threads.install(|| check(&options))?)
}

fn seal(mut intake: impl Intake<Reply: Serialize>, lines: &[u8]) -> Result<String> {
    reply(&intake::seal_batch(&mut intake, Source::new("the request", Cursor::new(lines.to_vec())))?)
}

fn reply(reply: &impl Serialize) -> Result<String> {
    serde_json::to_string(reply).map_err(|error| Failure::Unavailable(error.to_string()))
}

fn reply_to_run(run: &Run) -> Result<String> {
    match run.trouble() {
        None | Some(Trouble::Unconfirmed) => reply(run),
        Some(Trouble::NotBlocked) => Err(Failure::InvalidInput("the peer is not blocked".into())),
        Some(Trouble::HostFailed) => Err(Failure::Unavailable(format!("the host failed: {}", reply(run)?))),
    }
}
