//! `kseg`: arguments and rendering. All that it knows of Kafka comes from the library.

mod args;
mod doctor;
mod dump;
mod groups;
mod output;
mod progress;
mod records;
mod replay;
mod retention;
mod salvage;
mod topics;
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use output::Status;

/// Reads Apache Kafka's files, and says what retention will delete and why.
///
/// It needs no broker, is safe beside a running one, and never changes what it reads.
#[derive(Parser)]
#[command(
    name = "kseg",
    version,
    after_help = "\
Examples:
  kseg doctor /var/lib/kafka/data
  kseg retention /var/lib/kafka/data --set retention.ms=86400000
  kseg records /var/lib/kafka/data/orders-0 --from-offset 1200 --limit 5

Exit status: 0 nothing wrong, 1 an error or a warning was found, 2 it could not do the job."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Doctor(doctor::Args),
    Retention(retention::Args),
    Records(records::Args),
    Topics(topics::Args),
    Groups(groups::Args),
    Verify(verify::Args),
    Salvage(salvage::Args),
    Dump(dump::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(kseg completions bash)")]
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Doctor(args) => doctor::run(args),
        Command::Retention(args) => retention::run(args),
        Command::Records(args) => records::run(args),
        Command::Topics(args) => topics::run(args),
        Command::Groups(args) => groups::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Salvage(args) => salvage::run(args),
        Command::Dump(args) => dump::run(args),
        Command::Completions { shell } => completions(shell),
    };
    let status = outcome.unwrap_or_else(|error| {
        output::complain(format_args!("{error:#}"));
        Status::Failed
    });
    ExitCode::from(status as u8)
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "kseg", &mut script);
    Status::Clean.after(io::stdout().write_all(&script))
}
