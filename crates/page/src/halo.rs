//! One agent's loop: the three modules with their channels, the ladder of levels, and the connected chain.

use hindlog_halo_analysis::{Channel, Level, Report, Step};
use maud::{Markup, html};

use crate::parts::{name, tag};
use hindlog_verify::text::count;

/// A module's name and its centre in the drawing.
type Module = (&'static str, [f64; 2]);

const SENSING: Module = ("Sensing", [62.0, 262.0]);
const MEMORY: Module = ("Memory", [210.0, 54.0]);
const ACTION: Module = ("Action", [358.0, 262.0]);
const RADIUS: f64 = 48.0;

pub fn agent(report: &Report) -> Markup {
    let level = report.level.map_or("No level".into(), |level| format!("{level} {}", level.name()));
    let unreached = |level| if report.finding(level).observed { "holds, above a gap" } else { "not observed" };
    html! {
        .card {
            .head { h3 { (name(&report.agent)) } (tag("lit", level)) }
            p.soft { (count(report.events, "event")) " in " (count(report.sessions, "session")) }
            .halo { (drawing(report)) (ladder(report.level, unreached)) }
            h4 { "Connected chain" }
            @if report.chain.is_empty() {
                p.soft { "Not observed: no outcome of an act leads through the agent's own revision to a later act." }
            } @else {
                ol.chain {
                    @for (role, event) in ["an act", "its outcome", "a revision", "a later act"].iter().zip(&report.chain) {
                        li { code { (event) } (role) }
                    }
                }
            }
            details {
                summary { "The evidence for each channel and step" }
                dl.facts {
                    @for channel in Channel::ALL { dt { (channel) } dd { (evidence(report.finding(channel))) } }
                    @for step in Step::ALL { dt { (step) } dd { (evidence(report.finding(step))) } }
                }
            }
            @for note in &report.notes { p.soft { (note) } }
        }
    }
}

fn evidence(finding: &hindlog_halo_analysis::CellFinding) -> Markup {
    let examples: Vec<_> = finding.evidence.iter().map(ToString::to_string).collect();
    html! { @if finding.observed { code { (examples.join(", ")) } " of " (finding.count) } @else { "not observed" } }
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
    let ((_, [x1, y1]), (_, [x2, y2])) = match channel {
        Channel::SensingToAction => (SENSING, ACTION),
        Channel::SensingToMemory => (SENSING, MEMORY),
        Channel::MemoryToAction => (MEMORY, ACTION),
        Channel::ActionToSensing => (ACTION, SENSING),
        Channel::MemoryToSensing => (MEMORY, SENSING),
        Channel::ActionToMemory => (ACTION, MEMORY),
    };
    let angle = (y2 - y1).atan2(x2 - x1);
    let length = (x2 - x1).hypot(y2 - y1);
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
