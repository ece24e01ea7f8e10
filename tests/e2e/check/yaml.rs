//! `check` and `fix` see the objects that a real kubectl sees, however the YAML is written.

use serde_json::{Value, json};
use testkit::*;

use super::{check, in_folder};
use crate::audit::rows;

/// A manifest with `extra` lines before its status. Its kind has no known schema, so they may hold anything.
fn manifest(name: &str, extra: &str) -> String {
    format!("apiVersion: example.test/v1\nkind: Widget\nmetadata:\n  name: {name}\n{extra}status:\n  phase: Running\n")
}

fn read_by_kubectl(text: &str) -> Vec<Value> {
    let arguments = ["label", "--local", "--filename=-", "--output=json", "a=b"];
    let printed = run(tools::KUBECTL.command().env_clear().args(arguments), text).succeeded().output;
    serde_json::Deserializer::from_str(&printed).into_iter().map(Result::unwrap).collect()
}

/// Asserts that `check` finds the status of each object that kubectl reads, and that `fix` removes just that.
#[track_caller]
fn assert_agrees_with_kubectl(text: &str) -> String {
    let mut objects = read_by_kubectl(text);
    let mut expected = Vec::new();
    for object in &mut objects {
        if object.as_object_mut().unwrap().remove("status").is_some() {
            expected.push(format!("{} /status", testkit::text(&object["metadata"]["name"])));
        }
    }
    let found = check(text);
    assert_eq!((found.code, rows(&found, &["name", "path"])), (1, expected), "{text}\n{}", found.remarks);
    let fixed = in_folder(&Scratch::default(), "fix -", text).succeeded().output;
    assert_eq!(read_by_kubectl(&fixed), objects, "{text}");
    fixed
}

#[test]
fn splits_documents_where_kubectl_does() {
    let first = manifest("first", "");
    let second = manifest("second", "");
    let json = |yaml: &str| documents(yaml)[0].to_string();
    for text in [
        format!("{first}---# note\n{second}"),
        format!("{first}---\t\u{a0}\r\n{second}---"),
        format!("\u{feff}{first}---\n\u{feff}{second}"),
        format!("{first}---\n\u{feff}---\n{second}"),
        format!("{first}...\n%YAML 1.1\n---\n{second}... # end\n"),
        format!("{}\n{second}", json(&first)),
        format!("{}\n---\n{} # note\n", json(&first), json(&second)),
    ] {
        assert_eq!(read_by_kubectl(&text).len(), 2, "{text}");
        assert_agrees_with_kubectl(&text);
    }
}

#[test]
fn reads_what_yaml_1_2_forbids_and_kubectl_allows() {
    let extras = [
        "spec: {a: \"b\"}# note\n",
        "spec:\n  args: [-c, -, a]\n",
        "spec: [\n\ta,\n\tb\n]\n",
        "spec:\n  a: \"it\\'s\nunder-indented\"\n",
        "base: &base {a: 1}\nspec:\n  !!merge <<: *base\n",
    ];
    let manifests: Vec<_> =
        extras.iter().enumerate().map(|(index, extra)| manifest(&format!("pod-{index}"), extra)).collect();
    assert_agrees_with_kubectl(&manifests.join("---\n"));
}

#[test]
fn finds_an_object_whose_kind_comes_from_a_tagged_merge() {
    assert_agrees_with_kubectl(
        "apiVersion: v1\nkind: List\nitems:\n- &pod {apiVersion: v1, kind: Pod, metadata: {name: first}}\n\
         - !!merge <<: *pod\n  metadata: {name: second}\n  status: {phase: Running}\n",
    );
}

#[test]
fn fix_keeps_block_scalars_and_comment_lines() {
    let text = [
        manifest("kept-blank-lines", "spec:\n  a: |+\n    text\n") + "\n\n",
        manifest("deep-comment", "spec:\n  a: |\n    text\n") + "    # one\n",
        manifest("empty-block", "") + "  message: |\n# two\nspec: {}\n",
        manifest("inner-comment", "") + "  # three\n  reason: Started\n",
    ];
    let fixed = assert_agrees_with_kubectl(&text.join("---\n"));
    assert_eq!(fixed.lines().filter(|line| line.contains('#')).collect::<Vec<_>>(), ["# one", "# two", "  # three"]);
}

#[test]
fn one_run_fixes_all_that_no_anchor_shares() {
    let item = |index: usize, uid: &str| match index % 10 {
        0 => format!("- {{apiVersion: v1, kind: Pod, metadata: &m {{name: p{index}, uid: u}}, spec: {{copy: *m}}}}\n"),
        _ => format!("- {{apiVersion: v1, kind: Pod, metadata: {{name: p{index}{uid}}}}}\n"),
    };
    let list = |uid| {
        format!("apiVersion: v1\nkind: List\nitems:\n{}", (0..2000).map(|index| item(index, uid)).collect::<String>())
    };
    let fixed = in_folder(&Scratch::default(), "fix -", list(", uid: u")).succeeded();
    assert!(fixed.output == list(""), "{}", fixed.remarks.lines().last().unwrap_or_default());
}

#[test]
fn text_that_kubectl_would_drop_fails_the_run() {
    let found = check(format!("{}...\n{}", manifest("first", ""), manifest("second", "")));
    assert_eq!((found.code, &found.json()["errors"][0]["line"]), (2, &json!(8)));
}
