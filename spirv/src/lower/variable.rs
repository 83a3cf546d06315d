//! Variables: a function's own, the program's, and the built-in ones.

use cranecl_ir::verifier::MAX_ALIGN;
use cranecl_ir::{self as ir, Element, Global, GlobalData, Linkage, Space};
use rspirv::spirv::{BuiltIn, LinkageType, Op};
use smallvec::smallvec;

use super::memory::Address;
use super::types::{Kind, Type};
use super::{Lowerer, Target, Unit, Words};
use crate::binary::{Id, Instruction, string};
use crate::decorations::Marks;
use crate::error::{Result, refuse, require};

/// A larger initial value of a private variable is copied from constant memory.
const MAX_STORED_WORDS: u64 = 128;

impl Unit<'_> {
    /// The symbol and the linkage of a function or a variable, if other units can see it.
    pub(super) fn symbol(&self, id: Id) -> Result<Option<(String, Linkage)>> {
        let Some((kind, words)) = self.declarations.decorations(id).linkage else {
            return Ok(None);
        };
        let symbol = string(words);
        Ok(match kind {
            LinkageType::Import if !self.options.is_linked_later => {
                refuse!("`{symbol}` is declared but never defined")
            }
            _ if !self.options.is_linked_later => None,
            LinkageType::Import => Some((symbol, Linkage::Imported)),
            LinkageType::Export => Some((symbol, Linkage::Exported)),
            _ => Some((symbol, Linkage::Weak)),
        })
    }

    /// The IR global for a variable outside any function, or `None` if it is private or built in.
    pub(super) fn global(&mut self, it: &Instruction<'_>) -> Result<Option<Global>> {
        if let Some(&known) = self.globals.get(&it.id) {
            return Ok(Some(known));
        }
        let (pointer, decorations) = (self.ty(it.ty)?, self.declarations.decorations(it.id));
        let (mut space, ty) = self.pointee(&pointer)?;
        if space == Space::Private || decorations.builtin.is_some() {
            return Ok(None);
        }
        require!(space != Space::Generic, "a variable cannot be generic");
        let symbol = if space == Space::Local { None } else { self.symbol(it.id)? };
        if symbol.is_none() && space == Space::Global && decorations.marks.contains(Marks::CONSTANT)
        {
            space = Space::Constant;
        }
        let symbol = symbol.unwrap_or_else(|| (self.variable_name(it.id), Linkage::Internal));
        let align = self.alignment(it.id, &ty)?;
        let global = self.add_global(symbol, space, &ty, align);
        self.globals.insert(it.id, global);
        match it.word(1).ok() {
            Some(initializer) if !self.is_undefined(initializer)? => {
                require!(
                    space != Space::Local,
                    "a work-group's variable cannot have an initial value"
                );
                self.initialize(global, &ty, initializer)?;
            }
            _ => {}
        }
        Ok(Some(global))
    }

    fn is_undefined(&mut self, constant: Id) -> Result<bool> {
        let mut pending = vec![constant];
        while let Some(id) = pending.pop() {
            match self.declarations.get(id)? {
                it if it.op == Op::ConstantComposite => {
                    self.spend(1 + it.operands.len() as u64)?;
                    pending.extend(it.operands);
                }
                it if it.op != Op::Undef => return Ok(false),
                _ => {}
            }
        }
        Ok(true)
    }

    fn add_global(
        &mut self,
        (name, linkage): (String, Linkage),
        space: Space,
        ty: &Type,
        align: u32,
    ) -> Global {
        let (initial, relocations) = Default::default();
        self.module.globals.push(GlobalData {
            name,
            linkage,
            space,
            size: ty.size,
            align,
            initial,
            relocations,
        })
    }

    /// Data without pointers is filled in at once, since it may be a `printf` format. The rest
    /// waits, since variables may point to each other.
    fn initialize(&mut self, global: Global, ty: &Type, initializer: Id) -> Result {
        if ty.holds_pointer {
            self.pending_globals.push((global, initializer));
            return Ok(());
        }
        self.fill(global, initializer)
    }

    fn variable_name(&self, id: Id) -> String {
        self.declarations.name(id).unwrap_or_else(|| format!("%{id}"))
    }

    /// The alignment of the memory for `id`, which is a variable or a parameter that is copied.
    pub(super) fn alignment(&mut self, id: Id, ty: &Type) -> Result<u32> {
        let decorations = self.declarations.decorations(id);
        let asked = match decorations.alignment_id {
            Some(constant) => self.integer(constant)?.try_into().unwrap_or(u32::MAX),
            None => decorations.alignment.unwrap_or(1),
        };
        let align = asked.max(ty.align);
        require!(
            align.is_power_of_two() && align <= MAX_ALIGN,
            "the alignment {align} is not a power of two up to {MAX_ALIGN}"
        );
        Ok(align)
    }
}

