//! The values by which callers name records, deals and retries.

use std::fmt;
use std::str::FromStr;

use hindlog_wire::{Digest, hex};

use crate::error::at_most;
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
        Ok(Self(hex_prefix(text, 64).ok_or_else(|| Invalid::NotAnId(text.into()))?))
    }
}

impl fmt::Display for IdPrefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

hindlog_wire::serde_as_text!(IdPrefix);

/// Returns `text` in lower case, if it is enough of the start of a value that has `whole_digits` hex digits.
fn hex_prefix(text: &str, whole_digits: usize) -> Option<String> {
    let digits = text.trim().to_ascii_lowercase();
    let fits = (MIN_PREFIX_DIGITS..=whole_digits).contains(&digits.len());
    (fits && digits.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(digits)
}

/// The random reference of a deal, which has 32 hex digits, or its first eight digits or more.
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
        Ok(Self(hex_prefix(text, 32).ok_or_else(|| Invalid::NotADeal(text.into()))?))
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
        let key = text.trim();
        if key.is_empty() {
            return Err(Invalid::BlankKey.into());
        }
        at_most("a key", key.len(), MAX_KEY_BYTES, "bytes")?;
        Ok(Self(key.into()))
    }
}

impl fmt::Display for OpaqueKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

hindlog_wire::serde_as_text!(OpaqueKey);
