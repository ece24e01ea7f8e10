//! Everything that one run was given: its files, their documents, and the objects in those.

use std::{fmt, path::PathBuf};

use serde::Serialize;
use serde_json::Value;

use crate::{
    manifest::{self, Document, Found, Origin, Problem, Source, Stream},
    object::{Identity, group_version},
    path::Path,
    report::{Note, count},
    text::one_line,
};

pub struct Input {
    pub files: Vec<File>,
    /// Inputs that could not be read at all.
    failures: Vec<Failure>,
    skipped: usize,
}

pub struct File {
    pub source: Source,
    pub stream: Stream,
    /// Beside a kustomization, files patch one another, so each is compared only with itself.
    pub stands_alone: bool,
}

/// A part of the input that could not be checked. It fails the run.
#[derive(Debug, Clone, Serialize)]
pub struct Failure {
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

/// `file:line: message`, safe to print.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map_or_else(String::new, |line| format!(":{line}"));
        write!(f, "{}{line}: {}", one_line(&self.file), one_line(&self.message))
    }
}

/// One Kubernetes object: a document, or an item of a list.
pub struct Item<'a> {
    pub id: Identity<'a>,
    pub version: &'a str,
    /// Set once the kind has been looked up.
    pub is_cluster_scoped: bool,
    pub value: &'a Value,
    /// Where it is in its document.
    pub path: Path,
}

impl Input {
    pub fn read(paths: &[PathBuf]) -> Self {
        let mut input = Self { files: Vec::new(), failures: Vec::new(), skipped: 0 };
        for found in manifest::find(paths) {
            match found {
                Found::Named(origin) => input.add(&origin, true),
                Found::InFolder(origin) => input.add(&origin, false),
                Found::Other => input.skipped += 1,
                Found::Unreadable(path, message) => {
                    input.failures.push(Failure { file: Origin::File(path).name(), line: None, message })
                }
            }
        }
        input
    }

    fn add(&mut self, origin: &Origin, was_named: bool) {
        let source = match Source::read(origin) {
            Ok(source) => source,
            Err(error) => {
                return self.failures.push(Failure { file: origin.name(), line: None, message: error.to_string() });
            }
        };
        let (stands_alone, is_json) = match origin {
            Origin::File(path) => (
                ["kustomization.yaml", "kustomization.yml", "Kustomization"]
                    .iter()
                    .any(|name| path.with_file_name(name).is_file()),
                path.extension().is_some_and(|extension| extension == "json"),
            ),
            Origin::Stdin => (false, false),
        };
        // Many tools keep settings in JSON with comments.
        if is_json && !was_named && !source.text.contains("apiVersion") {
            self.skipped += 1;
            return;
        }
        let file = File { stream: parse(&source.text), source, stands_alone };
        if was_named
            || !file.stream.problems.is_empty()
            || file.stream.documents.iter().any(|document| !items(document).is_empty())
        {
            self.files.push(file);
        } else {
            self.skipped += 1;
        }
    }

    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        self.files.iter().flat_map(|file| &file.stream.documents).flat_map(items)
    }

    pub fn failures(&self) -> Vec<Failure> {
        let problems = self.files.iter().flat_map(|File { source, stream, .. }| {
            let failure = |problem: &Problem| Failure {
                file: source.origin.name(),
                line: Some(source.line(problem.at).0),
                message: problem.cause.clone(),
            };
            stream.problems.iter().map(failure)
        });
        self.failures.iter().cloned().chain(problems).collect()
    }

    pub fn notes(&self) -> Vec<Note> {
        let mut notes = Vec::new();
        for File { source, stream, .. } in &self.files {
            let others: Vec<_> = stream.documents.iter().filter(|document| items(document).is_empty()).collect();
            if let Some(first) = others.first() {
                let (file, line) = (source.origin.name(), source.line(first.range.start).0);
                notes.push(Note::new(
                    "no-manifest",
                    format!("{file}:{line}: passed over {} with no Kubernetes object", count(others.len(), "document")),
                ));
            }
        }
        if self.skipped > 0 {
            notes.push(Note::new("skipped", format!("skipped {} with no manifests", count(self.skipped, "file"))));
        }
        notes.push(Note::new(
            "checked",
            format!("checked {} in {}", count(self.items().count(), "object"), count(self.files.len(), "file")),
        ));
        notes
    }
}

impl File {
    pub fn set_text(&mut self, text: String) {
        self.stream = parse(&text);
        self.source.set_text(text);
    }

    /// Whether any of its text may be a Secret's data.
    pub fn may_hold_secret(&self) -> bool {
        !self.stream.problems.is_empty() || self.stream.documents.iter().any(holds_secret)
    }
}

/// Also one that is wrapped in another object, as in a template or a policy.
pub fn holds_secret(document: &Document) -> bool {
    fn search(value: &Value) -> bool {
        match value {
            Value::Object(fields) => {
                matches!(value["kind"].as_str(), Some("Secret" | "SecretList")) || fields.values().any(search)
            }
            Value::Array(items) => items.iter().any(search),
            _ => false,
        }
    }
    search(&document.value)
}

/// A template can also be valid YAML, with its braces inside a name.
fn parse(text: &str) -> Stream {
    let mut stream = Stream::parse(text);
    let is_template = |item: &Item<'_>| {
        [item.id.kind, item.id.namespace, item.id.name, item.version].iter().any(|part| part.contains("{{"))
    };
    for document in stream.documents.extract_if(.., |document| items(document).iter().any(is_template)) {
        let braces = text[document.range.clone()].find("{{").unwrap_or(0);
        stream.problems.push(Problem::unrendered(document.range.start + braces));
    }
    stream
}

pub fn items(document: &Document) -> Vec<Item<'_>> {
    let mut found = Vec::new();
    collect(&document.value, (None, None), &mut Path::default(), &mut found);
    found
}

/// The items of a typed list, such as a `RoleList`, may leave their type to the list.
fn collect<'a>(
    value: &'a Value,
    implied: (Option<&'a str>, Option<&'a str>),
    path: &mut Path,
    found: &mut Vec<Item<'a>>,
) {
    let (Some(api_version), Some(kind)) =
        (value["apiVersion"].as_str().or(implied.0), value["kind"].as_str().or(implied.1))
    else {
        return;
    };
    if let (Some(item_kind), Some(list)) = (kind.strip_suffix("List"), value["items"].as_array()) {
        let implied = if item_kind.is_empty() { (None, None) } else { (Some(api_version), Some(item_kind)) };
        for (index, item) in list.iter().enumerate() {
            path.within("items", |path| path.within(index, |path| collect(item, implied, path, found)));
        }
        return;
    }
    let (group, version) = group_version(api_version);
    let [namespace, name] = ["namespace", "name"].map(|field| value["metadata"][field].as_str().unwrap_or_default());
    // A tool's own settings, such as a kustomization, look like an object and never reach a cluster.
    if value["metadata"].is_object() && group != "kustomize.config.k8s.io" {
        found.push(Item {
            id: Identity { group, kind, namespace, name },
            version,
            is_cluster_scoped: false,
            value,
            path: path.clone(),
        });
    }
}
