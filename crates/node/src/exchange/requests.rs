//! This node's own requests. Each is sealed before it is sent, and then gets exactly one sealed outcome.

use std::collections::BTreeMap;

use hindlog_evidence_request::{Absence, Commitment, DerivationId, Reason, Retention, State, Subject, Window};
use hindlog_history::Period;
use hindlog_local_log::{Checkpoint, Head};
use hindlog_store::{Key, Reader, Record, Space, StoreError, Writer};
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, PublicKey, Timestamp, hex};
use serde::{Deserialize, Serialize};

use super::promises::of_subject;
use crate::private::Private;
use crate::record_types::{ABSENCE, REQUEST, RESPONSE};
use crate::sealing::Sealer;
use crate::spellings::Namespace;
use crate::transport::Url;
use crate::{Error, Node, Peer, Recorded, Result, derivation, statements};

/// Maps the position of each request that has no outcome yet to its [`Sent`].
const OPEN: Space = Space::index("open");
/// Maps a responder's key and the position of an outcome to a [`Tallied`].
const OUTCOMES: Space = Space::index("outcome");
/// Maps a responder's key and the digest of a log id to that log's largest verified checkpoint, as a [`Remembered`].
const HEADS: Space = Space::index("seen");
/// Maps a responder's key and a subject to the responder's longest commitment for that subject.
const COMMITMENTS: Space = Space::index("promised");
/// A request counts as unanswered this long after its window closes, so that a reply in hand can still be sealed.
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
    /// The digest of the reply's bytes.
    pub reply_digest: Option<Digest>,
    pub reason: Option<Reason>,
    /// The check that failed.
    pub finding: Option<String>,
    /// The answer's checkpoint in hex, if later answers must extend it.
    pub checkpoint: Option<String>,
    pub conflict: Option<Conflict>,
    /// The retention commitment that came with the answer.
    pub commitment: Option<Value>,
    /// What a refusal or an absence means for a commitment that this node held.
    pub retention: Option<Retention>,
    pub absence: Option<Value>,
}

/// The two signed checkpoints, in hex, that show a fork or a rollback.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conflict {
    /// The checkpoint that the responder showed before.
    pub earlier: String,
    /// The checkpoint that contradicts the earlier one.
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
    /// The position of the outcome that holds the checkpoint.
    seq: u64,
    leaves: u64,
    /// Whether this responder has been asked for `history_card/2`.
    sampled: bool,
}

/// What a responder's earlier answers showed, for comparison with its next answer.
#[derive(Default)]
pub(crate) struct Known {
    /// The last checkpoint of each of the responder's logs, the most recently seen last.
    pub heads: Vec<Head>,
    pub sampled: bool,
}

/// The requests to one peer, by state. Each id is that of an outcome's record, or of a pending request's record.
/// These counts are in requests, and are never added to counts of verdicts.
pub type RequestCounts = BTreeMap<&'static str, Vec<Digest>>;

impl Ending {
    pub fn new(outcome: State) -> Self {
        Self {
            outcome,
            reply_digest: None,
            reason: None,
            finding: None,
            checkpoint: None,
            conflict: None,
            commitment: None,
            retention: None,
            absence: None,
        }
    }
}

impl Node {
    /// Seals an absence for each request whose window has closed with no outcome, as after a crash. Returns their
    /// number.
    pub fn settle_requests(&self) -> Result<usize> {
        let now = self.now();
        let mut overdue = self.read(pending)?;
        overdue.retain(|(_, sent)| sent.closed.saturating_add_seconds(GRACE_SECONDS) <= now);
        if overdue.is_empty() || self.check_writes().is_err() {
            return Ok(0);
        }
        let mut sealed = 0;
        for (seq, _) in overdue {
            sealed += usize::from(self.seal_absence(seq)?.is_some());
        }
        Ok(sealed)
    }

    /// Counts the requests to every responder, or to one. The map is keyed by the responder's name on file, or else
    /// by its key in hex.
    pub fn request_counts(&self, peer: Option<&str>, period: Period) -> Result<BTreeMap<String, RequestCounts>> {
        self.read(|log| {
            let only = match peer {
                Some(name) => match Peer::key_for(log, name)? {
                    Some(key) => Some(key),
                    None => return Ok(BTreeMap::new()),
                },
                None => None,
            };
            let mut by_key = BTreeMap::<PublicKey, RequestCounts>::new();
            let mut add = |Tallied { responder, time, outcome, id }| {
                if only.is_none_or(|key| key == responder) && period.contains(Some(time)) {
                    by_key.entry(responder).or_default().entry(outcome.as_str()).or_default().push(id);
                }
            };
            for row in log.scan_json(&only.map_or(OUTCOMES.key(), |key| of_responder(OUTCOMES, key))) {
                add(row?);
            }
            for (seq, Sent { responder, opened, .. }) in pending(log)? {
                add(Tallied { responder, time: opened, outcome: State::Pending, id: log.entry(seq)?.id });
            }
            let name = |key| match peer {
                Some(name) => Namespace::Peer.resolve(log, name),
                None => Ok(Peer::with_key(log, &key)?.map_or(key.to_string(), |peer| peer.name.to_string())),
            };
            by_key.into_iter().map(|(key, counts)| Ok((name(key)?, counts))).collect()
        })
    }

