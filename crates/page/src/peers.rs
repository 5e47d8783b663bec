//! One peer's counts, each down to its verdicts, and what the rule makes of them.

use hindlog_history::Heading;
use hindlog_verify::text::count;
use maud::{Markup, html};

use crate::medium::{Medium, address};
use crate::parts::{grouped, in_words, left_out};
use crate::verdicts;
use crate::view::PeerView;

pub fn counts(medium: Medium, peer: &PeerView) -> Markup {
    let tally = &peer.row.tally;
    let is_apart = |heading| matches!(heading, Heading::IssuedForOthers | Heading::NotCounted);
    html! {
        @for &heading in Heading::ALL.iter().filter(|heading| !is_apart(**heading) || tally[**heading] > 0) {
            @let label = html! { (in_words(heading.as_str())) span.count { (grouped(tally[heading])) } };
            @if tally[heading] == 0 {
                p.row.closed { (label) }
            } @else if medium == Medium::Console {
                a.row.opens href=(verdicts_address(&peer.row.name, heading)) { (label) }
            } @else {
                @let newest = peer.verdicts.iter().find(|(listed, _)| *listed == heading).map_or(&[][..], |(_, newest)| newest);
                details {
                    summary { (label) }
                    (verdicts::list(medium, newest))
                    (left_out((tally[heading] as usize).saturating_sub(newest.len()), "verdict", "hindlog counts PEER --verdicts"))
                }
            }
        }
        @for (outcome, requests) in &peer.requests {
            p.row.closed { "Asked for evidence: " (outcome.replace('_', " ")) span.count { (count(requests, "request")) } }
        }
    }
}

pub fn verdicts_address(peer: &str, heading: Heading) -> String {
    address("verdicts", &[("peer", &peer), ("under", &heading)])
}

/// Says why the peer's contradictions do or do not meet today's rule.
pub fn assessment(peer: &PeerView) -> Markup {
    html! {
        @if let Some(assessment) = peer.assessment.as_ref().filter(|_| peer.row.tally[Heading::Contradicted] > 0) {
            p.soft.left-out {
                "Today's rule " (assessment) "."
                @if assessment.fires && peer.last_open_in.is_some() { " It holds back for the last open member of a pool." }
            }
        }
    }
}
