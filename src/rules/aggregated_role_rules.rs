use super::{FieldEdit, Finding, Manifest, ManifestFinding};
use crate::config::RuleId;

page! {
    /// A ClusterRole declares `rules` beside an `aggregationRule`.
    ///
    /// **Why it matters.** A controller overwrites the rules of an aggregated role, so the declared ones never hold,
    /// and even `rules: []` differs. Argo CD shows it OutOfSync unless `ignoreAggregatedRoles` is set, and with any
    /// tool each apply may take the role's permissions away for a moment.
    ///
    /// **In `check` and `fix`.** `fix` removes `rules`.
    ///
    /// **Cure.** Remove `rules`. Put any that are needed in a role that the aggregation selects.
}

pub fn check(manifest: &Manifest<'_>) -> Vec<ManifestFinding> {
    let role = manifest.value;
    if !manifest.id.is("rbac.authorization.k8s.io", "ClusterRole")
        || !role["aggregationRule"].is_object()
        || role.get("rules").is_none()
    {
        return Vec::new();
    }
    let finding = Finding::new(
        RuleId::AggregatedRoleRules,
        ["rules"],
        "rules is declared on an aggregated ClusterRole, whose rules a controller overwrites",
        "Remove it, and put any needed rule in a role that the aggregation selects.",
    );
    vec![finding.fixed_by(vec![FieldEdit::Remove])]
}
