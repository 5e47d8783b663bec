//! The small parts that every page shares. Every value is escaped by the template library.

use std::fmt::Display;

use hindlog_verify::text::{count, visible};
use hindlog_wire::Timestamp;
use maud::{DOCTYPE, Markup, PreEscaped, html};

/// A node's own names are never this long. Only a stranger's file can hold a name that is cut.
const NAME_CHARACTERS: usize = 2048;
pub const STYLE: &str = include_str!("style.css");

/// Wraps a body in a whole HTML file. Its content security policy forbids scripts and every load, whatever the page holds.
pub fn document(title: &str, body: &Markup) -> String {
    document_allowing(title, body, "")
}

/// Like [`document`], with `directives` appended to the content security policy.
pub fn document_allowing(title: &str, body: &Markup, directives: &str) -> String {
    let head = html! {
        meta http-equiv="Content-Security-Policy" content={ "default-src 'none'; style-src 'unsafe-inline'; img-src data:" (directives) };
        style { (PreEscaped(STYLE)) }
    };
    document_with_head(title, &head, body)
}

pub fn document_with_head(title: &str, head: &Markup, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                (head)
                link rel="icon" href="data:,";
                title { (visible(title)) }
            }
            body { (body) }
        }
    };
    page.into_string()
}

/// Returns the source by which a content security policy allows this one inline script or style.
#[cfg(any(feature = "checking", feature = "console"))]
pub fn hash_source(inline: &str) -> String {
    use base64::Engine;
    format!("'sha256-{}'", base64::prelude::BASE64_STANDARD.encode(hindlog_wire::Digest::of(inline).as_bytes()))
}

pub fn section(id: &str, heading: &str, explanation: &str, content: Markup) -> Markup {
    html! { section id=(id) { h2 { (heading) } p { (explanation) } (content) } }
}

/// Shows someone else's text, isolated so that it cannot reorder the text around it.
pub fn name(text: &str) -> Markup {
    let mut characters = text.chars();
    let shown: String = characters.by_ref().take(NAME_CHARACTERS).collect();
    html! { bdi { (visible(&shown)) @if characters.next().is_some() { "…" } } }
}

/// Shows the start of an id, which is enough for `hindlog show`.
pub fn id(id: impl Display) -> Markup {
    html! { code { (format!("{id:.12}")) } }
}

/// Returns a time as `2027-01-04 12:00`.
pub fn minute(time: Timestamp) -> String {
    time.to_string().get(..16).unwrap_or_default().replace('T', " ")
}

pub fn time(time: Timestamp) -> Markup {
    html! { time datetime=(time) { (minute(time)) " UTC" } }
}

/// Returns a number with its digits in groups of three.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    Vec::from_iter(groups).join(",")
}

/// Turns a token such as `not_comparable` into `Not comparable`.
pub fn in_words(token: &str) -> String {
    let mut characters = token.chars();
    let initial = characters.next().into_iter().flat_map(char::to_uppercase);
    initial.chain(characters).collect::<String>().replace('_', " ")
}

pub fn tag(tone: &str, text: impl Display) -> Markup {
    html! { span class={ "tag " (tone) } { (text) } }
}

/// Says how much of a list is not on the page, and which command has it.
pub fn left_out(number: usize, noun: &str, command: &str) -> Markup {
    html! { @if number > 0 { p.soft.left-out { "Left out: " (count(number, noun)) ". See " code { (command) } "." } } }
}
