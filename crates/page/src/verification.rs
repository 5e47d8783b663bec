//! The result of a verification: a banner that cannot be missed, and then each check and finding.

use hindlog_capsule::class1::Severity;
use hindlog_verify::text::visible;
use hindlog_verify::{FindingRow, Missing, Status, VerifyReport};
use maud::{Markup, html};

use crate::parts::{in_words, left_out, tag};

/// How many failed checks the banner repeats.
const FAILURES_SHOWN: usize = 3;

/// Returns the tone of a report, and its result in a word.
pub fn result(report: &VerifyReport) -> (&'static str, &'static str) {
    match (report.ok(), report.complete()) {
        (false, _) => ("bad", "Failed"),
        (true, false) => ("warn", "Incomplete"),
        (true, true) => ("good", "Verified"),
    }
}

pub fn banner(tone: &str, result: &str, explanation: &Markup) -> Markup {
    html! { div #verdict class={ "banner " (tone) } role="status" { h2 { (result) } (explanation) } }
}

/// Gives a report's result. `proved` says what a complete one shows, and `key_advice` how to supply a missing key.
pub fn result_banner(report: &VerifyReport, proved: &str, key_advice: &str) -> Markup {
    let with = |status| report.checks.iter().filter(move |check| check.status == status);
    let kind = report.kind.name();
    let first_fault = report.findings.iter().find(|finding| finding.severity == Severity::Error);
    let explanation = html! {
        @if !report.ok() {
            p { "Do not rely on anything in this " (kind) "." }
            @for check in with(Status::Failed).take(FAILURES_SHOWN) {
                p { b { (in_words(check.name.as_str())) ": " } (visible(&check.detail)) }
            }
            @if let Some(place) = first_fault.filter(|fault| fault.file.is_some()).and_then(|fault| fault.place()) {
                p { b { "The first fault: " } (visible(&place)) }
            }
        } @else if report.complete() {
            p { (proved) }
        } @else {
            @for check in with(Status::Incomplete) {
                @if check.missing == Some(Missing::Key) {
                    p { "Nothing in this " (kind) " fails, but anyone could have made it. " (key_advice) }
                } @else {
                    p { b { (in_words(check.name.as_str())) ": " } (visible(&check.detail)) }
                }
            }
        }
    };
    let (tone, result) = result(report);
    banner(tone, result, &explanation)
}

/// Lists the checks, beside the things that they do not show.
pub fn checks(report: &VerifyReport, not_shown: &[&str]) -> Markup {
    let severities =
        [(Severity::Error, "bad", "error"), (Severity::Warning, "warn", "warning"), (Severity::Info, "", "remark")];
    let findings = severities.map(|(severity, tone, noun)| (tone, noun, report.finding_rows(severity)));
    html! {
        section #verified .split {
            .card {
                .head { h2 { "What was checked" } }
                ul.checks {
                    @for check in &report.checks {
                        li { (status(check.status)) b { (check.name) } span { (visible(&check.detail)) } }
                    }
                    @for (tone, noun, (rows, _)) in &findings {
                        @for row in rows { li.finding { (tag(tone, noun)) (finding(row)) } }
                    }
                }
                @for (_, noun, (_, more)) in &findings { (left_out(*more, noun, "hindlog --json verify")) }
            }
            .card.aside {
                h2 { "What this does not show" }
                ul { li { "It does not show " (report.kind.does_not_show()) "." } @for limit in not_shown { li { (limit) } } }
            }
        }
    }
}

fn finding(row: &FindingRow<'_>) -> Markup {
    html! {
        span {
            @if let Some(place) = row.first.place() { b { (visible(&place)) } br; }
            (visible(&row.first.detail))
            @if let Some(remainder) = row.remainder() { br; span.soft { (visible(&remainder)) } }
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
