//! Plays the history suite's `counts-and-rule` cases through a [`Node`] on a real, temporary store.
//!
//! A case lists unsigned records with made-up ids, which a store would never take. So each judged record is sealed,
//! each ask goes through [`Node::ask_verdict`], and each verdict is signed with a key made for its referee and then
//! delivered. The real ids in the answer are translated back to the case's.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

use hindlog::history::conformance::{Player, ScriptedHost, play};
use hindlog::history::{Counts, Outcome as RuleOutcome, Period, Rule, Ruling, Subject, Verdict};
use hindlog::{Action, Error, HostSetting, Init, Location, Name, Node};
use hindlog_capsule::{ActionType, Builder, Producer};
use hindlog_conformance::{Case, CaseError, CaseResult, Input, Names, Outcome, Part};
use hindlog_wire::{Digest, SigningKey, Timestamp, json as strict};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

/// The suite and the kind whose cases can be played.
pub const SUITE: &str = "history";
pub const KIND: &str = "counts-and-rule";

/// The cases in which a store differs on purpose from the plugin that the cases describe.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Departures {
    departures: Vec<Departure>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Departure {
    names: Names,
    why: String,
    /// The parts of the answer that must still agree. Without any, the case is skipped.
    #[serde(default)]
    compare: Vec<Part>,
}

impl Departures {
    pub fn built_in() -> Result<Self, toml::de::Error> {
        toml::from_str(include_str!("../../fixtures/history/on-store.toml"))
    }

    /// Plays `case`. A listed departure that no longer occurs is a failure, so that the list cannot hide a case.
    pub fn run(&self, case: &Case) -> CaseResult {
        let output = play(&case.input, |host| StorePlayer::new(&case.input, host));
        let whole = CaseResult::of(SUITE, case, |_, _| output.clone());
        let Some(Departure { why, compare, .. }) = self.departures.iter().find(|each| each.names.contains(&case.name))
        else {
            return whole;
        };
        if whole.outcome == Outcome::Passed {
            return CaseResult::new(SUITE, case, Outcome::Failed("it is listed as a departure, but it agrees".into()));
        }
        if compare.is_empty() {
            return CaseResult::new(SUITE, case, Outcome::Skipped(why.clone()));
        }
        let narrowed = Case { why: Some(why.clone()), compare: compare.clone(), ..case.clone() };
        CaseResult::of(SUITE, &narrowed, |_, _| output)
    }
}

struct StorePlayer<'a> {
    node: Node,
    clock: Arc<Mutex<Timestamp>>,
    /// The case's verdicts that have yet to arrive. An ask in a case names no peers, so it takes them from these.
    awaited: VecDeque<Cited<'a>>,
    /// The sealed record that stands for each judged record of the case.
    records: HashMap<String, Digest>,
    /// The verdicts that the store has taken, each with its id in the case.
    verdicts: Vec<(Verdict, Digest)>,
    _folder: TempDir,
}

/// A record's statement that the node received or issued a verdict.
struct Cited<'a> {
    facts: &'a Value,
    is_issued: bool,
}

impl<'a> Cited<'a> {
    fn in_record(record: &'a Value) -> Option<Self> {
        let sections = &record["model_attestation"]["compute_attestation"];
        let received = sections.get("adjudication_received").map(|facts| Self { facts, is_issued: false });
        received.or_else(|| sections.get("adjudication_issued").map(|facts| Self { facts, is_issued: true }))
    }

    /// Whether this is the verdict of `referee` on these two records.
    fn answers(&self, referee: &str, records: [&str; 2]) -> bool {
        let halves = self.halves();
        let is_judged = |record: &&str| halves.iter().any(|(judged, _)| judged == record);
        self.facts["referee_node_id"] == referee && records.iter().all(is_judged)
    }

    /// Returns each judged record with its peer. There are none unless the statement names two of each.
    fn halves(&self) -> Vec<(&'a str, &'a str)> {
        let records = self.facts.field::<[&str; 2]>("halves").into_iter().flatten();
        records.zip(self.facts.field::<[&str; 2]>("half_node_ids").into_iter().flatten()).collect()
    }
}

