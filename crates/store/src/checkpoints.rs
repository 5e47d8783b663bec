//! The signed checkpoints that a store keeps, and how they are found.

use hindlog_local_log::{Checkpoint, CheckpointLine, Form, Record};
use hindlog_wire::{Digest, Timestamp};

use super::pack::{Content, pack, pack_beside, unpack, unpack_beside};
use super::{BackendError, Order, Reader, Row, Space, StoreError, Writer};

/// Maps a checkpoint's size in leaves to its number, its time and its legacy statement. Evidence requests need only
/// these, and read them without parsing.
const STATEMENTS: Space = Space::checkpoints("legacy");
/// Maps a checkpoint's size to its draft-02 statement, packed beside the legacy one, which has the same hashes.
const DRAFT_STATEMENTS: Space = Space::checkpoints("d");
/// Maps a checkpoint's size to its JSON record, packed.
const RECORDS: Space = Space::checkpoints("r");
/// The same two for the checkpoints of format 1, which are not packed.
const PLAIN_DRAFT_STATEMENTS: Space = Space::checkpoints("draft-02");
const PLAIN_RECORDS: Space = Space::checkpoints("record");
/// No form of a checkpoint is longer, whatever the size of the log.
const MAX_FORM_BYTES: usize = 1 << 18;
/// Maps a checkpoint's digest to its size.
const BY_DIGEST: Space = Space::checkpoints("anchor");
/// Maps a checkpoint's number to its size.
const BY_NUMBER: Space = Space::checkpoints("number");

/// A checkpoint of this store's log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Anchor {
    /// How many checkpoints came before this one.
    pub number: u64,
    /// How many leaves the checkpoint covers.
    pub leaves: u64,
    /// The time that the checkpoint states. No checkpoint is dated before an earlier one.
    pub time: Timestamp,
    /// The legacy COSE statement, which is the form that peers and witnesses take.
    pub statement: Vec<u8>,
}

impl Anchor {
    /// The digest by which evidence requests name the checkpoint.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.statement)
    }

    fn from_row(row: Row) -> Result<Self, StoreError> {
        let leaves = row.last_number();
        let parse = || {
            let (number, rest) = row.value.split_first_chunk()?;
            let (time, statement) = rest.split_first_chunk()?;
            let time = Timestamp::from_unix(i64::from_be_bytes(*time)).ok()?;
            Some(Self { number: u64::from_be_bytes(*number), leaves, time, statement: statement.into() })
        };
        parse().ok_or_else(|| damaged(leaves))
    }
}

impl<'a> Reader<'a> {
    /// The newest checkpoint.
    pub fn last_anchor(&self) -> Result<Option<Anchor>, StoreError> {
        self.last(&STATEMENTS.key())?.map(Anchor::from_row).transpose()
    }

    /// The number of leaves that the newest checkpoint covers.
    pub fn covered(&self) -> Result<u64, StoreError> {
        Ok(self.last_anchor()?.map_or(0, |last| last.leaves))
    }

