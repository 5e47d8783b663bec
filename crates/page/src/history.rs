//! Counts, blocks and undos, each down to its verdicts.

use hindlog_history::Change;
use maud::{Markup, html};

use crate::parts::{id, left_out, name, tag, time};
use crate::view::{ChoiceView, Excerpt, Overview, PeerView, VerdictView};
use hindlog_verify::text::count;

pub fn peers(overview: &Overview) -> Markup {
    html! {
        .grid { @for each in &overview.peers.items { (peer(each)) } }
        @if overview.peers.items.is_empty() { p.card.soft { "No peer has been judged, blocked or asked for evidence." } }
        (left_out(overview.peers.left_out, "peer", "hindlog counts"))
    }
}

fn peer(peer: &PeerView) -> Markup {
    html! {
        .card {
            .head { h3 { (name(&peer.name)) } @if peer.is_blocked { (tag("bad", "Blocked")) } }
            @for (heading, listed) in &peer.verdicts {
                @if listed.total() == 0 {
                    p.row { (heading) span.count { "0" } }
                } @else {
                    details {
                        summary { (heading) span.count { (listed.total()) } }
                        (verdicts(listed, "hindlog counts PEER --verdicts"))
                    }
                }
            }
            @for (outcome, requests) in &peer.requests {
                p.row { "asked for evidence: " (outcome.replace('_', " ")) span.count { (count(requests, "request")) } }
            }
        }
    }
}

/// Lists verdicts, and names the command that shows those that are left out.
fn verdicts(listed: &Excerpt<VerdictView>, command: &str) -> Markup {
    html! {
        ul.verdicts { @for each in &listed.items { (verdict(each)) } }
        (left_out(listed.left_out, "verdict", command))
    }
}

fn verdict(verdict: &VerdictView) -> Markup {
    html! {
        li {
            "Verdict " (id(verdict.id)) " by " b { (name(&verdict.referee)) }
            @if let Some(at) = verdict.time { span { (time(at)) } }
            @for (record, position) in &verdict.judged {
                span {
                    "On record " (id(record))
                    @if let Some(position) = position { " at position " (position) } @else { ", which another log holds" }
                }
            }
            @if let Some(reason) = verdict.not_counted { span { "Not counted: " (reason.explanation()) } }
        }
    }
}

pub fn rule(overview: &Overview) -> String {
    let Some(rule) = &overview.rule else { return "The rule is off, so only the operator blocks.".into() };
    let contradictions = count(rule.after, "contradiction");
    let among = rule.of_last.map(|last| format!(" among its last {}", count(last, "verdict"))).unwrap_or_default();
    format!("The rule blocks a peer after {contradictions}{among} within {}.", rule.window)
}

pub fn timeline(overview: &Overview) -> Markup {
    html! {
        .card {
            ol.timeline { @for past in &overview.choices.items { (choice(past)) } }
            @if overview.choices.items.is_empty() { p.soft { "No peer was ever blocked." } }
            (left_out(overview.choices.left_out, "earlier record", "hindlog list"))
        }
    }
}

fn choice(past: &ChoiceView) -> Markup {
    let (tone, what) = match past.change {
        Some(Change::Block) => ("bad", "blocked"),
        Some(Change::Unblock) => ("good", "unblocked"),
        None => ("", "blocked already, and contradicted again"),
    };
    html! {
        li class=(tone) {
            p {
                b { @match &past.peer { Some(peer) => (name(peer)), None => "A peer whose salt is lost" } }
                " was " (what)
                @if let Some(until) = past.until { " until " (time(until)) }
            }
            p.soft { "By the " (past.by) " · " (time(past.time)) " · record " (id(past.record)) }
            @if past.verdicts.total() > 0 {
                details {
                    summary { (count(past.verdicts.total(), "verdict")) " behind it" }
                    (verdicts(&past.verdicts, "hindlog show RECORD"))
                }
            }
        }
    }
}
