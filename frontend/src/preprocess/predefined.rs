//! The macros that every program starts with. One is looked up when its name is first met.

use std::time::SystemTime;

use super::{Fallible, Preprocessor};
use crate::literal;
use crate::options::{Options, Version};
use crate::token::Token;

pub enum Predefined {
    /// The body.
    Object(&'static str),
    /// The parameter list and the body.
    Function(&'static str),
    Text(String),
    Computed(Computed),
}

/// A macro whose value depends on where or when it is used.
#[derive(Clone, Copy)]
pub enum Computed {
    File,
    FileName,
    BaseFile,
    IncludeLevel,
    Line,
    Counter,
    Date,
    Time,
    /// Whether it is `__has_include_next`.
    HasInclude(bool),
    /// `__has_builtin` and the like, with the test of a name.
    Has(fn(&str) -> bool),
}

const FEATURES: &[&str] = &["c_alignas", "c_alignof", "c_generic_selections", "c_static_assert"];

pub fn find(name: &str, options: &Options) -> Option<Predefined> {
    // Most identifiers leave here.
    if name.starts_with(|first: char| first.is_ascii_lowercase())
        && !name.starts_with("cl")
        && name != "kernel_exec"
    {
        return None;
    }
    let computed = match name {
        "__FILE__" => Computed::File,
        "__FILE_NAME__" => Computed::FileName,
        "__BASE_FILE__" => Computed::BaseFile,
        "__INCLUDE_LEVEL__" => Computed::IncludeLevel,
        "_LP64" => return Some(Predefined::Object("1")),
        // Question marks, as for a file of unknown age. The escapes prevent trigraphs.
        "__TIMESTAMP__" => {
            return Some(Predefined::Object("\"?\\?\\? ?\\?\\? ?\\? ?\\?:?\\?:?\\? ?\\?\\?\\?\""));
        }
        "__LINE__" => Computed::Line,
        "__COUNTER__" => Computed::Counter,
        "__DATE__" => Computed::Date,
        "__TIME__" => Computed::Time,
        "__has_include" => Computed::HasInclude(false),
        "__has_include_next" => Computed::HasInclude(true),
        "__has_warning" => {
            Computed::Has(|name| crate::diagnostics::Levels::is_known(name.trim_matches('"')))
        }
        "__has_declspec_attribute" => Computed::Has(|_| false),
        "__is_identifier" => Computed::Has(crate::parse::is_identifier),
        "__has_builtin" => Computed::Has(crate::check::is_intrinsic),
        "__has_attribute" | "__has_c_attribute" => {
            Computed::Has(|name| crate::check::is_honoured(name.rsplit(':').next().unwrap_or(name)))
        }
        "__has_feature" | "__has_extension" => {
            Computed::Has(|name| FEATURES.contains(&name.trim_matches('_')))
        }
        "kernel_exec" | "__kernel_exec" => {
            return Some(Predefined::Function(
                "(X, typen) __kernel __attribute__((work_group_size_hint(X, 1, 1))) \
                 __attribute__((vec_type_hint(typen)))",
            ));
        }
        "ATOMIC_VAR_INIT" if options.version >= Version::V2_0 => {
            return Some(Predefined::Function("(value) (value)"));
        }
        "CLK_NULL_RESERVE_ID" if options.has_pipes() => {
            return Some(Predefined::Object("((reserve_id_t)0)"));
        }
        _ if options.has_enqueue()
            && let Some(body) = enqueuing(name) =>
        {
            return Some(Predefined::Object(body));
        }
        _ if name.starts_with("CLK_") => {
            let constant = cranecl_stdlib::CONSTANTS.iter().find(|(known, _)| *known == name);
            return constant.map(|&(_, value)| Predefined::Text(value.to_string()));
        }
        _ => {
            let body = environment(name, options)
                .or_else(|| name.strip_prefix("M_").and_then(mathematical))
                .or_else(|| limit(name));
            return body.map(Predefined::Object).or_else(|| {
                super::target::find(name.strip_prefix("__")?, options).map(Predefined::Text)
            });
        }
    };
    Some(Predefined::Computed(computed))
}

impl Preprocessor<'_, '_> {
    /// The token that a use of a computed macro gives.
    pub fn compute(&mut self, computed: Computed, name: Token) -> Fallible<Token> {
        let position = self.context.sources.position(name.span());
        let path = &self.context.sources.file(position.file.into()).name;
        let text = match computed {
            Computed::File => literal::quote(path),
            Computed::FileName => literal::quote(path.rsplit('/').next().unwrap_or(path)),
            Computed::BaseFile => literal::quote(&self.context.sources.file(0).name),
            Computed::IncludeLevel => self.includers.len().to_string(),
            Computed::Line => position.line.to_string(),
            Computed::Counter => {
                self.counter += 1;
                (self.counter - 1).to_string()
            }
            Computed::Date => date(seconds_since_1970() / SECONDS_PER_DAY),
            Computed::Time => {
                let second = seconds_since_1970() % SECONDS_PER_DAY;
                format!("\"{:02}:{:02}:{:02}\"", second / 3600, second / 60 % 60, second % 60)
            }
            Computed::HasInclude(is_next) => {
                let operand = self.operand(name)?;
                let operand = self.expand_alone(&operand)?;
                let header = self.join(&operand, false);
                u8::from(self.find_header(&header, is_next, name.span())?.is_some()).to_string()
            }
            Computed::Has(is_known) => {
                let operand = self.operand(name)?;
                u8::from(is_known(&self.join(&operand, false))).to_string()
            }
        };
        Ok(self.token_from(&text, name)?.unwrap_or(name))
    }

    fn operand(&mut self, name: Token) -> Fallible<Vec<Token>> {
        let message = format!("`{}` takes an operand in parentheses", self.spelling(name));
        let call = self.arguments(name, 1)?;
        call.map(|(arguments, _)| arguments.tokens).ok_or_else(|| self.fatal(name.span(), message))
    }
}

const SECONDS_PER_DAY: u64 = 24 * 60 * 60;

fn seconds_since_1970() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// The value of `__DATE__`, `days` after the start of 1970.
pub fn date(mut days: u64) -> String {
    const MONTHS: [&str; 12] =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let (mut year, mut month) = (1970, 0);
    loop {
        let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        let length = [31, 28 + u64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month];
        if days < length {
            return format!("\"{} {:2} {year}\"", MONTHS[month], days + 1);
        }
        days -= length;
        (year, month) = if month == 11 { (year + 1, 0) } else { (year, month + 1) };
    }
}

/// The macros that describe the language, the device and the options.
fn environment(name: &str, options: &Options) -> Option<&'static str> {
    let is_set = match name {
        "__OPENCL_VERSION__" | "CL_VERSION_3_1" => return Some("310"),
        "CL_VERSION_3_0" => return Some("300"),
        "CL_VERSION_2_0" => return Some("200"),
        "CL_VERSION_1_2" => return Some("120"),
        "CL_VERSION_1_1" => return Some("110"),
        "CL_VERSION_1_0" => return Some("100"),
        "__OPENCL_C_VERSION__" => {
            return Some(match options.version {
                Version::V1_0 => "100",
                Version::V1_1 => "110",
                Version::V1_2 => "120",
                Version::V2_0 => "200",
                Version::V3_0 => "300",
                Version::V3_1 => "310",
            });
        }
        "__STDC_VERSION__" => return Some("199901L"),
        "__ROUNDING_MODE__" => return Some("rte"),
        "NULL" => return Some("((void*)0)"),
        "MAX_WORK_DIM" => return Some("3"),
        "ATOMIC_FLAG_INIT" if options.version >= Version::V2_0 => return Some("0"),
        "__STDC__" | "__ENDIAN_LITTLE__" => true,
        "__IMAGE_SUPPORT__" => options.features.contains(&"__opencl_c_images"),
        "cl_khr_device_enqueue_local_arg_types" => options.has_enqueue() && options.supports(name),
        "__FAST_RELAXED_MATH__" => options.fast_relaxed_math,
        "FP_FAST_FMA" | "FP_FAST_FMAF" => options.has_fma,
        _ => {
            options.extensions.contains(&name)
                || options.version >= Version::V2_0 && options.features.contains(&name)
        }
    };
    is_set.then_some("1")
}

/// The constants of device queues and their events.
fn enqueuing(name: &str) -> Option<&'static str> {
    Some(match name {
        "CLK_NULL_QUEUE" => "((queue_t)0)",
        "CLK_NULL_EVENT" => "((clk_event_t)-1L)",
        "CLK_SUCCESS" | "CLK_ENQUEUE_FLAGS_NO_WAIT" | "CL_COMPLETE" => "0",
        "CLK_ENQUEUE_FLAGS_WAIT_KERNEL" | "CLK_PROFILING_COMMAND_EXEC_TIME" | "CL_RUNNING" => "1",
        "CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP" | "CL_SUBMITTED" => "2",
        "CL_QUEUED" => "3",
        "CLK_OUT_OF_RESOURCES" => "(-5)",
        "CLK_INVALID_ARG_SIZE" => "(-51)",
        "CLK_INVALID_EVENT_WAIT_LIST" => "(-57)",
        "CLK_EVENT_ALLOCATION_FAILURE" => "(-100)",
        "CLK_ENQUEUE_FAILURE" => "(-101)",
        "CLK_INVALID_QUEUE" => "(-102)",
        "CLK_INVALID_NDRANGE" => "(-160)",
        "CLK_DEVICE_QUEUE_FULL" => "(-161)",
        _ => return None,
    })
}

