//! A real Argo CD on the test control plane: application controller, repo server, Redis and a Git repository.

use std::{
    env,
    net::{Ipv4Addr, TcpListener, TcpStream},
    ops::Deref,
    path::{Path, PathBuf},
    process::Command,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use testkit::{git::Repository, gitops::grant_everything, objects::*, *};

pub const BINARY: &str = env!("CARGO_BIN_EXE_driftgate");
pub const IN_CLUSTER: &str = "https://kubernetes.default.svc";
pub const REFRESH: &str = "argocd.argoproj.io/refresh";
const CONTROLLER: &str = "argocd-application-controller";

pub fn binary() -> PathBuf {
    let path = env::var_os("ARGOCD_BIN").expect("set ARGOCD_BIN to the path of an `argocd` binary");
    std::fs::canonicalize(&path).unwrap_or_else(|error| panic!("ARGOCD_BIN={}: {error}", path.display()))
}

pub struct Argo {
    pub controllers: Vec<Process>,
    _services: [Process; 2],
    ip: Ipv4Addr,
    pub repository: Repository,
    home: Scratch,
    cluster: Cluster,
}

impl Deref for Argo {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl Argo {
    /// `settings` is the rest of `argocd-cm`.
    pub fn start(tracking_method: &str, settings: Value) -> Self {
        // Calico's manifests have privileged containers.
        let cluster =
            Cluster::start_with(tools::API_SERVER, &["--allow-privileged", Cluster::WATCH_CACHE]).with_controllers();
        let home = Scratch::default();
        let ip = loopback_address();
        argocd_crds().iter().chain(&generator_crds()).for_each(|crd| cluster.define(crd));
        cluster.namespace("argocd");
        grant_everything(&cluster, "argocd", CONTROLLER);
        let any = json!({"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}], "clusterResourceWhitelist": [{"group": "*", "kind": "*"}]});
        for (object, content) in [
            (
                object("v1", "ConfigMap", "argocd", "argocd-cm"),
                json!({"data": merged(&json!({"application.resourceTrackingMethod": tracking_method}), settings)}),
            ),
            (
                object("v1", "Secret", "argocd", "argocd-secret"),
                json!({"stringData": {"server.secretkey": "for-tests-only"}}),
            ),
            (project(), json!({"spec": any})),
        ] {
            cluster.api.create(&labelled(&merged(&object, content), "app.kubernetes.io/part-of", "argocd")).succeeded();
        }

        // Argo CD picks its role, and its name in managedFields, from the name that it is called by.
        for (name, target) in [
            (CONTROLLER, binary()),
            ("argocd-repo-server", binary()),
            ("argocd-server", binary()),
            ("helm", tools::HELM_3.path()),
            ("kustomize", tools::KUSTOMIZE.path()),
        ] {
            std::os::unix::fs::symlink(target, home.path(name)).unwrap();
        }
        // Argo CD's image has this script. For an unsigned commit it prints nothing.
        std::os::unix::fs::symlink("/bin/true", home.path("git-verify-wrapper.sh")).unwrap();
        let mut redis = tools::REDIS.command();
        redis.current_dir(home.root()).args(["--bind", &ip.to_string(), "--port", "26379", "--save", ""]);
        let mut repo_server = program(&home, "argocd-repo-server", ip);
        repo_server
            .args([format!("--address={ip}"), format!("--metrics-address={ip}")])
            .args(["--port=28081", "--metrics-port=0"]);
        let services =
            [(redis, 26379, "redis.log"), (repo_server, 28081, "repo-server.log")].map(|(mut command, port, log)| {
                let mut process = Process::spawn(&mut command, home.path(log));
                process.wait_until(log, || TcpStream::connect((ip, port)).is_ok());
                process
            });
        let repository = Repository::init(home.path("repo"));
        let mut argo = Self { controllers: Vec::new(), _services: services, ip, repository, home, cluster };
        argo.add_controller(1, 0);
        argo
    }

    /// Starts a controller that believes itself to be shard `shard` of `shards`.
    pub fn add_controller(&mut self, shards: u32, shard: u32) {
        self.add_controller_with(shards, shard, &[]);
    }

    /// Replaces the controller with one whose pauses between two attempts to heal do not grow to minutes.
    pub fn heal_without_backoff(&mut self) {
        self.controllers.clear();
        self.add_controller_with(1, 0, &["--self-heal-backoff-cap-seconds=3"]);
    }

    fn add_controller_with(&mut self, shards: u32, shard: u32, flags: &[&str]) {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let kubeconfig = self.kubeconfig_for("argocd", &self.token("argocd", CONTROLLER), "argocd");
        let mut command = program(&self.home, CONTROLLER, self.ip);
        command
            .env("KUBECONFIG", kubeconfig)
            // Reaches the in-cluster destination through that kubeconfig.
            .env("ARGOCD_FAKE_IN_CLUSTER", "true")
            .env("ARGOCD_CONTROLLER_REPLICAS", shards.to_string())
            .env("ARGOCD_CONTROLLER_SHARD", shard.to_string())
            .args([format!("--repo-server={}:28081", self.ip), format!("--commit-server={}:28086", self.ip)])
            .arg("--metrics-port=0")
            // With jitter, a periodic refresh stays queued for up to a minute, and runs even if the app is suspended by then.
            .arg("--app-resync-jitter=0")
            .args(flags);
        let log = self.home.path(&format!("controller-{}.log", STARTED.fetch_add(1, Relaxed)));
        let mut process = Process::spawn(&mut command, &log);
        process.wait_until("the controller", || std::fs::read_to_string(&log).unwrap().contains("informer synced"));
        self.controllers.push(process);
    }

    /// Starts the ApplicationSet controller.
    pub fn add_set_controller(&mut self) {
        let status = json!({"subresources": {"status": {}}});
        self.define(&crd("argoproj.io/v1alpha1", "ApplicationSet", "Namespaced", status));
        let mut command = Command::new(binary());
        command
            .env_clear()
            .env("HOME", self.home.root())
            .env("ARGOCD_BINARY_NAME", "argocd-applicationset-controller")
            .env("KUBECONFIG", self.kubeconfig_for("sets", &self.token("argocd", CONTROLLER), "argocd"))
            .env("ARGOCD_FAKE_IN_CLUSTER", "true")
            .args([format!("--argocd-repo-server={}:28081", self.ip), format!("--webhook-addr={}:27000", self.ip)])
            .args(["--metrics-addr=0", "--probe-addr=0"]);
        let log = self.home.path("sets.log");
        let mut process = Process::spawn(&mut command, &log);
        process.wait_until("the controller", || std::fs::read_to_string(&log).unwrap().contains("Starting workers"));
        self.controllers.push(process);
    }

    /// Starts the API server, and logs in with the `argocd` command.
    pub fn serve_api(&self) -> ApiServer {
        self.define(&crd("argoproj.io/v1alpha1", "ApplicationSet", "Namespaced", json!({})));
        // Its REST gateway calls its own gRPC port on `localhost`, so it cannot have an address of its own.
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap();
        let authority = pki::Authority::default();
        let pair = authority.issue(address.ip());
        let tls = json!({"stringData": {"tls.crt": pair.cert, "tls.key": pair.key}});
        self.api.create(&merged(&object("v1", "Secret", "argocd", "argocd-server-tls"), tls)).succeeded();
        let mut command = program(&self.home, "argocd-server", self.ip);
        command
            .env("KUBECONFIG", self.kubeconfig_for("argocd-server", &self.token("argocd", CONTROLLER), "argocd"))
            .env("ARGOCD_FAKE_IN_CLUSTER", "true")
            .args([
                format!("--address={}", address.ip()),
                format!("--metrics-address={}", self.ip),
                format!("--repo-server={}:28081", self.ip),
            ])
            .args([&format!("--port={}", address.port()), "--metrics-port=0"]);
        let mut process = Process::spawn(&mut command, self.home.path("server.log"));
        let config_dir = self.home.path("login");
        process.wait_until("a login", || {
            let Some(secret) = self.api.find(&object("v1", "Secret", "argocd", "argocd-initial-admin-secret")) else {
                return false;
            };
            let mut login = Command::new(binary());
            login.env_clear().env("HOME", self.home.root()).env("ARGOCD_CONFIG_DIR", &config_dir);
            login.args([
                "login",
                &address.to_string(),
                "--insecure",
                "--skip-test-tls",
                "--username=admin",
                "--password",
            ]);
            run(login.arg(pki::from_base64(text(&secret["data"]["password"]))), "").ok
        });
        let login = documents(&std::fs::read_to_string(format!("{config_dir}/config")).unwrap()).remove(0);
        let token = text(&login["users"][0]["auth-token"]).to_owned();
        ApiServer { _process: process, config_dir, address: address.to_string(), token, ca: authority.pem() }
    }

    /// Installs driftgate, failing closed so that no call can go missing.
    pub fn protect(&self, values: Value) -> (Driftgate, Release) {
        let (pod, release) = gitops::protect(self, BINARY, values);
        wait_until("driftgate to know the apps", || {
            pod.metrics().sum("driftgate_watch_synced", &[("watch", "argocd-applications")]) > 0.0
        });
        (pod, release)
    }

    pub fn configure(&self, settings: Value) {
        self.api.patch(&object("v1", "ConfigMap", "argocd", "argocd-cm"), json!({"data": settings})).succeeded();
    }

    /// An app with a folder and a namespace of its own name. `extra` is merged into the Application.
    pub fn app(&self, name: &str, manifests: &[Value], extra: Value) -> App<'_> {
        let app = self.child_app(name, extra);
        app.commit(manifests);
        self.submit("apply", &app.object).succeeded();
        app
    }

    /// Like [`Self::app`], but leaves it to a parent app to create the Application.
    pub fn child_app(&self, name: &str, extra: Value) -> App<'_> {
        let spec = json!({
            "project": "default",
            "source": {"repoURL": format!("file://{}", self.home.path("repo")), "path": name, "targetRevision": "main"},
            "destination": {"server": IN_CLUSTER, "namespace": self.namespace(name)},
        });
        let object = merged(&merged(&application("argocd", name, &[]), json!({"spec": spec})), extra);
        App { argo: self, object, name: name.to_owned() }
    }
}

pub struct ApiServer {
    _process: Process,
    /// Where `argocd login` has left its config file.
    config_dir: String,
    pub address: String,
    pub token: String,
    pub ca: String,
}

impl ApiServer {
    /// The two sides of the diff that Argo CD shows for each object: what a sync would give, and the live object.
    pub fn diffs(&self, app: &str) -> Vec<[Value; 2]> {
        let sides =
            |item: &Value| ["predictedLiveState", "normalizedLiveState"].map(|side| text(&item[side]).parse().unwrap());
        self.managed_resources(app).iter().map(sides).collect()
    }

    /// What Argo CD has rendered for an app, without its hooks.
    pub fn targets(&self, app: &str) -> Vec<Value> {
        self.managed_resources(app).iter().map(|item| text(&item["targetState"]).parse().unwrap()).collect()
    }

    fn managed_resources(&self, app: &str) -> Vec<Value> {
        let url = format!("https://{}/api/v1/applications/{app}/managed-resources", self.address);
        let authorization = format!("Bearer {}", self.token);
        let answer =
            http::Client::new(Some(&self.ca), None).send("GET", &url, &[("authorization", &authorization)], b"");
        items(&answer.succeeded().json()["items"]).to_vec()
    }

    /// The `argocd` command, logged in.
    pub fn argocd(&self, arguments: &[&str]) -> Outcome {
        let mut command = Command::new(binary());
        command.env_clear().env("HOME", &self.config_dir);
        run(command.env("ARGOCD_CONFIG_DIR", &self.config_dir).args(arguments), "")
    }

    /// `driftgate why`, with that login.
    pub fn why(&self, cluster: &Cluster) -> Command {
        let mut command = why::command(cluster, BINARY);
        command.env("ARGOCD_CONFIG_DIR", &self.config_dir);
        command
    }
}

pub fn project() -> Value {
    object("argoproj.io/v1alpha1", "AppProject", "argocd", "default")
}

fn program(home: &Scratch, name: &str, ip: Ipv4Addr) -> Command {
    let git = tools::on_path("git").expect("git on PATH");
    let path = env::join_paths([home.root(), git.parent().unwrap(), Path::new("/bin")]).unwrap();
    let mut command = Command::new(home.path(name));
    command.env_clear().current_dir(home.root()).env("PATH", path).env("HOME", home.root()).env("TMPDIR", home.root());
    command.env("ARGOCD_GPG_ENABLED", "false").env("ARGOCD_ASK_PASS_SOCK", home.path("askpass.sock"));
    command.arg(format!("--redis={ip}:26379"));
    command
}

pub struct App<'a> {
    argo: &'a Argo,
    pub object: Value,
    pub name: String,
}

impl App<'_> {
    pub fn commit(&self, manifests: &[Value]) {
        if !manifests.is_empty() {
            self.argo.repository.write_manifests(&format!("{}/all.yaml", self.name), manifests);
        }
        self.argo.repository.commit();
    }

    pub fn live(&self) -> Value {
        self.argo.api.get(&self.object)
    }

    pub fn patch(&self, patch: Value) {
        self.argo.api.patch(&self.object, patch).succeeded();
    }

    /// A sync with pruning and the app's options, with `extra` merged in.
    pub fn operation(&self, extra: Value) -> Value {
        let sync = json!({"prune": true, "syncOptions": self.object["spec"]["syncPolicy"]["syncOptions"]});
        json!({"sync": merged(&sync, extra)})
    }

    /// The app's status after a fresh comparison.
    pub fn refresh(&self) -> Value {
        self.patch(json!({"metadata": {"annotations": {REFRESH: "hard"}}}));
        self.wait_for_controller("a refresh", |mut app| {
            app["metadata"]["annotations"][REFRESH].is_null().then(|| app["status"].take())
        })
    }

    /// Polls the Application until `answer` gives a value.
    ///
    /// The controller writes the result of its own patch into its cache, even over a newer version. A request made at
    /// that moment goes unseen until the Application changes again, so a long wait changes it.
    pub fn wait_for_controller(&self, what: &str, answer: impl Fn(Value) -> Option<Value>) -> Value {
        static REMINDERS: AtomicU32 = AtomicU32::new(0);
        let mut asked = Instant::now();
        wait_for(what, || {
            if asked.elapsed() > Duration::from_secs(10) {
                let reminder = json!({"example.test/reminder": REMINDERS.fetch_add(1, Relaxed).to_string()});
                self.argo.api.patch(&self.object, json!({"metadata": {"annotations": reminder}})).succeeded();
                asked = Instant::now();
            }
            answer(self.argo.api.get(&self.object))
        })
    }

    /// Syncs with pruning. Succeeds as the operation does, with its message as remarks.
    pub fn sync(&self) -> Outcome {
        self.sync_with(json!({}))
    }

    /// The same, with `extra` merged into the operation's `sync`.
    pub fn sync_with(&self, extra: Value) -> Outcome {
        self.refresh();
        self.patch(json!({"operation": self.operation(extra), "status": {"operationState": null}}));
        let state = self.wait_for_controller("a sync", |mut app| {
            (app["operation"].is_null() && app["status"]["operationState"]["finishedAt"].is_string())
                .then(|| app["status"]["operationState"].take())
        });
        Outcome {
            ok: state["phase"] == "Succeeded",
            code: 0,
            remarks: text(&state["message"]).to_owned(),
            output: state.to_string(),
        }
    }

    #[track_caller]
    pub fn becomes(&self, verdict: &str) {
        wait_until(&format!("{} to be {verdict}", self.name), || self.refresh()["sync"]["status"] == verdict);
    }

    /// Still OutOfSync after two syncs, once Argo CD's cache has caught up with them.
    #[track_caller]
    pub fn stays_out_of_sync(&self) {
        self.sync().succeeded();
        self.sync().succeeded();
        std::thread::sleep(Duration::from_secs(2));
        assert_eq!(self.refresh()["sync"]["status"], "OutOfSync");
    }

    pub fn would_prune(&self, object: &Value) -> bool {
        let is_it =
            |resource: &Value| resource["kind"] == object["kind"] && resource["name"] == object["metadata"]["name"];
        items(&self.refresh()["resources"])
            .iter()
            .any(|resource| is_it(resource) && resource["requiresPruning"] == true)
    }

    /// Asks for the deletion of the app with all that it owns.
    pub fn start_deletion(&self) {
        let finalizer = json!({"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}});
        self.argo.api.patch(&self.object, finalizer).succeeded();
        self.argo.api.delete(&self.object).succeeded();
    }

    /// Deletes the app with all that it owns.
    pub fn delete(&self) {
        if gitops::is_alive(self.argo, &self.object) {
            self.start_deletion();
        }
        wait_until("the app to go", || self.argo.api.find(&self.object).is_none());
    }
}
