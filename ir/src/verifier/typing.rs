//! The typing rule of each instruction. The operands are known to exist.

use smallvec::SmallVec;

use super::{Verdict, require};
use crate::sub_group::{MAX_SUB_GROUP_SIZE, identity};
use crate::text::Keyword;
use crate::{
    BinaryOp, Cell, Condition, ConvertOp, Function, FunctionId, Module, Op, Query, Space,
    SubGroupOp, Terminator, Type, UnaryOp, ValueData,
};

const INTEGERS: &[Type] = &[Type::I32, Type::I64];
const BITS: &[Type] = &[Type::Bool, Type::I32, Type::I64];
const ORDINALS: &[Type] = &[Type::I32, Type::I64, Type::Ptr];
const FLOATS: &[Type] = &[Type::F32, Type::F64];
const NUMBERS: &[Type] = &[Type::I32, Type::I64, Type::F32, Type::F64];
const VALUES: &[Type] = &[Type::Bool, Type::I32, Type::I64, Type::F32, Type::F64, Type::Ptr];

/// The type that operand `index` must have, where `op` and its result type `ty` settle that.
pub(crate) fn operand_type(module: &Module, op: &Op, ty: Type, index: usize) -> Option<Type> {
    if let Some((access, _)) = op.access() {
        return Some(if index == 0 { Type::Ptr } else { access.cell.ty() });
    }
    match op {
        Op::Select(..) if index == 0 => Some(Type::Bool),
        Op::Unary(..) | Op::Binary(..) | Op::Fma(..) | Op::Select(..) | Op::Phi(_) => Some(ty),
        Op::PtrAdd(..) => Some(if index == 0 { Type::Ptr } else { Type::I64 }),
        Op::SubGroup(SubGroupOp::Ballot, _) => Some(Type::Bool),
        Op::SubGroup(..) => Some(if index == 0 { ty } else { Type::I32 }),
        Op::Call(callee, _) => module.functions.get(*callee)?.params.get(index).copied(),
        _ => None,
    }
}

pub(super) fn verify_types(module: &Module, function: &Function, data: &ValueData) -> Verdict {
    let mut operands = SmallVec::<[Type; 4]>::new();
    data.op.for_each_operand(|operand| operands.push(function.ty(operand)));
    let callee = |id: FunctionId| module.functions.get(id).ok_or("the callee does not exist");
    let result = match data.op {
        Op::Unary(op, _) => unary_types(op),
        Op::Binary(op, ..) => binary_types(op),
        Op::Compare(condition, ..) => {
            expect("operand 1", operands[0], compared_types(condition))?;
            expect("operand 2", operands[1], &operands[..1])?;
            &[Type::Bool]
        }
        Op::Convert(op, _) => {
            let (from, to) = (operands[0], data.ty);
            let name = op.keyword();
            require!(
                converts(op, from, to),
                "`{name}` cannot make {} from {}",
                to.keyword(),
                from.keyword()
            );
            VALUES
        }
        Op::Fma(..) => FLOATS,
        Op::Select(..) | Op::Phi(_) => VALUES,
        Op::PtrAdd(..) => &[Type::Ptr],
        Op::Load(access, _) => &[access.cell.ty()],
        Op::Store(access, ..) => {
            require!(access.space != Space::Constant, "constant memory cannot be written");
            &[Type::Void]
        }
        Op::Atomic(_, access, ..) | Op::CompareExchange(access, ..) => {
            require!(access.space != Space::Constant, "constant memory cannot be written");
            let is_narrow = access.cell == Cell::U16 && matches!(data.op, Op::CompareExchange(..));
            let is_wide = matches!(access.cell, Cell::I32 | Cell::I64);
            require!(is_narrow || is_wide, "an atomic cell is i32 or i64");
            &[access.cell.ty()]
        }
        Op::Fence | Op::Barrier => &[Type::Void],
        Op::SubGroup(op, _) => {
            let wanted = op.operand_count();
            require!(operands.len() == wanted, "it takes {wanted} operands");
            sub_group_types(op, data.ty)?
        }
        Op::Call(id, _) => {
            let Function { name, params, .. } = callee(id)?;
            let (wanted, given) = (params.len(), operands.len());
            require!(wanted == given, "`{name}` takes {wanted} arguments, but is given {given}");
            &[Type::Void]
        }
        Op::Result(call, index) => match *function.op(call) {
            Op::Call(id, _) => {
                let Function { name, results, .. } = callee(id)?;
                let ty = results.get(index as usize);
                &[*ty.ok_or_else(|| format!("`{name}` has no result {index}"))?]
            }
            Op::Packet(..) => VALUES,
            _ => return Err("operand 1 is not a call".into()),
        },
        Op::Host(call, _) => {
            require!(!operands.contains(&Type::Void), "an argument cannot be void");
            &[module.host_calls.get(call).ok_or("the host call does not exist")?.result]
        }
        Op::Const(_)
        | Op::Param(_)
        | Op::Slot(_)
        | Op::Global(_)
        | Op::Query(_)
        | Op::Packet(..) => {
            return Ok(());
        }
    };
    expect("the result", data.ty, result)?;
    for (index, &found) in operands.iter().enumerate() {
        if let Some(wanted) = operand_type(module, &data.op, data.ty, index) {
            expect(format_args!("operand {}", index + 1), found, &[wanted])?;
        }
    }
    Ok(())
}

