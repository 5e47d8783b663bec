//! Counts, blocks and undos, each down to its verdicts.

use hindlog_history::Change;
use hindlog_wire::Digest;
use maud::{Markup, html};

use super::parts::{id, left_out, name, tag, time};
use crate::words::count;
use crate::{OpenedVerdict, Overview, PastChoice};

pub fn peers(overview: &Overview) -> Markup {
    html! {
        .grid { @for each in &overview.peers.items { (peer(overview, each)) } }
        @if overview.peers.items.is_empty() { p.card.soft { "No peer has been judged, blocked or asked for evidence." } }
        (left_out(overview.peers.left_out, "peer", "hindlog counts"))
    }
}

fn peer(overview: &Overview, peer: &str) -> Markup {
    html! {
        .card {
            .head { h3 { (name(peer)) } @if overview.blocks.contains_key(peer) { (tag("bad", "Blocked")) } }
            @for (heading, ids) in overview.verdicts_about(peer) {
                @if ids.is_empty() {
                    p.row { (heading) span.count { "0" } }
                } @else {
                    details {
                        summary { (heading) span.count { (ids.len()) } }
                        (verdicts(overview, ids.iter().rev(), "hindlog counts PEER --verdicts"))
                    }
                }
            }
            @for (outcome, requests) in overview.requests.get(peer).into_iter().flatten() {
                p.row { "asked for evidence: " (outcome.replace('_', " ")) span.count { (count(requests.len(), "request")) } }
            }
        }
    }
}

/// Those at the start of the list that were opened.
fn verdicts<'a>(overview: &Overview, ids: impl ExactSizeIterator<Item = &'a Digest>, command: &str) -> Markup {
    let all = ids.len();
    let opened: Vec<_> = ids.map_while(|id| overview.verdicts.get(id)).collect();
    html! {
        ul.verdicts { @for each in &opened { (verdict(each)) } }
        (left_out(all - opened.len(), "verdict", command))
    }
}

fn verdict(verdict: &OpenedVerdict) -> Markup {
    html! {
        li {
            "Verdict " (id(verdict.verdict_capsule_id)) " by " b { (name(&verdict.referee)) }
            @if let Some(at) = verdict.time { span { (time(at)) } }
            @for judged in &verdict.judged {
                span {
                    "On record " (id(judged.record))
                    @if let Some(seq) = judged.seq { " at position " (seq) } @else { ", which another log holds" }
                }
            }
            @if let Some(reason) = verdict.not_counted { span { "Not counted: " (reason.explanation()) } }
        }
    }
}

pub fn rule(overview: &Overview) -> String {
    overview.rule.as_ref().map_or("The rule is off, so only the operator blocks.".into(), |rule| {
        let (after, days) = (count(rule.after, "contradiction"), count(rule.window_days, "day"));
        format!("The rule blocks a peer after {after} within {days}.")
    })
}

pub fn timeline(overview: &Overview) -> Markup {
    html! {
        .card {
            ol.timeline { @for past in &overview.choices.items { (choice(overview, past)) } }
            @if overview.choices.items.is_empty() { p.soft { "No peer was ever blocked." } }
            (left_out(overview.choices.left_out, "earlier record", "hindlog list"))
        }
    }
}

fn choice(overview: &Overview, past: &PastChoice) -> Markup {
    let (tone, what) = match past.choice.change {
        Some(Change::Block) => ("bad", "blocked"),
        Some(Change::Unblock) => ("good", "unblocked"),
        None => ("", "blocked already, and contradicted again"),
    };
    html! {
        li class=(tone) {
            p {
                b { @match &past.opening { Some(opening) => (name(&opening.peer)), None => "A peer whose salt is lost" } }
                " was " (what)
                @if let Some(until) = past.choice.until { " until " (time(until)) }
            }
            p.soft { "By the " (past.by) " · " (time(past.time)) " · record " (id(past.record)) }
            @if let Some(cited) = past.opening.as_ref().map(|opening| &opening.verdicts).filter(|ids| !ids.is_empty()) {
                details {
                    summary { (count(cited.len(), "verdict")) " behind it" }
                    (verdicts(overview, cited.iter(), "hindlog show RECORD"))
                }
            }
        }
    }
}
