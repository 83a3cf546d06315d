//! Each sub-group and work-group function, on each shape and type of operand, at each size.

use fastrand::Rng;

use super::case::{Case, Input};
use super::pick;

const INTEGERS: [&str; 8] = ["int", "uint", "long", "ulong", "short", "ushort", "char", "uchar"];
const WIDE_TYPES: [&str; 6] = ["int", "uint", "long", "ulong", "float", "double"];
/// Constant, uniform, strided and varying. `STEP` becomes the step's number, so that a load's only
/// users are those of one step.
const OPERANDS: [&str; 9] =
    ["3", "a", "in[0]", "in[STEP]", "in[a + STEP]", "lid", "(a - 2 * lid)", "in[id]", "sum"];
const MOST_STEPS: u8 = 6;

pub fn generate(random: &mut Rng) -> Case {
    let local = vec![pick(random, &[3, 8, 13, 16, 16, 32, 40]), pick(random, &[1, 1, 1, 2])];
    let global = vec![local[0] * random.u64(1..=2), local[1]];
    let (mut helpers, mut declarations, mut body) = (String::new(), String::new(), String::new());
    for number in 0..random.u8(1..=MOST_STEPS) {
        let is_divergent = random.u8(..3) == 0;
        let (ty, mut call) = if is_divergent { non_uniform(random) } else { uniform(random) };
        if random.u8(..4) == 0 {
            let signature = format!("{ty} helper{number}({ty} x, uint a)");
            helpers += &format!("{signature} {{ return {call}; }}\n");
            declarations += &format!("{signature};\n");
            call = format!("helper{number}(x, a)");
        }
        let operand = pick(random, &OPERANDS).replace("STEP", &number.to_string());
        // Small whole numbers keep the floats exact, and the products finite.
        let operand = if INTEGERS.contains(&ty) { operand } else { format!("({operand} & 1) + 1") };
        let beside = pick(random, &["", " + ((uint)x ^ lid)", " + (x < lid)"]);
        let digest = if INTEGERS.contains(&ty) { "(uint)y" } else { "as_uint((float)y)" };
        let step =
            format!("{{ {ty} x = {operand}, y = {call}; sum = sum * 3 + {digest}{beside}; }}");
        body += &match (is_divergent, random.u8(..4)) {
            (true, 0) => {
                format!("for (uint turn = 0;; turn++) if (lid % 3 == turn) {{ {step} break; }}\n")
            }
            (true, 1) => format!("for (uint turn = 0; turn < (in[id] & 3); turn++) {step}\n"),
            (true, _) => format!("if (in[id] & 2) {step}\n"),
            (false, 0) => format!("for (uint turn = 0; turn < a; turn++) {step}\n"),
            (false, _) => step + "\n",
        };
    }
    let size = pick(random, &["8", "8", "16", "16", "32", "64"]);
    let kernel = format!(
        "__attribute__((intel_reqd_sub_group_size({size})))\n\
         kernel void k(global uint *out, global const uint *in, uint a) {{\n\
         uint lid = get_local_linear_id(), id = get_global_linear_id(), sum = 1;\n{body}out[id] = sum;\n}}"
    );
    let units = match helpers.is_empty() || random.bool() {
        true => vec![helpers + &kernel],
        false => vec![helpers, declarations + &kernel],
    };
    let items = global[0] * global[1];
    let words = Input::random(items + 4 + u64::from(MOST_STEPS), random);
    let inputs = vec![Input::zeros(items), words, Input::Int(random.i32(0..4))];
    Case { units, options: "", global, local, offset: None, inputs }
}

/// A type, and a call on `x` that the whole group makes together.
fn uniform(random: &mut Rng) -> (&'static str, String) {
    let scope = pick(random, &["sub_group", "sub_group", "sub_group", "work_group"]);
    // The type of the inputs reaches the call with no conversion in between.
    let ty = match random.u8(..3) {
        0 => "uint",
        1 if scope == "sub_group" => pick(random, &INTEGERS),
        _ => pick(random, &WIDE_TYPES),
    };
    let (op, lane) = (pick(random, &["add", "min", "max"]), "get_sub_group_local_id()");
    let call = match random.u8(..10) {
        0..4 => format!("{scope}_reduce_{op}(x)"),
        4 => format!("{scope}_scan_inclusive_{op}(x)"),
        5 => format!("{scope}_scan_exclusive_{op}(x)"),
        6 => format!("!!{scope}_{}(x > 1)", pick(random, &["any", "all"])),
        7 if scope == "work_group" => "work_group_broadcast(x, a % get_local_size(0), 0)".into(),
        7 => "sub_group_broadcast(x, a % get_sub_group_size())".into(),
        8 => format!("sub_group_shuffle(x, ({lane} * 3 + a) % get_sub_group_size())"),
        _ => format!(
            "sub_group_shuffle_{}(x, {})",
            pick(random, &["xor", "up", "down"]),
            pick(random, &["1", "2", "a"])
        ),
    };
    (ty, call)
}

/// The same for a call that only some lanes make.
fn non_uniform(random: &mut Rng) -> (&'static str, String) {
    let ty = if random.bool() { pick(random, &INTEGERS) } else { pick(random, &WIDE_TYPES) };
    let ops = ["add", "mul", "min", "max", "and", "or", "xor"];
    let op = pick(random, if INTEGERS.contains(&ty) { &ops } else { &ops[..4] });
    let call = match random.u8(..9) {
        0 | 1 => format!("sub_group_non_uniform_reduce_{op}(x)"),
        2 => format!("sub_group_non_uniform_scan_inclusive_{op}(x)"),
        3 => format!("sub_group_non_uniform_scan_exclusive_{op}(x)"),
        4 => format!("sub_group_clustered_reduce_{op}(x, {})", pick(random, &[1, 2, 4, 8])),
        5 => "sub_group_broadcast_first(x)".into(),
        6 => "sub_group_ballot(x > 1).x".into(),
        7 => "(!!sub_group_elect() + 2 * !!sub_group_non_uniform_all_equal(x))".into(),
        _ => "sub_group_ballot_bit_count(sub_group_ballot(x != 2))".into(),
    };
    (ty, call)
}
