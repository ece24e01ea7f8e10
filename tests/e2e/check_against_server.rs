//! What `check` and `fix` believe, compared with what real kubectl and a real API server do.

use proptest::{
    prelude::*,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};
use testkit::{objects::*, *};

use crate::{
    audit::{notes, rows},
    check::*,
    env::*,
};

#[test]
fn the_table_of_kinds_is_the_servers_discovery() {
    let listed = UNFILTERED.kubectl("api-resources --no-headers").succeeded().output;
    let (mut manifests, mut cluster_scoped) = (Vec::new(), Vec::new());
    for line in listed.lines() {
        let [kind, namespaced, api_version] = line.split_whitespace().rev().take(3).collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        if !api_version.contains('.') || api_version.contains(".k8s.io/") {
            manifests.push(object(api_version, kind, "stamped", "a"));
            cluster_scoped.extend((namespaced == "false").then_some(kind));
        }
    }
    let found = check(list(&manifests).to_string());
    assert!(manifests.len() > 50);
    assert_eq!(rows(&found, &["kind"]), cluster_scoped);
    assert_eq!(notes(&found, "unknown-kind"), "");
}

#[test]
fn scope_and_schema_come_from_a_cluster() {
    let spec = json!({"type": "object", "properties": {"size": {"type": "integer"}}});
    UNFILTERED.define(&crd(
        "learned.test/v1",
        "Pod",
        "Cluster",
        json!({"schema": {"openAPIV3Schema": {"properties": {"spec": spec}}}}),
    ));
    let manifest = merged(&object("learned.test/v1", "Pod", "stamped", "a"), json!({"spec": {"sise": 1}})).to_string();
    let command = format!("check --format=json --kubeconfig {} -", UNFILTERED.kubeconfig);
    check(&manifest).succeeded();
    wait_until("both findings", || {
        rows(&in_folder(&Scratch::default(), &command, &manifest), &["path"]) == ["/metadata/namespace", "/spec/sise"]
    });
}

#[test]
fn a_fixed_crd_is_stored_as_declared_and_the_original_is_stored_the_same() {
    let (before, after) = drifting();
    let [before, after] = [before, after].map(|yaml| documents(&yaml.replace(": no #", ": false #")).remove(5));
    let stored = |crd| UNFILTERED.api.dry_run().create(crd).succeeded().json()["spec"].take();
    assert_eq!(stored(&before), stored(&after));
    assert_eq!(stored(&after)["versions"], after["spec"]["versions"]);
}

/// `fix` writes a schema's default as it has read it, which shows how it reads any YAML.
#[test]
fn yaml_is_read_as_kubectl_reads_it() {
    let default = "{scalars: [yes, on, y, No, oFF, 0644, 0o17, 0x1F, 089, 1_000, 1e3, -.5, +1, 2024-01-02, 1:30, 1.2.3, 100m, ~, '1', !!str 1], \
                   twice: 1, twice: 2, on: key, 010: key, base: &b {a: 1, b: 1}, other: &o {a: 2, c: 2}, \
                   after: {<<: *b, a: 3}, before: {a: 3, <<: *b}, several: {<<: [*b, *o]}}";
    let items = json!({"type": "object", "properties": {"read": {"default": "DEFAULT"}}});
    let schema = json!({"schema": {"openAPIV3Schema": {"properties": {"list": {"type": "array", "items": items}}}}});
    let yaml =
        format!("---\n{}\n", crd("example.test/v1", "Reader", "Cluster", schema)).replace("\"DEFAULT\"", default);
    let by_kubectl =
        run(UNFILTERED.client(tools::KUBECTL).args(["label", "--local", "-o", "json", "-f", "-", "a=b"]), &yaml)
            .succeeded()
            .json();

    let folder = Scratch::default();
    folder.write("crd.yaml", yaml);
    let fixed = in_folder(
        &folder,
        "fix --crds crd.yaml -",
        merged(&object("example.test/v1", "Reader", "", "a"), json!({"list": [{}]})).to_string(),
    );
    let path = "/spec/versions/0/schema/openAPIV3Schema/properties/list/items/properties/read/default";
    assert_eq!(fixed.succeeded().json().pointer("/list/0/read"), by_kubectl.pointer(path));
}

