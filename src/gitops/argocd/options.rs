//! The annotations and options that change how Argo CD compares and syncs.

pub const COMPARE_OPTIONS: &str = "argocd.argoproj.io/compare-options";
pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// An object with one of these annotations is a hook, which is created anew at each sync.
pub const HOOKS: [&str; 2] = ["argocd.argoproj.io/hook", "helm.sh/hook"];

/// The items of a comma-separated annotation.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}
