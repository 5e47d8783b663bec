//! The newest checkpoints, who witnessed them, and what none covers yet.

use maud::{Markup, html};

use super::parts::{id, left_out, name, tag, time};
use crate::node::Overview;
use crate::words::count;

pub fn timeline(overview: &Overview) -> Markup {
    let status = &overview.status;
    html! {
        .card {
            ol.timeline {
                @if status.uncovered > 0 {
                    li.warn {
                        p { b { (count(status.uncovered, "record")) } " " (tag("warn", "Not covered")) }
                        p.soft { "No checkpoint signs this tail yet. " code { "hindlog checkpoint" } " covers it." }
                    }
                }
                @for each in &overview.checkpoints {
                    li.lit {
                        p { b { "Checkpoint " (each.number) } " covers " (count(each.summary.records, "record")) }
                        p.soft {
                            (time(each.summary.issued_at)) " · anchor " (id(each.summary.anchor))
                            @if each.witnesses.is_empty() { " · no witness" }
                        }
                        @for witness in &each.witnesses { p.soft { (tag("good", "Witnessed")) " " (name(witness)) } }
                    }
                }
            }
            @if status.records == 0 { p.soft { "The log is empty." } }
            (left_out((status.checkpoints as usize).saturating_sub(overview.checkpoints.len()), "earlier checkpoint", "hindlog export"))
        }
    }
}
