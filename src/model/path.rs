//! Where in an object a finding is.

use std::fmt;

use json_patch::jsonptr::PointerBuf;

use super::{
    json::{Name, Step},
    text::inline,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Segment {
    Key(String),
    Index(usize),
}

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Path(pub Vec<Segment>);

impl From<&str> for Segment {
    fn from(key: &str) -> Self {
        Self::Key(key.to_owned())
    }
}

impl From<usize> for Segment {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl Path {
    pub fn join(&self, segment: impl Into<Segment>) -> Self {
        Self([self.0.as_slice(), &[segment.into()]].concat())
    }

    /// Runs `visit` one step further down.
    pub fn within(&mut self, segment: impl Into<Segment>, visit: impl FnOnce(&mut Self)) {
        self.0.push(segment.into());
        visit(self);
        self.0.pop();
    }

    pub fn pointer(&self) -> PointerBuf {
        PointerBuf::from_tokens(self.0.iter().map(|segment| match segment {
            Segment::Key(key) => key.clone(),
            Segment::Index(index) => index.to_string(),
        }))
    }
}

impl<const N: usize> From<[&str; N]> for Path {
    fn from(keys: [&str; N]) -> Self {
        Self(keys.map(Segment::from).into())
    }
}

impl From<&[Step<'_>]> for Path {
    fn from(steps: &[Step<'_>]) -> Self {
        let segment = |step: &Step<'_>| match &step.name {
            Name::Key(key) => Segment::Key(key.to_string()),
            Name::Index(index) => Segment::Index(*index),
        };
        Self(steps.iter().map(segment).collect())
    }
}

/// As kubectl names a field: `spec.containers[0].name`.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.0.iter().map(|segment| match segment {
            Segment::Key(key) => format!(".{key}"),
            Segment::Index(index) => format!("[{index}]"),
        });
        let text: String = parts.collect();
        f.write_str(&inline(text.strip_prefix('.').unwrap_or(&text)))
    }
}
