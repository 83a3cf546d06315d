//! Traces each pointer to the object that it was derived from.
//!
//! Where that depends on the path taken, the object travels beside the pointer: in a phi or select
//! of its own, or as two more arguments of a call. A pointer that comes from memory, an integer or
//! a call's result is untraced.

use cranecl_ir::analysis::{Cfg, Definitions, Groups, Objects};
use cranecl_ir::edit::{incoming, instructions, rewrite_block};
use cranecl_ir::{Block, Builder, Function, FunctionId, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Setting;
use super::objects::describe;
use crate::frame::{Layout, Owner, Word};
use crate::tables::Description;

/// For each helper, the pointer parameters that every caller can trace. The start of the object and
/// its record follow the ordinary parameters, in this order.
pub(super) type TracedParams = FxHashMap<FunctionId, Vec<u32>>;

/// Finds the traced parameters and adds those that go with them. The kernel comes first.
pub(super) fn trace(functions: &mut [(FunctionId, Function)]) -> TracedParams {
    let mut lost: FxHashSet<(FunctionId, u32)> = FxHashSet::default();
    let mut traced = TracedParams::default();
    let has_helpers = functions.len() > 1;
    for (index, (id, function)) in functions.iter_mut().enumerate() {
        let params: Vec<u32> = (0..)
            .zip(&function.params)
            .filter(|&(param, &ty)| ty == Type::Ptr && !lost.contains(&(*id, param)))
            .map(|(param, _)| param)
            .collect();
        if has_helpers {
            let cfg = Cfg::new(function);
            let untraced = Untraced::new(function, &cfg, &params);
            for value in instructions(function, &cfg) {
                if let Op::Call(callee, arguments) = function.op(value) {
                    let arguments = (0..).zip(arguments);
                    let bad = arguments.filter(|(_, argument)| untraced.0.contains(*argument));
                    lost.extend(bad.map(|(param, _)| (*callee, param)));
                }
            }
        }
        if index > 0 {
            function.params.extend(params.iter().flat_map(|_| [Type::Ptr, Type::I32]));
        }
        traced.insert(*id, params);
    }
    traced
}

/// The pointers of one function whose object is not known.
struct Untraced(FxHashSet<Value>);

impl Untraced {
    fn new(function: &Function, cfg: &Cfg, traced_params: &[u32]) -> Self {
        let mut derivations = Vec::new();
        let mut work = Vec::new();
        for (value, data) in function.values.iter().filter(|(_, data)| data.ty == Type::Ptr) {
            match data.op {
                Op::Param(index) if !traced_params.contains(&index) => work.push(value),
                Op::Const(address) if address != 0 => work.push(value),
                _ => {}
            }
        }
        for value in instructions(function, cfg).filter(|&value| function.ty(value) == Type::Ptr) {
            match function.op(value) {
                // Adding to null is one way to make a pointer from an integer.
                Op::PtrAdd(pointer, offset)
                    if function.as_constant(*pointer).is_none()
                        || function.as_constant(*offset).is_some_and(|bytes| bytes < 1 << 20) =>
                {
                    derivations.push((*pointer, value));
                }
                Op::Select(_, a, b) => derivations.extend([(*a, value), (*b, value)]),
                Op::Phi(incoming) => derivations.extend(incoming.iter().map(|&(_, a)| (a, value))),
                _ => work.push(value),
            }
        }
        let mut untraced = FxHashSet::default();
        if !work.is_empty() {
            let derived = Groups::new(function.values.len(), &derivations);
            while let Some(value) = work.pop() {
                if untraced.insert(value) {
                    work.extend_from_slice(&derived[value]);
                }
            }
        }
        Self(untraced)
    }
}

/// What travels beside a pointer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Companion {
    /// The address of the object's first byte.
    Start,
    /// The frame offset of the object's [`Word::Record`].
    Record,
}

/// Gives the objects of one function's pointers, adding instructions where that takes some.
pub(super) struct Provenance<'a> {
    setting: Setting<'a>,
    id: FunctionId,
    traced: &'a TracedParams,
    untraced: Untraced,
    objects: Objects,
    definitions: Definitions,
    companions: FxHashMap<(Value, Companion), Value>,
    /// Companions of phis and selects that still lack their operands.
    incomplete: Vec<(Value, Companion, Value)>,
    /// The objects that were given a record, for the fault tables.
    pub recorded: Vec<(Owner, Description)>,
}

impl<'a> Provenance<'a> {
    pub fn new(
        setting: Setting<'a>,
        id: FunctionId,
        function: &Function,
        cfg: &Cfg,
        traced: &'a TracedParams,
    ) -> Self {
        Self {
            setting,
            id,
            traced,
            untraced: Untraced::new(function, cfg, &traced[&id]),
            objects: Objects::new(function, cfg),
            definitions: Definitions::new(function, cfg),
            companions: FxHashMap::default(),
            incomplete: Vec::new(),
            recorded: Vec::new(),
        }
    }

