//! Judges what `--render` has built, and reports each fault once, in the file that it comes from.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
};

use super::{
    Checker,
    checker::as_note,
    neighbours::{Around, Index},
};
use crate::{
    gitops::delivery::is_hook,
    model::{
        app::AppRef, catalog::Catalog, finding::Finding, keyed_path::KeyedPath, kinds::Scope, note::Note,
        object::ObjectKey, text::inline,
    },
    rules::contract::Surroundings,
    sinks::report::{
        Described, Report,
        check::{Columns, FileFinding},
    },
    sources::{
        files::Item,
        render::{Locator, RenderedObject, Rendering},
    },
};

/// For each cluster and object, the first app that declares it.
type Owners<'a> = HashMap<(&'a str, ObjectKey), &'a AppRef>;

struct Judged<'a> {
    rendering: &'a Rendering,
    object: &'a RenderedObject,
    key: ObjectKey,
    finding: Finding,
}

impl Checker {
    pub fn check_rendered(&self, renderings: &[Rendering], locator: Locator<'_>) -> Report<FileFinding> {
        let locator = RefCell::new(locator);
        let mut owners = Owners::new();
        let judged: Vec<_> =
            renderings.iter().flat_map(|rendering| self.judge_app(rendering, &mut owners, &locator)).collect();
        place(judged, &mut locator.borrow_mut())
    }

    fn judge_app<'a>(
        &self,
        rendering: &'a Rendering,
        owners: &mut Owners<'a>,
        locator: &RefCell<Locator<'_>>,
    ) -> Vec<Judged<'a>> {
        let job = &rendering.job;
        let mut items: Vec<(&RenderedObject, Item<'_>)> =
            rendering.objects.iter().filter_map(|object| Some((object, object.item()?))).collect();
        // An app's own CRD is the one that its objects meet, whatever other versions the repository has.
        let mut own_kinds = Catalog::default();
        let is_used = |crd: &Item<'_>| items.iter().any(|(_, item)| crd.value["spec"]["names"]["kind"] == item.id.kind);
        items
            .iter()
            .filter(|(_, item)| item.id.is_crd() && is_used(item))
            .for_each(|(_, crd)| own_kinds.add_crd(crd.value));
        let catalog_of = |item: &Item<'_>| if own_kinds.defines(&item.id) { &own_kinds } else { &self.catalog };

        let rules: Vec<_> = self.engine.active_rules().collect();
        let mut index = Index::default();
        for (position, (_, item)) in items.iter_mut().enumerate() {
            item.is_cluster_scoped = catalog_of(item).scope(&item.id) == Some(Scope::Cluster);
            if item.is_cluster_scoped || item.id.namespace.is_empty() {
                item.id.namespace = if item.is_cluster_scoped { "" } else { &job.namespace };
            }
            index.add(&rules, item, &position);
        }
        let describe = |position: &usize| {
            let mut locator = locator.borrow_mut();
            let place = locator.locate(rendering, items[*position].0, &KeyedPath::of_fields(&["metadata", "name"]));
            format!("{}:{}", inline(&place.source.origin.name()), place.source.line(place.key.start).0)
        };
        let mut judged = Vec::new();
        for (position, (object, item)) in items.iter().enumerate() {
            let key = ObjectKey::from(item.id);
            let is_owned = !key.name.is_empty() && !is_hook(item.value) && !object.is_only_installed;
            let owner = job
                .app
                .as_ref()
                .filter(|_| is_owned && !job.is_of_other_revision)
                .map(|app| (app, *owners.entry((&job.cluster, key.clone())).or_insert(app)));
            let surroundings = Surroundings {
                delivery: &job.delivery,
                way: job.delivery.way_of(item.value),
                duplicate_keys: &object.duplicate_keys,
                spelling: &|_| None,
                second_render: object.second_render.as_ref(),
                rival: owner.filter(|(own, first)| own != first).map(|(_, first)| first),
            };
            let schema = catalog_of(item).schema(&item.id, item.version);
            let findings =
                self.judge(item, schema, surroundings, &Around { index: &index, own: &position, describe: &describe });
            judged.extend(findings.into_iter().map(|finding| Judged { rendering, object, key: key.clone(), finding }));
        }
        judged
    }
}

/// A fault that several apps get from one place is one finding, with the worst severity that it has in any.
fn place(judged: Vec<Judged<'_>>, locator: &mut Locator<'_>) -> Report<FileFinding> {
    let mut findings: Vec<FileFinding> = Vec::new();
    let mut notes = BTreeSet::<Note>::new();
    let mut seen = HashMap::new();
    let mut counts = HashMap::new();
    for Judged { rendering, object, key, finding } in judged {
        let field = KeyedPath::keyed_in(&finding.fault.path, &object.value);
        let place = locator.locate(rendering, object, &field);
        let mut placed = FileFinding::new(
            Described::new(&key.id(), &finding),
            place.source,
            place.key,
            place.is_secret,
            &mut Columns::default(),
        );
        placed.field = field.to_string();
        if let Some(note) = as_note(&finding, &placed) {
            notes.insert(note);
            continue;
        }
        let fault = (finding.rule, placed.file.clone(), placed.line, key.kind, placed.field.clone());
        // Where the place is only a guess, an app's second finding there is another fault than its first.
        let count = counts.entry((fault.clone(), std::ptr::from_ref(rendering))).or_insert(0_usize);
        *count += usize::from(!place.is_exact);
        let identity = (fault, *count);
        let position = *seen.entry(identity).or_insert(findings.len());
        match findings.get_mut(position) {
            None => findings.push(placed),
            Some(earlier) if placed.found.severity < earlier.found.severity => {
                earlier.found = placed.found;
                earlier.app = None;
            }
            Some(_) => {}
        }
        let (merged, name) = (&mut findings[position], &rendering.job.name);
        merged.app.get_or_insert_with(|| name.clone());
        if !merged.apps.contains(name) {
            merged.apps.push(name.clone());
        }
    }
    Report { findings, notes: notes.into_iter().collect() }
}
