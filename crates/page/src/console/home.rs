//! The first view, and the plain lists of blocks and deals.

use hindlog_verify::text::visible;
use maud::{Markup, html};

use super::{Frame, address, forms, heading};
use crate::medium::Medium::Console;
use crate::parts::{tag, time};
use crate::view::{ChoiceView, DealView, Excerpt, LastVerified, LogView, Newest, Routing};
use crate::{blocks, checkpoints, deals};

/// What the console opens with.
#[derive(Clone, Debug)]
pub struct Home {
    /// Everything that needs the operator's attention, each in a sentence.
    pub problems: Vec<String>,
    /// The number of blocks in force.
    pub blocked: usize,
    /// One page of those blocks, in order of the peer's name.
    pub blocks: Excerpt<ChoiceView>,
    /// The last blocks and undos.
    pub recent: Vec<ChoiceView>,
    /// The rule, the host and the pools.
    pub routing: Routing,
    /// The log's size and checkpoints.
    pub log: LogView,
    /// The last full verification on this machine.
    pub verified: Option<LastVerified>,
}

/// Draws what is blocked now, and what needs attention.
pub fn home(frame: &Frame<'_>, home: &Home) -> String {
    let title = match home.blocked {
        0 => "No peer is blocked".into(),
        1 => "1 peer is blocked".into(),
        blocked => format!("{blocked} peers are blocked"),
    };
    let failed_check = home.verified.filter(|verified| !verified.ok);
    let needs_attention = !home.problems.is_empty() || failed_check.is_some();
    let view = html! {
        (heading(html! { (title) }, html! { @if !needs_attention { "Nothing else needs attention." } }))
        @if needs_attention {
            #attention.banner.warn role="status" {
                h2 { "Needs attention" }
                ul {
                    @for problem in &home.problems { li { (visible(problem)) } }
                    @if let Some(failed) = failed_check {
                        li { "the store failed its verification of " (time(failed.time)) "; " code { "hindlog verify" } " says where" }
                    }
                }
            }
        }
        #columns.split {
            div {
                @for block in &home.blocks.items {
                    (blocks::in_force(Console, block, &forms::unblock(frame, block.peer.as_deref().unwrap_or_default())))
                }
                @if frame.parameter("after").is_some() || home.blocks.left_out > 0 {
                    (frame.further("", &home.blocks, home.blocks.items.last().and_then(|last| last.peer.as_deref())))
                }
                #recent.card {
                    .head { h3 { "Lately" } a.soft href=(address("blocks", &[])) { "All blocks and undos" } }
                    (blocks::timeline(Console, &home.recent))
                }
            }
            div { (blocks::routing(Console, &home.routing)) (log(home)) }
        }
    };
    frame.page("", &title, &view)
}

fn log(Home { log, verified, .. }: &Home) -> Markup {
    html! {
        #log.card {
            .head {
                h3 { "The log" }
                @match verified {
                    Some(LastVerified { ok: true, .. }) => {},
                    Some(_) => (tag("bad", "Failed")),
                    None => (tag("warn", "Not verified")),
                }
            }
            p {
                "It holds " a href=(address("records", &[])) { (checkpoints::records(log.records)) } ". "
                @match verified {
                    Some(last) => {
                        "It was last verified in full at " (time(last.time)) ", with " (checkpoints::records(last.records))
                        @if last.ok { ", and passed." } @else { ". That check, or a later one of the new records, failed." }
                    },
                    None => "It was never verified in full on this machine.",
                }
            }
            p.soft.spaced { "The console does not verify the store. Run " code { "hindlog verify" } " for that." }
            (checkpoints::timeline(log))
        }
    }
}

/// Draws one page of all blocks and undos.
pub fn blocks(frame: &Frame<'_>, choices: &Newest<ChoiceView>) -> String {
    let view = html! {
        (heading(html! { "Blocks and undos" }, html! { "Each is a sealed record. The newest is first." }))
        .card { (blocks::timeline(Console, &choices.items)) }
        (frame.older("blocks", choices.more_before))
    };
    frame.page("blocks", "Blocks and undos", &view)
}

/// Draws one page of the deals.
pub fn deals(frame: &Frame<'_>, listed: &Newest<DealView>) -> String {
    let view = html! {
        (heading(html! { "Deals" }, html! { "The deals whose steps this node records. The newest is first." }))
        (deals::list(Console, &listed.items))
        (frame.older("deals", listed.more_before))
    };
    frame.page("deals", "Deals", &view)
}
