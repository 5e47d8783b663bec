//! Exchanging evidence with other parties: what is served, to whom, and what came of this node's own requests.

mod answer;
mod derivations;
mod grants;
mod holdings;
mod promises;
mod requests;
mod subjects;

pub use answer::Answering;
pub(super) use derivations::Offered;
pub use grants::Granted;
pub(super) use grants::drop_grants;
use hindlog_store::{Record, Writer};
pub(super) use holdings::Snapshot;
pub use requests::RequestCounts;
pub(crate) use requests::{Conflict, Ending, Sent};

use super::private::Private;
use crate::Result;

pub(super) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    subjects::index(log, record)?;
    grants::index(log, record, private)?;
    promises::index(log, record)?;
    requests::index(log, record)
}
