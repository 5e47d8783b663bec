//! Decides whether a store is the one copy of its log that may sign. Nothing here writes.

use hindlog_local_log::{Checkpoint, Standing};

use super::claim::{Claim, Successor};
use super::heads::Memory;
use super::{MOVED_ROW, Reader, Space, Store, StoreError};

/// Counts the [tallied promises](crate::Writer::tally_promise).
pub(super) const TALLY_ROW: Space = Space::state("tally");

/// What a store is to its log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// The store bears the signer's mark.
    Signer,
    /// A store of format 1, which has no mark. It becomes the signer at its first write.
    Unmarked,
    /// A copy in the signer's place, which this machine's memory shows to be current. It becomes the signer at its
    /// next write.
    Restored,
    /// A copy in the signer's place, of which nothing shows whether it is current.
    Unconfirmed,
    /// A copy anywhere else.
    Copy {
        /// The signer's place.
        original: String,
    },
}

impl Role {
    /// Fails unless a store in this role may write.
    pub(super) fn check(&self) -> Result<(), StoreError> {
        match self {
            Self::Signer | Self::Unmarked | Self::Restored => Ok(()),
            Self::Unconfirmed => Err(StoreError::Unconfirmed),
            Self::Copy { original } => Err(StoreError::Copy { original: original.clone() }),
        }
    }
}

/// A store's role, with what it was decided from.
pub(super) struct Assessment {
    pub role: Role,
    pub claim: Option<Claim>,
    /// Why the log is not the one that was last signed, if it is not.
    pub outdated: Option<StoreError>,
    /// Whether the memory names this store as the signer, and has its last checkpoint and its tally.
    pub is_remembered: bool,
}

impl Assessment {
    /// Fails unless the store may sign. A closed log may, but only for what it holds already.
    pub fn check_signs(mut self) -> Result<Self, StoreError> {
        if !matches!(self.role, Role::Copy { .. })
            && let Some(outdated) = self.outdated.take()
        {
            return Err(outdated);
        }
        self.role.check()?;
        Ok(self)
    }

    pub fn check_open(&self) -> Result<(), StoreError> {
        match self.claim.as_ref().and_then(|claim| claim.successor.clone()) {
            Some(successor) => Err(StoreError::Closed(successor.into())),
            None => Ok(()),
        }
    }
}

impl Store {
    /// Returns what this store is to its log. It reads a bounded amount.
    pub fn role(&self) -> Result<Role, StoreError> {
        Ok(self.assess(&self.recall_or_nothing())?.role)
    }

    /// Returns the log that carries on from this one, if this one is closed.
    pub fn successor(&self) -> Result<Option<Successor>, StoreError> {
        Ok(self.read(Claim::read)?.and_then(|claim| claim.successor))
    }

    /// Fails if this machine remembers that the log went further than it does in this store, or went another way.
    pub fn check_current(&self) -> Result<(), StoreError> {
        self.assess(&self.heads.recall(&self.identity)?)?.outdated.map_or(Ok(()), Err)
    }

    /// An unusable memory stops checkpoints. The signer goes on recording, and no copy is taken for current.
    pub(super) fn recall_or_nothing(&self) -> Memory {
        self.heads.recall(&self.identity).unwrap_or_default()
    }

    /// Recall the memory before this call: whatever it covers was committed before, so the snapshot holds it.
    pub(super) fn assess(&self, memory: &Memory) -> Result<Assessment, StoreError> {
        loop {
            let assessment = self.read(|log| self.assess_in(log, memory))?;
            // A checkpoint that was cut since the snapshot has replaced the mark that the snapshot names.
            if assessment.role == Role::Signer || self.read(Claim::read)? == assessment.claim {
                return Ok(assessment);
            }
        }
    }

