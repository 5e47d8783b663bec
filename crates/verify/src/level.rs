//! A proof of a HALO level: a few events under one checkpoint, from which the level is computed again.

use std::collections::HashMap;

use hindlog_evidence_layer::INLINE_HEADER;
use hindlog_evidence_request::{self as request, DerivationId, Envelope, Evidence, Trust, Verdict};
use hindlog_halo_analysis::{Analysis, Cell, EventId, Level, Scope, Trace};
use hindlog_local_log::{Checkpoint, InclusionPath};
use hindlog_wire::json::{self, Object, Value};
use hindlog_wire::{Digest, hex, object};

use super::{Head, Options, Status, VerifyReport, checkpoint};
use crate::Cause;
use crate::node::halo_record::{Statement, commitment};
use crate::words::count;

/// The name of the derivation, and of its file form.
pub(crate) const LEVEL_PROOF: &str = "halo_level/1";
pub(crate) const MAX_EVENTS: usize = 10_000;
const FILE_MEMBERS: [&str; 6] = ["agent", "checkpoint", "derivation", "events", "level", "proof"];

/// The digest that names the derivation of one agent's level, in a grant or a request.
pub fn level_definition(agent: &str) -> Digest {
    let reveals: Value = ["agent", "level", "records"].into_iter().collect();
    let agent = hindlog_halo_analysis::trim(agent);
    let definition =
        object! { "name" => LEVEL_PROOF, "agent" => agent, "subject" => "checkpoints", "reveals" => reveals };
    Digest::of(definition.to_string())
}

/// A capsule that is proved to be in the log.
struct Proven {
    /// From 1.
    position: u64,
    id: Digest,
    capsule: Value,
}

pub(super) fn is_proof(file: &Value) -> bool {
    file["proof"] == LEVEL_PROOF
}

pub(super) fn file(file: &Value, options: &Options, earlier: Option<&Head>) -> VerifyReport {
    let mut report = start();
    match read_file(file) {
        Ok((claim, anchor, records)) => {
            let (events, leaves) = (count(records.len(), "record"), anchor.size().leaves());
            let detail = format!("{events} proved to be among {leaves} leaves of {:?}", anchor.log_id());
            report.check("inclusion", Status::Passed, detail);
            recompute(&mut report, claim, claim["derivation"].as_digest(), &records);
            report.fact("anchor", anchor.digest());
            checkpoint::conclude(&mut report, vec![anchor.into()], options, earlier);
        }
        Err(cause) => report.check("inclusion", Status::Failed, cause.to_string()),
    }
    report
}

pub(super) fn start() -> VerifyReport {
    let does_not_show = "that the events or the session boundaries are true, or that no event was retracted later";
    VerifyReport::new("level proof", does_not_show)
}

/// The derivation that a reply answers, if that is the level of the agent whom its artifact names.
pub(super) fn answered_by(envelope: &Envelope) -> Option<Digest> {
    let Some(&DerivationId::Definition(id)) = envelope.derivation() else { return None };
    let artifact = json::parse(envelope.artifact()).ok()?;
    (level_definition(artifact["agent"]["value"].as_str()?) == id).then_some(id)
}

/// The general checks leave a derivation unchecked. A level's records are checked here, as any others are.
pub(crate) fn with_proven_records(mut checked: request::Report, trust: &Trust) -> request::Report {
    checked.verdict = match checked.verdict {
        Verdict::Unchecked(envelope, _) if answered_by(&envelope).is_some() => {
            envelope.proven_records(trust).map_or_else(Verdict::Failed, |evidence| Verdict::Verified(evidence.into()))
        }
        verdict => verdict,
    };
    checked
}

/// Computes again the level that a reply claims, if it is a level's.
pub(super) fn recompute_reply(report: &mut VerifyReport, evidence: &Evidence) {
    let Some(derivation) = answered_by(evidence.envelope()) else { return };
    let records = evidence.records().iter().map(|record| Proven {
        position: record.leaf_index + 1,
        id: record.digest,
        capsule: json::parse(&record.body).unwrap_or_default(),
    });
    recompute(report, evidence.members(), Some(derivation), &records.collect::<Vec<_>>());
    if !report.ok() {
        report.fact("state", request::State::ArtifactVerificationFailed);
    }
}

