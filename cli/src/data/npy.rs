//! NumPy's array files.

use std::io::{self, Write};

use cranecl_runtime::Element;
use npyz::{DType, DTypeError, Endianness, NpyHeader, Order, TypeChar, TypeWrite, WriterBuilder};

use super::{Array, Item, Problem, byte_count};

/// Each type with its code and its name in NumPy.
const TYPES: [(Element, &str, &str); 11] = [
    (Element::Char, "|i1", "int8"),
    (Element::Uchar, "|u1", "uint8"),
    (Element::Short, "<i2", "int16"),
    (Element::Ushort, "<u2", "uint16"),
    (Element::Int, "<i4", "int32"),
    (Element::Uint, "<u4", "uint32"),
    (Element::Long, "<i8", "int64"),
    (Element::Ulong, "<u8", "uint64"),
    (Element::Half, "<f2", "float16"),
    (Element::Float, "<f4", "float32"),
    (Element::Double, "<f8", "float64"),
];

fn entry(element: Element) -> (Element, &'static str, &'static str) {
    *TYPES.iter().find(|entry| entry.0 == element).expect("the table has every type")
}

pub fn type_name(element: Element) -> &'static str {
    entry(element).2
}

pub fn read(mut bytes: &[u8]) -> Result<Array, Problem> {
    let header = NpyHeader::from_reader(&mut bytes)
        .map_err(|error| format!("it is not a NumPy array file ({error})"))?;
    let (dtype, mut shape) = (header.dtype(), header.shape().to_vec());
    let size = dtype.num_bytes().filter(|&size| size > 0);
    let size = size.ok_or("it holds Python objects, not numbers")?;
    let item = Item::Other(dtype.clone(), size);
    if byte_count(&item, &shape) != Some(bytes.len()) {
        let (name, given) = (dtype.descr(), bytes.len());
        return Err(format!("it has {given} bytes of data, which is not {shape:?} of {name}"));
    }
    let mut array = Array::zeros(item, shape.clone())?;
    match header.order() {
        Order::C => array.memory.bytes_mut().copy_from_slice(bytes),
        Order::Fortran => transpose(bytes, array.memory.bytes_mut(), &shape, size),
    }
    let Some((element, is_big_endian, parts)) = number_type(&dtype) else {
        return match has_big_endian_part(&dtype) {
            true => Err("its records are big-endian: save them in the machine's byte order".into()),
            false => Ok(array),
        };
    };
    if is_big_endian {
        array.memory.bytes_mut().chunks_mut(size / parts).for_each(<[u8]>::reverse);
    }
    shape.extend((parts > 1).then_some(parts as u64));
    Ok(Array { item: Item::Number(element), shape, ..array })
}

/// The type of the numbers, whether they are big-endian, and how many make an item.
fn number_type(dtype: &DType) -> Option<(Element, bool, usize)> {
    let DType::Plain(plain) = dtype else { return None };
    let (letter, parts) = match plain.type_char() {
        TypeChar::Bool => ("u", 1),
        TypeChar::Complex => ("f", 2),
        other => (other.to_str(), 1),
    };
    let code = format!("{letter}{}", plain.size_field() as usize / parts);
    let (element, ..) = TYPES.iter().find(|entry| entry.1[1..] == code)?;
    Some((*element, plain.endianness() == Endianness::Big, parts))
}

fn has_big_endian_part(dtype: &DType) -> bool {
    match dtype {
        DType::Plain(plain) => plain.endianness() == Endianness::Big,
        DType::Array(_, item) => has_big_endian_part(item),
        DType::Record(fields) => fields.iter().any(|field| has_big_endian_part(&field.dtype)),
    }
}

/// Copies items from column-major order to row-major order.
fn transpose(from: &[u8], to: &mut [u8], shape: &[u64], size: usize) {
    for (index, item) in from.chunks(size).enumerate() {
        let (place, _) = shape.iter().fold((0, index as u64), |(place, rest), length| {
            (place * length + rest % length, rest / length)
        });
        to[place as usize * size..][..size].copy_from_slice(item);
    }
}

pub fn write(array: &Array, file: impl Write) -> io::Result<()> {
    let dtype = match &array.item {
        Item::Number(element) => DType::parse(&format!("'{}'", entry(*element).1))?,
        Item::Other(dtype, _) => dtype.clone(),
    };
    let options = npyz::WriteOptions::new().dtype(dtype).shape(&array.shape);
    let mut writer = options.writer(file).begin_nd()?;
    writer.extend(array.items().map(Verbatim))?;
    writer.finish()
}

/// An item whose bytes are already those of its type.
struct Verbatim<'a>(&'a [u8]);

impl<'a> npyz::Serialize for Verbatim<'a> {
    type TypeWriter = Self;

    fn writer(_: &DType) -> Result<Self, DTypeError> {
        Ok(Self(&[]))
    }
}

impl TypeWrite for Verbatim<'_> {
    type Value = Self;

    fn write_one<W: Write>(&self, mut file: W, item: &Self) -> io::Result<()> {
        file.write_all(item.0)
    }
}
