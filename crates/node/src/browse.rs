//! Finding and opening records.

use hindlog_evidence_layer::{INLINE_HEADER, RetentionState};
use hindlog_history::Opening;
use hindlog_store::{Order, Origin, Query, Reader, Record};
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::{self, Typed};
use crate::judging::{self, OpenedVerdict};
use crate::private::Private;
use crate::selection::{imported_tag, type_tag};
use crate::{Facets, IdPrefix, Invalid, Node, Result, Selection, lookup, payloads, record_types};

const DEFAULT_LIMIT: usize = 100;

/// Which records to list.
#[derive(Clone, Debug, Default)]
pub struct ListFilter {
    /// Only records before this position.
    pub before: Option<u64>,
    /// Only records after this position. The first of those are then listed, and not the last.
    pub after: Option<u64>,
    /// Only records of this `record_type`, or with [`ListFilter::IMPORTED`] only those that were imported.
    pub record_type: Option<String>,
    /// Only the records that this selects.
    pub selection: Selection,
}

impl ListFilter {
    /// Stands for the type of every imported record.
    pub const IMPORTED: &str = "imported";

    /// Fails if the filter names a type that is unknown, or that cannot meet the selection.
    fn check(&self, log: &Reader<'_>) -> Result<()> {
        let Some(name) = &self.record_type else { return Ok(()) };
        let mut known = record_types::sealed_by_nodes();
        known.push(Self::IMPORTED.into());
        if !known.contains(name) && log.select(Query::tagged([type_tag(name)]), Order::Descending)?.next().is_none() {
            known.sort();
            return Err(Invalid::UnknownRecordType { name: name.clone(), known }.into());
        }
        if self.selection.is_of_actions() && name != record_types::ACTION {
            return Err(Invalid::SelectionOfOtherType(name.clone()).into());
        }
        Ok(())
    }

    fn admits(&self, record: &Listed) -> bool {
        match self.record_type.as_deref() {
            None => true,
            Some(Self::IMPORTED) => record.origin == Origin::Imported,
            wanted => wanted == record.record_type.as_deref(),
        }
    }
}

/// The request for one page of records.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListRequest {
    /// How many records to list. The default is 100.
    pub limit: Option<usize>,
    /// Only records before this position.
    pub before: Option<u64>,
    /// Only records after this position. The first of those are then listed, and not the last.
    pub after: Option<u64>,
    /// Only records of this type, such as `action`, or `imported`.
    #[serde(rename = "type")]
    pub record_type: Option<String>,
    /// Only the records that this selects.
    #[serde(skip)]
    pub selection: Selection,
}

impl ListRequest {
    /// Reads an object that has this type's members beside those of a [`Selection`].
    pub fn from_json(members: &Value) -> Result<Typed<Self>> {
        let request = input::typed::<Self>(members)?;
        let mut selection = input::typed::<Selection>(members)?;
        selection.unknown.retain(|name| request.unknown.contains(name));
        selection.try_map(|selection| Ok(Self { selection, ..request.value }))
    }
}

/// One page of records.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RecordPage {
    /// The records, oldest first.
    pub records: Vec<Listed>,
    /// If there are earlier ones, the `before` that lists them.
    pub more_before: Option<u64>,
}

/// A record, in brief.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Listed {
    /// The record's position, from 1.
    pub seq: u64,
    /// The record's id.
    pub id: Digest,
    /// When this store appended the record.
    pub time: Timestamp,
    /// Whether this store sealed the record or imported it.
    #[schemars(with = "String")]
    pub origin: Origin,
    /// The `record_type` in the record's header, if there is a header.
    pub record_type: Option<String>,
    /// The capsule's `action_id`.
    pub action_id: String,
    /// The record's peer, status, labels and the like.
    #[serde(flatten)]
    pub facets: Facets,
}

impl Listed {
    /// The record's type as `list` and `show` print it, which for any imported record is [`ListFilter::IMPORTED`].
    pub fn kind(&self) -> &str {
        self.record_type.as_deref().filter(|_| self.origin == Origin::Own).unwrap_or(ListFilter::IMPORTED)
    }
}

