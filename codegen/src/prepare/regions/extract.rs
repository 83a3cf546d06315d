//! Copies each region out of the kernel, and carries values from one region to the next.
//!
//! In SSA form a use means the latest definition that the work-item has run. Within a region that
//! is the region's own copy of the definition if the work-item has passed it, and otherwise what the
//! value was when the region began. So a value with both kinds of definition becomes a variable,
//! which is assigned its saved value on entry and its new one at the definition. Promoting the
//! variable then places the phis, as for any variable of the source. Every exit after which the
//! value may be used leaves the variable's content saved, so the next region begins with the latest
//! definition too. By induction each use gets the value that it had in the whole kernel.
//!
//! ```text
//! for (r = 0; r < n; r++)             j = restore(0); r = restore(1)
//!     do { use(r); barrier(); }       if (++j >= m) { j = 0; if (++r >= n) return FINISHED; }
//!     while (++j < m);          =>    use(r); save(0, j); save(1, r); return 1
//! ```
//!
//! The rest are short cuts that give the same values. A use that the region's definition dominates
//! takes it directly. A value that the region does not define is restored where it is first needed.
//! A value that follows from leaves alone never changes, and is computed again.

use cranecl_ir::analysis::{Axis, Cfg, Dominators, Graph, Loops, Shape, Shapes, likely_trips};
use cranecl_ir::edit::{incoming, incoming_mut, instructions, rewrite_block};
use cranecl_ir::{
    Access, Block, Builder, Cell, Condition, ConvertOp, Effect, Function, Op, PacketOp, Space,
    Terminator, Type, Value, passes,
};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::cuts::Start;
use super::{Region, Saved};
use crate::prepare::canonicalize;

/// A value is recomputed if that takes no more instructions than this.
const MAX_RECOMPUTED: u8 = 12;
/// The trips of a loop around a barrier that shows no count.
const USUAL_ROUNDS: f64 = 8.0;

/// The region for each of `starts`, and the values that they save.
pub(super) fn regions(
    kernel: &Function,
    graph: &Graph,
    starts: &[Start],
    in_group: Option<&Shapes>,
) -> (Vec<Region>, Vec<Saved>) {
    let mut extractor = Extractor {
        kernel,
        graph,
        numbers: starts.iter().enumerate().map(|(number, start)| (start.block, number)).collect(),
        costs: recomputation_costs(kernel, graph),
        saved: Vec::new(),
        saved_numbers: FxHashMap::default(),
    };
    let copies: Vec<Copy> = starts.iter().map(|start| extractor.copy(start.block)).collect();
    let regions = copies.into_iter().zip(starts).map(|(copy, start)| extractor.finish(copy, start));
    let (regions, shapes) = (regions.collect(), Shapes::estimate(kernel, graph, Axis::X));
    let describe = |&value: &Value| {
        let data = &kernel.values[value];
        let is_shared = in_group.is_some_and(|it| it.of(value) == Shape::UNIFORM);
        Saved { ty: data.ty, shape: shapes.of(value), is_shared, position: data.position }
    };
    (regions, extractor.saved.iter().map(describe).collect())
}

/// How many instructions it takes to compute each value from leaves alone; `u8::MAX` if it cannot.
fn recomputation_costs(kernel: &Function, graph: &Graph) -> SecondaryMap<Value, u8> {
    let mut costs = SecondaryMap::<Value, u8>::new();
    for value in instructions(kernel, &graph.cfg) {
        let mut cost = if kernel.op(value).effect() == Effect::Pure { 1 } else { u8::MAX };
        kernel.op(value).for_each_operand(|operand| cost = cost.saturating_add(costs[operand]));
        costs[value] = cost;
    }
    costs
}

struct Extractor<'k> {
    kernel: &'k Function,
    graph: &'k Graph,
    /// The region that each block starts.
    numbers: FxHashMap<Block, usize>,
    costs: SecondaryMap<Value, u8>,
    /// The values that some region restores, by their numbers, and the reverse.
    saved: Vec<Value>,
    saved_numbers: FxHashMap<Value, u32>,
}

