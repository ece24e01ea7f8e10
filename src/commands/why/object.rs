//! Examines one object of an app.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    additions,
    case::{self, Case},
    cure::Wording,
    desired::{self, Declared, Source},
    reason::{Diagnosis, Reason, Versions},
    rehearsal::Rehearsal,
    session::Session,
};
use crate::{
    gitops::{
        argocd::{installations::Comparison, options::COMPARE_OPTIONS},
        status::{AppState, Listed, Verdict, annotation_lists},
        substitution::{Gap, Variables},
        tool::conventions,
    },
    model::{
        app::{AppRef, Tool},
        compare::keeps,
        difference::{Difference, NOT_COMPARED},
        keyed_path::KeyedPath,
        note::Note,
        object::Object,
        ownership::Ownership,
        text::inline,
        tree::text,
    },
    sources::cluster::{apps, listing::RequestError},
};

/// A note names at most this many fields of one manager.
const MAX_HELD_FIELDS: usize = 8;

/// What the objects of one app have in common.
pub struct Examiner<'a> {
    pub session: &'a Session,
    pub app: &'a AppState,
    pub comparison: Comparison,
    pub wording: Wording<'a>,
    /// Whether there is a whole set of manifests, so that an object with none is not in Git.
    pub has_manifests: bool,
    /// The objects that Flux keeps applying, as its Events name them.
    pub reapplied: BTreeSet<String>,
}

#[derive(Default)]
pub struct Examined {
    pub differences: Vec<Difference>,
    pub notes: Vec<Note>,
    pub limit: Option<Limit>,
    /// Whether the live object names this app as its own.
    pub is_tracked: bool,
    pub used_last_applied: bool,
}

/// What kept an object from being compared in full.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    NoManifest,
    NoDryRun,
}

