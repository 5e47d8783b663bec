//! `hook`.

use std::ffi::OsString;
use std::path::Path;

use clap::{Args, CommandFactory};

use crate::failure::advised;
use crate::output::message;
use crate::{Cli, Context, Exit, Outcome};
use hindlog::input::MAX_FILE_BYTES;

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
        match self.seal(context) {
            Ok(()) => Ok(Exit::Done),
            Err(error) => {
                message(advised(&error));
                Ok(Exit::Failed)
            }
        }
    }

    fn seal(self, context: &Context) -> hindlog::Result<()> {
        let event = hindlog::input::open(Path::new("-"))?.text().bytes(MAX_FILE_BYTES)?;
        context.node()?.halo().hook(&event, &self.agent.unwrap_or_default())?;
        Ok(())
    }

    /// Whether a command line that cannot be parsed was meant for this command.
    pub fn is_meant_by(arguments: impl Iterator<Item = OsString>) -> bool {
        let commands = Cli::command();
        arguments.skip(1).find(|word| commands.find_subcommand(word).is_some()).is_some_and(|word| word == "hook")
    }
}
