//! The packaged chart, as a release on the node.

use serde_json::{Value, json};
use testkit::{objects::*, tools::Tool, *};

use crate::node::{self, is_true};

pub fn dist_file(suffix: &str) -> String {
    format!("{}/dist/driftgate-{}{suffix}", env!("CARGO_MANIFEST_DIR"), env!("CARGO_PKG_VERSION"))
}

pub struct Chart<'a> {
    pub cluster: &'a Cluster,
    helm: Tool,
}

impl<'a> Chart<'a> {
    /// Clears what an earlier test has left, and makes a namespace under the restricted Pod Security Standard.
    pub fn new(cluster: &'a Cluster, helm: Tool) -> Self {
        let chart = Self { cluster, helm };
        chart.helm("uninstall --ignore-not-found --no-hooks").succeeded();
        cluster.kubectl(&format!("uncordon {}", node::NAME)).succeeded();
        chart.enforce("restricted");
        cluster.kubectl("delete pods,secrets --all -n driftgate").succeeded();
        chart
    }

    pub fn enforce(&self, level: &str) {
        let namespace =
            labelled(&object("v1", "Namespace", "", Release::NAME), "pod-security.kubernetes.io/enforce", level);
        self.cluster.api.manager("test").apply(&namespace).succeeded();
    }

    /// `arguments` are split at spaces, and the release's name follows the first.
    pub fn helm(&self, arguments: &str) -> Outcome {
        let mut arguments: Vec<_> = arguments.split(' ').collect();
        arguments.splice(1..1, [Release::NAME, "-n", Release::NAME]);
        run(self.cluster.client(self.helm).args(arguments), "")
    }

    /// Installs or upgrades with only these values, and does not wait.
    pub fn apply(&self, values: &Value) -> Outcome {
        self.with_values("upgrade --install", values)
    }

    pub fn template(&self, values: &Value) -> String {
        self.with_values("template --no-hooks", values).succeeded().output
    }

    /// Applies the templates' output client-side, as Argo CD does, and waits.
    pub fn sync(&self, values: &Value) {
        run(self.cluster.client(tools::KUBECTL).args(["apply", "--filename=-"]), self.template(values)).succeeded();
        self.wait_until_rolled();
    }

    fn with_values(&self, command: &str, values: &Value) -> Outcome {
        let image = json!({"repository": "driftgate", "pullPolicy": "Never"});
        let values = merged(&json!({"failurePolicy": "Fail", "image": image}), values.clone());
        let file = self.cluster.scratch.write("values.json", values.to_string());
        self.helm(&format!("{command} {} --values {file}", dist_file(".tgz")))
    }

    pub fn roll_out(&self, values: &Value) {
        self.apply(values).succeeded();
        self.wait_until_rolled();
    }

    /// Waits until the old pods are gone, and the new ones answer.
    pub fn wait_until_rolled(&self) {
        wait_until("the roll-out", || {
            let live = self.cluster.api.get(&Release::object("apps/v1", "Deployment"));
            let (status, wanted) = (&live["status"], &live["spec"]["replicas"]);
            status["observedGeneration"] == live["metadata"]["generation"]
                && status["updatedReplicas"] == *wanted
                && *wanted == self.ready_pods().len()
                && *wanted == self.pods().len()
        });
        wait_until("answers", || Release::is_reached(self.cluster));
    }

    pub fn pods(&self) -> Vec<Value> {
        self.cluster.api.with("labelSelector=driftgate.io/server").list("/api/v1/namespaces/driftgate/pods")
    }

    pub fn ready_pods(&self) -> Vec<String> {
        let is_ready = |pod: &&Value| is_true(pod, "Ready") && pod["metadata"]["deletionTimestamp"].is_null();
        self.pods().iter().filter(is_ready).map(|pod| text(&pod["metadata"]["name"]).to_owned()).collect()
    }

    pub fn uninstall(&self, kept: &[&str]) {
        self.helm("uninstall").succeeded();
        self.wait_until_only(kept);
    }

    /// Waits until the namespace holds nothing but what Kubernetes has put there, and `kept`.
    pub fn wait_until_only(&self, kept: &[&str]) {
        let mut expected = [&["configmap/kube-root-ca.crt", "serviceaccount/default"], kept].concat();
        expected.sort_unstable();
        wait_until("nothing to be left", || {
            let left = self
                .cluster
                .kubectl("get all,configmaps,secrets,serviceaccounts,roles,rolebindings,pdb -n driftgate -o name");
            let mut left: Vec<_> = left.output.lines().collect();
            left.sort_unstable();
            left == expected
        });
        let kinds = "clusterroles,clusterrolebindings,mutatingwebhookconfigurations,validatingwebhookconfigurations";
        assert_eq!(self.cluster.kubectl(&format!("get {kinds} -l driftgate.io/own -o name")).succeeded().output, "");
    }
}
