//! Cuts a kernel at its barriers into regions that each run for the whole group.
//!
//! A region is all the code from one barrier to the next ones, and returns the number of the region
//! that follows, or [`FINISHED`]. Invariant: no SSA value leaves its region. Whatever outlives a
//! barrier is recomputed, or saved where it is defined and restored where it is used.

use cranecl_ir::analysis::{Axis, Cfg, Dominators, Graph, Inputs, Loops, Shape, Shapes};
use cranecl_ir::edit::{incoming, incoming_mut, instructions, rewrite_block, split_block};
use cranecl_ir::{
    Block, Builder, Effect, Function, Op, PacketOp, Position, Terminator, Type, Value,
};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::canonicalize;

/// The number of the first region, which no other leads to, also means that the kernel has ended.
pub(crate) const FINISHED: usize = 0;

/// Code after a join is copied into each region that reaches it, up to this many instructions.
const MAX_COPIED_TAIL: usize = 64;

/// A value is recomputed if that takes no more instructions than this.
const MAX_RECOMPUTED: u8 = 12;

pub(crate) struct Region {
    pub function: Function,
    pub graph: Graph,
    pub position: Position,
    /// The numbers that it may return.
    pub successors: Vec<usize>,
    /// The values that it saves on some ways, while on others their old selves are still needed.
    pub partly_saved: FxHashSet<u32>,
}

/// A value that outlives a barrier.
pub(crate) struct Saved {
    pub ty: Type,
    /// The best shape that it could be saved in.
    pub shape: Shape,
    /// Whether a region may save it more than once, or restore it after saving it. Unless all lanes
    /// take part each time, they then hold values from different iterations.
    pub is_revisited: bool,
    pub position: Position,
}

/// A kernel in regions.
pub(crate) struct Split {
    pub regions: Vec<Region>,
    pub saved: Vec<Saved>,
    /// Whether some work-items might return while others go on to a barrier.
    pub may_lose_items: bool,
}

/// `takes_turns` says that each work-item goes from region to region by itself.
pub(crate) fn split(mut kernel: Function, takes_turns: bool) -> Split {
    let mut starts = cut_at_barriers(&mut kernel);
    let mut graph = canonicalize(&mut kernel);
    let position = first_position(&kernel, Function::ENTRY);
    if starts.is_empty() {
        let (successors, partly_saved) = (vec![FINISHED], FxHashSet::default());
        let region = Region { function: kernel, graph, position, successors, partly_saved };
        return Split { regions: vec![region], saved: Vec::new(), may_lose_items: false };
    }
    let inputs = Inputs { axis: Axis::Group, ..Inputs::default() };
    let in_group = if takes_turns {
        Some(Shapes::scalar())
    } else {
        (!graph.loops.is_irreducible()).then(|| Shapes::new(&kernel, &graph, inputs))
    };
    let may_lose_items = !in_group
        .as_ref()
        .is_some_and(|shapes| starts.iter().all(|&(start, _)| shapes.is_full(start)));
    if in_group.is_some_and(|shapes| cut_at_shared_joins(&mut kernel, &graph, &shapes, &mut starts))
    {
        graph = Graph::new(&kernel);
    }
    starts.insert(0, (Function::ENTRY, position));
    starts.sort_by_key(|&(block, _)| graph.cfg.rank(block));
    let mut splitter = Splitter {
        kernel: &kernel,
        graph: &graph,
        numbers: starts.iter().enumerate().map(|(number, &(block, _))| (block, number)).collect(),
        costs: recomputation_costs(&kernel, &graph),
        shapes: Shapes::estimate(&kernel, &graph, Axis::X),
        saved: Vec::new(),
        saved_numbers: FxHashMap::default(),
    };
    let copies: Vec<Copy> = starts.iter().map(|&(start, _)| splitter.copy(start)).collect();
    let regions = (copies.into_iter().zip(starts))
        .map(|(copy, (start, position))| splitter.finish(copy, start, position))
        .collect();
    Split { regions, saved: splitter.saved, may_lose_items }
}

