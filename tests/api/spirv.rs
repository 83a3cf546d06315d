//! SPIR-V modules. `docs/testing.md` shows how to send the other tests through clang as well.

use cranecl::{ErrorKind, Kernel, NdRange, Program, Source};

use crate::assembler::{kernel, module};
use crate::assert_fails;

fn build(module: &[u8]) -> Kernel {
    Source::spirv(module).build().unwrap().kernel("k").unwrap()
}

/// What a body with the parameter `%out` leaves there.
fn ints<const N: usize>(declarations: &str, body: &str) -> [i32; N] {
    let mut out = [0; N];
    build(&kernel(declarations, "%g32", "", body))
        .launch(NdRange::from(N).local([N]), (&mut out,))
        .unwrap();
    out
}

#[test]
fn bytes_take_the_sign_that_each_instruction_gives_them() {
    type Model = fn(u8, u8) -> u8;
    let models: [(&str, Model); 12] = [
        ("IAdd %i8", u8::wrapping_add),
        ("IMul %i8", u8::wrapping_mul),
        ("UDiv %i8", |a, b| a / b),
        ("SDiv %i8", |a, b| (a as i8).wrapping_div(b as i8) as u8),
        ("SRem %i8", |a, b| (a as i8).wrapping_rem(b as i8) as u8),
        ("SMod %i8", |a, b| {
            let (a, b) = (f64::from(a as i8), f64::from(b as i8));
            (a - b * (a / b).floor()) as i8 as u8
        }),
        ("ExtInst %i8 %std s_max", |a, b| (a as i8).max(b as i8) as u8),
        ("ExtInst %i8 %std u_max", u8::max),
        ("ExtInst %i8 %std s_add_sat", |a, b| (a as i8).saturating_add(b as i8) as u8),
        ("ExtInst %i8 %std s_abs_diff", |a, b| (a as i8).abs_diff(b as i8)),
        ("ExtInst %i8 %std s_mul_hi", |a, b| {
            ((i16::from(a as i8) * i16::from(b as i8)) >> 8) as u8
        }),
        ("ExtInst %i8 %std rotate", |a, b| a.rotate_left(b.into())),
    ];
    for (instruction, model) in models {
        let body = format!(
            "%a = UConvert %i8 %id; %r = {instruction} %a %b; %wide = UConvert %i32 %r; Store %at %wide"
        );
        let kernel = build(&kernel("", "%g32", "%b = FunctionParameter %i8", &body));
        for b in [1u8, 7, 127, 128, 200, 255] {
            let mut out = [0u32; 256];
            kernel.launch(256, (&mut out, b)).unwrap();
            assert_eq!(
                out,
                std::array::from_fn(|a| model(a as u8, b).into()),
                "{instruction} by {b}"
            );
        }
    }
}

#[test]
fn comparisons_treat_nan_as_their_names_say() {
    // The bits stand for an operand that is less than 1, equal, greater and NaN.
    let relations = [
        ("Equal", 0b0010),
        ("NotEqual", 0b0101),
        ("LessThan", 0b0001),
        ("LessThanEqual", 0b0011),
        ("GreaterThan", 0b0100),
        ("GreaterThanEqual", 0b0110),
    ];
    for ((name, bits), (kind, nan)) in
        relations.into_iter().flat_map(|it| [(it, ("Ord", 0)), (it, ("Unord", 0b1000))])
    {
        let body = format!(
            "%x = Load %f32 %at; %holds = F{kind}{name} %bool %x %one; %r = Select %f32 %holds %one %none; Store %at %r"
        );
        let mut out = [0.5, 1.0, 2.0, f32::NAN];
        build(&kernel("%one = Constant %f32 1.0; %none = ConstantNull %f32", "%gf", "", &body))
            .launch(4, (&mut out,))
            .unwrap();
        assert_eq!(out, std::array::from_fn(|it| ((bits | nan) >> it & 1) as f32), "{kind}{name}");
    }
}

