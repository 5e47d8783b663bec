//! `hook`.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use clap::{Args, CommandFactory};
use hindlog::input::{InputFault, MAX_FILE_BYTES};
use hindlog_wire::json::MemberScanner;

use crate::failure::advised;
use crate::output::message;
use crate::{Cli, Context, Exit, Outcome};

const INPUT: &str = "standard input";
const CHUNK_BYTES: usize = 64 << 10;
/// How long a further event has to start, if the host leaves standard input open.
const NEXT_EVENT_TIME: Duration = Duration::from_millis(25);

/// Seal a hook event of Claude Code, Cursor or Gemini CLI from standard input: a tool call's start, result or failure
///
/// It keeps the tool's name and digests only, and prints nothing on standard output. It exits 0, or 1 if an event could
/// not be sealed; never 2, which would block the agent's tool.
#[derive(Args)]
#[command(
    after_help = r#"Example, for PreToolUse, PostToolUse, PostToolUseFailure and PermissionDenied in settings.json:
  [{"matcher": "*", "hooks": [{"type": "command", "command": "hindlog --store /absolute/path hook"}]}]"#
)]
pub struct Hook {
    /// Whose events; give the same name to `mcp` [default: claude-code, cursor or gemini-cli]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

impl Hook {
    pub fn run(self, context: &mut Context) -> Outcome {
        Ok(self.seal_all(context).unwrap_or_else(|error| {
            message(advised(&error));
            Exit::Failed
        }))
    }

    fn seal_all(self, context: &Context) -> hindlog::Result<Exit> {
        let agent = self.agent.unwrap_or_default();
        let mut events = Events::on_standard_input()?;
        let mut next = Some(events.read(None)?.ok_or_else(|| InputFault::Empty.at(INPUT))?);
        let node = context.node()?;
        let mut exit = Exit::Done;
        while let Some(event) = next {
            match node.halo().hook(&event, &agent) {
                Ok(logged) => {
                    if let Some(reused) = logged.iter().find(|logged| logged.key_reused) {
                        message(format_args!(
                            "the tool call id was reused, so {} was sealed as a new event",
                            reused.id
                        ));
                    }
                }
                Err(error) => {
                    message(advised(&error.at(INPUT)));
                    exit = Exit::Failed;
                }
            }
            next = events.read(Some(NEXT_EVENT_TIME))?;
        }
        Ok(exit)
    }

    /// Whether a command line that cannot be parsed was meant for this command.
    pub fn is_meant_by(arguments: impl Iterator<Item = OsString>) -> bool {
        let commands = Cli::command();
        arguments.skip(1).find(|word| commands.find_subcommand(word).is_some()).is_some_and(|word| word == "hook")
    }
}

/// The JSON objects on standard input. A thread reads the input, so that waiting for it can time out.
struct Events {
    chunks: Receiver<io::Result<Vec<u8>>>,
    /// What has arrived, and belongs to no event so far.
    rest: Vec<u8>,
    /// Whether text that is no object has come. After such text, the start of the next event cannot be told.
    has_strayed: bool,
}

impl Events {
    fn on_standard_input() -> hindlog::Result<Self> {
        let mut input = BufReader::with_capacity(CHUNK_BYTES, hindlog::input::open(Path::new("-"))?.text());
        let (sender, chunks) = mpsc::sync_channel(1);
        std::thread::spawn(move || {
            loop {
                let chunk = input.fill_buf().map(<[u8]>::to_vec);
                input.consume(input.buffer().len());
                if chunk.as_ref().is_ok_and(Vec::is_empty) || sender.send(chunk).is_err() {
                    return;
                }
            }
        });
        Ok(Self { chunks, rest: Vec::new(), has_strayed: false })
    }

    /// Returns the next object as soon as it closes, or `None` if the input ends or `patience` runs out before one
    /// starts. Text that is no whole object is returned too, for the parser to say what is wrong with it.
    fn read(&mut self, patience: Option<Duration>) -> hindlog::Result<Option<Vec<u8>>> {
        if self.has_strayed {
            return Ok(None);
        }
        let mut scanner = MemberScanner::new(&[], 0);
        let mut event = std::mem::take(&mut self.rest);
        let mut scanned = scanner.feed(&event);
        while !scanner.has_ended() {
            let chunk = match patience.filter(|_| !scanner.has_started()) {
                Some(patience) => self.chunks.recv_timeout(patience).ok(),
                None => self.chunks.recv().ok(),
            };
            let Some(chunk) = chunk else { break };
            let chunk = chunk.map_err(|error| InputFault::Io(error).at(INPUT))?;
            scanned += scanner.feed(&chunk);
            event.extend(chunk);
            if scanned > MAX_FILE_BYTES {
                return Err(InputFault::TooLong(MAX_FILE_BYTES).at(INPUT).into());
            }
        }
        self.has_strayed = scanner.has_ended() && !scanner.has_closed();
        if scanner.has_closed() {
            self.rest = event.split_off(scanned);
        }
        Ok(scanner.has_started().then_some(event))
    }
}
