//! Text for people: phrases that messages share, and the escaping of other people's text.

use std::borrow::Cow;
use std::fmt::Display;

use hindlog_evidence_request::Subject;
use hindlog_halo_analysis::acts_on_display;

/// Joins a number and a noun: "1 record", "2 records".
pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// Describes a request's subject. Positions count from 1, as everywhere in hindlog; the draft counts from 0.
pub fn subject(subject: &Subject) -> String {
    match subject {
        Subject::Range(first, last) => format!("range {}..{}", first + 1, last + 1),
        other => other.to_string(),
    }
}

/// Spells control characters, line separators and the marks that reorder text as `\uXXXX`, so that other people's
/// text cannot act on a terminal or a page. JSON stays valid JSON.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(acts_on_display) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 16);
    for character in text.chars() {
        if acts_on_display(character) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}
