//! Building a program.

use std::path::Path;
use std::time::Duration;

use cranecl_runtime::{self as runtime, Patience, Readable};

use crate::{Cancel, Diagnostic, Error, Kernel};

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
pub struct Source {
    inner: Result<runtime::Source, runtime::Error>,
    timeout: Option<Duration>,
    cancel: Option<runtime::Cancel>,
}

impl Program {
    /// Builds `source` with no options. [`Source`] takes options and headers.
    pub fn build(source: impl AsRef<[u8]>) -> Result<Self, Error> {
        Source::new(source).build()
    }

    /// Compiles each source by itself, and links them. The least of their limits holds for all, and
    /// the time limit and the cancel are those of the first that has one.
    pub fn link(sources: impl IntoIterator<Item = Source>) -> Result<Self, Error> {
        let sources: Vec<Source> = sources.into_iter().collect();
        let timeout = sources.iter().find_map(|it| it.timeout);
        let patience = Patience::starting(timeout, sources.iter().find_map(|it| it.cancel.clone()));
        let units = sources.into_iter().map(|it| it.inner).collect::<Result<_, _>>()?;
        Ok(Self(patience.run(|| runtime::Program::build_all(units))?))
    }

    /// Loads what [`Self::to_binary`] gave, in this release or an earlier one, on any machine.
    pub fn from_binary(binary: &[u8]) -> Result<Self, Error> {
        Ok(Self(runtime::Program::from_binary(binary)?.to_executable()?))
    }

    /// The program as bytes that need no header file. They hold its preprocessed source.
    pub fn to_binary(&self) -> Result<Vec<u8>, Error> {
        Ok(self.0.binary()?)
    }

    /// The warnings of the build; empty after a clean one.
    pub fn log(&self) -> &str {
        self.0.log()
    }

    /// The same warnings, one by one.
    pub fn diagnostics(&self) -> impl ExactSizeIterator<Item = Diagnostic<'_>> {
        self.0.diagnostics().iter().map(Diagnostic)
    }

    /// The bytes of its `global` and `constant` variables, which are allocated at the first launch.
    /// [`Kernel::local_memory`] and [`Kernel::private_memory`] give what a launch needs besides.
    pub fn memory(&self) -> u64 {
        self.0.memory()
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
    /// Text in memory. It can include no file until a folder is named.
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        let source = runtime::Source::new("<source>", text.as_ref());
        let inner = Ok(runtime::Source { readable: Readable::Under(Vec::new()), ..source });
        Self { inner, timeout: None, cancel: None }
    }

    /// The text of a file, which can include the files under its folder. If it cannot be read,
    /// [`Self::build`] says so.
    pub fn file(path: impl AsRef<Path>) -> Self {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        match std::fs::read(path) {
            Ok(text) => {
                let folder = Path::new(".").join(path.parent().unwrap_or(path));
                Self::new(text).name(&name).change(|it| it.readable = Readable::Under(vec![folder]))
            }
            Err(error) => {
                let inner = Err(runtime::Error::System(format!("cannot read {name}: {error}")));
                Self { inner, ..Self::new("") }
            }
        }
    }

    /// A SPIR-V module for a 64-bit OpenCL device. It can be linked with OpenCL C.
    #[cfg(feature = "spirv")]
    pub fn spirv(module: impl AsRef<[u8]>) -> Self {
        Self::new(module)
            .name("<module>")
            .change(|it| it.language = runtime::Language::SpirV(Vec::new()))
    }

    /// Sets the specialization constant with this `SpecId`, which has to be of `value`'s size. A
    /// `bool` constant takes a `u8`.
    #[cfg(feature = "spirv")]
    pub fn specialize<T: crate::Data>(self, id: u32, value: T) -> Self {
        let inner = self
            .inner
            .and_then(|it| runtime::spirv::specialize(it, id, bytemuck::bytes_of(&value)));
        Self { inner, ..self }
    }

    /// Sets the file name in diagnostics. `#include "..."` looks beside it, if it may read there.
    pub fn name(self, name: &str) -> Self {
        self.change(|source| source.name = name.into())
    }

    /// Adds OpenCL's build options, written as `clBuildProgram` takes them. `-I` names a folder as
    /// [`Self::include_folder`] does, so options should not come from someone you do not trust.
    pub fn options(self, options: &str) -> Self {
        Self { inner: self.inner.and_then(|source| source.with_options(options)), ..self }
    }

    /// Lets `#include` search a folder, and read the files under it. A link or a `..` that leads out
    /// of all such folders finds nothing.
    pub fn include_folder(self, folder: impl AsRef<Path>) -> Self {
        self.change(|it| it.options.extend(["-I".into(), folder.as_ref().display().to_string()]))
    }

    /// Lets Rust call a function that is no kernel: see [`Program::function`]. Its parameters are
    /// those that a kernel could have.
    pub fn export(self, function: &str) -> Self {
        self.change(|source| source.options.push(format!("-cranecl-export={function}")))
    }

    /// Caps the program's variables, together with the local and private memory of any one launch.
    ///
    /// A program that could never stay within the cap does not build. A launch uses fewer threads and
    /// lanes to stay within it, and fails if its work-groups are too large even so.
    pub fn memory_limit(self, bytes: u64) -> Self {
        self.change(|source| source.caps.memory = Some(bytes))
    }

    /// Caps the program's tokens once macros are expanded, and its IR instructions. That bounds the
    /// memory which compiling takes, at a few kilobytes for each.
    pub fn size_limit(self, size: usize) -> Self {
        self.change(|source| source.caps.size = Some(size))
    }

    /// Stops a build that takes longer than this. [`Settings`](crate::Settings) limit the launches.
    pub fn timeout(self, limit: Duration) -> Self {
        Self { timeout: Some(limit), ..self }
    }

    /// Lets `cancel` stop the build.
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.0.clone()), ..self }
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
        Program::link([self])
    }

    /// The text after preprocessing, which includes nothing.
    pub fn preprocess(self) -> Result<String, Error> {
        Ok(self.patiently(|source| source.preprocess())?.0)
    }

    /// Does some work on the source, within its time limit.
    pub(crate) fn patiently<T: Send + 'static>(
        self,
        work: impl FnOnce(runtime::Source) -> Result<T, runtime::Error> + Send + 'static,
    ) -> Result<T, Error> {
        let source = self.inner?;
        Ok(Patience::starting(self.timeout, self.cancel).run(|| work(source))?)
    }

    fn change(mut self, change: impl FnOnce(&mut runtime::Source)) -> Self {
        _ = self.inner.as_mut().map(change);
        self
    }
}
