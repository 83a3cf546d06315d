//! Follows undefined values, bit by bit through logic and copies, and whole through arithmetic.
//!
//! Each private or local object has a shadow of its size, in which a bit is set where the object's
//! own is undefined. Each pointer into the object is mirrored by one into the shadow.

use cranelift_entity::EntitySet;

use super::emitter::Instrumenter;
use super::{Event, Use};
use crate::analysis::{Cfg, Groups};
use crate::edit::{incoming, incoming_mut, instructions};
use crate::{
    Access, AtomicOp, BinaryOp, Builder, Cell, Condition, ConvertOp, Function, FunctionId,
    GlobalData, Inlining, Op, Ordering, Query, Slot, Space, SubGroupOp, Terminator, Type, UnaryOp,
    Value,
};

/// What is undefined of a value. Either both parts are zero, or neither is.
#[derive(Clone, Copy)]
pub(super) struct Taint {
    /// The undefined bits, in an integer or `Bool` of the value's size.
    bits: Value,
    /// The number of the site that they came from. No such site has the number 0.
    origin: Value,
}

fn bits_type(ty: Type) -> Type {
    if ty == Type::Bool { ty } else { ty.as_int() }
}

fn is_set(builder: &mut Builder<'_>, bits: Value) -> Value {
    let zero = builder.int(builder.ty(bits), 0);
    if builder.ty(bits) == Type::Bool { bits } else { builder.compare(Condition::Ne, bits, zero) }
}

impl Taint {
    fn clean(function: &mut Function, ty: Type) -> Self {
        Self { bits: function.constant(bits_type(ty), 0), origin: function.constant(Type::I32, 0) }
    }

    /// A wholly undefined value, or a wholly defined one if `origin` is 0.
    fn whole(builder: &mut Builder<'_>, origin: Value, ty: Type) -> Self {
        let any = is_set(builder, origin);
        let bits = if ty == Type::Bool {
            any
        } else {
            builder.convert(ConvertOp::SignExtend, any, ty.as_int())
        };
        Self { bits, origin }
    }

    /// A value in which `bits` are undefined. If there are none, the origin becomes 0.
    fn partial(builder: &mut Builder<'_>, bits: Value, origin: Value) -> Self {
        let (any, none) = (is_set(builder, bits), builder.int(Type::I32, 0));
        Self { bits, origin: builder.select(any, origin, none) }
    }
}

