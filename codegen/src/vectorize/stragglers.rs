//! Finishes a loop in scalar code once few lanes are left in it.
//!
//! A gather costs the same however few lanes are active. So the header of such a loop counts them,
//! and the last few each run a scalar copy of the loop to its end.

use cranecl_ir::analysis::{Loop, Shape, Shapes};
use cranecl_ir::edit::{incoming, incoming_from, size_of};
use cranecl_ir::{Block, Builder, Condition, Effect, Op, PacketOp, Touch, Type, UnaryOp, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::emitter::{Emitter, Scope};
use super::serial::{Kept, Pace};

/// A scalar trip costs about as much as this many lanes of a gathering one.
const LANES_FOR_A_TRIP: u8 = 8;
/// A larger loop is not worth a second copy.
const MOST_INSTRUCTIONS: usize = 120;
/// Each copy analyses the whole function again, so one with more loops gets none.
const MOST_LOOPS: usize = 16;

/// Lanes that have left a loop: where they go, their mask, and what they bring to the phis there.
pub(super) type Departure = (Block, Value, Vec<Value>);

impl Emitter<'_, '_> {
    /// Whether so few lanes are active that scalar code for each beats a gather.
    pub(super) fn are_few_active(&mut self) -> Value {
        let active = self.mask_bits(self.mask);
        let count = self.out.unary(UnaryOp::Popcount, active);
        let few = self.out.int(Type::I64, (self.width / LANES_FOR_A_TRIP).into());
        self.out.compare(Condition::ULe, count, few)
    }

    /// At the header of `id`, once its phis are defined. Gives the block in which the loop goes on in
    /// packets, and the lanes that have finished it instead, with the cursor after them.
    pub(super) fn finish_stragglers(&mut self, id: Loop) -> Option<(Block, Vec<Departure>)> {
        let (source, targets) = (self.source, self.targets_if_worth_finishing(id)?);
        self.remark("the last few lanes finish the loop one by one");
        let are_few = self.are_few_active();
        let [alone, together] = [(); 2].map(|()| self.new_block(false));
        self.out.branch(are_few, alone, together);
        self.out.block = alone;

        let (inputs, ([x, y, z], group)) =
            (self.inputs_of(id), self.scope.ids.expect("a kernel's"));
        let mut operands: Vec<Kept> =
            [x, self.scope.first_lane].map(|it| (it, Shape::Strided(1))).into();
        operands.extend(inputs.iter().map(|&it| self.kept(it)));
        let results = self.for_each_lane(&operands, Pace::Rare, |emitter, scalars| {
            let (shapes, mask) = (Shapes::scalar(), emitter.out.int(Type::Bool, 1));
            let (params, ids) = (emitter.scope.params.clone(), Some(([scalars[0], y, z], group)));
            let scope = Scope { params, mask, ids, first_lane: scalars[1], ..emitter.scope };
            // The buffers hold the other lanes meanwhile.
            let buffers = std::mem::take(&mut emitter.vectorizer.buffers);
            let out = Builder::new(emitter.out.function, emitter.out.block);
            let mut alone =
                Emitter::new(emitter.vectorizer, (source, emitter.graph, &shapes), scope, out, 1);
            inputs.iter().zip(&scalars[2..]).for_each(|(&input, &own)| alone.define(input, own));
            let (results, end) = (alone.copy_loop(id, &targets), alone.out.block);
            (emitter.out.block, emitter.vectorizer.buffers) = (end, buffers);
            results
        });
        let mut values = results[1..].iter().copied();
        let depart = |(number, &target): (i64, &Block)| {
            let (number, mut mask) = (self.out.int(Type::I32, number), self.mask);
            if targets.len() > 1 {
                let goes_there = self.out.compare(Condition::Eq, results[0], number);
                mask = self.masked(goes_there);
            }
            (target, mask, values.by_ref().take(source.phis(target).len()).collect())
        };
        Some((together, (0..).zip(&targets).map(depart).collect()))
    }

    /// The blocks that the loop leads to, if it is a small one that gathers and that lanes leave apart.
    fn targets_if_worth_finishing(&self, id: Loop) -> Option<Vec<Block>> {
        let (source, loops, shapes) = (self.source, &self.graph.loops, self.shapes);
        let (prepared, carried) = (self.vectorizer.prepared, &shapes.carried[loops.header(id)]);
        let may_copy = self.width >= LANES_FOR_A_TRIP
            && !carried.is_empty()
            && self.scope.ids.is_some()
            && prepared.lanes.are_items()
            && !(prepared.uses_sub_groups || self.vectorizer.variant.quick)
            && loops.iter().len() <= MOST_LOOPS
            && size_of(source, loops.blocks(id)) <= MOST_INSTRUCTIONS
            && loops.blocks(id).iter().all(|&it| loops.innermost(it) == Some(id));
        may_copy.then_some(())?;
        let mut gathers = false;
        for &value in loops.blocks(id).iter().flat_map(|&it| &source.blocks[it].values) {
            let op = source.op(value);
            match (op, Touch::of(op)) {
                (Op::Packet(PacketOp::Bounds(_) | PacketOp::Lookup(_), _), _) => {}
                (_, Some(touch)) if !op.watches_memory() && self.elementwise.counts[value] == 0 => {
                    gathers |= self.is_gather(touch.address)
                }
                (Op::Call(..) | Op::SubGroup(..), _) => return None,
                _ => matches!(op.effect(), Effect::Pure | Effect::Pinned).then_some(())?,
            }
        }
        let mut targets: Vec<Block> = self.graph.exits(source, id).iter().map(|it| it.1).collect();
        targets.sort_unstable();
        targets.dedup();
        // Stragglers may only go where the shape analysis already expects lanes to arrive at
        // different times, with different values.
        let takes_any = |&target: &Block| {
            let is_varying = |&phi: &Value| shapes.of(phi) == Shape::Varying;
            (carried.contains(&shapes.order.places[target]) || carried.len() + 1 == targets.len())
                && source.phis(target).iter().all(is_varying)
        };
        (gathers && targets.iter().all(takes_any)).then_some(targets)
    }

    /// The header's phis, and what the loop and its exits use from before it.
    fn inputs_of(&self, id: Loop) -> Vec<Value> {
        let (source, graph, header) = (self.source, self.graph, self.graph.loops.header(id));
        let mut used = Vec::new();
        for &block in graph.loops.blocks(id) {
            let data = &source.blocks[block];
            for &value in &data.values[source.phis(block).len()..] {
                source.op(value).for_each_operand(|operand| used.push(operand));
            }
            used.extend(data.terminator.operands());
            let phis = data.terminator.successors().into_iter().flat_map(|it| source.phis(it));
            used.extend(phis.map(|&phi| incoming_from(source, phi, block)));
        }
        let mut seen = FxHashSet::default();
        used.retain(|&it| {
            !source.op(it).is_leaf() && graph.is_invariant(id, it) && seen.insert(it)
        });
        [source.phis(header), &used].concat()
    }

    /// Runs the loop for one work-item, from the values that the header's phis have. Gives the index
    /// of the target that it leaves for, and then a value for each phi of each target.
    fn copy_loop(&mut self, id: Loop, targets: &[Block]) -> Vec<Value> {
        let (source, header) = (self.source, self.graph.loops.header(id));
        let mut blocks = self.graph.loops.blocks(id).to_vec();
        blocks.sort_unstable_by_key(|&it| self.graph.cfg.rank(it));
        let starts: FxHashMap<Block, Block> =
            blocks.iter().map(|&it| (it, self.new_block(source.blocks[it].cold))).collect();
        let (before, after) = (self.out.block, self.new_block(false));
        let first: Vec<Value> = source.phis(header).iter().map(|&it| self.lowered(it)).collect();
        self.out.jump(starts[&header]);
        self.out.block = after;
        let phis =
            || targets.iter().flat_map(|&to| source.phis(to).iter().map(move |&it| (to, it)));
        let types = [Type::I32].into_iter().chain(phis().map(|it| source.ty(it.1)));
        let results: Vec<Value> = types.map(|ty| self.out.phi(ty, Vec::new())).collect();
        let mut ends = FxHashMap::default();
        for &block in &blocks {
            self.out.block = starts[&block];
            let mut terminator = self.copy_block(block);
            let end = self.out.block;
            terminator.map_successors(|target| {
                let Some(number) = targets.iter().position(|&it| it == target) else {
                    return starts[&target];
                };
                self.out.block = self.new_block(false);
                let number = self.out.int(Type::I32, number as i64);
                self.out.add_incoming(results[0], self.out.block, number);
                for ((to, phi), &result) in phis().zip(&results[1..]) {
                    let value = match to == target {
                        true => self.lowered(incoming_from(source, phi, block)),
                        false => self.out.int(source.ty(phi), 0),
                    };
                    self.out.add_incoming(result, self.out.block, value);
                }
                self.out.jump(after);
                self.out.block
            });
            self.out.block = end;
            self.out.terminate(terminator);
            ends.insert(block, end);
        }
        for (&phi, value) in source.phis(header).iter().zip(first) {
            let phi = self.lowered(phi);
            self.out.add_incoming(phi, before, value);
        }
        for &phi in blocks.iter().flat_map(|&block| source.phis(block)) {
            for &(from, value) in incoming(source, phi).iter().filter(|it| ends.contains_key(&it.0))
            {
                self.copy_edge(phi, ends[&from], value);
            }
        }
        self.out.block = after;
        results
    }
}
