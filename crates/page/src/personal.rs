//! A personal History. What is not established stands before any count (profile §6.3).

use hindlog_evidence_request::personal::{Acceptance, CAVEATS, Deal, DealState, LIMITS, StepKind, Verification};
use maud::{Markup, html};

use crate::parts::{in_words, left_out, name, section, tag, time};
use crate::verification::checks;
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
            .card.aside {
                dl.facts { @for (word, meaning) in history.glossary() { dt { (in_words(word)) } dd { (meaning) } } }
            }
            @let (shown, more) = failures_first(deals, DEALS, |deal| deal.state == DealState::Failed);
            .grid.left-out { @for each in shown { (deal(each)) } }
            (left_out(more, "deal", "hindlog verify FILE"))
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
        (checks(report, &CAVEATS))
        (section("deals", "Deals", "Check that the recipient is you. Counts are shown only under a trusted key.", selection))
        (section("limits", "Limits", "They hold for every History at this level.", limits))
    }
}

/// Returns up to `most` items in their order, and how many are left out. Failures are the last to be left out.
fn failures_first<T>(all: &[T], most: usize, is_failure: impl Fn(&T) -> bool) -> (Vec<&T>, usize) {
    let mut chosen = Vec::from_iter(all.iter().enumerate());
    chosen.sort_by_key(|(_, item)| !is_failure(item));
    chosen.truncate(most);
    chosen.sort_by_key(|(place, _)| *place);
    let left_out = all.len() - chosen.len();
    (chosen.into_iter().map(|(_, item)| item).collect(), left_out)
}

fn deal(deal: &Deal) -> Markup {
    let (steps, more) = failures_first(&deal.steps, STEPS, |step| step.record_type == StepKind::Failed);
    html! {
        .card.failed[deal.state == DealState::Failed] {
            h3 { code { (name(&deal.reference)) } }
            p.soft { "A deal " (deal.state) }
            ol.timeline.left-out {
                @for step in steps {
                    @let has_failed = step.record_type == StepKind::Failed;
                    li.bad[has_failed] {
                        p { @if has_failed { (tag("bad", "Step failed")) } @else { b { "Step completed" } } }
                        @for (what, at) in [("Committed", step.committed_at), ("Claimed", step.event_time_claim)] {
                            p.soft { (what) ": " @match at { Some(at) => (time(at)), None => "not given" } }
                        }
                        p.soft { "Holder's label: " (in_words(step.epistemic_type.map_or("not given", |label| label.as_str()))) }
                    }
                }
            }
            (left_out(more, "step", "hindlog verify FILE"))
        }
    }
}
