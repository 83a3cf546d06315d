//! Lists the objects that a kernel can reach, and gives its `local` variables their places.

use cranecl_ir::{Function, FunctionId, Global, KernelParam, Op, Space, Type};
use rustc_hash::FxHashSet;

use super::Setting;
use crate::frame::{Layout, Owner, local_spare};
use crate::tables::{Description, Tables};

/// The kernel is the first of `functions`.
pub(super) fn register(
    setting: Setting<'_>,
    functions: &[(FunctionId, Function)],
    layout: &mut Layout,
    tables: &mut Tables,
) {
    let kernel = &functions[0].1;
    let pointers =
        (0..).zip(&kernel.params).filter(|(_, ty)| **ty == Type::Ptr).map(|(param, _)| param);
    layout.local_arguments =
        pointers.clone().filter(|&param| declaration(setting, param).kind.is_local()).collect();
    tables.reachable.extend(pointers.map(Owner::Argument));

    let values = functions.iter().flat_map(|(_, function)| function.values.values());
    let mut work: Vec<Global> = values
        .filter_map(|data| if let Op::Global(global) = data.op { Some(global) } else { None })
        .collect();
    // An earlier launch may have left a pointer to any program-scope variable in memory.
    let globals = &setting.module.globals;
    work.extend(globals.keys().filter(|&global| globals[global].space == Space::Global));
    let mut seen = FxHashSet::default();
    let spare = local_spare(setting.variant.safety);
    layout.local_area.end = layout.allocate(spare, 1) + spare as i64;
    while let Some(global) = work.pop() {
        if seen.insert(global) {
            let data = &globals[global];
            if data.space == Space::Local {
                let offset = layout.allocate(data.size, data.align.max(64).into());
                layout.locals.insert(global, offset);
            }
            tables.reachable.push(Owner::Global(global));
            work.extend(data.relocations.iter().map(|relocation| relocation.target));
        }
    }
    layout.local_area.start = layout.allocate(spare, 1);
    // The address just past a private object must not be that of a `local` variable.
    layout.allocate(1, 1);
    if setting.variant.safety.tests_accesses() {
        let described =
            tables.reachable.iter().map(|&owner| (owner, describe(setting, kernel, owner)));
        tables.descriptions.extend(described);
    }
}

/// `function` is the one that a slot belongs to.
pub(super) fn describe(setting: Setting<'_>, function: &Function, owner: Owner) -> Description {
    match owner {
        Owner::Null => Description::default(),
        Owner::Argument(param) => {
            let known = setting.variant.facts.objects.get(param as usize).copied().flatten();
            let param = declaration(setting, param);
            let writable = param.kind.is_local() || known.is_some_and(|it| it.writable);
            Description { name: param.name.clone(), size: 0, writable }
        }
        Owner::Global(global) => {
            let global = &setting.module.globals[global];
            Description {
                name: global.name.clone(),
                size: global.size,
                writable: global.space != Space::Constant,
            }
        }
        Owner::Slot(_, slot) => {
            let slot = &function.slots[slot];
            Description { name: slot.name.clone(), size: slot.size, writable: true }
        }
    }
}

/// The source's parameter that a parameter of the kernel's function is a word of.
fn declaration(setting: Setting<'_>, word: u32) -> &KernelParam {
    let mut words =
        setting.kernel.params.iter().flat_map(|p| std::iter::repeat_n(p, p.kind.words().len()));
    words.nth(word as usize).expect("the verifier matches words with parameters")
}
