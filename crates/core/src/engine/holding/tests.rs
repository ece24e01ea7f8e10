//! The cases that need no API server. `tests/kit/src/holds.rs` has those that the real tools run.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    engine::{
        Config, Engine, Reviewed,
        testing::{RuleCase, applied, merged, object},
    },
    gitops::{
        holds::{HOLD, HoldKey, HoldRecord, RECORD},
        writer::Writer,
    },
    model::moment::Moment,
};

/// An object that Argo CD applies client-side.
struct Stored {
    live: Value,
    config: &'static str,
    seconds: u64,
}

fn manifest(spec: &Value) -> Value {
    object("example.test/v1", "Widget", json!({"spec": spec}))
}

impl Stored {
    fn new(spec: &Value) -> Self {
        let entry = json!({"manager": "argocd-controller", "operation": "Update", "fieldsV1": {"f:spec": {}}});
        let live = merged(&manifest(spec), json!({"metadata": {"uid": "1", "managedFields": [entry]}}));
        Self { live: applied(&manifest(spec), &live), config: "holds: {groups: ['*']}", seconds: 0 }
    }

    fn held(spec: &Value) -> Self {
        let mut stored = Self::new(spec);
        stored.edit(json!({"metadata": {"annotations": {HOLD: "1h"}}}));
        stored
    }

    fn write(&mut self, writer: Writer, field_manager: &'static str, mut sent: Value) -> Reviewed {
        let engine = Engine::new(Config::parse(self.config).unwrap());
        engine.facts.hold_keys.set(Default::default(), HoldKey::new(&[7; 32]));
        let case = RuleCase { user: "ada", field_manager, engine, ..RuleCase::update(writer, &self.live, &sent) };
        let now = Moment::default().plus(Duration::from_secs(self.seconds));
        let reviewed = case.with_subject(|subject| case.engine.review(subject, now).unwrap());
        json_patch::patch(&mut sent, &reviewed.patch).unwrap();
        if !reviewed.is_refused() {
            self.live = sent;
        }
        reviewed
    }

    fn edit(&mut self, patch: Value) -> Reviewed {
        self.write(Writer::Other, "kubectl-edit", merged(&self.live, patch))
    }

    /// Returns the stored `spec`.
    fn sync(&mut self, spec: &Value) -> Value {
        let mut sent = applied(&manifest(spec), &self.live);
        sent["spec"] = spec.clone();
        self.write(Writer::Applier, "argocd-controller", sent);
        self.live["spec"].clone()
    }

    fn annotation(&self, key: &str) -> &Value {
        &self.live["metadata"]["annotations"][key]
    }
}

#[test]
fn an_item_is_held_by_its_key_and_keeps_its_place() {
    let items = |names: &str| json!({"env": names.chars().map(|name| json!({"name": name})).collect::<Value>()});
    let mut stored = Stored::held(&items("abc"));
    stored.edit(json!({"spec": items("xac")}));
    assert_eq!(stored.sync(&items("abc")), items("xac"));
    assert_eq!(stored.sync(&items("abcd")), items("xacd"));
}

#[test]
fn what_git_removes_is_not_brought_back_for_a_held_part_of_it() {
    let mut stored = Stored::held(&json!({"probe": {"path": "/"}}));
    stored.edit(json!({"spec": {"probe": {"delay": 30}}}));
    assert_eq!(stored.sync(&json!({"other": 1})), json!({"other": 1}));
    assert!(stored.annotation(RECORD).is_null());
}

#[test]
fn a_field_that_took_anothers_place_ends_with_it() {
    let mut stored = Stored::held(&json!({"probe": {"httpGet": "/old"}, "size": 1}));
    stored.edit(json!({"spec": {"probe": {"httpGet": null, "exec": "true"}, "size": 2}}));
    assert_eq!(
        stored.sync(&json!({"probe": {"httpGet": "/new"}, "size": 1})),
        json!({"probe": {"httpGet": "/new"}, "size": 2})
    );
}