#[test]
fn blocks_may_stand_in_any_order() {
    let body = "%x = UConvert %i32 %id; Branch %first
        %last = Label; %r = Phi %i32 %twice %odd %3 %first %0 %dead; %sum = IAdd %i32 %r %square; Store %at %sum; Return
        %odd = Label; %twice = IAdd %i32 %x %x; Branch %last
        %dead = Label; Branch %last
        %first = Label; %square = IMul %i32 %x %x; Switch %x %last 1 %odd 3 %odd 2 %last 5 %odd 6 %last 7 %odd
        %end = Label";
    assert_eq!(ints("", body), [3, 3, 7, 15, 19, 35, 39, 63]);
}

#[test]
fn groups_combine_bytes_and_truth_values() {
    let scan = |instruction: &str| {
        ints::<4>(
            "",
            &format!(
                "%x = UConvert %i8 %id; %y = Not %i8 %x; %r = {instruction} %y; %wide = SConvert %i32 %r; Store %at %wide"
            ),
        )
    };
    assert_eq!(scan("GroupSMin %i8 %2 ExclusiveScan"), [127, -1, -2, -3]);
    assert_eq!(scan("GroupUMin %i8 %2 ExclusiveScan"), [-1, -1, -2, -3]);
    assert_eq!(scan("GroupIMulKHR %i8 %2 InclusiveScan"), [-1, 2, -6, 24]);
    assert_eq!(scan("GroupBitwiseAndKHR %i8 %3 InclusiveScan"), [-1, -2, -4, -4]);
    let body = "%x = UConvert %i32 %id; %is = INotEqual %bool %x %1; %odd = GroupLogicalXorKHR %bool %2 InclusiveScan %is
        %r = Select %i32 %odd %1 %0; Store %at %r";
    assert_eq!(ints("", body), [1, 1, 0, 1]);
}

#[test]
fn initial_values_hold_packed_fields_and_addresses() {
    let declarations = "Decorate %record CPacked; %record = TypeStruct %i8 %i32; %records = TypeArray %record %2
        %pr = TypePointer UniformConstant %records; %pi = TypePointer UniformConstant %i32; %pp = TypePointer UniformConstant %pi
        %byte = Constant %i8 9; %both = ConstantComposite %record %byte %3; %none = ConstantNull %record
        %list = ConstantComposite %records %none %both; %table = Variable %pr UniformConstant %list
        %field = SpecConstantOp %pi InBoundsAccessChain %table %1 %1; %link = Variable %pp UniformConstant %field";
    let body = "%p = Load %pi %link; %x = Load %i32 %p; %size = SizeOf %i32 %table; %r = IMul %i32 %x %size; Store %at %r";
    assert_eq!(ints(declarations, body), [30]);
}

#[test]
fn specialization_constants_size_arrays_and_survive_in_a_binary() {
    let declarations =
        "Decorate %n SpecId 7; %n = SpecConstant %i32 2; %more = SpecConstantOp %i32 IAdd %n %1
        %array = TypeArray %i16 %more; %own = TypePointer Function %array";
    let module = kernel(
        declarations,
        "%g32",
        "",
        "%room = Variable %own Function; %size = SizeOf %i32 %room; Store %at %size",
    );
    let answer = |program: Program| {
        let mut out = [0];
        program.kernel("k").unwrap().launch(1, (&mut out,)).unwrap();
        out[0]
    };
    assert_eq!(answer(Source::spirv(&module).build().unwrap()), 6);
    let binary = Source::spirv(&module).specialize(7, 20u32).build().unwrap().to_binary().unwrap();
    assert_eq!(answer(Program::from_binary(&binary).unwrap()), 42);
    assert_fails(
        Source::spirv(&module).specialize(7, 20u8).build(),
        ErrorKind::Build,
        "takes 4 bytes, not 1",
    );
    assert_fails(
        Source::spirv(&module).specialize(8, 0).build(),
        ErrorKind::Build,
        "no specialization constant 8",
    );
}

#[test]
fn variables_and_copied_parameters_have_the_alignment_that_is_asked_for() {
    let declarations = "%wanted = Constant %i32 4096; %low = Constant %i32 4095; %many = Constant %i32 99
        %array = TypeArray %i8 %many; %whole = TypeStruct %array; %own = TypePointer Function %whole
        DecorateId %room AlignmentId %wanted; Decorate %given Alignment 4096; Decorate %given FuncParamAttr ByVal
        %place = Function %i32 0 %signature; %given = FunctionParameter %own; %only = Label
        %copy = ConvertPtrToU %i32 %given; ReturnValue %copy; FunctionEnd";
    let body = "%room = Variable %own Function; %a = ConvertPtrToU %i32 %room; %b = FunctionCall %i32 %place %room
        %both = BitwiseOr %i32 %a %b; %rest = BitwiseAnd %i32 %both %low; Store %at %rest";
    assert_eq!(ints(declarations, body), [0; 3]);
}

