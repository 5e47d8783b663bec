//! This node's own requests. Each is sealed before it is sent, and then gets exactly one sealed outcome.

use std::collections::BTreeMap;

use hindlog_evidence_request::{Absence, Commitment, DerivationId, Reason, Retention, State, Subject, Window};
use hindlog_history::Period;
use hindlog_local_log::{Checkpoint, Head};
use hindlog_store::{Key, Reader, Record, Space, StoreError, Writer};
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, PublicKey, SigningKey, Timestamp, hex};
use serde::{Deserialize, Serialize};

use super::derivations;
use super::promises::of_subject;
use crate::node::private::Private;
use crate::node::sealing::Sealer;
use crate::node::statements;
use crate::transport::Url;
use crate::{Error, Node, Peer, Recorded, Result};

pub(super) const REQUEST: &str = "evidence_request";
pub(super) const RESPONSE: &str = "evidence_response";
pub(super) const ABSENCE: &str = "recorded_absence";
/// The position of a request with no outcome yet, to its [`Sent`].
const OPEN: Space = Space::index("open");
/// (responder, position of an outcome) to a [`Tallied`].
const OUTCOMES: Space = Space::index("outcome");
/// (responder, the digest of a log's id) to the largest checkpoint of it that was verified, as a [`Remembered`].
const HEADS: Space = Space::index("seen");
/// (responder, subject) to its longest commitment.
const COMMITMENTS: Space = Space::index("promised");
/// Leaves an `ask` that is still checking a reply the time to seal it.
const GRACE_SECONDS: i64 = 2;

/// The statement of a request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sent {
    pub request_digest: Digest,
    pub responder: PublicKey,
    pub route: Url,
    pub subject: Subject,
    pub derivation: Option<DerivationId>,
    pub opened: Timestamp,
    pub closed: Timestamp,
}

/// How a request ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub outcome: State,
    /// Of the reply's bytes.
    pub reply_digest: Option<Digest>,
    pub reason: Option<Reason>,
    /// The check that failed.
    pub finding: Option<String>,
    /// In hex: the anchor, if later answers are to be held against it.
    pub checkpoint: Option<String>,
    pub conflict: Option<Conflict>,
    /// The retention commitment that came with the answer.
    pub commitment: Option<Value>,
    /// What a refusal or an absence means beside a commitment that was held.
    pub retention: Option<Retention>,
    pub absence: Option<Value>,
}

/// The two signed checkpoints, in hex, that show a fork or a rollback.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Conflict {
    pub earlier: String,
    pub later: String,
}

#[derive(Serialize, Deserialize)]
struct Outcome {
    request_seq: u64,
    request_digest: Digest,
    responder: PublicKey,
    #[serde(flatten)]
    ending: Ending,
}

#[derive(Serialize, Deserialize)]
struct Tallied {
    responder: PublicKey,
    time: Timestamp,
    outcome: State,
    id: Digest,
}

#[derive(Serialize, Deserialize)]
struct Remembered {
    /// The position of the outcome that holds it.
    seq: u64,
    leaves: u64,
    /// This responder has been asked for `history_card/2`.
    sampled: bool,
}

/// What earlier answers of one responder left to hold the next against.
#[derive(Default)]
pub(crate) struct Known {
    /// One for each of its logs, the most recently seen last.
    pub heads: Vec<Head>,
    pub sampled: bool,
}

/// What came of the requests to one peer: by state, the ids of the records of the outcomes, or of the requests that
/// are pending. The unit is requests, which never add to verdicts.
pub type RequestCounts = BTreeMap<&'static str, Vec<Digest>>;

impl Ending {
    pub fn new(outcome: State) -> Self {
        let (reply_digest, reason, finding, checkpoint) = (None, None, None, None);
        Self {
            outcome,
            reply_digest,
            reason,
            finding,
            checkpoint,
            conflict: None,
            commitment: None,
            retention: None,
            absence: None,
        }
    }
}

impl Node {
    /// Seals an absence for each request whose window has closed with no outcome, as after a crash. Gives how many.
    pub fn settle_requests(&self) -> Result<usize> {
        let now = self.now();
        let mut overdue = self.read(open)?;
        overdue.retain(|(_, sent)| sent.closed.saturating_add_seconds(GRACE_SECONDS) <= now);
        if overdue.is_empty() || self.store.is_replica()? {
            return Ok(0);
        }
        overdue.iter().try_fold(0, |sealed, (seq, _)| Ok(sealed + usize::from(self.seal_absence(*seq)?.is_some())))
    }

