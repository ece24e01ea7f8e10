use serde::Deserialize;
use serde_json::Value;

use super::{
    contract::{Faults, Needs, Neighbour, Rule, RuleInfo, Subject},
    known_cause::KnownCause,
};
use crate::{
    gitops::Context,
    model::{
        finding::{Fault, Impact, Severity},
        object::{Identity, group_version},
    },
};

page! {
    /// A workload declares `spec.replicas`, and an autoscaler targets it.
    ///
    /// **Why it matters.** Whenever the autoscaler acts, Argo CD shows the workload OutOfSync, unless
    /// `ignoreDifferences` covers the field. A self-heal, a sync or Flux's next pass scales it back. So does each
    /// upgrade of a HelmRelease, even with drift detection off or an ignore rule.
    ///
    /// **In `check`.** The autoscaler, a HorizontalPodAutoscaler or a KEDA ScaledObject, must be among the same
    /// manifests. One whose minimum and maximum are both the declared number is no finding. There is no fix, because
    /// the first apply without the field may scale the workload to one replica until the autoscaler acts.
    ///
    /// **What to do.** Have the tool ignore `spec.replicas`: in Argo CD with `ignoreDifferences` and the sync option
    /// `RespectIgnoreDifferences=true`, in a Flux Kustomization with an ignore rule. No rule stops the upgrade of a
    /// HelmRelease, so there the field has to go from what the chart renders. Remove it only where a moment at one
    /// replica does no harm. A StatefulSet with `whenScaled: Delete` would lose its other claims: first apply `Retain`.
}

static INFO: RuleInfo = RuleInfo {
    id: "replicas-with-autoscaler",
    page: PAGE,
    finds: "`replicas` on a workload that is autoscaled",
    severity: Severity::Error,
    needs: Needs::Neighbours(scale_target),
    ..RuleInfo::DEFAULTS
};

#[derive(Default, Deserialize)]
pub struct ReplicasWithAutoscaler {}

impl Rule for ReplicasWithAutoscaler {
    fn info(&self) -> &'static RuleInfo {
        &INFO
    }

    fn judge(&self, subject: &Subject<'_>, _: &Context<'_>) -> Faults {
        let Some(manifest) = subject.file().filter(|manifest| !manifest["spec"]["replicas"].is_null()) else {
            return Ok(Vec::new());
        };
        // An autoscaler with no namespace goes wherever the app does.
        let mut targets = [subject.id, Identity { namespace: "", ..subject.id }].into_iter();
        let found = targets.find_map(|target| subject.neighbours?.first_match(INFO.id, target));
        let Some(Neighbour { id: autoscaler, .. }) =
            found.filter(|it| !is_pinned_to(it, &manifest["spec"]["replicas"]))
        else {
            return Ok(Vec::new());
        };
        let fault = cause(manifest, autoscaler.to_string()).fault_of(subject, ["spec", "replicas"].into(), None);
        let impact = subject.impact(|app| Impact::drifts_if(app.reconciles()));
        // A manager is named after its program, and `k3s` and `kubelite` hold the whole control plane.
        let field_managers = ["kube-controller-manager", "k3s", "kubelite"].map(str::to_owned).into();
        Ok(vec![Fault { impact, taken_by: Some(autoscaler.to_string()), field_managers, ..fault }])
    }
}

/// Whether the autoscaler's bounds leave it no other number than `replicas`.
fn is_pinned_to(autoscaler: &Neighbour<'_>, replicas: &Value) -> bool {
    let (spec, annotations) = (&autoscaler.manifest["spec"], &autoscaler.manifest["metadata"]["annotations"]);
    let is_at = |field: &str, default: u64| replicas.as_u64() == spec.get(field).map_or(Some(default), Value::as_u64);
    match autoscaler.id.kind {
        "ScaledObject" => {
            let overrides =
                [&spec["idleReplicaCount"], &spec["fallback"], &annotations["autoscaling.keda.sh/paused-replicas"]];
            is_at("minReplicaCount", 0) && is_at("maxReplicaCount", 100) && overrides.into_iter().all(Value::is_null)
        }
        _ => is_at("minReplicas", 1) && spec["maxReplicas"] == *replicas,
    }
}

/// `autoscaler` names whatever scales the workload, and is safe to print.
pub fn cause(workload: &Value, autoscaler: String) -> KnownCause {
    let deletes_claims = workload["spec"]["persistentVolumeClaimRetentionPolicy"]["whenScaled"] == "Delete";
    KnownCause::Autoscaled { autoscaler, deletes_claims }
}

/// The workload that a manifest scales, if it is an autoscaler.
pub fn scale_target<'a>(id: &Identity<'a>, manifest: &'a Value) -> Option<Identity<'a>> {
    let (default_version, default_kind) = match (id.group, id.kind) {
        ("autoscaling", "HorizontalPodAutoscaler") => ("", ""),
        ("keda.sh", "ScaledObject") => ("apps/v1", "Deployment"),
        _ => return None,
    };
    let field = |name: &str, default| manifest["spec"]["scaleTargetRef"][name].as_str().unwrap_or(default);
    Some(Identity {
        group: group_version(field("apiVersion", default_version)).0,
        kind: field("kind", default_kind),
        namespace: id.namespace,
        name: field("name", ""),
    })
}
