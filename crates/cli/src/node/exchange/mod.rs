//! Exchanging evidence with other parties: what is served, to whom, and what came of this node's own requests.

mod answer;
mod holdings;
mod subjects;

pub use answer::Answering;
use hindlog_evidence_layer::store::{Record, Writer};

use crate::Result;

pub(super) fn index(log: &Writer<'_>, record: &Record) -> Result<()> {
    subjects::index(log, record)
}
