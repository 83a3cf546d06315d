//! Generated source, as a tree that knows which of its parts can be cut out safely.

use std::fmt;

use crate::types::Type;

#[derive(Clone)]
pub struct Node {
    pub role: Role,
    pub parts: Vec<Part>,
}

/// What may stand in a node's place without making a kernel racy, undefined or endless.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Nothing else.
    Fixed,
    /// Nothing at all, or a statement within it. The compiler catches a lost declaration.
    Statement,
    /// A constant, or a value of the same type within it.
    Value(Type),
}

#[derive(Clone)]
pub enum Part {
    Text(String),
    Child(Node),
}

impl Node {
    /// `template`, with the next of `children` for each `@`.
    pub fn new(role: Role, template: &str, children: impl IntoIterator<Item = Node>) -> Self {
        let mut children = children.into_iter();
        let mut parts = Vec::new();
        for (index, text) in template.split('@').enumerate() {
            if index > 0 {
                parts.push(Part::Child(children.next().expect("a child for each `@`")));
            }
            parts.push(Part::Text(text.to_owned()));
        }
        Self { role, parts }
    }

    pub fn text(text: &str) -> Self {
        Self::new(Role::Fixed, text, [])
    }

    pub fn statement(template: &str, children: impl IntoIterator<Item = Node>) -> Self {
        Self::new(Role::Statement, &format!("{template}\n"), children)
    }

    pub fn list(separator: &str, children: Vec<Node>) -> Self {
        Self::new(Role::Fixed, &vec!["@"; children.len()].join(separator), children)
    }

    pub fn children(&self) -> impl Iterator<Item = &Node> {
        self.parts.iter().filter_map(|part| match part {
            Part::Child(child) => Some(child),
            Part::Text(_) => None,
        })
    }

    /// The text, indented by its braces.
    pub fn source(&self) -> String {
        let mut depth = 0;
        let mut source = String::new();
        for line in self.to_string().lines() {
            depth -= usize::from(line.starts_with('}'));
            source += &format!("{:1$}{line}\n", "", 4 * depth);
            depth += usize::from(line.ends_with('{'));
        }
        source
    }
}

impl fmt::Display for Node {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts.iter().try_for_each(|part| match part {
            Part::Text(text) => formatter.write_str(text),
            Part::Child(child) => child.fmt(formatter),
        })
    }
}
