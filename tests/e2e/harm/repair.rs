//! Under `failurePolicy: Fail` and with every replica down, a GitOps tool can still change driftgate's own release.

use serde_json::json;
use testkit::{objects::*, *};

#[test]
fn line_8_the_app_that_installs_driftgate_stays_writable() {
    let cluster = Cluster::start();
    argocd_crds().iter().for_each(|crd| cluster.define(crd));
    cluster.define(&crd("helm.toolkit.fluxcd.io/v2", "HelmRelease", "Namespaced", json!({})));
    cluster.define(&crd("source.toolkit.fluxcd.io/v1", "HelmChart", "Namespaced", json!({})));
    let _release = Release::install(&cluster, tools::HELM_4, json!({"failurePolicy": "Fail"}));
    let flux = cluster.api.manager("kustomize-controller");
    let argocd = cluster.api.manager("argocd-controller");
    let unreachable = "failed calling webhook";
    wait_until("the registration", || !flux.apply(&config_map("default", "neighbour")).ok);

    let release = |target| {
        merged(
            &object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "default", "any"),
            json!({"spec": {"targetNamespace": target}}),
        )
    };
    let app =
        |target| merged(&application("default", "any", &[]), json!({"spec": {"destination": {"namespace": target}}}));
    // Flux dry-runs the rest of the Kustomization first.
    flux.dry_run().apply(&config_map("default", "neighbour")).admitted();
    flux.apply(&release("shop")).failed_with(unreachable);
    flux.apply(&release(Release::NAME)).admitted();
    let chart = object("source.toolkit.fluxcd.io/v1", "HelmChart", "default", "any");
    flux.apply(&chart).failed_with(unreachable);
    cluster.api.manager("helm-controller").apply(&chart).admitted();
    argocd.apply(&app("shop")).failed_with(unreachable);
    argocd.apply(&app(Release::NAME)).admitted();
}
