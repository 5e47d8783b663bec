//! Acts that were understood and not done.

use hindlog_capsule::Rejected;
use hindlog_capsule::disclosure::{DisclosureFinding, Field};
use hindlog_evidence_request::personal::ShareError;
use hindlog_evidence_request::{AbsenceError, RespondError};
use hindlog_halo_analysis::EventId;
use hindlog_halo_analysis::sealed::WriteError;
use hindlog_history::AskError;
use hindlog_history::mesh::Misattribution;
use hindlog_local_log::ReadError;
use hindlog_store::StoreError;
use hindlog_verify::text::count;
use hindlog_wire::{Digest, PublicKey};

/// The input was understood, but a check failed or the act is not allowed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Refused {
    // Stores.
    #[error("the folder holds {0} already, and a store is never overwritten; choose another folder")]
    FolderTaken(&'static str),
    #[error("the database holds the log {found}, not {expected}; put the right one back")]
    OtherLog { found: String, expected: String },
    #[error("the database holds no log of this key")]
    NoLogOfKey,
    #[error("a log's id never changes")]
    LogIdIsFixed,
    #[error("the log is in PostgreSQL already; move that with PostgreSQL's own tools")]
    AlreadyInPostgres,
    #[error("this copy is old: {original} is still there, and holds entries that this copy lacks; copy that again")]
    OriginalIsAhead { original: String },
    #[error("{original} may still be there and hold more than this copy, but this user may not read it")]
    OriginalIsHidden { original: String },
    #[error(
        "this copy is old: the witness {url} holds a checkpoint of {leaves} entries, which this copy does not extend. \
         Put the current store back"
    )]
    WitnessIsAhead { url: String, leaves: u64 },
    #[error("the witness {url} could not be asked whether this copy is old ({cause}); try again")]
    WitnessNotAsked { url: String, cause: String },
    #[error("there is a token called {0:?} already")]
    TokenExists(String),
    #[error("the log is empty")]
    EmptyLog,
    #[error(transparent)]
    Tree(#[from] ReadError),

    // Bundles.
    #[error("no record that may be shared matches the selection")]
    NothingMatches,
    #[error("the record {0:.12} names a peer or a referee in clear, and peers are not to be revealed")]
    ShareWouldName(Digest),
    #[error("none of the payloads to be revealed is kept or supplied")]
    NoPayloadToReveal,
    #[error("the supplied {field} is not the one that the record {record:.12} commits to")]
    PayloadDiffers { record: Digest, field: Field },
    #[error(transparent)]
    Bundle(#[from] hindlog_evidence_bundle::BuildError),

    // Ledgers and payloads.
    #[error("{0}")]
    FailedLine(String),
    #[error("nothing in it is signed, so no key vouches for the ledger")]
    UnsignedLedger,
    #[error("the ledger's log has pruned records, so it cannot be imported whole; import an export from before that")]
    PrunedLedger,
    #[error("the record {id:.12} at position {seq} was pruned; only a backup from before that still holds it")]
    Pruned { id: Digest, seq: u64 },
    #[error(
        "the file holds lines that this log does not, such as records that were pruned since, so it is kept; export to another folder"
    )]
    ExportWouldLose,
    #[error("nothing was exported, because peers or referees are named in clear in {}", count(*.0, "older or imported record"))]
    ExportWouldName(u64),
    #[error("the earlier file does not verify itself")]
    EarlierFileFails,
    #[error("the earlier file holds no checkpoint")]
    EarlierFileHasNoCheckpoint,
    #[error("the store has no such payload of {0:.12}")]
    PayloadNotKept(Digest),
    #[error("the store has no such payload of {0:.12}: it was erased, or has expired")]
    PayloadErased(Digest),
    #[error("the store keeps no payload, note, summary or label of {0:.12}")]
    NothingToErase(String),
    #[error("the erasure is sealed, but old bytes may remain ({0}); run it again")]
    ErasureUnfinished(#[source] StoreError),
    #[error(transparent)]
    Capsule(#[from] Rejected),
    #[error(transparent)]
    Disclosure(#[from] DisclosureFinding),

    // Verdicts and hosts.
    #[error("{0:?} is this node's own name; give the peer another")]
    OwnName(String),
    #[error("{name:?} is on file with the key {key}")]
    PeerHasOtherKey { name: String, key: PublicKey },
    #[error("the record {0:.12} is private, and shows no peer's work")]
    JudgingPrivateRecord(Digest),
    #[error("the record {record:.12} was served by {served_by:?}, not by {named:?}")]
    ServedByAnother { record: Digest, served_by: String, named: String },
    #[error("the half {record:.12} says that {peer:?} served it, and is not signed with the key on file for that peer")]
    HalfOfAnotherKey { record: Digest, peer: String },
    #[error("the referee's key is on file for a peer that it would judge; ask another")]
    RefereeIsAParty,
    #[error("the verdict {0:.12} was received or issued for someone else, and only this node's own can be retracted")]
    NotOurVerdict(Digest),
    #[error("no verdict was sealed, because {program} failed: {cause}")]
    GraderFailed { program: String, cause: crate::ProgramError },
    #[error("no verdict was sealed, because of {0}")]
    GraderUnreadable(#[source] Box<super::Error>),
    #[error("it rules on a record that it was not given, or on one for the second time")]
    NotInSample,
    #[error("{0}, and this store's key is another")]
    NotTheReferee(#[source] AskError),
    #[error(transparent)]
    Ask(#[from] AskError),
    #[error(transparent)]
    Delivery(#[from] hindlog_history::Refusal),
    #[error("another run has been acting on the host for {0} seconds; try again when it ends")]
    HostBusy(u64),
    #[error("{host} lacks {blocks} block(s) in force, which a clock that was ahead has lifted")]
    BlocksOffHost { host: String, blocks: usize },
    #[error("no block can be made or undone, because {host} gave no list of its blocks: {cause}")]
    HostUnlisted { host: String, cause: hindlog_history::HostError },
    #[error(
        "the host is still {old}, as {new} did not take every block in force{}: {cause}; mend it, or unblock first",
        if moved.is_empty() { String::new() } else { format!(" (it did block {})", moved.join(", ")) }
    )]
    HostNotChanged { old: String, new: String, moved: Vec<String>, cause: String },

    // Exchanging evidence.
    #[error("{0:?} holds no such grant")]
    NoSuchGrant(String),
    #[error(
        "that holds {}, which no answer may include: {}{}; name what lies around them",
        count(total, "private record"),
        first.iter().map(|(seq, id)| format!("position {seq} ({id:.12})")).collect::<Vec<_>>().join(", "),
        if *total > first.len() { " and later ones" } else { "" }
    )]
    PrivateRecords { total: usize, first: Vec<(u64, Digest)> },
    #[error("no record cites {0}")]
    NothingCites(Digest),
    #[error("one answer holds at most {0} records; promise shorter ranges")]
    PromiseTooLong(u64),
    #[error(transparent)]
    Respond(#[from] RespondError),
    #[error(transparent)]
    Absence(#[from] AbsenceError),
    #[error(transparent)]
    Share(#[from] ShareError),
    #[error("that is this node's own key, and a log cannot witness itself")]
    WitnessIsSelf,
    #[error("{url} is on file with the key {key}")]
    WitnessHasOtherKey { url: String, key: PublicKey },
    #[error("a log has at most {0} witnesses")]
    TooManyWitnesses(usize),

    // HALO.
    #[error("neither HALO events nor telemetry are signed, so no key can vouch for them")]
    UnsignedEvents,
    #[error("{id} would come after {last}, which this agent has here; import into a new store")]
    EventOutOfOrder { id: EventId, last: EventId },
    #[error("this store has another event with the id {0}; import into a new store")]
    EventIdTaken(EventId),
    #[error("an imported event took the last event id that there is")]
    NoEventIdLeft,
    #[error("{0:?} has no event that counts, so there is no level to prove")]
    NoLevel(String),
    #[error(transparent)]
    LevelProof(#[from] WriteError),
}

impl From<Misattribution> for Refused {
    fn from(Misattribution { record, served_by, named }: Misattribution) -> Self {
        Self::ServedByAnother { record, served_by, named }
    }
}
