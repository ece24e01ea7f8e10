use super::{Context, Finding, Findings, Write};
use crate::{
    config::RuleId,
    gitops::{
        markers,
        tracking_id::TRACKING_ID,
        writer::{ARGOCD_APPLIER, is_argocd},
    },
    object::{Map, Metadata},
    text::inline,
};

page! {
    /// A write moves an object from one Argo CD app or Flux Kustomization to another.
    ///
    /// **Why it matters.** When two sources declare one object, each sync takes it from the other. One app is always
    /// OutOfSync, and deleting either may delete the object.
    ///
    /// **In the webhook.** The rule names both owners. Argo CD's owner is the tracking id, or a tracking label that
    /// Argo CD itself wrote; Flux's is in its `kustomize.toolkit.fluxcd.io` labels. A deliberate move looks the same,
    /// so expect one warning for it, and under `deny` give the object `driftgate.io/ignore: two-owners` first.
    ///
    /// **Cure.** Declare the object in only one of them.
}

const FLUX_NAME: &str = "kustomize.toolkit.fluxcd.io/name";
const FLUX_NAMESPACE: &str = "kustomize.toolkit.fluxcd.io/namespace";

struct Owner<'a> {
    /// As a message names it.
    title: String,
    map: Map,
    key: &'a str,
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
            "Declare it in only one of them.",
        )
    });
    Ok(finding.into_iter().collect())
}

fn owners<'a>(metadata: &'a Metadata<'a>, write: &Write<'_>, context: &Context<'a>) -> Vec<Owner<'a>> {
    let by_argocd = |manager: &str| manager == ARGOCD_APPLIER || is_argocd(manager, &context.config.writers);
    let markers = markers::find(metadata, context.config, &context.facts.argocd);
    let marker = markers.iter().find(|marker| match marker.map {
        Map::Annotations => marker.key == TRACKING_ID && markers::tracks_itself(metadata, &write.id),
        // Helm charts use the same label for their release's name.
        Map::Labels => metadata.managers_of(Map::Labels, marker.key).any(by_argocd),
    });
    let argocd = marker.and_then(|marker| {
        Some(Owner { title: format!("Argo CD app {}", inline(marker.app()?)), map: marker.map, key: marker.key })
    });
    let flux = metadata.labels.get(FLUX_NAMESPACE).zip(metadata.labels.get(FLUX_NAME)).map(|(namespace, name)| Owner {
        title: format!("Flux Kustomization {}/{}", inline(&namespace), inline(&name)),
        map: Map::Labels,
        key: FLUX_NAME,
    });
    argocd.into_iter().chain(flux).collect()
}
