//! Gets a chart ready to render without changing the repository: with its dependencies, in a copy if need be.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;
use walkdir::WalkDir;

use super::MISSING;
use crate::{
    model::{
        text::inline,
        tree::{items, text},
    },
    sources::render::{
        job::{Chart, Failure},
        program::Runner,
    },
};

/// Bounds a circle of dependencies.
const MAX_DEPTH: usize = 8;

pub struct Prepared {
    /// What to give to Helm.
    pub folder: PathBuf,
    /// Where the chart is in the repository.
    home: Option<PathBuf>,
}

impl Prepared {
    /// The file in the repository behind a name such as `shop/charts/db/templates/secret.yaml`.
    pub fn source_of(&self, template: &str) -> Option<PathBuf> {
        let mut folder = self.home.clone()?;
        let mut rest =
            template.split_once('/').map_or(template, |(first, rest)| if first == "crds" { template } else { rest });
        while let Some((name, inner)) = rest.strip_prefix("charts/").and_then(|rest| rest.split_once('/')) {
            let dependencies = dependencies(&folder);
            let named =
                dependencies.iter().find(|dependency| dependency.get("alias").unwrap_or(&dependency["name"]) == name);
            let vendored = folder.join("charts").join(named.map_or(name, |dependency| text(&dependency["name"])));
            let Some(subchart) =
                named.and_then(|dependency| local_folder(&folder, dependency)).or(vendored.canonicalize().ok())
            else {
                break;
            };
            folder = subchart;
            rest = inner;
        }
        Some(folder.join(rest)).filter(|file| file.is_file()).or(Some(folder.join("Chart.yaml")))
    }
}

pub fn prepare(runner: &Runner, chart: &Chart, scratch: &Path) -> Result<Prepared, Failure> {
    let copy = scratch.join("chart");
    match chart {
        Chart::Local(folder) if missing(folder).is_empty() => {
            Ok(Prepared { folder: folder.clone(), home: Some(folder.clone()) })
        }
        Chart::Local(folder) => {
            assemble(runner, folder, &copy, 0).map(|()| Prepared { folder: copy, home: Some(folder.clone()) })
        }
        Chart::Remote { repository, name, version } => {
            Ok(Prepared { folder: pull(runner, [repository, name, version], &copy)?, home: None })
        }
    }
}

/// Copies a chart, and puts what it lacks into the copy's `charts/`.
fn assemble(runner: &Runner, folder: &Path, copy: &Path, depth: usize) -> Result<(), Failure> {
    let is_inside =
        |path: &Path| path.canonicalize().is_ok_and(|real| runner.roots.iter().any(|root| real.starts_with(root)));
    if depth > MAX_DEPTH || !is_inside(folder) {
        return Err(Failure::skipped("its local dependencies leave the repository, or form a circle"));
    }
    for (index, dependency) in missing(folder).iter().enumerate() {
        let name = text(&dependency["name"]);
        // Helm goes by the name in a subchart's `Chart.yaml`, so the folder need not have the repository's text in it.
        let place = copy.join("charts").join(format!("dependency-{index}"));
        match (local_folder(folder, dependency), text(&dependency["repository"])) {
            (Some(local), _) => assemble(runner, &local, &place, depth + 1)?,
            (None, repository) if repository.is_empty() || repository.starts_with("file://") => {
                return Err(Failure::Broken(format!("its dependency {} is not in the repository", inline(name))));
            }
            (None, repository) => {
                let download = copy.with_added_extension(format!("download-{index}"));
                let pulled = pull(runner, [repository, name, text(&dependency["version"])], &download)?;
                fs::create_dir_all(copy.join("charts"))?;
                fs::rename(pulled, place)?;
                fs::remove_dir_all(download)?;
            }
        }
    }
    let entries = WalkDir::new(folder).follow_links(true).into_iter();
    for entry in entries
        .filter_entry(|entry| entry.file_name() != ".git" && (!entry.path_is_symlink() || is_inside(entry.path())))
        .flatten()
    {
        let target = copy.join(entry.path().strip_prefix(folder).unwrap_or(entry.path()));
        if entry.file_type().is_dir() {
            fs::create_dir_all(target)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}

/// Downloads and unpacks a chart below `into`, and returns its folder.
fn pull(runner: &Runner, [repository, name, version]: [&str; 3], into: &Path) -> Result<PathBuf, Failure> {
    if !runner.options.allows_network {
        return Err(Failure::needs_network(&format!("it needs the remote chart {}", inline(name))));
    }
    fs::create_dir_all(into)?;
    let mut helm = Command::new("helm");
    helm.current_dir(into)
        .args(["pull", "--untar"])
        .args((!version.is_empty()).then(|| format!("--version={version}")));
    match repository.split_once("://") {
        Some(("http" | "https", _)) => helm.arg(format!("--repo={repository}")).arg("--").arg(name),
        Some(("oci", _)) => helm.arg("--").arg(format!("{}/{name}", repository.trim_end_matches('/'))),
        // Any other scheme would be for a plugin.
        _ => {
            return Err(Failure::skipped(format!(
                "the repository of the chart {} is neither HTTP nor OCI",
                inline(name)
            )));
        }
    };
    runner.run(&mut helm, MISSING)?;
    let unpacked =
        fs::read_dir(into)?.flatten().map(|entry| entry.path()).find(|path| path.join("Chart.yaml").is_file());
    unpacked.ok_or_else(|| Failure::Broken(format!("helm unpacked no chart {}", inline(name))))
}

pub fn description(folder: &Path, file: &str) -> Value {
    fs::read_to_string(folder.join(file)).ok().and_then(|yaml| serde_saphyr::from_str(&yaml).ok()).unwrap_or_default()
}

fn dependencies(folder: &Path) -> Vec<Value> {
    let lists = ["Chart.yaml", "requirements.yaml"].map(|file| description(folder, file));
    lists.iter().flat_map(|list| items(&list["dependencies"]).to_vec()).collect()
}

/// Those that are not in `charts/`, packed or not. Aliases of one chart count once.
fn missing(folder: &Path) -> Vec<Value> {
    let vendored: Vec<_> =
        fs::read_dir(folder.join("charts")).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    let is_vendored = |name: &str| {
        let is_its_archive = |path: &Path| {
            path.file_name()
                .and_then(|file| file.to_str())
                .is_some_and(|file| file.starts_with(&format!("{name}-")) && file.ends_with(".tgz"))
        };
        vendored.iter().any(|path| is_its_archive(path) || description(path, "Chart.yaml")["name"] == name)
    };
    let mut missing: Vec<Value> = Vec::new();
    for dependency in dependencies(folder) {
        if !is_vendored(text(&dependency["name"])) && missing.iter().all(|other| other["name"] != dependency["name"]) {
            missing.push(dependency);
        }
    }
    missing
}

fn local_folder(folder: &Path, dependency: &Value) -> Option<PathBuf> {
    folder.join(text(&dependency["repository"]).strip_prefix("file://")?).canonicalize().ok()
}
