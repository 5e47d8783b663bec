//! The index of events. A report reads one narrow row per event, and no record.

use hindlog_halo_analysis::sealed::{self, Statement};
use hindlog_halo_analysis::{EventId, Governance, Kind, MadeBy, Outline, Trigger};
use hindlog_store::{Key, Order, Reader, Record, Row, Space, StoreError, Writer};
use hindlog_wire::Digest;

use super::codes::{Coded, optional_code};
use super::reserved::Reserved;
use super::{keys, record};
use crate::actions::AGENT;
use crate::private::Private;
use crate::{Node, Result};

/// Maps an agent and an event id to an [`Indexed`].
const EVENTS: Space = Space::index("he");
/// Maps an event id to a [`Located`]. The last row also gives the highest id in use.
const IDS: Space = Space::index("hi");
/// Has a row for each event with a session, keyed by the session and the event id.
const SESSIONS: Space = Space::index("hs");
/// Maps an agent's tag to its name.
const AGENTS: Space = Space::index("ha");
/// Maps the keyed hash of a retry key to the id of the event that first had the key. See [`super::retry`].
const RETRY_KEYS: Space = Space::index("ho");

const NO_TIME: i64 = i64::MIN;
/// This bit of a row's first byte, which holds the kind, marks an event from telemetry.
const TELEMETRY: u8 = 0x80;

/// The first eight bytes of a commitment, which stand for it in the index. The commitment is keyed, so nobody can
/// search for a collision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Tag(u64);

impl From<Digest> for Tag {
    fn from(commitment: Digest) -> Self {
        Self(commitment.as_bytes().first_chunk().map_or(0, |start| u64::from_be_bytes(*start)))
    }
}

impl Tag {
    /// Returns the tag as a session label for the analysis.
    pub fn label(self) -> String {
        format!("{:x}", self.0)
    }

    fn events(self) -> Key {
        EVENTS.key().number(self.0)
    }
}

/// What the analysis reads of an event, and where its record is.
#[derive(Clone, Debug)]
pub(super) struct Indexed {
    pub id: EventId,
    pub seq: u64,
    /// The number of events that the agent has. It is current only in the row of the agent's last event.
    pub ordinal: u64,
    /// The position of the event's retraction.
    pub retracted_at: Option<u64>,
    pub time: Option<i64>,
    pub session: Option<Tag>,
    pub kind: Kind,
    pub about: Option<EventId>,
    pub is_telemetry: bool,
    trigger: Option<Trigger>,
    made_by: Option<MadeBy>,
    governance: Option<Governance>,
    pub uses: Vec<EventId>,
}

/// What must be known about an event in order to link to it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Located {
    pub agent: Tag,
    pub kind: Kind,
    pub record: Digest,
    pub retracted: bool,
}

fn damaged() -> StoreError {
    StoreError::DamagedIndex("the index of HALO events".into())
}

impl Indexed {
    pub fn outline<'a>(&'a self, session: &'a str, retracted: bool) -> Outline<'a> {
        let Self { id, time, kind, about, trigger, made_by, governance, .. } = *self;
        Outline { id, time, session, kind, uses: &self.uses, trigger, about, made_by, governance, retracted }
    }

    fn encode(&self) -> Vec<u8> {
        let words = [
            self.kind.code() | if self.is_telemetry { TELEMETRY } else { 0 },
            optional_code(self.trigger),
            optional_code(self.made_by),
            optional_code(self.governance),
        ];
        let fixed = [
            self.seq,
            self.ordinal,
            self.retracted_at.unwrap_or(0),
            self.time.unwrap_or(NO_TIME).cast_unsigned(),
            self.session.map_or(0, |session| session.0),
            self.about.map_or(0, EventId::number),
        ];
        let numbers = fixed.into_iter().chain(self.uses.iter().map(|used| used.number()));
        words.into_iter().chain(numbers.flat_map(u64::to_be_bytes)).collect()
    }

    fn decode(id: u64, row: &[u8]) -> Result<Self, StoreError> {
        let read = || {
            let (&[kind, trigger, made_by, governance], rest) = row.split_first_chunk()?;
            let (fixed, uses) = rest.as_chunks().0.split_first_chunk()?;
            let [seq, ordinal, retracted_at, time, session, about] = fixed.map(u64::from_be_bytes);
            Some(Self {
                id: EventId::new(id)?,
                seq,
                ordinal,
                retracted_at: Some(retracted_at).filter(|seq| *seq != 0),
                time: Some(time.cast_signed()).filter(|time| *time != NO_TIME),
                session: (session != 0).then_some(Tag(session)),
                kind: Kind::from_code(kind & !TELEMETRY)?,
                is_telemetry: kind & TELEMETRY != 0,
                about: EventId::new(about),
                trigger: Trigger::from_code(trigger),
                made_by: MadeBy::from_code(made_by),
                governance: Governance::from_code(governance),
                uses: uses.iter().map(|used| EventId::new(u64::from_be_bytes(*used))).collect::<Option<_>>()?,
            })
        };
        read().ok_or_else(damaged)
    }

    fn from_row(row: Result<Row, StoreError>) -> Result<Self> {
        Ok(row.and_then(|row| Self::decode(row.last_number(), &row.value))?)
    }

    pub fn get(log: &Reader<'_>, agent: Tag, id: u64) -> Result<Self> {
        Ok(Self::decode(id, &log.get(&agent.events().number(id))?.ok_or_else(damaged)?)?)
    }

