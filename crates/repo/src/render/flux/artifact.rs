//! The files that source-controller makes of a GitRepository, an OCIRepository or a Bucket.

use std::path::{Path, PathBuf};

use driftgate_core::model::{
    text::inline,
    tree::{items, text},
};
use serde_json::Value;

use super::{FluxApp, variables::require_known};
use crate::{
    boundary::Boundary,
    render::{
        cluster::ReferredObject,
        failure::{Failure, Need},
        sources::{SourceFolder, SourceTree, TreeOrigin, normalized},
        workspace::Workspace,
    },
};

/// A folder that an app names, in its source's artifact.
pub struct Artifact {
    pub tree: SourceTree,
    pub root: PathBuf,
    pub folder: PathBuf,
    pub boundary: Boundary,
}

impl FluxApp<'_> {
    /// `reference` is a `sourceRef`, and `path` starts at the artifact's root.
    pub(super) fn artifact(&mut self, reference: &Value, path: &str) -> Result<Artifact, Failure> {
        // A patch that no kustomization lists looks like this. No flag can name its source.
        if reference.is_null() {
            return Err(Failure::skipped("it has no source"));
        }
        let workspace = self.referents.workspace;
        let mut sources = self.referents.find(reference);
        // A patch of the source is written with its name too.
        sources.retain(|source| source.value["spec"]["url"].is_string());
        let named = format!("{}/{}", text(&reference["kind"]), text(&reference["name"]));
        let path = path.trim_start_matches("./").trim_matches('/');
        let mapped = workspace.options.sources.tree(&named);
        let (tree, path, spec) = match (mapped, text(&reference["kind"])) {
            (Some(tree), _) => (tree, path.to_owned(), sources.first().map(|source| &source.value["spec"])),
            (None, "GitRepository") => {
                let (tree, spec) = self.git_tree(reference, &sources)?;
                self.check_includes(spec.unwrap_or(&Value::Null), path, &named)?;
                (tree, path.to_owned(), spec)
            }
            (None, "ExternalArtifact") => {
                let copied = in_generated_artifact(workspace, text(&reference["name"]), path);
                (workspace.assumed_tree(&named, &self.declaration.file), copied.unwrap_or(path.to_owned()), None)
            }
            (None, _) => {
                let spec = sources.first().map(|source| &source.value["spec"]);
                let address = spec.map_or(named, |spec| normalized(text(&spec["url"])));
                let tree = match workspace.options.sources.tree(&address) {
                    Some(tree) => tree,
                    // Every repository has a root, so that path is no sign that the artifact holds this one.
                    None if matches!(path, "" | ".") => {
                        return Err(Failure::needs(Need::Source, format!("its source is {}", inline(&address))));
                    }
                    None => workspace.assumed_tree(&address, &self.declaration.file),
                };
                (tree, path.to_owned(), spec)
            }
        };
        let SourceFolder { root, folder } = tree.folder(&path)?;
        let boundary = workspace.ignore_files.boundary(&root, spec.unwrap_or(&Value::Null));
        if boundary.resolve(&root.join(&path)).is_err() {
            return Err(Failure::omitted(&inline(&path)));
        }
        Ok(Artifact { tree, root, folder, boundary })
    }

    /// A GitRepository that is not in the repository was made by the bootstrap, and is assumed to be this one.
    fn git_tree<'s>(
        &mut self,
        reference: &Value,
        sources: &'s [ReferredObject],
    ) -> Result<(SourceTree, Option<&'s Value>), Failure> {
        let (workspace, file, name) = (self.referents.workspace, &self.declaration.file, text(&reference["name"]));
        let tree_of = |source: &'s ReferredObject| {
            let spec = &source.value["spec"];
            match require_known(&spec["url"], &source.unknown_variables) {
                Ok(()) => workspace.source_tree(text(&spec["url"]), file).map(|tree| (tree, Some(spec))),
                Err(_) => Ok((workspace.assumed_tree(&format!("GitRepository/{name}"), file), Some(spec))),
            }
        };
        let is_other = |source: &ReferredObject| {
            let spec = &source.value["spec"];
            let mut revisions = spec["ref"].as_object().into_iter().flat_map(|fields| fields.values());
            revisions.any(|revision| workspace.is_other_revision(text(&spec["url"]), text(revision)))
        };
        self.is_of_other_revision |= !sources.is_empty() && sources.iter().all(is_other);
        let mut trees = sources.iter().map(tree_of);
        trees.clone().find(Result::is_ok).or_else(|| trees.next()).unwrap_or_else(|| {
            let assumed = workspace.assumed_tree(&format!("GitRepository/{name}"), file);
            let origin = if workspace.is_bootstrap_source(name) { TreeOrigin::Checkout } else { assumed.origin };
            Ok((SourceTree { origin, ..assumed }, None))
        })
    }

    /// `spec.include` copies other repositories into the artifact.
    fn check_includes(&mut self, spec: &Value, path: &str, named: &str) -> Result<(), Failure> {
        for include in items(&spec["include"]) {
            let cause = format!("its source, {}, includes other repositories", inline(named));
            let failure = Failure::needs(Need::Source, cause);
            let target = include["toPath"].as_str().unwrap_or(text(&include["repository"]["name"]));
            let [target, path] = [target, path].map(|path| Path::new(path.trim_start_matches(['.', '/'])));
            if target.starts_with(path) || path.starts_with(target) {
                return Err(failure);
            }
            self.doubt = Some(failure);
        }
        Ok(())
    }
}

/// The path in the repository that an ArtifactGenerator copies to `path` of an artifact.
fn in_generated_artifact(workspace: &Workspace<'_>, name: &str, path: &str) -> Option<String> {
    let artifacts =
        workspace.referable("ArtifactGenerator", "*").flat_map(|generator| items(&generator["spec"]["artifacts"]));
    artifacts.filter(|artifact| artifact["name"] == name).flat_map(|artifact| items(&artifact["copy"])).find_map(
        |copy| {
            let from = text(&copy["from"]).split_once('/')?.1.strip_suffix("**")?;
            let rest = Path::new(path).strip_prefix(text(&copy["to"]).strip_prefix("@artifact/")?).ok()?;
            Some(format!("{from}{}", rest.display()))
        },
    )
}
