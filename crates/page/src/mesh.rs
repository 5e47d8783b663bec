//! The page of a Mesh-LLM node's folder: its checks, and each count down to its verdicts.

use std::collections::BTreeMap;

use hindlog_history::{Bucket, Buckets, Period};
use hindlog_verify::mesh::{MeshHistory, MeshVerdict};
use hindlog_verify::text::visible;
use hindlog_wire::{Digest, Timestamp};
use maud::{Markup, html};

use crate::parts::{document, grouped, id, in_words, left_out, name, section, tag, time};
use crate::verdicts::bucket_tag;
use crate::verification::{checks, result, result_banner};
use crate::view::Excerpt;

const MOST_PEERS: usize = 200;
const MOST_VERDICTS_PER_COUNT: usize = 10;
const COMMAND: &str = "hindlog counts --mesh DIR --verdicts";
const NOT_SHOWN: [&str; 2] = [
    "A count is not a rate or a score. The busiest peer collects the most verdicts of every kind.",
    "A verdict is its referee's word.",
];

/// Draws what the referees of a Mesh-LLM node said of its peers. The page says that the folder `source` was read at `now`.
pub fn of_mesh(history: &MeshHistory, source: &str, now: Timestamp) -> String {
    let peers = Excerpt::of(history.peers(), MOST_PEERS);
    let counts = history.counts(peers.items, Period::default());
    let verdicts = history.by_id();
    let cards = html! {
        .grid.wide { @for (called, buckets) in &counts.peers { (peer(called, buckets, &verdicts)) } }
        @if counts.peers.is_empty() { p.card.soft { "No verdict is counted." } }
        (left_out(peers.left_out, "peer", COMMAND))
    };
    let explanation =
        "These are the plugin's own counts, so a verdict that does not verify stays in its count, and is marked.";
    let body = html! {
        header {
            p.eyebrow { "hindlog · Mesh-LLM" }
            h1 { "Verdicts about them" }
            p.soft { (tag("warn", "Private")) " Read from " b { (name(source)) } " at " (time(now)) "." }
        }
        main {
            (result_banner(&history.report, "The node's log and each counted verdict verify.", "Check it again with the node's key."))
            (checks(&history.report, &NOT_SHOWN))
            (section("peers", "Peers", explanation, cards))
        }
    };
    document(&format!("{} · Verdicts about them · {source}", result(&history.report).1), &body)
}

fn peer(called: &str, buckets: &Buckets, verdicts: &BTreeMap<Digest, &MeshVerdict>) -> Markup {
    let count = |bucket: Bucket| {
        let mut counted = Vec::from_iter(buckets[bucket].0.iter().rev().filter_map(|id| verdicts.get(id)));
        // A verdict that does not verify must not be among those that are left out.
        counted.sort_by_key(|verdict| verdict.fault.is_none());
        let unverified = counted.iter().filter(|verdict| verdict.fault.is_some()).count();
        let listed = Excerpt::of(counted, MOST_VERDICTS_PER_COUNT);
        let label = html! {
            (in_words(bucket.as_str()))
            @if unverified > 0 { (tag("bad", format_args!("{unverified} unverified"))) }
            span.count { (grouped(buckets[bucket].0.len() as u64)) }
        };
        html! {
            @if listed.items.is_empty() {
                p.row.closed { (label) }
            } @else {
                details {
                    summary { (label) }
                    ul.verdicts { @for each in &listed.items { li { (verdict(each)) } } }
                    (left_out(listed.left_out, "verdict", COMMAND))
                }
            }
        }
    };
    html! { .card { .head { h3 { (name(called)) } } @for &bucket in Bucket::ALL { (count(bucket)) } } }
}

fn verdict(verdict: &MeshVerdict) -> Markup {
    html! {
        @if let Some(fault) = &verdict.fault { p { (tag("bad", "Unverified")) " " (visible(&fault.to_string())) } }
        @for half in &verdict.judged {
            p {
                (bucket_tag(half.counted_as)) " " b { (name(&half.peer)) } " on its half " (id(half.record))
                @if half.held.is_none() { ", of which the node keeps no copy" }
            }
        }
        p.soft {
            "Verdict " (id(verdict.verdict_capsule_id)) " by " (name(&verdict.referee))
            @if verdict.fault.is_none() && !verdict.referee_key_known { ", whose key was not given" }
            @if let Some(at) = verdict.time { " · " (time(at)) }
        }
    }
}