fn read_file(file: &Value) -> Result<(&Object, Checkpoint, Vec<Proven>), Cause> {
    let members = file.as_object().filter(|members| members.names().eq(FILE_MEMBERS));
    let members = members.ok_or_else(|| format!("a proof has exactly the members {}", FILE_MEMBERS.join(", ")))?;
    let bytes = |text: &Value| hex::decode(text.as_str().unwrap_or_default()).unwrap_or_default();
    let anchor =
        Checkpoint::verify(&bytes(&file["checkpoint"]), None).map_err(|error| format!("its checkpoint: {error}"))?;
    let entries = file["events"].as_array().filter(|entries| entries.len() <= MAX_EVENTS);
    let entries = entries.ok_or_else(|| format!("`events` must be an array of at most {MAX_EVENTS}"))?;
    let prove = |entry: &Value| {
        let id = entry.as_object().filter(|entry| entry.len() == 2)?["record"].as_object()?.digest().ok()?;
        let leaf = InclusionPath::from_cbor(&bytes(&entry["inclusion"])).ok()?.verify(anchor.state(), &id).ok()?;
        Some(Proven { position: leaf + 1, id, capsule: entry["record"].clone() })
    };
    let unproved = |number| format!("record {number} of the file is not proved to be under the checkpoint");
    let records = (1..).zip(entries).map(|(number, entry)| prove(entry).ok_or_else(|| unproved(number)));
    let records = records.collect::<Result<_, _>>()?;
    Ok((members, anchor, records))
}

/// Holds the claimed agent and level against the records, which are proved to be in one log.
fn recompute(report: &mut VerifyReport, claim: &Object, derivation: Option<Digest>, records: &[Proven]) {
    let read = open_agent(claim, derivation).and_then(|(name, agent)| Ok((name, events_of(agent, records)?)));
    let (agent, (events, trace)) = match read {
        Ok(read) => read,
        Err(cause) => return report.check("events", Status::Failed, cause.to_string()),
    };
    report.check("events", Status::Passed, format!("all are events of {agent:?}, and their links point backwards"));
    let analysis = trace.analyse(&Scope::default());
    let Some(level) = analysis.level().filter(|level| claim["level"].as_u64() == Some(level.number().into())) else {
        let found = analysis.level().map_or("no level".into(), |level| level.to_string());
        return report.check(
            "level",
            Status::Failed,
            format!("it claims level {}, and they give {found}", claim["level"]),
        );
    };
    report.check("level", Status::Passed, format!("{level} ({}), by {}", level.name(), paths(&analysis, level)));
    let imported: Vec<_> = events.iter().filter(|event| event.imported).map(|event| event.id.to_string()).collect();
    if !imported.is_empty() {
        let detail = format!("{}: imported, so sealed after the fact and not as it happened", imported.join(", "));
        report.check("imported", Status::NotChecked, detail);
    }
    report.fact("agent", agent);
    report.fact("level", level);
    report.fact("events", Vec::from_iter(events.iter().map(|event| event.id)));
    report.fact("imported", imported);
}

fn open_agent(claim: &Object, derivation: Option<Digest>) -> Result<(&str, Digest), Cause> {
    let (opening, name) =
        claim["agent"].as_object().zip(claim["agent"]["value"].as_str()).ok_or("it names no agent")?;
    if derivation != Some(level_definition(name)) {
        return Err(format!("its derivation is not {LEVEL_PROOF} for {name:?}").into());
    }
    Ok((name, commitment(opening)))
}

