//! The view of whoever was handed a card, a personal History, a level proof or a ledger.

use hindlog_halo_analysis::Level;
use hindlog_wire::Timestamp;
use maud::{Markup, html};
use serde_json::Value;

use super::halo::ladder;
use super::parts::{document, name, section, time, verification};
use super::personal;
use crate::verify::VerifyReport;

/// The report's facts that are shown, with their labels.
const FACTS: [(&str, &str); 11] = [
    ("agent", "Agent"),
    ("log_id", "Log"),
    ("records", "Records"),
    ("uncovered", "Not covered"),
    ("leaves", "Leaves, with padding"),
    ("checkpoints", "Checkpoints"),
    ("anchor", "Anchor"),
    ("continuity", "Since the earlier one"),
    ("reason", "Refused because"),
    ("issued_at", "Answered"),
    ("events", "Events"),
];

/// The page of any verification.
pub fn of_report(report: &VerifyReport, now: Timestamp) -> String {
    let title = format!("{}{}", report.subject[..1].to_uppercase(), &report.subject[1..]);
    let body = html! {
        header {
            p.eyebrow { "hindlog · The recipient's view" }
            h1 { (title) }
            p.soft { "Checked " (time(now)) ". This page is a reading of the file, and is not itself signed." }
        }
        main {
            @if let Some(history) = &report.personal {
                (personal::history(report, history))
            } @else {
                (verification(report, &[]))
                @if report.ok() { (contents(report)) }
            }
        }
    };
    document(&title, &body)
}

fn contents(report: &VerifyReport) -> Markup {
    let level =
        report.facts.get("level").and_then(|said| Level::ALL.into_iter().find(|l| serde_json::json!(l) == *said));
    let facts = html! {
        .card.halo[level.is_some()] {
            dl.facts {
                @for (key, label) in FACTS {
                    @if let Some(value) = report.facts.get(key).filter(|value| !value.is_null()) {
                        dt { (label) } dd { (name(&text(value))) }
                    }
                }
            }
            @if level.is_some() { (ladder(level, |_| "not proved")) }
        }
    };
    let caveat = if report.complete() {
        "Read from the signed bytes."
    } else {
        "Unconfirmed, as the checks above are not whole."
    };
    section("contents", "What it says", caveat, facts)
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
