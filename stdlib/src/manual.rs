//! The signature table as people read it: `cranecl builtins` and the reference page.

use std::fmt::Write;

use crate::{LATEST_VERSION, builtins, lookup, math};

/// What the variables in a signature stand for.
pub const LEGEND: &str = "\
`T` is an element type, and `n` is nothing for a scalar or 2, 3, 4, 8 or 16. `S` and `U` are the
signed and unsigned integers of `T`'s size, and `W` is the integer of twice that size. `B` is `int`
for a scalar and `S` for a vector. `ulong` is also `size_t`. A pointer with no address space may
point anywhere, though only a `const` one to `constant` memory.";

/// The signature of `printf`, which no table entry can express.
pub const PRINTF: &str = "int printf(constant char *, ...)";

/// The builtins on one subject.
#[derive(Clone, Debug)]
pub struct Section {
    /// The heading.
    pub title: &'static str,
    /// The names in order. Brackets mark an optional part, and `N` a component count.
    pub names: Vec<String>,
}

/// Every builtin, by subject.
pub fn sections() -> Vec<Section> {
    let section = |title, names: &mut dyn Iterator<Item = &str>| {
        let mut names: Vec<String> = names.map(str::to_owned).collect();
        names.sort_unstable();
        names.dedup();
        Section { title, names }
    };
    let math = &mut math::TABLES.iter().flat_map(|table| table.iter().map(|entry| entry.name));
    let mut sections = vec![section("Math", math)];
    for &(title, table) in builtins::SECTIONS {
        sections.push(section(title, &mut table.iter().map(|entry| entry.name)));
    }
    let composed = builtins::composed_forms().into_iter().map(|(form, _)| form).collect();
    sections.push(Section { title: "Conversions, loads and stores", names: composed });
    sections.push(Section { title: "Printing", names: vec!["printf".into()] });
    sections
}

/// A table for each section, with a row for each set of names that differ in nothing else.
pub fn markdown() -> String {
    let mut page = format!("\n{LEGEND}\n");
    for Section { title, names } in sections() {
        let mut rows: Vec<(Vec<String>, String, String)> = Vec::new();
        for name in names {
            let (signatures, bound) = describe(&name);
            let signatures: Vec<String> = signatures.iter().map(|text| as_code(text)).collect();
            let (name, signatures) = (format!("`{name}`"), signatures.join("<br>"));
            match rows.iter_mut().find(|row| row.1 == signatures && row.2 == bound) {
                Some(row) => row.0.push(name),
                None => rows.push((vec![name], signatures, bound)),
            }
        }
        let has_bounds = rows.iter().any(|(_, _, bound)| !bound.is_empty());
        let (heading, rule) = if has_bounds { (" Error |", "---|") } else { ("", "") };
        let _ = writeln!(page, "\n### {title}\n\n| Name | Overloads |{heading}\n|---|---|{rule}");
        for (names, signatures, bound) in rows {
            let bound = if has_bounds { format!(" {bound} |") } else { bound };
            let _ = writeln!(page, "| {} | {signatures} |{bound}", names.join(", "));
        }
    }
    page
}

/// The signatures of one of a section's names, with the name left out, and its error bound.
fn describe(name: &str) -> (Vec<String>, String) {
    if let Some(family) = lookup(name, LATEST_VERSION) {
        let signatures = family.entries.iter().map(|entry| entry.signature("")).collect();
        return (signatures, family.bound().map(|bound| bound.to_string()).unwrap_or_default());
    }
    let composed = builtins::composed_forms().into_iter().find(|(form, _)| form == name);
    let signature = composed.map_or(PRINTF.replace("printf", ""), |(_, entry)| entry.signature(""));
    (vec![signature], String::new())
}

fn as_code(signature: &str) -> String {
    match signature.split_once(" where ") {
        Some((declaration, ranges)) => format!("`{declaration}` where {ranges}"),
        None => format!("`{signature}`"),
    }
}
