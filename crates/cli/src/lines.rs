//! Seals a file or a stream of lines, and prints an answer for each.

use std::path::Path;

use serde_json::json;

use crate::failure::advised;
use crate::output::{Output, message};
use crate::{Exit, Outcome};
use hindlog::intake::{self, Answer, Intake};
use hindlog::{Error, input};

/// How a command reports a line of a stream that it does not seal.
#[derive(Clone, Copy)]
pub enum Refusals {
    /// The error takes the line's place on standard output, and the command ends with [`Exit::BadInput`].
    Answered,
    /// The error goes only to standard error. The exit status tells evidence that fails from input that is unreadable.
    Reported,
}

/// Seals the lines at `path`, and passes each reply to `print` once its line is durable.
pub fn seal<I: Intake>(
    mut intake: I,
    path: &Path,
    refusals: Refusals,
    out: &mut Output,
    mut print: impl FnMut(&mut Output, &I::Reply),
) -> Outcome {
    let mut exit = Exit::Done;
    let answer = |answer| {
        match (answer, refusals) {
            (Answer::Sealed(replies), _) => replies.iter().for_each(|reply| print(out, reply)),
            (Answer::Refused(error), Refusals::Answered) => {
                print_refusal(out, &error);
                exit = Exit::BadInput;
            }
            (Answer::Refused(error), Refusals::Reported) => {
                message(advised(&error));
                exit = if error.is_bad_input() || exit == Exit::BadInput { Exit::BadInput } else { Exit::Failed };
            }
        }
        out.flush();
    };
    if path.is_file() && path != Path::new("-") {
        intake::seal_file(&mut intake, path, answer)?;
    } else {
        intake::seal_stream(&mut intake, input::open(path)?, answer)?;
    }
    Ok(exit)
}

/// Prints the error as an answer. Standard error gets it too, unless a person sees the answers.
fn print_refusal(out: &mut Output, error: &Error) {
    let text = advised(error);
    out.result(&json!({ "error": text }), |out, _| out.line(format_args!("error: {text}")));
    if !out.is_terminal {
        message(text);
    }
}
