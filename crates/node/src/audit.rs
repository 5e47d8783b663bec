//! Verifying a store: a node's own, or a folder that was handed over as evidence.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

use hindlog_capsule::Authorship;
use hindlog_local_log::Peaks;
use hindlog_store::{Anchor, BackendError, Reader, Role, StoreError};
use hindlog_verify::ledger::{self, StoreReport, VerifiedPart};
use hindlog_verify::{CheckName, Demands, Kind, Status, VerifyReport};
use hindlog_wire::Digest;

use crate::last_verified::Note;
use crate::verify::Options;
use crate::{Error, InPlace, Invalid, Location, Node, Open, Result, Settings, witness};

/// Checks the store in a folder as evidence: its key file is not read, and its settings cause no connection. Its log's
/// key is trusted only if the options give that key, or if this machine has signed for that log.
pub(crate) fn verify_folder(location: &Location, options: &Options) -> Result<VerifyReport> {
    let settings = Settings::load(&location.store)?;
    if settings.database.is_some() {
        return Err(Error::file(&location.store)(Invalid::LogIsElsewhere));
    }
    let node = Node::open_without_key(
        location,
        settings,
        Open { upgrade: InPlace::Never, progress: options.progress.clone() },
    )?;
    let demands = options.demands()?;
    let own = [node.identity().key];
    let report = node.audit(&demands, |log, StoreReport { report, signers, trusted }| {
        if !demands.keys.is_empty() {
            report.check_signers(signers, trusted);
        } else if location.heads().has_signed(node.identity()) {
            report.check_signers(&own, &own);
        } else {
            report.check_signers(signers, &[]);
        }
        check_uncovered_are_signed(log, report)
    })?;
    node.note_any_failure(&report);
    Ok(report)
}

/// Nothing vouches for an uncovered record but its own signature, so whoever held the folder could have added any other.
fn check_uncovered_are_signed(log: &Reader<'_>, report: &mut VerifyReport) -> Result<()> {
    if !report.ok() {
        return Ok(());
    }
    for entry in log.entries(log.covered()? + 1) {
        let entry = entry?;
        if Authorship::of(&entry.value()?).signer() != Some(log.identity().key) {
            let detail = format!("neither a checkpoint nor the log's key vouches for position {}", entry.seq);
            report.check(CheckName::Coverage, Status::Incomplete, detail);
            break;
        }
    }
    Ok(())
}

impl Node {
    /// Checks the whole store: every record and checkpoint, the tree and the indexes, and that it is not an old copy.
    /// With no keys given, the store's own key is trusted, and its checkpoints vouch for what was imported.
    pub fn verify(&self, options: &Options) -> Result<VerifyReport> {
        let demands = options.demands()?;
        let own = [self.identity().key];
        let began = self.clock.real_time();
        let report = self.audit(&demands, |_, StoreReport { report, signers, trusted }| {
            if demands.keys.is_empty() {
                report.check_signers(&own, &own);
            } else {
                report.check_signers(if signers.is_empty() { &own } else { signers }, trusted);
            }
            Ok(())
        })?;
        let has_demands = !demands.keys.is_empty() || demands.earlier.is_some() || !demands.witnesses.is_empty();
        if report.ok() || !has_demands {
            self.note_verified(Note::of(&report, began));
        } else {
            self.note_any_failure(&report);
        }
        Ok(report)
    }

    /// Checks only the records and checkpoints after the last checkpoint that [`Node::verify`] checked on this machine,
    /// and that the log still has that checkpoint. If there is none, or the last check failed, it checks the whole store.
    /// The report says which it did.
    pub fn verify_new(&self) -> Result<VerifyReport> {
        let options = Options { progress: self.progress.clone(), ..Options::default() };
        let demands = options.demands()?;
        let Ok(Some(note @ Note { ok: true, checkpoint: Some((leaves, root)), .. })) = self.verified_note() else {
            let mut report = self.verify(&options)?;
            report.check(
                CheckName::Scope,
                Status::Passed,
                "everything was checked, as no earlier check can be built on",
            );
            return Ok(report);
        };
        let current = self.store.check_current();
        let mut report = self.read(|log| {
            let Some((earlier, state)) = checkpoint_with(log, leaves, root)? else {
                let mut report = VerifyReport::new(Kind::NewRecords);
                let detail = format!("the log no longer has the {leaves} leaves that were verified at {}", note.time);
                report.check(CheckName::Since, Status::Failed, detail);
                return Ok(report);
            };
            let holds = |id| log.position(id).is_ok_and(|seq| seq.is_some_and(|seq| seq <= leaves));
            let (StoreReport { mut report, .. }, damage) =
                check_records(log, Some(&VerifiedPart { state, holds: &holds }), &demands)?;
            let storage = damage.map_or_else(|| log.audit_rows_after(&earlier), Err).map_err(Error::from);
            let intact = "no new row is damaged, and the new records extend the tree";
            report.check_result(CheckName::Storage, storage.map(|()| intact));
            Ok(report)
        })?;
        self.check_head(current, &mut report);
        let own = [self.identity().key];
        report.check_signers(&own, &own);
        let left_out = format!("positions 1 to {leaves}, and the indexes, were last checked at {}", note.time);
        report.check(CheckName::Scope, Status::NotChecked, left_out);
        if !report.ok() {
            self.note_verified(Note { ok: false, ..note });
        }
        Ok(report)
    }

