//! Shares chosen records as one Evidence Bundle, and seals the disclosure.

mod gather;
mod release;
mod request;
mod supplied;

use std::collections::BTreeSet;

use hindlog_wire::{Digest, PublicKey};
use serde::Serialize;

pub use self::gather::PendingShare;
pub use self::request::{Reveal, ShareFormat, ShareRequest};
pub use self::supplied::SuppliedPayloads;
use crate::{Node, Recorded, Result};

/// What a bundle reveals, besides what its records say in clear: their actions, models, times and positions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Revealed {
    /// The number of records in the bundle.
    pub records: usize,
    /// How many of those are not this node's actions, such as HALO events and erasures. Their statements are in clear.
    pub other_records: usize,
    /// Whether records were pruned in the selection's period. Nobody can tell any more whether they would match.
    pub period_has_pruned: bool,
    /// The number of records whose input is revealed.
    pub inputs: usize,
    /// The number of records whose output is revealed.
    pub outputs: usize,
    /// The peers that the bundle names.
    pub peers: BTreeSet<String>,
    /// The number of signed verdicts in the bundle.
    pub verdicts: usize,
    /// The referees that those verdicts name.
    pub referees: BTreeSet<String>,
    /// The number of payloads that were asked for, and are withheld because they are neither kept nor supplied.
    pub payloads_unavailable: usize,
    /// The number of blocks and undos whose peer and verdicts stay concealed.
    pub choices_unopened: usize,
}

/// A bundle that has been released.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Shared {
    /// The record of the disclosure.
    #[serde(flatten)]
    pub record: Recorded,
    /// What the bundle reveals.
    #[serde(flatten)]
    pub revealed: Revealed,
    /// The digest of the bundle, which the recipient's `verify` also reports.
    pub bundle_digest: Digest,
    /// The checkpoint that the records are proved to be under.
    pub anchor: Digest,
    /// The keys that the recipient must trust. There are several if records were imported, or sealed by a predecessor.
    pub keys: BTreeSet<PublicKey>,
    /// The witnesses whose receipts the bundle carries.
    pub witnesses: Vec<String>,
    /// The file to hand over, which is UTF-8 text in the requested format.
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

impl Node {
    /// Builds one bundle of the requested records, and seals one record of the disclosure before returning it.
    ///
    /// ```
    /// use hindlog::{Node, Reveal, Selection, ShareRequest};
    ///
    /// fn prove_what_was_sent(node: &Node) -> hindlog::Result<Vec<u8>> {
    ///     let selection = Selection { peer: Some("provider-a".parse()?), ..Selection::default() };
    ///     let reveal = [Reveal::Input, Reveal::Peer].into();
    ///     Ok(node.share(ShareRequest { selection, reveal, ..ShareRequest::default() })?.bytes)
    /// }
    /// ```
    pub fn share(&self, request: ShareRequest) -> Result<Shared> {
        self.prepare_share(request)?.release()
    }
}
