//! Every arithmetic instruction, on edge values, in every kind of register, against `eval`.

use std::sync::atomic::AtomicU32;

use cranecl_codegen::{
    Compiled, Extent, Facts, Geometry, Lanes, Launch, Object, Subject, Target, Variant, Wish,
};
use cranecl_ir::Type::{self, *};
use cranecl_ir::{
    Access, BinaryOp, Builder, Cell, Condition, ConvertOp, Function, Host, HostCallData, Kernel,
    KernelParam, Module, Op, ParamKind, Query, Space, UnaryOp, Value, eval,
};

/// An operation on up to two operands of one type.
#[derive(Clone, Copy, Debug)]
enum Operation {
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// With a constant as the second operand.
    With(BinaryOp, u64),
    Compare(Condition),
    Convert(ConvertOp, Type),
}

#[test]
fn integers() {
    use BinaryOp::*;
    let binary = [
        Add, Sub, Mul, SMulHigh, UMulHigh, SDiv, UDiv, SRem, URem, And, Or, Xor, Shl, UShr, SShr,
        RotateLeft, SMin, SMax, UMin, UMax,
    ];
    let conditions = [
        Condition::Eq,
        Condition::Ne,
        Condition::ULt,
        Condition::ULe,
        Condition::SLt,
        Condition::SLe,
    ];
    for ty in [I32, I64] {
        let mut operations: Vec<Operation> = binary.map(Operation::Binary).into();
        operations.extend(conditions.map(Operation::Compare));
        operations.extend(
            [UnaryOp::Not, UnaryOp::Clz, UnaryOp::Ctz, UnaryOp::Popcount].map(Operation::Unary),
        );
        for op in [Mul, SDiv, UDiv, SRem, Shl, UShr, SShr, RotateLeft] {
            operations.extend([7, 24, 45].map(|constant| Operation::With(op, constant)));
        }
        for op in [ConvertOp::SignedToFloat, ConvertOp::UnsignedToFloat] {
            operations.extend([F32, F64].map(|to| Operation::Convert(op, to)));
        }
        if ty == I32 {
            operations.extend([UnaryOp::Extend8, UnaryOp::Extend16].map(Operation::Unary));
            operations.extend(
                [ConvertOp::SignExtend, ConvertOp::ZeroExtend]
                    .map(|op| Operation::Convert(op, I64)),
            );
            operations.push(Operation::Convert(ConvertOp::HalfToFloat, F32));
        } else {
            operations.push(Operation::Convert(ConvertOp::Truncate, I32));
        }
        // The large ones lie just past a tie, where rounding twice to a float goes wrong.
        let mut values = vec![
            0,
            1,
            2,
            7,
            31,
            33,
            64,
            0x80,
            0x3ff,
            0x7c00,
            0x8001,
            0xffff,
            0x100_0001,
            (1 << 60) + (1 << 36) + 1,
            (1 << 53) + 1,
            1 << 32,
            0x1234_5678_9abc_def0,
        ];
        values.extend([ty.mask() / 2, ty.mask() / 2 + 1, (1 << 63) + (1 << 39) + 1]);
        check(
            ty,
            &operations,
            values
                .iter()
                .flat_map(|&value: &u64| [value, value.wrapping_neg()])
                .map(|value| value & ty.mask())
                .collect(),
        );
    }
}

#[test]
fn floats() {
    use {BinaryOp::*, UnaryOp::*};
    for (ty, other) in [(F32, F64), (F64, F32)] {
        let mut operations: Vec<Operation> =
            [FAdd, FSub, FMul, FDiv, FMin, FMax].map(Operation::Binary).into();
        operations.extend(
            [Condition::FEq, Condition::FNe, Condition::FLt, Condition::FLe]
                .map(Operation::Compare),
        );
        operations.extend([FNeg, FAbs, Sqrt, Floor, Ceil, Trunc, RoundEven].map(Operation::Unary));
        operations.extend([I32, I64].map(|to| Operation::Convert(ConvertOp::FloatToSigned, to)));
        operations.push(Operation::Convert(ConvertOp::FloatResize, other));
        operations.extend((ty == F32).then_some(Operation::Convert(ConvertOp::FloatToHalf, I32)));
        let sizes = [
            0.0,
            1e-310,
            1e-40,
            2.98e-8,
            3e-8,
            6.1e-5,
            0.5,
            1.0 + 1.0 / 2048.0,
            1.5,
            2.5,
            65519.0,
            65520.0,
            2147483647.5,
            2147483648.0,
            4294967297.0,
            9.2e18,
            9.3e18,
            1e300,
            f64::INFINITY,
            f64::NAN,
        ];
        let bits = |number: f64| {
            if ty == F32 { (number as f32).to_bits().into() } else { number.to_bits() }
        };
        check(ty, &operations, sizes.iter().flat_map(|&size| [bits(size), bits(-size)]).collect());
    }
}