/// A schema with a value that fits it, and perhaps with defaults at any level.
fn typed() -> impl Strategy<Value = (Value, Value)> {
    let with_default = |(mut schema, value): (Value, Value), default: Option<Value>, nullable: bool| {
        schema["nullable"] = nullable.into();
        if let Some(default) = default {
            schema["default"] = default;
        }
        (schema, value)
    };
    let scalar = prop::sample::select(vec![
        ("string", json!("on")),
        ("string", json!("a: b")),
        ("string", json!("")),
        ("integer", json!(0)),
        ("boolean", json!(false)),
    ]);
    let leaf =
        (scalar, any::<bool>(), prop::bool::weighted(0.2)).prop_map(move |((kind, value), has_default, nullable)| {
            with_default((json!({"type": kind}), value.clone()), has_default.then_some(value), nullable)
        });
    leaf.prop_recursive(4, 24, 4, move |inner| {
        let object = (prop::collection::vec((inner.clone(), 0..4), 1..4), any::<bool>()).prop_map(
            move |(fields, has_default)| {
                let (mut properties, mut value) = (json!({}), json!({}));
                for (name, ((schema, field), presence)) in ["a", "y", "c"].into_iter().zip(fields) {
                    match presence {
                        0 => {}
                        1 if schema.get("default").is_some() => value[name] = Value::Null,
                        _ => value[name] = field,
                    }
                    properties[name] = schema;
                }
                with_default(
                    (json!({"type": "object", "properties": properties}), value),
                    has_default.then(|| json!({})),
                    false,
                )
            },
        );
        let list =
            inner.clone().prop_map(|(schema, item)| (json!({"type": "array", "items": schema}), json!([item, item])));
        let map = inner.prop_map(|(schema, field)| {
            (json!({"type": "object", "additionalProperties": schema}), json!({"key": field}))
        });
        prop_oneof![3 => object, 1 => list, 1 => map]
    })
}

#[test]
fn the_defaults_that_fix_writes_are_what_the_server_stores() {
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() });
    let (mut properties, mut spec) = (json!({}), json!({}));
    for index in 0..200 {
        let (schema, item) = typed().new_tree(&mut runner).unwrap().current();
        properties[format!("list{index}")] = json!({"type": "array", "items": schema});
        spec[format!("list{index}")] = json!([item]);
    }
    let schema =
        json!({"schema": {"openAPIV3Schema": {"properties": {"spec": {"type": "object", "properties": properties}}}}});
    let (definition, folder) = (crd("generated.test/v1", "Generated", "Cluster", schema), Scratch::default());
    UNFILTERED.define(&definition);
    folder.write("crd.json", definition.to_string());
    let mut manifest = object("generated.test/v1", "Generated", "", "a");
    manifest["spec"] = spec;

    let stored = UNFILTERED.api.dry_run().create(&manifest).succeeded().json();
    for text in [format!("{manifest:#}"), serde_saphyr::to_string(&manifest).unwrap()] {
        assert!(rows(&in_folder(&folder, "check --format=json --crds crd.json -", &text), &["rule"]).len() > 50);
        let fixed = in_folder(&folder, "fix --crds crd.json -", text).succeeded().output;
        let read =
            run(UNFILTERED.client(tools::KUBECTL).args(["label", "--local", "-o", "json", "-f", "-", "a=b"]), fixed)
                .succeeded()
                .json();
        for (name, list) in stored["spec"].as_object().unwrap() {
            assert_eq!(
                read["spec"][name],
                *list,
                "{}",
                definition.pointer("/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties").unwrap()[name]
            );
        }
    }
}