    pub(super) fn assess_in(&self, log: &Reader<'_>, memory: &Memory) -> Result<Assessment, StoreError> {
        if log.get(&MOVED_ROW.key())?.is_some() {
            return Err(StoreError::Moved);
        }
        let site = self.backend.site();
        let stored = Claim::read(log)?;
        let claim = stored.clone().or_else(|| self.backup_of.clone().map(Claim::unmarked));
        let remembered = memory.signer.as_ref();
        // The remembered claim comes first, because its place is one on this machine.
        let newest = remembered.filter(|ours| claim.as_ref().is_none_or(|claim| ours.term.number >= claim.term.number));
        let is_replaced = newest.zip(claim.as_ref()).is_some_and(|(newest, claim)| newest.term.replaces(&claim.term));

        let tally = log.get_json(&TALLY_ROW.key())?.unwrap_or(0);
        let signed = log.last_anchor().ok().flatten().map(|anchor| anchor.leaves);
        let last_remembered = memory.proposed.as_ref().or(memory.head.as_ref()).map(|head| head.size().leaves());
        // A store that is ahead of the memory was last used elsewhere, and the memory cannot show how far it got there.
        let is_level = signed == last_remembered && tally == memory.tally;

        let shows_current = match remembered {
            Some(_) => is_level && newest.is_some() && !memory.may_be_old,
            // The memory of format 1 is a head alone.
            None => is_level && memory.head.is_some(),
        };

        let role = match (newest.or(claim.as_ref()), &claim) {
            (None, _) => Role::Unmarked,
            (_, Some(claim)) if !is_replaced && self.holds(log, claim)? => Role::Signer,
            (Some(signer), _) if !site.is_at(&signer.place) => Role::Copy { original: signer.place.clone() },
            _ if shows_current => Role::Restored,
            _ => Role::Unconfirmed,
        };
        // If the signer lacks a proposed checkpoint, the commit failed. A copy cannot tell that from being old.
        let proposed = memory.proposed.as_ref().filter(|_| role != Role::Signer);
        let mut outdated = proposed.or(memory.head.as_ref()).and_then(|head| conflict(log, head));
        if tally < memory.tally {
            outdated = outdated.or(Some(StoreError::Forgetful));
        }
        let is_named = newest.is_some_and(|newest| !is_replaced && site.is_at(&newest.place));
        let is_remembered = is_named && is_level && memory.proposed.is_none() && !memory.may_be_old;
        Ok(Assessment { role, claim: stored, outdated, is_remembered })
    }

    /// Whether this store bears the claim's mark, and no other copy stands where the claim was made. A snapshot of a
    /// file system keeps its files' identities, so one that is mounted beside its original bears the mark too.
    fn holds(&self, log: &Reader<'_>, claim: &Claim) -> Result<bool, StoreError> {
        let site = self.backend.site();
        let Some(mark) = &claim.mark else { return Ok(false) };
        let has_rival = !site.is_at(&claim.place) && !site.marks_at(&claim.place, &self.identity.book_id).is_empty();
        Ok(!has_rival && site.bears(log.transaction, mark)?)
    }
}

/// Returns the refusal, if the log does not extend a checkpoint that was signed.
fn conflict(log: &Reader<'_>, head: &Checkpoint) -> Option<StoreError> {
    // A damaged tree must not make the store look old, or it could not be rebuilt. Cutting a checkpoint reads the
    // tree itself, and stops at any damage.
    if log.last_anchor().is_ok_and(|last| last.is_some_and(|last| last.statement == head.bytes())) {
        return None;
    }
    check_extends(log, head).err().filter(|error| matches!(error, StoreError::WouldFork { .. }))
}

pub(super) fn check_extends(log: &Reader<'_>, head: &Checkpoint) -> Result<(), StoreError> {
    let held = log.leaves()?;
    match Standing::of(held, head.size(), &head.state().root(), |at| log.peaks(at))? {
        Standing::Extends => Ok(()),
        Standing::Rollback | Standing::Fork => Err(StoreError::WouldFork { signed: head.size().leaves(), held }),
    }
}
