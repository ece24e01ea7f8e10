//! Leads from a field of a rendered object back to the file, and if possible the line, that it comes from.

use std::{
    cmp::Reverse,
    collections::HashMap,
    ops::Range,
    path::{Path as FilePath, PathBuf},
};

use serde_json::Value;

use super::{
    job::{RenderedObject, Rendering},
    workspace::Workspace,
};
use crate::{
    model::{keyed_path::KeyedPath, path::Path, tree::text},
    sources::{
        files::{items, secrets},
        manifest::{Origin, Source, Stream, is_in_templates},
    },
};

pub struct Locator<'a> {
    workspace: &'a Workspace<'a>,
    files: HashMap<PathBuf, Parsed>,
}

struct Parsed {
    source: Source,
    /// Empty for a template.
    stream: Stream,
    may_hold_secret: bool,
    /// What has been located, by document and pointer. A base is met again in each of its overlays.
    spans: HashMap<(usize, String), Range<usize>>,
}

pub struct Place<'a> {
    pub source: &'a Source,
    /// Empty, at the start of the file, if the line is not known.
    pub key: Range<usize>,
    pub is_secret: bool,
    /// Whether it is surely this object's, and no place that other objects of the file would get too.
    pub is_exact: bool,
}

/// An object in a file that a rendered one may come from. The greatest is the likeliest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    /// A prefix or a suffix may have been added, so the longest name that the rendered one holds counts.
    name_length: usize,
    has_field: bool,
    has_namespace: bool,
    /// A patch that has the field has the last word.
    rank: Reverse<usize>,
    document: usize,
    item: usize,
}

impl<'a> Locator<'a> {
    pub fn new(workspace: &'a Workspace<'a>) -> Self {
        Self { workspace, files: HashMap::new() }
    }

    pub fn file_of(&mut self, rendering: &Rendering, object: &RenderedObject) -> PathBuf {
        self.origin(rendering, object, &KeyedPath::default()).0
    }

    pub fn locate(&mut self, rendering: &Rendering, object: &RenderedObject, field: &KeyedPath) -> Place<'_> {
        let (file, candidate) = self.origin(rendering, object, field);
        let parsed = self.parsed(&file);
        let key = match &candidate {
            Some(candidate) => parsed.span(candidate, field),
            None if object.source.is_some() => line_in_template(&parsed.source.text, field),
            None => 0..0,
        };
        Place { source: &parsed.source, is_exact: !key.is_empty(), key, is_secret: parsed.may_hold_secret }
    }

    fn origin(
        &mut self,
        rendering: &Rendering,
        object: &RenderedObject,
        field: &KeyedPath,
    ) -> (PathBuf, Option<Candidate>) {
        let patches = rendering.files.patches.iter().filter(|_| !field.0.is_empty()).map(|file| (file, true));
        let files: Vec<_> = match &object.source {
            Some(file) => vec![(file, false)],
            None => patches.chain(rendering.files.resources.iter().map(|file| (file, false))).collect(),
        };
        let mut best = None;
        for (rank, (file, is_patch)) in files.into_iter().enumerate() {
            let candidates = self.parsed(file).candidates(&object.value, field, rank);
            // Every patch has a name, so that is no sign of where it comes from.
            let is_set_there =
                |candidate: &Candidate| candidate.has_field && *field != KeyedPath::of_fields(&["metadata", "name"]);
            best = best.max(
                candidates
                    .into_iter()
                    .filter(|candidate| !is_patch || is_set_there(candidate))
                    .max()
                    .map(|candidate| (candidate, file)),
            );
        }
        match best {
            Some((candidate, file)) => (file.clone(), Some(candidate)),
            None => (object.source.clone().unwrap_or_else(|| rendering.job.declared_in.clone()), None),
        }
    }

    fn parsed(&mut self, file: &FilePath) -> &mut Parsed {
        self.files.entry(file.to_owned()).or_insert_with(|| {
            let origin = Origin::File(self.workspace.shown(file));
            let text = Source::read(&Origin::File(file.to_owned())).map(|source| source.text).unwrap_or_default();
            let stream = Stream::parse(if is_in_templates(file) && text.contains("{{") { "" } else { &text });
            let may_hold_secret =
                secrets::in_text(&text) || stream.documents.iter().any(|document| secrets::in_value(&document.value));
            Parsed { source: Source::new(origin, text), stream, may_hold_secret, spans: HashMap::new() }
        })
    }
}

impl Parsed {
    fn candidates(&self, rendered: &Value, field: &KeyedPath, rank: usize) -> Vec<Candidate> {
        let name = text(&rendered["metadata"]["name"]);
        let mut found = Vec::new();
        for (document, content) in self.stream.documents.iter().enumerate() {
            for (index, item) in items(content).iter().enumerate().filter(|(_, item)| rendered["kind"] == item.id.kind)
            {
                if name.contains(item.id.name) || item.id.name.contains('$') {
                    found.push(Candidate {
                        name_length: if item.id.name.contains('$') { 0 } else { item.id.name.len() },
                        has_field: item.value.pointer(field.locate(item.value).pointer().as_str()).is_some(),
                        has_namespace: rendered["metadata"]["namespace"] == item.id.namespace,
                        rank: Reverse(rank),
                        document,
                        item: index,
                    });
                }
            }
        }
        found
    }

    fn span(&mut self, candidate: &Candidate, field: &KeyedPath) -> Range<usize> {
        let document = &self.stream.documents[candidate.document];
        let item = &items(document)[candidate.item];
        let path = Path([item.path.0.clone(), field.locate(item.value).0].concat());
        let locate = || document.syntax(&self.source.text).map_or(0..0, |syntax| syntax.locate(&path));
        self.spans.entry((candidate.document, path.pointer().to_string())).or_insert_with(locate).clone()
    }
}

/// A template cannot be parsed. The innermost key of the field that starts exactly one of its lines is the best guess.
fn line_in_template(template: &str, field: &KeyedPath) -> Range<usize> {
    let only_line = |depth: usize| {
        let name = Some(field.name_at(depth)).filter(|name| !name.is_empty())?;
        let starts_line = |at: &usize| {
            let before = template[..*at].rsplit('\n').next().unwrap_or_default();
            before.trim_matches([' ', '-', '"']).is_empty() && before.starts_with([' ', '-']) == (depth > 0)
        };
        let is_key = |at: &usize| template[at + name.len()..].trim_start_matches('"').starts_with(':');
        let mut places = template.match_indices(name).map(|(at, _)| at).filter(|at| is_key(at) && starts_line(at));
        places.next().filter(|_| places.next().is_none()).map(|at| at..at + name.len())
    };
    (0..field.0.len()).rev().find_map(only_line).unwrap_or(0..0)
}
