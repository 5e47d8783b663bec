//! Reads files as people really save them, from any reader.

pub(crate) mod carrier;
mod documents;
mod error;
mod source;

pub use carrier::evidence_element;
pub use documents::{Document, Documents, Place};
pub use error::{InputError, InputFault};
pub use source::Source;

/// The longest file that is read whole, such as a reply.
pub const MAX_FILE_BYTES: usize = 64 << 20;

/// What a source holds, judged by its first bytes and never by its name.
pub enum Content {
    /// An SQLite database, which cannot be read as a stream.
    Sqlite,
    /// A CBOR map or a COSE_Sign1, read whole.
    Cbor(Vec<u8>),
    /// Anything else, which is expected to be JSON.
    Json(Documents),
}

impl Content {
    /// Reads the first bytes of `source` to tell what it holds.
    pub fn of(mut source: Source) -> Result<Self, InputError> {
        Ok(match source.peek(16)?.as_slice() {
            b"SQLite format 3\0" => Self::Sqlite,
            [0xa0..=0xbf | 0xd2, ..] => Self::Cbor(source.bytes(MAX_FILE_BYTES)?),
            _ => Self::Json(Documents::new(source).with_limit(MAX_FILE_BYTES)),
        })
    }
}
