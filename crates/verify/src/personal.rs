//! A personal History.

use hindlog_evidence_request::personal::{Acceptance, HistoryFile, Mode};

use crate::demands::Demands;
use crate::report::{CheckName, Kind, Status, VerifyReport};

/// Checks a personal History. `mode` says whether the reader made the requests in the file.
pub fn check(file: &HistoryFile, mode: Mode, demands: &Demands) -> VerifyReport {
    let verification = file.verify(&demands.trust(), mode);
    let mut report = VerifyReport::new(Kind::PersonalHistory);
    if matches!(verification.acceptance, Acceptance::NotAccepted) {
        report.check(CheckName::History, Status::Failed, "the History is not accepted");
    } else {
        report.check(CheckName::History, Status::Passed, "each selected deal is answered once, under this definition");
        report.check_signers(&Vec::from_iter(verification.holder_keys.iter().copied()), &demands.keys);
    }
    report.facts.personal = Some(verification);
    report
}
