//! Appending to the log. A record, its tree nodes and its rows commit together or not at all.

use std::ops::Deref;

use hindlog_capsule::Builder;
use hindlog_wire::{Digest, SigningKey, Timestamp, hex};

use super::entry::insert_line;
use super::leaf::Tip;
use super::reader::id_key;
use super::role::TALLY_ROW;
use super::{Leaf, MAX_LINE_BYTES, Origin, Reader, Record, StoreError, Table, random};
use hindlog_evidence_layer::ledger::Line;
use hindlog_evidence_layer::{Description, Header, Padding, SealError};

/// The log's one writing transaction. It reads its own writes.
pub struct Writer<'a> {
    reader: Reader<'a>,
    pub(super) key: &'a SigningKey,
    /// The end of the log, which is read at the first append.
    tip: Option<Tip>,
    /// The id at `tip.last_own`, once known.
    last_own_id: Option<Digest>,
}

impl<'a> Deref for Writer<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.reader
    }
}

impl<'a> Writer<'a> {
    pub(super) fn new(reader: Reader<'a>, key: &'a SigningKey) -> Self {
        Self { reader, key, tip: None, last_own_id: None }
    }

    /// The position that the next leaf takes.
    pub fn next_seq(&mut self) -> Result<u64, StoreError> {
        Ok(self.loaded_tip()?.leaves() + 1)
    }

    /// Finishes `capsule` with a header, a fresh nonce and a chain to this store's previous capsule, signs it and
    /// appends it. The header's time is cut to the minute (§12.1); cut the capsule's own times likewise.
    pub fn seal(&mut self, capsule: Builder, about: Description, now: Timestamp) -> Result<Record, StoreError> {
        self.seal_with(self.key, capsule, about, now)
    }

    /// Like [`Writer::seal`], signed by `signer`. A successor seals its predecessor's last record this way. If the
    /// key is not the one that belongs to the position, the record counts as imported.
    pub fn seal_with(
        &mut self,
        signer: &SigningKey,
        capsule: Builder,
        about: Description,
        now: Timestamp,
    ) -> Result<Record, StoreError> {
        for link in &about.links {
            if self.position(link.target)?.map(|seq| self.origin(seq)).transpose()? == Some(Origin::Padding) {
                return Err(StoreError::LinkToPadding(link.target));
            }
        }
        let seq = self.next_seq()?;
        let (book_id, key) = self.identity.author_at(seq);
        let origin = if signer.public() == key { Origin::Own } else { Origin::Imported };
        let header = Header::new(book_id, seq, now.floor_minute(), about).map_err(SealError::from)?;
        let capsule = header.inline_form(capsule).attest("store_nonce", hex::encode(random::<32>()?));
        let (capsule, line) = capsule.follows(self.last_own_id()?).sign(signer).map_err(SealError::from)?.into_parts();
        let leaf = Leaf { seq, id: capsule.id(), time: now.floor_second(), origin, padding: None };
        self.append(&leaf, line.as_bytes())?;
        Ok(Record::of(&leaf, capsule.into_value()))
    }

    /// Appends a checked line of another ledger with its exact bytes. `None` if the log holds its id already.
    pub fn import(&mut self, line: Line, now: Timestamp) -> Result<Option<Record>, StoreError> {
        if self.position(line.id())?.is_some() {
            return Ok(None);
        }
        let seq = self.next_seq()?;
        let id = line.id();
        let origin = self.identity.origin_of(seq, line.value());
        let (bytes, value) = line.into_parts();
        let leaf = Leaf { seq, id, time: now.floor_second(), origin, padding: None };
        self.append(&leaf, &bytes)?;
        Ok(Some(Record::of(&leaf, value)))
    }

    /// Drops the lines, private values and payloads of the records at these ascending positions, and keeps their
    /// leaves. Each must be this store's own, and under a checkpoint. The caller [revises](Writer::revise) their index
    /// rows, and seals a record that accounts for them.
    pub fn prune(&self, seqs: &[u64]) -> Result<(), StoreError> {
        let covered = self.covered()?;
        for (seq, row) in seqs.iter().zip(self.leaf_rows(seqs)?) {
            let (leaf, derived) = Leaf::from_row(*seq, &row)?;
            if leaf.origin != Origin::Own || leaf.seq > covered {
                return Err(StoreError::NotPrunable(leaf.seq));
            }
            let pruned = Leaf { origin: Origin::Pruned, ..leaf };
            self.transaction.put(Table::Leaves, &seq.to_be_bytes(), &pruned.to_row(derived))?;
        }
        for run in seqs.chunk_by(|a, b| a + 1 == *b) {
            let (first, last) = (run[0], run[run.len() - 1]);
            for table in [Table::Lines, Table::Values] {
                self.transaction.delete(table, &first.to_be_bytes(), &(last + 1).to_be_bytes())?;
            }
            self.delete_payloads(first..=last)?;
        }
        Ok(())
    }

    /// Counts a promise that the key will sign on the strength of rows alone, such as a witness's receipt. No
    /// checkpoint covers rows, so this machine [remembers the tally](crate::Store::remember_tally) instead, and knows a
    /// copy with a lower one to be old.
    pub fn tally_promise(&mut self) -> Result<(), StoreError> {
        let tally = self.get_json::<u64>(&TALLY_ROW.key())?.unwrap_or(0) + 1;
        self.put_json(&TALLY_ROW.key(), &tally)
    }

    /// Pads the log to a multiple of `bucket` leaves that is more than `covered`.
    pub(super) fn pad(&mut self, bucket: u64, covered: u64, now: Timestamp) -> Result<(), StoreError> {
        let leaves = (self.next_seq()? - 1).max(covered + 1).next_multiple_of(bucket);
        while self.next_seq()? <= leaves {
            let leaf = Leaf::of_padding(self.next_seq()?, Padding::new(random()?), now.floor_second());
            self.append(&leaf, &[])?;
        }
        Ok(())
    }

    fn append(&mut self, leaf: &Leaf, line: &[u8]) -> Result<(), StoreError> {
        if line.len() > MAX_LINE_BYTES {
            return Err(StoreError::TooLong(line.len()));
        }
        let derived = self.loaded_tip()?.advance(leaf);
        if leaf.origin == Origin::Own {
            self.last_own_id = Some(leaf.id);
        }
        self.transaction.insert(Table::Leaves, &leaf.seq.to_be_bytes(), &leaf.to_row(&derived))?;
        if leaf.has_line() {
            insert_line(self.transaction, self.identity, leaf, line)?;
        }
        self.index_leaf(leaf)
    }

    /// Writes the index rows that the store itself keeps for a leaf.
    pub(super) fn index_leaf(&self, leaf: &Leaf) -> Result<(), StoreError> {
        self.fold_before(leaf.seq)?;
        self.put(&id_key(leaf), &[])
    }

    fn last_own_id(&mut self) -> Result<Option<Digest>, StoreError> {
        match (self.last_own_id, self.loaded_tip()?.last_own) {
            (None, 0) => Ok(None),
            (None, seq) => Ok(Some(self.leaf(seq)?.id)),
            (known, _) => Ok(known),
        }
    }

    fn loaded_tip(&mut self) -> Result<&mut Tip, StoreError> {
        let tip = self.tip.take().map_or_else(|| self.tip(self.leaves()?), Ok)?;
        Ok(self.tip.insert(tip))
    }
}
