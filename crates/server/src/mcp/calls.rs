//! What each tool does: read its arguments, call the node, and render. No tool lifts a block or changes the rule.

use std::collections::BTreeMap;
use std::sync::Arc;

use hindlog::halo_analysis::{Kind, Refusal, agent_name};
use hindlog::history::{Bucket, Buckets, Period};
use hindlog::input::is_empty;
use hindlog::wire::Timestamp;
use hindlog::wire::json::Value;
use hindlog::{
    Action, Error, EventInput, HaloDraft, HaloFilter, HaloPage, HaloSource, Invalid, Logged, Moment, Name, Node,
    ReportRequest,
};
use serde::Serialize;
use serde_json::json;

use super::arguments::{Batch, Count, DEFAULT_LINES, MAX_BATCH, MAX_LINES, Nothing, Retract, Route, Search};
use super::coercion::{coerce, object_in};
use super::given::Given;
use super::tools::ToolOptions;

pub(super) const GUIDE: &str = include_str!("guide.txt");
/// How many of a count's verdicts are named. The rest would only fill the agent's context.
const VERDICTS_NAMED: usize = 5;

/// Why a call was not carried out.
#[derive(Debug, thiserror::Error)]
pub(super) enum CallError {
    #[error("there is no tool {0:?}")]
    UnknownTool(String),
    #[error("halo_{0} logs the kind {0}; drop `kind`, or call that kind's tool")]
    OtherKind(Kind),
    #[error("`events` must be an array of 1 to {MAX_BATCH} events")]
    BatchSize,
    #[error("`limit` must be a number from 1 to {MAX_LINES}")]
    Limit,
    #[error("`peers` must name 1 to {MAX_LINES} peers")]
    PeerCount,
    #[error("payloads are kept only if the operator starts the server with `--allow-keep`; drop `keep`")]
    KeepNotAllowed,
    #[error("`agent` is required, as the server was started with no default agent (`--agent`)")]
    AgentRequired,
    #[error(transparent)]
    Node(#[from] Error),
}

pub(super) type Result<T> = std::result::Result<T, CallError>;

/// The server's options, and the client that makes a call.
pub(super) struct Caller {
    pub options: Arc<ToolOptions>,
    /// The client's name. It may be blank.
    pub client: String,
}

pub(super) enum Reply {
    /// The reply of a tool that writes.
    Json(String),
    /// The reply of a tool that reads. The client also gets it as structured content.
    Text(String),
}

impl Caller {
    pub fn call(&self, node: &Node, tool: &str, arguments: Value) -> Result<Reply> {
        let mut arguments = object_in(arguments);
        if let Some(Ok(kind)) = tool.strip_prefix("halo_").map(str::parse::<Kind>) {
            if !is_empty(&arguments["kind"]) && arguments["kind"] != kind.as_str() {
                return Err(CallError::OtherKind(kind));
            }
            if let Some(members) = arguments.as_object_mut() {
                members.insert("kind", kind.as_str());
            }
            let logged = self.log(node, arguments)?;
            return Ok(Reply::Json(serde_json::to_string(&logged).map_err(Error::invalid)?));
        }
        match tool {
            "halo_batch" => Given::read(arguments)?.json(|batch| self.batch(node, batch)).map(Reply::Json),
            "halo_retract" => Given::read(arguments)?.json(|event| self.retract(node, event)).map(Reply::Json),
            "history_record" => Given::read_with(arguments, Action::from_json)?
                .json(|action| self.record(node, action))
                .map(Reply::Json),
            "halo_trace" => Given::read(arguments)?.text(|search| self.trace(node, search)).map(Reply::Text),
            "halo_report" => Given::read(arguments)?.text(|analyse| self.report(node, analyse)).map(Reply::Text),
            "halo_guide" => Given::read(arguments)?.text(|Nothing {}| Ok(GUIDE.into())).map(Reply::Text),
            "history_counts" => Given::read(arguments)?.json(|count| counts(node, count)).map(Reply::Text),
            "history_route" => Given::read(arguments)?.json(|peers| route(node, peers)).map(Reply::Text),
            _ => Err(CallError::UnknownTool(tool.into())),
        }
    }

    pub fn log(&self, node: &Node, event: Value) -> Result<Logged> {
        let mut draft = self.draft(event, "")?;
        // Only the events of a batch can name each other.
        if draft.local_id.take().is_some() {
            draft.event.unknown.push("id".into());
        }
        Ok(node.halo().log_one(&draft)?)
    }

    /// Returns the last `limit` events that the search selects.
    pub fn search(&self, node: &Node, search: Search, limit: usize) -> Result<HaloPage> {
        let filter = HaloFilter {
            agent: Some(self.agent_or_default(&search.agent)),
            session: search.session,
            kinds: search.kind.into_iter().collect(),
            text: search.search.unwrap_or_default(),
            before: search.before,
            since: unix(node, search.since),
            until: unix(node, search.until),
        };
        match HaloSource::from(node.clone()).search(&filter, limit) {
            // An agent looks for its earlier events when it starts, and HALO answers that there are none.
            Err(Error::Invalid(Invalid::NoEvents | Invalid::UnknownAgent { .. } | Invalid::UnknownSession(_))) => {
                Ok(HaloPage { events: Vec::new(), more_before: None })
            }
            page => Ok(page?),
        }
    }

    pub fn report(&self, node: &Node, request: ReportRequest) -> Result<String> {
        let agent = self.agent_or_default(&request.agent);
        Ok(node.halo().report(&ReportRequest { agent, ..request })?.markdown())
    }

