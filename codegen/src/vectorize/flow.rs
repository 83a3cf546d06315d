//! Turns a function's control flow into that of a packet.
//!
//! Lanes that take different ways wait at their next block, each set under a mask. The packet
//! always runs the earliest block, in the order that the shape analysis gives, at which some lane
//! waits. A uniform branch stays a branch. Invariant: no block runs without an active lane, so
//! uniform loads and loops need no guard of their own.

use std::rc::Rc;

use cranecl_ir::analysis::Shape;
use cranecl_ir::edit::{incoming, incoming_from};
use cranecl_ir::{BinaryOp, Block, Function, Terminator, Type, UnaryOp, Value};
use cranelift_entity::SecondaryMap;

use super::emitter::Emitter;

/// The lanes that wait at one block, and what they bring to its phis.
struct Arrival {
    mask: Value,
    phis: Vec<Value>,
    /// Whether some lane is sure to be among them.
    is_occupied: bool,
}

/// Arrivals by ascending place in the order. An entry that has not changed is the same `Rc`.
type Waiting = Vec<(usize, Rc<Arrival>)>;

/// The state in which a block started.
#[derive(Clone)]
struct Start {
    mask: Value,
    others: Waiting,
}

/// The phis that a loop's back edge completes.
#[derive(Clone)]
struct LoopHead {
    block: Block,
    own: Rc<Arrival>,
    carried: Waiting,
    /// The state before the loop, for the blocks after it.
    before: Start,
}

#[derive(Default)]
struct Flow {
    /// For each block of the source, the ends of output blocks that lead to it.
    edges: SecondaryMap<Block, Vec<(Block, Waiting)>>,
    starts: SecondaryMap<Block, Option<Start>>,
    heads: SecondaryMap<Block, Option<LoopHead>>,
}

impl Emitter<'_, '_> {
    /// Emits the whole function at the cursor. Gives its results, with the cursor where it returns.
    pub(super) fn function(&mut self) -> Vec<Value> {
        let exit = if self.width == 1 { self.copy_flow() } else { self.linearize_flow() };
        let Some((block, source)) = exit else {
            // It never returns, so nothing leads to what follows.
            self.out.block = self.out.function.add_block();
            return Vec::new();
        };
        self.out.block = block;
        self.mask = self.scope.mask;
        self.source.blocks[source].terminator.operands().to_vec()
    }

    /// With one lane any graph can stay as it is, even an irreducible one.
    fn copy_flow(&mut self) -> Option<(Block, Block)> {
        let (source, graph) = (self.source, self.graph);
        let mut starts = SecondaryMap::<Block, Option<Block>>::new();
        let mut ends = starts.clone();
        for &block in graph.cfg.order() {
            starts[block] = Some(self.new_block(source.blocks[block].cold));
        }
        let start = |block: Block| starts[block].expect("the block is reachable");
        self.out.jump(start(Function::ENTRY));
        let mut exit = None;
        for &block in graph.cfg.order() {
            self.out.block = start(block);
            let mut terminator = self.copy_block(block);
            if matches!(terminator, Terminator::Return(_)) {
                exit = Some((self.out.block, block));
                continue;
            }
            terminator.map_successors(start);
            self.out.terminate(terminator);
            ends[block] = Some(self.out.block);
        }
        for &phi in graph.cfg.order().iter().flat_map(|&block| source.phis(block)) {
            for &(from, value) in incoming(source, phi) {
                self.copy_edge(phi, ends[from].expect("a predecessor has been copied"), value);
            }
        }
        exit
    }

    /// Emits `block` for one lane, with phis that have no edges yet. Gives its terminator, which still
    /// names the blocks of the source.
    pub(super) fn copy_block(&mut self, block: Block) -> Terminator {
        let (source, cfg) = (self.source, &self.graph.cfg);
        for &phi in source.phis(block) {
            let copy = self.out.phi(source.ty(phi), Vec::new());
            self.out.function.values[copy].lanes = source.values[phi].lanes;
            self.define(phi, copy);
        }
        self.instructions(block);
        let mut terminator = source.blocks[block].terminator.clone();
        if terminator.successors().iter().any(|&to| cfg.rank(to) <= cfg.rank(block)) {
            self.poll();
        }
        terminator.map_operands(|operand| self.lowered(operand));
        terminator
    }

