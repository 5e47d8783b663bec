//! `mesh-llm:URL`: the peer blocks in the management API of mesh-llm 0.78.1, which answers only on loopback.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use hindlog_history::{Applied, Block, Host, HostError, Minutes};
use hindlog_wire::json::Value;
use hindlog_wire::{PublicKey, Timestamp};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{MAX_LIST_BYTES, TIME_LIMIT, collect_list};
use crate::transport::{HttpRequest, Received, Transport, Url};
use crate::{Invalid, Result};

/// The length of the host's only timed block.
pub(super) const WEEK: Minutes = Minutes::days(NonZeroU32::MIN.saturating_add(6));

pub(super) struct MeshLlm<'a> {
    transport: &'a dyn Transport,
    /// The host's address, without a path.
    base: String,
    /// The host's last list.
    listed: BTreeMap<String, Listed>,
}

#[derive(Deserialize)]
struct List {
    blocks: BTreeMap<String, Listed>,
}

#[derive(Deserialize)]
struct Listed {
    until_ms: Option<i64>,
    reason: Option<serde_json::Value>,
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

/// Returns the address without a trailing slash. It must be on loopback, because peers' names go there in clear.
pub(super) fn checked(url: &str) -> Result<String> {
    match url.parse::<Url>() {
        Ok(url) if url.is_loopback() && !url.is_https() && !url.has_path() => Ok(url.base().to_string()),
        _ => Err(Invalid::MeshLlmUrl.into()),
    }
}

impl<'a> MeshLlm<'a> {
    pub fn new(transport: &'a dyn Transport, base: String) -> Self {
        Self { transport, base, listed: BTreeMap::new() }
    }

    fn post(&self, path: &str, change: &str, peer: &str, body: &serde_json::Value) -> Result<Applied, HostError> {
        // The host would take capitals too, and then list the peer under another name than the log's.
        if peer.parse::<PublicKey>().ok().is_none_or(|key| key.to_string() != peer) {
            return Err(HostError::Refused("mesh-llm names a peer by its node id, 64 hex digits in lower case".into()));
        }
        let Changed { choice, not_saved } = self.call(path, Some(&body.to_string()))?;
        if choice.peer != peer || choice.change != change {
            return Err(HostError::Unclear("it confirmed another change than the one asked for".into()));
        }
        let not_saved = not_saved.map(|why| why.as_str().map_or_else(|| why.to_string(), Into::into));
        Ok(Applied { until: end(choice.until_ms)?, not_saved })
    }

    /// Posts `body` to a path below the list of blocks, or without a body gets that path.
    fn call<T: DeserializeOwned>(&self, path: &str, body: Option<&str>) -> Result<T, HostError> {
        let blocks_url = format!("{}/api/peer-blocks", self.base);
        let unclear = |cause: &dyn std::fmt::Display| HostError::Unclear(format!("{blocks_url}: {cause}"));
        let request = HttpRequest {
            headers: &[],
            url: &format!("{blocks_url}{path}").parse().map_err(|error| unclear(&error))?,
            body: body.map(|body| ("application/json", body.as_bytes())),
            time: TIME_LIMIT,
            reply_bytes: MAX_LIST_BYTES as u64,
        };
        let Received { status, body } = self.transport.send(&request).map_err(|error| unclear(&error))?;
        match status {
            200 => serde_json::from_slice(&body).map_err(|error| unclear(&error)),
            404 => Err(HostError::Unsupported),
            status @ (400 | 403 | 405 | 409 | 500) => {
                let said: serde_json::Value = serde_json::from_slice(&body).unwrap_or(serde_json::Value::Null);
                Err(HostError::Refused(format!(
                    "{:.300} (HTTP {status})",
                    said["error"].as_str().unwrap_or("no reason")
                )))
            }
            status => Err(unclear(&format_args!("HTTP {status}"))),
        }
    }
}

impl Host for MeshLlm<'_> {
    /// The host lapses blocks by its own clock, so a block that is over is left out and never lifted.
    fn list(&mut self, now: Timestamp) -> Result<BTreeMap<String, Block>, HostError> {
        let List { blocks } = self.call("", None)?;
        self.listed = blocks;
        let entries = self.listed.iter().map(|(peer, entry)| Ok((&**peer, Block { until: end(entry.until_ms)? })));
        let mut blocks = collect_list(entries)?;
        blocks.retain(|_, block| block.holds_at(now));
        Ok(blocks)
    }

    fn block(&mut self, peer: &str, block: Block, reason: &Value, now: Timestamp) -> Result<Applied, HostError> {
        let length = match block.until {
            None => "until_undone",
            Some(_) if block == Block::lasting(Some(WEEK), now) => "seven_days",
            Some(_) => return Err(HostError::Refused(Invalid::MeshLlmBlockLength(WEEK).to_string())),
        };
        let mut body = json!({ "length": length, "peer": peer });
        if !reason.is_null() {
            body["reason"] = json!(reason);
        } else if let Some(Listed { reason: Some(earlier), .. }) = self.listed.get(peer) {
            // The host replaces a block whole, so lengthening one would erase its reason.
            body["reason"] = earlier.clone();
        }
        self.post("", "block", peer, &body)
    }

    fn unblock(&mut self, peer: &str, _: Timestamp) -> Result<Applied, HostError> {
        self.post("/unblock", "unblock", peer, &json!({ "peer": peer }))
    }

    fn covering(&self, block: Block, now: Timestamp) -> Block {
        let week = Block::lasting(Some(WEEK), now);
        if block.outlasts(week) { Block { until: None } } else { week }
    }

    fn keeps_ends(&self) -> bool {
        true
    }

    fn records_requesters(&self) -> bool {
        true
    }
}

fn end(until_ms: Option<i64>) -> Result<Option<Timestamp>, HostError> {
    let end = until_ms.map(|ms| Timestamp::from_unix(ms.div_euclid(1000))).transpose();
    end.map_err(|error| HostError::Unclear(format!("the end of a block: {error}")))
}