    pub(crate) fn known_of(&self, responder: PublicKey) -> Result<Known> {
        self.read(|log| {
            let mut rows: Vec<Remembered> = log.scan_json(&of_responder(HEADS, responder)).collect::<Result<_, _>>()?;
            rows.sort_by_key(|row| row.seq);
            let head = |row: &Remembered| {
                let checkpoint = outcome_of(&log.record(row.seq)?, &Private::load(log, row.seq)?)
                    .and_then(|outcome| remembered(&outcome.ending));
                Ok(checkpoint.map(Head::from).ok_or(StoreError::DamagedRecord(row.seq))?)
            };
            let heads = rows.iter().map(head).collect::<Result<_>>()?;
            Ok(Known { heads, sampled: rows.last().is_some_and(|row| row.sampled) })
        })
    }

    /// The responder's longest retention commitment for exactly this subject.
    pub(crate) fn commitment_of(&self, responder: PublicKey, subject: &Subject) -> Result<Option<Commitment>> {
        self.read(|log| commitment(log, responder, subject))
    }

    /// Seals a request, with its bytes as they will be sent, and returns its record.
    pub(crate) fn seal_request(&self, sent: &Sent, carried: Object) -> Result<Recorded> {
        let mut sent = sent.clone();
        let mut private = derivation::conceal_requested(&mut sent.derivation)?;
        private.0.insert("request", carried);
        Ok(Recorded::from(&self.write(|log| log.seal_statement(REQUEST, &sent, None, &private))?))
    }

    /// Seals the outcome of the request at `seq`, and keeps the `reply`. Returns `None` if the request has an
    /// outcome already.
    pub(crate) fn seal_response(&self, seq: u64, ending: Ending, reply: Option<Object>) -> Result<Option<Recorded>> {
        let mut private = Private::default();
        private.0.insert_some("reply", reply);
        self.write(|log| log.seal_outcome(seq, &private, |_, _| Ok(ending)))
    }

    /// Seals that the request at `seq` got no reply. The caller has seen the request's window close.
    pub(crate) fn seal_absence(&self, seq: u64) -> Result<Option<Recorded>> {
        let absent = |log: &Sealer<'_, '_>, sent: &Sent| {
            let held = commitment(log, sent.responder, &sent.subject)?;
            let window = Window { opened: sent.opened, closed: sent.closed };
            let cited = held.as_ref().map(Commitment::digest);
            let absence = Absence::record(
                sent.request_digest,
                window,
                Some(sent.route.as_str()),
                cited,
                log.now.max(sent.closed),
            );
            let absence = absence.map_err(Error::refused)?.sign(self.store.signing_key());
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

pub(super) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    if let Some(sent) = statements::open::<Sent>(record, private, REQUEST) {
        log.put_json(&OPEN.key().number(record.seq), &sent)?;
    }
    let Some(Outcome { request_seq, responder, ending, .. }) = outcome_of(record, private) else { return Ok(()) };
    let Some(sent) = log.get_json::<Sent>(&OPEN.key().number(request_seq))? else { return Ok(()) };
    log.delete(&OPEN.key().number(request_seq))?;
    let tallied = Tallied { responder, time: record.time, outcome: ending.outcome, id: record.id };
    log.put_json(&of_responder(OUTCOMES, responder).number(record.seq), &tallied)?;
    if let Some(checkpoint) = remembered(&ending) {
        let row = of_responder(HEADS, responder).digest(Digest::of(checkpoint.log_id()));
        let leaves = checkpoint.size().leaves();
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
        log.put_json(
            &of_subject(of_responder(COMMITMENTS, responder), &sent.subject),
            &Value::from(new.members().clone()),
        )?;
    }
    Ok(())
}

fn outcome_of(record: &Record, private: &Private) -> Option<Outcome> {
    statements::open(record, private, RESPONSE).or_else(|| statements::open(record, private, ABSENCE))
}

fn remembered(ending: &Ending) -> Option<Checkpoint> {
    Checkpoint::verify(&hex::decode(ending.checkpoint.as_ref()?).ok()?, None).ok()
}

fn commitment(log: &Reader<'_>, responder: PublicKey, subject: &Subject) -> Result<Option<Commitment>> {
    let members: Option<Value> = log.get_json(&of_subject(of_responder(COMMITMENTS, responder), subject))?;
    Ok(members.and_then(|members| Commitment::verify(&members).ok()))
}

/// Returns each request that has no outcome yet, with its position.
fn pending(log: &Reader<'_>) -> Result<Vec<(u64, Sent)>> {
    let positions = log.scan(&OPEN.key()).map(|row| row.map(|row| row.last_number()));
    positions.zip(log.scan_json(&OPEN.key())).map(|(seq, sent)| Ok((seq?, sent?))).collect()
}

fn of_responder(space: Space, responder: PublicKey) -> Key {
    space.key().bytes(responder.as_bytes())
}
