//! Verdicts, counts, the rule and blocks: `hindlog_history` over the store.

mod acting;
mod asking;
mod facts;
mod indexing;
mod journal;
mod lost;
mod notes;
mod opened;
mod reading;
mod retracting;
mod rows;
mod subjects;
mod timeline;
mod unopened;
mod verdicts;
mod written;

pub use acting::{Acted, Run};
pub use asking::ReadyJudgment;
pub(crate) use facts::own_fact;
pub(crate) use indexing::index;
pub(crate) use lost::index_lost;
pub(crate) use opened::citing;
pub use opened::{Judged, OpenedVerdict};
pub use reading::BlockInForce;
pub use retracting::{Retract, Retracted, UnderminedBlock};
pub(crate) use rows::{named_peers, opening};
pub use subjects::{About, RecordRef};
pub use timeline::{Author, PastChoice};
pub use verdicts::TakenVerdict;
pub use written::Judgment;
pub(crate) use written::is_ruling;
