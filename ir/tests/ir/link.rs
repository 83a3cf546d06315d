use cranecl_ir::interpreter::{Argument, run_on};
use cranecl_ir::verifier::verify;
use cranecl_ir::{Geometry, LinkTarget, link};

use crate::parse;

const MAIN: &str = "kernel k(out: global int*) = @k
    import function @lookup(%i: i64) -> i32
    import function @unused()
    import data @table constant size 0 align 1
    data @own constant size 1 align 1 hex(01)
    function @helper() -> i32 {
    b:
        %x: i32 = load constant u8 @own
        %y: i32 = load constant u8 @table
        %sum: i32 = add %x, %y
        return %sum
    }
    export function @k(%out: ptr) {
    b:
        %first = call @helper()
        %x: i32 = result %first, 0
        %second = call @lookup(1)
        %y: i32 = result %second, 0
        %sum: i32 = add %x, %y
        store global u8 %out, %sum
        return
    }";

const LIBRARY: &str = "data @own constant size 8 align 8 pointer(0, @table, 0)
    export data @table constant size 2 align 1 hex(1040)
    function @helper() -> ptr {
    b:
        %p: ptr = load constant ptr @own
        return %p
    }
    export function @lookup(%i: i64) -> i32 {
    b:
        %call = call @helper()
        %start: ptr = result %call, 0
        %p: ptr = ptr_add %start, %i
        %x: i32 = load constant u8 %p
        return %x
    }";

fn problems(units: &[&str]) -> String {
    let units = units.iter().map(|unit| parse(unit)).collect();
    link(units, LinkTarget::Executable).unwrap_err().to_string()
}

#[test]
fn units_see_exports_and_keep_their_own_names() {
    for order in [[MAIN, LIBRARY], [LIBRARY, MAIN]] {
        let partial = link(vec![parse(order[0]), parse("")], LinkTarget::Library).unwrap();
        let module = link(vec![partial, parse(order[1])], LinkTarget::Executable).unwrap();
        verify(&module).unwrap();
        let mut out = [Argument::Buffer(vec![0])];
        run_on(&module, &module.kernels[0], Geometry::linear(1, 1), &mut out).unwrap();
        assert_eq!(out, [Argument::Buffer(vec![0x51])]);
    }
}

#[test]
fn each_undefined_symbol_is_named_with_its_user() {
    assert_eq!(
        problems(&[MAIN]),
        "undefined symbol: `lookup` is used by `k`, but is declared and never defined\n\
         undefined symbol: `table` is used by `helper`, but is declared and never defined"
    );
}

#[test]
fn units_that_disagree_are_refused() {
    assert_eq!(
        problems(&[MAIN, MAIN, LIBRARY]),
        "duplicate symbol: `k` is defined in more than one unit"
    );
    for (other, problem) in [
        ("export data @table constant size 2 align 1", "`table` is defined in more than one unit"),
        (
            "import function @lookup(%i: i32)",
            "(i64) -> (i32) in one unit, but a function (i32) -> ()",
        ),
        ("import data @table constant size 3 align 1", "2 bytes of constant memory in one unit"),
        (
            "import function @table()",
            "`table` is a variable in one unit, but a function in another",
        ),
    ] {
        let found = problems(&[LIBRARY, other]);
        assert!(found.contains(problem), "{found}");
    }
}

#[test]
fn recursion_across_units_is_refused() {
    let calls = |from, to| {
        format!(
            "import function @{to}()\nexport function @{from}() {{\nb:\ncall @{to}()\nreturn\n}}"
        )
    };
    assert_eq!(
        problems(&[&calls("ping", "pong"), &calls("pong", "ping")]),
        "recursion is not allowed: pong -> ping -> pong"
    );
}

#[test]
fn a_block_that_two_units_hold_is_kept_once() {
    let unit = || parse("kernel \"^b\"() = @b\nfunction @b() {\nb:\nreturn\n}");
    assert_eq!(link(vec![unit(), unit()], LinkTarget::Executable).unwrap().kernels.len(), 1);
}