impl Lowerer<'_, '_> {
    pub(super) fn variable(&mut self, it: &Instruction<'_>, is_in_function: bool) -> Result {
        let pointer = self.unit.ty(it.ty)?;
        let (space, ty) = self.unit.pointee(&pointer)?;
        require!(
            !is_in_function || space == Space::Private,
            "a variable in a function has to be private"
        );
        if !is_in_function && let Some(global) = self.unit.global(it)? {
            let address = self.builder.push(ir::Op::Global(global), ir::Type::Ptr);
            return self.define(
                it,
                smallvec![address],
                Target { space: Some(space), ty: Some(ty) },
            );
        }
        let slot = self.builder.slot(
            self.unit.variable_name(it.id),
            ty.size,
            self.unit.alignment(it.id, &ty)?,
        );
        let address = Address::new(slot, Space::Private);
        if let Some(builtin) = self.unit.declarations.decorations(it.id).builtin {
            let words = self.built_in(builtin, &ty)?;
            self.store_words(address, &ty, &words)?;
        } else if let Ok(initializer) = it.word(1) {
            if ty.words <= MAX_STORED_WORDS {
                let words = self.operand(initializer)?.words;
                self.store_words(address, &ty, &words)?;
            } else {
                let global = self.unit.add_global(
                    ("initializer".into(), Linkage::Internal),
                    Space::Constant,
                    &ty,
                    ty.align,
                );
                self.unit.initialize(global, &ty, initializer)?;
                let source = self.builder.push(ir::Op::Global(global), ir::Type::Ptr);
                self.copy(address, Address::new(source, Space::Constant), ty.size, Some(&ty), 1)?;
            }
        }
        self.define(it, smallvec![slot], Target { space: Some(Space::Private), ty: Some(ty) })
    }

    /// The value of a built-in variable.
    fn built_in(&mut self, builtin: BuiltIn, ty: &Type) -> Result<Words> {
        let (name, has_dimensions) = match builtin {
            BuiltIn::GlobalInvocationId => ("get_global_id", true),
            BuiltIn::LocalInvocationId => ("get_local_id", true),
            BuiltIn::WorkgroupId => ("get_group_id", true),
            BuiltIn::GlobalSize => ("get_global_size", true),
            BuiltIn::WorkgroupSize => ("get_local_size", true),
            BuiltIn::EnqueuedWorkgroupSize => ("get_enqueued_local_size", true),
            BuiltIn::NumWorkgroups => ("get_num_groups", true),
            BuiltIn::GlobalOffset => ("get_global_offset", true),
            BuiltIn::WorkDim => ("get_work_dim", false),
            BuiltIn::GlobalLinearId => ("get_global_linear_id", false),
            BuiltIn::LocalInvocationIndex => ("get_local_linear_id", false),
            BuiltIn::SubgroupSize => ("get_sub_group_size", false),
            BuiltIn::SubgroupMaxSize => ("get_max_sub_group_size", false),
            BuiltIn::NumSubgroups => ("get_num_sub_groups", false),
            BuiltIn::NumEnqueuedSubgroups => ("get_enqueued_num_sub_groups", false),
            BuiltIn::SubgroupId => ("get_sub_group_id", false),
            BuiltIn::SubgroupLocalInvocationId => ("get_sub_group_local_id", false),
            BuiltIn::SubgroupEqMask => ("get_sub_group_eq_mask", false),
            BuiltIn::SubgroupGeMask => ("get_sub_group_ge_mask", false),
            BuiltIn::SubgroupGtMask => ("get_sub_group_gt_mask", false),
            BuiltIn::SubgroupLeMask => ("get_sub_group_le_mask", false),
            BuiltIn::SubgroupLtMask => ("get_sub_group_lt_mask", false),
            _ => refuse!("the built-in variable {builtin:?} is not supported"),
        };
        let Kind::Number(element @ (Element::Uint | Element::Ulong), count) = ty.kind else {
            refuse!("{builtin:?} cannot be of type {ty}")
        };
        let mut words = if has_dimensions { Words::new() } else { self.builtin(name, &[])? };
        for dimension in (0..count).filter(|_| has_dimensions) {
            let dimension = self.constant_argument(Element::Uint, dimension.into());
            words.extend(self.builtin(name, &[dimension])?);
        }
        Ok(words.into_iter().map(|word| self.resize(word, element)).collect())
    }
}
