//! Erasing the kept originals and the labels of records. The records stay, so every proof still holds.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use hindlog_capsule::ActionType;
use hindlog_evidence_layer::{Description, EpistemicType, Lifecycle, Link, RetentionState};
use hindlog_store::{Order, Reader, Record};
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, object};
use serde::Serialize;

use crate::judging::{citing, verdicts_about};
use crate::labels::LABELS;
use crate::lookup::find;
use crate::payloads::{self, originals};
use crate::private::Private;
use crate::sealing::Sealer;
use crate::{Facets, IdPrefix, Invalid, Labels, Node, Refused, Result, Selection, deals, retries};

/// An erasure of more records than this does not name them, so that its own record stays small.
const MOST_NAMED: usize = 1000;
const RECORDS_PER_STEP: usize = 16;

/// What an erasure removed from one record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Erased {
    /// The record's id.
    pub id: Digest,
    /// The names of the originals, and `labels`; empty if they were erased before.
    pub erased: Vec<&'static str>,
}

/// The records that an erasure is about, as a snapshot showed them.
#[derive(Default)]
struct Lot {
    results: Vec<Erased>,
    /// The positions of the records in `results`.
    seen: BTreeSet<u64>,
    /// The positions of the records that have something to erase.
    positions: Vec<u64>,
    /// The commitments to the originals of the first records.
    commitments: Vec<Digest>,
}

impl Lot {
    fn add(&mut self, record: &Record, private: &Private) -> Result<()> {
        if !self.seen.insert(record.seq) {
            return Ok(());
        }
        let erased = erasable(private);
        if !erased.is_empty() {
            self.positions.push(record.seq);
        }
        if self.positions.len() <= MOST_NAMED {
            self.commitments.extend(payloads::commitments(private)?);
        }
        self.results.push(Erased { id: record.id, erased });
        Ok(())
    }

    /// A grader's note often quotes the prompt or the answer, so it goes with the record that was judged.
    fn add_notes_on(&mut self, log: &Reader<'_>, record: &Record) -> Result<()> {
        noted_verdicts(log, record)?.iter().try_for_each(|(verdict, private)| self.add(verdict, private))
    }

    fn describe(&self) -> Description {
        let mut statement = object! { "records" => self.positions.len() as u64 };
        let mut links = Vec::new();
        if self.positions.len() <= MOST_NAMED {
            links.extend(
                self.results.iter().filter(|result| !result.erased.is_empty()).map(|result| Link::cites(result.id)),
            );
            match &self.commitments[..] {
                [] => {}
                // This is the form that the draft's other implementations read.
                [only] => statement.insert("payload_commitment", *only),
                several => statement.insert("payload_commitments", several.to_vec()),
            }
        }
        deletion(statement).with_links(links)
    }
}

/// Describes a lifecycle record that says that payloads were deleted (§6).
pub(crate) fn deletion(mut statement: Object) -> Description {
    statement.insert("retention_state", RetentionState::Deleted);
    Description::new(Lifecycle::RECORD_TYPE, EpistemicType::ProducerClaim).with_statement(statement)
}

impl Node {
    /// Erases the kept originals of these records, with their nonces, their labels, and the notes of verdicts on them.
    /// One record is sealed for the lot, and the database's files are then cleared of the old bytes. If that fails,
    /// calling again finishes it. Backups, and disclosures that were made, keep what they hold.
    ///
    /// A deal's reference stands for the record that opened it and all its steps.
    pub fn erase(&self, ids: &[IdPrefix]) -> Result<Vec<Erased>> {
        self.erase_lot(|log| {
            let mut lot = Lot::default();
            for id in ids {
                for (record, private) in named_by(log, id)? {
                    lot.add(&record, &private)?;
                    lot.add_notes_on(log, &record)?;
                }
            }
            Ok(lot)
        })
    }

    /// Like [`Node::erase`], for every selected record that has something to erase. The selection needs a condition.
    pub fn erase_selected(&self, selection: &Selection) -> Result<Vec<Erased>> {
        if selection.is_everything() {
            return Err(Invalid::NothingSelected.into());
        }
        self.erase_lot(|log| {
            let mut lot = Lot::default();
            for (seen, found) in (1..).zip(selection.search(log, self.now())?.records(log, Order::Ascending)?) {
                let (record, _) = found?;
                let private = Private::load(log, record.seq)?;
                if !erasable(&private).is_empty() {
                    lot.add(&record, &private)?;
                }
                lot.add_notes_on(log, &record)?;
                self.progress.step("selecting", seen, None);
            }
            Ok(lot)
        })
    }

