//! Checking a whole ledger, whoever wrote it, as a stream of lines and checkpoints.
//!
//! [`CheckedLine`] runs the checks that need no other line, so lines can be checked in parallel. [`LedgerCheck`] takes
//! the results in order. It keeps about 70 bytes per line, and nothing for a pruned record.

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
