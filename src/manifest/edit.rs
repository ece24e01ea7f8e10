//! Turns edits of fields into the smallest changes of text. [`super::rewrite`] checks the result.

use std::{cmp::Reverse, collections::BTreeMap, ops::Range};

use serde_json::Value;

use super::{
    scalar,
    syntax::{Content, Entry, Node},
};
use crate::{
    path::{Path, Segment},
    rules::FieldEdit,
};

/// A change to one field of a document.
pub type Edit = (Path, FieldEdit);

type Splice = (Range<usize>, String);

/// The new text of the document in `range`. Edits that have no place in the text are left out.
pub fn apply(text: &str, range: Range<usize>, root: &Node<'_>, edits: &[&Edit]) -> String {
    // By where each map starts and, for one that opens its parent, by depth.
    let mut by_map = BTreeMap::<_, (Map<'_>, Vec<_>)>::new();
    let line_end = if text[range.clone()].contains("\r\n") { "\r\n" } else { "\n" };
    let is_json = text[root.span.start..].starts_with('{') && text[root.locate(&[]).start..].starts_with('"');
    for (path, edit) in edits {
        if let [parents @ .., Segment::Key(name)] = path.0.as_slice()
            && let Some(node) = parents.iter().try_fold(root, |node, segment| Some(node.child(segment)?.0))
            && let Content::Map { entries, is_flow } = &node.content
        {
            let map = Map { text, span: node.span.clone(), entries, is_flow: *is_flow, line_end, is_json };
            by_map
                .entry(Reverse((node.span.start, parents.len())))
                .or_insert((map, Vec::new()))
                .1
                .push((name.as_str(), edit));
        }
    }
    // Inner maps come first, and the sort is stable, so what they add stays ahead of what their parents add at the same place.
    let mut splices: Vec<_> = by_map.into_values().flat_map(|(map, edits)| map.splices(&edits)).collect();
    splices.sort_by_key(|(range, _)| range.start);
    let (mut out, mut copied) = (String::new(), range.start);
    for (replaced, replacement) in splices {
        if let Some(kept) = text.get(copied..replaced.start).filter(|_| replaced.end <= range.end) {
            out.extend([kept, &replacement]);
            copied = replaced.end;
        }
    }
    out + &text[copied..range.end]
}

struct Map<'a> {
    text: &'a str,
    span: Range<usize>,
    entries: &'a [Entry<'a>],
    is_flow: bool,
    line_end: &'static str,
    is_json: bool,
}

impl Map<'_> {
    fn splices(&self, edits: &[(&str, &FieldEdit)]) -> Vec<Splice> {
        let is_removed =
            |entry: &Entry<'_>| edits.iter().any(|(name, edit)| **edit == FieldEdit::Remove && entry.is_named(name));
        let (mut splices, mut index) = (Vec::new(), 0);
        for run in self.entries.chunk_by(|a, b| is_removed(a) == is_removed(b)) {
            if is_removed(&run[0]) {
                splices.extend(self.remove(index..index + run.len()));
            }
            index += run.len();
        }
        let mut added = Vec::new();
        for (name, edit) in edits {
            let FieldEdit::Set(value) = edit else { continue };
            match self.entries.iter().rfind(|entry| entry.is_named(name)) {
                Some(entry) => splices.push(self.replace(entry, value)),
                None => added.push(format!("{}: {}", self.render(&Value::from(*name)), self.render(value))),
            }
        }
        splices.extend((!added.is_empty()).then(|| self.add(&added)));
        splices
    }

    fn remove(&self, run: Range<usize>) -> Vec<Splice> {
        let entries = &self.entries[run.clone()];
        let span = entries[0].span().start..entries[entries.len() - 1].span().end;
        let (before, after) = (run.start.checked_sub(1).map(|index| &self.entries[index]), self.entries.get(run.end));
        if !self.is_flow {
            return match (before, after) {
                // A block map cannot be empty.
                (None, None) => vec![(span.start..self.end_of_line(span.end), "{}".to_owned())],
                // The first key shares its line with a list's dash, and the next key moves up to it.
                (None, Some(next)) if self.indent(span.start).is_none() => {
                    let line_end = self.end_of_line(span.end);
                    let has_comment = self.text[line_end..next.span().start].contains('#');
                    vec![(span.start..if has_comment { line_end } else { next.span().start }, String::new())]
                }
                // Comment lines between the entries stay.
                _ => entries.iter().map(|entry| (self.lines(entry.span()), String::new())).collect(),
            };
        }
        let removed = match (before, after) {
            (_, Some(next)) => span.start..next.span().start,
            (Some(previous), None) => previous.span().end..span.end,
            (None, None) => self.span.start + 1..self.span.end - 1,
        };
        let gaps = [removed.start..span.start, span.end..removed.end];
        if gaps.into_iter().all(|gap| self.text.get(gap).is_some_and(|gap| !gap.contains('#'))) {
            return vec![(removed, String::new())];
        }
        // A comment is in the way. Entries that have lines to themselves can go with those lines.
        let has_own_lines = |entry: &&Entry<'_>| self.indent(entry.span().start).is_some();
        entries.iter().filter(has_own_lines).map(|entry| (self.lines(entry.span()), String::new())).collect()
    }

    /// Only a null is ever replaced.
    fn replace(&self, entry: &Entry<'_>, value: &Value) -> Splice {
        let key_end = entry.key.span.end;
        let colon = self.text[key_end..].find(':').map_or(key_end, |index| key_end + index + 1);
        (key_end..colon.max(entry.value.span.end), format!(": {}", self.render(value)))
    }

    fn add(&self, entries: &[String]) -> Splice {
        let (Some(first), Some(last)) = (self.entries.first(), self.entries.last()) else {
            return (self.span.start + 1..self.span.start + 1, entries.join(", "));
        };
        let (start, end) = (first.span().start, last.span().end);
        let (at, separator) = match self.indent(start) {
            Some(indent) if self.is_flow => (end, format!(",{}{indent}", self.line_end)),
            None if self.is_flow => (end, ", ".to_owned()),
            _ => (self.end_of_line(end), format!("{}{:2$}", self.line_end, "", start - self.start_of_line(start))),
        };
        (at..at, entries.iter().flat_map(|entry| [separator.as_str(), entry]).collect())
    }

    fn render(&self, value: &Value) -> String {
        if self.is_json { value.to_string() } else { scalar::render(value) }
    }

    /// The white space before `at`, if nothing else is on the line so far.
    fn indent(&self, at: usize) -> Option<&str> {
        let before = self.text[..at].trim_end_matches([' ', '\t']);
        (before.is_empty() || before.ends_with('\n')).then(|| &self.text[before.len()..at])
    }

    fn start_of_line(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |index| index + 1)
    }

    /// Before the line's end.
    fn end_of_line(&self, at: usize) -> usize {
        self.text[at..].find(['\r', '\n']).map_or(self.text.len(), |index| at + index)
    }

    /// The whole lines that `span` touches.
    fn lines(&self, span: Range<usize>) -> Range<usize> {
        self.start_of_line(span.start)
            ..self.text[span.end..].find('\n').map_or(self.text.len(), |index| span.end + index + 1)
    }
}
