//! Promotes private objects to SSA values, piece by piece.
//!
//! A slot is promoted when every use of its address is a load or store at a constant offset.
//! Accesses may overlap and differ in type. Bytes that were never written read as zero.
//!
//! SSA form can be quadratic: a `switch` that sets another variable in each case gives each variable
//! a phi with an input for each case. Past a budget, such variables stay in memory.

mod pieces;
mod placement;

use cranelift_entity::{EntityRef, entity_impl};

use self::pieces::{Pieces, Span};
use self::placement::{Placement, Usage};
use crate::analysis::{Cfg, Dominators, Groups};
use crate::edit::{Forwarding, size_of};
use crate::{BinaryOp, Block, Builder, Function, Op, Value};

/// The inputs of phis that a variable may have for each block that uses it.
const INPUTS_PER_USAGE: usize = 16;
/// The inputs that a function may have in all, and for each instruction, before that limit applies.
const SPARE_INPUTS: usize = 8192;
const INPUTS_PER_INSTRUCTION: usize = 2;

/// An index into [`Pieces::all`].
#[derive(Clone, Copy, PartialEq, Eq)]
struct Variable(u32);
entity_impl!(Variable);

pub(super) fn run(function: &mut Function) -> bool {
    run_after(function, 0)
}

/// Leaves the first `kept` slots alone.
pub(super) fn run_after(function: &mut Function, kept: usize) -> bool {
    if function.slots.len() <= kept {
        return false;
    }
    let cfg = Cfg::new(function);
    let mut pieces = Pieces::new(function, &cfg, kept);
    if pieces.all.is_empty() {
        return false;
    }
    let dominators = Dominators::new(&cfg);
    let phis = add_phis(function, &cfg, &dominators, &mut pieces);
    if pieces.slots().all(|(_, variables)| variables.is_empty()) {
        return false;
    }
    let mut renamer = Renamer {
        current: vec![None; pieces.all.len()],
        pieces: &pieces,
        phis: &phis,
        undo: Vec::new(),
        forwarding: Forwarding::default(),
    };
    // The length of the undo log on entry to each dominator of the block.
    let mut scopes: Vec<usize> = Vec::new();
    for &block in dominators.preorder() {
        let depth = dominators.depth(block) as usize;
        if let Some(&length) = scopes.get(depth) {
            for (variable, old) in renamer.undo.drain(length..).rev() {
                renamer.current[variable] = old;
            }
            scopes.truncate(depth);
        }
        scopes.push(renamer.undo.len());
        renamer.rename_block(&mut Builder::new(function, block));
    }
    renamer.forwarding.apply(function, cfg.order());
    true
}

/// Makes the phis, still without inputs and in no block, and leaves out the slots that need too many.
fn add_phis(
    function: &mut Function,
    cfg: &Cfg,
    dominators: &Dominators,
    pieces: &mut Pieces,
) -> Groups<Block, (usize, Value)> {
    let mut phis = Vec::new();
    if cfg.order().len() > 1 {
        let usages = find_usages(function, dominators, pieces);
        let mut placement = Placement::new(function, cfg, dominators);
        let inputs = |block: Block| cfg.predecessors(block).len();
        let present: usize =
            cfg.order().iter().map(|&it| function.phis(it).len() * inputs(it)).sum();
        let allowed = SPARE_INPUTS + INPUTS_PER_INSTRUCTION * size_of(function, cfg.order());
        let (mut spare, mut joins) = (allowed.saturating_sub(present), Vec::new());
        for (slot, variables) in pieces.slots().collect::<Vec<_>>() {
            let own = variables.clone().map(|it| usages[Variable::new(it)].len()).sum::<usize>();
            // A slot without a name is a temporary of another pass, which relies on its promotion.
            let is_temporary = function.slots[slot].name.is_empty();
            let mut left = if is_temporary { usize::MAX } else { spare + INPUTS_PER_USAGE * own };
            joins.clear();
            let fits = variables.into_iter().all(|variable| {
                placement.place(&usages[Variable::new(variable)], |block| {
                    joins.push((block, variable));
                    left.checked_sub(inputs(block)).map(|rest| left = rest).is_some()
                })
            });
            if !fits {
                pieces.leave_in_memory(slot);
                spare = 0;
                continue;
            }
            spare = spare.min(left);
            for &(block, variable) in &joins {
                let op = Op::Phi(Vec::with_capacity(inputs(block)));
                let ty = pieces.all[variable].cell.ty();
                phis.push((
                    block,
                    (variable, function.add_value(op, ty, function.blocks[block].position)),
                ));
            }
        }
    }
    Groups::new(function.blocks.len(), &phis)
}

