//! Flattens a function, when it is first called, into steps over densely numbered registers.

use std::cell::{Cell, OnceCell};

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::{Counts, Origin, Profile, Word};
use crate::analysis::{CallGraph, Cfg, Does, Dominators, Loops};
use crate::turns::{Place, cycle_ends};
use crate::{
    Access, AtomicOp, BinaryOp, Block, Condition, ConvertOp, Function, FunctionId, HostCallData,
    Module, Op, Position, SubGroupOp, Terminator, Type, UnaryOp, Value,
};

/// An index into a frame.
pub(super) type Register = usize;

pub(super) struct Program<'m> {
    pub module: &'m Module,
    functions: Vec<OnceCell<Code<'m>>>,
    /// Empty unless the module has a sub-group operation.
    calls: CallGraph,
    is_counted: bool,
}

pub(super) struct Code<'m> {
    pub function: &'m Function,
    pub steps: Vec<Step<'m>>,
    /// A new frame, with the constants in place.
    pub frame: Vec<Word>,
    /// The other leaves, which each call has to fill in.
    pub leaves: Vec<(Register, &'m Op)>,
}

pub(super) struct Step<'m> {
    pub action: Action<'m>,
    /// Where the result goes; for a call, the first result.
    pub target: Register,
    pub position: Position,
    pub place: Place,
    pub counts: Cell<Counts>,
}

/// An [`Op`] or a [`Terminator`]. Each type is that of the operands.
pub(super) enum Action<'m> {
    Unary(UnaryOp, Type, Register),
    Binary(BinaryOp, Type, Register, Register),
    Compare(Condition, Type, Register, Register),
    Convert(ConvertOp, Type, Type, Register),
    Fma(Type, Register, Register, Register),
    Select(Register, Register, Register),
    PtrAdd(Register, Register),
    Load(Access, Register),
    Store(Access, Register, Register),
    Atomic(AtomicOp, Access, Register, Register),
    CompareExchange(Access, Register, Register, Register),
    Fence,
    Barrier,
    /// The type is that of the result.
    SubGroup(SubGroupOp, Type, Box<[Register]>),
    Call(FunctionId, Box<[Register]>),
    Host(&'m HostCallData, Box<[Register]>),
    Jump(Edge),
    Branch(Register, Box<[Edge; 2]>),
    Return(Box<[Register]>),
}

pub(super) struct Edge {
    /// The index of the next step.
    pub step: usize,
    /// Each phi's register and its source. They are copied all at once.
    pub moves: Box<[(Register, Register)]>,
    /// Where the sub-group meets first, if the edge leads backward.
    pub cycle_end: Option<Place>,
}

impl<'m> Program<'m> {
    pub fn new(module: &'m Module, is_counted: bool) -> Self {
        let functions = module.functions.keys().map(|_| OnceCell::new()).collect();
        let is_needed = module.functions.values().any(Function::has_sub_group_operation);
        let calls = CallGraph::new(module, module.functions.keys().filter(|_| is_needed));
        Self { module, functions, calls, is_counted }
    }

    pub fn is_counted(&self) -> bool {
        self.is_counted
    }

    pub fn code(&self, id: FunctionId) -> &Code<'m> {
        self.functions[id.index()].get_or_init(|| flatten(self, &self.module.functions[id]))
    }

    pub fn add_counts(&self, profile: &mut Profile) {
        for step in self.functions.iter().filter_map(OnceCell::get).flat_map(|code| &code.steps) {
            let counts = step.counts.get();
            if counts.operations > 0 {
                *profile.entry(Position { column: 0, ..step.position.in_source() }).or_default() +=
                    counts;
            }
        }
    }
}

