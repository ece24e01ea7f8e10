use std::{net::SocketAddr, path::PathBuf, process::ExitCode, sync::Arc, time::Duration};

use anyhow::{Context, bail};
use tokio::{
    signal::unix::{SignalKind, signal},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use crate::{
    admission::Webhook,
    cluster,
    config::{Config, TrackingMethod},
    metrics::Metrics,
    server::{self, Server, tls},
};

/// Run the admission webhook
#[derive(clap::Args)]
pub struct Args {
    /// Address for reviews (HTTPS)
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8443")]
    listen: SocketAddr,
    /// Address for /healthz, /readyz and /metrics (plain HTTP)
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    admin_listen: SocketAddr,
    /// Serving certificate chain, in PEM [default: a development certificate, made under certs/]
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Configuration file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The cluster to learn from [default: the pod's own; outside a pod, none]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// One of error, warn, info (a line for each finding) and debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,
}

/// Reviews take microseconds. More threads would only cost memory on a large node.
const MAX_THREADS: usize = 4;

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = Config::load(args.config.as_deref())?;
    // Libraries stay silent at every level: kube would log response bodies, and one is a Secret.
    tracing_subscriber::registry()
        .with(
            tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false).with_writer(std::io::stderr),
        )
        .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), args.log_level))
        .try_init()?;
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    runtime.block_on(serve(args, config))?;
    Ok(ExitCode::SUCCESS)
}

async fn serve(args: Args, config: Config) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let bind = |address| server::bind(address).with_context(|| format!("cannot listen on {address}"));
    let (listener, admin_listener) = (bind(args.listen)?, bind(args.admin_listen)?);
    let metrics = Arc::new(Metrics::new()?);
    let webhook = Webhook { config, facts: Arc::default(), metrics: Arc::clone(&metrics) };
    let client = cluster::connect(args.kubeconfig.as_deref()).await?;

    let tls = Arc::new(tls::Tls::default());
    let (cert, key) = match args.tls_cert.zip(args.tls_key) {
        Some(files) => files,
        None => tls::development_files()?,
    };
    tls.load(&cert, &key)?;

    let mut background = JoinSet::new();
    if let Some(client) = client.clone() {
        let facts = Arc::clone(&webhook.facts);
        background.spawn(async move { cluster::crds::watch(client, &facts, &metrics).await });
    }
    if webhook.config.argocd.tracking_method == TrackingMethod::Auto {
        tracing::info!("argocd.trackingMethod is auto and no Argo CD is known: assuming label tracking");
    }
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        listen = %listener.local_addr()?,
        admin_listen = %admin_listener.local_addr()?,
        cluster = client.is_some(),
        observe = webhook.config.observe,
        "serving"
    );

    let terminating = CancellationToken::new();
    let signals = async {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        tracing::info!("shutting down");
        terminating.cancel();
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    };
    let server = Server { listener, admin_listener, webhook, tls, shutdown_delay: Duration::ZERO };
    tokio::select! {
        () = server.run(terminating.clone()) => Ok(()),
        () = signals => bail!("stopped by a second signal, before draining"),
        Some(ended) = background.join_next() => bail!("a background task ended: {ended:?}"),
    }
}
