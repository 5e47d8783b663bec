//! A request and its reply, kept together byte for byte.

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{hex, object};

use crate::{Encoding, Reply, Report, RequestMessage, Trust};

/// A message exactly as it was carried.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Carried {
    encoding: Encoding,
    bytes: Vec<u8>,
}

impl Carried {
    /// Keeps `bytes`; `None` if they are labelled JSON and are not UTF-8, so that no file could hold them as text.
    pub fn new(bytes: Vec<u8>, encoding: Encoding) -> Option<Self> {
        (encoding == Encoding::Cbor || str::from_utf8(&bytes).is_ok()).then_some(Self { encoding, bytes })
    }

    /// Its encoding.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// Its bytes.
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

    /// What [`Carried::from_value`] reads.
    pub fn to_object(&self) -> Object {
        let (name, octets) = match self.encoding {
            Encoding::Json => ("octets_text", String::from_utf8_lossy(&self.bytes).into_owned()),
            Encoding::Cbor => ("octets_hex", hex::encode(&self.bytes)),
        };
        object! { "media_type" => self.encoding.media_type(), name => octets }
    }
}

/// What makes an answer or a refusal citable later (§7). It is also one entry of a personal History's file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exchange {
    /// What was sent.
    pub request: Carried,
    /// What came back.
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

    /// What [`Exchange::from_value`] reads.
    pub fn to_object(&self) -> Object {
        object! { "request" => self.request.to_object(), "reply" => self.reply.to_object() }
    }

    /// The request, read.
    pub fn request_message(&self) -> RequestMessage {
        RequestMessage::read(&self.request.bytes, self.request.encoding)
    }

    /// Checks the reply against the request; see [`Reply::check`].
    pub fn check(&self, trust: &Trust) -> Report {
        Reply::read(&self.reply.bytes, self.reply.encoding).check(Some(&self.request_message()), trust)
    }
}

/// The bytes that a string of lowercase hex spells.
pub(crate) fn lowercase_hex(value: &Value) -> Option<Vec<u8>> {
    // No early exit, so that the scan of a long card is vectorised.
    let text =
        value.as_str().filter(|text| !text.bytes().fold(false, |seen, byte| seen | byte.is_ascii_uppercase()))?;
    hex::decode(text).ok()
}