    /// Runs every check but that of the signers, which `check_trust` adds.
    fn audit(
        &self,
        demands: &Demands,
        check_trust: impl FnOnce(&Reader<'_>, &mut StoreReport) -> Result<()>,
    ) -> Result<VerifyReport> {
        // A pooler may have no second connection to give while the first is in use.
        if self.settings.database.is_some() {
            return self.audit_with(demands, check_trust, |log| self.audit_indexes(log, &self.progress.steps()));
        }
        // The indexes take as long to check as the records do, so another thread checks them on a snapshot of its own.
        // Its progress is shown once it is all that is left.
        let is_awaited = AtomicBool::new(false);
        let (finish, finished) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(|| {
                let finish = finish;
                let progress = |what, done, total| {
                    if is_awaited.load(Ordering::Relaxed) {
                        self.progress.step(what, done, total);
                    }
                };
                // Ending a long read can wait for other readers, so the result is sent before that.
                let read = self.read(|log| Ok(finish.send(self.audit_indexes(log, &progress))));
                read.unwrap_or_else(|error| finish.send(Err(error)))
            });
            self.audit_with(demands, check_trust, |_| {
                is_awaited.store(true, Ordering::Relaxed);
                finished.recv().map_err(BackendError::failed)?
            })
        })
    }

    /// Does the work of [`Node::audit`]. `check_indexes` is called only if the records and rows can be read.
    fn audit_with(
        &self,
        demands: &Demands,
        check_trust: impl FnOnce(&Reader<'_>, &mut StoreReport) -> Result<()>,
        check_indexes: impl FnOnce(&Reader<'_>) -> Result<()>,
    ) -> Result<VerifyReport> {
        let current = self.store.check_current();
        self.read(|log| {
            let (mut checked, damage) = check_records(log, None, demands)?;
            let storage = match damage {
                Some(error) => Err(error.into()),
                None => log.audit_rows().map_err(Error::from).and_then(|()| check_indexes(log)),
            };
            let intact = "no row is damaged, and the tree and indexes follow from the records";
            checked.report.check_result(CheckName::Storage, storage.map(|()| intact));
            self.check_head(current, &mut checked.report);
            check_trust(log, &mut checked)?;
            demands.all_applied(&checked.report).map_err(Error::invalid)?;
            Ok(checked.report)
        })
    }

    fn check_head(&self, current: Result<(), StoreError>, report: &mut VerifyReport) {
        let is_behind = matches!(current, Err(StoreError::Forgetful))
            || matches!(current, Err(StoreError::WouldFork { signed, held }) if held < signed);
        let not_checked = match current {
            // A backup is meant to be older than its original. Only a store that would sign has to be current.
            Err(_) if is_behind && matches!(self.store.role(), Ok(Role::Copy { .. })) => {
                "this is a copy, and its original has signed more since it was made".into()
            }
            Err(StoreError::RememberedHead { path, cause }) => format!("{} cannot be read: {cause}", path.display()),
            Ok(()) if !self.location.heads().has_signed(self.identity()) => {
                "this machine remembers nothing of this log".into()
            }
            current => {
                let extends = "the log extends the last head that this machine remembers";
                return report.check_result(CheckName::Head, current.map(|()| extends).map_err(Error::from));
            }
        };
        report.check(CheckName::Head, Status::NotChecked, not_checked);
    }
}

/// Returns the checkpoint of this many leaves with the tree under it, if the log has one and the tree has this root.
fn checkpoint_with(log: &Reader<'_>, leaves: u64, root: Digest) -> Result<Option<(Anchor, Peaks)>> {
    let anchor = log.anchors_covering(leaves).next().transpose()?;
    let Some(anchor) = anchor.filter(|anchor| anchor.leaves == leaves) else { return Ok(None) };
    let state = log.peaks(leaves)?;
    Ok((state.root() == root).then_some((anchor, state)))
}

/// Checks the checkpoints and records after the `verified` part. Also returns the first one that could not be read.
fn check_records(
    log: &Reader<'_>,
    verified: Option<&VerifiedPart<'_>>,
    demands: &Demands,
) -> Result<(StoreReport, Option<StoreError>)> {
    let skipped = verified.map_or(0, |part| part.state.size().leaves());
    let mut checkpoints = Vec::new();
    let mut damage = None;
    for anchor in log.anchors_covering(skipped) {
        match anchor.and_then(|anchor| witness::stamped_line(log, &anchor)) {
            Ok(line) => checkpoints.push(line),
            Err(error) => damage = damage.or(Some(error)),
        }
    }
    let total = log.leaves()?.saturating_sub(skipped);
    let lines = (1..).zip(log.entries(skipped + 1)).map_while(|(done, entry)| {
        demands.progress.step("checking", done, Some(total));
        match entry {
            Ok(entry) => Some(entry.line),
            Err(error) => {
                // An empty line fails at its position, and the check goes on to the later ones.
                let stand_in = matches!(error, StoreError::DamagedRecord(_)).then(Vec::new);
                damage.get_or_insert(error);
                stand_in
            }
        }
    });
    let report = ledger::verify_store(checkpoints, lines, verified, demands);
    Ok((report, damage))
}
