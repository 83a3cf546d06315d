//! Programs: where they came from, and how their last build went.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use cranecl_runtime::process::lock;
use cranecl_runtime::{self as runtime, Error, Language, Options, ProgramKind, Source, spirv};
use opencl_sys::*;

use crate::context::Context;
use crate::info::Info;
use crate::object::{Kind, Object, Ref};
use crate::status::{Result, contain, ensure};

/// What diagnostics call a program's source.
const SOURCE_NAME: &str = "<source>";

pub(crate) struct Program {
    pub(crate) context: Ref<Context>,
    origin: Origin,
    build: Mutex<Build>,
    /// Each kernel object holds a clone, which keeps the program from being built again.
    attachment: Arc<()>,
}

enum Origin {
    Source(Arc<[u8]>),
    Module(Module),
    Binary(runtime::Program),
    Link,
}

/// SPIR-V, with its specialization constants.
struct Module {
    bytes: Vec<u8>,
    sizes: Vec<(u32, usize)>,
    values: Mutex<BTreeMap<u32, u64>>,
}

struct Build {
    status: cl_build_status,
    options: String,
    log: String,
    product: Option<runtime::Program>,
    /// The product's binary, kept because its size and its bytes are asked for separately.
    binary: Option<Arc<[u8]>>,
}

/// The codes that one of the three ways of building fails with.
struct Failures {
    options: cl_int,
    source: cl_int,
}

impl Kind for Program {
    const INVALID: cl_int = CL_INVALID_PROGRAM;
}

impl Program {
    pub(crate) fn with_source(context: Ref<Context>, text: Vec<u8>) -> Ref<Self> {
        Self::create(context, Origin::Source(text.into()), None)
    }

    pub(crate) fn with_module(context: Ref<Context>, bytes: &[u8]) -> Result<Ref<Self>> {
        let sizes = spirv::specialization_constants(bytes).map_err(|error| {
            context.report(&error.to_string());
            CL_INVALID_VALUE
        })?;
        let module = Module { bytes: bytes.into(), sizes, values: Mutex::default() };
        Ok(Self::create(context, Origin::Module(module), None))
    }

