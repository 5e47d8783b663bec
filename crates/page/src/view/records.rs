//! Records, and the verdicts, events and deals that they hold.

use hindlog_evidence_request::personal::StepKind;
use hindlog_halo_analysis::{EventId, Kind};
use hindlog_history::{Bucket, Exclusion};
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, Timestamp};

use super::ChoiceView;

/// A record in a list.
#[derive(Clone, Debug)]
pub struct RecordRow {
    /// The record's id.
    pub id: Digest,
    /// The record's position.
    pub position: u64,
    /// When the store appended the record.
    pub time: Timestamp,
    /// The record's type, or `imported`.
    pub kind: String,
    /// For an action, its name.
    pub action: Option<String>,
    /// The peer that served the action.
    pub peer: Option<String>,
    /// The agent.
    pub agent: Option<String>,
    /// How the action ended: `ok`, `failed` or `denied`.
    pub status: Option<&'static str>,
    /// The action's labels, each as `KEY=VALUE`.
    pub labels: Vec<String>,
}

/// A record, with what the rest of the log says about it.
#[derive(Clone, Debug)]
pub struct RecordView {
    /// The record in brief.
    pub row: RecordRow,
    /// What the record says, each value under its name.
    pub fields: Vec<(&'static str, String)>,
    /// The texts that the store keeps for the record, each under its name.
    pub texts: Vec<(&'static str, Value)>,
    /// The payloads that the store keeps.
    pub payloads: Payloads,
    /// The first checkpoint that covers the record.
    pub covered_by: Option<Digest>,
    /// For the record of a verdict, that verdict.
    pub verdict: Option<VerdictView>,
    /// For the record of a block or an undo, that choice.
    pub choice: Option<ChoiceView>,
    /// For the record of a HALO event, that event.
    pub event: Option<EventView>,
    /// The counted verdicts on this record.
    pub judged_in: Vec<VerdictView>,
    /// The capsule as it was sealed.
    pub sealed: Value,
}

/// An action's input and output, if they were kept and are not erased.
#[derive(Clone, Debug, Default)]
pub struct Payloads {
    /// The prompt, or a tool's arguments.
    pub input: Option<Value>,
    /// The answer.
    pub output: Option<Value>,
}

/// One verdict.
#[derive(Clone, Debug)]
pub struct VerdictView {
    /// The verdict's id.
    pub id: Digest,
    /// The ruling, as the verdict spells it.
    pub ruling: String,
    /// The referee's name.
    pub referee: String,
    /// The person, program or model whose ruling the node signed as its own.
    pub grader: Option<String>,
    /// The grader's note, unless it was erased.
    pub note: Option<String>,
    /// When the node issued or received the verdict.
    pub time: Option<Timestamp>,
    /// The one or two records that were judged.
    pub judged: Vec<JudgedView>,
    /// Why the verdict is left out of the counts, if it is.
    pub not_counted: Option<Exclusion>,
    /// The operator's reason for retracting the verdict.
    pub retracted_because: Option<String>,
}

/// A record that a verdict judged.
#[derive(Clone, Debug)]
pub struct JudgedView {
    /// The peer whose work the record shows.
    pub peer: String,
    /// What the ruling means for that peer.
    pub bucket: Option<Bucket>,
    /// The record's id.
    pub record: Digest,
    /// The record's position, if this log holds the record.
    pub position: Option<u64>,
    /// The record's payloads, where a view shows them beside the verdict.
    pub payloads: Payloads,
}

/// One HALO event.
#[derive(Clone, Debug)]
pub struct EventView {
    /// The event's id.
    pub id: EventId,
    /// What the agent did.
    pub kind: Kind,
    /// The session's label, which may be empty.
    pub session: String,
    /// The agent's own words.
    pub summary: String,
    /// The earlier events that this one drew on.
    pub uses: Vec<EventId>,
}

/// A deal, as its holder sees it.
#[derive(Clone, Debug)]
pub struct DealView {
    /// The deal's random reference.
    pub reference: String,
    /// The id of the record that opened the deal.
    pub record: Digest,
    /// When the deal was opened.
    pub opened_at: Timestamp,
    /// The other party.
    pub party: Option<String>,
    /// What the deal is about.
    pub note: Option<String>,
    /// The deal's steps, in order.
    pub steps: Vec<StepKind>,
    /// The steps that are shown, in order, each with its time and its record. Failed steps are the last to be left out.
    pub shown_steps: Vec<(StepKind, Timestamp, Digest)>,
}
