//! Building, compiling and linking.

use std::sync::{Arc, Mutex, OnceLock};

use cranecl_ir::{LinkTarget, Module, Position, Request, Space};
use rustc_hash::FxHashSet;

use crate::globals::Globals;
use crate::kernel::KernelState;
use crate::limits::Caps;
use crate::process::{PerProcess, shielded};
use crate::source::{Origin, split_options};
use crate::{Error, Hooks, Kernel, Log, MathCall, SharedHost, Source, binary, footprint};

/// A compiled unit, a library or an executable. Clones share everything, compiled code included.
#[derive(Clone)]
pub struct Program(pub(crate) Arc<ProgramState>);

/// How far a program has been linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramKind {
    /// One translation unit.
    Object,
    /// Linked units that may still lack definitions.
    Library,
    /// Linked units whose kernels can be launched.
    Executable,
}

pub(crate) struct ProgramState {
    pub(crate) kind: ProgramKind,
    /// Never optimized: the interpreter runs it, and each kernel copies what it reaches.
    pub(crate) module: Module,
    pub(crate) origins: Vec<Arc<Origin>>,
    pub(crate) flushes_subnormals: bool,
    /// Whether a local size must divide the global size. It must if any one unit says so.
    pub(crate) needs_uniform_groups: bool,
    /// One for each of the module's kernels, in an executable. Hidden ones come last, by name.
    pub(crate) kernels: Vec<KernelState>,
    /// Whether it calls any builtin of device-side enqueue.
    pub(crate) enqueues: bool,
    /// Who serves host calls other than `printf`.
    pub(crate) host: Option<SharedHost>,
    /// The places that guarded launches have reported, each with whether it failed its launch.
    pub(crate) mistakes: PerProcess<Mutex<FxHashSet<(Position, bool)>>>,
    pub(crate) hooks: Hooks,
    math_calls: Vec<MathCall>,
    globals: OnceLock<Globals>,
    log: Log,
    caps: Caps,
    /// What the cap on memory leaves for local and private memory; `usize::MAX` without one.
    spare_memory: usize,
}

/// Units on their way to becoming a program.
#[derive(Default)]
pub(crate) struct Units {
    modules: Vec<Module>,
    origins: Vec<Arc<Origin>>,
    log: Log,
    caps: Caps,
    host: Option<SharedHost>,
    hooks: Hooks,
    math_calls: Vec<MathCall>,
    pub(crate) needs_uniform_groups: bool,
    pub(crate) flushes_subnormals: bool,
}

impl Program {
    /// Compiles and links one source into an executable.
    pub fn build(source: Source) -> Result<Self, Error> {
        Self::build_all(vec![source])
    }

    /// Compiles each source by itself, and links them into an executable.
    pub fn build_all(sources: Vec<Source>) -> Result<Self, Error> {
        let (mut units, is_linked_later) = (Units::default(), sources.len() > 1);
        sources.into_iter().try_for_each(|source| units.add_source(source, is_linked_later))?;
        units.finish(ProgramKind::Executable).map_err(|error| match error {
            Error::Link(log) => Error::Compile(log),
            other => other,
        })
    }

    /// Compiles one source into an object.
    pub fn compile(source: Source) -> Result<Self, Error> {
        let mut units = Units::default();
        units.add_source(source, true)?;
        units.finish(ProgramKind::Object)
    }

    /// Links objects and libraries, with options as `clLinkProgram` takes them.
    pub fn link(programs: &[Self], options: &str) -> Result<Self, Error> {
        let mut units = Units::default();
        let (mut kind, mut enables_options) = (ProgramKind::Executable, false);
        for option in split_options(options)? {
            match option.as_str() {
                "-create-library" => kind = ProgramKind::Library,
                "-enable-link-options" => enables_options = true,
                "-cl-denorms-are-zero" => units.flushes_subnormals = true,
                // Only the front end makes use of these permissions, and it has already run.
                "-cl-no-signed-zeros"
                | "-cl-no-signed-zeroes"
                | "-cl-unsafe-math-optimizations"
                | "-cl-finite-math-only"
                | "-cl-fast-relaxed-math"
                | "-cl-no-subgroup-ifp" => {}
                _ => return Err(Error::Options(format!("unknown link option `{option}`"))),
            }
        }
        if enables_options && kind != ProgramKind::Library {
            return Err(Error::Options("`-enable-link-options` needs `-create-library`".into()));
        }
        // The mode holds for a whole launch, so one unit cannot choose it for the others.
        units.flushes_subnormals |= programs.iter().all(|program| program.0.flushes_subnormals);
        for program in programs {
            units.needs_uniform_groups |= program.0.needs_uniform_groups;
            units.hooks.keeps_lines |= program.0.hooks.keeps_lines;
            units.lower_caps(program.0.caps);
            units.modules.push(program.0.module.clone());
            units.origins.extend(program.0.origins.iter().cloned());
        }
        units.finish(kind)
    }

