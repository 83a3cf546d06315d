//! Arrays of numbers, and the files that they come from and go to.

pub mod compare;
mod npy;
pub mod number;
pub mod output;
mod picture;
pub mod record;

use std::path::PathBuf;

use cranecl_runtime::{Element, Memory};
use image::ImageFormat;
use npyz::DType;

/// What went wrong with some data, in words. The caller adds whose data it was.
pub type Problem = String;

/// Numbers or records in row-major order, aligned for a kernel.
pub struct Array {
    pub item: Item,
    /// As the user sees it.
    pub shape: Vec<u64>,
    /// Whether the last axis, of 3, takes the room of 4, as OpenCL C's vectors do.
    pub is_padded: bool,
    pub memory: Memory,
}

/// What an array is made of.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Number(Element),
    /// A NumPy type that OpenCL C has no name for, such as a record, with its size.
    Other(DType, usize),
}

/// A file of data, as the user names it.
#[derive(Clone)]
pub struct DataFile {
    pub path: PathBuf,
    pub format: Format,
}

/// The kinds of file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Npy,
    Picture(ImageFormat),
    Raw,
}

impl DataFile {
    /// The format follows from the name's ending, unless the name starts with `raw:`.
    pub fn new(name: &str) -> Result<Self, Problem> {
        if let Some(path) = name.strip_prefix("raw:") {
            return Ok(Self { path: path.into(), format: Format::Raw });
        }
        let path = PathBuf::from(name);
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        let picture = ImageFormat::from_extension(&ending).filter(ImageFormat::reading_enabled);
        let format = match (ending.to_str(), picture) {
            (Some("npy"), _) => Format::Npy,
            (Some("bin" | "raw"), _) => Format::Raw,
            (_, Some(picture)) => Format::Picture(picture),
            _ => {
                return Err(format!(
                    "the format of `{name}` is not known: use .npy, a picture such as .png or .jpg, \
                     or, for plain bytes without a header, .bin or `raw:{name}`"
                ));
            }
        };
        Ok(Self { path, format })
    }

    pub fn is_npy(&self) -> bool {
        self.format == Format::Npy
    }

    /// The file of an argument's value, if that is `@FILE`, `@raw:FILE` or `raw:@FILE`.
    pub fn of_value(text: &str) -> Result<Option<Self>, Problem> {
        match text.strip_prefix("raw:") {
            Some(rest) => {
                Self::new(&format!("raw:{}", rest.strip_prefix('@').unwrap_or(rest))).map(Some)
            }
            None => text.strip_prefix('@').map(Self::new).transpose(),
        }
    }
}

impl std::fmt::Display for DataFile {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path.display().fmt(formatter)
    }
}

impl Item {
    pub fn size(&self) -> usize {
        match self {
            Self::Number(element) => number::size(*element),
            Self::Other(_, size) => *size,
        }
    }

    /// The name in NumPy.
    pub fn name(&self) -> String {
        match self {
            Self::Number(element) => npy::type_name(*element).into(),
            Self::Other(dtype, _) => dtype.descr(),
        }
    }
}

impl Array {
    pub fn zeros(item: Item, shape: Vec<u64>) -> Result<Self, Problem> {
        let size = byte_count(&item, &shape).ok_or("the size is too large")?;
        let memory = Memory::zeroed(size).map_err(|error| error.to_string())?;
        Ok(Self { item, shape, is_padded: false, memory })
    }

    /// An array of numbers, each with the bits that `bits` gives for its index.
    pub fn from_fn(
        element: Element,
        shape: Vec<u64>,
        mut bits: impl FnMut(usize) -> u64,
    ) -> Result<Self, Problem> {
        let mut array = Self::zeros(Item::Number(element), shape)?;
        let cells = array.memory.bytes_mut().chunks_mut(number::size(element));
        cells.enumerate().for_each(|(index, cell)| number::store(cell, bits(index)));
        Ok(array)
    }

    /// Reads a file. `wanted` is the vector type to make of a picture or of raw bytes; without it a
    /// picture keeps its depth, and raw bytes are bytes.
    pub fn load(file: &DataFile, wanted: Option<(Element, u8)>) -> Result<Self, Problem> {
        let bytes = std::fs::read(&file.path).map_err(|error| error.to_string());
        let array = bytes.and_then(|bytes| match file.format {
            Format::Npy => npy::read(&bytes),
            Format::Picture(format) => picture::read(&bytes, format, wanted),
            Format::Raw => Self::from_raw(&bytes, wanted),
        });
        array.map_err(|problem| format!("cannot read `{file}`: {problem}"))
    }

    fn from_raw(bytes: &[u8], wanted: Option<(Element, u8)>) -> Result<Self, Problem> {
        let element = wanted.map_or(Element::Uchar, |(element, _)| element);
        let size = number::size(element);
        if size > 1 && (bytes.starts_with(b"\x93NUMPY") || bytes.starts_with(b"\x89PNG\r\n")) {
            return Err("it holds a NumPy array or a PNG picture, so name it .npy or .png".into());
        } else if !bytes.len().is_multiple_of(size) {
            return Err(format!(
                "its {} bytes are no whole number of {}s",
                bytes.len(),
                element.name()
            ));
        }
        let mut array = Self::zeros(Item::Number(element), vec![(bytes.len() / size) as u64])?;
        array.memory.bytes_mut().copy_from_slice(bytes);
        Ok(array)
    }

    /// Gives each three numbers a fourth, with `bits`.
    pub fn padded(self, element: Element, bits: u64) -> Result<Self, Problem> {
        let (size, bytes) = (self.item.size(), self.memory.bytes());
        let count = (bytes.len() / size / 3 * 4) as u64;
        let padded = Self::from_fn(element, vec![count], |index| match index % 4 {
            3 => bits,
            part => number::load(&bytes[(index / 4 * 3 + part) * size..][..size]),
        })?;
        Ok(Self { shape: self.shape, is_padded: true, ..padded })
    }

    /// The bytes of each item, without padding.
    pub fn items(&self) -> impl Iterator<Item = &[u8]> {
        let cells = self.memory.bytes().chunks(self.item.size()).enumerate();
        cells.filter(|(index, _)| !self.is_padded || index % 4 != 3).map(|(_, cell)| cell)
    }

    /// An item as text: a number, or hexadecimal bytes.
    pub fn show(&self, item: &[u8]) -> String {
        match self.item {
            Item::Number(element) => number::show(element, number::load(item)),
            Item::Other(..) => item.iter().map(|byte| format!("{byte:02x}")).collect(),
        }
    }
}

fn byte_count(item: &Item, shape: &[u64]) -> Option<usize> {
    shape.iter().try_fold(item.size(), |size, &length| size.checked_mul(length as usize))
}
