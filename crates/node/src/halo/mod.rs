//! HALO events as sealed records, and the ledgers and traces that HALO itself writes.

mod draft;
pub(super) mod file;
mod hook;
mod import;
mod index;
mod ledger;
mod logging;
mod proof;
mod query;
pub(crate) mod record;
mod source;
mod stored;

pub use draft::{HaloDraft, LocalIds};
pub use logging::Logged;
pub use proof::LevelProof;
pub(super) use proof::{has_uncovered, offered};
pub use query::{HaloFilter, Moment};
pub use source::{AgentTrace, HaloAgent, HaloEvent, HaloPage, HaloSource, Sealing};
