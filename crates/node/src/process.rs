//! Runs a program that the operator named, never through a shell, within limits on time and on output.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

/// The pause between two looks at a program grows from the first of these to the second.
const POLL: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(50));
/// How much of a program's complaint is quoted.
const QUOTED_CHARS: usize = 300;

/// A program that passes one of these limits is killed, with whatever it started.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// The longest that the program may run.
    pub time: Duration,
    /// The longest that it may go without printing on standard output.
    pub silence: Duration,
    /// The most that it may print on standard output, and on standard error.
    pub bytes: usize,
    /// Whether the program is also killed when this process ends, however that happens.
    pub ends_with_caller: bool,
}

/// Why a program gave no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum ProgramError {
    #[error("{0}")]
    NotStarted(#[source] io::Error),
    #[error("{last_line:.QUOTED_CHARS$} ({status})")]
    Failed { status: ExitStatus, last_line: String },
    #[error("it did not end within {0:?}")]
    TooSlow(Duration),
    #[error("it printed nothing for {0:?}")]
    Silent(Duration),
    #[error("it printed more than {0} bytes")]
    TooLong(usize),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Runs `command` with `input` on its standard input, and returns what it printed if it succeeded.
///
/// The output goes to files, because a process that the program leaves behind could hold a pipe open. The input goes
/// through a pipe, because it may hold payloads that must not reach a disk outside the store.
pub(crate) fn run(mut command: Command, input: Option<Vec<u8>>, limits: Limits) -> Result<Vec<u8>, ProgramError> {
    let watchdog = limits.ends_with_caller.then(Watchdog::start).transpose()?;
    let leader = watchdog.as_ref().map(|watchdog| Pid::from_child(&watchdog.0));
    let mut start = || {
        let outputs = [tempfile::tempfile()?, tempfile::tempfile()?];
        command.stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() });
        // The program gets its own process group, so that a timeout also ends whatever a script started.
        command.stdout(outputs[0].try_clone()?).stderr(outputs[1].try_clone()?).process_group(Pid::as_raw(leader));
        io::Result::Ok((command.spawn()?, outputs))
    };
    let (mut child, outputs) = start().map_err(ProgramError::NotStarted)?;
    if let Some((mut pipe, input)) = child.stdin.take().zip(input) {
        // The write blocks while the program does not read, and fails if the program ends first. Neither matters here.
        std::thread::spawn(move || drop(pipe.write_all(&input)));
    }
    let status = watch(&mut child, &outputs, limits);
    if child.try_wait()?.is_none() {
        kill_process_group(leader.unwrap_or(Pid::from_child(&child)), Signal::KILL).map_err(io::Error::from)?;
        child.wait()?;
    }
    let status = status?;
    let [stdout, stderr] = outputs;
    if status.success() {
        return Ok(read_back(stdout, limits.bytes)?);
    }
    let said = read_back(stderr, limits.bytes)?;
    let last_line = String::from_utf8_lossy(&said).trim().lines().next_back().unwrap_or("it gave no reason").into();
    Err(ProgramError::Failed { status, last_line })
}

/// Leads a process group, and kills the group once its own standard input closes. The kernel closes that pipe
/// however this process ends. Without a watchdog the program would outlive a Ctrl-C, which does not reach its group.
struct Watchdog(Child);

impl Watchdog {
    fn start() -> io::Result<Self> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "read -r line; kill -s KILL 0"]).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.0.wait();
    }
}

/// Waits until the program ends or passes a limit.
fn watch(child: &mut Child, [stdout, stderr]: &[File; 2], limits: Limits) -> Result<ExitStatus, ProgramError> {
    let start = Instant::now();
    let mut printed = 0;
    let mut last_printed = start;
    loop {
        let status = child.try_wait()?;
        let length = stdout.metadata()?.len();
        if length.max(stderr.metadata()?.len()) > limits.bytes as u64 {
            return Err(ProgramError::TooLong(limits.bytes));
        }
        if length > printed {
            printed = length;
            last_printed = Instant::now();
        }
        match status {
            Some(status) => return Ok(status),
            None if start.elapsed() > limits.time => return Err(ProgramError::TooSlow(limits.time)),
            None if last_printed.elapsed() > limits.silence => return Err(ProgramError::Silent(limits.silence)),
            None => std::thread::sleep((start.elapsed() / 100).clamp(POLL.0, POLL.1)),
        }
    }
}

fn read_back(mut output: File, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    output.rewind()?;
    output.take(most as u64).read_to_end(&mut bytes).map(|_| bytes)
}
