//! Appending another writer's ledger.

use std::ops::ControlFlow;
use std::path::Path;

use hindlog_capsule::class1::Code;
use hindlog_evidence_layer::INLINE_HEADER;
use hindlog_evidence_layer::ledger::{LedgerReport, Pruning, Topic};
use hindlog_history::mesh::served_by;
use hindlog_verify::ledger::{CheckedLedger, Ledger};
use hindlog_wire::PublicKey;
use serde::Serialize;

use crate::halo::file::HaloFile;
use crate::input::{self, Content, InputFault};
use crate::spool::{self, Spool};
use crate::telemetry::{self, SpanCounts};
use crate::{Error, Invalid, Node, Refused, Result, ledger_files, mesh};

/// What an import did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Imported {
    /// The number of records that were appended.
    pub imported: u64,
    /// The number of records that the log held already.
    pub skipped: u64,
    /// The number of appended lines that are not records, such as stamps and padding.
    pub other_lines: u64,
    /// Whether the records were Mesh-LLM halves without their ledgers, which were put on file instead of appended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub halves: bool,
    /// For telemetry, what became of its spans. `imported` and `skipped` then count the calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub telemetry: Option<SpanCounts>,
}

impl Node {
    /// Checks all that is at `path`, appends it, and then cuts a checkpoint. If a check fails, nothing is appended. Other
    /// writers go on meanwhile. The call is safe to repeat, and a repeat finishes an interrupted import.
    ///
    /// A ledger must pass every check that `verify` makes. Its lines keep their exact bytes, and nothing in them is
    /// ever counted or acted on. With `signers`, a line or checkpoint that another key signed is refused,
    /// and so is a ledger that nobody signed.
    ///
    /// Of a Mesh-LLM node's folder, the log is imported. A file of signed Mesh-LLM halves, which are providers' records of
    /// their answers, needs none of the records that those chain to: each half is put on file, so that it can be judged.
    ///
    /// The events of a HALO ledger or trace are sealed anew, under their own ids and marked as imported. An
    /// export of telemetry is sealed as by [`Node::record_telemetry`].
    pub fn import(&self, path: &Path, signers: &[PublicKey]) -> Result<Imported> {
        self.check_writes()?;
        let imported = if mesh::Folder::is_at(path) {
            self.import_ledger(path, mesh::Folder::at(path)?.log()?, signers)?
        } else if path.is_dir() {
            self.import_ledger(path, ledger_files::in_folder(path)?, signers)?
        } else {
            self.import_file(path, signers)?
        };
        self.checkpoint_or_warn();
        Ok(imported)
    }

    fn import_file(&self, path: &Path, signers: &[PublicKey]) -> Result<Imported> {
        let unsigned = || match signers {
            [] => Ok(()),
            _ => Err(Error::refused(Refused::UnsignedEvents).at(path.display())),
        };
        let mut source = input::open(path)?;
        if telemetry::is_protobuf(&mut source)? {
            unsigned()?;
            return self.import_protobuf(source);
        }
        let mut content = Content::of(source)?;
        if let Content::Json(documents) = &mut content
            && telemetry::is_json(documents)
        {
            unsigned()?;
            return self.import_telemetry(documents);
        }
        if HaloFile::holds_events(&mut content) {
            let events = HaloFile::new(path, content)?;
            unsigned()?;
            return self.import_halo(path, events);
        }
        let Content::Json(lines) = content else { return Err(Error::file(path)(InputFault::NotImportable)) };
        let ledger = Ledger::from_lines(lines, ledger_files::checkpoints_beside(path)?, InputFault::NotImportable)?;
        self.import_ledger(path, ledger, signers)
    }

    fn import_ledger(&self, path: &Path, ledger: Ledger, signers: &[PublicKey]) -> Result<Imported> {
        let refuse = |why| Error::refused(why).at(path.display());
        let mut spool = Spool::in_folder(self.folder())?;
        let mut vouchers = Vec::new();
        let mut only_halves = !path.is_dir();
        let checked = ledger.check_keeping(signers, &self.progress, |line| {
            // At the right position, such a record would pass for this log's word on its own records.
            if line.value()[INLINE_HEADER]["record_type"] == Pruning::RECORD_TYPE {
                return Err(refuse(Refused::PrunedLedger));
            }
            only_halves &= served_by(line.value()).is_some();
            let (bytes, voucher) = line.into_voucher();
            vouchers.push(voucher);
            spool.push(&bytes)
        })?;
        if checked.report.pruned > 0 {
            return Err(refuse(Refused::PrunedLedger));
        }
        let halves = only_halves && only_lacks_parents(&checked.report);
        if !halves {
            demand_sound(&checked)?;
        }
        if !signers.is_empty() && checked.report.signers.is_empty() {
            return Err(refuse(Refused::UnsignedLedger));
        }

        let total = Some(vouchers.len() as u64);
        let mut lines = (1..).zip(vouchers.into_iter().zip(spool.into_lines()?));
        let mut done = Imported { halves, ..Imported::default() };
        self.write_in_pieces(|log, piece| {
            for (number, (voucher, bytes)) in lines.by_ref() {
                let line = voucher.redeem(bytes?).ok_or_else(spool::damaged)?;
                let is_record = line.is_record();
                let is_new =
                    if halves { log.file_half(line.id(), line.into_parts().1)? } else { log.import(line)?.is_some() };
                match (is_record, is_new) {
                    (true, true) => done.imported += 1,
                    (true, false) => done.skipped += 1,
                    (false, true) => done.other_lines += 1,
                    (false, false) => {}
                }
                self.progress.step("appending", number, total);
                if piece.is_over() {
                    return Ok(ControlFlow::Continue(()));
                }
            }
            Ok(ControlFlow::Break(()))
        })?;
        Ok(done)
    }
}

/// Whether every record is signed, and the ledger fails only because parents are missing. The findings of single lines
/// come before those of parents, so none of them is among the findings that were left out.
fn only_lacks_parents(report: &LedgerReport) -> bool {
    let mut errors = report.findings.iter().filter(|finding| finding.is_error());
    report.errors(Topic::Line) > 0
        && report.errors(Topic::Checkpoint) + report.errors(Topic::Signer) + report.unsigned == 0
        && errors.all(|finding| finding.code == Code::ChainParentMissing.as_str())
}

/// Fails with the ledger's first error, at its file and line.
fn demand_sound(checked: &CheckedLedger) -> Result<()> {
    let Some((finding, place)) = checked.first_error() else { return Ok(()) };
    let error = if finding.is_unreadable() {
        Error::invalid(Invalid::UnreadableLine(finding.detail.clone()))
    } else {
        Error::refused(Refused::FailedLine(finding.detail.clone()))
    };
    Err(match place {
        Some(place) => error.at(place),
        None => error,
    })
}
