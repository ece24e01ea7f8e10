//! `fix` and `check` among kustomizations, with the real Kustomize as the judge.

use std::fs;

use serde_json::{Value, json};
use testkit::{tools::KUSTOMIZE, *};

use crate::{
    audit::{notes, rows},
    check::in_folder,
};

const CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gates.example.test}
spec:
  group: example.test
  scope: Cluster
  names: {kind: Gate, plural: gates}
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {server: {type: string}, next: {type: string}}}
";

/// Its `uid` can always go. Each case decides on its annotation, namespace and status.
const GATE: &str = "apiVersion: example.test/v1
kind: Gate
metadata:
  name: main
  namespace: shop
  uid: one
  annotations:
    deployment.kubernetes.io/revision: '1'
spec: {server: staging}
status: {phase: Open}
";

const ANNOTATIONS: &str = "/metadata/annotations";
const NAMESPACE: &str = "/metadata/namespace";
const UID: &str = "/metadata/uid";
const STATUS: &str = "/status";
const ALL: [&str; 4] = [NAMESPACE, UID, ANNOTATIONS, STATUS];

const SET_SERVER: &str = "'- {op: replace, path: /spec/server, value: production}'";
const DROP_STATUS: &str = "'- {op: remove, path: /status}'";

fn repository(files: &[(&str, &str)]) -> Scratch {
    let folder = Scratch::default();
    folder.write(".git/HEAD", "");
    folder.write("base/kustomization.yaml", "resources: [crd.yaml, gate.yaml]");
    folder.write("base/crd.yaml", CRD);
    folder.write("base/gate.yaml", GATE);
    for (name, content) in files {
        folder.write(name, content);
    }
    folder
}

fn build(folder: &Scratch) -> Vec<Value> {
    documents(&run(KUSTOMIZE.command().args(["build", &folder.path("prod")]), "").succeeded().output)
}

fn without(mut objects: Vec<Value>, pointers: &[&str]) -> Vec<Value> {
    for gate in objects.iter_mut().filter(|object| object["kind"] == "Gate") {
        for (parent, key) in pointers.iter().filter_map(|pointer| pointer.rsplit_once('/')) {
            gate.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(key);
        }
    }
    objects
}

/// Fixes the base alone, as a hook would, and expects exactly the fields in `kept` to stay.
#[track_caller]
fn assert_keeps(folder: &Scratch, kept: &[&str]) {
    let checked = in_folder(folder, "check --format=json base/crd.yaml base/gate.yaml", "").json();
    let held = items(&checked["findings"]).iter().filter(|finding| finding["fixable"] == false);
    let held: Vec<_> = held.filter(|finding| text(&finding["unfixableBecause"]).contains(".yaml ")).collect();
    assert_eq!(held.iter().map(|finding| text(&finding["path"])).collect::<Vec<_>>(), kept, "{checked:#}");

    let fixed = in_folder(folder, "fix base/crd.yaml base/gate.yaml", "");
    assert_eq!(fixed.code, i32::from(!kept.is_empty()), "{fixed:?}");
    assert_eq!(fixed.remarks.matches("`fix` leaves this: ").count(), kept.len());
    let gate = documents(&fs::read_to_string(folder.path("base/gate.yaml")).unwrap()).remove(0);
    assert_eq!(ALL.into_iter().filter(|pointer| gate.pointer(pointer).is_some()).collect::<Vec<_>>(), kept);
}

#[track_caller]
fn overlay(settings: &str, files: &[(&str, &str)], kept: &[&str]) {
    let folder = repository(files);
    let resources = if settings.contains("resources:") { "" } else { "resources: [../base]\n" };
    folder.write("prod/kustomization.yaml", format!("{resources}{settings}"));
    let before = build(&folder);
    assert_keeps(&folder, kept);
    let removed: Vec<_> = ALL.into_iter().filter(|pointer| !kept.contains(pointer)).collect();
    assert_eq!(without(build(&folder), &removed), without(before, &removed));
}

fn patch(target: &str, operations: &str) -> String {
    format!("patches:\n- target: {target}\n  patch: {operations}\n")
}

#[test]
fn an_overlay_that_needs_no_fixed_field_stops_nothing() {
    overlay("namePrefix: a-\nnamespace: other", &[], &[]);
    overlay(&patch("{kind: Gate, name: main}", SET_SERVER), &[], &[]);
    overlay(&patch("{kind: Gate, name: 'other.*', namespace: shop}", DROP_STATUS), &[], &[]);
    overlay(&patch("{kind: Deployment, namespace: shop}", DROP_STATUS), &[], &[]);
    let unrelated = format!("resources: [../elsewhere]\n{}", patch("{kind: Gate}", DROP_STATUS));
    overlay("", &[("dev/kustomization.yaml", &unrelated)], &[]);
}