#[test]
fn a_block_tells_how_many_sub_groups_fit() {
    let declarations = "%any = TypePointer Generic %i8; %none = ConstantNull %any; %huge = Constant %i32 513
        %block = Function %void 0 %signature; %literal = FunctionParameter %any; %only = Label; Return; FunctionEnd";
    for (query, answer) in [
        ("MaxNumSubgroups %i32", 4096 / 8),
        ("LocalSizeForSubgroupCount %i32 %3", 3 * 8),
        ("LocalSizeForSubgroupCount %i32 %huge", 0),
    ] {
        let body = format!("%r = GetKernel{query} %block %none %0 %1; Store %at %r");
        assert_eq!(ints(declarations, &body), [answer], "{query}");
    }
}

#[test]
fn a_module_and_a_source_call_each_other() {
    let declarations = r#"%pair = TypeStruct %i8 %i32; %own = TypePointer Function %pair; %p32 = TypePointer Function %i32
        Decorate %scale LinkageAttributes "scale" Import; Decorate %result FuncParamAttr Sret; Decorate %given FuncParamAttr ByVal
        Decorate %factor FuncParamAttr Sext; %minus = Constant %i8 253; %start = ConstantComposite %pair %minus %2
        %scale = Function %void 0 %signature; %result = FunctionParameter %own; %given = FunctionParameter %own
        %factor = FunctionParameter %i8; FunctionEnd
        Decorate %widen LinkageAttributes "widen" Export; %widen = Function %i32 0 %signature; %byte = FunctionParameter %i8
        %only = Label; %wide = UConvert %i32 %byte; ReturnValue %wide; FunctionEnd"#;
    let body = "%from = Variable %own Function %start; %to = Variable %own Function; %call = FunctionCall %void %scale %to %from %minus
        %field = AccessChain %p32 %to %1; %r = Load %i32 %field; Store %at %r";
    let module = kernel(declarations, "%g32", "", body);
    let source = "typedef struct { char c; int i; } pair; int widen(char);
        pair scale(pair p, char factor) { p.i = p.i * factor * 1000 - widen(p.c); return p; }";
    let mut out = [0];
    Program::link([Source::spirv(&module), Source::new(source)])
        .unwrap()
        .kernel("k")
        .unwrap()
        .launch(1, (&mut out,))
        .unwrap();
    assert_eq!(out, [-6253]);
    assert_fails(
        Source::spirv(&module).build(),
        ErrorKind::Build,
        "`scale` is declared but never defined",
    );
}

#[test]
fn each_work_item_changes_its_own_copy_of_a_struct_argument() {
    let declarations =
        "%four = Constant %i32 4; %array = TypeArray %i32 %four; %own = TypePointer Function %array
        %p32 = TypePointer Function %i32; Decorate %given FuncParamAttr ByVal";
    let body = "%mine = AccessChain %p32 %given %id; Store %mine %0; %first = AccessChain %p32 %given %1; %r = Load %i32 %first; Store %at %r";
    let mut out = [9; 3];
    build(&kernel(declarations, "%g32", "%given = FunctionParameter %own", body))
        .launch(3, (&mut out, [5, 6, 7, 8]))
        .unwrap();
    assert_eq!(out, [6, 0, 6]);
}

#[test]
fn a_parameter_takes_either_sign_but_no_other_type() {
    let kernel = build(&kernel("", "%g32", "%x = FunctionParameter %i32", "Store %at %x"));
    let (mut signed, mut unsigned) = ([0i32], [0u32]);
    kernel.launch(1, (&mut signed, u32::MAX)).unwrap();
    kernel.launch(1, (&mut unsigned, -2)).unwrap();
    assert_eq!((signed, unsigned), ([-1], [u32::MAX - 1]));
    assert_fails(kernel.launch(1, (&mut [0f32], 1)), ErrorKind::Argument, "`f32`");
}