    pub fn is_traced(&self, pointer: Value) -> bool {
        !self.untraced.0.contains(&pointer)
    }

    /// The block that defines an original value.
    pub fn block(&self, value: Value) -> Option<Block> {
        self.definitions.block(value)
    }

    /// The object of a traced pointer, if it is the same on every path and call.
    pub fn owner(&self, function: &Function, pointer: Value) -> Option<Owner> {
        self.owner_of_leaf(function.op(self.objects.of(pointer).unwrap_or(pointer)))
    }

    /// Whether `pointer` is the first byte of its object.
    pub fn is_start(&self, function: &Function, pointer: Value) -> bool {
        self.owner_of_leaf(function.op(pointer)).is_some()
    }

    fn owner_of_leaf(&self, op: &Op) -> Option<Owner> {
        match *op {
            Op::Const(_) => Some(Owner::Null),
            Op::Param(index) if self.id == self.setting.kernel.function => {
                Some(Owner::Argument(index))
            }
            Op::Global(global) => Some(Owner::Global(global)),
            Op::Slot(slot) => Some(Owner::Slot(self.id, slot)),
            _ => None,
        }
    }

    /// The companion of a traced pointer. It is usable once [`Self::complete`] has run.
    pub fn companion(
        &mut self,
        function: &mut Function,
        pointer: Value,
        kind: Companion,
        layout: &mut Layout,
    ) -> Value {
        let mut source = self.objects.of(pointer).unwrap_or(pointer);
        while let Op::PtrAdd(inner, _) = *function.op(source)
            && !self.companions.contains_key(&(source, kind))
        {
            source = inner;
        }
        let companion = match self.companions.get(&(source, kind)) {
            Some(&known) => known,
            None => self.make_companion(function, source, kind, layout),
        };
        self.companions.extend([((source, kind), companion), ((pointer, kind), companion)]);
        companion
    }

    fn make_companion(
        &mut self,
        function: &mut Function,
        source: Value,
        kind: Companion,
        layout: &mut Layout,
    ) -> Value {
        if let Some(owner) = self.owner_of_leaf(function.op(source)) {
            return match kind {
                Companion::Start => source,
                Companion::Record => {
                    self.recorded.push((owner, describe(self.setting, function, owner)));
                    let record = layout.word(Word::Record(owner));
                    function.constant(Type::I32, record.into())
                }
            };
        }
        if let Op::Param(index) = *function.op(source) {
            let traced = &self.traced[&self.id];
            let first = function.params.len() - 2 * traced.len();
            let place = traced.partition_point(|&param| param < index);
            return function.param(first + 2 * place + usize::from(kind == Companion::Record));
        }
        let ty = if kind == Companion::Start { Type::Ptr } else { Type::I32 };
        let companion =
            function.add_value(Op::Phi(Vec::new()), ty, function.values[source].position);
        self.incomplete.push((source, kind, companion));
        companion
    }

    /// Gives the companions of phis and selects their operands, and a place beside their pointer.
    pub fn complete(&mut self, function: &mut Function, layout: &mut Layout) {
        let mut beside: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
        let mut blocks = Vec::new();
        while let Some((source, kind, companion)) = self.incomplete.pop() {
            function.values[companion].op = match *function.op(source) {
                Op::Select(condition, a, b) => Op::Select(
                    condition,
                    self.companion(function, a, kind, layout),
                    self.companion(function, b, kind, layout),
                ),
                _ => {
                    let mut edges = incoming(function, source).to_vec();
                    for (_, value) in &mut edges {
                        *value = self.companion(function, *value, kind, layout);
                    }
                    Op::Phi(edges)
                }
            };
            beside.entry(source).or_default().push(companion);
            blocks.extend(self.definitions.block(source));
        }
        blocks.sort_unstable();
        blocks.dedup();
        for block in blocks {
            rewrite_block(function, block, |builder, value| {
                let companions = beside.get(&value).into_iter().flatten();
                builder.function.blocks[block].values.extend(companions);
                true
            });
        }
    }

    /// Adds the companions of traced pointer arguments to each call.
    pub fn pass_to_callees(&mut self, function: &mut Function, cfg: &Cfg, layout: &mut Layout) {
        let calls: Vec<Value> = instructions(function, cfg)
            .filter(|&value| matches!(function.op(value), Op::Call(..)))
            .collect();
        for call in calls {
            let Op::Call(callee, mut arguments) = function.op(call).clone() else { continue };
            for &param in &self.traced[&callee] {
                let pointer = arguments[param as usize];
                arguments.push(self.companion(function, pointer, Companion::Start, layout));
                arguments.push(match self.setting.variant.safety.tests_accesses() {
                    true => self.companion(function, pointer, Companion::Record, layout),
                    false => Builder::new(function, Function::ENTRY).int(Type::I32, 0),
                });
            }
            function.values[call].op = Op::Call(callee, arguments);
        }
    }
}
