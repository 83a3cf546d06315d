//! Folds constants and branches, applies algebraic identities and numbers values, in one walk of
//! the dominator tree.
//!
//! Invariant: every rule keeps each result's bits, NaN payloads apart, and holds lane by lane, so
//! the pass also runs on vectorized functions. A rule builds its replacement with
//! [`Simplifier::emit`], which applies the rules again to a bounded depth.

mod address;
mod bits;
mod compare;
mod convert;
mod float;
mod integer;
mod numbering;
mod select;

use cranelift_entity::{EntityRef, SecondaryMap};

use self::numbering::Numbering;
use super::dead_code;
use crate::analysis::{Cfg, Dominators};
use crate::edit::{Forwarding, edit_phis, incoming, prune_phis};
use crate::{
    BinaryOp, Block, Condition, ConvertOp, Effect, Function, Module, Op, Position, Terminator,
    Type, UnaryOp, Value, eval,
};

/// How deeply the replacement of one instruction may itself be rewritten.
const MAX_DEPTH: u32 = 12;

/// Simplifies `function` and removes what that leaves dead. `module` supplies constant data.
pub(super) fn run(function: &mut Function, module: Option<&Module>) -> bool {
    let Sweep { changed, has_folded_branch } = sweep(function, module);
    // With fewer edges, more instructions dominate their repeats.
    if has_folded_branch {
        sweep(function, module);
    }
    changed
}

struct Sweep {
    changed: bool,
    has_folded_branch: bool,
}

fn sweep(function: &mut Function, module: Option<&Module>) -> Sweep {
    let mut cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let forwarding = Forwarding::with_room(function);
    let mut simplifier = Simplifier {
        numbering: Numbering::new(function),
        visits: vec![Visit::Pending; function.blocks.len()],
        function,
        module,
        dominators: &dominators,
        forwarding,
        outcomes: SecondaryMap::new(),
        block: Function::ENTRY,
        position: Position::default(),
        kept: Vec::new(),
        depth: 0,
        has_folded_branch: false,
    };
    for &block in dominators.preorder() {
        simplifier.visit_block(block, &cfg);
    }
    let Simplifier { mut forwarding, has_folded_branch, .. } = simplifier;
    if has_folded_branch {
        cfg = prune_phis(function);
    }
    finish_phis(function, &cfg, &mut forwarding);
    let changed = dead_code::sweep(function, &cfg) || has_folded_branch || forwarding.count() > 0;
    Sweep { changed, has_folded_branch }
}

