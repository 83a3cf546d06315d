//! Work that few lanes do: loops with gathers that work-items leave at very different times, and
//! branches on the local id between barriers.

use std::fmt::Write;

use fastrand::Rng;

use super::case::{Case, Input};
use super::pick;

pub fn generate(random: &mut Rng) -> Case {
    let (size, groups) = (pick(random, &[16, 40, 64, 128]), pick(random, &[1, 2]));
    let mut body = String::new();
    for _ in 0..random.usize(1..4) {
        let work =
            if random.bool() { ragged_loop(random) } else { "slots[id] += table[id] ^ n;".into() };
        let (test, ty) = (test_of_id(random), pick(random, &["int", "uint", "size_t"]));
        _ = match random.u8(..6) {
            0 | 1 => writeln!(body, "    {}", ragged_loop(random)),
            2 => writeln!(body, "    {{ {ty} s = n * 7 - 10; if ({test}) {{ {work} }} }}"),
            3 => writeln!(
                body,
                "    {{ {ty} s = n * 9; if ({test}) slots[id]++; else if (id < 20) slots[id] ^= 5; }}"
            ),
            4 => writeln!(body, "    {{ {ty} s = 17; if ({test}) {{}} else slots[id] -= 3; }}"),
            _ => writeln!(
                body,
                "    for ({ty} s = {size} / 2; s; s /= 2) {{ barrier(CLK_LOCAL_MEM_FENCE); if ({test}) slots[id] += s; }}"
            ),
        };
        body += pick(random, &["", "    barrier(CLK_LOCAL_MEM_FENCE);\n"]);
    }
    let ty = pick(random, &["int", "uint", "size_t"]);
    let source = format!(
        "kernel void k(global const uint *table, global uint *out, int n) {{
    local uint slots[{size}];
    {ty} id = get_local_id(0);
    global uint *own = out + 8 * get_global_id(0);
    uint at = table[id], sum = id, kept[4] = {{1, 2, 3, 4}};
    slots[id] = at;
    barrier(CLK_LOCAL_MEM_FENCE);
{body}    barrier(CLK_LOCAL_MEM_FENCE);
    own[4] = slots[{size} - 1 - id], own[5] = at, own[6] = sum, own[7] = kept[at & 3];
}}
"
    );
    let inputs = vec![
        Input::random(260, random),
        Input::zeros(8 * size * groups),
        Input::Int(random.i32(0..6)),
    ];
    Case {
        units: vec![source],
        options: "",
        global: vec![size * groups],
        local: vec![size],
        offset: None,
        inputs,
    }
}

/// A test of `id` against `s`.
fn test_of_id(random: &mut Rng) -> String {
    let (op, rest) = (
        pick(random, &["<", "<", "<=", "==", "!=", ">", ">="]),
        ["", "", " && id & 1", " || n == 2"],
    );
    let test = if random.bool() { format!("id {op} s") } else { format!("s {op} id") };
    test + pick(random, &rest)
}

fn ragged_loop(random: &mut Rng) -> String {
    let steps = [
        "sum += at * i;",
        "if (at % 7 == 0) break;",
        "if (at & 1) continue;",
        "if (sum % 11 == n) { sum = ~at; break; }",
        "kept[at & 3] += sum;",
        "own[at >> 1 & 3] ^= i;",
        "sum ^= vload4(0, table + (at & 127)).w + get_global_id(0);",
        "if (n > 2) sum = sum * 3 + slots[id];",
    ];
    let body: String = (0..random.usize(1..4)).map(|_| pick(random, &steps)).collect();
    let end = pick(random, &["(at & 15 ? 1 : 30)", "(at & 7)", "id", "20", "(id % 19 == n) * 9"]);
    if random.u8(..4) == 0 {
        let after = pick(random, &["", "", "sum += i;"]);
        return format!(
            "{{ uint i = id & 1, end = {end}; for (bool more = i < end; more; more = i + 2 < end, i = more ? i + 2 : id) \
             {{ at = table[at + i & 255]; {body} }} {after} }}"
        );
    }
    format!("for (uint i = 0, end = {end}; i < end; i++) {{ at = table[at + i & 255]; {body} }}")
}
