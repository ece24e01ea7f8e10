//! Serving a certificate from files while older replicas still serve one from another CA.
//!
//! The API server must trust both for as long as the pods roll. So this adds its own CA to `caBundle` before it serves,
//! and removes none. The chart drops the old CA at a later upgrade.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, anyhow};
use driftgate_cluster::describe;
use driftgate_telemetry::metrics::Metrics;
use rustls::pki_types::ServerName;
use tokio::{sync::Notify, time::timeout};

use super::{
    Tls,
    ca_bundle::{Configuration, Configurations, SETTLE},
    files::{Failures, POLL, read, unusable_pair},
    pki,
};

const ATTEMPT_TIME: Duration = Duration::from_secs(30);

pub struct Handover {
    pub ca: PathBuf,
    pub cert: PathBuf,
    pub key: PathBuf,
    /// The names that the certificate must be for.
    pub dns_names: Vec<ServerName<'static>>,
    pub configurations: Configurations,
}

impl Handover {
    pub async fn run(self, tls: &Tls, metrics: &Metrics) {
        let changed = Notify::new();
        let follow = async {
            let (mut trusted, mut failures) = (None, Failures::default());
            let mut must_check = true;
            loop {
                let outcome = self.load(tls, &mut trusted, must_check).await;
                let has_failed = outcome.is_err();
                failures.report(outcome, metrics);
                // Bounds the rate of writes, should something else keep changing the configurations.
                tokio::time::sleep(Duration::from_millis(200)).await;
                must_check = timeout(POLL, changed.notified()).await.is_ok() || has_failed;
            }
        };
        tokio::join!(self.configurations.watch(&changed, metrics), follow);
    }

    /// `trusted` is the CA that the API servers have had time to learn of. Unless `must_check`, it is taken to be there still.
    async fn load(&self, tls: &Tls, trusted: &mut Option<String>, must_check: bool) -> anyhow::Result<()> {
        let (ca, cert, key) = (read(&self.ca)?, read(&self.cert)?, read(&self.key)?);
        // With a certificate that the API server would refuse, the pod stays unready and the old ones serve on.
        pki::check_issuer_and_names(&cert, &ca, &self.dns_names)
            .with_context(|| unusable_pair(&self.cert, &self.ca))?;
        let is_new = trusted.as_ref() != Some(&ca);
        if is_new || must_check {
            let added = timeout(ATTEMPT_TIME, self.add(&ca)).await.context("the API server did not answer")?;
            added.map_err(|error| anyhow!("cannot add the CA to caBundle: {}", describe(&error)))?;
        }
        if is_new {
            tokio::time::sleep(SETTLE).await;
            *trusted = Some(ca);
        }
        tls.set_certificate(&cert, &key).with_context(|| unusable_pair(&self.cert, &self.key))
    }

    async fn add(&self, ca: &str) -> kube::Result<()> {
        let add_to = async |mut configuration: Configuration<'_>| {
            let published: String = configuration.bundles().collect();
            configuration.publish(&pki::union(&published, ca)).await?;
            configuration.disown_bundle().await
        };
        loop {
            let mut outcome = Ok(());
            for configuration in self.configurations.read().await? {
                outcome = outcome.and(add_to(configuration).await);
            }
            match outcome {
                // Another replica was first. That is no failure, so it must not reach the log and the metrics.
                Err(kube::Error::Api(status)) if status.code == 409 => tokio::time::sleep(POLL / 10).await,
                outcome => return outcome,
            }
        }
    }
}
