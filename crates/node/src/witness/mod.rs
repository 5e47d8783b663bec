//! Witnesses: the ones that this node sends its checkpoints to, and being one for others.

mod delivery;
mod service;

pub use delivery::{Backlog, Delivery};
use hindlog_local_log::{CheckpointLine, Stamp};
use hindlog_store::{Anchor, Key, Order, Reader, Record, Row, Space, StoreError, Writer};
use hindlog_wire::{Digest, PublicKey};
use serde::{Deserialize, Serialize};
pub use service::{Registered, WitnessRefusal, Witnessing};

use super::private::Private;
use super::{Node, Recorded, statements};
use crate::transport::Url;
use crate::{Error, Result};

pub(super) const RECORD_TYPE: &str = "witness_trust";
/// Where a witness takes checkpoints, below its address.
pub const WITNESS_PATH: &str = "/checkpoints";
const MAX_WITNESSES: usize = 32;
/// The digest of an address, to its [`Witness`].
const WITNESSES: Space = Space::index("witness");
/// (log, witness, leaves) to the receipt for that checkpoint, which has verified under the witness's key.
const RECEIPTS: Space = Space::state("receipt");

/// A witness that this node sends its checkpoints to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witness {
    /// Its address, by which its receipts name it.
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

impl Node {
    /// Sends this log's checkpoints, from its first, to the witness at `url` whenever [`Node::deliver`] runs. `None` if
    /// it is on file already.
    pub fn add_witness(&self, url: &Url, key_id: PublicKey) -> Result<Option<Recorded>> {
        if key_id == self.identity().key {
            return Err(Error::refused("that is this node's own key, and a log cannot witness itself"));
        }
        let witness = Witness { url: url.base(), key_id };
        self.write(|log| match log.get_json::<Witness>(&row(url))? {
            Some(known) if known == witness => Ok(None),
            Some(known) => Err(Error::refused(format!(
                "{url} is on file with the key {}; to replace that, run `hindlog witness remove` first",
                known.key_id
            ))),
            None if Witness::all(log)?.len() >= MAX_WITNESSES => {
                Err(Error::refused(format!("a log has at most {MAX_WITNESSES} witnesses")))
            }
            None => {
                let sealed =
                    log.seal_statement(RECORD_TYPE, &Change { witness, trusted: true }, None, &Private::default())?;
                Ok(Some(Recorded::from(&sealed)))
            }
        })
    }

    /// Stops sending checkpoints to a witness, and serving its receipts.
    pub fn remove_witness(&self, url: &Url) -> Result<Recorded> {
        self.write(|log| {
            let unknown = || Error::invalid(format!("{url} is not a witness of this log; see `hindlog witness list`"));
            let change = Change { witness: log.get_json(&row(url))?.ok_or_else(unknown)?, trusted: false };
            Ok(Recorded::from(&log.seal_statement(RECORD_TYPE, &change, None, &Private::default())?))
        })
    }
}

impl Witness {
    pub(crate) fn all(log: &Reader<'_>) -> Result<Vec<Self>, StoreError> {
        log.scan_json(&WITNESSES.key()).collect()
    }

    /// Its receipts for the checkpoints of `first` to `last` leaves, each with that number.
    pub(crate) fn receipts(&self, log: &Reader<'_>, first: u64, last: u64) -> Result<Vec<(u64, Stamp)>, StoreError> {
        let all = self.rows(RECEIPTS, log);
        let rows = log.scan_from(&all, &all.clone().number(first), Order::Ascending);
        let read = |row: Row| {
            let stamp =
                serde_json::from_slice(&row.value).map_err(|_| StoreError::Damaged("a witness's receipt".into()));
            Ok((row.last_number(), stamp?))
        };
        rows.take_while(|row| !row.as_ref().is_ok_and(|row| row.last_number() > last)).map(|row| read(row?)).collect()
    }

    /// A successor has the same state rows and other checkpoints, so the log's id is part of the key.
    fn rows(&self, space: Space, log: &Reader<'_>) -> Key {
        space.key().digest(Digest::of_parts(&[
            self.key_id.as_bytes(),
            self.url.as_bytes(),
            b" ",
            log.identity().log_id.as_bytes(),
        ]))
    }
}

impl Node {
    /// A checkpoint as a verified line of `checkpoints.jsonl`, with the receipts of the witnesses on file.
    pub(crate) fn stamped_line(log: &Reader<'_>, anchor: &Anchor) -> Result<CheckpointLine, StoreError> {
        let mut line = log.checkpoint_line(anchor)?;
        for witness in Witness::all(log)? {
            line = line.with_stamps(log.get_json(&witness.rows(RECEIPTS, log).number(anchor.leaves))?);
        }
        Ok(line)
    }
}

pub(super) fn index(log: &Writer<'_>, record: &Record) -> Result<()> {
    let Some(Change { witness, trusted }) = statements::read(record, RECORD_TYPE) else { return Ok(()) };
    Ok(if trusted { log.put_json(&row(&witness.url), &witness) } else { log.delete(&row(&witness.url)) }?)
}

fn row(url: &Url) -> Key {
    WITNESSES.key().digest(Digest::of(&*url.base()))
}