/// Updates the values on back edges, and removes the phis that turn out to have one input.
fn finish_phis(function: &mut Function, cfg: &Cfg, forwarding: &mut Forwarding) {
    let before = forwarding.count();
    for &block in cfg.order().iter().rev() {
        edit_phis(function, block, |phi, incoming| {
            incoming.iter_mut().for_each(|edge| edge.1 = forwarding.resolve(edge.1));
            let mut inputs = incoming.iter().map(|edge| edge.1).filter(|&input| input != phi);
            if let Some(first) = inputs.next()
                && inputs.all(|input| input == first)
            {
                forwarding.replace(phi, first);
            }
        });
    }
    if forwarding.count() > before {
        forwarding.apply(function, cfg.order());
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Visit {
    Pending,
    Live,
    Dead,
}

struct Simplifier<'a> {
    function: &'a mut Function,
    module: Option<&'a Module>,
    dominators: &'a Dominators,
    numbering: Numbering,
    forwarding: Forwarding,
    /// What a `Bool` is known to be in the blocks that a block dominates.
    outcomes: SecondaryMap<Value, Option<(Block, bool)>>,
    visits: Vec<Visit>,
    block: Block,
    position: Position,
    /// The new contents of the block.
    kept: Vec<Value>,
    depth: u32,
    has_folded_branch: bool,
}

impl Simplifier<'_> {
    fn visit_block(&mut self, block: Block, cfg: &Cfg) {
        self.block = block;
        if let Some(parent) = self.dominators.parent(block) {
            let mut entries = cfg.predecessors(block).iter().filter(|&&source| {
                self.may_arrive_from(source) && !self.dominators.dominates(block, source)
            });
            let (first, second) = (entries.next(), entries.next());
            if first.is_none() || self.visits[parent.index()] == Visit::Dead {
                self.visits[block.index()] = Visit::Dead;
                return;
            }
            if (first, second) == (Some(&parent), None)
                && let Terminator::Branch(condition, taken, _) =
                    self.function.blocks[parent].terminator
            {
                self.learn(condition, taken == block, 3);
            }
        }
        let mut values = std::mem::take(&mut self.function.blocks[block].values);
        self.kept.reserve(values.len());
        for value in values.drain(..) {
            match self.visit(value) {
                Some(replacement) => self.forwarding.replace(value, replacement),
                None => self.kept.push(value),
            }
        }
        self.function.blocks[block].values = std::mem::replace(&mut self.kept, values);
        self.visit_terminator();
        self.visits[block.index()] = Visit::Live;
    }

    fn may_arrive_from(&self, source: Block) -> bool {
        match self.visits[source.index()] {
            Visit::Pending => true,
            Visit::Dead => false,
            Visit::Live => match self.function.blocks[source].terminator {
                Terminator::Jump(target) => target == self.block,
                _ => true,
            },
        }
    }

    /// Records that `condition` is `outcome` from this block on, and what follows from that.
    fn learn(&mut self, condition: Value, outcome: bool, depth: u32) {
        self.outcomes[condition] = Some((self.block, outcome));
        match (self.op(condition), outcome) {
            _ if depth == 0 => {}
            (&Op::Binary(BinaryOp::And, a, b), true) | (&Op::Binary(BinaryOp::Or, a, b), false) => {
                self.learn(a, outcome, depth - 1);
                self.learn(b, outcome, depth - 1);
            }
            (&Op::Unary(UnaryOp::Not, a), _) => self.learn(a, !outcome, depth - 1),
            _ => {}
        }
    }

    /// What to use for `operand` in this block.
    fn resolve(&mut self, operand: Value) -> Value {
        let value = self.forwarding.resolve(operand);
        match self.outcomes[value] {
            Some((from, outcome)) if self.dominators.dominates(from, self.block) => {
                self.truth(outcome)
            }
            _ => value,
        }
    }

    /// Updates an instruction in place, or gives its replacement.
    fn visit(&mut self, value: Value) -> Option<Value> {
        if matches!(self.op(value), Op::Phi(_)) {
            return self.only_input(value);
        }
        let data = &mut self.function.values[value];
        let (mut op, ty) = (std::mem::replace(&mut data.op, Op::Fence), data.ty);
        self.position = data.position;
        op.map_operands(|operand| self.resolve(operand));
        let replacement = self.rewrite(&mut op, ty);
        let is_numbered = replacement.is_none() && op.effect() == Effect::Pure;
        if is_numbered && !matches!(op, Op::Packet(..)) {
            self.function.values[value].lanes = self.function.widest_operand(&op);
        }
        self.function.values[value].op = op;
        if is_numbered { self.equal_to(value) } else { replacement }
    }

    fn equal_to(&mut self, value: Value) -> Option<Value> {
        self.numbering.find_or_add(self.function, self.dominators, value, self.block)
    }

    /// The one value that reaches `phi`, if that is clear before its back edges have been seen.
    fn only_input(&mut self, phi: Value) -> Option<Value> {
        let mut only = None;
        let mut is_visited = false;
        for &(source, input) in incoming(self.function, phi) {
            let input = self.forwarding.resolve(input);
            if input != phi && self.may_arrive_from(source) {
                if *only.get_or_insert(input) != input {
                    return None;
                }
                is_visited |= self.visits[source.index()] == Visit::Live;
            }
        }
        only.filter(|_| is_visited)
    }

    fn visit_terminator(&mut self) {
        let slot = &mut self.function.blocks[self.block].terminator;
        let mut terminator = std::mem::replace(slot, Terminator::Return(Vec::new()));
        terminator.map_operands(|operand| self.resolve(operand));
        if let Terminator::Branch(condition, taken, other) = terminator {
            match *self.op(condition) {
                Op::Const(bits) => {
                    terminator = Terminator::Jump(if bits != 0 { taken } else { other });
                    self.has_folded_branch = true;
                }
                Op::Unary(UnaryOp::Not, inverse) => {
                    terminator = Terminator::Branch(inverse, other, taken);
                }
                _ => {}
            }
        }
        self.function.blocks[self.block].terminator = terminator;
    }

    /// The simplest value for a pure operation, added to the block if need be.
    fn emit(&mut self, mut op: Op, ty: Type) -> Value {
        self.depth += 1;
        let rewritten = self.rewrite(&mut op, ty);
        self.depth -= 1;
        rewritten.unwrap_or_else(|| {
            let value = self.function.add_value(op, ty, self.position);
            self.equal_to(value).unwrap_or_else(|| {
                self.kept.push(value);
                value
            })
        })
    }

    /// Moves a constant to the right, and applies the first rule that fits.
    fn rewrite(&mut self, op: &mut Op, ty: Type) -> Option<Value> {
        if let Some((a, b)) = commuting_operands(op)
            && self.bits(*a).is_some()
        {
            std::mem::swap(a, b);
        }
        if let Some(bits) = evaluate(self.function, op, ty, |operand| self.bits(operand)) {
            return Some(self.constant(ty, bits));
        }
        if self.depth > MAX_DEPTH {
            return None;
        }
        let rewritten = match *op {
            Op::Unary(op, a) => self.rewrite_unary(op, a, ty),
            Op::Binary(op, a, b) if ty.is_float() => self.rewrite_float(op, a, b, ty),
            Op::Binary(op, a, b) => self.rewrite_integer(op, a, b, ty),
            Op::Compare(condition, a, b) => self.rewrite_compare(condition, a, b),
            Op::Convert(op, a) => self.rewrite_convert(op, a, ty),
            Op::Fma(a, b, c) => return self.rewrite_fma(a, b, c, ty),
            Op::Select(condition, a, b) => return self.rewrite_select(condition, a, b, ty),
            Op::PtrAdd(pointer, offset) => return self.rewrite_address(pointer, offset),
            Op::Load(access, address) => return self.load_constant(access, address),
            _ => return None,
        };
        rewritten.or_else(|| self.fold_into_choice(op, ty))
    }

    /// Whether it is known that arithmetic keeps subnormal numbers, as a copy does.
    fn keeps_subnormals(&self) -> bool {
        self.module.is_some_and(|module| !module.flushes_subnormals)
    }

    fn op(&self, value: Value) -> &Op {
        self.function.op(value)
    }

    fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    fn bits(&self, value: Value) -> Option<u64> {
        self.function.as_constant(value)
    }

    /// The operands of `value`, if it is the operation `wanted`.
    fn operands(&self, value: Value, wanted: BinaryOp) -> Option<(Value, Value)> {
        match *self.op(value) {
            Op::Binary(op, a, b) if op == wanted => Some((a, b)),
            _ => None,
        }
    }

    /// As [`Self::operands`], if the second is a constant.
    fn with_constant(&self, value: Value, wanted: BinaryOp) -> Option<(Value, u64)> {
        let (a, b) = self.operands(value, wanted)?;
        Some((a, self.bits(b)?))
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    fn truth(&mut self, truth: bool) -> Value {
        self.constant(Type::Bool, truth.into())
    }

    fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.emit(Op::Unary(op, a), self.ty(a))
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op, a, b), self.ty(a))
    }

    fn binary_constant(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.binary(op, a, b)
    }

    fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(condition, a, b), Type::Bool)
    }

    fn convert(&mut self, op: ConvertOp, a: Value, to: Type) -> Value {
        self.emit(Op::Convert(op, a), to)
    }

    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(Op::Select(condition, a, b), self.ty(a))
    }
}