impl<'a> StorePlayer<'a> {
    fn new(input: &'a Value, host: ScriptedHost) -> Result<Self, CaseError> {
        if !input.field::<Vec<Digest>>("cited")?.is_empty() {
            return Err(CaseError::Skip("a store spends verdicts only by sealing a block".into()));
        }
        let steps = input["steps"].as_array().into_iter().flatten();
        let records = steps.flat_map(|step| step["add_records"].as_array().into_iter().flatten());
        let awaited: VecDeque<_> = records.filter_map(Cited::in_record).collect();
        // The node is the referee of the verdicts that it issues.
        let issuer =
            awaited.iter().find(|cited| cited.is_issued).and_then(|cited| cited.facts["referee_node_id"].as_str());
        let name: Name = issuer.unwrap_or("node-under-test").parse()?;

        let folder = tempfile::tempdir()?;
        let location = Location { store: folder.path().join("store"), state: folder.path().join("state") };
        let init = Init { key: Some(key_of(&name)), name: Some(name), ..Init::default() };
        let clock = Arc::new(Mutex::new(input["steps"][0].field("now")?));
        let shared_clock = Arc::clone(&clock);
        let host_name: Name = "scripted".parse()?;
        let node = Node::init(&location, init)?
            .with_clock(move || *shared_clock.lock().unwrap_or_else(PoisonError::into_inner))
            .with_host(host_name.clone(), host);
        node.set_host(HostSetting::Embedded(host_name))?;
        Ok(Self { node, clock, awaited, records: HashMap::new(), verdicts: Vec::new(), _folder: folder })
    }

    fn set_clock(&self, time: Timestamp) {
        *self.clock.lock().unwrap_or_else(PoisonError::into_inner) = time;
    }

    /// Returns the subjects for records of the case, and seals a record the first time that it is named.
    fn subjects(&mut self, halves: Vec<(&str, &str)>) -> Result<Vec<Subject>, CaseError> {
        let mut subjects = Vec::new();
        for (record, peer) in halves {
            let record = match self.records.entry(record.into()) {
                Entry::Occupied(sealed) => *sealed.get(),
                Entry::Vacant(place) => *place.insert(self.node.record(Action::new("chat".parse()?))?.id),
            };
            subjects.push(Subject { peer: peer.into(), record });
        }
        Ok(subjects)
    }

    /// Puts a referee's key on file, unless the referee is this node or a known peer in another spelling.
    fn trust(&self, referee: &Name) -> Result<(), CaseError> {
        if *referee != self.node.settings().name {
            unless_refused(self.node.peers().add(referee, key_of(referee).public(), None))?;
        }
        Ok(())
    }

    /// Signs what `cited` says, well formed or not, as its referee would, and delivers it.
    fn deliver(
        &mut self,
        cited: &Cited<'_>,
        referee: &Name,
        subjects: &[Subject],
        id: Digest,
    ) -> Result<Option<Verdict>, CaseError> {
        let facts = cited.facts;
        let mut section =
            json!({ "referee_node_id": referee, "verdict": facts["verdict"], "model_hash": facts["model_hash"] });
        for (half, subject) in ["a", "b"].into_iter().zip(subjects) {
            section[format!("half_{half}_capsule_id")] = json!(subject.record);
            section[format!("half_{half}_node_id")] = json!(subject.peer);
        }
        let producer = Producer { operator: referee.to_string(), developer: "conformance".into() };
        // With a fixed time and the case's id as its name, a verdict that the case repeats is the same capsule.
        let builder = Builder::new(&producer, &id.to_string(), ActionType::Fyi, Timestamp::EPOCH);
        let signed = builder.attest("adjudication", strict::Value::from_typed(&section)?).sign(&key_of(referee))?;
        let Ok(verdict) = Verdict::check(signed.into_parts().0.value().clone()) else { return Ok(None) };
        self.trust(referee)?;
        let Some(verdict) = unless_refused(self.node.check_delivery(verdict.delivery()))? else { return Ok(None) };
        self.node.receive_verdicts(std::slice::from_ref(&verdict))?;
        Ok(Some(verdict))
    }

