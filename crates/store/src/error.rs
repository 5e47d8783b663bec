//! Why a store did not do something.

use std::io;
use std::path::PathBuf;

use hindlog_wire::{Digest, PublicKey};

use super::{BackendError, FORMAT, MAX_LINE_BYTES, MAX_PRIVATE_BYTES, Successor};
use hindlog_evidence_layer::SealError;

/// A store's failure or refusal.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The database failed.
    #[error(transparent)]
    Backend(#[from] BackendError),
    /// An earlier sync failed, so what this handle has cached may not be on disk.
    #[error("an earlier sync failed, so nothing more is written until the store is opened again ({0})")]
    Halted(BackendError),
    /// A later release wrote the store.
    #[error("the store has format {0} and this release reads up to format {FORMAT}; upgrade hindlog")]
    NewerFormat(u64),
    /// The key is not the log's.
    #[error("the log belongs to the key {0}, and this is another; put its key file back")]
    WrongKey(PublicKey),
    /// The log id breaks the rule that other implementations and witnesses hold it to.
    #[error("a log id has 1 to 191 of the characters A-Z a-z 0-9 . _ : / -")]
    LogId,
    /// An empty log would fork one that this key has signed.
    #[error("a log of this id was signed before, and starting it again would fork it; choose another log id")]
    AlreadySigned,
    /// The database holds another log of this id.
    #[error("the database holds a log of this id already; choose another log id")]
    Occupied,
    /// The log was moved to another database.
    #[error("the log has moved to another database; start this process again")]
    Moved,
    /// The store is a copy, and is not in its original's place.
    #[error("this store is a copy of {original}, so it only reads: signing in both would fork the log")]
    Copy {
        /// The place of the store that signs.
        original: String,
    },
    /// The store is a copy in its original's place, and may be an old one.
    #[error(
        "this store is a restored copy, and nothing on this machine shows that it is current, so it only reads: \
         signing in an old copy would fork the log"
    )]
    Unconfirmed,
    /// The store lacks [tallied promises](crate::Writer::tally_promise) that this machine remembers.
    #[error(
        "refusing to sign: this store is an old copy that has forgotten receipts which its key signed. Put the \
         current store back"
    )]
    Forgetful,
    /// A successor has taken over from the log.
    #[error("this log is closed; its successor is {} in {}, with the key {}", .0.log_id, .0.place, .0.key)]
    Closed(Box<Successor>),
    /// A copy of the log has another root than the original.
    #[error("the copy's records do not give the original's root")]
    CopyDiffers,
    /// A move had to start again too often.
    #[error("records were erased or pruned during each copy; turn retention off until the log has moved")]
    ErasedDuringMove,
    /// A record is not as it was written.
    #[error("the record at position {0} is damaged or missing")]
    DamagedRecord(u64),
    /// An index row or a tree node is damaged. [`Store::reindex`](crate::Store::reindex) rebuilds those.
    #[error("{0} is damaged")]
    DamagedIndex(String),
    /// A row that cannot be rebuilt is damaged.
    #[error("{0} is damaged or missing; restore the store from a backup")]
    Damaged(String),
    /// The log is not the one that was last signed.
    #[error(
        "refusing to sign: this key has signed {signed} entries of this log, and the store {}, so it is an old or \
         altered copy and signing would fork the log. Put the current store back",
        if held < signed { format!("holds only {held}") } else { "holds other ones".into() }
    )]
    WouldFork {
        /// The size that was signed, in entries.
        signed: u64,
        /// The size of the log in the store.
        held: u64,
    },
    /// The remembered head cannot be read or written, so a fork cannot be ruled out.
    #[error("refusing to sign: the remembered head {} cannot be used: {cause}", path.display())]
    RememberedHead {
        /// The head's file.
        path: PathBuf,
        /// What is wrong with the file.
        #[source]
        cause: io::Error,
    },
    /// A signature that was just made does not verify.
    #[error("refusing to release a checkpoint that does not verify ({0}); check this machine's memory")]
    BadCheckpoint(String),
    /// The record cannot be sealed.
    #[error(transparent)]
    Seal(#[from] SealError),
    /// The record is too long.
    #[error("the record is {0} bytes long, and the limit is {MAX_LINE_BYTES}")]
    TooLong(usize),
    /// What the record is to keep in private is too long.
    #[error("the record's payloads are {0} bytes long, and the limit for keeping them is {MAX_PRIVATE_BYTES}")]
    PrivateTooLong(usize),
    /// Only this store's own records can be pruned, once a checkpoint covers them.
    #[error("the leaf at position {0} is not a record of this store under a checkpoint, so it cannot be pruned")]
    NotPrunable(u64),
    /// A link would point at padding (§12.1).
    #[error("{0} is padding, which cannot be linked to")]
    LinkToPadding(Digest),
    /// The system gave no random bytes.
    #[error("no source of randomness: {0}")]
    Random(#[from] getrandom::Error),
}

impl StoreError {
    /// Whether the caller's input is at fault, and not the store or its machine.
    pub fn is_bad_input(&self) -> bool {
        matches!(
            self,
            Self::LogId | Self::Seal(_) | Self::TooLong(_) | Self::PrivateTooLong(_) | Self::LinkToPadding(_)
        )
    }
}
