//! Build options: those that OpenCL defines, and what the embedder knows about the device.

use std::path::PathBuf;
use std::sync::Arc;

use crate::diagnostics::{Level, Levels};

/// The starts of options that tune another compiler, or ask for what we always do or never need.
const IGNORED: &[&str] = &[
    "-O",
    "-auto-prefetch-level=",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-intel-",
    "-cl-no-subgroup-ifp",
    "-cl-nv-",
    "-cl-qcom-",
    "-cl-strict-aliasing",
    "-fbin-",
    "-fcolor-diagnostics",
    "-fdiagnostics-",
    "-ferror-limit=",
    "-fno-bin-",
    "-fno-color-diagnostics",
    "-fno-diagnostics-",
    "-fno-inline",
    "-fno-strict-aliasing",
    "-fno-unroll-loops",
    "-funroll-loops",
    "-fwrapv",
    "-g0",
    "-gcolumn-info",
    "-nv-",
    "-pedantic",
    "-profiling",
    "-qcom-",
    "-save-temps",
    "-ze-",
];

/// A version of OpenCL C.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "each is the version of that number")]
pub enum Version {
    V1_0 = 100,
    V1_1 = 110,
    #[default]
    V1_2 = 120,
    V2_0 = 200,
    V3_0 = 300,
    V3_1 = 310,
}

/// Everything but the source that a build depends on.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `-cl-std`.
    pub version: Version,
    /// `-D` and `-U`, in order.
    pub macros: Vec<MacroOption>,
    /// `-I`, in order.
    pub include_directories: Vec<PathBuf>,
    /// `-w`.
    pub no_warnings: bool,
    /// `-Werror`.
    pub warnings_are_errors: bool,
    /// `-Wall`, or `-cranecl-lint`: whether to look for likely mistakes.
    pub lints: bool,
    /// `-Wall` itself. Only with it does `-Werror` turn the lints into errors.
    pub all_warnings: bool,
    /// The other `-W` options.
    pub levels: Levels,
    /// Whether the source comes from a program binary of version 1: see [`Options::BINARY_1`].
    pub is_from_binary_1: bool,
    /// `-cl-single-precision-constant`.
    pub single_precision_constant: bool,
    /// `-cl-denorms-are-zero`.
    pub denorms_are_zero: bool,
    /// `-cl-opt-disable`.
    pub opt_disable: bool,
    /// `-cl-mad-enable`, or an option that implies it.
    pub mad_enable: bool,
    /// `-cl-no-signed-zeros`, or an option that implies it.
    pub no_signed_zeros: bool,
    /// `-cl-unsafe-math-optimizations`, or an option that implies it.
    pub unsafe_math: bool,
    /// `-cl-finite-math-only`, or an option that implies it.
    pub finite_math_only: bool,
    /// `-cl-fast-relaxed-math`.
    pub fast_relaxed_math: bool,
    /// `-cl-uniform-work-group-size`.
    pub uniform_work_group_size: bool,
    /// `-cl-kernel-arg-info`.
    pub kernel_arg_info: bool,
    /// `-g`, under which enqueuing from a kernel says why it failed.
    pub debug: bool,
    /// `-cranecl-export=NAME`: the functions that the host may call.
    pub exports: Vec<String>,

    /// Whether the target has a fused multiply-add instruction.
    pub has_fma: bool,
    /// Headers in memory, by the name that `#include` gives. They are searched before any directory.
    pub headers: Vec<(String, Arc<[u8]>)>,
    /// The only folders under which files may be read. Any may if `None`.
    pub readable: Option<Vec<PathBuf>>,
    /// A lower limit than the usual one on the tokens that preprocessing leaves.
    pub most_tokens: Option<usize>,
    /// The same for the bytes of the initializers of program-scope variables.
    pub most_data: Option<u64>,
    /// Builtins, such as `native_exp(float)`, that become calls to imports of that name.
    pub replaced_builtins: Vec<String>,
    /// What to do with the math calls that have a precise and a quick form.
    pub math_study: Option<crate::MathStudy>,
    /// The supported extensions, such as `cl_khr_fp64`. Each is a macro.
    pub extensions: &'static [&'static str],
    /// The supported features, such as `__opencl_c_images`. Each is a macro from OpenCL C 2.0 on.
    pub features: &'static [&'static str],
    /// Whether [`compile`](crate::compile) also returns the preprocessed source.
    pub keep_preprocessed: bool,
    /// Whether the unit is to be linked with others. If not, what no kernel reaches is left out,
    /// and what is used must be defined.
    pub is_linked_later: bool,
}

