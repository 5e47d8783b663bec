//! Records as a person reads them, with the prompts and answers that were revealed.

use hindlog_history::Change;
use hindlog_verify::contents::{ShownChoice, ShownRecord};
use hindlog_verify::text::{count, visible};
use maud::{Markup, html};

use crate::parts::{name, tag, time};
use crate::payload;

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
            @for (label, revealed) in [("Input", &record.input), ("Output", &record.output)] {
                @if let Some(revealed) = revealed { (payload::whole(label, revealed)) }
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
