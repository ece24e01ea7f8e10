//! Judges one stored object, by replaying the writes that its `managedFields` speak of.

use kube::api::ApiResource;

use super::{Harm, Mode, Row};
use crate::{
    cluster::{
        listing::{Detail, GuardedPatch},
        survey::{Standing, Survey},
    },
    config::{Action, Config, RuleId},
    facts::Facts,
    gitops::{
        SYNC_OPTIONS, argocd, has_option,
        markers::{self, Marker},
        shield,
        writer::Writer,
    },
    object::{Identity, LAST_APPLIED, Map, Object},
    report::{Note, count},
    rules::{self, Evidence, Finding, MetadataEdit, Unreadable, Write},
};

pub struct Judge<'a> {
    pub resource: &'a ApiResource,
    pub config: &'a Config,
    pub facts: &'a Facts,
    pub survey: &'a Survey,
    pub mode: Mode,
    /// In Argo CD's cluster, not the audited one: only Argo CD's own set-up is judged, and nothing is changed.
    pub elsewhere: bool,
}

/// The findings on one object, and the patch for those that have a remedy.
pub struct Judged {
    pub rows: Vec<Row>,
    pub patch: Option<GuardedPatch>,
}

#[derive(Default)]
pub struct Tally {
    pub judged: Vec<Judged>,
    objects: usize,
    unseen_manifests: usize,
    unreadable: usize,
    remarks: Vec<Note>,
}

/// Who put the markers on an object.
#[derive(PartialEq, Eq)]
enum Author {
    Controller,
    GitOrPerson,
    Unclear,
}

/// The kinds that rules about Argo CD's own set-up read.
pub fn is_argocds(resource: &ApiResource) -> bool {
    matches!(
        (resource.group.as_str(), resource.kind.as_str()),
        ("apps", "StatefulSet") | (argocd::GROUP, argocd::APPLICATION)
    )
}

/// The webhook lets an old fault pass in an update, so a stored fault is refused only when its object is created anew.
/// Argo CD does that to a hook at each sync.
fn is_created_at_each_sync(write: &Write<'_>) -> bool {
    let metadata = &write.object.metadata;
    let is_hook = ["argocd.argoproj.io/hook", "helm.sh/hook"].iter().any(|key| metadata.annotations.contains(key));
    is_hook && write.is_by_argocd() && !has_option(metadata, SYNC_OPTIONS, "Force=true")
}

