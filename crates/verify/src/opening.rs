//! A routing choice, with the salt that opens it.

use hindlog_capsule::class1;
use hindlog_history::{Change, ChoiceKind, Opening};
use hindlog_wire::json::Value;

use super::capsule::check_capsule;
use super::{Options, VerifyReport};
use crate::words::count;

const DOES_NOT_SHOW: &str =
    "that the verdicts exist or were right, that the record is in any log, or that the choice still holds";

pub(super) fn routing_choice(document: &Value, options: &Options) -> VerifyReport {
    let mut report = VerifyReport::new("opening", DOES_NOT_SHOW);
    check_capsule(&mut report, &document["record"], &class1::verify(&document["record"]), options);
    let opened = Opening::check_document(document).map(|(_, choice, opening)| {
        let act = match (choice.kind, choice.change) {
            (_, None) => "the rule's firing for",
            (ChoiceKind::Observed, Some(Change::Block)) => "an observed block of",
            (ChoiceKind::Observed, Some(Change::Unblock)) => "an observed unblock of",
            (_, Some(Change::Block)) => "a block of",
            (_, Some(Change::Unblock)) => "an unblock of",
        };
        report.fact("change", choice.change);
        report.fact("until", choice.until);
        report.fact("peer", &opening.peer);
        report.fact("verdicts", &opening.verdicts);
        format!("the record commits to {act} {:?}, citing {}", opening.peer, count(opening.verdicts.len(), "verdict"))
    });
    report.outcome("opening", opened);
    report
}
