//! Shrinks a kernel while it keeps failing.

use crate::tree::{Node, Part, Role};

/// The smallest tree found, by edits of `tree`, whose source still `fails`.
pub fn reduce(mut tree: Node, fails: impl Fn(&str) -> bool) -> Node {
    // Statements go first, since each takes many values with it.
    for edits_values in [false, true] {
        loop {
            let size = tree.to_string().len();
            shrink(&mut tree, &mut Vec::new(), edits_values, &fails);
            if tree.to_string().len() == size {
                break;
            }
        }
    }
    tree
}

/// Tries to shrink the node at `path`, then each node within it, the last first: a use has to go
/// before its declaration can.
fn shrink(
    tree: &mut Node,
    path: &mut Vec<usize>,
    edits_values: bool,
    fails: &impl Fn(&str) -> bool,
) {
    for candidate in replacements(node_at(tree, path), edits_values) {
        let original = std::mem::replace(node_at(tree, path), candidate);
        if fails(&tree.source()) {
            break;
        }
        *node_at(tree, path) = original;
    }
    for index in (0..node_at(tree, path).parts.len()).rev() {
        if matches!(node_at(tree, path).parts[index], Part::Child(_)) {
            path.push(index);
            shrink(tree, path, edits_values, fails);
            path.pop();
        }
    }
}

fn replacements(node: &Node, edits_values: bool) -> Vec<Node> {
    let mut inner = Vec::new();
    nearest(node, node.role, &mut inner);
    let mut candidates = match node.role {
        Role::Statement => vec![Node::text(""), Node::list("", inner)],
        Role::Value(ty) if edits_values => {
            let constants = ["(($T)0)", "(($T)1)"].map(|text| Node::text(&ty.fill(text)));
            constants.into_iter().chain(inner).collect()
        }
        _ => Vec::new(),
    };
    let size = node.to_string().len();
    candidates.retain(|candidate| candidate.to_string().len() < size);
    candidates.dedup_by_key(|candidate| candidate.to_string());
    candidates
}

/// Collects the outermost nodes within `node` that have this role.
fn nearest(node: &Node, role: Role, found: &mut Vec<Node>) {
    for child in node.children() {
        if child.role == role { found.push(child.clone()) } else { nearest(child, role, found) }
    }
}

fn node_at<'a>(tree: &'a mut Node, path: &[usize]) -> &'a mut Node {
    path.iter().fold(tree, |node, &index| match &mut node.parts[index] {
        Part::Child(child) => child,
        Part::Text(_) => unreachable!("a path leads through children"),
    })
}
