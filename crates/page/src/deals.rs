//! The operator's own deals.

use hindlog_evidence_request::personal::StepKind;
use hindlog_verify::text::count;
use maud::{Markup, html};

use crate::medium::Medium;
use crate::parts::{name, tag, time};
use crate::payload;
use crate::view::DealView;

pub fn list(medium: Medium, deals: &[DealView]) -> Markup {
    html! {
        .grid { @for each in deals { (deal(medium, each)) } }
        @if deals.is_empty() { p.card.soft { "No deal has been opened." } }
    }
}

fn deal(medium: Medium, deal: &DealView) -> Markup {
    let failed = deal.steps.iter().filter(|step| **step == StepKind::Failed).count();
    html! {
        .card.failed[failed > 0] {
            .head {
                h3 { @match &deal.party { Some(party) => (name(party)), None => "No party named" } }
                @if failed > 0 { (tag("bad", count(failed, "failed step"))) }
            }
            dl.facts {
                dt { "Deal" } dd { (medium.link("record", &[("id", &deal.record)], html! { code { (deal.reference) } })) }
                dt { "Opened" } dd { (time(deal.opened_at)) }
                dt { "Completed" } dd { (count(deal.steps.len() - failed, "step")) }
                @for (kind, when, record) in &deal.shown_steps {
                    dt { @if *kind == StepKind::Failed { "Failed step" } @else { "Step" } }
                    dd { (time(*when)) " " (medium.record(record)) }
                }
            }
            @if let Some(note) = medium.erasable(&deal.note) { blockquote { (payload::text(note)) } }
        }
    }
}
