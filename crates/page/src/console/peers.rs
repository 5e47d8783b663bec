//! The table of peers, one peer, and the verdicts behind one count.

use hindlog_history::{Bucket, Heading};
use maud::{Markup, html};

use super::{Frame, address, forms, heading, timeline};
use crate::medium::Medium::Console;
use crate::parts::{grouped, in_words, name, tag};
use crate::peers::{assessment, counts, verdicts_address};
use crate::view::{ChartRange, ChoiceView, Excerpt, Newest, PeerRow, PeerView, VerdictView};
use crate::{blocks, chart};

/// Draws one page of the peers whose names hold the parameter `search`.
pub fn peers(frame: &Frame<'_>, listed: &Excerpt<PeerRow>, range: ChartRange) -> String {
    let search = frame.parameter("search");
    let view = html! {
        (heading(html! { "Peers" }, html! { "In order of name. A count is not a rate or a score: the busiest peer collects the most verdicts of every kind." }))
        .tools {
            form #search.inline role="search" action=(address("peers", &[])) {
                input type="search" name="search" value=[search] placeholder="Part of a name" aria-label="Part of a name";
                @if let Some(range) = frame.parameter("range") { input type="hidden" name="range" value=(range); }
                button.quiet { "Search" }
            }
            (ranges(frame, "peers", range))
        }
        @if listed.items.is_empty() {
            p.card.soft { @if search.is_some() { "No peer has such a name." } @else { "No record names a peer yet." } }
        } @else {
            (chart::legend(range))
            table.card.peers {
                thead {
                    tr {
                        th { "Peer" } th { "Over time" }
                        @for bucket in Bucket::ALL { th.number { (in_words(bucket.as_str())) } }
                    }
                }
                tbody { @for each in &listed.items { (row(each)) } }
            }
        }
        (frame.further("peers", listed, listed.items.last().map(|last| &*last.name)))
    };
    frame.page("peers", "Peers", &view)
}

fn row(peer: &PeerRow) -> Markup {
    html! {
        tr {
            th scope="row" { (Console.peer(&peer.name)) @if peer.is_blocked { " " (tag("bad", "Blocked")) } }
            td.wide { (chart::small(&peer.chart)) }
            @for &bucket in Bucket::ALL {
                td.number data-label=(in_words(bucket.as_str())) {
                    @match peer.tally[bucket.into()] {
                        0 => span.soft { "0" },
                        number => a href=(verdicts_address(&peer.name, bucket.into())) { (grouped(number)) },
                    }
                }
            }
        }
    }
}

fn ranges(frame: &Frame<'_>, view: &str, shown: ChartRange) -> Markup {
    html! {
        nav.choice aria-label="How far back" {
            @for range in ChartRange::ALL {
                a href=(frame.address_with(view, "range", Some(&range.as_str()))) aria-current=[(range == shown).then_some("true")] {
                    (chart::words(range).0)
                }
            }
        }
    }
}

/// Draws one peer, with its blocks in force and one page of its past blocks and undos.
pub fn peer(frame: &Frame<'_>, peer: &PeerView, in_force: &[ChoiceView], past: &Newest<ChoiceView>) -> String {
    let PeerRow { name: called, is_blocked, chart, .. } = &peer.row;
    let state = if *is_blocked { tag("bad", "Blocked") } else { tag("good", "Open") };
    let served = html! { a href=(address("records", &[("peer", called)])) { "The records that it served" } };
    let view = html! {
        (heading(name(called), html! { (state) " " (served) }))
        #chart.card {
            .head { h3 { "Verdicts over time" } (ranges(frame, "peer", chart.range)) }
            (timeline::chart(&peer.row))
            (chart::legend(chart.range))
        }
        #columns.split {
            div {
                @for block in in_force { (blocks::in_force(Console, block, &forms::unblock(frame, called))) }
                #past.card {
                    .head { h3 { "Blocks and undos" } }
                    (blocks::timeline(Console, &past.items))
                    (frame.older("peer", past.more_before))
                    @if !is_blocked { (forms::block(frame, peer)) }
                }
            }
            div { .card { .head { h3 { "All verdicts" } } (counts(Console, peer)) (assessment(peer)) } }
        }
    };
    frame.page("peers", called, &view)
}

/// Draws one page of the verdicts that one of a peer's counts stands for.
pub fn verdicts(frame: &Frame<'_>, peer: &str, under: Heading, listed: &Newest<VerdictView>) -> String {
    let title = in_words(under.as_str());
    let order =
        if frame.parameter("before").is_some() { ", from the chosen point back in time." } else { ", newest first." };
    let view = html! {
        (heading(html! { (title) }, html! { "Verdicts on " b { (Console.peer(peer)) } (order) }))
        .card {
            (crate::verdicts::list(Console, &listed.items))
            @if listed.items.is_empty() { p.soft { "There is no such verdict." } }
        }
        (frame.older("verdicts", listed.more_before))
    };
    frame.page("peers", &format!("{title} · {peer}"), &view)
}
