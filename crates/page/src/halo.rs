//! One agent's loop: the three modules with their channels, the ladder of levels, and the connected chain.

use hindlog_halo_analysis::{CellFinding, Channel, EventId, Evidence, Level, Report, Step};
use maud::{Markup, html};

use crate::medium::Medium;
use crate::parts::{grouped, in_words, name, tag};
use hindlog_verify::text::count;

/// A module's name and its centre in the drawing.
type Module = (&'static str, [f64; 2]);

const SENSING: Module = ("Sensing", [62.0, 262.0]);
const MEMORY: Module = ("Memory", [210.0, 54.0]);
const ACTION: Module = ("Action", [358.0, 262.0]);
const RADIUS: f64 = 48.0;

pub fn agent(medium: Medium, report: &Report) -> Markup {
    let unreached = |level| if report.finding(level).observed { "holds, above a gap" } else { "not observed" };
    html! {
        .card {
            .head { h3 { (name(&report.agent)) } (level(report)) }
            p.soft { (count(grouped(report.events), "event")) " in " (count(grouped(report.sessions), "session")) }
            .halo { (drawing(report)) (ladder(report.level, unreached)) }
            @if let Some(next) = &report.next_step {
                .next {
                    h4 { "What " (next.level) " needs" }
                    p { (with_code(&next.advice())) }
                    pre { (next.command()) }
                }
            }
            h4 { "Connected chain" }
            @if report.chain.is_empty() {
                p.soft.chain-gap { "Not observed: no outcome of an act leads through the agent's own revision to a later act." }
            } @else {
                ol.chain {
                    @for (role, id) in ["an act", "its outcome", "a revision", "a later act"].iter().zip(&report.chain) {
                        li { (event(medium, *id)) (role) }
                    }
                }
            }
            details open[medium == Medium::Console] {
                summary { "The events behind each channel and step" }
                dl.facts {
                    @for channel in Channel::ALL {
                        @let finding = report.finding(channel);
                        // Starting at the newest link saves the search for it.
                        @let before = finding.last.map_or(0, |last| last.id.number() + 1);
                        @let all = medium.link("channel", &[("agent", &report.agent), ("channel", &channel), ("before", &before)], html! { (count(grouped(finding.count), "link")) });
                        dt { (channel_name(channel)) } dd { (evidence(medium, finding, all)) }
                    }
                    @for step in Step::ALL {
                        @let finding = report.finding(step);
                        dt { (in_words(&step.to_string())) } dd { (evidence(medium, finding, html! { (count(grouped(finding.count), "time")) })) }
                    }
                }
            }
            @for note in &report.notes { p.soft.left-out { (note) } }
        }
    }
}

pub fn level(report: &Report) -> Markup {
    tag("lit", report.level.map_or("No level".into(), |level| format!("{level} {}", level.name())))
}

pub fn event(medium: Medium, id: EventId) -> Markup {
    medium.link("record", &[("event", &id)], html! { code { (id) } })
}

pub fn channel_name(channel: Channel) -> String {
    let ((from, _), (to, _)) = ends(channel);
    format!("{from} → {to}")
}

/// Shows the words between backticks as code.
fn with_code(text: &str) -> Markup {
    html! { @for (place, part) in text.split('`').enumerate() { @if place % 2 == 1 { code { (part) } } @else { (part) } } }
}

fn evidence(medium: Medium, finding: &CellFinding, all: Markup) -> Markup {
    let event = |id| event(medium, id);
    html! {
        @if finding.observed {
            (all) ": "
            @for (place, example) in finding.evidence.iter().enumerate() {
                @if place > 0 { ", " }
                @match *example {
                    Evidence::Event(id) => (event(id)),
                    Evidence::Link { used, user } => { (event(used)) "→" (event(user)) },
                    Evidence::Attribution { act, outcome, user } => { (event(act)) "⇠" (event(outcome)) "→" (event(user)) },
                }
            }
            @if finding.count > finding.evidence.len() as u64 { ", …" }
        } @else {
            span.soft { "not observed" }
        }
    }
}

fn ends(channel: Channel) -> (Module, Module) {
    match channel {
        Channel::SensingToAction => (SENSING, ACTION),
        Channel::SensingToMemory => (SENSING, MEMORY),
        Channel::MemoryToAction => (MEMORY, ACTION),
        Channel::ActionToSensing => (ACTION, SENSING),
        Channel::MemoryToSensing => (MEMORY, SENSING),
        Channel::ActionToMemory => (ACTION, MEMORY),
    }
}

/// The levels up to `reached` are lit, and `otherwise` labels the rest.
pub fn ladder(reached: Option<Level>, otherwise: impl Fn(Level) -> &'static str) -> Markup {
    html! {
        ol.ladder aria-label="Levels" {
            @for level in Level::ALL {
                li.lit[reached >= Some(level)].top[reached == Some(level)] {
                    b { (level) } (level.name())
                    span.count { @if reached >= Some(level) { "reached" } @else { (otherwise(level)) } }
                }
            }
        }
    }
}

fn drawing(report: &Report) -> Markup {
    let observed: Vec<_> =
        Channel::ALL.iter().filter(|c| report.finding(**c).observed).map(Channel::to_string).collect();
    let description =
        format!("Observed channels: {}", if observed.is_empty() { "none".into() } else { observed.join(", ") });
    html! {
        svg.loop viewBox="0 0 420 318" role="img" aria-label=(description) {
            @for channel in Channel::ALL { (arrow(channel, report)) }
            @for (label, [x, y]) in [SENSING, MEMORY, ACTION] {
                circle cx=(x) cy=(y) r=(RADIUS) {}
                text x=(x) y=(y) { (label) }
            }
        }
    }
}

/// Draws a channel's arrow. Each arrow is shifted to its left, so the two between a pair of modules lie side by side.
fn arrow(channel: Channel, report: &Report) -> Markup {
    let ((_, [x1, y1]), (_, [x2, y2])) = ends(channel);
    let angle = (y2 - y1).atan2(x2 - x1);
    // `hypot` would make the released command need glibc 2.35.
    let length = ((x2 - x1).powi(2) + (y2 - y1).powi(2)).sqrt();
    let start = (RADIUS + 8.0).round();
    let tip = (length - RADIUS - 6.0).round();
    let label = [(x1 + x2) / 2.0 + 30.0 * angle.sin(), (y1 + y2) / 2.0 - 26.0 * angle.cos()].map(f64::round);
    let finding = report.finding(channel);
    html! {
        g class=(if finding.observed { "lit" } else { "dim" }) {
            g transform=(format!("translate({x1} {y1}) rotate({:.1}) translate(0 -10)", angle.to_degrees())) {
                line x1=(start) y1="0" x2=(tip - 11.0) y2="0" {}
                path d=(format!("M{tip} 0l-13 -6.5v13z")) {}
            }
            @if finding.observed { text x=(label[0]) y=(label[1]) { (finding.count) } }
        }
    }
}