    /// Gives the copy of `phi` the copy of `value` from `end`, which is an emitted block.
    pub(super) fn copy_edge(&mut self, phi: Value, end: Block, value: Value) {
        self.out.block = end;
        let (phi, value) = (self.lowered(phi), self.lowered(value));
        self.out.add_incoming(phi, end, value);
    }

    /// Emits the blocks under masks. Gives the emitted block that returns, and its source block.
    fn linearize_flow(&mut self) -> Option<(Block, Block)> {
        let (source, shapes) = (self.source, self.shapes);
        let mut flow = Flow::default();
        let entering = Arrival { mask: self.scope.mask, phis: Vec::new(), is_occupied: true };
        self.go_on(&mut flow, vec![(0, Rc::new(entering))]);
        let mut exit = None;
        for &block in &shapes.order.blocks {
            let Some(mut waiting) = self.enter(&mut flow, block) else { continue };
            self.instructions(block);
            match source.blocks[block].terminator {
                Terminator::Return(_) => exit = Some((self.out.block, block)),
                Terminator::Jump(target)
                    if shapes.order.places[target] <= shapes.order.places[block] =>
                {
                    self.repeat(&flow, block, target, &waiting);
                }
                Terminator::Jump(target) => {
                    self.arrive(&mut waiting, block, target, self.mask, true);
                    self.go_on(&mut flow, waiting);
                }
                Terminator::Branch(condition, taken, other)
                    if shapes.of(condition) == Shape::UNIFORM =>
                {
                    let condition = self.lowered(condition);
                    let ways =
                        [taken, other].map(|to| (to, self.new_block(source.blocks[to].cold)));
                    self.out.branch(condition, ways[0].1, ways[1].1);
                    for (target, edge) in ways {
                        self.out.block = edge;
                        let mut waiting = waiting.clone();
                        self.arrive(&mut waiting, block, target, self.mask, true);
                        self.go_on(&mut flow, waiting);
                    }
                }
                Terminator::Branch(condition, taken, other) => {
                    self.remark("divergent branch");
                    let condition = self.lowered(condition);
                    let opposite = self.out.unary(UnaryOp::Not, condition);
                    for (target, condition) in [(taken, condition), (other, opposite)] {
                        let mask = self.masked(condition);
                        self.arrive(&mut waiting, block, target, mask, false);
                    }
                    self.go_on(&mut flow, waiting);
                }
            }
        }
        exit
    }

    /// Lets the lanes of `mask` wait at `target`.
    fn arrive(
        &mut self,
        waiting: &mut Waiting,
        from: Block,
        target: Block,
        mask: Value,
        is_occupied: bool,
    ) {
        let arrival = Arrival { mask, phis: self.phi_inputs(from, target), is_occupied };
        self.wait_at(waiting, target, arrival);
    }

    fn wait_at(&mut self, waiting: &mut Waiting, target: Block, mut arrival: Arrival) {
        let mask = arrival.mask;
        let place = self.shapes.order.places[target];
        match waiting.binary_search_by_key(&place, |entry| entry.0) {
            Ok(index) => {
                let earlier = &waiting[index].1;
                arrival.mask = self.out.binary(BinaryOp::Or, earlier.mask, mask);
                arrival.is_occupied |= earlier.is_occupied;
                // Selecting by the block's mask, and not the edge's, also writes the lanes that
                // take another edge. They do not wait here, so that is harmless, and this mask is
                // ready sooner.
                for (new, &old) in arrival.phis.iter_mut().zip(&earlier.phis) {
                    *new = self.out.select(self.mask, *new, old);
                }
                waiting[index].1 = Rc::new(arrival);
            }
            Err(index) => waiting.insert(index, (place, Rc::new(arrival))),
        }
    }