    /// The checkpoints that cover at least `leaves` leaves, oldest first.
    pub fn anchors_covering(&self, leaves: u64) -> impl Iterator<Item = Result<Anchor, StoreError>> + use<'a> {
        let all = STATEMENTS.key();
        self.scan_from(&all, &all.clone().number(leaves), Order::Ascending).map(|row| Anchor::from_row(row?))
    }

    /// The checkpoint with this [`Anchor::digest`].
    pub fn anchor_by_digest(&self, digest: Digest) -> Result<Option<Anchor>, StoreError> {
        self.anchor_at(self.get_json(&BY_DIGEST.key().digest(digest))?)
    }

    /// The checkpoint with this [`Anchor::number`].
    pub fn anchor_by_number(&self, number: u64) -> Result<Option<Anchor>, StoreError> {
        self.anchor_at(self.get_json(&BY_NUMBER.key().number(number))?)
    }

    /// The anchor's statement in one COSE form, verified under the log's key.
    pub fn checkpoint(&self, anchor: &Anchor, form: Form) -> Result<Checkpoint, StoreError> {
        let statement = match form {
            Form::Legacy => anchor.statement.clone(),
            Form::Draft02 => self.other_form(anchor, [DRAFT_STATEMENTS, PLAIN_DRAFT_STATEMENTS], |packed| {
                unpack_beside(packed, &anchor.statement, MAX_FORM_BYTES)
            })?,
        };
        let checkpoint = Checkpoint::verify_as(form, &statement, Some(&self.identity.key)).ok();
        let fits = |c: &Checkpoint| {
            (c.log_id(), c.size().leaves(), c.time()) == (&self.identity.log_id, anchor.leaves, Some(anchor.time))
        };
        checkpoint.filter(fits).ok_or_else(|| damaged(anchor.leaves))
    }

    /// The anchor as a verified line of `checkpoints.jsonl`.
    pub fn checkpoint_line(&self, anchor: &Anchor) -> Result<CheckpointLine, StoreError> {
        let cose = self.checkpoint(anchor, Form::Legacy)?;
        let record = self.other_form(anchor, [RECORDS, PLAIN_RECORDS], |packed| unpack(packed, &[], MAX_FORM_BYTES))?;
        Record::parse(&record)
            .and_then(|record| CheckpointLine::new(record, Some(cose)))
            .map_err(|_| damaged(anchor.leaves))
    }

    fn other_form(
        &self,
        anchor: &Anchor,
        [packed, plain]: [Space; 2],
        unpack: impl FnOnce(&[u8]) -> Option<Vec<u8>>,
    ) -> Result<Vec<u8>, StoreError> {
        let form = match self.get(&packed.key().number(anchor.leaves))? {
            Some(packed) => unpack(&packed),
            None => self.get(&plain.key().number(anchor.leaves))?,
        };
        form.ok_or_else(|| damaged(anchor.leaves))
    }

    fn anchor_at(&self, leaves: Option<u64>) -> Result<Option<Anchor>, StoreError> {
        let read =
            |leaves| Anchor::from_row(self.last(&STATEMENTS.key().number(leaves))?.ok_or_else(|| damaged(leaves))?);
        leaves.map(read).transpose()
    }
}

impl Writer<'_> {
    pub(super) fn put_anchor(&self, anchor: &Anchor, draft: &Checkpoint, record: &Record) -> Result<(), StoreError> {
        let Anchor { number, leaves, time, statement } = anchor;
        let row = [&number.to_be_bytes(), &time.unix().to_be_bytes(), &statement[..]].concat();
        self.put(&STATEMENTS.key().number(*leaves), &row)?;
        self.put(
            &DRAFT_STATEMENTS.key().number(*leaves),
            &pack_beside(draft.bytes(), statement).map_err(BackendError::failed)?,
        )?;
        self.put(
            &RECORDS.key().number(*leaves),
            &pack(record.to_text().as_bytes(), &[], Content::Other).map_err(BackendError::failed)?,
        )?;
        self.put_json(&BY_DIGEST.key().digest(anchor.digest()), leaves)?;
        self.put_json(&BY_NUMBER.key().number(*number), leaves)
    }

    /// Adds the checkpoints of `source` that are newer than this log's newest.
    pub(super) fn copy_newer_checkpoints(&self, source: &Reader<'_>) -> Result<(), StoreError> {
        for anchor in source.anchors_covering(self.covered()? + 1) {
            let anchor = anchor?;
            let draft = source.checkpoint(&anchor, Form::Draft02)?;
            self.put_anchor(&anchor, &draft, source.checkpoint_line(&anchor)?.record())?;
        }
        Ok(())
    }
}

pub(super) fn damaged(leaves: u64) -> StoreError {
    StoreError::Damaged(format!("the checkpoint of {leaves} entries"))
}
