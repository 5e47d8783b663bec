//! The view of whoever was handed a bundle, a card, a personal History, a level proof or a ledger.

use hindlog_wire::Timestamp;
use maud::{Markup, html};

use crate::halo::ladder;
use crate::parts::{document, name, section, time, verification};
use crate::{personal, records};
use hindlog_verify::{Facts, VerifyReport};

/// Draws the report of any verification. The page says that the check was made at `now`.
pub fn of_report(report: &VerifyReport, now: Timestamp) -> String {
    let (initial, rest) = report.kind.name().split_at(1);
    let title = initial.to_uppercase() + rest;
    let body = html! {
        header {
            p.eyebrow { "hindlog · The recipient's view" }
            h1 { (title) }
            p.soft { "Checked " (time(now)) ". This page is a reading of the file, and is not itself signed." }
        }
        main { (reading(report)) }
    };
    document(&title, &body)
}

/// Draws the checks and, unless one failed, what the evidence says.
pub(crate) fn reading(report: &VerifyReport) -> Markup {
    html! {
        @if let Some(history) = &report.facts.personal {
            (personal::history(report, history))
        } @else {
            (verification(report, &[]))
            @if report.ok() { (contents(report)) }
        }
    }
}

fn contents(report: &VerifyReport) -> Markup {
    let level = report.facts.level.as_ref().map(|proved| proved.level);
    let rows = labelled(&report.facts);
    let facts = html! {
        (records::list(&report.facts.contents))
        @if !rows.is_empty() {
            .card.halo[level.is_some()] {
                dl.facts { @for (label, value) in &rows { dt { (label) } dd { (name(value)) } } }
                @if level.is_some() { (ladder(level, |_| "not proved")) }
            }
        }
    };
    let caveat = if report.complete() {
        "Read from the signed bytes."
    } else {
        "Unconfirmed, as the checks above are not whole."
    };
    section("contents", "What it says", caveat, facts)
}

/// Returns the facts that the page shows, each with its label.
fn labelled(facts: &Facts) -> Vec<(&'static str, String)> {
    let mut rows = Vec::new();
    let mut add = |label, value: &dyn ToString| rows.push((label, value.to_string()));
    if let Some(level) = &facts.level {
        add("Agent", &level.agent);
    }
    if let Some(ledger) = &facts.ledger {
        if let Some(log_id) = &ledger.log_id {
            add("Log", log_id);
        }
        add("Records", &ledger.records);
        add("Not covered", &ledger.uncovered);
        add("Leaves, with padding", &ledger.leaves);
        add("Checkpoints", &ledger.checkpoints);
    }
    let log = facts.log.as_ref();
    if let Some(log) = log {
        add("Log", &log.log_id);
        add("Leaves, with padding", &log.leaves);
        if let Some(checkpoints) = &log.checkpoints {
            add("Checkpoints", checkpoints);
        }
    }
    if let Some(anchor) = facts.envelope.as_ref().map(|envelope| envelope.anchor).or(log.and_then(|log| log.anchor)) {
        add("Anchor", &anchor);
    }
    if let Some(bundle) = &facts.bundle {
        if let Some(digest) = &bundle.bundle_digest {
            add("Bundle digest", digest);
        }
        add("The draft's verdict", &format_args!("{} (it ignores keys, and wants a whole interval)", bundle.verdict));
    }
    if let Some(continuity) = &facts.continuity {
        add("Since the earlier one", &continuity.code());
    }
    if let Some(refusal) = &facts.refusal {
        add("Refused because", &refusal.reason);
        add("Answered", &refusal.issued_at);
    } else if let Some(envelope) = &facts.envelope {
        add("Answered", &envelope.issued_at);
    } else if let Some(issued_at) = log.and_then(|log| log.issued_at.as_ref()) {
        add(if facts.bundle.is_some() { "Checkpoint signed" } else { "Answered" }, issued_at);
    }
    if let Some(level) = &facts.level {
        add("Events", &level.events.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "));
    }
    rows
}
