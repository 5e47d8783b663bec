//! A request and its reply, kept together byte for byte.

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{hex, object};

use crate::member::lowercase_hex;
use crate::{Encoding, Reply, Report, RequestMessage, Trust};

/// The exact bytes of a request or a reply, with their encoding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Carried {
    encoding: Encoding,
    bytes: Vec<u8>,
}

impl Carried {
    /// Wraps `bytes`. Returns `None` if the encoding is JSON and the bytes are not UTF-8, because a file could not hold
    /// them as text.
    pub fn new(bytes: Vec<u8>, encoding: Encoding) -> Option<Self> {
        (encoding == Encoding::Cbor || str::from_utf8(&bytes).is_ok()).then_some(Self { encoding, bytes })
    }

    /// Returns the message's encoding.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// Returns the message's bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Reads `{"media_type", "octets_text"}` for JSON, or `{"media_type", "octets_hex"}` for CBOR.
    pub fn from_value(value: &Value) -> Option<Self> {
        let members = value.as_object().filter(|members| members.len() == 2)?;
        let encoding = Encoding::from_media_type(members["media_type"].as_str()?)?;
        let bytes = match encoding {
            Encoding::Json => members["octets_text"].as_str()?.into(),
            Encoding::Cbor => lowercase_hex(&members["octets_hex"])?,
        };
        Some(Self { encoding, bytes })
    }

    /// Returns the JSON form that [`Carried::from_value`] reads.
    pub fn to_object(&self) -> Object {
        let (name, octets) = match self.encoding {
            Encoding::Json => ("octets_text", String::from_utf8_lossy(&self.bytes).into_owned()),
            Encoding::Cbor => ("octets_hex", hex::encode(&self.bytes)),
        };
        object! { "media_type" => self.encoding.media_type(), name => octets }
    }
}

/// A request and its reply. Keeping both lets the answer or refusal be cited later (§7). A personal History's file
/// holds one exchange per deal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exchange {
    /// The request, as it was sent.
    pub request: Carried,
    /// The reply, as it was received.
    pub reply: Carried,
}

impl Exchange {
    /// Reads exactly `{"request", "reply"}`.
    pub fn from_value(value: &Value) -> Option<Self> {
        let members = value.as_object().filter(|members| members.len() == 2)?;
        Some(Self {
            request: Carried::from_value(&members["request"])?,
            reply: Carried::from_value(&members["reply"])?,
        })
    }

    /// Returns the JSON form that [`Exchange::from_value`] reads.
    pub fn to_object(&self) -> Object {
        object! { "request" => self.request.to_object(), "reply" => self.reply.to_object() }
    }

    /// Decodes the request.
    pub fn request_message(&self) -> RequestMessage {
        RequestMessage::read(&self.request.bytes, self.request.encoding)
    }

    /// Checks the reply against the request; see [`Reply::check`].
    pub fn check(&self, trust: &Trust) -> Report {
        Reply::read(&self.reply.bytes, self.reply.encoding).check(Some(&self.request_message()), trust)
    }
}
