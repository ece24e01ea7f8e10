//! The door for manifests: the same rules, on exactly what Git declares.

mod catalog;
mod fix;
mod input;
mod kustomize;
mod neighbours;
mod obstacle;
mod protection;
mod row;
mod secrets;
mod signs;

use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashMap},
};

pub use catalog::Catalog;
use input::Item;
pub use input::{Failure, File, Input};
use kustomize::Treatment;
use neighbours::{Neighbours, Position};
pub use obstacle::Obstacle;
use protection::is_encrypted;
pub use row::Row;
use row::{Columns, Fix};
use serde::Serialize;

use crate::{
    config::{Action, Config, RuleId},
    kinds::Scope,
    manifest::{self, Document},
    path::{Path, Segment},
    report::{Found, Note, Report, count},
    rules::{self, Manifest},
    text::inline,
};

pub struct Checker {
    pub config: Config,
    pub catalog: Catalog,
}

#[derive(Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub report: Report<Entry>,
    pub errors: Vec<Failure>,
}

/// One finding of a report.
#[derive(Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub row: Row,
    /// Why `fix` leaves it, although the rule has a fix.
    #[serde(rename = "unfixableBecause", skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Obstacle>,
}

impl Checker {
    pub fn check(&self, input: &Input) -> Outcome {
        let unit = |index: usize| input.files[index].stands_alone.then_some(index);
        let mut neighbours = Neighbours::default();
        for (index, file) in input.files.iter().enumerate() {
            file.stream
                .documents
                .iter()
                .flat_map(|document| file.objects(document))
                .for_each(|item| neighbours.note_autoscaler(unit(index), &item));
        }
        let (mut report, mut places) =
            (Report { findings: Vec::new(), notes: Vec::new() }, Places { input, parsed: HashMap::new() });
        for (file_index, file) in input.files.iter().enumerate() {
            let File { source, stream, .. } = file;
            let has_secret = LazyCell::new(|| file.may_hold_secret());
            let (first, mut columns) = (report.findings.len(), Columns::default());
            for (document_index, document) in stream.documents.iter().enumerate() {
                let syntax = LazyCell::new(|| document.syntax(&source.text));
                let is_secret = LazyCell::new(|| file.may_show_secret(document, || *has_secret));
                for item in self.scoped(file, document) {
                    let treatment =
                        LazyCell::new(|| Some(input.repository.treatment(file.real_path.as_ref()?, item.value)));
                    let earlier =
                        neighbours.declare(unit(file_index), &item, (file_index, document_index, item.path.clone()));
                    let manifest = Manifest {
                        id: item.id,
                        is_cluster_scoped: item.is_cluster_scoped,
                        value: item.value,
                        schema: self.catalog.schema(&item.id, item.version),
                        autoscaler: neighbours.autoscaler(unit(file_index), item.id),
                        earlier: earlier.map(|position| places.describe(&position)),
                    };
                    for mut finding in rules::check(&manifest, &self.config) {
                        if is_for_tool(&finding.path, item.value) {
                            continue;
                        }
                        let path = Path([item.path.0.as_slice(), &finding.path.0].concat());
                        let key = syntax
                            .as_ref()
                            .map_or(document.range.start..document.range.start, |syntax| syntax.locate(&path));
                        let row = Row::new(Found::new(&item.id, &finding), source, key, *is_secret, &mut columns);
                        if finding.rule == RuleId::OversizedLastApplied {
                            report.notes.push(Note::new(
                                row.found.rule,
                                format!("{}:{}: {}: {finding}", row.file, row.line, item.id),
                            ));
                            continue;
                        }
                        let edit = finding.edits.pop();
                        let obstacle = edit
                            .as_ref()
                            .and_then(|_| self.obstacle(finding.rule, &finding.path, file, treatment.as_ref()));
                        let edit = edit.filter(|_| obstacle.is_none());
                        let fix =
                            edit.map(|edit| Fix { file: file_index, document: document_index, edit: (path, edit) });
                        report.findings.push(Entry { row: Row { fixable: fix.is_some(), fix, ..row }, obstacle });
                    }
                }
            }
            report.findings[first..].sort_by_key(|entry| (entry.row.line, entry.row.column));
        }
        report.notes.extend(self.gaps(input));
        report.notes.extend(input.notes());
        Outcome { report, errors: input.failures() }
    }

    /// Why the field at `path` must not be edited.
    fn obstacle(&self, rule: RuleId, path: &Path, file: &File, treatment: Option<&Treatment<'_>>) -> Option<Obstacle> {
        if self.config.action(rule) == Action::Warn {
            return Some(Obstacle::OnlyWarns);
        }
        file.obstacle.clone().or_else(|| treatment?.dependency_on(path).map(Obstacle::from))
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
        for item in input.items().filter(|item| !self.config.exemptions.covers_object(&item.id)) {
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

/// Whether a field is for SOPS or Kustomize, which take it out before the object is applied.
fn is_for_tool(path: &Path, object: &serde_json::Value) -> bool {
    match path.0.as_slice() {
        [Segment::Key(first), ..] if first == "sops" => is_encrypted(object),
        [.., Segment::Key(last)] => kustomize::is_directive(last),
        _ => false,
    }
}

/// Names the places of earlier declarations, parsing each of their documents at most once more.
struct Places<'a> {
    input: &'a Input,
    parsed: HashMap<(usize, usize), Option<manifest::Syntax<'a>>>,
}

impl Places<'_> {
    fn describe(&mut self, (file, document, path): &Position) -> String {
        let File { source, stream, .. } = &self.input.files[*file];
        let syntax =
            self.parsed.entry((*file, *document)).or_insert_with(|| stream.documents[*document].syntax(&source.text));
        let at = syntax.as_ref().map_or(0, |syntax| syntax.locate(&path.join("metadata").join("name")).start);
        format!("{}:{}", inline(&source.origin.name()), source.line(at).0)
    }
}
