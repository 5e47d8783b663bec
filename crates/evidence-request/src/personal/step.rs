//! What a History shows of a deal (§3, §4.3, §5).

use hindlog_evidence_layer::EpistemicType;
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, Timestamp};
use serde::Serialize;

use crate::member::whole_seconds;

hindlog_wire::tokens! {
    /// A deal record's `record_type`. The list is closed, because free text could name an item or a party.
    StepKind {
        /// The holder's agent recorded the step as completed.
        Completed = "step_completed",
        /// The holder's agent recorded the step as failed.
        Failed = "step_failed",
    }
}

hindlog_wire::tokens! {
    /// The summary of a deal's steps, in the words that the profile prescribes.
    DealState {
        /// At least one step failed, regardless of later steps.
        Failed = "with a recorded failed step",
        /// Some step completed and none failed.
        CompletedOnly = "with recorded completed steps only",
        /// The deal has no completed step and no failed step.
        NoStep = "with no recorded step",
    }
}

/// One record of a deal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Step {
    /// The record's id.
    pub digest: Digest,
    /// The record's position in the holder's log.
    pub leaf_index: u64,
    /// Whether the step completed or failed.
    pub record_type: StepKind,
    /// When the record was committed, by the holder's clock.
    pub committed_at: Option<Timestamp>,
    /// When the step happened, according to the holder's agent.
    pub event_time_claim: Option<Timestamp>,
    /// The holder's own label, which nobody else confirms.
    pub epistemic_type: Option<EpistemicType>,
}

impl Step {
    pub(super) fn from_entry(entry: &Value) -> Option<Self> {
        if !has_entry_form(entry.as_object()?) {
            return None;
        }
        Some(Self {
            digest: entry["digest"].as_digest()?,
            leaf_index: entry["leaf_index"].as_u64()?,
            record_type: entry["record_type"].parsed()?,
            committed_at: whole_seconds(&entry["committed_at"]),
            event_time_claim: whole_seconds(&entry["event_time_claim"]),
            epistemic_type: entry["epistemic_type"].parsed(),
        })
    }
}

/// Returns whether an entry has a digest and a position, and whether each other member that the Basic level defines is
/// well formed.
pub(super) fn has_entry_form(entry: &Object) -> bool {
    entry["digest"].as_digest().is_some()
        && entry["leaf_index"].as_u64().is_some()
        && entry.iter().all(|(name, value)| match name {
            "committed_at" | "event_time_claim" => whole_seconds(value).is_some(),
            "epistemic_type" => value.parsed::<EpistemicType>().is_some(),
            "record_type" => value.as_str().is_some(),
            _ => true,
        })
}

/// A selected deal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Deal {
    /// The random identifier of the deal.
    pub reference: String,
    /// The id of the log that holds the deal, according to the holder.
    pub evidence_stream: String,
    /// The summary of the deal's steps.
    pub state: DealState,
    /// The deal's records, in the order of the answer.
    pub steps: Vec<Step>,
}

impl Deal {
    pub(super) fn from_artifact(artifact: &Value) -> Option<Self> {
        let steps: Vec<Step> = artifact["records"].as_array()?.iter().map(Step::from_entry).collect::<Option<_>>()?;
        let has = |kind| steps.iter().any(|step| step.record_type == kind);
        let state = if has(StepKind::Failed) {
            DealState::Failed
        } else if has(StepKind::Completed) {
            DealState::CompletedOnly
        } else {
            DealState::NoStep
        };
        let reference = artifact["subject"]["correlation"].parsed()?;
        Some(Self { reference, evidence_stream: artifact["evidence_stream"].parsed()?, state, steps })
    }
}
