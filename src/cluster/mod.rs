//! Everything that talks to an API server. No review ever waits for it.

pub mod argocd;
pub mod certificate;
pub mod crds;
pub mod events;
mod mirror;
pub mod selftest;

use std::path::Path;

use anyhow::Context;
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

const FIELD_MANAGER: &str = "driftgate";

/// The cluster named by `kubeconfig`, or the one this pod runs in. Never the user's current context.
pub async fn connect(kubeconfig: Option<&Path>) -> anyhow::Result<Option<Client>> {
    let config = match kubeconfig {
        Some(path) => {
            let context = || format!("cannot use kubeconfig {}", path.display());
            let file = Kubeconfig::read_from(path).with_context(context)?;
            Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await.with_context(context)?
        }
        None if std::env::var_os("KUBERNETES_SERVICE_HOST").is_some() => {
            Config::incluster().context("cannot use the pod's service account")?
        }
        None => return Ok(None),
    };
    Ok(Some(Client::try_from(config)?))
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
