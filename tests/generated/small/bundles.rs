//! Many narrow work-groups with barriers and local arrays, whose packets can run across groups.
//!
//! Some cannot: their groups reach different barriers, or use an array in a way that hides its bounds.

use fastrand::Rng;

use super::case::{Case, Input};
use super::pick;

const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";

pub fn generate(random: &mut Rng) -> Case {
    let local = vec![pick(random, &[1, 1, 2, 3, 4, 8]), pick(random, &[1, 1, 2, 3])];
    let global = vec![local[0] * pick(random, &[8, 16, 24, 32, 64]), local[1] * random.u64(1..=2)];
    let (items, ty) =
        (local[0] * local[1], pick(random, &["uint", "uchar", "short", "ulong", "float"]));
    let body: String = (0..random.usize(1..5)).map(|_| statement(random, 0) + "\n").collect();
    let (param, tile) = match random.bool() {
        true => (format!("local {ty} *tile"), String::new()),
        false => ("local int *unused".to_owned(), format!("local {ty} tile[{items}];")),
    };
    let source = format!(
        "uint place(uint v) {{ return v * 5 + get_group_id(0) + get_local_id(0) * get_num_groups(0); }}
kernel void k(global const uint *in, global uint *out, uint a, {param}) {{
{tile}
local uint4 wide[{items}];
local uint total;
uint n = get_local_size(0) * get_local_size(1), lid = get_local_linear_id();
uint id = get_global_linear_id(), v = in[id & 127];
tile[lid] = v & 127, wide[lid] = (uint4)(v, id, 2, lid);
if (lid == 0) total = a;
{BARRIER}
{body}out[id] = v + (uint)tile[n - 1 - lid] + total;
}}
"
    );
    let inputs = vec![
        Input::random(128, random),
        Input::zeros(global[0] * global[1]),
        Input::Int(random.i32(0..4)),
        Input::Local(8 * items as i32),
    ];
    let offset = random.bool().then(|| vec![random.u64(..40), random.u64(..5)]);
    Case { units: vec![source], options: "", global, local, offset, inputs }
}

/// Each leaves local memory ready to be read.
fn statement(random: &mut Rng, depth: u8) -> String {
    let index =
        pick(random, &["lid", "0", "n - 1 - lid", "v % n", "(lid + a) % n", "get_local_id(1)"]);
    let (query, axis) = (
        pick(
            random,
            &[
                "global_id",
                "local_id",
                "group_id",
                "global_size",
                "local_size",
                "num_groups",
                "global_offset",
            ],
        ),
        random.u8(..2),
    );
    match random.u8(..if depth < 2 { 26 } else { 20 }) {
        0..4 => format!("v += (uint)tile[{index}]; {BARRIER} tile[lid] = v & 63; {BARRIER}"),
        4..6 => format!("v ^= wide[{index}].y; {BARRIER} wide[lid] += v; {BARRIER}"),
        6..8 => format!("{BARRIER} atomic_add(&total, v); {BARRIER} v += total;"),
        8..12 => format!("v = v * 3 + get_{query}({axis}) + get_work_dim();"),
        12..14 => format!(
            "for (uint s = n / 2; s > 0; s >>= 1) {{ {BARRIER} \
             if (lid < s) wide[lid].x += wide[(lid + s) % n].x; }} {BARRIER} v += wide[0].x;"
        ),
        14..16 => "for (uint i = 0; i < n; i++) v = v * 3 + wide[i].z;".into(),
        16 => format!("if (v & 4) v += (uint)tile[{index}]; else v = place(v);"),
        17 => "v += in[get_global_id(0) * 2 % 128];".into(),
        18 => format!("v += ((local uchar *)wide)[{index}];"),
        19 => "v += (v & 1 ? (local uint *)wide : &total)[0];".into(),
        20..24 => format!("for (uint r = 0; r < a; r++) {{ {} }}", statement(random, depth + 1)),
        24 => format!("if (a & 1) {{ {} }}", statement(random, depth + 1)),
        _ => format!("if (get_group_id({axis}) & 1) {{ {} }}", statement(random, depth + 1)),
    }
}
