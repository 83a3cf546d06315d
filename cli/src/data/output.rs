//! Prints arrays, and saves files whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{Array, DataFile, Format, Problem, npy, picture};
use crate::failure::{Failure, Outcome};
use crate::terminal;

/// Prints `NAME = 1 2 3`, or a line for each row if there are several.
pub fn print(name: &str, array: &Array) -> Outcome {
    let row = array.shape.last().filter(|_| array.shape.len() > 1).map(|&length| length as usize);
    let mut text = format!("{name} =");
    for (index, item) in array.items().enumerate() {
        text += if row.is_some_and(|row| index % row == 0) { "\n  " } else { " " };
        text += &array.show(item);
        if text.len() > 1 << 16 {
            terminal::print(std::mem::take(&mut text))?;
        }
    }
    terminal::print(text + "\n")
}

/// Finds, before the kernel runs, what would keep an array from being saved.
pub fn check(DataFile { path, format }: &DataFile, array: &Array) -> Result<(), Problem> {
    if path.is_dir() {
        return Err("it is a folder".into());
    } else if !folder(path).is_dir() {
        return Err(format!("there is no folder `{}`", folder(path).display()));
    }
    if matches!(format, Format::Picture(_)) { picture::Layout::of(array).map(drop) } else { Ok(()) }
}

/// Finds, before a long measurement, what would keep its report from being saved.
pub fn check_path(path: &Path) -> Outcome {
    match !path.is_dir() && folder(path).is_dir() {
        true => Ok(()),
        false => {
            Err(Failure::usage(format!("`{}` is not a file in an existing folder", path.display())))
        }
    }
}

/// Saves each array. No file changes until all have been written.
pub fn save(arrays: &[(&DataFile, &Array)]) -> Outcome {
    let _exit = terminal::delay_exit();
    let drafts = arrays.iter().map(|&(DataFile { path, format }, array)| {
        Draft::write(path, |file| match *format {
            Format::Npy => npy::write(array, file),
            Format::Picture(format) => picture::write(array, path, format, file),
            Format::Raw => file.write_all(array.memory.bytes()),
        })
    });
    drafts.collect::<Outcome<Vec<_>>>()?.into_iter().try_for_each(Draft::publish)
}

/// Saves text whole or not at all, or prints it if there is no path.
pub fn save_or_print(path: Option<&Path>, text: &str) -> Outcome {
    let Some(path) = path else { return terminal::print(text) };
    let _exit = terminal::delay_exit();
    Draft::write(path, |file| file.write_all(text.as_bytes()))?.publish()
}

/// A file that is written, but not yet under its name.
struct Draft {
    path: PathBuf,
    /// None for a device or a pipe, which is written in place.
    file: Option<NamedTempFile>,
}

impl Draft {
    fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome<Self> {
        let write = || {
            let buffered = |file: &File| {
                let mut file = BufWriter::with_capacity(1 << 16, file);
                fill(&mut file).and_then(|()| file.flush())
            };
            let existing = fs::metadata(path).ok();
            if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
                buffered(&File::create(path)?)?;
                return Ok(Self { path: path.into(), file: None });
            }
            // Through a symbolic link, it is the target that is replaced.
            let path = fs::canonicalize(path).unwrap_or(path.into());
            // A temporary file would be private, so it is created as any other is.
            let file =
                tempfile::Builder::new().make_in(folder(&path), |path| File::create_new(path))?;
            existing.map_or(Ok(()), |it| file.as_file().set_permissions(it.permissions()))?;
            buffered(file.as_file())?;
            Ok(Self { path, file: Some(file) })
        };
        write().map_err(|error| cannot_write(path, error))
    }

    fn publish(self) -> Outcome {
        let Some(file) = self.file else { return Ok(()) };
        file.persist(&self.path).map(drop).map_err(|error| cannot_write(&self.path, error.error))
    }
}

fn cannot_write(path: &Path, error: io::Error) -> Failure {
    Failure::new(format!("cannot write `{}`: {error}", path.display()))
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
