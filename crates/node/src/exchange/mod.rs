//! Exchanging evidence with other parties: what is served, to whom, and what came of this node's own requests.

mod answer;
mod grants;
mod holdings;
mod offers;
mod promises;
mod requests;
mod serving;
mod subjects;

pub use answer::Answering;
pub(crate) use grants::index_trust;
pub use grants::{Granted, Grants};
use hindlog_store::{Record, Writer};
pub use requests::{Conflict, RequestCounts};
pub(crate) use requests::{Ending, Sent};

use crate::Result;
use crate::private::Private;

pub(crate) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    subjects::index(log, record)?;
    grants::index(log, record, private)?;
    promises::index(log, record)?;
    requests::index(log, record, private)
}