/// A region that is being copied out of the kernel.
struct Copy {
    function: Function,
    cfg: Cfg,
    dominators: Dominators,
    loops: Loops,
    /// The copy of each of the kernel's blocks and values that the region has.
    blocks: FxHashMap<Block, Block>,
    values: FxHashMap<Value, Value>,
    /// Values that are the same throughout the region, and the block that brought each in.
    imports: FxHashMap<Value, (Value, Block)>,
    /// The private object that stands for each value which has become a variable.
    variables: FxHashMap<Value, Value>,
    /// The blocks that return, each with the kernel's block at which the next region starts.
    exits: Vec<(Block, Block)>,
}

impl Extractor<'_> {
    fn copy(&mut self, start: Block) -> Copy {
        let (mut copy, originals) = self.copy_graph(start);
        let order = copy.cfg.order().to_vec();
        let copied = || order.iter().filter_map(|block| Some((*block, *originals.get(block)?)));
        for (block, original) in copied() {
            for &value in &self.kernel.blocks[original].values {
                let data = &self.kernel.values[value];
                let mut op = if matches!(data.op, Op::Phi(_)) {
                    Op::Phi(Vec::new())
                } else {
                    data.op.clone()
                };
                op.map_operands(|operand| self.operand(&mut copy, operand, block));
                let new = copy.function.add_value(op, data.ty, data.position);
                copy.function.blocks[block].values.push(new);
                copy.values.insert(value, new);
            }
            if let Terminator::Branch(condition, ..) = self.kernel.blocks[original].terminator {
                let condition = self.operand(&mut copy, condition, block);
                copy.function.blocks[block].terminator.map_operands(|_| condition);
            }
        }
        for (_, original) in copied() {
            for &phi in self.kernel.phis(original) {
                for &(from, value) in incoming(self.kernel, phi) {
                    if let Some(&from) = copy.blocks.get(&from) {
                        let value = self.operand(&mut copy, value, from);
                        incoming_mut(&mut copy.function, copy.values[&phi]).push((from, value));
                    }
                }
            }
        }
        copy
    }

    /// Copies the blocks and edges of a region, with no instructions yet.
    fn copy_graph(&self, start: Block) -> (Copy, FxHashMap<Block, Block>) {
        let kernel = self.kernel;
        let mut function =
            Function::new(kernel.name.clone(), kernel.params.clone(), vec![Type::I32]);
        function.slots = kernel.slots.clone();
        let mut blocks = FxHashMap::from_iter([(start, Function::ENTRY)]);
        let mut exits = Vec::new();
        let mut work = vec![start];
        while let Some(original) = work.pop() {
            let data = &kernel.blocks[original];
            let mut terminator = data.terminator.clone();
            let next = match terminator {
                Terminator::Return(_) => Some(Function::ENTRY),
                Terminator::Jump(target) => self.numbers.contains_key(&target).then_some(target),
                Terminator::Branch(..) => None,
            };
            if let Some(next) = next {
                exits.push((blocks[&original], next));
                let number = function.constant(Type::I32, self.numbers[&next] as u64);
                terminator = Terminator::Return(vec![number]);
            }
            terminator.map_successors(|target| {
                *blocks.entry(target).or_insert_with(|| {
                    work.push(target);
                    function.add_block()
                })
            });
            let block = &mut function.blocks[blocks[&original]];
            (block.terminator, block.position, block.cold) = (terminator, data.position, data.cold);
        }
        let cfg = Cfg::new(&function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let originals = blocks.iter().map(|(&original, &copy)| (copy, original)).collect();
        let (values, imports, variables) = Default::default();
        let copy =
            Copy { function, cfg, dominators, loops, blocks, values, imports, variables, exits };
        (copy, originals)
    }

    /// What stands for the kernel's `value` at the end of what `block` has so far.
    fn operand(&mut self, copy: &mut Copy, value: Value, block: Block) -> Value {
        let data = &self.kernel.values[value];
        let Some(defining) = self.graph.definitions.block(value) else {
            return copy.function.leaf(data.op.clone(), data.ty);
        };
        let own = copy.blocks.get(&defining).copied();
        if own.is_some_and(|own| copy.dominators.dominates(own, block)) {
            return copy.values[&value];
        }
        let is_recomputed = self.costs[value] <= MAX_RECOMPUTED;
        if own.is_some() && !is_recomputed {
            self.saved_number(value);
            return copy.read_variable(value, data.ty, block);
        }
        if let Some(&(import, at)) = copy.imports.get(&value)
            && copy.dominators.dominates(at, block)
        {
            return import;
        }
        let mut at = block;
        while let Some(id) = copy.loops.innermost(at) {
            at = copy.dominators.parent(copy.loops.header(id)).unwrap_or(Function::ENTRY);
        }
        let mut op = data.op.clone();
        if is_recomputed {
            op.map_operands(|operand| self.operand(copy, operand, at));
        } else {
            op = Op::Packet(PacketOp::Restore(self.saved_number(value)), Vec::new());
        }
        let mut builder = Builder::new(&mut copy.function, at);
        builder.position = data.position;
        let import = builder.push(op, data.ty);
        copy.imports.insert(value, (import, at));
        import
    }

    fn saved_number(&mut self, value: Value) -> u32 {
        *self.saved_numbers.entry(value).or_insert_with(|| {
            self.saved.push(value);
            self.saved.len() as u32 - 1
        })
    }

    /// Adds the saves, and turns the variables into SSA values again.
    fn finish(&mut self, mut copy: Copy, start: &Start) -> Region {
        let defined = copy.values.keys().filter_map(|value| self.saved_numbers.get(value));
        let mut defined: Vec<u32> = defined.copied().collect();
        defined.sort_unstable();
        let mut early_saves = FxHashMap::default();
        for &number in &defined {
            let value = self.saved[number as usize];
            if !self.save_at_exits(&mut copy, value, number) {
                early_saves.insert(copy.values[&value], number);
            }
        }
        let variables: FxHashMap<Value, Value> =
            copy.variables.iter().map(|(value, &slot)| (copy.values[value], slot)).collect();
        for &block in copy.cfg.order() {
            after_definitions(&mut copy.function, block, |builder, value| {
                if let Some(&number) = early_saves.get(&value) {
                    builder.packet(PacketOp::Save(number), &[value], Type::Void, 1);
                }
                if let Some(&slot) = variables.get(&value) {
                    assign(builder, slot, value);
                }
            });
        }
        if !variables.is_empty() {
            self.restore_variables(&mut copy, &defined, start.block);
        }
        let mut successors: Vec<_> = copy.exits.iter().map(|exit| self.numbers[&exit.1]).collect();
        successors.sort_unstable();
        successors.dedup();
        let rank = |block| self.graph.cfg.rank(block);
        let repeats = copy.exits.iter().any(|exit| (1..=rank(start.block)).contains(&rank(exit.1)));
        let (graph, Start { position, waits, .. }) = (canonicalize(&mut copy.function), *start);
        let loops = &self.graph.loops;
        let runs = std::iter::successors(loops.innermost(start.block), |&id| loops.parent(id))
            .map(|id| likely_trips(self.kernel, self.graph, id).unwrap_or(USUAL_ROUNDS))
            .fold(1.0, |runs, trips| (runs * trips).min(1e9));
        Region { function: copy.function, graph, position, successors, waits, repeats, runs }
    }

    /// Saves `value` at each exit after which it may be used. Does nothing, and says so, if one save
    /// at the definition would do the same. That frees the value's register sooner.
    fn save_at_exits(&mut self, copy: &mut Copy, value: Value, number: u32) -> bool {
        let defining = self.graph.definitions.block(value).expect("a leaf is never saved");
        let own = copy.blocks[&defining];
        let may_use = |next| next != defining && self.graph.dominators.dominates(defining, next);
        let exits = copy.exits.iter().filter(|exit| may_use(exit.1));
        let exits: Vec<Block> = exits.map(|exit| exit.0).collect();
        let runs_once = copy.loops.block_depth(own) == 0 && !copy.loops.is_irreducible();
        let is_passed = |&exit: &Block| copy.dominators.dominates(own, exit);
        if runs_once && !exits.is_empty() && exits.iter().all(is_passed) {
            return false;
        }
        for exit in exits {
            let latest = self.operand(copy, value, exit);
            let mut builder = Builder::new(&mut copy.function, exit);
            builder.packet(PacketOp::Save(number), &[latest], Type::Void, 1);
        }
        true
    }

    /// Assigns each variable on entry, ahead of every save, and promotes them all.
    fn restore_variables(&self, copy: &mut Copy, defined: &[u32], start: Block) {
        let body = std::mem::take(&mut copy.function.blocks[Function::ENTRY].values);
        let mut builder = Builder::new(&mut copy.function, Function::ENTRY);
        for &number in defined {
            let value = self.saved[number as usize];
            let defining = self.graph.definitions.block(value).expect("a leaf is never saved");
            // Otherwise every path to a use passes the definition first.
            let is_defined = self.graph.dominators.dominates(defining, start);
            if let Some(&slot) = copy.variables.get(&value).filter(|_| is_defined) {
                let old = builder.packet(PacketOp::Restore(number), &[], self.kernel.ty(value), 1);
                assign(&mut builder, slot, old);
            }
        }
        copy.function.blocks[Function::ENTRY].values.extend(body);
        // The kernel's own objects outlive the region.
        passes::promote(&mut copy.function, self.kernel.slots.len());
        passes::clean_up(&mut copy.function);
        for block in copy.function.blocks.keys() {
            rewrite_block(&mut copy.function, block, |builder, value| {
                let Op::Packet(PacketOp::Save(number), ref saved) = *builder.function.op(value)
                else {
                    return true;
                };
                !matches!(*builder.function.op(saved[0]), Op::Packet(PacketOp::Restore(same), _) if same == number)
            });
        }
    }
}