fn events_of(agent: Digest, records: &[Proven]) -> Result<(Vec<Statement>, Trace), Cause> {
    if !records.is_sorted_by(|a, b| a.position < b.position) {
        return Err("the records are not in the log's order".into());
    }
    let read = |record: &Proven| {
        let (header, position) = (&record.capsule[INLINE_HEADER], record.position);
        match Statement::of(header) {
            None => Err(format!("the record at position {position} is no HALO event")),
            Some(event) if event.agent != agent => Err(format!("{} is not that agent's event", event.id)),
            Some(event) if header["seq"].as_u64() != Some(position) => {
                Err(format!("{} was sealed in another log", event.id))
            }
            Some(event) => Ok(event),
        }
    };
    let events: Vec<Statement> = records.iter().map(read).collect::<Result<_, _>>()?;
    let record_of: HashMap<EventId, Digest> = events.iter().zip(records).map(|(event, r)| (event.id, r.id)).collect();
    let mut trace = Trace::default();
    for event in &events {
        // The trace follows ids, so each id that it can follow must stand for the record that the link names.
        let mut links = event.uses.iter().chain(event.about.iter().flatten());
        if let Some(link) = links.find(|link| record_of.get(&link.id).is_some_and(|id| link.record != Some(*id))) {
            return Err(format!("{} links to another record than this {}", event.id, link.id).into());
        }
        trace.push(&event.to_event())?;
    }
    Ok((events, trace))
}

/// The first path behind each condition above L0; the first event, for L0 itself.
fn paths(analysis: &Analysis<'_>, level: Level) -> String {
    let shown = Level::ALL.into_iter().filter(|each| *each <= level && (*each > Level::L0 || level == Level::L0));
    let path = |each| Some(format!("{each} {}", analysis.explain(Cell::Level(each)).first()?));
    shown.filter_map(path).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a log's own signer could forge: any records, each truly in its log.
    fn check(edit: impl Fn(&mut Vec<(u64, String)>)) -> String {
        let opening = object! { "nonce" => "00", "value" => "a" };
        let event = |seq: u64, id: &str, rest: &str| {
            let body = format!(r#"{{"id":"{id}","agent":"{}",{rest}}}"#, commitment(&opening));
            (seq, format!(r#"{{"{INLINE_HEADER}":{{"record_type":"halo_event","seq":{seq},"statement":{body}}}}}"#))
        };
        let (one, two) = (Digest::of("1"), Digest::of("2"));
        let mut lines = vec![
            event(1, "e1", &format!(r#""kind":"remember","session":"{one}","uses":[]"#)),
            event(2, "e2", &format!(r#""kind":"recall","session":"{two}","uses":[{{"id":"e1","record":"{one}"}}]"#)),
        ];
        edit(&mut lines);
        let proven = |(position, line): &(u64, String)| {
            let capsule = hindlog_wire::json::parse(line.as_bytes()).unwrap();
            Proven { position: *position, id: Digest::of(position.to_string()), capsule }
        };
        let (mut report, claim) = (VerifyReport::new("", ""), object! { "agent" => opening.clone(), "level" => 1 });
        recompute(&mut report, &claim, Some(level_definition("a")), &Vec::from_iter(lines.iter().map(proven)));
        report.checks.pop().unwrap().detail
    }

    #[test]
    fn a_dishonest_signer_gains_nothing() {
        let replacing =
            |line: usize, from: &str, to: &str| check(|lines| lines[line].1 = lines[line].1.replace(from, to));
        let (one, other) = (format!(r#""record":"{}""#, Digest::of("1")), format!(r#""record":"{}""#, Digest::of("9")));
        assert_eq!(check(|_| {}), "L1 (Retained state), by L1 e1→e2");
        assert_eq!(check(|lines| lines.reverse()), "the records are not in the log's order");
        assert_eq!(replacing(1, &one, &other), "e2 links to another record than this e1");
        assert_eq!(replacing(1, r#""seq":2"#, r#""seq":7"#), "e2 was sealed in another log");
        assert_eq!(replacing(0, "halo_event", "action"), "the record at position 1 is no HALO event");
        assert_eq!(replacing(0, "[]", r#"[{"id":"e3"}]"#), "e1 cites e3, which does not come before it");
        assert_eq!(replacing(0, "remember", "observe"), "it claims level 1, and they give L0");
    }
}
