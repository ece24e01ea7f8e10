use serde::Deserialize;

use super::contract::{
    Faults, Needs, OldFaults, Operation, Rule, RuleInfo, Setting, Subject,
    trigger::{Accounts, BY_ARGOCD_CONTROLLER, By, Condition, Trigger},
};
use crate::{
    gitops::{
        Context,
        writer::{is_argocd_controller, is_flux},
    },
    model::{
        app::{AppRef, Tool},
        finding::Fault,
        kinds::{ApiGroup, KindMatch},
        text::inline,
    },
};

page! {
    /// Argo CD or Flux is about to delete an object that holds data.
    ///
    /// **Why it matters.** A renamed folder, a wrong path or a chart's changed default is enough for a prune. A
    /// deleted PersistentVolumeClaim or PersistentVolume takes its disk along, a Namespace all that is in it, and a CRD
    /// every object of its kind. Reverting the commit brings none of that back.
    ///
    /// **In the webhook.** The rule looks at deletions of the kinds in its setting `kinds`, by Argo CD's controller, by
    /// Flux's controllers, or by the service account that the object's Kustomization or HelmRelease names. That covers
    /// a prune, the deletion of an app, an uninstall and a forced re-create. People, the garbage collector and the
    /// namespace controller are never judged.
    ///
    /// Under `deny` the object survives, and the tool goes on as follows.
    ///
    /// | Tool | After the refusal | Once the object is annotated |
    /// | --- | --- | --- |
    /// | Argo CD | The sync fails before it applies anything of that wave, and the app stays OutOfSync. A sync without pruning works. The deletion of an app waits. | The next sync prunes it, and a deletion goes on. |
    /// | Flux Kustomization | The rest is applied, and the Kustomization is not Ready. Its deletion waits. | The next attempt prunes it. |
    /// | Flux HelmRelease | The upgrade fails, and is remediated as configured. **With `strategy: uninstall`, that removes all of the release but its data.** An uninstall deletes the rest, and waits. | An uninstall goes on. An upgrade that has used up its retries needs a new revision, or `flux reconcile helmrelease --reset`. |
    ///
    /// **What to do.** If the deletion is a mistake, put the object back into Git. If it is meant, annotate the live object
    /// with `driftgate.io/ignore: prune-of-data`, or delete it yourself.
}

static INFO: RuleInfo = RuleInfo {
    id: "prune-of-data",
    page: PAGE,
    finds: "Argo CD or Flux deleting a disk, a Namespace or a CRD",
    needs: Needs::Deletion,
    old_faults: OldFaults::NotApplicable,
    triggers: &[
        Trigger::mutating(By::Anybody, Operation::Delete, TOOL_DELETES_DATA),
        Trigger::mutating(By::Refusable, Operation::Delete, TOOL_DELETES_DATA),
    ],
    settings: &[Setting {
        name: "kinds",
        comment: "The kinds that hold data. An entry with no kind stands for its whole group.",
        default: r#"[{group: "", kind: PersistentVolumeClaim}, {group: "", kind: PersistentVolume}, {group: "", kind: Namespace},
      {group: apiextensions.k8s.io, kind: CustomResourceDefinition}]"#,
        schema: r##"{"$ref": "#/properties/exemptions/properties/kinds"}"##,
    }],
    ..RuleInfo::DEFAULTS
};

/// Flux impersonates only accounts in the namespace of the app, which the object's label names.
const BY_AN_ACCOUNT_OF_ITS_APP: Condition = Condition::Cel(
    r#"has(request.userInfo.username) && has(oldObject.metadata.labels) && ["kustomize.toolkit.fluxcd.io/namespace", "helm.toolkit.fluxcd.io/namespace"].exists(k, k in oldObject.metadata.labels && request.userInfo.username.startsWith("system:serviceaccount:" + oldObject.metadata.labels[k] + ":"))"#,
);
const TOOL_DELETES_DATA: Condition = Condition::All(&[
    Condition::KindIsListed("kinds"),
    Condition::Any(&[BY_ARGOCD_CONTROLLER, Condition::UserIs(Accounts::Flux), BY_AN_ACCOUNT_OF_ITS_APP]),
]);

#[derive(Deserialize)]
#[serde(default)]
pub struct PruneOfData {
    kinds: Vec<KindMatch>,
}

impl Default for PruneOfData {
    fn default() -> Self {
        let kinds = [
            ("", "PersistentVolumeClaim"),
            ("", "PersistentVolume"),
            ("", "Namespace"),
            ("apiextensions.k8s.io", "CustomResourceDefinition"),
        ];
        let kind =
            |(group, kind): (&str, &str)| KindMatch { group: ApiGroup(group.to_owned()), kind: Some(kind.to_owned()) };
        Self { kinds: kinds.map(kind).into() }
    }
}

impl Rule for PruneOfData {
    fn info(&self) -> &'static RuleInfo {
        &INFO
    }

    fn judge(&self, subject: &Subject<'_>, context: &Context<'_>) -> Faults {
        let id = &subject.id;
        let Some(write) = subject.write.filter(|_| self.kinds.iter().any(|kind| kind.matches(id.group, id.kind)))
        else {
            return Ok(Vec::new());
        };
        let writers = &context.settings.writers;
        let mut apps = context.apps(&subject.object.metadata).into_iter();
        let (tool, app) = if is_argocd_controller(write.user, writers) {
            ("Argo CD", apps.find(|app| app.tool == Tool::ArgoCd))
        } else if is_flux(write.user, writers) {
            ("Flux", apps.find(|app| matches!(app.tool, Tool::FluxKustomization | Tool::FluxHelmRelease)))
        } else if let Some(app) = apps.find(|app| acts_as(app, write.user, context)) {
            ("Flux", Some(app))
        } else {
            return Ok(Vec::new());
        };
        let deleter = app.as_ref().map_or_else(|| tool.to_owned(), AppRef::to_string);
        let fault = Fault::new(
            ["metadata", "name"],
            format!("{deleter} is deleting this {}, and with it the data that it holds", inline(id.kind)),
            format!(
                "If that is a mistake, put it back into Git; if not, annotate the live object with driftgate.io/ignore: {}.",
                INFO.id
            ),
        );
        Ok(vec![Fault { app, endangers_data: true, ..fault }])
    }
}

/// Whether Flux impersonates this user for the app.
fn acts_as(app: &AppRef, user: &str, context: &Context<'_>) -> bool {
    context.facts.find_app(app).is_some_and(|(namespace, known)| {
        known
            .service_account
            .as_ref()
            .is_some_and(|account| user == format!("system:serviceaccount:{namespace}:{account}"))
    })
}
