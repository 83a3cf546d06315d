use cranecl_ir::text::{self, print, print_function};
use cranecl_ir::{Block, Builder, Function, FunctionId, Module, Op, Terminator, Type, Value};

use crate::{parse, refusal};

const EVERYTHING: &str = include_str!("everything.cir");

#[test]
fn printing_gives_back_the_text() {
    assert_eq!(print(&text::parse("", EVERYTHING).unwrap()), EVERYTHING);
}

#[test]
fn the_way_a_file_was_saved_does_not_matter() {
    let saved =
        format!("\u{feff}// é\r\n{}", EVERYTHING.trim_end().replace('\n', " // x\r\n\t\r\n"));
    assert_eq!(print(&text::parse("", &saved).unwrap()), EVERYTHING);
}

#[test]
fn text_without_files_is_its_own_source() {
    let module = parse("function @f() {\nstart:\n  barrier\n  return\n}");
    let printed = print(&module);
    assert!(printed.contains("files(\"test.cir\")") && printed.contains("at 4:3"), "{printed}");
    assert_eq!(print(&text::parse("", &printed).unwrap()), printed);
}

#[test]
fn every_constant_keeps_its_bits() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let ty = random.choice([Type::I32, Type::I64, Type::F32, Type::F64, Type::Ptr]).unwrap();
        let bits = (random.i64(..) >> random.u32(..64)) as u64 & ty.mask();
        let mut function = Function::new("f", vec![], vec![ty]);
        let constant = function.constant(ty, bits);
        function.blocks[Function::ENTRY].terminator = Terminator::Return(vec![constant]);
        let mut module = Module::default();
        let id = module.functions.push(function);
        let read = &text::parse("", &print(&module)).unwrap().functions[id];
        assert_eq!(
            read.as_constant(read.blocks[Function::ENTRY].terminator.operands()[0]),
            Some(bits)
        );
    }
}

#[test]
fn mistakes_are_placed_and_explained() {
    let in_body = |line: &str| refusal(&format!("function @f(%a: i32) {{\nb:\n{line}\nreturn\n}}"));
    for (line, error) in [
        ("%x: i32 = add %a, %b", "4:19: there is no value `%b`"),
        ("%x: i32 = add %a %a", "4:18: expected `,`, found `%a`"),
        ("%x: i32 = add %a, 1.5", "4:19: `1.5` is not a value of type i32"),
        ("%x: i32 = add %a, 4294967296", "4:19: `4294967296` is not a value of type i32"),
        ("%x: i32 = plus %a, 1", "4:11: expected an operation, found `plus`"),
        ("%x = add %a, 1", "4:1: this gives a value, so it must start `%name: type =`"),
        ("%a: i32 = not %a", "4:1: `%a` is defined twice"),
        ("%x: i64 = sext 1", "4:16: nothing gives this number a type: write, say, `1:i32`"),
        ("%x: i32x8 = not %a", "4:5: vectorized IR can be printed, but not read back"),
        ("%x: bool = packet Any %a", "4:12: vectorized IR can be printed, but not read back"),
        ("jump nowhere", "4:6: there is no block `nowhere`"),
        ("return\ndead:", "5:1: no path leads to this block"),
        ("next:", "4:1: expected `jump`, `branch` or `return` to end the block, found `next`"),
        ("host f \"open()", "4:8: this string does not end on its line"),
        ("call @f(%a", "4:8: this parenthesis is never closed"),
        ("// x\rbarrier", "4:5: this line ends in CR alone: save the file with LF or CRLF"),
    ] {
        assert_eq!(in_body(line), error);
    }
    let newer = text::parse("", "cir 3\n").unwrap_err();
    assert_eq!(newer.to_string(), "1:5: this release reads versions 1 to 2 of IR text, not 3");
}

#[test]
fn damaged_text_is_refused_or_round_trips() {
    let words: Vec<_> = EVERYTHING.split_inclusive([' ', '\n', '(', ',']).collect();
    let mut random = fastrand::Rng::with_seed(2);
    let mut accepted = 0;
    for _ in 0..1000 {
        let mut words = words.clone();
        let (at, other) = (random.usize(..words.len()), random.usize(..words.len()));
        match random.u8(..4) {
            0 => words[at] = words[other],
            1 => words[at] = &words[at][..random.usize(..words[at].len())],
            2 => words.swap(at, other),
            _ => words.truncate(at),
        }
        if let Ok(module) = text::parse("", &words.concat()) {
            let printed = print(&module);
            assert_eq!(print(&text::parse("", &printed).unwrap()), printed);
            accepted += 1;
        }
    }
    assert!((50..800).contains(&accepted), "{accepted}");
}

#[test]
fn broken_and_vectorized_functions_print() {
    let mut function = Function::new("f", vec![Type::F32], vec![]);
    let x = function.param(0);
    let mut builder = Builder::new(&mut function, Function::ENTRY);
    let wide = builder.fma(x, x, x);
    let call = builder.push(Op::Call(FunctionId::from_u32(3), vec![]), Type::Void);
    builder.jump(Block::from_u32(9));
    function.values[wide].lanes = 8;
    function.values[call].op = Op::Call(FunctionId::from_u32(3), vec![Value::from_u32(77)]);
    assert_eq!(
        print_function(&Module::default(), &function),
        "function @f(%arg0: f32) {\nblock0:\n    %1: f32x8 = fma %arg0, %arg0, %arg0\n    \
         %2 = call <missing function3>(<undefined v77>)\n    jump <unreachable block9>\n}\n"
    );
}
