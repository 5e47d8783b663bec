//! Witnesses: the ones that this node sends its checkpoints to, and being one for others.

mod delivery;
mod read_back;
mod service;

use std::time::Duration;

pub use delivery::{Backlog, Delivery};
use hindlog_local_log::{CheckpointLine, Stamp};
use hindlog_store::{Anchor, Key, Order, Reader, Record, Space, StoreError, Writer};
use hindlog_wire::{Digest, PublicKey};
pub use read_back::ReadProof;
pub(crate) use read_back::WitnessTip;
use serde::{Deserialize, Serialize};
pub use service::{Registered, WitnessRefusal, Witnessing};

use crate::private::Private;
use crate::record_types::WITNESS_TRUST;
use crate::transport::Url;
use crate::{Invalid, Node, Recorded, Refused, Result, statements};

/// Where a witness takes checkpoints, below its address.
pub const WITNESS_PATH: &str = "/checkpoints";
const MAX_WITNESSES: usize = 32;
const MAX_REPLY_BYTES: u64 = 2 << 20;
/// How long a witness has for one request.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_QUOTED_CHARS: usize = 200;
/// Maps the digest of an address to its [`Witness`].
const WITNESSES: Space = Space::index("witness");
/// Maps a log, a witness and a checkpoint's size to the receipt, which has verified under the witness's key.
const RECEIPTS: Space = Space::state("receipt");

/// A witness that this node sends its checkpoints to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witness {
    /// The witness's address, by which its receipts name it.
    pub url: Url,
    /// Only a receipt under this key counts.
    pub key_id: PublicKey,
}

#[derive(Serialize, Deserialize)]
struct Change {
    #[serde(flatten)]
    witness: Witness,
    trusted: bool,
}

/// The witnesses that a node sends its checkpoints to. [`Node::witnesses`] returns this.
#[derive(Clone, Copy)]
pub struct Witnesses<'a> {
    node: &'a Node,
}

impl Node {
    /// The witnesses that countersign this log's checkpoints.
    pub fn witnesses(&self) -> Witnesses<'_> {
        Witnesses { node: self }
    }
}

impl Witnesses<'_> {
    /// Puts a witness on file. [`Witnesses::deliver`] then sends it every checkpoint, starting with the log's first.
    /// Returns `None` if the witness is on file already.
    pub fn add(self, url: &Url, key_id: PublicKey) -> Result<Option<Recorded>> {
        if key_id == self.node.identity().key {
            return Err(Refused::WitnessIsSelf.into());
        }
        let witness = Witness { url: url.base(), key_id };
        self.node.write(|log| match log.get_json::<Witness>(&row(url))? {
            Some(known) if known == witness => Ok(None),
            Some(known) => Err(Refused::WitnessHasOtherKey { url: url.to_string(), key: known.key_id }.into()),
            None if Witness::all(log)?.len() >= MAX_WITNESSES => Err(Refused::TooManyWitnesses(MAX_WITNESSES).into()),
            None => {
                let change = Change { witness, trusted: true };
                Ok(Some(Recorded::from(&log.seal_statement(WITNESS_TRUST, &change, None, &Private::default())?)))
            }
        })
    }

    /// Stops sending checkpoints to a witness, and stops serving its receipts. The address is only looked up, so one
    /// that is on file can be removed even if it is not a valid URL.
    pub fn remove(self, url: &str) -> Result<Recorded> {
        self.node.write(|log| {
            let witness =
                log.get_json(&row(&Url::unchecked(url.trim())))?.ok_or_else(|| Invalid::UnknownWitness(url.into()))?;
            let change = Change { witness, trusted: false };
            Ok(Recorded::from(&log.seal_statement(WITNESS_TRUST, &change, None, &Private::default())?))
        })
    }
}

impl Witness {
    pub(crate) fn all(log: &Reader<'_>) -> Result<Vec<Self>, StoreError> {
        log.scan_json(&WITNESSES.key()).collect()
    }

    /// Returns the receipts for the checkpoints of `first` to `last` leaves, each with its checkpoint's size.
    pub(crate) fn receipts(&self, log: &Reader<'_>, first: u64, last: u64) -> Result<Vec<(u64, Stamp)>, StoreError> {
        let all = self.rows(RECEIPTS, log);
        let mut receipts = Vec::new();
        for row in log.scan_from(&all, &all.clone().number(first), Order::Ascending) {
            let row = row?;
            if row.last_number() > last {
                break;
            }
            let stamp = serde_json::from_slice(&row.value);
            receipts.push((row.last_number(), stamp.map_err(|_| StoreError::Damaged("a witness's receipt".into()))?));
        }
        Ok(receipts)
    }

    /// A successor has the same state rows and other checkpoints, so the log's id is part of the key.
    fn rows(&self, space: Space, log: &Reader<'_>) -> Key {
        space.key().digest(Digest::of_parts(&[
            self.key_id.as_bytes(),
            self.url.as_str().as_bytes(),
            b" ",
            log.identity().log_id.as_bytes(),
        ]))
    }
}

/// Returns a checkpoint as a verified line of `checkpoints.jsonl`, with the receipts of the witnesses on file.
pub(crate) fn stamped_line(log: &Reader<'_>, anchor: &Anchor) -> Result<CheckpointLine, StoreError> {
    let mut line = log.checkpoint_line(anchor)?;
    for witness in Witness::all(log)? {
        line = line.with_stamps(log.get_json(&witness.rows(RECEIPTS, log).number(anchor.leaves))?);
    }
    Ok(line)
}

pub(crate) fn index(log: &Writer<'_>, record: &Record) -> Result<()> {
    let Some(Change { witness, trusted }) = statements::read(record, WITNESS_TRUST) else { return Ok(()) };
    if trusted {
        log.put_json(&row(&witness.url), &witness)?;
    } else {
        log.delete(&row(&witness.url))?;
    }
    Ok(())
}

/// Returns the reason in a witness's refusal, after a colon, or nothing. The reference witness gives `detail` as a
/// string for some refusals, and as an object for others.
fn quoted_reason(reply: &serde_json::Value) -> String {
    let detail = &reply["detail"];
    match detail.as_str().or(detail["error"].as_str()) {
        Some(said) => format!(": {said:.MAX_QUOTED_CHARS$}"),
        None => String::new(),
    }
}

fn row(url: &Url) -> Key {
    WITNESSES.key().digest(Digest::of(url.base().as_str()))
}
