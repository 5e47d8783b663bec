//! The `hindlog` command.

fn main() -> std::process::ExitCode {
    hindlog::command::main()
}