/// Blocks lie in the order of their places, so each cycle has an edge that leads backward.
fn flatten<'m>(program: &Program<'m>, function: &'m Function) -> Code<'m> {
    let (module, cfg) = (program.module, Cfg::new(function));
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let is_convergent = |value| program.calls.does(function.op(value)).contains(Does::CONVERGENT);
    let ends = cycle_ends(function, &loops, is_convergent);
    let ends = FxHashMap::from_iter(ends);
    let code = Code { function, steps: Vec::new(), frame: Vec::new(), leaves: Vec::new() };
    let mut flattener = Flattener { module, code, registers: SecondaryMap::new() };
    let mut starts = SecondaryMap::<Block, usize>::new();
    let mut moves = FxHashMap::<(Block, Block), Vec<_>>::default();
    let mut next_start = 0;
    for &block in loops.order() {
        starts[block] = next_start;
        next_start += 1;
        for &value in &function.blocks[block].values {
            match function.op(value) {
                Op::Phi(incoming) => {
                    for &(from, source) in incoming {
                        let copy = (flattener.register(value), flattener.register(source));
                        moves.entry((from, block)).or_default().push(copy);
                    }
                }
                Op::Result(..) => {}
                _ => next_start += 1,
            }
        }
    }
    for &block in loops.order() {
        let data = &function.blocks[block];
        for &value in &data.values {
            if let Some(action) = flattener.action(value) {
                let target = flattener.register(value);
                flattener.push(action, target, function.values[value].position, loops.place(block));
            }
        }
        let mut edge = |to| Edge {
            step: starts[to],
            moves: moves.remove(&(block, to)).unwrap_or_default().into(),
            cycle_end: ends.get(&to).copied(),
        };
        let action = match data.terminator {
            Terminator::Jump(to) => Action::Jump(edge(to)),
            Terminator::Branch(condition, taken, other) => {
                Action::Branch(flattener.register(condition), Box::new([edge(other), edge(taken)]))
            }
            Terminator::Return(ref results) => Action::Return(flattener.all(results)),
        };
        flattener.push(action, 0, data.position, loops.place(block));
    }
    flattener.code
}

struct Flattener<'m> {
    module: &'m Module,
    code: Code<'m>,
    registers: SecondaryMap<Value, Option<Register>>,
}

impl<'m> Flattener<'m> {
    fn push(&mut self, action: Action<'m>, target: Register, position: Position, block: usize) {
        let place = (block, self.code.steps.len());
        self.code.steps.push(Step { action, target, position, place, counts: Cell::default() });
    }

    fn register(&mut self, value: Value) -> Register {
        if let Some(register) = self.registers[value] {
            return register;
        }
        let data = &self.code.function.values[value];
        let register = self.code.frame.len();
        let (mut word, mut count) = (Word::plain(0), 1);
        match data.op {
            Op::Result(call, index) => return self.register(call) + index as usize,
            Op::Call(callee, _) => count = self.module.functions[callee].results.len().max(1),
            Op::Const(0) if data.ty == Type::Ptr => word.origin = Origin::Null,
            Op::Const(bits) => word.bits = bits,
            ref op if op.is_leaf() => self.code.leaves.push((register, op)),
            _ => {}
        }
        self.code.frame.resize(register + count, word);
        self.registers[value] = Some(register);
        register
    }

    fn all(&mut self, values: &[Value]) -> Box<[Register]> {
        values.iter().map(|&value| self.register(value)).collect()
    }

    fn action(&mut self, value: Value) -> Option<Action<'m>> {
        let (module, function) = (self.module, self.code.function);
        let ty = function.ty(value);
        let mut at = |value| self.register(value);
        Some(match *function.op(value) {
            Op::Unary(op, a) => Action::Unary(op, ty, at(a)),
            Op::Binary(op, a, b) => Action::Binary(op, ty, at(a), at(b)),
            Op::Compare(op, a, b) => Action::Compare(op, function.ty(a), at(a), at(b)),
            Op::Convert(op, a) => Action::Convert(op, function.ty(a), ty, at(a)),
            Op::Fma(a, b, c) => Action::Fma(ty, at(a), at(b), at(c)),
            Op::Select(condition, a, b) => Action::Select(at(condition), at(a), at(b)),
            Op::PtrAdd(pointer, bytes) => Action::PtrAdd(at(pointer), at(bytes)),
            Op::Load(access, address) => Action::Load(access, at(address)),
            Op::Store(access, address, new) => Action::Store(access, at(address), at(new)),
            Op::Atomic(op, access, address, b) => Action::Atomic(op, access, at(address), at(b)),
            Op::CompareExchange(access, address, expected, new) => {
                Action::CompareExchange(access, at(address), at(expected), at(new))
            }
            Op::Fence => Action::Fence,
            Op::Barrier => Action::Barrier,
            Op::SubGroup(op, ref operands) => Action::SubGroup(op, ty, self.all(operands)),
            Op::Call(callee, ref arguments) => Action::Call(callee, self.all(arguments)),
            Op::Host(call, ref arguments) => {
                Action::Host(&module.host_calls[call], self.all(arguments))
            }
            Op::Phi(_) | Op::Result(..) => return None,
            ref op @ (Op::Const(_)
            | Op::Param(_)
            | Op::Slot(_)
            | Op::Global(_)
            | Op::Query(_)
            | Op::Packet(..)) => unreachable!("a valid scalar block cannot hold {op:?}"),
        })
    }
}
