//! Everything that talks to an API server. No review ever waits for it.

pub mod argocd;
pub mod certificate;
pub mod crds;
pub mod definitions;
pub mod events;
pub mod listing;
mod mirror;
pub mod selftest;
pub mod survey;

use std::{path::Path, time::Duration};

use anyhow::{Context, anyhow};
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

const FIELD_MANAGER: &str = "driftgate";

const CONNECT_TIME: Duration = Duration::from_secs(5);

/// The cluster named by `kubeconfig`, or the one this pod runs in. Never the user's current context.
pub async fn connect(kubeconfig: Option<&Path>) -> anyhow::Result<Option<Client>> {
    match kubeconfig {
        Some(_) => connect_as_user(kubeconfig, None).await.map(Some),
        None if is_in_pod() => in_pod().map(Some),
        None => Ok(None),
    }
}

/// The cluster that kubectl would talk to.
pub async fn connect_as_user(kubeconfig: Option<&Path>, context: Option<String>) -> anyhow::Result<Client> {
    let file = match kubeconfig.map_or_else(Kubeconfig::read, Kubeconfig::read_from) {
        Err(_) if kubeconfig.is_none() && context.is_none() && is_in_pod() => return in_pod(),
        file => file.map_err(|error| anyhow!("cannot read the kubeconfig: {}", without_snippet(&error)))?,
    };
    let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
    client(Config::from_custom_kubeconfig(file, &options).await.context("cannot use the kubeconfig")?)
}

fn is_in_pod() -> bool {
    std::env::var_os("KUBERNETES_SERVICE_HOST").is_some()
}

fn in_pod() -> anyhow::Result<Client> {
    client(Config::incluster().context("cannot use the pod's service account")?)
}

fn client(mut config: Config) -> anyhow::Result<Client> {
    config.connect_timeout = Some(CONNECT_TIME);
    // The client's own retries would hide a dead API for minutes. Each caller knows what is worth retrying.
    config.default_retry = false;
    Ok(Client::try_from(config)?)
}

/// A YAML error goes on to quote the lines around it, which hold credentials.
fn without_snippet(error: &impl ToString) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

/// An error's cause in one line. A response that could not be parsed is not quoted, as it may be a Secret.
pub fn describe(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => format!("{} ({})", status.message.trim(), status.code),
        kube::Error::SerdeError(_) => "the API server's answer could not be parsed".to_owned(),
        error => {
            let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
            causes.last().map(ToString::to_string).unwrap_or_default()
        }
    }
}
