//! Reads and writes replies. The two encodings differ only in how they carry binary members, so those members are kept
//! apart from the rest.

use base64::Engine;
use base64::engine::general_purpose::NO_PAD;
use hindlog_wire::cbor;
use hindlog_wire::json::{self, Object, Problem, Value};

use crate::Encoding;
use crate::encoding::{CBOR_RULES, cbor_entries, from_cbor};

/// The longest ambiguous reply that is still read, so that its other properties can be reported. The lenient parsers
/// have no bound on memory.
const MAX_LENIENT_BYTES: usize = 1 << 20;
const ARTIFACT: &str = "artifact";
const MATERIAL: &str = "verification_content";

hindlog_wire::tokens! {
    /// The kind of message that a reply is, judged only by which members it has.
    MessageType {
        /// The reply has `artifact_digest`.
        Envelope = "envelope",
        /// The reply has `reason`.
        Refusal = "refusal",
        /// The reply has both `artifact_digest` and `reason`, which is invalid.
        ReceivedAndFailed = "received_and_failed",
        /// The reply has neither member, or is not a map. An HTTP error page is an example.
        NotAResponse = "not_a_response",
    }
}

/// A member that holds opaque bytes.
#[derive(Clone, Debug, Default)]
pub(crate) enum Opaque<T> {
    #[default]
    Absent,
    Malformed,
    Present(T),
}

/// A reply that has been read and not yet checked; see [`Reply::check`].
///
/// ```
/// use hindlog_evidence_request::wire::SigningKey;
/// use hindlog_evidence_request::{Encoding, Reason, Refusal, Reply, Request, RequestMessage, State, Trust};
///
/// let key = SigningKey::from_seed([7; 32]);
/// let sent = RequestMessage::read(&Request::history_card("nonce").encode(Encoding::Json), Encoding::Json);
/// let issued_at = "2027-01-04T12:00:00Z".parse()?;
/// let refusal = Refusal { request_digest: sent.digest(), reason: Reason::PolicyDeclined, issued_at, detail: None };
///
/// let reply = Reply::read(&refusal.sign(&key, Encoding::Json), Encoding::Json);
/// let report = reply.check(Some(&sent), &Trust::keys([key.public()]));
/// assert_eq!(report.state(), Some(State::Refusal));
/// assert!(report.closes_request());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub(crate) members: Object,
    pub(crate) artifact: Opaque<Vec<u8>>,
    pub(crate) material: Opaque<Vec<Vec<u8>>>,
    /// Whether two parsers could read the reply differently. If so, its signature is treated as invalid.
    pub(crate) ambiguous: bool,
}

impl Reply {
    /// Decodes a reply, and never fails. Bytes that are not a map give a reply of type [`MessageType::NotAResponse`].
    pub fn read(bytes: &[u8], encoding: Encoding) -> Self {
        let mut reply = match encoding {
            Encoding::Json => Self::from_json(bytes),
            Encoding::Cbor => Self::from_cbor(bytes),
        }
        .unwrap_or_default();
        reply.ambiguous |= !reply.members.iter().all(|(_, value)| has_only_unsigned_numbers(value));
        reply
    }

    /// Returns the kind of message that the reply is.
    pub fn message_type(&self) -> MessageType {
        match (self.members.contains("artifact_digest"), self.members.contains("reason")) {
            (true, false) => MessageType::Envelope,
            (false, true) => MessageType::Refusal,
            (true, true) => MessageType::ReceivedAndFailed,
            (false, false) => MessageType::NotAResponse,
        }
    }

