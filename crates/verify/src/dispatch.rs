//! Recognises the kind of a piece of evidence by its content, and runs that kind's checks.

use std::io::Cursor;

use hindlog_evidence_request::Encoding;
use hindlog_evidence_request::personal::{HistoryFile, Mode, NAME};
use hindlog_halo_analysis::sealed::ProofFile;
use hindlog_wire::json::{self, Value};

use crate::demands::Demands;
use crate::input::{Content, Documents, InputError, InputFault, Source};
use crate::ledger::Ledger;
use crate::report::VerifyReport;
use crate::{checkpoint, level, opening, personal, record, reply, retention};

/// Checks evidence that is in memory. Messages call the evidence by `name`.
///
/// A check that fails is in the report. An error means that nothing could be checked.
pub fn bytes(name: &str, evidence: impl Into<Vec<u8>>, demands: &Demands) -> Result<VerifyReport, InputError> {
    source(Source::new(name, Cursor::new(evidence.into())), None, demands)
}

/// Checks evidence as it is read. If the evidence is a ledger's lines, they are compared with `checkpoints`.
///
/// A check that fails is in the report. An error means that nothing could be checked.
pub fn source(evidence: Source, checkpoints: Option<Source>, demands: &Demands) -> Result<VerifyReport, InputError> {
    let name = evidence.name.clone();
    let report = match Content::of(evidence)? {
        Content::Json(documents) => json_evidence(documents, checkpoints, demands)?,
        Content::Cbor(bytes) if Encoding::of(&bytes) == Encoding::Cbor => reply::alone(&bytes, demands),
        Content::Cbor(bytes) => checkpoint::cose(&bytes, demands),
        Content::Sqlite => return Err(InputFault::Database.at(name)),
    };
    demands.all_applied(&report).map_err(|demand| InputFault::Inapplicable(demand).at(name))?;
    Ok(report)
}

fn json_evidence(
    mut documents: Documents,
    checkpoints: Option<Source>,
    demands: &Demands,
) -> Result<VerifyReport, InputError> {
    let name = documents.name().to_owned();
    // A first document that is not JSON may be a ledger's damaged line, which the ledger's checks then report.
    let (bytes, first) = match documents.peek(0) {
        Some(Ok(first)) => (first.bytes.clone(), json::parse(&first.bytes).unwrap_or(Value::Null)),
        _ => (Vec::new(), Value::Null),
    };
    let has = |member| first.get(member).is_some();
    let is_alone = documents.peek(1).is_none();
    if has("mmr_size") {
        checkpoint::lines(documents, demands)
    } else if is_alone && has("request") && has("reply") {
        reply::saved(&first, demands).ok_or_else(|| InputFault::NotAnExchange.at(name))
    } else if is_alone && (has("artifact_digest") || has("request_digest")) {
        Ok(reply::alone(&bytes, demands))
    } else if is_alone && has("opening") && has("record") {
        Ok(opening::routing_choice(&first, demands))
    } else if is_alone && first["history"] == NAME {
        let file = HistoryFile::from_value(&first).map_err(|error| InputFault::History(error).at(name))?;
        Ok(personal::check(&file, Mode::HandedOver, demands))
    } else if is_alone && has("until") && has("evidence_stream") {
        Ok(retention::alone(&first, demands))
    } else if is_alone && ProofFile::is_proof(&first) {
        Ok(level::file(&first, demands))
    } else if is_alone && has("disclosures") {
        Ok(record::disclosure(&first, demands))
    } else if is_alone && has("action_id") && !name.ends_with(".jsonl") {
        Ok(record::single(&first, demands))
    } else {
        Ledger::from_lines(documents, checkpoints, InputFault::NotEvidence)?.verify(demands)
    }
}
