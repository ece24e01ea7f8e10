//! The scalars and keys of JSON text, each with its path.

use std::{borrow::Cow, hash::BuildHasher};

use foldhash::quality::FixedState;

use super::{Token, string, tokens};

/// Stands for a path's keys, without its list indexes. Equal paths have equal routes in any document.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Route(u64);

impl Route {
    pub fn to(self, key: &str) -> Self {
        Self(FixedState::with_seed(self.0).hash_one(key))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Name<'a> {
    Key(Cow<'a, str>),
    Index(usize),
}

#[derive(Debug, Clone)]
pub struct Step<'a> {
    pub name: Name<'a>,
    /// Of the path up to and including this step.
    pub route: Route,
}

impl Step<'_> {
    pub fn key(&self) -> Option<&str> {
        match &self.name {
            Name::Key(key) => Some(key),
            Name::Index(_) => None,
        }
    }
}

/// The API server accepts no deeper JSON.
const MAX_DEPTH: usize = 10_000;

/// Calls `visit` for each [`Token::Key`] and [`Token::Scalar`] of a value that stands at `root`.
pub fn walk<'a>(json: &'a str, root: Route, mut visit: impl FnMut(&[Step<'a>], Token<'a>)) {
    let mut path: Vec<Step<'a>> = Vec::new();
    let route = |path: &[Step<'_>]| path.last().map_or(root, |step| step.route);
    for token in tokens(json) {
        match token {
            Token::BeginObject | Token::BeginArray if path.len() > MAX_DEPTH => return,
            // An object's first key takes the place of this step.
            Token::BeginObject | Token::BeginArray => {
                path.push(Step { name: Name::Index(0), route: route(&path) });
                continue;
            }
            Token::Key(raw) => {
                path.pop();
                let key = string(raw).unwrap_or_default();
                path.push(Step { route: route(&path).to(&key), name: Name::Key(key) });
                visit(&path, token);
            }
            Token::Scalar(_) => visit(&path, token),
            Token::EndObject | Token::EndArray => drop(path.pop()),
        }
        if let Some(Step { name: Name::Index(index), .. }) = path.last_mut() {
            *index += 1;
        }
    }
}
