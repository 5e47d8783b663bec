//! Runs the tour's commands for real, and shows each with whatever it printed.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use serde_json::json;

use crate::output::{Output, Tone};

/// The store's folder within the scratch folder.
pub const STORE: &str = "gateway";

/// A scratch folder. Every command runs in it, and keeps its store and its remembered heads there.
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

    /// Runs and shows a `hindlog` command that must succeed, and returns what it printed. As in a shell, `line` may end
    /// in `> FILE`, `| head -n 1` or `| tail -n 1`.
    pub fn run(&mut self, line: &str) -> Result<String> {
        let shown = if let Some((command, file)) = line.split_once(" > ") {
            fs::write(self.folder.join(file), self.ask(command)?)?;
            String::new()
        } else if let Some(command) = line.strip_suffix(" | head -n 1") {
            self.ask(command)?.lines().next().unwrap_or_default().into()
        } else if let Some(command) = line.strip_suffix(" | tail -n 1") {
            self.ask(command)?.lines().last().unwrap_or_default().into()
        } else {
            self.ask(line)?
        };
        self.show(&format!("hindlog {line}"), &shown);
        Ok(shown)
    }

    /// Runs a `hindlog` command that must succeed, and returns what it printed without showing it.
    pub fn ask(&self, command: &str) -> Result<String> {
        let ran = Command::new(std::env::current_exe()?)
            .args(shlex::split(command).context("a quote is not closed")?)
            .current_dir(&self.folder)
            .env("HINDLOG_STORE", STORE)
            .env("HINDLOG_STATE", "state")
            .env("NO_COLOR", "1")
            .output()?;
        ensure!(ran.status.success(), "the tour stops at `{command}`: {}", String::from_utf8_lossy(&ran.stderr).trim());
        Ok(String::from_utf8(ran.stdout)?)
    }

    /// Writes a file, and shows its first `shown` lines.
    pub fn write(&mut self, file: &str, lines: &[String], shown: usize) -> Result<()> {
        fs::write(self.folder.join(file), lines.join("\n") + "\n")?;
        if shown > 0 {
            self.show(&format!("head -n {shown} {file}"), &lines[..shown].join("\n"));
        }
        Ok(())
    }

    fn show(&mut self, command: &str, output: &str) {
        self.out.result(&json!({ "command": command, "output": output, "exit": 0 }), |out, _| {
            out.labelled(Tone::Quiet, "$ ", command);
            output.lines().for_each(|line| out.line(format!("  {line}").trim_end()));
        });
        self.out.flush();
    }
}
