//! Files: reading them, `#include` and `#line`.

use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::directive::Conditional;
use super::{Fallible, Fatal, Preprocessor};
use crate::lexer::Lexer;
use crate::options::MacroOption;
use crate::source::Span;
use crate::token::{Kind, Token};
use crate::{Context, limits, literal};

/// What opening a file counts as, at least, toward [`limits::INCLUDED_BYTES`].
const INCLUSION_BYTES: usize = 1024;

/// A file that is being read.
pub struct OpenFile {
    /// Its index in `Sources`.
    index: usize,
    pub lexer: Lexer,
    pub conditionals: Vec<Conditional>,
}

/// The files of a build, by their indices in `Sources`. None is read twice.
#[derive(Default)]
pub struct Files {
    by_origin: FxHashMap<Origin, usize>,
    /// Those that hold `#pragma once`.
    once: FxHashSet<usize>,
    included_bytes: usize,
    /// For each file on disk, the index of the `-I` directory at which its `#include_next` starts.
    next_directories: FxHashMap<usize, usize>,
}

#[derive(PartialEq, Eq, Hash)]
enum Origin {
    /// By its canonical path.
    Disk(PathBuf),
    /// By its index in `Options::headers`.
    Memory(usize),
    /// A name that `#line` gave.
    Presumed(String),
}

impl Files {
    pub fn open_main(
        &mut self,
        name: &str,
        bytes: &[u8],
        context: &mut Context,
    ) -> Fallible<OpenFile> {
        let index = add_file(name, bytes, Span::default(), context)?;
        Ok(OpenFile::new(index, context))
    }
}

impl OpenFile {
    fn new(index: usize, context: &mut Context) -> Self {
        let text = context.sources.file(index).text.clone();
        Self {
            index,
            lexer: Lexer::new(text, context.sources.include(index)),
            conditionals: Vec::new(),
        }
    }
}

impl Preprocessor<'_, '_> {
    /// Puts the `-D` and `-U` options before the source, as directives.
    pub fn open_command_line(&mut self) -> Fallible {
        if self.context.options.macros.is_empty() {
            return Ok(());
        }
        let mut text = String::new();
        for option in &self.context.options.macros {
            let line = match option {
                MacroOption::Undefine(name) => format!("#undef {name}"),
                MacroOption::Define(definition) => {
                    let (name, body) = definition.split_once('=').unwrap_or((definition, "1"));
                    format!("#define {name} {body}")
                }
            };
            text += &line.replace(['\n', '\r'], " ");
            // A final backslash must not join two options.
            text += if line.trim_end().ends_with('\\') { "//\n" } else { "\n" };
        }
        let index = add_file("<command line>", text.as_bytes(), Span::default(), self.context)?;
        self.open(index, Span::default())
    }

    /// Ends the current file, and says whether another goes on.
    pub fn close_file(&mut self) -> bool {
        if let Some(comment) = self.file.lexer.unclosed_comment {
            self.error(comment.into(), "unterminated comment");
        } else if let Some(conditional) = self.file.conditionals.last() {
            self.error(conditional.span, "this conditional has no `#endif`");
        }
        self.includers.pop().map(|includer| self.file = includer).is_some()
    }

    pub fn include_only_once(&mut self) {
        self.files.once.insert(self.file.index);
    }

    /// `#include`.
    pub fn include(&mut self, directive: Span, is_next: bool) -> Fallible {
        let header = match self.file.lexer.header_name() {
            Some(header) => header.to_owned(),
            None => {
                let line = self.rest_of_line();
                let line = self.expand_alone(&line)?;
                self.join(&line, false)
            }
        };
        self.end_directive();
        match self.find_header(&header, is_next, directive)? {
            Some(index) if self.files.once.contains(&index) => Ok(()),
            Some(index) => self.open(index, directive),
            None => {
                self.context
                    .diagnostics
                    .error(directive, format!("cannot find the header {header}"))
                    .help("name its directory with `-I`");
                Err(Fatal)
            }
        }
    }

    /// Looks for `"name"` or `<name>` in memory, beside the current file if the name is quoted,
    /// in the `-I` directories, and last in the working directory. A file that may not be read
    /// is treated as missing, so that a source cannot tell whether it exists. `is_next` starts
    /// after the directory in which the current file was found.
    pub fn find_header(
        &mut self,
        header: &str,
        is_next: bool,
        span: Span,
    ) -> Fallible<Option<usize>> {
        let between = |open: char, close: char| header.strip_prefix(open)?.strip_suffix(close);
        let Some(name) = between('"', '"').or(between('<', '>')) else {
            return Err(self.fatal(span, "expected a header name, as \"name\" or <name>"));
        };
        self.count_included(INCLUSION_BYTES, span)?;
        let (name, is_next) = (&*name.replace('\\', "/"), is_next && !self.includers.is_empty());
        let first = self
            .files
            .next_directories
            .get(&self.file.index)
            .copied()
            .filter(|_| is_next)
            .unwrap_or(0);
        let options = self.context.options;
        let includer = Path::new(&self.context.sources.file(self.file.index).name);
        let beside = includer
            .parent()
            .filter(|_| header.starts_with('"') && !is_next)
            .map(|it| it.join(name));

        let in_memory = |path: &Path| {
            options
                .headers
                .iter()
                .position(|(name, _)| without_dots(name.as_ref()) == without_dots(path))
        };
        if let Some(header) =
            beside.as_deref().and_then(in_memory).or(in_memory(name.as_ref())).filter(|_| !is_next)
        {
            let (name, bytes) = &options.headers[header];
            return self.load(Origin::Memory(header), name, span, || Ok(bytes.to_vec())).map(Some);
        }
        // Each path comes with the index at which an `#include_next` in that file would start.
        let listed = options
            .include_directories
            .iter()
            .map(|directory| directory.join(name))
            .zip(1..)
            .skip(first);
        let is_readable = |real: &Path| {
            options.readable.as_ref().is_none_or(|folders| {
                folders
                    .iter()
                    .filter_map(|it| it.canonicalize().ok())
                    .any(|it| real.starts_with(it))
            })
        };
        // Only regular files: a pipe or a device might never end.
        let files = beside
            .into_iter()
            .zip([0])
            .chain(listed)
            .chain([(name.into(), usize::MAX)])
            .filter(|it| it.0.is_file());
        let mut files =
            files.filter_map(|(path, next)| Some((path.canonicalize().ok()?, path, next)));
        let Some((real, path, next)) = files.find(|it| is_readable(&it.0)) else { return Ok(None) };
        let origin = Origin::Disk(real.clone());
        let read = || {
            let mut bytes = Vec::new();
            let most = limits::SOURCE_BYTES as u64 + 1;
            std::fs::File::open(&real)?.take(most).read_to_end(&mut bytes).map(|_| bytes)
        };
        let index = self.load(origin, &path.to_string_lossy(), span, read)?;
        self.files.next_directories.insert(index, next);
        Ok(Some(index))
    }

