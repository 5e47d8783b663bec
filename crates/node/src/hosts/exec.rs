//! `exec:PROGRAM`: run as `PROGRAM list`, `PROGRAM block PEER [UNTIL]` or `PROGRAM unblock PEER`, never by a shell.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use hindlog_history::{Applied, Block, Host, HostError, HostRequest};
use hindlog_wire::Timestamp;
use hindlog_wire::json::Value;

use super::{MAX_LIST_BYTES, TIME_LIMIT, apply_one, collect_list};
use crate::process::{self, Limits, ProgramError};
use crate::{Error, Invalid, Result};

const LIMITS: Limits =
    Limits { time: TIME_LIMIT, silence: Duration::MAX, bytes: MAX_LIST_BYTES, ends_with_caller: false };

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

    /// Runs the program, and returns what it printed if it succeeded.
    fn call(&self, arguments: &[&str], reason: &Value) -> Result<String, HostError> {
        let call = format!("{} {}", self.path.display(), arguments.first().unwrap_or(&""));
        let mut command = Command::new(&self.path);
        command.args(arguments).env("HINDLOG_REASON", reason.to_string());
        let printed = process::run(command, None, LIMITS).map_err(|error| {
            let cause = format!("{call}: {error}");
            match error {
                ProgramError::NotStarted(_) => HostError::Refused(cause),
                ProgramError::Failed { status, .. } if status.code().is_some() => HostError::Refused(cause),
                // A program that was killed may have made the change first.
                _ => HostError::Unclear(cause),
            }
        })?;
        String::from_utf8(printed).map_err(|error| HostError::Unclear(format!("{call}: {error}")))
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
