//! Signing a checkpoint. It cannot be taken back, so any doubt stops it.

use std::fs;

use hindlog_local_log::{Checkpoint, Cut, Form, Peaks, Signer, Standing};
use hindlog_wire::Timestamp;

use super::heads::{self, Announcement};
use super::leaf::{Tip, damaged_tree};
use super::role::{Role, check_extends};
use super::{Anchor, BackendError, Origin, Reader, Space, Store, StoreError, Writer};
use hindlog_evidence_layer::ledger::content_id;

/// The latest time that any checkpoint, or any leaf under one, is dated with.
const LATEST_ROW: Space = Space::state("latest");
/// A checkpoint is not dated before the last one, unless that is further ahead of the clock than this. Then it was cut
/// under a wrong clock, and must not date the others. The draft does not demand that times rise.
const MOST_STEP_BACK_SECONDS: i64 = 3600;
/// Checkpoints cover a multiple of this many leaves, so two of them tell the count between only roughly (§12.1).
const PADDING_BUCKET: u64 = 32;

/// How a checkpoint is dated, and what it promises.
#[derive(Clone, Copy, Debug)]
pub struct CutTerms {
    /// The time to state. It is used only if it is earlier than `now`.
    pub time: Timestamp,
    /// The time that it really is.
    pub now: Timestamp,
    /// The most seconds until the next checkpoint, if the log declares that (§4.4).
    pub cadence: Option<u64>,
}

impl Reader<'_> {
    /// Whether the cadence calls for a checkpoint, even if nothing was appended. It does once half of it has passed,
    /// which leaves the other half for a timer's period, a restart and delivery. A shorter cadence that the last
    /// checkpoint promised is still kept.
    pub fn cadence_is_due(&self, terms: CutTerms) -> Result<bool, StoreError> {
        let Some(last) = self.last_anchor()? else { return Ok(false) };
        let promised = self.checkpoint(&last, Form::Legacy)?.cadence();
        let Some(cadence) = promised.into_iter().chain(terms.cadence).min() else { return Ok(false) };
        let age = u64::try_from(terms.time.min(terms.now).unix() - last.time.unix()).unwrap_or(0);
        Ok(age >= cadence / 2 || is_misdated(last.time, terms.now))
    }
}

fn is_misdated(checkpoint_time: Timestamp, now: Timestamp) -> bool {
    checkpoint_time > now.saturating_add_seconds(MOST_STEP_BACK_SECONDS)
}

impl Store {
    /// Covers every leaf with a checkpoint and returns it; `None` for an empty log. If nothing was appended since
    /// the last one, that one is returned, unless it promised a cadence that [is due](Reader::cadence_is_due).
    ///
    /// This machine's memory has the checkpoint before it is committed. So a call that fails for want of that memory
    /// has signed nothing, and a crash at any point leaves no checkpoint that an old copy could contradict.
    pub fn checkpoint(&self, now: Timestamp) -> Result<Option<Anchor>, StoreError> {
        self.checkpoint_on(CutTerms { time: now, now, cadence: None })
    }

    /// Like [`Store::checkpoint`], on the given terms.
    ///
    /// An idle log meets its cadence by growing by padding alone. The draft's checkpoint of equal sizes would not do,
    /// because it has no legacy form, and the reference witness refuses it.
    pub fn checkpoint_on(&self, terms: CutTerms) -> Result<Option<Anchor>, StoreError> {
        self.check_key()?;
        let memory = self.heads.recall(&self.identity)?;
        let assessment = self.assess(&memory)?;
        let (last, leaves) = self.read(|log| Ok::<_, StoreError>((log.last_anchor()?, log.leaves()?)))?;
        let is_covered = last.as_ref().map_or(0, |last| last.leaves) == leaves;
        // A copy may hand out what its original signed, and does not become the signer by that.
        let only_hands_out =
            is_covered && assessment.outdated.is_none() && !matches!(assessment.role, Role::Signer | Role::Unconfirmed);
        if !only_hands_out {
            self.settle(assessment.check_signs()?)?;
        }
        if only_hands_out || (is_covered && !self.read(|log| log.cadence_is_due(terms))?) {
            return self.read(|log| Ok(last_signed(log, memory.head.as_ref())?.0));
        }
        self.cut_and_remember(terms).inspect_err(|error| {
            self.set_admitted(None);
            // After a failed sync, nobody knows what the disk holds. After a wait that ran out, nothing was proposed.
            if !matches!(error, StoreError::Backend(BackendError::SyncFailed(_) | BackendError::Busy(_))) {
                let _ = self.forget_failed_checkpoint();
            }
        })
    }

