//! `shuffle` and `shuffle2`.

use cranecl_ir::Element;

use crate::Call;
use crate::table::{Builtin, ElementRule, Pattern, Types};
use crate::template::{Expr, Exprs};

/// An entry for each size of the source, in which `n` is the size of the mask.
macro_rules! table {
    ($($size:literal)+) => {&[
        $(entry("shuffle", &[source($size), Pattern::UNSIGNED]),)+
        $(entry("shuffle2", &[source($size), source($size), Pattern::UNSIGNED]),)+
    ]};
}

pub(super) const TABLE: &[Builtin] = table!(2 4 8 16);

/// Beyond this many components, indexing an array is less code than choosing among them.
const MOST_SELECTED: usize = 8;

const fn source(size: u8) -> Pattern {
    Pattern::Number(ElementRule::Same, Some(size))
}

const fn entry(name: &'static str, params: &'static [Pattern]) -> Builtin {
    Builtin::whole(name, Pattern::T, params, shuffle).over(Types::ALL, &[2, 4, 8, 16])
}

fn shuffle<'b>(call: &Call<'b>) -> Exprs<'b> {
    let last = call.overload.params.len() - 1;
    let source: Exprs<'b> = (0..last).flat_map(|index| call.vector(index)).collect();
    let index = |mask: Expr<'b>| mask.cast(Element::Uint) & (source.len() - 1);
    let mut spilled = None;
    let pick = |index: Expr<'b>| match index.as_constant() {
        Some(index) => source[index as usize],
        None if source.len() <= MOST_SELECTED => choose(&source, index),
        None => {
            let array = spilled.get_or_insert_with(|| {
                let array = call.emitter.array("shuffle", source[0].element(), source.len() as u32);
                source.iter().enumerate().for_each(|(index, &x)| array.at(index).store(x));
                array
            });
            array.at(index).load()
        }
    };
    call.vector(last).into_iter().map(index).map(pick).collect()
}

/// Halves the choices by each bit of `index`.
fn choose<'b>(choices: &[Expr<'b>], index: Expr<'b>) -> Expr<'b> {
    if let [only] = choices {
        return *only;
    }
    let (low, high) = choices.split_at(choices.len() / 2);
    (index & low.len()).eq(0).select(choose(low, index), choose(high, index))
}
