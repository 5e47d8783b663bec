//! Records as a person reads them: who did what and when, with the values that the evidence reveals.

use hindlog_capsule::Opening;
use hindlog_capsule::disclosure::Field;
use hindlog_evidence_layer::INLINE_HEADER;
use hindlog_history::{Change, Verdict};
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, PublicKey, Timestamp};
use serde::Serialize;

/// One record. A revealed value is present only if it matches the record's commitment.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ShownRecord {
    /// The id that the record states.
    pub id: String,
    /// The record's position, if the evidence proves that the record is in the log.
    pub position: Option<u64>,
    /// The time that the record states.
    pub time: String,
    /// The party that the record names as its operator.
    pub operator: String,
    /// The action's name, or the type of a record that is not an action.
    pub action: String,
    /// The model that served the action.
    pub model: Option<String>,
    /// How the action ended, in the capsule draft's words.
    pub outcome: Option<String>,
    /// The peer that the record commits to.
    pub peer: Option<String>,
    /// What went in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Value>,
    /// What came out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    /// The values that the record commits to, and that are not revealed: `peer`, `input` or `output`.
    pub withheld: Vec<&'static str>,
    /// For a block or an undo, what was decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<ShownChoice>,
}

/// A block or an undo, as its salt opens it.
#[derive(Clone, Debug, Serialize)]
pub struct ShownChoice {
    /// Whether the peer was blocked or unblocked. `None` if the rule fired for a peer that was blocked already.
    pub change: Option<Change>,
    /// When the block lapses.
    pub until: Option<Timestamp>,
    /// The cited verdicts that the evidence carries.
    pub verdicts: Vec<ShownVerdict>,
    /// The number of cited verdicts that the evidence does not carry.
    pub verdicts_withheld: usize,
}

/// A referee's signed verdict.
#[derive(Clone, Debug, Serialize)]
pub struct ShownVerdict {
    /// The verdict's id.
    pub id: Digest,
    /// The name that the referee gives itself.
    pub referee: String,
    /// The key that signed the verdict.
    pub referee_key_id: PublicKey,
    /// What the referee found.
    pub ruling: String,
    /// The ids of the judged records.
    pub judged: Vec<Digest>,
}

/// The member of an action's `compute_attestation` that commits to the peer's name.
pub const PEER_DIGEST: &str = "peer_digest";

impl ShownRecord {
    /// Reads what a capsule says in clear.
    pub(crate) fn of(capsule: &Value) -> Self {
        let action_id = capsule["action_id"].as_str().unwrap_or_default();
        let record_type = capsule[INLINE_HEADER]["record_type"].as_str();
        let is_action = record_type.is_none_or(|name| name == "action");
        let action = match record_type {
            None => action_id.to_owned(),
            // A node appends the record's position to the action's name.
            Some(_) if is_action => action_id.rsplit_once('/').map_or(action_id, |(name, _)| name).to_owned(),
            Some(other) => other.replace('_', " "),
        };
        let commitments = [
            ("peer", PEER_DIGEST),
            ("input", Field::AgentInput.digest_member()),
            ("output", Field::AgentOutput.digest_member()),
        ];
        let attested = hindlog_capsule::compute_attestation(capsule);
        let committed = commitments.into_iter().filter(|(_, member)| attested.get(member).is_some());
        Self {
            id: capsule["capsule_id"].parsed().unwrap_or_default(),
            time: capsule["timestamp"].parsed().unwrap_or_default(),
            operator: capsule["operator"].parsed().unwrap_or_default(),
            action,
            model: capsule["model_attestation"]["model_id"].parsed().filter(|_| is_action),
            outcome: capsule["disposition"]["verdict_class"].parsed().filter(|_| is_action),
            withheld: committed.map(|(name, _)| name).collect(),
            ..Self::default()
        }
    }

    /// Adds a payload that matches its commitment, without the nonce that a node wraps it in.
    pub(crate) fn reveal(&mut self, field: Field, disclosed: &Value) {
        let (name, place) = match field {
            Field::AgentInput => ("input", &mut self.input),
            Field::AgentOutput => ("output", &mut self.output),
        };
        *place = Some(Opening::value_in(disclosed).unwrap_or(disclosed).clone());
        self.withheld.retain(|withheld| *withheld != name);
    }

    /// Adds a peer's name that matches its commitment.
    pub(crate) fn reveal_peer(&mut self, peer: &str) {
        self.peer = Some(peer.into());
        self.withheld.retain(|withheld| *withheld != "peer");
    }
}

impl From<&Verdict> for ShownVerdict {
    fn from(verdict: &Verdict) -> Self {
        let facts = verdict.facts();
        Self {
            id: facts.verdict_id,
            referee: facts.referee.clone(),
            referee_key_id: verdict.signer(),
            ruling: facts.ruling.as_str().into(),
            judged: facts.subjects.records().collect(),
        }
    }
}
