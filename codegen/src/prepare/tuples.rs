//! Tuples of scalar instructions that do the same to each component of a vector.

use cranecl_ir::{BinaryOp, Function, Op, Type, Value};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::target::Machine;

/// One value for each component.
pub(super) type Tuple = SmallVec<[Value; 16]>;

pub(super) fn operands(function: &Function, value: Value) -> SmallVec<[Value; 4]> {
    let mut operands = SmallVec::new();
    function.op(value).for_each_operand(|operand| operands.push(operand));
    operands
}

/// For each operand of like instructions, what each of them has.
pub(super) fn operand_tuples(function: &Function, tuple: &[Value]) -> Vec<Tuple> {
    let each: Vec<_> = tuple.iter().map(|&member| operands(function, member)).collect();
    (0..each[0].len()).map(|index| each.iter().map(|operands| operands[index]).collect()).collect()
}

/// Whether `machine` can do the instruction for all components at once.
pub(super) fn may_pack(function: &Function, value: Value, machine: Machine) -> bool {
    use BinaryOp::*;
    let (op, ty) = (function.op(value), function.ty(value));
    let has_pointer = || operands(function, value).iter().any(|&it| function.ty(it) == Type::Ptr);
    match op {
        Op::Binary(SDiv | UDiv | SRem | URem, ..) if ty == Type::I64 => false,
        Op::Unary(..)
        | Op::Binary(..)
        | Op::Compare(..)
        | Op::Convert(..)
        | Op::Fma(..)
        | Op::Select(..)
        | Op::Phi(_) => ty != Type::Ptr && !has_pointer() && !machine.lacks(op),
        _ => false,
    }
}

/// Whether two instructions differ in nothing but their operands.
pub(super) fn are_alike(function: &Function, a: Value, b: Value) -> bool {
    let form = |value: Value| {
        let mut op = function.op(value).clone();
        op.map_operands(|operand| Value::new(function.ty(operand) as usize));
        (op, function.ty(value))
    };
    form(a) == form(b)
}
