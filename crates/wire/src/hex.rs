//! Hex encoding and strict decoding. The drafts write hex in lowercase, with no prefix.

/// Why text could not be decoded as hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HexError {
    /// The text is not exactly this many lowercase hex digits.
    #[error("not {0} lowercase hex digits")]
    Fixed(usize),
    /// The text is not an even number of hex digits.
    #[error("not an even number of hex digits")]
    Bytes,
}

/// Encodes `bytes` as lowercase hex.
pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    const_hex::encode(bytes)
}

/// Decodes hex of either case.
pub fn decode(text: &str) -> Result<Vec<u8>, HexError> {
    // The length check rejects a `0x` prefix, which `const_hex` would skip.
    const_hex::decode(text).ok().filter(|bytes| bytes.len() * 2 == text.len()).ok_or(HexError::Bytes)
}

/// Reads exactly `2 * N` lowercase hex digits, the only spelling that signed and hashed bytes allow.
pub fn decode_lowercase<const N: usize>(text: &str) -> Result<[u8; N], HexError> {
    let spelled_right = text.len() == 2 * N && !text.bytes().fold(false, |seen, b| seen | b.is_ascii_uppercase());
    const_hex::decode_to_array(text).ok().filter(|_| spelled_right).ok_or(HexError::Fixed(2 * N))
}

/// Gives a newtype over `[u8; N]` its byte access and its lowercase hex form in text, serde and JSON.
macro_rules! hex_bytes {
    ($name:ident, $length:literal) => {
        impl $name {
            /// Wraps the raw bytes.
            pub const fn from_bytes(bytes: [u8; $length]) -> Self {
                Self(bytes)
            }

            /// Copies the bytes of a slice. Returns `None` if the slice has the wrong length.
            pub fn from_slice(bytes: &[u8]) -> Option<Self> {
                bytes.try_into().ok().map(Self)
            }

            /// Returns the raw bytes.
            pub const fn as_bytes(&self) -> &[u8; $length] {
                &self.0
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::hex::HexError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                $crate::hex::decode_lowercase(text).map(Self)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(const_hex::Buffer::<$length>::new().format(&self.0))
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({self})", stringify!($name))
            }
        }

        impl From<$name> for $crate::json::Value {
            fn from(bytes: $name) -> Self {
                Self::from(&*const_hex::Buffer::<$length>::new().format(&bytes.0))
            }
        }

        $crate::serde_as_text!($name);
    };
}
pub(crate) use hex_bytes;
