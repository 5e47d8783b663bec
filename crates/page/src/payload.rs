//! Prompts, answers and other people's longer texts.

use hindlog_verify::text::visible;
use hindlog_wire::json::{Object, Value};
use maud::{Markup, html};

use crate::view::Payloads;

/// Objects and lists below this depth are shown as JSON.
const LEVELS_UNFOLDED: usize = 5;
/// How many items of each list are shown, of a payload that is too long to show whole.
const LAST_ITEMS: usize = 3;

pub fn whole(label: &str, content: &Value) -> Markup {
    html! { h4.eyebrow { (label) } .payload { (value(content, LEVELS_UNFOLDED)) } }
}

/// Shows each payload whole if it has at most `most_bytes`. Of a longer one, shows a part and then `rest`.
pub fn both(payloads: &Payloads, most_bytes: usize, rest: &Markup) -> Markup {
    html! {
        @for (label, content) in [("Input", &payloads.input), ("Output", &payloads.output)] {
            @if let Some(content) = content {
                @let part = part_of(content, most_bytes);
                div {
                    (whole(label, part.as_ref().unwrap_or(content)))
                    @if part.is_some() { p.soft { "This is only a part. " (rest) } }
                }
            }
        }
    }
}

/// Returns what is shown of a payload, or `None` if the whole of it fits.
fn part_of(content: &Value, most_bytes: usize) -> Option<Value> {
    let written = content.as_str().map_or_else(|| content.to_string(), String::from);
    if written.len() <= most_bytes {
        return None;
    }
    let part = Some(abridged(content, most_bytes / (LAST_ITEMS + 1))).filter(|_| content.as_str().is_none());
    part.filter(|part| part.to_string().len() <= most_bytes).or_else(|| Some(start_of(&written, most_bytes)))
}

/// Cuts each text, and keeps the end of each list, because a conversation ends with the question.
fn abridged(content: &Value, text_bytes: usize) -> Value {
    match content {
        Value::String(string) if string.len() > text_bytes => start_of(string, text_bytes),
        Value::Array(items) => {
            let skipped = items.len().saturating_sub(LAST_ITEMS);
            let gap = (skipped > 0).then(|| Value::from(format!("… {skipped} earlier")));
            Vec::from_iter(gap.into_iter().chain(items[skipped..].iter().map(|item| abridged(item, text_bytes)))).into()
        }
        Value::Object(members) => {
            Object::from_iter(members.iter().map(|(name, member)| (name, abridged(member, text_bytes)))).into()
        }
        other => other.clone(),
    }
}

fn start_of(text: &str, bytes: usize) -> Value {
    format!("{}…", &text[..text.floor_char_boundary(bytes)]).into()
}

/// Shows a text with its line breaks, so that a conversation reads as one.
pub fn text(text: &str) -> Markup {
    // A tab cannot act on a page, and is common in code.
    html! { .text dir="auto" { @for line in text.lines() { (spelled_out(&line.replace('\t', "    "))) "\n" } } }
}

/// Also spells out the characters that a browser draws as nothing, because they can smuggle text to a model. Joiners
/// and the common variation selectors stay, as ordinary words and emoji need them.
fn spelled_out(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in visible(text).chars() {
        if matches!(character, '\u{200b}' | '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{e0000}'..='\u{e01ef}') {
            shown.extend(character.escape_unicode());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Shows a whole JSON value.
fn value(content: &Value, levels: usize) -> Markup {
    let is_flat = |item: &Value| item.as_object().is_none() && item.as_array().is_none();
    match content {
        Value::String(string) if !string.is_empty() => text(string),
        Value::Object(members)
            if levels > 0 && members.names().eq(["content", "role"]) && is_flat(&members["role"]) =>
        {
            html! {
                .speaker { (value(&members["role"], 0)) } (value(&members["content"], levels - 1))
            }
        }
        Value::Object(members) if levels > 0 && !members.is_empty() => {
            // Members are sorted by name, which would put a message's speaker after its text.
            let mut members = Vec::from_iter(members.iter());
            members.sort_by_key(|(label, _)| *label != "role");
            html! { dl { @for (label, member) in members { dt { (spelled_out(label)) } dd { (value(member, levels - 1)) } } } }
        }
        Value::Array(items) if levels > 0 && !items.iter().all(is_flat) => html! {
            ol { @for item in items { li { (value(item, levels - 1)) } } }
        },
        other => html! { code { (spelled_out(&other.to_string())) } },
    }
}
