//! Rewrites the kernel in one walk. Around each instruction, `events` adds what finds races and
//! `shadow` adds what follows undefined values.

use cranelift_entity::SecondaryMap;

use super::events::FLAG;
use super::pointers::Pointers;
use super::repeats::Repeats;
use super::shadow::Taint;
use super::{EVENT, Event, Site};
use crate::analysis::Cfg;
use crate::edit::instructions;
use crate::{
    BinaryOp, Block, Builder, Condition, ConvertOp, Element, Function, FunctionId, HostCall,
    HostCallData, Inlining, KernelParam, Module, Op, Ordering, ParamKind, Position, Query, Space,
    Type, Value,
};

pub(super) struct Instrumenter<'a> {
    pub module: &'a mut Module,
    pub pointers: &'a Pointers,
    pub sites: Vec<Site>,
    /// The host calls for an event with no result, with an `I32` result and with an `I64` result.
    calls: [HostCall; 3],
    /// Takes a condition and the operands of an event, which it raises if that holds.
    conditional: FunctionId,
    /// The work-item's linear local id.
    pub item: Value,
    /// Whether work-items can order their accesses through atomics or volatile accesses.
    pub synchronizes: bool,
    pub repeats: Repeats,
    /// The flags that say whether a loop has raised an event, each with a block that enters the loop.
    pub flags: Vec<(Value, Block)>,
    pub taints: SecondaryMap<Value, Option<Taint>>,
    /// For each shadowed pointer, the pointer to the same offset in the shadow object.
    pub shadows: SecondaryMap<Value, Option<Value>>,
}

impl<'a> Instrumenter<'a> {
    pub fn new(module: &'a mut Module, pointers: &'a Pointers) -> Self {
        let calls = [Type::Void, Type::I32, Type::I64].map(|result| {
            module.host_calls.push(HostCallData { name: EVENT.into(), text: Vec::new(), result })
        });
        let mut function = Function::new(
            "^event_if",
            vec![Type::Bool, Type::I32, Type::I32, Type::I64, Type::I64],
            Vec::new(),
        );
        let (params, [raise, end]): (Vec<_>, _) =
            ((0..5).map(|it| function.param(it)).collect(), [(); 2].map(|()| function.add_block()));
        (function.inlining, function.blocks[raise].cold) = (Inlining::Always, true);
        let mut builder = Builder::new(&mut function, Function::ENTRY);
        builder.branch(params[0], raise, end);
        builder.block = raise;
        builder.push(Op::Host(calls[0], params[1..].into()), Type::Void);
        builder.jump(end);
        let (conditional, (sites, taints, shadows)) =
            (module.functions.push(function), Default::default());
        Self {
            module,
            pointers,
            sites,
            calls,
            conditional,
            item: params[0],
            synchronizes: false,
            repeats: Repeats::default(),
            flags: Vec::new(),
            taints,
            shadows,
        }
    }

    pub fn run(mut self, function: &mut Function, cfg: &Cfg) -> Vec<Site> {
        let data = || instructions(function, cfg).map(|it| &function.values[it]);
        let orders = |ordering: Ordering, op: &Op| {
            ordering.intersects(Ordering::BOTH_WAYS)
                || op.access().is_none() && ordering.contains(Ordering::DEVICE)
        };
        self.synchronizes = data().any(|it| it.op.watches_memory())
            && data().any(|it| orders(it.ordering(), &it.op));
        self.repeats = Repeats::new(function, cfg, self.synchronizes);
        let suspects = self.find_suspects(function, cfg);
        let bodies: Vec<_> =
            cfg.order().iter().map(|&it| std::mem::take(&mut function.blocks[it].values)).collect();
        let mut phis = Vec::new();
        for (&block, values) in cfg.order().iter().zip(bodies) {
            let builder = &mut Builder::new(function, block);
            if block == Function::ENTRY {
                self.prologue(builder);
            }
            let mut run = None;
            for value in values {
                builder.position = builder.function.values[value].position;
                if matches!(builder.function.op(value), Op::Phi(_)) {
                    builder.function.blocks[block].values.push(value);
                    self.open_phi(builder, value, suspects.contains(value));
                    phis.push(value);
                    continue;
                }
                self.check_operands(builder, value);
                self.before(builder, value, &mut run);
                builder.function.blocks[block].values.push(value);
                let unwritten = self.after(builder, value, &mut run);
                self.propagate(builder, value, unwritten);
            }
            self.flush(builder, &mut run);
            self.check_branch(builder);
        }
        phis.into_iter().for_each(|phi| self.close_phi(function, phi));
        for &(flag, block) in &self.flags {
            let mut builder = Builder::new(function, block);
            let zero = builder.int(Type::I32, 0);
            builder.store(FLAG, flag, zero);
        }
        self.sites
    }

