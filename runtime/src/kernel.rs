//! A kernel of an executable, and what can be asked about it without launching it.

use std::sync::OnceLock;

use cranecl_codegen::{Extent, Facts, Lanes, Stage, Subject, Target};
use cranecl_ir::KernelParam;

use crate::footprint::Footprint;
use crate::launch::{Launcher, general_variant};
use crate::optimized::Optimized;
use crate::process::{PerProcess, shielded};
use crate::{Error, Program, Settings, limits};

/// A kernel. It holds no arguments, so any number of threads can launch it at once.
#[derive(Clone, Debug)]
pub struct Kernel {
    program: Program,
    index: usize,
}

/// What a program keeps for each of its kernels.
pub(crate) struct KernelState {
    footprint: Footprint,
    /// With the usual inlining, and with the least. A `fork` may catch another thread compiling
    /// under their locks, so the child compiles anew.
    launchers: PerProcess<[LazyLauncher; 2]>,
}

type LazyLauncher = OnceLock<Result<Box<Launcher>, Error>>;

impl KernelState {
    pub(crate) fn new(footprint: Footprint) -> Self {
        Self { footprint, launchers: PerProcess::new() }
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
        &self.definition().name
    }

    /// The parameters as the source declares them.
    pub fn params(&self) -> &[KernelParam] {
        &self.definition().params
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
        self.launcher(false).map_or(declared, |launcher| launcher.optimized.private_bytes)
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
        let optimized = &self.launcher(settings.minimal_inlining)?.optimized;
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
        };
        Ok(shielded(|| subject.survey(Lanes::X, settings.strategy)?.emit(stage))??)
    }

    pub(crate) fn definition(&self) -> &cranecl_ir::Kernel {
        &self.program.module().kernels[self.index]
    }

    /// Optimizes the kernel if that has not been done.
    pub(crate) fn launcher(&self, minimal_inlining: bool) -> Result<&Launcher, Error> {
        let launcher =
            self.state().launchers.get()[usize::from(minimal_inlining)].get_or_init(|| {
                Optimized::new(self.program.module(), self.definition(), minimal_inlining)
                    .map(|optimized| Box::new(Launcher::new(optimized)))
            });
        launcher.as_deref().map_err(Clone::clone)
    }

    fn state(&self) -> &KernelState {
        &self.program.0.kernels[self.index]
    }
}
