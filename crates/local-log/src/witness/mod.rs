//! Both sides of a witness, which the draft calls a Transparency Service (§4.5): its rule, its tree and its receipts.

mod receipt;
mod registration;
mod stamp;
mod tree;

pub use receipt::{Receipt, ReceiptClaims, ReceiptError};
pub use registration::{Registration, Tip};
pub use stamp::{StampError, StampVerdict};
pub use tree::WitnessTree;
