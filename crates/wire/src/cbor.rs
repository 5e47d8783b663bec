//! CBOR (RFC 8949) for bytes that are hashed or signed.
//!
//! `ciborium` provides the value type and the encoder. Its decoder accepts over-long heads, indefinite lengths,
//! repeated keys and trailing bytes, so this module has a strict decoder of its own.

use ciborium::value::Integer;
pub use ciborium::value::Value;
use ciborium_ll::{Decoder, Encoder, Header, simple};

/// The most items to preallocate for. An array or map's declared length is untrusted input.
const RESERVED_ITEMS: usize = 64;

/// The most items in one document. Each takes 32 bytes of memory, however short its encoding.
pub const MAX_ITEMS: usize = 1 << 20;

/// The decoding rules that vary between formats. Shortest heads, definite lengths, valid UTF-8 and distinct map keys
/// are always required.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// Map keys must ascend by their encoded bytes (§4.2.1).
    pub sorted_keys: bool,
    /// Tags may appear.
    pub tags: bool,
    /// Floats may appear.
    pub floats: bool,
    /// `undefined` and unassigned simple values may appear. They read as null.
    pub other_simple_values: bool,
    /// The deepest nesting of arrays, maps and tags. `[]` is one level.
    pub max_depth: usize,
}

impl Rules {
    /// Any well-encoded item, with keys in any order.
    pub const ANY_ORDER: Self =
        Self { sorted_keys: false, tags: true, floats: true, other_simple_values: true, max_depth: 128 };
    /// The core deterministic encoding of §4.2.1.
    pub const DETERMINISTIC: Self = Self { sorted_keys: true, ..Self::ANY_ORDER };
}

/// The ways in which bytes break the [`Rules`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CborError {
    /// The input is truncated, or is not CBOR.
    #[error("not well-formed CBOR")]
    Malformed,
    /// A head or float is longer than it need be, or a length is indefinite.
    #[error("a CBOR item is not in its shortest definite form")]
    NotShortest,
    /// A map has one key twice.
    #[error("a CBOR map repeats a key")]
    DuplicateKey,
    /// A map's keys do not ascend.
    #[error("a CBOR map's keys are out of order")]
    Unsorted,
    /// The input has a tag, float or simple value that the rules forbid.
    #[error("a CBOR {0} is not allowed here")]
    Forbidden(&'static str),
    /// The nesting is deeper than [`Rules::max_depth`].
    #[error("the CBOR is nested too deeply")]
    TooDeep,
    /// There are more than [`MAX_ITEMS`] items.
    #[error("the CBOR has more items than the limit of {MAX_ITEMS}")]
    TooMany,
    /// Bytes follow the item.
    #[error("bytes follow the CBOR item")]
    Trailing,
}

/// Decodes exactly one item under `rules`. Maps keep the order in which their entries were written.
///
/// ```
/// use hindlog_wire::cbor::{self, CborError, Rules};
///
/// assert_eq!(cbor::decode(&[0x05], Rules::DETERMINISTIC), Ok(5.into()));
/// // This is also the number 5, but not in its shortest form.
/// assert_eq!(cbor::decode(&[0x18, 0x05], Rules::DETERMINISTIC), Err(CborError::NotShortest));
/// ```
pub fn decode(bytes: &[u8], rules: Rules) -> Result<Value, CborError> {
    let mut reader = Reader { rest: bytes, rules, items_left: MAX_ITEMS };
    let value = reader.item(0)?;
    if reader.rest.is_empty() { Ok(value) } else { Err(CborError::Trailing) }
}

/// Encodes `value` with shortest heads and definite lengths, keeping each map in the order given.
pub fn encode(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(256);
    // Every `Value` has an encoding, and writing to memory cannot fail.
    let _ = ciborium::into_writer(value, &mut bytes);
    bytes
}

/// Encodes `value` in the core deterministic encoding (§4.2.1): like [`encode`], but with every map sorted.
pub fn encode_deterministic(mut value: Value) -> Vec<u8> {
    sort_maps(&mut value);
    encode(&value)
}

/// Returns the value under `key` in a map's entries.
pub fn lookup(entries: &[(Value, Value)], key: impl Into<Value>) -> Option<&Value> {
    let key = key.into();
    entries.iter().find(|(candidate, _)| *candidate == key).map(|(_, value)| value)
}

/// Returns the number if `value` is an unsigned integer.
pub fn as_u64(value: &Value) -> Option<u64> {
    value.as_integer()?.try_into().ok()
}

