//! The real command, as a process.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hindlog::Location;
use serde_json::{Value, json};

/// Builds the command as `cargo install` would.
pub fn build() -> Result<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let arguments = ["build", "--quiet", "--release", "--locked", "-p", "hindlog-cli", "--target-dir", "target"];
    ensure!(Command::new("cargo").args(arguments).current_dir(&root).status()?.success(), "the command does not build");
    Ok(root.join("target/release/hindlog"))
}

/// Runs commands on one store, in the folder that holds it.
pub struct Shell<'a> {
    pub program: &'a Path,
    pub location: Location,
}

impl Shell<'_> {
    pub fn file(&self, name: &str) -> PathBuf {
        self.location.store.with_file_name(name)
    }

    /// The words of `line` are its arguments, but for `<FILE` and `>FILE`.
    pub fn command(&self, line: &str) -> Result<Command> {
        let mut command = Command::new(self.program);
        command.current_dir(self.file("")).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        command.env("HINDLOG_STORE", &self.location.store).env("HINDLOG_STATE", &self.location.state);
        for word in line.split(' ') {
            match (word.strip_prefix('<'), word.strip_prefix('>')) {
                (Some(file), _) => command.stdin(File::open(self.file(file))?),
                (_, Some(file)) => command.stdout(File::create(self.file(file))?),
                _ => command.arg(word),
            };
        }
        Ok(command)
    }

    pub fn run(&self, line: &str) -> Result<()> {
        let output = self.command(line)?.output()?;
        ensure!(output.status.success(), "{line}: {}: {}", output.status, String::from_utf8_lossy(&output.stderr));
        Ok(())
    }

    /// What it prints, trimmed.
    pub fn ask(&self, line: &str) -> Result<String> {
        self.run(&format!("{line} >printed"))?;
        Ok(fs::read_to_string(self.file("printed"))?.trim().into())
    }

    /// Its peak resident memory in MB, which Linux alone reports.
    pub fn peak_memory(&self, line: &str) -> Result<u64> {
        let (mut child, mut peak) = (self.command(line)?.spawn()?, 0);
        while child.try_wait()?.is_none() {
            let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
            let kilobytes =
                status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
            peak = kilobytes.unwrap_or(peak);
            std::thread::sleep(Duration::from_millis(2));
        }
        ensure!(child.wait()?.success() && peak > 0, "{line} failed");
        Ok(peak * 1024 / 1_000_000)
    }

    /// Starts a command that keeps running.
    pub fn start(&self, line: &str) -> Result<Running> {
        let mut child =
            self.command(line)?.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        Ok(Running { output: BufReader::new(child.stdout.take().context("no output")?), child })
    }

    /// An MCP server on standard input and output, past its handshake.
    pub fn mcp(&self, agent: &str) -> Result<Running> {
        let mut server = self.start(&format!("mcp --agent {agent}"))?;
        let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}});
        server.send(&json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": client}))?;
        server.line()?;
        server.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(server)
    }
}

/// It is ended on drop.
pub struct Running {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Running {
    pub fn line(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure!(self.output.read_line(&mut line)? > 0, "the server ended");
        Ok(line)
    }

    pub fn call_tool(&mut self, name: &str, arguments: Value) -> Result<()> {
        let call = json!({"name": name, "arguments": arguments});
        self.send(&json!({"jsonrpc": "2.0", "id": fastrand::u32(1..), "method": "tools/call", "params": call}))?;
        let reply: Value = serde_json::from_str(&self.line()?)?;
        ensure!(reply["result"].is_object() && reply["result"]["isError"] != true, "{name}: {reply}");
        Ok(())
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        Ok(self.child.stdin.as_mut().context("no input")?.write_all(format!("{message}\n").as_bytes())?)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and(self.child.wait());
    }
}
