//! Draws control-flow graphs for Graphviz.

use super::print::Printer;
use super::print_body::{BodyPrinter, Numbering};
use crate::{Function, Linkage, Module, Terminator, Value};

/// One graph, with a cluster for each function. In vectorized code, what varies from lane to lane
/// is marked `v` and red, and what is uniform `u`.
pub fn graph<'f>(module: &Module, functions: impl IntoIterator<Item = &'f Function>) -> String {
    let printer = Printer::new(module);
    let mut text = String::from("digraph {\n    node [shape=box, fontname=monospace]\n");
    let defined = functions.into_iter().filter(|function| function.linkage != Linkage::Imported);
    for (number, function) in defined.enumerate() {
        let kernel = module.kernels.iter().find(|kernel| kernel.name == function.name);
        let body = BodyPrinter::new(&printer, function, kernel, Numbering::Stored);
        let is_vectorized = function.values.values().any(|data| data.lanes > 1);
        let line = |code: String, values: &[Value]| {
            let varies = |&value| function.values.get(value).is_some_and(|data| data.lanes > 1);
            match (is_vectorized, values.iter().any(varies), escape(&code)) {
                (false, _, code) => format!("{code}{BREAK}"),
                (true, false, code) => format!("u {code}{BREAK}"),
                (true, true, code) => format!("<font color=\"firebrick\">v {code}</font>{BREAK}"),
            }
        };
        text += &format!("    subgraph cluster{number} {{\n");
        text += &format!("        label=<@{}>\n", escape(&function.name));
        for &block in &body.order {
            let data = &function.blocks[block];
            let mut label = format!("<b>{block}</b>{BREAK}");
            label.extend(data.values.iter().map(|&value| line(body.instruction(value), &[value])));
            label += &line(body.terminator(&data.terminator), data.terminator.operands());
            let style = if data.cold { ", style=dashed" } else { "" };
            text += &format!("        f{number}_{block} [label=<{label}>{style}]\n");
            let labels = match data.terminator {
                Terminator::Branch(..) => [" [label=true]", " [label=false]"],
                _ => ["", ""],
            };
            for (next, label) in data.terminator.successors().into_iter().zip(labels) {
                text += &format!("        f{number}_{block} -> f{number}_{next}{label}\n");
            }
        }
        text += "    }\n";
    }
    text + "}\n"
}

const BREAK: &str = "<br align=\"left\"/>";

/// Graphviz reads entities in a label, and then backslash escapes such as `\N`.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\\', "\\\\")
}
