//! Gives a function the form that the vectorizer needs.
//!
//! Invariant: one block returns, and every block leads to it; each loop has one latch, which does
//! nothing but jump back; and a value leaves its loop only through a phi in a block that the loop
//! exits to. Lanes leave a loop on different iterations, and those phis keep each lane's last value.

use rustc_hash::FxHashMap;

use crate::analysis::{Graph, Loop};
use crate::edit::{incoming, incoming_mut, redirect, split_block};
use crate::{Block, Builder, Function, Op, Terminator, Type, Value};

/// Rewrites `function`, and gives its new analyses. An irreducible one only gets its one return.
pub fn canonicalize(function: &mut Function) -> Graph {
    let mut graph = Graph::new(function);
    if open_endless_loops(function, &graph) {
        graph = Graph::new(function);
    }
    let joined = join_returns(function, &graph);
    if graph.loops.is_empty() || graph.loops.is_irreducible() {
        return if joined { Graph::new(function) } else { graph };
    }
    for id in graph.loops.iter() {
        let latches: Vec<Block> = graph.loops.latches(id, &graph.cfg).collect();
        join_latches(function, graph.loops.header(id), &latches);
    }
    let mut graph = Graph::new(function);
    close_loops(function, &mut graph);
    graph
}

/// Gives each loop without an exit one that is never taken, so that the return comes after it.
fn open_endless_loops(function: &mut Function, graph: &Graph) -> bool {
    let loops = &graph.loops;
    let is_endless = |&id: &Loop| {
        let mut targets =
            loops.blocks(id).iter().flat_map(|&b| function.blocks[b].terminator.successors());
        targets.all(|target| loops.contains(id, target))
    };
    let endless: Vec<Loop> = loops.iter().filter(is_endless).collect();
    for header in endless.iter().map(|&id| loops.header(id)) {
        let (body, exit) =
            (split_block(function, header, function.phis(header).len()), function.add_block());
        let results =
            function.results.clone().into_iter().map(|ty| function.constant(ty, 0)).collect();
        function.blocks[exit].terminator = Terminator::Return(results);
        function.blocks[header].terminator =
            Terminator::Branch(function.constant(Type::Bool, 1), body, exit);
    }
    !endless.is_empty()
}

fn join_returns(function: &mut Function, graph: &Graph) -> bool {
    let returns =
        |&&block: &&Block| matches!(function.blocks[block].terminator, Terminator::Return(_));
    let returning: Vec<Block> = graph.cfg.order().iter().filter(returns).copied().collect();
    if returning.len() < 2 {
        return false;
    }
    let exit = function.add_block();
    let mut builder = Builder::new(function, exit);
    let types = builder.function.results.clone();
    let results: Vec<Value> = types.into_iter().map(|ty| builder.phi(ty, Vec::new())).collect();
    for block in returning {
        let terminator = &mut builder.function.blocks[block].terminator;
        let old = std::mem::replace(terminator, Terminator::Jump(exit));
        for (&phi, &value) in results.iter().zip(old.operands()) {
            builder.add_incoming(phi, block, value);
        }
    }
    builder.terminate(Terminator::Return(results));
    true
}

fn join_latches(function: &mut Function, header: Block, latches: &[Block]) {
    if let [only] = *latches
        && function.blocks[only].terminator == Terminator::Jump(header)
    {
        return;
    }
    let latch = function.add_block();
    let mut builder = Builder::new(function, latch);
    for phi in builder.function.phis(header).to_vec() {
        let edges = incoming_mut(builder.function, phi);
        let back: Vec<_> = edges.extract_if(.., |(from, _)| latches.contains(from)).collect();
        let value = match back[..] {
            [(_, only)] => only,
            _ => builder.phi(builder.ty(phi), back),
        };
        builder.add_incoming(phi, latch, value);
    }
    builder.jump(header);
    for &block in latches {
        redirect(function, block, header, latch);
    }
}

/// Brings the function into loop-closed SSA form.
fn close_loops(function: &mut Function, graph: &mut Graph) {
    let mut closer =
        Closer { graph, closed: FxHashMap::default(), work: Vec::new(), added: Vec::new() };
    for &block in graph.cfg.order() {
        for index in 0..function.blocks[block].values.len() {
            let user = function.blocks[block].values[index];
            closer.close_operands(function, user, block);
        }
        let mut terminator = function.blocks[block].terminator.clone();
        terminator.map_operands(|value| closer.reaching(function, value, block));
        function.blocks[block].terminator = terminator;
    }
    while let Some((phi, block)) = closer.work.pop() {
        closer.close_operands(function, phi, block);
    }
    for (phi, block) in closer.added {
        function.blocks[block].values.insert(0, phi);
        graph.definitions.set(phi, block);
    }
}

struct Closer<'g> {
    graph: &'g Graph,
    /// The phi that stands for a value in a block.
    closed: FxHashMap<(Value, Block), Value>,
    work: Vec<(Value, Block)>,
    added: Vec<(Value, Block)>,
}

impl Closer<'_> {
    fn close_operands(&mut self, function: &mut Function, user: Value, block: Block) {
        if matches!(function.op(user), Op::Phi(_)) {
            for index in 0..incoming(function, user).len() {
                let (from, value) = incoming(function, user)[index];
                incoming_mut(function, user)[index].1 = self.reaching(function, value, from);
            }
            return;
        }
        let mut escapes = false;
        function
            .op(user)
            .for_each_operand(|value| escapes |= self.left_loop(value, block).is_some());
        if escapes {
            let mut op = function.op(user).clone();
            op.map_operands(|value| self.reaching(function, value, block));
            function.values[user].op = op;
        }
    }

    /// The outermost loop that holds the definition of `value` but not `block`.
    fn left_loop(&self, value: Value, block: Block) -> Option<Loop> {
        let loops = &self.graph.loops;
        let enclosing = loops.around(self.graph.definitions.block(value)?);
        enclosing.take_while(|&id| !loops.contains(id, block)).last()
    }

    /// What stands for `value` in `block`.
    ///
    /// The highest dominator outside the loop gets a phi. Its operands are uses in its predecessors
    /// in turn, until they reach the loop's exits.
    fn reaching(&mut self, function: &mut Function, value: Value, block: Block) -> Value {
        let Some(left) = self.left_loop(value, block) else { return value };
        let mut highest = block;
        while !self.closed.contains_key(&(value, highest))
            && let Some(parent) = self.graph.dominators.parent(highest)
            && !self.graph.loops.contains(left, parent)
        {
            highest = parent;
        }
        let phi = *self.closed.entry((value, highest)).or_insert_with(|| {
            let edges = self.graph.cfg.predecessors(highest).iter().map(|&from| (from, value));
            let data = &function.values[value];
            let phi = function.add_value(Op::Phi(edges.collect()), data.ty, data.position);
            self.work.push((phi, highest));
            self.added.push((phi, highest));
            phi
        });
        self.closed.insert((value, block), phi);
        phi
    }
}
