//! The files that `fix` must not change at all.

use std::{
    collections::HashSet,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::{File, Obstacle, kustomize::Repository};

/// Gives each such file its obstacle. `paths` are those of the command line.
pub fn protect(files: &mut [File], repository: &Repository, paths: &[PathBuf]) {
    let named = NamedPaths::new(paths);
    for file in files {
        file.obstacle = file.content_obstacle(repository).or_else(|| file.link_obstacle(&named));
    }
}

impl File {
    fn content_obstacle(&self, repository: &Repository) -> Option<Obstacle> {
        // SOPS signs all documents of a file together.
        if self.stream.documents.iter().any(|document| is_encrypted(&document.value)) {
            return Some(Obstacle::Sops);
        }
        if !self.stream.problems.is_empty() {
            return Some(Obstacle::BrokenFile);
        }
        repository.usage(self.real_path.as_ref()?).map(Obstacle::from)
    }

    fn link_obstacle(&self, named: &NamedPaths) -> Option<Obstacle> {
        let metadata = self.real_path.as_ref()?.metadata().ok().filter(|metadata| metadata.is_file())?;
        if !named.contains(self.real_path.as_ref()?) {
            return Some(Obstacle::LinkLeavesTree);
        }
        (metadata.nlink() > 1).then_some(Obstacle::HardLink)
    }
}

/// The real paths of the files and folders that the command line lets `fix` write to.
struct NamedPaths(HashSet<PathBuf>);

impl NamedPaths {
    fn new(paths: &[PathBuf]) -> Self {
        // A hook names every changed file, links included, so a link to a file must stay within its own folder.
        let real_path = |path: &PathBuf| {
            let real = path.canonicalize().ok()?;
            let folder = std::path::absolute(path).ok()?.parent().and_then(|folder| folder.canonicalize().ok());
            (real.is_dir() || real.starts_with(folder?)).then_some(real)
        };
        Self(paths.iter().filter_map(real_path).collect())
    }

    fn contains(&self, real_path: &Path) -> bool {
        real_path.ancestors().any(|path| self.0.contains(path))
    }
}

/// Whether a document has the `sops` block that decryption checks and then removes.
pub fn is_encrypted(document: &Value) -> bool {
    ["mac", "lastmodified", "version"].iter().any(|field| !document["sops"][field].is_null())
}
