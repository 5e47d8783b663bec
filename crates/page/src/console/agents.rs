//! The agents, one agent's loop, and the events behind one channel.

use std::sync::Arc;

use hindlog_halo_analysis::{Channel, Report};
use hindlog_verify::text::count;
use maud::{Markup, html};

use super::{Frame, heading};
use crate::medium::Medium::Console;
use crate::parts::{grouped, name, tag};
use crate::view::{EventView, Excerpt, Newest};
use crate::{halo, payload};

/// An agent that has HALO events.
#[derive(Clone, Debug)]
pub struct AgentRow {
    /// The agent's name.
    pub name: String,
    /// The number of its events.
    pub events: u64,
    /// The agent's report. That of a long trace is made in the background, so it may be some seconds old, or not ready.
    /// An error says why the report cannot be made.
    pub report: Option<Result<Arc<Report>, String>>,
}

const EXPLANATION: &str = "A level comes from the agent's own account of its steps, and is not a score.";

/// Draws one page of the agents.
pub fn agents(frame: &Frame<'_>, listed: &Excerpt<AgentRow>) -> String {
    let view = html! {
        (heading(html! { "Agents" }, html! { "In order of name. " (EXPLANATION) }))
        @if listed.items.is_empty() {
            p.card.soft { "No agent has logged a HALO event." }
        } @else {
            table.card {
                thead { tr { th { "Agent" } th { "HALO level" } th.number { "Events" } } }
                tbody {
                    @for agent in &listed.items {
                        tr {
                            th scope="row" { (link(&agent.name)) }
                            td {
                                @match &agent.report {
                                    Some(Ok(report)) => (halo::level(report)),
                                    Some(Err(_)) => (tag("bad", "Cannot be analysed")),
                                    None => (tag("", "Being analysed")),
                                }
                            }
                            td.number data-label="Events" { (grouped(agent.events)) }
                        }
                    }
                }
            }
        }
        (frame.further("agents", listed, listed.items.last().map(|last| &*last.name)))
    };
    frame.page("agents", "Agents", &view)
}

fn link(agent: &str) -> Markup {
    Console.link("agent", &[("name", &agent)], name(agent))
}

/// Draws one agent's loop, and what its next level needs.
pub fn agent(frame: &Frame<'_>, agent: &AgentRow) -> String {
    let records = Console.link("records", &[("agent", &agent.name)], html! { "Its records" });
    let view = html! {
        (heading(html! { "The loop" }, html! { (EXPLANATION) " " (records) }))
        @match &agent.report {
            Some(Ok(report)) => (halo::agent(Console, report)),
            Some(Err(cause)) => p.card { "The events of " b { (name(&agent.name)) } " cannot be analysed: " (name(cause)) },
            None => p.card { "The " (count(grouped(agent.events), "event")) " of " b { (name(&agent.name)) } " are being analysed. That takes a few seconds." },
        }
    };
    frame.page("agents", &agent.name, &view)
}

/// Draws one page of a channel's links. Each pair is an event, and the later event that drew on it.
pub fn channel(frame: &Frame<'_>, agent: &str, channel: Channel, links: &Newest<[EventView; 2]>) -> String {
    let title = halo::channel_name(channel);
    let view = html! {
        (heading(html! { (title) }, html! { "Events of " b { (link(agent)) } ", each beside the later one that drew on it. The newest is first." }))
        @for [used, user] in &links.items { .card.link { div { (event(used)) } div { (event(user)) } } }
        @if links.items.is_empty() { p.card.soft { "These events have no such link." } }
        (frame.older("channel", links.more_before))
    };
    frame.page("agents", &format!("{title} · {agent}"), &view)
}

pub(super) fn event(event: &EventView) -> Markup {
    html! {
        p.soft {
            (tag("lit", event.kind)) " " (halo::event(Console, event.id))
            @if !event.session.is_empty() { " in session " (name(&event.session)) }
            @if !event.uses.is_empty() { " · uses" @for used in &event.uses { " " (halo::event(Console, *used)) } }
        }
        blockquote { (payload::text(&event.summary)) }
    }
}
