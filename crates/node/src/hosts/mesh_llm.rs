//! `mesh-llm:URL`: the peer blocks in the management API of mesh-llm 0.78.1, which answers only on loopback.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::num::NonZeroU32;

use hindlog_history::{Applied, Block, Host, HostError};
use hindlog_wire::json::Value;
use hindlog_wire::{PublicKey, Timestamp, object};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::http::{Response, Uri};
use ureq::{Agent, Body};

use super::{MAX_LIST_BYTES, TIME_LIMIT, listed};
use crate::{Error, Result};

/// The length of the host's only timed block.
pub(super) const DAYS: NonZeroU32 = NonZeroU32::MIN.saturating_add(6);
pub(super) const LENGTHS: &str = "a mesh-llm block lasts 7 days or until it is undone";

pub(super) struct MeshLlm {
    agent: Agent,
    blocks_url: String,
}

#[derive(Deserialize)]
struct List {
    blocks: BTreeMap<String, Length>,
}

#[derive(Deserialize)]
struct Length {
    until_ms: Option<i64>,
}

#[derive(Deserialize)]
struct Changed {
    choice: Choice,
    not_saved: Option<serde_json::Value>,
}

#[derive(Deserialize)]
struct Choice {
    change: String,
    peer: String,
    until_ms: Option<i64>,
}

/// The URL without a path. Peers' names go there in clear, and the host would refuse any other address anyway.
pub(super) fn checked(url: &str) -> Result<String> {
    let is_local = |host: &str| {
        host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    };
    let uri = url.parse::<Uri>().ok().filter(|uri| uri.scheme_str() == Some("http") && uri.path() == "/");
    let authority = uri.as_ref().and_then(Uri::authority).filter(|a| is_local(a.host()) && !a.as_str().contains('@'));
    let advice = "a mesh-llm URL is http://, a loopback address and a port, such as http://127.0.0.1:3131";
    authority.map(|authority| format!("http://{authority}")).ok_or_else(|| Error::invalid(advice))
}

impl MeshLlm {
    pub fn at(url: &str) -> Self {
        let config = Agent::config_builder().timeout_global(Some(TIME_LIMIT)).http_status_as_error(false);
        let agent = config.proxy(None).max_redirects(0).build().into();
        Self { agent, blocks_url: format!("{url}/api/peer-blocks") }
    }

    fn post(&self, path: &str, change: &str, peer: &str, body: Value) -> Result<Applied, HostError> {
        // The host would take capitals too, and then list the peer under another name than the log's.
        if peer.parse::<PublicKey>().ok().is_none_or(|key| key.to_string() != peer) {
            return Err(HostError::Refused("mesh-llm names a peer by its node id, 64 hex digits in lower case".into()));
        }
        let request = self.agent.post(format!("{}{path}", self.blocks_url)).content_type("application/json");
        let Changed { choice, not_saved } = self.reply(request.send(body.to_string()))?;
        if choice.peer != peer || choice.change != change {
            return Err(HostError::Unclear("it confirmed another change than the one asked for".into()));
        }
        let not_saved = not_saved.map(|why| why.as_str().map_or_else(|| why.to_string(), Into::into));
        Ok(Applied { until: end(choice.until_ms)?, not_saved })
    }

    fn reply<T: DeserializeOwned>(&self, sent: Result<Response<Body>, ureq::Error>) -> Result<T, HostError> {
        let unclear = |cause: &dyn std::fmt::Display| HostError::Unclear(format!("{}: {cause}", self.blocks_url));
        let mut response = sent.map_err(|error| unclear(&error))?;
        let body = response.body_mut().with_config().limit(MAX_LIST_BYTES as u64).read_to_vec();
        let body = body.map_err(|error| unclear(&error))?;
        match response.status().as_u16() {
            200 => serde_json::from_slice(&body).map_err(|error| unclear(&error)),
            404 => Err(HostError::Unsupported),
            status @ (400 | 403 | 405 | 409 | 500) => {
                let said: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
                Err(HostError::Refused(format!(
                    "{:.300} (HTTP {status})",
                    said["error"].as_str().unwrap_or("no reason")
                )))
            }
            status => Err(unclear(&format_args!("HTTP {status}"))),
        }
    }
}

impl Host for MeshLlm {
    /// The host lapses blocks by its own clock, so none that is over is handed on to be lifted.
    fn list(&mut self, now: Timestamp) -> Result<BTreeMap<String, Block>, HostError> {
        let List { blocks } = self.reply(self.agent.get(&self.blocks_url).call())?;
        let blocks = blocks.iter().map(|(peer, length)| listed(peer, Block { until: end(length.until_ms)? }));
        blocks.filter(|block| !block.as_ref().is_ok_and(|(_, block)| !block.holds_at(now))).collect()
    }

    fn block(&mut self, peer: &str, block: Block, reason: &Value, now: Timestamp) -> Result<Applied, HostError> {
        let length = match block.until {
            None => "until_undone",
            Some(_) if block == Block::lasting(Some(DAYS), now) => "seven_days",
            Some(_) => return Err(HostError::Refused(LENGTHS.into())),
        };
        let mut body = object! { "length" => length, "peer" => peer };
        body.insert_some("reason", (!reason.is_null()).then(|| reason.clone()));
        self.post("", "block", peer, body.into())
    }

    fn unblock(&mut self, peer: &str, _: Timestamp) -> Result<Applied, HostError> {
        self.post("/unblock", "unblock", peer, object! { "peer" => peer }.into())
    }
}

fn end(until_ms: Option<i64>) -> Result<Option<Timestamp>, HostError> {
    let end = until_ms.map(|ms| Timestamp::from_unix(ms.div_euclid(1000))).transpose();
    end.map_err(|error| HostError::Unclear(format!("the end of a block: {error}")))
}
