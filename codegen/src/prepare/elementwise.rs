//! Finds the code that treats all components of a short vector alike, so that a packet can keep them
//! in memory order and share registers between neighbouring work-items, with no transposing.
//!
//! ```text
//! a0 = load p      a1 = load p + 4   ...           a = load_run p
//! b0 = a0 * s      b1 = a1 * s       ...     =>    b = a * s
//! store q, b0      store q + 4, b1   ...           store_run q, b
//! ```
//!
//! Each value on the right is *elementwise*: it stands for all the components. Invariant: it is used
//! only by other such values and by stores of runs, in its own block and with no other effect between.

use cranecl_ir::analysis::{Aliasing, Assumptions, Axis, Cfg, Graph, Shape, Shapes};
use cranecl_ir::edit::{count_uses, instructions, rewrite_block};
use cranecl_ir::{Block, Builder, Effect, Function, Op, PacketOp, Space, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::narrow::ExactAddresses;
use super::runs::{Member, Run, anchor, find_runs};
use super::tuples::{Tuple, are_alike, may_pack, operand_tuples};
use crate::target::Machine;

/// What a tuple of components is.
#[derive(Clone, Copy)]
enum Node {
    /// The members of this run of loads, in any order.
    Loaded(usize),
    /// Like instructions.
    Computed,
    /// One value for all components, or a uniform one for each.
    Given,
}

/// The tuples that some runs of stores need.
struct Forest<'a> {
    function: &'a Function,
    shapes: &'a Shapes,
    machine: Machine,
    /// The place of each of the block's instructions.
    places: FxHashMap<Value, usize>,
    /// For each member of a run of loads: the run, its own index and the run's length.
    loaded: FxHashMap<Value, (usize, usize, usize)>,
    nodes: FxHashMap<Tuple, Node>,
    /// How often the forest uses each instruction of its own.
    uses: FxHashMap<Value, u32>,
}

pub(super) fn keep_in_memory_order(
    function: &mut Function,
    exact: &mut ExactAddresses,
    assumptions: &Assumptions,
    machine: Machine,
) {
    let graph = Graph::new(function);
    let shapes = Shapes::estimate(function, &graph, Axis::X);
    let aliasing = Aliasing::new(function, &graph.cfg, assumptions);
    let uses = count_uses(function, &graph.cfg);
    for &block in graph.cfg.order() {
        let mut runs = find_runs(function, block, &aliasing, |first, adjacent| {
            gapless_length(function, &shapes, first).filter(|&it| it <= adjacent).unwrap_or(1)
        });
        runs.retain(|run| run.iter().all(|it| it.access.cell == run[0].access.cell));
        if runs.iter().any(|run| run[0].stored.is_some())
            && let Some(nodes) = find_nodes(function, block, &runs, (&shapes, &uses), machine)
        {
            rewrite(function, block, &runs, &nodes, exact);
        }
    }
}

/// For each elementwise value, and each store of one, the components that it stands for; else 0.
pub(crate) fn component_counts(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, u8> {
    let mut counts = SecondaryMap::new();
    for value in instructions(function, cfg).filter(|&it| function.values[it].lanes == 1) {
        let mut count = 0;
        match *function.op(value) {
            Op::Packet(PacketOp::LoadRun(_, length) | PacketOp::StoreRun(_, length), _) => {
                count = length
            }
            Op::Packet(PacketOp::Components, ref operands) => count = operands.len() as u8,
            ref op => op.for_each_operand(|operand| count = count.max(counts[operand])),
        }
        if count > 0 {
            counts[value] = count;
        }
    }
    counts
}

/// The cells from `first` to the same access of the next work-item, if they could be a vector.
fn gapless_length(function: &Function, shapes: &Shapes, first: &Member) -> Option<usize> {
    let Shape::Strided(stride @ 1..) = shapes.of(first.base) else { return None };
    let is_traced = matches!(function.op(first.base), Op::Packet(PacketOp::Element { .. }, _));
    let size = i64::from(first.access.cell.bytes());
    (is_traced && first.access.space != Space::Private && stride % size == 0)
        .then_some((stride / size) as usize)
        .filter(|length| matches!(length, 2 | 3 | 4 | 8 | 16))
}

fn stored(run: &Run) -> Tuple {
    run.iter().filter_map(|it| it.stored).collect()
}

/// The tuples behind all the runs of stores, if the scalar instructions can give way to them.
fn find_nodes(
    function: &Function,
    block: Block,
    runs: &[Run],
    (shapes, uses): (&Shapes, &SecondaryMap<Value, u32>),
    machine: Machine,
) -> Option<FxHashMap<Tuple, Node>> {
    let values = &function.blocks[block].values;
    let places = values.iter().enumerate().map(|(place, &value)| (value, place)).collect();
    let (mut loaded, mut pending, mut last) = (FxHashMap::default(), Vec::new(), 0);
    for (index, run) in runs.iter().enumerate() {
        for (own, member) in run.iter().enumerate() {
            match member.stored {
                Some(_) => last = last.max(member.place),
                None => _ = loaded.insert(member.value, (index, own, run.len())),
            }
        }
        pending.extend(run[0].stored.map(|_| stored(run)));
    }
    let (nodes, own_uses) = Default::default();
    let mut forest = Forest { function, shapes, machine, places, loaded, nodes, uses: own_uses };
    while let Some(tuple) = pending.pop() {
        pending.extend(forest.add(tuple)?);
    }
    // The members of a run that a swizzle leaves out go with the rest.
    let loads = forest.nodes.values().flat_map(|node| match *node {
        Node::Loaded(run) => &runs[run][..],
        _ => &[],
    });
    let mut first = last;
    for member in loads.map(|it| it.value).chain(forest.uses.keys().copied()) {
        (forest.uses.get(&member).copied().unwrap_or(0) == uses[member]).then_some(())?;
        first = first.min(forest.places[&member]);
    }
    let stores: FxHashSet<Value> = runs.iter().flatten().map(|it| it.value).collect();
    let intervenes = |&value: &Value| match function.op(value) {
        _ if stores.contains(&value) => false,
        op => op.effect() == Effect::Writes || matches!(op, Op::SubGroup(..)),
    };
    (!values[first..last].iter().any(intervenes)).then_some(forest.nodes)
}

impl Forest<'_> {
    /// Notes one use of `tuple`. Gives the tuples that it brings, or none if it is irregular.
    fn add(&mut self, tuple: Tuple) -> Option<Vec<Tuple>> {
        let known = self.nodes.get(&tuple).copied();
        let node = known.or_else(|| self.classify(&tuple))?;
        for &member in tuple.iter().filter(|_| !matches!(node, Node::Given)) {
            *self.uses.entry(member).or_default() += 1;
        }
        let operands = match (known, node) {
            (None, Node::Computed) => operand_tuples(self.function, &tuple),
            _ => Vec::new(),
        };
        self.nodes.insert(tuple, node);
        Some(operands)
    }

    fn classify(&self, tuple: &[Value]) -> Option<Node> {
        let (function, first) = (self.function, tuple[0]);
        if let Some(&(run, ..)) = self.loaded.get(&first) {
            // Only a power of two is sure to lie within one register.
            let fits = |(own, member): (usize, &Value)| {
                self.loaded.get(member).is_some_and(|&(other, index, length)| {
                    (other, length) == (run, tuple.len())
                        && (index == own || length.is_power_of_two())
                })
            };
            return tuple.iter().enumerate().all(fits).then_some(Node::Loaded(run));
        }
        let is_uniform = |&it: &Value| self.shapes.of(it) == Shape::UNIFORM;
        if tuple.iter().all(|&it| it == first) || tuple.iter().all(is_uniform) {
            return Some(Node::Given);
        }
        let fits = |(own, &member): (usize, &Value)| {
            self.places.contains_key(&member)
                && !self.uses.contains_key(&member)
                && !tuple[..own].contains(&member)
                && are_alike(function, first, member)
        };
        let is_plain =
            may_pack(function, first, self.machine) && !matches!(function.op(first), Op::Phi(_));
        (is_plain && tuple.iter().enumerate().all(fits)).then_some(Node::Computed)
    }
}