impl Copy {
    fn read_variable(&mut self, value: Value, ty: Type, block: Block) -> Value {
        let mut builder = Builder::new(&mut self.function, block);
        let slot = *self.variables.entry(value).or_insert_with(|| builder.slot("", 8, 8));
        let content = builder.load(variable_access(ty), slot);
        if ty != Type::Bool {
            return content;
        }
        let zero = builder.int(Type::I32, 0);
        builder.compare(Condition::Ne, content, zero)
    }
}

fn assign(builder: &mut Builder<'_>, slot: Value, mut value: Value) {
    let access = variable_access(builder.ty(value));
    if builder.ty(value) == Type::Bool {
        value = builder.convert(ConvertOp::SignExtend, value, Type::I32);
    }
    builder.store(access, slot, value);
}

fn variable_access(ty: Type) -> Access {
    Access::new(Cell::of(if ty == Type::Bool { Type::I32 } else { ty }), Space::Private)
}

/// Lets `add` append instructions as soon after each value of `block` as any may stand.
fn after_definitions(
    function: &mut Function,
    block: Block,
    mut add: impl FnMut(&mut Builder<'_>, Value),
) {
    let mut due = Vec::new();
    rewrite_block(function, block, |builder, value| {
        if !matches!(builder.function.op(value), Op::Phi(_) | Op::Result(..)) {
            due.drain(..).for_each(|value| add(builder, value));
        }
        due.push(value);
        true
    });
    let mut builder = Builder::new(function, block);
    due.into_iter().for_each(|value| add(&mut builder, value));
}
