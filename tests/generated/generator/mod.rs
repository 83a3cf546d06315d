//! Writes a random kernel whose results OpenCL C defines.
//!
//! - No race: a work-item writes only its own part of each buffer, reads another's only between
//!   two barriers, and ignores what its atomics return. Each counter has one commutative operation.
//! - No divergent barrier: one is placed only where [`Flow::is_converged`], and nothing divergent
//!   jumps out of such a place.
//! - Nothing undefined: expressions have no effects, signed arithmetic cannot overflow, divisors
//!   and indices are forced into range, and the bits of a NaN are never looked at.
//! - Every loop counts to a small limit.
//!
//! Each seed draws its own few types, so that values of one type meet often.

mod expression;
mod geometry;
mod object;
mod statement;

use fastrand::Rng;

use crate::launch::{COUNTERS, Launch, SLOTS, TWIN_SLOTS};
use crate::tree::{Node, Role};
use crate::types::{Class, Type};
use object::{Object, Record, Shape};
use statement::Flow;

/// The fewest statements in a kernel and its helpers.
const STATEMENTS: usize = 50;
/// The parameters that the kernel passes on to every helper with effects.
const SHARED: &str = "global uint *out, global uint *counters, local uint *tile, ";
/// Those that it passes to every helper.
const INPUTS: &str = "global const uint *in, int a, int b";

pub struct Generated {
    pub tree: Node,
    /// Whether every implementation must give the same bits: no contraction, `half` or inexact math.
    pub is_portable: bool,
}

struct Generator<'a> {
    random: Rng,
    /// The kernel has to suit each of them.
    launches: &'a [Launch; 2],
    is_portable: bool,
    types: Vec<Type>,
    records: Vec<Record>,
    helpers: Vec<Helper>,
    /// What is in scope, in order of declaration.
    objects: Vec<Object>,
    /// The function being written.
    function: Helper,
    flow: Flow,
    /// How many more statements the function should get.
    budget: usize,
    names: usize,
}

#[derive(Clone, Default)]
struct Helper {
    name: String,
    /// `None` for the kernel.
    result: Option<Type>,
    /// Each with whether it is passed by pointer.
    params: Vec<(Shape, bool)>,
    has_effects: bool,
    has_barriers: bool,
    is_called: bool,
    /// About how many statements one call runs.
    cost: usize,
}

pub fn generate(seed: u64, launches: &[Launch; 2]) -> Generated {
    let mut random = Rng::with_seed(seed);
    let mut generator = Generator {
        is_portable: random.u8(..4) > 0,
        random,
        launches,
        types: vec![Type::UINT, Type::INT],
        records: Vec::new(),
        helpers: Vec::new(),
        objects: Vec::new(),
        function: Helper::default(),
        flow: Flow::new(false),
        budget: 0,
        names: 0,
    };
    Generated { tree: generator.program(), is_portable: generator.is_portable }
}