    /// By the responder's name on file, or else its key in hex; of all, or of one peer.
    pub fn request_counts(&self, peer: Option<&str>, period: Period) -> Result<BTreeMap<String, RequestCounts>> {
        self.read(|log| {
            let only =
                match peer.map(|name| Ok::<_, Error>((Peer::named(log, name)?, name.parse().ok()))).transpose()? {
                    None => None,
                    Some((Some(Peer { key, .. }), _) | (None, Some(key))) => Some(key),
                    Some((None, None)) => return Ok(BTreeMap::new()),
                };
            let mut by_key = BTreeMap::<PublicKey, RequestCounts>::new();
            let mut add = |Tallied { responder, time, outcome, id }| {
                if only.is_none_or(|key| key == responder) && period.contains(Some(time)) {
                    by_key.entry(responder).or_default().entry(outcome.as_str()).or_default().push(id);
                }
            };
            log.scan_json(&only.map_or(OUTCOMES.key(), |key| of(OUTCOMES, key)))
                .try_for_each(|row| row.map(&mut add))?;
            for (seq, Sent { responder, opened, .. }) in open(log)? {
                add(Tallied { responder, time: opened, outcome: State::Pending, id: log.entry(seq)?.id });
            }
            let name = |key| match peer {
                Some(name) => Ok::<_, Error>(name.into()),
                None => Ok(Peer::with_key(log, &key)?.map_or(key.to_string(), |peer| peer.name.to_string())),
            };
            by_key.into_iter().map(|(key, counts)| Ok((name(key)?, counts))).collect()
        })
    }

    /// The key that signs this node's requests.
    pub(crate) fn requester_key(&self) -> &SigningKey {
        self.store.signing_key()
    }

    pub(crate) fn known_of(&self, responder: PublicKey) -> Result<Known> {
        self.read(|log| {
            let mut rows: Vec<Remembered> = log.scan_json(&of(HEADS, responder)).collect::<Result<_, _>>()?;
            rows.sort_by_key(|row| row.seq);
            let head = |row: &Remembered| {
                let checkpoint = outcome_of(&log.record(row.seq)?).and_then(|outcome| remembered(&outcome.ending));
                checkpoint.map(Head::from).ok_or(StoreError::DamagedRecord(row.seq))
            };
            let heads = rows.iter().map(head).collect::<Result<_, _>>()?;
            Ok(Known { heads, sampled: rows.last().is_some_and(|row| row.sampled) })
        })
    }

    /// The responder's longest retention commitment for exactly this subject.
    pub(crate) fn commitment_of(&self, responder: PublicKey, subject: &Subject) -> Result<Option<Commitment>> {
        self.read(|log| commitment(log, responder, subject))
    }

    /// Seals a request, with its bytes as they will be sent, and gives its record.
    pub(crate) fn seal_request(&self, sent: &Sent, carried: Object) -> Result<Recorded> {
        let mut sent = sent.clone();
        let mut private = derivations::conceal_requested(&mut sent.derivation)?;
        private.0.insert("request", carried);
        Ok(Recorded::from(&self.write(|log| log.seal_statement(REQUEST, &sent, None, &private))?))
    }

    /// Seals the outcome of the request at `seq`, and keeps the `reply`. `None` if it has one already.
    pub(crate) fn seal_response(&self, seq: u64, ending: Ending, reply: Option<Object>) -> Result<Option<Recorded>> {
        let mut private = Private::default();
        private.0.insert_some("reply", reply);
        self.write(|log| log.seal_outcome(seq, &private, |_, _| Ok(ending)))
    }

