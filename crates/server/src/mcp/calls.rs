//! What each tool does: read its arguments, call the node, and render. None lifts a block or changes the rule.

use std::collections::BTreeMap;
use std::sync::Arc;

use hindlog_halo_analysis::{EventId, Kind, Refusal, agent_name, trim};
use hindlog_history::{Bucket, Buckets, Period};
use hindlog_wire::Timestamp;
use hindlog_wire::json::{Object, Value};
use serde::Serialize;
use serde_json::json;

use super::GUIDE;
use crate::input::Fields;
use crate::{Action, Error, HaloDraft, HaloFilter, HaloPage, HaloSource, LocalIds, Logged, Moment, Name, Node, Result};

pub const DEFAULT_LINES: usize = 20;
pub const MAX_LINES: usize = 200;
pub const MAX_BATCH: usize = 200;
/// How many of a count's verdicts are named. The rest would only fill the agent's context.
const VERDICTS_NAMED: usize = 5;

/// Who calls.
pub struct Caller {
    /// The server's default agent; may be blank.
    pub agent: Arc<str>,
    /// The client's name; may be blank.
    pub client: String,
}

pub enum Reply {
    /// From a tool that writes.
    Json(String),
    /// From a tool that reads, which also gives it as structured content.
    Text(String),
}

impl Caller {
    pub fn call(&self, node: &Node, tool: &str, arguments: &impl Serialize) -> Result<Reply> {
        let mut arguments = Value::from_typed(arguments).map_err(Error::invalid)?.into_object().unwrap_or_default();
        if let Some(kind) = tool.strip_prefix("halo_").filter(|kind| Kind::WORDS.contains(kind)) {
            if arguments.get("kind").is_some_and(|given| *given != kind) {
                return Err(Error::invalid(format!(
                    "{tool} logs the kind {kind}; drop `kind`, or call that kind's tool"
                )));
            }
            arguments.insert("kind", kind);
            return to_json(&self.log(node, arguments.into())?).map(Reply::Json);
        }
        let read = match tool {
            "halo_batch" => return self.batch(node, Fields::of(arguments.into())?).map(Reply::Json),
            "halo_retract" => return self.retract(node, Fields::of(arguments.into())?).map(Reply::Json),
            "history_record" => return record(node, arguments).map(Reply::Json),
            "halo_trace" => Self::trace,
            "halo_report" => Self::report,
            "halo_guide" => |_: &_, _: &_, _: &mut _| Ok(GUIDE.into()),
            "history_counts" => |_: &_, node: &_, fields: &mut _| counts(node, fields),
            "history_route" => |_: &_, node: &_, fields: &mut _| route(node, fields),
            _ => return Err(Error::invalid(format!("there is no tool {tool:?}"))),
        };
        let mut fields = Fields::of(arguments.into())?;
        let text = read(self, node, &mut fields)?;
        let ignored =
            fields.leftovers().into_iter().map(|name| format!("\n({name:?} is no parameter, and was ignored.)"));
        Ok(Reply::Text(text + &ignored.collect::<String>()))
    }

    fn agent_or_default(&self, given: &str) -> String {
        agent_name([given, &self.agent, &self.client]).into()
    }

    fn agent_of(&self, fields: &mut Fields) -> Result<String> {
        Ok(self.agent_or_default(&fields.optional::<String>("agent")?.unwrap_or_default()))
    }

    /// The time and the client are the server's to state.
    fn draft(&self, event: Value) -> Result<HaloDraft> {
        let mut draft = HaloDraft::from_json(event)?;
        let stated = [("ts", draft.ts.take().is_some()), ("client", !draft.client.is_empty())];
        draft.event.unknown.extend(stated.into_iter().filter(|(_, given)| *given).map(|(name, _)| name.into()));
        (draft.event.agent, draft.client) = (self.agent_or_default(&draft.event.agent), self.client.clone());
        Ok(draft)
    }

    pub fn log(&self, node: &Node, event: Value) -> Result<Logged> {
        let mut draft = self.draft(event)?;
        draft.event.unknown.extend(draft.local_id.take().map(|_| "id".into()));
        node.halo_log(&[draft], &mut LocalIds::default())?.pop().ok_or_else(|| Error::refused("nothing was logged"))
    }

    fn batch(&self, node: &Node, mut fields: Fields) -> Result<String> {
        let events = match fields.value("events") {
            Some(Value::Array(events)) if (1..=MAX_BATCH).contains(&events.len()) => events,
            _ => return Err(Error::invalid(format!("`events` must be an array of 1 to {MAX_BATCH} events"))),
        };
        let shared = [("agent", fields.value("agent")), ("session", fields.value("session"))];
        let once = given::<Name>(&mut fields, "once")?;
        fields.finish()?;
        let draft = |(number, mut event): (usize, Value)| {
            for (name, value) in shared.clone() {
                let is_blank =
                    |event: &&mut Object| event[name].is_null() || event[name].as_str().map(trim) == Some("");
                event.as_object_mut().filter(is_blank).into_iter().for_each(|event| event.insert(name, value.clone()));
            }
            let place = format!("event {number}");
            let mut draft = self.draft(event).map_err(|error| error.at(&place))?;
            let key = once.as_ref().map(|key| format!("{key}\0{number}").parse()).transpose()?;
            (draft.once, draft.place) = (draft.once.take().or(key), Some(place));
            Ok(draft)
        };
        let drafts: Vec<_> = (1..).zip(events).map(draft).collect::<Result<_>>()?;
        to_json(&BTreeMap::from([("events", node.halo_log(&drafts, &mut LocalIds::default())?)]))
    }

