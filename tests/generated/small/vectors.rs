//! Code that was vectorized by hand: vectors of every type, with swizzles, shuffles, conversions,
//! accumulators and branches.

use std::fmt::Write;

use fastrand::Rng;

use super::case::{Case, Input};
use super::pick;

/// The words that each work-item has of each buffer.
const STRETCH: u64 = 256;

/// A type, with the unsigned one of its size.
const TYPES: [(&str, &str); 8] = [
    ("float", "uint"),
    ("float", "uint"),
    ("int", "uint"),
    ("uchar", "uchar"),
    ("uchar", "uchar"),
    ("short", "ushort"),
    ("double", "ulong"),
    ("ulong", "ulong"),
];

struct Writer<'r> {
    random: &'r mut Rng,
    scalar: &'static str,
    unsigned: &'static str,
    size: usize,
}

pub fn generate(random: &mut Rng) -> Case {
    let ((scalar, unsigned), size, items) =
        (pick(random, &TYPES), pick(random, &[4, 4, 8, 16]), pick(random, &[1, 3, 8, 20]));
    let mut writer = Writer { random, scalar, unsigned, size };
    let mut body = String::new();
    for _ in 0..writer.random.usize(2..6) {
        let (target, value) = (pick(writer.random, &["x", "y", "z"]), writer.value(3));
        _ = match writer.random.u8(..9) {
            0 => writeln!(
                body,
                "    for (int i = 0; i < n; i++) {target} += vload{size}(i, in) * {value};"
            ),
            1 => writeln!(body, "    if (id & 1) {target} = {value}; else out[n] = {target}.s1;"),
            2 => writeln!(body, "    vstore{size}({value}, 1, out + n);"),
            3 => writeln!(body, "    {target}.s2 = y.s0 + x.s3;"),
            4 => writeln!(body, "    {target}.hi = ({value}).lo + {target}.even;"),
            5 => writeln!(body, "    {target} = vload{size}(1, out + 1) + {value};"),
            _ => writeln!(body, "    {target} = {value};"),
        };
    }
    // Floats are small whole numbers at first, so that no NaN's payload shows.
    let source = format!(
        "typedef {scalar}{size} V;
kernel void k(global uint *words, global uint *results, int n) {{
    size_t id = get_global_id(0);
    global {scalar} *in = (global {scalar} *)(words + id * {STRETCH}), *out = (global {scalar} *)(results + id * {STRETCH});
    V x = vload{size}(0, in), y = vload{size}(0, in + 3), z = n;
{body}    vstore{size}(x - z, 3, out), vstore{size}(y, 4, out), out[0] = z.s0 + z.s3;
}}
"
    );
    let small = (0..items * STRETCH).map(|_| f64::from(random.i8(..)) / 16.0);
    let words = match scalar {
        "float" => Input::Memory(small.flat_map(|it| (it as f32).to_ne_bytes()).collect()),
        "double" => Input::Memory(small.step_by(2).flat_map(f64::to_ne_bytes).collect()),
        _ => Input::random(items * STRETCH, random),
    };
    let inputs = vec![words, Input::zeros(items * STRETCH), Input::Int(random.i32(0..4))];
    Case {
        units: vec![source],
        options: "",
        global: vec![items],
        local: vec![pick(random, &[1, items])],
        offset: None,
        inputs,
    }
}

impl Writer<'_> {
    fn value(&mut self, depth: u8) -> String {
        let Self { scalar, unsigned, size, .. } = *self;
        if depth == 0 || self.random.u8(..5) == 0 {
            let constants: Vec<String> =
                (0..size).map(|_| self.random.u8(..9).to_string()).collect();
            let leaves = [
                "x",
                "y",
                "z",
                "x",
                "y",
                "(V)(in[id % 5])",
                "(V)(3)",
                &format!("(V)({})", constants.join(", ")),
                &format!("vload{size}(2, in)"),
            ]
            .map(String::from);
            return leaves[self.random.usize(..leaves.len())].clone();
        }
        let [a, b] = [(); 2].map(|()| self.value(depth - 1));
        let is_float = matches!(scalar, "float" | "double");
        match self.random.u8(..13) {
            0..3 => format!("({a} {} {b})", pick(self.random, &["+", "-"])),
            3 => format!("({a} * clamp({b}, (V)0, (V)2))"),
            4 => format!("{}({a}, {b})", pick(self.random, &["min", "max"])),
            5 => format!("({a} < {b} ? x : y)"),
            6 => format!(
                "({a}).s{}",
                (0..size).map(|_| format!("{:x}", self.random.usize(..size))).collect::<String>()
            ),
            7 => format!(
                "shuffle2({a}, {b}, as_{unsigned}{size}(x < y) + ({unsigned}{size})({}))",
                self.random.u8(..40)
            ),
            8 => format!("shuffle({a}, convert_{unsigned}{size}_sat({b}))"),
            9 => format!(
                "convert_{scalar}{size}(convert_{}{size}_sat({a}))",
                pick(self.random, &["char", "ushort", "int", "long"])
            ),
            _ if is_float => format!("{}({a})", pick(self.random, &["floor", "fabs", "cos", "-"])),
            10 => format!(
                "{}({a}, {b})",
                pick(self.random, &["add_sat", "sub_sat", "rhadd", "hadd", "mul_hi"])
            ),
            11 => format!("as_{scalar}{size}(abs_diff({a}, {b}))"),
            _ => format!("({a} {} {b})", pick(self.random, &["^", ">>", "<<", "/"])),
        }
    }
}
