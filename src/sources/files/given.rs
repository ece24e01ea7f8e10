//! The manifests that `why` is given: files, a Kustomize folder or a stream.

use std::{
    io,
    path::{Path as FilePath, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, bail, ensure};
use serde_json::Value;

use super::{Input, items};
use crate::{
    model::{path::Path, text::inline},
    sources::{
        kustomize,
        manifest::{Document, Stream},
    },
};

#[derive(Clone)]
pub struct Manifest {
    pub value: Value,
    /// The YAML keys that it has twice.
    pub duplicate_keys: Vec<Path>,
}

/// A folder with a kustomization is built. Any other is searched for manifests.
pub fn read(paths: &[PathBuf]) -> anyhow::Result<Vec<Manifest>> {
    let (roots, plain): (Vec<_>, Vec<_>) =
        paths.iter().cloned().partition(|path| kustomize::kustomization_in(path).is_some());
    let input = Input::read(&plain);
    if let Some(failure) = input.failures().first() {
        bail!("{failure}");
    }
    let mut manifests = Vec::new();
    for file in &input.files {
        let whole = file.stream.documents.iter().filter(|document| !file.objects(document).is_empty());
        manifests.extend(whole.flat_map(|document| of_document(document, &file.source.text)));
    }
    for root in roots {
        manifests.extend(parse(&build(&root)?).context("cannot read what Kustomize built")?);
    }
    ensure!(!manifests.is_empty(), "-f names no Kubernetes object");
    Ok(manifests)
}

/// The objects of a rendered stream. The error does not quote it.
pub fn parse(text: &str) -> anyhow::Result<Vec<Manifest>> {
    let stream = Stream::parse(text);
    ensure!(stream.problems.is_empty(), "it is not valid YAML");
    Ok(stream.documents.iter().flat_map(|document| of_document(document, text)).collect())
}

pub fn of_document(document: &Document, text: &str) -> Vec<Manifest> {
    let manifests = items(document).into_iter().map(|item| {
        let mut value = item.value.clone();
        // The items of a typed list may leave their type to the list.
        let api_version = format!("{}/{}", item.id.group, item.version);
        json_patch::merge(
            &mut value,
            &serde_json::json!({"apiVersion": api_version.trim_start_matches('/'), "kind": item.id.kind}),
        );
        Manifest { value, duplicate_keys: document.duplicate_keys(text, &item.path) }
    });
    manifests.collect()
}

/// Runs the user's `kustomize`, or else the one in their `kubectl`. Neither runs plugins unless it is told to.
fn build(root: &FilePath) -> anyhow::Result<String> {
    let shown = inline(&root.to_string_lossy());
    for (program, command) in [("kustomize", "build"), ("kubectl", "kustomize")] {
        let output =
            match Command::new(program).arg(command).arg(std::path::absolute(root)?).stdin(Stdio::null()).output() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                output => output.with_context(|| format!("cannot run {program}"))?,
            };
        // Its messages can quote a whole manifest.
        let remarks = String::from_utf8_lossy(&output.stderr);
        let cause = if super::secrets::in_text(&remarks) || remarks.contains("Secret") {
            "run it to see why"
        } else {
            remarks.trim()
        };
        ensure!(output.status.success(), "`{program} {command}` failed on {shown}: {}", inline(cause));
        return String::from_utf8(output.stdout).context("Kustomize built something that is not text");
    }
    bail!("{shown} is a Kustomize folder, and neither kustomize nor kubectl is on PATH")
}
