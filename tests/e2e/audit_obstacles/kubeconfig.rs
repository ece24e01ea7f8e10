//! The kubeconfigs that kubectl takes, and errors for those that cannot be used.

use std::{fs, process::Command};

use serde_json::{Value, json};
use testkit::*;

use crate::env::BINARY;

/// Stands for a credential, which no output may show.
pub const SECRET: &str = "hunter2";

pub fn kubeconfig(cluster: Value, user: Value) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "it",
        "clusters": [{"name": "it", "cluster": cluster}],
        "users": [{"name": "it", "user": user}],
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
    })
}

pub fn server(cluster: &Cluster) -> Value {
    json!({"server": cluster.url(), "certificate-authority-data": pki::to_base64(cluster.ca())})
}

pub fn admin_token(cluster: &Cluster) -> String {
    text(&documents(&fs::read_to_string(&cluster.kubeconfig).unwrap())[0]["users"][0]["user"]["token"]).to_owned()
}

/// A small audit with `KUBECONFIG` and these variables alone.
pub fn audit_with(list: &str, variables: &[(&str, &str)]) -> Outcome {
    let mut command = Command::new(BINARY);
    command.env_clear().env("KUBECONFIG", list).envs(variables.iter().copied());
    let outcome = run(command.args(["audit", "-n", "default"]), "");
    let shown = format!("{}{}", outcome.output, outcome.remarks);
    assert!(!shown.contains(SECRET) && !shown.contains("panicked"), "{shown}");
    outcome
}

fn plugin(script: &str) -> Value {
    let version = "client.authentication.k8s.io/v1";
    json!({"exec": {"apiVersion": version, "command": "/bin/sh", "args": ["-c", script], "interactiveMode": "Never"}})
}

fn printing(status: Value) -> String {
    let credential =
        json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status});
    format!("printf %s '{credential}'")
}

#[test]
fn takes_what_kubectl_takes() {
    let cluster = Cluster::start();
    let scratch = &cluster.scratch;
    let token = admin_token(&cluster);
    let both_accept = |list: &str| {
        run(cluster.client(tools::KUBECTL).env("KUBECONFIG", list).args(["get", "secrets"]), "").succeeded();
        audit_with(list, &[]).succeeded();
    };
    let blank = "apiVersion: v1\nkind: Config\nclusters: null\ncurrent-context: \"\"\n";
    let list = [scratch.path("missing"), String::new(), scratch.write("empty", ""), scratch.write("blank", blank)];
    both_accept(&format!("{}:{}", list.join(":"), cluster.kubeconfig));

    scratch.write("token", format!("{token}\n"));
    let plain = fs::read_to_string(super::relay(&cluster, |_| {})).unwrap();
    both_accept(&scratch.write("no-scheme", plain.replace("http://", "")));
    let expiring = json!({"token": token, "expirationTimestamp": "2999-01-01T00:00:00Z"});
    let needs_cluster = format!("case $KUBERNETES_EXEC_INFO in *{}*) {};; esac", cluster.url(), printing(expiring));
    for config in [
        kubeconfig(server(&cluster), json!({"tokenFile": "token"})),
        kubeconfig(server(&cluster), plugin(&printing(json!({"token": token})))),
        kubeconfig(server(&cluster), merged(&plugin(&needs_cluster), json!({"exec": {"provideClusterInfo": true}}))),
    ] {
        both_accept(&scratch.write("config", config.to_string()));
    }
}

#[test]
fn names_what_it_cannot_use_and_shows_no_credential() {
    let scratch = Scratch::default();
    let nowhere = json!({"server": format!("https://{}:26443", loopback_address()), "insecure-skip-tls-verify": true});
    let with_user = |user| kubeconfig(nowhere.clone(), user).to_string().into_bytes();
    let with_cluster = |patch| kubeconfig(merged(&nowhere, patch), json!({})).to_string().into_bytes();
    let with_proxy = |scheme| with_cluster(json!({"proxy-url": format!("{scheme}://me:{SECRET}@127.0.0.1:1")}));
    let absent_plugin = json!({"exec": {"command": "/absent/login", "installHint": "Ask for it."}});
    for (content, message) in [
        (format!("users: {SECRET}").into_bytes(), "not a valid kubeconfig at line 1"),
        (b"\xff\xfea\0b".to_vec(), "not valid UTF-16LE text"),
        (Vec::new(), "no current context"),
        (with_cluster(json!({"server": "/only/a/path"})), "not an http or https URL"),
        (with_cluster(json!({"certificate-authority-data": pki::to_base64(SECRET)})), "not a certificate in PEM"),
        (with_proxy("ftp"), "proxy-url: the scheme must be"),
        (with_proxy("socks5"), "user name or password is not supported"),
        (with_proxy("not valid"), "proxy-url: not a valid URL"),
        (with_user(json!({"token": format!("{SECRET}\n")})), "such as a line break"),
        (with_user(json!({"auth-provider": {"name": "azure"}})), "azure auth plugin is not supported"),
        (with_user(json!({"auth-provider": {"name": "oidc"}})), "has no refresh-token"),
        (with_user(absent_plugin), "/absent/login: No such file or directory (os error 2). Ask for it."),
        (with_user(plugin(&format!("echo {SECRET}; echo Log in. >&2; exit 3"))), "(exit status: 3): Log in."),
        (with_user(plugin(&format!("echo {SECRET}"))), "did not print an ExecCredential"),
        (with_user(plugin(&printing(json!({"token": format!("{SECRET}\n")})))), "such as a line break"),
    ] {
        assert_eq!(audit_with(&scratch.write("config", content), &[]).failed_with(message).code, 2);
    }
    let missing = scratch.path("missing");
    assert_eq!(audit_with(&missing, &[]).failed_with(&format!("no such file: {missing}")).code, 2);
}
