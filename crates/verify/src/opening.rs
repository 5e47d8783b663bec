//! A routing choice, with the salt that opens it.

use hindlog_capsule::class1;
use hindlog_history::{Change, ChoiceKind, Opening};
use hindlog_wire::json::Value;

use crate::demands::Demands;
use crate::facts::ChoiceFacts;
use crate::record::check_capsule;
use crate::report::{CheckName, Kind, Status, VerifyReport};
use crate::text::count;

pub(crate) fn routing_choice(document: &Value, demands: &Demands) -> VerifyReport {
    let record = &document["record"];
    let mut report = check_capsule(Kind::Opening, record, &class1::verify(record), demands);
    let (choice, opening) = match Opening::check_document(document) {
        Ok((_, choice, opening)) => (choice, opening),
        Err(error) => {
            report.check(CheckName::Opening, Status::Failed, error.to_string());
            return report;
        }
    };
    let act = match (choice.kind, choice.change) {
        (_, None) => "the rule's firing for",
        (ChoiceKind::Observed, Some(Change::Block)) => "an observed block of",
        (ChoiceKind::Observed, Some(Change::Unblock)) => "an observed unblock of",
        (_, Some(Change::Block)) => "a block of",
        (_, Some(Change::Unblock)) => "an unblock of",
    };
    let cited = count(opening.verdicts.len(), "verdict");
    let detail = format!("the record commits to {act} {:?}, citing {cited}", opening.peer);
    report.check(CheckName::Opening, Status::Passed, detail);
    report.facts.choice = Some(ChoiceFacts {
        change: choice.change,
        until: choice.until,
        peer: opening.peer,
        verdicts: opening.verdicts,
    });
    report
}
