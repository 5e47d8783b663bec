//! Seals an input of many lines: actions, HALO events, judgments or deliveries.
//!
//! [`seal_file`] checks every line before it seals any. [`seal_stream`] answers every line in order, and goes on after
//! one that is refused. Both warn once of each unknown member. [`seal_batch`] answers the items of one request.

mod batch;
mod evaluators;
mod kinds;
mod lines;
mod pace;

use std::path::Path;
use std::time::Instant;

pub use batch::{Answered, Batch, MAX_BATCH_ITEMS, seal_batch};
pub use kinds::{Actions, Deliveries, Events, Judgments};
use lines::Lines;
use pace::Pace;

use crate::input::{self, Document, Documents, Remarks, Source, Typed};
use crate::{Error, Node, Result};

/// One kind of line, and how it is sealed.
pub trait Intake {
    /// A line that is ready to be sealed.
    type Item;
    /// The reply to a line that is durable.
    type Reply;
    /// The most lines in one commit. Other writers wait for a whole commit, so there are fewer if commits are slow.
    const LINES_PER_COMMIT: usize;
    /// The columns by which a CSV header is recognised. Empty if the lines can only be JSON.
    const COLUMNS: &'static [&'static str] = &[];
    /// Whether the input may be the result file of an evaluator, each of whose results then becomes a line.
    const TAKES_RESULTS: bool = false;

    /// The node that seals the lines.
    fn node(&self) -> &Node;

    /// Reads and checks one line. An error names the line.
    fn read(&self, line: &Document) -> Result<Typed<Self::Item>>;

    /// Seals these lines in order with one sync, all of them or none, and returns one reply for each.
    fn seal(&mut self, items: Vec<Self::Item>) -> Result<Vec<Self::Reply>>;

    /// Fails if one of a whole file's lines could not be sealed.
    fn check(&self, mut items: impl Iterator<Item = Result<Self::Item>>) -> Result<()> {
        items.try_for_each(|item| item.map(drop))
    }

    /// Notes that a stream goes on without this line.
    fn skip(&mut self, _line: &Document) {}
}

/// What became of the next lines of an input.
#[derive(Debug)]
pub enum Answer<R> {
    /// These lines, which shared a commit, are durable.
    Sealed(Vec<R>),
    /// One line of a stream is not sealed. The error names the line.
    Refused(Error),
}

/// Seals the lines of a regular file. A bad line fails the call before anything is sealed.
pub fn seal_file<I: Intake>(intake: &mut I, path: &Path, mut answer: impl FnMut(Answer<I::Reply>)) -> Result<()> {
    let remarks = Remarks::default();
    let open = || Lines::of_file::<I>(input::open(path)?, &remarks);
    intake.check(open()?.map(|line| Ok(intake.read(&line?)?.value)))?;
    let mut lines = open()?;
    lines.remark_on_layout(&remarks);
    let mut pace = Pace::up_to(I::LINES_PER_COMMIT);
    loop {
        let batch = lines.next_full_batch(pace.lines());
        if batch.is_empty() {
            return Ok(());
        }
        let items = batch.into_iter().map(|line| read(intake, &line?, &remarks)).collect::<Result<_>>()?;
        answer(Answer::Sealed(seal_timed(intake, items, &mut pace)?));
    }
}

/// Seals lines as they arrive, in commits that never wait for more input. The call fails only if the input cannot be
/// opened or the store fails. The lines that were answered before that stay sealed.
pub fn seal_stream<I: Intake>(intake: &mut I, source: Source, answer: impl FnMut(Answer<I::Reply>)) -> Result<()> {
    let remarks = Remarks::default();
    let mut lines = Lines::of_stream::<I>(source, &remarks, |source| Ok(Documents::new(source).resilient()))?;
    let mut stream = Stream::new(intake, answer, remarks);
    loop {
        let batch = lines.next_ready_batch(stream.pace.lines());
        if batch.is_empty() {
            return Ok(());
        }
        stream.take(batch)?;
    }
}

fn seal_timed<I: Intake>(intake: &mut I, items: Vec<I::Item>, pace: &mut Pace) -> Result<Vec<I::Reply>> {
    if pace.has_committed() {
        intake.node().let_writers_pass();
    }
    let start = Instant::now();
    let replies = intake.seal(items)?;
    pace.note(replies.len(), start.elapsed());
    Ok(replies)
}

fn read<I: Intake>(intake: &I, line: &Document, remarks: &Remarks) -> Result<I::Item> {
    let Typed { value, unknown, .. } = intake.read(line)?;
    remarks.unknown_members(&line.place, &unknown);
    Ok(value)
}

struct Stream<'a, I: Intake, A> {
    intake: &'a mut I,
    answer: A,
    remarks: Remarks,
    pace: Pace,
    /// The good lines since the last commit. They are kept so that they can be read again if the commit is refused.
    run: Vec<Document>,
    /// What was read from each line of `run`.
    items: Vec<I::Item>,
}

impl<'a, I: Intake, A: FnMut(Answer<I::Reply>)> Stream<'a, I, A> {
    fn new(intake: &'a mut I, answer: A, remarks: Remarks) -> Self {
        let pace = Pace::up_to(I::LINES_PER_COMMIT);
        Self { intake, answer, remarks, pace, run: Vec::new(), items: Vec::new() }
    }

    /// Answers all of these lines.
    fn take(&mut self, lines: impl IntoIterator<Item = Result<Document>>) -> Result<()> {
        for line in lines {
            match line {
                Ok(line) => match read(self.intake, &line, &self.remarks) {
                    Ok(item) => {
                        self.run.push(line);
                        self.items.push(item);
                    }
                    Err(error) => self.refuse(Some(&line), error)?,
                },
                Err(error) => self.refuse(None, error)?,
            }
        }
        self.commit()
    }

    fn refuse(&mut self, line: Option<&Document>, error: Error) -> Result<()> {
        // The lines before this one are answered first.
        self.commit()?;
        if !is_fault_of_line(&error) {
            return Err(error);
        }
        if let Some(line) = line {
            self.intake.skip(line);
        }
        (self.answer)(Answer::Refused(error));
        Ok(())
    }

    /// Seals the run. If one of its lines is refused, the run is halved until that line stands alone.
    fn commit(&mut self) -> Result<()> {
        let mut run = std::mem::take(&mut self.run);
        if run.is_empty() {
            return Ok(());
        }
        let error = match seal_timed(self.intake, std::mem::take(&mut self.items), &mut self.pace) {
            Ok(replies) => {
                (self.answer)(Answer::Sealed(replies));
                return Ok(());
            }
            Err(error) if is_fault_of_line(&error) => error,
            Err(error) => return Err(error),
        };
        if let [line] = run.as_slice() {
            let error = if matches!(error, Error::At { .. }) { error } else { error.at(&line.place) };
            return self.refuse(Some(line), error);
        }
        let later = run.split_off(run.len() / 2);
        self.take(run.into_iter().map(Ok))?;
        self.take(later.into_iter().map(Ok))
    }
}

/// Whether the next line may fare better. After a failure of the store it would not.
fn is_fault_of_line(error: &Error) -> bool {
    error.is_bad_input() || matches!(error.without_place(), Error::Refused(_))
}
