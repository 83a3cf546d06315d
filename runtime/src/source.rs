//! The input of a build, and the front end's view of this device.

use std::path::PathBuf;
use std::sync::Arc;

use cranecl_codegen::Target;
use cranecl_frontend::{MathCall, MathStudy, Options, Outcome};
use cranecl_ir::Module;

use crate::limits::Caps;
use crate::process::shielded;
use crate::{Error, Log};

/// The language extensions that work. Each is a macro in every kernel.
pub const EXTENSIONS: &[&str] = &[
    "cl_ext_float_atomics",
    "cl_intel_required_subgroup_size",
    "cl_intel_subgroups",
    "cl_intel_subgroups_short",
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_depth_images",
    "cl_khr_device_enqueue_local_arg_types",
    "cl_khr_extended_bit_ops",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_image2d_from_buffer",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_integer_dot_product",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_mipmap_image",
    "cl_khr_mipmap_image_writes",
    "cl_khr_srgb_image_writes",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroups",
];

/// The optional features of OpenCL C 3.0 that work.
pub const FEATURES: &[&str] = &[
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_device_enqueue",
    "__opencl_c_ext_fp16_global_atomic_add",
    "__opencl_c_ext_fp16_global_atomic_load_store",
    "__opencl_c_ext_fp16_global_atomic_min_max",
    "__opencl_c_ext_fp16_local_atomic_add",
    "__opencl_c_ext_fp16_local_atomic_load_store",
    "__opencl_c_ext_fp16_local_atomic_min_max",
    "__opencl_c_ext_fp32_global_atomic_add",
    "__opencl_c_ext_fp32_global_atomic_min_max",
    "__opencl_c_ext_fp32_local_atomic_add",
    "__opencl_c_ext_fp32_local_atomic_min_max",
    "__opencl_c_ext_fp64_global_atomic_add",
    "__opencl_c_ext_fp64_global_atomic_min_max",
    "__opencl_c_ext_fp64_local_atomic_add",
    "__opencl_c_ext_fp64_local_atomic_min_max",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_pipes",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
];

/// OpenCL C text or a SPIR-V module, with everything that its build depends on.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// What diagnostics call it. `#include "..."` looks beside it.
    pub name: String,
    /// The bytes as they were saved.
    pub text: Vec<u8>,
    /// What they are.
    pub language: Language,
    /// OpenCL's build options, one argument each.
    pub options: Vec<String>,
    /// Headers in memory, by the name that `#include` gives.
    pub headers: Vec<(String, Arc<[u8]>)>,
    /// Builtins, such as `native_exp(float)`, that become calls to imports of that name.
    pub replaced_builtins: Vec<String>,
    /// What to do with the math calls that have a precise and a quick form.
    pub math_study: Option<MathStudy>,
    /// Whether the log has terminal colours.
    pub coloured: bool,
    /// The files that `#include` may read.
    pub readable: Readable,
    /// What the build and the launches may use.
    pub caps: Caps,
}

/// What a [`Source`] is written in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Language {
    /// OpenCL C.
    #[default]
    C,
    /// SPIR-V, with the `SpecId` and the bits of each specialization constant that is set.
    SpirV(Vec<(u32, u64)>),
}

/// The files that a source may include.
#[derive(Clone, Debug, Default)]
pub enum Readable {
    /// Any, as C compilers have it.
    #[default]
    Anything,
    /// Those under these folders, or under the ones that `-I` names.
    Under(Vec<PathBuf>),
    /// None.
    Nothing,
}

/// What the front end makes of a [`Source`].
pub(crate) struct Translation {
    pub(crate) module: Module,
    pub(crate) log: Log,
    pub(crate) origin: Origin,
    pub(crate) flushes_subnormals: bool,
    pub(crate) needs_uniform_groups: bool,
    pub(crate) keeps_lines: bool,
    pub(crate) math_calls: Vec<MathCall>,
}

