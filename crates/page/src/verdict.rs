//! The result that a page shows once it has checked its evidence in the reader's browser.

use std::fmt::Display;

use hindlog_verify::text::visible;
use hindlog_verify::{Kind, Missing, Status, VerifyReport};
use maud::{Markup, html};

use crate::recipient::reading;

/// How many failed checks the banner repeats.
const FAILURES_SHOWN: usize = 3;

/// Draws a report as a part of a page, under a banner that gives the result.
pub fn of_check(report: &VerifyReport) -> String {
    let with = |status| report.checks.iter().filter(move |check| check.status == status);
    let kind = report.kind.name();
    let banner = if !report.ok() {
        let failures = html! {
            p { "Do not rely on anything in this " (kind) "." }
            @for check in with(Status::Failed).take(FAILURES_SHOWN) { p { b { (check.name) ": " } (visible(&check.detail)) } }
        };
        banner("bad", "Failed", &failures)
    } else if report.complete() {
        let proved = html! {
            @if report.kind == Kind::Bundle {
                p { "Each record below is in a log that is signed with a key that you entered. The log may hold others." }
            } @else {
                p { "This " (kind) " is intact, and is signed with a key that you entered." }
            }
        };
        banner("good", "Verified", &proved)
    } else {
        let gaps = html! {
            @for check in with(Status::Incomplete) {
                @if check.missing == Some(Missing::Key) {
                    p { "Nothing in this " (kind) " fails, but anyone could have made it. Enter the sender's key to find out who did." }
                } @else {
                    p { b { (check.name) ": " } (visible(&check.detail)) }
                }
            }
        };
        banner("warn", "Incomplete", &gaps)
    };
    html! { (banner) (reading(report)) }.into_string()
}

/// Draws the reason why nothing could be checked, as a part of a page.
pub fn of_failure(cause: &dyn Display) -> String {
    banner("bad", "Nothing was checked", &html! { p { (visible(&cause.to_string())) } }).into_string()
}

pub(crate) fn banner(tone: &str, result: &str, explanation: &Markup) -> Markup {
    html! { div #verdict class={ "banner " (tone) } role="status" { h2 { (result) } (explanation) } }
}
