//! Assembles the SPIR-V of tests, so that they need no other tool.

use std::collections::HashMap;

use rspirv::grammar::{INSTRUCTION_TABLE, OPENCL_STD_100_INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::*;

/// Declares a type for each kind of number, a pointer to global memory for some, and `%0` to `%3`.
const PRELUDE: &str = r#"%std = ExtInstImport "OpenCL.std"; MemoryModel 2 2; %void = TypeVoid; %bool = TypeBool
    %i8 = TypeInt 8 0; %i16 = TypeInt 16 0; %i32 = TypeInt 32 0; %i64 = TypeInt 64 0; %f32 = TypeFloat 32
    %g8 = TypePointer CrossWorkgroup %i8; %g32 = TypePointer CrossWorkgroup %i32; %gf = TypePointer CrossWorkgroup %f32
    %0 = Constant %i32 0; %1 = Constant %i32 1; %2 = Constant %i32 2; %3 = Constant %i32 3
    %ids = TypeVector %i64 3; %input = TypePointer Input %ids; Decorate %gid BuiltIn GlobalInvocationId
    %gid = Variable %input Input; %signature = TypeFunction %void"#;

/// A module with the kernel `k`. Its body can use `%id`, and `%at`, which is that element of `%out`.
pub fn kernel(declarations: &str, pointer: &str, params: &str, body: &str) -> Vec<u8> {
    module(&format!(
        r#"EntryPoint 6 %k "k"; {declarations}; %k = Function %void 0 %signature; %out = FunctionParameter {pointer}; {params}
        %entry = Label; %all = Load %ids %gid; %id = CompositeExtract %i64 %all 0
        %at = InBoundsPtrAccessChain {pointer} %out %id; {body}; Return; FunctionEnd"#
    ))
}

/// Instructions end at `;` or with their line. An opcode has no `Op`, and a string no space.
pub fn module(text: &str) -> Vec<u8> {
    let (mut words, mut ids) = (vec![MAGIC_NUMBER, 0x0001_0400, 0, 1 << 22, 0], HashMap::new());
    for line in [PRELUDE, text].iter().flat_map(|it| it.split([';', '\n'])) {
        let (result, name, mut operands) = match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => continue,
            [result, "=", name, ref rest @ ..] => (Some(result), name, rest.to_vec()),
            [name, ref rest @ ..] => (None, name, rest.to_vec()),
        };
        let syntax = INSTRUCTION_TABLE.iter().find(|it| it.opname == name).expect(name);
        let has_type =
            syntax.operands.first().is_some_and(|it| it.kind == OperandKind::IdResultType);
        operands.splice(usize::from(has_type)..usize::from(has_type), result);
        let operands: Vec<u32> =
            operands.into_iter().flat_map(|it| operand(it, &mut ids)).collect();
        words.push((operands.len() as u32 + 1) << 16 | syntax.opcode as u32);
        words.extend(operands);
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn operand(word: &str, ids: &mut HashMap<String, u32>) -> Vec<u32> {
    if word.starts_with('%') {
        let next = ids.len() as u32 + 1;
        return vec![*ids.entry(word.into()).or_insert(next)];
    } else if word.starts_with('"') {
        let bytes = [word.trim_matches('"').as_bytes(), &[0; 4]].concat();
        return bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect();
    }
    macro_rules! among {
        ($($kind:ty),+) => { None$(.or(word.parse::<$kind>().ok().map(|it| it as u32)))+ };
    }
    let named = among!(
        i64,
        StorageClass,
        Decoration,
        BuiltIn,
        ExecutionMode,
        LinkageType,
        FunctionParameterAttribute,
        GroupOperation
    );
    let opcode =
        || INSTRUCTION_TABLE.iter().find(|it| it.opname == word).map(|it| it.opcode as u32);
    let builtin = || {
        OPENCL_STD_100_INSTRUCTION_TABLE
            .iter()
            .find(|it| it.opname == word)
            .map(|it| it.opcode.into())
    };
    vec![
        named
            .or_else(opcode)
            .or_else(builtin)
            .unwrap_or_else(|| word.parse::<f32>().expect(word).to_bits()),
    ]
}
