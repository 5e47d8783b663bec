//! A peer's verdicts over time, with its blocks and undos. Each bucket has a lane of its own, so none is set against
//! another.

use std::fmt::Write;

use hindlog_history::{Bucket, Heading};
use hindlog_verify::text::count;
use hindlog_wire::Timestamp;
use maud::{Markup, html};

use crate::parts::minute;
use crate::verdicts::tone;
use crate::view::{BlockState, BlockedPeriod, Chart, ChartRange};

/// The height of a lane in the units of its paths.
const LANE_UNITS: u64 = 100;
/// A lane's scale is at least this share of the tallest bar of any lane, and at least this many verdicts. Without that
/// floor, a healthy peer's one contradiction would fill its lane.
const SCALE_FLOOR: u64 = 5;

/// Says how far a range reaches, and what one bar stands for.
pub fn words(range: ChartRange) -> (&'static str, &'static str) {
    match range {
        ChartRange::TwoHours => ("2 hours", "a minute"),
        ChartRange::ThreeDays => ("3 days", "an hour"),
        ChartRange::SixtyDays => ("60 days", "a day"),
        ChartRange::Year => ("365 days", "a day"),
    }
}

/// Draws the contradictions above the corroborations, without labels.
pub fn small(chart: &Chart) -> Markup {
    html! {
        svg.chart.small height="44" role="img" aria-label=(description(chart)) {
            (periods(chart, 0))
            (lane(chart, Heading::Contradicted, 4, 24))
            (lane(chart, Heading::Corroborated, 31, 13))
            (marks(chart, 0))
        }
    }
}

/// Explains the colours and marks.
pub fn legend(range: ChartRange) -> Markup {
    let (reach, each) = words(range);
    html! {
        ul.legend {
            li { "The last " (reach) ", with a bar " (each) ":" }
            li.bad { "contradicted" } li.lit { "corroborated" } li.blocked { "blocked" } li.undone { "undone" }
        }
    }
}

pub fn description(chart: &Chart) -> String {
    let sum = |heading| chart.bars.iter().map(|bar| bar.tally[heading]).sum::<u64>();
    format!(
        "In the last {}: {} contradicted, {} corroborated and {}",
        words(chart.range).0,
        sum(Heading::Contradicted),
        sum(Heading::Corroborated),
        count(chart.blocks.len(), "block")
    )
}

pub fn tallest(chart: &Chart, heading: Heading) -> u64 {
    chart.bars.iter().map(|bar| bar.tally[heading]).max().unwrap_or(0)
}

/// The number of verdicts that fills a lane.
pub fn scale(chart: &Chart, heading: Heading) -> u64 {
    let tallest_of_all = Bucket::ALL.iter().map(|bucket| tallest(chart, (*bucket).into())).max().unwrap_or(0);
    tallest(chart, heading).max(tallest_of_all.div_ceil(SCALE_FLOOR)).max(SCALE_FLOOR)
}

/// Draws one heading's bars, `top` pixels down.
pub fn lane(chart: &Chart, heading: Heading, top: usize, height: usize) -> Markup {
    let scale = scale(chart, heading);
    let mut outline = String::new();
    for (place, bar) in chart.bars.iter().enumerate().filter(|(_, bar)| bar.tally[heading] > 0) {
        // Even one verdict among thousands must be seen.
        let units = (bar.tally[heading].saturating_mul(LANE_UNITS) / scale).max(3);
        let _ = write!(outline, "M{place}.1 {LANE_UNITS}v-{units}h.8v{units}z");
    }
    html! {
        line.base x1="0" x2="100%" y1=(top + height) y2=(top + height) {}
        svg y=(top) height=(height) viewBox={ "0 0 " (chart.bars.len()) " " (LANE_UNITS) } preserveAspectRatio="none" {
            path class=(tone(heading)) d=(outline) {}
        }
    }
}

/// Returns how far along the chart a time is, in percent.
pub fn along(chart: &Chart, time: Timestamp) -> f64 {
    let whole = chart.range.step() * chart.range.bars() as i64;
    (100.0 * (time.unix() - chart.start.unix()) as f64 / whole as f64).clamp(0.0, 100.0)
}

pub fn percent(share: f64) -> String {
    format!("{share:.2}%")
}

/// Shades the times at which the peer was blocked, from `top` pixels down.
pub fn periods(chart: &Chart, top: usize) -> Markup {
    html! {
        @for BlockedPeriod { since, state } in &chart.blocks {
            @let from = along(chart, *since);
            @let to = state.end().map_or(100.0, |end| along(chart, end));
            rect.blocked x=(percent(from)) y=(top) width=(percent((to - from).max(0.2))) height="100%" {}
        }
    }
}

/// Marks each block with a triangle and each undo with a dot, `top` pixels down.
pub fn marks(chart: &Chart, top: usize) -> Markup {
    html! {
        @for BlockedPeriod { since, state } in &chart.blocks {
            @if *since >= chart.start {
                svg.mark x=(percent(along(chart, *since))) y=(top) {
                    path.block d="M-4.5 -4h9L0 4z" { title { "Blocked at " (minute(*since)) " UTC" } }
                }
            }
            @if let BlockState::Undone(at) = state {
                circle.undo cx=(percent(along(chart, *at))) cy=(top + 7) r="4.5" { title { "Undone at " (minute(*at)) " UTC" } }
            }
        }
    }
}
