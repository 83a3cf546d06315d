//! Work-items that all go around one long loop, which can be blocked across packets. They keep more
//! running values than there are registers, and read tiles that every packet shares.

use std::fmt::Write;

use fastrand::Rng;

use super::case::{Case, Input};
use super::pick;

pub fn generate(random: &mut Rng) -> Case {
    let local = vec![pick(random, &[16, 32, 40, 64]), pick(random, &[1, 2, 4])];
    let global = vec![local[0] * random.u64(1..=2), local[1]];
    let (count, has_tile) = (pick(random, &[1, 3, 9, 20, 36]), random.u8(..4) == 0);
    let mut body = String::new();
    for _ in 0..random.usize(1..3) {
        let head = pick(
            random,
            &[
                "for (int k = 0; k < n; k++)",
                "for (int k = 0; k < n; k++)",
                "for (uint k = 70; k > 0; k--)",
                "for (int k = 0; k < n + (x & 1); k++)",
                "if (n & 1) for (size_t k = 0; k < 66; k++)",
                "if (x != 5) for (int k = 1; k < n; k += 2)",
            ],
        );
        _ = writeln!(body, "    {head} {{");
        for index in 0..count {
            _ = writeln!(body, "        {}", statement(random, index, count));
        }
        body += "    }\n";
    }
    if has_tile {
        body += "    if (y == 0) for (int k = 0; k < 12; k++) tile[k][x] = in[k * 9 + x] & 15;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 12; k++) f[0] += tile[k][x] * tile[y][k];\n";
        body +=
            pick(random, &["", "    barrier(CLK_LOCAL_MEM_FENCE); if (y == 0) tile[1][x] = 3;\n"]);
    }
    let sum: String = (0..count).map(|it| format!(" + u[{it}] * {it} + (uint)f[{it}]")).collect();
    let source = format!(
        "__attribute__((noinline)) uint mix(uint v) {{ return v * 7 + (v >> 9); }}
kernel void k(global const uint *in, global const float *ones, global uint *out, int n) {{
    local float tile[12][64];
    int x = get_local_id(0), y = get_local_id(1);
    uint u[{count}] = {{x, }}, own[4] = {{1, 2, 3, 4}};
    float f[{count}] = {{y, }};
    global uint *mine = out + 2 * get_global_linear_id();
{body}    mine[1] = own[x & 3] + u[0]{sum};
}}
"
    );
    let ones = (0..256).flat_map(|_| f32::from(random.u8(..4)).to_ne_bytes()).collect();
    let inputs = vec![
        Input::random(90 * 90, random),
        Input::Memory(ones),
        Input::zeros(2 * global[0] * global[1]),
        Input::Int(random.i32(-1..80)),
    ];
    Case { units: vec![source], options: "", global, local, offset: None, inputs }
}

/// Floats stay small whole numbers, whose sums are exact.
fn statement(random: &mut Rng, index: usize, count: usize) -> String {
    let (other, shift) = (random.usize(..count), random.u8(..20));
    match random.u8(..40) {
        0..10 => format!("u[{index}] += in[k * 80 + x + {shift}] ^ u[{other}];"),
        10..20 => format!("f[{index}] += ones[k + y + {shift}] * ones[k + x];"),
        20..24 => format!("f[{index}] = fmax(f[{other}] - ones[k], ones[x + {shift}]);"),
        24..30 => format!("u[{index}] = u[{other}] < in[k + y] ? u[{index}] * 3 : u[{other}] + k;"),
        30..33 => format!("if (in[k + x] & 1) u[{index}] += in[(u[{other}] & 63) + k];"),
        33 => format!("u[{index}] = mix(u[{other}] + in[k]);"),
        34 => format!("u[{index}] += sin((float)in[k + x]) > 0;"),
        35 => format!("own[u[{index}] & 3] += in[k];"),
        36 => format!("mine[0] += u[{index}];"),
        37 => format!("if (k == {}) break;", 40 + shift),
        38 => format!("if (u[{index}] % 64 == 1) continue;"),
        _ => format!("for (int j = 0; j < (k & 3); j++) u[{index}] += in[j + x];"),
    }
}
