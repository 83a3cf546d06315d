//! Identities, value numbering and division by constants.

use cranecl_ir::interpreter::Evaluator;
use cranecl_ir::passes::clean_up;
use cranecl_ir::{Op, PacketOp, Type};

use super::{check, check_unchanged, listing, run, with_body};

#[test]
fn folds_constants_and_repeats() {
    check(
        "simplify",
        "i32",
        "%0: i32 = mul 6, 7; %1: i32 = add %a, %b; %2: i32 = add %b, %a; %3: i32 = sub %1, %2
         %4: i32 = add %3, %0; return %4",
        "return 42",
    );
}

#[test]
fn removes_a_round_trip_through_an_integer() {
    let before = "%0: i32 = zext %c; %1: bool = ne %0, 0; return %1";
    check("simplify", "bool", before, "return %c");
}

#[test]
fn recognizes_rotations_and_extrema() {
    check(
        "simplify",
        "i32",
        "%0: i32 = shl %a, 5; %1: i32 = ushr %a, 27; %2: i32 = or %1, %0
         %3: bool = sle %2, 9; %4: i32 = select %3, %2, 9; return %4",
        "%0: i32 = rotl %a, 5; %1: i32 = smin %0, 9; return %1",
    );
}

#[test]
fn keeps_the_bits_of_floats() {
    let before = "%0: f32 = fdiv %x, 8.0; %1: f32 = fadd %0, -0.0; return %1";
    check("simplify", "f32", before, "%0: f32 = fmul %x, 0.125; return %0");
    check_unchanged(
        "simplify",
        "f32",
        "%0: f32 = fadd %x, 0.0; %1: f32 = fdiv %0, 3.0; %2: f32 = fadd %1, 8388608.0
         %3: f32 = fsub %2, 8388608.0; %4: f32 = fmul %3, 0.0; %5: f32 = fma %4, %x, 0.0; return %5",
    );
}

#[test]
fn computes_one_operation_on_singles_in_single_precision() {
    let product = |factor| {
        format!(
            "%0: f64 = float_resize %x; %1: f64 = fmul %0, {factor}; %2: f32 = float_resize %1
             return %2"
        )
    };
    check("simplify", "f32", &product("1.5"), "%0: f32 = fmul %x, 1.5; return %0");
    check_unchanged("simplify", "f32", &product("0.1"));
}

#[test]
fn keeps_index_arithmetic_narrow() {
    check(
        "simplify",
        "i32",
        "%0: i64 = sext %a; %1: i64 = mul %0, %n; %2: i32 = narrow %1; return %2",
        "%0: i32 = narrow %n; %1: i32 = mul %a, %0; return %1",
    );
}

#[test]
fn moves_constants_to_the_end_of_an_address() {
    check(
        "simplify",
        "ptr",
        "%0: ptr = ptr_add %p, 8; %1: i64 = add %n, 3; %2: i64 = mul %1, 4
         %3: ptr = ptr_add %0, %2; return %3",
        "%0: i64 = shl %n, 2; %1: ptr = ptr_add %p, %0; %2: ptr = ptr_add %1, 20; return %2",
    );
    let may_wrap = "%0: i32 = add %a, 1; %1: i64 = sext %0; %2: ptr = ptr_add %p, %1; return %2";
    check_unchanged("simplify", "ptr", may_wrap);
}

#[test]
fn reads_constant_data_only_in_bounds() {
    let load = |cell, at| {
        format!("%0: ptr = ptr_add @table, {at}; %1: i32 = load constant {cell} %0; return %1")
    };
    check("simplify", "i32", &load("u16", 1), "return 0x0302");
    check("simplify", "i32", &load("s8", 4), "return -1");
    check("simplify", "i32", &load("i32", 4), "return 255");
    check_unchanged("simplify", "i32", &load("i32", 5));
}

#[test]
fn clean_up_keeps_values_with_different_lanes_apart() {
    let mut module = with_body(
        "bool",
        "%0: bool = not %c; %1: bool = not %c; %2: bool = not %c
         %3: bool = xor %0, %1; %4: bool = xor %3, %2; return %4",
    );
    let function = module.functions.values_mut().next().unwrap();
    let (flag, entry) = (function.param(4), cranecl_ir::Function::ENTRY);
    let values = function.blocks[entry].values.clone();
    for (&value, lanes) in values.iter().zip([4, 8, 4]) {
        function.values[value].op = Op::Packet(PacketOp::Any, vec![flag]);
        function.values[value].lanes = lanes;
    }
    clean_up(function);
    // The first and the third are one value, so they cancel.
    assert_eq!(function.blocks[entry].values, [values[1]]);
}

#[test]
fn divides_by_constants_without_dividing() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (ty, name, dividend) in [(Type::I32, "i32", "%a"), (Type::I64, "i64", "%n")] {
        let top = 1 << (ty.bits() - 1);
        let mut numbers: Vec<u64> =
            (1..16).chain([255, 641, 1000, top - 1, top, top + 1]).collect();
        numbers.extend((0..8).map(|_| rng.u64(..) >> rng.u32(..64)).collect::<Vec<_>>());
        numbers.extend([1, 2, 3, 7, 8].map(u64::wrapping_neg));
        let cases = ["sdiv", "udiv", "srem", "urem"].map(|op| [(op, ty.mask()), (op, 0xffff)]);
        for (&(op, mask), &divisor) in
            cases.as_flattened().iter().flat_map(|it| numbers.iter().map(move |n| (it, n)))
        {
            let divisor = (divisor & ty.mask()).max(1);
            let body = format!(
                "%0: {name} = and {dividend}, {mask:#x}; %1: {name} = {op} %0, {divisor:#x}; return %1"
            );
            let mut module = with_body(name, &body);
            run(&mut module, "division");
            assert!(!listing(&module).contains(op));
            let (evaluator, id) =
                (Evaluator::new(&module), module.functions.keys().next().unwrap());
            let last_multiple = mask / divisor * divisor;
            for a in numbers.iter().chain(&[0, last_multiple, last_multiple.wrapping_sub(1)]) {
                let a = a & mask;
                let wanted = match op {
                    "udiv" => a / divisor,
                    "urem" => a % divisor,
                    "sdiv" => ty.signed(a).wrapping_div(ty.signed(divisor)) as u64,
                    _ => ty.signed(a).wrapping_rem(ty.signed(divisor)) as u64,
                };
                let got = evaluator.call(id, &[a, 0, a, 0, 0, 0, 0]).unwrap();
                assert_eq!(got, [wanted & ty.mask()], "{a:#x} {op} {divisor:#x}");
            }
        }
    }
}

#[test]
fn the_last_pointer_put_in_a_place_is_the_one_read() {
    let mut module = crate::parse(
        "data @a constant size 4 align 4 hex(01)
        data @b constant size 4 align 4 hex(02)
        data @table constant size 8 align 8 pointer(0, @a, 0) pointer(0, @b, 0)
        function @f() -> i32 {
        entry:
            %p: ptr = load constant ptr @table
            %x: i32 = load constant i32 %p
            return %x
        }",
    );
    run(&mut module, "simplify");
    assert!(listing(&module).contains("return 2\n"), "{}", listing(&module));
}
