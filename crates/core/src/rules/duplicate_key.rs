use foldhash::{HashSet, HashSetExt};
use serde::Deserialize;
use serde_json::Value;

use super::{
    contract::{Faults, Needs, Rule, RuleInfo, Subject},
    known_cause::KnownCause,
};
use crate::{
    gitops::{Context, app::ApplyMode},
    model::{
        advice::Advice,
        app::Tool,
        finding::{Fault, Impact},
        object::Identity,
        path::{Path, Segment},
        schema::{Schema, UNTYPED_IN_CRD, walk::each_object},
        tree::items,
    },
};

page! {
    /// Two items of a list have one key, or a map has one key twice.
    ///
    /// **Why it matters.** Server-side apply refuses a list with two variables of one name, or two ports of one number
    /// and protocol. Client-side apply takes it, and then cannot patch the list correctly once one of them changes. Of a
    /// YAML key that stands twice, kubectl silently takes the last; Kustomize, and so Flux, refuse the manifest.
    ///
    /// **In `check`.** A list's keys come from the schema of its kind. In a CRD, the server checks no keys below `items`
    /// or `additionalProperties`, so neither does this rule. With `--render`, each kustomization that was built is read
    /// too: there Kustomize silently takes the last. There is no fix, as the two may differ.
    ///
    /// **What to do.** Keep one of them.
}

/// The API group of a `kustomization.yaml`.
pub const KUSTOMIZE_GROUP: &str = "kustomize.config.k8s.io";

static INFO: RuleInfo = RuleInfo {
    id: "duplicate-key",
    page: PAGE,
    finds: "two list items with one key, or a YAML key that stands twice",
    needs: Needs::File,
    ..RuleInfo::DEFAULTS
};

#[derive(Default, Deserialize)]
pub struct DuplicateKey {}

impl Rule for DuplicateKey {
    fn info(&self) -> &'static RuleInfo {
        &INFO
    }

    fn judge(&self, subject: &Subject<'_>, _: &Context<'_>) -> Faults {
        let breaks_if = |holds: bool| if holds { Impact::Breaks } else { Impact::Possible };
        let in_map = |path: &Path| {
            let fault = KnownCause::DuplicateYamlKey { key: path.to_string() }.fault(path.clone());
            if subject.id.group == KUSTOMIZE_GROUP {
                let cure = Advice::in_git("join the two, or keep one of them; Kustomize silently takes the last");
                return Fault { cure, ..fault };
            }
            fault.with_impact(
                subject.impact(|app| breaks_if(matches!(app.tool, Tool::FluxKustomization | Tool::FluxHelmRelease))),
            )
        };
        let in_list = |RepeatedItem { list, index, keys }| {
            let fault = KnownCause::DuplicateItem { index, keys }.fault(list.join(index));
            fault.with_impact(subject.impact(|app| breaks_if(subject.apply_mode(app) == ApplyMode::ServerSide)))
        };
        let keys = subject.surroundings.map_or(&[][..], |surroundings| surroundings.duplicate_keys);
        let items =
            subject.file().zip(subject.schema).map(|(manifest, schema)| repeated_items(manifest, schema, &subject.id));
        Ok(keys.iter().map(in_map).chain(items.into_iter().flatten().map(in_list)).collect())
    }
}

/// A list item that has the same key as an earlier one.
pub struct RepeatedItem {
    pub list: Path,
    pub index: usize,
    /// The fields by which the server merges the list.
    pub keys: Vec<String>,
}

pub fn repeated_items(manifest: &Value, schema: &Schema, id: &Identity<'_>) -> Vec<RepeatedItem> {
    let mut found = Vec::new();
    each_object(manifest, schema, |place| {
        for (name, list) in place.fields.iter().filter(|(_, list)| items(list).len() > 1) {
            let Some(schema) = place.schema.field(name).filter(|schema| !schema.list_keys.is_empty()) else { continue };
            let default = |key: &str| schema.items()?.field(key)?.default.as_ref();
            found.extend(repeated_in(&place.path.join(name.as_str()), items(list), &schema.list_keys, default));
        }
    });
    found.retain(|item| !(id.is_crd() && is_in_untyped_schema(&item.list)));
    found
}

/// Server-side apply knows no list keys below an untyped field of a CRD.
fn is_in_untyped_schema(path: &Path) -> bool {
    let mut segments = path.0.iter();
    while let Some(segment) = segments.next() {
        match segment {
            // The next one is a name of the user's, which may be `items` too.
            Segment::Key(key) if key == "properties" => drop(segments.next()),
            Segment::Key(key) if UNTYPED_IN_CRD.contains(&key.as_str()) => return true,
            _ => {}
        }
    }
    false
}

/// `default` gives the value of a key that an item leaves out.
pub fn repeated_in<'v>(
    list: &Path,
    items: &'v [Value],
    keys: &[String],
    default: impl Fn(&str) -> Option<&'v Value>,
) -> Vec<RepeatedItem> {
    let mut seen = HashSet::new();
    let is_repeated = |(_, item): &(usize, &'v Value)| {
        let key: Option<Vec<_>> = keys.iter().map(|key| item.get(key).or_else(|| default(key))).collect();
        key.is_some_and(|key| !seen.insert(key))
    };
    let repeated = items.iter().enumerate().filter(is_repeated);
    repeated.map(|(index, _)| RepeatedItem { list: list.clone(), index, keys: keys.to_vec() }).collect()
}
