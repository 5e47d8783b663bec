//! The streaming verifier behind the `chain-verify` kind.

use hindlog_wire::PublicKey;

use crate::{ChainError, Checkpoint, Form};

/// Verifies a sequence of checkpoints one at a time, keeping only the last. The sequence may start in the middle of a
/// log.
#[derive(Clone, Debug)]
pub(super) struct Chain {
    form: Option<Form>,
    key: Option<PublicKey>,
    last: Option<Checkpoint>,
}

impl Chain {
    /// Creates an empty chain. Without a `form`, each checkpoint's form is detected. Without a `key`, the first
    /// checkpoint's key is required of all the others.
    pub fn new(form: Option<Form>, key: Option<PublicKey>) -> Self {
        Self { form, key, last: None }
    }

    /// Verifies the next checkpoint. A failure leaves the chain as it was.
    pub fn push(&mut self, bytes: &[u8]) -> Result<&Checkpoint, ChainError> {
        let next = match self.form {
            Some(form) => Checkpoint::verify_as(form, bytes, self.key.as_ref())?,
            None => Checkpoint::verify(bytes, self.key.as_ref())?,
        };
        if let Some(last) = &self.last {
            next.follows(last)?;
        }
        self.key = Some(*next.key());
        Ok(self.last.insert(next))
    }
}
