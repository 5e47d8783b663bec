//! Finding records, and one record with its payloads and everything that refers to it.

use hindlog_history::Change;
use hindlog_verify::text::visible;
use maud::{Markup, html};

use super::{Frame, address, agents, forms, heading};
use crate::medium::Medium::Console;
use crate::parts::{grouped, in_words, name, section, tag, time};
use crate::view::{BlockState, ChoiceView, Newest, RecordRow, RecordView};
use crate::{blocks, payload, verdicts};

/// The longest payload that is shown whole. A browser is slow to lay out more.
const PAYLOAD_BYTES: usize = 1 << 20;
/// The text fields of the search, with their labels and examples.
const FIELDS: [(&str, &str, &str); 8] = [
    ("peer", "Peer", ""),
    ("action", "Action", ""),
    ("model", "Model", ""),
    ("agent", "Agent", ""),
    ("session", "Session", ""),
    ("type", "Type", "action"),
    ("since", "Since", "7d, or 2027-01-04"),
    ("until", "Until", "2027-01-04 12:00"),
];

/// Draws the search, and one page of what it found or why it found nothing.
pub fn records(frame: &Frame<'_>, found: Result<&Newest<RecordRow>, &str>) -> String {
    let view = html! {
        (heading(html! { "Records" }, html! { "A record must meet every field that is filled in. Times are in UTC, and the newest record is first." }))
        (search(frame))
        @match found {
            Err(cause) => p.card.failed role="alert" { (visible(cause)) },
            Ok(found) if found.items.is_empty() => p.card.soft { "No record matches." },
            Ok(found) => {
                table.card.records {
                    thead { tr { th { "Record" } th { "Time" } th { "What" } th { "Peer or agent" } th { "Labels" } } }
                    tbody { @for each in &found.items { (row(each)) } }
                }
            },
        }
        (frame.older("records", found.ok().and_then(|found| found.more_before)))
    };
    frame.page("records", "Records", &view)
}

fn search(frame: &Frame<'_>) -> Markup {
    let labels = frame.parameters.iter().filter(|(parameter, _)| parameter == "label").map(|(_, label)| &**label);
    html! {
        form #search.card.fields role="search" action=(address("records", &[])) {
            @for (field, label, example) in FIELDS {
                label { (label) input name=(field) value=[frame.parameter(field)] placeholder=(example); }
            }
            label {
                "Status"
                select name="status" {
                    option value="" { "any" }
                    @for status in ["ok", "failed", "denied"] { option selected[frame.parameter("status") == Some(status)] { (status) } }
                }
            }
            @for given in labels.chain([""]) { label { "Label" input name="label" value=(given) placeholder="customer=acme"; } }
            label { "Id" input name="id" value=[frame.parameter("id")] placeholder="8 digits or more"; }
            button { "Find" }
        }
    }
}

fn row(record: &RecordRow) -> Markup {
    html! {
        tr id={ "record-" (record.position) } {
            th scope="row" { (Console.record(record.id)) }
            td { (time(record.time)) }
            td { (what(record)) " " (status(record)) }
            td {
                @if let Some(peer) = &record.peer { (Console.peer(peer)) " " }
                @if let Some(agent) = &record.agent { span.soft { (name(agent)) } }
            }
            td.wide { @for label in &record.labels { (selecting("label", label)) " " } }
        }
    }
}

fn what(record: &RecordRow) -> Markup {
    match (&record.action, record.kind.as_str()) {
        (Some(action), _) => name(action),
        (None, "local_routing_choice") => html! { "Block or undo" },
        (None, "record_verdict_issued") => html! { "Verdict" },
        (None, "verdict_ask") => html! { "Request for a verdict" },
        (None, kind) => name(&in_words(kind)),
    }
}

fn status(record: &RecordRow) -> Markup {
    html! { @if let Some(status) = record.status.filter(|status| *status != "ok") { (tag("bad", status)) } }
}

