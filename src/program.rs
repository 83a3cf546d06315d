//! Building a program.

use std::path::Path;

use cranecl_runtime as runtime;

use crate::{Error, Kernel};

/// Built OpenCL C. Clones share their compiled code, which is freed with the last clone or kernel.
#[derive(Clone, Debug)]
pub struct Program(pub(crate) runtime::Program);

/// OpenCL C text, with the options and headers of its build.
///
/// ```
/// let program = cranecl::Source::new("#include \"step.h\"\nkernel void k(global int *x) { *x += STEP; }")
///     .header("step.h", "#define STEP (2 * HALF)")
///     .define("HALF", 21)
///     .options("-cl-std=CL3.0 -Werror")
///     .build()?;
/// let mut x = [0];
/// program.kernel("k")?.launch(1, (&mut x,))?;
/// assert_eq!(x, [42]);
/// # Ok::<(), cranecl::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Source(pub(crate) Result<runtime::Source, runtime::Error>);

impl Program {
    /// Builds `source` with no options. [`Source`] takes options and headers.
    pub fn build(source: impl AsRef<[u8]>) -> Result<Self, Error> {
        Source::new(source).build()
    }

    /// Loads what [`Self::to_binary`] gave, in this release or an earlier one, on any machine.
    pub fn from_binary(binary: &[u8]) -> Result<Self, Error> {
        let program = runtime::Program::from_binary(binary)?;
        Ok(Self(match program.kind() {
            runtime::ProgramKind::Executable => program,
            _ => runtime::Program::link(&[program], "")?,
        }))
    }

    /// The program as bytes that need no header file. They hold its preprocessed source.
    pub fn to_binary(&self) -> Result<Vec<u8>, Error> {
        Ok(self.0.binary()?)
    }

    /// The warnings of the build; empty after a clean one.
    pub fn log(&self) -> &str {
        self.0.log()
    }

    /// The kernel of that name.
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        Ok(Kernel(self.0.kernel(name)?))
    }

    /// The kernels, in source order.
    pub fn kernels(&self) -> impl ExactSizeIterator<Item = Kernel> + '_ {
        self.0.kernels().map(Kernel)
    }
}

impl Source {
    /// Text in memory.
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        Self(Ok(runtime::Source::new("<source>", text.as_ref())))
    }

    /// The text of a file. If it cannot be read, [`Self::build`] says so.
    pub fn file(path: impl AsRef<Path>) -> Self {
        let name = path.as_ref().display().to_string();
        Self(match std::fs::read(path) {
            Ok(text) => Ok(runtime::Source::new(name, text)),
            Err(error) => Err(runtime::Error::System(format!("cannot read {name}: {error}"))),
        })
    }

    /// Sets the file name in diagnostics. `#include "..."` looks beside it.
    pub fn name(self, name: &str) -> Self {
        self.change(|source| source.name = name.into())
    }

    /// Adds OpenCL's build options, written as `clBuildProgram` takes them.
    pub fn options(self, options: &str) -> Self {
        Self(self.0.and_then(|source| source.with_options(options)))
    }

    /// Defines a macro. The value needs no quoting.
    pub fn define(self, name: &str, value: impl std::fmt::Display) -> Self {
        self.change(|source| source.options.extend(["-D".into(), format!("{name}={value}")]))
    }

    /// Adds a header that `#include` finds under `name`, before any file.
    pub fn header(self, name: &str, text: impl AsRef<[u8]>) -> Self {
        self.change(|source| source.headers.push((name.into(), text.as_ref().into())))
    }

    /// Reports every error in the source. Each kernel's machine code is made when it is launched.
    pub fn build(self) -> Result<Program, Error> {
        Ok(Program(runtime::Program::build(self.0?)?))
    }

    fn change(mut self, change: impl FnOnce(&mut runtime::Source)) -> Self {
        _ = self.0.as_mut().map(change);
        self
    }
}