    /// Says that the caller will cut a checkpoint, or returns `None` if someone else on this machine is about to. It
    /// never waits, so a writer can call it before it commits the records that make a checkpoint due.
    pub fn announce_checkpoint(&self) -> Option<Announcement> {
        self.heads.announce_checkpoint(&self.identity)
    }

    /// If this store is the signer, and lacks the checkpoint that this machine was about to commit, forgets that
    /// checkpoint. Otherwise every copy of the store would be taken for an old one. This needs no key and no free space.
    pub fn forget_failed_checkpoint(&self) -> Result<(), StoreError> {
        let turn = self.heads.take_turn(&self.identity)?;
        let memory = self.heads.recall(&self.identity)?;
        let Some(proposed) = &memory.proposed else { return Ok(()) };
        let has_failed = self.read(|log| {
            let signed = log.covered()?;
            Ok::<_, StoreError>(self.assess_in(log, &memory)?.role == Role::Signer && signed < proposed.size().leaves())
        })?;
        if has_failed { turn.withdraw() } else { Ok(()) }
    }

    /// Fails unless this store would seal a record and sign a checkpoint. It reads a bounded amount.
    pub fn check_signable(&self) -> Result<(), StoreError> {
        let memory = self.heads.recall(&self.identity)?;
        self.assess(&memory)?.check_signs()?;
        self.check_writes()?;
        self.read(|log| last_signed(log, memory.head.as_ref()))?;
        self.heads.check_writable(&self.identity)
    }

    /// Reads every leaf that no checkpoint covers yet, and fails if one could not be signed. Returns the latest time
    /// that any leaf or checkpoint is dated with.
    pub fn check_uncovered(&self) -> Result<Option<Timestamp>, StoreError> {
        self.read(|log| {
            let (last, signed) = last_signed(log, None)?;
            Ok(Rehashed::after(log, &signed)?.latest.max(last.map(|last| last.time)))
        })
    }

    fn cut_and_remember(&self, terms: CutTerms) -> Result<Option<Anchor>, StoreError> {
        // The turn is held until the head has moved, so that two stores on this machine cannot both pass the check.
        let turn = self.heads.take_turn(&self.identity)?;
        let memory = self.heads.recall(&self.identity)?;
        // Most of the rehashing is done on a snapshot, while other writers go on.
        let early = self.read(|log| Rehashed::after(log, &last_signed(log, memory.head.as_ref())?.1))?;
        self.let_writers_pass();
        let (anchor, claims) = self.write_unguarded(|log| {
            let assessment = self.assess_in(log, &memory)?.check_signs()?;
            let claim = assessment.claim.filter(|_| assessment.role == Role::Signer).ok_or(StoreError::Unconfirmed)?;
            let (last, previous) = last_signed(log, memory.head.as_ref())?;
            if log.leaves()? == previous.size().leaves() && !log.cadence_is_due(terms)? {
                return Ok::<_, StoreError>((last, None));
            }
            let anchor = self.cut(log, last, &previous, early, terms)?;
            let renewed = self.mark_anew(log, claim.clone())?;
            turn.propose(&anchor)?;
            Ok((Some(anchor), Some((claim, renewed))))
        })?;
        // The checkpoint stands now. If a step here fails, the next write or checkpoint makes up for it.
        if let Some((old, renewed)) = claims {
            let _ = turn.confirm();
            if let Some(old) = self.mark_path(&old) {
                // Another state folder may link to the old mark, and must learn that the log went on without it.
                let _ = heads::revoke(&old);
                let _ = fs::remove_file(old);
            }
            turn.link_mark(self.mark_path(&renewed));
        }
        Ok(anchor)
    }

