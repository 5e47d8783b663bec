//! Faults in the caller's input.

use std::io;

use hindlog_capsule::ledger::ManifestError;
use hindlog_evidence_request::personal::DefinitionError;
use hindlog_evidence_request::{AuthError, CommitmentError};
use hindlog_halo_analysis::{BadId, EventId, TraceError, UnknownWord};
use hindlog_history::{AskError, NameError, RuleError, RulingError};
use hindlog_verify::Demand;
use hindlog_verify::input::InputFault;
use hindlog_wire::json::NotCanonical;
use hindlog_wire::{Digest, KeyError, PublicKey, TimeError, Timestamp};

use super::Error;

/// The input cannot be read, or asks for something that makes no sense.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Invalid {
    // Files and their members.
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Input(#[from] InputFault),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    NotCanonical(#[from] NotCanonical),
    #[error("not a JSON object")]
    NotAnObject,
    #[error("the member `{0}` is missing")]
    MissingMember(String),
    #[error("`{path}` must be {expected}")]
    WrongType { path: String, expected: String },
    #[error("`{path}`: {cause}")]
    BadMember { path: String, cause: String },
    #[error("give the ids of the records to share, or a selection")]
    NothingToShare,
    #[error("{0:?} cannot be revealed; the choices are input, output and peer")]
    NotRevealable(String),
    #[error("payloads are supplied, but neither input nor output is to be revealed")]
    PayloadsNotRevealed,
    #[error("supplied payloads must name their record, by `record` or `request`")]
    PayloadsOfNoRecord,
    #[error("a bundle holds at most {most} {unit}; share a shorter period in each of several files")]
    BundleTooLarge { most: usize, unit: &'static str },
    #[error("{what} has at most {most} {unit}")]
    OverLimit { what: &'static str, most: usize, unit: &'static str },
    #[error("a request has at most {0} items")]
    BatchTooLong(usize),
    #[error("a payload is nested more than {0} levels deep")]
    TooDeep(usize),
    #[error("neither JSON Lines nor CSV with a header that names two or more of the columns {}", .0.join(", "))]
    NoHeader(&'static [&'static str]),
    #[error("the header names the column {0:?} twice")]
    RepeatedColumn(String),
    #[error("column {0} is not UTF-8 text; save the file as CSV UTF-8")]
    CellNotUtf8(usize),
    #[error("column {0} has a value and no header; put double quotes around a value that holds the delimiter")]
    CellBeyondHeader(usize),
    #[error("the quote that opens cell {0} is not closed before the next row")]
    UnclosedQuote(usize),
    #[error("expected a row, and found a Markdown fence")]
    FenceInTable,

    // Values that users type.
    #[error(transparent)]
    Name(#[from] NameError),
    #[error("a key cannot be blank")]
    BlankKey,
    #[error("{0:?} is not a record id, which has 8 to 64 hex digits")]
    NotAnId(String),
    #[error("{0:?} is not a time such as 2026-11-01T07:15:00Z, 2026-11-01, '2026-11-01 07:15', 30m, 12h or 7d")]
    NotATime(String),
    #[error("{0:?} is not a duration such as 30m, 12h or 7d")]
    NotADuration(String),
    #[error("{0:?} is neither `off` nor a duration above zero, such as 12h, 30d or 365d")]
    NotARetention(String),
    #[error("{0:?} is neither `off` nor a duration of at least ten minutes, such as 10m, 1h or 1d")]
    NotACadence(String),
    #[error("{0:?} is not a status; there are ok, failed and denied")]
    NotAStatus(String),
    #[error("a label is written KEY=VALUE")]
    NotALabel,
    #[error("a label's key cannot be blank or hold `=`, as {0:?} does")]
    LabelKey(String),
    #[error("the label {0:?} has no value")]
    BlankLabel(String),
    #[error("the label {0:?} is given with two values")]
    RepeatedLabel(String),
    #[error(transparent)]
    Time(#[from] TimeError),
    #[error("a URL starts with http:// or https:// and a host")]
    NotHttp,
    #[error("not a URL: {0}")]
    Url(#[from] url::ParseError),
    #[error("a URL cannot hold a user or password")]
    UrlWithUser,
    #[error("a URL cannot hold white space")]
    UrlWithSpace,
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error("the key {0:?} is neither 64 hex digits nor a file")]
    NotAKey(String),
    #[error("{0} is not a usable Ed25519 public key")]
    WeakKey(PublicKey),

    // Stores and their settings.
    #[error("there is no home folder; set {0}")]
    NoHome(&'static str),
    #[error("there is no store here")]
    NoStore,
    #[error("{0}")]
    StoreKey(#[source] Box<Error>),
    #[error("its settings name a database, and nothing in evidence may cause a connection")]
    LogIsElsewhere,
    #[error("joining a log takes its database and its key")]
    JoinNeedsDatabaseAndKey,
    #[error("the database holds several logs of this key")]
    SeveralLogs,
    #[error("there is no setting {name:?}; there are {}", known.join(", "))]
    UnknownSetting { name: String, known: Vec<String> },
    #[error("{setting} is a whole number from 1, not {value:?}")]
    NotAPositiveNumber { setting: String, value: String },
    #[error("{0:?} is neither `on` nor `off`")]
    NotASwitch(String),
    #[error("{0:?} is not `auto`, `on` or `off`")]
    NotAnEventsChoice(String),
    #[error("{0:?} is not a tool with its key argument, such as save_memory:key")]
    NotAMemoryTool(String),
    #[error("there is no token called {0:?}")]
    UnknownToken(String),

    // Telemetry.
    #[error("not an OTLP export of traces: {0}")]
    Protobuf(#[from] prost::DecodeError),
    #[error("neither an OTLP export of traces, which has `resourceSpans`, nor what LiteLLM's `generic_api` posts")]
    NotTelemetry,
    #[error("a span needs a trace id of 16 bytes and a span id of 8, neither of them all zeros")]
    SpanWithoutIds,

    // Records and ledgers.
    #[error("this store has no record {0}")]
    UnknownRecord(String),
    #[error("{matches} records start with {prefix}; give more digits")]
    AmbiguousRecord { prefix: String, matches: usize },
    #[error("several verdicts start with {0}; give more digits")]
    AmbiguousVerdict(String),
    #[error("there is no record type {name:?}; there are {}", known.join(", "))]
    UnknownRecordType { name: String, known: Vec<String> },
    #[error(
        "only an action has a peer, a name, a model, a status or labels, so they cannot select records of the type {0}"
    )]
    SelectionOfOtherType(String),
    #[error("the start of the period must be earlier than its end")]
    EmptyPeriod,
    #[error("an erasure needs ids, or a selection with at least one condition")]
    NothingSelected,
    #[error("no time is given, and the settings keep_records and keep_payloads are both off")]
    NoRetention,
    #[error("no record of this log names the peer {0:?}")]
    PeerNeverSeen(String),
    #[error("not a ledger: it has no capsules.jsonl, ledger.jsonl or manifest.json")]
    NotALedgerFolder,
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    #[error("the segment {0} is not mounted, so the ledger cannot be checked whole")]
    SegmentNotMounted(String),
    #[error("{0}")]
    UnreadableLine(String),

    // A Mesh-LLM node's folder.
    #[error("not a Mesh-LLM node's folder: neither it nor its `ledger` folder has capsules.jsonl or shelf.db")]
    NotAMeshFolder,
    #[error("the ledger has the format {found:?}, and this version of hindlog reads formats up to {newest}")]
    MeshFormat { found: String, newest: u32 },
    #[error("the plugin has not finished moving its log to shelf.db; let it start, and try again")]
    MeshLogIsMoving,
    #[error("not a Mesh-LLM node's database: it has no table `cll_meta`")]
    NotAShelf,
    #[error("the database holds {0} logs, and a Mesh-LLM node's holds one")]
    ShelfWithSeveralLogs(usize),
    #[error("the database is read from a copy in the temporary folder ($TMPDIR), which could not be made: {0}")]
    NoScratchCopy(io::Error),
    #[error("the node rewrote the database during each of {0} attempts to copy it; try again when it is less busy")]
    DatabaseKeptChanging(usize),
    #[error("{0:?} is neither NODE=KEY, nor a JSON object of keys, nor a file")]
    NotRefereeKeys(String),
    #[error("referees' keys apply only to a Mesh-LLM node's folder")]
    RefereesWithoutMesh,
    #[error("{matches} node ids start with {prefix:?}; give more digits")]
    AmbiguousNode { prefix: String, matches: usize },

    // Verdicts, the rule and hosts.
    #[error("no key is on file for {0:?}")]
    UnknownPeer(String),
    #[error("expected a record's id, or PEER=RECORD")]
    NotPeerAndRecord,
    #[error("the record {0:.12} does not say which peer served it, so the judgment must name the peer")]
    RecordWithoutPeer(Digest),
    #[error("{0} is a record, but not the record of a verdict")]
    NotAVerdict(String),
    #[error("no verdict of this log has the grader {0:?}")]
    UnknownGrader(String),
    #[error("the judgment names no record: it has neither `{0}` nor `{1}`")]
    NoRecordNamed(&'static str, &'static str),
    #[error("no action has the label request={0:?}")]
    UnknownRequest(String),
    #[error("no action of {peer:?} has the label request={request:?}")]
    RequestNotServedBy { request: String, peer: String },
    #[error("several actions have the label request={0:?}; name the peer, or give the record's id")]
    AmbiguousRequest(String),
    #[error("the result names no record; give each test a variable or metadata called `request` or `record`")]
    UnnamedResult,
    #[error(
        "the providers {:?} and {:?} both have a result for one answer, which {peer:?} gave; label each provider with \
         its peer's name, and leave out those that did not serve the request",
        providers[0],
        providers[1]
    )]
    TwoProviders { providers: [String; 2], peer: String },
    #[error(
        "the file seems to be sorted by ruling, and only that order would make the rule block {0:?}; put the rows in \
         the order of the requests"
    )]
    SortedByRuling(String),
    #[error("the file holds no result; an Inspect log must be written with its samples")]
    NoResults,
    #[error("the scorer {0:?} gave neither C, I, P or N, nor true or false, nor a number from 0 to 1")]
    UnknownScore(String),
    #[error("promptfoo's CSV does not tell a wrong answer from a grader that failed; use `--output results.json`")]
    PromptfooTable,
    #[error("a ZIP archive, but not an Inspect log; if it is a spreadsheet, save it as CSV UTF-8")]
    OtherArchive,
    #[error("the ZIP archive cannot be read: {0}")]
    DamagedArchive(String),
    #[error("the reason cannot be blank")]
    BlankReason,
    #[error(transparent)]
    Ask(#[from] AskError),
    #[error(transparent)]
    Ruling(#[from] RulingError),
    #[error(transparent)]
    Delivery(#[from] hindlog_history::Refusal),
    #[error(transparent)]
    Rule(#[from] RuleError),
    #[error("a host is `store`, `file:PATH`, `exec:PROGRAM`, `mesh-llm:URL` or `embedded:NAME`")]
    NotAHost,
    #[error("a host's path must be UTF-8, with no space at its end")]
    HostPath,
    #[error("not an executable file; give the program's path, with no arguments")]
    NotExecutable,
    #[error("{0}; a list with no blocks is {{\"blocks\": {{}}}}")]
    BlockList(#[source] serde_json::Error),
    #[error("a mesh-llm URL is http://, a loopback address and a port, such as http://127.0.0.1:3131")]
    MeshLlmUrl,
    #[error("a mesh-llm block lasts 7 days or until it is undone")]
    MeshLlmBlockLength(hindlog_history::Minutes),
    #[error("a pool needs at least one peer")]
    EmptyPool,
    #[error("there is no pool {0:?}")]
    UnknownPool(String),
    #[error(transparent)]
    Suggestion(#[from] hindlog_history::SuggestionError),

    // Exchanging evidence.
    #[error("checkpoints are open to everyone")]
    GrantOfCheckpoints,
    #[error("a grant names records, a range, a correlation or an exchange")]
    GrantTooWide,
    #[error("this store has no definition {0}")]
    UnknownDefinition(Digest),
    #[error("the log has the positions 1 to {leaves}, and not {first} to {last}")]
    OutOfRange { first: u64, last: u64, leaves: u64 },
    #[error("{0} has passed; a promise needs a later time")]
    PromiseInThePast(Timestamp),
    #[error(transparent)]
    Commitment(#[from] CommitmentError),
    #[error(transparent)]
    Request(#[from] AuthError),
    #[error("the request is not text")]
    RequestNotText,
    #[error("{0} is not a witness of this log")]
    UnknownWitness(String),
    #[error("this store has no deal {0:?}")]
    UnknownDeal(String),
    #[error("{0:?} is not a deal's reference, which has 8 to 32 hex digits")]
    NotADeal(String),
    #[error("{0} is the start of a deal's reference and of another reference or id; give more digits")]
    AmbiguousDeal(String),
    #[error(transparent)]
    Definition(#[from] DefinitionError),

    // HALO.
    #[error(transparent)]
    Event(#[from] hindlog_halo_analysis::Refusal),
    #[error(transparent)]
    Trace(#[from] TraceError),
    #[error(transparent)]
    Word(#[from] UnknownWord),
    #[error(transparent)]
    EventId(#[from] BadId),
    #[error("`ts` is not a time with a zone, such as 2026-11-01T07:15:02+00:00")]
    EventTime,
    #[error("the id {0:?} appears twice")]
    RepeatedLocalId(String),
    #[error(
        "{given} would be {stored} here, and links to {link:?}, which this input lacks; drop its `id` to link to a stored event"
    )]
    AmbiguousLink { given: EventId, stored: EventId, link: String },
    #[error("it links to {0:?}, an earlier line that was refused")]
    LinkToRefused(String),
    #[error("{0} was retracted; link to the event that replaced it")]
    LinkToRetracted(EventId),
    #[error("there is no event {0}")]
    UnknownEvent(EventId),
    #[error("{id} is not an event of {agent:?}")]
    EventOfAnotherAgent { id: EventId, agent: String },
    #[error("there are no HALO events")]
    NoEvents,
    #[error("name one of the agents: {}", list_agents(.0))]
    SeveralAgents(Vec<String>),
    #[error("there are no events of {name:?}; the agents are {}", list_agents(agents))]
    UnknownAgent { name: String, agents: Vec<String> },
    #[error("no event has the session {0:?}")]
    UnknownSession(String),
    #[error("not a HALO ledger or a JSON trace")]
    NotATrace,
    #[error("not a HALO event: the member `id` is missing")]
    EventWithoutId,
    #[error("an SQLite ledger cannot be read from a pipe; give its path")]
    LedgerInPipe,
    #[error("an SQLite ledger cannot be read while gzip has it compressed; unpack it first")]
    CompressedLedger,
    #[error("not a HALO ledger: {0}")]
    NotAHaloLedger(String),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(
        "the hook event {0:?} is about a tool call, but is not known as its start or its end, so nothing was sealed"
    )]
    UnknownToolEvent(String),
    #[error("the hook event has no `{0}`")]
    HookWithout(&'static str),
}

/// Fails with [`Invalid::OverLimit`] if `size`, in `unit`, is more than `most`.
pub(crate) fn at_most(what: &'static str, size: usize, most: usize, unit: &'static str) -> Result<(), Error> {
    if size > most { Err(Invalid::OverLimit { what, most, unit }.into()) } else { Ok(()) }
}

impl From<Demand> for Invalid {
    fn from(demand: Demand) -> Self {
        Self::Input(InputFault::Inapplicable(demand))
    }
}

fn list_agents(agents: &[String]) -> String {
    const MOST_NAMED: usize = 10;
    let named: Vec<_> = agents.iter().take(MOST_NAMED).map(|agent| format!("{agent:?}")).collect();
    named.join(", ") + if agents.len() > MOST_NAMED { " and more" } else { "" }
}