    fn phi_inputs(&mut self, from: Block, target: Block) -> Vec<Value> {
        let source = self.source;
        let input =
            |&phi: &Value| self.in_shape(incoming_from(source, phi, from), self.shapes.of(phi));
        source.phis(target).iter().map(input).collect()
    }

    /// Ends the current block, which continues with the first of `waiting`.
    fn go_on(&mut self, flow: &mut Flow, waiting: Waiting) {
        flow.edges[self.shapes.order.blocks[waiting[0].0]].push((self.out.block, waiting));
    }

    /// Starts `block`, past the test for an active lane. Gives the lanes that wait elsewhere.
    fn enter(&mut self, flow: &mut Flow, block: Block) -> Option<Waiting> {
        let edges = std::mem::take(&mut flow.edges[block]);
        if edges.is_empty() {
            return None;
        }
        let data = &self.source.blocks[block];
        self.out.position = data.position;
        let mut others = self.merge(edges);
        let (_, mut own) = others.remove(0);
        // If no other lane has moved since the parent started, all of its lanes are here.
        let parent =
            self.shapes.order.parents[block].and_then(|(parent, is_after)| match is_after {
                true => flow.heads[parent].as_ref().map(|head| &head.before),
                false => flow.starts[parent].as_ref(),
            });
        let is_same = |a: &Waiting| {
            a.len() == others.len() && a.iter().zip(&others).all(|(a, b)| Rc::ptr_eq(&a.1, &b.1))
        };
        let whole = match parent {
            _ if others.is_empty() => Some(self.scope.mask),
            Some(parent) if is_same(&parent.others) => Some(parent.mask),
            _ => None,
        };
        self.mask = whole.unwrap_or(own.mask);
        let body = self.new_block(data.cold);
        if whole.is_some() || own.is_occupied {
            self.out.jump(body);
        } else {
            let (any, skip) = (self.any(own.mask), self.new_block(false));
            self.out.branch(any, body, skip);
            self.out.block = skip;
            self.go_on(flow, others.clone());
        }
        self.out.block = body;
        if self.graph.loops.headed_by(block).is_some() {
            own = self.open_loop(flow, block, &own, &mut others);
        }
        for (&phi, &value) in self.source.phis(block).iter().zip(&own.phis) {
            self.define(phi, value);
        }
        if let Some(id) = self.graph.loops.headed_by(block)
            && let Some((together, departures)) = self.finish_stragglers(id)
        {
            let (mut waiting, is_occupied) = (others.clone(), departures.len() == 1);
            for (target, mask, phis) in departures {
                self.wait_at(&mut waiting, target, Arrival { mask, phis, is_occupied });
            }
            self.go_on(flow, waiting);
            self.out.block = together;
        }
        flow.starts[block] = Some(Start { mask: self.mask, others: others.clone() });
        Some(others)
    }

    /// Joins `edges` in a new block, with phis for what differs between them.
    fn merge(&mut self, mut edges: Vec<(Block, Waiting)>) -> Waiting {
        if let [(block, _)] = edges[..] {
            self.out.block = block;
            return edges.remove(0).1;
        }
        let is_cold = edges.iter().all(|&(from, _)| self.out.function.blocks[from].cold);
        let join = self.new_block(is_cold);
        for &(from, _) in &edges {
            self.out.function.blocks[from].terminator = Terminator::Jump(join);
        }
        self.out.block = join;
        let mut places: Vec<usize> =
            edges.iter().flat_map(|(_, w)| w.iter().map(|e| e.0)).collect();
        places.sort_unstable();
        places.dedup();
        let merge_place = |place: usize| {
            let find = |waiting: &Waiting| {
                Some(waiting[waiting.binary_search_by_key(&place, |it| it.0).ok()?].1.clone())
            };
            let found: Vec<_> =
                edges.iter().map(|(from, waiting)| (*from, find(waiting))).collect();
            if let Some(first) = &found[0].1
                && found.iter().all(|(_, a)| a.as_ref().is_some_and(|a| Rc::ptr_eq(a, first)))
            {
                return (place, first.clone());
            }
            let nobody = self.nobody(place);
            let inputs: Vec<_> = found
                .into_iter()
                .map(|(from, a)| (from, a.unwrap_or_else(|| nobody.clone())))
                .collect();
            (place, self.arrival_phis(place, &inputs, false))
        };
        places.into_iter().map(merge_place).collect()
    }

