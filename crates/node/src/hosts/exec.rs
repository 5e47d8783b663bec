//! `exec:PROGRAM`: run as `PROGRAM list`, `PROGRAM block PEER [UNTIL]` or `PROGRAM unblock PEER`, never by a shell.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use hindlog_history::{Applied, Block, Host, HostError, HostRequest};
use hindlog_wire::Timestamp;
use hindlog_wire::json::Value;
use rustix::process::{Pid, Signal, kill_process_group};

use super::{MAX_LIST_BYTES, TIME_LIMIT, apply_one, collect_list};
use crate::{Error, Invalid, Result};

const POLL: Duration = Duration::from_millis(1);
/// How much of a program's complaint is quoted.
const QUOTED_CHARS: usize = 300;

pub(super) struct Program {
    path: PathBuf,
    /// What the program listed last.
    listed: BTreeMap<String, Block>,
}

pub(super) fn checked(program: PathBuf) -> Result<PathBuf> {
    if fs::metadata(&program).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0) {
        return Ok(program);
    }
    Err(Error::file(&program)(Invalid::NotExecutable))
}

impl Program {
    pub fn new(path: PathBuf) -> Self {
        Self { path, listed: BTreeMap::new() }
    }

    /// Runs the program, and returns what it printed if it succeeded. The output goes to files, because a process that
    /// the program leaves behind could hold a pipe open.
    fn call(&self, arguments: &[&str], reason: &Value) -> Result<String, HostError> {
        let call = format!("{} {}", self.path.display(), arguments.first().unwrap_or(&""));
        let start = || {
            let outputs = [tempfile::tempfile()?, tempfile::tempfile()?];
            let mut command = Command::new(&self.path);
            command.args(arguments).env("HINDLOG_REASON", reason.to_string()).stdin(Stdio::null());
            // The program gets its own process group, so that a timeout also ends whatever a script started.
            command.stdout(outputs[0].try_clone()?).stderr(outputs[1].try_clone()?).process_group(0);
            io::Result::Ok((command.spawn()?, outputs))
        };
        let (mut child, outputs) = start().map_err(|error| HostError::Refused(format!("{call}: {error}")))?;
        let unclear = |error: io::Error| HostError::Unclear(format!("{call}: {error}"));
        let status = wait(&mut child, &outputs).map_err(unclear)?;
        let [stdout, stderr] = outputs;
        if status.success() {
            return String::from_utf8(read_back(stdout).map_err(unclear)?).map_err(io::Error::other).map_err(unclear);
        }
        let said = read_back(stderr).map_err(unclear)?;
        let said = String::from_utf8_lossy(&said);
        let last_line = said.trim().lines().next_back().unwrap_or("it gave no reason");
        let cause = format!("{call}: {last_line:.QUOTED_CHARS$} ({status})");
        Err(if status.code().is_some() { HostError::Refused(cause) } else { HostError::Unclear(cause) })
    }

    fn send(&self, request: &HostRequest) -> Result<(), HostError> {
        let until = request.block.and_then(|block| block.until).map(|until| until.to_string());
        let mut arguments = vec![if request.block.is_some() { "block" } else { "unblock" }, &request.peer];
        arguments.extend(until.as_deref());
        self.call(&arguments, &request.reason).map(drop)
    }

    /// Lengthens a block for a program that does nothing when it is asked to block a peer that it lists already.
    fn unblock_and_send(&self, request: &HostRequest) -> Result<(), HostError> {
        self.send(&HostRequest::new(&request.peer, None))?;
        self.send(request).map_err(|error| HostError::Unclear(format!("after removing the earlier block, {error}")))
    }

    /// Lists the blocks once for a whole batch. If that fails, each change that seemed to succeed becomes unclear.
    fn list_after(&mut self, sent: &mut [Result<(), HostError>], now: Timestamp) {
        if sent.iter().any(Result::is_ok)
            && let Err(error) = self.list(now)
        {
            for result in sent.iter_mut().filter(|result| result.is_ok()) {
                *result = Err(HostError::Unclear(format!("after the change, {error}")));
            }
        }
    }