/// `M_name`: `double`, or `float` with `_F`, or `half` with `_H`.
fn mathematical(name: &str) -> Option<&'static str> {
    macro_rules! constants {
        ($($name:literal => $digits:literal,)*) => {
            match name {
                $($name => $digits,
                concat!($name, "_F") => concat!($digits, "f"),
                concat!($name, "_H") => concat!($digits, "h"),)*
                _ => return None,
            }
        };
    }
    Some(constants! {
        "E" => "2.7182818284590452353603",
        "LOG2E" => "1.4426950408889634073599",
        "LOG10E" => "0.4342944819032518276511",
        "LN2" => "0.6931471805599453094172",
        "LN10" => "2.3025850929940456840180",
        "PI" => "3.1415926535897932384626",
        "PI_2" => "1.5707963267948966192313",
        "PI_4" => "0.7853981633974483096157",
        "1_PI" => "0.3183098861837906715378",
        "2_PI" => "0.6366197723675813430755",
        "2_SQRTPI" => "1.1283791670955125738962",
        "SQRT2" => "1.4142135623730950488017",
        "SQRT1_2" => "0.7071067811865475244008",
    })
}

/// The ranges and precisions of the types.
pub fn limit(name: &str) -> Option<&'static str> {
    Some(match name {
        "CHAR_BIT" => "8",
        "CHAR_MAX" | "SCHAR_MAX" => "127",
        "CHAR_MIN" | "SCHAR_MIN" => "(-127 - 1)",
        "UCHAR_MAX" => "255",
        "SHRT_MAX" => "32767",
        "SHRT_MIN" => "(-32767 - 1)",
        "USHRT_MAX" => "65535",
        "INT_MAX" | "FP_ILOGBNAN" => "2147483647",
        "INT_MIN" | "FP_ILOGB0" => "(-2147483647 - 1)",
        "UINT_MAX" => "0xffffffff",
        "LONG_MAX" => "0x7fffffffffffffffL",
        "LONG_MIN" => "(-0x7fffffffffffffffL - 1)",
        "ULONG_MAX" => "0xffffffffffffffffUL",

        "INFINITY" | "HUGE_VALF" => "__builtin_inff()",
        "HUGE_VAL" => "__builtin_inf()",
        "NAN" => "__builtin_nanf(\"\")",
        "HALF_RADIX" | "FLT_RADIX" | "DBL_RADIX" => "2",

        "HALF_DIG" => "3",
        "HALF_MANT_DIG" => "11",
        "HALF_MAX_10_EXP" => "4",
        "HALF_MAX_EXP" => "16",
        "HALF_MIN_10_EXP" => "(-4)",
        "HALF_MIN_EXP" => "(-13)",
        "HALF_MAX" => "0x1.ffcp15h",
        "HALF_MIN" => "0x1.0p-14h",
        "HALF_EPSILON" => "0x1.0p-10h",

        "FLT_DIG" => "6",
        "FLT_MANT_DIG" => "24",
        "FLT_MAX_10_EXP" => "38",
        "FLT_MAX_EXP" => "128",
        "FLT_MIN_10_EXP" => "(-37)",
        "FLT_MIN_EXP" => "(-125)",
        "FLT_MAX" | "MAXFLOAT" => "0x1.fffffep127f",
        "FLT_MIN" => "0x1.0p-126f",
        "FLT_EPSILON" => "0x1.0p-23f",

        "DBL_DIG" => "15",
        "DBL_MANT_DIG" => "53",
        "DBL_MAX_10_EXP" => "308",
        "DBL_MAX_EXP" => "1024",
        "DBL_MIN_10_EXP" => "(-307)",
        "DBL_MIN_EXP" => "(-1021)",
        "DBL_MAX" => "0x1.fffffffffffffp1023",
        "DBL_MIN" => "0x1.0p-1022",
        "DBL_EPSILON" => "0x1.0p-52",
        _ => return None,
    })
}