impl Judge<'_> {
    pub fn first_detail(&self) -> Detail {
        if self.mode != Mode::Unshield && is_argocds(self.resource) { Detail::Whole } else { Detail::Metadata }
    }

    /// Only `pruned-field` compares a manifest with its object. That is not worth reading anybody's data for.
    pub fn needs_whole(&self, object: &Object<'_>) -> bool {
        let holds_data =
            self.resource.group.is_empty() && matches!(self.resource.kind.as_str(), "Secret" | "ConfigMap");
        self.mode != Mode::Unshield
            && self.action(RuleId::PrunedField) != Action::Off
            && !holds_data
            && object.metadata.annotations.contains(LAST_APPLIED)
    }

    /// The audit shows what enforcing would do, so `observe` does not count.
    fn action(&self, rule: RuleId) -> Action {
        self.config.rules.action(rule)
    }

    pub fn object(&self, object: Option<&Object<'_>>, detail: Detail, tally: &mut Tally) {
        tally.objects += 1;
        if object.ok_or(Unreadable("the object")).and_then(|object| self.judge(object, detail, tally)).is_err() {
            tally.unreadable += 1;
        }
    }

    fn judge(&self, object: &Object<'_>, detail: Detail, tally: &mut Tally) -> Result<(), Unreadable> {
        let (metadata, resource) = (&object.metadata, self.resource);
        if !metadata.deletion_timestamp.is_empty() {
            return Ok(());
        }
        let id = Identity {
            group: &resource.group,
            kind: &resource.kind,
            namespace: &metadata.namespace,
            name: &metadata.name,
        };
        // The applier that wrote last is the one that will write next.
        let entries = metadata.managed_fields.iter().filter(|entry| entry.subresource.is_empty());
        let applier = entries.filter(|entry| self.writer(&entry.manager).declares()).max_by_key(|entry| &entry.time);
        let write = Write {
            id,
            version: &resource.version,
            object,
            old: None,
            writer: Writer::Applier,
            user: "",
            field_manager: applier.map_or("", |entry| &entry.manager),
            dry_run: false,
            evidence: Evidence::Stored,
        };
        let (mut rows, mut edits) = (Vec::new(), Vec::new());
        if self.mode == Mode::Unshield {
            if !self.elsewhere {
                self.unshield(&write, &mut rows, &mut edits);
            }
        } else {
            self.manifest(&write, detail, tally, &mut rows)?;
            if !self.elsewhere {
                self.markers(Write { writer: Writer::Controller, ..write }, tally, &mut rows, &mut edits)?;
            }
        }
        if !rows.is_empty() {
            let operations = rules::patch(metadata, edits.iter());
            let patch = (!operations.is_empty() && self.mode != Mode::Report)
                .then(|| GuardedPatch::new(resource, id.namespace, id.name, &metadata.resource_version, &operations));
            tally.judged.push(Judged { rows, patch });
        }
        Ok(())
    }

    fn manifest(
        &self,
        write: &Write<'_>,
        detail: Detail,
        tally: &mut Tally,
        rows: &mut Vec<Row>,
    ) -> Result<(), Unreadable> {
        let is_judged = |rule| match rule {
            _ if self.action(rule) == Action::Off => false,
            RuleId::DuplicateSync | RuleId::ServerSideApplyDiff => true,
            RuleId::PrunedField => !self.elsewhere && detail == Detail::Whole,
            _ => !self.elsewhere,
        };
        for finding in rules::review(write, self.config, self.facts, is_judged)? {
            let is_refused =
                finding.action(self.action(finding.rule)) == Action::Deny && is_created_at_each_sync(write);
            let harm = if is_refused { Harm::Refused } else { Harm::Drift };
            rows.push(Row::new(&write.id, finding, harm));
        }
        let mut entries = write.object.metadata.managed_fields.iter();
        let was_applied = entries.any(|entry| entry.subresource.is_empty() && self.writer(&entry.manager).declares());
        if was_applied && !self.elsewhere && !self.config.exemptions.covers_object(&write.id) && !write.shows_manifest()
        {
            tally.unseen_manifests += 1;
        }
        Ok(())
    }

    fn markers(
        &self,
        write: Write<'_>,
        tally: &mut Tally,
        rows: &mut Vec<Row>,
        edits: &mut Vec<MetadataEdit>,
    ) -> Result<(), Unreadable> {
        let action = self.action(RuleId::CopiedTracking);
        let findings = rules::review(&write, self.config, self.facts, |rule| {
            rule == RuleId::CopiedTracking && action != Action::Off
        })?;
        let (id, metadata) = (&write.id, &write.object.metadata);
        let markers = markers::find(metadata, self.config, self.facts);
        let standing = markers.iter().find_map(|marker| self.survey.standing(marker.app()?, id));
        let to_be_pruned = standing == Some(Standing::ToBePruned) && !shield::is_complete(metadata);
        let is_copy = !findings.is_empty() && standing != Some(Standing::Declared);
        let author = if is_copy { self.author(&write, &markers) } else { Author::GitOrPerson };
        if author == Author::Unclear {
            tally.remarks.push(Note::new(
                "writer-unclear",
                format!("{id} has a tracking marker whose writer is unclear; it is left alone"),
            ));
        }
        if author != Author::Controller {
            let remark = || {
                Note::new(
                    "to-be-pruned",
                    format!("Argo CD is about to prune {id}, which no controller is known to have made"),
                )
            };
            tally.remarks.extend(to_be_pruned.then(remark));
            return Ok(());
        }
        let holds_data =
            id.group.is_empty() && matches!(id.kind, "PersistentVolumeClaim" | "PersistentVolume" | "Secret");
        for mut finding in findings {
            let fixes =
                if finding.action(action) == Action::Warn { Vec::new() } else { std::mem::take(&mut finding.edits) };
            let remedy =
                fixes.first().map(|edit| if matches!(edit, MetadataEdit::Annotate(..)) { "shield" } else { "strip" });
            rows.push(Row {
                remedy,
                to_be_pruned,
                ..Row::new(id, finding, if holds_data { Harm::DataLoss } else { Harm::Drift })
            });
            edits.extend(fixes);
        }
        Ok(())
    }

    fn author(&self, write: &Write<'_>, markers: &[Marker<'_>]) -> Author {
        let mut author = Author::Controller;
        for marker in markers {
            let managers: Vec<_> = write.object.metadata.managers_of(marker.map, marker.key).collect();
            if managers.iter().any(|manager| self.writer(manager) != Writer::Controller) {
                return Author::GitOrPerson;
            }
            // The server makes up these two names for fields whose writer it did not see.
            if managers.iter().all(|manager| matches!(*manager, "before-first-apply" | "unknown")) {
                author = Author::Unclear;
            }
        }
        // Somebody applied it client-side, under a field manager that is not listed as an applier.
        if (Write { writer: Writer::Applier, ..*write }).shows_manifest() { Author::Unclear } else { author }
    }

    fn unshield(&self, write: &Write<'_>, rows: &mut Vec<Row>, edits: &mut Vec<MetadataEdit>) {
        let metadata = &write.object.metadata;
        let is_declared =
            |key| metadata.managers_of(Map::Annotations, key).any(|manager| self.writer(manager).declares());
        for (key, value) in shield::lower(metadata).into_iter().filter(|(key, _)| !is_declared(key)) {
            edits.push(value.map_or_else(
                || MetadataEdit::Remove(Map::Annotations, key.to_owned()),
                |value| MetadataEdit::Annotate(key, value),
            ));
        }
        if !edits.is_empty() {
            let path = ["metadata", "annotations", shield::SHIELDED];
            let mut finding = Finding::new(
                RuleId::CopiedTracking,
                path,
                "driftgate shielded this object",
                "Without the shield, Argo CD may prune it.",
            );
            finding.app =
                markers::find(metadata, self.config, self.facts).iter().find_map(Marker::app).map(str::to_owned);
            rows.push(Row { remedy: Some("unshield"), ..Row::new(&write.id, finding, Harm::Drift) });
        }
    }

    fn writer(&self, manager: &str) -> Writer {
        Writer::of_manager(manager, &self.config.writers)
    }
}

impl Tally {
    pub fn add(&mut self, other: Self) {
        self.judged.extend(other.judged);
        self.remarks.extend(other.remarks);
        self.objects += other.objects;
        self.unseen_manifests += other.unseen_manifests;
        self.unreadable += other.unreadable;
    }

    pub fn notes(&mut self, kinds: usize) -> Vec<Note> {
        let mut notes = std::mem::take(&mut self.remarks);
        notes.sort();
        if self.unreadable > 0 {
            notes
                .push(Note::new("unreadable", format!("{} could not be understood", count(self.unreadable, "object"))));
        }
        if self.unseen_manifests > 0 {
            let objects = count(self.unseen_manifests, "declared object");
            let message = format!(
                "the manifest of {objects} cannot be seen, as after a server-side apply or Helm, and may declare a status that the webhook would refuse; \
                 run the webhook with observe=true, or `driftgate check` on the manifests, to find out"
            );
            notes.push(Note::new("manifest-unseen", message));
        }
        notes.push(Note::new(
            "scanned",
            format!("scanned {} of {}", count(self.objects, "object"), count(kinds, "kind")),
        ));
        notes
    }
}
