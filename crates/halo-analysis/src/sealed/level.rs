//! Recomputing a level from records that are proved to be in one log.

use std::collections::HashMap;

use hindlog_evidence_layer::INLINE_HEADER;
use hindlog_wire::Digest;
use hindlog_wire::json::{Object, Value};

use super::event::commitment;
use super::{ProofError, Statement, level_definition};
use crate::text::joined;
use crate::{Analysis, EventId, Level, Path, Scope, Trace};

/// A record whose inclusion in a log has been verified, by [`ProofFile`](super::ProofFile) or by the caller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proven {
    /// The record's position in the log, counted from 1.
    pub position: u64,
    /// The record's capsule id, which is the log entry that was proved.
    pub id: Digest,
    /// The capsule that has that id.
    pub capsule: Value,
}

/// A level that was recomputed from proven records, and that equals the claimed level.
///
/// It does not show that the events or the session boundaries are true, or that no event was retracted later.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VerifiedLevel {
    /// The name of the agent whose events these are.
    pub agent: String,
    /// The level that the events give.
    pub level: Level,
    /// The ids of all events in the proof, in log order.
    pub events: Vec<EventId>,
    /// The ids of the events that were imported, and so sealed after the fact.
    pub imported: Vec<EventId>,
    /// The ids of the events that were derived from telemetry.
    pub telemetry: Vec<EventId>,
    /// The first path that meets each condition from L1 up to `level`. If `level` is L0, the first event alone.
    pub paths: Vec<(Level, Path)>,
}

impl VerifiedLevel {
    /// Returns the paths as one line, such as `L1 e1→e2, L2 e1→e2→e3`.
    pub fn describe_paths(&self) -> String {
        joined(self.paths.iter().map(|(level, path)| format!("{level} {path}")), ", ")
    }
}

/// Runs [`Check::Events`](super::Check::Events) and [`Check::Level`](super::Check::Level).
///
/// `claim` holds the members `agent` and `level`, and `derivation` is the digest that the file or reply names. The
/// caller must have verified that all `records` are under one checkpoint.
pub fn verify_level(
    claim: &Object,
    derivation: Option<Digest>,
    records: &[Proven],
) -> Result<VerifiedLevel, ProofError> {
    let opening = claim["agent"].as_object().ok_or(ProofError::NoAgent)?;
    let agent = opening["value"].as_str().ok_or(ProofError::NoAgent)?.to_owned();
    if derivation != Some(level_definition(&agent)) {
        return Err(ProofError::OtherDerivation(agent));
    }
    let events = read_events(commitment(opening), records)?;
    let trace = build_trace(&events, records)?;
    let analysis = trace.analyse(&Scope::default());
    match analysis.level() {
        Some(level) if claim["level"].as_u64() == Some(level.number().into()) => Ok(VerifiedLevel {
            agent,
            level,
            events: events.iter().map(|event| event.id).collect(),
            imported: events.iter().filter(|event| event.imported).map(|event| event.id).collect(),
            telemetry: events.iter().filter(|event| event.telemetry).map(|event| event.id).collect(),
            paths: first_paths(&analysis, level),
        }),
        found => Err(ProofError::WrongLevel { agent, claimed: claim["level"].clone(), found }),
    }
}

fn read_events(agent: Digest, records: &[Proven]) -> Result<Vec<Statement>, ProofError> {
    if !records.is_sorted_by(|a, b| a.position < b.position) {
        return Err(ProofError::OutOfOrder);
    }
    let mut events = Vec::with_capacity(records.len());
    for record in records {
        let header = &record.capsule[INLINE_HEADER];
        let event = Statement::of(header).ok_or(ProofError::NotAnEvent(record.position))?;
        if event.agent != agent {
            return Err(ProofError::OtherAgent(event.id));
        }
        if header["seq"].as_u64() != Some(record.position) {
            return Err(ProofError::OtherLog(event.id));
        }
        events.push(event);
    }
    Ok(events)
}

fn build_trace(events: &[Statement], records: &[Proven]) -> Result<Trace, ProofError> {
    let record_of: HashMap<EventId, Digest> =
        events.iter().zip(records).map(|(event, record)| (event.id, record.id)).collect();
    let mut trace = Trace::default();
    for event in events {
        // The analysis follows links by event id. A signer could give two records the same event id, so each link to
        // an event of the proof must also name that event's record.
        for link in event.uses.iter().chain(event.about.iter().flatten()) {
            if record_of.get(&link.id).is_some_and(|record| link.record != Some(*record)) {
                return Err(ProofError::WrongLink { event: event.id, cited: link.id });
            }
        }
        trace.push(&event.to_event())?;
    }
    Ok(trace)
}

fn first_paths(analysis: &Analysis<'_>, level: Level) -> Vec<(Level, Path)> {
    let shown = level.min(Level::L1)..=level;
    let conditions = Level::ALL.into_iter().filter(|condition| shown.contains(condition));
    conditions.filter_map(|condition| Some((condition, analysis.explain(condition).into_iter().next()?))).collect()
}

#[cfg(test)]
mod tests {
    use hindlog_wire::object;

    use super::*;

    /// Verifies what a log's own signer could forge: arbitrary records, each of which really is in the log.
    fn check(edit: impl Fn(&mut Vec<(u64, String)>)) -> String {
        let opening = object! { "nonce" => "00", "value" => "a" };
        let event = |seq: u64, id: &str, rest: &str| {
            let body = format!(r#"{{"id":"{id}","agent":"{}",{rest}}}"#, commitment(&opening));
            (seq, format!(r#"{{"{INLINE_HEADER}":{{"record_type":"halo_event","seq":{seq},"statement":{body}}}}}"#))
        };
        let one = Digest::of("1");
        let two = Digest::of("2");
        let mut lines = vec![
            event(1, "e1", &format!(r#""kind":"remember","session":"{one}","uses":[]"#)),
            event(2, "e2", &format!(r#""kind":"recall","session":"{two}","uses":[{{"id":"e1","record":"{one}"}}]"#)),
        ];
        edit(&mut lines);
        let proven = |(position, line): &(u64, String)| {
            let capsule = hindlog_wire::json::parse(line.as_bytes()).unwrap();
            Proven { position: *position, id: Digest::of(position.to_string()), capsule }
        };
        let claim = object! { "agent" => opening.clone(), "level" => 1 };
        match verify_level(&claim, Some(level_definition("a")), &Vec::from_iter(lines.iter().map(proven))) {
            Ok(verified) => format!("{} ({}), by {}", verified.level, verified.level.name(), verified.describe_paths()),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn a_dishonest_signer_gains_nothing() {
        let replacing =
            |line: usize, from: &str, to: &str| check(|lines| lines[line].1 = lines[line].1.replace(from, to));
        let one = format!(r#""record":"{}""#, Digest::of("1"));
        let other = format!(r#""record":"{}""#, Digest::of("9"));
        assert_eq!(check(|_| {}), "L1 (Retained state), by L1 e1→e2");
        assert_eq!(check(|lines| lines.reverse()), "the records are not in the log's order");
        assert_eq!(replacing(1, &one, &other), "e2 links to another record than this e1");
        assert_eq!(replacing(1, r#""seq":2"#, r#""seq":7"#), "e2 was sealed in another log");
        assert_eq!(replacing(0, "halo_event", "action"), "the record at position 1 is no HALO event");
        assert_eq!(replacing(0, "[]", r#"[{"id":"e3"}]"#), "e1 cites e3, which does not come before it");
        assert_eq!(replacing(0, "remember", "observe"), "it claims level 1, and they give L0");
    }
}
