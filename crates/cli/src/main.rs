//! The `hindlog` command. A command parses its arguments, calls the library, and renders the result.

mod answer;
mod ask;
mod conformance;
mod context;
mod counts;
mod deal;
mod destination;
mod failure;
mod flags;
mod grants;
mod halo;
mod health;
mod help;
mod hook;
mod judge;
mod lines;
mod list;
mod maintenance;
mod mcp;
mod mesh;
mod outcomes;
mod output;
mod page;
mod payloads;
mod peer;
mod pool;
mod promise;
mod prune;
mod record;
mod retract;
mod routing;
mod rule;
mod selection;
mod serve;
mod setup;
mod share;
mod show;
mod subjects;
mod suggest;
mod token;
mod tour;
mod transfer;
mod verdict;
mod verify;
mod why;
mod witness;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{FromArgMatches, Parser, Subcommand};
use context::Context;
use hindlog::Moment;
use output::Output;

/// Seal what an agent does into a checkpointed log, and read it back as a History
#[derive(Parser)]
#[command(name = "hindlog", version)]
struct Cli {
    /// The store's folder [default: $HINDLOG_STORE, else the user's data folder]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Global options")]
    store: Option<PathBuf>,
    /// Print results as JSON
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    /// Act as if the clock showed this time. No checkpoint is dated ahead by it
    #[arg(long, global = true, value_name = "TIME", help_heading = "Global options")]
    now: Option<Moment>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Tour(tour::Tour),
    Init(setup::Init),
    Key(setup::Key),
    #[command(subcommand)]
    Config(setup::Config),

    Record(Box<record::Record>),
    Import(transfer::Import),
    Export(transfer::Export),
    List(list::List),
    Show(show::Show),
    Page(page::Page),
    Disclose(payloads::Disclose),
    Erase(payloads::Erase),

    Checkpoint(health::Checkpoint),
    Status(health::Status),
    Verify(verify::Verify),
    Reindex(maintenance::Reindex),
    Backup(maintenance::Backup),
    Resume(maintenance::Resume),
    Migrate(maintenance::Migrate),
    Prune(prune::Prune),

    #[command(subcommand)]
    Peer(peer::Peer),
    #[command(subcommand)]
    Verdict(verdict::Verdict),
    Judge(judge::Judge),
    Counts(counts::Counts),
    #[command(subcommand)]
    Rule(rule::Rule),
    #[command(subcommand)]
    Pool(pool::Pool),
    #[command(subcommand)]
    Host(routing::Host),
    Block(routing::Block),
    Unblock(routing::Unblock),
    Blocks(routing::Blocks),
    Route(routing::Route),
    Why(why::Why),

    Share(Box<share::Share>),
    Verifier(share::Verifier),

    Serve(serve::Serve),
    #[command(subcommand)]
    Token(token::Token),
    Answer(answer::Answer),
    Ask(Box<ask::Ask>),
    Promise(promise::Promise),
    #[command(subcommand)]
    Witness(witness::Witness),
    #[command(subcommand)]
    Deal(deal::Deal),

    #[command(subcommand)]
    Halo(halo::Halo),
    Mcp(mcp::Mcp),
    Hook(hook::Hook),

    #[command(subcommand)]
    Conformance(conformance::Conformance),
    Completions(help::Completions),
    Man(help::Man),
}

impl Command {
    fn run(self, context: &mut Context) -> Outcome {
        match self {
            Self::Tour(command) => command.run(context),
            Self::Init(command) => command.run(context),
            Self::Key(command) => command.run(context),
            Self::Config(command) => command.run(context),

            Self::Record(command) => command.run(context),
            Self::Import(command) => command.run(context),
            Self::Export(command) => command.run(context),
            Self::List(command) => command.run(context),
            Self::Show(command) => command.run(context),
            Self::Page(command) => command.run(context),
            Self::Disclose(command) => command.run(context),
            Self::Erase(command) => command.run(context),

            Self::Checkpoint(command) => command.run(context),
            Self::Status(command) => command.run(context),
            Self::Verify(command) => command.run(context),
            Self::Reindex(command) => command.run(context),
            Self::Backup(command) => command.run(context),
            Self::Resume(command) => command.run(context),
            Self::Migrate(command) => command.run(context),
            Self::Prune(command) => command.run(context),

            Self::Peer(command) => command.run(context),
            Self::Verdict(command) => command.run(context),
            Self::Judge(command) => command.run(context),
            Self::Counts(command) => command.run(context),
            Self::Rule(command) => command.run(context),
            Self::Pool(command) => command.run(context),
            Self::Host(command) => command.run(context),
            Self::Block(command) => command.run(context),
            Self::Unblock(command) => command.run(context),
            Self::Blocks(command) => command.run(context),
            Self::Route(command) => command.run(context),
            Self::Why(command) => command.run(context),

            Self::Share(command) => command.run(context),
            Self::Verifier(command) => command.run(context),

            Self::Serve(command) => command.run(context),
            Self::Token(command) => command.run(context),
            Self::Answer(command) => command.run(context),
            Self::Ask(command) => command.run(context),
            Self::Promise(command) => command.run(context),
            Self::Witness(command) => command.run(context),
            Self::Deal(command) => command.run(context),

            Self::Halo(command) => command.run(context),
            Self::Mcp(command) => command.run(context),
            Self::Hook(command) => command.run(context),

            Self::Conformance(command) => command.run(context),
            Self::Completions(command) => command.run(context),
            Self::Man(command) => command.run(context),
        }
    }
}

/// A command's exit status. Outside scripts depend on the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    /// Done; or every check passed under a trusted key.
    Done = 0,
    /// A check failed, or the act was refused.
    Failed = 1,
    /// Bad usage, or input that cannot be read.
    BadInput = 2,
    /// Nothing failed, but the answer is incomplete.
    Incomplete = 3,
}

type Outcome = anyhow::Result<Exit>;

/// Runs the command that the process was started with.
fn main() -> ExitCode {
    let cli = match help::command().try_get_matches().and_then(|mut given| Cli::from_arg_matches_mut(&mut given)) {
        Ok(cli) => cli,
        // A hook that exits 2 blocks the agent's tool.
        Err(usage) if usage.use_stderr() && hook::Hook::is_meant_by(std::env::args_os()) => {
            let _ = usage.print();
            return ExitCode::FAILURE;
        }
        Err(usage) => usage.exit(),
    };
    if log::set_logger(&output::Warnings).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
    let fixed_time = cli.now.map(|now| now.looking_back(hindlog::system_time()));
    let mut context = Context::new(cli.store, fixed_time, Output::new(cli.json));
    let outcome = cli.command.run(&mut context);
    let written = context.finish().map_err(|error| anyhow::Error::new(error).context("standard output"));
    let exit = outcome.and_then(|exit| written.map(|()| exit)).unwrap_or_else(|error| {
        let (message, exit) = failure::explain(&error);
        output::message(message);
        exit
    });
    ExitCode::from(exit as u8)
}