    /// `#line`.
    pub fn line(&mut self, line: &[Token], directive: Span) -> Fallible {
        let line = self.expand_alone(line)?;
        let number = line.first().and_then(|&number| self.spelling(number).parse().ok());
        let name = match (number, line.get(1..)) {
            (Some(_), Some([])) => {
                let sources = &self.context.sources;
                sources.file(sources.position(directive).file.into()).name.clone()
            }
            (Some(_), Some([name @ Token { kind: Kind::String, .. }])) => {
                let Context { symbols, diagnostics, .. } = &mut *self.context;
                let mut bytes = Vec::new();
                literal::decode(&symbols[name.symbol], name.span(), &mut bytes, diagnostics);
                String::from_utf8_lossy(&bytes).into_owned()
            }
            _ => {
                self.error(directive, "`#line` takes a line number, and then a file name if any");
                return Ok(());
            }
        };
        self.count_included(name.len(), directive)?;
        let file =
            self.load(Origin::Presumed(name.clone()), &name, directive, || Ok(Vec::new()))?;
        self.context.sources.renumber(self.file.lexer.location(), number.unwrap_or(1), file);
        Ok(())
    }

    fn load(
        &mut self,
        origin: Origin,
        name: &str,
        span: Span,
        read: impl FnOnce() -> std::io::Result<Vec<u8>>,
    ) -> Fallible<usize> {
        if let Some(&index) = self.files.by_origin.get(&origin) {
            return Ok(index);
        }
        let bytes =
            read().map_err(|error| self.fatal(span, format!("cannot read {name}: {error}")))?;
        self.count_included(bytes.len(), span)?;
        let index = add_file(name, &bytes, span, self.context)?;
        self.files.by_origin.insert(origin, index);
        Ok(index)
    }

    fn open(&mut self, index: usize, span: Span) -> Fallible {
        if self.includers.len() == limits::INCLUDE_DEPTH {
            let message =
                format!("`#include` is nested over the limit of {}", limits::INCLUDE_DEPTH);
            let report = self.context.diagnostics.error(span, message);
            report.help("a header that includes itself needs a guard or `#pragma once`");
            return Err(Fatal);
        }
        self.count_included(self.context.sources.file(index).text.len(), span)?;
        let file = OpenFile::new(index, self.context);
        self.includers.push(std::mem::replace(&mut self.file, file));
        Ok(())
    }

    fn count_included(&mut self, bytes: usize, span: Span) -> Fallible {
        self.files.included_bytes += bytes;
        if self.files.included_bytes <= limits::INCLUDED_BYTES {
            return Ok(());
        }
        let limit = limits::INCLUDED_BYTES >> 20;
        Err(self.fatal(span, format!("the included text is over the limit of {limit} MiB")))
    }
}

fn add_file(name: &str, bytes: &[u8], span: Span, context: &mut Context) -> Fallible<usize> {
    let problem = if bytes.len() > limits::SOURCE_BYTES {
        format!("is over the limit of {} MiB", limits::SOURCE_BYTES >> 20)
    } else if matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [1..=127, 0, 1..=127, 0, ..]) {
        "is encoded as UTF-16; save it as UTF-8".to_owned()
    } else {
        match context.sources.add_file(name, source_text(bytes)) {
            index @ ..limits::FILES => return Ok(index),
            _ => format!("is over the limit of {} files", limits::FILES),
        }
    };
    context.diagnostics.error(span, format!("{name} {problem}"));
    Err(Fatal)
}

/// C's first phase of translation: plain newlines, and no trigraphs.
fn source_text(bytes: &[u8]) -> Arc<str> {
    let mut text =
        String::from_utf8_lossy(bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes));
    if text.contains('\r') {
        text = Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n"));
    }
    if text.contains("??") {
        for (third, meaning) in "=(/)'<!>-".chars().zip("#[\\]^{|}~".chars()) {
            text = Cow::Owned(text.replace(&format!("??{third}"), &meaning.to_string()));
        }
    }
    text.into()
}

/// `path` with `.` and `..` resolved, for headers in memory, which have no directories to ask.
fn without_dots(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in path {
        if part != "." && !(part == ".." && resolved.pop()) {
            resolved.push(part);
        }
    }
    resolved
}
