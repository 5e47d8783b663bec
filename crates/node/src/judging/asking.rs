//! Asking a referee, or this node itself, about records that this log holds.

use hindlog_capsule::{Capsule, disclosure};
use hindlog_history::{Ask, AskDocument, Fact, Index, Ruling, SealedAsk, Subject, fold_name, is_private};
use hindlog_store::{Reader, Record, StoreError};
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, PublicKey};

use super::facts::{fact_at, judged_records};
use super::halves::{self, Judgeable};
use super::notes::checked_text;
use super::rows::damaged;
use super::subjects::served_by;
use crate::private::Private;
use crate::sealing::Sealer;
use crate::spellings::Namespace;
use crate::{Error, Invalid, Name, Node, Peer, Refused, Result, concealed, record_types};

/// This node's own ruling, checked against the records that it names.
#[derive(Clone, Debug)]
pub struct ReadyJudgment {
    pub(super) ask: Ask,
    pub(super) ruling: Ruling,
    pub(super) grading: Grading,
}

/// The grader and the note of a ruling that this node signs as its own.
#[derive(Clone, Debug, Default)]
pub(super) struct Grading {
    pub grader: Option<Name>,
    pub note: Option<String>,
    /// What an evaluator called the source of the answer. It is not sealed.
    pub provider: Option<Name>,
}

impl ReadyJudgment {
    /// Names the person, program or model that made the ruling, so that all of its verdicts can be retracted together.
    #[must_use]
    pub fn with_grader(mut self, grader: Option<Name>) -> Self {
        self.grading.grader = grader;
        self
    }

    /// Adds the grader's note, of up to 64 KiB. The note is private, and can be erased. A blank one is no note.
    pub fn with_note(mut self, note: Option<&str>) -> Result<Self> {
        self.grading.note = checked_text("a note", note)?.map(String::from);
        Ok(self)
    }
}

impl Node {
    /// Seals an ask, and returns the document to hand to the referee. The document opens the ask, and holds the
    /// judged records without their payloads. Asking the same again seals nothing, and returns the same document.
    pub fn ask_verdict(&self, referee: &Name, subjects: &[Subject], model: Option<&Name>) -> Result<AskDocument> {
        self.write(|log| {
            let (referee, key) = match Peer::called(log, referee)? {
                Some(peer) => (peer.name, peer.key),
                None if fold_name(referee) == fold_name(&self.settings.name) => {
                    (self.settings.name.clone(), self.identity().key)
                }
                None => return Err(Invalid::UnknownPeer(referee.to_string()).into()),
            };
            let ask = self.make_ask(log, &referee, key, subjects, model)?;
            let (record, _) = self.seal_ask(log, &ask)?;
            let private = Private::load(log, record.seq)?;
            let envelopes = judged_records(&record, &private).into_iter().map(|id| envelope(log, id));
            let envelopes = envelopes.collect::<Result<_>>()?;
            AskDocument::new(record.value, concealed::opening(&private).cloned(), envelopes).map_err(Error::refused)
        })
    }

    /// Checks this node's own ruling against the records that it names, for [`Node::record_verdicts`]. The verdict
    /// is counted under `model`, or else under the records' own model.
    pub fn prepare_judgment(
        &self,
        subjects: &[Subject],
        ruling: &Ruling,
        model: Option<&Name>,
    ) -> Result<ReadyJudgment> {
        let ask = self.own_ask(subjects, model)?;
        Ok(ReadyJudgment { ruling: fitting(ruling, &ask)?, ask, grading: Grading::default() })
    }

    /// Returns the ask in which this node is its own referee.
    pub(super) fn own_ask(&self, subjects: &[Subject], model: Option<&Name>) -> Result<Ask> {
        self.read(|log| self.make_ask(log, &self.settings.name, self.identity().key, subjects, model))
    }

