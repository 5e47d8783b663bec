//! Verdicts, counts, the rule and blocks: `hindlog_history` over the store.

mod acting;
mod asking;
mod journal;
mod opened;
mod reading;
mod rows;
mod timeline;
mod unopened;
mod verdicts;

pub use acting::{Acted, Run};
pub use asking::{About, Judgment, ReadyJudgment};
pub use opened::{Judged, OpenedVerdict};
pub(super) use opened::{citing, opening};
pub use reading::BlockInForce;
pub(super) use rows::index;
pub use timeline::PastChoice;
pub use verdicts::TakenVerdict;
