//! Deals and their steps, and the personal History that shows chosen ones to one recipient.

use hindlog_capsule::ActionType;
use hindlog_evidence_layer::{Description, EpistemicType, Header};
use hindlog_evidence_request::Grant;
use hindlog_evidence_request::personal::{DealRecord, Definition, Disclosure, HistoryFile, StepKind};
use hindlog_local_log::ReadError;
use hindlog_store::{Reader, Record, Space, StoreError, Writer, random};
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, PublicKey, Timestamp, hex};
use serde::{Deserialize, Serialize};

use super::exchange::Offered;
use super::private::Private;
use super::{Name, Node, Peer, Recorded, statements};
use crate::{Error, Result};

pub(super) const OPENED: &str = "deal_opened";
/// A deal's reference, to the position of the record that opened it.
const DEALS: Space = Space::index("deal");
/// (reference, position of a step) to its kind.
const STEPS: Space = Space::index("step");
/// A definition's digest, to the position of the disclosure that keeps it.
const DEFINITIONS: Space = Space::index("shared");
/// The reference of a deal that has been shared, to nothing.
const SHARED: Space = Space::index("shared-deal");
/// The names of private values.
pub(super) const NOTE: &str = "note";
pub(super) const PARTY: &str = "party";
const DEFINITION: &str = "definition";
const MAX_NOTE_BYTES: usize = 64 << 10;
/// The most deals in one History. Each takes about 2 kB.
const MAX_SELECTED: usize = 10_000;

/// A deal, as its holder sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DealSummary {
    /// Its random reference.
    pub deal: String,
    /// The id of the record that opened it.
    pub record: Digest,
    /// When.
    pub opened_at: Timestamp,
    /// Whom it is with. This never leaves the store.
    pub party: Option<String>,
    /// What it is about. Nor does this.
    pub note: Option<String>,
    /// Its steps, in order.
    pub steps: Vec<StepKind>,
}

/// A personal History that has been released.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SharedHistory {
    /// The record of the disclosure.
    pub record: Recorded,
    /// What it selects, and for whom.
    pub definition: Definition,
    /// What to hand over.
    pub file: HistoryFile,
    /// The key that may also ask for it, if the recipient's is known.
    pub recipient_key: Option<PublicKey>,
}

#[derive(Serialize, Deserialize)]
struct Opened {
    deal: String,
    party_digest: Option<Digest>,
    note_digest: Option<Digest>,
}

impl Node {
    /// Opens a deal, and gives its reference. That is random, since it travels in the clear.
    pub fn open_deal(&self, party: Option<&Name>, note: Option<&str>) -> Result<(String, Recorded)> {
        let (deal, mut private) = (hex::encode(random::<16>()?), Private::default());
        let party_digest = party.map(|party| private.commit(PARTY, (&**party).into(), true)).transpose()?;
        let opened = Opened { deal, party_digest, note_digest: commit_note(&mut private, note)? };
        let sealed = self.write(|log| log.seal_statement(OPENED, &opened, None, &private))?;
        Ok((opened.deal, Recorded::from(&sealed)))
    }

    /// Seals a step of a deal, which is claimed to have `happened` then; by default, this minute.
    ///
    /// A step of a shared deal gets a checkpoint at once. A recipient asks under the newest one, which would otherwise
    /// hide a failure.
    pub fn deal_step(
        &self,
        deal: &str,
        kind: StepKind,
        note: Option<&str>,
        happened: Option<Timestamp>,
    ) -> Result<Recorded> {
        let mut private = Private::default();
        let note_digest = commit_note(&mut private, note)?;
        let (sealed, is_shared) = self.write(|log| {
            let mut about = Description::new(kind.as_str(), EpistemicType::ProducerClaim);
            let (deal, _) = find(log, deal)?;
            let is_shared = log.get(&SHARED.key().text(&deal))?.is_some();
            about.subject_ref = Some(deal);
            about.event_time_claim = Some(happened.map_or(log.now.floor_minute(), Timestamp::floor_second));
            let capsule = log.capsule(kind.as_str(), ActionType::Fyi)?;
            let capsule =
                note_digest.into_iter().fold(capsule, |capsule, digest| capsule.attest("note_digest", digest));
            Ok((Recorded::from(&log.seal(capsule, about, &private)?), is_shared))
        })?;
        if is_shared {
            self.checkpoint_or_warn();
        }
        Ok(sealed)
    }

    /// Every deal, oldest first.
    pub fn deals(&self) -> Result<Vec<DealSummary>> {
        self.read(|log| {
            let mut opened: Vec<(String, u64)> = log.scan_json(&DEALS.key()).collect::<Result<_, _>>()?;
            opened.sort_by_key(|(_, seq)| *seq);
            let summary = |(deal, seq): (String, u64)| {
                let (entry, private) = (log.entry(seq)?, Private::load(log, seq)?);
                let steps = log.scan_json(&STEPS.key().text(&deal)).collect::<Result<_, _>>()?;
                let (party, note) = (private.kept(PARTY).parsed(), private.kept(NOTE).parsed());
                Ok(DealSummary { deal, record: entry.id, opened_at: entry.time, party, note, steps })
            };
            opened.into_iter().map(summary).collect()
        })
    }

