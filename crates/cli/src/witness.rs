//! `witness`.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use clap::Subcommand;
use hindlog_local_log::{CheckpointError, LEGACY_CONTENT_TYPE, MAX_CHECKPOINT_BYTES};
use hindlog_wire::Digest;
use serde_json::json;

use super::http::client::Http;
use super::http::guard::{Posted, RateLimit, Workers};
use super::http::server::Server;
use super::output::Output;
use super::{Context, Exit, Outcome};
use crate::transport::Url;
use crate::words::count;
use crate::{Backlog, Delivery, Node, WITNESS_PATH, WitnessRefusal, Witnessing, input};

/// Have checkpoints countersigned, so that a fork cannot be hidden; or be a witness for others
#[derive(Subcommand)]
pub enum Witness {
    /// Send this log's checkpoints to a witness from now on; this is sealed
    ///
    /// `serve`, `checkpoint` and `witness deliver` send them. The witness learns the log's id, key, size and times.
    #[command(after_help = "Example:\n  hindlog witness add https://witness.example.org --key witness.pem")]
    Add {
        /// Its address
        url: Url,
        /// Its public key (hex, or a PEM file). Only a receipt under this key counts
        #[arg(long)]
        key: String,
    },
    /// List the witnesses, with each one's backlog
    #[command(after_help = "Example:\n  hindlog witness list")]
    List,
    /// Stop using a witness; this is sealed
    #[command(after_help = "Example:\n  hindlog witness remove https://witness.example.org")]
    Remove {
        /// Its address
        url: Url,
    },
    /// Send every waiting checkpoint now (exit 1 if delivery is stuck, 3 if some still wait)
    #[command(after_help = "Example:\n  hindlog witness deliver")]
    Deliver,
    /// Be a witness for other logs, under this store's key
    #[command(after_help = "Example:\n  hindlog witness serve --listen 0.0.0.0:8751 --only-peers")]
    Serve {
        /// The host and port; port 0 picks a free one
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8751")]
        listen: String,
        /// Take only the logs of keys that `peer add` put on file
        #[arg(long)]
        only_peers: bool,
        #[command(flatten)]
        limit: RateLimit,
    },
}

impl Witness {
    pub fn run(self, context: &mut Context) -> Outcome {
        let (node, out) = (context.node()?, &mut context.out);
        match self {
            Self::Add { url, key } => {
                let sealed = node.add_witness(&url, input::public_key(&key)?)?;
                out.result(&json!({ "url": url.base(), "record": sealed }), |out, _| {
                    out.line(format_args!("{} is a witness; `serve` and `checkpoint` send it checkpoints", url.base()));
                });
            }
            Self::Remove { url } => {
                let sealed = node.remove_witness(&url)?;
                out.result(&sealed, |out, sealed| {
                    out.line(format_args!("{url} is removed (record {:.12})", sealed.id))
                });
            }
            Self::List => list(out, &node.witnesses()?),
            Self::Deliver => {
                node.deliver(&Http::default(), Delivery::All)?;
                let witnesses = node.witnesses()?;
                list(out, &witnesses);
                if witnesses.iter().any(|witness| witness.last_error.is_some()) {
                    return Ok(if witnesses.iter().any(|witness| witness.stuck) {
                        Exit::Failed
                    } else {
                        Exit::Incomplete
                    });
                }
            }
            Self::Serve { listen, only_peers, limit } => {
                let whose = if only_peers { Witnessing::Peers } else { Witnessing::Anyone };
                let key = node.identity().key;
                let authority = json!({ "pubkey_hex": key, "key_id": format!("{:.16}", Digest::of(key.as_bytes())) });
                let app = Router::new()
                    .route(WITNESS_PATH, post(move |workers, posted| register(workers, posted, whose)))
                    .route("/anchor/authority-pubkey", get(async || Json(authority)))
                    .route("/health", get(super::serve::health))
                    .with_state(Workers::new(&node));
                Server::bind(&*listen)?.run(limit.guard(app, MAX_CHECKPOINT_BYTES), "", out)?;
            }
        }
        Ok(Exit::Done)
    }
}

fn list(out: &mut Output, witnesses: &[Backlog]) {
    let row = |to: &Backlog| [to.witness.url.to_string(), to.witness.key_id.to_string(), describe(to)];
    out.result(&json!({ "witnesses": witnesses }), |out, _| {
        out.table(["URL", "KEY", "STATE"], witnesses.iter().map(row))
    });
}

/// How delivery to a witness stands.
pub fn describe(to: &Backlog) -> String {
    let waiting = format!("{} waiting", count(to.backlog, "checkpoint"));
    match &to.last_error {
        None if to.backlog == 0 => "up to date".into(),
        None => waiting,
        Some(cause) if to.stuck => format!("stuck, {waiting}: {cause}; `hindlog witness deliver` tries again"),
        Some(cause) => format!("{waiting}: {cause}"),
    }
}

async fn register(State(workers): State<Workers>, posted: Posted, whose: Witnessing) -> Response {
    if posted.media_type != LEGACY_CONTENT_TYPE {
        return (StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("send {LEGACY_CONTENT_TYPE}\n")).into_response();
    }
    let decide = move |node: &Node| {
        Ok(node.witness(&posted.bytes, whose)?.map_or_else(refuse, |done| Json(done).into_response()))
    };
    workers.run(decide).await
}

fn refuse(refusal: WitnessRefusal) -> Response {
    let (status, mut detail) = match &refusal {
        WitnessRefusal::Invalid(CheckpointError::Signature) => (StatusCode::UNAUTHORIZED, json!({})),
        WitnessRefusal::Invalid(_) | WitnessRefusal::NoGrowth => (StatusCode::BAD_REQUEST, json!({})),
        WitnessRefusal::Unknown => (StatusCode::FORBIDDEN, json!({ "code": "unknown_key" })),
        WitnessRefusal::KeyMismatch => (StatusCode::FORBIDDEN, json!({ "code": "log_key_mismatch" })),
        WitnessRefusal::NotContinuous(tip) => {
            let last = json!({ "last_accepted_mmr_size": tip.size().nodes(), "last_accepted_root": tip.root() });
            (StatusCode::CONFLICT, last)
        }
    };
    detail["error"] = refusal.to_string().into();
    (status, Json(json!({ "detail": detail }))).into_response()
}
