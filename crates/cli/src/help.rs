//! The help's front page, and `completions` and `man`, which are made from the same definitions.

use std::fmt::Write;
use std::path::PathBuf;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::{Cli, Context, Exit, Outcome};
use hindlog::Error;

/// The commands by task. The argument parser could only show them as one long list.
const TASKS: [(&str, &[&str]); 10] = [
    ("Start", &["tour", "init", "key", "config"]),
    ("Record and read", &["record", "import", "export", "list", "show", "page", "disclose", "erase"]),
    ("Sign and check", &["checkpoint", "status", "share", "verify", "verifier"]),
    ("Judge", &["peer", "verdict", "judge", "counts"]),
    ("Stop routing", &["rule", "pool", "block", "unblock", "blocks", "why", "route", "host"]),
    ("Run as a service", &["serve", "token"]),
    ("Exchange evidence", &["answer", "ask", "promise", "witness", "deal"]),
    ("Follow an agent's loop", &["halo", "mcp", "hook"]),
    ("Look after a store", &["prune", "backup", "resume", "reindex", "migrate"]),
    ("Other", &["conformance", "completions", "man"]),
];

const CLOSING: &str = "Start with `hindlog tour`. `hindlog COMMAND --help` has an example for each command.

Exit status: 0 done, or verified under a trusted key; 1 a check failed, or the act was refused;
2 bad usage or unreadable input; 3 nothing failed, but the answer is incomplete.";

/// The whole command line, with its commands grouped in the help.
pub fn command() -> clap::Command {
    let command = Cli::command().after_help(CLOSING);
    let heading = *command.get_styles().get_header();
    let literal = *command.get_styles().get_literal();
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (task, names) in TASKS {
        // Writing to a string cannot fail.
        let _ = writeln!(template, "\n{heading}{task}:{heading:#}");
        for found in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let about = found.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(template, "  {literal}{:<12}{literal:#} {about}", found.get_name());
        }
    }
    command.help_template(format!("{template}\n{heading}Options:{heading:#}\n{{options}}{{after-help}}"))
}

/// Print a shell's completion script
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog completions bash > ~/.local/share/bash-completion/completions/hindlog")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self, context: &mut Context) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "hindlog", &mut script);
        context.out.raw(&script);
        Ok(Exit::Done)
    }
}

/// Print the man page, or write one for each command
#[derive(Args)]
#[command(after_help = "Examples:\n  hindlog man | man -l -\n  hindlog man ~/.local/share/man/man1")]
pub struct Man {
    /// Write hindlog.1 and a page for each command into this folder
    dir: Option<PathBuf>,
}

impl Man {
    pub fn run(self, context: &mut Context) -> Outcome {
        let command = Cli::command().after_help(CLOSING);
        if let Some(dir) = self.dir {
            std::fs::create_dir_all(&dir)
                .and_then(|()| clap_mangen::generate_to(command, &dir))
                .map_err(Error::file(&dir))?;
        } else {
            let mut page = Vec::new();
            clap_mangen::Man::new(command).render(&mut page)?;
            context.out.raw(&page);
        }
        Ok(Exit::Done)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_stands_under_exactly_one_task() {
        let mut listed: Vec<_> = TASKS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        let command = Cli::command();
        let mut defined: Vec<_> = command.get_subcommands().map(clap::Command::get_name).collect();
        listed.sort_unstable();
        defined.sort_unstable();
        assert_eq!(listed, defined);
    }

    #[test]
    fn every_command_has_an_example_and_every_argument_is_explained() {
        let mut pending = vec![Cli::command()];
        while let Some(command) = pending.pop() {
            let has_example = command.get_after_help().is_some_and(|text| text.to_string().contains("hindlog "));
            assert!(has_example || command.has_subcommands(), "{} has no example", command.get_name());
            let bare = command.get_arguments().find(|argument| argument.get_help().is_none());
            assert!(bare.is_none(), "{}: {bare:?}", command.get_name());
            pending.extend(command.get_subcommands().cloned());
        }
        command().debug_assert();
    }
}