    /// Releases the steps of these deals to one recipient, under a checkpoint that covers them all, and seals that it
    /// did. If the recipient is a peer on file or a key in hex, that key may also ask for the History itself.
    pub fn share_deals(&self, recipient: &Name, deals: &[String]) -> Result<SharedHistory> {
        if deals.len() > MAX_SELECTED {
            return Err(Error::invalid(format!("a History selects at most {MAX_SELECTED} deals")));
        }
        let selected: Vec<_> = self.read(|log| deals.iter().map(|deal| find(log, deal)).collect())?;
        let definition = Definition::new(selected.iter().map(|(deal, _)| deal), recipient).map_err(Error::invalid)?;
        // An earlier checkpoint could hide a later failure, so a store that cannot sign shares nothing.
        let anchor = self.checkpoint()?.ok_or_else(|| Error::refused("the log is empty"))?.anchor;
        let (nonce, responder) = (hex::encode(random::<16>()?), self.responder());
        let file = self.read(|log| {
            let texts = private_texts(log, &selected)?;
            let (snapshot, texts) = (self.snapshot(*log), texts.iter().map(String::as_str));
            let shared =
                disclosure(*log, definition.clone()).share(&responder, &snapshot, anchor, &nonce, self.now(), texts);
            shared.map_err(Error::refused)
        })?;
        let mut private = Private::default();
        let committed = private.commit(DEFINITION, definition.to_object().into(), true)?;
        let (record, recipient_key) = self.write(|log| {
            let about =
                hindlog_evidence_layer::Disclosure { records: Vec::new(), suppressed_fields: vec![NOTE.into()] };
            let capsule = log.capsule("personal_history", ActionType::Fyi)?;
            let record = log.seal(
                capsule.attest("definition_commitment", committed).attest("anchor", anchor),
                about.describe(),
                &private,
            )?;
            let key = Peer::named(log, recipient)?.map(|peer| peer.key).or_else(|| recipient.parse().ok());
            key.map(|key| log.seal_grant(key, &Grant::Derivation(definition.id()))).transpose()?;
            Ok((Recorded::from(&record), key))
        })?;
        Ok(SharedHistory { record, definition, file, recipient_key })
    }
}

/// The personal History with this definition digest, if it was shared.
pub(super) fn offered<'a>(_: &'a Node, log: Reader<'a>, id: Digest) -> Result<Option<Offered<'a>>> {
    let Some(seq) = log.get_json(&DEFINITIONS.key().digest(id))? else { return Ok(None) };
    let definition = Definition::from_value(Private::load(&log, seq)?.kept(DEFINITION)).map_err(Error::refused)?;
    let recipient = Some(definition.recipient().into());
    Ok(Some(Offered { derivation: Box::new(disclosure(log, definition)), recipient }))
}

pub(super) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    if let Some(Opened { deal, .. }) = statements::read(record, OPENED) {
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
        definition.selection().iter().try_for_each(|deal| log.put(&SHARED.key().text(deal), &[]))?;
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

fn steps<'a>(log: &Reader<'a>, deal: &str) -> impl Iterator<Item = Result<u64, StoreError>> + use<'a> {
    log.scan(&STEPS.key().text(deal)).map(|row| Ok(row?.last_number()))
}

/// The positions of the record that opened a deal and of its steps; `None` if `deal` is no deal's reference.
pub(super) fn positions(log: &Reader<'_>, deal: &str) -> Result<Option<Vec<u64>>> {
    let all = |(deal, opened): (String, u64)| [Ok(opened)].into_iter().chain(steps(log, &deal)).collect();
    lookup(log, deal)?.map(all).transpose().map_err(StoreError::into)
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

/// The reference of the deal that a user names, and the position of the record that opened it.
fn find(log: &Reader<'_>, deal: &str) -> Result<(String, u64)> {
    let unknown =
        || Error::invalid(format!("this store has no deal {deal:?}; `hindlog deal list` shows the references"));
    lookup(log, deal)?.ok_or_else(unknown)
}

fn lookup(log: &Reader<'_>, deal: &str) -> Result<Option<(String, u64)>> {
    let Some(reference) = hex::decode(deal.trim()).ok().filter(|bytes| bytes.len() == 16) else { return Ok(None) };
    Ok(log.get_json(&DEALS.key().text(&hex::encode(reference)))?)
}

fn commit_note(private: &mut Private, note: Option<&str>) -> Result<Option<Digest>> {
    if note.is_some_and(|note| note.len() > MAX_NOTE_BYTES) {
        return Err(Error::invalid(format!("a note has at most {MAX_NOTE_BYTES} bytes")));
    }
    note.map(|note| private.commit(NOTE, Value::from(note), true)).transpose()
}