    fn cut(
        &self,
        log: &mut Writer<'_>,
        last: Option<Anchor>,
        previous: &Peaks,
        early: Rehashed,
        terms: CutTerms,
    ) -> Result<Anchor, StoreError> {
        let time = terms.time.min(terms.now);
        log.pad(PADDING_BUCKET, previous.size().leaves(), time)?;
        // Another machine may have cut a checkpoint since the snapshot, or its database may have failed over.
        let still_holds =
            early.signed == *previous && log.peaks(early.tip.leaves()).is_ok_and(|now| now == early.tip.peaks);
        let Rehashed { tip, latest, .. } =
            if still_holds { early.extend(log)? } else { Rehashed::after(log, previous)? };
        let state = tip.peaks;
        let last_time = last.as_ref().map(|last| last.time);
        let floor = last_time.filter(|last| !is_misdated(*last, terms.now));
        let time = floor.map_or(time, |floor| floor.max(time)).floor_minute();
        log.put_json(&LATEST_ROW.key(), &latest.max(last_time).max(Some(time)))?;

        let unsound = |cause: &dyn std::fmt::Display| StoreError::BadCheckpoint(cause.to_string());
        let cut = Cut::new(&**log, previous, &state).map_err(|_| damaged_tree(previous.size().leaves()))?;
        let signer = Signer { cadence: terms.cadence, ..Signer::new(log.key, &self.identity.log_id) };
        let signed = cut.sign(&signer, time).map_err(|e| unsound(&e))?;
        let line = signed.line().ok_or_else(|| unsound(&"its forms differ"))?;
        let statement = line.cose().ok_or_else(|| unsound(&"it has no COSE statement"))?.bytes().into();
        let number = last.map_or(0, |last| last.number + 1);
        let anchor = Anchor { number, leaves: state.size().leaves(), time, statement };
        log.put_anchor(&anchor, &signed.draft02, line.record())?;

        // Reading it back verifies all three signatures.
        log.checkpoint(&anchor, Form::Draft02).and(log.checkpoint_line(&anchor)).map_err(|e| unsound(&e))?;
        Ok(anchor)
    }
}

/// The last stored checkpoint and its state, if the log extends both it and the remembered head.
fn last_signed(log: &Reader<'_>, remembered: Option<&Checkpoint>) -> Result<(Option<Anchor>, Peaks), StoreError> {
    let anchor = log.last_anchor()?;
    let stored = anchor.as_ref().map(|anchor| log.checkpoint(anchor, Form::Legacy)).transpose()?;
    let held = log.leaves()?;
    let standing = |signed: &Checkpoint| Standing::of(held, signed.size(), &signed.state().root(), |at| log.peaks(at));
    // Even an old copy agrees with its own checkpoints, so a conflict with one of those is damage.
    match stored.as_ref().map(standing).transpose()? {
        Some(Standing::Rollback) => return Err(StoreError::DamagedRecord(held + 1)),
        Some(Standing::Fork) => return Err(StoreError::DamagedIndex("the tree under the last checkpoint".into())),
        Some(Standing::Extends) | None => {}
    }
    if let Some(head) = remembered {
        check_extends(log, head)?;
    }
    // Before the first checkpoint, the signed state is the empty tree.
    Ok((anchor, stored.map_or(Peaks::default(), |checkpoint| checkpoint.state().clone())))
}

/// The log's state, computed from a signed one and the later lines as they are read back from storage.
struct Rehashed {
    signed: Peaks,
    tip: Tip,
    /// The latest time that the log is known to hold.
    latest: Option<Timestamp>,
}

impl Rehashed {
    fn after(log: &Reader<'_>, signed: &Peaks) -> Result<Self, StoreError> {
        let tip = log.tip(signed.size().leaves())?;
        Self { signed: signed.clone(), tip, latest: log.get_json(&LATEST_ROW.key())? }.extend(log)
    }

    fn extend(mut self, log: &Reader<'_>) -> Result<Self, StoreError> {
        // Only a covered record is ever pruned, so an uncovered one must have come from a predecessor.
        let inherited = log.identity().predecessors.last().map_or(0, |earlier| earlier.leaves);
        for stored in log.stored_from(self.tip.leaves() + 1) {
            let (_, record, right_row) = log.recompute(stored?, &mut self.tip)?;
            let is_intact = match record.origin {
                Origin::Pruned => record.seq <= inherited,
                _ => content_id(&record.value) == Some(record.id),
            };
            if !is_intact {
                return Err(StoreError::DamagedRecord(record.seq));
            }
            if right_row.is_some() {
                return Err(damaged_tree(record.seq));
            }
            self.latest = self.latest.max(Some(record.time));
        }
        Ok(self)
    }
}
