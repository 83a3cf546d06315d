//! What each atomic function returns and leaves in memory. The kernel files race them.

use cranecl_ir::Element;
use cranecl_stdlib::{ElementFacts, LATEST_VERSION, Overload, Pointee, Ty, names};

use crate::harness::{call, overloads};
use crate::numbers::Number;

/// The object's type, and its value before the call with the operand.
fn cases(overload: &Overload) -> [[Number; 2]; 3] {
    let element = match overload.params[0] {
        Ty::Pointer(pointer) => match pointer.pointee {
            Pointee::Number(element, _) | Pointee::Atomic(element) => element,
            _ => Element::Int,
        },
        other => panic!("{other} is not a pointer"),
    };
    if element.is_floating() {
        let pairs = [[-1.5, 6.0], [0.1, -3.0], [2.0, 2.0]];
        return pairs.map(|pair| pair.map(|x| Number::near(element, x)));
    }
    let top = 1 << (element.width() - 1);
    let pairs = [(-1, 6), (top + 5, top - 3), (0, 0)];
    pairs.map(|(a, b)| [a, b].map(|bits| Number::wrapping(element, bits)))
}

/// The operands, and `memory_order_seq_cst` or the work-group's scope for what is left.
fn words(overload: &Overload, operands: &[u64]) -> Vec<u64> {
    let count = overload.params.iter().filter(|ty| !matches!(ty, Ty::Pointer(_))).count();
    operands.iter().copied().chain([5, 1, 1]).take(count).collect()
}

#[test]
fn every_atomic() {
    let mut names = names(LATEST_VERSION);
    names.retain(|name| name.starts_with("atom") && name != "atomic_work_item_fence");
    for overload in names.iter().flat_map(|name| overloads(name)) {
        let name = overload.name().trim_end_matches("_explicit");
        for [old, operand] in cases(&overload) {
            let (a, b) = (old.int(), operand.int());
            let float = |combine: fn(f64, f64) -> f64| {
                Number::near(old.element, combine(old.float(), operand.float())).int()
            };
            let is_float = old.element.is_floating();
            let (operands, new): (&[u64], _) = match name.rsplit('_').next().unwrap() {
                "add" if is_float => (&[operand.bits], float(|a, b| a + b)),
                "sub" if is_float => (&[operand.bits], float(|a, b| a - b)),
                "min" if is_float => (&[operand.bits], float(f64::min)),
                "max" if is_float => (&[operand.bits], float(f64::max)),
                "add" => (&[operand.bits], a + b),
                "sub" => (&[operand.bits], a - b),
                "and" => (&[operand.bits], a & b),
                "or" => (&[operand.bits], a | b),
                "xor" => (&[operand.bits], a ^ b),
                "min" => (&[operand.bits], a.min(b)),
                "max" => (&[operand.bits], a.max(b)),
                "xchg" | "exchange" | "store" | "init" => (&[operand.bits], b),
                "inc" => (&[], a + 1),
                "dec" => (&[], a - 1),
                "load" => (&[], a),
                "set" => (&[], 1),
                "clear" => (&[], 0),
                "cmpxchg" => (&[operand.bits, 9], if a == b { 9 } else { a }),
                "strong" | "weak" => (&[9], if a == b { 9 } else { a }),
                other => panic!("no model for {other}"),
            };
            let contents = [&old.bytes()[..], &operand.bytes()];
            let (got, memory) = call(&overload, &contents, &words(&overload, operands));

            let mut expected_memory = Number::wrapping(old.element, new).bytes();
            let expected = match overload.result {
                Ty::Void => vec![],
                Ty::Bool if name.ends_with("set") => vec![u64::from(a != 0)],
                Ty::Bool => {
                    expected_memory.extend(old.bytes());
                    vec![u64::from(a == b)]
                }
                _ => vec![old.bits],
            };
            assert_eq!((got, memory), (expected, expected_memory), "{overload} of {a} and {b}");
        }
    }
}
