//! The door for manifests: the same rules, on exactly what Git declares.

mod catalog;
mod input;
mod neighbours;
mod row;

use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashMap},
};

pub use catalog::Catalog;
pub use input::{Failure, File, Input};
use input::{Item, holds_secret, items};
use neighbours::{Neighbours, Position};
pub use row::Row;
use row::{Columns, Fix};
use serde::Serialize;

use crate::{
    config::{Action, Config, RuleId},
    kinds::Scope,
    manifest::{self, Document},
    path::Path,
    report::{Found, Note, Report, count},
    rules::{self, Manifest},
    text::inline,
};

/// One fix can make room for another, as when it empties a map.
const MAX_ROUNDS: usize = 4;

pub struct Checker {
    pub config: Config,
    pub catalog: Catalog,
}

#[derive(Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub report: Report<Row>,
    pub errors: Vec<Failure>,
}

impl Checker {
    pub fn check(&self, input: &Input) -> Outcome {
        let unit = |index: usize| input.files[index].stands_alone.then_some(index);
        let mut neighbours = Neighbours::default();
        for (index, file) in input.files.iter().enumerate() {
            file.stream
                .documents
                .iter()
                .flat_map(items)
                .for_each(|item| neighbours.note_autoscaler(unit(index), &item));
        }
        let (mut report, mut places) =
            (Report { findings: Vec::new(), notes: Vec::new() }, Places { input, parsed: HashMap::new() });
        for (file_index, File { source, stream, .. }) in input.files.iter().enumerate() {
            let (first, mut columns) = (report.findings.len(), Columns::default());
            for (document_index, document) in stream.documents.iter().enumerate() {
                let (syntax, is_secret) =
                    (LazyCell::new(|| document.syntax(&source.text)), LazyCell::new(|| holds_secret(document)));
                for item in self.scoped(document) {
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
                        let edit = finding.edits.pop().filter(|_| self.config.action(finding.rule) != Action::Warn);
                        let fix =
                            edit.map(|edit| Fix { file: file_index, document: document_index, edit: (path, edit) });
                        report.findings.push(Row { fixable: fix.is_some(), fix, ..row });
                    }
                }
            }
            report.findings[first..].sort_by_key(|row| (row.line, row.column));
        }
        report.notes.extend(self.gaps(input));
        report.notes.extend(input.notes());
        Outcome { report, errors: input.failures() }
    }

    /// Fixes the texts in `input`. Returns how many findings there were, and what is left. A file
    /// with a broken document is not changed.
    pub fn fix(&self, input: &mut Input) -> (usize, Outcome) {
        let mut outcome = self.check(input);
        let found = outcome.report.findings.len();
        for _ in 0..MAX_ROUNDS {
            let mut edits = BTreeMap::<usize, BTreeMap<usize, Vec<_>>>::new();
            for fix in outcome.report.findings.iter().filter_map(|row| row.fix.as_ref()) {
                edits.entry(fix.file).or_default().entry(fix.document).or_default().push(fix.edit.clone());
            }
            let changed = edits.into_iter().filter(|(file, edits)| rewrite(&mut input.files[*file], edits)).count();
            if changed == 0 {
                break;
            }
            outcome = self.check(input);
        }
        (found, outcome)
    }

    /// A document's objects, with no namespace where the kind is known to have none.
    fn scoped<'a>(&self, document: &'a Document) -> Vec<Item<'a>> {
        let mut found = items(document);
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

/// Returns whether the file changed.
fn rewrite(file: &mut File, edits: &BTreeMap<usize, Vec<manifest::Edit>>) -> bool {
    let (text, mut new_text, mut copied) = (&file.source.text, String::new(), 0);
    for (&index, edits) in edits.iter().filter(|_| file.stream.problems.is_empty()) {
        let document = &file.stream.documents[index];
        if let Some(rewritten) = manifest::rewrite(text, document, edits) {
            new_text.extend([&text[copied..document.range.start], &rewritten]);
            copied = document.range.end;
        }
    }
    if copied > 0 {
        file.set_text(new_text + &text[copied..]);
    }
    copied > 0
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
