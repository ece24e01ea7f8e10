use std::process::ExitCode;

use super::{fail_on::FailOn, manifests::Manifests};
use crate::sinks::{github, json, sarif, snippets};

/// Find drift in manifests, before they reach a cluster
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    manifests: Manifests,
    /// The form of the output
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The least severity of a finding that makes the exit code 1
    #[arg(long, value_enum, value_name = "SEVERITY", default_value = "error")]
    fail_on: FailOn,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    Github,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let (checker, input) = args.manifests.load()?;
    let outcome = checker.check(&input);
    // These texts are already part of the output, as commands.
    if !matches!(args.format, Format::Github) {
        super::remark(&snippets::errors(&outcome.errors))?;
    }
    match args.format {
        Format::Text => super::print_styled(&snippets::render(&outcome))?,
        Format::Json => super::print(json::render(&outcome)?)?,
        Format::Sarif => super::print(json::render(&sarif::log(&outcome))?)?,
        Format::Github => super::print(github::render(&outcome))?,
    }
    Ok(if outcome.errors.is_empty() {
        super::exit_code(outcome.report.findings.iter().any(|finding| args.fail_on.is_met_by(finding.found.severity)))
    } else {
        super::FAILED.into()
    })
}