impl Examiner<'_> {
    pub async fn examine(&self, listed: &Listed, declared: Option<&Declared>) -> Result<Examined, RequestError> {
        let Self { session, app, .. } = *self;
        let key = &listed.key;
        let mut examined = Examined::default();
        let manifest = declared.map_or(&Value::Null, |declared| &declared.manifest);
        let Some(served) = session.target_of(app).served(&key.group, &listed.version, &key.kind).await? else {
            let problem = format!("the cluster does not serve this kind in version {}", inline(&listed.version));
            let reason = Reason::unknown(problem, "Install its CRD first, or correct the manifest's apiVersion.");
            examined.differences.push(self.wording.difference(
                key,
                Versions { manifest, ..Versions::NONE },
                reason.of_object(),
            ));
            return Ok(examined);
        };
        if served.is_namespaced && key.namespace.is_empty() {
            let reason =
                Reason::invalid("it names no namespace, and nor does the app", "Add a namespace to one of them.");
            let diagnosis = reason.at(KeyedPath::of_fields(&["metadata", "namespace"]));
            examined.differences.push(self.wording.difference(key, Versions::NONE, diagnosis));
            return Ok(examined);
        }
        let live = &session.target_of(app).get(&served.resource, &key.namespace, &key.name).await?.unwrap_or_default();
        if self.is_opted_out(manifest, live) || (declared.is_some() && manifest.is_null()) {
            return Ok(examined);
        }
        let owners = self.owners(live);
        examined.is_tracked = owners.iter().any(|(owner, _)| app.is(owner));
        let last_applied = case::last_applied(session, app, key, live);
        let fallback = last_applied.clone().map(|manifest| Declared::new(Source::LastApplied, manifest));
        let is_extra = listed.verdict == Verdict::ToBePruned
            || (declared.is_none() && self.has_manifests && app.tool == Tool::FluxKustomization);
        let rival = if is_extra { None } else { self.rival(listed, &owners).await? };

        let mut completed = Value::Null;
        let diagnoses = match (rival, declared.or(fallback.as_ref())) {
            (Some(rival), _) => vec![rival],
            _ if is_extra => self.extra(live, &owners).into_iter().collect(),
            (None, None) => self.without_manifest(listed, live, &mut examined),
            (None, Some(declared)) => {
                examined.used_last_applied = declared.source == Source::LastApplied;
                let mut case = Case {
                    session,
                    app,
                    comparison: &self.comparison,
                    key,
                    resource: &served.resource,
                    verdict: listed.verdict,
                    declared,
                    manifest: additions::complete(
                        app,
                        key,
                        &declared.manifest,
                        live.is_object().then_some(live),
                        &session.context(),
                    ),
                    live,
                    last_applied: last_applied.as_ref(),
                };
                let mut diagnoses = substitute_variables(&mut case, &mut examined.notes);
                diagnoses.extend(case.faults_of_the_manifest());
                if diagnoses.is_empty() {
                    diagnoses = compare(&case, &mut examined).await?;
                }
                completed = case.manifest;
                diagnoses
            }
        };
        let versions = Versions { manifest: &completed, live };
        examined.differences =
            diagnoses.into_iter().map(|diagnosis| self.wording.difference(key, versions, diagnosis)).collect();
        Ok(examined)
    }

    /// Whether a label or annotation tells Flux not to correct the object.
    fn is_opted_out(&self, manifest: &Value, live: &Value) -> bool {
        let has = |object: &Value, (key, wanted): &(&str, &str)| {
            ["labels", "annotations"].iter().any(|map| text(&object["metadata"][map][key]).eq_ignore_ascii_case(wanted))
        };
        let mut opt_outs = conventions(self.app.tool)
            .opt_outs
            .iter()
            .filter(|(_, value)| *value != "IfNotPresent" || live.is_object());
        opt_outs.any(|opt_out| has(manifest, opt_out) || has(live, opt_out))
    }

    /// The apps that the live object names, each with the field that does.
    fn owners(&self, live: &Value) -> Vec<(AppRef, KeyedPath)> {
        let text = serde_json::json!({"metadata": {"labels": live["metadata"]["labels"], "annotations": live["metadata"]["annotations"]}}).to_string();
        let object = Object::parse_leniently(&text);
        let context = self.session.context();
        let markers = context.markers(&object.metadata);
        let of_argocd = markers.iter().filter_map(|marker| {
            Some((marker.app()?, KeyedPath::of_fields(&["metadata", marker.map.field(), &marker.key])))
        });
        let of_flux = [Tool::FluxKustomization, Tool::FluxHelmRelease].into_iter().filter_map(|tool| {
            let (map, _, name) = conventions(tool).owner_keys?;
            Some((context.app(tool, &object.metadata)?, KeyedPath::of_fields(&["metadata", map.field(), name])))
        });
        of_argocd.take(1).chain(of_flux).collect()
    }

    /// Another app that the live object names, and that declares it too.
    async fn rival(&self, listed: &Listed, owners: &[(AppRef, KeyedPath)]) -> Result<Option<Diagnosis>, RequestError> {
        for (owner, field) in owners.iter().filter(|(owner, _)| !self.app.is(owner)) {
            let home = self
                .session
                .facts
                .argocd
                .settings
                .all()
                .first()
                .map_or(self.app.namespace().to_owned(), |(home, _)| home.clone());
            let namespace = if owner.namespace.is_empty() { &home } else { &owner.namespace };
            let other =
                match self.session.home_of(owner.tool).get(&apps::resource(owner.tool), namespace, &owner.name).await {
                    Err(cause) if cause.is_refusal() => None,
                    other => other?,
                };
            let declares_it = |other: Value| {
                let listed_there = AppState { tool: owner.tool, object: other }.listed();
                listed_there.iter().any(|other| other.key == listed.key && other.verdict != Verdict::ToBePruned)
            };
            if other.is_some_and(declares_it) {
                return Ok(Some(Reason::TwoOwners(owner.clone()).at(field.clone())));
            }
        }
        Ok(None)
    }

    fn extra(&self, live: &Value, owners: &[(AppRef, KeyedPath)]) -> Option<Diagnosis> {
        let was_applied = Ownership(live).entries().any(|holder| case::is_tools(self.session, self.app, &holder));
        let counts = live.is_object() && !annotation_lists(live, COMPARE_OPTIONS, "IgnoreExtraneous");
        // What was never applied belongs to the app only by a label or an annotation, which is then the field at fault.
        let marker = owners.iter().find(|(owner, _)| !was_applied && self.app.is(owner));
        counts.then(|| Reason::Extra { was_applied }.at(marker.map(|(_, field)| field.clone()).unwrap_or_default()))
    }

    /// With no manifest, all that can be told is who else holds which field.
    fn without_manifest(&self, listed: &Listed, live: &Value, examined: &mut Examined) -> Vec<Diagnosis> {
        if live.is_null() {
            return vec![Reason::Missing.of_object()];
        }
        examined.limit = Some(Limit::NoManifest);
        let ownership = Ownership(live);
        for holder in ownership
            .entries()
            .filter(|holder| holder.subresource != "status" && !case::is_tools(self.session, self.app, holder))
        {
            let fields = ownership.fields_of(&holder);
            let shown: Vec<_> = fields.iter().take(MAX_HELD_FIELDS).map(ToString::to_string).collect();
            let more = if fields.len() > shown.len() { " and more" } else { "" };
            if !fields.is_empty() {
                let message =
                    format!("{}: {} holds {}{more}", listed.key.id(), inline(holder.manager), shown.join(", "));
                examined.notes.push(Note::new("held-fields", message));
            }
        }
        let key = &listed.key;
        let as_flux_names_it = format!("{}/{}/{}", key.kind, key.namespace, key.name).replace("//", "/");
        let known = match listed.verdict {
            Verdict::OutOfSync => "Argo CD shows it OutOfSync, and there is no manifest to compare it with",
            _ if self.reapplied.contains(&as_flux_names_it) => {
                "Flux keeps applying it, and there is no manifest to compare it with"
            }
            _ => return Vec::new(),
        };
        vec![Reason::unknown(known, desired::how_to_give(self.app)).of_object()]
    }
}

