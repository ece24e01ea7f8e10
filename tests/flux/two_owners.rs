//! A HelmRelease and a Kustomization that declare the same disk.

use serde_json::{Value, json};
use testkit::{gitops::*, objects::*, *};

use crate::{app::App, flux::*};

/// What keeps each tool from deleting an object that has left its source.
const GUARDS: [(&str, &str); 2] =
    [("kustomize.toolkit.fluxcd.io/prune", "disabled"), ("helm.sh/resource-policy", "keep")];

/// Has `second` take a disk from `first`, and then follows the cure to take it out of `leaver`.
fn the_cure_keeps_the_disk(namespace: &str, [first, second]: [&App<'_>; 2], [keeper, leaver]: [&App<'_>; 2]) {
    let flux = &*PROTECTED;
    let disk = [claim(namespace, "data")];
    first.deploy(&disk).succeeded();
    let before = uids(flux, &disk);
    assert_eq!(flux.findings(namespace), NONE);

    second.deploy(&disk).succeeded();
    let findings = flux.findings(namespace);
    let finding = findings.iter().find(|finding| finding["rule"] == "two-owners").expect("a two-owners finding");
    let message = text(&finding["message"]);
    println!("{message}");
    assert!(message.contains("HelmRelease") && message.contains("Kustomization"), "{message}");

    // Add only the guards that the message names.
    let named = GUARDS.iter().filter(|(key, _)| message.contains(key));
    let guarded: [Value; 1] = [named.fold(disk[0].clone(), |disk, (key, value)| annotated(&disk, key, value))];
    keeper.deploy(&guarded).succeeded();
    leaver.deploy(&guarded).succeeded();
    leaver.deploy(&[config_map(namespace, "other")]).succeeded();
    keeper.reconcile().succeeded();
    assert_eq!(uids(flux, &disk), before);
}

fn apps(name: &str) -> (App<'static>, App<'static>) {
    (PROTECTED.helm_release(name, json!({})), PROTECTED.kustomization(&format!("{name}-plain"), json!({})))
}

#[test]
fn a_kustomization_takes_a_disk_from_a_helm_release_and_keeps_it() {
    let (release, kustomization) = apps("taken-kept");
    the_cure_keeps_the_disk("taken-kept", [&release, &kustomization], [&kustomization, &release]);
}

#[test]
fn a_kustomization_takes_a_disk_from_a_helm_release_and_gives_it_back() {
    let (release, kustomization) = apps("taken-returned");
    the_cure_keeps_the_disk("taken-returned", [&release, &kustomization], [&release, &kustomization]);
}

#[test]
fn a_helm_release_takes_a_disk_from_a_kustomization_and_keeps_it() {
    let (release, kustomization) = apps("adopted-kept");
    the_cure_keeps_the_disk("adopted-kept", [&kustomization, &release], [&release, &kustomization]);
}

#[test]
fn a_helm_release_takes_a_disk_from_a_kustomization_and_gives_it_back() {
    let (release, kustomization) = apps("adopted-returned");
    the_cure_keeps_the_disk("adopted-returned", [&kustomization, &release], [&kustomization, &release]);
}
