//! Errors and faults.

use std::fmt;

use cranecl_runtime as runtime;

use crate::Diagnostic;

/// Why a build or a launch failed. Its text is meant for people, and may span lines.
#[derive(Clone)]
pub struct Error(pub(crate) runtime::Error);

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The source or the build options are wrong, or past a limit.
    Build,
    /// The bytes are no program binary, or a damaged one.
    Binary,
    /// The program has no kernel, or exports no function, of that name.
    NoSuchKernel,
    /// An argument is missing, surplus or unfit for its parameter.
    Argument,
    /// The NDRange is invalid.
    Range,
    /// A setting is invalid.
    Settings,
    /// The system refused memory, a thread or a file, or a launch needs more than its memory limit.
    Resources,
    /// The kernel made a mistake: see [`Error::fault`].
    Fault,
    /// A command that a kernel enqueued could not run, or its event was misused.
    Enqueue,
    /// The launch or the build ran past its time limit.
    TimedOut,
    /// The launch or the build was cancelled.
    Cancelled,
    /// A bug in cranecl.
    Internal,
}

/// A kernel's mistake, at which its launch stopped.
#[derive(Clone, Copy, Debug)]
pub struct Fault<'a>(&'a runtime::FaultReport);

/// The kinds of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access outside its object.
    OutOfBounds,
    /// An access through a null pointer.
    NullPointer,
    /// A write to constant memory, or to an argument that is not borrowed mutably.
    ReadOnly,
    /// An atomic access that is not aligned to its size.
    Misaligned,
    /// A barrier that only part of a work-group reached.
    DivergentBarrier,
}

impl Error {
    /// What kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        use runtime::Error::*;
        match self.0 {
            Options(_) | Compile(_) | Link(_) | NotExecutable => ErrorKind::Build,
            Binary(_) => ErrorKind::Binary,
            NoSuchKernel { .. } | NotExported(_) => ErrorKind::NoSuchKernel,
            Argument(..) | Image(..) => ErrorKind::Argument,
            Range(..) => ErrorKind::Range,
            Settings(_) => ErrorKind::Settings,
            Resources(_) | OutOfMemory { .. } | System(_) => ErrorKind::Resources,
            Codegen(runtime::CodegenError::Memory(_)) => ErrorKind::Resources,
            Fault(_) => ErrorKind::Fault,
            Enqueue(_) => ErrorKind::Enqueue,
            TimedOut { .. } | CompileTimedOut(_) => ErrorKind::TimedOut,
            Cancelled => ErrorKind::Cancelled,
            Codegen(_) => ErrorKind::Internal,
        }
    }

    /// The errors and warnings of a build that failed for its source. Any other error has none.
    pub fn diagnostics(&self) -> impl ExactSizeIterator<Item = Diagnostic<'_>> {
        match &self.0 {
            runtime::Error::Compile(log) | runtime::Error::Link(log) => &log.diagnostics[..],
            _ => &[],
        }
        .iter()
        .map(Diagnostic)
    }

    /// The details, if the kernel faulted.
    pub fn fault(&self) -> Option<Fault<'_>> {
        match &self.0 {
            runtime::Error::Fault(report) => Some(Fault(report)),
            _ => None,
        }
    }
}

#[doc(hidden)]
impl From<runtime::Error> for Error {
    fn from(error: runtime::Error) -> Self {
        Self(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)?;
        if self.fault().is_some_and(|fault| fault.kind() == FaultKind::ReadOnly) {
            formatter
                .write_str("\nhelp: a kernel may write only arguments that are passed as `&mut`")?;
        }
        Ok(())
    }
}

/// The same as `Display`, so that `unwrap` and `main` show diagnostics as they are meant to be read.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}

impl<'a> Fault<'a> {
    /// What went wrong.
    pub fn kind(&self) -> FaultKind {
        match self.0.fault.kind {
            runtime::FaultKind::OutOfBounds => FaultKind::OutOfBounds,
            runtime::FaultKind::NullPointer => FaultKind::NullPointer,
            runtime::FaultKind::ReadOnly => FaultKind::ReadOnly,
            runtime::FaultKind::Misaligned => FaultKind::Misaligned,
            runtime::FaultKind::DivergentBarrier => FaultKind::DivergentBarrier,
        }
    }

    /// The file's name, and the line and column counted from 1.
    pub fn location(&self) -> Option<(&'a str, u32, u32)> {
        let position = self.0.fault.position;
        (position.line != 0).then_some((&self.0.file, position.line, position.column.into()))
    }

    /// The global id of a work-item that it happened to.
    pub fn work_item(&self) -> [usize; 3] {
        self.0.fault.work_item.map(|id| id as usize)
    }

    /// The name of the parameter or variable that was accessed, and its size in bytes.
    pub fn object(&self) -> Option<(&'a str, usize)> {
        self.0.fault.object.as_ref().map(|(name, size)| (name.as_str(), *size as usize))
    }

    /// The bytes from the start of [`Self::object`] to the access.
    pub fn offset(&self) -> Option<isize> {
        self.object().map(|_| self.0.fault.offset as isize)
    }
}