fn find_usages(
    function: &Function,
    dominators: &Dominators,
    pieces: &Pieces,
) -> Groups<Variable, Usage> {
    let mut usages: Vec<(Variable, Usage)> = Vec::new();
    let mut latest = vec![usize::MAX; pieces.all.len()];
    for &block in dominators.preorder() {
        for &value in &function.blocks[block].values {
            let op = function.op(value);
            let Some((span, variables)) = pieces.touched_by(function, op) else { continue };
            let writes = matches!(op, Op::Store(..));
            for variable in variables {
                match usages.get_mut(latest[variable]) {
                    Some((_, usage)) if usage.block == block => usage.writes |= writes,
                    _ => {
                        let reads_first = !writes || !span.covers(pieces.all[variable]);
                        latest[variable] = usages.len();
                        let usage = Usage { block, reads_first, writes };
                        usages.push((Variable::new(variable), usage));
                    }
                }
            }
        }
    }
    Groups::new(pieces.all.len(), &usages)
}

struct Renamer<'a> {
    pieces: &'a Pieces,
    phis: &'a Groups<Block, (usize, Value)>,
    /// The value of each variable here, if it has been written.
    current: Vec<Option<Value>>,
    undo: Vec<(usize, Option<Value>)>,
    forwarding: Forwarding,
}

impl Renamer<'_> {
    fn rename_block(&mut self, builder: &mut Builder) {
        let block = builder.block;
        let old = std::mem::take(&mut builder.function.blocks[block].values);
        builder.function.blocks[block].values.reserve(old.len());
        for &(variable, phi) in &self.phis[block] {
            builder.function.blocks[block].values.push(phi);
            self.set(variable, phi);
        }
        for value in old {
            let op = builder.function.op(value);
            let Some((span, variables)) = self.pieces.touched_by(builder.function, op) else {
                builder.function.blocks[block].values.push(value);
                continue;
            };
            builder.position = builder.function.values[value].position;
            if let Op::Store(_, _, stored) = *builder.function.op(value) {
                variables.for_each(|variable| self.store(builder, span, stored, variable));
            } else {
                let loaded = self.load(builder, span, variables);
                self.forwarding.replace(value, loaded);
            }
        }
        for successor in builder.function.blocks[block].terminator.successors() {
            for &(variable, phi) in &self.phis[successor] {
                let input = self.get(builder, variable);
                builder.add_incoming(phi, block, input);
            }
        }
    }

    fn get(&self, builder: &mut Builder, variable: usize) -> Value {
        let ty = self.pieces.all[variable].cell.ty();
        self.current[variable].unwrap_or_else(|| builder.function.constant(ty, 0))
    }

    fn set(&mut self, variable: usize, value: Value) {
        self.undo.push((variable, self.current[variable].replace(value)));
    }

    fn load(&self, builder: &mut Builder, span: Span, variables: std::ops::Range<usize>) -> Value {
        if self.pieces.all[variables.start] == span {
            return self.get(builder, variables.start);
        }
        let mut bits = builder.int(span.cell.ty().as_int(), 0);
        for variable in variables {
            let value = self.get(builder, variable);
            let part = self.pieces.all[variable].move_bytes(builder, value, span);
            bits = builder.binary(BinaryOp::Or, bits, part);
        }
        span.fill_register(builder, bits)
    }

    fn store(&mut self, builder: &mut Builder, span: Span, stored: Value, variable: usize) {
        let piece = self.pieces.all[variable];
        if piece == span && span.cell.bytes() >= 4 {
            return self.set(variable, stored);
        }
        let mut bits = span.move_bytes(builder, stored, piece);
        if !span.covers(piece) {
            let old = self.get(builder, variable);
            let kept = piece.clear_bytes(builder, old, span);
            bits = builder.binary(BinaryOp::Or, kept, bits);
        }
        let value = piece.fill_register(builder, bits);
        self.set(variable, value);
    }
}