    /// As [`Node::seal_response`], once the caller has seen the window close.
    pub(crate) fn seal_absence(&self, seq: u64) -> Result<Option<Recorded>> {
        let absent = |log: &Sealer<'_, '_>, sent: &Sent| {
            let held = commitment(log, sent.responder, &sent.subject)?;
            let (window, cited) =
                (Window { opened: sent.opened, closed: sent.closed }, held.as_ref().map(Commitment::digest));
            let absence =
                Absence::record(sent.request_digest, window, Some(&sent.route), cited, log.now.max(sent.closed));
            let absence = absence.map_err(Error::refused)?.sign(self.requester_key());
            Ok(Ending {
                retention: held.map(|held| Retention::of_absence(sent.closed, Some(held.promise().until))),
                absence: Some(absence.members().clone().into()),
                ..Ending::new(State::RecordedAbsence)
            })
        };
        self.write(|log| log.seal_outcome(seq, &Private::default(), absent))
    }
}

impl Sealer<'_, '_> {
    fn seal_outcome(
        &mut self,
        request_seq: u64,
        private: &Private,
        ending: impl FnOnce(&Self, &Sent) -> Result<Ending>,
    ) -> Result<Option<Recorded>> {
        let Some(sent) = self.get_json::<Sent>(&OPEN.key().number(request_seq))? else { return Ok(None) };
        let ending = ending(self, &sent)?;
        let record_type = if ending.outcome == State::RecordedAbsence { ABSENCE } else { RESPONSE };
        let outcome = Outcome { request_seq, request_digest: sent.request_digest, responder: sent.responder, ending };
        let request = self.entry(request_seq)?.id;
        Ok(Some(Recorded::from(&self.seal_statement(record_type, &outcome, Some(request), private)?)))
    }
}

pub(super) fn index(log: &Writer<'_>, record: &Record) -> Result<()> {
    if let Some(sent) = statements::read::<Sent>(record, REQUEST) {
        log.put_json(&OPEN.key().number(record.seq), &sent)?;
    }
    let Some(Outcome { request_seq, responder, ending, .. }) = outcome_of(record) else { return Ok(()) };
    let Some(sent) = log.get_json::<Sent>(&OPEN.key().number(request_seq))? else { return Ok(()) };
    log.delete(&OPEN.key().number(request_seq))?;
    let tallied = Tallied { responder, time: record.time, outcome: ending.outcome, id: record.id };
    log.put_json(&of(OUTCOMES, responder).number(record.seq), &tallied)?;
    if let Some(checkpoint) = remembered(&ending) {
        let (row, leaves) = (of(HEADS, responder).digest(Digest::of(checkpoint.log_id())), checkpoint.size().leaves());
        let earlier: Option<Remembered> = log.get_json(&row)?;
        let sampled =
            sent.derivation == Some(DerivationId::HistoryCard2) || earlier.as_ref().is_some_and(|e| e.sampled);
        // Two asks at once may finish in either order.
        if earlier.is_none_or(|earlier| earlier.leaves <= leaves) {
            log.put_json(&row, &Remembered { seq: record.seq, leaves, sampled })?;
        }
    }
    if let Some(new) = ending.commitment.and_then(|members| Commitment::verify(&members).ok())
        && commitment(log, responder, &sent.subject)?.is_none_or(|held| held.promise().until < new.promise().until)
    {
        log.put_json(&of_subject(of(COMMITMENTS, responder), &sent.subject), &Value::from(new.members().clone()))?;
    }
    Ok(())
}

fn outcome_of(record: &Record) -> Option<Outcome> {
    statements::read(record, RESPONSE).or_else(|| statements::read(record, ABSENCE))
}

fn remembered(ending: &Ending) -> Option<Checkpoint> {
    Checkpoint::verify(&hex::decode(ending.checkpoint.as_ref()?).ok()?, None).ok()
}

fn commitment(log: &Reader<'_>, responder: PublicKey, subject: &Subject) -> Result<Option<Commitment>> {
    let members: Option<Value> = log.get_json(&of_subject(of(COMMITMENTS, responder), subject))?;
    Ok(members.and_then(|members| Commitment::verify(&members).ok()))
}

fn open(log: &Reader<'_>) -> Result<Vec<(u64, Sent)>> {
    let positions = log.scan(&OPEN.key()).map(|row| row.map(|row| row.last_number()));
    positions.zip(log.scan_json(&OPEN.key())).map(|(seq, sent)| Ok((seq?, sent?))).collect()
}

fn of(space: Space, responder: PublicKey) -> Key {
    space.key().bytes(responder.as_bytes())
}
