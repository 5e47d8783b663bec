//! JSON evidence that travels inside something else: a page that checks itself, or a bundle's permalink.

use std::io::Cursor;

use hindlog_evidence_bundle::fragment;
use memchr::memmem;

use super::{InputError, InputFault, MAX_FILE_BYTES, Source};

const START: &str = r#"<script type="application/json" id="evidence">"#;
const END: &str = "</script>";
/// How much of a file is read to tell whether it is a carrier.
const SNIFFED_BYTES: usize = 256;

/// Returns the HTML element that carries JSON evidence in a page. `<` can stand only in a JSON string, where its
/// escape means the same, so no text in the evidence can end the element.
pub fn evidence_element(json: &str) -> String {
    format!("{START}{}{END}", json.trim().replace('<', "\\u003c"))
}

/// The wrapper that evidence arrived in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Carrier {
    Page,
    Permalink,
}

/// Returns the evidence inside a page or a permalink. Any other source is returned as it is.
pub(crate) fn unwrapped(mut source: Source) -> Result<(Source, Option<Carrier>), InputError> {
    let start = Source::new("", Cursor::new(source.peek(SNIFFED_BYTES)?)).text().read_up_to(SNIFFED_BYTES)?;
    let start = start.trim_ascii_start();
    let carrier = if start.starts_with(b"<") {
        Carrier::Page
    } else if start.starts_with(b"https://") || start.starts_with(b"http://") {
        Carrier::Permalink
    } else {
        return Ok((source, None));
    };
    let extract = if carrier == Carrier::Page { in_page } else { in_permalink };
    let mut source = source.text();
    let evidence = extract(&source.bytes(MAX_FILE_BYTES)?).map_err(|fault| fault.at(&source.name))?;
    Ok((Source::new(source.name, Cursor::new(evidence)), Some(carrier)))
}

fn in_page(page: &[u8]) -> Result<Vec<u8>, InputFault> {
    let mut starts = memmem::find_iter(page, START);
    let rest = &page[starts.next().ok_or(InputFault::PageWithoutEvidence)? + START.len()..];
    if starts.next().is_some() {
        return Err(InputFault::PageWithTwoFiles);
    }
    Ok(rest[..memmem::find(rest, END.as_bytes()).ok_or(InputFault::PageCutShort)?].into())
}

fn in_permalink(link: &[u8]) -> Result<Vec<u8>, InputFault> {
    let link = String::from_utf8_lossy(link);
    let (_, encoded) = link.trim().split_once(fragment::PATH).ok_or(InputFault::NotEvidence)?;
    let content = fragment::decode(encoded)?;
    if content.get("bundle_ref").is_some() {
        return Err(InputFault::LinkOnlyPoints);
    }
    Ok(content.to_string().into())
}
