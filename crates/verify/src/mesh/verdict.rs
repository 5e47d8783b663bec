//! One counted verdict of a Mesh-LLM node, opened down to its halves.

use hindlog_capsule::Rejected;
use hindlog_history::mesh::Misattribution;
use hindlog_history::{Bucket, Ruling, Source, VerdictError};
use hindlog_wire::{Digest, PublicKey, Timestamp, tokens};
use serde::{Serialize, Serializer};

/// A verdict that the plugin counts. The members repeat the node's record of the verdict, so believe them only if there
/// is no [`MeshVerdict::fault`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MeshVerdict {
    /// The verdict's id, by which the counts name it.
    pub verdict_capsule_id: Digest,
    /// The log position of the node's record of the verdict.
    pub position: u64,
    /// What the referee found.
    pub ruling: Ruling,
    /// The referee's node id.
    pub referee: String,
    /// The key that signed the verdict. `None` if the signed verdict is missing or damaged.
    pub referee_key_id: Option<PublicKey>,
    /// Whether that key is known to be the referee's: the reader gave it, or the node issued the verdict itself.
    pub referee_key_known: bool,
    /// Whether the node issued or received the verdict.
    pub source: Source,
    /// When the node issued or received the verdict, by its own clock.
    pub time: Option<Timestamp>,
    /// The model that the verdict is counted under.
    pub model: Option<String>,
    /// The two halves that the verdict compares.
    pub judged: Vec<Half>,
    /// The first check that the verdict failed. In JSON it is a sentence.
    pub fault: Option<Fault>,
}

/// One peer's record of its answer, as a verdict cites it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Half {
    /// The peer that the verdict names for the half.
    pub peer: String,
    /// The half's id.
    pub record: Digest,
    /// The count of that peer in which the verdict stands.
    pub counted_as: Bucket,
    /// Where the node keeps the half. `None` if it keeps no copy, so that the peer's name could not be checked.
    pub held: Option<HalfPlace>,
    /// Whether the half is signed with a key that the reader gave for the peer.
    pub key_known: bool,
}

tokens! {
    /// Where a node keeps a half.
    HalfPlace {
        /// The half is a record of the node's own log.
        Log = "log",
        /// The half is among those that other nodes pushed to it.
        Received = "received",
    }
}

/// Why a counted verdict does not verify.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Fault {
    #[error("the node's record of it is damaged: {0}")]
    Record(Rejected),
    #[error("the signed verdict is not in the node's files")]
    Missing,
    #[error("the signed verdict is damaged: {0}")]
    Damaged(VerdictError),
    #[error("the signed verdict is not what the node's record says")]
    Differs,
    #[error("it is not signed with a key that was given for the referee")]
    WrongKey,
    #[error("the node says that it issued the verdict, and another key signed it")]
    NotIssuedHere,
    #[error("its key is that of a peer that it judges")]
    RefereeIsAParty,
    #[error("the half {0:.12} is damaged: {1}")]
    Half(Digest, Rejected),
    #[error("the half {0:.12} is not signed with a key that was given for its peer")]
    HalfOfAnotherKey(Digest),
    #[error("the half {0:.12} names no node that served it")]
    NotAHalf(Digest),
    #[error(transparent)]
    Misattributed(#[from] Misattribution),
}

impl Serialize for Fault {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
