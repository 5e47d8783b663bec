//! Recognises the kind of a piece of evidence by its content, and runs that kind's checks.

use std::io::Cursor;

use hindlog_evidence_request::Encoding;
use hindlog_evidence_request::personal::{HistoryFile, Mode};

use crate::demands::{Demand, Demands};
use crate::form::Form;
use crate::input::{Content, Document, Documents, InputError, InputFault, Source, carrier};
use crate::ledger::Ledger;
use crate::report::{CheckName, Kind, Missing, Status, VerifyReport};
use crate::{bundle, checkpoint, level, opening, personal, record, reply, retention};

/// Checks evidence that is in memory. Messages call the evidence by `name`.
///
/// A check that fails is in the report. An error means that nothing could be checked.
pub fn bytes(name: &str, evidence: impl Into<Vec<u8>>, demands: &Demands) -> Result<VerifyReport, InputError> {
    source(Source::new(name, Cursor::new(evidence.into())), None, demands)
}

/// Checks evidence as it is read. If the evidence is a ledger's lines, they are compared with `checkpoints`.
///
/// A check that fails is in the report. An error means that nothing could be checked.
pub fn source(evidence: Source, checkpoints: Option<Source>, demands: &Demands) -> Result<VerifyReport, InputError> {
    let name = evidence.name.clone();
    let (evidence, carrier) = carrier::unwrapped(evidence)?;
    let mut report = match Content::of(evidence)? {
        Content::Json(documents) => json_evidence(documents, checkpoints, demands)?,
        Content::Cbor(bytes) if Encoding::of(&bytes) == Encoding::Cbor => reply::alone(&bytes, demands),
        Content::Cbor(bytes) => checkpoint::cose(&bytes, demands),
        Content::Sqlite => return Err(InputFault::Database.at(name)),
    };
    if carrier == Some(carrier::Carrier::Page) {
        let detail = "what the page itself displays, which may differ from the evidence inside it";
        report.check(CheckName::Input, Status::NotChecked, detail).missing = Some(Missing::OwnDisplay);
    }
    demands.all_applied(&report).map_err(|demand| InputFault::Inapplicable(demand).at(name))?;
    Ok(report)
}

fn json_evidence(
    mut documents: Documents,
    checkpoints: Option<Source>,
    demands: &Demands,
) -> Result<VerifyReport, InputError> {
    let name = documents.name().to_owned();
    let form = match documents.peek(0) {
        Some(Ok(first)) => form_of(first, demands)?,
        _ => None,
    };
    if form == Some(Form::CheckpointLine) {
        let unambiguous = |document: Result<Document, _>| {
            let document = document?;
            form_of(&document, demands).map(|_| document)
        };
        return checkpoint::lines(documents.map(unambiguous), demands);
    }
    let is_ledger = match demands.kind {
        Some(kind) => kind == Kind::Ledger,
        None => form == Some(Form::Capsule) && name.ends_with(".jsonl"),
    };
    // A first document that fits no form may be a ledger's damaged line, which the ledger's checks then report.
    let Some(form) = form.filter(|_| !is_ledger && documents.peek(1).is_none()) else {
        return Ledger::from_lines(documents, checkpoints, InputFault::NotEvidence)?.verify(demands);
    };
    let document = documents.next().transpose()?.ok_or_else(|| InputFault::Empty.at(&name))?;
    Ok(match form {
        Form::Reply => reply::alone(&document.bytes, demands),
        Form::Exchange => {
            reply::saved(&document.parse()?, demands).ok_or_else(|| InputFault::NotAnExchange.at(name))?
        }
        Form::Opening => opening::routing_choice(&document.parse()?, demands),
        Form::PersonalHistory => {
            let file =
                HistoryFile::from_value(&document.parse()?).map_err(|error| InputFault::History(error).at(name))?;
            personal::check(&file, Mode::HandedOver, demands)
        }
        Form::RetentionCommitment => retention::alone(&document.parse()?, demands),
        Form::LevelProof => level::file(&document.parse()?, demands),
        Form::Bundle => bundle::check(&document.parse()?, demands),
        Form::Disclosure => record::disclosure(&document.parse()?, demands),
        Form::Capsule => record::single(&document.parse()?, demands),
        Form::CheckpointLine => checkpoint::lines(std::iter::once(Ok(document)), demands)?,
    })
}

/// Returns the one form that the document fits, among those that the demanded kind can have.
fn form_of(document: &Document, demands: &Demands) -> Result<Option<Form>, InputError> {
    let fitting = Form::all_of(&document.bytes);
    let allowed: Vec<_> =
        fitting.iter().copied().filter(|form| demands.kind.is_none_or(|kind| form.can_hold(kind))).collect();
    match (allowed.as_slice(), demands.kind) {
        ([first, second, ..], _) => Err(InputFault::Ambiguous(first.kind(), second.kind()).at(&document.place)),
        ([], Some(kind)) if !fitting.is_empty() => {
            Err(InputFault::Inapplicable(Demand::Kind(kind)).at(&document.place))
        }
        (only, _) => Ok(only.first().copied()),
    }
}
