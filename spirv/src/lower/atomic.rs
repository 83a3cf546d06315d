//! Atomics, fences and barriers. A scope or an order that is not a constant counts as the strongest.

use cranecl_ir::{self as ir, Element, Space};
use cranecl_stdlib::{CONSTANTS, ENUMERATORS, Pointee};
use rspirv::spirv::{MemorySemantics, Op, Scope};
use smallvec::smallvec;

use super::builtin::{Argument, Sign};
use super::{Lowerer, Words};
use crate::binary::{Id, Instruction};
use crate::error::{Result, refuse};

impl Lowerer<'_, '_> {
    /// `None` unless `it` is an atomic, a fence or a barrier.
    pub(super) fn atomic(&mut self, it: &Instruction<'_>) -> Result<Option<Words>> {
        let (stem, sign) = match it.op {
            Op::AtomicLoad => ("load", Sign::Unsigned),
            Op::AtomicStore => ("store", Sign::Unsigned),
            Op::AtomicExchange => ("exchange", Sign::Unsigned),
            Op::AtomicIAdd | Op::AtomicIIncrement | Op::AtomicFAddEXT => {
                ("fetch_add", Sign::Unsigned)
            }
            Op::AtomicISub | Op::AtomicIDecrement => ("fetch_sub", Sign::Unsigned),
            Op::AtomicSMin => ("fetch_min", Sign::Signed),
            Op::AtomicSMax => ("fetch_max", Sign::Signed),
            Op::AtomicUMin | Op::AtomicFMinEXT => ("fetch_min", Sign::Unsigned),
            Op::AtomicUMax | Op::AtomicFMaxEXT => ("fetch_max", Sign::Unsigned),
            Op::AtomicAnd => ("fetch_and", Sign::Unsigned),
            Op::AtomicOr => ("fetch_or", Sign::Unsigned),
            Op::AtomicXor => ("fetch_xor", Sign::Unsigned),
            Op::AtomicFlagTestAndSet => ("flag_test_and_set", Sign::Signed),
            Op::AtomicFlagClear => ("flag_clear", Sign::Signed),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                return self.compare_exchange(it).map(Some);
            }
            Op::ControlBarrier => return self.barrier(it).map(Some),
            Op::MemoryBarrier => return self.fence(it).map(Some),
            Op::GenericPtrMemSemantics => return self.semantics_of_pointer(it).map(Some),
            _ => return Ok(None),
        };
        let [pointer, scope, semantics] = it.words()?;
        let pointee =
            if stem.starts_with("flag") { |_| Pointee::AtomicFlag } else { Pointee::Atomic };
        let (object, element) = self.object(pointer, sign, pointee)?;
        let mut arguments = self.arguments(it.rest(3), sign)?;
        arguments.insert(0, object);
        if matches!(it.op, Op::AtomicIIncrement | Op::AtomicIDecrement) {
            arguments.push(self.constant_argument(element, 1));
        }
        // `llvm-spirv` writes OpenCL 1.2's atomics as relaxed with work-group scope, although they
        // are atomic across the device. So every relaxed atomic gets the device's scope.
        let (order, is_relaxed) = self.order(semantics)?;
        arguments.extend([
            order,
            if is_relaxed { self.enumerator("memory_scope_device") } else { self.scope(scope)? },
        ]);
        self.builtin(&format!("atomic_{stem}_explicit"), &arguments).map(Some)
    }

    fn object(
        &mut self,
        id: Id,
        sign: Sign,
        pointee: fn(Element) -> Pointee,
    ) -> Result<(Argument, Element)> {
        let (address, ty) = self.address(id)?;
        let element = sign.give(ty.number()?.0);
        let space = if address.space == Space::Private { Space::Generic } else { address.space };
        Ok((Argument::pointer(address, pointee(element)).in_space(space), element))
    }

    fn compare_exchange(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let [pointer, _, semantics, _, value, expected] = it.words()?;
        let (object, _) =
            self.object(pointer, Sign::Unsigned, |element| Pointee::Number(element, 1))?;
        let mut arguments = self.arguments(&[expected, value], Sign::Unsigned)?;
        arguments.insert(0, object);
        // These two give the old value, as the instruction does.
        let (_, is_relaxed) = self.order(semantics)?;
        self.builtin(
            if is_relaxed { "atom_cmpxchg" } else { "__sync_val_compare_and_swap" },
            &arguments,
        )
    }

    fn barrier(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let [execution, memory, semantics] = it.words()?;
        let name = format!("{}barrier", self.group_prefix(execution)?);
        let arguments = [self.fence_flags(semantics)?, self.scope(memory)?];
        self.builtin(&name, &arguments)
    }

    fn fence(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let [scope, semantics] = it.words()?;
        let (flags, (order, is_relaxed), scope) =
            (self.fence_flags(semantics)?, self.order(semantics)?, self.scope(scope)?);
        // Some producers write `mem_fence` without an order.
        if is_relaxed {
            self.builtin("mem_fence", &[flags])
        } else {
            self.builtin("atomic_work_item_fence", &[flags, order, scope])
        }
    }

    /// What the names of the builtins for an execution scope start with.
    pub(super) fn group_prefix(&mut self, scope: Id) -> Result<&'static str> {
        match Scope::from_u32(self.literal(scope)? as u32) {
            Some(Scope::Workgroup) => Ok("work_group_"),
            Some(Scope::Subgroup) => Ok("sub_group_"),
            _ => refuse!("the execution scope has to be Workgroup or Subgroup"),
        }
    }

    fn scope(&mut self, id: Id) -> Result<Argument> {
        let name = match self.known(id)?.and_then(|it| Scope::from_u32(it as u32)) {
            Some(Scope::Invocation) => "memory_scope_work_item",
            Some(Scope::Subgroup) => "memory_scope_sub_group",
            Some(Scope::Workgroup) => "memory_scope_work_group",
            _ => "memory_scope_device",
        };
        Ok(self.enumerator(name))
    }

    fn semantics(&mut self, id: Id) -> Result<MemorySemantics> {
        Ok(MemorySemantics::from_bits_truncate(self.known(id)?.map_or(u32::MAX, |it| it as u32)))
    }

    /// The `memory_order`, and whether it is relaxed.
    fn order(&mut self, id: Id) -> Result<(Argument, bool)> {
        let semantics = self.semantics(id)?;
        let orders = [
            (MemorySemantics::SEQUENTIALLY_CONSISTENT, "memory_order_seq_cst"),
            (MemorySemantics::ACQUIRE_RELEASE, "memory_order_acq_rel"),
            (MemorySemantics::ACQUIRE, "memory_order_acquire"),
            (MemorySemantics::RELEASE, "memory_order_release"),
        ];
        let name = orders.into_iter().find(|it| semantics.contains(it.0)).map(|it| it.1);
        Ok((self.enumerator(name.unwrap_or("memory_order_relaxed")), name.is_none()))
    }

    fn enumerator(&mut self, name: &str) -> Argument {
        let number = ENUMERATORS.iter().find(|it| it.0 == name).expect("the library has it").1;
        self.constant_argument(Element::Int, number.into())
    }

    fn fence_flags(&mut self, id: Id) -> Result<Argument> {
        let semantics = self.semantics(id)?;
        let is_named = |name| {
            semantics.intersects(match name {
                "CLK_LOCAL_MEM_FENCE" => MemorySemantics::WORKGROUP_MEMORY,
                "CLK_GLOBAL_MEM_FENCE" => MemorySemantics::CROSS_WORKGROUP_MEMORY,
                "CLK_IMAGE_MEM_FENCE" => MemorySemantics::IMAGE_MEMORY,
                _ => MemorySemantics::empty(),
            })
        };
        let flags: u32 = CONSTANTS.iter().filter(|it| is_named(it.0)).map(|it| it.1).sum();
        Ok(self.constant_argument(Element::Uint, flags.into()))
    }

    fn semantics_of_pointer(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let (address, _) = self.address(it.word(0)?)?;
        let is_local = self.builder.points_into(address.pointer, Space::Local);
        let [local, other] =
            [MemorySemantics::WORKGROUP_MEMORY, MemorySemantics::CROSS_WORKGROUP_MEMORY]
                .map(|it| self.builder.int(ir::Type::I32, it.bits().into()));
        Ok(smallvec![self.builder.select(is_local, local, other)])
    }
}