    fn retract(&self, node: &Node, mut fields: Fields) -> Result<String> {
        let (id, agent) = (fields.required::<EventId>("id")?, self.agent_of(&mut fields)?);
        let reason = given::<String>(&mut fields, "reason")?;
        fields.finish()?;
        let record = node.halo_retract(id, Some(&agent), reason.as_deref())?.id;
        to_json(&json!({ "id": id, "agent": agent, "record": record, "note": format!("Retracted {id}.") }))
    }

    /// The events that the search parameters choose.
    pub fn search(&self, node: &Node, fields: &mut Fields, limit: usize) -> Result<HaloPage> {
        let [since, until] = window(node, fields)?;
        let filter = HaloFilter {
            agent: Some(self.agent_of(fields)?),
            session: fields.optional("session")?.unwrap_or_default(),
            kinds: given(fields, "kind")?.into_iter().collect(),
            text: fields.optional("search")?.unwrap_or_default(),
            before: given(fields, "before")?,
            since,
            until,
        };
        HaloSource::from(node.clone()).search(&filter, limit)
    }

    fn trace(&self, node: &Node, fields: &mut Fields) -> Result<String> {
        let limit = limit(fields, DEFAULT_LINES).filter(|limit| (1..=MAX_LINES).contains(limit));
        let limit = limit.ok_or_else(|| Error::invalid(format!("`limit` must be a number from 1 to {MAX_LINES}")))?;
        let lines: Vec<_> =
            self.search(node, fields, limit)?.events.iter().map(|found| found.event.trace_line()).collect();
        Ok(if lines.is_empty() { "No events were found.".into() } else { lines.join("\n") })
    }

    pub fn report(&self, node: &Node, fields: &mut Fields) -> Result<String> {
        let (agent, [since, until]) = (self.agent_of(fields)?, window(node, fields)?);
        let session: String = fields.optional("session")?.unwrap_or_default();
        let scope = HaloSource::from(node.clone()).session_scope(&agent, &session).window(since, until);
        Ok(node.halo_trace(&agent)?.analyse(&scope.with_context(fields.flag("context")?)).report(&agent).markdown())
    }
}

/// `None` unless `limit` is absent, a whole number, or a string of one.
pub fn limit(fields: &mut Fields, default: usize) -> Option<usize> {
    fields.value("limit").map_or(Some(default), |limit| limit.parsed().or_else(|| limit.as_u64()?.try_into().ok()))
}

/// Agents fill in a parameter that they do not need with an empty string.
fn given<T: std::str::FromStr<Err: std::fmt::Display>>(fields: &mut Fields, name: &'static str) -> Result<Option<T>> {
    let text = fields.optional::<String>(name)?.filter(|text| !text.trim().is_empty());
    text.map(|text| text.parse().map_err(|cause| Error::invalid(format!("`{name}`: {cause}")))).transpose()
}

fn window(node: &Node, fields: &mut Fields) -> Result<[Option<i64>; 2]> {
    let mut end = |name| given::<Moment>(fields, name).map(|end| end.map(|end| end.unix(node.now())));
    Ok([end("since")?, end("until")?])
}

fn counts(node: &Node, fields: &mut Fields) -> Result<String> {
    let [since, until] = window(node, fields)?;
    // A period includes its end, and `until` does not.
    let [from, to] =
        [since, until.map(|until| until - 1)].map(|end| end.and_then(|end| Timestamp::from_unix(end).ok()));
    let counts = node.counts(given(fields, "peer")?.as_ref(), Period { from, to })?;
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
    to_json(&json!({ "peers": peers, "not_counted": counts.not_counted.len(), "note": note }))
}

fn route(node: &Node, fields: &mut Fields) -> Result<String> {
    let peers: Vec<Name> = fields.texts("peers")?.iter().map(|peer| peer.parse()).collect::<Result<_>>()?;
    if !(1..=MAX_LINES).contains(&peers.len()) {
        return Err(Error::invalid(format!("`peers` must name 1 to {MAX_LINES} peers")));
    }
    let allowed = node.route(peers.iter().map(|peer| &**peer))?;
    let blocked: Vec<_> = peers.iter().filter(|peer| !allowed.contains(&&***peer)).collect();
    to_json(&json!({ "allowed": allowed, "blocked": blocked }))
}

fn record(node: &Node, arguments: Object) -> Result<String> {
    let action = Action::from_json(arguments.into())?;
    if action.keep {
        return Err(Error::invalid("only the operator can have payloads kept; drop `keep`"));
    }
    to_json(&node.record(action)?)
}

fn to_json(reply: &impl Serialize) -> Result<String> {
    serde_json::to_string(reply).map_err(Error::refused)
}

/// HALO's `{"error"}`, with the reason as a word where one of its checks refused the event.
pub fn describe(error: &Error) -> serde_json::Value {
    let (mut reply, mut inner) = (json!({ "error": error.to_string() }), error);
    while let Error::At { error, .. } = inner {
        inner = error;
    }
    if let Error::Invalid(cause) = inner
        && let Some(refusal) = cause.downcast_ref::<Refusal>()
    {
        reply["reason"] = refusal.code().into();
        if let Refusal::UnknownIds(ids) = refusal {
            reply["ids"] = ids.clone().into();
        }
    }
    reply
}
