//! A kernel of an executable, and what can be asked about it without launching it.

use std::sync::OnceLock;

use cranecl_codegen::{Extent, Facts, Lanes, Stage, Subject, Target};
use cranecl_ir::KernelParam;

use crate::footprint::Footprint;
use crate::launch::{Launcher, general_variant};
use crate::optimized::Optimized;
use crate::process::{PerProcess, shielded};
use crate::sanitize::Copies;
use crate::{Error, Patience, Program, Settings, limits};

/// A kernel. It holds no arguments, so any number of threads can launch it at once.
#[derive(Clone, Debug)]
pub struct Kernel {
    program: Program,
    index: usize,
}

/// What a program keeps for each of its kernels.
pub(crate) struct KernelState {
    footprint: Footprint,
    /// One for the usual inlining, and one for minimal inlining. Another thread may hold their locks
    /// during a `fork`, so the child compiles anew.
    launchers: PerProcess<[LazyLauncher; 2]>,
    copies: PerProcess<Copies>,
}

type LazyLauncher = OnceLock<Box<Launcher>>;

impl KernelState {
    pub(crate) fn new(footprint: Footprint) -> Self {
        Self { footprint, launchers: PerProcess::new(), copies: PerProcess::new() }
    }
}

impl Kernel {
    pub(crate) fn new(program: Program, index: usize) -> Self {
        Self { program, index }
    }

    /// The program that it belongs to.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The name in the source.
    pub fn name(&self) -> &str {
        let name = &self.definition().name;
        name.strip_prefix(cranecl_ir::Kernel::EXPORT_PREFIX).unwrap_or(name)
    }

    /// The parameters as the source declares them.
    pub fn params(&self) -> &[KernelParam] {
        &self.definition().params
    }

    /// An exported function's own parameters, and the one that points to room for its result.
    pub fn params_and_result(&self) -> (&[KernelParam], Option<&KernelParam>) {
        match self.params() {
            [own @ .., last] if last.name == cranecl_ir::Kernel::RESULT => (own, Some(last)),
            all => (all, None),
        }
    }

    /// What messages call it.
    pub(crate) fn subject(&self) -> String {
        crate::fault::subject(&self.definition().name)
    }

    /// Tests that `given` arguments suit `params`, which are the kernel's or a function's own.
    pub fn check_count(&self, params: &[KernelParam], given: usize) -> Result<(), Error> {
        crate::argument::check_count(&self.definition().name, params, given)
    }

    /// The `reqd_work_group_size` attribute.
    pub fn required_local_size(&self) -> Option<[u64; 3]> {
        self.definition().required_local_size
    }

    /// The most work-items that a group should have. A larger one runs if there is memory for it.
    pub fn largest_group(&self) -> u64 {
        let required = self.required_local_size().and_then(crate::range::product);
        let Footprint { private, pauses, .. } = self.state().footprint;
        let fitting = limits::PRIVATE_MEMORY / if pauses { private.max(1) } else { 1 };
        required.unwrap_or(1 << fitting.max(1).ilog2()).min(limits::WORK_GROUP_SIZE)
    }

    /// The `intel_reqd_sub_group_size` attribute.
    pub fn required_sub_group_size(&self) -> Option<u64> {
        self.definition().required_sub_group_size.map(u64::from)
    }

    /// The work-items in each sub-group but a group's last, whatever the local size.
    pub fn sub_group_size(&self) -> u64 {
        self.definition().sub_group_size().into()
    }

    /// The sub-groups in a group of this many work-items.
    pub fn sub_group_count(&self, items: u64) -> u64 {
        items.div_ceil(self.sub_group_size())
    }

    /// Whether it can tell how work-items form sub-groups.
    pub fn has_sub_groups(&self) -> bool {
        self.state().footprint.has_sub_groups
    }

    /// The attributes as `CL_KERNEL_ATTRIBUTES` reports them.
    pub fn attributes(&self) -> &str {
        &self.definition().attributes
    }

    /// The bytes of its `local` variables. Arguments come on top.
    pub fn local_memory(&self) -> u64 {
        self.state().footprint.local
    }

    /// The bytes of each work-item's objects that optimizing leaves in memory.
    pub fn private_memory(&self) -> u64 {
        let declared = self.state().footprint.private;
        self.launcher(false, &Patience::default())
            .map_or(declared, |launcher| launcher.optimized.private_bytes)
    }

    /// The most that [`Self::private_memory`] can be, which is known without optimizing.
    pub fn declared_private_memory(&self) -> u64 {
        self.state().footprint.private
    }

    /// The least memory that a thread needs for a group of so many work-items, by the declarations.
    pub fn memory_for(&self, items: u64, local_arguments: impl Iterator<Item = u64>) -> u64 {
        let Footprint { local, private, pauses, .. } = self.state().footprint;
        let private = private.saturating_mul(if pauses { items } else { 1 });
        crate::footprint::total(local_arguments.chain([local, private]))
    }

    /// The kernel and what it calls, before or after optimizing, as IR text.
    pub fn ir(&self, is_optimized: bool) -> Result<String, Error> {
        let (module, kernels) = match is_optimized {
            true => {
                let launcher = self.launcher(false, &Patience::default())?;
                (&launcher.optimized.module, &launcher.optimized.module.kernels[..])
            }
            false => (self.program.module(), std::slice::from_ref(self.definition())),
        };
        shielded(|| cranecl_ir::text::print(&crate::extract(module, kernels)))
    }

    /// The text of one stage, for this machine or the baseline of a target triple. It shows the
    /// variant for buffers that are apart and under 2 GiB.
    pub fn emit(
        &self,
        stage: Stage,
        triple: Option<&str>,
        settings: &Settings,
    ) -> Result<String, Error> {
        settings.validate()?;
        let target = triple.map_or_else(Target::host, Target::from_triple)?;
        let optimized =
            &self.launcher(settings.minimal_inlining, &Patience::new(settings))?.optimized;
        let local_size = self.required_local_size();
        let facts =
            Facts { small: true, alias_classes: Some(Vec::new()), local_size, ..Facts::default() };
        let variant = general_variant(settings, facts);
        let (module, usual) = (&optimized.module, Extent::default());
        let extent = Extent { local_size: local_size.unwrap_or(usual.local_size), ..usual };
        let subject = Subject {
            module,
            kernel: &module.kernels[0],
            variant: &variant,
            target: &target,
            extent,
            hooks: &optimized.hooks,
        };
        Ok(shielded(|| subject.survey(Lanes::X, settings.strategy)?.emit(stage))??)
    }

    pub(crate) fn definition(&self) -> &cranecl_ir::Kernel {
        &self.program.module().kernels[self.index]
    }

    /// Optimizes the kernel if that has not been done. Two threads that lack it both do.
    pub(crate) fn launcher(
        &self,
        minimal_inlining: bool,
        patience: &Patience,
    ) -> Result<&Launcher, Error> {
        let slot = &self.state().launchers.get()[usize::from(minimal_inlining)];
        if let Some(launcher) = slot.get() {
            return Ok(launcher);
        }
        let this = self.clone();
        let optimized = patience
            .run(move || Optimized::new(&this.program, this.definition(), minimal_inlining))?;
        Ok(slot.get_or_init(|| Box::new(Launcher::new(optimized))))
    }

    pub(crate) fn copies(&self) -> &Copies {
        self.state().copies.get()
    }

    fn state(&self) -> &KernelState {
        &self.program.0.kernels[self.index]
    }
}
