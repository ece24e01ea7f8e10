//! What Argo CD, Flux and Helm mean by what they write.

pub mod apps;
pub mod argocd;
pub mod flux;
pub mod generators;
pub mod markers;
pub mod shield;
pub mod tracking_id;
pub mod writer;

pub const COMPARE_OPTIONS: &str = "argocd.argoproj.io/compare-options";
pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// The items of a comma-separated annotation.
pub fn options(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// Whether a comma-separated annotation has this item.
pub fn has_option(metadata: &crate::object::Metadata<'_>, key: &str, option: &str) -> bool {
    let list = metadata.annotation(key);
    list.is_some_and(|list| options(&list).any(|item| item == option))
}