    /// Returns the record of `ask`, and seals one if the log has none.
    pub(super) fn seal_ask(&self, log: &mut Sealer<'_, '_>, ask: &Ask) -> Result<(Record, SealedAsk)> {
        // Another record may have brought a new peer's name since the ask was made.
        let subjects = respelled(ask.subjects().as_slice(), |peer| Namespace::Peer.claim(log, peer))?;
        let ask = Ask::new(ask.referee(), ask.referee_key(), &subjects, ask.model()).map_err(Error::invalid)?;
        let read = |log: &Reader<'_>, seq| match fact_at(log, seq)? {
            (record, Some(Fact::Ask(sealed))) => Ok((record, sealed)),
            _ => Err(damaged("an ask")),
        };
        let earlier = self.rows(log).asked(&ask.once_key())?.map(|asked| read(log, asked.position));
        if let Some(earlier) = earlier.transpose()?.filter(|(_, earlier)| earlier.ask == ask) {
            return Ok(earlier);
        }
        let record = log.seal_draft(|occasion| ask.draft(occasion), &Private::default())?;
        read(log, record.seq)
    }

    fn make_ask(
        &self,
        log: &Reader<'_>,
        referee: &str,
        key: PublicKey,
        subjects: &[Subject],
        model: Option<&Name>,
    ) -> Result<Ask> {
        let subjects = respelled(subjects, |peer| Namespace::Peer.resolve(log, peer))?;
        let records: Vec<_> = subjects.iter().map(|subject| judged_record(log, subject)).collect::<Result<_>>()?;
        let first_model = records.first().and_then(model_of);
        let shared_model = first_model.filter(|model| records.iter().all(|record| model_of(record) == Some(model)));
        let model = model.map(|name| &**name).or(shared_model);
        let ask = Ask::new(referee, key, &subjects, model).map_err(Error::invalid)?;
        if ask.referee_is_a_party(&self.rows(log))? {
            return Err(Refused::RefereeIsAParty.into());
        }
        Ok(ask)
    }
}

/// Returns the ruling in its signed form. Fails if it contradicts a peer that the ask does not name.
pub(super) fn fitting(ruling: &Ruling, ask: &Ask) -> Result<Ruling> {
    Ruling::parse(ruling.as_str(), ask.subjects()).map_err(Error::invalid)
}

/// Returns the Disclosure Envelope that shows a record, and none of its payloads.
fn envelope(log: &Reader<'_>, id: Digest) -> Result<Value> {
    let record = halves::find(log, &id.into())?;
    let capsule =
        Capsule::check_allowing_unsigned(record.value).map_err(|_| StoreError::DamagedRecord(record.in_log.seq))?;
    disclosure::disclose(&capsule, []).map_err(Error::refused)
}

fn respelled(subjects: &[Subject], spell: impl Fn(&str) -> Result<String>) -> Result<Vec<Subject>> {
    let respell = |subject: &Subject| Ok(Subject { peer: spell(subject.peer.trim())?, record: subject.record });
    subjects.iter().map(respell).collect()
}

/// Finds a subject's record. Fails if another peer served it, so that no verdict blames one peer for another's work.
fn judged_record(log: &Reader<'_>, subject: &Subject) -> Result<Record> {
    let judged = halves::find(log, &subject.record.into())?;
    judged.check_served_by(log, subject)?;
    let Judgeable { id, value, in_log: record } = judged;
    // The record that put a half on file is not the peer's work; the half is.
    if id != subject.record || is_private(&value) {
        return Err(Refused::JudgingPrivateRecord(record.id).into());
    }
    if let Some(served_by) = served_by(&Private::load(log, record.seq)?)
        && *served_by != subject.peer
    {
        let named = subject.peer.clone();
        return Err(Refused::ServedByAnother { record: record.id, served_by: served_by.to_string(), named }.into());
    }
    Ok(record)
}

fn model_of(record: &Record) -> Option<&str> {
    let model = record.value["model_attestation"]["model_id"].as_str();
    model.filter(|model| record.own_type() == Some(record_types::ACTION) && hindlog_history::clean_name(model).is_ok())
}
