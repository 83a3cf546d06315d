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

/// The builtins that no table entry can express, and that the front end checks: each section's
/// heading, first language version and declarations.
const UNTABLED: &[(&str, u16, &[&str])] = &[
    (
        "Address spaces",
        200,
        &[
            "uint get_fence(const void *)",
            "global T * to_global(T *)",
            "local T * to_local(T *)",
            "private T * to_private(T *)",
        ],
    ),
    (
        "Enqueuing kernels",
        200,
        &[
            "void capture_event_profiling_info(clk_event_t, int, global void *)",
            "clk_event_t create_user_event()",
            "int enqueue_kernel(queue_t, int, ndrange_t[, uint, const clk_event_t *, clk_event_t *], block[, uint...])",
            "int enqueue_marker(queue_t, uint, const clk_event_t *, clk_event_t *)",
            "queue_t get_default_queue()",
            "uint get_kernel_max_sub_group_size_for_ndrange(ndrange_t, block)",
            "uint get_kernel_preferred_work_group_size_multiple(block)",
            "uint get_kernel_sub_group_count_for_ndrange(ndrange_t, block)",
            "uint get_kernel_work_group_size(block)",
            "bool is_valid_event(clk_event_t)",
            "ndrange_t ndrange_1D(ulong[, ulong[, ulong]])",
            "ndrange_t ndrange_2D(const ulong *[, const ulong *[, const ulong *]])",
            "ndrange_t ndrange_3D(const ulong *[, const ulong *[, const ulong *]])",
            "void release_event(clk_event_t)",
            "void retain_event(clk_event_t)",
            "void set_user_event_status(clk_event_t, int)",
        ],
    ),
    ("Printing", 100, &["int printf(constant char *, ...)"]),
];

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

    fn declared(declaration: &str, since: u16) -> Self {
        let name = declaration.split('(').next().and_then(|head| head.rsplit(' ').next());
        let name = name.unwrap_or_default().into();
        Self { name, signatures: vec![declaration.into()], bound: None, since }
    }
}

fn untabled() -> impl Iterator<Item = Section> {
    UNTABLED.iter().map(|&(title, since, declarations)| {
        let articles = declarations.iter().map(|text| Article::declared(text, since));
        Section { title, articles: articles.collect() }
    })
}

/// The article on the builtin of this name.
pub fn article(name: &str) -> Option<Article> {
    let family = lookup(name, LATEST_VERSION).map(|family| Article::new(name, &family.entries));
    family.or_else(|| untabled().flat_map(|section| section.articles).find(|it| it.name == name))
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
    sections.extend(untabled());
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
