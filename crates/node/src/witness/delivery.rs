//! Sending checkpoints to witnesses: in order, with progress kept in the store, and never inside a transaction.

use std::thread;
use std::time::{Duration, Instant};

use hindlog_local_log::{Form, LEGACY_CONTENT_TYPE, RecordBody, Stamp, StampVerdict, Standing};
use hindlog_store::{Anchor, Reader, Role, Space, StoreError, random};
use hindlog_wire::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{MAX_REPLY_BYTES, RECEIPTS, TIME_LIMIT, WITNESS_PATH, Witness, WitnessTip, Witnesses, quoted_reason};
use crate::transport::{HttpRequest, Received};
use crate::{Node, Result};

/// Maps a log and a witness to the [`Progress`].
const PROGRESS: Space = Space::state("delivery");
/// The time limit of a routine delivery, so that one long backlog holds up neither other witnesses nor a command.
const ROUND_TIME: Duration = Duration::from_secs(5);
/// The longest pause between tries, and also how long tries may fail before delivery counts as stuck.
const PATIENCE_SECONDS: i64 = 3600;

/// How persistent a delivery is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// Send for a few seconds. Skip a witness that refused, or whose pause before the next try has not passed.
    WhenDue,
    /// Send to every witness now, until it has every checkpoint or fails.
    All,
}