    /// Has the node ask itself, and rule as `cited` says.
    fn issue(&self, cited: &Cited<'_>, referee: &Name, subjects: &[Subject]) -> Result<Verdict, CaseError> {
        let model: Option<Name> = cited.facts.field("model_hash")?;
        let ask = self.node.ask_verdict(referee, subjects, model.as_ref())?;
        let judged = ask.ask().ask.subjects();
        Ok(self.node.issue_verdict(&ask, &Ruling::parse(cited.facts.field("verdict")?, judged)?)?.0)
    }
}

impl Player for StorePlayer<'_> {
    fn begin_step(&mut self, now: Timestamp) {
        self.set_clock(now);
    }

    fn add_ask(&mut self, ask: &Value) -> Result<(), CaseError> {
        // The node has no call that takes an ask without a referee and two records.
        let (Ok(referee), Ok(halves)) = (ask.field::<Name>("referee"), ask.field::<[&str; 2]>("halves")) else {
            return Ok(());
        };
        let answer = self.awaited.iter().find(|cited| cited.answers(&referee, halves));
        let named = answer.map_or(vec![(halves[0], "first-peer"), (halves[1], "second-peer")], Cited::halves);
        let subjects = self.subjects(named)?;
        self.trust(&referee)?;
        unless_refused(self.node.ask_verdict(&referee, &subjects, None)).map(drop)
    }

    fn add_record(&mut self, record: &Value) -> Result<(), CaseError> {
        let Some(cited) = Cited::in_record(record) else { return Ok(()) };
        self.awaited.pop_front();
        // No signed verdict lacks an id or a referee.
        let (Ok(id), Ok(referee)) = (cited.facts.field("verdict_capsule_id"), cited.facts.field("referee_node_id"))
        else {
            return Ok(());
        };
        let Ok(time) = cited.facts.field(if cited.is_issued { "issued_at" } else { "received_at" }) else {
            return Err(CaseError::Skip("a store dates a verdict by its own clock, so no time is unreadable".into()));
        };
        self.set_clock(time);
        let subjects = self.subjects(cited.halves())?;
        let taken = if cited.is_issued {
            Some(self.issue(&cited, &referee, &subjects)?)
        } else {
            self.deliver(&cited, &referee, &subjects, id)?
        };
        self.verdicts.extend(taken.map(|verdict| (verdict, id)));
        Ok(())
    }

    /// A case runs the rule once a step, and a store after each verdict. So the rule is off while verdicts arrive, and
    /// they are then delivered again, which seals nothing and runs the rule as any delivery does.
    fn evaluate(&mut self, rule: Option<&Rule>, now: Timestamp) -> Result<(Counts, Vec<RuleOutcome>), CaseError> {
        self.set_clock(now);
        let counts = self.node.counts(None, Period::default())?;
        self.node.catch_up()?;
        self.node.set_rule(rule)?;
        let verdicts: Vec<_> = self.verdicts.iter().map(|(verdict, _)| verdict.clone()).collect();
        let taken = self.node.receive_verdicts(&verdicts)?;
        self.node.set_rule(None)?;
        Ok((counts, taken.into_iter().flat_map(|taken| taken.outcomes).map(|acted| acted.outcome).collect()))
    }

    fn id_in_case(&self, id: Digest) -> Digest {
        self.verdicts.iter().find(|(verdict, _)| verdict.facts().verdict_id == id).map_or(id, |(_, in_case)| *in_case)
    }
}

fn key_of(name: &str) -> SigningKey {
    SigningKey::from_seed(*Digest::of(name).as_bytes())
}

/// Turns the node's refusal of its input into `None`. A failure of the store stays an error.
fn unless_refused<T>(result: hindlog::Result<T>) -> Result<Option<T>, CaseError> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Error::Invalid(_) | Error::Refused(_)) => Ok(None),
        Err(error) => Err(error.into()),
    }
}
