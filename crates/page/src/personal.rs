//! A personal History. What is not established stands before any count (profile §6.3).

use hindlog_evidence_request::personal::{Acceptance, CAVEATS, Deal, LIMITS, Verification};
use maud::{Markup, html};

use crate::parts::{left_out, name, section, time, verification};
use hindlog_verify::VerifyReport;
use hindlog_verify::text::visible;

const DEALS: usize = 200;
const STEPS: usize = 25;

pub fn history(report: &VerifyReport, history: &Verification) -> Markup {
    let selection = html! {
        .card {
            dl.facts {
                dt { "Recipient" }
                dd { @match &history.recipient { Some(recipient) => (name(recipient)), None => "none named" } }
                @for key in &history.holder_keys { dt { "Holder's key" } dd { code { (key) } } }
            }
        }
        @if let (Acceptance::Accepted(deals), Some(counts)) = (&history.acceptance, history.counts()) {
            .card {
                .head { h3 { "Selected deals" } span.count { (deals.len()) } }
                @for (state, number) in counts { p.row { (state) span.count { (number) } } }
            }
            .grid.left-out { @for each in deals.iter().take(DEALS) { (deal(each)) } }
            (left_out(deals.len().saturating_sub(DEALS), "deal", "hindlog verify FILE"))
        }
    };
    let limits = html! {
        .card.aside { ul { @for limit in LIMITS { li { (limit) } } } }
        details.left-out {
            summary { "Every check, as the command prints it" }
            pre { @for line in history.checks().to_string().lines() { (visible(line)) "\n" } }
        }
    };
    html! {
        (verification(report, &CAVEATS))
        (section("deals", "Deals", "Check that the recipient is you. Counts are shown only under a trusted key.", selection))
        (section("limits", "Limits", "They hold for every History at this level.", limits))
    }
}

fn deal(deal: &Deal) -> Markup {
    html! {
        .card {
            h3 { code { (name(&deal.reference)) } }
            p.soft { (deal.state) }
            ol.timeline.left-out {
                @for step in deal.steps.iter().take(STEPS) {
                    li {
                        p { b { (step.record_type.as_str().replace('_', " ")) } }
                        @for (what, at) in [("Committed", step.committed_at), ("Claimed", step.event_time_claim)] {
                            p.soft { (what) ": " @match at { Some(at) => (time(at)), None => "not given" } }
                        }
                        p.soft { "Holder's label: " (step.epistemic_type.map_or("not given", |label| label.as_str())) }
                    }
                }
            }
            (left_out(deal.steps.len().saturating_sub(STEPS), "step", "hindlog verify FILE"))
        }
    }
}
