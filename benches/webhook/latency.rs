//! What the installed chart adds to a write, beside no webhook and beside a ValidatingAdmissionPolicy.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testkit::{measure::percentile, objects::*, *};

use crate::{BINARY, recorded::deployment};

const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const TURNS: usize = 5;
const WRITES: u32 = 150;

/// As near as a policy comes: it cannot fix, and sees a manifest's status only in last-applied.
/// It has the chart's own filters, and refuses what the two rules of the mission would find.
fn policies(webhooks: &Value) -> Vec<Value> {
    let no_status =
        format!(r#"!object.metadata.?annotations[?"{LAST_APPLIED}"].orValue("").contains('}},"status":{{"')"#);
    let no_marker = format!(r#"!object.metadata.?labels[?"{INSTANCE}"].hasValue()"#);
    let each = items(webhooks).iter().zip([no_status, no_marker]).flat_map(|(webhook, expression)| {
        let name = text(&webhook["name"]);
        let spec = json!({
            "matchConstraints": {"resourceRules": webhook["rules"], "namespaceSelector": webhook["namespaceSelector"], "objectSelector": webhook["objectSelector"]},
            "matchConditions": webhook["matchConditions"], "validations": [{"expression": expression}],
        });
        let binding = json!({"spec": {"policyName": name, "validationActions": ["Deny"]}});
        [
            merged(&object(ADMISSION, "ValidatingAdmissionPolicy", "", name), json!({"spec": spec})),
            merged(&object(ADMISSION, "ValidatingAdmissionPolicyBinding", "", name), binding),
        ]
    });
    each.collect()
}

pub fn compare() {
    let cluster = Cluster::start();
    let release = Release::install(&cluster, tools::HELM_4, json!({"failurePolicy": "Fail"}));
    let _pod = release.start_serving(&cluster, BINARY);
    let webhooks = ["Mutating", "Validating"].map(|kind| {
        let live = cluster.api.get(&object(ADMISSION, &format!("{kind}WebhookConfiguration"), "", Release::NAME));
        cluster.api.delete(&live).succeeded();
        merged(&live, json!({"metadata": {"resourceVersion": null, "uid": null, "managedFields": null}}))
    });
    let setups = [
        ("no webhook", Vec::new()),
        ("driftgate", webhooks.to_vec()),
        ("ValidatingAdmissionPolicy", policies(&webhooks[0]["webhooks"])),
    ];

    let (applier, controller) = (cluster.api.manager("argocd-controller"), cluster.api.user("system:node:one"));
    let lease = |turn: u32| {
        merged(
            &object("coordination.k8s.io/v1", "Lease", "default", "node"),
            json!({"spec": {"leaseTransitions": turn}}),
        )
    };
    applier.create(&deployment("client-side", 12, 0)).succeeded();
    controller.create(&lease(0)).succeeded();
    let writes: [(&str, &dyn Fn(u32) -> Outcome); 3] = [
        ("server-side apply of a Deployment", &|turn| applier.apply(&deployment("server-side", 12, turn))),
        ("client-side apply of a Deployment", &|turn| {
            applier.patch(&deployment("client-side", 0, 0), as_applied(&deployment("client-side", 12, turn)))
        }),
        ("a lease update, which the filters skip", &|turn| controller.patch(&lease(0), lease(turn))),
    ];

    let mut samples: [[Vec<Duration>; 3]; 3] = Default::default();
    let faulty = as_applied(&with_status(&deployment("faulty", 0, 0), json!({"replicas": 1})));
    for _ in 0..TURNS {
        for ((_, objects), samples) in setups.iter().zip(&mut samples) {
            objects.iter().for_each(|object| drop(cluster.api.create(object).succeeded()));
            // Policies are reloaded once a second.
            std::thread::sleep(Duration::from_secs(2));
            assert_eq!(cluster.api.manager("helm").dry_run().create(&faulty).ok, objects.is_empty());
            for ((_, write), samples) in writes.iter().zip(samples) {
                samples.extend((1..=WRITES).map(|turn| {
                    let sent = Instant::now();
                    write(turn).succeeded();
                    sent.elapsed()
                }));
            }
            objects.iter().for_each(|object| drop(cluster.api.delete(object).succeeded()));
        }
    }
    println!("\n| Write | Admission | p50 | Added | p99 |\n| --- | --- | --- | --- | --- |");
    for (index, (write, _)) in writes.iter().enumerate() {
        let ms = |setup: usize, fraction| percentile(&samples[setup][index], fraction).as_secs_f64() * 1000.0;
        for (setup, (name, _)) in setups.iter().enumerate() {
            println!(
                "| {write} | {name} | {:.2} ms | {:.2} ms | {:.2} ms |",
                ms(setup, 0.5),
                ms(setup, 0.5) - ms(0, 0.5),
                ms(setup, 0.99)
            );
        }
    }
}
