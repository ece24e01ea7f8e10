//! A refusal never loses an object, and never hits a manifest that causes no drift.

use serde_json::{Value, json};
use testkit::{gitops::*, objects::*, *};

use crate::argo::*;

/// Where a sync gets the order to delete and create what it cannot patch.
#[derive(Clone, Copy)]
enum Force {
    Operation,
    Annotation,
}

impl Force {
    fn sync(self, app: &App<'_>, manifest: &Value) -> Outcome {
        match self {
            Self::Operation => {
                app.commit(std::slice::from_ref(manifest));
                app.sync_with(json!({"syncStrategy": {"hook": {"force": true}}}))
            }
            Self::Annotation => {
                app.commit(&[annotated(manifest, "argocd.argoproj.io/sync-options", "Force=true")]);
                app.sync()
            }
        }
    }
}

/// Waits until the Deployment's controller has given it a status, which a copy of the live object then carries.
fn wait_for_status(argo: &Argo, deployment: &Value) {
    wait_until("a Deployment's status", || argo.api.get(deployment)["status"]["conditions"].is_array());
}

#[test]
fn a_force_sync_that_cannot_create_the_new_object_puts_back_the_old_one() {
    let argo = Argo::start("annotation", json!({}));
    let clean = |name| workload("Deployment", name, "web");
    let faulty = |name| with_status(&clean(name), json!({"replicas": 3}));
    let cases = [
        (Force::Operation, clean("operation")),
        (Force::Annotation, clean("annotation")),
        (Force::Operation, faulty("operation-old-fault")),
        (Force::Annotation, faulty("annotation-old-fault")),
    ];
    let apps = cases.each_ref().map(|(_, manifest)| {
        let app = argo.app(text(&manifest["metadata"]["namespace"]), std::slice::from_ref(manifest), json!({}));
        app.sync().succeeded();
        wait_for_status(&argo, manifest);
        app
    });

    let _driftgate = argo.protect(json!({}));
    let mut lost = Vec::new();
    for (app, (force, manifest)) in apps.iter().zip(&cases) {
        let before = argo.api.get(manifest);
        // The selector no longer matches the pod template, so the server refuses both the patch and the new object.
        let invalid = merged(manifest, json!({"spec": {"selector": {"matchLabels": {"app": "other"}}}}));
        let sync = force.sync(app, &invalid);
        let Some(after) = argo.api.find(manifest) else {
            lost.push(format!("{}: {}", app.name, sync.remarks));
            continue;
        };
        assert!(!sync.ok, "{sync:?}");
        assert_ne!(after["metadata"]["uid"], before["metadata"]["uid"], "the sync did not use force: {sync:?}");
        assert_eq!(after["spec"], before["spec"]);
    }
    assert!(lost.is_empty(), "{lost:#?}");
}

#[test]
fn a_crd_stub_is_refused_only_where_argo_cd_compares_a_crds_status() {
    let argo = Argo::start("annotation", json!({}));
    let _driftgate = argo.protect(json!({}));
    let server_side = json!({"spec": {"syncPolicy": {"syncOptions": ["ServerSideApply=true"]}}});
    let apps = [argo.app("client-side", &[], json!({})), argo.app("server-side", &[], server_side)];
    let sync_each = |revision| {
        for app in &apps {
            app.commit(&[annotated(&stubbed_crd(&app.name), "revision", revision)]);
            app.sync().succeeded();
        }
    };
    for revision in ["one", "two"] {
        sync_each(revision);
        apps.iter().for_each(|app| app.becomes("Synced"));
    }

    argo.configure(json!({"resource.compareoptions": "ignoreResourceStatusField: 'off'"}));
    let new = stubbed_crd("compared");
    wait_until("driftgate to see the setting", || {
        let probe = stubbed_crd("probe");
        let is_refused = argo.api.manager("argocd-controller").apply(&probe).code == 403;
        argo.api.delete(&probe);
        is_refused
    });
    let app = argo.app("compared", &[new], json!({}));
    app.sync().failed_with("status-in-manifest");
    app.commit(&[clean_crd("compared")]);
    app.sync().succeeded();
    app.becomes("Synced");

    // A CRD that exists can still be upgraded.
    sync_each("three");
}

/// With this option, many releases copy the live status into what they apply. 3.5.1 does not.
#[test]
fn a_clean_manifest_is_never_refused_under_respect_ignore_differences() {
    let argo = Argo::start("annotation", json!({}));
    let (driftgate, _release) = argo.protect(json!({}));
    for (name, server_side) in [("client-side", false), ("server-side", true)] {
        let options = ["RespectIgnoreDifferences=true".to_owned(), format!("ServerSideApply={server_side}")];
        let ignored = json!([{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}]);
        let spec = json!({"ignoreDifferences": ignored, "syncPolicy": {"syncOptions": options}});
        let app = argo.app(name, &[], json!({"spec": spec}));
        let web = workload("Deployment", name, "web");
        for (revision, replicas) in [("one", 1), ("two", 2), ("three", 3)] {
            app.commit(&[&web, &clean_crd(name)].map(|manifest| annotated(manifest, "revision", revision)));
            app.sync().succeeded();
            argo.api.patch(&web, json!({"spec": {"replicas": replicas}})).succeeded();
            wait_until("the status to change", || argo.api.get(&web)["status"]["replicas"] == replicas);
        }
        app.becomes("Synced");
        assert_eq!(findings(&argo, &driftgate, name), NONE);
    }
}