/// A macro on the command line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MacroOption {
    /// `NAME`, `NAME=BODY` or `NAME(PARAMETERS)=BODY`.
    Define(String),
    /// A name.
    Undefine(String),
}

/// Why build options were refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionError {
    /// Not an option of OpenCL C.
    #[error("unknown build option `{0}`")]
    Unknown(String),
    /// `-D`, `-U` or `-I` came last.
    #[error("the build option `{0}` needs a value")]
    MissingValue(String),
    /// `-cl-std` names no version that we compile.
    #[error("unknown language version `{0}`; use CL1.1, CL1.2, CL2.0, CL3.0 or CL3.1")]
    UnknownVersion(String),
    /// A double quote has no partner.
    #[error("the build options have an unclosed quote")]
    UnclosedQuote,
}

impl Options {
    /// What the builtins depend on.
    pub fn library(&self) -> cranecl_stdlib::Options {
        cranecl_stdlib::Options {
            version: self.version as u16,
            has_fma: self.has_fma,
            relaxed_math: self.unsafe_math,
            finite_math: self.finite_math_only,
            denorms_are_zero: self.denorms_are_zero,
            replaced: self.replaced_builtins.clone(),
        }
    }

    /// The option that gives a unit the meaning that it had in a program binary of version 1: `long long`
    /// has 64 bits, and attributes that were not known then are ignored.
    pub const BINARY_1: &str = "-cranecl-binary=1";

    /// Reads an option string as `clBuildProgram` takes it.
    pub fn parse(options: &str) -> Result<Self, OptionError> {
        Self::from_arguments(Self::split(options)?)
    }

    /// Splits an option string at blanks. Double quotes group and are dropped, `\"` is a quote that
    /// stays and `\ ` a blank that stays. Nothing else is special, as this is not a shell, and a
    /// backslash that ends an `-I` path is a part of it.
    pub fn split(options: &str) -> Result<Vec<String>, OptionError> {
        let mut arguments = Vec::new();
        let mut current: Option<String> = None;
        let mut quoted = false;
        let mut characters = options.chars().peekable();
        while let Some(character) = characters.next() {
            match character {
                '"' => {
                    quoted = !quoted;
                    current.get_or_insert_default();
                }
                '\\' => {
                    let is_path = current.as_ref().is_some_and(|it| it.starts_with("-I"))
                        || arguments.last().is_some_and(|it| it == "-I");
                    // Whether the blank or quote after this backslash would end the argument.
                    let mut after = characters.clone().skip(1);
                    let ends = if quoted {
                        after.next().is_none_or(char::is_whitespace)
                    } else {
                        after.find(|it| !it.is_whitespace()).is_none_or(|it| it == '-')
                    };
                    let escaped = characters.next_if(|&next| {
                        (next == '"' || next == ' ')
                            && !(is_path && ends && quoted == (next == '"'))
                    });
                    current.get_or_insert_default().push(escaped.unwrap_or('\\'));
                }
                _ if character.is_whitespace() && !quoted => arguments.extend(current.take()),
                _ => current.get_or_insert_default().push(character),
            }
        }
        arguments.extend(current);
        if quoted { Err(OptionError::UnclosedQuote) } else { Ok(arguments) }
    }

    /// Reads options that are already split, as a command line's are.
    pub fn from_arguments(
        arguments: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, OptionError> {
        let mut options = Self::default();
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let argument = argument.as_ref();
            let Some((flag @ ("-D" | "-U" | "-I"), attached) | (flag @ "-s", attached @ "")) =
                argument.split_at_checked(2)
            else {
                options.set(argument)?;
                continue;
            };
            let value = match attached {
                "" => arguments.next().map(|value| value.as_ref().to_owned()),
                _ => Some(attached.to_owned()),
            };
            let value = value.ok_or_else(|| OptionError::MissingValue(flag.to_owned()))?;
            match flag {
                "-D" => options.macros.push(MacroOption::Define(value)),
                "-U" => options.macros.push(MacroOption::Undefine(value)),
                "-I" => options.include_directories.push(value.replace('\\', "/").into()),
                // `-s` gives the name under which Intel's debugger finds the source.
                _ => {}
            }
        }
        options.lints = (options.lints || options.all_warnings) && !options.no_warnings;
        options.finite_math_only |= options.fast_relaxed_math;
        options.unsafe_math |= options.fast_relaxed_math;
        options.no_signed_zeros |= options.unsafe_math;
        options.mad_enable |= options.unsafe_math;
        Ok(options)
    }

