//! Creates and verifies stamps, which are receipts in the form in which they are stored beside a checkpoint.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hindlog_wire::json::Object;
use hindlog_wire::{Digest, PublicKey, object};
use serde::{Deserialize, Serialize};

use super::receipt::Unverified;
use crate::{Receipt, ReceiptError, RecordBody};

/// A witness's receipt with its metadata, as stored beside a record. Only the receipt itself is signed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// The witness's address.
    pub ts_url: String,
    /// The entry that the witness says it registered, in hex.
    pub entry_hash: String,
    /// The receipt, in padded standard base64.
    pub receipt_b64: String,
    /// The entry's index in the witness's tree.
    pub leaf_index: i64,
    /// The number of leaves in the witness's tree.
    pub tree_size: i64,
    /// Whether this is a placeholder that the producer wrote without contacting a witness.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_stub: bool,
}

/// The result of verifying a stamp. Only `Witnessed` is evidence that a witness saw the checkpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum StampVerdict {
    /// The holder of the pinned key logged this checkpoint.
    Witnessed(Receipt),
    /// The stamp is well formed, but no key is pinned or the algorithm is not supported. Anyone could have made it.
    Unverified,
    /// The stamp is not the pinned witness's receipt for this checkpoint.
    Invalid(StampError),
}

/// Why a stamp is invalid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StampError {
    /// `entry_hash` belongs to a different checkpoint.
    #[error("the stamp is for another checkpoint")]
    OtherCheckpoint,
    /// `receipt_b64` does not decode.
    #[error("the stamp's receipt is not base64")]
    Base64,
    /// The receipt fails verification, as the receipt of a placeholder stamp always does.
    #[error(transparent)]
    Receipt(#[from] ReceiptError),
}

impl StampVerdict {
    /// Returns a stable, machine-readable code for the verdict.
    #[cfg(feature = "conformance")]
    pub fn code(&self) -> &'static str {
        match self {
            Self::Witnessed(_) => "witnessed",
            Self::Unverified => "unverified",
            Self::Invalid(_) => "invalid",
        }
    }
}

impl Stamp {
    /// Wraps the receipt that the witness at `url` gave for `entry_hash`.
    pub fn new(url: &str, entry_hash: &Digest, receipt: &[u8], leaf_index: u64, tree_size: u64) -> Self {
        let [leaf_index, tree_size] = [leaf_index, tree_size].map(|number| number.try_into().unwrap_or(i64::MAX));
        let entry_hash = entry_hash.to_string();
        let receipt_b64 = BASE64_STANDARD.encode(receipt);
        Self { ts_url: url.into(), entry_hash, receipt_b64, leaf_index, tree_size, is_stub: false }
    }

    /// Returns the stamp as an element of a `witnesses` list.
    pub fn to_object(&self) -> Object {
        let mut stamp = object! {
            "ts_url" => self.ts_url.as_str(),
            "entry_hash" => self.entry_hash.as_str(),
            "receipt_b64" => self.receipt_b64.as_str(),
            "leaf_index" => self.leaf_index,
            "tree_size" => self.tree_size,
        };
        if self.is_stub {
            stamp.insert("is_stub", true);
        }
        stamp
    }

    /// Verifies the stamp against `checkpoint`, under the key that the user pinned for this witness.
    pub fn verify(&self, checkpoint: &RecordBody, pinned: Option<&PublicKey>) -> StampVerdict {
        match self.receipt(&checkpoint.entry_hash(), pinned) {
            Ok(Some(receipt)) => StampVerdict::Witnessed(receipt),
            Ok(None) | Err(StampError::Receipt(ReceiptError::Unsupported)) => StampVerdict::Unverified,
            Err(error) => StampVerdict::Invalid(error),
        }
    }

    fn receipt(&self, entry: &Digest, pinned: Option<&PublicKey>) -> Result<Option<Receipt>, StampError> {
        if self.entry_hash.parse() != Ok(*entry) {
            return Err(StampError::OtherCheckpoint);
        }
        let bytes = BASE64_STANDARD.decode(&self.receipt_b64).map_err(|_| StampError::Base64)?;
        let receipt = Unverified::parse(&bytes, entry)?;
        Ok(pinned.map(|key| receipt.verify(key)).transpose()?)
    }
}
