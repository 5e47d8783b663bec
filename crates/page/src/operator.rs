//! The operator's page of a whole store, as one file.

use hindlog_verify::VerifyReport;
use hindlog_wire::Timestamp;
use maud::{Markup, html};

use crate::medium::Medium::File;
use crate::parts::{document, left_out, name, section, tag, time};
use crate::verification::{checks, result, result_banner};
use crate::view::{Overview, Owner, PeerView};
use crate::{blocks, chart, checkpoints, deals, halo, peers};

const NOT_SHOWN: [&str; 3] = [
    "A count is not a rate or a score. The busiest peer collects the most verdicts of every kind.",
    "A verdict is its referee's word. A level comes from the agent's own account of its steps.",
    "The page itself proves nothing. Give others a history card, which they can check.",
];

/// Draws a store's History under the report of its verification. Pass no overview for a store that does not verify.
pub fn of_store(owner: Owner<'_>, report: &VerifyReport, overview: Option<&Overview>, now: Timestamp) -> String {
    let body = html! {
        header {
            p.eyebrow { "hindlog · History" }
            h1 { (name(owner.name)) }
            p.soft { (tag("warn", "Private")) " The operator's view, which names peers and agents. Written " (time(now)) "." }
            @if overview.is_some() {
                nav aria-label="Sections" {
                    a href="#now" { "Blocked now" } a href="#peers" { "Peers" } a href="#blocks" { "Blocks" }
                    a href="#checkpoints" { "Checkpoints" } a href="#loop" { "The loop" } a href="#deals" { "Deals" }
                }
            }
        }
        main {
            (result_banner(report, "Every record and checkpoint of this store was checked.", ""))
            (checks(report, &NOT_SHOWN))
            @match overview {
                Some(overview) => (sections(overview)),
                None => p.left-out { "Nothing else is shown of a store that does not verify." },
            }
        }
        footer { "Log " code { (name(owner.log_id)) } ", public key " code { (owner.key) } }
    };
    document(&format!("{} · History of {}", result(report).1, owner.name), &body)
}

fn sections(overview: &Overview) -> Markup {
    let now = html! {
        .grid.wide { @for block in &overview.blocks { (blocks::in_force(File, block, &html! {})) } }
        @if overview.blocks.is_empty() { p.card { "No peer is blocked." } }
        (blocks::routing(File, &overview.routing))
    };
    let peers = html! {
        @match overview.peers.items.first() {
            Some(first) => (chart::legend(first.row.chart.range)),
            None => p.card.soft { "No peer has been judged, blocked or asked for evidence." },
        }
        .grid { @for each in &overview.peers.items { (peer(each)) } }
        (left_out(overview.peers.left_out, "peer", "hindlog counts"))
    };
    let choices = html! {
        .card {
            (blocks::timeline(File, &overview.choices.items))
            (left_out(overview.choices.left_out, "earlier record", "hindlog list"))
        }
    };
    let agents = html! {
        @for agent in &overview.agents.items { (halo::agent(File, agent)) }
        @if overview.agents.items.is_empty() { p.card.soft { "No agent has logged a HALO event." } }
        (left_out(overview.agents.left_out, "agent", "hindlog halo report AGENT"))
    };
    let deals = html! {
        (deals::list(File, &overview.deals.items))
        (left_out(overview.deals.left_out, "earlier deal", "hindlog deal list"))
    };
    let signed = html! {
        .card {
            (checkpoints::timeline(&overview.log))
            (left_out(overview.log.checkpoints.left_out, "earlier checkpoint", "hindlog export"))
        }
    };
    let size =
        format!("The log holds {}. A checkpoint signs all before it.", checkpoints::records(overview.log.records));
    html! {
        (section("now", "Blocked now", "Every block that was in force when this page was written, as the log has it.", now))
        (section("peers", "Peers", "What the referees that this node asked said of each peer. Open a count to see its verdicts.", peers))
        .pair {
            (section("blocks", "Blocks and undos", "Newest first, each with the rule as it then was.", choices))
            (section("checkpoints", "Checkpoints", &size, signed))
        }
        (section("loop", "The loop", "The HALO channels that were observed, how often, and the level that follows.", agents))
        (section("deals", "Deals", "The deals whose steps this node records, newest first.", deals))
    }
}

fn peer(peer: &PeerView) -> Markup {
    html! {
        .card {
            .head { h3 { (name(&peer.row.name)) } @if peer.row.is_blocked { (tag("bad", "Blocked")) } }
            (chart::small(&peer.row.chart))
            (peers::counts(File, peer))
            (peers::assessment(peer))
        }
    }
}
