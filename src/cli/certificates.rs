//! The flags of `serve` that say where its certificate comes from.

use std::{path::PathBuf, sync::Arc};

use anyhow::Context;
use driftgate_telemetry::metrics::Metrics;
use driftgate_webhook::certificates::{self, Configurations, Handover, SelfManaged, Tls, TlsFiles};
use kube::Client;
use rustls::pki_types::ServerName;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

#[derive(clap::Args)]
#[command(next_help_heading = "Certificates")]
#[command(group = clap::ArgGroup::new("keeps_ca_bundle").args(["tls_secret", "tls_ca"]))]
pub struct TlsArgs {
    /// Serving certificate chain, in PEM [default: a development certificate, made under certs/]
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Its CA, to add to caBundle beside those of other replicas; the certificate is served only after that
    #[arg(long, value_name = "FILE", requires_all = ["tls_cert", "webhook_configuration"])]
    tls_ca: Option<PathBuf>,
    /// Instead of using files, issue and renew certificates in this Secret
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = super::namespace_and_name)]
    #[arg(conflicts_with = "tls_cert", requires_all = ["tls_dns_name", "webhook_configuration"])]
    tls_secret: Option<(String, String)>,
    /// A name that the certificate is for, with --tls-secret or --tls-ca; can be repeated
    #[arg(long, value_name = "NAME", requires = "keeps_ca_bundle")]
    tls_dns_name: Vec<String>,
    /// Accept only clients with a certificate from this CA
    #[arg(long, value_name = "FILE")]
    tls_client_ca: Option<PathBuf>,
}

impl TlsArgs {
    /// Starts the tasks that keep the certificate up to date. `configuration` names both webhook configurations.
    pub fn start(
        self,
        configuration: Option<String>,
        client: Option<&Client>,
        metrics: &Arc<Metrics>,
        terminating: &CancellationToken,
        background: &mut JoinSet<()>,
    ) -> anyhow::Result<Arc<Tls>> {
        let tls = Arc::new(Tls::new(Arc::clone(metrics)));
        let shared = || (Arc::clone(&tls), Arc::clone(metrics));
        let cluster = |flag: &str| {
            let found = client.zip(configuration.clone());
            let found = found.map(|(client, name)| (client.clone(), Configurations::new(client, name)));
            found.with_context(|| format!("{flag} needs a cluster: run in a pod, or give --kubeconfig"))
        };
        let parse =
            |name: &String| ServerName::try_from(name.clone()).with_context(|| format!("--tls-dns-name {name:?}"));
        let dns_names = self.tls_dns_name.iter().map(parse).collect::<anyhow::Result<_>>()?;

        let given = self.tls_cert.zip(self.tls_key);
        let cert_and_key = match (&self.tls_secret, &self.tls_ca) {
            (None, None) => Some(given.clone().map_or_else(certificates::development_files, Ok)?),
            _ => None,
        };
        // A pod with a bad file must stop before it changes the Secret or caBundle.
        let files = TlsFiles { cert_and_key, client_ca: self.tls_client_ca };
        files.load(&tls)?;
        match (self.tls_secret, given, self.tls_ca) {
            (Some((namespace, secret)), _, _) => {
                let (client, configurations) = cluster("--tls-secret")?;
                let managed = SelfManaged { namespace, secret, configurations, dns_names: self.tls_dns_name };
                let (tls, metrics) = shared();
                // A replica that is being uninstalled must not bring the Secret back.
                let keep = terminating
                    .clone()
                    .run_until_cancelled_owned(async move { managed.keep(client, &tls, &metrics).await });
                background.spawn(async { keep.await.unwrap_or_default() });
            }
            (None, Some((cert, key)), Some(ca)) => {
                let handover = Handover { ca, cert, key, dns_names, configurations: cluster("--tls-ca")?.1 };
                let (tls, metrics) = shared();
                background.spawn(async move { handover.run(&tls, &metrics).await });
            }
            (None, _, _) => {}
        }
        let (followed, metrics) = shared();
        background.spawn(async move { files.follow(&followed, &metrics).await });
        Ok(tls)
    }
}
