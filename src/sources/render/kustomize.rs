//! Builds a Kustomize folder, with what its app lays over it.

use std::{
    fs,
    path::{Component, Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use super::{
    job::{Failure, Files, Kustomization},
    program::Runner,
};
use crate::{
    model::tree::{is_empty, items},
    sources::kustomize::Build,
};

const MISSING: &str = "neither kustomize nor kubectl is on PATH, and a Kustomize folder needs one of them";

/// Returns the manifests as text.
pub fn render(runner: &Runner, recipe: &Kustomization, files: &mut Files) -> Result<String, Failure> {
    let build = Build::of(&[&recipe.members[..], &recipe.components].concat());
    if build.has_charts && build.is_remote {
        return Err(Failure::skipped("it has `helmCharts` that Kustomize would download into the repository"));
    }
    if build.is_remote && !runner.options.allows_network {
        return Err(Failure::needs_network("it has a remote base"));
    }
    if !build.paths().all(|path| runner.roots.iter().any(|root| path.starts_with(root))) {
        return Err(Failure::skipped("it reads a file outside the repository"));
    }
    let flags =
        [("--load-restrictor=LoadRestrictionsNone", recipe.is_unrestricted), ("--enable-helm", build.has_charts)];
    let flags: Vec<_> = flags.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag).collect();
    let text = match &recipe.members[..] {
        [] => String::new(),
        [only] if *only == recipe.folder && is_empty(&recipe.overlay) && recipe.components.is_empty() => {
            run(runner, only, &flags)?
        }
        members => {
            let scratch = tempfile::tempdir()?;
            let folder = scratch.path().canonicalize()?;
            let from_there = |paths: &[PathBuf]| paths.iter().map(|path| relative(&folder, path)).collect::<Value>();
            let lists = json!({"resources": from_there(members), "components": from_there(&recipe.components)});
            over(runner, &folder, &recipe.overlay, &lists, &flags)?
        }
    };
    files.resources.extend(build.resource_files);
    files.patches.extend(build.patch_files);
    files.folders.extend(build.folders);
    Ok(text)
}

/// Passes manifests through an overlay, as a HelmRelease's post-renderer does.
pub fn post_render(runner: &Runner, manifests: &str, overlay: &Value) -> Result<String, Failure> {
    let scratch = tempfile::tempdir()?;
    fs::write(scratch.path().join("all.yaml"), manifests)?;
    over(runner, scratch.path(), overlay, &json!({"resources": ["all.yaml"]}), &[])
}

fn over(runner: &Runner, folder: &Path, overlay: &Value, lists: &Value, flags: &[&str]) -> Result<String, Failure> {
    let mut settings = json!({"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"});
    for part in [overlay, lists].into_iter().filter(|part| part.is_object()) {
        json_patch::merge(&mut settings, part);
    }
    fs::write(folder.join("kustomization.yaml"), settings.to_string())?;
    run(runner, folder, flags)
}

/// Neither program runs a plugin unless a flag allows it. `folder` is absolute, so it cannot pass for one.
fn run(runner: &Runner, folder: &Path, flags: &[&str]) -> Result<String, Failure> {
    let with = |program: &str, verb: &str| {
        runner.run(Command::new(program).arg(verb).args(flags).arg(dunce::simplified(folder)), MISSING)
    };
    match with("kustomize", "build") {
        Err(Failure::NoProgram(_)) => with("kubectl", "kustomize"),
        outcome => outcome,
    }
}

/// Kustomize takes no absolute path to a folder.
fn relative(from: &Path, to: &Path) -> String {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let path: PathBuf =
        from.components().skip(shared).map(|_| Component::ParentDir).chain(to.components().skip(shared)).collect();
    path.to_string_lossy().into_owned()
}

/// An app's inline patches. One with a `path` would read a file, which neither tool allows there.
pub fn inline_patches(patches: &Value) -> Value {
    let inline = items(patches).iter().filter(|patch| patch["patch"].is_string());
    inline
        .map(|patch| json!({"patch": patch["patch"], "target": patch["target"], "options": patch["options"]}))
        .collect()
}
