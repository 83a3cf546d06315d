//! Random kernels in the style of the front end's output: every variable is a slot.
//!
//! Each ends, stays in bounds, writes only its own work-item's bytes and hides NaN payloads.

use cranecl_ir::text::Keyword;
use cranecl_ir::{
    Access, AtomicOp, BinaryOp, Block, Builder, Cell, Condition, ConvertOp, Escape, Function,
    FunctionId, Inlining, Module, Op, Query, Space, SubGroupOp, Terminator, Type, UnaryOp, Value,
    keep_in_loops,
};
use fastrand::Rng;

/// The bytes that each work-item has in each buffer, and the size of each array.
pub const SHARE: u64 = 64;

const TYPES: [Type; 8] =
    [Type::I32, Type::I32, Type::I32, Type::I32, Type::I64, Type::I64, Type::F32, Type::F64];
const INTEGERS: [i64; 24] = [
    0,
    0,
    1,
    1,
    -1,
    -1,
    2,
    3,
    4,
    5,
    7,
    8,
    16,
    24,
    31,
    32,
    255,
    0xffff,
    -8,
    -100,
    i32::MAX as i64,
    i32::MIN as i64,
    i64::MAX,
    i64::MIN,
];
const FLOATS: [f64; 9] = [0.0, -0.0, 1.0, -1.0, 2.0, 0.1, 3.0, 1e-40, f64::INFINITY];

pub fn random_module(seed: u64) -> Module {
    let mut rng = Rng::with_seed(seed);
    let table: String = (0..SHARE).map(|_| format!("{:02x}", rng.u8(..))).collect();
    let mut module = crate::parse(&format!(
        "data @table constant size {SHARE} align 8 hex({table})
        kernel k(a: global int*, b: global int*, x: int, y: long) = @k
        export function @k(%a: ptr, %b: ptr, %x: i32, %y: i64) {{\nblock0:\nreturn\n}}"
    ));
    let (mut helpers, mut escapes) = (Vec::new(), Vec::new());
    let has_sub_groups = seed.is_multiple_of(3);
    let params = vec![Type::Ptr, Type::Ptr, Type::I32, Type::I64];
    for index in 0..rng.usize(..4) {
        let mut helper = Function::new(format!("f{index}"), params.clone(), vec![Type::I32]);
        let is_allowed = |rule: &Inlining| !has_sub_groups || *rule != Inlining::Cold;
        let rule = rng.choice(Inlining::ALL).copied().filter(is_allowed);
        helper.inlining = rule.unwrap_or(Inlining::Never);
        let own = Generator::fill(&mut helper, &module, &helpers, has_sub_groups, &mut rng);
        escapes.push((module.functions.next_key(), own));
        helpers.push(module.functions.push(helper));
    }
    let id = module.kernels[0].function;
    let mut kernel = module.functions[id].clone();
    escapes.push((id, Generator::fill(&mut kernel, &module, &helpers, has_sub_groups, &mut rng)));
    module.functions[id] = kernel;
    keep_in_loops(&mut module, &escapes);
    module
}

struct Generator<'a> {
    builder: Builder<'a>,
    rng: &'a mut Rng,
    helpers: &'a [FunctionId],
    variables: Vec<(Value, Type)>,
    /// The counters of the loops around here, which can only be read.
    counters: Vec<Value>,
    /// What can be read and written, and last a constant table.
    arrays: Vec<(Value, Space)>,
    /// Values that dominate this place.
    recent: Vec<Value>,
    /// Where `break` and `continue` may go.
    jumps: Vec<Block>,
    /// The targets of `goto`, of which the first `placed` have been given code.
    labels: Vec<Block>,
    placed: usize,
    /// A slot that counts down, for loops that might not end otherwise.
    fuel: Value,
    /// The counter and the bound for each depth of loop.
    loop_slots: [[Value; 2]; 3],
    end: Block,
    has_sub_groups: bool,
    escapes: Vec<Escape>,
}

