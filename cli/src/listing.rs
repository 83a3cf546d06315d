//! Reports that are drawn on the source.

use std::collections::BTreeMap;
use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Snippet};
use cranecl_runtime::ir::interpreter::{Counts, Profile};
use cranecl_runtime::ir::{Position, SourceFile};
use cranecl_runtime::{Kernel, Report};

use crate::terminal;

/// An error at one place.
pub fn error(file: &SourceFile, position: Position, message: &str) -> String {
    let caret = AnnotationKind::Primary.span(Lines::new(file).span(position).unwrap_or(0..0));
    let report = Level::ERROR.primary_title(message).element(snippet(file, [caret]));
    terminal::renderer().render(&[report])
}

/// What the compiler did with each region, access and branch of a launch.
pub fn explanation(kernel: &Kernel, report: &Report) -> String {
    let Some(explanation) = report.explanation() else { return kernel.explain(report) };
    let regions = (1..).zip(&explanation.regions).map(|(number, region)| {
        let label = format!("region {number} is {region}");
        (region.position, AnnotationKind::Primary, label)
    });
    let remarks = explanation.remarks.iter();
    let remarks = remarks.map(|(at, remark)| (*at, AnnotationKind::Context, remark.clone()));

    let files = &kernel.program().module().files;
    let lines: Vec<_> = files.iter().map(Lines::new).collect();
    let mut drawn = BTreeMap::<usize, Vec<_>>::new();
    let mut notes = Vec::new();
    for ((position, kind, label), count) in tally(regions.chain(remarks)) {
        let label = if count == 1 { label } else { format!("{label} ({count} times)") };
        let file = usize::from(position.file);
        match lines.get(file).and_then(|lines| lines.span(position)) {
            Some(span) => drawn.entry(file).or_default().push(kind.span(span).label(label)),
            None => notes.push(Level::NOTE.message(place(files, position) + &label)),
        }
    }
    notes.extend(report.notes().into_iter().map(|note| Level::NOTE.message(note)));
    let title = format!("kernel `{}`: {}", kernel.name(), report.headline());
    let snippets = drawn.into_iter().map(|(file, marks)| snippet(&files[file], marks));
    let group = Group::with_title(Level::NOTE.primary_title(title));
    let drawn = terminal::renderer().render(&[group.elements(snippets).elements(notes)]);
    format!("{drawn}\n{}", kernel.rivals_and_advice(report))
}

/// A finding on `length` bytes of source, with notes under it.
pub fn note(
    files: &[SourceFile],
    position: Position,
    length: usize,
    title: &str,
    notes: &[String],
) -> String {
    let file = &files[usize::from(position.file)];
    let span = Lines::new(file).span(position).map(|it| {
        match without_mark(file).get(it.start..it.start + length) {
            Some(_) => it.start..it.start + length,
            None => it,
        }
    });
    let drawn = span.map(|span| snippet(file, [AnnotationKind::Primary.span(span)]));
    let notes = notes.iter().map(|note| Level::NOTE.no_name().message(note));
    terminal::renderer().render(&[Group::with_title(Level::NOTE.primary_title(title))
        .elements(drawn)
        .elements(notes)])
}

/// A table of what the interpreter did on each line.
pub fn counts(files: &[SourceFile], profile: &Profile) -> String {
    let show = |Counts { operations, bytes_read, bytes_written }: Counts| {
        format!("{operations:>12} {bytes_read:>12} {bytes_written:>13}")
    };
    let mut total = Counts::default();
    profile.values().for_each(|counts| total += *counts);
    let rows = by_line(files, profile.iter().map(|(&position, &counts)| (position, show(counts))));
    format!("  operations   bytes read bytes written  source\n{rows}{}  total\n", show(total))
}

/// Rows of figures, each followed by the source line that it is about.
pub fn by_line(files: &[SourceFile], rows: impl Iterator<Item = (Position, String)>) -> String {
    let lines: Vec<_> = files.iter().map(Lines::new).collect();
    let row = |(position, figures): (Position, String)| {
        let file = usize::from(position.file);
        let source = lines.get(file).and_then(|lines| lines.get(position)).unwrap_or_default().1;
        // Control characters in the source must not reach the terminal.
        let source = source.trim().replace(char::is_control, " ");
        match files.get(file).filter(|_| position.line != 0) {
            Some(file) => format!("{figures}  {}:{}: {source}\n", file.name, position.line),
            None => format!("{figures}  (no line)\n"),
        }
    };
    rows.map(row).collect()
}

/// The distinct items in order of appearance, each with its count.
fn tally<K>(
    items: impl Iterator<Item = (Position, K, String)>,
) -> Vec<((Position, K, String), usize)> {
    let mut indices = BTreeMap::new();
    let mut counted = Vec::new();
    for item in items {
        let index = *indices.entry((item.0, item.2.clone())).or_insert(counted.len());
        if index == counted.len() {
            counted.push((item, 0));
        }
        counted[index].1 += 1;
    }
    counted
}

/// `FILE:LINE:COLUMN: `, or nothing for an unknown position.
fn place(files: &[SourceFile], Position { file, line, column, .. }: Position) -> String {
    let file = files.get(usize::from(file)).filter(|_| line != 0);
    file.map_or(String::new(), |file| format!("{}:{line}:{column}: ", file.name))
}

fn snippet<'a>(
    file: &'a SourceFile,
    marks: impl IntoIterator<Item = Annotation<'a>>,
) -> Snippet<'a, Annotation<'a>> {
    Snippet::source(without_mark(file)).path(file.name.as_str()).fold(true).annotations(marks)
}

/// The text after any byte order mark, which columns don't count.
fn without_mark(file: &SourceFile) -> &str {
    file.text.trim_start_matches('\u{feff}')
}

/// A file's lines, each with its offset.
struct Lines<'a>(Vec<(usize, &'a str)>);

impl<'a> Lines<'a> {
    fn new(file: &'a SourceFile) -> Self {
        let lines = without_mark(file).split_inclusive('\n').scan(0, |offset, line| {
            *offset += line.len();
            Some((*offset - line.len(), line.trim_end()))
        });
        Self(lines.collect())
    }

    fn get(&self, position: Position) -> Option<(usize, &'a str)> {
        self.0.get((position.line as usize).checked_sub(1)?).copied()
    }

    /// The bytes of the character at `position`.
    fn span(&self, position: Position) -> Option<Range<usize>> {
        let (start, line) = self.get(position)?;
        let character = line.char_indices().nth(usize::from(position.column).saturating_sub(1));
        let (offset, length) = character.map_or((line.len(), 0), |(at, it)| (at, it.len_utf8()));
        Some(start + offset..start + offset + length)
    }
}
