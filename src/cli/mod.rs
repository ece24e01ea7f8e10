//! The command line: one file for each subcommand.

mod explain;
mod selftest;
mod serve;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{Parser, Subcommand};

/// Prevents GitOps drift at write time.
#[derive(Parser)]
#[command(name = "driftgate", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Serve(Box<serve::Args>),
    Selftest(selftest::Args),
    Explain(explain::Args),
}

/// The command could not do its job. clap uses the same code for bad arguments.
const FAILED: u8 = 2;

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let command = Cli::parse().command;
    // An error means that a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let outcome = match command {
        Command::Serve(args) => serve::run(*args),
        Command::Selftest(args) => selftest::run(&args),
        Command::Explain(args) => explain::run(&args),
    };
    outcome.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "error: {error:#}");
        ExitCode::from(FAILED)
    })
}

/// Writes to standard output. A reader that has left, as `head` does, is no error.
fn print(output: impl AsRef<[u8]>) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(output.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}
