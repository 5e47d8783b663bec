//! The holder's side: answering for one deal (§4.3), and releasing a whole History (§4.4).

use hindlog_evidence_layer::Header;
use hindlog_local_log::ReadError;
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, Timestamp, object};

use super::definition::READS;
use super::{Acceptance, Definition, HistoryFile, Mode, Step};
use crate::{
    Access, Anchor, Answer, Carried, Derivation, Derived, Encoding, Exchange, Holdings, Reason, RespondError,
    Responder, Stop, Subject, SubjectForm, Trust, signed,
};

/// The minimum length of private text to search for. Shorter text can occur in a random reference by chance.
const SHORTEST_PRIVATE_TEXT: usize = 8;

/// One of the holder's own records that belongs to a deal.
#[derive(Clone, Debug)]
pub struct DealRecord {
    /// The record's position in the log, from zero.
    pub leaf_index: u64,
    /// The record's id.
    pub digest: Digest,
    /// The record's header. Only the members that the definition declares are disclosed.
    pub header: Header,
}

/// Why a History is not released.
#[derive(Debug, thiserror::Error)]
pub enum ShareError {
    /// The holder's own responder refused this deal.
    #[error("the deal {0} cannot be shared: {why}", why = match .1 {
        Reason::NoSuchSubject => "it has no recorded step",
        Reason::CoverageUnsatisfiable => "the checkpoint covers none of its steps",
        _ => "it has too many records, or one that is not a step with times in whole seconds",
    })]
    Refused(Subject, Reason),
    /// The log's id or a deal's reference contains private text, which §4.4 forbids releasing.
    #[error("the log's id or a deal's reference contains private text")]
    PrivateText,
    /// The History would fail the recipient's verification.
    #[error("the History fails its own verification")]
    Unverifiable,
    /// The store failed.
    #[error(transparent)]
    Respond(#[from] RespondError),
}

/// A definition together with access to the holder's deals. It is the [`Derivation`] to pass to [`Responder::answer`].
pub struct Disclosure<Lookup> {
    definition: Definition,
    id: Digest,
    lookup: Lookup,
}

impl<Lookup: Fn(&str, u64) -> Result<Vec<DealRecord>, ReadError>> Disclosure<Lookup> {
    /// Creates a disclosure. `lookup(deal, limit)` must return the first `limit` records whose
    /// [`Header::correlation_key`] is `deal`, in log order.
    pub fn new(definition: Definition, lookup: Lookup) -> Self {
        Self { id: definition.id(), definition, lookup }
    }

    /// Builds the History of every selected deal under `anchor`. If any deal fails, nothing is released.
    ///
    /// The result is verified as its recipient would verify it. A valid History has free text in only two places, the
    /// log's id and the deals' references. Both are searched for each `private` text of eight bytes or more, so pass
    /// the notes, the parties' names and the references of the deals that are not selected.
    pub fn share<'a>(
        &self,
        responder: &Responder,
        holdings: &dyn Holdings,
        anchor: Digest,
        nonce: &str,
        now: Timestamp,
        private: impl IntoIterator<Item = &'a str>,
    ) -> Result<HistoryFile, ShareError> {
        let access = Access { principal: Some(self.definition.recipient()), grants: &[] };
        let mut exchanges = Vec::new();
        for request in self.definition.requests(anchor, nonce) {
            let bytes = request.encode(Encoding::Json);
            let response = responder.respond(&bytes, Encoding::Json, holdings, access, Some(self), now)?;
            if let Answer::Refusal(reason) = response.answer {
                return Err(ShareError::Refused(request.subject, reason));
            }
            let request = Carried::new(bytes, Encoding::Json).ok_or(ShareError::Unverifiable)?;
            let reply = Carried::new(response.bytes, Encoding::Json).ok_or(ShareError::Unverifiable)?;
            exchanges.push(Exchange { request, reply });
        }
        let file = HistoryFile::new(self.definition.to_object(), exchanges);
        let verification = file.verify(&Trust::keys([responder.public_key()]), Mode::HandedOver);
        let Acceptance::Accepted(deals) = verification.acceptance else { return Err(ShareError::Unverifiable) };
        let shows =
            |text: &str| deals.iter().any(|deal| deal.reference.contains(text) || deal.evidence_stream.contains(text));
        let mut searched = private.into_iter().filter(|text| text.len() >= SHORTEST_PRIVATE_TEXT);
        if searched.any(shows) { Err(ShareError::PrivateText) } else { Ok(file) }
    }
}

impl<Lookup: Fn(&str, u64) -> Result<Vec<DealRecord>, ReadError>> Derivation for Disclosure<Lookup> {
    fn id(&self) -> Digest {
        self.id
    }

    fn answers(&self, form: SubjectForm) -> bool {
        form == SubjectForm::Correlation
    }

    /// Admits only the recipient (§8.1). A deal outside the selection is refused whether or not it exists.
    fn admits(&self, access: Access<'_>, subject: &Subject) -> bool {
        let unselected = matches!(subject, Subject::Correlation(deal) if !self.definition.selection().contains(deal));
        access.principal == Some(self.definition.recipient()) && !unselected
    }

    fn derive(&self, subject: &Subject, anchor: &Anchor, most: u64) -> Result<Derived, Stop> {
        let Subject::Correlation(deal) = subject else { return Err(Stop::Refuse(Reason::NoSuchSubject)) };
        let records = anchor.clip((self.lookup)(deal, most.saturating_add(1))?, |record| record.leaf_index, most)?;
        let entry = |record: &DealRecord| {
            let mut entry = signed::pick(record.header.members(), &READS);
            entry.insert("digest", record.digest);
            entry.insert("leaf_index", record.leaf_index);
            let entry = Value::from(entry);
            // A record that cannot be shown as it is causes a refusal. §8 of the draft forbids trimming or rewriting
            // it.
            (record.header.correlation_key() == Some(deal) && Step::from_entry(&entry).is_some()).then_some(entry)
        };
        let entries =
            records.iter().map(entry).collect::<Option<Value>>().ok_or(Stop::Refuse(Reason::PolicyDeclined))?;
        Ok(Derived { members: object! { "records" => entries }, records: Vec::new() })
    }
}
