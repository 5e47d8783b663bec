//! The recipient's checks (§6). They need no network and no clock.

use std::collections::BTreeSet;

use hindlog_wire::json::{self, Object, Value};
use hindlog_wire::{Digest, PublicKey};
use serde::Serialize;

use super::definition::texts;
use super::file::{TickPath, Ticks};
use super::step::has_entry_form;
use super::{Deal, DealState, Definition, HistoryFile, Mode, StepKind};
use crate::check::inclusion::ProfileCheckpoint;
use crate::{Exchange, MessageType, Profile, Property, Reply, Status, Statuses, Trust};

hindlog_wire::tokens! {
    /// One check of the History as a whole (§6.2). Each looks only at the envelopes that were accepted.
    HistoryProperty {
        /// The definition has exactly the level's members and values.
        DefinitionForm = "definition_form",
        /// Each envelope names the digest of the definition in hand.
        DefinitionBinding = "definition_binding",
        /// Each selected deal is answered once, and no other is.
        SelectionCoverage = "selection_coverage",
        /// One key signed all answers.
        SingleSigner = "single_signer",
        /// All answers have the same anchor.
        SingleAnchor = "single_anchor",
        /// Each artifact is canonical and holds only what the definition declares.
        ArtifactForm = "artifact_form",
        /// Each record is a completed or a failed step.
        RecordKinds = "record_kinds",
    }
}

impl HistoryProperty {
    /// Says in plain words what the check establishes if it passes.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::DefinitionForm => "the list of deals and its terms are well formed",
            Self::DefinitionBinding => "each answer was signed for this list of deals",
            Self::SelectionCoverage => "each selected deal is answered once, and no other is",
            Self::SingleSigner => "one key signed all answers",
            Self::SingleAnchor => "all answers name the same checkpoint",
            Self::ArtifactForm => "each answer holds only what the terms declare",
            Self::RecordKinds => "each record is a completed or a failed step",
        }
    }
}

/// The result of checking one exchange.
#[derive(Clone, Debug, Serialize)]
pub struct ExchangeCheck {
    /// The kind of message that the reply is. Only an envelope can be accepted.
    pub message_type: MessageType,
    /// The subject that the envelope names.
    pub subject: Value,
    /// The status of each of the interop profile's checks.
    pub properties: Statuses<Property>,
    /// Whether the exchange counts towards the History (§6.1).
    pub accepted: bool,
}

/// The verdict on a History.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "verdict", content = "deals")]
pub enum Acceptance {
    /// Every check passed under a trusted key. The deals are in the order of the selection.
    Accepted(Vec<Deal>),
    /// Nothing failed, but no key was trusted. Anyone can make such a file, so its deals are withheld.
    NoKeyTrusted,
    /// A check failed.
    NotAccepted,
}

/// The result of verifying a History. `Display` gives the report that §6.3 asks for, in its order.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// The verdict, which includes the deals if the History was accepted.
    #[serde(flatten)]
    pub acceptance: Acceptance,
    /// Who made the requests.
    pub mode: Mode,
    /// The recipient that the definition names. The caller must check that this is the party doing the verification.
    pub recipient: Option<String>,
    /// The keys that signed the accepted envelopes.
    pub holder_keys: BTreeSet<PublicKey>,
    /// The result for each exchange, in the file's order.
    pub exchanges: Vec<ExchangeCheck>,
    /// The status of each of the seven checks of the History as a whole.
    pub history_properties: Statuses<HistoryProperty>,
    /// The status of each stream's tick path, which proves that the anchor extends an earlier checkpoint of the
    /// holder's. These never affect the verdict.
    pub tick_paths: Vec<(String, Status)>,
}

/// An accepted envelope.
struct Answer {
    members: Object,
    /// The parsed artifact, or `Null` if its bytes are not canonical JSON. `Null` fails the `artifact_form` check.
    artifact: Value,
}

impl HistoryFile {
    /// Runs every check of §6 on the History.
    pub fn verify(&self, trust: &Trust, mode: Mode) -> Verification {
        let trust = &trust.clone().with_profiles(&[Profile::V0]);
        let (exchanges, answers): (Vec<_>, Vec<_>) = self.exchanges.iter().map(|one| check(one, trust)).unzip();
        let answers: Vec<Answer> = answers.into_iter().flatten().collect();
        let history_properties = history_properties(&self.definition, &answers);
        let passed =
            answers.len() == exchanges.len() && history_properties.iter().all(|(_, status)| status == Status::Pass);
        let deals: Option<Vec<Deal>> = answers.iter().map(|answer| Deal::from_artifact(&answer.artifact)).collect();
        let acceptance = match deals.filter(|_| passed) {
            None => Acceptance::NotAccepted,
            Some(_) if trust.responders().is_none() => Acceptance::NoKeyTrusted,
            Some(mut deals) => {
                deals.sort_by(|a, b| a.reference.cmp(&b.reference));
                Acceptance::Accepted(deals)
            }
        };
        Verification {
            acceptance,
            mode,
            recipient: self.definition["recipient"].parsed(),
            holder_keys: answers.iter().filter_map(|answer| answer.members["responder"].parsed()).collect(),
            exchanges,
            history_properties,
            tick_paths: self.ticks.as_ref().map(|ticks| tick_statuses(ticks, &answers, trust)).unwrap_or_default(),
        }
    }
}

