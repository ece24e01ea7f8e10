//! Judges every object of the input, and places each finding in its file.

use std::{cell::LazyCell, collections::BTreeMap};

use super::neighbours::{Around, Index, Position};
use crate::{
    engine::Engine,
    model::{
        catalog::Catalog,
        finding::{Action, Finding, Handling},
        kinds::Scope,
        note::{Note, count},
        object::Object,
        path::{Path, Segment},
        text::inline,
    },
    rules::contract::{Desired, Subject},
    sinks::report::{
        Described, Report,
        check::{Columns, FileFinding, Fix, Outcome},
    },
    sources::{
        files::{File, Input, Item, Obstacle, is_encrypted},
        kustomize::{self, Treatment},
        manifest::Document,
    },
};

pub struct Checker {
    pub engine: Engine,
    pub catalog: Catalog,
}

impl Checker {
    pub fn check(&self, input: &Input) -> Outcome {
        let mut index = Index::new(input, self.engine.active_rules().collect());
        for (file_index, file) in input.files.iter().enumerate() {
            for (document_index, document) in file.stream.documents.iter().enumerate() {
                for item in self.scoped(file, document) {
                    index.add(&item, &Position { file: file_index, document: document_index, path: item.path.clone() });
                }
            }
        }
        let mut report = Report { findings: Vec::new(), notes: Vec::new() };
        for file_index in 0..input.files.len() {
            let first = report.findings.len();
            self.check_file(input, file_index, &index, &mut report);
            report.findings[first..].sort_by_key(|finding| (finding.line, finding.column));
        }
        report.notes.extend(self.gaps(input));
        report.notes.extend(input.notes());
        Outcome { report, errors: input.failures() }
    }

    fn check_file(&self, input: &Input, file_index: usize, index: &Index<'_>, report: &mut Report<FileFinding>) {
        let file = &input.files[file_index];
        let has_secret = LazyCell::new(|| file.may_hold_secret());
        let mut columns = Columns::default();
        for (document_index, document) in file.stream.documents.iter().enumerate() {
            let syntax = LazyCell::new(|| document.syntax(&file.source.text));
            let is_secret = LazyCell::new(|| file.may_show_secret(document, || *has_secret));
            for item in self.scoped(file, document) {
                let treatment =
                    LazyCell::new(|| Some(input.repository.treatment(file.real_path.as_ref()?, item.value)));
                let position = Position { file: file_index, document: document_index, path: item.path.clone() };
                for finding in self.judge(&item, &Around(index, &position)) {
                    let path = Path([item.path.0.as_slice(), &finding.fault.path.0].concat());
                    let start = document.range.start;
                    let key = syntax.as_ref().map_or(start..start, |syntax| syntax.locate(&path));
                    let described = Described::new(&item.id, &finding);
                    let mut placed = FileFinding::new(described, &file.source, key, *is_secret, &mut columns);
                    if let Handling::Note(reason) = finding.fault.handling {
                        let message = format!("{}:{}: {}: {finding}", placed.file, placed.line, item.id);
                        report.notes.push(Note::new(reason, message));
                        continue;
                    }
                    if let Some(edit) = finding.fault.git_fix.clone() {
                        placed.obstacle = obstacle(&finding, file, treatment.as_ref());
                        placed.fixable = placed.obstacle.is_none();
                        let fix = Fix { file: file_index, document: document_index, edit: (path, edit) };
                        placed.fix = placed.fixable.then_some(fix);
                    }
                    report.findings.push(placed);
                }
            }
        }
    }

    fn judge(&self, item: &Item<'_>, neighbours: &Around<'_, '_>) -> Vec<Finding> {
        let text = serde_json::to_string(item.value).unwrap_or_default();
        let manifest = Object::parse_leniently(&text);
        let subject = Subject {
            id: item.id,
            version: item.version,
            is_cluster_scoped: item.is_cluster_scoped,
            object: &manifest,
            desired: Some(Desired { manifest: &manifest, file: Some(item.value) }),
            live: None,
            write: None,
            schema: self.catalog.schema(&item.id, item.version),
            neighbours: Some(neighbours),
            sync_status: None,
        };
        // Only a live object can be unreadable to a rule.
        let mut findings = self.engine.judge(&subject).unwrap_or_default();
        findings.retain(|finding| !is_for_tool(&finding.fault.path, item.value));
        findings
    }

    /// A document's objects, with no namespace where the kind is known to have none.
    fn scoped<'a>(&self, file: &File, document: &'a Document) -> Vec<Item<'a>> {
        let mut found = file.objects(document);
        for item in found.iter_mut().filter(|item| self.catalog.scope(&item.id) == Some(Scope::Cluster)) {
            item.id.namespace = "";
            item.is_cluster_scoped = true;
        }
        found
    }

    fn gaps(&self, input: &Input) -> impl Iterator<Item = Note> {
        let mut gaps = BTreeMap::<_, usize>::new();
        for item in input.items().filter(|item| !self.engine.config.exemptions.covers_object(&item.id)) {
            if let Some(gap) = self.catalog.gap(&item.id, item.version) {
                *gaps.entry((item.id.group, item.version, item.id.kind, gap)).or_default() += 1;
            }
        }
        gaps.into_iter().map(|((group, version, kind, gap), objects)| {
            let name = inline(format!("{group}/{version} {kind}").trim_start_matches('/'));
            Note::new(
                "unknown-kind",
                format!(
                    "{name} ({}) was judged only in part, as its {gap} unknown; give --crds or --kubeconfig",
                    count(objects, "object")
                ),
            )
        })
    }
}

/// Why `fix` must not edit the field of this finding.
fn obstacle(finding: &Finding, file: &File, treatment: Option<&Treatment<'_>>) -> Option<Obstacle> {
    if finding.action == Action::Warn {
        return Some(Obstacle::OnlyWarns);
    }
    file.obstacle.clone().or_else(|| treatment?.dependency_on(&finding.fault.path).map(Obstacle::from))
}

/// Whether a field is for SOPS or Kustomize, which take it out before the object is applied.
fn is_for_tool(path: &Path, object: &serde_json::Value) -> bool {
    match path.0.as_slice() {
        [Segment::Key(first), ..] if first == "sops" => is_encrypted(object),
        [.., Segment::Key(last)] => kustomize::is_directive(last),
        _ => false,
    }
}
