//! Code that does the same to each of a work-item's components, which lie with no gap to the next
//! work-item's. Most of it is on bytes and shorts, at the edges of their ranges.

use fastrand::Rng;

use super::case::{Case, Input};
use super::pick;

const TYPES: [&str; 10] =
    ["uchar", "uchar", "uchar", "uchar", "char", "ushort", "short", "short", "int", "long"];
const NUMBERS: [i32; 16] = [0, 1, 1, 2, 3, 7, 10, 127, 128, 255, 255, 256, 32767, 65535, -1, -128];

struct Writer<'r> {
    random: &'r mut Rng,
    /// The type in memory.
    element: &'static str,
    size: usize,
    /// What follows the name of a type or of `vload`.
    suffix: String,
}

pub fn generate(random: &mut Rng) -> Case {
    let (element, size) = (pick(random, &TYPES), pick(random, &[1, 1, 2, 3, 3, 4, 4, 8, 16, 16]));
    let (items, other) = (pick(random, &[64, 64, 128, 150]), pick(random, &TYPES));
    let stored = pick(random, &[element, element, element, other]);
    let suffix = if size == 1 { String::new() } else { size.to_string() };
    let mut writer = Writer { random, element, size, suffix };
    let mut body = writer.store("out", stored);
    // A buffer that is only read may be read with gaps, backwards, or at computed places.
    let (mut index, mut step) = ("i".to_owned(), 1);
    match writer.random.u8(..6) {
        0 => body += &writer.store("a", element),
        1 => body = writer.store("b", element) + &body,
        2 if size < 8 => {
            step = writer.random.usize(2..10);
            index =
                format!("({}) * {step}", pick(writer.random, &["i", "get_global_size(0) - 1 - i"]));
        }
        3 if size < 8 => {
            let indices =
                ["(i * 7 + n) % 61", "clamp((int)i - n, 0, 62)", "(uchar)(i * i) & 63", "i / 2"];
            index = pick(writer.random, &indices).into();
        }
        _ => {}
    }
    // A loop carries `x`, and `y` moves along a row.
    if writer.random.u8(..3) == 0 {
        let (depth, next) = (writer.random.u8(1..3), writer.load("b", "i + k % 8"));
        let value = writer.value(element, depth);
        let head = pick(writer.random, &["k < n", "k < n", "k < 40", "k < n + i % 2"]);
        if !body.contains("b[i] =") && !body.contains("i, b);") {
            body = format!("        for (int k = 0; {head}; k++) y = {next}, x = {value};\n{body}");
        }
    }
    let (x, y, suffix) = (writer.load("a", "i"), writer.load("b", &index), writer.suffix);
    let start = pick(
        random,
        &["", "", "", "", "if (i < 100 + n)", "if (i % 37 != n)", "for (; n > 0; n -= 2)"],
    );
    let source = format!(
        "kernel void k(global {element} *a, global {element} *b, global {stored} *out, int n) {{
    size_t i = get_global_id(0);
    {start} {{
        {element}{suffix} x = {x}, y = {y};
{body}    }}
}}
"
    );
    let edge = |random: &mut Rng| {
        let any = random.u8(..);
        pick(random, &[any, any, any, 0, 1, 0x7f, 0x80, 0xff])
    };
    let mut bytes = |step: usize| {
        Input::Memory((0..(items as usize + 8) * size * step * 8).map(|_| edge(random)).collect())
    };
    let inputs = vec![bytes(1), bytes(step), bytes(1), Input::Int(random.i32(1..5))];
    Case {
        units: vec![source],
        options: "",
        global: vec![items],
        local: vec![items],
        offset: None,
        inputs,
    }
}

impl Writer<'_> {
    fn load(&self, buffer: &str, index: &str) -> String {
        match self.size {
            1 => format!("{buffer}[{index}]"),
            size => format!("vload{size}({index}, {buffer})"),
        }
    }

    fn store(&mut self, buffer: &str, ty: &'static str) -> String {
        let depth = self.random.u8(1..4);
        match (self.size, self.converted(ty, depth)) {
            (1, value) => format!("        {buffer}[i] = {value};\n"),
            (size, value) => format!("        vstore{size}({value}, i, {buffer});\n"),
        }
    }

    /// A value that was computed in any type.
    fn converted(&mut self, ty: &'static str, depth: u8) -> String {
        let from = pick(
            self.random,
            &[self.element, self.element, "int", "int", "uint", "short", "ushort"],
        );
        let (value, mode) = (self.value(from, depth), pick(self.random, &["", "_sat"]));
        format!("convert_{ty}{}{mode}({value})", self.suffix)
    }

    fn leaf(&mut self, ty: &'static str) -> String {
        let (size, suffix) = (self.size, &self.suffix);
        let parts: Vec<String> =
            (0..size).map(|_| format!("({ty})({})", pick(self.random, &NUMBERS))).collect();
        match self.random.u8(..24) {
            0..3 => format!("({ty}{suffix})({})", parts[0]),
            3 => format!("({ty}{suffix})({})", parts.join(", ")),
            4 => format!("({ty}{suffix})(({ty})(n * 77))"),
            5 => format!("({ty}{suffix})(({ty})(i * 3))"),
            6 if size > 1 => {
                let picks: String =
                    (0..size).map(|_| format!("{:x}", self.random.usize(..size))).collect();
                format!("convert_{ty}{suffix}(x.s{picks})")
            }
            number => format!("convert_{ty}{suffix}({})", ["x", "y"][usize::from(number % 2)]),
        }
    }

    fn value(&mut self, ty: &'static str, depth: u8) -> String {
        if depth == 0 {
            return self.leaf(ty);
        }
        let lower = self.random.u8(..depth);
        let (a, b) = (self.value(ty, depth - 1), self.value(ty, lower));
        let vector = format!("{ty}{}", self.suffix);
        let mut number =
            |choices: &[i32]| format!("({vector})(({ty})({}))", pick(self.random, choices));
        let [one, count, divisor, limit] =
            [&[1][..], &[1, 2, 4, 7, 8, 9, 15, 16, 17, 24], &[3, 9, 10, 255], &NUMBERS]
                .map(&mut number);
        let value = match self.random.u8(..20) {
            0..4 => format!("{a} {} {b}", pick(self.random, &["+", "+", "-", "-", "&", "|", "^"])),
            4 => format!("{a} * {b}"),
            5 => format!("{a} {} {count}", pick(self.random, &["<<", ">>", ">>"])),
            6 | 7 => format!("({a} * {b}) >> {count}"),
            8 => format!("({a} + {b} + {one}) >> {one}"),
            9 => format!("{a} {} {divisor}", pick(self.random, &["/", "%"])),
            10 => format!("{}({a}, {limit})", pick(self.random, &["min", "max"])),
            11 | 12 => {
                let (c, d) = (self.leaf(ty), self.leaf(ty));
                format!("{a} {} {b} ? {c} : {d}", pick(self.random, &["<", "<=", ">", "==", "!="]))
            }
            13 => format!("{}({a})", pick(self.random, &["abs", "~", "-"])),
            14 => self.converted(ty, depth - 1),
            _ => {
                let names =
                    ["add_sat", "sub_sat", "rhadd", "hadd", "mul_hi", "abs_diff", "min", "max"];
                format!("{}({a}, {b})", pick(self.random, &names))
            }
        };
        format!("convert_{vector}({value})")
    }
}
