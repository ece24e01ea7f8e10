//! Edits a document's text, and accepts the result only if reading it again shows exactly the intended changes.

use serde_json::Value;

use super::{
    Document,
    edit::{self, Edit},
    stream,
    value::Allowance,
};
use crate::{path::Segment, rules::FieldEdit};

/// How many groups of edits are tried for one document, each at the cost of reading it again.
const MAX_ATTEMPTS: usize = 64;

/// The document's new text, or `None` if no edit can be made safely. One that would reach another field
/// through an anchor is left out, as is one of a field that an alias brings in.
pub fn rewrite(text: &str, document: &Document, edits: &[Edit]) -> Option<String> {
    let syntax = document.syntax(text)?;
    let attempt = |tried: &[&Edit]| {
        let new_text = edit::apply(text, document.range.clone(), &syntax.0, tried);
        let new_value = stream::read(&new_text, 0..new_text.len(), &mut Allowance::for_text(text)).ok()?;
        is_intended(&document.value, &new_value, edits).then_some(new_text)
    };
    // All at once nearly always works. If not, halves are tried, until the edits at fault are found.
    let all: Vec<&Edit> = edits.iter().collect();
    let (mut accepted, mut pending, mut best) = (Vec::new(), vec![all.as_slice()], None);
    for _ in 0..MAX_ATTEMPTS {
        let Some(group) = pending.pop() else { break };
        if let Some(new_text) = attempt(&[&accepted, group].concat()) {
            accepted.extend_from_slice(group);
            best = Some(new_text);
        } else if group.len() > 1 {
            let (first, second) = group.split_at(group.len() / 2);
            pending.extend([second, first]);
        }
    }
    best.filter(|new_text| *new_text != text[document.range.clone()])
}

/// Whether `new` is `old` with some of the edits made, and nothing else changed.
fn is_intended(old: &Value, new: &Value, edits: &[Edit]) -> bool {
    let mut expected = old.clone();
    for (path, edit) in edits {
        let pointer = path.pointer();
        let (Some(Segment::Key(name)), Some(parent)) = (path.0.last(), pointer.parent()) else { continue };
        let Some(fields) = expected.pointer_mut(parent.as_str()).and_then(Value::as_object_mut) else { continue };
        match (edit, new.pointer(pointer.as_str())) {
            (FieldEdit::Remove, None) => drop(fields.remove(name)),
            (FieldEdit::Set(value), Some(found)) if found == value => drop(fields.insert(name.clone(), value.clone())),
            _ => {}
        }
    }
    expected == *new
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{manifest::Stream, path::Path};

    /// Each edit is a dotted path, followed by `=JSON` to set it.
    fn edited(text: &str, edits: &[&str]) -> String {
        let parse = |edit: &&str| {
            let (path, edit) = edit
                .split_once('=')
                .map_or((*edit, FieldEdit::Remove), |(path, value)| (path, FieldEdit::Set(value.parse().unwrap())));
            let segment = |part: &str| part.parse().map_or_else(|_| Segment::Key(part.to_owned()), Segment::Index);
            (Path(path.split('.').map(segment).collect()), edit)
        };
        let edits: Vec<_> = edits.iter().map(parse).collect();
        rewrite(text, &Stream::parse(text).documents[0], &edits).unwrap_or_else(|| text.to_owned())
    }

    #[track_caller]
    fn check(text: &str, edits: &[&str], expected: &str) {
        assert_eq!(edited(text, edits), expected);
        if text.contains('\n') {
            assert_eq!(edited(&text.replace('\n', "\r\n"), edits), expected.replace('\n', "\r\n"));
        }
    }

    #[test]
    fn removes_only_the_lines_concerned() {
        check(
            "a: é # one\n# two\nb:\n  c: |\n    x\n\n# three\nd:\n# four\ne: 1\n",
            &["b", "d"],
            "a: é # one\n# two\n\n# three\n# four\ne: 1\n",
        );
        check("a: 1\nb:\n- x\n-\nc: 1\nb: 2", &["b"], "a: 1\nc: 1\n");
        check("a:\n  b: ''\nc: 1\n", &["a.b"], "a:\n  {}\nc: 1\n");
        check("l:\n- a: ''\n  b: ''\n  c: 1\n  d: 2\n", &["l.0.a", "l.0.b"], "l:\n- c: 1\n  d: 2\n");
        check("l:\n- a: ''\n  # keep\n  c: 1\n", &["l.0.a"], "l:\n- \n  # keep\n  c: 1\n");
    }

    #[test]
    fn removes_from_flow_maps_and_json() {
        check("m: {a: 1, b: [2], c: 3} # note\n", &["m.a", "m.c"], "m: {b: [2]} # note\n");
        check("m: { a: {} }\n", &["m.a"], "m: {}\n");
        check("{\n  \"a\": 1,\n  \"b\": 2,\n  \"c\": {\n  }\n}", &["a", "c"], "{\n  \"b\": 2\n}");
        check("m: {\n  a: 1,\n  # keep\n  b: 2,\n}\n", &["m.a"], "m: {\n  # keep\n  b: 2,\n}\n");
    }

    #[test]
    fn adds_in_the_style_around_it() {
        check(
            "l:\n  - a: 1 # note\n    m:\n      x: 1\n  - b: 2",
            &["l.0.y=\"on\"", "l.0.m.z=1", "l.1.c=\"d\""],
            "l:\n  - a: 1 # note\n    m:\n      x: 1\n      z: 1\n    \"y\": \"on\"\n  - b: 2\n    c: d",
        );
        check("l: [{a: 1}, {}]\n", &["l.0.b=2", "l.1.b=2", "l.1.c=[]"], "l: [{a: 1, b: 2}, {b: 2, c: []}]\n");
        check(
            "{\n\t\"l\": [{\n\t\t\"a\": 1\n\t}, {}]\n}",
            &["l.0.b=\"c\"", "l.1.b=\"c\""],
            "{\n\t\"l\": [{\n\t\t\"a\": 1,\n\t\t\"b\": \"c\"\n\t}, {\"b\": \"c\"}]\n}",
        );
        check("a: # note\nb: ~\nc: |\n  x\n", &["a=1", "b=2", "d=3"], "a: 1 # note\nb: 2\nc: |\n  x\nd: 3\n");
    }

    #[test]
    fn an_edit_goes_through_an_anchor_only_where_every_alias_needs_it() {
        let text = "l:\n- &item\n  a: 1\n- *item\nother: 1\n";
        check(text, &["l.0.b=2", "l.1.b=2"], "l:\n- &item\n  a: 1\n  b: 2\n- *item\nother: 1\n");
        check(text, &["l.0.a", "other"], "l:\n- &item\n  a: 1\n- *item\n");
        check(text, &["l.1.a"], text);
        check("a: &x 1\nb: *x\n", &["a"], "a: &x 1\nb: *x\n");
        assert!(!is_intended(&json!({"a": 1}), &json!({"a": 2}), &[]));
    }
}