/// How far delivery to one witness has come.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Backlog {
    /// The witness.
    #[serde(flatten)]
    pub witness: Witness,
    /// The number of checkpoints that the witness has not taken yet.
    pub backlog: u64,
    /// Why the last try failed, if it did.
    pub last_error: Option<String>,
    /// Whether the witness refused, or has failed for an hour. Either needs the operator's attention.
    pub stuck: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Progress {
    /// The number of the checkpoint to send next.
    next: u64,
    failing: Option<Failing>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Failing {
    cause: String,
    since: Timestamp,
    tries: u32,
    /// `None` after a refusal, which trying again would not change.
    retry_at: Option<Timestamp>,
}

/// What came of sending one checkpoint.
enum Sent {
    Witnessed(Stamp),
    /// The witness holds another checkpoint of this log. Carry on with the one of this number.
    Resume(u64),
    Failed(String),
    Refused(String),
}

impl Witnesses<'_> {
    /// Sends each witness the checkpoints that it lacks. A witness's failure is not an error here;
    /// [`Witnesses::list`] reports it. A copy sends nothing, because it could not keep the receipts.
    pub fn deliver(self, delivery: Delivery) -> Result<()> {
        let mut behind = self.list()?;
        behind.retain(|witness| witness.backlog > 0);
        if behind.is_empty() || matches!(self.node.store.role()?, Role::Copy { .. }) {
            return Ok(());
        }
        thread::scope(|scope| {
            let send = |to: Backlog| scope.spawn(move || self.node.deliver_to(&to.witness, delivery));
            for thread in behind.into_iter().map(send).collect::<Vec<_>>() {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
            Ok(())
        })
    }

    /// Returns every witness with its backlog.
    pub fn list(self) -> Result<Vec<Backlog>> {
        self.node.read(|log| Ok(self.node.backlogs(log)?))
    }
}

impl Node {
    pub(crate) fn backlogs(&self, log: &Reader<'_>) -> Result<Vec<Backlog>, StoreError> {
        let backlog = |witness: Witness| {
            let Progress { next, failing } = progress(log, &witness)?;
            let backlog = log.last_anchor()?.map_or(0, |last| (last.number + 1).saturating_sub(next));
            let is_long = |since: Timestamp| since.saturating_add_seconds(PATIENCE_SECONDS) <= self.now();
            let stuck = failing.as_ref().is_some_and(|failing| failing.retry_at.is_none() || is_long(failing.since));
            Ok(Backlog { witness, backlog, last_error: failing.map(|failing| failing.cause), stuck })
        };
        Witness::all(log)?.into_iter().map(backlog).collect()
    }

    fn deliver_to(&self, witness: &Witness, delivery: Delivery) -> Result<()> {
        let start = Instant::now();
        let mut resumed = false;
        while delivery == Delivery::All || start.elapsed() < ROUND_TIME {
            let (before, anchor) = self.read(|log| {
                let before = progress(log, witness)?;
                Ok((before.clone(), log.anchor_by_number(before.next)?))
            })?;
            // No pause is longer than the patience, so a time beyond that was set under a wrong clock.
            let is_waiting = |time: Timestamp| (1..=PATIENCE_SECONDS).contains(&(time.unix() - self.now().unix()));
            let is_due = |failing: &Failing| failing.retry_at.is_some_and(|time| !is_waiting(time));
            let is_due = delivery == Delivery::All || before.failing.as_ref().is_none_or(is_due);
            let Some(anchor) = anchor.filter(|_| is_due) else { break };
            let mut sent = self.send(witness, &anchor)?;
            if let Sent::Resume(_) = sent {
                // A witness that named another place every time could keep this loop going for ever.
                if resumed {
                    sent = Sent::Failed("it asked twice to resume".into());
                }
                resumed = true;
            }
            let after = self.progress_after(&before, &sent)?;
            self.store.write(|log| {
                if let Sent::Witnessed(stamp) = &sent {
                    log.put_json(&witness.rows(RECEIPTS, log).number(anchor.leaves), stamp)?;
                }
                // Another process may have got further meanwhile.
                let is_current = progress(log, witness)?.next == before.next;
                if is_current { log.put_json(&witness.rows(PROGRESS, log), &after) } else { Ok(()) }
            })?;
            if let Some(Failing { cause, .. }) = after.failing {
                if delivery == Delivery::WhenDue && before.failing.is_none_or(|failing| failing.cause != cause) {
                    log::warn!("the witness {} has not taken a checkpoint: {cause}", witness.url);
                }
                break;
            }
        }
        Ok(())
    }

    /// Returns the progress after one try, with the time of the next try if this one failed.
    fn progress_after(&self, before: &Progress, sent: &Sent) -> Result<Progress> {
        let (cause, may_retry) = match sent {
            Sent::Witnessed(_) => return Ok(Progress { next: before.next + 1, failing: None }),
            Sent::Resume(next) => return Ok(Progress { next: *next, failing: None }),
            Sent::Failed(cause) => (cause.clone(), true),
            Sent::Refused(cause) => (cause.clone(), false),
        };
        let now = self.now();
        let (since, tries) =
            before.failing.as_ref().map_or((now, 0), |failing| (failing.since.min(now), failing.tries));
        // The pause doubles from one second. Up to a quarter is taken off, so that many logs do not come back at once.
        let pause = PATIENCE_SECONDS.min(1 << tries.min(16));
        let pause = pause - pause * i64::from(random::<1>()?[0]) / 1024;
        let retry_at = may_retry.then(|| now.saturating_add_seconds(pause));
        Ok(Progress {
            next: before.next,
            failing: Some(Failing { cause, since, tries: tries.saturating_add(1), retry_at }),
        })
    }

    fn send(&self, witness: &Witness, anchor: &Anchor) -> Result<Sent> {
        let signed = self.read(|log| Ok(log.checkpoint(anchor, Form::Legacy)?))?;
        let request = HttpRequest {
            url: &witness.url.join(WITNESS_PATH),
            headers: &[],
            body: Some((LEGACY_CONTENT_TYPE, signed.bytes())),
            time: TIME_LIMIT,
            reply_bytes: MAX_REPLY_BYTES,
        };
        let Received { status, body } = match self.transport.send(&request) {
            Ok(received) => received,
            Err(unanswered) => return Ok(Sent::Failed(unanswered.cause)),
        };
        let reply: Value = serde_json::from_slice(&body).unwrap_or(Value::Null);
        Ok(match status {
            200 | 201 => receipt(witness, &reply, &signed.record_body()).map_or_else(Sent::Refused, Sent::Witnessed),
            409 => self.read(|log| resume(log, &reply))?,
            408 | 429 | 500.. => Sent::Failed(format!("HTTP status {status}{}", quoted_reason(&reply))),
            _ => Sent::Refused(format!("it refused with HTTP status {status}{}", quoted_reason(&reply))),
        })
    }
}

fn progress(log: &Reader<'_>, witness: &Witness) -> Result<Progress, StoreError> {
    Ok(log.get_json(&witness.rows(PROGRESS, log))?.unwrap_or_default())
}

fn receipt(witness: &Witness, reply: &Value, checkpoint: &RecordBody) -> Result<Stamp, String> {
    let number = |name: &str| reply[name].as_u64().and_then(|n| u32::try_from(n).ok()).map_or(0, i64::from);
    let stamp = Stamp {
        ts_url: witness.url.to_string(),
        entry_hash: checkpoint.entry_hash().to_string(),
        receipt_b64: reply["receipt_b64"].as_str().ok_or("its reply holds no receipt")?.into(),
        leaf_index: number("leaf_index"),
        tree_size: number("tree_size"),
        is_stub: false,
    };
    match stamp.verify(checkpoint, Some(&witness.key_id)) {
        StampVerdict::Witnessed(_) => Ok(stamp),
        StampVerdict::Unverified => Err("its receipt is signed with an algorithm other than Ed25519".into()),
        StampVerdict::Invalid(error) => Err(format!("its receipt does not count under the key on file ({error})")),
    }
}

/// Reads a conflict, in which the witness names the last state that it took. If that state is one of our checkpoints,
/// delivery only lost its place.
fn resume(log: &Reader<'_>, reply: &Value) -> Result<Sent> {
    let conflict = &reply["detail"];
    let tip = WitnessTip::read(&conflict["last_accepted_mmr_size"], &conflict["last_accepted_root"]);
    let Some(WitnessTip { size, root }) = tip else {
        return Ok(Sent::Refused(format!("it refused with HTTP status 409{}", quoted_reason(reply))));
    };
    let leaves = size.leaves();
    let standing = Standing::of(log.leaves()?, size, &root, |at| log.peaks(at))?;
    Ok(match log.anchors_covering(leaves).next().transpose()? {
        Some(ours) if ours.leaves == leaves && standing == Standing::Extends => Sent::Resume(ours.number + 1),
        _ => Sent::Refused(format!(
            "it holds another history of this log, of {leaves} leaves, so this store is a fork or an old copy; put the \
             current store back, or carry on under a successor log"
        )),
    })
}
