//! Chooses records by what they are about. The store's tags narrow the search, and each record is then checked itself.

use std::borrow::Cow;

use hindlog_evidence_layer::INLINE_HEADER;
use hindlog_evidence_layer::ledger::Pruning;
use hindlog_store::{Order, Origin, Query, Reader, Record, Tag, Writer};
use hindlog_wire::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::actions::{AGENT, PEER, SESSION};
use crate::private::Private;
use crate::spellings::Namespace;
use crate::{ActionStatus, Invalid, Labels, Moment, Name, Result, record_types};

/// How many records are read at once, which on PostgreSQL is one round trip.
const RECORDS_PER_READ: usize = 64;

/// Which records are meant. A record must meet every condition that is given.
///
/// ```
/// use hindlog::{Labels, Selection};
///
/// let labels = Labels::new(["customer=acme".parse()?])?;
/// let last_week = Selection { labels, since: Some("7d".parse()?), ..Selection::default() };
/// assert!(!last_week.is_everything());
/// # Ok::<(), hindlog::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Selection {
    /// Actions that this peer served.
    pub peer: Option<Name>,
    /// Actions of this name.
    pub action: Option<Name>,
    /// Actions that this model served.
    pub model: Option<Name>,
    /// Actions that ended this way.
    pub status: Option<ActionStatus>,
    /// This agent's actions and HALO events.
    pub agent: Option<Name>,
    /// The actions and HALO events of this session.
    pub session: Option<Name>,
    /// Actions that have all of these labels.
    pub labels: Labels,
    /// Records that the store took at this time or later.
    pub since: Option<Moment>,
    /// Records that the store took before this time.
    pub until: Option<Moment>,
}

/// What a record is about, as far as a [`Selection`] can ask.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Facets {
    /// The peer that the record commits to.
    pub peer: Option<String>,
    /// The action's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    /// The model that served the action.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// How the action ended, if its record says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<ActionStatus>,
    /// The agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The action's labels, unless they were erased.
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
}

impl Facets {
    pub(crate) fn of(record: &Record, private: &Private) -> Self {
        // Format 1 holds a control character in a name as it was given. A name spells it out.
        let name = |text: Option<&str>| text.and_then(|text| Name::captured(text).ok()).map(String::from);
        let of_any = Self {
            agent: name(private.0[AGENT].as_str()),
            session: name(private.0[SESSION].as_str()),
            ..Self::default()
        };
        if record.own_type() != Some(record_types::ACTION) {
            return of_any;
        }
        Self {
            peer: name(private.kept(PEER).as_str()),
            action: name(record.value["action_id"].as_str().and_then(|id| Some(id.rsplit_once('/')?.0))),
            model: name(record.value["model_attestation"]["model_id"].as_str()),
            status: ActionStatus::stated_in(&record.value),
            labels: Labels::of(private),
            ..of_any
        }
    }

    /// Each facet's kind and value. A label's kind is its key followed by `=`, which no other kind has.
    fn pairs(&self) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
        let named = [
            ("peer", self.peer.as_deref()),
            ("action", self.action.as_deref()),
            ("model", self.model.as_deref()),
            ("status", self.status.map(ActionStatus::as_str)),
            ("agent", self.agent.as_deref()),
            ("session", self.session.as_deref()),
        ];
        let named = named.into_iter().filter_map(|(kind, value)| Some((kind.into(), value?)));
        named.chain(self.labels.iter().map(|(key, value)| (format!("{key}=").into(), value)))
    }

    pub(crate) fn tags(&self) -> impl Iterator<Item = Tag> {
        self.pairs().map(|(kind, value)| Tag::of(&kind, value))
    }

    fn include(&self, wanted: &Self) -> bool {
        wanted.pairs().all(|pair| self.pairs().any(|held| held == pair))
    }
}

/// A [`Selection`] with its names in their known spellings and its times fixed.
pub(crate) struct Search {
    wanted: Facets,
    /// The caller may narrow this further, and must then check each record for what it added.
    pub query: Query,
}

impl Selection {
    /// Whether no condition is given.
    pub fn is_everything(&self) -> bool {
        *self == Self::default()
    }

    /// Whether a condition is given that only an action can meet.
    pub(crate) fn is_of_actions(&self) -> bool {
        self.peer.is_some()
            || self.action.is_some()
            || self.model.is_some()
            || self.status.is_some()
            || !self.labels.is_empty()
    }

