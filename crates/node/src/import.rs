//! Appending another writer's ledger.

use std::path::Path;

use hindlog_evidence_layer::ledger::LedgerCheck;
use hindlog_wire::PublicKey;
use serde::Serialize;

use super::Node;
use super::halo::file::HaloFile;
use crate::input::Opened;
use crate::ledger_files::LedgerFiles;
use crate::{Error, Result};

const UNKNOWN: &str = "not a ledger, or a HALO ledger or trace";

/// What an import did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Imported {
    /// Records that were appended.
    pub imported: u64,
    /// Records that the log held already.
    pub skipped: u64,
    /// Lines that were appended and are no records, such as stamps and padding.
    pub other_lines: u64,
}

impl Node {
    /// Appends what is at `path`, all of it or nothing, and then cuts a checkpoint. It is safe to repeat.
    ///
    /// A ledger must pass every check that `verify` makes. Its lines keep their exact bytes, and nothing in them is
    /// ever counted or acted on. With `signers`, a line or checkpoint that another key signed is refused,
    /// and so is a ledger that nobody signed.
    ///
    /// The events of a HALO ledger or trace are sealed anew, under their own ids and marked as imported.
    pub fn import(&self, path: &Path, signers: &[PublicKey]) -> Result<Imported> {
        let imported = match HaloFile::recognise(path, Opened::path(path)?)? {
            Ok(_) if !signers.is_empty() => {
                return Err(
                    Error::refused("HALO events are not signed, so no key can vouch for them").at(path.display())
                );
            }
            Ok(events) => self.import_halo(events)?,
            Err(Opened::Folder) => self.import_ledger(path, LedgerFiles::in_folder(path)?, signers)?,
            Err(Opened::Json(documents)) => {
                self.import_ledger(path, LedgerFiles::from_file(path, documents, UNKNOWN)?, signers)?
            }
            Err(_) => return Err(Error::invalid(UNKNOWN).at(path.display())),
        };
        self.checkpoint_or_warn();
        Ok(imported)
    }

    fn import_ledger(&self, path: &Path, ledger: LedgerFiles, signers: &[PublicKey]) -> Result<Imported> {
        self.write(|log| {
            let mut done = Imported::default();
            let checked = ledger.check_keeping(LedgerCheck::new(signers), &self.progress, |line| {
                let counter = match (line.is_record(), log.import(line)?) {
                    (true, Some(_)) => &mut done.imported,
                    (true, None) => &mut done.skipped,
                    (false, Some(_)) => &mut done.other_lines,
                    (false, None) => return Ok(()),
                };
                *counter += 1;
                Ok(())
            })?;
            checked.first_error().map_or(Ok(()), Err)?;
            if !signers.is_empty() && checked.report.signers.is_empty() {
                return Err(Error::refused("nothing in it is signed, so no key vouches for it").at(path.display()));
            }
            Ok(done)
        })
    }
}
