//! What the operator's page and a recipient's page share. Every value is escaped by the template library.

use std::fmt::Display;

use hindlog_capsule::class1::Severity;
use hindlog_wire::Timestamp;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use hindlog_verify::text::count;
use hindlog_verify::text::visible;
use hindlog_verify::{Status, VerifyReport};

/// Longer names are cut, which keeps the page's size bounded.
const NAME_CHARACTERS: usize = 80;
const FINDINGS_SHOWN: usize = 20;

/// Wraps a body in a whole HTML file. Its content security policy forbids scripts and every load, whatever the page holds.
pub fn document(title: &str, body: &Markup) -> String {
    document_allowing(title, body, "")
}

/// Like [`document`], with `directives` appended to the content security policy.
pub fn document_allowing(title: &str, body: &Markup, directives: &str) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content={ "default-src 'none'; style-src 'unsafe-inline'; img-src data:" (directives) };
                link rel="icon" href="data:,";
                title { (visible(title)) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { (body) }
        }
    };
    page.into_string()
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

pub fn time(time: Timestamp) -> Markup {
    html! { time datetime=(time) { (time.to_string().get(..16).unwrap_or_default().replace('T', " ")) " UTC" } }
}

pub fn tag(tone: &str, text: impl Display) -> Markup {
    html! { span class={ "tag " (tone) } { (text) } }
}

/// Says how much of a list is not on the page, and which command has it.
pub fn left_out(number: usize, noun: &str, command: &str) -> Markup {
    html! { @if number > 0 { p.soft.left-out { "Left out: " (count(number, noun)) ". See " code { (command) } "." } } }
}

/// Lists the checks, beside the things that they do not show.
pub fn verification(report: &VerifyReport, not_shown: &[&str]) -> Markup {
    let (tone, verdict) = match (report.ok(), report.complete()) {
        (false, _) => ("bad", "Failed"),
        (true, false) => ("warn", "Incomplete"),
        (true, true) => ("good", "Verified"),
    };
    let faults: Vec<_> = report.findings.iter().filter(|finding| finding.severity == Severity::Error).collect();
    let warnings: Vec<_> = report.findings.iter().filter(|finding| finding.severity == Severity::Warning).collect();
    html! {
        section #verified .split {
            .card {
                .head { h2 { "What was verified" } (tag(tone, verdict)) }
                ul.checks {
                    @for check in &report.checks {
                        li { (status(check.status)) b { (check.name) } span { (visible(&check.detail)) } }
                    }
                    @for fault in faults.iter().take(FINDINGS_SHOWN).chain(warnings.iter().take(FINDINGS_SHOWN)) {
                        li {
                            (tag(if fault.severity == Severity::Error { "bad" } else { "warn" }, fault.severity.as_str()))
                            b { @if let Some(position) = fault.position { "position " (position) } }
                            span { (visible(&fault.detail)) }
                        }
                    }
                }
                (left_out(faults.len().saturating_sub(FINDINGS_SHOWN), "error", "hindlog --json verify"))
                (left_out(warnings.len().saturating_sub(FINDINGS_SHOWN), "warning", "hindlog --json verify"))
            }
            .card.aside {
                h2 { "What this does not show" }
                ul { li { "It does not show " (report.kind.does_not_show()) "." } @for limit in not_shown { li { (limit) } } }
            }
        }
    }
}

fn status(status: Status) -> Markup {
    let tone = match status {
        Status::Passed => "good",
        Status::Failed => "bad",
        Status::Incomplete => "warn",
        Status::NotChecked => "",
    };
    tag(tone, status)
}
