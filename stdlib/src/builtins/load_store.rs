//! `vload*` and `vstore*`. Each component is its own access; code generation joins them again.

use cranecl_ir::Element;

use super::convert::to_float;
use crate::Call;
use crate::table::{ALL_COUNTS, Builtin, Pattern, READABLE, Types};
use crate::template::Exprs;

const SIZE: Pattern = Pattern::SIZE;
const HALF: Pattern = Pattern::fixed(Element::Half, 1);

const LOAD: Builtin =
    Builtin::whole("vload", Pattern::T, &[SIZE, Pattern::SCALAR.pointer(READABLE, true)], load);
const LOAD_HALF: Builtin =
    LOAD.over(Types::FLOAT, ALL_COUNTS).params(&[SIZE, HALF.pointer(READABLE, true)]);
const STORE: Builtin =
    Builtin::whole("vstore", Pattern::VOID, &[Pattern::T, SIZE, Pattern::SCALAR.out()], store);
const STORE_HALF: Builtin =
    STORE.over(Types::FLOAT_AND_DOUBLE, ALL_COUNTS).params(&[Pattern::T, SIZE, HALF.out()]);

/// The entries, each named by what comes before the component count.
pub(super) const STEMS: &[Builtin] = &[
    LOAD.over(Types::ALL, ALL_COUNTS).vectors_only(),
    LOAD_HALF.named("vload_half"),
    LOAD_HALF.named("vloada_half"),
    STORE.over(Types::ALL, ALL_COUNTS).vectors_only(),
    STORE_HALF.named("vstore_half"),
    STORE_HALF.named("vstorea_half"),
];

fn load<'b>(call: &Call<'b>) -> Exprs<'b> {
    let (element, count) = call.result();
    let first = call.pointer(1).at(call.scalar(0) * step(call, count));
    (0..count).map(|index| first.at(index).load().cast(element)).collect()
}

fn store<'b>(call: &Call<'b>) -> Exprs<'b> {
    let (data, rounding) = (call.vector(0), call.overload.suffixes.rounding);
    let first = call.pointer(2).at(call.scalar(1) * step(call, data.len()));
    for (index, x) in data.into_iter().enumerate() {
        let is_narrowed = x.element() != first.element();
        first.at(index).store(if is_narrowed { to_float(x, Element::Half, rounding) } else { x });
    }
    Exprs::new()
}

/// The elements that one unit of the offset stands for. The aligned forms pad three to four.
fn step(call: &Call<'_>, count: usize) -> usize {
    if call.overload.entry.name.ends_with("a_half") { count.next_power_of_two() } else { count }
}
