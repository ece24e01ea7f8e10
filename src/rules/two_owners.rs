use super::{Context, Finding, Findings, Write};
use crate::{
    config::RuleId,
    gitops::{
        flux, markers,
        tracking_id::TRACKING_ID,
        writer::{ARGOCD_APPLIER, is_argocd},
    },
    object::{Map, Metadata},
    text::inline,
};

page! {
    /// A write moves an object from one Argo CD app, Flux Kustomization or HelmRelease to another.
    ///
    /// **Why it matters.** When two sources declare one object, each sync takes it from the other. One app is always
    /// OutOfSync, and deleting either may delete the object.
    ///
    /// **In the webhook.** The rule names both owners. Argo CD's owner is the tracking id, or a tracking label that
    /// Argo CD itself wrote; Flux's is in its `kustomize.toolkit.fluxcd.io` or `helm.toolkit.fluxcd.io` labels. A
    /// deliberate move looks the same, so expect one warning for it, and under `deny` give the object
    /// `driftgate.io/ignore: two-owners` first.
    ///
    /// **Cure.** Do not just remove one declaration: that source would prune the object. First give the object the
    /// annotations below in both sources, and let both sync. Then remove it from one source, and let both sync again.
    ///
    /// | One of the owners is | Annotation |
    /// | --- | --- |
    /// | an Argo CD app | `argocd.argoproj.io/sync-options: Prune=false` |
    /// | a Flux Kustomization | `kustomize.toolkit.fluxcd.io/prune: disabled` |
    /// | a HelmRelease | `helm.sh/resource-policy: keep` |
}

const ARGOCD_GUARD: &str = "argocd.argoproj.io/sync-options: Prune=false";

/// For each of Flux's kinds: its name, the labels that name an owner of that kind, and what stops its prune.
const FLUX_OWNERS: [(&str, &str, &str, &str); 2] = [
    (
        "Kustomization",
        flux::KUSTOMIZATION_NAMESPACE,
        flux::KUSTOMIZATION_NAME,
        "kustomize.toolkit.fluxcd.io/prune: disabled",
    ),
    ("HelmRelease", flux::RELEASE_NAMESPACE, flux::RELEASE_NAME, "helm.sh/resource-policy: keep"),
];

struct Owner<'a> {
    /// As a message names it.
    title: String,
    map: Map,
    key: &'a str,
    /// The annotation that keeps this owner from deleting the object.
    guard: &'static str,
}

pub fn review(write: &Write<'_>, context: &Context<'_>) -> Findings {
    let new = &write.object.metadata;
    let Some(old) = write.old.map(|old| &old.metadata).filter(|_| write.writer.declares()) else {
        return Ok(Vec::new());
    };
    if old.labels.iter().eq(new.labels.iter()) && old.annotations.raw(TRACKING_ID) == new.annotations.raw(TRACKING_ID) {
        return Ok(Vec::new());
    }
    let (before, after) = (owners(old, write, context), owners(new, write, context));
    let is_in = |owners: &[Owner<'_>], owner: &Owner<'_>| owners.iter().any(|other| other.title == owner.title);
    let taker = after.iter().find(|owner| !is_in(&before, owner));
    // Between Argo CD and Flux, the earlier owner's marker stays on the object.
    let loser = before.iter().find(|owner| !is_in(&after, owner)).or(before.first());
    let finding = taker.zip(loser).map(|(taker, loser)| {
        Finding::new(
            RuleId::TwoOwners,
            ["metadata", taker.map.field(), taker.key],
            format!("metadata.{} moves this object from {} to {}", taker.map.field(), loser.title, taker.title),
            cure(loser, taker),
        )
    });
    Ok(finding.into_iter().collect())
}

fn cure(one: &Owner<'_>, other: &Owner<'_>) -> String {
    let guards =
        if one.guard == other.guard { one.guard.to_owned() } else { format!("{} and {}", one.guard, other.guard) };
    format!(
        "So that it is not pruned, first annotate it in both with {guards} and let both sync; only then remove it from one."
    )
}

fn owners<'a>(metadata: &'a Metadata<'a>, write: &Write<'_>, context: &Context<'a>) -> Vec<Owner<'a>> {
    let by_argocd = |manager: &str| manager == ARGOCD_APPLIER || is_argocd(manager, &context.config.writers);
    let markers = markers::find(metadata, context.config, context.facts);
    let marker = markers.iter().find(|marker| match marker.map {
        Map::Annotations => marker.key == TRACKING_ID && markers::tracks_itself(metadata, &write.id),
        // Helm charts use the same label for their release's name.
        Map::Labels => metadata.managers_of(Map::Labels, marker.key).any(by_argocd),
    });
    let argocd = marker.and_then(|marker| {
        Some(Owner {
            title: format!("Argo CD app {}", inline(marker.app()?)),
            map: marker.map,
            key: marker.key,
            guard: ARGOCD_GUARD,
        })
    });
    let flux = FLUX_OWNERS.into_iter().filter_map(|(kind, namespace, key, guard)| {
        let (namespace, name) = metadata.labels.get(namespace).zip(metadata.labels.get(key))?;
        let title = format!("Flux {kind} {}/{}", inline(&namespace), inline(&name));
        Some(Owner { title, map: Map::Labels, key, guard })
    });
    argocd.into_iter().chain(flux).collect()
}