    fn erase_lot(&self, choose: impl FnOnce(&Reader<'_>) -> Result<Lot>) -> Result<Vec<Erased>> {
        self.check_writes()?;
        let lot = self.read(choose)?;
        let mut statement = (!lot.positions.is_empty()).then(|| lot.describe());
        let mut steps = lot.positions.chunks(RECORDS_PER_STEP);
        let mut done = 0;
        self.write_in_pieces(|log, piece| {
            if let Some(statement) = statement.take() {
                let capsule = log.capsule(Lifecycle::RECORD_TYPE, ActionType::Decide)?;
                log.seal(capsule, statement, &Private::default())?;
            }
            for seqs in steps.by_ref() {
                log.erase_at(seqs, Reach::Everything)?;
                done += seqs.len() as u64;
                self.progress.step("erasing", done, Some(lot.positions.len() as u64));
                if piece.is_over() {
                    return Ok(ControlFlow::Continue(()));
                }
            }
            Ok(ControlFlow::Break(()))
        })?;
        self.store.scrub().map_err(Refused::ErasureUnfinished)?;
        self.remove_moved_database()?;
        Ok(lot.results)
    }
}

/// How much an erasure removes from a record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// The kept input and output. The record's retry key can then be used again.
    Payloads,
    /// The kept input and output, the notes and summaries, and the labels. The retry key stays in use.
    Everything,
}

impl Sealer<'_, '_> {
    /// Removes originals from the records at these positions, and seals nothing.
    pub(crate) fn erase_at(&self, seqs: &[u64], reach: Reach) -> Result<()> {
        let mut untagged = Vec::new();
        let mut fingerprints = Vec::new();
        let mut released = Vec::new();
        for (&seq, before) in seqs.iter().zip(Private::without_payloads_at(self, seqs)?) {
            self.delete_payloads(seq..=seq)?;
            let mut private = before.clone();
            if reach == Reach::Everything {
                for name in originals(&before) {
                    private.0.remove(name);
                }
                let labels = Labels::of(&before);
                if !labels.is_empty() {
                    private.0.insert(LABELS, Value::Null);
                    untagged.push((seq, Vec::from_iter(Facets { labels, ..Facets::default() }.tags())));
                }
            } else {
                // With the payloads gone, a new action that reused the key could not be told from a retry, and would be
                // lost. Only an erasure is worth that risk.
                retries::release_key(&mut private);
                released.push((seq, before.clone()));
            }
            let fingerprint = retries::erase_fingerprint(&mut private);
            if private != before {
                private.save_values(self, seq)?;
            }
            fingerprints.extend(fingerprint.map(|fingerprint| (seq, private, fingerprint)));
        }
        self.revise(|index| {
            index.untag(&untagged)?;
            released.iter().try_for_each(|(seq, before)| retries::unindex(index, *seq, before))?;
            fingerprints.iter().try_for_each(|(seq, private, erased)| {
                retries::index_without_fingerprint(index, *seq, private, *erased)
            })
        })
    }
}

/// The names of what can be erased from these private values.
fn erasable(private: &Private) -> Vec<&'static str> {
    let mut names = originals(private);
    names.extend(private.0[LABELS].as_object().map(|_| LABELS));
    names
}

/// Returns the verdicts on `record` that have a note.
fn noted_verdicts(log: &Reader<'_>, record: &Record) -> Result<Vec<(Record, Private)>> {
    let mut noted = Vec::new();
    for seq in verdicts_about(log, record.seq) {
        let seq = seq?;
        let private = Private::load(log, seq)?;
        if !erasable(&private).is_empty() {
            noted.push((log.record(seq)?, private));
        }
    }
    Ok(noted)
}

/// Whether a verdict on `record` has a note, or had one until it was erased.
fn had_noted_verdict(log: &Reader<'_>, record: &Record) -> Result<bool> {
    for seq in verdicts_about(log, record.seq) {
        let seq = seq?;
        if payloads::retention_state(log, &log.record(seq)?, &Private::load(log, seq)?)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns the records that `id` names and that have something to erase, or had.
fn named_by(log: &Reader<'_>, id: &IdPrefix) -> Result<Vec<(Record, Private)>> {
    let named = match deals::positions(log, id.digits())? {
        // Erasing cannot be undone, so digits that fit both a deal and a record erase neither.
        Some(_) if !log.find_by_prefix(id.digits())?.is_empty() => {
            return Err(Invalid::AmbiguousDeal(id.to_string()).into());
        }
        Some(positions) => positions.into_iter().map(|seq| log.record(seq)).collect::<Result<_, _>>()?,
        None => vec![find(log, id).or_else(|error| citing(log, id)?.ok_or(error))?],
    };
    let mut found = Vec::new();
    for record in named {
        let private = Private::load(log, record.seq)?;
        let held_any = private.0.contains(LABELS) || payloads::retention_state(log, &record, &private)?.is_some();
        if held_any || had_noted_verdict(log, &record)? {
            found.push((record, private));
        }
    }
    if found.is_empty() {
        return Err(Refused::NothingToErase(id.to_string()).into());
    }
    Ok(found)
}
