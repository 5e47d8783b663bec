//! `hook`.

use std::ffi::OsString;
use std::path::Path;

use clap::{Args, CommandFactory};

use super::output::message;
use super::{Cli, Context, Exit, Outcome};
use crate::input::{MAX_FILE_BYTES, Source};

/// Seal one Claude Code hook event from standard input: a tool call's start, result or failure
///
/// It keeps the tool's name and digests only, and prints nothing on standard output. It exits 0, or 1 if nothing could
/// be sealed; never 2, which would block the agent's tool.
#[derive(Args)]
#[command(
    after_help = r#"Example, for PreToolUse, PostToolUse, PostToolUseFailure and PermissionDenied in settings.json:
  [{"matcher": "*", "hooks": [{"type": "command", "command": "hindlog hook"}]}]"#
)]
pub struct Hook {
    /// Whose events; give the same name to `mcp` [default: claude-code]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

impl Hook {
    pub fn run(self, context: &mut Context) -> Outcome {
        let event = Source::open(Path::new("-")).and_then(|source| source.text().bytes(MAX_FILE_BYTES));
        let sealed = event.and_then(|event| context.node()?.hook(&event, &self.agent.unwrap_or_default()));
        Ok(sealed.inspect_err(|error| message(error)).map_or(Exit::Failed, |_| Exit::Done))
    }

    /// Whether a command line that cannot be parsed was meant for this command.
    pub fn is_meant_by(arguments: impl Iterator<Item = OsString>) -> bool {
        let commands = Cli::command();
        arguments.skip(1).find(|word| commands.find_subcommand(word).is_some()).is_some_and(|word| word == "hook")
    }
}
