//! Compares what an array holds with the fields of a struct, by type and offset.

use cranecl_runtime::{Element, FieldRun};
use npyz::DType;

use super::{Array, DataFile, Format, Item, Problem, npy, number};

/// Tests that `array` has a number of the right type wherever a struct of `size` has one.
pub fn check(
    array: &Array,
    file: &DataFile,
    size: u64,
    fields: Option<&[FieldRun]>,
) -> Result<(), Problem> {
    // That is how a buffer of structs is saved if it was not read from records.
    let is_bytes = array.item == Item::Number(Element::Uchar) && array.shape.last() == Some(&size);
    if file.format == Format::Raw || is_bytes {
        return Ok(());
    }
    let mut held = Vec::new();
    match array.item {
        Item::Other(_, record) if record as u64 != size => {
            return Err(format!(
                "each takes {size} bytes, but the file's records take {record}; \
                 a NumPy dtype needs align=True to be padded as in C"
            ));
        }
        Item::Other(ref dtype, _) => held = runs(dtype),
        Item::Number(_) if fields.is_none() => {
            let found = array.item.name();
            return Err(format!("expected records of {size} bytes, but `{file}` holds {found}"));
        }
        Item::Number(element) => {
            held.push(FieldRun { offset: 0, element, count: size / number::size(element) as u64 });
        }
    }
    for field in fields.unwrap_or_default() {
        let run_at = |offset| held.iter().find(|run| (run.offset..run.end()).contains(&offset));
        let is_alike = |run: &&FieldRun| {
            run.element == field.element
                && (field.offset - run.offset).is_multiple_of(number::size(run.element) as u64)
        };
        let offset = run_at(field.offset).filter(is_alike).map_or(field.offset, FieldRun::end);
        if offset < field.end() {
            let wanted = npy::type_name(field.element);
            let found = run_at(offset).map_or("no number", |run| npy::type_name(run.element));
            return Err(format!(
                "at byte {offset} the struct has {wanted}, but `{file}` has {found}"
            ));
        }
    }
    Ok(())
}

/// Records that are nothing but numbers of one type, such as vectors, as an array of those numbers.
pub fn as_numbers(mut array: Array) -> Array {
    let Item::Other(dtype, size) = &array.item else { return array };
    if let [run] = runs(dtype)[..]
        && (run.offset, run.end()) == (0, *size as u64)
    {
        array.shape.push(run.count);
        array.item = Item::Number(run.element);
    }
    array
}

/// The numbers of a record.
pub fn runs(dtype: &DType) -> Vec<FieldRun> {
    let mut runs = Vec::new();
    add_runs(dtype, 0, &mut runs);
    runs
}

fn add_runs(dtype: &DType, mut offset: u64, runs: &mut Vec<FieldRun>) {
    let mut add = |part: &DType| {
        add_runs(part, offset, runs);
        offset += part.num_bytes().unwrap_or(0) as u64;
    };
    match dtype {
        DType::Record(fields) => fields.iter().for_each(|field| add(&field.dtype)),
        DType::Array(_, item) if item.num_bytes() == Some(0) => {}
        DType::Array(length, item) => (0..*length).for_each(|_| add(item)),
        DType::Plain(_) => {
            if let Some((element, _, parts)) = npy::number_type(dtype) {
                FieldRun { offset, element, count: parts as u64 }.append_to(runs);
            }
        }
    }
}
