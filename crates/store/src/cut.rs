//! Signing a checkpoint. It cannot be taken back, so any doubt stops it.

use hindlog_local_log::{Checkpoint, Cut, Form, Peaks, Signer, Standing};
use hindlog_wire::Timestamp;

use super::entry::damaged_tree;
use super::{Anchor, Reader, Store, StoreError, Writer};
use hindlog_evidence_layer::ledger::content_id;

/// Checkpoints cover a multiple of this many leaves, so two of them tell the count between only roughly (§12.1).
const PADDING_BUCKET: u64 = 32;

impl Store {
    /// Covers every leaf with a checkpoint and returns it; `None` for an empty log. If nothing was appended since
    /// the last one, that one is returned.
    ///
    /// A crash before the commit leaves no trace. One after it leaves a checkpoint that nobody has seen, which the
    /// next call remembers before it is released.
    pub fn checkpoint(&self, now: Timestamp) -> Result<Option<Anchor>, StoreError> {
        let anchor = match self.read(|log| Ok::<_, StoreError>((log.last_anchor()?, log.leaves()?)))? {
            // Nothing to sign, so there is no need to wait for the writers.
            (last, leaves) if last.as_ref().map_or(0, |last| last.leaves) == leaves => {
                self.check_signable()?;
                last
            }
            _ => self.write(|log| self.cut(log, now))?,
        };
        anchor.map(|anchor| self.heads.advance(&self.identity, &anchor).map(|()| anchor)).transpose()
    }

    /// Fails if the log is not the one that was last signed. It reads a bounded amount.
    pub fn check_signable(&self) -> Result<(), StoreError> {
        // The head is read first: whatever it covers was committed before, so the snapshot holds it.
        let remembered = self.heads.recall(&self.identity)?;
        self.read(|log| last_signed(log, remembered.as_ref()).map(drop))
    }

    /// Fails if a checkpoint would be refused now. It also reads every leaf that none covers yet.
    pub fn check_uncovered(&self) -> Result<(), StoreError> {
        let remembered = self.heads.recall(&self.identity)?;
        self.read(|log| rehash_after(log, &last_signed(log, remembered.as_ref())?.1).map(drop))
    }

    fn cut(&self, log: &mut Writer<'_>, now: Timestamp) -> Result<Option<Anchor>, StoreError> {
        let (last, previous) = last_signed(log, self.heads.recall(&self.identity)?.as_ref())?;
        if log.leaves()? == previous.size().leaves() {
            return Ok(last);
        }
        log.pad(PADDING_BUCKET, now)?;
        let state = rehash_after(log, &previous)?;

        let time = last.as_ref().map_or(now, |last| last.time.max(now)).floor_minute();
        let unsound = |cause: &dyn std::fmt::Display| StoreError::BadCheckpoint(cause.to_string());
        let cut = Cut::new(&**log, &previous, &state).map_err(|_| damaged_tree(previous.size().leaves()))?;
        let signed = cut.sign(&Signer::new(log.key, &self.identity.log_id), time).map_err(|e| unsound(&e))?;
        let line = signed.line().ok_or_else(|| unsound(&"its forms differ"))?;
        let statement = line.cose().ok_or_else(|| unsound(&"it has no COSE statement"))?.bytes().into();
        let number = last.map_or(0, |last| last.number + 1);
        let anchor = Anchor { number, leaves: state.size().leaves(), time, statement };
        log.put_anchor(&anchor, &signed.draft02, line.record())?;

        // Reading it back verifies all three signatures.
        log.checkpoint(&anchor, Form::Draft02).and(log.checkpoint_line(&anchor)).map_err(|e| unsound(&e))?;
        Ok(Some(anchor))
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
    if let Some(head) = remembered
        && standing(head)? != Standing::Extends
    {
        return Err(StoreError::WouldFork { signed: head.size().leaves(), held });
    }
    // Before the first checkpoint, the signed state is the empty tree.
    Ok((anchor, stored.map_or(Peaks::default(), |checkpoint| checkpoint.state().clone())))
}

/// The log's state, computed from the signed one and the later lines as they are read back from storage.
fn rehash_after(log: &Reader<'_>, signed: &Peaks) -> Result<Peaks, StoreError> {
    let mut tip = log.tip(signed.size().leaves())?;
    for row in log.stored_from(signed.size().leaves() + 1) {
        let (record, stored_column) = log.reread(row?)?;
        if content_id(&record.value) != Some(record.id) {
            return Err(StoreError::DamagedRecord(record.seq));
        }
        if tip.advance(&record.id, record.origin) != stored_column {
            return Err(damaged_tree(record.seq));
        }
    }
    Ok(tip.peaks)
}