fn first_position(function: &Function, block: Block) -> Position {
    let data = &function.blocks[block];
    let mut positions = data.values.iter().map(|&value| function.values[value].position);
    positions.find(|position| position.line != 0).unwrap_or(data.position)
}

/// Replaces each barrier with a jump, and gives the blocks that follow one.
fn cut_at_barriers(kernel: &mut Function) -> Vec<(Block, Position)> {
    let mut starts = Vec::new();
    for &block in Cfg::new(kernel).order() {
        for index in (0..kernel.blocks[block].values.len()).rev() {
            let value = &kernel.values[kernel.blocks[block].values[index]];
            if value.op == Op::Barrier {
                let position = value.position;
                starts.push((split_block(kernel, block, index + 1), position));
                kernel.blocks[block].values.pop();
            }
        }
    }
    starts
}

/// Starts a region at each join that several regions reach and much code follows. That acts as a
/// barrier, so only a join that the whole group reaches together will do.
fn cut_at_shared_joins(
    kernel: &mut Function,
    graph: &Graph,
    in_group: &Shapes,
    starts: &mut Vec<(Block, Position)>,
) -> bool {
    let mut is_start = SecondaryMap::<Block, bool>::new();
    let mut holds_barrier = SecondaryMap::<Block, bool>::new();
    for &(start, _) in starts.iter() {
        is_start[start] = true;
        let enclosing =
            std::iter::successors(graph.loops.innermost(start), |&l| graph.loops.parent(l));
        enclosing.for_each(|id| holds_barrier[graph.loops.header(id)] = true);
    }
    let mut tails = SecondaryMap::<Block, usize>::new();
    for &block in graph.cfg.order().iter().rev() {
        let data = &kernel.blocks[block];
        let successors = data.terminator.successors().into_iter().filter(|&next| !is_start[next]);
        tails[block] =
            successors.fold(data.values.len() + 1, |sum, next| sum.saturating_add(tails[next]));
    }
    let mut cuts = Vec::new();
    // The one region that reaches the end of each block; none if there are several.
    let mut owners = SecondaryMap::<Block, Option<Block>>::new();
    for &block in graph.cfg.order() {
        let predecessors = graph.cfg.predecessors(block).iter();
        let forward = predecessors.filter(|&&from| graph.cfg.rank(from) < graph.cfg.rank(block));
        owners[block] = match forward.map(|&from| owners[from]).reduce(|a, b| a.filter(|_| a == b))
        {
            _ if is_start[block] => Some(block),
            _ if holds_barrier[block] => None,
            owner => owner.unwrap_or(Some(block)),
        };
        if owners[block].is_none() && tails[block] > MAX_COPIED_TAIL && in_group.is_full(block) {
            owners[block] = Some(block);
            cuts.push(block);
        }
    }
    for &block in &cuts {
        let start = split_block(kernel, block, kernel.phis(block).len());
        starts.push((start, first_position(kernel, start)));
    }
    !cuts.is_empty()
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

struct Splitter<'k> {
    kernel: &'k Function,
    graph: &'k Graph,
    /// The region that each block starts.
    numbers: FxHashMap<Block, usize>,
    costs: SecondaryMap<Value, u8>,
    shapes: Shapes,
    saved: Vec<Saved>,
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
    /// Values from earlier regions, and the block that brought each in.
    imports: FxHashMap<Value, (Value, Block)>,
    /// The blocks that return, each with the kernel's block at which the next region starts.
    exits: Vec<(Block, Block)>,
}

