//! From the paths on a command line to the inputs that they stand for.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use super::Origin;

pub enum Found {
    /// Named on the command line.
    Named(Origin),
    /// A YAML or JSON file in a folder, which may be no manifest.
    InFolder(Origin),
    /// Any other file in a folder.
    Other,
    Unreadable(PathBuf, String),
}

/// In a stable order, and each file once. Hidden files and folders, such as `.git`, are passed over.
pub fn find(paths: &[PathBuf]) -> Vec<Found> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let mut is_new = |path: &Path| seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()));
    for path in paths {
        if path == Path::new("-") || !path.is_dir() {
            let origin = if path == Path::new("-") { Origin::Stdin } else { Origin::File(path.clone()) };
            found.extend(is_new(path).then_some(Found::Named(origin)));
            continue;
        }
        let is_visible =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() || !is_new(entry.path()) => {}
                Ok(entry) if entry.file_type().is_file() && may_be_manifest(entry.path()) => {
                    found.push(Found::InFolder(Origin::File(entry.into_path())))
                }
                Ok(_) => found.push(Found::Other),
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) => {
                    let path = error.path().unwrap_or(path).to_owned();
                    // A dangling link matters only if it might have led to a manifest.
                    let matters = may_be_manifest(&path) || path.is_dir();
                    let cause = error.io_error().map(ToString::to_string).unwrap_or_default();
                    found.push(if matters { Found::Unreadable(path, cause) } else { Found::Other });
                }
            }
        }
    }
    found
}

fn may_be_manifest(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known)))
}