#[test]
fn a_fault_shows_its_line() {
    let declarations = r#"%file = String "a.cl"; Source 3 0 %file "out[id]=1""#;
    let kernel = build(&kernel(declarations, "%g32", "", "Line %file 1 4; Store %at %1"));
    assert_fails(kernel.launch(2, (&mut [0],)), ErrorKind::Fault, "a.cl:1:4");
    assert_fails(kernel.launch(2, (&mut [0],)), ErrorKind::Fault, "out[id]=1");
}

#[test]
fn the_other_byte_order_and_unreached_code_do_no_harm() {
    let unreached =
        "%odd = TypeInt 24 0; %f = Function %odd 0 %signature; %only = Label; Kill; FunctionEnd";
    let mut module = kernel(unreached, "%g32", "", "Store %at %3");
    module.chunks_mut(4).for_each(<[u8]>::reverse);
    let mut out = [0];
    build(&module).launch(1, (&mut out,)).unwrap();
    assert_eq!(out, [3]);
}

#[test]
fn a_mistake_names_its_instruction_and_offset() {
    let refuses = |module: &[u8], text: &str| {
        assert_fails(Source::spirv(module).build(), ErrorKind::Build, text)
    };
    // The body starts before `Return` and `FunctionEnd`.
    let offset = kernel("", "%g32", "", "").len() - 8;
    for (body, name, cause) in [
        ("%r = DPdx %i32 %1", "DPdx", "this instruction is not supported"),
        ("%r = IAdd %i32 %1 %id", "IAdd", "its operands differ in type"),
        ("%r = IAdd %i64 %1 %1", "IAdd", "its operands do not give a result of type long"),
        ("%r = Load %i32", "Load", "an operand is missing"),
        ("%r = ExtInst %i32 %std sin %1", "ExtInst", "OpenCL has no `sin(uint)`"),
        ("%r = CompositeExtract %i64 %all 3", "CompositeExtract", "long3 has no part 3"),
        ("Branch %entry; %next = Label", "Branch", ""),
    ] {
        refuses(&kernel("", "%g32", "", body), &format!("Op{name} at offset {offset:#x}: {cause}"));
    }
    let recursive = "%f = Function %void 0 %signature; %only = Label; %again = FunctionCall %void %f; Return; FunctionEnd";
    refuses(
        &kernel(recursive, "%g32", "", "%r = FunctionCall %void %f"),
        "OpFunctionCall at offset",
    );
    refuses(&kernel("%own = TypeStruct %own", "%g32", "", "%r = Undef %own"), "refers to itself");
    refuses(
        &kernel(
            "%many = Constant %i32 999999999; %vast = TypeArray %i32 %many",
            "%g32",
            "",
            "%r = Undef %vast",
        ),
        "too large",
    );
    refuses(&module("MemoryModel 1 2"), "Physical32");
    refuses(b"kernel void k() {}", "not a SPIR-V binary");
    refuses(&kernel("", "%g32", "", "")[..offset - 4], "OpInBoundsPtrAccessChain at offset");
}

#[test]
fn a_damaged_module_is_built_or_refused() {
    let declarations = "%v = TypeVector %i32 2; %s = TypeStruct %v %i8; %own = TypePointer Function %s; %c = ConstantComposite %v %1 %2";
    let body = "%room = Variable %own Function; %whole = Load %s %room; %with = CompositeInsert %s %c %whole 0; Store %room %with
        %d = VectorShuffle %v %c %c 3 0; %e = ExtInst %v %std u_min %c %d; %f = Bitcast %i64 %e; %g = SConvert %i32 %f
        %h = AtomicIAdd %i32 %at %1 %0 %g; %i = GroupIAdd %i32 %2 Reduce %h; Switch %i %end 1 %end
        %end = Label; %j = Phi %i32 %i %entry; Store %at %j";
    let (whole, mut random) = (kernel(declarations, "%g32", "", body), fastrand::Rng::with_seed(1));
    let mut built = 0;
    for _ in 0..3000 {
        let mut module = whole.clone();
        module[4 * random.usize(5..whole.len() / 4)] = random.u8(..60);
        match Source::spirv(module).build() {
            Ok(_) => built += 1,
            Err(error) => assert_eq!(error.kind(), ErrorKind::Build, "{error}"),
        }
    }
    assert!((100..2900).contains(&built), "{built}");
}
