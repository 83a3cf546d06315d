//! Verifies what lies outside function bodies: globals, kernels, names and the call graph.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

use super::{Error, Part, Place, Verdict, function_error, require, verify_extent};
use crate::analysis::Cfg;
use crate::text::Keyword;
use crate::{
    Function, FunctionId, GlobalData, ImageAccess, Inlining, Kernel, KernelParam, Linkage, Module,
    Op, ParamKind, SUB_GROUP_SIZES, Space, Value,
};

pub(super) fn verify(module: &Module) -> Result<(), Error> {
    for (id, global) in &module.globals {
        verify_global(module, global).map_err(|message| Error {
            place: Place::Global(id),
            message,
            location: format!("global `{}`", global.name),
        })?;
    }
    let mut names = FxHashSet::default();
    for (index, kernel) in module.kernels.iter().enumerate() {
        verify_kernel(module, kernel, names.insert(&kernel.name)).map_err(|message| Error {
            place: Place::Kernel(index),
            message,
            location: format!("kernel `{}`", kernel.name),
        })?;
    }
    names.clear();
    match module.functions.iter().find(|(_, function)| !names.insert(&function.name)) {
        Some((id, function)) => {
            Err(function_error(id, function, Part::Signature, "the name is taken".into()))
        }
        None => Ok(()),
    }
}

fn verify_global(module: &Module, global: &GlobalData) -> Verdict {
    verify_extent(global.size, global.align)?;
    let is_blank = global.initial.is_empty() && global.relocations.is_empty();
    match global.space {
        Space::Global | Space::Constant => {}
        Space::Local => {
            require!(is_blank, "local data cannot have an initial value");
            require!(global.linkage == Linkage::Internal, "local data cannot be linked");
        }
        space => return Err(format!("data cannot lie in {} memory", space.keyword())),
    }
    require!(
        is_blank || global.linkage != Linkage::Imported,
        "imported data cannot have an initial value"
    );
    let (given, size) = (global.initial.len() as u64, global.size);
    require!(given <= size, "{given} initial bytes do not fit the size {size}");
    for pointer in &global.relocations {
        let offset = pointer.offset;
        require!(offset.saturating_add(8) <= size, "the pointer at {offset} does not fit the size");
        require!(
            module.globals.get(pointer.target).is_some_and(|target| target.space != Space::Local),
            "the pointer at {offset} must point to global or constant data"
        );
    }
    Ok(())
}

fn verify_kernel(module: &Module, kernel: &Kernel, has_new_name: bool) -> Verdict {
    require!(has_new_name, "another kernel has the name `{}`", kernel.name);
    let function = module.functions.get(kernel.function).ok_or("its function does not exist")?;
    require!(function.linkage != Linkage::Imported, "a kernel's function needs a body");
    require!(function.results.is_empty(), "a kernel's function cannot have results");
    require!(
        kernel.required_local_size.is_none_or(|size| !size.contains(&0)),
        "a required local size cannot be 0"
    );
    require!(
        SUB_GROUP_SIZES.contains(&kernel.sub_group_size()),
        "a required sub-group size is 8, 16, 32 or 64"
    );
    let mut types = &function.params[..];
    for param in &kernel.params {
        let name = &param.name;
        verify_param(param).map_err(|message| format!("parameter `{name}`: {message}"))?;
        let words = param.kind.words();
        types = types.strip_prefix(&words[..]).ok_or_else(|| {
            let words: Vec<_> = words.iter().map(|ty| ty.keyword()).collect();
            format!("for parameter `{name}`, the function must take {}", words.join(", "))
        })?;
    }
    require!(types.is_empty(), "the function takes more than the kernel's parameters");
    Ok(())
}

fn verify_param(param: &KernelParam) -> Verdict {
    let verify_components = |count: u8| {
        require!(matches!(count, 1..=4 | 8 | 16), "no vector has {count} components");
        Ok(())
    };
    match param.kind {
        ParamKind::Value { components, .. } => verify_components(components),
        ParamKind::Aggregate { size } => verify_extent(size, 1),
        ParamKind::Pointer { space, pointee, stride } => {
            require!(
                matches!(space, Space::Global | Space::Constant | Space::Local),
                "it must point to global, constant or local memory"
            );
            require!(stride > 0, "what it points to must take at least 1 byte");
            if let Some((element, components)) = pointee {
                verify_components(components)?;
                let size =
                    u64::from(element.cell().bytes() * u32::from(components.next_power_of_two()));
                require!(stride == size, "its elements take {size} bytes, not {stride}");
            }
            verify_extent(stride, 1)
        }
        ParamKind::Pipe { access, .. } => {
            require!(access != ImageAccess::ReadWrite, "a pipe is either read or written");
            Ok(())
        }
        ParamKind::Image(..) | ParamKind::Sampler | ParamKind::Queue => Ok(()),
    }
}

/// Refuses recursion, and barriers in functions that run for one work-item. The bodies are valid.
pub(super) fn verify_calls(module: &Module) -> Result<(), Error> {
    let order = module.callees_first().map_err(|cycle| {
        let (callee, caller) = (cycle.0[0], cycle.0[cycle.0.len() - 1]);
        let function = &module.functions[caller];
        let closes = |&call: &Value| matches!(*function.op(call), Op::Call(id, _) if id == callee);
        let call = calls_and_barriers(function).find(closes).expect("the cycle has this call");
        function_error(caller, function, Part::Instruction(call), cycle.describe(module))
    })?;
    let mut waits = EntitySet::<FunctionId>::new();
    for id in order {
        let function = &module.functions[id];
        let barrier = calls_and_barriers(function).find(|&value| match function.op(value) {
            Op::Call(callee, _) => waits.contains(*callee),
            _ => true,
        });
        if let Some(barrier) = barrier {
            if function.inlining == Inlining::Cold {
                let message =
                    "a cold function cannot reach a barrier or a sub-group operation".into();
                return Err(function_error(id, function, Part::Instruction(barrier), message));
            }
            waits.insert(id);
        }
    }
    Ok(())
}

/// The calls, barriers and sub-group operations that can run.
fn calls_and_barriers(function: &Function) -> std::vec::IntoIter<Value> {
    let mut found = Vec::new();
    reachable_operations(function, |value, op| {
        if matches!(op, Op::Call(..) | Op::Barrier | Op::SubGroup(..)) {
            found.push(value);
        }
    });
    found.into_iter()
}

/// Visits each instruction that can run, and each use of a leaf by one.
pub(crate) fn reachable_operations(function: &Function, mut visit: impl FnMut(Value, &Op)) {
    for &block in Cfg::new(function).order() {
        let data = &function.blocks[block];
        let mut visit_if = |value, is_leaf| {
            if function.op(value).is_leaf() == is_leaf {
                visit(value, function.op(value));
            }
        };
        for &value in &data.values {
            function.op(value).for_each_operand(|operand| visit_if(operand, true));
            visit_if(value, false);
        }
        data.terminator.operands().iter().for_each(|&operand| visit_if(operand, true));
    }
}