    /// Sets a specialization constant for later builds. `value` is read once `size` is known to fit.
    pub(crate) fn specialize<'a>(
        &self,
        id: u32,
        size: usize,
        value: impl FnOnce() -> Option<&'a [u8]>,
    ) -> Result {
        let Origin::Module(module) = &self.origin else { return Err(CL_INVALID_PROGRAM) };
        let wanted = module.sizes.iter().find(|it| it.0 == id).ok_or(CL_INVALID_SPEC_ID)?.1;
        ensure(size == wanted, CL_INVALID_VALUE)?;
        lock(&module.values).insert(id, spirv::bits(value().ok_or(CL_INVALID_VALUE)?));
        Ok(())
    }

    pub(crate) fn with_binary(context: Ref<Context>, binary: &[u8]) -> Result<Ref<Self>> {
        let product = runtime::Program::from_binary(binary).map_err(|error| {
            context.report(&error.to_string());
            CL_INVALID_BINARY
        })?;
        Ok(Self::create(context, Origin::Binary(product.clone()), Some(product)))
    }

    /// A link that fails still gives a program, so that its log can be read.
    pub(crate) fn link(
        context: Ref<Context>,
        inputs: &[Ref<Self>],
        options: &str,
    ) -> Result<(Ref<Self>, Result)> {
        ensure(!inputs.is_empty(), CL_INVALID_VALUE)?;
        let linkable = |input: &Ref<Self>| {
            let product = lock(&input.build).product.clone();
            let product = product.filter(|product| product.kind() != ProgramKind::Executable);
            product.ok_or(CL_INVALID_OPERATION)
        };
        let inputs = inputs.iter().map(linkable).collect::<Result<Vec<_>>>()?;
        let program = Self::create(context, Origin::Link, None);
        let failures =
            Failures { options: CL_INVALID_LINKER_OPTIONS, source: CL_LINK_PROGRAM_FAILURE };
        match program.make(options, failures, || runtime::Program::link(&inputs, options)) {
            Err(CL_INVALID_LINKER_OPTIONS) => Err(CL_INVALID_LINKER_OPTIONS),
            outcome => Ok((program, outcome)),
        }
    }

    fn create(
        context: Ref<Context>,
        origin: Origin,
        product: Option<runtime::Program>,
    ) -> Ref<Self> {
        let (options, log) = Default::default();
        let build =
            Mutex::new(Build { status: CL_BUILD_NONE, options, log, product, binary: None });
        Object::new(Self { context, origin, build, attachment: Arc::default() })
    }

    pub(crate) fn build(&self, options: &str) -> Result {
        let failures =
            Failures { options: CL_INVALID_BUILD_OPTIONS, source: CL_BUILD_PROGRAM_FAILURE };
        match &self.origin {
            Origin::Source(_) | Origin::Module(_) => {
                let source = self.input()?;
                self.make(options, failures, || {
                    runtime::Program::build(source.with_options(options)?)
                })
            }
            Origin::Binary(product) => self.make(options, failures, || {
                // A binary keeps the options that it was compiled with.
                Options::parse(options).map_err(|error| Error::Options(error.to_string()))?;
                product.to_executable()
            }),
            Origin::Link => Err(CL_INVALID_OPERATION),
        }
    }

    /// `headers` are programs with the names by which the source includes them.
    pub(crate) fn compile(&self, options: &str, headers: Vec<(String, Ref<Self>)>) -> Result {
        let mut source = self.input()?;
        for (name, header) in headers {
            source.headers.push((name, header.source()?.clone()));
        }
        let failures =
            Failures { options: CL_INVALID_COMPILER_OPTIONS, source: CL_COMPILE_PROGRAM_FAILURE };
        self.make(options, failures, || runtime::Program::compile(source.with_options(options)?))
    }

    /// The built program, and a token that a kernel object must hold.
    pub(crate) fn attach(&self) -> Result<(runtime::Program, Arc<()>)> {
        let build = lock(&self.build);
        Ok((build.executable()?.clone(), self.attachment.clone()))
    }

    /// Whether `clGetKernelArgInfo` answers. A build from source has to ask for that.
    pub(crate) fn describes_arguments(&self) -> bool {
        let options = &lock(&self.build).options;
        match self.origin {
            Origin::Source(_) => options.split_whitespace().any(|it| it == "-cl-kernel-arg-info"),
            Origin::Module(_) => false,
            Origin::Binary(_) | Origin::Link => true,
        }
    }

    /// Empty if nothing has been built.
    pub(crate) fn binary(&self) -> Result<Arc<[u8]>> {
        let build = &mut *lock(&self.build);
        if let (Some(product), None) = (&build.product, &build.binary) {
            build.binary = Some(product.binary().map_err(|_| CL_OUT_OF_RESOURCES)?.into());
        }
        Ok(build.binary.clone().unwrap_or_default())
    }

    pub(crate) fn build_info(&self, name: cl_program_build_info) -> Result<Info> {
        let build = lock(&self.build);
        Ok(match name {
            CL_PROGRAM_BUILD_STATUS => Info::int(build.status),
            CL_PROGRAM_BUILD_OPTIONS => Info::text(&build.options),
            CL_PROGRAM_BUILD_LOG => Info::text(&build.log),
            CL_PROGRAM_BINARY_TYPE => {
                Info::uint(match build.product.as_ref().map(|it| it.kind()) {
                    None => CL_PROGRAM_BINARY_TYPE_NONE,
                    Some(ProgramKind::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                    Some(ProgramKind::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
                    Some(ProgramKind::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
                })
            }
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                let globals = build.product.iter().flat_map(|it| it.module().globals.values());
                let variables =
                    globals.filter(|global| global.space == cranecl_runtime::ir::Space::Global);
                Info::size(variables.map(|global| global.size as usize).sum())
            }
            _ => return Err(CL_INVALID_VALUE),
        })
    }

    /// What a build or a compilation starts from.
    fn input(&self) -> Result<Source> {
        let Origin::Module(module) = &self.origin else {
            return Ok(Source::new(SOURCE_NAME, &**self.source()?));
        };
        let language = Language::SpirV(lock(&module.values).clone().into_iter().collect());
        Ok(Source { language, ..Source::new("<module>", &*module.bytes) })
    }

    fn source(&self) -> Result<&Arc<[u8]>> {
        match &self.origin {
            Origin::Source(text) => Ok(text),
            _ => Err(CL_INVALID_OPERATION),
        }
    }

    /// Replaces the last build. Other threads can query the program meanwhile.
    fn make(
        &self,
        options: &str,
        failures: Failures,
        maker: impl FnOnce() -> std::result::Result<runtime::Program, Error>,
    ) -> Result {
        let mut build = lock(&self.build);
        let is_free = Arc::strong_count(&self.attachment) == 1;
        ensure(is_free && build.status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION)?;
        let (status, options, log) = (CL_BUILD_IN_PROGRESS, options.into(), String::new());
        *build = Build { status, options, log, product: None, binary: None };
        drop(build);

        let made = contain(|| Ok(maker()));
        let made = made.unwrap_or_else(|_| Err(Error::System("internal compiler error".into())));
        let mut build = lock(&self.build);
        let error = match made {
            Ok(product) => {
                (build.status, build.log) = (CL_BUILD_SUCCESS, product.log().into());
                build.product = Some(product);
                return Ok(());
            }
            Err(error) => error,
        };
        build.status = CL_BUILD_ERROR;
        build.log = match &error {
            Error::Compile(log) | Error::Link(log) => log.text.clone(),
            _ => format!("error: {error}\n"),
        };
        Err(match error {
            Error::Options(_) => failures.options,
            Error::OutOfMemory { .. } => CL_OUT_OF_HOST_MEMORY,
            _ => failures.source,
        })
    }
}

impl Build {
    /// An executable that was loaded from a binary needs no further build.
    fn executable(&self) -> Result<&runtime::Program> {
        let executable = self.product.as_ref().filter(|it| it.kind() == ProgramKind::Executable);
        executable.ok_or(CL_INVALID_PROGRAM_EXECUTABLE)
    }
}

impl Object<Program> {
    /// Answers all but `CL_PROGRAM_BINARIES`, which writes through the caller's pointers.
    pub(crate) fn info(&self, name: cl_program_info) -> Result<Info> {
        let kernel_names = || -> Result<Vec<String>> {
            let build = lock(&self.build);
            Ok(build.executable()?.kernels().map(|kernel| kernel.name().into()).collect())
        };
        Ok(match name {
            CL_PROGRAM_REFERENCE_COUNT => Info::uint(self.reference_count()),
            CL_PROGRAM_CONTEXT => Info::handle(&self.context),
            CL_PROGRAM_NUM_DEVICES => Info::uint(self.context.devices.len() as u32),
            CL_PROGRAM_DEVICES => Info::handles(&self.context.devices),
            CL_PROGRAM_SOURCE => Info::text(self.source().map_or(&[][..], |text| text)),
            CL_PROGRAM_IL => match &self.origin {
                Origin::Module(module) => Info::list(&module.bytes),
                _ => Info::NONE,
            },
            CL_PROGRAM_BINARY_SIZES => {
                Info::list(&vec![self.binary()?.len(); self.context.devices.len()])
            }
            CL_PROGRAM_NUM_KERNELS => Info::size(kernel_names()?.len()),
            CL_PROGRAM_KERNEL_NAMES => Info::text(kernel_names()?.join(";")),
            CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
                Info::flag(false)
            }
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}