/// Makes Flux's substitutions. A field with a value that is not known takes the live one, and so is not compared.
fn substitute_variables(case: &mut Case<'_>, notes: &mut Vec<Note>) -> Vec<Diagnosis> {
    if case.app.tool != Tool::FluxKustomization || additions::is_built_by_flux(case.app, &case.declared.manifest) {
        return Vec::new();
    }
    let written = case.manifest.clone();
    let mut faults = Vec::new();
    for (field, gap) in
        Variables::of(case.app.spec()).map(|variables| variables.substitute(&mut case.manifest)).unwrap_or_default()
    {
        let is_complained_of =
            |name: &str| case.app.failure().is_some_and(|message| message.contains(&format!("\"{name}\"")));
        match gap {
            Gap::Unset(name) if is_complained_of(&name) => faults.push(Reason::unset_variable(&name).at(field)),
            Gap::Unset(_) => {}
            Gap::Unknown => {
                let pointer = field.locate(&case.manifest).pointer();
                if let Some(slot) = case.manifest.pointer_mut(pointer.as_str()) {
                    *slot = field.get(case.live).cloned().unwrap_or_default();
                }
                let message = format!("{}: {field} has a variable that only `flux build` can fill in", case.key.id());
                notes.push(Note::new(NOT_COMPARED, message));
            }
        }
    }
    if !faults.is_empty() {
        case.manifest = written;
    }
    faults
}

async fn compare(case: &Case<'_>, examined: &mut Examined) -> Result<Vec<Diagnosis>, RequestError> {
    let rehearsal = if case.is_masked() { None } else { Some(case.rehearse().await?) };
    if case.live.is_null() {
        return match rehearsal {
            // The same sync may create the namespace first.
            Some(Rehearsal::Refused(message)) if !message.ends_with("not found") => {
                case.causes_of_refusal(&message).await
            }
            _ if case.manifest["spec"]["ttlSecondsAfterFinished"].is_number() => {
                Ok(vec![Reason::DeletedByTimeToLive.at(KeyedPath::of_fields(&["spec", "ttlSecondsAfterFinished"]))])
            }
            _ => Ok(vec![Reason::Missing.of_object()]),
        };
    }
    // A replace fails where the apply by which Argo CD compares does not.
    if case.replaces()
        && !case.is_masked()
        && let Rehearsal::Refused(message) = case.rehearse_replace().await?
    {
        return case.causes_of_refusal(&message).await;
    }
    let stored = match rehearsal {
        Some(Rehearsal::Refused(_)) if case.replaces() => None,
        Some(Rehearsal::Refused(message)) => return case.causes_of_refusal(&message).await,
        Some(Rehearsal::Stored(stored)) => Some(stored),
        Some(Rehearsal::Forbidden) => {
            examined.limit = Some(Limit::NoDryRun);
            None
        }
        None => None,
    };
    if case.verdict == Verdict::Synced {
        return Ok(Vec::new());
    }
    let mut fields = case.differing_fields(stored.as_ref()).await?;
    let mut diagnoses = Vec::new();
    for (list, key) in case.duplicate_items() {
        let is_kept =
            list.get(&case.manifest).zip(list.get(case.live)).is_some_and(|(declared, live)| keeps(declared, live));
        if !is_kept {
            fields.retain(|field| !field.is_within(&list, case.live));
            diagnoses.push(Reason::DuplicateItem(inline(&key)).at(list));
        }
    }
    if !case.drop_ignored(&mut fields) {
        let message = format!("{}: an ignore rule could not be evaluated, so the tool may count less", case.key.id());
        examined.notes.push(Note::new("ignore-rule-not-read", message));
    }
    for field in fields {
        diagnoses.push(case.cause_of(&field, stored.as_ref()).await.at(field));
    }
    if diagnoses.is_empty() && case.verdict == Verdict::OutOfSync {
        diagnoses.push(unexplained(case).of_object());
    }
    Ok(diagnoses)
}

/// Argo CD shows the object OutOfSync, and no field was found to differ.
fn unexplained(case: &Case<'_>) -> Reason {
    let how_to_give = desired::how_to_give(case.app);
    match case.declared.source {
        _ if !case.was_applied() => Reason::Pending,
        Source::LastApplied
            if case.app.has_applied_current_revision(case.key) == Some(false) && !case.app.failed_to_sync(case.key) =>
        {
            Reason::Pending
        }
        Source::LastApplied => Reason::unknown(
            "it is as it was last applied, so the difference is in what Argo CD renders now",
            how_to_give,
        ),
        Source::Given if case.is_masked() => Reason::unknown(
            "Argo CD shows it OutOfSync, and its values are masked in these manifests",
            "Run `argocd login`, and leave out -f.",
        ),
        _ => Reason::unknown(
            "Argo CD shows it OutOfSync, and no field differs from this manifest",
            "Refresh the app, and check that the manifests are those of its revision.",
        ),
    }
}
