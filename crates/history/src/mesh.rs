//! Mesh-LLM's own records, and its own way of counting them.
//!
//! Its `capsules` plugin counts under looser gates than a hindlog node does. Its asks are unsealed lines beside the log,
//! so their order does not matter; a verdict that it issued needs no ask; and it verifies nothing while it counts.

use hindlog_capsule::compute_attestation;
use hindlog_wire::Digest;
use hindlog_wire::json::Value;

use crate::gates::key_for_name;
use crate::memory::Memory;
use crate::record::{list, required, text};
use crate::{Citation, Counts, Decided, Facts, Index, Malformed, Period, Subject, Subjects, fold_name};

/// Returns the node that served the request in a half, which is a Mesh-LLM node's record of one answer. Returns `None`
/// for any other record.
pub fn served_by(record: &Value) -> Option<&str> {
    let provenance = &compute_attestation(record)["x-mesh-poc-v1"]["serving_provenance"];
    provenance["served_by_node_id"].as_str().filter(|node| !node.is_empty())
}

/// A half is attributed to a peer other than the node that served it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the record {record:.12} was served by {served_by:?}, not by {named:?}")]
pub struct Misattribution {
    /// The half's id.
    pub record: Digest,
    /// The node that the half names.
    pub served_by: String,
    /// The peer to which the half is attributed.
    pub named: String,
}

impl Subject {
    /// Fails if the subject's record says that a node other than the subject's peer served it. `served_by` is the result
    /// of [`served_by`] for that record.
    pub fn check_served_by(&self, served_by: Option<&str>) -> Result<(), Misattribution> {
        match served_by {
            Some(node) if fold_name(node) != fold_name(&self.peer) => {
                Err(Misattribution { record: self.record, served_by: node.into(), named: self.peer.clone() })
            }
            _ => Ok(()),
        }
    }
}

/// Reads the plugin's record of a verdict that it issued or received. Returns `None` for any other record.
pub fn citation(record: &Value) -> Option<Result<Citation, Malformed>> {
    // The plugin tells referees apart by their node ids, and takes no notice of a key in the record.
    let by_name = |citation| Citation { referee_key: None, ..citation };
    Some(Citation::read_pair(compute_attestation(record))?.map(by_name))
}

/// Returns whether the plugin's record of a verdict says what the signed verdict says. The record may leave the model out.
pub fn agrees(recorded: &Facts, signed: &Facts) -> bool {
    recorded.verdict_id == signed.verdict_id
        && recorded.referee == signed.referee
        && recorded.ruling == signed.ruling
        && recorded.subjects.same_as(&signed.subjects)
        && (recorded.model.is_none() || recorded.model == signed.model)
}

/// Returns the idempotency key of a line of `requested-adjudications.jsonl`.
pub(crate) fn once_key_of_ask(line: &Value) -> Result<Digest, Malformed> {
    let referee = required(line, "referee", text)?;
    let halves: [Digest; 2] =
        required(line, "halves", |ids| list::<_, Vec<_>>(ids, Value::as_digest)?.try_into().ok())?;
    let subjects = Subjects::Pair(halves.map(|record| Subject { peer: String::new(), record }));
    Ok(subjects.once_key(&key_for_name(&referee)))
}

/// Counts verdicts as the plugin does. Add every ask first, and then the records in log order.
#[derive(Clone, Debug)]
pub struct Counter(Memory);

impl Default for Counter {
    fn default() -> Self {
        // A counter makes no routing choice, so it draws no salt from the seed.
        Self(Memory::new([0; 32]))
    }
}

impl Counter {
    /// Adds a line of `requested-adjudications.jsonl`.
    pub fn add_ask(&mut self, line: &Value) -> Result<(), Malformed> {
        self.0.note_upstream_ask(once_key_of_ask(line)?);
        Ok(())
    }

    /// Adds the result of [`citation`] for the record at `position`, and returns whether its verdict is counted.
    pub fn add_record(&mut self, position: u64, citation: &Citation) -> bool {
        self.0.skip_to(position);
        self.0.note_upstream_citation(citation)
    }

    /// Returns the peers that any verdict is about, in byte order.
    pub fn peers(&self) -> Vec<String> {
        self.0.peers()
    }

    /// Counts the verdicts on `peers` within `period`. `log_size` is copied to the result.
    pub fn counts(&self, peers: Vec<String>, period: Period, log_size: u64) -> Counts {
        let Ok(counts) = Counts::read(&self.0, peers, period, log_size);
        counts
    }

    /// Returns the counted verdicts that corroborate or contradict a peer, each with that peer, in log order.
    pub fn decided(&self) -> Vec<(String, Decided)> {
        let mut all = Vec::new();
        for peer in self.peers() {
            all.extend(self.0.decided(&peer, 0).flatten().map(|verdict| (peer.clone(), verdict)));
        }
        all.sort_by_key(|(_, verdict)| verdict.position);
        all
    }
}
