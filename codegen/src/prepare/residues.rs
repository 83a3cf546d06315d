//! Rewrites arithmetic that discards the lane's number, so that the shape analysis sees it is
//! uniform in a sub-group.
//!
//! With sub-groups of 8, `i` is the lane plus a multiple of 8 in `for (i = lane; i < 64; i += 8)`.
//! So `i < 64` becomes `i - lane < 64`, which is uniform. The same goes for `get_local_id(0) / 8`.

use cranecl_ir::analysis::Cfg;
use cranecl_ir::edit::{instructions, rewrite_block};
use cranecl_ir::{
    BinaryOp, Builder, Condition, ConvertOp, Function, Op, PacketOp, Query, Type, Value,
};
use cranelift_entity::SecondaryMap;

use crate::Facts;

/// After this many rounds nothing is known, which bounds the time.
const MAX_ROUNDS: usize = 8;

/// What an integer is modulo the size of a sub-group.
#[derive(Clone, Copy, Default, PartialEq)]
enum Residue {
    /// No round has reached it.
    #[default]
    Unseen,
    Zero,
    Lane,
    Unknown,
}

/// No sub-group of the function may span rows. The new arithmetic defeats range analysis, so checks
/// must be added first.
pub(super) fn drop_lanes(function: &mut Function, facts: &Facts, size: u8) {
    let cfg = Cfg::new(function);
    let Some(residues) = residues(function, &cfg, facts, size) else { return };
    let low_bits = u64::from(size) - 1;
    for &block in cfg.order() {
        rewrite_block(function, block, |builder, value| {
            use BinaryOp::{And, SShr, Sub, UShr};
            use Condition::{SLe, SLt, ULe, ULt};
            let constant = |value| builder.function.as_constant(value);
            let is = |value: Value, residue| residues[value] == residue;
            let has_lane = |value| is(value, Residue::Lane);
            let without = |builder: &mut Builder<'_>, value| {
                let lane = lane(builder, value);
                builder.binary(Sub, value, lane)
            };
            let is_last = |value| constant(value).is_some_and(|bits| bits & low_bits == low_bits);
            let op = match *builder.function.op(value) {
                Op::Compare(test @ (ULt | SLt), a, b) if has_lane(a) && is(b, Residue::Zero) => {
                    Op::Compare(test, without(builder, a), b)
                }
                Op::Compare(test @ (ULe | SLe), a, b) if has_lane(a) && is_last(b) => {
                    Op::Compare(test, without(builder, a), b)
                }
                Op::Compare(test @ (ULe | SLe), a, b) if is(a, Residue::Zero) && has_lane(b) => {
                    Op::Compare(test, a, without(builder, b))
                }
                Op::Compare(test @ (ULt | SLt), a, b) if is_last(a) && has_lane(b) => {
                    Op::Compare(test, a, without(builder, b))
                }
                Op::Binary(op @ (UShr | SShr), a, b)
                    if has_lane(a)
                        && constant(b).is_some_and(|n| (size.ilog2().into()..32).contains(&n)) =>
                {
                    Op::Binary(op, without(builder, a), b)
                }
                Op::Binary(And, a, b) if has_lane(a) && is(b, Residue::Zero) => {
                    Op::Binary(And, without(builder, a), b)
                }
                Op::Binary(And, a, b) if has_lane(a) && is_last(b) => {
                    let upper = without(builder, a);
                    Op::Binary(BinaryOp::Add, builder.binary(And, upper, b), lane(builder, a))
                }
                _ => return true,
            };
            builder.function.values[value].op = op;
            true
        });
    }
}

/// The lane's number, in the type of `like`.
fn lane(builder: &mut Builder<'_>, like: Value) -> Value {
    let lane = builder.query(Query::SubGroupLocalId);
    match builder.ty(like) {
        Type::I64 => lane,
        ty => builder.convert(ConvertOp::Truncate, lane, ty),
    }
}

fn residues(
    function: &Function,
    cfg: &Cfg,
    facts: &Facts,
    size: u8,
) -> Option<SecondaryMap<Value, Residue>> {
    let is_multiple = |number: u64| number.is_multiple_of(size.into());
    let starts_aligned = [facts.local_size, facts.global_offset]
        .iter()
        .all(|x| x.is_some_and(|x| is_multiple(x[0])));
    let mut residues = SecondaryMap::new();
    for (value, data) in function.values.iter().filter(|(_, data)| data.op.is_leaf()) {
        residues[value] = match data.op {
            Op::Const(bits) if data.ty.is_int() && is_multiple(bits) => Residue::Zero,
            Op::Query(Query::SubGroupLocalId | Query::LocalId(0)) => Residue::Lane,
            Op::Query(Query::GlobalId(0)) if starts_aligned => Residue::Lane,
            _ => Residue::Unknown,
        };
    }
    for _ in 0..MAX_ROUNDS {
        let mut changed = false;
        for value in instructions(function, cfg) {
            let new = transfer(function, value, size, |operand| residues[operand]);
            let new = join(residues[value], new);
            changed |= std::mem::replace(&mut residues[value], new) != new;
        }
        if !changed {
            return Some(residues);
        }
    }
    None
}

fn join(a: Residue, b: Residue) -> Residue {
    match (a, b) {
        (Residue::Unseen, known) | (known, Residue::Unseen) => known,
        _ if a == b => a,
        _ => Residue::Unknown,
    }
}

fn transfer(function: &Function, value: Value, size: u8, of: impl Fn(Value) -> Residue) -> Residue {
    use BinaryOp::{Add, And, Mul, Or, Shl, Sub};
    use ConvertOp::{SignExtend, Truncate, ZeroExtend};
    let low_bits = u64::from(size) - 1;
    let holds = |value, test: &dyn Fn(u64) -> bool| function.as_constant(value).is_some_and(test);
    match *function.op(value) {
        Op::Phi(ref edges) => edges.iter().map(|edge| of(edge.1)).fold(Residue::Unseen, join),
        Op::Select(_, a, b) => join(of(a), of(b)),
        Op::Convert(SignExtend | ZeroExtend | Truncate, a) => of(a),
        Op::Packet(PacketOp::Widen, ref operands) => of(operands[0]),
        Op::Binary(Add | Sub | Or, a, b) if of(b) == Residue::Zero => of(a),
        Op::Binary(Add | Or, a, b) if of(a) == Residue::Zero => of(b),
        Op::Binary(Mul | And, a, b) if [a, b].map(&of).contains(&Residue::Zero) => Residue::Zero,
        Op::Binary(And, a, b) if holds(b, &|bits| bits & low_bits == low_bits) => of(a),
        Op::Binary(Shl, _, b) if holds(b, &|n| (size.ilog2().into()..32).contains(&n)) => {
            Residue::Zero
        }
        _ => Residue::Unknown,
    }
}
