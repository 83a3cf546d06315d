//! Program binaries. `docs/program-binaries.md` gives the layout, which never changes meaning.

use cranecl_ir::text;

use crate::process::shielded;
use crate::program::{ProgramState, Units};
use crate::source::Origin;
use crate::{Error, Language, Options, Program, ProgramKind, Readable, Source};

const MAGIC: &[u8; 8] = b"cranecl\0";
const VERSION: u32 = 2;
const KINDS: [ProgramKind; 3] =
    [ProgramKind::Object, ProgramKind::Library, ProgramKind::Executable];
const FLUSHES_SUBNORMALS: u64 = 1;
/// A unit of IR has no options to say this.
const NEEDS_UNIFORM_GROUPS: u64 = 2;
const OPENCL_C: u64 = 0;
const IR_TEXT: u64 = 1;
const SPIR_V: u64 = 2;
const DAMAGED: Error = Error::Binary("it is damaged or cut short");

pub(crate) fn write(program: &ProgramState) -> Result<Vec<u8>, Error> {
    let mut body = Writer(Vec::new());
    body.number(KINDS.iter().take_while(|&&kind| kind != program.kind).count() as u64);
    let flag = |is_set, bit| if is_set { bit } else { 0 };
    body.number(
        flag(program.flushes_subnormals, FLUSHES_SUBNORMALS)
            | flag(program.needs_uniform_groups, NEEDS_UNIFORM_GROUPS),
    );
    body.number(program.origins.len() as u64);
    for origin in &program.origins {
        match &**origin {
            Origin::Plain(source) => body.source(source, source.preprocess()?.0.as_bytes()),
            Origin::Complete(source) => body.source(source, &source.text),
            Origin::Ir(module) => {
                body.number(IR_TEXT);
                body.bytes(text::print(module).as_bytes());
            }
        }
    }
    let checksum = crc32fast::hash(&body.0);
    Ok([&MAGIC[..], &VERSION.to_le_bytes(), &checksum.to_le_bytes(), &body.0].concat())
}

pub(crate) fn read(bytes: &[u8]) -> Result<Program, Error> {
    let rest = bytes.strip_prefix(MAGIC).ok_or(Error::Binary("cranecl did not write it"))?;
    let mut reader = Reader(rest);
    let version = u32::from_le_bytes(reader.array()?);
    if !(1..=VERSION).contains(&version) {
        return Err(Error::Binary("a later release wrote it, or it is damaged"));
    }
    if u32::from_le_bytes(reader.array()?) != crc32fast::hash(reader.0) {
        return Err(DAMAGED);
    }
    let kind = *KINDS.get(reader.number()? as usize).ok_or(DAMAGED)?;
    let flags = reader.number()?;
    let mut units = Units::default();
    let count = reader.number()?;
    let is_linked_later = count > 1 || kind != ProgramKind::Executable;
    for _ in 0..count {
        match reader.number()? {
            OPENCL_C => units.add_source(reader.source(version)?, is_linked_later)?,
            SPIR_V => {
                let source = reader.source(version)?;
                let constants =
                    (0..reader.number()?).map(|_| Ok((reader.number()? as u32, reader.number()?)));
                let language = Language::SpirV(constants.collect::<Result<_, Error>>()?);
                units.add_source(Source { language, ..source }, is_linked_later)?;
            }
            IR_TEXT => {
                let ir = reader.text()?;
                units.add_module(shielded(|| text::parse("binary", ir))?.or(Err(DAMAGED))?)?;
            }
            _ => return Err(DAMAGED),
        }
    }
    // Bytes after the last unit are left for a later release to cache faster forms in.
    units.flushes_subnormals = flags & FLUSHES_SUBNORMALS != 0;
    units.needs_uniform_groups |= flags & NEEDS_UNIFORM_GROUPS != 0;
    units.finish(kind)
}

struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, number: u64) {
        self.0.extend(number.to_le_bytes());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.0.extend(bytes);
    }

    fn source(&mut self, source: &Source, text: &[u8]) {
        self.number(if source.language == Language::C { OPENCL_C } else { SPIR_V });
        self.bytes(source.name.as_bytes());
        self.number(source.options.len() as u64);
        source.options.iter().for_each(|option| self.bytes(option.as_bytes()));
        self.bytes(text);
        if let Language::SpirV(constants) = &source.language {
            self.number(constants.len() as u64);
            constants
                .iter()
                .flat_map(|&(id, bits)| [id.into(), bits])
                .for_each(|number| self.number(number));
        }
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let (array, rest) = self.0.split_first_chunk().ok_or(DAMAGED)?;
        self.0 = rest;
        Ok(*array)
    }

    fn number(&mut self) -> Result<u64, Error> {
        self.array().map(u64::from_le_bytes)
    }

    fn bytes(&mut self) -> Result<&'a [u8], Error> {
        let length = self.number()? as usize;
        self.0.split_off(..length).ok_or(DAMAGED)
    }

    fn text(&mut self) -> Result<&'a str, Error> {
        str::from_utf8(self.bytes()?).or(Err(DAMAGED))
    }

    fn source(&mut self, version: u32) -> Result<Source, Error> {
        let name = self.text()?;
        let options = (0..self.number()?).map(|_| self.text().map(String::from));
        let mut options: Vec<_> = options.collect::<Result<_, _>>()?;
        // The text passed once, so a warning that a later release adds must not refuse it.
        if Options::from_arguments(&options)
            .is_ok_and(|it| it.warnings_are_errors && !it.no_warnings)
        {
            options.push("-w".into());
        }
        options.extend((version == 1).then(|| Options::BINARY_1.into()));
        Ok(Source { options, readable: Readable::Nothing, ..Source::new(name, self.bytes()?) })
    }
}
