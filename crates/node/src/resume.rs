//! Making a restored or moved copy the signer, on its operator's word.

use std::fs::File;
use std::io::ErrorKind;

use hindlog_local_log::{Size, Standing};
use hindlog_store::{Reader, Role, Store};
use hindlog_wire::Digest;
use serde::Serialize;

use crate::private::Private;
use crate::record_types::RESUMPTION;
use crate::witness::{Witness, WitnessTip};
use crate::{CheckpointSummary, Node, Recorded, Refused, Result};

/// What to do about a witness that cannot be asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WitnessCheck {
    /// Refuse to resume.
    Required,
    /// Resume on the answers of the others, and seal that this one gave none.
    IfReachable,
}

/// What one witness said before a copy resumed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct WitnessAnswer {
    /// The witness's address.
    pub url: String,
    /// The size of the last checkpoint that the witness holds, which this copy extends. It is 0 if the witness holds
    /// none, and `None` if the witness could not be asked.
    pub leaves: Option<u64>,
}

/// The sealed statement that a copy is the only one.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Resumed {
    /// The statement's record.
    #[serde(flatten)]
    pub record: Recorded,
    /// What each witness said.
    pub witnesses: Vec<WitnessAnswer>,
    /// The checkpoint that covers the statement.
    pub checkpoint: Option<CheckpointSummary>,
}

#[derive(Serialize)]
struct Statement<'a> {
    /// The number of leaves that the copy held.
    leaves: u64,
    witnesses: &'a [WitnessAnswer],
}

impl Node {
    /// Seals the operator's statement that this copy is now the only one, makes it the signer, and cuts a checkpoint.
    /// An original on this machine only reads from then on.
    ///
    /// Fails if the copy is known to be old: by this machine's memory, by its original, or by a witness.
    pub fn resume(&self, check: WitnessCheck) -> Result<Resumed> {
        let original = self.reachable_original()?;
        if let Some(original) = &original {
            // An original that is too damaged to read is the usual reason for resuming elsewhere.
            let _ = original.forget_failed_checkpoint();
        }
        self.store.check_current()?;
        let witnesses = self.ask_witnesses(check)?;
        let role = self.store.role()?;
        let record = self.store.take_over(original.as_ref(), |log| {
            if let (Role::Copy { original: place }, Some(original)) = (role, &original)
                && !holds_all_of(log, original)?
            {
                return Err(Refused::OriginalIsAhead { original: place }.into());
            }
            let statement = Statement { leaves: log.leaves()?, witnesses: &witnesses };
            self.sealer(log).seal_statement(RESUMPTION, &statement, None, &Private::default())
        })?;
        Ok(Resumed { record: Recorded::from(&record), witnesses, checkpoint: self.checkpoint()? })
    }

    fn ask_witnesses(&self, check: WitnessCheck) -> Result<Vec<WitnessAnswer>> {
        let mut answers = Vec::new();
        for witness in self.read(|log| Ok(Witness::all(log)?))? {
            let url = witness.url.to_string();
            let leaves = match self.witness_tip(&witness) {
                Ok(None) => Some(0),
                Ok(Some(WitnessTip { size, root })) => {
                    if !self.read(|log| extends(log, size, &root))? {
                        return Err(Refused::WitnessIsAhead { url, leaves: size.leaves() }.into());
                    }
                    Some(size.leaves())
                }
                Err(_) if check == WitnessCheck::IfReachable => None,
                Err(cause) => return Err(Refused::WitnessNotAsked { url, cause }.into()),
            };
            answers.push(WitnessAnswer { url, leaves });
        }
        Ok(answers)
    }

    /// Opens the original, if it is still in its place. Fails if it may be there, and this user cannot look.
    fn reachable_original(&self) -> Result<Option<Store>> {
        let original = self.original();
        if let (None, Role::Copy { original: place }) = (&original, self.store.role()?)
            && File::open(&place).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
        {
            return Err(Refused::OriginalIsHidden { original: place }.into());
        }
        Ok(original)
    }
}

/// Whether the log starts with the leaves that have this size and root.
fn extends(log: &Reader<'_>, size: Size, root: &Digest) -> Result<bool> {
    Ok(Standing::of(log.leaves()?, size, root, |at| log.peaks(at))? == Standing::Extends)
}

/// Whether resuming this log would strand no record that can be read in the original.
fn holds_all_of(log: &Reader<'_>, original: &Store) -> Result<bool> {
    match original.read(|there| there.peaks(there.leaves()?)) {
        Ok(state) => extends(log, state.size(), &state.root()),
        Err(_) => Ok(true),
    }
}