pub(super) fn verify_leaf(module: &Module, function: &Function, data: &ValueData) -> Verdict {
    let wanted = match data.op {
        Op::Const(bits) => {
            require!(bits <= data.ty.mask(), "{bits:#x} has bits outside its type");
            VALUES
        }
        Op::Param(index) => {
            &[*function.params.get(index as usize).ok_or("the parameter does not exist")?]
        }
        Op::Slot(slot) => {
            require!(function.slots.is_valid(slot), "{slot} does not exist");
            &[Type::Ptr]
        }
        Op::Global(global) => {
            require!(module.globals.is_valid(global), "{global} does not exist");
            &[Type::Ptr]
        }
        Op::Query(
            Query::GlobalId(3..)
            | Query::LocalId(3..)
            | Query::GroupId(3..)
            | Query::GlobalSize(3..)
            | Query::LocalSize(3..)
            | Query::EnqueuedLocalSize(3..)
            | Query::NumGroups(3..)
            | Query::GlobalOffset(3..),
        ) => return Err("the dimensions are 0, 1 and 2".into()),
        Op::Query(Query::SpaceBound(5..)) => return Err("the bounds are 0 to 4".into()),
        _ => &[Type::I64],
    };
    expect("it", data.ty, wanted)
}

pub(super) fn verify_terminator(function: &Function, terminator: &Terminator) -> Verdict {
    match terminator {
        Terminator::Jump(_) => Ok(()),
        Terminator::Branch(condition, ..) => {
            expect("the condition", function.ty(*condition), &[Type::Bool])
        }
        Terminator::Return(values) => {
            let (wanted, given) = (function.results.len(), values.len());
            require!(wanted == given, "the function has {wanted} results, but returns {given}");
            (1..).zip(values).zip(&function.results).try_for_each(|((number, &value), &ty)| {
                expect(format_args!("operand {number}"), function.ty(value), &[ty])
            })
        }
    }
}

fn expect(what: impl std::fmt::Display, found: Type, allowed: &[Type]) -> Verdict {
    if allowed.contains(&found) {
        return Ok(());
    }
    let allowed: Vec<_> = allowed.iter().map(|ty| ty.keyword()).collect();
    Err(format!("{what} is {}, but must be {}", found.keyword(), allowed.join(" or ")))
}

fn unary_types(op: UnaryOp) -> &'static [Type] {
    use UnaryOp::*;
    match op {
        Not => BITS,
        Clz | Ctz | Popcount => INTEGERS,
        Extend8 | Extend16 => &[Type::I32],
        FNeg | FAbs | Sqrt | Floor | Ceil | Trunc | RoundEven => FLOATS,
        Unset => VALUES,
        ReciprocalEstimate | RsqrtEstimate => &[Type::F32],
    }
}

fn binary_types(op: BinaryOp) -> &'static [Type] {
    use BinaryOp::*;
    match op {
        And | Or | Xor => BITS,
        FAdd | FSub | FMul | FDiv | FMin | FMax => FLOATS,
        _ => INTEGERS,
    }
}

fn sub_group_types(op: SubGroupOp, ty: Type) -> Result<&'static [Type], String> {
    if let SubGroupOp::Reduce { cluster, .. } = op {
        require!(
            cluster.is_power_of_two() && usize::from(cluster) <= MAX_SUB_GROUP_SIZE,
            "a cluster is a power of two up to {MAX_SUB_GROUP_SIZE}"
        );
    }
    Ok(match op {
        SubGroupOp::Barrier => &[Type::Void],
        SubGroupOp::Ballot => &[Type::I32],
        SubGroupOp::Shuffle => NUMBERS,
        SubGroupOp::Reduce { op, .. } | SubGroupOp::Scan { op, .. } => {
            require!(
                identity(op, ty).is_some(),
                "a sub-group cannot combine by `{}`",
                op.keyword()
            );
            if binary_types(op) == FLOATS { FLOATS } else { INTEGERS }
        }
    })
}

fn compared_types(condition: Condition) -> &'static [Type] {
    use Condition::*;
    match condition {
        Eq | Ne | ULt | ULe => ORDINALS,
        SLt | SLe => INTEGERS,
        FEq | FNe | FLt | FLe => FLOATS,
    }
}

fn converts(op: ConvertOp, from: Type, to: Type) -> bool {
    use Type::*;
    match op {
        ConvertOp::SignExtend | ConvertOp::ZeroExtend => {
            matches!((from, to), (I32, I64) | (Bool, I32 | I64))
        }
        ConvertOp::Truncate => (from, to) == (I64, I32),
        ConvertOp::Bitcast => {
            matches!((from, to), (I32, F32) | (F32, I32) | (I64, F64 | Ptr) | (F64 | Ptr, I64))
        }
        ConvertOp::SignedToFloat | ConvertOp::UnsignedToFloat => from.is_int() && to.is_float(),
        ConvertOp::FloatToSigned => from.is_float() && to.is_int(),
        ConvertOp::FloatResize => matches!((from, to), (F32, F64) | (F64, F32)),
        ConvertOp::HalfToFloat => (from, to) == (I32, F32),
        ConvertOp::FloatToHalf => (from, to) == (F32, I32),
    }
}
