//! No output shows a Secret's value, wherever the Secret is.

use std::{fs, process::Command};

use testkit::*;

use crate::check::in_folder;

const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

#[test]
fn no_output_shows_a_secret_in_any_hiding_place() {
    let json = r#"{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"},"data":{"a":"swordfish"}}"#;
    for input in [
        format!("{MAP}status: {{a: 1}}\n---\n# data: {{a: swordfish}}\n# kind: Secret\n"),
        format!("{MAP}status: {{a: 1}} # {json}\n"),
        format!("{SECRET}data: {{a: swordfish}}\nstatus: {{a: 1}}\nkind: ConfigMap\n"),
        format!("{MAP}data:\n  a: |\n    kind: Secret\n    data: {{a: swordfish}}\nstatus: {{a: 1}}\n"),
        format!("{MAP}data: {{a: {json:?}}}\nstatus: {{a: 1}}\n"),
        format!("{MAP}status:\n  copy: {json}\n"),
        format!("{SECRET}  annotations:\n    {LAST_APPLIED}: 'a\n      swordfish: b'\n"),
        format!("{}data: {{a: swordfish}}\nstatus: {{a: 1}}\n", SECRET.replace("Secret", r#""\x53ecret""#)),
        format!(r#"{json}{{"apiVersion":"v1","kind":"Node","metadata":{{"name":"a","uid":"b"}}}}"#),
        format!("{SECRET}data: {{a: *swordfish}}\n"),
        format!("{SECRET}data:\n  a: !swordfish!a b\n"),
        format!("{SECRET}data:\n  a: @swordfish\n"),
    ] {
        for command in ["check", "check --format=json", "check --format=sarif", "check --format=github", "fix --diff"] {
            let outcome = in_folder(&Scratch::default(), &format!("{command} -"), &input);
            let shown = format!("{}{}", outcome.output, outcome.remarks);
            assert!(!outcome.ok && !shown.contains("swordfish") && !shown.contains('@'), "{input}\n{outcome:?}");
        }
    }
}

#[test]
fn a_diff_applies_to_the_files_with_no_secret_and_harms_no_other() {
    let folder = Scratch::default();
    let secret = format!("{SECRET}  uid: b\n");
    let reader = format!("\u{feff}data: {{a: reads a Secret by secretKeyRef, b: 'kind: SecretStore'}}\n{MAP}");
    folder.write("a.yaml", reader.replace("apiVersion", "status: {a: 1}\napiVersion"));
    folder.write("b.yaml", &secret);
    let diff = in_folder(&folder, "fix --diff a.yaml b.yaml", "").failed_with("#   Secret a: remove metadata.uid\n");
    run(Command::new("git").current_dir(folder.root()).args(["apply", "-p0"]), diff.output).succeeded();
    assert_eq!(["a.yaml", "b.yaml"].map(|name| fs::read_to_string(folder.path(name)).unwrap()), [reader, secret]);
}
