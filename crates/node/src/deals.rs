//! Deals and their steps, and the personal History that shows chosen ones to one recipient.

use hindlog_capsule::ActionType;
use hindlog_evidence_layer::{Description, EpistemicType, Header};
use hindlog_evidence_request::Grant;
use hindlog_evidence_request::personal::{DealRecord, Definition, Disclosure, HistoryFile, StepKind};
use hindlog_local_log::ReadError;
use hindlog_page::view::Newest;
use hindlog_store::{Order, Query, Reader, Record, Space, StoreError, Writer, random};
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, PublicKey, Timestamp, hex};
use serde::{Deserialize, Serialize};

use crate::derivation::Offered;
use crate::error::at_most;
use crate::judging::MAX_NOTE_BYTES;
use crate::private::Private;
use crate::record_types::DEAL_OPENED;
use crate::selection::type_tag;
use crate::{DealReference, Error, Invalid, Name, Node, Peer, Recorded, Refused, Result, statements};

/// Maps a deal's reference to that reference and the position of the record that opened the deal.
const DEALS: Space = Space::index("deal");
/// Maps a deal's reference and the position of one of its steps to the step's kind.
const STEPS: Space = Space::index("step");
/// Maps a definition's digest to the position of the disclosure that keeps the definition.
const DEFINITIONS: Space = Space::index("shared");
/// Has a row for each deal that was shared, keyed by its reference.
const SHARED: Space = Space::index("shared-deal");
/// The names of private values.
pub(crate) const NOTE: &str = "note";
pub(crate) const PARTY: &str = "party";
const DEFINITION: &str = "definition";
/// The most deals in one History. Each takes about 2 kB.
const MAX_SELECTED: usize = 10_000;

/// A deal, as its holder sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DealSummary {
    /// The deal's random reference.
    pub deal: String,
    /// The id of the record that opened the deal.
    pub record: Digest,
    /// When the deal was opened.
    pub opened_at: Timestamp,
    /// The other party. This never leaves the store.
    pub party: Option<String>,
    /// What the deal is about. This never leaves the store.
    pub note: Option<String>,
    /// The deal's steps, in order.
    pub steps: Vec<StepKind>,
}

/// A personal History that has been released.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SharedHistory {
    /// The record of the disclosure.
    pub record: Recorded,
    /// The deals that the History selects, and its recipient.
    pub definition: Definition,
    /// The file to hand over.
    pub file: HistoryFile,
    /// The key that may also ask for the History, if the recipient's key is known.
    pub recipient_key: Option<PublicKey>,
}

#[derive(Serialize, Deserialize)]
struct Opened {
    deal: String,
    party_digest: Option<Digest>,
    note_digest: Option<Digest>,
}

/// A node's deals. [`Node::deals`] returns this.
#[derive(Clone, Copy)]
pub struct Deals<'a> {
    node: &'a Node,
}

impl Node {
    /// The deals whose steps this node records, and shows to chosen recipients as a personal History.
    pub fn deals(&self) -> Deals<'_> {
        Deals { node: self }
    }
}

