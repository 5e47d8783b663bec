//! HALO events as sealed records, and the ledgers and traces that HALO itself writes.

mod batch;
mod codes;
mod draft;
pub(crate) mod file;
mod hook;
mod import;
mod index;
mod keys;
mod ledger;
mod local_ids;
mod logging;
mod proof;
mod query;
mod record;
mod report;
mod reserved;
mod retry;
mod search;
mod source;
mod steps;
mod stored;
mod views;

pub use draft::{EventInput, HaloDraft};
pub use local_ids::LocalIds;
pub use logging::Logged;
pub use proof::LevelProof;
pub(crate) use proof::{has_uncovered, offered};
pub use query::HaloFilter;
pub use report::ReportRequest;
pub use source::{AgentTrace, HaloPage, HaloSource};
pub(crate) use steps::{Role, Steps};
pub(crate) use stored::agents_in_order;
pub use stored::{HaloAgent, HaloEvent, Sealing};
pub(crate) use views::{event_at, record_of};

use crate::Node;

/// The HALO events in a node's log. [`Node::halo`] returns this. To search events, use a [`HaloSource`].
#[derive(Clone, Copy)]
pub struct Halo<'a> {
    node: &'a Node,
}

impl Node {
    /// The steps of agents' loops that this node seals, as HALO events.
    pub fn halo(&self) -> Halo<'_> {
        Halo { node: self }
    }
}