    /// Announces the group and its local objects, and makes the shadows.
    fn prologue(&mut self, builder: &mut Builder<'_>) {
        let linear = |builder: &mut Builder<'_>, id: fn(u8) -> Query, size: fn(u8) -> Query| {
            let last = builder.query(id(2));
            [1, 0].into_iter().fold(last, |outer, axis| {
                let [id, size] = [id, size].map(|query| builder.query(query(axis)));
                let start = builder.binary(BinaryOp::Mul, outer, size);
                builder.binary(BinaryOp::Add, start, id)
            })
        };
        let item = linear(builder, Query::LocalId, Query::LocalSize);
        self.item = builder.convert(ConvertOp::Truncate, item, Type::I32);
        let (group, is_first) =
            (linear(builder, Query::GroupId, Query::NumGroups), self.is_first(builder));
        self.raise_if(builder, is_first, Event::Group, &[group]);

        let (mut locals, mut index) = (Vec::new(), 0);
        for param in self.module.kernels[0].params.clone() {
            if param.kind.is_local() {
                let size = ParamKind::Value { element: Element::Ulong, components: 1 };
                let [shadow, size] = [param.kind, size].map(|kind| {
                    let name = format!("^{}", builder.function.params.len());
                    self.module.kernels[0].params.push(KernelParam { name, kind, ..param.clone() });
                    builder.function.params.extend(kind.words());
                    builder.function.param(builder.function.params.len() - 1)
                });
                let known = builder
                    .function
                    .values
                    .iter()
                    .find(|it| it.1.op == Op::Param(index))
                    .map(|it| it.0);
                locals
                    .extend(known.map(|pointer| (pointer, param.name.clone(), size, Some(shadow))));
            }
            index += param.kind.words().len() as u32;
        }
        let mut slots = Vec::new();
        for pointer in builder.function.values.keys() {
            match *builder.function.op(pointer) {
                Op::Global(id) if self.module.globals[id].space == Space::Local => {
                    let global = &self.module.globals[id];
                    locals.push((
                        pointer,
                        global.name.clone(),
                        builder.int(Type::I64, global.size as i64),
                        None,
                    ));
                }
                Op::Slot(slot) if self.pointers.has_shadow(pointer) => slots.push((pointer, slot)),
                _ => {}
            }
        }
        locals.retain(|it| {
            self.pointers.class(it.0).space.is_some() && !self.pointers.class(it.0).is_internal
        });
        for (pointer, name, size, _) in &locals {
            self.raise_if(builder, is_first, Event::Local(name.clone()), &[*pointer, *size]);
        }
        self.make_shadows(
            builder,
            &slots,
            locals.into_iter().map(|it| (it.0, it.2, it.3)).collect(),
        );
    }

    pub fn is_first(&self, builder: &mut Builder<'_>) -> Value {
        let zero = builder.int(Type::I32, 0);
        builder.compare(Condition::Eq, self.item, zero)
    }

    /// Adds a site at the builder's position, and gives its number.
    pub fn site(&mut self, builder: &mut Builder<'_>, event: Event) -> Value {
        let places = [builder.position.in_source()]
            .into_iter()
            .chain(builder.function.callers(builder.position));
        let places = places.filter(|it| it.line != 0).take(crate::Fault::MOST_CALLERS);
        self.sites.push(Site { event, places: places.collect::<Vec<Position>>() });
        builder.int(Type::I32, self.sites.len() as i64 - 1)
    }

    /// Appends an event with up to two operands, and gives the host's answer.
    pub fn raise(
        &mut self,
        builder: &mut Builder<'_>,
        event: Event,
        operands: &[Value],
        result: Type,
    ) -> Value {
        let (site, zero) = (self.site(builder, event), builder.int(Type::I32, 0));
        let operand = |index: usize| operands.get(index).copied().unwrap_or(zero);
        builder.push(
            Op::Host(
                self.calls[result.bits() as usize / 32],
                vec![site, self.item, operand(0), operand(1)],
            ),
            result,
        )
    }

    /// Appends an event without a result that is raised only if `condition` is true.
    pub fn raise_if(
        &mut self,
        builder: &mut Builder<'_>,
        condition: Value,
        event: Event,
        operands: &[Value],
    ) {
        let site = self.site(builder, event);
        let [a, b] = [0, 1].map(|index| match operands.get(index) {
            Some(&it) if builder.ty(it) == Type::I32 => {
                builder.convert(ConvertOp::ZeroExtend, it, Type::I64)
            }
            Some(&it) => builder.bitcast(it, Type::I64),
            None => builder.int(Type::I64, 0),
        });
        builder.call(self.conditional, vec![condition, site, self.item, a, b], &[]);
    }
}