impl Deals<'_> {
    /// Opens a deal, and returns its reference. The reference is random, because it travels in clear.
    pub fn open(self, party: Option<&Name>, note: Option<&str>) -> Result<(DealReference, Recorded)> {
        let deal = DealReference::from_bytes(random()?);
        let mut private = Private::default();
        let party_digest = party.map(|party| private.commit(PARTY, (&**party).into(), true)).transpose()?;
        let opened = Opened { deal: deal.to_string(), party_digest, note_digest: commit_note(&mut private, note)? };
        let sealed = self.node.write(|log| log.seal_statement(DEAL_OPENED, &opened, None, &private))?;
        Ok((deal, Recorded::from(&sealed)))
    }

    /// Returns the whole reference of the one deal that starts with these digits.
    pub fn find(self, deal: &DealReference) -> Result<DealReference> {
        self.node.read(|log| find(log, deal))?.0.parse()
    }

    /// Seals a step of a deal. The record claims that the step `happened` at that time; by default, in this minute.
    ///
    /// A step of a shared deal gets a checkpoint at once. The recipient asks under the newest checkpoint, which would
    /// otherwise hide a failure.
    pub fn step(
        self,
        deal: &DealReference,
        kind: StepKind,
        note: Option<&str>,
        happened: Option<Timestamp>,
    ) -> Result<Recorded> {
        let mut private = Private::default();
        let note_digest = commit_note(&mut private, note)?;
        let (sealed, is_shared) = self.node.write(|log| {
            let (deal, _) = find(log, deal)?;
            let is_shared = log.get(&SHARED.key().text(&deal))?.is_some();
            let mut about = Description::new(kind.as_str(), EpistemicType::ProducerClaim);
            about.subject_ref = Some(deal);
            about.event_time_claim = Some(happened.map_or(log.now.floor_minute(), Timestamp::floor_second));
            let mut capsule = log.capsule(kind.as_str(), ActionType::Fyi)?;
            if let Some(digest) = note_digest {
                capsule = capsule.attest("note_digest", digest);
            }
            Ok((Recorded::from(&log.seal(capsule, about, &private)?), is_shared))
        })?;
        if is_shared {
            self.node.checkpoint_or_warn();
        }
        Ok(sealed)
    }

    /// Returns every deal, oldest first.
    pub fn list(self) -> Result<Vec<DealSummary>> {
        self.node.read(|log| {
            let mut opened: Vec<(String, u64)> = log.scan_json(&DEALS.key()).collect::<Result<_, _>>()?;
            opened.sort_by_key(|(_, seq)| *seq);
            opened.into_iter().map(|(deal, seq)| summary(log, deal, seq)).collect()
        })
    }

    /// Returns the number of deals.
    pub(crate) fn count(self) -> Result<usize> {
        self.node.read(|log| Ok(log.scan(&DEALS.key()).count()))
    }

    /// Returns the last `most` deals that were opened before the position `before`.
    pub(crate) fn newest(self, before: Option<u64>, most: usize) -> Result<Newest<DealSummary>> {
        let positions = 1..=before.map_or(u64::MAX, |before| before.saturating_sub(1));
        self.node.read(|log| {
            let openings =
                log.select(Query { positions, ..Query::tagged([type_tag(DEAL_OPENED)]) }, Order::Descending)?;
            let Newest { items, more_before } = Newest::read(openings, most, |seq| log.record(seq))?;
            let mut deals = Vec::new();
            for record in items {
                // An imported record can have this type too, and opens no deal of this node's.
                if let Some(Opened { deal, .. }) = statements::read(&record, DEAL_OPENED) {
                    deals.push(summary(log, deal, record.seq)?);
                }
            }
            Ok(Newest { items: deals, more_before })
        })
    }

    /// Releases the steps of these deals to one recipient, under a checkpoint that covers them all, and seals the
    /// disclosure. If the recipient is a peer on file or a key in hex, that key may also ask for the History itself.
    pub fn share(self, recipient: &Name, deals: &[DealReference]) -> Result<SharedHistory> {
        let node = self.node;
        at_most("a History", deals.len(), MAX_SELECTED, "deals")?;
        let selected: Vec<_> = node.read(|log| deals.iter().map(|deal| find(log, deal)).collect())?;
        let definition = Definition::new(selected.iter().map(|(deal, _)| deal), recipient).map_err(Error::invalid)?;
        // An earlier checkpoint could hide a later failure, so a store that cannot sign shares nothing.
        let anchor = node.checkpoint()?.ok_or(Refused::EmptyLog)?.anchor;
        let nonce = hex::encode(random::<16>()?);
        let file = node.read(|log| {
            let texts = private_texts(log, &selected)?;
            let texts = texts.iter().map(String::as_str);
            disclosure(*log, definition.clone())
                .share(&node.responder(), &node.snapshot(*log), anchor, &nonce, node.now(), texts)
                .map_err(Error::refused)
        })?;
        let mut private = Private::default();
        let committed = private.commit(DEFINITION, definition.to_object().into(), true)?;
        let (record, recipient_key) = node.write(|log| {
            let about =
                hindlog_evidence_layer::Disclosure { records: Vec::new(), suppressed_fields: vec![NOTE.into()] };
            let capsule = log.capsule("personal_history", ActionType::Fyi)?;
            let capsule = capsule.attest("definition_commitment", committed).attest("anchor", anchor);
            let record = log.seal(capsule, about.describe(), &private)?;
            let key = Peer::key_for(log, recipient)?;
            if let Some(key) = key {
                log.seal_grant(key, &Grant::Derivation(definition.id()))?;
            }
            Ok((Recorded::from(&record), key))
        })?;
        Ok(SharedHistory { record, definition, file, recipient_key })
    }
}