/// Runs the operations on every pair of `values`.
fn check(ty: Type, operations: &[Operation], values: Vec<u64>) {
    let pairs: Vec<[u64; 2]> =
        values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).collect();
    let module = module(ty, operations, pairs.len());
    let kinds =
        [(1, 128, false), (4, 128, false), (16, 256, true), (16, 256, false), (32, 512, false)];
    for (width, bits, plain_avx2) in kinds {
        let facts = Facts { small: true, ..Facts::default() };
        let variant = &Variant { plain_avx2, facts, ..Variant::default() };
        let wish = Wish { width: Some(width), vector_bits: Some(bits), ..Wish::default() };
        let (kernel, target, extent) =
            (&module.kernels[0], &Target::host().unwrap(), Extent::default());
        let subject = Subject {
            module: &module,
            kernel,
            variant,
            target,
            extent,
            hooks: &Default::default(),
        };
        let code = subject.survey(Lanes::X, wish).unwrap().compile().unwrap();
        assert_eq!(code.explanation().not_widened, None);
        let results = run(&code, &pairs, operations.len());
        for (operation, results) in operations.iter().zip(results.chunks(pairs.len())) {
            for (&[a, b], &got) in pairs.iter().zip(results) {
                let (to, want) = operation.evaluate(ty, a, b);
                let is_nan = |bits: u64| match operation {
                    Operation::Convert(ConvertOp::FloatToHalf, _) => bits & 0x7fff > 0x7c00,
                    _ => to.is_float() && eval::float(to, bits).is_nan(),
                };
                assert!(
                    got == want || (is_nan(got) && is_nan(want)),
                    "{operation:?} of {ty:?} {a:#x}, {b:#x} is {got:#x}, not {want:#x}, in {variant:?}"
                );
            }
        }
    }
}

impl Operation {
    fn evaluate(self, ty: Type, a: u64, b: u64) -> (Type, u64) {
        match self {
            Self::Unary(op) => (ty, eval::unary(op, ty, a)),
            Self::Binary(op) => (ty, eval::binary(op, ty, a, b)),
            Self::With(op, constant) => (ty, eval::binary(op, ty, a, constant)),
            Self::Compare(condition) => (I32, eval::compare(condition, ty, a, b).into()),
            Self::Convert(op, to) => (to, eval::convert(op, ty, to, a)),
        }
    }

    fn emit(self, builder: &mut Builder<'_>, a: Value, b: Value) -> Value {
        match self {
            Self::Unary(op) => builder.unary(op, a),
            Self::Binary(op) => builder.binary(op, a, b),
            Self::With(op, constant) => builder.binary_constant(op, a, constant as i64),
            Self::Compare(condition) => {
                let holds = builder.compare(condition, a, b);
                builder.convert(ConvertOp::ZeroExtend, holds, I32)
            }
            Self::Convert(op, to) => builder.convert(op, a, to),
        }
    }
}

/// A kernel that reads pairs of 64-bit words, and writes a row of words for each operation.
fn module(ty: Type, operations: &[Operation], items: usize) -> Module {
    let mut function = Function::new("operations", vec![Ptr, Ptr], Vec::new());
    let mut builder = Builder::new(&mut function, Function::ENTRY);
    let id = builder.query(Query::GlobalId(0));
    let [pair, result] = [(0, 16), (1, 8)].map(|(param, stride)| {
        let (start, offset) = (
            builder.push(Op::Param(param), Ptr),
            builder.binary_constant(BinaryOp::Mul, id, stride),
        );
        builder.ptr_add(start, offset)
    });
    let [a, b] = [0, 8].map(|offset| {
        let address = builder.ptr_offset(pair, offset);
        builder.load(Access::new(Cell::of(ty), Space::Global), address)
    });
    for (row, operation) in operations.iter().enumerate() {
        let (value, address) = (
            operation.emit(&mut builder, a, b),
            builder.ptr_offset(result, (8 * row * items) as i64),
        );
        builder.store(Access::new(Cell::of(builder.ty(value)), Space::Global), address, value);
    }
    let param = |name: &str| KernelParam {
        name: name.into(),
        type_name: "ulong*".into(),
        kind: ParamKind::Pointer { space: Space::Global, pointee: None, stride: 8 },
        qualifiers: Default::default(),
        content: Default::default(),
    };
    let mut module = Module::default();
    let function = module.functions.push(function);
    let (name, params) = ("operations".into(), vec![param("pairs"), param("results")]);
    module.kernels.push(Kernel {
        name,
        function,
        params,
        required_local_size: None,
        required_sub_group_size: None,
        attributes: String::new(),
    });
    module
}

struct NoHost;

impl Host for NoHost {
    fn call(&self, call: &HostCallData, _: &[u64]) -> u64 {
        unreachable!("nothing calls {}", call.name)
    }
}

fn run(code: &Compiled, pairs: &[[u64; 2]], rows: usize) -> Vec<u64> {
    let mut results = vec![0; rows * pairs.len()];
    let size = [pairs.len() as u64, 1, 1];
    let launch = Launch {
        guard: None,
        geometry: Geometry {
            dimensions: 1,
            global_offset: [0; 3],
            global_size: size,
            local_size: size,
        },
        arguments: &[pairs.as_ptr() as u64, results.as_mut_ptr() as u64],
        objects: &[Object::default(); 2],
        indirect: &[],
        globals: &[],
        host: &NoHost,
        stop: &AtomicU32::new(0),
    };
    let mut scratch = vec![
        0_u8;
        code.scratch_size(launch.geometry.local_size, launch.objects)
            + Compiled::SCRATCH_ALIGN
    ];
    let aligned = scratch.as_ptr().align_offset(Compiled::SCRATCH_ALIGN);
    // SAFETY: the kernel reads one pair and writes one word of each row for each work-item.
    unsafe { code.run(&launch, scratch[aligned..].as_mut_ptr(), &mut code.workspace(0), 0..1) }
        .unwrap();
    results
}