impl<'a> Generator<'a> {
    fn fill(
        function: &'a mut Function,
        module: &Module,
        helpers: &'a [FunctionId],
        has_sub_groups: bool,
        rng: &'a mut Rng,
    ) -> Vec<Escape> {
        let is_kernel = function.results.is_empty();
        let label_count = if rng.u8(..6) == 0 && !has_sub_groups { 3 } else { 0 };
        let labels = (0..label_count).map(|_| function.add_block()).collect();
        let end = function.add_block();
        let mut builder = Builder::new(function, Function::ENTRY);
        let fuel = builder.slot("fuel", 4, 4);
        let loop_slots = [["i", "n"]; 3].map(|names| names.map(|name| builder.slot(name, 4, 4)));
        let mut this = Self {
            loop_slots,
            builder,
            rng,
            helpers,
            variables: Vec::new(),
            counters: Vec::new(),
            arrays: Vec::new(),
            recent: Vec::new(),
            jumps: vec![end],
            labels,
            placed: 0,
            fuel,
            end,
            has_sub_groups,
            escapes: Vec::new(),
        };
        this.declare(module, is_kernel);
        for _ in 0..this.rng.usize(1..if is_kernel { 14 } else { 6 }) {
            this.statement(3);
        }
        while this.placed < this.labels.len() {
            this.place_label();
        }
        this.builder.jump(this.end);
        this.builder.block = this.end;
        this.recent.clear();
        for (index, (slot, ty)) in (0..).zip(this.variables.clone()) {
            let value = this.read(slot, ty);
            this.mix(value, index);
        }
        let results = if is_kernel { vec![] } else { vec![this.expression(Type::I32, 1)] };
        this.builder.terminate(Terminator::Return(results));
        this.escapes
    }

