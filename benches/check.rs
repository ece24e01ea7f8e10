//! `driftgate check` beside `kustomize build`, on 5,000 manifests, and alone on ten times as many.

use std::process::Command;

use serde_json::json;
use testkit::{measure::*, objects::*, *};

/// A folder of `count` manifests in files of fifty. One in ten has a finding.
fn folder(count: usize) -> Scratch {
    let manifest = |index: usize| {
        let name = format!("object-{index}");
        let object = match index % 10 {
            0 => with_status(&workload("Deployment", "shop", &name), json!({"replicas": 1})),
            1..4 => workload("Deployment", "shop", &name),
            4..7 => merged(
                &object("v1", "Service", "shop", &name),
                json!({"spec": {"selector": {"app": name}, "ports": [{"port": 80}]}}),
            ),
            _ => merged(&config_map("shop", &name), json!({"data": {"settings": "a line of settings\n".repeat(20)}})),
        };
        format!("---\n{}", serde_saphyr::to_string(&labelled(&object, INSTANCE, "shop")).expect("YAML"))
    };
    let (folder, names) = (Scratch::default(), (0..count / 50).map(|file| format!("{file}.yaml")).collect::<Vec<_>>());
    for (file, name) in names.iter().enumerate() {
        folder.write(name, (file * 50..(file + 1) * 50).map(manifest).collect::<String>());
    }
    folder.write("kustomization.yaml", json!({"resources": names}).to_string());
    folder
}

fn main() {
    if !is_selected("check") {
        return;
    }
    let (small, large) = (folder(5_000), folder(50_000));
    let command = |mut command: Command, verb, folder: &Scratch| {
        command.arg(verb).arg(folder.root());
        command
    };
    let check = |folder| command(Command::new(env!("CARGO_BIN_EXE_driftgate")), "check", folder);
    assert!(run(&mut check(&small), "").output.contains("checked 5000 objects in 100 files\n500 findings"));
    compare_commands(
        "Manifests",
        &mut [
            ("`kustomize build`, 5,000", command(tools::KUSTOMIZE.command(), "build", &small), 0),
            ("`driftgate check`, 5,000", check(&small), 1),
            ("`driftgate check`, 50,000", check(&large), 1),
        ],
    );
}