    fn agent_or_default(&self, given: &str) -> String {
        agent_name([given, &self.options.agent, &self.client]).into()
    }

    /// Reads an event. The server states the time and the client, so the caller's are ignored with a warning.
    fn draft(&self, event: Value, batch_agent: &str) -> hindlog::Result<HaloDraft> {
        let mut draft = HaloDraft::from_json(coerce::<EventInput>(event))?;
        if draft.ts.take().is_some() {
            draft.event.unknown.push("ts".into());
        }
        if !draft.client.is_empty() {
            draft.event.unknown.push("client".into());
        }
        draft.client.clone_from(&self.client);
        draft.event.agent = agent_name([&draft.event.agent, batch_agent, &self.options.agent, &self.client]).into();
        Ok(draft)
    }

    fn batch(&self, node: &Node, batch: Batch) -> Result<serde_json::Value> {
        if !(1..=MAX_BATCH).contains(&batch.events.len()) {
            return Err(CallError::BatchSize);
        }
        let mut drafts = Vec::new();
        for (number, event) in (1..).zip(batch.events) {
            let place = format!("event {number}");
            let draft = self.draft(event, &batch.agent).map_err(|error| error.at(&place))?;
            let mut draft = draft.with_defaults("", &batch.session);
            draft.place = Some(place);
            drafts.push(draft);
        }
        to_json(&BTreeMap::from([("events", node.halo().log_batch(&drafts, batch.once.as_ref())?)]))
    }

    fn retract(&self, node: &Node, Retract { id, reason, agent }: Retract) -> Result<serde_json::Value> {
        let agent = self.agent_or_default(&agent);
        let record = node.halo().retract(id, Some(&agent), reason.as_deref())?.id;
        Ok(json!({ "id": id, "agent": agent, "record": record, "note": format!("Retracted {id}.") }))
    }

    fn record(&self, node: &Node, action: Action) -> Result<serde_json::Value> {
        if action.keep && !self.options.allow_keep {
            return Err(CallError::KeepNotAllowed);
        }
        to_json(&node.record(action)?)
    }

    fn trace(&self, node: &Node, search: Search) -> Result<String> {
        let limit = search.limit.unwrap_or(DEFAULT_LINES);
        if !(1..=MAX_LINES).contains(&limit) {
            return Err(CallError::Limit);
        }
        let lines: Vec<_> =
            self.search(node, search, limit)?.events.iter().map(|found| found.event.trace_line()).collect();
        Ok(if lines.is_empty() { "No events were found.".into() } else { lines.join("\n") })
    }
}

fn unix(node: &Node, moment: Option<Moment>) -> Option<i64> {
    moment.map(|moment| moment.unix(node.now()))
}

fn counts(node: &Node, count: Count) -> Result<serde_json::Value> {
    let time = |unix: Option<i64>| unix.map(Timestamp::from_unix).transpose().map_err(Error::invalid);
    // A period includes its end, and `until` does not.
    let period = Period { from: time(unix(node, count.since))?, to: time(unix(node, count.until).map(|end| end - 1))? };
    let counts = node.counts(count.peer.as_ref(), period)?;
    let describe = |buckets: &Buckets| {
        let count = |bucket: &Bucket| {
            let verdicts = &buckets[*bucket].0;
            let latest = &verdicts[verdicts.len().saturating_sub(VERDICTS_NAMED)..];
            (bucket.to_string(), json!({ "count": verdicts.len(), "latest_verdicts": latest }))
        };
        Bucket::ALL.iter().map(count).collect::<serde_json::Value>()
    };
    let peers: BTreeMap<_, _> = counts.peers.iter().map(|(peer, buckets)| (peer, describe(buckets))).collect();
    let note = "A count is not a rate or a score: the busiest peer collects the most verdicts of every kind.";
    let mut reply = json!({ "peers": peers, "not_counted": counts.not_counted.len(), "note": note });
    if let Some(peer) = &count.peer
        && !node.has_seen_peer(peer)?
    {
        reply["warnings"] = json!([Invalid::PeerNeverSeen(peer.to_string()).to_string()]);
    }
    Ok(reply)
}

fn route(node: &Node, Route { peers }: Route) -> Result<serde_json::Value> {
    if !(1..=MAX_LINES).contains(&peers.len()) {
        return Err(CallError::PeerCount);
    }
    for peer in &peers {
        Name::captured(peer).map_err(|error| error.at("`peers`"))?;
    }
    let peers: Vec<_> = peers.iter().map(|peer| peer.trim()).collect();
    let allowed = node.route(&peers)?;
    let blocked: Vec<_> = peers.iter().filter(|peer| !allowed.contains(peer)).collect();
    Ok(json!({ "allowed": allowed, "blocked": blocked }))
}

fn to_json(reply: &impl Serialize) -> Result<serde_json::Value> {
    Ok(serde_json::to_value(reply).map_err(Error::invalid)?)
}

impl CallError {
    /// Returns HALO's `{"error"}` reply. If one of HALO's checks refused the event, `reason` has that check's code.
    pub fn to_json(&self) -> serde_json::Value {
        let mut reply = json!({ "error": self.to_string() });
        if let Self::Node(error) = self
            && let Error::Invalid(Invalid::Event(refusal)) = error.without_place()
        {
            reply["reason"] = refusal.code().into();
            if let Refusal::UnknownIds(ids) = refusal {
                reply["ids"] = ids.clone().into();
            }
        }
        reply
    }
}