/// A record, with the private values that only this store holds.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Shown {
    /// The record's position, id, time and type.
    #[serde(flatten)]
    pub summary: Listed,
    /// The first checkpoint that covers the record.
    pub covered_by: Option<Digest>,
    /// Whether the store still has the payloads and texts that it kept, if it kept any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retention_state: Option<RetentionState>,
    /// The capsule.
    #[schemars(with = "serde_json::Value")]
    pub record: Value,
    /// The openings of the record's commitments: nonces, salts, and the originals that were kept.
    #[schemars(with = "serde_json::Value")]
    pub private: Object,
    /// For a routing choice, the peer and the verdicts that it commits to.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<serde_json::Value>")]
    pub opening: Option<Opening>,
    /// For the record of a verdict, that verdict with its ask and the records that it judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<OpenedVerdict>,
}

impl Node {
    /// Like [`Node::list`], and says where the page before this one ends.
    pub fn list_page(&self, request: ListRequest) -> Result<RecordPage> {
        let ListRequest { limit, before, after, record_type, selection } = request;
        let limit = limit.unwrap_or(DEFAULT_LIMIT);
        let filter = ListFilter { before, after, record_type, selection };
        let mut records = self.list(&filter, limit.saturating_add(usize::from(after.is_none())))?;
        let more_before = (records.len() > limit).then(|| records.remove(0).seq + 1);
        Ok(RecordPage { records, more_before })
    }

    /// The last `limit` records that pass the filter, oldest first. Padding and pruned records are never listed. A
    /// filter that names an unknown type or peer, or that can match no record, is an error.
    pub fn list(&self, filter: &ListFilter, limit: usize) -> Result<Vec<Listed>> {
        self.read(|log| {
            filter.check(log)?;
            let mut search = filter.selection.search(log, self.now())?;
            let first = filter.after.map_or(1, |after| after.saturating_add(1));
            search.query.positions = first..=filter.before.map_or(u64::MAX, |before| before.saturating_sub(1));
            search.query.tags.extend(filter.record_type.as_deref().map(|name| match name {
                ListFilter::IMPORTED => imported_tag(),
                name => type_tag(name),
            }));
            let mut listed = Vec::new();
            let order = if filter.after.is_some() { Order::Ascending } else { Order::Descending };
            let mut found = search.records(log, order)?;
            while listed.len() < limit {
                let Some((record, private)) = found.next().transpose()? else { break };
                listed.extend(Some(summary(&record, &private)).filter(|summary| filter.admits(summary)));
            }
            listed.sort_by_key(|record| record.seq);
            Ok(listed)
        })
    }

    /// Returns the one record whose id starts with `id`. The id of a verdict, or of a half on file, finds this
    /// node's record of it.
    pub fn show(&self, id: &IdPrefix) -> Result<Shown> {
        self.read(|log| {
            let record = lookup::find(log, id)
                .or_else(|error| judging::citing(log, id)?.ok_or(error))
                .or_else(|error| judging::filing(log, id)?.ok_or(error))?;
            let private = Private::load(log, record.seq)?;
            let covered_by = log.anchors_covering(record.seq).next().transpose()?.map(|anchor| anchor.digest());
            let opening = judging::opening(&record, &private);
            let verdict = self.open_verdict(log, &record, &private)?;
            Ok(Shown {
                opening,
                verdict,
                summary: summary(&record, &private),
                covered_by,
                retention_state: payloads::retention_state(log, &record, &private)?,
                record: record.value,
                private: private.0,
            })
        })
    }
}

fn summary(record: &Record, private: &Private) -> Listed {
    Listed {
        seq: record.seq,
        id: record.id,
        time: record.time,
        origin: record.origin,
        record_type: record.value[INLINE_HEADER]["record_type"].parsed(),
        action_id: record.value["action_id"].parsed().unwrap_or_default(),
        facets: Facets::of(record, private),
    }
}
