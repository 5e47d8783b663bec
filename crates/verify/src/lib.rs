//! Checking whatever one is handed, with no store at hand.

mod capsule;
mod checkpoint;
pub(crate) mod level;
mod log;
mod opening;
pub(crate) mod personal;
pub(crate) mod reply;
mod report;
mod retention;
mod witness;

use std::path::{Path, PathBuf};

use hindlog_evidence_request::{Commitment, Encoding};
use hindlog_local_log::Head;
use hindlog_wire::{PublicKey, json};
pub use level::level_definition;
pub use report::{Check, Status, VerifyFinding, VerifyReport};
pub use retention::commitment;
pub(crate) use witness::WITNESS;

use crate::input::{Documents, Opened};
use crate::ledger_files::LedgerFiles;
use crate::transport::Url;
use crate::{Error, Progress, Result};

/// Whom to trust, and what else to demand.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The keys that may sign. With none, a report is at best incomplete.
    pub keys: Vec<PublicKey>,
    /// Something verified earlier, whose last checkpoint this must extend.
    pub since: Option<PathBuf>,
    /// The request that a reply must answer.
    pub request: Option<PathBuf>,
    /// The witnesses, with their keys, that must have seen its last checkpoint.
    pub witnesses: Vec<(Url, PublicKey)>,
    /// The retention commitment that a refusal is held against.
    pub commitment: Option<Commitment>,
    /// Hears how a long check is going.
    pub progress: Progress,
}

/// Checks what is at `path`, telling its kind by its content. A failed check is in the report; an error means that
/// nothing could be checked.
pub fn path(path: &Path, options: &Options) -> Result<VerifyReport> {
    let earlier = options.earlier()?;
    let earlier = earlier.as_ref();
    let report = match Opened::path(path)? {
        Opened::Folder => log::ledger(LedgerFiles::in_folder(path)?, options, earlier)?,
        Opened::Json(documents) => json_file(path, documents, options, earlier)?,
        Opened::Cbor(bytes) if Encoding::of(&bytes) == Encoding::Cbor => reply::alone(&bytes, options, earlier)?,
        Opened::Cbor(bytes) => checkpoint::cose(&bytes, options, earlier),
        Opened::Sqlite => {
            let cause = "a database cannot be checked alone; for a store, run `hindlog --store FOLDER verify`";
            return Err(Error::invalid(cause).at(path.display()));
        }
    };
    options.all_applied(report).map_err(|error| error.at(path.display()))
}

/// The name of the check that [`Options::since`] asks for.
pub(crate) const SINCE: &str = "since";

fn json_file(path: &Path, mut documents: Documents, options: &Options, earlier: Option<&Head>) -> Result<VerifyReport> {
    let first = match documents.peek(0) {
        Some(Ok(first)) => json::parse(&first.bytes).unwrap_or_default(),
        _ => json::Value::Null,
    };
    let has = |member| first.get(member).is_some();
    let alone = documents.peek(1).is_none();
    if has("mmr_size") {
        checkpoint::lines(documents, options, earlier)
    } else if alone && has("request") && has("reply") {
        reply::saved(&first, options, earlier).map_err(|error| error.at(documents.name()))
    } else if alone && reply::is_reply(&first) {
        documents
            .next()
            .map_or(Ok(Vec::new()), |reply| Ok(reply?.bytes))
            .and_then(|bytes| reply::alone(&bytes, options, earlier))
    } else if alone && has("opening") && has("record") {
        Ok(opening::routing_choice(&first, options))
    } else if alone && personal::is_history(&first) {
        personal::handed_over(&first, options).map_err(|error| error.at(documents.name()))
    } else if alone && retention::is_commitment(&first) {
        Ok(retention::alone(&first, options))
    } else if alone && level::is_proof(&first) {
        Ok(level::file(&first, options, earlier))
    } else if alone && has("disclosures") {
        Ok(capsule::disclosure(&first, options))
    } else if alone && has("action_id") && path.extension().is_none_or(|extension| extension != "jsonl") {
        Ok(capsule::single(&first, options))
    } else {
        let unknown = "not a ledger, capsule, checkpoint or anything else that can be verified";
        log::ledger(LedgerFiles::from_file(path, documents, unknown)?, options, earlier)
    }
}

impl Options {
    /// An option that was silently passed over would make the report look stronger than it is.
    fn all_applied(&self, report: VerifyReport) -> Result<VerifyReport> {
        let demands = [
            (self.since.is_some(), SINCE, "it holds no checkpoint, so --since cannot apply"),
            (self.request.is_some(), reply::REQUEST, "it is not a reply, so --request cannot apply"),
            (!self.witnesses.is_empty(), witness::WITNESS, "it cannot carry receipts, so --witness cannot apply"),
            (self.commitment.is_some(), retention::RETENTION, "it is not a refusal, so --commitment cannot apply"),
        ];
        let unmet =
            demands.into_iter().find(|(given, name, _)| *given && report.checks.iter().all(|c| c.name != *name));
        match unmet {
            Some((.., cause)) if report.ok() => Err(Error::invalid(cause)),
            _ => Ok(report),
        }
    }

    pub(crate) fn earlier(&self) -> Result<Option<Head>> {
        let Some(since) = &self.since else { return Ok(None) };
        let report = path(since, &Self { keys: self.keys.clone(), ..Self::default() })?;
        let unusable = |cause| Error::refused(cause).at(since.display());
        if !report.ok() {
            return Err(unusable("the earlier file does not verify itself; run `hindlog verify` on it"));
        }
        report.head.map(Some).ok_or_else(|| unusable("the earlier file holds no checkpoint"))
    }
}
