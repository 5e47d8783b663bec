//! Records as a person reads them, with the prompts and answers that were revealed.

use hindlog_history::Change;
use hindlog_verify::contents::{ShownChoice, ShownRecord};
use hindlog_verify::text::{count, visible};
use hindlog_wire::json::Value;
use maud::{Markup, html};

use crate::parts::{name, tag, time};

/// Objects and lists below this depth are shown as JSON.
const LEVELS_UNFOLDED: usize = 5;

pub fn list(records: &[ShownRecord]) -> Markup {
    html! { @for each in records { (record(each)) } }
}

fn record(record: &ShownRecord) -> Markup {
    html! {
        article.card.record {
            .head {
                h3 {
                    @match record.choice.as_ref().map(|choice| choice.change) {
                        Some(Some(Change::Block)) => "Block",
                        Some(Some(Change::Unblock)) => "Undo of a block",
                        Some(None) => "The rule fired",
                        None => (name(&record.action)),
                    }
                    @if let Some(peer) = &record.peer { " · " (name(peer)) }
                }
                span.soft { @match record.time.parse() { Ok(at) => (time(at)), Err(_) => (name(&record.time)) } }
            }
            p.soft {
                "Recorded by " (name(&record.operator))
                @if let Some(model) = &record.model { " · model " (name(model)) }
                @if let Some(outcome) = &record.outcome { " · " (name(outcome)) }
                " · record " (id(&record.id)) " "
                @match record.position {
                    Some(position) => { "at position " (position) },
                    None => (tag("warn", "Not shown to be in a log")),
                }
                @if !record.withheld.is_empty() { " · not revealed: " (record.withheld.join(", ")) }
            }
            @for (label, payload) in [("Input", &record.input), ("Output", &record.output)] {
                @if let Some(payload) = payload { h4.eyebrow { (label) } .payload { (value(payload, LEVELS_UNFOLDED)) } }
            }
            @if let Some(choice) = &record.choice { (verdicts(choice)) }
        }
    }
}

fn verdicts(choice: &ShownChoice) -> Markup {
    html! {
        @if let Some(until) = choice.until { p { "Until " (time(until)) } }
        ul.verdicts {
            @for verdict in &choice.verdicts {
                li {
                    (name(&verdict.referee)) " ruled " b { (name(&verdict.ruling)) } " on"
                    @for judged in &verdict.judged { " record " (id(&judged.to_string())) }
                    span { "Signed with the key " code { (verdict.referee_key_id) } }
                }
            }
        }
        @if choice.verdicts_withheld > 0 { p.soft { "Cited and not shown: " (count(choice.verdicts_withheld, "verdict")) } }
    }
}

fn id(stated: &str) -> Markup {
    crate::parts::id(visible(stated))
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

/// Shows a whole JSON value. Strings keep their line breaks, so that a conversation reads as one.
fn value(content: &Value, levels: usize) -> Markup {
    let is_flat = |item: &Value| item.as_object().is_none() && item.as_array().is_none();
    match content {
        Value::String(text) if !text.is_empty() => html! {
            // A tab cannot act on a page, and is common in code.
            .text dir="auto" { @for line in text.lines() { (spelled_out(&line.replace('\t', "    "))) "\n" } }
        },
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