impl Instrumenter<'_> {
    /// The values that may be undefined.
    pub fn find_suspects(&self, function: &Function, cfg: &Cfg) -> EntitySet<Value> {
        let (mut uses, mut pending) = (Vec::new(), Vec::new());
        for value in instructions(function, cfg) {
            match function.op(value) {
                Op::Unary(UnaryOp::Unset, _) => pending.push(value),
                op if let Some((_, address)) = op.access() => {
                    let may_be_unset = self.pointers.has_shadow(address)
                        || self.pointers.class(address).is_unwritten;
                    pending.extend(may_be_unset.then_some(value));
                }
                op => op.for_each_operand(|operand| uses.push((operand, value))),
            }
        }
        let (users, mut suspects) = (Groups::new(function.values.len(), &uses), EntitySet::new());
        while let Some(value) = pending.pop() {
            pending.extend(users[value].iter().filter(|_| !suspects.contains(value)));
            suspects.insert(value);
        }
        suspects
    }

    /// Makes the shadow objects, and marks all their bits undefined. Each of `locals` is a pointer,
    /// its size, and its shadow if the launch passes one.
    pub fn make_shadows(
        &mut self,
        builder: &mut Builder<'_>,
        slots: &[(Value, Slot)],
        mut locals: Vec<(Value, Value, Option<Value>)>,
    ) {
        let [zero, one] = [0, 1].map(|it| builder.int(Type::I64, it));
        let fill = self.add_fill(Space::Private);
        for &(pointer, slot) in slots {
            let data = builder.function.slots[slot].clone();
            let shadow = builder.slot(data.name, data.size.next_multiple_of(4), data.align.max(4));
            let size = builder.int(Type::I64, data.size as i64);
            builder.call(fill, vec![shadow, size, zero, one], &[]);
            self.shadows[pointer] = Some(shadow);
        }
        locals.retain(|it| self.pointers.has_shadow(it.0));
        if locals.is_empty() {
            return;
        }
        let (fill, first) = (
            self.add_fill(Space::Local),
            builder.convert(ConvertOp::ZeroExtend, self.item, Type::I64),
        );
        let sizes = [0, 1, 2].map(|axis| builder.query(Query::LocalSize(axis)));
        let items =
            sizes.into_iter().fold(one, |items, size| builder.binary(BinaryOp::Mul, items, size));
        for (pointer, size, given) in locals {
            let shadow = given.unwrap_or_else(|| {
                let Op::Global(id) = *builder.function.op(pointer) else {
                    unreachable!("it is no argument")
                };
                let own = self.module.globals[id].clone();
                let data = GlobalData {
                    size: own.size.next_multiple_of(4),
                    align: own.align.max(4),
                    ..own
                };
                builder.push(Op::Global(self.module.globals.push(data)), Type::Ptr)
            });
            builder.call(fill, vec![shadow, size, first, items], &[]);
            self.shadows[pointer] = Some(shadow);
        }
        builder.push(Op::Barrier, Type::Void);
    }

    /// Adds `fill(shadow, bytes, first, step)`, which sets all bits of every `step`th 32-bit word
    /// of a shadow, starting at word `first`.
    fn add_fill(&mut self, space: Space) -> FunctionId {
        let mut function = Function::new(
            format!("^fill_{space:?}"),
            vec![Type::Ptr, Type::I64, Type::I64, Type::I64],
            Vec::new(),
        );
        let ([shadow, size, first, step], [head, body, end]) =
            ([0, 1, 2, 3].map(|it| function.param(it)), [(); 3].map(|()| function.add_block()));
        function.inlining = Inlining::Always;
        let mut builder = Builder::new(&mut function, Function::ENTRY);
        builder.jump(head);
        builder.block = head;
        let word = builder.phi(Type::I64, vec![(Function::ENTRY, first)]);
        let offset = builder.binary_constant(BinaryOp::Shl, word, 2);
        let is_inside = builder.compare(Condition::ULt, offset, size);
        builder.branch(is_inside, body, end);
        builder.block = body;
        let (address, ones) = (builder.ptr_add(shadow, offset), builder.int(Type::I32, -1));
        builder.store(Access::new(Cell::I32, space), address, ones);
        let next = builder.binary(BinaryOp::Add, word, step);
        builder.add_incoming(word, body, next);
        builder.jump(head);
        self.module.functions.push(function)
    }

    /// Adds empty phis for the taint and the shadow pointer of `phi`.
    pub fn open_phi(&mut self, builder: &mut Builder<'_>, phi: Value, is_suspect: bool) {
        let ty = builder.ty(phi);
        if is_suspect {
            let [bits, origin] =
                [bits_type(ty), Type::I32].map(|ty| builder.push(Op::Phi(Vec::new()), ty));
            self.taints[phi] = Some(Taint { bits, origin });
        }
        self.shadows[phi] = (ty == Type::Ptr && self.pointers.has_shadow(phi))
            .then(|| builder.push(Op::Phi(Vec::new()), ty));
    }

    /// Fills in those phis, once every block has been instrumented.
    pub fn close_phi(&self, function: &mut Function, phi: Value) {
        for (block, value) in incoming(function, phi).to_vec() {
            let taint = self.taint(function, value);
            let twins = self.taints[phi]
                .into_iter()
                .flat_map(|it| [(it.bits, taint.bits), (it.origin, taint.origin)]);
            for (twin, value) in twins.chain(self.shadows[phi].map(|it| (it, self.shadow(value)))) {
                incoming_mut(function, twin).push((block, value));
            }
        }
    }

    /// Reports the operands that must not be undefined.
    pub fn check_operands(&mut self, builder: &mut Builder<'_>, value: Value) {
        let data = &builder.function.values[value];
        let (op, may_be_padding) = (data.op.clone(), data.ordering().contains(Ordering::PADDED));
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.push(operand));
        if let Some((access, address)) = op.access() {
            self.check(builder, &[address], Use::Address);
            if self.pointers.space(access.space, address) == Space::Global
                && !may_be_padding
                && !self.pointers.class(address).is_internal
            {
                self.check(builder, &operands[1..], Use::Store);
            }
        } else if matches!(op, Op::Host(..)) {
            self.check(builder, &operands, Use::Host);
        }
    }

    pub fn check_branch(&mut self, builder: &mut Builder<'_>) {
        let block = &builder.function.blocks[builder.block];
        if let Terminator::Branch(condition, ..) = block.terminator {
            let own = builder.function.values[condition].position;
            builder.position =
                if own.line != 0 && own.line >= block.position.line { own } else { block.position };
            self.check(builder, &[condition], Use::Branch);
        }
    }

    fn check(&mut self, builder: &mut Builder<'_>, values: &[Value], how: Use) {
        if let Some(origin) = self.origin(builder, values) {
            let is_undefined = is_set(builder, origin);
            self.raise_if(builder, is_undefined, Event::Use(how), &[origin]);
        }
    }

    /// Works out the taint and the shadow pointer of an instruction that has just been appended.
    pub fn propagate(&mut self, builder: &mut Builder<'_>, value: Value, unwritten: Option<Value>) {
        let (op, ty) = (builder.function.op(value).clone(), builder.ty(value));
        if ty == Type::Ptr && self.pointers.has_shadow(value) {
            let mut twin = op.clone();
            twin.map_operands(|operand| self.shadow(operand));
            self.shadows[value] = Some(builder.push(twin, ty));
        }
        self.taints[value] = match op {
            Op::Unary(UnaryOp::Unset, _) => {
                let origin = self.site(builder, Event::Origin(None));
                Some(Taint::whole(builder, origin, ty))
            }
            _ if let Some((access, address)) = op.access() => {
                self.access(builder, &op, (access, address), unwritten)
            }
            Op::Host(..) | Op::SubGroup(SubGroupOp::Ballot | SubGroupOp::Barrier, _) => None,
            _ => self.arithmetic(builder, op, ty),
        };
    }

    fn access(
        &mut self,
        builder: &mut Builder<'_>,
        op: &Op,
        (access, address): (Access, Value),
        unwritten: Option<Value>,
    ) -> Option<Taint> {
        let cell =
            if access.cell.bytes() < 4 { access.cell } else { Cell::of(access.cell.ty().as_int()) };
        let access = Access {
            cell,
            space: self.pointers.space(access.space, address),
            volatile: access.volatile,
        };
        let (shadow, is_read) = (self.shadows[address], !matches!(op, Op::Store(..)));
        let bits = unwritten.or_else(|| Some(builder.load(access, shadow.filter(|_| is_read)?)));
        if let (
            Some(shadow),
            &Op::Store(.., stored) | &Op::Atomic(AtomicOp::Exchange, .., stored),
        ) = (shadow, op)
        {
            let stored = self.taint(builder.function, stored);
            builder.store(access, shadow, stored.bits);
        }
        let (bits, name) = (bits?, self.pointers.class(address).name.clone().unwrap_or_default());
        let origin = self.site(builder, Event::Origin(Some(name)));
        let taint = Taint::partial(builder, bits, origin);
        if unwritten.is_some() && matches!(*op, Op::Atomic(op, ..) if op != AtomicOp::Exchange) {
            let is_undefined = is_set(builder, bits);
            self.raise_if(builder, is_undefined, Event::Use(Use::Store), &[origin]);
        }
        Some(taint)
    }

    fn arithmetic(&mut self, builder: &mut Builder<'_>, op: Op, ty: Type) -> Option<Taint> {
        use {BinaryOp::*, ConvertOp::*, UnaryOp::*};
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.push(operand));
        let origin = self.origin(builder, &operands)?;
        let taints: Vec<_> = operands.iter().map(|&it| self.taint(builder.function, it)).collect();
        let bits = match op {
            Op::Call(..) => return Some(Taint { bits: origin, origin }),
            Op::Unary(Not | FNeg | FAbs, _) | Op::Convert(Bitcast, _) => return Some(taints[0]),
            Op::Unary(op @ (Extend8 | Extend16), _) => builder.unary(op, taints[0].bits),
            Op::Convert(op @ (SignExtend | ZeroExtend | Truncate), _) => {
                builder.convert(op, taints[0].bits, ty)
            }
            Op::Binary(Xor, ..) => builder.binary(Or, taints[0].bits, taints[1].bits),
            Op::Binary(op @ (And | Or), a, b) => {
                // A defined 0 settles a bit of `and`, and a defined 1 a bit of `or`.
                let [open_a, open_b] = [(a, taints[0]), (b, taints[1])].map(|(value, taint)| {
                    let value = if op == Or { builder.unary(Not, value) } else { value };
                    builder.binary(Or, value, taint.bits)
                });
                let (open, either) = (
                    builder.binary(And, open_a, open_b),
                    builder.binary(Or, taints[0].bits, taints[1].bits),
                );
                builder.binary(And, open, either)
            }
            Op::Binary(op @ (Shl | UShr | SShr | RotateLeft), _, count)
                if self.taints[count].is_none() =>
            {
                builder.binary(op, taints[0].bits, count)
            }
            Op::Select(condition, ..) => {
                let origin = builder.select(condition, taints[1].origin, taints[2].origin);
                let (bits, doubt) = (
                    builder.select(condition, taints[1].bits, taints[2].bits),
                    Taint::whole(builder, taints[0].origin, ty),
                );
                return Some(Taint {
                    bits: builder.binary(Or, bits, doubt.bits),
                    origin: builder.binary(UMax, origin, doubt.origin),
                });
            }
            Op::SubGroup(op, _) => {
                let op = match op {
                    SubGroupOp::Reduce { cluster, .. } => SubGroupOp::Reduce { op: UMax, cluster },
                    SubGroupOp::Scan { is_exclusive, .. } => {
                        SubGroupOp::Scan { op: UMax, is_exclusive }
                    }
                    other => other,
                };
                operands[0] = taints[0].origin;
                let origin = builder.push(Op::SubGroup(op, operands), Type::I32);
                return Some(Taint::whole(builder, origin, ty));
            }
            _ => return Some(Taint::whole(builder, origin, ty)),
        };
        Some(Taint::partial(builder, bits, origin))
    }

    /// The origin of one of `values` that is undefined, or 0. None if that is known to be 0.
    fn origin(&self, builder: &mut Builder<'_>, values: &[Value]) -> Option<Value> {
        let origins = values.iter().filter_map(|&it| Some(self.taints[it]?.origin));
        origins.reduce(|a, b| builder.binary(BinaryOp::UMax, a, b))
    }

    fn taint(&self, function: &mut Function, value: Value) -> Taint {
        self.taints[value].unwrap_or_else(|| Taint::clean(function, function.ty(value)))
    }

    /// A null pointer is its own shadow.
    fn shadow(&self, value: Value) -> Value {
        self.shadows[value].unwrap_or(value)
    }
}
