//! Blocks in force, the timeline of blocks and undos, and the rule.

use hindlog_history::Change;
use hindlog_verify::text::{count, visible};
use maud::{Markup, html};

use crate::medium::Medium;
use crate::parts::{left_out, name, tag, time};
use crate::view::{BlockState, ChoiceView, Routing};
use crate::{payload, verdicts};

/// Draws a block that holds, with `controls` at its foot.
pub fn in_force(medium: Medium, block: &ChoiceView, controls: &Markup) -> Markup {
    html! {
        article.card.failed id={ "block-" (block.position) } {
            .head { h3 { (peer(medium, block)) } (tag("bad", "Blocked")) }
            (facts(medium, block))
            (grounds(medium, block))
            (controls)
        }
    }
}

/// Says who made a choice, when, why and for how long.
pub fn facts(medium: Medium, choice: &ChoiceView) -> Markup {
    html! {
        dl.facts {
            dt { @if choice.state.is_some() { "Since" } @else { "When" } }
            dd { (time(choice.time)) ", " (author(choice)) }
            @if let Some(state) = choice.state {
                dt { "Until" }
                dd {
                    @match (state.end(), choice.until) {
                        (Some(end), _) => { (time(end)) " " (self::state(state)) },
                        (None, Some(until)) => (time(until)),
                        (None, None) => "someone undoes it",
                    }
                }
            }
            @if let Some(rule) = &choice.rule { dt { "The rule then" } dd { (visible(&rule.to_string())) } }
            @if let Some(reason) = medium.erasable(&choice.reason) { dt { "Reason" } dd { (payload::text(reason)) } }
            dt { "Record" } dd { (medium.record(choice.record)) }
        }
    }
}

pub fn timeline(medium: Medium, choices: &[ChoiceView]) -> Markup {
    html! {
        ol.timeline { @for past in choices { (choice(medium, past)) } }
        @if choices.is_empty() { p.soft { "There is no block and no undo." } }
    }
}

fn choice(medium: Medium, past: &ChoiceView) -> Markup {
    let (tone, what) = match (past.change, past.state) {
        (Some(Change::Block), Some(BlockState::InForce)) => ("bad", "blocked"),
        (Some(Change::Block), _) => ("ended", "blocked"),
        (Some(Change::Unblock), _) => ("good", "unblocked"),
        (None, _) => ("", "blocked already, and contradicted again"),
    };
    html! {
        li class=(tone) {
            p { b { (peer(medium, past)) } " was " (what) @if let Some(known) = past.state { " " (state(known)) } }
            p.soft {
                (time(past.time)) ", " (author(past))
                @if let Some(end) = past.state.and_then(BlockState::end).or(past.until) { ", until " (time(end)) }
                " · record " (medium.record(past.record))
            }
            @if let Some(reason) = medium.erasable(&past.reason) { blockquote { (payload::text(reason)) } }
            @if let Some(rule) = past.rule.as_ref().filter(|_| medium == Medium::File) {
                p.soft { "The rule then: " (visible(&rule.to_string())) }
            }
            (grounds(medium, past))
        }
    }
}

fn state(state: BlockState) -> Markup {
    match state {
        BlockState::InForce => tag("bad", "In force"),
        BlockState::Lapsed(_) => tag("", "Lapsed"),
        BlockState::Undone(_) => tag("", "Undone"),
        BlockState::Replaced(_) => tag("", "Replaced"),
    }
}

pub fn peer(medium: Medium, choice: &ChoiceView) -> Markup {
    html! { @match &choice.peer { Some(peer) => (medium.peer(peer)), None => "A peer whose salt is lost" } }
}

fn author(choice: &ChoiceView) -> String {
    if choice.by == "host" { "by someone on the host".into() } else { format!("by the {}", choice.by) }
}

/// The way from a choice to the verdicts that it cites.
fn grounds(medium: Medium, choice: &ChoiceView) -> Markup {
    let cited = html! { (count(choice.verdicts.total(), "verdict")) " behind it" };
    html! {
        @if choice.verdicts.total() > 0 {
            @if medium == Medium::Console {
                p.grounds { (medium.link("record", &[("id", &choice.record)], html! { "See the " (cited) })) }
            } @else if choice.verdicts.items.is_empty() {
                p.grounds.soft { (cited) ". See " code { "hindlog why PEER" } "." }
            } @else {
                details.grounds {
                    summary { (cited) }
                    (verdicts::list(medium, &choice.verdicts.items))
                    (left_out(choice.verdicts.left_out, "verdict", "hindlog why PEER"))
                }
            }
        }
    }
}

/// States today's rule with everything that keeps it from firing, and where blocks take effect.
pub fn routing(medium: Medium, routing: &Routing) -> Markup {
    html! {
        .card #rule {
            .head { h3 { "The rule today" } @if routing.rule.is_none() { (tag("", "Off")) } }
            @if let Some(rule) = &routing.rule {
                p { (visible(&rule.to_string())) }
                p.soft.left-out {
                    "A contradiction that led to a block is spent, and verdicts on work from before a block ended do not "
                    "feed the rule. The rule never blocks the last open member of a pool."
                }
            } @else {
                p { "Only the operator blocks." }
            }
            @if let Some(host) = &routing.host {
                p.soft.left-out {
                    "Blocks take effect on " code { (name(host)) } ". "
                    @match medium {
                        Medium::File => {
                            "That host was not consulted for this page, so a change that was made there is missing until "
                            code { "hindlog rule run" } " seals it."
                        },
                        Medium::Console => "This view reads the log, which the server compares with that host every few seconds.",
                    }
                }
            }
            ul.left-out[!routing.pools.items.is_empty()] {
                @for pool in &routing.pools.items {
                    li.row {
                        span {
                            "Pool " b { (name(&pool.name)) }
                            @if let Some(last) = &pool.held_back { " " (tag("warn", "Held back")) " for " (medium.peer(last)) }
                        }
                        span.count { (pool.open) " of " (pool.members) " open" }
                    }
                }
            }
            (left_out(routing.pools.left_out, "pool", "hindlog pool list"))
        }
    }
}
