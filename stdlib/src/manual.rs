//! The signature table as people read it: `cranecl builtins` and the reference page.

use std::collections::BTreeMap;

use crate::table::{Builtin, ErrorBound};
use crate::{LATEST_VERSION, builtins, lookup, math};

/// What the variables in a signature stand for.
pub const LEGEND: &str = "\
`T` is an element type, and `n` is nothing for a scalar or 2, 3, 4, 8 or 16. `S` and `U` are the
signed and unsigned integers of `T`'s size, and `W` is the integer of twice that size. `B` is `int`
for a scalar and `S` for a vector. `P` is a pipe's packet type. `ulong` is also `size_t`. A pointer
with no address space may point anywhere, though only a `const` one to `constant` memory.";

/// The builtins on one subject.
#[derive(Clone, Debug)]
pub struct Section {
    /// The heading.
    pub title: &'static str,
    /// The builtins in order.
    pub articles: Vec<Article>,
}

/// What the manual says of one name.
#[derive(Clone, Debug, PartialEq)]
pub struct Article {
    /// The name. In a section, brackets mark an optional part and capitals a variable one.
    pub name: String,
    /// The declarations, in the terms of the [`LEGEND`].
    pub signatures: Vec<String>,
    /// The error of a floating-point result.
    pub bound: Option<ErrorBound>,
    /// The first language version that has it.
    pub since: u16,
}

impl Article {
    fn new(name: &str, entries: &[Builtin]) -> Self {
        Self {
            name: name.into(),
            signatures: entries.iter().map(|entry| entry.signature(name)).collect(),
            bound: entries.iter().find_map(|entry| entry.bound),
            since: entries.iter().map(|entry| entry.since).min().unwrap_or(LATEST_VERSION),
        }
    }

    /// The one builtin that no table entry can express.
    fn printf() -> Self {
        let signatures = vec!["int printf(constant char *, ...)".into()];
        Self { name: "printf".into(), signatures, bound: None, since: 100 }
    }
}

/// The article on one of the [`names`](crate::names).
pub fn article(name: &str) -> Option<Article> {
    let family = lookup(name, LATEST_VERSION).map(|family| Article::new(name, &family.entries));
    family.or_else(|| (name == "printf").then(Article::printf))
}

/// Every builtin, by subject.
pub fn sections() -> Vec<Section> {
    let listed = |title, table: &[Builtin]| {
        let mut by_name = BTreeMap::<_, Vec<Builtin>>::new();
        table.iter().for_each(|entry| by_name.entry(entry.name).or_default().push(*entry));
        Section { title, articles: by_name.iter().map(|(name, e)| Article::new(name, e)).collect() }
    };
    let composed =
        builtins::composed_forms().into_iter().map(|(form, e)| Article::new(&form, &[e]));

    let mut sections = vec![listed("Math", &math::TABLES.concat())];
    sections.extend(builtins::sections().map(|&(title, table)| listed(title, table)));
    sections.push(Section { title: "Conversions, loads and stores", articles: composed.collect() });
    sections.push(Section { title: "Printing", articles: vec![Article::printf()] });
    sections
}

/// A table for each section, with a row for each set of builtins that differ only in name.
pub fn markdown() -> String {
    let mut page = format!("\n{LEGEND}\n");
    for Section { title, articles } in sections() {
        let has_bounds = articles.iter().any(|article| article.bound.is_some());
        let mut rows: Vec<(Vec<String>, String)> = Vec::new();
        for article in &articles {
            let (name, cells) = (format!("`{}`", article.name), cells(article, has_bounds));
            match rows.iter_mut().find(|(_, others)| *others == cells) {
                Some((names, _)) => names.push(name),
                None => rows.push((vec![name], cells)),
            }
        }
        let (heading, rule) = if has_bounds { (" Error |", "---|") } else { ("", "") };
        page += &format!("\n### {title}\n\n| Name | Overloads |{heading}\n|---|---|{rule}\n");
        page.extend(
            rows.iter().map(|(names, cells)| format!("| {} | {cells} |\n", names.join(", "))),
        );
    }
    page
}

/// The cells after the name.
fn cells(article: &Article, has_bounds: bool) -> String {
    let nameless = |signature: &String| {
        let (declaration, ranges) = signature.split_at(signature.find(')').map_or(0, |at| at + 1));
        format!("`{}`{ranges}", declaration.replacen(&format!(" {}(", article.name), " (", 1))
    };
    let signatures = article.signatures.iter().map(nameless).collect::<Vec<_>>().join("<br>");
    let bound =
        article.bound.map(|bound| bound.to_string().replace('|', "\\|")).unwrap_or_default();
    if has_bounds { format!("{signatures} | {bound}") } else { signatures }
}
