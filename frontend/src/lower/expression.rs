//! Lowers expressions for their values.

use cranecl_ir::{BinaryOp as Instruction, ConvertOp, Element, Space, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::memory::{Address, Place};
use super::variables::Home;
use super::{Lowerer, Words};
use crate::arithmetic::Machine;
use crate::ast::BinaryOp;
use crate::program::{NodeId, NodeKind};
use crate::stack::with_stack;
use crate::types::{Kind, TypeId};
use crate::wide::WideMachine;

impl Lowerer<'_, '_, '_> {
    /// The types of the components of a value; none for `void` or an aggregate.
    pub(super) fn word_types(&self, ty: TypeId) -> SmallVec<[Type; 16]> {
        super::call::word_types(&self.program.types, ty)
    }

    /// Evaluates anything for its effects.
    pub(super) fn discard(&mut self, id: NodeId) {
        if self.program.is_place(id) {
            self.place(id);
        } else if self.program.types.is_aggregate(self.program.ty(id)) {
            self.address(id);
        } else {
            self.words(id);
        }
    }

    pub(super) fn scalar(&mut self, id: NodeId) -> Value {
        self.words(id)[0]
    }

    /// Evaluates a value that is no aggregate.
    pub(super) fn words(&mut self, id: NodeId) -> Words {
        let node = &self.program.nodes[id];
        match node.kind {
            NodeKind::Constant(bits) => {
                let (cell, count) = self.cells(node.ty.id);
                [bits, 0][..count.into()].iter().map(|&it| self.constant(cell.ty(), it)).collect()
            }
            _ => with_stack(|| self.operation(id)),
        }
    }

    fn operation(&mut self, id: NodeId) -> Words {
        let program = self.program;
        let node = &program.nodes[id];
        let (ty, element) = (node.ty.id, program.element(node.ty.id));
        match node.kind {
            NodeKind::Zero => self.zeros(ty),
            NodeKind::WideConstant(words) => {
                words.iter().map(|&it| self.constant(Type::I64, it)).collect()
            }
            NodeKind::Stop(stop) => self.stop(stop, node.span),
            NodeKind::Convert(a) | NodeKind::Negate(a)
                if ![TypeId::VOID, TypeId::BOOL].contains(&ty)
                    && (program.types.is_wide(ty) || program.types.is_wide(program.ty(a))) =>
            {
                let words = self.words(a);
                self.wide_operation(program, id, &words, &[])
            }
            NodeKind::Binary { left, right, .. } if program.types.is_wide(ty) => {
                let (left, right) = self.operands(left, right);
                self.wide_operation(program, id, &left, &right)
            }
            NodeKind::Load(place) => {
                let at = self.place(place);
                self.load(place, at)
            }
            NodeKind::Field(..) | NodeKind::Element(..) => {
                let at = self.place(id);
                self.load(id, at)
            }
            NodeKind::Swizzle(base, lanes) => {
                let mut words = self.words(base);
                words.push(self.constant(element.cell().ty(), 0));
                lanes.iter().map(|lane| words[usize::from(lane)]).collect()
            }
            NodeKind::Address(place) => {
                let address = self.address(place);
                smallvec![self.pointer_to(address)]
            }
            NodeKind::Convert(operand) => self.conversion(operand, ty),
            NodeKind::Narrow(pointer) => {
                let space = program.types.pointee(ty).map_or(Space::Global, |it| it.space());
                let (pointer, null) = (self.scalar(pointer), self.constant(Type::Ptr, 0));
                let is_inside = self.builder.points_into(pointer, space);
                smallvec![self.select(is_inside, pointer, null)]
            }
            NodeKind::Reinterpret(operand) => {
                let (from, words) = (program.element(program.ty(operand)), self.words(operand));
                self.reinterpret(from, &words, element, self.cells(ty).1).into()
            }
            NodeKind::Splat(operand) => smallvec![self.scalar(operand); self.cells(ty).1.into()],
            NodeKind::Vector(parts) => {
                program.list(parts).iter().flat_map(|&part| self.words(part)).collect()
            }
            NodeKind::Negate(operand) => {
                self.words(operand).into_iter().map(|a| self.negate(element, a)).collect()
            }
            NodeKind::Complement(operand) => {
                self.words(operand).into_iter().map(|a| self.complement(element, a)).collect()
            }
            NodeKind::Binary { op, left, right, may_fuse } => {
                let fused = if may_fuse { self.fused(op, left, right) } else { None };
                fused.unwrap_or_else(|| self.arithmetic(op, element, left, right))
            }
            NodeKind::Not(_) | NodeKind::Compare(..) | NodeKind::Logical(..) => {
                let is_vector = program.types.is_vector(ty);
                let op = if is_vector { ConvertOp::SignExtend } else { ConvertOp::ZeroExtend };
                let truths = self.truths(id).into_iter();
                truths.map(|truth| self.convert(op, truth, element.cell().ty())).collect()
            }
            NodeKind::Conditional(condition, a, b) => self.conditional(condition, a, b),
            NodeKind::Blend(condition, a, b) => {
                let mask = program.element(program.ty(condition));
                let (masks, (a, b)) = (self.words(condition), self.operands(a, b));
                let choose = |(word, (a, b))| {
                    let is_set = self.has_top_bit(mask, word);
                    self.select(is_set, a, b)
                };
                masks.into_iter().zip(a.into_iter().zip(b)).map(choose).collect()
            }
            NodeKind::Offset(..) => {
                let address = self.target(id, Space::Generic);
                smallvec![self.pointer_to(address)]
            }
            NodeKind::Distance(left, right, stride) => {
                let (left, right) = self.operands(left, right);
                let [left, right] =
                    [left[0], right[0]].map(|end| self.convert(ConvertOp::Bitcast, end, Type::I64));
                let bytes = self.binary(Instruction::Sub, left, right);
                smallvec![if stride.is_power_of_two() {
                    self.shift(Instruction::SShr, Type::I64, bytes, stride.ilog2())
                } else {
                    self.builder.binary_constant(Instruction::SDiv, bytes, stride as i64)
                }]
            }
            NodeKind::Assign(place, value) => {
                let (words, at) = (self.words(value), self.place(place));
                self.assign(place, at, &words);
                words
            }
            NodeKind::Update { place, value, gives_old } => {
                let at = self.place(place);
                self.updates.push((place, at, Words::new()));
                let new = self.words(value);
                let old = self.updates.pop().map(|(_, _, old)| old).unwrap_or_default();
                self.assign(place, at, &new);
                if gives_old { old } else { new }
            }
            NodeKind::Current => {
                let innermost = self.updates.len() - 1;
                let (place, at, _) = self.updates[innermost];
                let old = self.load(place, at);
                self.updates[innermost].2.clone_from(&old);
                old
            }
            NodeKind::Comma(first, second) => {
                self.discard(first);
                self.words(second)
            }
            NodeKind::Call(callee, arguments) => self.call(callee, arguments, node.span, None),
            NodeKind::Builtin(builtin, arguments) => self.builtin(builtin, arguments, node.span),
            NodeKind::Printf(format, arguments) => self.printf(format, arguments, node.span),
            NodeKind::Request(request, arguments) => {
                self.request(request, arguments, ty, node.span)
            }
            NodeKind::Statements(block, last) => {
                self.open_block(block);
                last.map(|last| self.words(last)).unwrap_or_default()
            }
            NodeKind::Error
            | NodeKind::Constant(_)
            | NodeKind::Variable(_)
            | NodeKind::Object(_)
            | NodeKind::Deref(_)
            | NodeKind::Temporary(..) => unreachable!("the checker loads a place for its value"),
        }
    }

    /// Evaluates a struct, a union or an array, and gives where it lies.
    pub(super) fn aggregate(&mut self, id: NodeId) -> Address {
        let node = &self.program.nodes[id];
        match node.kind {
            NodeKind::Load(place) => self.address(place),
            NodeKind::Assign(place, value) => {
                let (source, target) = (self.address(value), self.address(place));
                self.locate(node.span);
                self.copy(target, Some(source), node.ty.id);
                target
            }
            NodeKind::Comma(first, second) => {
                self.discard(first);
                self.address(second)
            }
            NodeKind::Statements(block, Some(last)) => {
                self.open_block(block);
                self.address(last)
            }
            NodeKind::Conditional(condition, a, b) => {
                let result = self.temporary(node.ty.id);
                let [first, second, join] = [(); 3].map(|()| self.add_block());
                self.branch_on(condition, first, second);
                for (block, value) in [(first, a), (second, b)] {
                    self.enter(block);
                    self.store_value(result, value);
                    self.jump(join);
                }
                self.enter(join);
                result
            }
            _ => {
                let result = self.temporary(node.ty.id);
                self.store_value(result, id);
                result
            }
        }
    }

    pub(super) fn zeros(&mut self, ty: TypeId) -> Words {
        self.word_types(ty).into_iter().map(|ty| self.constant(ty, 0)).collect()
    }

    /// Evaluates two operands. A compound assignment reads its target after its right side, which
    /// may call a function that changes the target.
    pub(super) fn operands(&mut self, left: NodeId, right: NodeId) -> (Words, Words) {
        if self.is_current(left) {
            let right = self.words(right);
            return (self.words(left), right);
        }
        (self.words(left), self.words(right))
    }

    fn is_current(&self, id: NodeId) -> bool {
        let is_current = |id: NodeId| matches!(self.program.nodes[id].kind, NodeKind::Current);
        match self.program.nodes[id].kind {
            NodeKind::Convert(inner) => is_current(inner),
            _ => is_current(id),
        }
    }

    fn assign(&mut self, place: NodeId, at: Place, words: &[Value]) {
        let node = &self.program.nodes[place];
        if let Home::Memory(_) = at.home {
            self.locate(node.span);
        }
        self.store(at, node.ty.id, words);
    }

    fn arithmetic(&mut self, op: BinaryOp, element: Element, left: NodeId, right: NodeId) -> Words {
        let (left, right) = self.operands(left, right);
        let may_invert = op == BinaryOp::Div
            && matches!(element, Element::Float | Element::Double)
            && self.unit.context.options.unsafe_math
            && !self.program.is_precise;
        let operate = |(a, b)| {
            if may_invert && let Some(inverse) = self.normal_inverse(b) {
                return self.binary(Instruction::FMul, a, inverse);
            }
            self.operate(op, element, a, b)
        };
        left.into_iter().zip(right).map(operate).collect()
    }

    /// One over a constant, unless that overflows or loses precision.
    fn normal_inverse(&mut self, divisor: Value) -> Option<Value> {
        let ty = self.builder.ty(divisor);
        let inverse =
            cranecl_ir::eval::float(ty, self.builder.function.as_constant(divisor)?).recip();
        let is_normal =
            if ty == Type::F32 { (inverse as f32).is_normal() } else { inverse.is_normal() };
        is_normal.then(|| self.builder.float(ty, inverse))
    }

    /// A sum or a difference with a product in it, rounded once.
    fn fused(&mut self, op: BinaryOp, left: NodeId, right: NodeId) -> Option<Words> {
        let element = self.program.element(self.program.ty(left));
        let subtracts = op == BinaryOp::Sub;
        let ((a, b), c, negates_product, negates_addend);
        if let Some((x, y, is_negated)) = self.product(left) {
            ((a, b), c) = (self.operands(x, y), self.words(right));
            (negates_product, negates_addend) = (is_negated, subtracts);
        } else {
            let (x, y, is_negated) = self.product(right)?;
            let early = (!self.is_current(left)).then(|| self.words(left));
            (a, b) = self.operands(x, y);
            c = early.unwrap_or_else(|| self.words(left));
            (negates_product, negates_addend) = (is_negated != subtracts, false);
        }
        let fuse = |((a, b), c)| {
            let a = if negates_product { self.negate(element, a) } else { a };
            let c = if negates_addend { self.negate(element, c) } else { c };
            self.builder.fma(a, b, c)
        };
        Some(a.into_iter().zip(b).zip(c).map(fuse).collect())
    }

    /// The factors of `a * b` or `-(a * b)`, and which of the two it is.
    fn product(&self, id: NodeId) -> Option<(NodeId, NodeId, bool)> {
        let (id, is_negated) = match self.program.nodes[id].kind {
            NodeKind::Negate(inner) => (inner, true),
            _ => (id, false),
        };
        match self.program.nodes[id].kind {
            NodeKind::Binary { op: BinaryOp::Mul, left, right, .. } => {
                Some((left, right, is_negated))
            }
            _ => None,
        }
    }

    fn conversion(&mut self, operand: NodeId, to: TypeId) -> Words {
        let program = self.program;
        let from = program.ty(operand);
        match (program.types.kind(from), program.types.kind(to)) {
            (_, Kind::Void) => {
                self.discard(operand);
                Words::new()
            }
            (_, Kind::Bool) => {
                let truth = self.truth(operand);
                smallvec![self.convert(ConvertOp::ZeroExtend, truth, Type::I32)]
            }
            (Kind::Pointer(_), Kind::Pointer(_)) => self.words(operand),
            (from_kind, to_kind) => {
                let words = self.words(operand).into_iter();
                let convert = |mut word| {
                    if let Kind::Pointer(_) = from_kind {
                        word = self.convert(ConvertOp::Bitcast, word, Type::I64);
                    }
                    word = self.cast(program.element(from), program.element(to), word);
                    match to_kind {
                        Kind::Pointer(_) => self.convert(ConvertOp::Bitcast, word, Type::Ptr),
                        _ => word,
                    }
                };
                words.map(convert).collect()
            }
        }
    }
}
