//! The apps that an object's metadata says it belongs to.

use std::borrow::Cow;

use super::{flux, markers::Marker};
use crate::object::Metadata;

/// An Argo CD Application, a Flux Kustomization or HelmRelease, or a Helm release.
pub struct AppName<'a> {
    /// Empty for an Application in Argo CD's own namespace, which its markers do not name.
    pub namespace: Cow<'a, str>,
    pub name: Cow<'a, str>,
}

pub fn named_by<'a>(metadata: &'a Metadata<'a>, markers: &'a [Marker<'a>]) -> Vec<AppName<'a>> {
    let argocd = markers.iter().filter_map(Marker::app).map(|instance| {
        let (namespace, name) = instance.split_once('_').unwrap_or(("", instance));
        AppName { namespace: namespace.into(), name: name.into() }
    });
    let others = [
        (&metadata.labels, flux::KUSTOMIZATION_NAMESPACE, flux::KUSTOMIZATION_NAME),
        (&metadata.labels, flux::RELEASE_NAMESPACE, flux::RELEASE_NAME),
        (&metadata.annotations, "meta.helm.sh/release-namespace", "meta.helm.sh/release-name"),
    ];
    let others = others
        .into_iter()
        .filter_map(|(map, namespace, name)| Some(AppName { namespace: map.get(namespace)?, name: map.get(name)? }));
    argocd.chain(others).collect()
}
