//! Writes the unified diff that gives calls their other names. It keeps every other byte of a file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use cranecl_runtime::MathCall;
use cranecl_runtime::ir::SourceFile;
use similar::{
    Algorithm, ChangeTag, capture_diff_slices, group_diff_ops, udiff::UnifiedHunkHeader,
};

use crate::failure::{Failure, Outcome};

/// OpenCL has no `native_sincos`. This one evaluates each argument once, for any vector size.
const SINCOS: &str = "#define native_sincos(x, c) \
    ({ __typeof__((x) * 1.0f) angle_ = (x); *(c) = native_cos(angle_); native_sin(angle_); })";
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Whether the call's name stands in a file, and is not made by `##` or given by `-D`.
pub fn can_edit(call: &MathCall, files: &[SourceFile]) -> bool {
    let file = &files[usize::from(call.position.file)];
    std::fs::read(&file.name).is_ok_and(|bytes| find(call, file, &bytes).is_some())
}

/// `calls` are in source order, and each can be edited.
pub fn write(calls: &[&MathCall], files: &[SourceFile]) -> Outcome<Vec<u8>> {
    let (mut by_file, mut patch) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    calls.iter().for_each(|call| by_file.entry(call.position.file).or_default().push(*call));
    for (file, calls) in by_file {
        let file = &files[usize::from(file)];
        let changed = || Failure::new(format!("`{}` has changed meanwhile", file.name));
        let old = std::fs::read(&file.name).map_err(|_| changed())?;
        let mut new = old.clone();
        for call in calls.iter().rev() {
            new.splice(find(call, file, &old).ok_or_else(changed)?, call.counterpart.bytes());
        }
        if calls.iter().any(|call| call.counterpart == "native_sincos") {
            let start = if old.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
            let ending = if lines(&old)[0].ends_with(b"\r\n") { "\r\n" } else { "\n" };
            new.splice(start..start, SINCOS.bytes().chain(ending.bytes()));
        }
        append_diff(&mut patch, &file.name, &lines(&old), &lines(&new));
    }
    Ok(patch)
}

/// The bytes of the name. Columns count decoded characters, so the name's occurrences are counted.
fn find(call: &MathCall, file: &SourceFile, bytes: &[u8]) -> Option<Range<usize>> {
    let (name, number) = (call.name.as_str(), (call.position.line as usize).checked_sub(1)?);
    let text = file.text.trim_start_matches('\u{feff}').lines().nth(number)?;
    let (column, _) = text.char_indices().nth(usize::from(call.position.column).checked_sub(1)?)?;
    let rest = text[column..].strip_prefix(name)?;
    let goes_on = rest.starts_with(|it: char| it.is_alphanumeric() || it == '_')
        || rest.trim_start().starts_with("##");
    let lines = lines(bytes);
    let start: usize = lines.get(..number)?.iter().map(|it| it.len()).sum();
    let mut places =
        lines.get(number)?.windows(name.len()).enumerate().filter(|it| it.1 == name.as_bytes());
    let (offset, _) = places.nth(text[..column].matches(name).count()).filter(|_| !goes_on)?;
    Some(start + offset..start + offset + name.len())
}

fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}

fn append_diff(patch: &mut Vec<u8>, name: &str, old: &[&[u8]], new: &[&[u8]]) {
    let (path, here) = (Path::new(name), std::env::current_dir().and_then(std::fs::canonicalize));
    let whole = std::fs::canonicalize(path).unwrap_or(path.into());
    let name = here
        .ok()
        .and_then(|here| whole.strip_prefix(here).ok())
        .unwrap_or(path)
        .display()
        .to_string();
    let is_plain =
        !name.contains(|it: char| it.is_whitespace() || it.is_control() || "\"\\".contains(it));
    let [a, b] = ["a", "b"].map(|side| match is_plain {
        true => format!("{side}/{name}"),
        false => format!("\"{side}/{}\"", name.bytes().map(quoted).collect::<String>()),
    });
    patch.extend(format!("--- {a}\n+++ {b}\n").bytes());
    for hunk in group_diff_ops(capture_diff_slices(Algorithm::Myers, old, new), 3) {
        patch.extend(format!("{}\n", UnifiedHunkHeader::new(&hunk)).bytes());
        for change in hunk.iter().flat_map(|op| op.iter_changes(old, new)) {
            patch.push(match change.tag() {
                ChangeTag::Equal => b' ',
                ChangeTag::Delete => b'-',
                ChangeTag::Insert => b'+',
            });
            patch.extend(change.value());
            if !patch.ends_with(b"\n") {
                patch.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
}

/// A byte of a file's name as it stands in a C string.
fn quoted(byte: u8) -> String {
    match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    }
}
