//! One app to render, and what comes of it.

use std::path::PathBuf;

use serde_json::Value;

use crate::{
    gitops::delivery::Delivery,
    model::{app::AppRef, path::Path},
    sources::files::{Item, given::Manifest, item},
};

pub struct Job {
    /// `None` for a Kustomize root or a chart that no app names.
    pub app: Option<AppRef>,
    /// For reports: the app, or else the folder.
    pub name: String,
    /// The file with the app, the kustomization or the chart's `Chart.yaml`.
    pub declared_in: PathBuf,
    /// Equal for the apps of one cluster.
    pub cluster: String,
    /// For the objects that name none.
    pub namespace: String,
    pub delivery: Delivery,
    /// Whether it follows another branch or a tag, of which the files here can only give an idea.
    pub is_of_other_revision: bool,
    /// An Application may have several sources.
    pub recipes: Result<Vec<Recipe>, Failure>,
}

pub enum Recipe {
    /// Files that are applied as they are.
    Files {
        folder: PathBuf,
        files: Vec<PathBuf>,
    },
    Kustomize(Kustomization),
    Helm(Box<Release>),
}

pub struct Kustomization {
    pub folder: PathBuf,
    /// The folder itself or, if it has no kustomization, what Flux finds in it.
    pub members: Vec<PathBuf>,
    /// What the app lays over them, in the form of a kustomization.
    pub overlay: Value,
    pub components: Vec<PathBuf>,
    /// Flux lets a kustomization read any file of the repository.
    pub is_unrestricted: bool,
}

#[derive(Default)]
pub struct Release {
    pub chart: Chart,
    pub name: String,
    /// Later ones win, and `values` over the files.
    pub value_files: Vec<PathBuf>,
    pub values: Vec<Value>,
    /// Further arguments of `helm template`, each of the form `--flag=value`.
    pub flags: Vec<String>,
    pub skips_crds: bool,
    /// Each in the form of a kustomization.
    pub post_renderers: Vec<Value>,
}

pub enum Chart {
    Local(PathBuf),
    Remote { repository: String, name: String, version: String },
}

impl Default for Chart {
    fn default() -> Self {
        Self::Local(PathBuf::new())
    }
}

impl Recipe {
    pub fn folder(&self) -> Option<&PathBuf> {
        match self {
            Self::Files { folder, .. } | Self::Kustomize(Kustomization { folder, .. }) => Some(folder),
            Self::Helm(release) => match &release.chart {
                Chart::Local(folder) => Some(folder),
                Chart::Remote { .. } => None,
            },
        }
    }
}

impl Job {
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.recipes.iter().flatten().filter_map(Recipe::folder)
    }
}

/// Why an app was not rendered. Each text is safe to print.
#[derive(Debug, Clone)]
pub enum Failure {
    /// It takes something that this run does not have, such as the network or a plugin.
    Skipped(String),
    /// Its own tool would fail too.
    Broken(String),
    /// No app of its sort can be rendered on this machine.
    NoProgram(String),
}

impl Failure {
    pub fn skipped(reason: impl Into<String>) -> Self {
        Self::Skipped(reason.into())
    }

    pub fn needs_network(what: &str) -> Self {
        Self::Skipped(format!("{what}, which takes --allow-network"))
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::Broken(error.to_string())
    }
}

pub struct Rendering {
    pub job: Job,
    pub objects: Vec<RenderedObject>,
    pub files: Files,
}

impl Rendering {
    /// Every file that it is made of.
    pub fn sources(&self) -> impl Iterator<Item = &PathBuf> {
        let templates = self.objects.iter().flat_map(|object| &object.source);
        self.files.resources.iter().chain(&self.files.patches).chain(templates)
    }
}

/// The files that a rendering is made of, apart from templates.
#[derive(Default)]
pub struct Files {
    pub resources: Vec<PathBuf>,
    /// The outermost come first.
    pub patches: Vec<PathBuf>,
    /// Those with a kustomization.
    pub folders: Vec<PathBuf>,
}

pub struct RenderedObject {
    pub value: Value,
    pub duplicate_keys: Vec<Path>,
    /// The file or template that it comes from, where the renderer says.
    pub source: Option<PathBuf>,
    /// Only where that differs.
    pub second_render: Option<Value>,
    /// Whether Helm creates it from `crds/` and then leaves it alone.
    pub is_only_installed: bool,
}

impl RenderedObject {
    pub fn new(manifest: Manifest, source: Option<PathBuf>) -> Self {
        Self {
            value: manifest.value,
            duplicate_keys: manifest.duplicate_keys,
            source,
            second_render: None,
            is_only_installed: false,
        }
    }

    pub fn item(&self) -> Option<Item<'_>> {
        item(&self.value)
    }
}
