//! Runs the tour's commands for real, and shows each with whatever it printed.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, ensure};
use serde_json::json;

use crate::Exit;
use crate::output::{Output, Tone};

/// A scratch folder. Every command runs in it, and keeps its remembered heads there.
pub struct Stage<'a> {
    pub folder: PathBuf,
    pub out: &'a mut Output,
}

impl Stage<'_> {
    pub fn chapter(&mut self, title: &str, text: &str) {
        if !self.out.json {
            self.out.line("");
            self.out.labelled(Tone::Good, &format!("== {title}"), "");
            self.out.lines(text);
        }
    }

    /// Runs a command that must succeed, and returns what it printed.
    pub fn run(&mut self, line: &str) -> Result<String> {
        self.expect(Exit::Done, line)
    }

    /// Runs `hindlog` with the words of `line`, which may end in `< FILE` and `> FILE` as in a shell.
    pub fn expect(&mut self, exit: Exit, line: &str) -> Result<String> {
        let mut words = shlex::split(line).context("a quote is not closed")?;
        let mut redirected = |sign: &str| {
            let at = words.iter().position(|word| word == sign)?;
            words.drain(at..).nth(1).map(|file| self.folder.join(file))
        };
        let to = redirected(">");
        let from = redirected("<");
        let ran = Command::new(std::env::current_exe()?)
            .args(words)
            .current_dir(&self.folder)
            .env("HINDLOG_STORE", "no-store")
            .env("HINDLOG_STATE", "state")
            .env("NO_COLOR", "1")
            .stdin(from.map(fs::File::open).transpose()?.map_or_else(Stdio::null, Stdio::from))
            .output()?;
        let [printed, messages] = [&ran.stdout, &ran.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let shown = if to.is_some() { messages.to_string() } else { format!("{printed}{messages}") };
        self.show(&format!("hindlog {line}"), &shown, ran.status.code());
        if let Some(file) = to {
            fs::write(file, &ran.stdout)?;
        }
        ensure!(
            ran.status.code() == Some(exit as i32),
            "the tour stops: that command should have exited {}",
            exit as i32
        );
        Ok(printed.trim().into())
    }

    /// Writes one line to a file, showing the shell command that would.
    pub fn write(&mut self, file: &str, line: &str) -> Result<()> {
        fs::write(self.folder.join(file), format!("{line}\n"))?;
        self.show(&format!("echo '{line}' > {file}"), "", Some(0));
        Ok(())
    }

    /// Copies a file with the first `old` in it changed to `new`, showing the shell command that would.
    pub fn tamper(&mut self, from: &str, to: &str, old: &str, new: &str) -> Result<()> {
        let text = fs::read_to_string(self.folder.join(from))?;
        ensure!(text.contains(old), "{from} does not hold {old}");
        fs::write(self.folder.join(to), text.replacen(old, new, 1))?;
        self.show(&format!("sed '1s/{old}/{new}/' {from} > {to}"), "", Some(0));
        Ok(())
    }

    fn show(&mut self, command: &str, output: &str, exit: Option<i32>) {
        self.out.result(&json!({ "command": command, "output": output, "exit": exit }), |out, _| {
            out.labelled(Tone::Quiet, "$ ", command);
            output.lines().for_each(|line| out.line(format!("  {line}").trim_end()));
            if let Some(exit) = exit.filter(|exit| *exit != 0) {
                out.labelled(Tone::Caution, &format!("  (exit {exit})"), "");
            }
        });
        self.out.flush();
    }
}
