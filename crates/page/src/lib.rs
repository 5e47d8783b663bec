//! `page`, and the page that `verify --html` writes.

mod checkpoints;
mod halo;
mod history;
mod parts;
mod personal;
mod recipient;

use std::path::PathBuf;

use clap::Args;
use hindlog_wire::Timestamp;
use maud::{Markup, html};
use parts::{document, left_out, name, section, tag, time, verification};
pub use recipient::of_report;

use super::destination::Destination;
use super::output::message;
use super::{Context, Exit, Outcome};
use crate::Node;
use crate::node::Overview;
use crate::verify::{Options, VerifyReport};
use crate::words::count;

const NOT_SHOWN: [&str; 3] = [
    "A count is not a rate or a score. The busiest peer collects the most verdicts of every kind.",
    "A verdict is its referee's word. A level comes from the agent's own account of its steps.",
    "The page itself proves nothing. Give others a history card, which they can check.",
];

/// Write the store's History as one self-contained web page, for the operator's eyes
///
/// It verifies the whole store first. The page names peers and agents, and holds no salt, secret key or payload.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog page -o history.html")]
pub struct Page {
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Page {
    pub fn run(self, context: &mut Context) -> Outcome {
        let (file, node) = (Destination::new(self.output)?, context.node()?);
        // Read first, so that the check covers all that is shown even while others write.
        let overview = node.overview();
        let report = node.verify(&Options::default())?;
        let overview = if report.ok() { Some(overview?) } else { None };
        let page = of_store(&node, &report, overview.as_ref(), context.now());
        file.write_private(page.as_bytes())?;

        let result = serde_json::json!({ "file": file.to_string(), "ok": report.ok() });
        context.results().result(&result, |out, _| {
            out.line(format_args!("Wrote {file}; it is private, as it names peers and agents"));
        });
        if !report.ok() {
            message("the store does not verify, so the page shows only that; run `hindlog verify`");
        }
        Ok(if report.ok() { Exit::Done } else { Exit::Failed })
    }
}

fn of_store(node: &Node, report: &VerifyReport, overview: Option<&Overview>, now: Timestamp) -> String {
    let own_name = &node.settings().name;
    let body = html! {
        header {
            p.eyebrow { "hindlog · History" }
            h1 { (name(own_name)) }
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
        footer { "Log " code { (name(&node.identity().log_id)) } ", public key " code { (node.identity().key) } }
    };
    document(&format!("History of {own_name}"), &body)
}

fn sections(overview: &Overview) -> Markup {
    let agents = html! {
        @for agent in &overview.agents.items { (halo::agent(agent)) }
        @if overview.agents.items.is_empty() { p.card.soft { "No agent has logged a HALO event." } }
        (left_out(overview.agents.left_out, "agent", "hindlog halo report AGENT"))
    };
    let records = count(overview.status.records, "record");
    html! {
        (section("peers", "Peers", "What the referees that this node asked said of each peer. Open a count to see its verdicts.", history::peers(overview)))
        .pair {
            (section("blocks", "Blocks and undos", &history::rule(overview), history::timeline(overview)))
            (section("checkpoints", "Checkpoints", &format!("The log holds {records}. A checkpoint signs all before it."), checkpoints::timeline(overview)))
        }
        (section("loop", "The loop", "The HALO channels that were observed, how often, and the level that follows.", agents))
    }
}
