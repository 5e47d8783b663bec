//! Judgments as people and evaluators write them, with record ids and rulings still in text.

use hindlog_history::{Bucket, Ruling};
use hindlog_wire::json::{Object, Value};
use serde::Deserialize;

use super::asking::{Grading, ReadyJudgment};
use super::subjects::{About, RecordRef};
use crate::input::{self, Typed};
use crate::{Error, IdPrefix, Invalid, Name, Node, Result};

/// Other names of a line's members.
const ALIASES: [(&str, &str); 3] = [("record_a", "record"), ("peer_a", "peer"), ("reason", "note")];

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
    /// The person, program or model that made the ruling.
    pub grader: Option<Name>,
    /// What the grader said. It is private, and can be erased.
    pub note: Option<String>,
}

#[derive(Deserialize)]
struct Line {
    record: Option<IdPrefix>,
    peer: Option<Name>,
    record_b: Option<IdPrefix>,
    peer_b: Option<Name>,
    ruling: String,
    model: Option<Name>,
    grader: Option<Name>,
    note: Option<String>,
}

impl Judgment {
    /// Reads an object with `record` and `ruling`, and optionally `peer`, `model`, `grader`, and `note` or `reason`.
    /// `record_b` and `peer_b` name a second record to compare with the first. The members' names may be in any letter
    /// case. Returns the names of any other members too.
    pub fn from_json(line: Value) -> Result<Typed<Self>> {
        input::typed(&with_usual_names(line)?)?.try_map(|line: Line| {
            let record = line.record.map(RecordRef::Id).ok_or(Invalid::MissingMember("record".into()))?;
            let mut about = vec![About { peer: line.peer, record }];
            if line.record_b.is_some() || line.peer_b.is_some() {
                let record = line.record_b.map(RecordRef::Id).ok_or(Invalid::MissingMember("record_b".into()))?;
                about.push(About { peer: line.peer_b, record });
            }
            Ok(Self { about, ruling: line.ruling, model: line.model, grader: line.grader, note: line.note })
        })
    }
}

impl Node {
    /// Resolves a written judgment and checks it against its records, for [`Node::record_verdicts`].
    pub fn check_judgment(&self, judgment: &Judgment) -> Result<ReadyJudgment> {
        let ask = self.own_ask(&self.resolve_subjects(&judgment.about)?, judgment.model.as_ref())?;
        let ruling = Ruling::parse(&in_full(&judgment.ruling), ask.subjects()).map_err(Error::invalid)?;
        let ready = ReadyJudgment { ask, ruling, grading: Grading::default() };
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

/// Gives each member the name and the type that [`Line`] has for it. Programs write a ruling as a boolean, and a note as
/// any value.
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
        ("ruling", Value::Bool(_)) | ("note" | "reason", _) => value.to_string().into(),
        _ => value,
    }
}