    /// This program if it is an executable, and otherwise the result of linking it alone.
    pub fn to_executable(&self) -> Result<Self, Error> {
        match self.kind() {
            ProgramKind::Executable => Ok(self.clone()),
            _ => Self::link(std::slice::from_ref(self), ""),
        }
    }

    /// Verifies an IR module and makes an executable of it.
    pub fn from_module(module: Module) -> Result<Self, Error> {
        let mut units = Units::default();
        units.add_module(module)?;
        units.finish(ProgramKind::Executable)
    }

    /// The same, for a module that is linked later.
    pub fn object_from_module(module: Module) -> Result<Self, Error> {
        let mut units = Units::default();
        units.add_module(module)?;
        units.finish(ProgramKind::Object)
    }

    /// Verifies a changed copy of this program's IR and makes an executable of it. The log, the
    /// floating-point mode and the host are kept.
    pub fn with_module(&self, module: Module) -> Result<Self, Error> {
        self.with_host(module, self.0.host.clone())
    }

    /// As [`Self::with_module`], with another host.
    pub fn with_host(&self, module: Module, host: Option<SharedHost>) -> Result<Self, Error> {
        self.remake(module, host, self.0.hooks.clone())
    }

    /// As [`Self::with_module`], with a change to the hooks of code generation.
    pub fn with_hooks(
        &self,
        module: Module,
        change: impl FnOnce(&mut Hooks),
    ) -> Result<Self, Error> {
        let mut hooks = self.0.hooks.clone();
        change(&mut hooks);
        self.remake(module, self.0.host.clone(), hooks)
    }

    /// A program of a changed module, which has added only `local` variables and shares the others.
    pub(crate) fn sharing_variables(&self, module: Module) -> Result<Self, Error> {
        let program = self.with_module(module)?;
        _ = program.0.globals.set(self.globals()?.shared_with(program.module()));
        Ok(program)
    }

    fn remake(
        &self,
        module: Module,
        host: Option<SharedHost>,
        hooks: Hooks,
    ) -> Result<Self, Error> {
        let mut units = Units {
            hooks,
            log: self.0.log.clone(),
            caps: self.0.caps,
            host,
            flushes_subnormals: self.0.flushes_subnormals,
            needs_uniform_groups: self.0.needs_uniform_groups,
            ..Units::default()
        };
        units.add_module(module)?;
        units.finish(ProgramKind::Executable)
    }

    /// Loads what [`Self::binary`] gave, in this release or an earlier one. The kind is kept.
    pub fn from_binary(bytes: &[u8]) -> Result<Self, Error> {
        binary::read(bytes)
    }

    /// The program in a form that outlives this release.
    pub fn binary(&self) -> Result<Vec<u8>, Error> {
        binary::write(&self.0)
    }

    /// How far the program has been linked.
    pub fn kind(&self) -> ProgramKind {
        self.0.kind
    }

    /// The warnings of the build; empty after a clean one.
    pub fn log(&self) -> &str {
        &self.0.log.text
    }

    /// The same, one by one.
    pub fn diagnostics(&self) -> &[crate::Diagnostic] {
        &self.0.log.diagnostics
    }

    /// The calls that [`Source::math_study`] lists.
    pub fn math_calls(&self) -> &[MathCall] {
        &self.0.math_calls
    }

    /// A copy of the bytes of a program-scope variable.
    ///
    /// # Safety
    /// No kernel of the program is running.
    pub unsafe fn read_variable(&self, id: cranecl_ir::Global) -> Result<Vec<u8>, Error> {
        let (address, size) =
            (self.globals()?.addresses[id.as_u32() as usize], self.module().globals[id].size);
        let start = std::ptr::with_exposed_provenance::<u8>(address as usize);
        if address == 0 {
            return Ok(Vec::new());
        }
        // SAFETY: a variable that is not `local` lies there, and the caller keeps kernels out of it.
        Ok(unsafe { std::slice::from_raw_parts(start, size as usize) }.into())
    }

    /// The bytes of its program-scope variables, which the first launch allocates.
    pub fn memory(&self) -> u64 {
        footprint::program_memory(self.module())
    }

    pub(crate) fn spare_memory(&self) -> usize {
        self.0.spare_memory
    }

    /// The IR, before any optimization.
    pub fn module(&self) -> &Module {
        &self.0.module
    }

