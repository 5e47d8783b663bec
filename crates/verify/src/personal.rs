//! A personal History.

use hindlog_evidence_request::personal::{Acceptance, HistoryFile, Mode, NAME};
use hindlog_wire::json::Value;

use super::{Options, Status, VerifyReport};
use crate::{Error, Result};

pub(super) fn is_history(value: &Value) -> bool {
    value["history"] == NAME
}

pub(super) fn handed_over(file: &Value, options: &Options) -> Result<VerifyReport> {
    Ok(describe(&HistoryFile::from_value(file).map_err(Error::invalid)?, options, Mode::HandedOver))
}

pub(crate) fn describe(file: &HistoryFile, options: &Options, mode: Mode) -> VerifyReport {
    let verification = file.verify(&options.trust(), mode);
    let mut report = VerifyReport::new("personal History", "any outcome, or that these are all of the holder's deals");
    if let Ok(serde_json::Value::Object(facts)) = serde_json::to_value(&verification) {
        report.facts = facts;
    }
    if let Some(counts) = verification.counts() {
        report.fact("selected_deals", counts.iter().map(|(_, deals)| deals).sum::<usize>());
        let by_state = counts.into_iter().map(|(state, deals)| (state.to_string(), deals.into()));
        report.fact("counts", by_state.collect::<serde_json::Map<_, _>>());
    }
    match verification.acceptance {
        Acceptance::NotAccepted => report.check("history", Status::Failed, "it is not accepted"),
        _ => {
            report.check("history", Status::Passed, "each selected deal is answered once, under this definition");
            report.check_signers(&Vec::from_iter(verification.holder_keys.iter().copied()), &options.keys);
        }
    }
    report.personal = Some(verification);
    report
}
