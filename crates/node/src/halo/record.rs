//! Seals an event, and reads it back with its private values. `hindlog_halo_analysis::sealed` defines the record.

use hindlog_capsule::ActionType;
use hindlog_evidence_layer::{Description, EpistemicType, Link};
use hindlog_halo_analysis::sealed::{AgentOpening, EVENT, SUMMARY, Statement, TARGET};
use hindlog_halo_analysis::{Event, EventId, format_ts};
use hindlog_store::Record;
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, Timestamp};

use crate::actions::{AGENT, SESSION};
use crate::backfill::ImportRun;
use crate::private::Private;
use crate::sealing::Sealer;
use crate::{Error, Node, Result};

/// The names of private values that are plain text, and cannot be erased.
const CLIENT: &str = "client";
pub(super) const TS: &str = "ts";
/// The private value that holds the keyed hash of a retry key.
pub(super) const ONCE: &str = "halo_once";
/// The `type` of an imported event's `source_ref`.
const SOURCE_TYPE: &str = "x-hindlog-halo-event";
/// Stands for text that was erased.
pub(super) const ERASED: &str = "(erased)";

/// Who says when an event happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Timing<'a> {
    /// The store's clock.
    Store,
    /// The caller, in `ts`.
    Claimed,
    /// The ledger or trace that the event was imported from.
    Imported(&'a ImportRun),
}

/// An event that has passed its checks, with what its record holds besides.
pub(super) struct Checked<'a> {
    pub event: &'a Event,
    pub timing: Timing<'a>,
    pub is_telemetry: bool,
    /// The record of each event that the event links to.
    pub record_of: &'a dyn Fn(EventId) -> Option<Digest>,
    /// Other records that the event cites.
    pub cites: &'a [Digest],
    /// Commitments to payloads, by member, whose nonces are in `private`.
    pub digests: &'a [(&'static str, Digest)],
    pub private: Private,
}

/// Returns the whole event as it was logged, from its record and its private values.
pub(super) fn open(statement: &Statement, record: &Record, private: &Private) -> Event {
    let plain = |name| private.0[name].parsed().unwrap_or_default();
    let kept = |name| {
        record.own_header()["statement"].get(name)?;
        Some(private.kept(name).parsed().unwrap_or_else(|| ERASED.into()))
    };
    Event {
        ts: private.0[TS].parsed().unwrap_or_else(|| format_ts(record.time.unix())),
        agent: plain(AGENT),
        session: plain(SESSION),
        summary: kept(SUMMARY).unwrap_or_default(),
        target: kept(TARGET),
        client: plain(CLIENT),
        ..statement.to_event()
    }
}

/// When the event of `record` happened, in Unix seconds. An imported trace may not say.
pub(super) fn time_of(record: &Record, private: &Private) -> Option<i64> {
    private.0[TS].as_str().map_or(Some(record.time.unix()), hindlog_halo_analysis::parse_ts)
}

impl Node {
    /// Returns the opening of an agent's commitment. The nonce is keyed, so equal names give equal commitments, and opening one
    /// agent's says nothing about another's.
    pub(super) fn agent_opening<'a>(&self, agent: &'a str) -> AgentOpening<'a> {
        AgentOpening { nonce: self.keyed("halo agent", agent), name: agent }
    }

    pub(crate) fn agent_commitment(&self, agent: &str) -> Digest {
        self.agent_opening(agent).commitment()
    }

    /// A commitment to text that belongs to one agent, such as a session label.
    pub(super) fn keyed_for(&self, purpose: &str, agent: Digest, text: &str) -> Digest {
        self.keyed(purpose, &format!("{agent}{text}"))
    }

    pub(super) fn session_commitment(&self, agent: Digest, session: &str) -> Option<Digest> {
        (!session.is_empty()).then(|| self.keyed_for("halo session", agent, session))
    }

    pub(super) fn seal_event(&self, log: &mut Sealer<'_, '_>, agent: Digest, checked: Checked<'_>) -> Result<Record> {
        let Checked { event, timing, is_telemetry, record_of, cites, digests, mut private } = checked;
        let session = self.session_commitment(agent, &event.session);
        let statement = Statement {
            imported: matches!(timing, Timing::Imported(_)),
            telemetry: is_telemetry,
            ..Statement::new(event, agent, session, record_of)
        };
        let mut body = statement.to_object();
        for (name, text) in [(SUMMARY, Some(&event.summary)), (TARGET, event.target.as_ref())] {
            body.insert_some(name, text.map(|text| private.commit(name, text.into(), true)).transpose()?);
        }
        for (name, text) in [(AGENT, &event.agent), (SESSION, &event.session), (CLIENT, &event.client)] {
            private.0.insert_some(name, Some(text).filter(|text| !text.is_empty()));
        }
        let mut about = Description::new(EVENT, EpistemicType::ProducerClaim)
            .with_statement(body)
            .with_links(cites.iter().copied().map(Link::cites));
        let mut capsule = log.capsule(EVENT, ActionType::Fyi)?;
        if timing != Timing::Store {
            private.0.insert(TS, &event.ts);
            let claim = event.outline().map_err(Error::invalid)?.time.map(Timestamp::from_unix).transpose();
            about.event_time_claim = claim.map_err(Error::invalid)?.map(Timestamp::floor_minute);
        }
        // The source holds the event's text, so it is salted with the summary's nonce, which an erasure removes.
        if let Timing::Imported(run) = timing
            && let Some(source) = private.recommit(SUMMARY, &Value::from_typed(event).map_err(Error::invalid)?)?
        {
            capsule = capsule.backfilled(run.backfill(SOURCE_TYPE, source, about.event_time_claim, log.now));
        }
        for (member, digest) in digests {
            capsule = capsule.attest(member, *digest);
        }
        log.seal(capsule, about, &private)
    }
}