    /// An arrival with no lanes.
    fn nobody(&mut self, place: usize) -> Rc<Arrival> {
        let phis = self.source.phis(self.shapes.order.blocks[place]);
        let phis = phis.iter().map(|&phi| self.out.int(self.source.ty(phi), 0)).collect();
        Rc::new(Arrival { mask: self.out.int(Type::Bool, 0), phis, is_occupied: false })
    }

    /// An arrival made of phis over `inputs`. Unless more edges are to come, equal inputs need none.
    fn arrival_phis(
        &mut self,
        place: usize,
        inputs: &[(Block, Rc<Arrival>)],
        is_open: bool,
    ) -> Rc<Arrival> {
        let mut phi = |ty: Type, shape: Shape, pick: &dyn Fn(&Arrival) -> Value| {
            let edges: Vec<_> =
                inputs.iter().map(|(from, arrival)| (*from, pick(arrival))).collect();
            if !is_open && edges.iter().all(|edge| edge.1 == edges[0].1) {
                return edges[0].1;
            }
            let phi = self.out.phi(ty, edges);
            self.out.function.values[phi].lanes =
                if shape == Shape::Varying { self.width } else { 1 };
            phi
        };
        let mask = phi(Type::Bool, Shape::Varying, &|arrival| arrival.mask);
        let sources = self.source.phis(self.shapes.order.blocks[place]).iter().enumerate();
        let phis = sources
            .map(|(i, &value)| phi(self.source.ty(value), self.shapes.of(value), &|a| a.phis[i]))
            .collect();
        let is_occupied = inputs.iter().all(|(_, arrival)| arrival.is_occupied);
        Rc::new(Arrival { mask, phis, is_occupied })
    }

    /// Makes the header of a loop, where the lanes that have left are carried along with the rest.
    fn open_loop(
        &mut self,
        flow: &mut Flow,
        header: Block,
        own: &Arrival,
        others: &mut Waiting,
    ) -> Rc<Arrival> {
        let before = Start { mask: self.mask, others: others.clone() };
        let (from, block) = (self.out.block, self.new_block(self.source.blocks[header].cold));
        self.out.jump(block);
        self.out.block = block;
        let entering = Arrival { mask: self.mask, phis: own.phis.clone(), is_occupied: true };
        let own =
            self.arrival_phis(self.shapes.order.places[header], &[(from, Rc::new(entering))], true);
        let mut carried = Waiting::new();
        for &place in &self.shapes.carried[header] {
            let index =
                others.binary_search_by_key(&place, |entry| entry.0).unwrap_or_else(|index| {
                    others.insert(index, (place, self.nobody(place)));
                    index
                });
            others[index].1 = self.arrival_phis(place, &[(from, others[index].1.clone())], true);
            carried.push(others[index].clone());
            self.mask = own.mask;
        }
        flow.heads[header] = Some(LoopHead { block, own: own.clone(), carried, before });
        own
    }

    /// Takes a loop's back edge.
    fn repeat(&mut self, flow: &Flow, latch: Block, header: Block, waiting: &Waiting) {
        let head = flow.heads[header].as_ref().expect("a header precedes its latch");
        self.poll();
        let own =
            Arrival { mask: self.mask, phis: self.phi_inputs(latch, header), is_occupied: true };
        let carried = head.carried.iter().map(|(place, phis)| {
            let entry = waiting.iter().find(|entry| entry.0 == *place).expect("it waits outside");
            (phis, &*entry.1)
        });
        for (phis, values) in carried.chain([(&head.own, &own)]) {
            self.out.add_incoming(phis.mask, self.out.block, values.mask);
            for (&phi, &value) in phis.phis.iter().zip(&values.phis) {
                self.out.add_incoming(phi, self.out.block, value);
            }
        }
        self.out.jump(head.block);
    }
}
