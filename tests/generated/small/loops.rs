//! A few work-items with long loops: maps, reductions, searches and nests, over every remainder,
//! with counters that wrap, buffers that overlap and accesses that fault in mid-loop.

use std::fmt::Write;

use fastrand::Rng;

use super::case::{Case, Input};
use super::pick;

/// The words that each work-item has of each buffer.
const STRETCH: u64 = 1024;

pub fn generate(random: &mut Rng) -> Case {
    let items = pick(random, &[1, 1, 2, 3]);
    let mut body = String::new();
    (0..random.usize(1..3)).for_each(|_| write_loop(&mut body, random));
    let is_helper = random.u8(..6) == 0;
    let params = "global uint *in, global uint *out, global uint *twin, global ulong *results, int n, int m, int gap";
    let (head, tail) = match is_helper {
        true => (
            "__attribute__((noinline)) void work",
            format!("kernel void k({params}) {{ work(in, out, twin, results, n, m, gap); }}"),
        ),
        false => ("kernel void k", String::new()),
    };
    let source = format!(
        "{head}({params}) {{
    size_t first = get_global_id(0) * {STRETCH} + 300;
    global uint *a = in + first, *b = out + first, *c = twin + first, *d = b + gap;
    uint sum = m, bits = 5, count = 0, found = 0, own[40] = {{0}};
    int least = n; ulong wide = 1; float best = 100, total = 0;
{body}    results += 4 * get_global_id(0);
    results[0] = upsample(sum, bits), results[1] = upsample(count + own[m & 31], found + least);
    results[2] = wide, results[3] = upsample(as_uint(best), as_uint(total));
}}
{tail}
"
    );
    // Now and then the last work-item runs off the end of a buffer.
    let short = if random.u8(..12) == 0 { random.u64(600..720) } else { 0 };
    let words = [0, 1, 2].map(|it| items * STRETCH - if it == short % 3 { short } else { 0 });
    let gap = pick(random, &[0, 1, -1, 3, -7, 16, 63, 64, -64, 200]);
    let numbers = [random.i32(-1..200), random.i32(0..200), gap].map(Input::Int);
    let inputs = words
        .map(|it| Input::random(it, random))
        .into_iter()
        .chain([Input::zeros(8 * items)])
        .chain(numbers)
        .collect();
    let options = pick(random, &["", "", "-cl-unsafe-math-optimizations"]);
    let local = vec![pick(random, &[1, items])];
    Case { units: vec![source], options, global: vec![items], local, offset: None, inputs }
}

