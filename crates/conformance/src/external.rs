//! Drives another implementation, as a child process that speaks the line protocol.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;

use crate::{CaseError, protocol};

/// The limit on one line from the process. It is far larger than any case's output.
const MAX_REPLY_BYTES: u64 = 64 << 20;
/// How much of a stray line or a diagnostic is quoted.
const QUOTED_BYTES: usize = 200;
/// How long to wait for the rest of stderr after the process has closed stdout.
const STDERR_GRACE: Duration = Duration::from_millis(200);

/// An implementation under test. If its process hangs, exits or prints something other than a reply, the current case
/// fails and the process is restarted for the next case.
#[derive(Debug)]
pub struct External {
    words: Vec<String>,
    timeout: Duration,
    process: Option<Process>,
}

impl External {
    /// Starts `command`. The command is split into words by shell rules, but no shell runs it. `timeout` applies to
    /// each case.
    pub fn start(command: &str, timeout: Duration) -> io::Result<Self> {
        let words = shlex::split(command).ok_or_else(|| io::Error::other("a quote is not closed"))?;
        let process = Some(Process::start(&words)?);
        Ok(Self { words, timeout, process })
    }

    /// Sends one case to the implementation and returns its output.
    pub fn answer(&mut self, suite: &str, kind: &str, input: &Value) -> Result<Value, CaseError> {
        let process = match self.process.take() {
            Some(process) => process,
            None => Process::start(&self.words)?,
        };
        // A send error is ignored, because a process that has exited is detected below when no reply arrives.
        let _ = process.questions.send(protocol::question(suite, kind, input));
        let fault = match process.replies.recv_timeout(self.timeout) {
            Ok(line) => match protocol::read_reply(&line) {
                Some(reply) => {
                    self.process = Some(process);
                    return reply;
                }
                None => format!("not a reply: {}", quote(&line)),
            },
            Err(RecvTimeoutError::Timeout) => format!("no reply within {:?}", self.timeout),
            Err(RecvTimeoutError::Disconnected) => format!("it ended without a reply{}", process.describe_stderr()),
        };
        Err(CaseError::Failed(fault))
    }
}

#[derive(Debug)]
struct Process {
    child: Child,
    questions: Sender<String>,
    replies: Receiver<Vec<u8>>,
    last_diagnostic: Arc<Mutex<Vec<u8>>>,
    diagnostics_ended: Receiver<()>,
}

impl Process {
    fn start(words: &[String]) -> io::Result<Self> {
        let (program, arguments) = words.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
        let mut command = Command::new(program);
        // The child gets its own process group, so that killing the group also ends whatever a wrapper script started.
        command.args(arguments).process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("the process has no pipes"));
        };

        // Each pipe has its own thread, because any of them can stall indefinitely.
        let (questions, to_ask) = mpsc::channel::<String>();
        thread::spawn(move || to_ask.iter().try_for_each(|question| stdin.write_all(question.as_bytes())));
        let (replied, replies) = mpsc::sync_channel(1);
        thread::spawn(move || lines(stdout).try_for_each(|line| replied.send(line)));
        let (ended, diagnostics_ended) = mpsc::channel();
        let last_diagnostic = Arc::<Mutex<Vec<u8>>>::default();
        let latest = Arc::clone(&last_diagnostic);
        thread::spawn(move || {
            for line in lines(stderr) {
                *latest.lock().unwrap_or_else(PoisonError::into_inner) = line;
            }
            ended.send(())
        });
        Ok(Self { child, questions, replies, last_diagnostic, diagnostics_ended })
    }

    fn describe_stderr(&self) -> String {
        let _ = self.diagnostics_ended.recv_timeout(STDERR_GRACE);
        let line = self.last_diagnostic.lock().unwrap_or_else(PoisonError::into_inner);
        if line.is_empty() { String::new() } else { format!("; its last line on stderr was {}", quote(&line)) }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // The child is not reaped yet, so its id still names its group.
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
    }
}

/// Returns the lines that are not blank, until the pipe closes or fails.
fn lines(pipe: impl Read) -> impl Iterator<Item = Vec<u8>> {
    let mut pipe = BufReader::new(pipe);
    let next = move || {
        let mut line = Vec::new();
        let read = pipe.by_ref().take(MAX_REPLY_BYTES).read_until(b'\n', &mut line);
        read.is_ok_and(|count| count > 0).then_some(line)
    };
    std::iter::from_fn(next).filter(|line| !line.trim_ascii().is_empty())
}

fn quote(line: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(line[..line.len().min(QUOTED_BYTES)].trim_ascii()))
}