impl Generator<'_> {
    fn program(&mut self) -> Node {
        for _ in 0..self.random.usize(1..=5) {
            let ty = self.fresh_type();
            self.types.push(ty);
        }
        let mut items = vec![Node::text("#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n")];
        if self.is_portable {
            items.push(Node::text("#pragma OPENCL FP_CONTRACT OFF\n"));
        }
        items.push(Node::text("#define CANONICAL(T, x) ({ T t_ = x; t_ != t_ ? (T)0 : t_; })\n"));
        items.extend((0..self.random.usize(1..=2)).map(|_| self.define_record()));
        items.extend((0..self.random.usize(..=2)).map(|_| self.define_table()));

        let has_barriers = self.chance(45);
        let mut budget = STATEMENTS + self.random.usize(..10);
        for _ in 0..self.random.usize(..=3) {
            self.budget = self.random.usize(2..=10);
            budget -= self.budget;
            let has_barriers = has_barriers && self.chance(40);
            items.push(self.helper(has_barriers));
        }
        self.budget = budget;
        items.push(self.kernel(has_barriers));
        Node::list("", items)
    }

    fn kernel(&mut self, has_barriers: bool) -> Node {
        self.function = Helper { has_effects: true, has_barriers, ..Helper::default() };
        let mut body = vec![self.enter_function()];
        let group = *self.group_sizes().end();
        body.push(Node::text(&format!("local uint tile[{group}];\n")));
        let tile = self.declare_tile();
        body.push(tile);
        self.objects.push(Object::new("records[gid]", Shape::Record(0), "global"));
        let twin = self.slot("twin", "gid", &format!("#{TWIN_SLOTS}#"));
        self.objects.push(Object::new(&twin, Shape::Value(Type::UINT), "global"));
        // A kernel that uses no local memory or barrier may be regrouped, which is worth testing.
        let has_tally = has_barriers && self.chance(40);
        if has_barriers {
            let ty = self.some_type();
            let value = self.value(ty, 1, false);
            let template = format!("local {ty} mine[{group}];\nmine[lid] = @;");
            body.push(Node::statement(&template, [value]));
            self.objects.push(Object::new("mine[lid]", Shape::Value(ty), "local"));
        }
        let barrier = "barrier(CLK_LOCAL_MEM_FENCE);";
        if has_tally {
            let template = format!("local uint tally;\nif (lid == 0) tally = 0;\n{barrier}");
            body.push(Node::statement(&template, []));
        }
        self.flow.has_tally = has_tally;
        body.push(self.function_body());
        if has_tally {
            body.push(Node::statement(&format!("{barrier}\nh ^= tally;"), []));
        }
        let restrict = if self.overlap().is_none() && self.chance(40) { "restrict " } else { "" };
        let template = format!(
            "kernel void k(global uint *{restrict}out, global uint *counters, global uint *twin, global R0 *records, {INPUTS}) {{\n@{} ^= h;\n}}\n",
            self.slot("out", "gid", "0")
        );
        Node::new(Role::Fixed, &template, [Node::list("", body)])
    }

    fn helper(&mut self, has_barriers: bool) -> Node {
        let (name, result) = (self.name("f"), self.some_type());
        let has_effects = has_barriers || self.chance(55);
        self.function =
            Helper { name, result: Some(result), has_effects, has_barriers, ..Helper::default() };
        let outer = self.objects.len();
        let prologue = self.enter_function();
        let mut params = format!("{}{INPUTS}", if has_effects { SHARED } else { "" });
        for _ in 0..self.random.usize(1..=3) {
            let (name, is_pointer) = (self.name("p"), has_effects && self.chance(40));
            let shape =
                if self.chance(25) { self.some_record() } else { Shape::Value(self.some_type()) };
            params += &format!(", {} {}{name}", shape.name(), if is_pointer { "*" } else { "" });
            let path = if is_pointer { format!("(*{name})") } else { name };
            self.objects.push(Object::new(&path, shape, "private"));
            self.function.params.push((shape, is_pointer));
        }
        if has_barriers {
            self.objects.push(Object::new("tile[lid]", Shape::Value(Type::UINT), "local"));
        }
        let (body, exit) = (self.function_body(), self.exit());
        self.objects.truncate(outer);
        self.helpers.push(self.function.clone());
        // A helper with a barrier must be inlined, so it does not ask not to be.
        let linkage = self
            .pick(&["", "static ", "__attribute__((noinline)) "][..3 - usize::from(has_barriers)]);
        let template = format!("{linkage}{result} {}({params}) {{\n@@@\n}}", self.function.name);
        Node::statement(&template, [prologue, body, exit])
    }

    /// Declares `lid`, `gid` and the hash `h`.
    fn enter_function(&mut self) -> Node {
        self.flow = Flow::new(self.function.has_barriers);
        let (lid, gid) = self.ids();
        self.objects.push(Object::new("h", Shape::Value(Type::UINT), "private"));
        if self.function.has_effects {
            let slots = self.slot("out", "gid", &format!("#{SLOTS}#"));
            self.objects.push(Object::new(&slots, Shape::Value(Type::UINT), "global"));
        }
        let ty = self.pick(&["int", "uint", "size_t"]);
        Node::text(&format!("{ty} lid = {lid};\n{ty} gid = {gid};\nuint h = 0;\n"))
    }

    fn declare_tile(&mut self) -> Node {
        if !self.function.has_barriers {
            return Node::text("");
        }
        self.objects.push(Object::new("tile[lid]", Shape::Value(Type::UINT), "local"));
        Node::text("tile[lid] = in[gid];\n")
    }

    fn function_body(&mut self) -> Node {
        let outer = self.objects.len();
        let mut statements: Vec<_> =
            (0..self.budget.min(12) / 3).map(|_| self.declaration()).collect();
        while self.budget > 0 {
            statements.push(self.statement());
        }
        if self.function.result.is_none() {
            statements.extend(self.remaining_calls());
        }
        let first = if self.function.result.is_none() { 0 } else { outer };
        statements.extend(self.observe(first));
        Node::list("", statements)
    }

    /// Calls each helper that nothing has called, as its statements would otherwise test nothing.
    fn remaining_calls(&mut self) -> Vec<Node> {
        let mut statements = Vec::new();
        while let Some(index) = self.helpers.iter().rposition(|helper| !helper.is_called) {
            for (shape, is_pointer) in self.helpers[index].params.clone() {
                if is_pointer || matches!(shape, Shape::Record(_)) {
                    let name = self.name("v");
                    let template = format!("{} {name} = @;", shape.name());
                    statements.push(Node::statement(&template, [self.whole(shape)]));
                    self.objects.push(Object::new(&name, shape, "private"));
                }
            }
            let (call, ty) = self.call_of(index).expect("an object for each parameter");
            statements.push(Self::mix(ty, call));
        }
        statements
    }

    /// One of `counters`, and the only operation that is used on it.
    fn counter(&mut self) -> (usize, &'static str) {
        const OPERATIONS: [&str; COUNTERS] =
            ["add", "add", "add", "add", "sub", "xor", "or", "max"];
        let index = self.random.usize(..COUNTERS);
        (index, OPERATIONS[index])
    }

    fn fresh_type(&mut self) -> Type {
        let class = self.pick(&[Class::Signed, Class::Unsigned, Class::Float]);
        let bits = match class {
            Class::Float if self.is_portable => self.pick(&[32, 32, 64]),
            Class::Float => self.pick(&[16, 32, 32, 64]),
            _ => self.pick(&[8, 16, 32, 64, 64]),
        };
        let lanes = if self.chance(65) { 1 } else { self.pick(&[2, 2, 3, 3, 4, 4, 4, 8, 16]) };
        Type { class, bits, lanes }
    }

    fn some_type(&mut self) -> Type {
        self.types[self.random.usize(..self.types.len())]
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }
}