    fn from_json(bytes: &[u8]) -> Option<Self> {
        let (value, ambiguous) = match json::parse(bytes) {
            Ok(value) => (value, false),
            // The profile reports a repeated name as a failed signature, beside the other properties.
            Err(error) if matches!(error.problem, Problem::DuplicateName(_)) && bytes.len() <= MAX_LENIENT_BYTES => {
                (serde_json::from_slice(bytes).ok()?, true)
            }
            Err(_) => return None,
        };
        let mut members = value.into_object()?;
        let decode = |text: &Value| base64url().decode(text.as_str()?).ok();
        let artifact = Opaque::read(members.remove(ARTIFACT), |text| decode(&text));
        let material = Opaque::read(members.remove(MATERIAL), |items| items.as_array()?.iter().map(decode).collect());
        Some(Self { members, artifact, material, ambiguous })
    }

    fn from_cbor(bytes: &[u8]) -> Option<Self> {
        let strict = cbor::decode(bytes, CBOR_RULES).ok();
        let mut reply = Self { ambiguous: strict.is_none(), ..Self::default() };
        let lenient = || if bytes.len() <= MAX_LENIENT_BYTES { ciborium::from_reader(bytes).ok() } else { None };
        let mut members = Vec::new();
        let decode = |bytes: cbor::Value| bytes.into_bytes().ok();
        for (name, value) in strict.or_else(lenient)?.into_map().ok()? {
            match name.as_text() {
                Some(ARTIFACT) => reply.artifact = Opaque::read(Some(value), decode),
                Some(MATERIAL) => {
                    reply.material =
                        Opaque::read(Some(value), |items| items.into_array().ok()?.into_iter().map(decode).collect());
                }
                Some(name) => {
                    let value = from_cbor(value);
                    reply.ambiguous |= value.is_err();
                    members.push((name.to_owned(), value.unwrap_or_default()));
                }
                None => reply.ambiguous = true,
            }
        }
        reply.members = members.into_iter().collect();
        Some(reply)
    }
}

/// Writes an envelope: its other `members`, its artifact, and its material unless there is none.
pub(crate) fn encode(encoding: Encoding, mut members: Object, artifact: Vec<u8>, material: Vec<Vec<u8>>) -> Vec<u8> {
    let material = Some(material).filter(|items| !items.is_empty());
    match encoding {
        Encoding::Json => {
            let text = |bytes: Vec<u8>| base64url().encode(bytes);
            members.insert(ARTIFACT, text(artifact));
            members.insert_some(MATERIAL, material.map(|items| items.into_iter().map(text).collect::<Value>()));
            encoding.encode(&members)
        }
        Encoding::Cbor => {
            let mut entries = cbor_entries(&members);
            let list = |items: Vec<Vec<u8>>| cbor::Value::Array(items.into_iter().map(cbor::Value::Bytes).collect());
            entries.push((ARTIFACT.into(), cbor::Value::Bytes(artifact)));
            if let Some(items) = material {
                entries.push((MATERIAL.into(), list(items)));
            }
            cbor::encode_deterministic(cbor::Value::Map(entries))
        }
    }
}

impl<T> Opaque<T> {
    fn read<V>(member: Option<V>, decode: impl FnOnce(V) -> Option<T>) -> Self {
        member.map_or(Self::Absent, |value| decode(value).map_or(Self::Malformed, Self::Present))
    }

    pub(crate) fn into_option(self) -> Option<T> {
        if let Self::Present(bytes) = self { Some(bytes) } else { None }
    }
}

fn has_only_unsigned_numbers(value: &Value) -> bool {
    match value {
        Value::Int(number) => *number >= 0,
        Value::UnsafeInt(_) | Value::Float(_) => false,
        Value::Array(items) => items.iter().all(has_only_unsigned_numbers),
        Value::Object(members) => members.iter().all(|(_, value)| has_only_unsigned_numbers(value)),
        Value::Null | Value::Bool(_) | Value::String(_) => true,
    }
}

/// Returns the base64url engine. A long card has megabytes of base64, so the SIMD engine is used where it is available.
fn base64url() -> impl Engine {
    cfg_select! {
        any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon")) => {
            base64::engine::Simd::url_safe(NO_PAD)
        }
        _ => base64::engine::GeneralPurpose::new(&base64::alphabet::URL_SAFE, NO_PAD),
    }
}