    /// A program's success is not enough: its own list must show the change.
    fn confirm(&self, request: &HostRequest, now: Timestamp) -> Result<Applied, HostError> {
        let active = self.listed.get(&request.peer).filter(|block| block.holds_at(now));
        if active.is_some() != request.block.is_some() {
            let program = self.path.display();
            return Err(HostError::Unclear(format!("{program} succeeded, but its list does not show the change")));
        }
        Ok(Applied { until: active.and_then(|block| block.until), not_saved: None })
    }
}

impl Host for Program {
    fn list(&mut self, _: Timestamp) -> Result<BTreeMap<String, Block>, HostError> {
        let printed = self.call(&["list"], &Value::Null)?;
        self.listed = collect_list(printed.lines().filter(|line| !line.trim().is_empty()).map(read_entry))?;
        Ok(self.listed.clone())
    }

    fn block(&mut self, peer: &str, block: Block, reason: &Value, now: Timestamp) -> Result<Applied, HostError> {
        apply_one(self, HostRequest { peer: peer.into(), block: Some(block), reason: reason.clone() }, now)
    }

    fn unblock(&mut self, peer: &str, now: Timestamp) -> Result<Applied, HostError> {
        apply_one(self, HostRequest::new(peer, None), now)
    }

    fn apply(&mut self, requests: &[HostRequest], now: Timestamp) -> Vec<Result<Applied, HostError>> {
        let before = self.listed.clone();
        let mut sent: Vec<_> = requests.iter().map(|request| self.send(request)).collect();
        self.list_after(&mut sent, now);

        let mut sent_again = false;
        for (request, result) in requests.iter().zip(&mut sent) {
            let unchanged = self.listed.get(&request.peer).filter(|entry| before.get(&request.peer) == Some(entry));
            if result.is_ok() && request.block.zip(unchanged).is_some_and(|(block, entry)| block.outlasts(*entry)) {
                *result = self.unblock_and_send(request);
                sent_again = true;
            }
        }
        if sent_again {
            self.list_after(&mut sent, now);
        }
        requests.iter().zip(sent).map(|(request, result)| result.and_then(|()| self.confirm(request, now))).collect()
    }
}

fn read_entry(line: &str) -> Result<(&str, Block), HostError> {
    let (peer, until) = line.split_once('\t').unwrap_or((line, ""));
    let until = Some(until.trim()).filter(|until| !until.is_empty()).map(str::parse).transpose();
    let unreadable = |error| HostError::Unclear(format!("in its list, the end of the block of {peer:.64}: {error}"));
    Ok((peer, Block { until: until.map_err(unreadable)? }))
}

/// Ends the program and its group if it passes the limit on time or on output.
fn wait(child: &mut Child, outputs: &[File; 2]) -> io::Result<ExitStatus> {
    let start = Instant::now();
    let too_long = |output: &File| output.metadata().is_ok_and(|file| file.len() > MAX_LIST_BYTES as u64);
    let cause = loop {
        let status = child.try_wait()?;
        match status {
            _ if outputs.iter().any(too_long) => break format!("it printed more than {MAX_LIST_BYTES} bytes"),
            Some(status) => return Ok(status),
            None if start.elapsed() > TIME_LIMIT => break format!("it did not end within {TIME_LIMIT:?}"),
            None => std::thread::sleep(POLL),
        }
    };
    if child.try_wait()?.is_none() {
        kill_process_group(Pid::from_child(child), Signal::KILL)?;
        child.wait()?;
    }
    Err(io::Error::other(cause))
}

fn read_back(mut output: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    output.rewind()?;
    output.take(MAX_LIST_BYTES as u64).read_to_end(&mut bytes).map(|_| bytes)
}
