use cranecl_ir::verifier::{verify, verify_vectorized};
use cranecl_ir::{Block, Function, FunctionId, Op, Terminator, Value};

use crate::{parse, refusal};

#[test]
fn wrong_instructions_are_refused() {
    let others = "import function @g(%x: i32) -> f32";
    for (lines, error) in [
        ("%x: i32 = add %i, %f", "4:1: operand 2 is f32, but must be i32"),
        ("%x: f32 = add %f, %f", "4:1: the result is f32, but must be i32 or i64"),
        ("%x: bool = slt %p, %p", "4:1: operand 1 is ptr, but must be i32 or i64"),
        ("%x: ptr = bitcast %i", "4:1: `bitcast` cannot make ptr from i32"),
        ("%x: ptr = ptr_add %p, %i", "4:1: operand 2 is i32, but must be i64"),
        ("%x: i64 = load global u8 %p", "4:1: the result is i64, but must be i32"),
        ("store global i32 %i, %i", "4:1: operand 1 is i32, but must be ptr"),
        ("store constant i32 %p, %i", "4:1: constant memory cannot be written"),
        ("%x: i32 = atomic add global u8 %p, 1", "4:1: an atomic cell is i32 or i64"),
        ("%x: i64 = not global_id.3", "4:1: operand 1: the dimensions are 0, 1 and 2"),
        ("%x: i32 = not %x", "4:1: operand 1 is not defined on every path that leads here"),
        ("%x: i32 = sub_group scan sub %i", "4:1: a sub-group cannot combine by `sub`"),
        ("%x: i32 = sub_group reduce(3) add %i", "4:1: a cluster is a power of two up to 64"),
        ("%x: f32 = sub_group shuffle %f, %f", "4:1: operand 2 is f32, but must be i32"),
        ("%x: bool = sub_group scan or true", "4:1: the result is bool, but must be i32 or i64"),
        ("call @g()", "4:1: `g` takes 1 arguments, but is given 0"),
        ("%c = call @g(1)\n%x: f32 = result %c, 1", "5:1: `g` has no result 1"),
        ("%c = call @g(1)\nhost h \"\"(%c)", "5:1: an argument cannot be void"),
        (
            "%c = call @g(1)\njump c\nc:\n%x: f32 = result %c, 0",
            "7:1: a result must follow its call in the same block",
        ),
        ("call @f(%i, %f, %p)", "4:1: recursion is not allowed: f -> f"),
        ("fence at 1:2:3", "4:1: its position names file 1, which is not listed"),
        ("branch true, b, c\nc:", "4:1: no edge may lead to the entry block"),
        ("branch true, c, c\nc:", "4:1: the two targets of a branch must differ"),
        ("branch %i, c, d\nc:\njump d\nd:", "4:1: the condition is i32, but must be bool"),
        ("jump c\nc:\nfence\n%x: i32 = phi(b: 1)", "7:1: phis must come first in their block"),
        (
            "branch true, c, d\nc:\njump d\nd:\n%x: i32 = phi(c: 1, c: 2)",
            "8:1: a phi must list each block that leads to it once, and no other (2 in all)",
        ),
        (
            "branch true, c, d\nc:\n%y: i32 = not 1\njump d\nd:\n%x: i32 = phi(c: %y, b: %y)",
            "9:1: operand 2 is not defined on every path that leads here",
        ),
    ] {
        let text =
            format!("function @f(%i: i32, %f: f32, %p: ptr) {{\nb:\n{lines}\nreturn\n}}\n{others}");
        assert_eq!(refusal(&text), error);
    }
}

#[test]
fn wrong_declarations_are_refused() {
    let others = "function @f(%p: ptr) {\nb:\nbarrier\nreturn\n}\ndata @l local size 4 align 4";
    for (line, error) in [
        ("data @d global size 4 align 3", "the alignment 3 is not a power of two"),
        ("data @d global size 9999999999999999 align 1", "is above the limit"),
        ("data @d global size 1 align 1 hex(0102)", "2 initial bytes do not fit the size 1"),
        ("data @d global size 8 align 8 pointer(1, @d, 0)", "the pointer at 1 does not fit"),
        ("data @d global size 8 align 8 pointer(0, @l, 0)", "must point to global or constant"),
        ("data @d private size 8 align 8", "data cannot lie in private memory"),
        ("data @d local size 1 align 1 hex(00)", "local data cannot have an initial value"),
        ("kernel k(p: ulong) = @f", "for parameter `p`, the function must take i64"),
        ("kernel k() = @f", "the function takes more than the kernel's parameters"),
        ("kernel k(p: private int*) = @f", "it must point to global, constant or local memory"),
        ("kernel k(p: global int5*) = @f", "no vector has 5 components"),
        ("kernel k(p: global int*) = @f local_size(1, 0, 1)", "a required local size cannot be 0"),
        ("function @g() -> i32 {\nb:\nreturn\n}", "the function has 1 results, but returns 0"),
        ("function @g() cold {\nb:\ncall @f(null)\nreturn\n}", "cannot reach a barrier"),
        ("function @g() cold {\nb:\nsub_group barrier\nreturn\n}", "or a sub-group operation"),
        ("kernel k(p: global int*) = @f sub_group_size(4)", "sub-group size is 8, 16"),
        ("kernel k(p: read_write pipe(4)) = @f", "a pipe is either read or written"),
        ("import function @f#2()", "the name is taken"),
    ] {
        let found = refusal(&format!("{line}\n{others}"));
        assert!(found.contains(error), "{found}");
    }
}

#[test]
fn ids_that_do_not_exist_are_refused() {
    let module = parse("function @f(%a: i32) {\nb:\n%x: i32 = not %a\nreturn\n}");
    let damages: [fn(&mut Function); 5] = [
        |f| f.blocks[Function::ENTRY].terminator = Terminator::Jump(Block::from_u32(5)),
        |f| f.blocks[Function::ENTRY].values.push(Value::from_u32(9)),
        |f| f.values[Value::from_u32(1)].op.map_operands(|_| Value::from_u32(9)),
        |f| f.values[Value::from_u32(1)].op = Op::Call(FunctionId::from_u32(1), vec![]),
        |f| f.params.clear(),
    ];
    for damage in damages {
        let mut module = module.clone();
        damage(&mut module.functions[FunctionId::from_u32(0)]);
        let error = verify(&module).unwrap_err().to_string();
        assert!(error.ends_with("does not exist"), "{error}");
    }
}

#[test]
fn lanes_must_agree_and_only_follow_vectorization() {
    let mut module = parse("function @f() {\nb:\n%x: i32 = not 1\n%y: i32 = add %x, 1\nreturn\n}");
    let (id, x, y) = (FunctionId::from_u32(0), Value::from_u32(0), Value::from_u32(1));
    module.functions[id].values[x].lanes = 8;
    let error = verify_vectorized(&module, &module.functions[id]).unwrap_err();
    assert!(error.to_string().contains("v0 has 8 lanes"), "{error}");
    module.functions[id].values[y].lanes = 8;
    verify_vectorized(&module, &module.functions[id]).unwrap();
    assert!(verify(&module).is_err());
}
