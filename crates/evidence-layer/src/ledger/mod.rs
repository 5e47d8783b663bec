//! Checking a whole ledger, whoever wrote it, as a stream of lines and checkpoints.
//!
//! [`CheckedLine`] does all that one line allows, so lines can be checked in parallel. [`LedgerCheck`] takes them in
//! order, and keeps about 70 bytes a line, and nothing for a pruned record.

mod check;
mod coverage;
mod entries;
mod finding;
mod line;
mod pruning;

pub use check::{LedgerCheck, LedgerReport};
pub use finding::{LedgerFinding, Spot, Topic};
pub use line::{CheckedLine, Line, Voucher, content_id};
pub use pruning::{Pruning, pruned_line};
