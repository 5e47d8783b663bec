//! Making a restored or moved copy the signer, on its operator's word.

use hindlog_local_log::{Size, Standing};
use hindlog_store::Role;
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
        self.store.check_current()?;
        let witnesses = self.ask_witnesses(check)?;
        self.check_holds_all_of_original()?;
        let record = self.store.take_over(|log| {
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
                    if !self.extends(size, &root)? {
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

    /// Whether this copy's log starts with the leaves that have this size and root.
    fn extends(&self, size: Size, root: &Digest) -> Result<bool> {
        Ok(self.store.read(|log| Standing::of(log.leaves()?, size, root, |at| log.peaks(at)))? == Standing::Extends)
    }

    /// Fails if the original is still in its place, and has records that resuming here would strand.
    fn check_holds_all_of_original(&self) -> Result<()> {
        let (Role::Copy { original: place }, Some(original)) = (self.store.role()?, self.original()) else {
            return Ok(());
        };
        // An original that is too damaged to read is the usual reason for resuming elsewhere.
        let Ok(state) = original.read(|there| there.peaks(there.leaves()?)) else { return Ok(()) };
        if !self.extends(state.size(), &state.root())? {
            return Err(Refused::OriginalIsAhead { original: place }.into());
        }
        Ok(())
    }
}
