//! The values by which callers name records, deals and retries.

use std::fmt;
use std::str::FromStr;

use hindlog_wire::{Digest, hex};

use crate::{Error, Invalid};

const MIN_PREFIX_DIGITS: usize = 8;
const MAX_KEY_BYTES: usize = 512;

/// A record's id, or its first eight hex digits or more. Parsing accepts either letter case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdPrefix(String);

impl IdPrefix {
    /// The hex digits, in lower case.
    pub fn digits(&self) -> &str {
        &self.0
    }
}

impl From<Digest> for IdPrefix {
    fn from(id: Digest) -> Self {
        Self(id.to_string())
    }
}

impl FromStr for IdPrefix {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let digits = text.trim().to_ascii_lowercase();
        if !(MIN_PREFIX_DIGITS..=64).contains(&digits.len()) || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(Invalid::NotAnId(text.into()).into());
        }
        Ok(Self(digits))
    }
}

impl fmt::Display for IdPrefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

hindlog_wire::serde_as_text!(IdPrefix);

/// The random reference of a deal: 32 hex digits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DealReference(String);

impl DealReference {
    pub(crate) fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(hex::encode(bytes))
    }

    /// The hex digits, in lower case.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for DealReference {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let bytes = hex::decode_lowercase(&text.trim().to_ascii_lowercase());
        Ok(Self::from_bytes(bytes.map_err(|_| Invalid::UnknownDeal(text.into()))?))
    }
}

impl fmt::Display for DealReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

hindlog_wire::serde_as_text!(DealReference);

/// A key that a caller chooses, such as a retry key or a correlation key: any text that is not blank, up to 512 bytes.
/// Keys are compared byte for byte.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpaqueKey(String);

impl OpaqueKey {
    /// The key's text, without the white space around it.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for OpaqueKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.trim() {
            "" => Err(Invalid::BlankKey.into()),
            key if key.len() > MAX_KEY_BYTES => {
                Err(Invalid::OverLimit { what: "a key", most: MAX_KEY_BYTES, unit: "bytes" }.into())
            }
            key => Ok(Self(key.into())),
        }
    }
}

impl fmt::Display for OpaqueKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

hindlog_wire::serde_as_text!(OpaqueKey);