/// The personal History with this definition digest, if it was shared.
pub(crate) fn offered(log: Reader<'_>, id: Digest) -> Result<Option<Offered<'_>>> {
    let Some(seq) = log.get_json(&DEFINITIONS.key().digest(id))? else { return Ok(None) };
    let definition = Definition::from_value(Private::load(&log, seq)?.kept(DEFINITION));
    let definition = definition.map_err(|_| StoreError::Damaged(format!("the definition at position {seq}")))?;
    let recipient = Some(definition.recipient().into());
    Ok(Some(Offered { derivation: Box::new(disclosure(log, definition)), recipient }))
}

fn summary(log: &Reader<'_>, deal: String, seq: u64) -> Result<DealSummary> {
    let entry = log.entry(seq)?;
    let private = Private::load(log, seq)?;
    Ok(DealSummary {
        steps: log.scan_json(&STEPS.key().text(&deal)).collect::<Result<_, _>>()?,
        deal,
        record: entry.id,
        opened_at: entry.time,
        party: private.kept(PARTY).parsed(),
        note: private.kept(NOTE).parsed(),
    })
}

pub(crate) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    if let Some(Opened { deal, .. }) = statements::read(record, DEAL_OPENED) {
        log.put_json(&DEALS.key().text(&deal), &(&deal, record.seq))?;
    }
    let header = record.own_header();
    if let Some((kind, deal)) = header["record_type"].parsed::<StepKind>().zip(header["subject_ref"].as_str()) {
        log.put_json(&STEPS.key().text(deal).number(record.seq), &kind)?;
    }
    if record.own_type() == Some(hindlog_evidence_layer::Disclosure::RECORD_TYPE)
        && let Ok(definition) = Definition::from_value(private.kept(DEFINITION))
    {
        log.put_json(&DEFINITIONS.key().digest(definition.id()), &record.seq)?;
        for deal in definition.selection() {
            log.put(&SHARED.key().text(deal), &[])?;
        }
    }
    Ok(())
}

fn disclosure(
    log: Reader<'_>,
    definition: Definition,
) -> Disclosure<impl Fn(&str, u64) -> Result<Vec<DealRecord>, ReadError>> {
    let step = move |seq: Result<u64, StoreError>| {
        let record = seq.and_then(|seq| log.record(seq)).map_err(ReadError::storage)?;
        let header = Header::parse(record.own_header().clone()).map_err(ReadError::storage)?;
        Ok(DealRecord { leaf_index: record.seq - 1, digest: record.id, header })
    };
    Disclosure::new(definition, move |deal, limit| steps(&log, deal).zip(0..limit).map(|(seq, _)| step(seq)).collect())
}

pub(crate) fn steps<'a>(log: &Reader<'a>, deal: &str) -> impl Iterator<Item = Result<u64, StoreError>> + use<'a> {
    log.scan(&STEPS.key().text(deal)).map(|row| Ok(row?.last_number()))
}

/// The positions of the record that opened a deal and of its steps; `None` if no reference starts with `digits`.
pub(crate) fn positions(log: &Reader<'_>, digits: &str) -> Result<Option<Vec<u64>>> {
    let Some((deal, opened)) = starting_with(log, digits)? else { return Ok(None) };
    Ok(Some([Ok(opened)].into_iter().chain(steps(log, &deal)).collect::<Result<_, _>>()?))
}

/// The notes and the parties of these deals.
fn private_texts(log: &Reader<'_>, deals: &[(String, u64)]) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for seq in deals.iter().flat_map(|(deal, opened)| [Ok(*opened)].into_iter().chain(steps(log, deal))) {
        let private = Private::load(log, seq?)?;
        texts.extend([NOTE, PARTY].into_iter().filter_map(|name| private.kept(name).parsed::<String>()));
    }
    Ok(texts)
}

/// Returns a deal's reference and the position of the record that opened the deal.
fn find(log: &Reader<'_>, deal: &DealReference) -> Result<(String, u64)> {
    Ok(starting_with(log, deal.as_str())?.ok_or_else(|| Invalid::UnknownDeal(deal.to_string()))?)
}

/// Like [`find`], for the deal whose reference starts with `digits`. Fails if several do.
fn starting_with(log: &Reader<'_>, digits: &str) -> Result<Option<(String, u64)>> {
    let mut found = None;
    for row in log.scan_from(&DEALS.key(), &DEALS.key().text(digits), Order::Ascending).take(2) {
        let opened: (String, u64) =
            serde_json::from_slice(&row?.value).map_err(|_| StoreError::DamagedIndex("the index of deals".into()))?;
        if opened.0.starts_with(digits) && found.replace(opened).is_some() {
            return Err(Invalid::AmbiguousDeal(digits.into()).into());
        }
    }
    Ok(found)
}

fn commit_note(private: &mut Private, note: Option<&str>) -> Result<Option<Digest>> {
    at_most("a note", note.map_or(0, str::len), MAX_NOTE_BYTES, "bytes")?;
    note.map(|note| private.commit(NOTE, Value::from(note), true)).transpose()
}
