//! What a run reports.

use hindlog_wire::{Digest, Timestamp};
use serde::Serialize;

use crate::{Applied, Change, HostError};

/// Something that happened to one peer during a run. It serializes as `{"peer_id", "outcome", ...}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Outcome {
    /// The peer's name.
    #[serde(rename = "peer_id")]
    pub peer: String,
    /// What happened to the peer.
    #[serde(flatten)]
    pub step: Step,
}

/// One result of a run. A `position` is the log position of the record that was sealed for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(tag = "outcome", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the variants' documentation covers their fields")]
pub enum Step {
    /// The host blocked the peer, or lengthened its block. The verdicts are those that made the rule fire, and are
    /// empty for a manual block.
    Blocked {
        position: u64,
        verdict_capsule_ids: Vec<Digest>,
        #[serde(flatten)]
        applied: Applied,
    },
    /// The host unblocked the peer. `not_saved` is as in [`Applied`].
    Unblocked { position: u64, not_saved: Option<String> },
    /// The host had already blocked the peer, and that block is unchanged. If the rule fired, its verdicts are now
    /// spent.
    AlreadyBlocked { until: Option<Timestamp>, position: Option<u64>, verdict_capsule_ids: Vec<Digest> },
    /// The rule fired, but the peer is the last open member of this pool. Nothing was sealed or spent.
    HeldBack { pool: String },
    /// There was no block to undo.
    NotBlocked,
    /// An interrupted run's change had taken effect on the host, and has now been sealed.
    Recovered { position: u64, change: Change },
    /// An interrupted run's change is not on the host. Its intent was removed, and nothing was sealed or spent.
    Unconfirmed { change: Change },
    /// Someone else made this change on the host, and the node has now recorded it.
    Observed { position: u64, change: Change },
    /// The host refused or could not be reached, or the peer's name is invalid. Nothing was sealed or spent.
    Refused { reason: String },
    /// The host gave no clear answer, and may have made the change. The intent stays for the next run to resolve.
    /// Nothing was sealed or spent.
    Unanswered { reason: String },
    /// The host recently refused to block this peer, and will not be asked again before `until`.
    Waiting { until: Timestamp },
    /// The host still listed an expired block, and has now removed it. No record is sealed for an expiry.
    Lapsed,
    /// A block that was lifted as expired, by a clock that was ahead, is on the host again. Its original record still
    /// applies, so nothing was sealed.
    Restored { until: Option<Timestamp> },
    /// An active block was copied to a new host. Its original record still applies, so nothing was sealed.
    CarriedOver,
    /// The host cannot block peers.
    NoHostHook,
}

impl Step {
    /// Returns the log position of the record that this step sealed, if it sealed one.
    pub fn position(&self) -> Option<u64> {
        match *self {
            Self::Blocked { position, .. }
            | Self::Unblocked { position, .. }
            | Self::Recovered { position, .. }
            | Self::Observed { position, .. } => Some(position),
            Self::AlreadyBlocked { position, .. } => position,
            _ => None,
        }
    }

    /// Fills in the position of the step's record, which is known only after the commit.
    pub(super) fn set_position(&mut self, sealed_at: u64) {
        match self {
            Self::Blocked { position, .. }
            | Self::Unblocked { position, .. }
            | Self::Recovered { position, .. }
            | Self::Observed { position, .. } => *position = sealed_at,
            Self::AlreadyBlocked { position, .. } => *position = Some(sealed_at),
            _ => {}
        }
    }
}

impl From<HostError> for Step {
    fn from(error: HostError) -> Self {
        match error {
            HostError::Unsupported => Self::NoHostHook,
            HostError::Refused(_) => Self::Refused { reason: error.to_string() },
            HostError::Unclear(_) => Self::Unanswered { reason: error.to_string() },
        }
    }
}
