#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod cadence;
mod checkpoint;
#[cfg(feature = "conformance")]
pub mod conformance;
mod continuity;
mod proof;
mod tree;
mod witness;

pub use cadence::{Cadence, TimingWarning};
pub use checkpoint::{
    Checkpoint, CheckpointError, CheckpointLine, Cut, CutError, Form, LEGACY_CONTENT_TYPE, LogIdentity,
    MAX_CHECKPOINT_BYTES, Record, RecordBody, RecordError, Signed, Signer, late_stamp_entry,
};
pub use continuity::{ChainError, Continuity, Head, Relation, Standing};
pub use hindlog_wire as wire;
pub use proof::{
    ConsistencyPaths, ConsistencyProof, InclusionPath, InclusionProof, ProofError, RangeProof, SizeMismatch,
};
pub use tree::{MemoryTree, NodeReader, Peaks, ReadError, Size, SizeError, leaf_hash};
pub use witness::{
    Receipt, ReceiptClaims, ReceiptError, Registration, Stamp, StampError, StampVerdict, Tip, WitnessTree,
};