fn sort_maps(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(sort_maps),
        Value::Tag(_, item) => sort_maps(item),
        Value::Map(entries) => {
            for (key, value) in entries.iter_mut() {
                sort_maps(key);
                sort_maps(value);
            }
            entries.sort_by_cached_key(|(key, _)| encode(key));
        }
        _ => {}
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    rules: Rules,
    items_left: usize,
}

impl<'a> Reader<'a> {
    fn item(&mut self, depth: usize) -> Result<Value, CborError> {
        self.items_left = self.items_left.checked_sub(1).ok_or(CborError::TooMany)?;
        Ok(match self.head()? {
            Header::Positive(number) => number.into(),
            Header::Negative(number) => {
                Value::Integer(Integer::try_from(-1 - i128::from(number)).map_err(|_| CborError::Malformed)?)
            }
            Header::Bytes(Some(length)) => self.take(length)?.into(),
            Header::Text(Some(length)) => str::from_utf8(self.take(length)?).map_err(|_| CborError::Malformed)?.into(),
            Header::Array(_) | Header::Map(_) | Header::Tag(_) if depth >= self.rules.max_depth => {
                return Err(CborError::TooDeep);
            }
            Header::Array(Some(count)) => Value::Array(self.items(count, depth + 1)?),
            Header::Map(Some(count)) => Value::Map(self.entries(count, depth + 1)?),
            Header::Tag(tag) if self.rules.tags => Value::Tag(tag, Box::new(self.item(depth + 1)?)),
            Header::Tag(_) => return Err(CborError::Forbidden("tag")),
            Header::Float(number) if self.rules.floats => number.into(),
            Header::Float(_) => return Err(CborError::Forbidden("float")),
            Header::Simple(simple::FALSE) => false.into(),
            Header::Simple(simple::TRUE) => true.into(),
            Header::Simple(simple::NULL) => Value::Null,
            // §3.3: these values have no encoding.
            Header::Simple(24..32) | Header::Break => return Err(CborError::Malformed),
            Header::Simple(_) if self.rules.other_simple_values => Value::Null,
            Header::Simple(_) => return Err(CborError::Forbidden("simple value")),
            Header::Bytes(None) | Header::Text(None) | Header::Array(None) | Header::Map(None) => {
                return Err(CborError::NotShortest);
            }
        })
    }

    fn items(&mut self, count: usize, depth: usize) -> Result<Vec<Value>, CborError> {
        let mut items = Vec::with_capacity(count.min(RESERVED_ITEMS));
        for _ in 0..count {
            items.push(self.item(depth)?);
        }
        Ok(items)
    }

    fn entries(&mut self, count: usize, depth: usize) -> Result<Vec<(Value, Value)>, CborError> {
        let mut entries = Vec::with_capacity(count.min(RESERVED_ITEMS));
        let mut encoded_keys = Vec::with_capacity(count.min(RESERVED_ITEMS));
        for _ in 0..count {
            let before = self.rest;
            let key = self.item(depth)?;
            let written = &before[..before.len() - self.rest.len()];
            // When key order is free, two equal keys that contain a map can have different bytes. Such keys are
            // compared by their deterministic encoding.
            let nested = matches!(key, Value::Map(_) | Value::Array(_) | Value::Tag(..));
            encoded_keys.push(if nested && !self.rules.sorted_keys {
                std::borrow::Cow::Owned(encode_deterministic(key.clone()))
            } else {
                written.into()
            });
            entries.push((key, self.item(depth)?));
        }
        if !self.rules.sorted_keys {
            encoded_keys.sort_unstable();
        }
        match encoded_keys.windows(2).find(|pair| pair[0] >= pair[1]) {
            None => Ok(entries),
            Some(pair) if pair[0] == pair[1] => Err(CborError::DuplicateKey),
            Some(_) => Err(CborError::Unsorted),
        }
    }

    fn head(&mut self) -> Result<Header, CborError> {
        let mut decoder = Decoder::from(self.rest);
        let header = decoder.pull().map_err(|_| CborError::Malformed)?;
        let written = self.take(decoder.offset())?;
        let is_shortest = match header {
            Header::Float(number) if number.is_nan() => written.len() == 3,
            _ if written.len() == 1 => true,
            // Fast path for the head of a digest or a key, which needs its one length byte.
            Header::Bytes(Some(24..)) if written.len() == 2 => true,
            // The head is shortest if its encoding does not fit in one byte less.
            _ => Encoder::from(&mut [0; 9][..written.len() - 1]).push(header).is_err(),
        };
        if is_shortest { Ok(header) } else { Err(CborError::NotShortest) }
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], CborError> {
        self.rest.split_off(..length).ok_or(CborError::Malformed)
    }
}
