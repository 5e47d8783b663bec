//! Compresses a record's line or private values, losslessly.
//!
//! Most of a line is the same in every record, and most of the rest is random bytes in hex. So texts that the store
//! knows anyway become short codes, hex becomes bytes, and zstd then compresses with a dictionary of typical records.

use std::cell::RefCell;
use std::io;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use zstd::bulk::{Compressor, Decompressor};
use zstd::dict::{DecoderDictionary, EncoderDictionary};
use zstd::zstd_safe::get_frame_content_size;

/// Typical records and private values. This file is part of the store's format: with other bytes, no stored line
/// could be read.
const SAMPLES: &[u8] = include_bytes!("dictionary.jsonl");
/// What stands in the samples for the log's key, its book id and the record's id.
const KNOWN_IN_SAMPLES: [&[u8]; 3] = [&[b'1'; 64], b"book-222222222222222222222222", &[b'3'; 64]];

/// Starts a code. The next byte is 0 for this byte itself, 1 to 3 for a known text, or else the number of bytes that
/// follow and that stood in hex.
const ESCAPE: u8 = 0;
/// Shorter runs of hex digits are usually words or numbers, which the dictionary serves better.
const MIN_HEX_DIGITS: usize = 16;
const LEVEL: i32 = 3;
/// A negative level leaves out entropy coding, which takes most of the time and gains nothing on digests. The level is
/// no part of the format.
const FAST_LEVEL: i32 = -1;

static DICTIONARY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut dictionary = Vec::new();
    shorten(SAMPLES, &KNOWN_IN_SAMPLES.map(Finder::new), &mut dictionary);
    dictionary
});
static FOR_WRITING: LazyLock<EncoderDictionary<'static>> =
    LazyLock::new(|| EncoderDictionary::copy(&DICTIONARY, LEVEL));
static FOR_WRITING_FAST: LazyLock<EncoderDictionary<'static>> =
    LazyLock::new(|| EncoderDictionary::copy(&DICTIONARY, FAST_LEVEL));
static FOR_READING: LazyLock<DecoderDictionary<'static>> = LazyLock::new(|| DecoderDictionary::copy(&DICTIONARY));

thread_local! {
    // Making a context costs more than compressing a line.
    static COMPRESSOR: RefCell<io::Result<Compressor<'static>>> =
        RefCell::new(Compressor::with_prepared_dictionary(&FOR_WRITING));
    static FAST_COMPRESSOR: RefCell<io::Result<Compressor<'static>>> =
        RefCell::new(Compressor::with_prepared_dictionary(&FOR_WRITING_FAST));
    static DECOMPRESSOR: RefCell<io::Result<Decompressor<'static>>> =
        RefCell::new(Decompressor::with_prepared_dictionary(&FOR_READING));
}

/// What a text mostly holds.
#[derive(Clone, Copy)]
pub(super) enum Content {
    /// What the dictionary has, and digests.
    Record,
    /// Anything.
    Other,
}

/// Compresses `text`. `known` holds up to three texts, none empty, that [`unpack`] will be given too.
pub(super) fn pack(text: &[u8], known: &[&[u8]], content: Content) -> io::Result<Vec<u8>> {
    let mut short = Vec::with_capacity(text.len());
    shorten(text, &Vec::from_iter(known.iter().map(Finder::new)), &mut short);
    let compressor = match content {
        Content::Record => &FAST_COMPRESSOR,
        Content::Other => &COMPRESSOR,
    };
    compressor.with_borrow_mut(|compressor| compressor.as_mut().map_err(|error| error.kind())?.compress(&short))
}

/// Returns the text that was packed. `None` if `packed` is damaged, or holds more than `most` bytes.
pub(super) fn unpack(packed: &[u8], known: &[&[u8]], most: usize) -> Option<Vec<u8>> {
    // Shortening at most doubles a text, when every byte needs escaping.
    let length = usize::try_from(get_frame_content_size(packed).ok()??).ok().filter(|length| length / 2 <= most)?;
    let short =
        DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.as_mut().ok()?.decompress(packed, length).ok())?;
    let mut text = Vec::with_capacity(short.len() * 2);
    let mut rest = &short[..];
    while let Some(at) = memchr::memchr(ESCAPE, rest) {
        text.extend(&rest[..at]);
        let (&code, after) = rest[at + 1..].split_first()?;
        rest = after;
        match usize::from(code) {
            0 => text.push(ESCAPE),
            code if code <= KNOWN_IN_SAMPLES.len() => text.extend(*known.get(code - 1)?),
            length => {
                let start = text.len();
                text.resize(start + 2 * length, 0);
                const_hex::encode_to_slice(rest.split_off(..length)?, &mut text[start..]).ok()?;
            }
        }
        if text.len() > most {
            return None;
        }
    }
    text.extend(rest);
    (text.len() <= most).then_some(text)
}

