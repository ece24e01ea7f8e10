//! `--exclude` and baselines, with which a repository that has old findings can adopt `check`.

use super::in_folder;
use crate::render::{WITH_TYPO, places, repository, with_renderers};

#[test]
fn excluded_files_are_neither_checked_nor_fixed_nor_rendered() {
    let with_uid = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: a\n  uid: u\n";
    let folder = repository(&[
        ("shop/kustomization.yaml", "resources: []"),
        ("shop/tests/kustomization.yaml", "resources: [map.yaml]"),
        ("shop/tests/map.yaml", WITH_TYPO),
        ("shop/tests/exported.yaml", with_uid),
    ]);
    for command in ["check", "check --render", "fix"] {
        for pattern in ["shop/tests/**", "**/tests", "./shop/tests/"] {
            with_renderers(&folder, &format!("{command} --exclude {pattern} .")).succeeded();
        }
    }
    assert_eq!(std::fs::read_to_string(folder.path("shop/tests/exported.yaml")).unwrap(), with_uid);
    in_folder(&folder, "check --exclude other/** .", "").failed_with("pruned-field");
    assert_eq!(in_folder(&folder, "check --exclude [ .", "").failed_with("--exclude").code, 2);
}

#[test]
fn a_baseline_survives_moved_lines_and_items_and_lets_no_new_finding_through() {
    let pod = |containers: &str| {
        format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: web}}\nspec:\n  containers:\n{containers}")
    };
    let [old, clean, new] = ["name: old, imagee: a", "name: clean, image: a", "name: new, imagee: a"]
        .map(|item| format!("  - {{{item}}}\n"));
    for command in ["check", "check --render"] {
        let folder = repository(&[("shop/kustomization.yaml", "resources: [pod.yaml]"), ("shop/pod.yaml", &pod(&old))]);
        with_renderers(&folder, &format!("{command} --write-baseline known.json .")).succeeded();
        let against_it = || with_renderers(&folder, &format!("{command} --baseline known.json --format=json ."));
        folder.write("shop/pod.yaml", format!("# A comment\n{}", pod(&format!("{clean}{old}"))));
        against_it().succeeded();
        folder.write("shop/pod.yaml", pod(&format!("{new}{old}")));
        let found = places(&against_it());
        assert!(found.len() == 1 && found[0].starts_with("shop/pod.yaml:6 error pruned-field"), "{command}: {found:?}");
    }
}

#[test]
fn a_baseline_is_not_written_from_part_of_the_input_and_not_taken_for_empty() {
    let folder = repository(&[("map.yaml", WITH_TYPO), ("broken.yaml", "apiVersion: v1\nkind: [")]);
    assert_eq!(in_folder(&folder, "check --write-baseline known.json .", "").code, 2);
    assert_eq!(
        in_folder(&folder, "check --baseline known.json map.yaml", "").failed_with("cannot read the baseline").code,
        2
    );
}
