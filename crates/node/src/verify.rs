//! Checks evidence by its path, with no store at hand. This module opens the files, and `hindlog-verify` checks them.

use std::path::{Path, PathBuf};

use hindlog_evidence_request::{Commitment, Encoding, RequestMessage};
pub use hindlog_halo_analysis::sealed::level_definition;
use hindlog_local_log::Head;
use hindlog_verify::input::{InputFault, MAX_FILE_BYTES};
pub use hindlog_verify::{
    Check, CheckName, Demand, Demands, Facts, Kind, Missing, PinnedWitness, Status, VerifyFinding, VerifyReport,
};
use hindlog_wire::{PublicKey, Timestamp};

use crate::mesh::{self, RefereeKeys};
use crate::transport::Url;
use crate::{Error, Invalid, Location, Name, Progress, Refused, Result, audit, input, ledger_files, system_time};

/// Whom to trust, and what else to demand.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The keys that may sign. With none, a report is at best incomplete.
    pub keys: Vec<PublicKey>,
    /// A file that was verified earlier. The evidence must extend that file's last checkpoint.
    pub since: Option<PathBuf>,
    /// The file of the request that a reply must answer.
    pub request: Option<PathBuf>,
    /// The witnesses, with their keys, that must have signed a receipt for the last checkpoint.
    pub witnesses: Vec<(Url, PublicKey)>,
    /// The keys of a Mesh-LLM node's referees, by node id.
    pub referees: RefereeKeys,
    /// The retention commitment that a refusal is compared with.
    pub commitment: Option<Commitment>,
    /// The kind that the evidence must be. Without it, the kind is told from the content.
    pub kind: Option<Kind>,
    /// The recipient that a personal History must name.
    pub recipient: Option<Name>,
    /// The time to compare claimed times with. The default is this machine's.
    pub now: Option<Timestamp>,
    /// The folder of remembered heads, which shows the logs that this machine has signed for. It is needed only for a
    /// store's folder, and by default it is found as [`Location::find`] finds it.
    pub state: Option<PathBuf>,
    /// Receives the progress of a long check.
    pub progress: Progress,
}

/// Checks the file or folder at `path`, and tells its kind by its content; `-` is standard input.
///
/// A store's folder is evidence like any other: its key is trusted only if the options give it or this machine has
/// signed for its log, and nothing in it causes a connection.
///
/// A check that fails is in the report. An error means that nothing could be checked.
pub fn path(path: &Path, options: &Options) -> Result<VerifyReport> {
    if Location::is_store(path) && options.kind != Some(Kind::Ledger) {
        return store(path, options);
    }
    if mesh::Folder::is_at(path) {
        return Ok(mesh::read(path, options)?.report);
    }
    let demands = options.demands()?;
    if !path.is_dir() {
        return Ok(hindlog_verify::source(input::open(path)?, ledger_files::checkpoints_beside(path)?, &demands)?);
    }
    let report = ledger_files::in_folder(path)?.verify(&demands)?;
    demands.all_applied(&report).map_err(Error::file(path))?;
    Ok(report)
}

fn store(folder: &Path, options: &Options) -> Result<VerifyReport> {
    if options.kind.is_none() && ledger_files::in_folder(folder).is_ok() {
        return Err(Error::file(folder)(InputFault::Ambiguous(Kind::Store, Kind::Ledger)));
    }
    let location = match &options.state {
        Some(state) => Location { store: folder.into(), state: state.clone() },
        None => Location::find(Some(folder.into()))?,
    };
    audit::verify_folder(&location, options)
}

/// Reads a retention commitment from its own file, or from a saved exchange that carried one.
pub fn commitment(path: &Path) -> Result<Commitment> {
    input::document(path, |document| hindlog_verify::retention::read_commitment(&document).map_err(Error::invalid))
}

impl Options {
    /// Reads the files that the options name, and returns the demands in the form that the verifier takes.
    pub fn demands(&self) -> Result<Demands> {
        if !self.referees.is_empty() {
            return Err(Invalid::RefereesWithoutMesh.into());
        }
        self.demands_of_log()
    }

    /// Like [`Options::demands`], for a caller that applies [`Options::referees`] itself.
    pub(crate) fn demands_of_log(&self) -> Result<Demands> {
        let mut demands = Demands::trusting(self.keys.iter().copied());
        if let Some(since) = &self.since {
            demands.earlier = Some(self.last_checkpoint_in(since)?);
        }
        if let Some(request) = &self.request {
            let bytes = input::open(request)?.text().bytes(MAX_FILE_BYTES)?;
            demands.request = Some(RequestMessage::read(&bytes, Encoding::of(&bytes)));
        }
        for (url, key) in &self.witnesses {
            demands.witnesses.push(PinnedWitness { url: url.to_string(), key: *key });
        }
        demands.commitment = self.commitment.clone();
        demands.kind = self.kind;
        demands.recipient = self.recipient.clone().map(String::from);
        demands.now = Some(self.now.unwrap_or_else(system_time));
        demands.progress = self.progress.clone();
        Ok(demands)
    }

    fn last_checkpoint_in(&self, earlier: &Path) -> Result<Head> {
        let report = path(earlier, &Self { keys: self.keys.clone(), state: self.state.clone(), ..Self::default() })?;
        if !report.ok() {
            return Err(Error::refused(Refused::EarlierFileFails).at(earlier.display()));
        }
        report.head.ok_or_else(|| Error::refused(Refused::EarlierFileHasNoCheckpoint).at(earlier.display()))
    }
}
