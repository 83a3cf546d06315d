//! Everything that can go wrong, with enough detail to choose an OpenCL error code.

use std::time::Duration;

use crate::{ArgumentProblem, FaultReport, ImageProblem, Log, RangeProblem};

/// A failure. The program and the runtime stay usable after each of them.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The build options are wrong.
    #[error("{0}")]
    Options(String),
    /// The source is wrong, or past a limit. Holds the build log.
    #[error("{0}")]
    Compile(Log),
    /// The units do not fit together. Holds the build log.
    #[error("{0}")]
    Link(Log),
    /// The bytes are not a program binary that this release can read.
    #[error("invalid program binary: {0}")]
    Binary(&'static str),
    /// The program is an object or a library.
    #[error("the program is not an executable: link it first")]
    NotExecutable,
    /// No kernel has that name.
    #[error("no kernel is named `{name}`; the program has {}", list(.available))]
    NoSuchKernel {
        /// What was asked for.
        name: String,
        /// What the program has.
        available: Vec<String>,
    },
    /// An argument is missing, surplus or unfit.
    #[error("{1}")]
    Argument(ArgumentProblem, String),
    /// The NDRange is invalid, or unfit for the kernel.
    #[error("{1}")]
    Range(RangeProblem, String),
    /// An image's description is invalid.
    #[error("{1}")]
    Image(ImageProblem, String),
    /// A launch setting has no meaning.
    #[error("{0}")]
    Settings(String),
    /// The launch asks for more local memory than a work-group can have.
    #[error("{0}")]
    Resources(String),
    /// An allocation failed.
    #[error("out of memory: cannot allocate {bytes} bytes")]
    OutOfMemory {
        /// The size asked for.
        bytes: u64,
    },
    /// The system refused something other than a buffer, such as a thread.
    #[error("{0}")]
    System(String),
    /// A checked launch stopped at a mistake of the kernel's, or a guarded one had to drop an access.
    #[error("{0}")]
    Fault(Box<FaultReport>),
    /// A kernel misused device-side enqueue, or a command that it enqueued could not run.
    #[error("{0}")]
    Enqueue(&'static str),
    /// The launch ran longer than its time limit. Holds the place that it had reached, if known.
    #[error("the kernel timed out after {limit:?}{}", .place.as_ref().map_or(String::new(), |it| format!(", at {it}")))]
    #[allow(missing_docs)]
    TimedOut { limit: Duration, place: Option<String> },
    /// Building or compiling took longer than this limit.
    #[error("compiling timed out after {0:?}")]
    CompileTimedOut(Duration),
    /// The launch or the build was cancelled.
    #[error("the work was cancelled")]
    Cancelled,
    /// The source exports no function of that name.
    #[error("no function `{0}` is exported; name it with `Source::export` before building")]
    NotExported(String),
    /// Code generation failed.
    #[error(transparent)]
    Codegen(#[from] cranecl_codegen::Error),
}

fn list(names: &[String]) -> String {
    if names.is_empty() { "none".into() } else { format!("`{}`", names.join("`, `")) }
}