    /// The kernels in source order; none unless this is an executable.
    pub fn kernels(&self) -> impl ExactSizeIterator<Item = Kernel> + '_ {
        (0..self.first_hidden()).map(|index| Kernel::new(self.clone(), index))
    }

    /// The kernel of that name.
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        if self.kind() != ProgramKind::Executable {
            return Err(Error::NotExecutable);
        }
        let names = self.module().kernels[..self.first_hidden()].iter().map(|kernel| &kernel.name);
        match names.clone().position(|candidate| candidate == name) {
            Some(index) => Ok(Kernel::new(self.clone(), index)),
            None => {
                Err(Error::NoSuchKernel { name: name.into(), available: names.cloned().collect() })
            }
        }
    }

    /// Gives the program-scope variables their initial values again.
    ///
    /// # Safety
    /// No kernel of the program is running.
    pub unsafe fn reset_variables(&self) {
        if let Some(globals) = self.0.globals.get() {
            // SAFETY: the caller's promise.
            unsafe { globals.initialize(self.module(), |space| space == Space::Global) };
        }
    }

    /// The kernel that runs an exported function.
    pub fn export(&self, name: &str) -> Result<Kernel, Error> {
        let hidden = format!("{}{name}", cranecl_ir::Kernel::EXPORT_PREFIX);
        self.hidden_kernel(hidden.as_bytes()).ok_or_else(|| Error::NotExported(name.into()))
    }

    /// The kernel that runs an enqueued block or an exported function, by its name in the IR.
    pub(crate) fn hidden_kernel(&self, name: &[u8]) -> Option<Kernel> {
        let first = self.first_hidden();
        let hidden = &self.module().kernels[first..];
        let index = hidden.binary_search_by_key(&name, |kernel| kernel.name.as_bytes()).ok()?;
        Some(Kernel::new(self.clone(), first + index))
    }

    fn first_hidden(&self) -> usize {
        self.module().kernels[..self.0.kernels.len()].partition_point(|kernel| !kernel.is_hidden())
    }

    /// The program-scope objects, which are made at the first launch.
    pub(crate) fn globals(&self) -> Result<&Globals, Error> {
        if let Some(globals) = self.0.globals.get() {
            return Ok(globals);
        }
        let globals = Globals::new(self.module())?;
        Ok(self.0.globals.get_or_init(|| globals))
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kernels: Vec<_> = self.module().kernels.iter().map(|kernel| &kernel.name).collect();
        formatter.debug_struct("Program").field("kernels", &kernels).finish_non_exhaustive()
    }
}

impl Units {
    pub(crate) fn add_source(
        &mut self,
        source: Source,
        is_linked_later: bool,
    ) -> Result<(), Error> {
        self.lower_caps(source.caps);
        let unit = source.translate(is_linked_later)?;
        self.modules.push(unit.module);
        self.origins.push(Arc::new(unit.origin));
        self.log.append(unit.log);
        self.math_calls = unit.math_calls;
        self.hooks.keeps_lines |= unit.keeps_lines;
        self.flushes_subnormals |= unit.flushes_subnormals;
        self.needs_uniform_groups |= unit.needs_uniform_groups;
        Ok(())
    }

    fn lower_caps(&mut self, Caps { memory, size }: Caps) {
        self.caps.memory = self.caps.memory.into_iter().chain(memory).min();
        self.caps.size = self.caps.size.into_iter().chain(size).min();
    }

    pub(crate) fn add_module(&mut self, module: Module) -> Result<(), Error> {
        shielded(|| cranecl_ir::verifier::verify(&module))?
            .map_err(|error| Error::Compile(Log::error(error)))?;
        self.origins.push(Arc::new(Origin::Ir(module.clone())));
        self.modules.push(module);
        Ok(())
    }

    pub(crate) fn finish(self, kind: ProgramKind) -> Result<Program, Error> {
        let Self {
            modules,
            origins,
            log,
            caps,
            host,
            hooks,
            math_calls,
            flushes_subnormals,
            needs_uniform_groups,
        } = self;
        let refuse = |problems: String| {
            let mut log = log.clone();
            problems.lines().for_each(|problem| log.append(Log::error(problem)));
            Error::Link(log)
        };
        let is_executable = kind == ProgramKind::Executable;
        let target = if is_executable { LinkTarget::Executable } else { LinkTarget::Library };
        let reassociates = modules.iter().all(|module| module.reassociates);
        let mut module = shielded(|| cranecl_ir::link(modules, target))?
            .map_err(|error| refuse(error.to_string()))?;
        module.reassociates = reassociates;
        if flushes_subnormals && is_executable {
            cranecl_ir::passes::flush_subnormals(&mut module);
        }
        let mut kernels = Vec::new();
        if is_executable {
            module.kernels.sort_by_cached_key(|it| it.is_hidden().then(|| it.name.clone()));
            let footprints =
                shielded(|| footprint::check_limits(&module, caps))?.map_err(refuse)?;
            kernels.extend(footprints.into_iter().map(KernelState::new));
        }
        let enqueues = module.host_calls.values().any(|call| Request::named(&call.name).is_some());
        let globals = OnceLock::new();
        let spare = |cap: u64| cap.saturating_sub(footprint::program_memory(&module)) as usize;
        let spare_memory = caps.memory.map_or(usize::MAX, spare);
        let state = ProgramState {
            kind,
            module,
            origins,
            flushes_subnormals,
            needs_uniform_groups,
            kernels,
            enqueues,
            host,
            hooks,
            math_calls,
            mistakes: PerProcess::new(),
            globals,
            log,
            caps,
            spare_memory,
        };
        Ok(Program(Arc::new(state)))
    }
}
