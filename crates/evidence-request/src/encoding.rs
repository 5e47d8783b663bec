//! The two encodings of a message, and the mapping between them.

use hindlog_wire::cbor::{self, CborError, Rules};
use hindlog_wire::json::{self, MAX_DEPTH, Object, ParseError, Value};

/// The rules for CBOR messages: deterministic encoding, and no type that JSON lacks except byte strings.
pub(crate) const CBOR_RULES: Rules =
    Rules { sorted_keys: true, tags: false, floats: false, other_simple_values: false, max_depth: MAX_DEPTH };

hindlog_wire::tokens! {
    /// How a message is written. A reply has the encoding of its request.
    Encoding {
        /// JSON. This crate writes the canonical form of RFC 8785.
        Json = "json",
        /// Deterministic CBOR (RFC 8949 §4.2.1).
        Cbor = "cbor",
    }
}

/// Why bytes could not be decoded as a map.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EncodingError {
    /// The bytes are not acceptable JSON.
    #[error(transparent)]
    Json(#[from] ParseError),
    /// The bytes are not deterministic CBOR.
    #[error(transparent)]
    Cbor(#[from] CborError),
    /// The bytes encode a value other than a map.
    #[error("not a map")]
    NotAMap,
}

impl Encoding {
    /// Detects the encoding, for transports without a media type: CBOR if `message` starts like a CBOR map, otherwise
    /// JSON.
    pub fn of(message: &[u8]) -> Self {
        if matches!(message.first(), Some(0xa0..=0xbf)) { Self::Cbor } else { Self::Json }
    }

    /// Returns the encoding that has exactly this media type, if any.
    pub fn from_media_type(media_type: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|encoding| encoding.media_type() == media_type)
    }

    /// Returns the encoding's media type.
    pub const fn media_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Cbor => "application/cbor",
        }
    }

    /// Writes a map deterministically.
    pub fn encode(self, members: &Object) -> Vec<u8> {
        match self {
            Self::Json => members.to_string().into_bytes(),
            Self::Cbor => cbor::encode_deterministic(cbor::Value::Map(cbor_entries(members))),
        }
    }

    pub(crate) fn decode(self, bytes: &[u8]) -> Result<Object, EncodingError> {
        let value = match self {
            Self::Json => json::parse(bytes)?,
            Self::Cbor => from_cbor(cbor::decode(bytes, CBOR_RULES)?)?,
        };
        value.into_object().ok_or(EncodingError::NotAMap)
    }
}

pub(crate) fn cbor_entries(members: &Object) -> Vec<(cbor::Value, cbor::Value)> {
    members.iter().map(|(name, value)| (name.into(), to_cbor(value))).collect()
}

fn to_cbor(value: &Value) -> cbor::Value {
    match value {
        Value::Null => cbor::Value::Null,
        Value::Bool(value) => (*value).into(),
        Value::Int(number) => (*number).into(),
        // No member that the draft defines may hold such a number. Writing the nearest CBOR number lets the reader
        // reject it.
        Value::UnsafeInt(text) | Value::Float(text) => {
            text.parse::<u64>().map_or_else(|_| text.parse().unwrap_or(f64::NAN).into(), Into::into)
        }
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => cbor::Value::Array(items.iter().map(to_cbor).collect()),
        Value::Object(members) => cbor::Value::Map(cbor_entries(members)),
    }
}

pub(crate) fn from_cbor(value: cbor::Value) -> Result<Value, CborError> {
    Ok(match value {
        cbor::Value::Null => Value::Null,
        cbor::Value::Bool(value) => value.into(),
        cbor::Value::Integer(_) => cbor::as_u64(&value).ok_or(CborError::Forbidden("negative integer"))?.into(),
        cbor::Value::Text(text) => text.into(),
        cbor::Value::Array(items) => items.into_iter().map(from_cbor).collect::<Result<_, _>>()?,
        cbor::Value::Map(entries) => {
            let members = entries.into_iter().map(|(name, value)| {
                Ok((name.into_text().map_err(|_| CborError::Forbidden("key other than text"))?, from_cbor(value)?))
            });
            members.collect::<Result<Object, CborError>>()?.into()
        }
        _ => return Err(CborError::Forbidden("byte string, tag or float")),
    })
}