/// Links a value to the records that have it too.
fn selecting(field: &str, value: &str) -> Markup {
    Console.link("records", &[(field, &value)], name(value))
}

/// Draws one record.
pub fn record(frame: &Frame<'_>, record: &RecordView) -> String {
    let row = &record.row;
    let (tab, title) = match (&record.choice, &record.verdict) {
        (Some(choice), _) => ("blocks", html! { (choice_name(choice)) " " (blocks::peer(Console, choice)) }),
        (_, Some(_)) => ("records", html! { "Verdict" }),
        _ => ("records", what(row)),
    };
    let place = html! { (status(row)) " Record " code { (row.id) } " at position " (grouped(row.position)) };
    let view = html! {
        (heading(title, place))
        @if let Some(choice) = &record.choice { (self::choice(frame, choice)) } @else { (content(record)) }
        @if !record.judged_in.is_empty() {
            (section("judged", "Verdicts on this record", "Those that are counted.", html! { .card { (verdicts::list(Console, &record.judged_in)) } }))
        }
        details #sealed.left-out {
            summary { "The record as it was sealed" }
            p.soft.spaced {
                @match record.covered_by {
                    Some(checkpoint) => { "The checkpoint " code { (checkpoint) } " covers it." },
                    None => "No checkpoint covers it yet.",
                }
            }
            (payload::whole("Capsule", &record.sealed))
        }
    };
    frame.page(tab, &format!("Record {:.12}", row.id), &view)
}

fn content(record: &RecordView) -> Markup {
    let RecordView { row, payloads, .. } = record;
    let has_payloads = payloads.input.is_some() || payloads.output.is_some();
    html! {
        @if let Some(verdict) = &record.verdict { .card { (verdicts::list(Console, std::slice::from_ref(verdict))) } }
        @if let Some(event) = &record.event { .card { (agents::event(event)) } }
        @if has_payloads {
            @let rest = html! { code { "hindlog show " (format!("{:.12}", row.id)) } " prints the rest." };
            .card.exchange { (payload::both(payloads, PAYLOAD_BYTES, &rest)) }
        }
        .card {
            dl.facts {
                @for (field, value) in &record.fields {
                    dt { (in_words(field)) }
                    dd {
                        @match *field {
                            "peer" => (Console.peer(value)),
                            "action" if row.action.is_none() => (name(value)),
                            "action" | "model" | "agent" | "session" | "label" => (selecting(field, value)),
                            _ => (name(value)),
                        }
                    }
                }
                @if row.action.is_some() && !has_payloads { dt { "Payloads" } dd { "none is kept" } }
            }
            @for (label, text) in &record.texts { (payload::whole(label, text)) }
        }
    }
}

fn choice_name(choice: &ChoiceView) -> &'static str {
    match choice.change {
        Some(Change::Block) => "Block of",
        Some(Change::Unblock) => "Undo for",
        None => "The rule fired again for",
    }
}

fn choice(frame: &Frame<'_>, choice: &ChoiceView) -> Markup {
    let cited = html! {
        .card { (verdicts::list(Console, &choice.verdicts.items)) }
        @if let Some(peer) = choice.peer.as_ref().filter(|_| choice.verdicts.left_out > 0) {
            @let all = address("verdicts", &[("peer", peer), ("under", &"contradicted"), ("before", &choice.position)]);
            nav.pages { a href=(all) { "The other " (choice.verdicts.left_out) " are among these" } }
        }
    };
    html! {
        @match (&choice.peer, choice.state) {
            (Some(peer), Some(BlockState::InForce)) => {
                #block.card.failed { .head { (tag("bad", "In force")) } (blocks::facts(Console, choice)) (forms::unblock(frame, peer)) }
            },
            _ => .card { (blocks::facts(Console, choice)) },
        }
        @if choice.verdicts.total() > 0 {
            (section("cited", "The verdicts behind it", "Each with its note, and with the payloads that are kept.", cited))
        }
    }
}
