//! `driftgate audit` on clusters that were filled before any webhook existed.

use serde_json::{Value, json};
use testkit::{objects::*, *};

use crate::{commands::driftgate, env::*};

const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

pub fn audit(kubeconfig: &str, flags: &[&str]) -> Outcome {
    driftgate(&[&["audit", "--kubeconfig", kubeconfig, "--format=json"], flags].concat())
}

/// Each finding, as the values of `fields`.
pub fn rows(outcome: &Outcome, fields: &[&str]) -> Vec<String> {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let row = |finding: &Value| {
        fields
            .iter()
            .map(|field| word(finding.pointer(&format!("/{field}")).unwrap_or(&Value::Null)))
            .collect::<Vec<_>>()
            .join(" ")
    };
    items(&outcome.json()["findings"]).iter().map(row).collect()
}

pub fn notes(outcome: &Outcome, reason: &str) -> String {
    let report = outcome.json();
    items(&report["notes"])
        .iter()
        .filter(|note| note["reason"] == reason)
        .map(|note| format!("{}\n", text(&note["message"])))
        .collect()
}

fn hook() -> Value {
    annotated(&with_status(&config_map("shop", "hook"), json!({"a": 1})), "argocd.argoproj.io/hook", "PreSync")
}

/// Fills the cluster. Returns the objects that `--fix` must not touch.
fn fill(cluster: &Cluster) -> Vec<Value> {
    generator_crds().iter().for_each(|crd| cluster.define(crd));
    cluster.define(&crd("example.test/v1", "Whole", "Namespaced", json!({})));
    cluster.namespace("shop");
    let (operator, argocd) = (cluster.api.user(OPERATOR).agent("operator"), cluster.api.manager("argocd-controller"));
    let of_shop = |object: &Value| labelled(object, INSTANCE, "shop");

    operator.create(&annotated(&of_shop(&claim("shop", "data")), SYNC_OPTIONS, "Prune=confirm")).succeeded();
    operator
        .create(&annotated(&object("v1", "Secret", "shop", "db"), TRACKING_ID, "till:x.io/Source:shop/db"))
        .succeeded();
    operator.create(&cilium_identity("7", "shop")).succeeded();
    operator
        .create(&labelled(
            &object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "odd:name?x"),
            ARGOCD_INSTANCE,
            "shop",
        ))
        .succeeded();

    let typo = merged(&workload("Deployment", "shop", "typo"), json!({"spec": {"replica": 2}}));
    let untouched = [
        operator.create(&calico_backing_object("isolate", "shop")),
        argocd.create(&as_applied(&of_shop(&merged(
            &config_map("shop", "with-status"),
            json!({"status": {"a": "hunter2"}}),
        )))),
        argocd
            .apply(&with_status(&object("example.test/v1", "Whole", "shop", "server-side"), json!({"phase": "Ready"}))),
        argocd.create(&as_applied(&typo)),
        argocd.create(&as_applied(&of_shop(&hook()))),
        argocd.apply(&of_shop(&config_map("shop", "declared"))),
        cluster.api.manager("kubectl-label").create(&of_shop(&config_map("shop", "by-hand"))),
        cluster.api.manager("ci").create(&as_applied(&of_shop(&config_map("shop", "other-tool")))),
        operator.create(&of_shop(&config_map("shop", "forgotten"))),
    ];
    cluster.api.patch(&config_map("shop", "forgotten"), json!({"metadata": {"managedFields": [{}]}})).succeeded();
    untouched.map(|created| created.succeeded().json()).to_vec()
}

