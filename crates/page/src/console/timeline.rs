//! The large chart of one peer, with labels, and with bars that open.

use hindlog_history::{Bucket, Heading};
use maud::{Markup, html};

use super::address;
use crate::chart::{along, description, lane, marks, percent, periods, scale, tallest, words};
use crate::parts::{grouped, in_words, minute};
use crate::view::{ChartRange, PeerRow};

/// Heights in pixels.
const MARKS: usize = 18;
const LABEL: usize = 26;
const TALL_LANE: usize = 96;
const LOW_LANE: usize = 48;
const TICKS: usize = 4;

pub(super) fn chart(PeerRow { name, chart, .. }: &PeerRow) -> Markup {
    let mut lanes = Vec::new();
    let mut bottom = MARKS;
    for bucket in [Bucket::Contradicted, Bucket::Corroborated, Bucket::Inconclusive, Bucket::NotComparable] {
        let heading = Heading::from(bucket);
        let height = match bucket {
            Bucket::Contradicted => TALL_LANE,
            _ if bucket == Bucket::Corroborated || tallest(chart, heading) > 0 => LOW_LANE,
            _ => continue,
        };
        lanes.push((heading, bottom + LABEL, height));
        bottom += LABEL + height;
    }
    let start_of = |bar: usize| chart.start.saturating_add_seconds(bar as i64 * chart.range.step());
    let bar_name = |bar| {
        let start = minute(start_of(bar));
        if chart.range.step() == ChartRange::Year.step() { start.replace(" 00:00", "") } else { start + " UTC" }
    };
    let bar_width = percent(100.0 / chart.bars.len() as f64);
    html! {
        svg.chart.large height=(bottom) role="group" aria-label=(description(chart)) {
            svg height=(bottom) { (periods(chart, 6)) }
            @for &(heading, top, height) in &lanes {
                text.lane y=(top - 8) { (in_words(heading.as_str())) }
                text x="100%" y=(top - 8) text-anchor="end" { (grouped(scale(chart, heading))) " " (words(chart.range).1) }
                line.scale x1="0" x2="100%" y1=(top) y2=(top) {}
                (lane(chart, heading, top, height))
                @for (place, bar) in chart.bars.iter().enumerate().filter(|(_, bar)| bar.tally[heading] > 0) {
                    a tabindex="-1" href=(address("verdicts", &[("peer", name), ("under", &heading), ("before", &(bar.last + 1))])) {
                        rect.hit x=(percent(along(chart, start_of(place)))) y=(top) width=(bar_width) height=(height) {
                            title { (bar_name(place)) ": " (grouped(bar.tally[heading])) " " (heading.as_str().replace('_', " ")) }
                        }
                    }
                }
            }
            (marks(chart, 6))
        }
        ol.axis aria-hidden="true" {
            @for tick in 0..TICKS { li { (axis_label(chart.range, &minute(start_of(tick * chart.bars.len() / TICKS)))) } }
        }
    }
}

/// Keeps those parts of `2027-01-04 12:00` that differ along the axis.
fn axis_label(range: ChartRange, time: &str) -> &str {
    let part = match range {
        ChartRange::TwoHours => 11..16,
        ChartRange::ThreeDays => 5..16,
        ChartRange::SixtyDays | ChartRange::Year => 0..10,
    };
    time.get(part).unwrap_or(time)
}
