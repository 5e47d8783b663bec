//! Verdicts, each with its ruling and the records that it judged.

use hindlog_history::{Bucket, Heading};
use maud::{Markup, html};

use crate::medium::Medium;
use crate::parts::{id, in_words, name, tag, time};
use crate::payload;
use crate::view::{JudgedView, VerdictView};

/// The longest payload that is shown whole beside a verdict.
const PAYLOAD_BYTES: usize = 4 << 10;

/// The class that gives a heading its colour.
pub fn tone(heading: Heading) -> &'static str {
    match heading {
        Heading::Corroborated => "lit",
        Heading::Contradicted => "bad",
        _ => "plain",
    }
}

pub fn bucket_tag(bucket: Bucket) -> Markup {
    tag(tone(bucket.into()), in_words(bucket.as_str()))
}

pub fn list(medium: Medium, verdicts: &[VerdictView]) -> Markup {
    html! { ul.verdicts { @for each in verdicts { li { (verdict(medium, each)) } } } }
}

fn verdict(medium: Medium, verdict: &VerdictView) -> Markup {
    html! {
        @for each in &verdict.judged { (judged(medium, each, &verdict.ruling)) }
        p.soft {
            "Verdict " (medium.record(verdict.id)) " by " b { (name(&verdict.referee)) }
            @if let Some(grader) = &verdict.grader { ", graded by " (name(grader)) }
            @if let Some(at) = verdict.time { " · " (time(at)) }
        }
        @if let Some(reason) = verdict.not_counted {
            p { (tag("warn", "Not counted")) " because " (reason.explanation()) }
        }
        @if let Some(reason) = medium.erasable(&verdict.retracted_because) { blockquote { (payload::text(reason)) } }
        @if let Some(note) = medium.erasable(&verdict.note) { blockquote aria-label="Note" { (payload::text(note)) } }
        @for each in verdict.judged.iter().filter(|_| medium == Medium::Console) {
            @if each.payloads.input.is_some() || each.payloads.output.is_some() {
                @if verdict.judged.len() > 1 { h4.left-out { (name(&each.peer)) } }
                @let rest = html! { "The record " (medium.record(each.record)) " has the rest." };
                .exchange.brief { (payload::both(&each.payloads, PAYLOAD_BYTES, &rest)) }
            }
        }
    }
}

fn judged(medium: Medium, judged: &JudgedView, ruling: &str) -> Markup {
    html! {
        p {
            @match judged.bucket { Some(known) => (bucket_tag(known)), None => (name(ruling)) }
            " " b { (medium.peer(&judged.peer)) } " on record "
            @match judged.position {
                Some(position) => { (medium.record(judged.record)) " at position " (position) },
                None => { (id(judged.record)) ", which another log holds" },
            }
        }
    }
}
