//! Uniform control flow of every form around barriers, with values of each shape redefined between.
//!
//! `u`, `w`, `fuel` and the loops' counters are the same for a whole group, `s` has a stride, and `v`
//! and `flag` vary, and `own` is a private array that some regions index only by constants.
//! Every loop counts to a small limit, and every `goto` burns fuel.

use fastrand::Rng;

use super::case::{Case, Input};
use super::pick;

const PARAMS: &str =
    "global uint *out, global const uint *in, volatile global uint *lock, uint a, uint b";
const ARGUMENTS: &str = "out, in, lock, a, b, tile, signal";
const SHARED: &str = "local uint *tile, volatile local uint *signal";
const START: &str = "uint lid = get_local_linear_id(), n = get_local_size(0) * get_local_size(1);
uint id = get_group_id(0) * n + lid, c0 = 0, c1 = 0, c2 = 0; int fuel = 4; bool flag = v & 1;
uint own[4] = {v, 1, 2, u}, *kept = own + (v >> 8 & 3);";
const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";

struct Writer<'r> {
    random: &'r mut Rng,
    statements_left: usize,
    depth: usize,
    labels: usize,
    has_gotos: bool,
    has_helper: bool,
    may_wait: bool,
    /// How the function ends.
    end: &'static str,
}

pub fn generate(random: &mut Rng) -> Case {
    let local = vec![pick(random, &[1, 3, 4, 8, 13, 16, 20, 32, 64]), pick(random, &[1, 1, 1, 2])];
    let global = vec![local[0] * random.u64(1..=2), local[1]];
    let signature = format!("uint helper({PARAMS}, {SHARED}, uint u, uint v)");
    let may_wait = random.u8(..8) == 0;
    let helper = (random.u8(..3) == 0).then(|| {
        let body = body(random, 4, false, may_wait, "return v + s + u * w + own[0];");
        format!("{signature} {{\n{START} uint w = b, s = lid;\n{body}}}\n")
    });
    let end =
        "{ out[2 * id] += v ^ s * 31 ^ flag ^ own[1]; out[2 * id + 1] = u * 7 + w + c0; return; }";
    let size = random.usize(4..14);
    let kernel = format!(
        "kernel void k({PARAMS}) {{\nlocal uint tile[128], signal[1];\n\
         uint u = a, w = in[0] & 3, v = in[get_global_id(0)];\n{START} uint s = lid + b;\n{}{}}}",
        if may_wait { format!("if (lid == 0) *signal = 0; {BARRIER}\n") } else { String::new() },
        body(random, size, helper.is_some(), may_wait, end),
    );
    let units = match helper {
        Some(helper) if random.bool() => vec![helper, format!("{signature};\n{kernel}")],
        helper => vec![helper.unwrap_or_default() + &kernel],
    };
    let mut inputs = vec![Input::zeros(2 * global[0] * global[1]), Input::random(128, random)];
    inputs.extend([Input::zeros(2), Input::Int(random.i32(2..5)), Input::Int(random.i32(0..4))]);
    Case { units, options: "", global, local, offset: None, inputs }
}

fn body(
    random: &mut Rng,
    size: usize,
    has_helper: bool,
    may_wait: bool,
    end: &'static str,
) -> String {
    let has_gotos = random.u8(..4) == 0;
    let mut writer = Writer {
        random,
        statements_left: size,
        depth: 0,
        labels: 0,
        has_gotos,
        has_helper,
        may_wait,
        end,
    };
    let mut text = String::new();
    while writer.statements_left > 0 {
        text += &writer.statement();
    }
    let missing_labels: String = (writer.labels..2).map(|it| format!("l{it}:; ")).collect();
    format!("{text}{missing_labels}{end}\n")
}

