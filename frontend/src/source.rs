//! Source files, and the places in them that tokens came from.
//!
//! Every byte of every file has a [`Location`], and so has every byte of a macro's body each time
//! that the macro is expanded. One `u32` therefore tells both where a token was spelt and which
//! expansion produced it. The tokens of a macro's arguments keep their own locations.

use std::cell::OnceCell;
use std::sync::Arc;

use cranecl_ir::{Position, SourceFile};

use crate::symbol::Symbol;

/// The first byte of a token. Zero means nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location(u32);

/// A run of tokens. The default is nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// The first token.
    pub first: Location,
    /// The last token, which is part of the span.
    pub last: Location,
}

/// The files and macro expansions of one build.
#[derive(Default)]
pub struct Sources {
    /// In order of `start`. A file that is included twice has two entries.
    inclusions: Vec<Inclusion>,
    /// In order of `start`.
    expansions: Vec<Expansion>,
    expanded_bytes: u32,
    files: Vec<File>,
}

/// A file, or a name that `#line` made up, which has no text.
struct File {
    source: SourceFile,
    lines: OnceCell<Lines>,
}

struct Lines {
    starts: Vec<u32>,
    is_ascii: bool,
}

struct Inclusion {
    start: Location,
    file: usize,
    /// In order of `from_line`.
    renumberings: Vec<Renumbering>,
}

/// The effect of a `#line` directive.
struct Renumbering {
    from_line: u32,
    number: u32,
    file: usize,
}

/// One use of a macro.
#[derive(Clone, Copy)]
pub struct Expansion {
    start: Location,
    /// Where the body is spelt. Nowhere for a predefined macro.
    body: Location,
    /// Where the outermost macro was called.
    call_site: Location,
    /// The macro's name.
    pub name: Symbol,
    /// From the name to the closing parenthesis.
    pub call: Span,
}

/// A location in a file, with the text of its line.
pub struct Place<'a> {
    /// The place as `#line` would have it.
    pub position: Position,
    /// The text from the start of the line to the end of the file.
    pub text: &'a str,
    /// The location's offset in `text`.
    pub offset: usize,
}

impl Location {
    const FIRST_EXPANDED: u32 = 1 << 30;

    /// The location `bytes` further on in the same file or expansion.
    pub fn plus(self, bytes: u32) -> Self {
        Self(self.0 + bytes)
    }

    /// How many bytes this lies after `earlier`.
    pub fn since(self, earlier: Self) -> u32 {
        self.0 - earlier.0
    }

    /// Whether the token came out of a macro's body.
    pub fn is_expanded(self) -> bool {
        self.0 >= Self::FIRST_EXPANDED
    }
}

impl Span {
    /// The span from the start of this one to the end of `end`.
    pub fn to(self, end: Self) -> Self {
        Self { first: self.first, last: end.last }
    }
}

impl From<Location> for Span {
    fn from(location: Location) -> Self {
        Self { first: location, last: location }
    }
}

impl Sources {
    /// Adds a file and returns its index.
    pub fn add_file(&mut self, name: &str, text: Arc<str>) -> usize {
        let source = SourceFile { name: name.to_owned(), text };
        self.files.push(File { source, lines: OnceCell::new() });
        self.files.len() - 1
    }

    /// The file with this index.
    pub fn file(&self, file: usize) -> &SourceFile {
        &self.files[file].source
    }

    /// What [`Position::file`] indexes: the value for `Module::files`.
    pub fn files(&self) -> Vec<SourceFile> {
        self.files.iter().map(|file| file.source.clone()).collect()
    }

    /// Gives locations to one more reading of `file`, and returns the first.
    pub fn include(&mut self, file: usize) -> Location {
        let start = self.inclusions.last().map_or(Location(1), |last| {
            last.start.plus(self.file(last.file).text.len() as u32 + 1)
        });
        self.inclusions.push(Inclusion { start, file, renumberings: Vec::new() });
        start
    }

