//! What a hold must do under any tool. Real Argo CD and Flux run this, and so do plain requests with their field managers.

use std::process::Command;

use serde_json::{Value, json};

use crate::{
    Api, Cluster, Driftgate, Outcome, documents,
    gitops::{clean_crd, event_saying},
    guard, items, merged,
    objects::{annotated, config_map, object, workload},
    pki::from_base64,
    run, text, tools, wait_for, wait_until,
};

/// The group in `examples/values-strict.yaml`.
pub const ON_CALL: &str = "break-glass";
const CHANGED: &str = "declared-field-changed";
const PASSWORDS: [&str; 2] = ["password-from-git", "password-by-hand"];

/// A person who may start holds.
pub struct OnCall<'a> {
    cluster: &'a Cluster,
    binary: &'a str,
    kubeconfig: String,
    pub api: Api,
}

impl<'a> OnCall<'a> {
    pub fn new(cluster: &'a Cluster, binary: &'a str, namespace: &str) -> Self {
        let mut config = documents(&std::fs::read_to_string(&cluster.kubeconfig).expect("a kubeconfig")).remove(0);
        let user = &mut config["users"][0]["user"];
        *user = merged(user, json!({"as": "ada", "as-groups": ["system:masters", ON_CALL]}));
        config["contexts"][0]["context"]["namespace"] = namespace.into();
        let kubeconfig = cluster.scratch.write(&format!("on-call-{namespace}"), config.to_string());
        Self { cluster, binary, kubeconfig, api: cluster.api.user("ada").group(ON_CALL).manager("kubectl-patch") }
    }

    pub fn kubectl(&self, arguments: &str) -> Outcome {
        run(self.cluster.client(tools::KUBECTL).env("KUBECONFIG", &self.kubeconfig).args(arguments.split(' ')), "")
    }

    pub fn driftgate(&self, arguments: &str) -> Outcome {
        run(Command::new(self.binary).env_clear().env("KUBECONFIG", &self.kubeconfig).args(arguments.split(' ')), "")
    }

    /// Carries out the command in a message.
    #[track_caller]
    pub fn follow(&self, message: &str) -> Outcome {
        self.kubectl(guard::command_in(message).trim_start_matches("kubectl ")).succeeded()
    }

    /// Waits for an entry of the history that has all the fields of `wanted`.
    #[track_caller]
    pub fn finds_in_history(&self, wanted: Value) -> Value {
        wait_for(&format!("{wanted} in the history"), || {
            let history = self.driftgate("history --format=json").succeeded().json();
            items(&history["entries"]).iter().find(|entry| merged(entry, wanted.clone()) == **entry).cloned()
        })
    }
}

/// One app, under `examples/values-strict.yaml`, whose tool corrects drift.
pub struct HeldApp<'a> {
    pub cluster: &'a Cluster,
    pub driftgate: &'a Driftgate,
    pub binary: &'a str,
    /// Its namespace has the same name.
    pub name: &'a str,
    /// Makes these all of the app's manifests, and returns once the tool has applied them.
    pub deploy: &'a dyn Fn(&[Value]),
    /// Returns once the tool has looked for drift again, and has tried to correct any.
    pub heal: &'a dyn Fn(),
    /// Whether the tool sends only what has changed, as Helm does client-side.
    pub only_patches: bool,
}

pub fn annotations_of_holds(live: &Value) -> Vec<&str> {
    let keys = live["metadata"]["annotations"].as_object().into_iter().flat_map(|annotations| annotations.keys());
    keys.map(String::as_str).filter(|key| key.starts_with("driftgate.io/h")).collect()
}

