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
use hindlog_evidence_request::Subject;
use hindlog_store::{Reader, Record, Writer};
use hindlog_wire::Timestamp;
pub use requests::{Conflict, RequestCounts};
pub(crate) use requests::{Ending, Sent};
pub(crate) use subjects::{designated, unindex as unindex_subjects};

use crate::Result;
use crate::private::Private;

pub(crate) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    subjects::index(log, record)?;
    grants::index(log, record, private)?;
    promises::index(log, record)?;
    requests::index(log, record, private)
}

/// Returns the subjects of the grants and promises that are in force at `now`.
pub(crate) fn owed_subjects(log: &Reader<'_>, now: Timestamp) -> Result<Vec<Subject>> {
    Ok([grants::subjects(log)?, promises::subjects(log, now)?].concat())
}