impl Verification {
    /// Returns the number of selected deals in each state, or `None` unless the History was accepted. The counts are of
    /// deals, never of records.
    pub fn counts(&self) -> Option<Vec<(DealState, usize)>> {
        let Acceptance::Accepted(deals) = &self.acceptance else { return None };
        let count = |&state| (state, deals.iter().filter(|deal| deal.state == state).count());
        Some(DealState::ALL.iter().map(count).collect())
    }
}

fn check(exchange: &Exchange, trust: &Trust) -> (ExchangeCheck, Option<Answer>) {
    let reply = Reply::read(exchange.reply.bytes(), exchange.reply.encoding());
    let (properties, _) = reply.inspect(Some(&exchange.request_message()), trust);
    let message_type = reply.message_type();
    let accepted = message_type == MessageType::Envelope
        && properties.first_fault().is_none()
        && !reply.members.contains("verification")
        && properties.get(Property::AnchorInclusion) == Status::NotChecked;
    let result = ExchangeCheck { message_type, subject: reply.members["subject"].clone(), properties, accepted };
    let answer = reply.artifact.into_option().filter(|_| accepted).map(|bytes| {
        let exact = |value: &Value| value.canonical().is_ok_and(|text| text.as_bytes() == bytes);
        Answer { members: reply.members, artifact: json::parse(&bytes).ok().filter(exact).unwrap_or_default() }
    });
    (result, answer)
}

fn history_properties(definition: &Value, answers: &[Answer]) -> Statuses<HistoryProperty> {
    let id = definition.digest().ok();
    let reads: BTreeSet<&str> = texts(&definition["reads"]).chain(["digest", "leaf_index"]).collect();
    let each = |holds: &dyn Fn(&Answer) -> bool| answers.iter().all(holds);
    let binds = |answer: &Answer| id.is_some() && answer.members["derivation"].as_digest() == id;
    let checks = [
        (HistoryProperty::DefinitionForm, Definition::from_value(definition).is_ok()),
        (HistoryProperty::DefinitionBinding, each(&binds)),
        (HistoryProperty::SelectionCoverage, covers_selection(definition, answers)),
        (HistoryProperty::SingleSigner, shared(answers, "responder").is_some()),
        (HistoryProperty::SingleAnchor, shared(answers, "anchor").is_some()),
        (HistoryProperty::ArtifactForm, each(&|answer| has_artifact_form(answer, &reads))),
        (HistoryProperty::RecordKinds, each(&has_step_kinds)),
    ];
    Statuses(checks.map(|(property, passed)| (property, passed.into())).into())
}

/// Returns the value of the member `name`, if there is at least one answer and all answers agree on it.
fn shared<'a>(answers: &'a [Answer], name: &str) -> Option<&'a Value> {
    let first = &answers.first()?.members[name];
    answers.iter().all(|answer| answer.members[name] == *first).then_some(first)
}

fn covers_selection(definition: &Value, answers: &[Answer]) -> bool {
    let mut unanswered: BTreeSet<&str> = texts(&definition["selection"]).collect();
    let each_once = answers.iter().all(|answer| {
        let subject = answer.members["subject"].as_object().filter(|subject| subject.len() == 1);
        subject.and_then(|subject| subject["correlation"].as_str()).is_some_and(|deal| unanswered.remove(deal))
    });
    !answers.is_empty() && each_once && unanswered.is_empty()
}

fn has_artifact_form(Answer { members, artifact }: &Answer, reads: &BTreeSet<&str>) -> bool {
    let declared = |entry: &Object| has_entry_form(entry) && entry.names().all(|name| reads.contains(name));
    let entries = artifact["records"].as_array().unwrap_or_default();
    let names = ["anchor", "derivation", "evidence_stream", "records", "subject"];
    artifact.as_object().is_some_and(|artifact| artifact.names().eq(names))
        && artifact["anchor"] == members["anchor"]["digest"]
        && artifact["derivation"] == members["derivation"]
        && artifact["subject"] == members["subject"]
        && artifact["evidence_stream"].as_str().is_some_and(|stream| !stream.is_empty())
        && !entries.is_empty()
        && entries.iter().all(|entry| entry.as_object().is_some_and(declared))
}

fn has_step_kinds(answer: &Answer) -> bool {
    let is_step = |entry: &Value| entry["record_type"].parsed::<StepKind>().is_some();
    answer.artifact["records"].as_array().is_some_and(|entries| entries.iter().all(is_step))
}

fn tick_statuses(ticks: &Ticks, answers: &[Answer], trust: &Trust) -> Vec<(String, Status)> {
    let anchored = shared(answers, "anchor").and_then(|anchor| anchor["digest"].as_digest());
    let anchor = ProfileCheckpoint::verify(&ticks.anchor, trust).ok();
    let anchor = anchor.filter(|_| anchored == Some(Digest::of(&ticks.anchor)));
    let streams: BTreeSet<_> =
        answers.iter().filter_map(|answer| answer.artifact["evidence_stream"].as_str()).collect();
    let holds = |path: &TickPath| {
        let ticks = anchor.as_ref().zip(ProfileCheckpoint::verify(&path.tick, trust).ok());
        streams.contains(path.stream.as_str())
            && ticks.is_some_and(|(anchor, earlier)| anchor.extends(&earlier, &path.consistency))
    };
    ticks.paths.iter().map(|path| (path.stream.clone(), holds(path).into())).collect()
}
