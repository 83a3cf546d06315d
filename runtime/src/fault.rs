//! Describes a failed check in the user's terms.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use cranecl_ir::{Fault, FaultKind, Module, Position};

/// A fault, with what is needed to show it once the program is gone.
#[derive(Clone, Debug)]
pub struct FaultReport {
    /// What the check found.
    pub fault: Fault,
    /// The kernel's name.
    pub kernel: String,
    /// The name of the source file; empty if it is unknown.
    pub file: String,
    /// The text of the source line, if it is known.
    source_line: Option<String>,
    dimensions: usize,
    /// Whether it happened in a block that the kernel, or one of its descendants, enqueued.
    is_in_block: bool,
    /// The place of each call that led there.
    callers: Vec<String>,
    /// What a guarded launch did about it. Any other stops.
    pub fate: Option<Fate>,
}

/// What a guarded launch does about a mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It does what the kernel says, which is harmless.
    Tolerated,
    /// The read gives zero.
    ReadZero,
    /// The access is not made, and the launch fails once it has run to its end.
    Failed,
}

/// `FILE:LINE:COLUMN`, if the position is known.
pub(crate) fn place(
    module: &Module,
    Position { file, line, column, .. }: Position,
) -> Option<String> {
    module
        .files
        .get(usize::from(file))
        .filter(|_| line != 0)
        .map(|file| format!("{}:{line}:{column}", file.name))
}

/// The bytes of the character at a column of `line`, counted from 1. Empty past the line's end.
pub(crate) fn caret(line: &str, column: u16) -> Range<usize> {
    let found = line.char_indices().nth(usize::from(column).saturating_sub(1));
    found.map_or(0..0, |(start, character)| start..start + character.len_utf8())
}

/// `1 byte` or `2 bytes`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// What messages call the work-item with this global id.
pub(crate) fn work_item(id: &[u64]) -> String {
    match id {
        [id] => format!("work-item {id}"),
        _ => {
            format!("work-item ({})", id.iter().map(u64::to_string).collect::<Vec<_>>().join(", "))
        }
    }
}

/// What messages call the kernel that has this name in the IR.
pub(crate) fn subject(kernel: &str) -> String {
    match kernel.strip_prefix(cranecl_ir::Kernel::EXPORT_PREFIX) {
        Some(function) => format!("function `{function}`"),
        None if kernel.starts_with('^') => "an enqueued block".into(),
        None => format!("kernel `{kernel}`"),
    }
}

impl FaultReport {
    pub(crate) fn new(fault: Fault, module: &Module, kernel: &str, dimensions: u32) -> Self {
        let line = (fault.position.line as usize).checked_sub(1);
        let file = line.and(module.files.get(usize::from(fault.position.file)));
        let source_line = file.zip(line).and_then(|(file, line)| file.text.lines().nth(line));
        Self {
            callers: fault.callers.iter().filter_map(|&it| place(module, it)).collect(),
            fate: None,
            fault,
            kernel: kernel.into(),
            file: file.map(|file| file.name.clone()).unwrap_or_default(),
            source_line: source_line.map(String::from),
            dimensions: dimensions as usize,
            is_in_block: false,
        }
    }

    /// Names the launched kernel in place of its descendant, whose name means nothing to the user.
    pub(crate) fn enqueued_by(self, kernel: &str) -> Self {
        Self { kernel: kernel.into(), is_in_block: true, ..self }
    }

    pub(crate) fn with_fate(self, fate: Fate) -> Self {
        Self { fate: Some(fate), ..self }
    }

    fn notes(&self) -> impl Iterator<Item = String> {
        let fate = self.fate.map(|fate| match (fate, self.fault.kind) {
            (Fate::Tolerated, FaultKind::DivergentBarrier) => {
                "the work-items that reached it go on"
            }
            (Fate::Tolerated, _) => "the access did no harm to the host, so it was made",
            (Fate::ReadZero, _) => "the read gave zero",
            (Fate::Failed, _) => "the access was not made, and the launch fails",
        });
        self.callers
            .iter()
            .map(|place| format!("called from {place}"))
            .chain(fate.map(String::from))
    }

    fn title(&self) -> String {
        let access = if self.fault.is_write { "write" } else { "read" };
        let what = match self.fault.kind {
            FaultKind::OutOfBounds => format!("{access} out of bounds"),
            FaultKind::NullPointer => format!("{access} through a null pointer"),
            FaultKind::ReadOnly => "invalid write to read-only memory".into(),
            FaultKind::Misaligned => "misaligned atomic access".into(),
            FaultKind::DivergentBarrier => "divergent barrier".into(),
        };
        let block = if self.is_in_block { "a block enqueued by " } else { "" };
        format!("{what} in {block}{}", subject(&self.kernel))
    }

    fn detail(&self) -> String {
        let Fault { kind, work_item, object, offset, bytes, is_write, .. } = &self.fault;
        let who = self::work_item(&work_item[..self.dimensions]);
        let verb = if *is_write { "writes" } else { "reads" };
        let access = format!("{who} {verb} {}", counted((*bytes).into(), "byte"));
        match (kind, object) {
            (FaultKind::DivergentBarrier, _) => {
                format!("only part of the work-group of {who} reaches this barrier")
            }
            (FaultKind::NullPointer, Some((name, _))) => {
                format!("{access} at offset {offset} of `{name}`, which is null")
            }
            (_, Some((name, size))) => {
                format!(
                    "{access} at offset {offset} of `{name}`, which has {}",
                    counted(*size, "byte")
                )
            }
            (_, None) => format!("{access} at address {offset:#x}"),
        }
    }
}

impl fmt::Display for FaultReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (title, detail, position) = (self.title(), self.detail(), self.fault.position);
        let (level, word) = match self.fate {
            Some(Fate::Tolerated | Fate::ReadZero) => (Level::WARNING, "warning"),
            _ => (Level::ERROR, "error"),
        };
        let Some(text) = &self.source_line else {
            write!(formatter, "{word}: {title}: {detail}")?;
            if position.line != 0 {
                write!(formatter, "\n --> {}:{}:{}", self.file, position.line, position.column)?;
            }
            return self.notes().try_for_each(|note| write!(formatter, "\n  = note: {note}"));
        };

        let snippet = Snippet::source(text.as_str())
            .path(self.file.as_str())
            .line_start(position.line as usize)
            .annotation(AnnotationKind::Primary.span(caret(text, position.column)).label(detail));
        let report = [level
            .primary_title(title)
            .element(snippet)
            .elements(self.notes().map(|it| Level::NOTE.message(it)))];
        formatter.write_str(&Renderer::plain().render(&report))
    }
}
