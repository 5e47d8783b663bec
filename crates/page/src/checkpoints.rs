//! The newest checkpoints, who witnessed them, and the records that no checkpoint covers yet.

use maud::{Markup, html};

use crate::parts::{id, left_out, name, tag, time};
use crate::view::Overview;
use hindlog_verify::text::count;

pub fn timeline(overview: &Overview) -> Markup {
    html! {
        .card {
            ol.timeline {
                @if overview.uncovered > 0 {
                    li.warn {
                        p { b { (count(overview.uncovered, "record")) } " " (tag("warn", "Not covered")) }
                        p.soft { "No checkpoint signs this tail yet. " code { "hindlog checkpoint" } " covers it." }
                    }
                }
                @for each in &overview.checkpoints.items {
                    li.lit {
                        p { b { "Checkpoint " (each.number) } " covers " (count(each.records, "record")) }
                        p.soft {
                            (time(each.issued_at)) " · anchor " (id(each.anchor))
                            @if each.witnesses.is_empty() { " · no witness" }
                        }
                        @for witness in &each.witnesses {
                            p.soft {
                                @if witness.continuity { (tag("good", "Witnessed")) } @else { "Registered only, by" }
                                " " (name(&witness.url))
                            }
                        }
                    }
                }
            }
            @if overview.records == 0 { p.soft { "The log is empty." } }
            (left_out(overview.checkpoints.left_out, "earlier checkpoint", "hindlog export"))
        }
    }
}
