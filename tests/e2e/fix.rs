//! `driftgate fix`, and the recipes in `docs/manifests.md`.

mod files;
mod kustomize;
mod secrets;

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    process::Command,
};

use testkit::{objects::*, tools::Tool, *};

use crate::{check::*, env::BINARY};

#[test]
fn changes_only_the_lines_concerned_however_the_file_is_saved() {
    let (folder, (before, after)) = (Scratch::default(), drifting());
    for (before, after) in encodings(&before).into_iter().zip(encodings(&after)) {
        let path = folder.write("real.yaml", before);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        let _ = symlink(&path, folder.path("link.yaml"));
        for changed in ["Changed 1 file; 0 of 22", "Changed 0 files; 0 of 0"] {
            assert!(in_folder(&folder, "fix link.yaml", "").succeeded().remarks.contains(changed));
            assert!(fs::read(&path).unwrap() == after, "{}", String::from_utf8_lossy(&fs::read(&path).unwrap()));
        }
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
        assert!(Path::new(&folder.path("link.yaml")).is_symlink() && fs::read_dir(folder.root()).unwrap().count() == 2);
    }
}

#[test]
fn json_stays_json() {
    let as_list = |yaml: &str| list(&documents(&yaml.replace(": no #", ": false #")));
    let (before, after) = drifting();
    for text in [format!("{}", as_list(&before)), format!("{:#}", as_list(&before))] {
        assert_eq!(in_folder(&Scratch::default(), "fix -", text).succeeded().json(), as_list(&after));
    }
}

#[test]
fn a_diff_changes_nothing_and_applies() {
    let (folder, (before, after)) = (Scratch::default(), drifting());
    let path = folder.write("a.yaml", &before);
    let diff = in_folder(&folder, "fix --diff a.yaml", "");
    assert_eq!((diff.code, fs::read_to_string(&path).unwrap()), (1, before));
    run(Command::new("git").current_dir(folder.root()).args(["apply", "-p0"]), diff.output).succeeded();
    assert_eq!(fs::read_to_string(&path).unwrap(), after);
}

#[test]
fn what_cannot_be_fixed_is_kept_and_named() {
    let (folder, (before, after)) = (Scratch::default(), drifting());
    let filtered = in_folder(&folder, "fix -", format!("{before}---\n{BY_HAND}")).succeeded();
    assert!(filtered.output == format!("{after}---\n{BY_HAND}") && filtered.remarks.contains("3 of 25 findings left"));

    let broken = format!("{before}---\na: [\n");
    let filtered = in_folder(&folder, "fix -", &broken);
    assert_eq!((filtered.code, filtered.output), (2, broken.clone()));
    let shared = "apiVersion: v1\nkind: Node\nmetadata: &m\n  name: a\n  namespace: b\nspec: {copy: *m}\n";
    let paths = [("broken.yaml", broken.as_str()), ("shared.yaml", shared), ("locked.yaml", &before)]
        .map(|(name, text)| (folder.write(name, text), text));
    fs::set_permissions(&paths[2].0, fs::Permissions::from_mode(0o444)).unwrap();
    assert_eq!(in_folder(&folder, "fix shared.yaml", "").failed_with("through an anchor").code, 1);
    assert_eq!(in_folder(&folder, "fix broken.yaml", "").failed_with("broken.yaml:").code, 2);
    assert_eq!(in_folder(&folder, "fix locked.yaml", "").failed_with("read-only").code, 2);
    for (path, text) in paths {
        assert_eq!(fs::read_to_string(path).unwrap(), text);
    }
    folder.write("config.yaml", "observe: true");
    assert_eq!(in_folder(&folder, "fix --config config.yaml -", &before).output, before);
}

/// Runs the line of the manual that has `words`, beside a chart whose template is `manifest`.
fn recipe(helm: Tool, words: &[&str], manifest: &str) -> Outcome {
    let folder = Scratch::default();
    folder.write("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n");
    folder.write("chart/templates/all.yaml", manifest);
    for (name, target) in [
        ("helm", helm.path()),
        ("driftgate", BINARY.into()),
        ("examples", concat!(env!("CARGO_MANIFEST_DIR"), "/examples").into()),
    ] {
        symlink(target, folder.path(name)).unwrap();
    }
    let line = |words: &&str| {
        include_str!("../../docs/manifests.md")
            .lines()
            .find(|line| line.contains(words))
            .unwrap()
            .trim()
            .trim_start_matches("- run: ")
    };
    let script = words.iter().map(line).collect::<Vec<_>>().join("\n");
    run(
        Command::new("/bin/bash")
            .env_clear()
            .env("PATH", folder.root())
            .env("HOME", folder.root())
            .current_dir(folder.root())
            .args(["-ec", &script]),
        "",
    )
}

#[test]
fn the_recipes_work() {
    let (before, after) = drifting();
    let ci = |manifest| recipe(tools::HELM_4, &["--format github"], manifest);
    assert_eq!(ci(&before).failed_with("::error file=").code, 1);
    ci(&after).succeeded();
    ci("{{ fail \"broken chart\" }}").failed_with("broken chart");

    for (helm, words) in
        [(tools::HELM_3, &["--post-renderer-args"][..]), (tools::HELM_4, &["helm plugin install", "# Helm 4"])]
    {
        let rendered = recipe(helm, words, &before).succeeded().output;
        let manifests = &rendered[rendered.find("---").unwrap()..];
        assert!(check(manifests).succeeded().output.contains("checked 7 objects"), "{rendered}");
    }
}

#[test]
fn completions_and_pre_commit_hooks_name_real_commands() {
    let script = crate::commands::driftgate(&["completions", "bash"]).succeeded().output;
    let complete = format!(
        "{script}\nCOMP_WORDS=(driftgate explain dup); COMP_CWORD=2; _driftgate driftgate dup explain; echo \"${{COMPREPLY[@]}}\""
    );
    assert_eq!(
        run(&mut Command::new("bash"), complete).succeeded().output,
        "duplicate-sync duplicate-object duplicate-key\n"
    );

    let folder = Scratch::default();
    folder.write("values.yaml", "replicas: 2");
    folder.write("a.yaml", drifting().0);
    let hooks = documents(include_str!("../../.pre-commit-hooks.yaml"));
    let codes = items(&hooks[0]).iter().cycle().take(3).map(|hook| {
        in_folder(&folder, &format!("{} a.yaml values.yaml", text(&hook["entry"]).trim_start_matches("driftgate ")), "")
            .code
    });
    assert_eq!(codes.collect::<Vec<_>>(), [1, 0, 0]);
}