#[test]
fn keeps_a_field_by_which_a_patch_selects() {
    for target in
        ["{kind: Gate, namespace: shop}", "{name: 'ma.*', namespace: 'sh.p|x'}", "{kind: Gate, namespace: default}"]
    {
        overlay(&patch(target, SET_SERVER), &[], &[NAMESPACE]);
    }
    overlay(&patch("{annotationSelector: deployment.kubernetes.io/revision}", SET_SERVER), &[], &[ANNOTATIONS]);
    let merge = "{apiVersion: example.test/v1, kind: Gate, metadata: {name: main, namespace: shop}, spec: {server: a}}";
    overlay("patches: [{path: a.yaml}]", &[("prod/a.yaml", merge)], &[NAMESPACE]);
    overlay("patchesStrategicMerge: [a.yaml]", &[("prod/a.yaml", merge)], &[NAMESPACE]);
    overlay(&format!("patchesStrategicMerge: [{}]", json!(format!("---\n{merge}"))), &[], &[NAMESPACE]);
}

#[test]
fn keeps_a_field_that_an_overlay_changes_or_reads() {
    overlay(&patch("{kind: Gate}", DROP_STATUS), &[], &[STATUS]);
    overlay(&patch("{kind: Gate}", "'- {op: add, path: /metadata/annotations/a, value: b}'"), &[], &[ANNOTATIONS]);
    overlay(&patch("{kind: Gate}", "'- {op: copy, from: /status/phase, path: /spec/next}'"), &[], &[STATUS]);
    overlay(
        "patchesJson6902: [{path: a.json, target: {group: example.test, version: v1, kind: Gate, name: main}}]",
        &[("prod/a.json", r#"[{"op": "test", "path": "/status/phase", "value": "Open"}]"#)],
        &[STATUS],
    );
    let replacement = "{source: {kind: Gate, fieldPath: metadata.namespace}, \
                       targets: [{select: {kind: Gate}, fieldPaths: [status.phase]}]}";
    overlay(&format!("replacements: [{replacement}]"), &[], &[NAMESPACE, STATUS]);
    overlay("replacements: [{path: a.yaml}]", &[("prod/a.yaml", replacement)], &[NAMESPACE, STATUS]);
    let variable =
        "{name: A, objref: {apiVersion: example.test/v1, kind: Gate, name: main}, fieldref: {fieldpath: status.phase}}";
    overlay(&format!("vars: [{variable}]"), &[], &[STATUS]);
}

#[test]
fn follows_components_transformers_and_new_names() {
    let component = format!("kind: Component\n{}", patch("{kind: Gate}", DROP_STATUS));
    overlay("components: [../.parts/a]", &[(".parts/a/kustomization.yaml", &component)], &[STATUS]);
    let transformer = format!(
        "{{apiVersion: builtin, kind: PatchTransformer, metadata: {{name: a}}, target: {{kind: Gate}}, patch: {DROP_STATUS}}}"
    );
    overlay("transformers: [a.yaml]", &[("prod/a.yaml", &transformer)], &[STATUS]);
    overlay(
        "transformers: [../t]",
        &[("t/a.yaml", &transformer), ("t/kustomization.yaml", "resources: [a.yaml]")],
        &[STATUS],
    );
    let renaming = patch("{kind: Gate}", "'- {op: replace, path: /metadata/name, value: other}'");
    for (middle, name) in [("namePrefix: a-", "a-main"), (&renaming, "other")] {
        let settings = format!("resources: [../middle]\n{}", patch(&format!("{{name: {name}}}"), DROP_STATUS));
        overlay(&settings, &[("middle/kustomization.yaml", &format!("resources: [../base]\n{middle}"))], &[STATUS]);
    }
}

#[test]
fn keeps_a_namespace_that_tells_objects_apart_or_joins_them() {
    let gate = |name: &str, namespace: &str| {
        let metadata = json!({"name": name, "namespace": namespace});
        json!({"apiVersion": "example.test/v1", "kind": "Gate", "metadata": metadata, "spec": {"next": "main"}})
            .to_string()
    };
    overlay("resources: [../base, a.yaml]", &[("prod/a.yaml", &gate("main", ""))], &[NAMESPACE]);
    let references = "nameReference: [{kind: Gate, fieldSpecs: [{kind: Gate, path: spec/next}]}]";
    overlay(
        "resources: [../base, a.yaml]\nnamePrefix: a-\nconfigurations: [b.yaml]",
        &[("prod/a.yaml", &gate("side", "shop")), ("prod/b.yaml", references)],
        &[NAMESPACE],
    );
}

#[test]
fn leaves_a_file_that_a_generator_reads() {
    let generator = "configMapGenerator: [{name: a, files: [a=gate.yaml]}]";
    overlay("", &[("base/kustomization.yaml", generator)], &ALL);
}

#[test]
fn leaves_everything_where_a_build_cannot_be_known() {
    for settings in [
        "transformers: [plugin.yaml]",
        "patches: [{path: absent.yaml}]",
        "components: ['https://example.test/component']",
        "patches: [",
    ] {
        let plugin = ("prod/plugin.yaml", "{apiVersion: example.test/v1, kind: Script, metadata: {name: a}}");
        assert_keeps(
            &repository(&[("prod/kustomization.yaml", &format!("resources: [../base]\n{settings}")), plugin]),
            &ALL,
        );
    }
}

#[test]
fn reads_the_patches_of_flux_and_argo_cd() {
    let patches = json!([{"target": {"kind": "Gate"}, "patch": "- {op: remove, path: /status}"}]);
    let flux =
        |spec: Value| json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "spec": spec});
    let argo = |kind: &str, spec: Value| json!({"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "spec": spec});
    let source = |path: &str| json!({"path": path, "kustomize": {"patches": patches}});
    let for_children =
        json!([{"target": {"kind": "Kustomization"}, "patch": flux(json!({"patches": patches})).to_string()}]);
    for (object, kept) in [
        (flux(json!({"path": "./base", "patches": patches})), &[STATUS][..]),
        (flux(json!({"patches": patches})), &[STATUS]),
        (flux(json!({"path": "./clusters", "patches": for_children})), &[STATUS]),
        (flux(json!({"path": "./clusters", "patches": patches})), &[]),
        (argo("Application", json!({"source": source("base")})), &[STATUS]),
        (argo("Application", json!({"sources": [source("clusters")]})), &[]),
        (argo("ApplicationSet", json!({"template": {"spec": {"sources": [source("{{path}}")]}}})), &[STATUS]),
    ] {
        assert_keeps(&repository(&[("clusters/a.yaml", &object.to_string())]), kept);
    }
}

#[test]
fn finds_overlays_from_inside_the_base_with_or_without_git() {
    let settings = format!("resources: [../base]\n{}", patch("{kind: Gate}", DROP_STATUS));
    for has_git in [true, false] {
        let folder = repository(&[("prod/kustomization.yaml", &settings)]);
        if !has_git {
            fs::remove_dir_all(folder.path(".git")).unwrap();
        }
        let mut command = std::process::Command::new(crate::env::BINARY);
        run(command.current_dir(folder.path("base")).args(["fix", "."]), "").failed_with("1 of 4 findings left");
        build(&folder);
    }
}

#[test]
fn a_patch_is_neither_judged_nor_changed() {
    let head =
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: gates.example.test}\n";
    let flag = format!("{head}spec: {{preserveUnknownFields: false}}\n");
    let directive =
        "{apiVersion: example.test/v1, kind: Gate, metadata: {name: main, namespace: shop}, $patch: delete}";
    let files = [
        ("prod/kustomization.yaml", "resources: [../base]\npatches:\n- path: parts/a.yaml\n#- path: patches/b.yaml\n"),
        ("prod/parts/a.yaml", &flag),
        ("prod/patches/b.yaml", &flag),
        ("loose/c.yaml", directive),
    ];
    let folder = repository(&files);
    let checked = in_folder(&folder, "check --format=json base/crd.yaml prod loose", "").succeeded();
    assert!(notes(&checked, "patch").contains("passed over 3 "));
    in_folder(&folder, "fix --crds base prod/parts/a.yaml prod/patches loose", "").succeeded();
    for (name, content) in files {
        assert_eq!(fs::read_to_string(folder.path(name)).unwrap(), content);
    }

    let policy =
        "{apiVersion: a.test/v1, kind: Policy, metadata: {name: a}, status: {a: 1}, spec: {patch: {$patch: delete}}}";
    assert_eq!(rows(&crate::check::check(policy), &["path"]), [STATUS]);
}

#[test]
fn a_sops_file_is_never_changed() {
    let sops = "sops:\n  mac: ENC[AES256_GCM,data:AA==,type:str]\n  version: 3.9.0\n";
    let encrypted = format!("{GATE}{sops}---\napiVersion: v1\nkind: Node\nmetadata: {{name: a, uid: b}}\n");
    let folder = repository(&[("base/gate.yaml", &encrypted)]);
    let checked = in_folder(&folder, "check --format=json base", "");
    assert_eq!(
        rows(&checked, &["path", "fixable"]),
        [NAMESPACE, UID, ANNOTATIONS, STATUS, UID].map(|path| format!("{path} false"))
    );
    assert_eq!(in_folder(&folder, "fix base", "").failed_with("encrypted with SOPS").code, 1);
    assert_eq!(fs::read_to_string(folder.path("base/gate.yaml")).unwrap(), encrypted);
    assert_eq!(in_folder(&folder, "fix -", &encrypted).succeeded().output, encrypted);
}
