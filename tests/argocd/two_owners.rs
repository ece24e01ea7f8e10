//! Two apps that declare the same disk.

use serde_json::json;
use testkit::{gitops::*, objects::*, *};

use crate::argo::*;

#[test]
fn following_the_cure_loses_no_disk() {
    let argo = Argo::start("annotation", json!({}));
    let (driftgate, _release) = argo.protect(json!({}));
    for (name, taker_keeps_it) in [("kept", true), ("returned", false)] {
        let disk = [claim(name, "data")];
        let first = argo.app(name, &disk, json!({}));
        let taker = argo.app(&format!("{name}-taker"), &disk, json!({}));
        first.sync().succeeded();
        let before = uids(&argo, &disk);
        taker.sync().succeeded();
        let findings = findings(&argo, &driftgate, name);
        let finding = findings.iter().find(|finding| finding["rule"] == "two-owners").expect("a two-owners finding");
        let message = text(&finding["message"]);
        println!("{message}");

        let (keeper, leaver) = if taker_keeps_it { (&taker, &first) } else { (&first, &taker) };
        // Add the guard only if the message names it.
        if message.contains("Prune=false") {
            for app in [keeper, leaver] {
                app.commit(&[annotated(&disk[0], "argocd.argoproj.io/sync-options", "Prune=false")]);
                app.sync().succeeded();
            }
        }
        leaver.commit(&[config_map(name, "other")]);
        leaver.sync().succeeded();
        assert_eq!(uids(&argo, &disk), before);
        keeper.sync().succeeded();
        keeper.becomes("Synced");
        leaver.becomes("Synced");
        assert_eq!(uids(&argo, &disk), before);
    }
}
