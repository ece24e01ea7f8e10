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
    /// **Cure.** Remove `spec.replicas`, at a time when that is safe.
}

pub fn check(manifest: &Manifest<'_>) -> Vec<ManifestFinding> {
    let autoscaler = manifest.autoscaler.filter(|_| !manifest.value["spec"]["replicas"].is_null());
    let finding = autoscaler.map(|autoscaler| {
        Finding::new(
            RuleId::ReplicasWithAutoscaler,
            ["spec", "replicas"],
            format!("spec.replicas is declared, and {autoscaler} sets it too"),
            "Remove it; the first apply without it may briefly scale to one replica.",
        )
    });
    finding.into_iter().collect()
}
