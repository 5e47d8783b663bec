//! Witnesses, which the draft calls Transparency Services (§4.5): the registration policy, the witness's own tree, and
//! issuing and verifying receipts.

mod receipt;
mod registration;
mod stamp;
mod tree;

pub use receipt::{Receipt, ReceiptClaims, ReceiptError};
pub use registration::{Registration, Tip};
pub use stamp::{Stamp, StampError, StampVerdict};
pub use tree::WitnessTree;
