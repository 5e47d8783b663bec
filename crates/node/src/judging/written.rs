//! Judgments as people and evaluators write them, with record ids and rulings still in text.

use hindlog_history::{Bucket, Ruling};
use hindlog_wire::json::{Object, Value};
use serde::Deserialize;

use super::asking::{Grading, ReadyJudgment};
use super::subjects::{About, RecordRef};
use crate::input::{self, Typed};
use crate::{Error, IdPrefix, Invalid, Name, Node, Result};

/// Other names of a line's members.
const ALIASES: [(&str, &str); 4] =
    [("record_a", "record"), ("request_a", "request"), ("peer_a", "peer"), ("reason", "note")];

/// A ruling on one record or on two, as it was written. A program that has the ids calls [`Node::prepare_judgment`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Judgment {
    /// The records that are judged.
    pub about: Vec<About>,
    /// `corroborated`, `inconclusive`, `not_comparable`, or `contradicted:PEER`. With one record, `contradicted` will do.
    /// `pass` and `true` mean `corroborated`, and `fail` and `false` mean `contradicted`.
    pub ruling: String,
    /// The model to count the verdict under, in place of the record's own.
    pub model: Option<Name>,
    /// What an evaluator calls the source of the first record. If no peer is given and the log knows a peer by this
    /// name, that peer is meant. Any other name is ignored, because evaluators also have providers that only replay.
    pub provider: Option<Name>,
    /// The person, program or model that made the ruling.
    pub grader: Option<Name>,
    /// What the grader said. It is private, and can be erased.
    pub note: Option<String>,
}

/// A judgment as a caller writes it in JSON.
#[derive(Deserialize, schemars::JsonSchema)]
pub struct JudgmentInput {
    /// The id of the record to judge.
    record: Option<IdPrefix>,
    /// In place of `record`, the value of the record's label `request`.
    request: Option<String>,
    /// The peer that served the record. By default it is the one that the record names.
    peer: Option<Name>,
    /// What an evaluator calls the source of the record.
    provider: Option<Name>,
    /// The id of a second record, to compare with the first.
    record_b: Option<IdPrefix>,
    /// In place of `record_b`, the value of that record's label `request`.
    request_b: Option<String>,
    /// The peer that served the second record.
    peer_b: Option<Name>,
    /// `corroborated` or `pass`, `contradicted` or `fail`, `inconclusive`, or `not_comparable`.
    ruling: String,
    /// The model to count the verdict under, in place of the record's own.
    model: Option<Name>,
    /// The person, program or model that made the ruling.
    grader: Option<Name>,
    /// What the grader said. It is private, and can be erased.
    note: Option<String>,
}

impl Judgment {
    /// Reads an object with `ruling` and either `record` or `request`, and optionally `peer`, `provider`, `model`,
    /// `grader`, and `note` or `reason`. `record_b`, `request_b` and `peer_b` name a second record to compare with the
    /// first. The members' names may be in any letter case. Returns the names of any other members too.
    pub fn from_json(line: Value) -> Result<Typed<Self>> {
        input::typed(&with_usual_names(line)?)?.try_map(|line: JudgmentInput| {
            let JudgmentInput {
                record,
                request,
                peer,
                provider,
                record_b,
                request_b,
                peer_b,
                ruling,
                model,
                grader,
                note,
            } = line;
            let named = |id: Option<IdPrefix>, request: Option<String>| {
                id.map(RecordRef::Id).or(request.map(|request| RecordRef::Request(request.trim().into())))
            };
            let first = named(record, request.clone()).ok_or(Invalid::NoRecordNamed("record", "request"))?;
            let mut about = vec![About { peer, record: first }];
            if record_b.is_some() || request_b.is_some() || peer_b.is_some() {
                // Two peers' answers to one request have the same label.
                let second = named(record_b, request_b.or(request));
                about.push(About {
                    peer: peer_b,
                    record: second.ok_or(Invalid::NoRecordNamed("record_b", "request_b"))?,
                });
            }
            Ok(Self { about, ruling, model, provider, grader, note })
        })
    }
}

impl Node {
    /// Resolves a written judgment and checks it against its records, for [`Node::record_verdicts`].
    pub fn check_judgment(&self, judgment: &Judgment) -> Result<ReadyJudgment> {
        let mut about = judgment.about.clone();
        if let (Some(About { peer: peer @ None, .. }), Some(provider)) = (about.first_mut(), &judgment.provider)
            && self.has_seen_peer(provider)?
        {
            *peer = Some(provider.clone());
        }
        let ask = self.own_ask(&self.resolve_subjects(&about)?, judgment.model.as_ref())?;
        let ruling = Ruling::parse(&in_full(&judgment.ruling), ask.subjects()).map_err(Error::invalid)?;
        let ready = ReadyJudgment {
            ask,
            ruling,
            grading: Grading { provider: judgment.provider.clone(), ..Grading::default() },
        };
        ready.with_grader(judgment.grader.clone()).with_note(judgment.note.as_deref())
    }
}

/// Whether `text` is a ruling in one of the forms that a judgment takes.
pub(crate) fn is_ruling(text: &str) -> bool {
    in_full(text).split(':').next().is_some_and(|word| word.parse::<Bucket>().is_ok())
}

/// Returns the ruling, with an evaluator's or a spreadsheet's word for it replaced by the verdict's own.
fn in_full(ruling: &str) -> String {
    let (word, peer) = ruling.split_at(ruling.find(':').unwrap_or(ruling.len()));
    let bucket = match &*word.trim().to_ascii_lowercase().replace([' ', '-'], "_") {
        "pass" | "passed" | "true" => Bucket::Corroborated,
        "fail" | "failed" | "false" => Bucket::Contradicted,
        word => match word.parse() {
            Ok(bucket) => bucket,
            Err(_) => return ruling.into(),
        },
    };
    format!("{bucket}{peer}")
}

/// Gives each member the name and the type that [`JudgmentInput`] has for it. Programs write a ruling as a boolean, a request's id
/// as a number, and a note as any value.
fn with_usual_names(line: Value) -> Result<Value> {
    let mut usual = Object::new();
    let mut aliased = Vec::new();
    for (name, value) in line.into_object().ok_or(Invalid::NotAnObject)? {
        let name = name.trim().to_lowercase();
        // pandas gives NaN for an empty cell.
        if input::is_empty(&value) || value == "NaN" {
            continue;
        }
        let value = if value.as_str().is_some() { value } else { as_text(&name, value) };
        match ALIASES.iter().find(|(alias, _)| *alias == name) {
            Some((alias, usual_name)) => aliased.push((*alias, *usual_name, value)),
            None if usual.contains(&name) => return Err(Invalid::RepeatedColumn(name).into()),
            None => usual.insert(name, value),
        }
    }
    // An alias beside the usual name stays as it is, and so is reported as unknown.
    for (alias, usual_name, value) in aliased {
        usual.insert(if usual.contains(usual_name) { alias } else { usual_name }, value);
    }
    Ok(usual.into())
}

fn as_text(name: &str, value: Value) -> Value {
    match (name, &value) {
        ("ruling", Value::Bool(_))
        | ("request" | "request_a" | "request_b", Value::Int(_) | Value::UnsafeInt(_))
        | ("note" | "reason", _) => value.to_string().into(),
        _ => value,
    }
}
