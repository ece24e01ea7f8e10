use super::{Finding, Manifest, ManifestFinding};
use crate::config::RuleId;

page! {
    /// A workload declares `spec.replicas`, and an autoscaler targets it.
    ///
    /// **Why it matters.** Whenever the autoscaler acts, Argo CD shows the workload OutOfSync, unless
    /// `ignoreDifferences` covers the field. A self-heal, a sync or Flux's next pass scales it back.
    ///
    /// **In `check`.** The autoscaler, a HorizontalPodAutoscaler or a KEDA ScaledObject, must be among the same
    /// manifests. There is no fix, because the first apply without the field may scale the workload to one replica
    /// until the autoscaler acts.
    ///
    /// **Cure.** Have the tool ignore `spec.replicas`: in Argo CD with `ignoreDifferences` and the sync option
    /// `RespectIgnoreDifferences=true`, in Flux with an ignore rule. Remove the field only where a moment at one
    /// replica does no harm. It does to a StatefulSet with `whenScaled: Delete`, which loses its other claims.
}

pub fn check(manifest: &Manifest<'_>) -> Vec<ManifestFinding> {
    let autoscaler = manifest.autoscaler.filter(|_| !manifest.value["spec"]["replicas"].is_null());
    let finding = autoscaler.map(|autoscaler| {
        Finding::new(
            RuleId::ReplicasWithAutoscaler,
            ["spec", "replicas"],
            format!("spec.replicas is declared, and {autoscaler} sets it too"),
            "Have your GitOps tool ignore the field; simply removing it may scale the workload to one replica (see `driftgate explain replicas-with-autoscaler`).",
        )
    });
    finding.into_iter().collect()
}