/// The two operands of `op` whose order makes no difference.
fn commuting_operands(op: &mut Op) -> Option<(&mut Value, &mut Value)> {
    use BinaryOp::*;
    match op {
        Op::Binary(Add | Mul | SMulHigh | UMulHigh | And | Or | Xor | FAdd | FMul, a, b)
        | Op::Binary(SMin | SMax | UMin | UMax, a, b)
        | Op::Compare(Condition::Eq | Condition::Ne | Condition::FEq | Condition::FNe, a, b)
        | Op::Fma(a, b, _) => Some((a, b)),
        _ => None,
    }
}

/// The result of an arithmetic operation, if `bits` knows its operands. What takes or gives a
/// subnormal number is left to the launch, which may flush it.
pub(super) fn evaluate(
    function: &Function,
    op: &Op,
    ty: Type,
    bits: impl Fn(Value) -> Option<u64>,
) -> Option<u64> {
    let is_copy = matches!(
        op,
        Op::Select(..)
            | Op::Convert(ConvertOp::Bitcast, _)
            | Op::Unary(UnaryOp::FNeg | UnaryOp::FAbs, _)
    );
    let bits = |value| bits(value).filter(|&it| is_copy || !may_be_flushed(function.ty(value), it));
    let result = match *op {
        Op::Unary(op, a) => eval::unary(op, ty, bits(a)?),
        Op::Binary(op, a, b) => eval::binary(op, ty, bits(a)?, bits(b)?),
        Op::Compare(condition, a, b) => {
            eval::compare(condition, function.ty(a), bits(a)?, bits(b)?).into()
        }
        Op::Convert(op, a) => eval::convert(op, function.ty(a), ty, bits(a)?),
        Op::Fma(a, b, c) => eval::fma(ty, bits(a)?, bits(b)?, bits(c)?),
        Op::Select(condition, a, b) => bits(if bits(condition)? != 0 { a } else { b })?,
        _ => return None,
    };
    (is_copy || !may_be_flushed(ty, result)).then_some(result)
}

/// Whether a float is subnormal, or the least normal number, which a tiny result may round up to.
fn may_be_flushed(ty: Type, bits: u64) -> bool {
    let least_normal = if ty == Type::F32 { 1 << 23 } else { 1 << 52 };
    ty.is_float() && (1..=least_normal).contains(&(bits & ty.mask() >> 1))
}