/// Makes each run of loads at its first member, and every other tuple and run at its last.
fn rewrite(
    function: &mut Function,
    block: Block,
    runs: &[Run],
    nodes: &FxHashMap<Tuple, Node>,
    exact: &mut ExactAddresses,
) {
    let (mut accesses, mut computed) = (FxHashMap::default(), FxHashMap::default());
    let mut missing = FxHashMap::default();
    for (tuple, &node) in nodes {
        match node {
            Node::Loaded(run) => accesses.extend(runs[run].iter().map(|it| (it.value, run))),
            Node::Computed => {
                computed.extend(tuple.iter().map(|&member| (member, tuple)));
                missing.insert(tuple, tuple.len());
            }
            Node::Given => {}
        }
    }
    for (index, run) in runs.iter().enumerate().filter(|it| it.1[0].stored.is_some()) {
        accesses.extend(run.iter().map(|it| (it.value, index)));
    }
    let (mut made, mut loads) = (FxHashMap::<Tuple, Value>::default(), FxHashMap::default());
    rewrite_block(function, block, |builder, value| {
        let mut elementwise = |builder: &mut Builder<'_>, tuple: Tuple| {
            let ty = builder.ty(tuple[0]);
            *made.entry(tuple).or_insert_with_key(|tuple| match nodes[tuple] {
                Node::Loaded(run) => {
                    let index = |member| runs[run].iter().position(|it| it.value == member);
                    let picks = tuple.iter().filter_map(|&member| index(member));
                    let pattern = (0..16).zip(picks.cycle()).map(|(lane, index)| {
                        ((lane - lane % tuple.len() + index) as u64) << (4 * lane)
                    });
                    match tuple.iter().eq(runs[run].iter().map(|it| &it.value)) {
                        true => loads[&run],
                        false => {
                            builder.packet(PacketOp::Pick(pattern.sum()), &[loads[&run]], ty, 1)
                        }
                    }
                }
                _ if tuple.iter().all(|&it| it == tuple[0]) => tuple[0],
                _ => builder.packet(PacketOp::Components, tuple, ty, 1),
            })
        };
        if let Some(&tuple) = computed.get(&value) {
            if *missing.entry(tuple).and_modify(|it| *it -= 1).or_default() == 0 {
                let mut operands = operand_tuples(builder.function, tuple).into_iter();
                let mut op = builder.function.op(value).clone();
                op.map_operands(|_| elementwise(builder, operands.next().expect("one for each")));
                made.insert(tuple.clone(), builder.push(op, builder.ty(value)));
            }
            return false;
        }
        let Some(&index) = accesses.get(&value) else { return true };
        let (run, cell) = (&runs[index], runs[index][0].access.cell);
        let anchor = anchor(run);
        if anchor.value == value {
            let (address, length) =
                (builder.ptr_offset(anchor.base, run[0].displacement), run.len());
            let joined = if anchor.stored.is_some() {
                let operands = [address, elementwise(builder, stored(run))];
                builder.packet(PacketOp::StoreRun(cell, length as u8), &operands, Type::Void, 1)
            } else {
                let op = PacketOp::LoadRun(cell, length as u8);
                *loads.entry(index).or_insert(builder.packet(op, &[address], cell.ty(), 1))
            };
            exact.insert(joined, (exact[&value].0, run[0].displacement - anchor.displacement));
        }
        false
    });
}