    fn set(&mut self, option: &str) -> Result<(), OptionError> {
        if let Some(name) = option.strip_prefix("-cl-std=") {
            self.version = match name.to_ascii_uppercase().as_str() {
                "CL" | "CL1.0" => Version::V1_0,
                "CL1.1" => Version::V1_1,
                "CL1.2" => Version::V1_2,
                "CL2.0" => Version::V2_0,
                "CL3.0" => Version::V3_0,
                "CL3.1" => Version::V3_1,
                _ => return Err(OptionError::UnknownVersion(name.to_owned())),
            };
            return Ok(());
        }
        if let Some(name) = option.strip_prefix("-cranecl-export=") {
            self.exports.push(name.into());
            return Ok(());
        }
        let flag = match option {
            "-w" => &mut self.no_warnings,
            "-Werror" => &mut self.warnings_are_errors,
            "-Wall" => &mut self.all_warnings,
            "-cranecl-lint" => &mut self.lints,
            "-cl-single-precision-constant" => &mut self.single_precision_constant,
            "-cl-denorms-are-zero" => &mut self.denorms_are_zero,
            "-cl-opt-disable" => &mut self.opt_disable,
            "-cl-mad-enable" => &mut self.mad_enable,
            "-cl-no-signed-zeros" => &mut self.no_signed_zeros,
            "-cl-unsafe-math-optimizations" => &mut self.unsafe_math,
            "-cl-finite-math-only" => &mut self.finite_math_only,
            "-cl-fast-relaxed-math" => &mut self.fast_relaxed_math,
            "-cl-uniform-work-group-size" => &mut self.uniform_work_group_size,
            "-cl-kernel-arg-info" => &mut self.kernel_arg_info,

            "-g" | "-g1" | "-g2" | "-g3" | "-gline-tables-only" => &mut self.debug,
            Self::BINARY_1 => &mut self.is_from_binary_1,
            "-Wno-error" => {
                self.warnings_are_errors = false;
                return Ok(());
            }
            // With a comma, it would pass options on to another tool.
            _ if let Some(name) = option.strip_prefix("-W").filter(|it| !it.contains(',')) => {
                let prefixes = [
                    ("error=", Level::Error),
                    ("no-error=", Level::Warning),
                    ("no-", Level::Ignored),
                ];
                let (name, level) = prefixes
                    .into_iter()
                    .find_map(|it| Some((name.strip_prefix(it.0)?, it.1)))
                    .unwrap_or((name, Level::Usual));
                self.levels.set(name, level);
                return Ok(());
            }
            _ if IGNORED.iter().any(|it| option.starts_with(it)) => return Ok(()),
            _ => return Err(OptionError::Unknown(option.to_owned())),
        };
        *flag = true;
        Ok(())
    }

    /// Whether a feature that OpenCL C 2.0 requires and 3.0 makes optional is there.
    pub(crate) fn has_feature(&self, feature: &str) -> bool {
        match self.version {
            Version::V2_0 => true,
            version => version > Version::V2_0 && self.features.contains(&feature),
        }
    }

    pub(crate) fn has_pipes(&self) -> bool {
        self.has_feature("__opencl_c_pipes")
    }

    /// Whether there are blocks and device queues.
    pub(crate) fn has_enqueue(&self) -> bool {
        self.has_feature("__opencl_c_device_enqueue")
    }

    /// Whether the device has this extension or feature.
    pub fn supports(&self, name: &str) -> bool {
        self.extensions.contains(&name) || self.features.contains(&name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_group_and_nothing_else_is_special() {
        let options =
            Options::parse(r#"  -I"a b" -I c\d -D X="3 + 4" -DS(x)=#x; -DT=\"t\" -UX "#).unwrap();
        assert_eq!(options.include_directories, [PathBuf::from("a b"), PathBuf::from("c/d")]);
        let define = |text: &str| MacroOption::Define(text.to_owned());
        let undefine = MacroOption::Undefine("X".to_owned());
        assert_eq!(
            options.macros,
            [define("X=3 + 4"), define("S(x)=#x;"), define("T=\"t\""), undefine]
        );
    }

    #[test]
    fn fast_math_implies_the_weaker_options() {
        let options = Options::parse("-cl-fast-relaxed-math -cl-std=CL3.0").unwrap();
        assert!(options.finite_math_only && options.no_signed_zeros && options.mad_enable);
        assert_eq!(options.version, Version::V3_0);
    }

    #[test]
    fn bad_options_are_named() {
        let error = |options| Options::parse(options).unwrap_err();
        assert_eq!(error("-cl-fast"), OptionError::Unknown("-cl-fast".to_owned()));
        assert_eq!(error("-w -D"), OptionError::MissingValue("-D".to_owned()));
        assert_eq!(error("-cl-std=CL9"), OptionError::UnknownVersion("CL9".to_owned()));
        assert_eq!(error("-I \"a"), OptionError::UnclosedQuote);
    }
}
