//! The routes that route, read and operate. Each parses a request, calls the node, and sends its typed reply.

use axum::Extension;
use axum::extract::State;
use axum::http::header::{CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use hindlog::input::typed;
use hindlog::wire::Digest;
use hindlog::wire::json::{Object, Value};
use hindlog::{ApiToken, HaloSource, ListRequest, Name, Node, OpenPeers, ReportRequest, Run, Scope, Trouble};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Shared;
use super::body::Posted;
use super::failure::{Failure, Reply};
use super::query::{Named, Parameters, known, members_of};
use crate::guard::{JSON, large};

/// The most records on one page.
const MAX_LISTED: usize = 10_000;

/// The peers that stand in for each other.
#[derive(Deserialize, JsonSchema)]
pub(super) struct PoolMembers {
    /// The pool's members.
    peers: Vec<Name>,
}

/// Whether anything needs the operator's attention.
#[derive(Serialize, JsonSchema)]
pub(super) struct HealthReply {
    /// `ok`, or `failing` if `hindlog status` would exit 1.
    status: &'static str,
}

fn json(reply: &impl Serialize) -> Reply {
    Ok(large([(CONTENT_TYPE, JSON)], serde_json::to_vec(reply).map_err(Failure::internal)?))
}

fn request<T: DeserializeOwned>(members: Object) -> Reply<T> {
    known(typed(&members.into()))
}

fn with_peer(mut members: Object, peer: String) -> Object {
    members.insert("peer", peer);
    members
}

pub(super) async fn route(State(api): Shared, mut parameters: Parameters) -> Reply {
    let candidates = parameters.take_all("peer");
    if candidates.is_empty() || !parameters.into_members()?.is_empty() {
        return Err(Failure::bad_request("give each candidate as peer=NAME, and nothing else"));
    }
    candidates.iter().try_for_each(|peer| Name::captured(peer).map(drop))?;
    api.quick.reply(move |node| json(&OpenPeers { peers: node.route(candidates)? })).await
}

pub(super) async fn blocks(State(api): Shared, Extension(token): Extension<ApiToken>, headers: HeaderMap) -> Reply {
    let mut list = api.quick.reply(|node| Ok(node.block_list()?)).await?;
    // A reason is the operator's private text, and routing does not need it.
    if !token.scopes.contains(&Scope::Read) {
        list.blocks.values_mut().for_each(|block| block.reason = None);
    }
    let list = serde_json::to_vec(&list).map_err(Failure::internal)?;
    let tag = format!("\"{:.32}\"", Digest::of(&list));
    let held = headers.get_all(IF_NONE_MATCH).iter().filter_map(|tags| tags.to_str().ok());
    // A proxy that compresses a reply marks its tag as weak, and this header is compared weakly (RFC 9110 §13.1.2).
    let is_current = held.flat_map(|tags| tags.split(',')).any(|held| held.trim().trim_start_matches("W/") == tag);
    if is_current {
        return Ok((StatusCode::NOT_MODIFIED, [(ETAG, tag)]).into_response());
    }
    Ok(large([(ETAG, tag), (CONTENT_TYPE, JSON.into())], list))
}

pub(super) async fn set_pool(State(api): Shared, Named(name): Named, posted: Posted) -> Reply {
    let set = move |node: &Node| {
        let PoolMembers { peers } = request(members_of(posted)?)?;
        json(&node.pools().set(&Name::captured(&name)?, &peers)?)
    };
    api.sealing.reply(set).await
}

pub(super) async fn block(State(api): Shared, posted: Posted) -> Reply {
    api.acting.reply(move |node| run_reply(&node.block_with(&request(members_of(posted)?)?)?)).await
}

pub(super) async fn unblock(State(api): Shared, Named(peer): Named, parameters: Parameters, posted: Posted) -> Reply {
    let undo = move |node: &Node| {
        let members = parameters.into_members()?.into_iter().chain(members_of(posted)?).collect();
        run_reply(&node.unblock_with(&request(with_peer(members, peer))?)?)
    };
    api.acting.reply(undo).await
}

fn run_reply(run: &Run) -> Reply {
    let status = match run.trouble() {
        None => StatusCode::OK,
        Some(Trouble::Unconfirmed) => StatusCode::ACCEPTED,
        Some(Trouble::NotBlocked) => return Err(Failure::new(StatusCode::NOT_FOUND, "the peer is not blocked")),
        Some(Trouble::HostFailed) => StatusCode::BAD_GATEWAY,
    };
    Ok((status, axum::Json(run)).into_response())
}

pub(super) async fn records(State(api): Shared, parameters: Parameters) -> Reply {
    let request = known(ListRequest::from_json(&Value::from(parameters.into_members()?)))?;
    if request.limit > Some(MAX_LISTED) {
        return Err(Failure::bad_request(format!(
            "`limit` is at most {MAX_LISTED}; turn pages with `before` or `after`"
        )));
    }
    api.reading.reply(move |node| json(&node.list_page(request)?)).await
}

pub(super) async fn record(State(api): Shared, Named(id): Named) -> Reply {
    api.reading.reply(move |node| json(&node.show(&id.parse()?)?)).await
}

pub(super) async fn counts(State(api): Shared, parameters: Parameters) -> Reply {
    let request = request(parameters.into_members()?)?;
    api.reading.reply(move |node| json(&node.count(&request)?)).await
}

pub(super) async fn why(State(api): Shared, Named(peer): Named, parameters: Parameters) -> Reply {
    let request = request(with_peer(parameters.into_members()?, peer))?;
    api.reading.reply(move |node| json(&node.why(&request)?)).await
}

pub(super) async fn halo_report(State(api): Shared, parameters: Parameters) -> Reply {
    let mut request: ReportRequest = request(parameters.into_members()?)?;
    let report = move |node: &Node| {
        if request.agent.is_empty() {
            request.agent = HaloSource::from(node.clone()).agent(None)?;
        }
        json(&node.halo().report(&request)?)
    };
    api.reading.reply(report).await
}

pub(super) async fn status(State(api): Shared) -> Reply {
    api.reading.reply(|node| json(&node.status()?)).await
}

/// Anyone can ask, so the reply says no more than whether all is well.
pub(super) async fn health(State(api): Shared) -> Reply {
    let health = api.upkeep.health.clone();
    let is_well = api.probing.reply(move |node| Ok(health.current(node).problems.is_empty())).await?;
    let (code, status) = if is_well { (StatusCode::OK, "ok") } else { (StatusCode::SERVICE_UNAVAILABLE, "failing") };
    Ok((code, axum::Json(HealthReply { status })).into_response())
}
