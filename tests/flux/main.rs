//! `make test-flux`: driftgate beside real Flux controllers. `docs/flux.md` tabulates what these tests show.

mod app;
mod autoscaling;
mod certificates;
mod charts;
mod data;
mod example;
mod first_install;
mod flux;
mod guard;
mod helm_releases;
mod holds;
mod kustomizations;
mod merges;
mod outage;
#[path = "../rendering/mod.rs"]
mod rendering;
mod renderings;
mod scenarios;
mod two_owners;
mod unseen;
mod why;

/// Runs first and alone, while there still is a network to install from.
#[test]
fn prerequisites() {
    use testkit::tools::*;
    for program in [ETCD, API_SERVER, CONTROLLER_MANAGER, KUBECTL, HELM_3, HELM_4, KUSTOMIZE].map(Tool::path) {
        assert!(program.is_file());
    }
    for controller in flux::CONTROLLERS {
        assert!(flux::binary(controller).is_file());
    }
    assert!(flux::crds().exists() && on_path("git").is_some());
}
