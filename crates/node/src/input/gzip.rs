//! Unpacks input that gzip compressed (RFC 1952).

use std::io::{self, Read};

use flate2::read::MultiGzDecoder;

use super::{InputError, Source};

/// The first bytes of every gzip file. No text, CBOR evidence or database starts with them.
pub(crate) const MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Returns the source's unpacked bytes, or the same source if it is not compressed.
pub(crate) fn unpacked(mut source: Source) -> Result<Source, InputError> {
    if source.peek(MAGIC.len())? != MAGIC {
        return Ok(source);
    }
    Ok(Source::new(source.name.clone(), Unpacker(MultiGzDecoder::new(source))))
}

/// Names gzip in the decoder's errors, such as "unexpected end of file", which would otherwise seem to be about the text.
struct Unpacker<R>(MultiGzDecoder<R>);

impl<R: Read> Read for Unpacker<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| io::Error::new(error.kind(), format!("gzip cannot unpack it: {error}")))
    }
}
