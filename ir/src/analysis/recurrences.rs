//! Classifies the values that one iteration of a loop hands to the next.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Graph, Loop};
use crate::edit::incoming_from;
use crate::{BinaryOp, Function, Op, Value};

/// Answers questions about the phis in the header of one loop, which has one latch.
pub struct Recurrences<'a> {
    function: &'a Function,
    graph: &'a Graph,
    id: Loop,
    users: FxHashMap<Value, SmallVec<[Value; 2]>>,
    conditions: FxHashSet<Value>,
}

/// A phi that only gathers values with one associative operation.
pub struct Reduction {
    /// The operation. Subtraction and multiply-add count as addition.
    pub op: BinaryOp,
    /// The phi, and all that the loop computes from it.
    pub members: FxHashSet<Value>,
}

impl<'a> Recurrences<'a> {
    /// Looks at one loop.
    pub fn new(function: &'a Function, graph: &'a Graph, id: Loop) -> Self {
        let (mut users, mut conditions) =
            (FxHashMap::<_, SmallVec<_>>::default(), FxHashSet::default());
        for data in graph.loops.blocks(id).iter().map(|&block| &function.blocks[block]) {
            for &value in &data.values {
                function.op(value).for_each_operand(|it| users.entry(it).or_default().push(value));
            }
            conditions.extend(data.terminator.operands());
        }
        Self { function, graph, id, users, conditions }
    }

    /// What `phi`, of the loop's header, is in the next iteration.
    pub fn next(&self, phi: Value) -> Value {
        incoming_from(self.function, phi, self.graph.latch(self.id))
    }

    /// The reduction that `phi` is, if nothing in the loop looks at the running result.
    pub fn reduction(&self, phi: Value) -> Option<Reduction> {
        use BinaryOp::*;
        let (function, header) = (self.function, self.graph.loops.header(self.id));
        let (mut members, mut pending) = (FxHashSet::from_iter([phi]), vec![phi]);
        while let Some(value) = pending.pop() {
            for &user in self.users.get(&value).into_iter().flatten().filter(|&&user| user != phi) {
                match function.op(user) {
                    Op::Phi(_) if self.graph.definitions.block(user) == Some(header) => {
                        return None;
                    }
                    Op::Phi(_) | Op::Select(..) | Op::Binary(..) | Op::Fma(..) => {}
                    _ => return None,
                }
                pending.extend(members.insert(user).then_some(user));
            }
        }
        let (is_member, mut found) = (|value: Value| members.contains(&value), None);
        for &member in members.iter().filter(|&&member| member != phi) {
            let op = match *function.op(member) {
                Op::Phi(ref edges) if edges.iter().all(|edge| is_member(edge.1)) => continue,
                Op::Select(test, a, b) if !is_member(test) && is_member(a) && is_member(b) => {
                    continue;
                }
                Op::Fma(a, b, _) if !is_member(a) && !is_member(b) => FAdd,
                Op::Binary(Sub, _, b) if !is_member(b) => Add,
                Op::Binary(FSub, _, b) if !is_member(b) => FAdd,
                Op::Binary(
                    op @ (Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd),
                    a,
                    b,
                ) if is_member(a) != is_member(b) => op,
                _ => return None,
            };
            (*found.get_or_insert(op) == op).then_some(())?;
        }
        let is_hidden = is_member(self.next(phi)) && members.is_disjoint(&self.conditions);
        found.filter(|_| is_hidden).map(|op| Reduction { op, members })
    }

    /// Whether an iteration can leave `phi` unchanged: its next value is a choice that includes
    /// `phi` itself, as for a running maximum.
    pub fn may_stay(&self, phi: Value) -> bool {
        use BinaryOp::*;
        let (mut pending, mut steps) = (vec![self.next(phi)], 0..32);
        while let Some((value, _)) = pending.pop().zip(steps.next()) {
            match *self.function.op(value) {
                _ if value == phi => return true,
                _ if self.graph.is_invariant(self.id, value) => {}
                Op::Select(_, a, b) | Op::Binary(FMin | FMax | SMin | SMax | UMin | UMax, a, b) => {
                    pending.extend([a, b])
                }
                Op::Phi(ref edges)
                    if self.graph.definitions.block(value)
                        != Some(self.graph.loops.header(self.id)) =>
                {
                    pending.extend(edges.iter().map(|edge| edge.1))
                }
                _ => {}
            }
        }
        false
    }
}

/// The trips of a loop, if it compares a counter with a constant. It is only a guess.
pub fn likely_trips(function: &Function, graph: &Graph, id: Loop) -> Option<f64> {
    let counted = |&phi: &Value| {
        let &[(_, first), (_, next)] = crate::edit::incoming(function, phi) else { return None };
        let Op::Binary(BinaryOp::Add, _, step) = *function.op(next) else { return None };
        let tests = graph.loops.blocks(id).iter().take(4);
        let mut tests = tests.flat_map(|&block| function.blocks[block].terminator.operands());
        let counts = |value: Value| match *function.op(value) {
            Op::Binary(BinaryOp::Add, from, by) => from == phi && function.op(by).is_leaf(),
            _ => value == phi,
        };
        let end = tests.find_map(|&test| match *function.op(test) {
            Op::Compare(_, a, b) if counts(a) => function.as_signed(b),
            Op::Compare(_, a, b) if counts(b) => function.as_signed(a),
            _ => None,
        })?;
        let distance = end as f64 - function.as_signed(first).unwrap_or(0) as f64;
        Some(distance / function.as_signed(step)? as f64).filter(|trips| (1.0..1e9).contains(trips))
    };
    function.phis(graph.loops.header(id)).iter().find_map(counted)
}
