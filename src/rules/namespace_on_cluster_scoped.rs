use super::{Context, FieldEdit, Finding, Findings, Manifest, ManifestFinding, MetadataEdit, Write};
use crate::{
    config::{Action, RuleId},
    gitops::writer::Writer,
};

page! {
    /// A cluster-scoped object has `metadata.namespace`.
    ///
    /// **Why it matters.** The live object has no namespace, so a tool that compares the two sees a
    /// difference, or two different objects. Kustomize stamps a namespace on every kind that it does not know.
    /// Argo CD clears it only for kinds whose scope it knows.
    ///
    /// **In the webhook.** `fix` removes the field, whoever writes. Scope comes from the request, never from a
    /// list of kinds. `deny` only warns a controller. Kubernetes 1.24 and later clear the field before any
    /// webhook runs, and kubectl drops it before it sends, so there the webhook has nothing to strip.
    ///
    /// **In `check` and `fix`.** This is where the rule does its work. Scope comes from a CRD, a cluster or the
    /// built-in table, by group and kind. `fix` removes the field.
    ///
    /// **Cure.** Remove `metadata.namespace` from the manifest.
}

pub fn review(write: &Write<'_>, context: &Context<'_>) -> Findings {
    if !write.id.namespace.is_empty() || write.object.metadata.namespace.is_empty() {
        return Ok(Vec::new());
    }
    let finding = finding();
    // The server discards the field anyway, so refusing a controller over it could only do harm.
    if write.writer == Writer::Controller && context.config.rules.action(finding.rule) == Action::Deny {
        return Ok(vec![finding.advisory()]);
    }
    Ok(vec![finding.fixed_by(vec![MetadataEdit::RemoveNamespace])])
}

pub fn check(manifest: &Manifest<'_>) -> Vec<ManifestFinding> {
    let has_namespace = manifest.value["metadata"]["namespace"].as_str().is_some_and(|namespace| !namespace.is_empty());
    (manifest.is_cluster_scoped && has_namespace)
        .then(|| finding().fixed_by(vec![FieldEdit::Remove]))
        .into_iter()
        .collect()
}

fn finding<Edit>() -> Finding<Edit> {
    Finding::new(
        RuleId::NamespaceOnClusterScoped,
        ["metadata", "namespace"],
        "metadata.namespace is set on a cluster-scoped object",
        "Remove it from the manifest.",
    )
}
