//! The guard before everything that signs: it lets only the signer through, and hands that role from copy to copy.

use std::fs;
use std::sync::PoisonError;

use super::claim::{Claim, Term};
use super::heads::{Memory, Turn};
use super::role::{Assessment, Role, TALLY_ROW};
use super::{BackendError, Lease, Reader, Store, StoreError, Writer};

impl Store {
    /// Runs `work` as the log's only writer, and returns once all it wrote is durable. If it fails, nothing of it is
    /// kept. Every other writer waits meanwhile, so `work` must not block, nor call `write` or `checkpoint`.
    ///
    /// Only the one copy of the store that [signs](Role) can write.
    pub fn write<T, E: From<StoreError>>(&self, work: impl FnOnce(&mut Writer<'_>) -> Result<T, E>) -> Result<T, E> {
        let mut work = Some(work);
        loop {
            let term = self.admitted()?;
            let done = self.write_unguarded(|log| {
                let is_signer = self.is_in_term(log, &term)?;
                work.take_if(|_| is_signer).map(|work| work(log)).transpose()
            })?;
            match done {
                Some(value) => return Ok(value),
                None => self.set_admitted(None),
            }
        }
    }

    /// Durably remembers the log's [tally](Writer::tally_promise) on this machine. Sign no promise before this succeeds.
    pub fn remember_tally(&self) -> Result<(), StoreError> {
        let tally = self.read(|log| log.get_json(&TALLY_ROW.key()))?;
        self.heads.take_turn(&self.identity)?.raise_tally(tally.unwrap_or(0))
    }

    /// The log's one [`Lease`], unless someone holds it. Only the signer gets it.
    pub fn try_lease(&self) -> Result<Option<Lease>, StoreError> {
        let term = self.admitted()?;
        if !self.read(|log| self.is_in_term(log, &term))? {
            self.set_admitted(None);
            self.admitted()?;
        }
        Ok(self.backend.try_lease()?)
    }

    /// Fails unless a write could begin now: this store may sign, its log is open, and its database can be written.
    pub fn check_writes(&self) -> Result<(), StoreError> {
        if self.backend.is_replica()? {
            return Err(BackendError::ReadOnly("its database is a replica".into()).into());
        }
        self.check_speaks()?;
        if let Some(successor) = self.successor()? {
            return Err(StoreError::Closed(successor.into()));
        }
        if !self.backend.is_writable() {
            return Err(BackendError::ReadOnly("it is read-only, or its disk is full".into()).into());
        }
        Ok(())
    }

    /// Fails unless this store may speak for the log with the log's key, as in a signed reply. It writes nothing.
    pub fn check_speaks(&self) -> Result<(), StoreError> {
        if let Some(term) = self.last_admitted()
            && self.read(|log| self.is_in_term(log, &term))?
        {
            return Ok(());
        }
        self.check_key()?;
        let assessment = self.assess(&self.recall_or_nothing())?.check_signs()?;
        if assessment.role == Role::Signer && assessment.is_remembered {
            self.set_admitted(assessment.claim.map(|claim| claim.term));
        }
        Ok(())
    }

    /// Makes this copy the signer on its operator's word, and runs `work` in the same transaction. Any other copy
    /// that this machine can reach stops signing. Fails if this machine can tell that this copy is old.
    ///
    /// The writers of `original` wait from before `work` runs until they are shut out, so `work` can compare the two.
    pub fn take_over<T, E: From<StoreError>>(
        &self,
        original: Option<&Self>,
        work: impl FnOnce(&mut Writer<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.check_key()?;
        let turn = self.heads.take_turn(&self.identity)?;
        let memory = self.heads.recall(&self.identity)?;
        let _held = match original.map(|original| original.backend.write()) {
            Some(Err(busy @ BackendError::Busy(_))) => return Err(StoreError::from(busy).into()),
            // An original that cannot be written has no writers.
            held => held,
        };
        self.write_unguarded(|log| {
            let mut assessment = self.assess_in(log, &memory)?;
            assessment.check_open()?;
            if let Some(outdated) = assessment.outdated.take() {
                return Err(outdated.into());
            }
            let value = work(log)?;
            let claim = self.begin_term(log, assessment.claim.as_ref(), &memory)?;
            turn.revoke_mark()?;
            self.remember(log, &claim, &memory, &turn)?;
            if let Role::Copy { original } = &assessment.role {
                self.remove_marks(original, None);
            }
            Ok(value)
        })
    }

    /// Returns the signer's term, if this store is or can become the signer. Only the first call does any work.
    fn admitted(&self) -> Result<Term, StoreError> {
        if let Some(term) = self.last_admitted() {
            return Ok(term);
        }
        self.check_key()?;
        let assessment = self.assess(&self.recall_or_nothing())?;
        assessment.check_open()?;
        let term = self.settle(assessment.check_signs()?)?;
        self.set_admitted(Some(term.clone()));
        Ok(term)
    }

    /// Makes a store that may sign the signer, and brings this machine's memory up to date.
    pub(super) fn settle(&self, assessment: Assessment) -> Result<Term, StoreError> {
        if let Assessment { role: Role::Signer, is_remembered: true, claim: Some(claim), .. } = assessment {
            return Ok(claim.term);
        }
        let turn = self.heads.take_turn(&self.identity);
        let memory = self.recall_or_nothing();
        self.write_unguarded(|log| {
            let assessment = self.assess_in(log, &memory)?.check_signs()?;
            let claim = match (&assessment.role, &assessment.claim) {
                (Role::Signer, Some(claim)) => {
                    let claim = Claim { place: self.backend.site().place()?, ..claim.clone() };
                    if assessment.claim.as_ref() != Some(&claim) {
                        claim.write(log.transaction)?;
                    }
                    claim
                }
                (_, stored) => self.begin_term(log, stored.as_ref(), &memory)?,
            };
            if assessment.role == Role::Restored {
                let turn = turn?;
                turn.revoke_mark()?;
                self.remember(log, &claim, &memory, &turn)?;
            } else {
                // Recording goes on without a memory. A checkpoint does not, and it reports the cause.
                let _ = turn.and_then(|turn| self.remember(log, &claim, &memory, &turn));
            }
            Ok(claim.term)
        })
    }

    /// Writes a claim for this store, in a term after any that is known.
    pub(super) fn begin_term(
        &self,
        log: &Writer<'_>,
        stored: Option<&Claim>,
        memory: &Memory,
    ) -> Result<Claim, StoreError> {
        let known = stored.into_iter().chain(&memory.signer).map(|claim| claim.term.number).max();
        let claim = Claim {
            term: Term::after(known.unwrap_or(0))?,
            place: self.backend.site().place()?,
            mark: None,
            successor: stored.and_then(|claim| claim.successor.clone()),
        };
        self.mark_anew(log, claim)
    }

    /// Writes `claim` with a new mark. Its old mark stays until the caller has committed.
    pub(super) fn mark_anew(&self, log: &Writer<'_>, claim: Claim) -> Result<Claim, StoreError> {
        self.remove_marks(&self.backend.site().place()?, Some(&claim));
        let claim =
            Claim { mark: Some(self.backend.site().new_mark(log.transaction, &self.identity.book_id)?), ..claim };
        claim.write(log.transaction)?;
        Ok(claim)
    }

    /// Removes the marks at a place, except the one that `kept` names. A mark that cannot be removed is in a folder
    /// where no store can write.
    fn remove_marks(&self, place: &str, kept: Option<&Claim>) {
        let kept = kept.and_then(|claim| self.mark_path(claim));
        for mark in self.backend.site().marks_at(place, &self.identity.book_id) {
            if Some(&mark) != kept.as_ref() {
                let _ = fs::remove_file(mark);
            }
        }
    }

    pub(super) fn mark_path(&self, claim: &Claim) -> Option<std::path::PathBuf> {
        self.backend.site().mark_path(claim.mark.as_ref()?)
    }

    /// Brings the memory up to date. The claim is written after the head and the tally,
    /// because a remembered claim says that those are remembered too.
    fn remember(&self, log: &Reader<'_>, claim: &Claim, memory: &Memory, turn: &Turn) -> Result<(), StoreError> {
        // A memory that cannot be read may be ahead of this store, so it is never overwritten.
        self.heads.recall(&self.identity)?;
        let remembered = memory.head.as_ref().map_or(0, |head| head.size().leaves());
        match log.last_anchor()?.filter(|last| last.leaves > remembered) {
            Some(last) => {
                log.checkpoint(&last, hindlog_local_log::Form::Legacy)?;
                turn.propose(&last)?;
                turn.confirm()?;
            }
            None if memory.proposed.is_some() => turn.withdraw()?,
            None => {}
        }
        turn.raise_tally(log.get_json(&TALLY_ROW.key())?.unwrap_or(0))?;
        turn.link_mark(self.mark_path(claim));
        if memory.signer.as_ref().is_none_or(|signer| signer.term != claim.term || signer.place != claim.place) {
            turn.note_signer(claim)?;
        }
        turn.stamp()
    }

    /// The check in every writing transaction: one row, and one look at the mark.
    fn is_in_term(&self, log: &Reader<'_>, term: &Term) -> Result<bool, StoreError> {
        match Claim::read(log)? {
            Some(Claim { term: current, mark: Some(mark), successor: None, .. }) if current == *term => {
                Ok(self.backend.site().still_bears(log.transaction, &mark)?)
            }
            _ => Ok(false),
        }
    }

    pub(super) fn check_key(&self) -> Result<(), StoreError> {
        if self.key.public() == self.identity.key { Ok(()) } else { Err(StoreError::WrongKey(self.identity.key)) }
    }

    fn last_admitted(&self) -> Option<Term> {
        self.admitted.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn set_admitted(&self, term: Option<Term>) {
        *self.admitted.lock().unwrap_or_else(PoisonError::into_inner) = term;
    }
}
