//! Asking a witness for the last checkpoint that it holds of a log, as the reference witness defines that. Only the
//! holder of the log's key gets an answer.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use hindlog_local_log::Size;
use hindlog_wire::{Digest, PublicKey, Signature, SigningKey, Timestamp};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::{MAX_REPLY_BYTES, TIME_LIMIT, WITNESS_PATH, Witness, quoted_reason};
use crate::Node;
use crate::transport::{HttpRequest, Received};

/// How far the time in a proof may be from the witness's clock.
const WINDOW_SECONDS: u64 = 300;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
/// What a web framework says of a route that it does not have.
const NO_SUCH_ROUTE: &str = "Not Found";

/// The values of the two headers by which a reader proves that it holds a log's key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadProof {
    /// The time, in Unix seconds.
    pub time: String,
    /// The key's signature over the log's id and that time, in base64url without padding.
    pub signature: String,
}

impl ReadProof {
    /// The name of the header that holds [`ReadProof::time`].
    pub const TIME_HEADER: &str = "checkpoint-read-time";
    /// The name of the header that holds [`ReadProof::signature`].
    pub const SIGNATURE_HEADER: &str = "checkpoint-read-signature";

    fn new(log_id: &str, key: &SigningKey, now: Timestamp) -> Self {
        let time = now.unix().to_string();
        let signature = BASE64_URL_SAFE_NO_PAD.encode(key.sign(signed_text(log_id, &time).as_bytes()).as_bytes());
        Self { time, signature }
    }

    pub(super) fn is_valid(&self, log_id: &str, key: &PublicKey, now: Timestamp) -> bool {
        let is_fresh = self.time.parse::<i64>().is_ok_and(|time| time.abs_diff(now.unix()) <= WINDOW_SECONDS);
        let signature = BASE64_URL_SAFE_NO_PAD.decode(&self.signature).ok();
        let signature = signature.and_then(|bytes| Signature::from_slice(&bytes));
        is_fresh
            && signature
                .is_some_and(|signature| key.verify(signed_text(log_id, &self.time).as_bytes(), &signature).is_ok())
    }
}

fn signed_text(log_id: &str, time: &str) -> String {
    format!("capsule-anchor/checkpoint-read/v1\n{log_id}\n{time}")
}

/// The last state of a log that a witness took.
pub(crate) struct WitnessTip {
    pub size: Size,
    pub root: Digest,
}

impl WitnessTip {
    /// Reads the state from two members of a witness's reply.
    pub(super) fn read(nodes: &Value, root: &Value) -> Option<Self> {
        Some(Self { size: Size::from_nodes(nodes.as_u64()?).ok()?, root: root.as_str()?.parse().ok()? })
    }
}

impl Node {
    /// Asks a witness for the last state that it took of this log. Returns `None` if the witness holds nothing of the
    /// log. The error says why the witness gave no answer.
    pub(crate) fn witness_tip(&self, witness: &Witness) -> Result<Option<WitnessTip>, String> {
        let log_id = &self.identity().log_id;
        let proof = ReadProof::new(log_id, self.store.signing_key(), self.clock.real_time());
        let request = HttpRequest {
            url: &witness.url.join(&format!("{WITNESS_PATH}/{}", utf8_percent_encode(log_id, ESCAPED))),
            headers: &[(ReadProof::TIME_HEADER, &proof.time), (ReadProof::SIGNATURE_HEADER, &proof.signature)],
            body: None,
            time: TIME_LIMIT,
            reply_bytes: MAX_REPLY_BYTES,
        };
        let Received { status, body } = self.transport.send(&request).map_err(|unanswered| unanswered.cause)?;
        let reply: Value = serde_json::from_slice(&body).unwrap_or(Value::Null);
        match (status, WitnessTip::read(&reply["mmr_size"], &reply["root"])) {
            (200, Some(tip)) => Ok(Some(tip)),
            (200, None) => Err("its reply names no checkpoint".into()),
            (404, _) if !reply["detail"].is_null() && reply["detail"] != NO_SUCH_ROUTE => Ok(None),
            _ => Err(format!("HTTP status {status}{}", quoted_reason(&reply))),
        }
    }
}
