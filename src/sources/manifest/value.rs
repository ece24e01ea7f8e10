//! From a document as written to the JSON that kubectl would send, within limits.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::{
    Problem, scalar,
    syntax::{Anchor, Content, Entry, MAX_DEPTH, Node},
};

/// About what a value takes in memory, beside its text.
const NODE_BYTES: usize = 100;

/// How many bytes aliases may add to one input.
pub struct Allowance(usize);

impl Allowance {
    pub fn for_text(text: &str) -> Self {
        Self((32 << 20) + 20 * text.len())
    }

    fn spend(&mut self, bytes: usize, at: usize) -> Result<(), Problem> {
        self.0 = self.0.checked_sub(bytes).ok_or_else(|| Problem::new(at, "aliases expand to too much"))?;
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Extent {
    bytes: usize,
    depth: usize,
}

/// Frees each node once it is converted, so that the tree and the value are never both whole in memory.
pub fn convert(document: Node<'_>, allowance: &mut Allowance) -> Result<Value, Problem> {
    Ok(Converter { anchors: HashMap::new(), allowance }.node(document)?.0)
}

/// JSON has only strings for keys, so kubectl spells out numbers and booleans.
pub fn key(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

struct Converter<'a> {
    anchors: HashMap<Anchor, (Value, Extent)>,
    allowance: &'a mut Allowance,
}

impl Converter<'_> {
    fn node(&mut self, node: Node<'_>) -> Result<(Value, Extent), Problem> {
        let mut extent = Extent { bytes: NODE_BYTES, depth: 0 };
        let value = match node.content {
            Content::Plain(text) => {
                extent.bytes += text.len();
                scalar::resolve(&text)
            }
            Content::String(text) => {
                extent.bytes += text.len();
                text.as_ref().into()
            }
            Content::Alias(target) => {
                let (value, of_anchor) = self
                    .anchors
                    .get(&target)
                    .ok_or_else(|| Problem::new(node.span.start, "an anchor contains its own alias"))?;
                self.allowance.spend(of_anchor.bytes, node.span.start)?;
                extent = *of_anchor;
                value.clone()
            }
            Content::List(items) => Value::Array(self.list(items, &mut extent)?),
            Content::Map(map) => Value::Object(self.map(map.entries, &mut extent)?),
        };
        if extent.depth > MAX_DEPTH {
            return Err(Problem::too_deep(node.span.start));
        }
        if let Some(anchor) = node.anchor {
            self.allowance.spend(extent.bytes, node.span.start)?;
            self.anchors.insert(anchor, (value.clone(), extent));
        }
        Ok((value, extent))
    }

    fn child(&mut self, node: Node<'_>, parent: &mut Extent) -> Result<Value, Problem> {
        let (value, extent) = self.node(node)?;
        *parent = Extent { bytes: parent.bytes + extent.bytes, depth: parent.depth.max(extent.depth + 1) };
        Ok(value)
    }

    fn list(&mut self, items: Box<[Node<'_>]>, extent: &mut Extent) -> Result<Vec<Value>, Problem> {
        let mut values = Vec::with_capacity(items.len());
        for item in items {
            values.push(self.child(item, extent)?);
        }
        Ok(values)
    }

    /// Whatever comes later wins, a merge included. Of several maps in one merge, the first does.
    fn map(&mut self, entries: Box<[Entry<'_>]>, extent: &mut Extent) -> Result<Map<String, Value>, Problem> {
        let mut fields = Map::with_capacity(entries.len());
        for entry in entries {
            let is_merge = entry.is_merge();
            let at = entry.key.span.start;
            let problem = |cause| Problem::new(at, cause);
            let name = self.child(entry.key, extent)?;
            let value = self.child(entry.value, extent)?;
            if !is_merge {
                fields.insert(key(name).ok_or_else(|| problem("a key is not a string"))?, value);
                continue;
            }
            let sources = if let Value::Array(sources) = value { sources } else { vec![value] };
            for source in sources.into_iter().rev() {
                let Value::Object(source) = source else {
                    return Err(problem("`<<` takes a map, or a list of maps"));
                };
                fields.extend(source);
            }
        }
        Ok(fields)
    }
}
