//! One YAML document as it is written: a tree with byte positions.

use std::{borrow::Cow, ops::Range};

use granit_parser::{Event, Parser, ScalarStyle, Span, StrInput, StructureStyle};

use super::{Problem, scalar};
use crate::path::Segment;

/// Bounds every recursion over a document.
pub const MAX_DEPTH: usize = 255;

pub struct Node<'a> {
    /// From its first byte to its last, without the white space and comments after it.
    pub span: Range<usize>,
    /// Zero for none.
    pub anchor: usize,
    pub content: Content<'a>,
}

pub enum Content<'a> {
    /// A plain scalar, which may be a number, a boolean or null.
    Plain(Cow<'a, str>),
    String(Cow<'a, str>),
    Alias(usize),
    List(Vec<Node<'a>>),
    Map {
        entries: Vec<Entry<'a>>,
        is_flow: bool,
    },
}

pub struct Entry<'a> {
    pub key: Node<'a>,
    pub value: Node<'a>,
}

impl Entry<'_> {
    pub fn span(&self) -> Range<usize> {
        self.key.span.start..self.value.span.end
    }

    pub fn is_named(&self, name: &str) -> bool {
        match &self.key.content {
            Content::String(key) => key == name,
            Content::Plain(key) => super::value::key(scalar::resolve(key)).is_some_and(|key| key == name),
            _ => false,
        }
    }
}

impl<'a> Node<'a> {
    /// One step down, if the child is written here and not brought in by an alias. Also gives the span that names it.
    pub fn child(&self, segment: &Segment) -> Option<(&Self, Range<usize>)> {
        match (&self.content, segment) {
            (Content::List(items), Segment::Index(index)) => items.get(*index).map(|item| (item, item.first_token())),
            (Content::Map { entries, .. }, Segment::Key(name)) => {
                entries.iter().rfind(|entry| entry.is_named(name)).map(|entry| (&entry.value, entry.key.span.clone()))
            }
            _ => None,
        }
    }

    /// What to point at for `path`: its key, or the nearest that is written.
    pub fn locate(&self, path: &[Segment]) -> Range<usize> {
        let mut at = (self, self.first_token());
        for segment in path {
            let Some(child) = at.0.child(segment) else { break };
            at = child;
        }
        at.1
    }

    fn first_token(&self) -> Range<usize> {
        match &self.content {
            Content::Map { entries, .. } if !entries.is_empty() => entries[0].key.span.clone(),
            _ => self.span.start..self.span.start,
        }
    }
}

/// The documents in `range` of `text`. Positions count from the start of `text`.
pub fn parse(text: &str, range: Range<usize>) -> Result<Vec<Node<'_>>, Problem> {
    let options = granit_parser::options! {
        emit_comments: false, block_scalar_eof_without_line_feed: true,
        flow_nesting_limit: MAX_DEPTH + 1, block_nesting_limit: MAX_DEPTH + 1,
    };
    let parser = Parser::new_from_str_with_options(&text[range.clone()], options);
    let mut builder = Builder { parser, text, offset: range.start, last_end: range.start };
    let mut documents = Vec::new();
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(documents),
            (event, span) if event.is_node() => documents.push(builder.node(event, span, 0)?),
            _ => {}
        }
    }
}

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    offset: usize,
    /// Where the last thing that was written ends.
    last_end: usize,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Range<usize>), Problem> {
        let range = |span: Span| {
            span.byte_range()
                .map_or(self.last_end..self.last_end, |range| range.start + self.offset..range.end + self.offset)
        };
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, range(span))),
            Some(Err(error)) => {
                Err(Problem::new(self.offset + error.marker().byte_offset().unwrap_or(0), error.info()))
            }
            None => Err(Problem::new(self.last_end, "the document ends too early")),
        }
    }

    fn node(&mut self, event: Event<'a>, span: Range<usize>, depth: usize) -> Result<Node<'a>, Problem> {
        if depth > MAX_DEPTH {
            return Err(Problem::too_deep(span.start));
        }
        let written = self.text.get(span.clone()).unwrap_or_default().trim_end();
        let (anchor, content) = match event {
            // An absent value is placed right after its key.
            Event::Scalar(_, ScalarStyle::Plain, anchor, tag) if written.is_empty() || written == ":" => {
                let content = if tag.is_some() { Content::String("".into()) } else { Content::Plain("".into()) };
                return Ok(Node { span: self.last_end..self.last_end, anchor, content });
            }
            Event::Scalar(text, style, anchor, tag) => {
                self.last_end = span.start + written.len();
                let is_plain = match tag.as_deref().and_then(|tag| tag.core_suffix()) {
                    Some(suffix) => matches!(suffix, "int" | "float" | "bool" | "null"),
                    None => style == ScalarStyle::Plain && tag.is_none(),
                };
                (anchor, if is_plain { Content::Plain(text) } else { Content::String(text) })
            }
            Event::Alias(target) => {
                self.last_end = span.end;
                (0, Content::Alias(target))
            }
            Event::SequenceStart(style, anchor, _) => (anchor, Content::List(self.children(style, true, depth)?)),
            Event::MappingStart(style, anchor, _) => {
                let mut children = self.children(style, false, depth)?.into_iter();
                let entries =
                    std::iter::from_fn(|| Some(Entry { key: children.next()?, value: children.next()? })).collect();
                (anchor, Content::Map { entries, is_flow: style == StructureStyle::Flow })
            }
            _ => return Err(Problem::new(span.start, "unexpected YAML")),
        };
        Ok(Node { span: span.start.min(self.last_end)..self.last_end, anchor, content })
    }

    fn children(&mut self, style: StructureStyle, is_list: bool, depth: usize) -> Result<Vec<Node<'a>>, Problem> {
        let mut children = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd | Event::MappingEnd, span) => {
                    // A lone pair in a flow list has no braces of its own.
                    if style == StructureStyle::Flow
                        && self.text.get(span.clone()).is_some_and(|end| end.starts_with(['}', ']']))
                    {
                        self.last_end = span.start + 1;
                    }
                    return Ok(children);
                }
                (event, span) => {
                    let child = self.node(event, span, depth + 1)?;
                    if is_list && style == StructureStyle::Block && child.span.is_empty() {
                        self.pass_dash();
                    }
                    children.push(child);
                }
            }
        }
    }

    /// An empty item of a list is nothing but its dash.
    fn pass_dash(&mut self) {
        let mut at = self.last_end;
        for line in self.text[at..].split_inclusive('\n') {
            if line.trim_start().starts_with('-') {
                self.last_end = at + line.len() - line.trim_start().len() + 1;
                return;
            }
            at += line.len();
        }
    }
}
