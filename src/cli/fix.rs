use std::process::ExitCode;

use anyhow::ensure;

use super::manifests::Manifests;
use crate::{
    check::Failure,
    manifest::Origin,
    report::{count, diff, snippets},
};

/// Cure drift in manifests: files in place, or standard input to standard output
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    manifests: Manifests,
    /// Change nothing, and print what would change
    #[arg(long)]
    diff: bool,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let is_filter = args.manifests.reads_stdin() && !args.diff;
    ensure!(!is_filter || args.manifests.paths.len() == 1, "`-` makes fix a filter, which takes no other path");
    let (checker, mut input) = args.manifests.load()?;
    let originals: Vec<_> = input.files.iter().map(|file| file.source.text.clone()).collect();
    let (found, mut outcome) = checker.fix(&mut input);

    let mut changed = 0;
    for (file, original) in input.files.iter().zip(&originals) {
        let source = &file.source;
        let written = match &source.origin {
            Origin::Stdin if is_filter => Ok(super::print(source.bytes())?),
            _ if source.text == *original => continue,
            Origin::File(path) if !args.diff => source.save(path, original),
            origin => Ok(super::print(diff::render(&origin.name(), original, &source.text, file.may_hold_secret()))?),
        };
        match written {
            Ok(()) => changed += usize::from(source.text != *original),
            Err(error) => outcome.errors.push(Failure {
                file: source.origin.name(),
                line: None,
                message: format!("not fixed: {error}"),
            }),
        }
    }

    let left = &outcome.report.findings;
    let mut summary = format!(
        "{} {}; {} of {} left.",
        if args.diff { "Would change" } else { "Changed" },
        count(changed, "file"),
        left.len(),
        count(found, "finding")
    );
    if left.iter().any(|row| row.fixable) {
        summary += " Some need an edit by hand: they are shared through an anchor, or their file has an error.";
    }
    super::remark(&format!("{}{}{summary}\n", snippets::errors(&outcome.errors), snippets::details(&outcome)))?;
    // In a pipeline, what only a person can cure must not stop a release.
    let has_findings = !is_filter && (!left.is_empty() || (args.diff && changed > 0));
    Ok(if outcome.errors.is_empty() { super::exit_code(has_findings) } else { super::FAILED.into() })
}