impl Writer<'_> {
    fn block(&mut self) -> String {
        let count = self.random.usize(1..=3);
        format!("{{\n{}}}", (0..count).map(|_| self.statement()).collect::<String>())
    }

    fn uniform(&mut self) -> &'static str {
        pick(
            self.random,
            &["u", "w", "a", "b", "c0", "c0", "c1", "c2", "3", "in[u & 7]", "get_group_id(0)"],
        )
    }

    fn condition(&mut self) -> String {
        let (x, y) = (self.uniform(), self.uniform());
        match self.random.u8(..4) {
            0 => format!("{x} & 1"),
            1 => format!("({x} + {y}) % 3"),
            _ => format!("{x} {} {y}", pick(self.random, &["<", "==", "!=", ">"])),
        }
    }

    fn statement(&mut self) -> String {
        let kinds = if self.statements_left == 0 { 8 } else { 20 };
        self.statements_left = self.statements_left.saturating_sub(1);
        let (x, condition) = (self.uniform(), self.condition());
        let text = match self.random.u8(..kinds) {
            0 | 1 => BARRIER.into(),
            2 => format!("{} += {x} + 1;", pick(self.random, &["u", "w", "s"])),
            3 => format!("v = v * 3 + {x} + {};", pick(self.random, &["s", "lid", "flag", "w"])),
            4 | 5 => format!("out[2 * id] += {x} + c0; {BARRIER}"),
            6 => format!("tile[lid] = v + s; {BARRIER} v ^= tile[(lid + {x}) % n]; {BARRIER}"),
            7 => pick(
                self.random,
                &[
                    "if (v & 2) s += u; else flag = !flag;",
                    "for (uint i = 0; i < (v & 3); i++) v += w;",
                    "flag = v < s * 99999999;",
                    "s = 2 * lid + u;",
                    "own[1] += v; v ^= own[3];",
                    "own[0] = own[1] * 3 + u;",
                    "own[s & 3] += w + 1;",
                    "v += *kept; *kept = s;",
                    "v += as_uint(fabs(exp2(sin((float)(v & 15)))));",
                ],
            )
            .into(),
            8 => format!("if ({condition}) {}", self.block()),
            9 => format!("if ({condition}) {} else {}", self.block(), self.block()),
            10..15 if self.depth < 3 => self.repeat(),
            15 if self.depth > 0 => {
                format!("if ({condition}) {};", pick(self.random, &["break", "continue"]))
            }
            16 if self.has_helper => format!("v += helper({ARGUMENTS}, {x}, v);"),
            17 if self.may_wait => self.wait(),
            18 => format!(
                "switch ({x} & 3) {{ case 0: {} case 2: {} break; default: {BARRIER} }}",
                self.block(),
                self.block()
            ),
            15.. if self.has_gotos && self.labels < 2 && self.random.bool() => {
                self.labels += 1;
                format!("l{}:;", self.labels - 1)
            }
            15.. if self.has_gotos => {
                format!("if ({condition} && fuel-- > 0) goto l{};", self.random.u8(..2))
            }
            19 => format!("if ({condition}) {}", self.end),
            _ => format!("w = in[{x} & 63] & 7;"),
        };
        text + "\n"
    }

    fn repeat(&mut self) -> String {
        let (c, limit) =
            (format!("c{}", self.depth), pick(self.random, &["a", "a", "b", "2", "(w & 3)"]));
        self.depth += 1;
        let body = self.block();
        self.depth -= 1;
        match self.random.u8(..5) {
            0 | 1 => format!("for ({c} = 0; {c} < {limit}; {c}++) {body}"),
            2 | 3 => format!("{c} = 0; do {body} while (++{c} < {limit});"),
            _ => format!("{c} = 0; for (;;) {{ if ({c}++ >= {limit}) break; {body} }}"),
        }
    }

    /// A lock that all work-items take, or a signal from the group's last work-item to its first.
    fn wait(&mut self) -> String {
        if self.random.bool() {
            return "while (atomic_cmpxchg(lock, 0, 1)) {} lock[1] += v; atomic_xchg(lock, 0);"
                .into();
        }
        format!(
            "if (lid == 0 && n > 1) while (!atomic_xchg(signal, 0)) {{}}\n\
             if (lid == n - 1 && n > 1) atomic_inc(signal); {BARRIER}"
        )
    }
}
