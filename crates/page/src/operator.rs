//! The operator's page of a whole store.

use hindlog_verify::VerifyReport;
use hindlog_verify::text::count;
use hindlog_wire::Timestamp;
use maud::{Markup, html};

use crate::parts::{document, left_out, name, section, tag, time, verification};
use crate::view::{Overview, Owner};
use crate::{checkpoints, halo, history};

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
                    a href="#peers" { "Peers" } a href="#blocks" { "Blocks" }
                    a href="#checkpoints" { "Checkpoints" } a href="#loop" { "The loop" }
                }
            }
        }
        main {
            (verification(report, &NOT_SHOWN))
            @match overview {
                Some(overview) => (sections(overview)),
                None => p.left-out { "Nothing else is shown of a store that does not verify." },
            }
        }
        footer { "Log " code { (name(owner.log_id)) } ", public key " code { (owner.key) } }
    };
    document(&format!("History of {}", owner.name), &body)
}

fn sections(overview: &Overview) -> Markup {
    let agents = html! {
        @for agent in &overview.agents.items { (halo::agent(agent)) }
        @if overview.agents.items.is_empty() { p.card.soft { "No agent has logged a HALO event." } }
        (left_out(overview.agents.left_out, "agent", "hindlog halo report AGENT"))
    };
    let records = count(overview.records, "record");
    html! {
        (section("peers", "Peers", "What the referees that this node asked said of each peer. Open a count to see its verdicts.", history::peers(overview)))
        .pair {
            (section("blocks", "Blocks and undos", &history::rule(overview), history::timeline(overview)))
            (section("checkpoints", "Checkpoints", &format!("The log holds {records}. A checkpoint signs all before it."), checkpoints::timeline(overview)))
        }
        (section("loop", "The loop", "The HALO channels that were observed, how often, and the level that follows.", agents))
    }
}
