//! Arithmetic on `half` and narrow integers, and float arithmetic whose bits could differ from one
//! variant to the next: the quick forms of builtins, and subnormal numbers that are flushed.

use fastrand::Rng;

use super::case::{Case, Input};
use super::pick;

const NARROW: [&str; 4] = ["char", "uchar", "short", "ushort"];
const ON_INTEGERS: [&str; 20] = [
    "add_sat(x, y)",
    "sub_sat(x, y)",
    "hadd(x, y)",
    "rhadd(x, y)",
    "mul_hi(x, y)",
    "abs_diff(x, y)",
    "min(x, y)",
    "max(x, z)",
    "rotate(x, y)",
    "mad_sat(x, y, z)",
    "clz(x)",
    "popcount(y)",
    "abs(x)",
    "x + y",
    "x - z",
    "x ^ y",
    "x >> (y & (T)7)",
    "x < y ? z : x",
    "(x & (T)63) * (y & (T)1)",
    "x / ((y & (T)15) + (T)1)",
];
const ON_FLOATS: [&str; 19] = [
    "x + y",
    "x - z",
    "x * y",
    "x / y",
    "fma(x, y, z)",
    "fmin(x, y)",
    "x < y ? x : y",
    "-fabs(x)",
    "floor(x)",
    "ceil(y)",
    "trunc(x)",
    "rint(y)",
    "sqrt(fabs(y))",
    "x * (T)a",
    "x + (T)(a - 1)",
    "ldexp((T)1, -b) * y",
    "fmax(y, z)",
    "convert_T(convert_float#(y) * 0.5f)",
    "ldexp(x, b - 130)",
];
const QUICK_FORMS: [&str; 8] = [
    "native_rsqrt(x)",
    "native_rsqrt((T)(a + 3))",
    "half_rsqrt(y)",
    "native_sin(x)",
    "native_exp(y)",
    "native_log(x)",
    "native_powr(x, y)",
    "half_exp2(z)",
];

pub fn generate(random: &mut Rng) -> Case {
    let scalar =
        pick(random, &[&NARROW[..], &["half", "half", "float", "float", "double"]].concat());
    let (size, is_integer) =
        (pick(random, &["", "", "", "2", "3", "4", "8"]), NARROW.contains(&scalar));
    let mut steps = String::new();
    for _ in 0..random.u8(1..=5) {
        let step = match scalar {
            _ if is_integer => pick(random, &ON_INTEGERS),
            "float" if random.u8(..3) == 0 => pick(random, &QUICK_FORMS),
            _ => pick(random, &ON_FLOATS),
        };
        let (guard, target) =
            (pick(random, &["", "", "if (i & 1) "]), pick(random, &["x", "x", "y"]));
        steps += &format!("{guard}{target} = convert_T({step});\n");
        // The bits of a NaN are not defined.
        steps += &if is_integer {
            String::new()
        } else {
            format!("{target} = isnan({target}) ? (T)2 : {target};\n")
        };
    }
    let result = if is_integer && random.bool() { pick(random, &NARROW) } else { scalar };
    let saturation = if is_integer { pick(random, &["", "_sat"]) } else { "" };
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n\
         kernel void k(global {result}# *out, global const T *in, int a, int b) {{\n\
         int i = get_global_id(0); T x = in[i], y = in[{}], z = in[1];\n{steps}\
         out[2 * i] = convert_{result}#{saturation}(x); out[2 * i + 1] = convert_{result}#(y);\n}}",
        pick(random, &["i + 1", "2 * i", "i * i % 7", "0"]),
    );
    let (pragma, rest) = source.split_once('\n').expect("two lines");
    let source =
        format!("{pragma}\n{}", rest.replace('T', &format!("{scalar}#")).replace('#', size));
    let items = pick(random, &[5, 16, 35]);
    let Input::Memory(mut bytes) = Input::random(16 * (2 * items + 8), random) else {
        unreachable!()
    };
    if !is_integer {
        bytes.iter_mut().for_each(|byte| *byte &= 0xbf);
    }
    let scalars = [Input::Int(1), Input::Int(random.i32(120..150))];
    let inputs =
        [Input::zeros(32 * items), Input::Memory(bytes)].into_iter().chain(scalars).collect();
    let options = pick(random, &["", "-cl-denorms-are-zero"]);
    Case {
        units: vec![source],
        options,
        global: vec![items],
        local: vec![items],
        offset: None,
        inputs,
    }
}