    fn declare(&mut self, module: &Module, is_kernel: bool) {
        let [a, b, x, y] = [0, 1, 2, 3].map(|index| self.builder.function.param(index));
        let id = self.builder.query(Query::GlobalId(0));
        let share = self.builder.binary_constant(BinaryOp::Mul, id, SHARE as i64);
        for pointer in [a, b] {
            self.arrays.push(match is_kernel {
                true => (self.builder.ptr_add(pointer, share), Space::Global),
                false => (pointer, Space::Generic),
            });
        }
        self.recent = vec![x, y, id, self.builder.convert(ConvertOp::Truncate, id, Type::I32)];
        let table = Op::Global(module.globals.keys().next().unwrap());
        let table = self.builder.push(table, Type::Ptr);
        for _ in 0..self.rng.usize(..3) {
            let array = self.builder.slot("array", SHARE, 8);
            for offset in (0..SHARE as i64).step_by(8) {
                let ends = [self.arrays[1].0, array];
                let [from, to] = ends.map(|it| self.builder.ptr_offset(it, offset));
                let word = self.builder.load(Access::new(Cell::I64, Space::Generic), from);
                self.write(to, word);
            }
            self.arrays.push((array, Space::Private));
        }
        self.arrays.push((table, Space::Constant));
        let fuel = self.builder.int(Type::I32, 12);
        for slot in self.loop_slots.concat().into_iter().chain([self.fuel]) {
            self.write(slot, fuel);
        }
        for ty in TYPES {
            let (slot, value) = (self.builder.slot("variable", 8, 8), self.expression(ty, 1));
            self.write(slot, value);
            self.variables.push((slot, ty));
        }
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn read(&mut self, slot: Value, ty: Type) -> Value {
        self.builder.load(Access::new(Cell::of(ty), Space::Private), slot)
    }

    fn write(&mut self, slot: Value, value: Value) {
        let access = Access::new(Cell::of(self.builder.ty(value)), Space::Private);
        self.builder.store(access, slot, value);
    }

    fn without_nan(&mut self, value: Value) -> Value {
        let ty = self.builder.ty(value);
        if !ty.is_float() {
            return value;
        }
        let is_number = self.builder.compare(Condition::FEq, value, value);
        let other = self.builder.float(ty, 7.0);
        self.builder.select(is_number, value, other)
    }

    /// Makes `value` show in a word of the first buffer.
    fn mix(&mut self, value: Value, word: i64) {
        let ty = self.builder.ty(value).as_int();
        let mut bits = self.without_nan(value);
        if bits != value {
            bits = self.builder.convert(ConvertOp::Bitcast, bits, ty);
        }
        let (buffer, space) = self.arrays[0];
        let (access, address) =
            (Access::new(Cell::of(ty), space), self.builder.ptr_offset(buffer, 8 * word));
        let old = self.builder.load(access, address);
        let old = self.builder.binary_constant(BinaryOp::Mul, old, 31);
        let new = self.builder.binary(BinaryOp::Add, old, bits);
        self.builder.store(access, address, new);
    }

    /// Goes on in `block`, where only the first `kept` recent values are sure to dominate.
    fn enter(&mut self, block: Block, kept: usize) {
        self.builder.block = block;
        self.recent.truncate(if self.labels.is_empty() { kept } else { 0 });
    }

    fn place_label(&mut self) {
        self.builder.jump(self.labels[self.placed]);
        self.enter(self.labels[self.placed], 0);
        self.placed += 1;
    }

    fn has_fuel(&mut self) -> Value {
        let fuel = self.read(self.fuel, Type::I32);
        let less = self.builder.binary_constant(BinaryOp::Sub, fuel, 1);
        self.write(self.fuel, less);
        let zero = self.builder.int(Type::I32, 0);
        self.builder.compare(Condition::SLt, zero, fuel)
    }

    fn branch_away(&mut self, condition: Value, target: Block) {
        let next = self.builder.function.add_block();
        self.builder.branch(condition, target, next);
        self.builder.block = next;
    }

    fn statement(&mut self, depth: u32) {
        match self.rng.u8(..20) {
            0..3 if depth > 0 => self.choice(depth - 1),
            3..6 if depth > 0 => self.repetition(depth - 1),
            6 | 16 if self.has_sub_groups => self.leave(),
            17 | 18 if self.has_sub_groups => self.meet(),
            6 => {
                let (condition, target) = (self.condition(2), self.pick(&self.jumps.clone()));
                self.branch_away(condition, target);
            }
            7 if !self.labels.is_empty() => {
                let (wish, has_fuel) = (self.condition(1), self.has_fuel());
                let condition = self.builder.binary(BinaryOp::And, wish, has_fuel);
                let label = self.pick(&self.labels.clone());
                self.branch_away(condition, label);
            }
            8 if self.placed < self.labels.len() => self.place_label(),
            9..13 => {
                let ty = self.pick(&TYPES);
                let value = self.expression(ty, 2);
                let value = self.without_nan(value);
                let (access, address) = self.place(ty, true);
                self.builder.store(access, address, value);
            }
            13 => {
                let ty = self.pick(&TYPES);
                let (value, word) = (self.expression(ty, 3), self.rng.i64(0..8));
                self.mix(value, word);
            }
            14 if !self.helpers.is_empty() => {
                let writable = self.arrays[..self.arrays.len() - 1].to_vec();
                let mut arguments = vec![self.pick(&writable).0, self.pick(&writable).0];
                arguments.extend([Type::I32, Type::I64].map(|ty| self.expression(ty, 1)));
                let helper = self.pick(self.helpers);
                let result = self.builder.call(helper, arguments, &[Type::I32])[0];
                self.write(self.variables[0].0, result);
            }
            15 if self.rng.u8(..4) == 0 => {
                let ((buffer, space), operand) = (self.arrays[1], self.expression(Type::I32, 1));
                let op = Op::Atomic(AtomicOp::Add, Access::new(Cell::I32, space), buffer, operand);
                self.builder.push(op, Type::I32);
            }
            _ => {
                let (slot, ty) = self.pick(&self.variables.clone());
                let value = self.expression(ty, 3);
                self.write(slot, value);
            }
        }
    }

    /// A `break`, `continue` or `goto` out of some loops, which may first meet the sub-group.
    fn leave(&mut self) {
        let (condition, kept) = (self.condition(2), self.recent.len());
        let [from, rest] = [(); 2].map(|()| self.builder.function.add_block());
        self.builder.branch(condition, from, rest);
        self.builder.block = from;
        if self.rng.bool() {
            self.meet();
        }
        let target = self.pick(&self.jumps.clone());
        if self.rng.bool() {
            // Only the optimizer can tell that this always leaves.
            let (number, other) = (self.operand(Type::I32), self.operand(Type::I32));
            let other = self.pick(&[number, other]);
            let leaves = self.builder.compare(Condition::Eq, number, other);
            self.builder.branch(leaves, target, rest);
        } else {
            self.builder.jump(target);
            let innermost_next = self.jumps[1..].iter().step_by(2).next_back();
            self.escapes.extend(innermost_next.map(|&next| Escape { from, next }));
        }
        self.enter(rest, kept);
    }

    /// Makes it show which lanes are active here.
    fn meet(&mut self) {
        let (number, lane) = (self.operand(Type::I32), self.operand(Type::I32));
        let always = self.builder.int(Type::Bool, 1);
        let (op, operands) = match self.rng.u8(..5) {
            0 => (SubGroupOp::Shuffle, vec![number, lane]),
            1 => (SubGroupOp::reduce(BinaryOp::Add), vec![number]),
            2 => (SubGroupOp::Scan { op: BinaryOp::Xor, is_exclusive: true }, vec![number]),
            _ => (SubGroupOp::Ballot, vec![always]),
        };
        let result = self.builder.push(Op::SubGroup(op, operands), Type::I32);
        let word = self.rng.i64(0..8);
        self.mix(result, word);
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.usize(..4) {
            self.statement(depth);
        }
    }

    fn choice(&mut self, depth: u32) {
        let condition = self.condition(2);
        let [taken, other, join] = [(); 3].map(|()| self.builder.function.add_block());
        self.builder.function.blocks[taken].cold = self.rng.u8(..10) == 0;
        self.builder.branch(condition, taken, other);
        let kept = self.recent.len();
        let shared = self.rng.bool().then(|| self.rng.u64(..));
        for arm in [taken, other] {
            self.enter(arm, kept);
            match shared {
                Some(seed) => self.update(seed),
                None => self.statements(depth),
            }
            self.builder.jump(join);
        }
        self.enter(join, kept);
    }

    /// Changes a place that depends on `seed`, so that two arms can agree on it.
    fn update(&mut self, seed: u64) {
        let seed = if self.rng.u8(..4) == 0 { self.rng.u64(..) } else { seed };
        let own = std::mem::replace(self.rng, Rng::with_seed(seed));
        let (access, address) = self.place(Type::I32, true);
        *self.rng = own;
        let (old, change) = (self.builder.load(access, address), self.expression(Type::I32, 1));
        let new = self.builder.binary(BinaryOp::Add, old, change);
        self.builder.store(access, address, new);
    }

    fn repetition(&mut self, depth: u32) {
        use BinaryOp::{Add, Sub, UShr};
        use Condition::*;
        let [counter, bound] = self.loop_slots[depth as usize];
        let small = self.rng.i64(0..6);
        let [zero, small] = [0, small].map(|number| self.builder.int(Type::I32, number));
        let unknown = self.expression(Type::I32, 1);
        let shape = if self.labels.is_empty() { self.rng.u8(..8) } else { 7 };
        let (start, condition, limit, step, by) = match shape {
            0..3 => (zero, self.pick(&[SLt, ULt, SLe]), small, Add, self.rng.i64(1..3)),
            3 => (small, Ne, zero, self.pick(&[Sub, UShr]), 1),
            4 => (zero, SLt, self.builder.binary_constant(BinaryOp::And, unknown, 3), Add, 1),
            5 => {
                (unknown, self.pick(&[SLt, ULt]), self.builder.binary(Add, unknown, small), Add, 1)
            }
            _ => {
                let limit = self.expression(Type::I32, 1);
                let (step, by) = (self.pick(&[Add, Add, Sub, UShr]), self.pick(&INTEGERS));
                (unknown, self.pick(&[SLt, SLe, ULt, ULe, Ne]), limit, step, by)
            }
        };
        let is_bottom_tested = shape != 3 && shape != 5 && self.rng.u8(..4) == 0;
        let [test, body, next, after] = [(); 4].map(|()| self.builder.function.add_block());
        self.write(counter, start);
        self.write(bound, limit);
        self.builder.jump(if is_bottom_tested { body } else { test });
        let kept = self.recent.len();

        self.enter(test, kept);
        let mut sides = [counter, bound].map(|slot| self.read(slot, Type::I32));
        if shape > 5 && self.rng.bool() {
            sides.reverse();
        }
        let mut goes_on = self.builder.compare(condition, sides[0], sides[1]);
        if shape > 5 || self.rng.u8(..8) == 0 {
            let has_fuel = self.has_fuel();
            goes_on = self.builder.binary(BinaryOp::And, goes_on, has_fuel);
        }
        self.builder.branch(goes_on, body, after);

        self.enter(body, kept);
        self.jumps.extend([next, after]);
        self.counters.push(counter);
        self.statement(depth);
        self.statements(depth);
        self.counters.pop();
        self.jumps.truncate(self.jumps.len() - 2);
        self.builder.jump(next);

        self.enter(next, kept);
        if self.rng.bool() {
            let (follower, stride) = (self.variables[0].0, self.operand(Type::I32));
            let (old, op) = (self.read(follower, Type::I32), self.pick(&[Add, Sub]));
            let new = self.builder.binary(op, old, stride);
            self.write(follower, new);
        }
        let old = self.read(counter, Type::I32);
        let new = self.builder.binary_constant(step, old, by);
        self.write(counter, new);
        self.builder.jump(test);
        self.enter(after, kept);
    }

    fn place(&mut self, ty: Type, is_written: bool) -> (Access, Value) {
        let arrays = self.arrays[..self.arrays.len() - usize::from(is_written)].to_vec();
        let (array, space) = self.pick(&arrays);
        let narrow = [Cell::U8, Cell::S8, Cell::U16, Cell::S16];
        let is_narrow = ty == Type::I32 && self.rng.u8(..3) == 0;
        let access = Access::new(if is_narrow { self.pick(&narrow) } else { Cell::of(ty) }, space);
        let offset = self.pick(&[0, 0, 0, 4, 8, 8, 1, 2, 6]);
        let index = match self.counters.last() {
            Some(&counter) if self.rng.bool() => self.read(counter, Type::I32),
            _ if self.rng.u8(..if space == Space::Private { 12 } else { 3 }) == 0 => {
                self.expression(Type::I32, 1)
            }
            _ => return (access, self.builder.ptr_offset(array, offset)),
        };
        let index = self.builder.binary_constant(BinaryOp::And, index, 3);
        let index = self.builder.binary_constant(BinaryOp::Mul, index, self.rng.i64(1..3));
        let index = self.builder.binary_constant(BinaryOp::Add, index, self.rng.i64(0..4));
        let extend = self.pick(&[ConvertOp::SignExtend, ConvertOp::ZeroExtend]);
        let index = self.builder.convert(extend, index, Type::I64);
        let bytes = self.builder.binary_constant(BinaryOp::Mul, index, 4);
        let moved = self.builder.ptr_offset(array, offset);
        (access, self.builder.ptr_add(moved, bytes))
    }

    fn condition(&mut self, depth: u32) -> Value {
        match self.rng.u8(..9) {
            0 if depth > 0 => {
                let (a, b) = (self.condition(depth - 1), self.condition(depth - 1));
                let op = self.pick(&[BinaryOp::And, BinaryOp::Or, BinaryOp::Xor]);
                self.builder.binary(op, a, b)
            }
            1 if depth > 0 => {
                let inverse = self.condition(depth - 1);
                self.builder.unary(UnaryOp::Not, inverse)
            }
            2 if depth > 1 => self.short_circuit(depth - 1),
            _ => {
                let ty = self.pick(&TYPES);
                let (a, b) = (self.expression(ty, depth), self.expression(ty, 0));
                self.compare(a, b)
            }
        }
    }

    fn compare(&mut self, a: Value, b: Value) -> Value {
        let (integer, float) = Condition::ALL.split_at(6);
        let condition = self.pick(if self.builder.ty(a).is_float() { float } else { integer });
        let (a, b) = if self.rng.bool() { (a, b) } else { (b, a) };
        self.builder.compare(condition, a, b)
    }

    fn short_circuit(&mut self, depth: u32) -> Value {
        let first = self.condition(depth);
        let [rest, join] = [(); 2].map(|()| self.builder.function.add_block());
        let (head, kept, is_or) = (self.builder.block, self.recent.len(), self.rng.bool());
        let (taken, other) = if is_or { (join, rest) } else { (rest, join) };
        self.builder.branch(first, taken, other);
        self.builder.block = rest;
        let second = self.condition(depth.max(1));
        let (tail, known) = (self.builder.block, self.builder.int(Type::Bool, is_or.into()));
        self.builder.jump(join);
        self.enter(join, kept);
        self.builder.phi(Type::Bool, vec![(head, known), (tail, second)])
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Value {
        let Some(depth) = depth.checked_sub(1) else { return self.operand(ty) };
        let value = match self.rng.u8(..16) {
            0 => return self.operand(ty),
            1 => {
                let (access, address) = self.place(ty, false);
                self.builder.load(access, address)
            }
            2 => {
                let (a, b) = (self.expression(ty, depth), self.expression(ty, depth));
                let condition =
                    if self.rng.bool() { self.compare(a, b) } else { self.condition(depth) };
                self.builder.select(condition, a, b)
            }
            3..6 => self.conversion(ty, depth),
            6 => {
                let (integer, float) = UnaryOp::ALL[..13].split_at(6);
                let integer = if ty == Type::I32 { integer } else { &integer[..4] };
                let op = self.pick(if ty.is_float() { float } else { integer });
                let a = self.expression(ty, depth);
                self.builder.unary(op, a)
            }
            7 if ty.is_float() => {
                let [a, b, c] = [(); 3].map(|()| self.expression(ty, depth));
                self.builder.fma(a, b, c)
            }
            _ => {
                use BinaryOp::*;
                let (integer, float) = BinaryOp::ALL.split_at(20);
                let common = [Add, Add, Sub, Mul, And, Or, Xor, Shl, UShr, SShr];
                let integer = if self.rng.bool() { integer } else { &common };
                let op = self.pick(if ty.is_float() { float } else { integer });
                let (a, other_depth) = (self.expression(ty, depth), self.rng.u32(..=depth));
                let b = self.expression(ty, other_depth);
                self.builder.binary(op, a, b)
            }
        };
        self.recent.push(value);
        value
    }

    fn conversion(&mut self, to: Type, depth: u32) -> Value {
        use ConvertOp::*;
        use Type::*;
        let (op, from) = self.pick(match to {
            I32 => &[
                (Truncate, I64),
                (Truncate, I64),
                (ZeroExtend, Bool),
                (ZeroExtend, Bool),
                (SignExtend, Bool),
                (Bitcast, F32),
                (FloatToSigned, F32),
                (FloatToHalf, F32),
            ][..],
            I64 => &[(SignExtend, I32), (ZeroExtend, I32), (ZeroExtend, Bool), (Bitcast, F64)],
            F32 => &[
                (SignedToFloat, I64),
                (UnsignedToFloat, I32),
                (FloatResize, F64),
                (HalfToFloat, I32),
            ],
            _ => &[(FloatResize, F32), (FloatResize, F32), (UnsignedToFloat, I64), (Bitcast, I64)],
        });
        let a = if from == Bool { self.condition(depth) } else { self.expression(from, depth) };
        let a = if matches!(op, Bitcast | FloatToHalf) { self.without_nan(a) } else { a };
        self.builder.convert(op, a, to)
    }

    fn operand(&mut self, ty: Type) -> Value {
        let is_typed = |value: &Value| self.builder.ty(*value) == ty;
        let recent: Vec<Value> =
            self.recent.iter().rev().copied().filter(is_typed).take(4).collect();
        let variables: Vec<_> = self.variables.iter().copied().filter(|it| it.1 == ty).collect();
        match self.rng.u8(..8) {
            0..3 if !recent.is_empty() => self.pick(&recent),
            3 if ty == Type::I32 && !self.counters.is_empty() => {
                let counter = self.pick(&self.counters.clone());
                self.read(counter, ty)
            }
            0..5 if !variables.is_empty() => {
                let (slot, _) = self.pick(&variables);
                self.read(slot, ty)
            }
            _ if ty.is_float() => {
                let number = self.pick(&FLOATS);
                self.builder.float(ty, number)
            }
            _ => {
                let number = self.pick(&INTEGERS);
                self.builder.int(ty, number)
            }
        }
    }
}
