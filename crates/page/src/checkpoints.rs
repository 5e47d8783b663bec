//! The newest checkpoints, who witnessed them, and the records that no checkpoint covers yet.

use maud::{Markup, html};

use crate::parts::{grouped, id, name, tag, time};
use crate::view::LogView;

pub fn timeline(log: &LogView) -> Markup {
    html! {
        ol.timeline {
            @if log.uncovered > 0 {
                li.warn {
                    p { b { (records(log.uncovered)) } " " (tag("warn", "Not covered")) }
                    p.soft { "No checkpoint signs this tail yet. " code { "hindlog checkpoint" } " covers it." }
                }
            }
            @for each in &log.checkpoints.items {
                li.lit {
                    p { b { "Checkpoint " (each.number) } " covers " (records(each.records)) }
                    p.soft {
                        (time(each.issued_at)) " · " (id(each.anchor))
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
        @if log.records == 0 { p.soft { "The log is empty." } }
    }
}

pub fn records(number: u64) -> String {
    hindlog_verify::text::count(grouped(number), "record")
}
