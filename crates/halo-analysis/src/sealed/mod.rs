//! HALO events as records of a checkpointed log, and the proof of a level. `docs/formats/halo.md` specifies both.
//!
//! A [`Statement`] is the part of an event that its record shows in the clear. Every HALO condition says that some path
//! of events exists, so the few records on those paths are enough to prove a level. [`Claim::write_proof`] writes them
//! to a file. [`ProofFile::read`] checks that they are under the file's checkpoint, and [`ProofFile::verify_level`]
//! recomputes the level from them.
//!
//! ```
//! use hindlog_halo_analysis::sealed::{ProofError, ProofFile, VerifiedLevel};
//! use hindlog_wire::{PublicKey, json::Value};
//!
//! /// Returns the proven level, or `None` if another key signed the checkpoint.
//! fn verify(proof: &Value, trusted: &PublicKey) -> Result<Option<VerifiedLevel>, ProofError> {
//!     let file = ProofFile::read(proof)?;
//!     if file.checkpoint().key() != trusted {
//!         return Ok(None);
//!     }
//!     file.verify_level().map(Some)
//! }
//!
//! let error = verify(&Value::Null, &PublicKey::from_bytes([1; 32])).unwrap_err();
//! assert_eq!(error.check().as_str(), "inclusion");
//! ```

mod claim;
mod error;
mod event;
mod file;
mod level;

pub use claim::{Claim, LEVEL_PROOF, MAX_EVENTS, WriteError, level_definition};
pub use error::{Check, ProofError};
pub use event::{AgentOpening, Cited, EVENT, RETRACTION, SUMMARY, Statement, TARGET};
pub use file::ProofFile;
pub use level::{Proven, VerifiedLevel, verify_level};
