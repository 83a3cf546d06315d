//! Numbers, structs and buffers.

use std::path::Path;

use cranecl_runtime::{Element, FieldRun};

use crate::data::{Array, DataFile, Item, Problem, number, record};

/// A scalar or vector: one number for every component, a number for each, or a file.
pub fn vector(text: &str, element: Element, components: u8) -> Result<Array, Problem> {
    let array = match DataFile::of_value(text)? {
        Some(file) => load(&file, element, components)?,
        None if text.contains(':') => return Err(format!("expected a number, not `{text}`")),
        None => list(text, element)?,
    };
    let numbers: Vec<_> = array.items().map(number::load).collect();
    let (given, wanted) = (numbers.len(), usize::from(components));
    if given != 1 && given != wanted {
        let wanted = if wanted == 1 { "1 number".into() } else { format!("1 or {wanted} numbers") };
        return Err(format!("expected {wanted}, not {given}"));
    }
    let room = wanted.next_power_of_two() as u64;
    Array::from_fn(element, vec![room], |index| numbers[index % given])
}

/// A struct, from a file.
pub fn one_record(text: &str, size: u64, fields: Option<&[FieldRun]>) -> Result<Array, Problem> {
    let file = DataFile::of_value(text)?.ok_or(format!("expected @FILE with its {size} bytes"))?;
    let array = Array::load(&file, None)?;
    record::check(&array, &file, size, fields).map(|()| array)
}

/// The memory behind a pointer to vectors of `pointee`, or else to records of `stride` bytes.
pub fn buffer(
    text: &str,
    pointee: Option<(Element, u8)>,
    (stride, fields): (u64, Option<&[FieldRun]>),
    seed: u64,
) -> Result<Array, Problem> {
    let Some((element, components)) = pointee else { return records(text, stride, fields, seed) };
    let is_listed = !text.starts_with('@') && !text.contains(':');
    let array = match DataFile::of_value(text)? {
        Some(file) => load(&file, element, components)?,
        None if is_listed && text.contains(',') => list(text, element)?,
        None => generate(text, element, seed, |shape| {
            shape.extend((components > 1).then_some(u64::from(components)));
        })?,
    };
    let count = array.memory.size() / number::size(element);
    if components == 3 && count.is_multiple_of(3) && (is_listed || array.shape.last() == Some(&3)) {
        return array.padded(element, 0);
    }
    match usize::from(components).next_power_of_two() {
        room if count.is_multiple_of(room) => Ok(array),
        _ if components == 3 => Err(format!("expected the shape (N, 3), not {:?}", array.shape)),
        room => Err(format!("expected a multiple of {room} numbers, not {count}")),
    }
}

fn records(
    text: &str,
    stride: u64,
    fields: Option<&[FieldRun]>,
    seed: u64,
) -> Result<Array, Problem> {
    let array = match DataFile::of_value(text)? {
        Some(file) => {
            let array = Array::load(&file, None)?;
            // A pointer to `void` takes anything.
            if stride > 1 {
                record::check(&array, &file, stride, fields)?;
            }
            array
        }
        None if stride > 1 && !text.starts_with("zeros:") => {
            return Err(format!("expected @FILE, zeros:N or null, not `{text}`"));
        }
        None => generate(text, Element::Uchar, seed, |shape| {
            shape.extend((stride > 1).then_some(stride))
        })?,
    };
    let size = array.memory.size() as u64;
    if !size.is_multiple_of(stride) {
        return Err(format!("each takes {stride} bytes, which does not divide the file's {size}"));
    }
    Ok(array)
}

/// A file that holds numbers of exactly this type.
fn load(file: &DataFile, element: Element, components: u8) -> Result<Array, Problem> {
    let array = record::as_numbers(Array::load(file, Some((element, components)))?);
    require_type(&array, element, file)?;
    Ok(array)
}

pub fn require_type(array: &Array, element: Element, path: &DataFile) -> Result<(), Problem> {
    let (found, wanted) = (array.item.name(), Item::Number(element).name());
    if found == wanted {
        return Ok(());
    }
    Err(format!("expected {wanted}, but `{path}` holds {found}; save it with .astype('{wanted}')"))
}

/// `1,2,3`, with a comma allowed after the last.
fn list(text: &str, element: Element) -> Result<Array, Problem> {
    let words = text.strip_suffix(',').unwrap_or(text).split(',');
    let numbers = words.map(|word| number::parse(element, word)).collect::<Result<Vec<_>, _>>()?;
    Array::from_fn(element, vec![numbers.len() as u64], |index| numbers[index])
}

/// `zeros:SHAPE`, `iota:SHAPE` or `random:SHAPE`. `complete` adds the axes that the type implies.
pub fn generate(
    text: &str,
    element: Element,
    seed: u64,
    complete: impl FnOnce(&mut Vec<u64>),
) -> Result<Array, Problem> {
    let Some((kind @ ("zeros" | "iota" | "random"), sizes)) = text.split_once(':') else {
        let hint = if Path::new(text).is_file() { format!("; try @{text}") } else { String::new() };
        return Err(format!("expected @FILE, zeros:N, iota:N or random:N, not `{text}`{hint}"));
    };
    let shape: Result<Vec<u64>, _> = sizes.split(['x', 'X']).map(str::parse).collect();
    let mut shape =
        shape.map_err(|_| format!("`{sizes}` is not a size such as 1024 or 480x640"))?;
    complete(&mut shape);
    let mut generator = fastrand::Rng::with_seed(seed);
    match kind {
        "zeros" => Array::zeros(Item::Number(element), shape),
        "iota" => Array::from_fn(element, shape, |index| number::from_real(element, index as f64)),
        _ => Array::from_fn(element, shape, |_| number::random(element, &mut generator)),
    }
}
