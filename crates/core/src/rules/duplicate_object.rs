use serde::Deserialize;
use serde_json::Value;

use super::contract::{Faults, Needs, Neighbour, Rule, RuleInfo, Subject};
use crate::{
    gitops::{Context, app::App},
    model::{
        advice::Advice,
        app::Tool,
        finding::{Fault, Severity},
        object::Identity,
    },
};

page! {
    /// One object is declared twice.
    ///
    /// **Why it matters.** kubectl and Argo CD keep only the last declaration, Argo CD with a
    /// `RepeatedResourceWarning`. Kustomize, and so Flux, refuse to build.
    ///
    /// **In `check`.** Objects are the same if group, kind, namespace and name are. Hooks, which may share a name,
    /// do not count. There is no fix.
    ///
    /// **What to do.** Within one app, keep one declaration. If two apps declare the object, removing either can get it
    /// pruned: follow the steps under `two-owners`.
}

static INFO: RuleInfo = RuleInfo {
    id: "duplicate-object",
    page: PAGE,
    finds: "one object that is declared twice",
    severity: Severity::Error,
    needs: Needs::Neighbours(declares),
    ..RuleInfo::DEFAULTS
};

#[derive(Default, Deserialize)]
pub struct DuplicateObject {}

impl Rule for DuplicateObject {
    fn info(&self) -> &'static RuleInfo {
        &INFO
    }

    fn judge(&self, subject: &Subject<'_>, _: &Context<'_>) -> Faults {
        let object = subject.file().and_then(|manifest| declares(&subject.id, manifest));
        let Some(Neighbour { place, .. }) = object.and_then(|object| subject.neighbours?.first_match(INFO.id, object))
        else {
            return Ok(Vec::new());
        };
        Ok(vec![Fault::new(
            ["metadata", "name"],
            format!("metadata.name repeats an object that is declared at {place}"),
            Advice::in_git(
                "if one app deploys both, keep one of them; if two apps do, see `driftgate explain two-owners` first",
            ),
        )])
    }
}

fn declares<'a>(id: &Identity<'a>, manifest: &'a Value) -> Option<Identity<'a>> {
    let is_hook = App::of_tool(Tool::ArgoCd).is_hook(manifest);
    (!is_hook && !id.name.is_empty()).then_some(*id)
}