fn write_loop(body: &mut String, random: &mut Rng) {
    // Each head leaves `i` from 0 to 200.
    let (head, tail) = pick(
        random,
        &[
            ("for (int i = 0; i < n; i++) {", "}"),
            ("for (int i = 0; i < n; i++) {", "}"),
            ("for (uint i = m; i < (uint)max(n, 0); i++) {", "}"),
            ("for (long i = n; i >= 0; i--) {", "}"),
            ("for (size_t i = 1; i <= m; i += 2) {", "}"),
            ("for (int i = 0; i != m; ++i) {", "}"),
            ("for (int i = 0; i < 100; i++) {", "}"),
            ("for (int i = 0; i < n && i < m + 9; i += 3) {", "}"),
            ("for (global uint *p = a; p < a + m; p++) { long i = p - a;", "}"),
            ("for (global uint *p = a + m; p != a; p--) { int i = p - a;", "}"),
            ("for (uint j = -70; j != m - 70u; j++) { uint i = j + 70; wide += j;", "}"),
            (
                "for (uint j = INT_MAX - 40; j - (INT_MAX - 40) < m; j++) { int i = j - (INT_MAX - 40); wide ^= (long)(int)j;",
                "}",
            ),
            ("for (uchar j = 200; j != (uchar)(200 + m); j++) { int i = (uchar)(j - 200);", "}"),
            ("{ int i = 0; do {", "} while (++i < n); }"),
            ("if (m > 0) { int i = 0; do {", "} while (++i != m); }"),
            ("if (n > 0) { long i = n; do {", "} while (--i != 0); }"),
            ("{ uchar j = 250; do { int i = j;", "} while (++j != (uchar)m); }"),
            ("for (int left = m, i = 0; left--; i++) {", "}"),
            ("for (int row = 0; row < gap % 3 + 2; row++) for (int i = row; i < n; i++) {", "}"),
        ],
    );
    _ = writeln!(body, "    {head}");
    for _ in 0..random.usize(1..4) {
        let (value, test, place) = (value(random), test(random), index(random));
        let statement = match random.u8(..31) {
            0..4 => format!("b[{place}] = {value};"),
            4 => format!("if ({test}) b[{place}] = {value};"),
            5 => format!("if ({test}) c[i] = {value}; else c[i + gap] += 2;"),
            6 => format!("d[i] = b[{place}] + {value};"),
            7 => format!("b[i] += {value};"),
            8 => format!(
                "((global {} *)c)[i] = {value};",
                pick(random, &["uchar", "short", "float"])
            ),
            9 => format!("vstore{0}(vload{0}(i, a) + {value}, i, c);", pick(random, &[2, 3])),
            10 | 11 => format!("sum {}= {value};", pick(random, &["+", "-", "+", "*"])),
            12 => format!("bits {}= {value};", pick(random, &["^", "|", "&"])),
            13 => format!("if ({test}) count++;"),
            14 => format!("least = {}(least, (int)({value}));", pick(random, &["min", "max"])),
            15 => format!("wide += {value};"),
            16 => format!(
                "{{ float x = {value}; if (x {} best) best = x, found = i; }}",
                pick(random, &["<", ">", ">="])
            ),
            17 => format!("best = fmax(best, (float)({value}));"),
            18 => format!("if (({value}) % 128 == 77) {{ found = i; break; }}"),
            19 => format!("if ({test}) continue;"),
            // Sums of small whole numbers are exact in any order.
            20 | 21 => "total += (a[i] & 15) * 2.0f;".into(),
            22 => format!(
                "{{ uint t = 0; for (int k = 0; k < {}; k++) t += a[i + k] * in[k]; c[i] = t; }}",
                pick(random, &["m % 5", "(a[i] & 3)"])
            ),
            23 => format!("own[i {}] += {value};", pick(random, &["& 31", "/ 6"])),
            24 => format!("b[i] = sum += {value};"),
            25..30 => narrow_sum(random),
            _ => "c[i] = 1000 * fabs(sin((float)a[i]));".into(),
        };
        _ = writeln!(body, "        {statement}");
    }
    _ = writeln!(body, "    {tail}");
}

/// A sum of bytes or shorts, or of their distances or products.
fn narrow_sum(random: &mut Rng) -> String {
    let types = ["uchar", "uchar", "uchar", "char", "short", "ushort"];
    let ty = pick(random, &types);
    let other = pick(random, &[ty, ty, ty, "uchar", "char"]);
    let term = pick(
        random,
        &[
            "x",
            "x * y",
            "(x - y) * (x - y)",
            "abs(x - y)",
            "abs_diff(x, y)",
            "(char)abs(x - y)",
            "(uchar)abs(x - y)",
            "x > y ? x - y : y - x",
            "x > y ? y - x : x - y",
            "x - y < 0 ? -(x - y) : x - y",
            "max(x, y) - min(x, y)",
            "max((uint)x, (uint)y) - min((uint)x, (uint)y)",
            "x == 0",
            "x < y",
            "x >> 3 & y",
            "m",
        ],
    );
    let (total, sign) =
        (pick(random, &["sum", "count", "wide"]), pick(random, &["+", "+", "+", "-"]));
    format!(
        "{{ int x = ((global {ty} *)a)[i], y = ((global {other} *)in)[i + 3]; {total} {sign}= {term}; }}"
    )
}

fn index(random: &mut Rng) -> &'static str {
    pick(
        random,
        &[
            "i",
            "i",
            "i",
            "i",
            "i + 1",
            "(int)i - 2",
            "2 * i",
            "200 - i",
            "i >> 3",
            "(210 - i >> 1) + m",
            "i + gap",
            "m",
            "a[i] & 127",
            "(uchar)(i + 200)",
        ],
    )
}

fn value(random: &mut Rng) -> String {
    let [first, second] = [(); 2].map(|()| match random.u8(..8) {
        0 => "(uint)i".into(),
        1 => "((global uchar *)a)[i]".into(),
        _ => format!("{}[{}]", pick(random, &["a", "a", "a", "c"]), index(random)),
    });
    match random.u8(..3) {
        0 => first,
        _ => format!("({first} {} {second})", pick(random, &["+", "*", "^", ">>"])),
    }
}

fn test(random: &mut Rng) -> &'static str {
    pick(random, &["a[i] & 1", "i > 0", "i < m", "gap > 0", "a[i] == 3", "i % 3"])
}