    /// An agent's events, oldest first.
    pub fn all<'a>(log: &Reader<'a>, agent: Tag) -> impl Iterator<Item = Result<Self>> + use<'a> {
        log.scan(&agent.events()).map(Self::from_row)
    }

    pub fn last(log: &Reader<'_>, agent: Tag) -> Result<Option<Self>> {
        log.last(&agent.events()).transpose().map(Self::from_row).transpose()
    }

    /// Returns the events with ids up to `newest`, newest first: all, or those of an agent, or of one of its sessions.
    pub fn backwards<'a>(
        log: Reader<'a>,
        within: Option<(Tag, Option<Tag>)>,
        newest: u64,
    ) -> Box<dyn Iterator<Item = Result<Self>> + 'a> {
        let rows = |prefix: Key| log.scan_from(&prefix, &prefix.clone().number(newest), Order::Descending);
        match within {
            Some((agent, None)) => Box::new(rows(agent.events()).map(Self::from_row)),
            Some((agent, Some(session))) => Box::new(
                rows(SESSIONS.key().number(session.0)).map(move |row| Self::get(&log, agent, row?.last_number())),
            ),
            None => Box::new(rows(IDS.key()).map(move |row| {
                let row = row?;
                Self::get(&log, Located::decode(&row.value)?.agent, row.last_number())
            })),
        }
    }

    fn save(&self, log: &Writer<'_>, agent: Tag, record: Digest) -> Result<()> {
        let flags = [self.kind.code(), u8::from(self.retracted_at.is_some())];
        let located = [&flags[..], &agent.0.to_be_bytes(), record.as_bytes()].concat();
        log.put(&IDS.key().number(self.id.number()), &located)?;
        Ok(log.put(&agent.events().number(self.id.number()), &self.encode())?)
    }
}

impl Located {
    pub fn get(log: &Reader<'_>, id: EventId) -> Result<Option<Self>> {
        Ok(log.get(&IDS.key().number(id.number()))?.map(|row| Self::decode(&row)).transpose()?)
    }

    fn decode(row: &[u8]) -> Result<Self, StoreError> {
        let read = || {
            let (&[kind, retracted], rest) = row.split_first_chunk()?;
            let (agent, record) = rest.split_first_chunk()?;
            let agent = Tag(u64::from_be_bytes(*agent));
            let record = Digest::from_slice(record)?;
            Some(Self { agent, kind: Kind::from_code(kind)?, record, retracted: retracted != 0 })
        };
        read().ok_or_else(damaged)
    }
}

/// The number of the highest id that is in use or reserved; 0 if there is none.
pub(super) fn highest_id(log: &Reader<'_>) -> Result<u64> {
    Ok(highest_stored_id(log)?.max(Reserved::read(log)?.highest()))
}

pub(super) fn highest_stored_id(log: &Reader<'_>) -> Result<u64> {
    Ok(log.last(&IDS.key())?.map_or(0, |row| row.last_number()))
}

/// Every agent that has events, in no useful order.
pub(super) fn agents<'a>(log: &Reader<'a>) -> impl Iterator<Item = Result<(Tag, String)>> + use<'a> {
    log.scan(&AGENTS.key()).map(|row| {
        let row = row?;
        Ok((Tag(row.last_number()), serde_json::from_slice(&row.value).map_err(|_| damaged())?))
    })
}

/// Whether any event has this session.
pub(super) fn has_session(log: &Reader<'_>, session: Tag) -> Result<bool> {
    Ok(log.last(&SESSIONS.key().number(session.0))?.is_some())
}

pub(super) fn first_with_key(log: &Reader<'_>, key: Digest) -> Result<Option<EventId>> {
    Ok(log.get_json(&RETRY_KEYS.key().digest(key))?)
}

impl Node {
    pub(crate) fn index_halo(&self, log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
        if record.own_type() == Some(sealed::RETRACTION) {
            return index_retraction(log, record);
        }
        let Some(statement) = Statement::of(record.own_header()) else { return Ok(()) };
        let agent = Tag::from(statement.agent);
        let id = statement.id;
        let last = Indexed::last(log, agent)?;
        let event = Indexed {
            id,
            seq: record.seq,
            ordinal: last.as_ref().map_or(1, |last| last.ordinal + 1),
            retracted_at: None,
            time: record::time_of(record, private),
            session: statement.session.map(Tag::from),
            kind: statement.kind,
            about: statement.about.flatten().map(|act| act.id),
            is_telemetry: statement.telemetry,
            trigger: statement.trigger,
            made_by: statement.made_by,
            governance: statement.governance,
            uses: statement.uses.iter().map(|used| used.id).collect(),
        };
        event.save(log, agent, record.id)?;
        // An import can append an event after one with a higher id, which was logged while the import ran.
        if let Some(last) = last.filter(|last| last.id > id) {
            log.put(&agent.events().number(last.id.number()), &Indexed { ordinal: event.ordinal, ..last }.encode())?;
        }
        if let Some(session) = event.session {
            log.put(&SESSIONS.key().number(session.0).number(id.number()), &[])?;
        }
        let is_named = |name: &&str| event.ordinal == 1 && self.agent_commitment(name) == statement.agent;
        if let Some(name) = private.0[AGENT].as_str().filter(is_named) {
            log.put_json(&AGENTS.key().number(agent.0), &name)?;
        }
        if let Some(key) = private.0[record::ONCE].as_digest() {
            log.put_json(&RETRY_KEYS.key().digest(key), &id)?;
        }
        keys::index(log, id, private)
    }
}

fn index_retraction(log: &Writer<'_>, record: &Record) -> Result<()> {
    let Some(id) = record.own_header()["statement"]["id"].parsed::<EventId>() else { return Ok(()) };
    let Some(located) = Located::get(log, id)? else { return Ok(()) };
    let event = Indexed::get(log, located.agent, id.number())?;
    Indexed { retracted_at: Some(record.seq), ..event }.save(log, located.agent, located.record)
}