/// Compresses `text`, much of which also stands in `similar`.
pub(super) fn pack_beside(text: &[u8], similar: &[u8]) -> io::Result<Vec<u8>> {
    Compressor::with_dictionary(LEVEL, similar)?.compress(text)
}

/// Like [`unpack`], for what [`pack_beside`] gave.
pub(super) fn unpack_beside(packed: &[u8], similar: &[u8], most: usize) -> Option<Vec<u8>> {
    Decompressor::with_dictionary(similar).ok()?.decompress(packed, most).ok()
}

/// Appends `text` to `short`, with codes in place of the known texts and of the hex between them.
fn shorten(text: &[u8], known: &[Finder<'_>], short: &mut Vec<u8>) {
    let Some((last, earlier)) = known.split_last() else { return shorten_hex(text, short) };
    let mut done = 0;
    for at in last.find_iter(text) {
        shorten(&text[done..at], earlier, short);
        short.extend([ESCAPE, known.len() as u8]);
        done = at + last.needle().len();
    }
    shorten(&text[done..], earlier, short);
}

fn shorten_hex(text: &[u8], short: &mut Vec<u8>) {
    let is_hex = |byte: &&u8| HEX_DIGITS[usize::from(**byte)];
    let mut done = 0;
    // Any run that is long enough holds one of the bytes that are probed.
    let mut probe = MIN_HEX_DIGITS - 1;
    while probe < text.len() {
        let start = probe + 1 - text[done..=probe].iter().rev().take_while(is_hex).count();
        let digits = if start > probe { 0 } else { probe - start + text[probe..].iter().take_while(is_hex).count() };
        if digits < MIN_HEX_DIGITS {
            probe = start + digits + MIN_HEX_DIGITS - 1;
            continue;
        }
        let run = &text[start..start + digits.min(2 * usize::from(u8::MAX)) / 2 * 2];
        escape(&text[done..start], short);
        short.extend([ESCAPE, (run.len() / 2) as u8]);
        short.extend(run.as_chunks().0.iter().map(|[high, low]| nibble(*high) << 4 | nibble(*low)));
        done = start + run.len();
        probe = done + MIN_HEX_DIGITS - 1;
    }
    escape(&text[done..], short);
}

/// Whether each byte is a lowercase hex digit. A table spares a branch that random digits would mispredict.
const HEX_DIGITS: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = matches!(byte as u8, b'0'..=b'9' | b'a'..=b'f');
        byte += 1;
    }
    table
};

fn nibble(digit: u8) -> u8 {
    (digit & 0xf) + 9 * (digit >> 6)
}

fn escape(text: &[u8], short: &mut Vec<u8>) {
    let mut done = 0;
    for at in memchr::memchr_iter(ESCAPE, text) {
        short.extend(&text[done..=at]);
        short.push(0);
        done = at + 1;
    }
    short.extend(&text[done..]);
}

#[cfg(test)]
mod tests {
    use hindlog_wire::Digest;

    use super::*;

    #[test]
    fn the_dictionary_is_the_one_that_stores_were_written_with() {
        assert_eq!(
            Digest::of(&*DICTIONARY).to_string(),
            "8ceab4078402d7ed062d48910dc1394a89e9b91f1e88835c833b562b1e443d8e"
        );
    }

    #[test]
    fn any_bytes_come_back_as_they_were() {
        let mut dice = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut text = Vec::new();
            for _ in 0..dice.usize(..8) {
                let length = if dice.bool() { dice.usize(..40) } else { dice.usize(..1100) };
                match dice.u8(..4) {
                    0 => text.extend(KNOWN_IN_SAMPLES[dice.usize(..3)]),
                    1 => text.extend((0..length).map(|_| b"0123456789abcdef"[dice.usize(..16)])),
                    2 => text.extend((0..length).map(|_| b"\0\x01aA\""[dice.usize(..5)])),
                    _ => text.extend((0..length).map(|_| dice.u8(..))),
                }
            }
            let packed =
                pack(&text, &KNOWN_IN_SAMPLES, if dice.bool() { Content::Record } else { Content::Other }).unwrap();
            assert_eq!(unpack(&packed, &KNOWN_IN_SAMPLES, text.len()).as_ref(), Some(&text));
            assert!(text.is_empty() || unpack(&packed, &KNOWN_IN_SAMPLES, text.len() - 1).is_none());
        }
    }
}
