//! Counts a loop's trips by running the few instructions that decide its exit.
//!
//! So any counter works, be it added to, shifted or divided. A counter may also run at a constant
//! distance from an unknown base, as in `for (i = x - 1; i <= x + 1; i++)`, if it cannot wrap.

use crate::analysis::{Graph, Interval, Loop};
use crate::edit::incoming_from;
use crate::passes::simplify::evaluate;
use crate::{BinaryOp, Block, Condition, Effect, Function, Op, Terminator, Type, Value, eval};

/// The most values that an exit may depend on.
const MAX_SLICE: usize = 24;

/// An exit that is sure to be taken, if no other is taken first.
pub(super) struct CountedExit {
    pub block: Block,
    /// The successors inside and outside the loop.
    pub stay: Block,
    pub leave: Block,
    /// How often the loop goes round before then.
    pub trips: usize,
    /// Whether this exit is never taken earlier.
    pub is_exact: bool,
    /// How many instructions of each trip become constants.
    pub control_size: usize,
}

/// `base + bits`, or just `bits`.
#[derive(Clone, Copy)]
struct Term {
    base: Option<Value>,
    bits: u64,
}

pub(super) struct Counter<'a> {
    pub function: &'a Function,
    pub graph: &'a Graph,
    pub id: Loop,
    /// The interval of an invariant integer in the preheader.
    pub interval_of: &'a dyn Fn(Value) -> Interval,
}

impl Counter<'_> {
    /// Tries the header and the latch, which every trip passes.
    pub fn count(&self, max_trips: usize) -> Option<CountedExit> {
        let (header, latch) = (self.graph.loops.header(self.id), self.graph.latch(self.id));
        let is_own_latch = latch != header && self.graph.loops.innermost(latch) == Some(self.id);
        (self.count_at(header, max_trips))
            .or_else(|| self.count_at(is_own_latch.then_some(latch)?, max_trips))
    }

    fn count_at(&self, block: Block, max_trips: usize) -> Option<CountedExit> {
        let Terminator::Branch(condition, taken, other) = self.function.blocks[block].terminator
        else {
            return None;
        };
        let stays_if = self.graph.loops.contains(self.id, taken);
        let (stay, leave) = if stays_if { (taken, other) } else { (other, taken) };
        if self.graph.loops.contains(self.id, leave) {
            return None;
        }
        // Either half of `i < 4 && x` is enough to leave.
        let junction = if stays_if { BinaryOp::And } else { BinaryOp::Or };
        let tests = match *self.function.op(condition) {
            Op::Binary(op, a, b) if op == junction => &[condition, a, b][..],
            _ => &[condition][..],
        };
        tests.iter().find_map(|&test| {
            let (trips, control_size) = self.simulate(test, stays_if, max_trips)?;
            let is_exact = test == condition;
            Some(CountedExit { block, stay, leave, trips, is_exact, control_size })
        })
    }

    fn simulate(&self, test: Value, stays_if: bool, max_trips: usize) -> Option<(usize, usize)> {
        let (slice, phis) = self.slice(test)?;
        let (preheader, latch) = (self.graph.preheader(self.id), self.graph.latch(self.id));
        let input = |phi, source| incoming_from(self.function, phi, source);
        let mut known: Vec<(Value, Term)> =
            phis.iter().map(|&phi| (phi, self.invariant(input(phi, preheader)))).collect();
        for trips in 0..=max_trips {
            for &value in &slice {
                known.push((value, self.step(value, |operand| self.look_up(&known, operand))?));
            }
            let Term { base: None, bits } = self.look_up(&known, test) else { return None };
            if (bits != 0) != stays_if {
                return Some((trips, slice.len() + phis.len()));
            }
            known =
                phis.iter().map(|&phi| (phi, self.look_up(&known, input(phi, latch)))).collect();
        }
        None
    }

    /// The arithmetic that `test` depends on, operands first, and the header's phis among its inputs.
    fn slice(&self, test: Value) -> Option<(Vec<Value>, Vec<Value>)> {
        let header = self.graph.loops.header(self.id);
        let (mut slice, mut phis) = (Vec::new(), Vec::new());
        let mut roots = vec![test];
        // Each value is pushed once to visit its operands, and again to be listed.
        let mut stack: Vec<(Value, bool)> = Vec::new();
        while let Some((value, is_ready)) = stack.pop().or_else(|| Some((roots.pop()?, false))) {
            if self.graph.is_invariant(self.id, value)
                || slice.iter().chain(&phis).any(|&it| it == value)
            {
                continue;
            }
            match self.function.op(value) {
                _ if slice.len() + phis.len() + stack.len() > MAX_SLICE => return None,
                Op::Phi(_) if self.graph.definitions.block(value) == Some(header) => {
                    phis.push(value);
                    roots.push(incoming_from(self.function, value, self.graph.latch(self.id)));
                }
                op if op.effect() != Effect::Pure => return None,
                _ if is_ready => slice.push(value),
                op => {
                    stack.push((value, true));
                    op.for_each_operand(|operand| stack.push((operand, false)));
                }
            }
        }
        Some((slice, phis))
    }

    fn look_up(&self, known: &[(Value, Term)], value: Value) -> Term {
        known.iter().find(|it| it.0 == value).map_or_else(|| self.invariant(value), |it| it.1)
    }

    fn invariant(&self, value: Value) -> Term {
        match *self.function.op(value) {
            Op::Const(bits) => Term { base: None, bits },
            Op::Binary(BinaryOp::Add, base, offset) | Op::PtrAdd(base, offset)
                if let Some(bits) = self.function.as_constant(offset) =>
            {
                Term { base: Some(base), bits }
            }
            _ => Term { base: Some(value), bits: 0 },
        }
    }

    fn step(&self, value: Value, term: impl Fn(Value) -> Term) -> Option<Term> {
        let (op, ty) = (self.function.op(value), self.function.ty(value));
        let bits = match *op {
            Op::Binary(BinaryOp::Add, a, b) | Op::PtrAdd(a, b) if term(b).base.is_none() => {
                let bits = term(a).bits.wrapping_add(term(b).bits) & ty.mask();
                return Some(Term { bits, ..term(a) });
            }
            Op::Compare(condition, a, b) if term(a).base.is_some() => {
                self.compare(condition, term(a), term(b))?.into()
            }
            _ => evaluate(self.function, op, ty, |operand| {
                Some(term(operand)).filter(|term| term.base.is_none()).map(|term| term.bits)
            })?,
        };
        Some(Term { base: None, bits })
    }

    fn compare(&self, condition: Condition, a: Term, b: Term) -> Option<bool> {
        let base = a.base.filter(|_| a.base == b.base)?;
        let ty = self.function.ty(base);
        let never_wraps = |term: Term| match ty {
            // No object lies at the very end of the address space.
            Type::Ptr => {
                matches!(self.function.op(base), Op::Slot(_) | Op::Global(_))
                    && term.bits <= u32::MAX.into()
            }
            _ => {
                let offset = Interval::exactly(ty.signed(term.bits));
                Interval::without_wrap(BinaryOp::Add, ty, (self.interval_of)(base), offset)
                    .is_some_and(|sum| sum.is_non_negative() || condition == condition.as_signed())
            }
        };
        let is_decided = matches!(condition, Condition::Eq | Condition::Ne)
            || (!ty.is_float() && never_wraps(a) && never_wraps(b));
        is_decided.then(|| eval::compare(condition.as_signed(), ty, a.bits, b.bits))
    }
}