#[test]
fn finds_fixes_and_unshields_what_was_there_before() {
    let cluster = Cluster::start_with_watch_cache().with_controllers();
    let run = |flags: &[&str]| audit(&cluster.kubeconfig, flags);
    let fresh = run(&[]).succeeded();
    assert!(rows(&fresh, &["name"]).is_empty() && notes(&fresh, "writer-unclear").is_empty(), "{fresh:?}");

    let untouched = fill(&cluster);
    let found = run(&[]);
    let expected = [
        "shop data-loss copied-tracking data shield",
        "shop refused status-in-manifest hook null",
        "shop drift status-in-manifest with-status null",
        "shop drift copied-tracking 7 strip",
        "shop drift copied-tracking isolate null",
        "shop drift copied-tracking odd:name?x strip",
        "till data-loss copied-tracking db strip",
        "null drift pruned-field typo null",
        "null drift status-in-manifest server-side null",
    ];
    assert_eq!(
        (found.code, rows(&found, &["app", "harm", "rule", "name", "remedy"])),
        (1, expected.map(String::from).to_vec())
    );
    let unclear = notes(&found, "writer-unclear");
    assert!(
        unclear.lines().count() == 2 && unclear.contains("shop/forgotten") && unclear.contains("shop/other-tool"),
        "{unclear}"
    );
    assert!(notes(&found, "manifest-unseen").contains("of 2 declared objects") && !found.output.contains("hunter2"));
    assert_eq!(
        rows(&run(&["--namespace=shop"]), &["name"]),
        ["data", "hook", "with-status", "db", "typo", "server-side"]
    );
    let config = cluster
        .scratch
        .write("config.yaml", "exemptions: {namespaces: [shop]}\nrules: {copied-tracking: {action: warn}}");
    assert_eq!(
        rows(&run(&["--config", &config, "--fix"]), &["name", "repair"]),
        ["7 null", "isolate null", "odd:name?x null"]
    );
    let text = driftgate(&["audit", "--kubeconfig", &cluster.kubeconfig]).output;
    assert!(
        text.starts_with("App shop\n  data at risk  PersistentVolumeClaim shop/data\n")
            && text.ends_with("9 findings.\n"),
        "{text}"
    );

    let count =
        |outcome: &Outcome, state: &str| rows(outcome, &["repair/state"]).iter().filter(|row| *row == state).count();
    assert_eq!(count(&run(&["--fix", "--dry-run"]), "planned"), 4);
    assert_eq!(run(&[]).output, found.output);

    // What the webhook would have made of the same claim, and that it does not undo a service account's audit.
    let _webhook = Driftgate::unfiltered(&cluster, BINARY, "");
    // The webhook agrees with `harm`: the next sync creates the hook anew and is refused, and updates the others.
    let argocd = cluster.api.manager("argocd-controller");
    argocd.create(&as_applied(&hook())).denied_by("status-in-manifest");
    argocd.patch(&config_map("shop", "with-status"), json!({"status": {"a": "hunter2"}})).succeeded();
    argocd
        .apply(&with_status(&object("example.test/v1", "Whole", "shop", "server-side"), json!({"phase": "Ready"})))
        .succeeded();
    let disk = cluster.api.get(&claim("shop", "data"));
    let twin = annotated(&labelled(&claim("shop", "twin"), INSTANCE, "shop"), SYNC_OPTIONS, "Prune=confirm");
    let by_webhook = cluster.api.user(OPERATOR).dry_run().create(&twin).succeeded().json();
    cluster
        .kubectl("create clusterrolebinding auditor --clusterrole=cluster-admin --serviceaccount=shop:default")
        .succeeded();
    let robot = cluster.kubeconfig_for("robot", &cluster.token("shop", "default"), "shop");

    assert_eq!(count(&audit(&robot, &["--fix"]), "done"), 4);
    assert_eq!(rows(&run(&[]), &["name"]), ["hook", "with-status", "isolate", "typo", "server-side"]);
    assert_eq!(cluster.api.get(&disk)["metadata"]["annotations"], by_webhook["metadata"]["annotations"]);
    assert_eq!(
        cluster.api.get(&cilium_identity("7", ""))["metadata"]["labels"],
        json!({"app.kubernetes.io/name": "web"})
    );
    for object in &untouched {
        let touched = items(&cluster.api.get(object)["metadata"]["managedFields"])
            .iter()
            .any(|entry| entry["manager"] == "driftgate-audit");
        assert!(!touched && cluster.api.get(object)["metadata"]["labels"] == object["metadata"]["labels"], "{object}");
    }

    assert_eq!(count(&run(&["--unshield", "--dry-run"]), "planned"), 1);
    assert_eq!(rows(&audit(&robot, &["--unshield"]).succeeded(), &["name", "repair/state"]), ["data done"]);
    assert_eq!(cluster.api.get(&disk)["metadata"]["annotations"], disk["metadata"]["annotations"]);
}

#[test]
fn uses_what_argo_cd_says_from_here_or_from_another_cluster() {
    let (hub, spoke) = (Cluster::start_with_watch_cache(), Cluster::start_with_watch_cache());
    argocd_crds().iter().for_each(|crd| hub.define(crd));
    let resource = |name, pruned| json!({"kind": "ConfigMap", "namespace": "default", "name": name, "status": "OutOfSync", "requiresPruning": pruned});
    let status =
        json!({"resources": [resource("doomed", true), resource("in-git", false), resource("left-git", true)]});
    for object in [
        config_map(hub.namespace("argocd"), "argocd-cm"),
        application_controller("argocd", "v2.14.0", 3, 1),
        with_status(&application("argocd", "shop", &["ServerSideApply=true"]), status),
    ] {
        hub.api.create(&object).succeeded();
    }
    for cluster in [&hub, &spoke] {
        for (name, app, manager) in [
            ("alive", "shop", "operator"),
            ("doomed", "shop", "operator"),
            ("in-git", "shop", "operator"),
            ("left-git", "shop", "helm"),
            ("unclaimed", "release", "operator"),
        ] {
            cluster.api.manager(manager).create(&labelled(&config_map("default", name), INSTANCE, app)).succeeded();
        }
    }
    let expected = [
        "copied-tracking doomed true",
        "copied-tracking alive false",
        "duplicate-sync argocd-application-controller false",
        "server-side-apply-diff shop false",
    ];
    let fields = ["rule", "name", "toBePruned"];
    let local = audit(&hub.kubeconfig, &[]);
    assert_eq!(rows(&local, &fields), expected);
    assert!(notes(&local, "to-be-pruned").contains("default/left-git"));

    // KUBECONFIG lists two files, as kubectl allows, and the first names the current context.
    let renamed = std::fs::read_to_string(&hub.kubeconfig)
        .unwrap()
        .replace("\"admin\"", "\"hub\"")
        .replace("\"test\"", "\"hub\"");
    let both = format!("{}:{}", spoke.kubeconfig, hub.scratch.write("hub.kubeconfig", renamed));
    let with = |flags: &[&str]| {
        run(
            std::process::Command::new(BINARY)
                .env_clear()
                .env("KUBECONFIG", &both)
                .args(["audit", "--format=json"])
                .args(flags),
            "",
        )
    };
    assert_eq!(rows(&with(&["--argocd-context=hub"]), &fields), expected);
    assert_eq!(rows(&with(&["--context=hub"]), &fields), expected);
    let alone = with(&[]);
    assert_eq!(rows(&alone, &["name"]), ["unclaimed", "alive", "doomed", "in-git"]);
    assert!(notes(&alone, "tracking-assumed").contains("--argocd-context"));
    assert_eq!(with(&["--context=nowhere"]).failed_with("nowhere").code, 2);
    assert_eq!(with(&["--argocd-context=admin"]).failed_with("has no Argo CD").code, 2);
}
