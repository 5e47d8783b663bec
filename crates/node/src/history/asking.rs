//! Asking a referee, or this node itself, about records that this log holds.

use std::str::FromStr;

use hindlog_capsule::{Capsule, disclosure};
use hindlog_history::{Ask, AskDocument, Fact, Index, Ruling, SealedAsk, Subject, is_private};
use hindlog_store::{Reader, Record, StoreError};
use hindlog_wire::PublicKey;
use hindlog_wire::json::Value;

use super::rows::{damaged, own_fact};
use crate::input::Fields;
use crate::node::private::Private;
use crate::node::sealing::Sealer;
use crate::node::{Name, Node, Peer, actions, browse};
use crate::{Error, Result};

/// A record, and the peer whose work it shows. As text it is `PEER=RECORD`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct About {
    /// The peer.
    pub peer: Name,
    /// The record's id, or a unique start of it.
    pub record: String,
}

impl FromStr for About {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // A name may hold an equals sign, and an id may not.
        let (peer, record) = text.rsplit_once('=').ok_or_else(|| Error::invalid("expected PEER=RECORD"))?;
        Ok(Self { peer: peer.parse()?, record: record.into() })
    }
}

/// This node's own ruling on one record, or on two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Judgment {
    /// What is judged.
    pub about: Vec<About>,
    /// `corroborated`, `inconclusive`, `not_comparable`, or `contradicted:PEER`. With one record, `contradicted` will do.
    pub ruling: String,
    /// The model to count it under, in place of the record's own.
    pub model: Option<Name>,
}

impl Judgment {
    /// Reads `{"peer", "record", "ruling"}`, with `"model"` if wanted.
    pub fn from_json(line: Value) -> Result<Self> {
        let mut fields = Fields::of(line)?;
        let about = vec![About { peer: fields.required("peer")?, record: fields.required("record")? }];
        let judgment = Self { about, ruling: fields.required("ruling")?, model: fields.optional("model")? };
        fields.finish().map(|()| judgment)
    }
}

/// A [`Judgment`] that fits the records that it names.
#[derive(Clone, Debug)]
pub struct ReadyJudgment {
    pub(super) ask: Ask,
    pub(super) ruling: Ruling,
}

impl Node {
    /// Seals an ask, and gives the document to hand to the referee. That holds the judged records, and none of their
    /// payloads. Asking the same again seals nothing, and gives the same document.
    pub fn ask_verdict(&self, referee: &Name, about: &[About], model: Option<&Name>) -> Result<AskDocument> {
        self.write(|log| {
            let key =
                self.rows(log).key_of(referee)?.map_or_else(|| Peer::required(log, referee).map(|p| p.key), Ok)?;
            let (ask, records) = self.make_ask(log, referee, key, about, model)?;
            let envelopes = records.into_iter().map(|record| {
                let capsule = Capsule::check(record.value).map_err(|_| StoreError::DamagedRecord(record.seq))?;
                disclosure::disclose(&capsule, []).map_err(Error::refused)
            });
            let envelopes = envelopes.collect::<Result<_>>()?;
            AskDocument::new(self.seal_ask(log, &ask)?.0.value, envelopes).map_err(Error::refused)
        })
    }

    /// Checks a judgment against the records that it names, for [`Node::record_verdicts`].
    pub fn check_judgment(&self, judgment: &Judgment) -> Result<ReadyJudgment> {
        let (name, key) = (&self.settings.name, self.identity().key);
        let (ask, _) = self.read(|log| self.make_ask(log, name, key, &judgment.about, judgment.model.as_ref()))?;
        Ok(ReadyJudgment { ruling: Ruling::parse(&judgment.ruling, ask.subjects()).map_err(Error::invalid)?, ask })
    }

    /// The record of `ask`: the one that the log has, or a new one.
    pub(super) fn seal_ask(&self, log: &mut Sealer<'_, '_>, ask: &Ask) -> Result<(Record, SealedAsk)> {
        let read = |record: Record| match own_fact(&record) {
            Some(Fact::Ask(sealed)) => Ok((record, sealed)),
            _ => Err(damaged("an ask")),
        };
        let earlier = self.rows(log).asked(&ask.once_key())?.map(|asked| read(log.record(asked.position)?));
        match earlier.transpose()? {
            Some(earlier) if earlier.1.ask == *ask => Ok(earlier),
            _ => read(log.seal_draft(|occasion| ask.draft(occasion), &Private::default())?),
        }
    }

    fn make_ask(
        &self,
        log: &Reader<'_>,
        referee: &str,
        key: PublicKey,
        about: &[About],
        model: Option<&Name>,
    ) -> Result<(Ask, Vec<Record>)> {
        let records: Vec<_> = about.iter().map(|about| judged_record(log, about)).collect::<Result<_>>()?;
        let subject = |(about, record): (&About, &Record)| Subject { peer: about.peer.to_string(), record: record.id };
        let subjects: Vec<_> = about.iter().zip(&records).map(subject).collect();
        let shared = records.first().and_then(model_of).filter(|m| records.iter().all(|r| model_of(r) == Some(m)));
        let ask = Ask::new(referee, key, &subjects, model.map(|name| &**name).or(shared)).map_err(Error::invalid)?;
        if ask.referee_is_a_party(&self.rows(log))? {
            return Err(Error::refused("the referee's key is on file for a peer that it would judge; ask another"));
        }
        Ok((ask, records))
    }
}

/// A verdict cannot put one peer's work down to another.
fn judged_record(log: &Reader<'_>, about: &About) -> Result<Record> {
    let record = browse::find(log, &about.record)?;
    if is_private(&record.value) {
        return Err(Error::refused(format!("the record {:.12} is private, and shows no peer's work", record.id)));
    }
    match Private::load(log, record.seq)?.kept(actions::PEER).as_str() {
        Some(peer) if peer != &*about.peer => Err(Error::refused(format!(
            "the record {:.12} was served by {peer:?}, not by {:?}",
            record.id, &*about.peer
        ))),
        _ => Ok(record),
    }
}

fn model_of(record: &Record) -> Option<&str> {
    let model = record.value["model_attestation"]["model_id"].as_str();
    model.filter(|model| record.own_type() == Some(actions::RECORD_TYPE) && hindlog_history::clean_name(model).is_ok())
}
