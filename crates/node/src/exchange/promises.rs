//! This node's retention commitments: signed promises that a subject stays answerable.

use hindlog_evidence_request::{Commitment, CommitmentError, Promise, Subject};
use hindlog_store::{Key, Order, Query, Reader, Record, Space, StoreError, Writer};
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, SigningKey, Timestamp};
use serde::Deserialize;

use super::{serving, subjects};
use crate::private::Private;
use crate::selection::type_tag;
use crate::{Error, Invalid, Node, Recorded, Refused, Result, record_types, statements};

/// Maps a subject to the latest time until which it was promised.
const PROMISED: Space = Space::index("promise");

#[derive(Deserialize)]
struct Promised {
    subject: Subject,
    until: Timestamp,
}

impl Node {
    /// Promises that a record, a range or an exchange stays answerable. The commitment then travels with every answer
    /// for exactly that subject. It cannot be taken back, and it grants nobody anything.
    pub fn promise(&self, subject: &Subject, until: Timestamp) -> Result<(Recorded, Commitment)> {
        if until <= self.now() {
            return Err(Invalid::PromiseInThePast(until).into());
        }
        let commitment =
            sign(&self.identity().log_id, subject, until, self.store.signing_key()).map_err(Error::invalid)?;
        self.read(|log| self.check_answerable(log, subject))?;
        let members = Value::from(commitment.members().clone());
        let sealed = self.write(|log| {
            // This is checked under the write lock, which pruning takes too.
            if let Some(seq) = serving::first_pruned(log, subject)? {
                return Err(Refused::Pruned { id: log.leaf(seq)?.id, seq }.into());
            }
            log.seal_statement(record_types::PROMISE, &members, None, &Private::default())
        })?;
        Ok((Recorded::from(&sealed), commitment))
    }

    /// A refusal of a promised subject is a signed breach, so nothing is promised that would be refused today.
    fn check_answerable(&self, log: &Reader<'_>, subject: &Subject) -> Result<()> {
        let most = self.settings.answer_records.get();
        match *subject {
            Subject::Exchange(half) if subjects::citing(log, half, 1)?.is_empty() => {
                Err(Refused::NothingCites(half).into())
            }
            Subject::Range(first, last) if last.saturating_sub(first) >= most => {
                Err(Refused::PromiseTooLong(most).into())
            }
            _ => serving::check_servable(log, subject, &self.progress),
        }
    }
}

/// Signs the longest promise for a subject again. Signing is deterministic, so the result is the commitment that was
/// issued. A successor signs with its own key, and so takes the promise over.
pub(super) fn longest(log: &Reader<'_>, subject: &Subject, key: &SigningKey) -> Result<Option<Commitment>, StoreError> {
    let until = log.get_json(&of_subject(PROMISED.key(), subject))?;
    Ok(until.and_then(|until| sign(&log.identity().log_id, subject, until, key).ok()))
}

/// The subject of every promise that has not ended at `now`.
pub(super) fn subjects(log: &Reader<'_>, now: Timestamp) -> Result<Vec<Subject>> {
    let mut subjects = Vec::new();
    for seq in log.select(Query::tagged([type_tag(record_types::PROMISE)]), Order::Ascending)? {
        let promised: Option<Promised> = statements::read(&log.record(seq?)?, record_types::PROMISE);
        subjects.extend(promised.filter(|promised| promised.until >= now).map(|promised| promised.subject));
    }
    Ok(subjects)
}

pub(super) fn index(log: &Writer<'_>, record: &Record) -> Result<()> {
    let Some(Promised { subject, until }) = statements::read(record, record_types::PROMISE) else { return Ok(()) };
    let row = of_subject(PROMISED.key(), &subject);
    let earlier: Option<Timestamp> = log.get_json(&row)?;
    Ok(log.put_json(&row, &earlier.map_or(until, |earlier| until.max(earlier)))?)
}

pub(super) fn of_subject(prefix: Key, subject: &Subject) -> Key {
    prefix.digest(Digest::of(Value::from(subject).to_string()))
}

fn sign(log_id: &str, subject: &Subject, until: Timestamp, key: &SigningKey) -> Result<Commitment, CommitmentError> {
    Promise { evidence_stream: log_id.into(), subject: subject.clone(), until, route: None, principal: None }.sign(key)
}
