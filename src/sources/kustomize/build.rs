//! What one `kustomize build` reads.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
};

use super::{Repository, layer::Layer};

#[derive(Default)]
pub struct Build {
    /// Those of its kustomizations.
    pub folders: BTreeSet<PathBuf>,
    pub resource_files: Vec<PathBuf>,
    /// The outermost come first, as they have the last word.
    pub patch_files: Vec<PathBuf>,
    /// What generators read.
    pub input_files: Vec<PathBuf>,
    pub is_remote: bool,
    pub has_charts: bool,
}

impl Build {
    /// `members` are files, and folders with a kustomization. All are canonical.
    pub fn of(members: &[PathBuf]) -> Self {
        let mut build = Self::default();
        let mut pending: Vec<_> = members.iter().rev().cloned().collect();
        while let Some(member) = pending.pop() {
            if !member.is_dir() {
                build.resource_files.push(member);
            } else if build.folders.insert(member.clone())
                && let Some(layer) = Layer::in_folder(&member)
            {
                build.is_remote |= layer.is_remote;
                build.has_charts |= layer.has_charts;
                build.patch_files.extend(layer.patch_files);
                build.input_files.extend(layer.input_files);
                pending.extend(layer.resources.into_iter().chain(layer.components).rev());
            }
        }
        build
    }

    /// Every file and folder.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.iter().chain(&self.resource_files).chain(&self.patch_files).chain(&self.input_files)
    }
}

impl Repository {
    /// Of the kustomizations for which `is_wanted` holds, those that are no component and that none of the others includes.
    pub fn roots(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let wanted: Vec<_> =
            self.layers.iter().filter(|layer| layer.folder.as_deref().is_some_and(&is_wanted)).collect();
        let included: HashSet<_> =
            wanted.iter().flat_map(|layer| layer.resources.iter().chain(&layer.components)).collect();
        let folders = wanted.iter().filter(|layer| !layer.is_component).filter_map(|layer| layer.folder.clone());
        folders.filter(|folder| !included.contains(folder)).collect::<BTreeSet<_>>().into_iter().collect()
    }
}
