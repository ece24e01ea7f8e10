use std::{path::PathBuf, process::ExitCode};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{
    audit::{Audit, Mode, Row},
    cluster,
    config::Config,
    report,
};

/// Show what is already wrong in a cluster, and what enforcing would do
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change"))]
pub struct Args {
    /// The kubeconfig [default: as kubectl finds it]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The context to audit [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// Audit only the objects in this namespace [default: the whole cluster]
    #[arg(long, short, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    namespace: Option<String>,
    /// The context of the cluster that Argo CD runs in, if it is another
    #[arg(long, value_name = "NAME")]
    argocd_context: Option<String>,
    /// Configuration file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The form of the output
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Strip or shield copied markers, as the webhook would have
    #[arg(long, group = "change")]
    fix: bool,
    /// Remove the shields that driftgate added
    #[arg(long, group = "change")]
    unshield: bool,
    /// Only show what --fix or --unshield would do
    #[arg(long, requires = "change")]
    dry_run: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = Config::load(args.config.as_deref())?;
    anyhow::ensure!(
        !(args.fix && config.observe && !args.dry_run),
        "--fix changes nothing while the configuration has `observe: true`; add --dry-run to see its plan"
    );
    let mode = match (args.fix, args.unshield) {
        (true, _) => Mode::Fix,
        (_, true) => Mode::Unshield,
        _ => Mode::Report,
    };
    // Drawn only on a terminal.
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} kinds  {wide_msg}")?;
    let progress = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let report = super::block_on(async {
        let connect = |context| cluster::connect_as_user(args.kubeconfig.as_deref(), context);
        let client = connect(args.context).await?;
        let argocd_client = match args.argocd_context {
            Some(context) => Some(connect(Some(context)).await?),
            None => None,
        };
        Audit { client, argocd_client, namespace: args.namespace, config, mode, dry_run: args.dry_run, progress }
            .run()
            .await
    })?;
    match args.format {
        Format::Text => super::print_styled(&report::by_app::render(&report))?,
        Format::Json => super::print(report::json::render(&report)?)?,
    }
    Ok(super::exit_code(report.findings.iter().any(Row::is_open)))
}
