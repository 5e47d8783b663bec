//! The kinds of evidence.

use std::str::FromStr;

/// A kind of evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// One record.
    Capsule,
    /// A record with payloads that it commits to.
    Disclosure,
    /// An Evidence Bundle: chosen records, with their proofs under one checkpoint.
    Bundle,
    /// A block or an undo, with the salt that reveals its peer.
    Opening,
    /// One signed checkpoint.
    Checkpoint,
    /// The lines of a `checkpoints.jsonl`.
    CheckpointLines,
    /// A log's lines, with any checkpoints beside them.
    Ledger,
    /// A node's whole store.
    Store,
    /// What a node's store has gained since it was last verified in full.
    NewRecords,
    /// A proof of an agent's HALO level.
    LevelProof,
    /// Chosen deals, for one recipient.
    PersonalHistory,
    /// A signed promise to keep evidence answerable.
    RetentionCommitment,
    /// An answer that holds a history card.
    HistoryCard,
    /// An answer that lists checkpoints.
    CheckpointList,
    /// An answer that holds records.
    Records,
    /// A signed refusal to answer.
    Refusal,
    /// Any other reply: one that failed, or whose artifact cannot be checked.
    Reply,
    /// A request that got no reply.
    Request,
    /// Input that could not be read, so that nothing was checked.
    Unreadable,
}

impl Kind {
    /// The kinds that a reader can demand.
    const NAMED: [Self; 15] = [
        Self::Capsule,
        Self::Disclosure,
        Self::Bundle,
        Self::Opening,
        Self::Checkpoint,
        Self::CheckpointLines,
        Self::Ledger,
        Self::Store,
        Self::LevelProof,
        Self::PersonalHistory,
        Self::RetentionCommitment,
        Self::HistoryCard,
        Self::Records,
        Self::Refusal,
        Self::Reply,
    ];

    /// The kind's name as one word.
    fn flag(self) -> String {
        self.name().to_lowercase().replace(' ', "-")
    }

    /// Whether evidence of this kind meets a demand for `wanted`. Every reply meets the demand for a reply.
    pub(crate) fn meets(self, wanted: Self, is_reply: bool) -> bool {
        self.name() == wanted.name() || (wanted == Self::Reply && is_reply)
    }

    /// The kind's name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Capsule => "capsule",
            Self::Disclosure => "disclosure",
            Self::Bundle => "bundle",
            Self::Opening => "opening",
            Self::Checkpoint => "checkpoint",
            Self::CheckpointLines | Self::CheckpointList => "checkpoints",
            Self::Ledger => "ledger",
            Self::Store => "store",
            Self::NewRecords => "new records",
            Self::LevelProof => "level proof",
            Self::PersonalHistory => "personal History",
            Self::RetentionCommitment => "retention commitment",
            Self::HistoryCard => "history card",
            Self::Records => "records",
            Self::Refusal => "refusal",
            Self::Reply => "reply",
            Self::Request => "request",
            Self::Unreadable => "unreadable input",
        }
    }

    /// What evidence of this kind leaves open even when it passes. The text completes "This does not show ...".
    pub fn does_not_show(self) -> &'static str {
        match self {
            Self::Capsule | Self::Disclosure => "that the record is true, or that it is in any log",
            Self::Bundle => {
                "that a record is true, that the sender left no record out, or that the checkpoint is the newest or the \
                 only one of its size"
            }
            Self::Opening => {
                "that the verdicts exist or were right, that the record is in any log, or that the choice still holds"
            }
            Self::Checkpoint | Self::CheckpointLines => "what the log holds, or that its owner keeps no second log",
            Self::Ledger | Self::Store => {
                "that a record is true, that everything was recorded, or that the signer keeps no second log"
            }
            Self::NewRecords => "that the older records and the indexes are still intact, or that a record is true",
            Self::LevelProof => {
                "that the events or the session boundaries are true, or that no event was retracted later"
            }
            Self::PersonalHistory => "any outcome, or that these are all of the holder's deals",
            Self::RetentionCommitment => "that the evidence exists, or that you may ask for it",
            Self::HistoryCard | Self::CheckpointList => {
                "what the log holds, that everything was recorded, or that its owner keeps no second log"
            }
            Self::Records => "that a record is true, or that no other record matches",
            Self::Refusal => "that the reason is true, or that the evidence does not exist",
            Self::Reply => "that what the responder says is true",
            Self::Unreadable => "anything",
            Self::Request => "why nothing came, or that the responder would have refused",
        }
    }
}

/// A name that no kind of evidence has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the kinds are {}", Kind::NAMED.map(Kind::flag).join(", "))]
pub struct UnknownKind;

impl FromStr for Kind {
    type Err = UnknownKind;

    /// Reads a kind's name in any case, with spaces, hyphens or underscores.
    fn from_str(name: &str) -> Result<Self, UnknownKind> {
        let name = name.trim().to_lowercase().replace([' ', '_'], "-");
        Self::NAMED.into_iter().find(|kind| kind.flag() == name).ok_or(UnknownKind)
    }
}
