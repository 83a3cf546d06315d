//! Lowers truth values, and the operators that may skip an operand.

use cranecl_ir::{BinaryOp as Instruction, Block, Element, Type, UnaryOp, Value};
use smallvec::smallvec;

use super::{Lowerer, Words};
use crate::arithmetic::Machine;
use crate::ast::BinaryOp;
use crate::program::{NodeId, NodeKind};
use crate::stack::with_stack;
use crate::types::TypeId;
use crate::wide::WideMachine;

/// How many nodes an operand may have and still be evaluated where C would skip it.
const MAX_SPECULATED_NODES: u32 = 24;

impl Lowerer<'_, '_, '_> {
    /// Whether a scalar is not zero, as a `Bool`.
    pub(super) fn truth(&mut self, id: NodeId) -> Value {
        self.truths(id)[0]
    }

    /// Whether each component is not zero.
    pub(super) fn truths(&mut self, id: NodeId) -> Words {
        let program = self.program;
        let node = &program.nodes[id];
        with_stack(|| match node.kind {
            NodeKind::Compare(_, left, right) if program.types.is_wide(program.ty(left)) => {
                let (left, right) = self.operands(left, right);
                self.wide_operation(program, id, &left, &right)
            }
            NodeKind::Compare(op, left, right) => {
                let element = program.element(program.ty(left));
                let (left, right) = self.operands(left, right);
                left.into_iter().zip(right).map(|(a, b)| self.relate(op, element, a, b)).collect()
            }
            NodeKind::Not(operand) => {
                self.truths(operand).into_iter().map(|a| self.unary(UnaryOp::Not, a)).collect()
            }
            NodeKind::Convert(operand) if node.ty.id == TypeId::BOOL => self.truths(operand),
            NodeKind::Logical(op, left, right)
                if program.types.is_vector(node.ty.id) || self.is_cheap(right) =>
            {
                let op = if op == BinaryOp::LogicalOr { Instruction::Or } else { Instruction::And };
                let (left, right) = (self.truths(left), self.truths(right));
                left.into_iter().zip(right).map(|(a, b)| self.binary(op, a, b)).collect()
            }
            NodeKind::Logical(op, left, right) => {
                let [rest, settled, join] = [(); 3].map(|()| self.add_block());
                let is_or = op == BinaryOp::LogicalOr;
                let (if_true, if_false) = if is_or { (settled, rest) } else { (rest, settled) };
                self.branch_on(left, if_true, if_false);
                self.enter(rest);
                let truths = self.truths(right);
                let evaluated = self.arrive(join, truths);
                self.enter(settled);
                let truth = self.constant(Type::Bool, is_or.into());
                let skipped = self.arrive(join, smallvec![truth]);
                self.merge(join, [evaluated, skipped])
            }
            _ => {
                let (element, mut words) = (program.element(node.ty.id), self.words(id));
                if program.types.is_wide(node.ty.id) {
                    words = smallvec![self.binary(Instruction::Or, words[0], words[1])];
                }
                let test = |word| {
                    let zero = self.constant(self.builder.ty(word), 0);
                    self.relate(BinaryOp::Ne, element, word, zero)
                };
                words.into_iter().map(test).collect()
            }
        })
    }

    /// Ends the block with a branch on a scalar.
    pub(super) fn branch_on(&mut self, id: NodeId, if_true: Block, if_false: Block) {
        with_stack(|| match self.program.nodes[id].kind {
            NodeKind::Not(operand) => self.branch_on(operand, if_false, if_true),
            NodeKind::Logical(op, left, right) if !self.is_cheap(right) => {
                let rest = self.add_block();
                match op {
                    BinaryOp::LogicalOr => self.branch_on(left, if_true, rest),
                    _ => self.branch_on(left, rest, if_false),
                }
                self.enter(rest);
                self.branch_on(right, if_true, if_false);
            }
            _ => {
                let truth = self.truth(id);
                self.branch(truth, if_true, if_false);
            }
        });
    }

    pub(super) fn conditional(&mut self, condition: NodeId, a: NodeId, b: NodeId) -> Words {
        if self.is_cheap(a) && self.is_cheap(b) {
            let (truth, (a, b)) = (self.truth(condition), self.operands(a, b));
            return a.into_iter().zip(b).map(|(a, b)| self.select(truth, a, b)).collect();
        }
        let [first, second, join] = [(); 3].map(|()| self.add_block());
        self.branch_on(condition, first, second);
        let ways = [(first, a), (second, b)].map(|(block, value)| {
            self.enter(block);
            let words = self.words(value);
            self.arrive(join, words)
        });
        self.merge(join, ways)
    }

    /// Whether an expression is small, reads no memory and has no effect.
    fn is_cheap(&self, id: NodeId) -> bool {
        self.spend(id, &mut { MAX_SPECULATED_NODES })
    }

    fn spend(&self, id: NodeId, budget: &mut u32) -> bool {
        let Some(rest) = budget.checked_sub(1) else { return false };
        *budget = rest;
        let program = self.program;
        let node = &program.nodes[id];
        match node.kind {
            NodeKind::Constant(_) | NodeKind::WideConstant(_) => true,
            NodeKind::Variable(variable) => self.is_in_registers(variable),
            NodeKind::Binary { op: BinaryOp::Div | BinaryOp::Rem, left, right, .. } => {
                let is_by_constant = matches!(program.nodes[right].kind, NodeKind::Constant(_));
                let is_int = matches!(program.element(node.ty.id), Element::Int | Element::Uint);
                is_by_constant && is_int && self.spend(left, budget)
            }
            NodeKind::Load(a)
            | NodeKind::Swizzle(a, _)
            | NodeKind::Convert(a)
            | NodeKind::Reinterpret(a)
            | NodeKind::Splat(a)
            | NodeKind::Negate(a)
            | NodeKind::Complement(a)
            | NodeKind::Not(a) => self.spend(a, budget),
            NodeKind::Binary { left: a, right: b, .. }
            | NodeKind::Compare(_, a, b)
            | NodeKind::Logical(_, a, b)
            | NodeKind::Offset(a, b, _) => self.spend(a, budget) && self.spend(b, budget),
            NodeKind::Conditional(a, b, c) => [a, b, c].iter().all(|&it| self.spend(it, budget)),
            NodeKind::Vector(parts) => program.list(parts).iter().all(|&it| self.spend(it, budget)),
            _ => false,
        }
    }
}