impl HeldApp<'_> {
    /// `round` goes into a field of each object that nobody holds.
    fn manifests(&self, round: u32, image: &str, password: &str) -> [Value; 3] {
        let main = json!({"name": "main", "image": image, "env": [{"name": "ROUND", "value": round.to_string()}]});
        let spec = json!({"replicas": 1, "paused": true, "template": {"spec": {"containers": [main]}}});
        let data = json!({"stringData": {"password": password, "round": round.to_string()}});
        let parts = json!([{"name": "front", "size": 1}, {"name": "back", "size": round}]);
        [
            merged(&workload("Deployment", self.name, "web"), json!({"spec": spec})),
            merged(&object("v1", "Secret", self.name, "login"), data),
            merged(
                &object(&format!("{}.example.test/v1", self.name), "Widget", self.name, "one"),
                json!({"spec": {"parts": parts}}),
            ),
        ]
    }

    fn state(&self) -> Value {
        let [web, login, widget] = self.manifests(0, "", "").map(|manifest| self.cluster.api.get(&manifest));
        let main = &web["spec"]["template"]["spec"]["containers"][0];
        let variable =
            |name: &str| items(&main["env"]).iter().find(|it| it["name"] == name).map(|it| it["value"].clone());
        let [password, round] = ["password", "round"].map(|key| from_base64(text(&login["data"][key])));
        json!({
            "image": main["image"], "debug": variable("DEBUG"), "replicas": web["spec"]["replicas"],
            "password": password, "size": widget["spec"]["parts"][0]["size"],
            "rounds": [variable("ROUND"), round, widget["spec"]["parts"][1]["size"].to_string()],
        })
    }

    /// A Deployment's status changes its `resourceVersion` too.
    fn versions(&self) -> [Value; 3] {
        let [web, login, widget] =
            self.manifests(0, "", "").map(|manifest| self.cluster.api.get(&manifest)["metadata"].take());
        [web["generation"].clone(), login["resourceVersion"].clone(), widget["resourceVersion"].clone()]
    }

    fn heals_to(&self, wanted: &Value) {
        wait_until(&wanted.to_string(), || {
            (self.heal)();
            self.state() == *wanted
        });
    }

    pub fn a_hold_outlasts_the_tool_and_ends_in_each_way(&self) {
        let (cluster, on_call) = (self.cluster, OnCall::new(self.cluster, self.binary, self.name));
        cluster.define(&clean_crd(self.name));
        let first @ [web, login, widget] = &self.manifests(1, "example.test/main:1", PASSWORDS[0]);
        (self.deploy)(first);
        let from_git = self.state();

        let set_image = "set image deployment/web main=example.test/hotfix";
        let refusal = wait_for("driftgate to know the app", || {
            Some(on_call.kubectl(&format!("{set_image} --dry-run=server"))).filter(|outcome| !outcome.ok)
        });
        on_call.follow(&refusal.denied_by(CHANGED).remarks);
        for command in [set_image, "set env deployment/web DEBUG=on"] {
            assert!(on_call.kubectl(command).admitted().remarks.contains("is held by ada until"));
        }
        on_call.kubectl("scale deployment/web --replicas=3").succeeded();
        on_call.driftgate("hold secret/login --for 1h --reason rotated").succeeded();
        on_call.api.patch(login, json!({"stringData": {"password": PASSWORDS[1]}})).admitted();
        let resize = json!([{"op": "replace", "path": "/spec/parts/0/size", "value": 9}]);
        on_call.api.patch(widget, annotated(&json!({}), "driftgate.io/hold", "30m")).admitted();
        // The API server tries a patch on its cached object first, and keeps the warnings of that attempt too.
        wait_until("the API server's cache", || {
            !annotations_of_holds(&cluster.api.with("resourceVersion=0").get(widget)).is_empty()
        });
        on_call.api.patch_as(widget, "json-patch", resize).admitted();
        let hotfix =
            json!({"image": "example.test/hotfix", "debug": "on", "replicas": 3, "password": PASSWORDS[1], "size": 9});
        let mut wanted = merged(&from_git, hotfix);

        (self.heal)();
        let versions = self.versions();
        for _ in 0..2 {
            (self.heal)();
            assert_eq!((self.state(), self.versions()), (wanted.clone(), versions.clone()));
        }
        let listed = on_call.driftgate(&format!("hold --list -n {} --format=json", self.name)).succeeded().json();
        let summary = |hold: &Value| ["kind", "user", "reason"].map(|field| text(&hold[field])).join(" ");
        let mut listed: Vec<_> = items(&listed["holds"]).iter().map(summary).collect();
        listed.sort();
        assert_eq!(listed, ["Deployment ada ", "Secret ada rotated", "Widget ada "]);
        event_saying(cluster, self.name, "Secret/login", "(rotated)");
        let record = cluster.api.get(login)["metadata"]["annotations"]["driftgate.io/held"].to_string();

        (self.deploy)(&self.manifests(2, "example.test/main:1", PASSWORDS[0]));
        wanted["rounds"] = json!(["2", "2", "2"]);
        assert_eq!(self.state(), wanted, "after an unrelated commit");

        // The real fix has another image, and the very password that was set by hand.
        (self.deploy)(&self.manifests(3, "example.test/main:2", PASSWORDS[1]));
        (wanted["rounds"], wanted["image"]) = (json!(["3", "3", "3"]), json!("example.test/main:2"));
        assert_eq!(self.state(), wanted, "after the real fix");
        assert_eq!(annotations_of_holds(&cluster.api.get(login)).is_empty(), !self.only_patches);

        on_call.driftgate("hold deploy/web --release").succeeded();
        (wanted["debug"], wanted["replicas"]) = (Value::Null, json!(1));
        self.heals_to(&wanted);

        on_call.api.patch(widget, annotated(&json!({}), "driftgate.io/hold", "3s")).admitted();
        wanted["size"] = json!(1);
        self.heals_to(&wanted);
        for manifest in [web, widget] {
            assert_eq!(annotations_of_holds(&cluster.api.get(manifest)), [""; 0], "{manifest}");
        }

        on_call.finds_in_history(json!({"namespace": self.name, "name": "login", "outcome": "held", "user": "ada", "paths": ["data.password"]}));
        let events = cluster.api.read(&format!("/api/v1/namespaces/{}/events", self.name)).output;
        let told = [
            record,
            events,
            self.driftgate.process.log(),
            self.driftgate.metrics().0,
            on_call.driftgate("history").output,
        ]
        .concat();
        for value in PASSWORDS.into_iter().chain(["cGFzc3dvcmQt"]) {
            assert!(!told.contains(value), "{value} was shown");
        }
    }

    /// People change a field first, and read of holds afterwards. This needs a tool that does not heal by itself at once.
    pub fn a_hold_keeps_an_edit_that_came_first_and_lets_git_drop_it(&self) {
        let on_call = OnCall::new(self.cluster, self.binary, self.name);
        let settings = merged(&config_map(self.name, "settings"), json!({"data": {"mode": "from-git"}}));
        (self.deploy)(std::slice::from_ref(&settings));
        let edit = annotated(&json!({"data": {"mode": "by-hand"}}), "driftgate.io/ignore", CHANGED);
        on_call.api.patch(&settings, edit).warned_by(CHANGED);
        assert!(on_call.driftgate("hold cm/settings --for 1h").succeeded().output.contains("That keeps data.mode"));
        (self.heal)();
        assert_eq!(self.cluster.api.get(&settings)["data"]["mode"], "by-hand");

        (self.deploy)(&[config_map(self.name, "settings")]);
        let live = self.cluster.api.get(&settings);
        assert_eq!((&live["data"], annotations_of_holds(&live)), (&json!({"key": "value"}), Vec::new()));
    }
}
