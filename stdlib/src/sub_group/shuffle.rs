//! The functions that give a work-item another one's value.

use super::{SHORTS, first_active, from_lane, max_size, own_lane};
use crate::table::{Builtin, Pattern, Types};
use crate::template::Expr;

const T: Pattern = Pattern::T;
const UINT: Pattern = Pattern::UINT;

pub(super) const TABLE: &[Builtin] = &[
    by_index("sub_group_broadcast", from_lane),
    by_index("sub_group_non_uniform_broadcast", from_lane),
    by_index("intel_sub_group_broadcast", from_lane).over(SHORTS, &[1, 2, 3, 4, 8]),
    Builtin::lanewise1("sub_group_broadcast_first", Types::ALL, |x| {
        from_lane(x, first_active(x.emitter()))
    })
    .counts(&[1]),
    by_index("sub_group_shuffle", from_lane).counts(&[1]),
    by_index("sub_group_shuffle_xor", flipped).counts(&[1]),
    by_index("sub_group_shuffle_up", earlier).counts(&[1]),
    by_index("sub_group_shuffle_down", later).counts(&[1]),
    by_index("sub_group_rotate", |x, delta| later(x, delta.bits()))
        .params(&[T, Pattern::INT])
        .counts(&[1]),
    Builtin::lanewise3("sub_group_clustered_rotate", Types::ALL, |x, delta, size| {
        let (lane, within) = (own_lane(x.emitter()), size - 1);
        from_lane(x, (lane & !within) | ((lane + delta.bits()) & within))
    })
    .params(&[T, Pattern::INT, UINT])
    .counts(&[1]),
    by_index("intel_sub_group_shuffle", from_lane),
    by_index("intel_sub_group_shuffle_xor", flipped),
    Builtin::lanewise3("intel_sub_group_shuffle_up", Types::ALL, |previous, current, delta| {
        let is_current = delta.le(own_lane(delta.emitter()));
        is_current.select(earlier(current, delta), earlier(previous, delta))
    })
    .params(&[T, T, UINT]),
    Builtin::lanewise3("intel_sub_group_shuffle_down", Types::ALL, |current, next, delta| {
        let is_current = (own_lane(delta.emitter()) + delta).lt(max_size(delta.emitter()));
        is_current.select(later(current, delta), later(next, delta))
    })
    .params(&[T, T, UINT]),
];

const fn by_index(name: &'static str, body: for<'b> fn(Expr<'b>, Expr<'b>) -> Expr<'b>) -> Builtin {
    Builtin::lanewise2(name, Types::ALL, body).params(&[T, UINT])
}

fn flipped<'b>(x: Expr<'b>, bits: Expr<'b>) -> Expr<'b> {
    from_lane(x, own_lane(x.emitter()) ^ bits)
}

fn earlier<'b>(x: Expr<'b>, delta: Expr<'b>) -> Expr<'b> {
    from_lane(x, own_lane(x.emitter()) - delta)
}

fn later<'b>(x: Expr<'b>, delta: Expr<'b>) -> Expr<'b> {
    from_lane(x, own_lane(x.emitter()) + delta)
}