impl Splitter<'_> {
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
        let (values, imports) = Default::default();
        (Copy { function, cfg, dominators, loops, blocks, values, imports, exits }, originals)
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
        if let Some(&(import, at)) = copy.imports.get(&value)
            && copy.dominators.dominates(at, block)
        {
            return import;
        }
        let mut outside_loops = block;
        while let Some(id) = copy.loops.innermost(outside_loops) {
            outside_loops =
                copy.dominators.parent(copy.loops.header(id)).unwrap_or(Function::ENTRY);
        }
        let (op, at) = if self.costs[value] <= MAX_RECOMPUTED {
            let mut op = data.op.clone();
            op.map_operands(|operand| self.operand(copy, operand, outside_loops));
            (op, outside_loops)
        } else {
            let number = self.saved_number(value);
            let restore = Op::Packet(PacketOp::Restore(number), Vec::new());
            let may_be_new = |own: Block| {
                copy.cfg.rank(own) < copy.cfg.rank(block)
                    || copy.loops.block_depth(own) > 0
                    || copy.loops.is_irreducible()
            };
            match own {
                // Some lanes may have defined it again by now, and others not.
                Some(own) if may_be_new(own) => {
                    self.saved[number as usize].is_revisited = true;
                    return Builder::new(&mut copy.function, block).push(restore, data.ty);
                }
                Some(_) => (restore, Function::ENTRY),
                None => (restore, outside_loops),
            }
        };
        let mut builder = Builder::new(&mut copy.function, at);
        builder.position = data.position;
        let import = builder.push(op, data.ty);
        copy.imports.insert(value, (import, at));
        import
    }

    fn saved_number(&mut self, value: Value) -> u32 {
        *self.saved_numbers.entry(value).or_insert_with(|| {
            let data = &self.kernel.values[value];
            self.saved.push(Saved {
                ty: data.ty,
                shape: self.shapes.of(value),
                is_revisited: false,
                position: data.position,
            });
            self.saved.len() as u32 - 1
        })
    }

    /// Whether the region at `start` can pass by the definition of `value` on its way to one that
    /// may use it, as an inner loop with a barrier does with the values of the outer loop.
    fn may_keep(&self, copy: &Copy, start: Block, value: Value) -> bool {
        let defining = self.graph.definitions.block(value).expect("a leaf is never saved");
        let is_defined_at = |block| self.graph.dominators.dominates(defining, block);
        let passes_by = |exit| !copy.dominators.dominates(copy.blocks[&defining], exit);
        is_defined_at(start)
            && copy.exits.iter().any(|&(exit, next)| is_defined_at(next) && passes_by(exit))
    }

    /// Saves what later regions restore.
    fn finish(&mut self, mut copy: Copy, start: Block, position: Position) -> Region {
        let kept = copy.values.keys().filter_map(|&value| {
            self.saved_numbers.get(&value).filter(|_| self.may_keep(&copy, start, value))
        });
        let partly_saved = kept.copied().collect();
        let saves: FxHashMap<Value, u32> = (copy.values.iter())
            .filter_map(|(original, &value)| Some((value, *self.saved_numbers.get(original)?)))
            .collect();
        for &block in copy.cfg.order() {
            let mut due = Vec::new();
            let mut flush = |builder: &mut Builder<'_>, due: &mut Vec<Value>| {
                for value in due.drain(..) {
                    let number = saves[&value];
                    self.saved[number as usize].is_revisited |= copy.loops.block_depth(block) > 0;
                    builder.packet(PacketOp::Save(number), &[value], Type::Void, 1);
                }
            };
            rewrite_block(&mut copy.function, block, |builder, value| {
                if !matches!(builder.function.op(value), Op::Phi(_) | Op::Result(..)) {
                    flush(builder, &mut due);
                }
                due.extend(saves.contains_key(&value).then_some(value));
                true
            });
            flush(&mut Builder::new(&mut copy.function, block), &mut due);
        }
        let mut successors: Vec<_> = copy.exits.iter().map(|exit| self.numbers[&exit.1]).collect();
        successors.sort_unstable();
        successors.dedup();
        let graph = canonicalize(&mut copy.function);
        Region { function: copy.function, graph, position, successors, partly_saved }
    }
}
