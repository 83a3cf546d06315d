//! NumPy's array files.

use std::io::{self, Write};

use cranecl_runtime::Element;
use npyz::{DType, DTypeError, Endianness, TypeChar, TypeWrite, WriterBuilder};
use py_literal::Value;

use super::{Array, Item, Problem, byte_count, number};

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

/// The type, the shape, whether the order is Fortran's, and the data. `npyz` would refuse a field
/// that has a title, as those of pyopencl's vector types do.
fn split_header(file: &[u8]) -> Option<(DType, Vec<u64>, bool, &[u8])> {
    let ([major, _], rest) = file.strip_prefix(b"\x93NUMPY")?.split_first_chunk()?;
    let (length, rest) = rest.split_at_checked(if *major == 1 { 2 } else { 4 })?;
    let (text, data) = rest.split_at_checked(number::load(length) as usize)?;
    let header: Value = String::from_utf8_lossy(text).trim().parse().ok()?;
    let entry = |name: &str| {
        let is_named = |entry: &&(Value, Value)| entry.0.as_string().is_some_and(|it| it == name);
        Some(&header.as_dict()?.iter().find(is_named)?.1)
    };
    let dtype = DType::parse(&without_titles(entry("descr")?).to_string()).ok()?;
    let lengths = entry("shape")?.as_tuple()?.iter();
    let shape = lengths.map(|it| it.as_integer()?.try_into().ok()).collect::<Option<_>>()?;
    Some((dtype, shape, entry("fortran_order")?.as_boolean()?, data))
}

/// A record is a list of `(name, type)`, where the name may be `(title, name)`.
fn without_titles(descr: &Value) -> Value {
    let field = |field: &Value| match field.as_tuple().map(Vec::as_slice) {
        Some([name, ty, shape @ ..]) => {
            let name = name.as_tuple().and_then(|pair| pair.last()).unwrap_or(name);
            Value::Tuple([&[name.clone(), without_titles(ty)], shape].concat())
        }
        _ => field.clone(),
    };
    descr.as_list().map_or_else(|| descr.clone(), |it| Value::List(it.iter().map(field).collect()))
}

pub fn read(file: &[u8]) -> Result<Array, Problem> {
    let (dtype, mut shape, is_fortran, bytes) =
        split_header(file).ok_or("it is not a NumPy array file")?;
    let size = dtype.num_bytes().filter(|&size| size > 0);
    let size = size.ok_or("it holds Python objects, not numbers")?;
    let item = Item::Other(dtype.clone(), size);
    if byte_count(&item, &shape) != Some(bytes.len()) {
        let (name, given) = (dtype.descr(), bytes.len());
        return Err(format!("it has {given} bytes of data, which is not {shape:?} of {name}"));
    }
    let mut array = Array::zeros(item, shape.clone())?;
    match is_fortran {
        false => array.memory.bytes_mut().copy_from_slice(bytes),
        true => transpose(bytes, array.memory.bytes_mut(), &shape, size),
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
pub fn number_type(dtype: &DType) -> Option<(Element, bool, usize)> {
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
