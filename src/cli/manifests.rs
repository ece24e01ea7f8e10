//! What `check` and `fix` both take.

use std::{io::IsTerminal, path::PathBuf};

use anyhow::{bail, ensure};

use crate::{
    commands::check::Checker,
    engine::{Config, Engine},
    model::catalog::Catalog,
    sources::{cluster, files::Input},
};

#[derive(clap::Args)]
pub struct Manifests {
    /// Files and folders, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// A file or folder with CRDs, for the scope and schema of custom kinds; can be repeated
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    /// Also learn kinds from this cluster
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Configuration file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Manifests {
    pub fn reads_stdin(&self) -> bool {
        self.paths.iter().any(|path| path.as_os_str() == "-")
    }

    /// CRDs in the input come before those of `--crds`, and those before the cluster's.
    pub fn load(&self) -> anyhow::Result<(Checker, Input)> {
        let config = Config::load(self.config.as_deref())?;
        ensure!(
            !(self.reads_stdin() && std::io::stdin().is_terminal()),
            "`-` reads manifests from a pipe, and there is none"
        );
        let (input, given) = (Input::read(&self.paths), Input::read(&self.crds));
        if let Some(failure) = given.failures().first() {
            bail!("--crds: {failure}");
        }
        let crds =
            |input| Input::items(input).filter(|item| item.id.is("apiextensions.k8s.io", "CustomResourceDefinition"));
        ensure!(self.crds.is_empty() || crds(&given).next().is_some(), "--crds names no CustomResourceDefinition");

        let mut catalog = Catalog::default();
        if let Some(kubeconfig) = &self.kubeconfig {
            let wanted = input.items().map(|item| (item.id.group, item.id.kind)).collect();
            super::block_on(async {
                let client = cluster::connect_as_user(Some(kubeconfig), None).await?;
                cluster::definitions::learn(&client, &wanted, &mut catalog).await
            })?;
        }
        crds(&given).chain(crds(&input)).for_each(|crd| catalog.add_crd(crd.value));
        Ok((Checker { engine: Engine::new(config), catalog }, input))
    }
}
