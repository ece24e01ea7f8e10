//! The flags by which `audit` and `why` find their clusters.

use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Contexts {
    /// The kubeconfig [default: as kubectl finds it]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The context of the cluster to look at [default: the current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
    /// The context of the cluster that Argo CD runs in, if it is another
    #[arg(long, value_name = "NAME")]
    pub argocd_context: Option<String>,
}