    /// Fails if the selection names a peer that the log has never seen, or times in the wrong order.
    pub(crate) fn search(&self, log: &Reader<'_>, now: Timestamp) -> Result<Search> {
        if let Some(peer) = &self.peer
            && !Namespace::Peer.is_known(log, peer)?
        {
            return Err(Invalid::PeerNeverSeen(peer.to_string()).into());
        }
        let [since, before] = [self.since, self.until].map(|end| end.map(|end| end.looking_back(now)));
        if since.zip(before).is_some_and(|(since, before)| since >= before) {
            return Err(Invalid::EmptyPeriod.into());
        }
        let known = |namespace: Namespace, name: &Option<Name>| {
            name.as_ref().map(|name| namespace.resolve(log, name)).transpose()
        };
        let wanted = Facets {
            peer: known(Namespace::Peer, &self.peer)?,
            action: self.action.clone().map(String::from),
            model: self.model.clone().map(String::from),
            status: self.status,
            agent: known(Namespace::Agent, &self.agent)?,
            session: self.session.clone().map(String::from),
            labels: self.labels.clone(),
        };
        let tags = Vec::from_iter(wanted.tags().chain([record_tag()]));
        Ok(Search { wanted, query: Query { since, before, ..Query::tagged(tags) } })
    }
}

impl Search {
    /// Whether any position was pruned between the last record before the period and the first one after it.
    pub fn period_has_pruned(&self, log: &Reader<'_>) -> Result<bool> {
        let Query { since, before, .. } = self.query;
        let any = || Query::tagged([record_tag()]);
        let first = |query, order| log.select(query, order)?.next().transpose();
        let earlier = if since.is_some() { first(Query { before: since, ..any() }, Order::Descending)? } else { None };
        let later = if before.is_some() { first(Query { since: before, ..any() }, Order::Ascending)? } else { None };
        let prunings = Query { since, ..Query::tagged([type_tag(Pruning::RECORD_TYPE)]) };
        for seq in log.select(prunings, Order::Descending)? {
            let Some((_, pruning)) = Pruning::in_line(&log.record(seq?)?.value) else { continue };
            let mut runs = pruning.positions.iter();
            if runs.any(|run| *run.end() > earlier.unwrap_or(0) && *run.start() < later.unwrap_or(u64::MAX)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The records that are selected, in this order, with their private values but not their payloads.
    pub fn records<'a>(
        self,
        log: &Reader<'a>,
        order: Order,
    ) -> Result<impl Iterator<Item = Result<(Record, Private)>> + use<'a>> {
        let Self { wanted, query } = self;
        let log = *log;
        let mut positions = log.select(query, order)?;
        let mut found = Vec::new().into_iter();
        // Many callers want only the first record.
        let mut batch = 1;
        Ok(std::iter::from_fn(move || {
            while found.len() == 0 {
                let read = match positions.by_ref().take(batch).collect::<Result<Vec<_>, _>>() {
                    Ok(seqs) if seqs.is_empty() => return None,
                    Ok(seqs) => records_at(&log, &seqs),
                    Err(error) => Err(error.into()),
                };
                let mut records = match read {
                    Ok(records) => records,
                    Err(error) => return Some(Err(error)),
                };
                records.retain(|(record, private)| Facets::of(record, private).include(&wanted));
                found = records.into_iter();
                batch = RECORDS_PER_READ.min(batch * 4);
            }
            found.next().map(Ok)
        }))
    }
}

/// Reads the records at these positions, with their private values but not their payloads. Any leaf that is not a
/// record, or no longer one, is left out.
pub(crate) fn records_at(log: &Reader<'_>, seqs: &[u64]) -> Result<Vec<(Record, Private)>> {
    let mut records = Vec::with_capacity(seqs.len());
    for (entry, private) in log.entries_at(seqs)?.into_iter().zip(Private::without_payloads_at(log, seqs)?) {
        if entry.origin.is_record() {
            records.push((entry.into_record()?, private));
        }
    }
    Ok(records)
}

/// Every record that this store holds has this tag, so that a search need not step over pruned leaves one by one.
fn record_tag() -> Tag {
    Tag::of("record", "")
}

/// Every action that names a peer has this tag.
fn served_tag() -> Tag {
    Tag::of("served", "")
}

/// Whether any action that the store holds names a peer.
pub(crate) fn has_any_served(log: &Reader<'_>) -> Result<bool> {
    Ok(log.select(Query::tagged([served_tag()]), Order::Descending)?.next().transpose()?.is_some())
}

pub(crate) fn imported_tag() -> Tag {
    Tag::of("imported", "")
}

pub(crate) fn type_tag(record_type: &str) -> Tag {
    Tag::of("type", record_type)
}

/// An action has this tag until another record comes to rest on it.
pub(crate) fn prunable_tag() -> Tag {
    Tag::of("prunable", "")
}

/// Returns every tag that a record is given when it is indexed.
pub(crate) fn tags_of(record: &Record, private: &Private) -> Vec<Tag> {
    let mut tags = Vec::from_iter(Facets::of(record, private).tags());
    tags.push(record_tag());
    tags.extend(private.is_kept(PEER).then(served_tag));
    tags.extend(record.value[INLINE_HEADER]["record_type"].as_str().map(type_tag));
    tags.extend((record.origin == Origin::Imported).then(imported_tag));
    tags.extend((record.own_type() == Some(record_types::ACTION)).then(prunable_tag));
    tags
}

pub(crate) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    Ok(log.tag(record.seq, &tags_of(record, private))?)
}
