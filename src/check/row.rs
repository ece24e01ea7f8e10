//! A finding with its place in a file.

use std::ops::Range;

use serde::Serialize;

use crate::{
    manifest::{Edit, Source},
    report::Found,
};

/// Of a longer line, only the key is shown.
const MAX_SHOWN_BYTES: usize = 240;

#[derive(Debug, Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub found: Found,
    pub file: String,
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    pub fixable: bool,
    #[serde(skip)]
    pub excerpt: Excerpt,
    #[serde(skip)]
    pub fix: Option<Fix>,
}

#[derive(Debug)]
pub struct Excerpt {
    pub text: String,
    pub marked: Range<usize>,
}

#[derive(Debug)]
pub struct Fix {
    /// Indexes into the input.
    pub file: usize,
    pub document: usize,
    pub edit: Edit,
}

/// Counts columns for positions that mostly ascend, so that one huge line of JSON is counted once.
#[derive(Default)]
pub struct Columns {
    at: usize,
    column: usize,
}

impl Row {
    /// `key` is what to point at. Of a document with a Secret, nothing else is shown.
    pub fn new(found: Found, source: &Source, key: Range<usize>, is_secret: bool, columns: &mut Columns) -> Self {
        let (text, (line, line_start)) = (&source.text, source.line(key.start));
        let between = |a: usize, b: usize| text.get(a..b).map_or(0, |text| text.chars().count());
        let column = match columns.at {
            at if at <= line_start => between(line_start, key.start),
            at if at <= key.start => columns.column + between(at, key.start),
            at if at - key.start < key.start - line_start && source.line(at).0 == line => {
                columns.column - between(key.start, at)
            }
            _ => between(line_start, key.start),
        };
        *columns = Columns { at: key.start, column };

        let window = &text[line_start..text.floor_char_boundary(line_start + MAX_SHOWN_BYTES + 1)];
        let whole = window
            .lines()
            .next()
            .filter(|whole| !is_secret && whole.len() <= MAX_SHOWN_BYTES && key.end <= line_start + whole.len());
        let excerpt = match whole {
            Some(whole) => Excerpt { text: whole.to_owned(), marked: key.start - line_start..key.end - line_start },
            None => {
                let key = crate::text::inline(text.get(key).unwrap_or_default());
                let indent = column.min(40);
                Excerpt { marked: indent..indent + key.len(), text: format!("{:indent$}{key}: ...", "") }
            }
        };
        Self { found, file: source.origin.name(), line, column: column + 1, fixable: false, excerpt, fix: None }
    }
}
