//! The view of whoever was handed a bundle, a card, a personal History, a level proof or a ledger.

use std::fmt::Display;

use hindlog_history::Change;
use hindlog_verify::text::visible;
use hindlog_verify::{Facts, Kind, VerifyReport};
use hindlog_wire::Timestamp;
use maud::{Markup, html};

use crate::halo::ladder;
use crate::parts::{document, in_words, minute, name, section, time};
use crate::verification::{banner, checks, result, result_banner};
use crate::{personal, records};

/// Draws the report of any verification. The page says that `source`, such as a file's name, was checked at `now`.
pub fn of_report(report: &VerifyReport, source: &str, now: Timestamp) -> String {
    let kind = in_words(report.kind.name());
    let body = html! {
        header {
            p.eyebrow { "hindlog · The recipient's view" }
            h1 { (kind) }
            p.soft { "Read from " b { (name(source)) } " at " (time(now)) ". This page is not itself signed." }
        }
        main {
            (result_banner(report, &proved(report, "you trust"), "Check it again with the sender's key."))
            (reading(report))
        }
    };
    document(&format!("{} · {kind} · {source}", result(report).1), &body)
}

/// Draws the report of a check that was made in the reader's browser, as a part of a page.
pub fn of_check(report: &VerifyReport, source: &str) -> String {
    let part = html! {
        (result_banner(report, &proved(report, "you entered"), "Enter the sender's key to find out who did."))
        p.soft.left-out { "Read from " b { (name(source)) } "." }
        (reading(report))
    };
    part.into_string()
}

/// Draws the reason why nothing could be checked, as a part of a page.
pub fn of_failure(cause: &dyn Display) -> String {
    banner("bad", "Nothing was checked", &html! { p { (visible(&cause.to_string())) } }).into_string()
}

fn proved(report: &VerifyReport, whose: &str) -> String {
    match report.kind {
        Kind::Bundle => {
            format!("Each record below is in a log that is signed with a key that {whose}. The log may hold others.")
        }
        kind => format!("This {} is intact, and is signed with a key that {whose}.", kind.name()),
    }
}

/// Draws the checks and, unless one failed, what the evidence says.
fn reading(report: &VerifyReport) -> Markup {
    html! {
        @if let Some(history) = &report.facts.personal {
            (personal::history(report, history))
        } @else {
            (checks(report, &[]))
            @if report.ok() { (contents(report)) }
        }
    }
}

fn contents(report: &VerifyReport) -> Markup {
    let level = report.facts.level.as_ref().map(|proved| proved.level);
    let rows = labelled(&report.facts);
    if rows.is_empty() && report.facts.contents.is_empty() {
        return html! {};
    }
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
    if let Some(id) = facts.capsule.and_then(|capsule| capsule.id).filter(|_| facts.contents.is_empty()) {
        add("Record", &id);
    }
    if let Some(choice) = &facts.choice {
        add("Peer", &choice.peer);
        let act = match (choice.change, choice.until) {
            (Some(Change::Block), Some(until)) => format!("Blocked until {} UTC", minute(until)),
            (Some(Change::Block), None) => "Blocked until undone".into(),
            (Some(Change::Unblock), _) => "Unblocked".into(),
            (None, _) => "Contradicted again while it was blocked".into(),
        };
        add("What was done", &act);
        choice.verdicts.iter().for_each(|verdict| add("Cited verdict", verdict));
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
        add("Checkpoint", &anchor);
    }
    if let Some(bundle) = &facts.bundle {
        if let Some(digest) = &bundle.bundle_digest {
            add("Bundle digest", digest);
        }
        add("The draft's verdict", &format_args!("{} (it ignores keys, and wants a whole interval)", bundle.verdict));
    }
    if let Some(refusal) = &facts.refusal {
        add("Refused because", &in_words(refusal.reason.as_str()));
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
