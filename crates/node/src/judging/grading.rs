//! Has a program judge a sample of the log's records.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::io::Cursor;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use hindlog_wire::Digest;
use hindlog_wire::json::Value;
use serde::Serialize;

use super::asking::ReadyJudgment;
use super::sampling::{Sample, Sampled};
use crate::input::{Document, Documents, Remarks, Source, Typed};
use crate::process::{self, Limits};
use crate::{Error, Judgment, Name, Node, Refused, Result, Selection, TakenVerdict};

/// The most that a program may print.
const MAX_OUTPUT_BYTES: usize = 64 << 20;
/// Other writers wait for a whole commit, so a large sample takes several.
const RECORDS_PER_COMMIT: usize = 256;
/// A program may answer by adding its ruling to the line that it was given, so these members cause no warning.
const GIVEN_MEMBERS: [&str; 4] = ["action", "model", "input", "output"];

/// Which records a program is to judge, and how it is run.
#[derive(Clone, Debug)]
pub struct Judge {
    /// The program. It is started without a shell.
    pub program: PathBuf,
    /// The program's arguments.
    pub arguments: Vec<OsString>,
    /// The grader of every verdict. Without one, each answer may name its own, or else the program's name is used.
    pub grader: Option<Name>,
    /// How many records to take from each peer.
    pub per_peer: NonZeroUsize,
    /// The actions to sample from.
    pub selection: Selection,
    /// The longest that the program may go without printing.
    pub timeout: Duration,
}

/// What came of a program's run.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Graded {
    /// How many records each peer gave to the sample.
    pub sampled: BTreeMap<String, usize>,
    /// The verdicts, in the order in which their records were sealed.
    pub verdicts: Vec<TakenVerdict>,
    /// The ids of the sampled records that the program did not rule on. A later run can sample them again.
    pub unanswered: Vec<Digest>,
}

impl Node {
    /// Samples unjudged actions evenly from the peers, seals an ask for each, hands their kept payloads to a program as
    /// JSON Lines, and seals its rulings. Then it runs the rule.
    ///
    /// If the program fails, hangs or prints a line that is no ruling on the sample, no verdict is sealed. The asks
    /// stay, so the log shows that the records were chosen before anyone knew the rulings.
    pub fn judge(&self, request: &Judge) -> Result<Graded> {
        let Sample { by_peer: sampled, records: sample } = self.sample(&request.selection, request.per_peer)?;
        let mut graded = Graded { sampled, ..Graded::default() };
        if sample.is_empty() {
            return Ok(graded);
        }
        for part in sample.chunks(RECORDS_PER_COMMIT) {
            let ask = |sampled: &Sampled| self.own_ask(std::slice::from_ref(&sampled.subject), None);
            let asks: Vec<_> = part.iter().map(ask).collect::<Result<_>>()?;
            self.let_writers_pass();
            self.write(|log| asks.iter().try_for_each(|ask| self.seal_ask(log, ask).map(drop)))?;
        }
        let answers = self.read_answers(request, &sample, run(request, &sample)?);
        let mut answers = answers.map_err(|error| match error {
            Error::Store(_) => error,
            error => Refused::GraderUnreadable(Box::new(error)).into(),
        })?;
        let mut judgments = Vec::new();
        for Sampled { subject, .. } in &sample {
            match answers.remove(&subject.record) {
                Some(judgment) => judgments.push(judgment),
                None => graded.unanswered.push(subject.record),
            }
        }
        for part in judgments.chunks(RECORDS_PER_COMMIT) {
            self.let_writers_pass();
            // These rulings are fresh, so one counts even if the same grader's earlier one was retracted.
            graded.verdicts.extend(self.take_all(part, |log, judgment| self.seal_judgment(log, judgment))?);
        }
        Ok(graded)
    }

    /// Checks every line that the program printed, and returns the judgments by record.
    fn read_answers(
        &self,
        request: &Judge,
        sample: &[Sampled],
        printed: Vec<u8>,
    ) -> Result<HashMap<Digest, ReadyJudgment>> {
        let source = Source::new(format!("the output of {}", request.program.display()), Cursor::new(printed));
        let lines: Vec<Document> = Documents::new(source).collect::<Result<_, _>>()?;
        let mut open: HashSet<Digest> = sample.iter().map(|one| one.subject.record).collect();
        let remarks = Remarks::default();
        let mut answers = HashMap::new();
        for (index, line) in lines.iter().enumerate() {
            // An answer need not name its record if there is exactly one answer for each.
            let in_order = sample.get(index).filter(|_| lines.len() == sample.len()).map(|one| one.subject.record);
            let answer = line.parse_captured()?;
            let judgment = self.read_answer(request, answer, in_order).map_err(|error| error.at(&line.place))?;
            remarks.unknown_members(&line.place, &judgment.unknown);
            match judgment.value.ask.subjects().as_slice() {
                [subject] if open.remove(&subject.record) => answers.insert(subject.record, judgment.value),
                _ => return Err(Error::refused(Refused::NotInSample).at(&line.place)),
            };
        }
        Ok(answers)
    }

    fn read_answer(
        &self,
        request: &Judge,
        mut answer: Value,
        in_order: Option<Digest>,
    ) -> Result<Typed<ReadyJudgment>> {
        if let Some(members) = answer.as_object_mut() {
            GIVEN_MEMBERS.iter().for_each(|name| drop(members.remove(name)));
            if !members.names().any(|name| ["record", "request"].contains(&&*name.to_lowercase())) {
                members.insert_some("record", in_order);
            }
        }
        Judgment::from_json(answer)?.try_map(|judgment| {
            let grader = request.grader.clone().or(judgment.grader).or_else(|| request.program_name());
            self.check_judgment(&Judgment { grader, ..judgment })
        })
    }
}

impl Judge {
    /// The program's file name, or that of the script which an interpreter is given.
    fn program_name(&self) -> Option<Name> {
        let script = self.arguments.first().map(Path::new).filter(|script| script.is_file());
        Name::captured(&script.unwrap_or(&self.program).file_name()?.to_string_lossy()).ok()
    }
}

fn run(request: &Judge, sample: &[Sampled]) -> Result<Vec<u8>> {
    let input: String = sample.iter().map(|sampled| format!("{}\n", sampled.line)).collect();
    let mut command = Command::new(&request.program);
    command.args(&request.arguments);
    // Without a limit on the whole run, a program that prints a byte now and then would never be ended.
    let time = request.timeout.saturating_mul(u32::try_from(sample.len() + 1).unwrap_or(u32::MAX));
    let limits = Limits { time, silence: request.timeout, bytes: MAX_OUTPUT_BYTES, ends_with_caller: true };
    let failed = |cause| Refused::GraderFailed { program: request.program.display().to_string(), cause }.into();
    process::run(command, Some(input.into()), limits).map_err(failed)
}