    /// Gives locations to a copy of the `bytes` at `body`, and returns the first, unless they have
    /// run out.
    pub fn expand(
        &mut self,
        name: Symbol,
        call: Span,
        body: Location,
        bytes: u32,
    ) -> Option<Location> {
        let start = Location::FIRST_EXPANDED + self.expanded_bytes;
        start.checked_add(bytes)?;
        self.expanded_bytes += bytes;
        let call_site = self.call_site(call.first);
        self.expansions.push(Expansion { start: Location(start), body, call_site, name, call });
        Some(Location(start))
    }

    /// Makes the line after the one at `directive` line `number` of `file`.
    pub fn renumber(&mut self, directive: Location, number: u32, file: usize) {
        let Some(index) = self.inclusion_index(directive) else { return };
        let inclusion = &mut self.inclusions[index];
        let line = self.files[inclusion.file].line_at(directive.since(inclusion.start));
        inclusion.renumberings.push(Renumbering { from_line: line + 1, number, file });
    }

    /// The expansion that produced the token at `location`.
    pub fn expansion(&self, location: Location) -> Option<&Expansion> {
        if !location.is_expanded() {
            return None;
        }
        let count = self.expansions.partition_point(|expansion| expansion.start <= location);
        self.expansions[..count].last()
    }

    /// Where the token at `location` is written.
    pub fn spelling(&self, location: Location) -> Location {
        match self.expansion(location) {
            None => location,
            Some(expansion) if expansion.body == Location::default() => expansion.body,
            Some(expansion) => expansion.body.plus(location.since(expansion.start)),
        }
    }

    /// The outermost macro call that led to the token at `location`, or the token itself.
    pub fn call_site(&self, location: Location) -> Location {
        self.expansion(location).map_or(location, |expansion| expansion.call_site)
    }

    /// Where `span` starts; for a token of a macro's body, where the outermost macro was called.
    pub fn position(&self, span: Span) -> Position {
        self.place(self.call_site(span.first)).map(|place| place.position).unwrap_or_default()
    }

    /// Where in a file a token is written, whatever `#line` says.
    pub fn written_at(&self, location: Location) -> Option<Position> {
        let location = self.spelling(location);
        let inclusion = &self.inclusions[self.inclusion_index(location)?];
        let line = self.files[inclusion.file].line_at(location.since(inclusion.start));
        Some(Position::new(inclusion.file as u16, line, self.place(location)?.position.column))
    }

    /// Looks up a location that lies in a file.
    pub fn place(&self, location: Location) -> Option<Place<'_>> {
        let inclusion = &self.inclusions[self.inclusion_index(location)?];
        let file = &self.files[inclusion.file];
        let offset = location.since(inclusion.start);
        let line = file.line_at(offset);
        let line_start = file.lines().starts[line as usize - 1];
        let text = &file.source.text[line_start as usize..];
        let offset = (offset - line_start) as usize;
        // Columns saturate, which also bounds the count on a very long line.
        let characters = if file.lines().is_ascii || offset > 4 * usize::from(u16::MAX) {
            offset
        } else {
            text[..offset].chars().count()
        };
        let earlier = inclusion.renumberings.partition_point(|each| each.from_line <= line);
        let (file, line) = match inclusion.renumberings[..earlier].last() {
            Some(last) => (last.file, last.number.saturating_add(line - last.from_line)),
            None => (inclusion.file, line),
        };
        let column = u16::try_from(characters + 1).unwrap_or(u16::MAX);
        Some(Place { position: Position::new(file as u16, line, column), text, offset })
    }

    fn inclusion_index(&self, location: Location) -> Option<usize> {
        self.inclusions.partition_point(|inclusion| inclusion.start <= location).checked_sub(1)
    }
}

impl File {
    fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| {
            let text = &self.source.text;
            let ends = text.match_indices('\n').map(|(offset, _)| offset as u32 + 1);
            Lines { starts: std::iter::once(0).chain(ends).collect(), is_ascii: text.is_ascii() }
        })
    }

    fn line_at(&self, offset: u32) -> u32 {
        self.lines().starts.partition_point(|&start| start <= offset) as u32
    }
}
