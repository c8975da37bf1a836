//! Where the fields of a document are.

use std::{collections::HashMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_saphyr::Spanned;

/// A document's shape, with a line for every key and list item.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Outline(Spanned<Node>);

/// By key, or by position as in `[0]`: the line, and what is there.
#[derive(Default)]
struct Node(HashMap<String, (u64, Node)>);

impl Outline {
    /// Follows a path such as `spec.env[0].name` as far as it leads.
    pub fn line(&self, path: &str) -> u64 {
        let (mut node, mut line, mut rest) = (&self.0.value, self.0.referenced.line(), path);
        while let Some((step, (at, inner))) = node.first_step(rest) {
            (node, line, rest) = (inner, *at, rest[step.len()..].trim_start_matches('.'));
        }
        line.max(1)
    }
}

impl Node {
    /// Keys may hold dots, so the step is the longest start of the path that is one.
    fn first_step(&self, path: &str) -> Option<(&String, &(u64, Node))> {
        let mut ends = [path.len()].into_iter().chain(path.rmatch_indices(['.', '[']).map(|(end, _)| end));
        ends.find_map(|end| self.0.get_key_value(&path[..end]))
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

macro_rules! leaves {
    ($($visit:ident($($value:ty)?))*) => {$(
        fn $visit<E>(self $(, _: $value)?) -> Result<Node, E> {
            Ok(Node::default())
        }
    )*};
}

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    leaves!(visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str) visit_unit() visit_none());

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        let mut node = Node::default();
        while let Some(item) = items.next_element::<Spanned<Node>>()? {
            node.0.insert(format!("[{}]", node.0.len()), (item.referenced.line(), item.value));
        }
        Ok(node)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Node, A::Error> {
        let mut node = Node::default();
        while let Some((key, value)) = entries.next_entry::<Spanned<String>, Node>()? {
            node.0.insert(key.value, (key.referenced.line(), value));
        }
        Ok(node)
    }
}
