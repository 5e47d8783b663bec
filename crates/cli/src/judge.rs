//! `judge`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use clap::Args;
use hindlog::{Graded, Name};
use hindlog_verify::text::count;

use crate::failure::usage;
use crate::flags::{OrBlank, or_blank};
use crate::output::{Output, Tone};
use crate::selection::SelectionFlags;
use crate::{Context, Exit, Outcome, outcomes, verdict};

/// Have a program judge a sample of each peer's kept answers, then run the rule
///
/// The program gets one JSON object a line: `record`, `peer`, `action`, `model`, `input` and `output`. It prints one
/// for each record: `record`, `ruling` and, if it likes, `note`. If it fails or hangs, no verdict is sealed.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog judge --with ./grade.py --per-peer 20 --since 1h")]
pub struct Judge {
    /// The program, with any arguments; no shell runs it
    #[arg(long = "with", value_name = "PROGRAM")]
    program: String,
    /// How many unjudged records to take from each peer
    #[arg(long, value_name = "N", default_value = "10")]
    per_peer: NonZeroUsize,
    /// The grader's name, by which its verdicts can be retracted [default: the program's]
    #[arg(long, value_name = "NAME", value_parser = or_blank::<Name>)]
    grader: Option<OrBlank<Name>>,
    /// End the program once it has printed nothing for this long: seconds, or a duration such as 5m
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = timeout)]
    timeout: Duration,
    #[command(flatten)]
    selection: SelectionFlags,
}

impl Judge {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node()?;
        let (program, arguments) = split(&self.program)?;
        let graded = node.judge(&hindlog::Judge {
            program,
            arguments,
            grader: self.grader.flatten(),
            per_peer: self.per_peer,
            selection: self.selection.selection()?,
            timeout: self.timeout,
        })?;
        let out = context.results();
        out.result(&graded, describe);
        if out.json {
            graded.verdicts.iter().for_each(|taken| outcomes::warn_of_trouble(&taken.outcomes));
        }
        Ok(if graded.unanswered.is_empty() { Exit::Done } else { Exit::Incomplete })
    }
}

/// Takes the text for one path if there is such a file, and otherwise splits it into words as a shell would.
fn split(command: &str) -> anyhow::Result<(PathBuf, Vec<OsString>)> {
    if Path::new(command).is_file() {
        return Ok((path::absolute(command)?, Vec::new()));
    }
    let mut words = shlex::split(command).ok_or_else(|| usage("--with has a quote that is not closed"))?.into_iter();
    let program = words.next().ok_or_else(|| usage("--with names no program"))?;
    Ok((program.into(), words.map(OsString::from).collect()))
}

fn timeout(text: &str) -> anyhow::Result<Duration> {
    let seconds = match text.trim().parse::<u64>() {
        Ok(seconds) => seconds,
        Err(_) => text.parse::<hindlog::TimeSpan>()?.seconds().unsigned_abs(),
    };
    if seconds == 0 { Err(usage("it must be a second or more")) } else { Ok(Duration::from_secs(seconds)) }
}

fn describe(out: &mut Output, graded: &Graded) {
    if graded.sampled.values().all(|records| *records == 0) {
        return out
            .line("Nothing to judge: no selected action is unjudged, has a peer, and has an output that was kept");
    }
    let sampled = Vec::from_iter(graded.sampled.iter().map(|(peer, records)| format!("{records} of {peer}")));
    out.line(format_args!("Sampled {}", sampled.join(", ")));
    graded.verdicts.iter().for_each(|taken| verdict::print(out, taken));
    if !graded.unanswered.is_empty() {
        let records = count(graded.unanswered.len(), "record");
        out.labelled(Tone::Caution, "no ruling", format_args!(" on {records}; a later run can sample them again"));
    }
}