/// What a program binary needs to make one unit again.
#[derive(Debug)]
pub(crate) enum Origin {
    /// Text that includes nothing, so preprocessing can wait until a binary is asked for.
    Plain(Source),
    /// Preprocessed text, or SPIR-V.
    Complete(Source),
    Ir(Module),
}

impl Source {
    /// Text with no options or headers.
    pub fn new(name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), text: text.into(), ..Self::default() }
    }

    /// Adds options from a string as `clBuildProgram` takes it.
    pub fn with_options(mut self, options: &str) -> Result<Self, Error> {
        self.options.extend(split_options(options)?);
        Ok(self)
    }

    /// The text after preprocessing, and the log of warnings.
    pub fn preprocess(&self) -> Result<(String, Log), Error> {
        if self.language != Language::C {
            return Err(Error::Options("SPIR-V is not preprocessed".into()));
        }
        let options = self.front_end_options()?;
        self.logged(shielded(|| cranecl_frontend::preprocess(&self.name, &self.text, &options))?)
    }

    pub(crate) fn translate(self, is_linked_later: bool) -> Result<Translation, Error> {
        let mut options = self.front_end_options()?;
        options.is_linked_later = is_linked_later;
        let is_old = self.language == Language::C && (options.version as u32) < 200;
        let (module, log, math_calls, origin) = match &self.language {
            Language::C => {
                // An included file may have changed by the time that a binary is asked for.
                options.keep_preprocessed = self.text.windows(7).any(|word| word == b"include");
                let outcome =
                    shielded(|| cranecl_frontend::compile(&self.name, &self.text, &options))?;
                let (unit, log) = self.logged(outcome)?;
                let origin = match unit.preprocessed {
                    Some(text) => {
                        Origin::Complete(Self { text: text.into(), headers: vec![], ..self })
                    }
                    None => Origin::Plain(self),
                };
                (unit.module, log, unit.math_calls, origin)
            }
            #[cfg(feature = "spirv")]
            Language::SpirV(constants) => {
                let module = crate::spirv::translate(&self, constants, &options)?;
                (module, Log::default(), Vec::new(), Origin::Complete(self))
            }
            #[cfg(not(feature = "spirv"))]
            Language::SpirV(_) => {
                return Err(Error::Binary("it holds SPIR-V, which needs the feature `spirv`"));
            }
        };
        Ok(Translation {
            module,
            log,
            origin,
            math_calls,
            keeps_lines: options.debug,
            flushes_subnormals: options.denorms_are_zero,
            needs_uniform_groups: options.uniform_work_group_size || is_old,
        })
    }

    fn front_end_options(&self) -> Result<Options, Error> {
        let mut options = Options::from_arguments(&self.options)
            .map_err(|error| Error::Options(error.to_string()))?;
        options.has_fma = Target::host()?.has_fma();
        options.headers = self.headers.clone();
        options.replaced_builtins = self.replaced_builtins.clone();
        options.math_study = self.math_study.clone();
        options.readable = match &self.readable {
            Readable::Anything => None,
            Readable::Under(folders) => Some([&folders[..], &options.include_directories].concat()),
            Readable::Nothing => Some(Vec::new()),
        };
        (options.most_tokens, options.most_data) = (self.caps.size, self.caps.memory);
        options.extensions = EXTENSIONS;
        options.features = FEATURES;
        Ok(options)
    }

    fn logged<T>(&self, outcome: Outcome<T>) -> Result<(T, Log), Error> {
        let text = cranecl_frontend::render(&outcome.diagnostics, self.coloured);
        let log = Log { text, diagnostics: outcome.diagnostics };
        match outcome.output {
            Some(output) => Ok((output, log)),
            None => Err(Error::Compile(log)),
        }
    }
}

pub(crate) fn split_options(options: &str) -> Result<Vec<String>, Error> {
    Options::split(options).map_err(|error| Error::Options(error.to_string()))
}
