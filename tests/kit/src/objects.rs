//! Small objects to write.

use serde_json::{Value, json};

use crate::{api::plural, merged};

pub const INSTANCE: &str = "app.kubernetes.io/instance";
pub const ARGOCD_INSTANCE: &str = "argocd.argoproj.io/instance";
pub const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
pub const SHIELDED: &str = "driftgate.io/shielded";
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// An empty `namespace` makes a cluster-scoped object.
pub fn object(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    let namespace = Some(namespace).filter(|namespace| !namespace.is_empty());
    merged(
        &json!({}),
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}}),
    )
}

pub fn labelled(object: &Value, key: &str, value: &str) -> Value {
    merged(object, json!({"metadata": {"labels": {key: value}}}))
}

pub fn annotated(object: &Value, key: &str, value: &str) -> Value {
    merged(object, json!({"metadata": {"annotations": {key: value}}}))
}

pub fn with_status(object: &Value, status: Value) -> Value {
    merged(object, json!({"status": status}))
}

pub fn list(items: &[Value]) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}

pub fn config_map(namespace: &str, name: &str) -> Value {
    merged(&object("v1", "ConfigMap", namespace, name), json!({"data": {"key": "value"}}))
}

pub fn pod_spec() -> Value {
    json!({"containers": [{"name": "main", "image": "example.test/main:1"}]})
}

/// A Deployment, or another kind of the `apps` group, with no replicas.
pub fn workload(kind: &str, namespace: &str, name: &str) -> Value {
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod_spec()});
    let spec = json!({"replicas": 0, "selector": {"matchLabels": {"app": name}}, "template": template});
    merged(&object("apps/v1", kind, namespace, name), json!({"spec": spec}))
}

pub fn claim(namespace: &str, name: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    merged(&object("v1", "PersistentVolumeClaim", namespace, name), json!({"spec": spec}))
}

/// A CRD whose one version accepts any field, with `version` merged into that version.
pub fn crd(api_version: &str, kind: &str, scope: &str, version: Value) -> Value {
    let (group, name) = api_version.split_once('/').expect("a group and a version");
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version = merged(&json!({"name": name, "served": true, "storage": true, "schema": schema}), version);
    let spec =
        json!({"group": group, "scope": scope, "names": {"kind": kind, "plural": plural(kind)}, "versions": [version]});
    let crd = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", &format!("{}.{group}", plural(kind)));
    merged(&crd, json!({"spec": spec}))
}

/// The status that CRD generators used to emit.
pub fn crd_stub() -> Value {
    json!({"acceptedNames": {"kind": "", "plural": ""}, "conditions": [], "storedVersions": []})
}

/// What Cilium makes of a pod of the app `app`.
pub fn cilium_identity(name: &str, app: &str) -> Value {
    let labels = json!({INSTANCE: app, "app.kubernetes.io/name": "web"});
    let security = json!({"k8s:app.kubernetes.io/instance": app, "k8s:app.kubernetes.io/name": "web"});
    merged(
        &object("cilium.io/v2", "CiliumIdentity", "", name),
        json!({"metadata": {"labels": labels}, "security-labels": security}),
    )
}

/// How Calico before 3.28 stores a policy of the app `app`.
pub fn calico_backing_object(name: &str, app: &str) -> Value {
    let policy = object("crd.projectcalico.org/v1", "GlobalNetworkPolicy", "", name);
    labelled(
        &merged(&policy, json!({"spec": {"selector": "isolate == \"true\"", "types": ["Ingress"]}})),
        INSTANCE,
        app,
    )
}

/// Argo CD's own kinds. Like the real CRDs, they have no status subresource.
pub fn argocd_crds() -> [Value; 2] {
    ["Application", "AppProject"].map(|kind| crd("argoproj.io/v1alpha1", kind, "Namespaced", json!({})))
}

/// Flux's kinds of app, with no schema and no status subresource.
pub fn flux_crds() -> [Value; 2] {
    let kinds = [("kustomize.toolkit.fluxcd.io/v1", "Kustomization"), ("helm.toolkit.fluxcd.io/v2", "HelmRelease")];
    kinds.map(|(version, kind)| crd(version, kind, "Namespaced", json!({})))
}

pub fn application(namespace: &str, name: &str, sync_options: &[&str]) -> Value {
    merged(
        &object("argoproj.io/v1alpha1", "Application", namespace, name),
        json!({"spec": {"syncPolicy": {"syncOptions": sync_options}}}),
    )
}

/// Argo CD's application controller: `replicas` pods that believe themselves to be `shards`.
pub fn application_controller(namespace: &str, image_tag: &str, replicas: u32, shards: u32) -> Value {
    let container = json!({
        "name": "argocd-application-controller", "image": format!("example.test/argocd:{image_tag}"),
        "env": [{"name": "ARGOCD_CONTROLLER_REPLICAS", "value": shards.to_string()}],
    });
    merged(
        &workload("StatefulSet", namespace, "argocd-application-controller"),
        json!({
            "metadata": {"labels": {"app.kubernetes.io/part-of": "argocd", "app.kubernetes.io/component": "application-controller"}},
            "spec": {"replicas": replicas, "template": {"spec": {"containers": [container]}}},
        }),
    )
}

/// A CRD of about `kilobytes`, most of it descriptions, as real ones are.
pub fn large_crd(kind: &str, kilobytes: usize) -> Value {
    let description = "Says what \"this\" field does,\nat the length of a real description. ".repeat(7);
    let field = |index| (format!("field{index}"), json!({"type": "string", "description": description}));
    let spec = json!({"type": "object", "properties": (0..kilobytes * 1000 / 530).map(field).collect::<Value>()});
    crd("example.test/v1", kind, "Namespaced", json!({"schema": {"openAPIV3Schema": {"properties": {"spec": spec}}}}))
}

/// The CRDs of [`cilium_identity`] and [`calico_backing_object`].
pub fn generator_crds() -> [Value; 2] {
    [
        crd("cilium.io/v2", "CiliumIdentity", "Cluster", json!({})),
        crd("crd.projectcalico.org/v1", "GlobalNetworkPolicy", "Cluster", json!({})),
    ]
}

/// What client-side apply sends on CREATE.
pub fn as_applied(manifest: &Value) -> Value {
    annotated(manifest, LAST_APPLIED, &manifest.to_string())
}