#[test]
fn a_second_edit_is_kept_and_one_that_the_webhook_missed_is_not() {
    let git = json!({"first": 1, "second": 1});
    let mut stored = Stored::held(&git);
    stored.edit(json!({"spec": {"first": 2, "second": 2}}));
    stored.edit(json!({"spec": {"first": 3}}));
    stored.live["spec"]["second"] = json!(9);
    assert_eq!(stored.sync(&git), json!({"first": 3, "second": 1}));
}

#[test]
fn an_edit_between_argo_cds_read_and_its_patch_stays_held() {
    let git = json!({"changed": 1, "removed": 1, "earlier": 1});
    let mut stored = Stored::held(&git);
    stored.edit(json!({"spec": {"earlier": 2}}));
    stored.edit(json!({"spec": {"changed": 2, "removed": null}}));
    // Argo CD has read the object between the two edits, so its patch undoes only the first.
    let patched = merged(&stored.live, json!({"spec": {"earlier": 1}}));
    stored.write(Writer::Applier, "argocd-controller", patched);
    assert_eq!(stored.sync(&git), json!({"changed": 2, "earlier": 2}));

    stored.sync(&json!({"changed": 2, "earlier": 2}));
    assert!(stored.annotation(RECORD).is_null());
}

#[test]
fn it_ends_at_its_second_and_leaves_nothing() {
    let git = json!({"size": 1});
    let (untouched, mut stored) = (Stored::new(&git).live, Stored::held(&git));
    stored.edit(json!({"spec": {"size": 2}, "metadata": {"labels": {"added": "1"}}}));
    stored.seconds = 3599;
    assert_eq!(stored.sync(&git)["size"], 2);
    stored.seconds = 3600;
    stored.sync(&git);
    assert_eq!(stored.live, untouched);
}

#[test]
fn a_guard_that_is_added_under_a_hold_outlasts_it() {
    let (git, guard) = (json!({}), "argocd.argoproj.io/sync-options");
    let mut stored = Stored::held(&git);
    stored.edit(json!({"metadata": {"annotations": {guard: "Prune=false"}}}));
    stored.seconds = 3600;
    stored.sync(&git);
    assert_eq!(stored.annotation(guard), "Prune=false");
}

#[test]
fn a_copy_on_another_object_keeps_nothing() {
    let git = json!({"size": 1});
    let mut stored = Stored::held(&git);
    stored.edit(json!({"spec": {"size": 2}}));
    stored.live["metadata"]["uid"] = json!("2");
    assert_eq!(stored.sync(&git), git);
}

#[test]
fn a_write_of_too_many_fields_is_said_not_to_be_kept() {
    let mut stored = Stored::held(&json!({}));
    let reviewed = stored.edit(json!({"spec": (0..101).map(|number| (number.to_string(), 1)).collect::<Value>()}));
    assert!(!reviewed.hold.keeps_the_write && reviewed.hold.warnings[0].contains("at most 100 fields"));
}

#[test]
fn where_holds_are_off_a_request_gets_a_warning_and_no_patch() {
    for config in ["", "{observe: true, holds: {groups: ['*']}}"] {
        let reviewed =
            Stored { config, ..Stored::new(&json!({})) }.edit(json!({"metadata": {"annotations": {HOLD: "1h"}}}));
        assert!(
            reviewed.patch.is_empty() && !reviewed.is_refused() && reviewed.hold.warnings[0].contains("holds are off")
        );
    }
}

#[test]
fn a_record_of_the_first_format_is_still_in_force() {
    let git = json!({"size": 1});
    let mut stored = Stored::new(&git);
    stored.live = merged(
        &stored.live,
        json!({"spec": {"size": 2}, "metadata": {"annotations": {HOLD: "1970-01-01T01:00:00Z", RECORD: FIRST_FORMAT}}}),
    );
    assert!(HoldRecord::of(&stored.live, "1").is_some());
    assert_eq!(stored.sync(&git)["size"], 2);
}

const FIRST_FORMAT: &str = r#"{"version":1,"uid":"1","terms":{"user":"ada","reason":"","until":"1970-01-01T01:00:00Z"},"fields":[{"path":["spec","size"],"origin":"git","atomic":true,"git":"-tV_vT5_9r-Ro02vbJh6UA","held":"wE8PwijjfFbOtLJ2hNGaHg"}],"signature":"oIie3f9wA0nrRb_DtHkKTA"}"#;
