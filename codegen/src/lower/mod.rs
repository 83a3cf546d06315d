//! Translates finished IR to Cranelift's, block for block.
//!
//! A value with lanes becomes a list of registers, in lane order. Cranelift always sees 128-bit
//! registers. For a wide machine each stands for 256 or 512 bits, and every instruction carries a
//! [`Mark`] that tells `widen` what to make of it.

mod convert;
mod mask;
mod memory;
mod permute;
mod register;
mod scalar;
mod vector;

use cranecl_ir::analysis::{Cfg, Dominators, Loops};
use cranecl_ir::edit::{count_uses, incoming};
use cranecl_ir::{Block, Function, Inlining, Op, PacketOp, Position, Terminator, Type, Value};
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{
    self as clif, AbiParam, BlockArg, InstBuilder, InstructionData, MemFlagsData, types,
};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_entity::SecondaryMap;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use smallvec::SmallVec;

use crate::frame::Layout;
use crate::target::Machine;
use crate::widen::Mark;
use mask::Mask;

/// What each of Cranelift's source locations stands for.
pub(crate) type Notes = Vec<(Position, Mark)>;

type Registers = SmallVec<[clif::Value; 4]>;

#[derive(Clone, Default)]
enum Lowered {
    #[default]
    Nothing,
    Scalar(clif::Value),
    Lanes(Registers),
    Mask(Mask),
    /// The results of a quad load, or the three of a triple load.
    Quad(Box<[Registers; 4]>),
    /// A contiguous load that its one user makes, a register at a time.
    Deferred,
}

struct Lowerer<'a> {
    source: &'a Function,
    machine: Machine,
    layout: &'a mut Layout,
    builder: FunctionBuilder<'a>,
    values: SecondaryMap<Value, Lowered>,
    uses: SecondaryMap<Value, u32>,
    frame: clif::Value,
    notes: Notes,
    position: Position,
    signature: clif::SigRef,
    cold_signature: clif::SigRef,
}

/// `is_entry` says that Rust calls the function, and so expects the pinned register back.
pub(crate) fn lower(
    source: &Function,
    is_entry: bool,
    (isa, machine): (&dyn TargetIsa, Machine),
    layout: &mut Layout,
) -> (clif::Function, Notes) {
    // Windows' own convention keeps only the low 128 bits of a register over a call.
    let convention = if machine.is_x86 { CallConv::SystemV } else { isa.default_call_conv() };
    let mut signature = clif::Signature::new(convention);
    signature.params = vec![AbiParam::new(types::I64); 3];
    signature.returns.push(AbiParam::new(types::I64));
    let mut cold_signature = clif::Signature::new(CallConv::PreserveAll);
    cold_signature.params.push(AbiParam::new(types::I64));
    let own = if source.inlining == Inlining::Cold { &cold_signature } else { &signature };
    let mut function = clif::Function::with_name_signature(Default::default(), own.clone());
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut function, &mut context);
    let cfg = Cfg::new(source);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let mut blocks = SecondaryMap::<Block, Option<clif::Block>>::new();
    for &block in cfg.order() {
        blocks[block] = Some(builder.create_block());
    }
    let clif_block = |block: Block| blocks[block].expect("the block is reachable");
    builder.append_block_params_for_function_params(clif_block(Function::ENTRY));
    let mut lowerer = Lowerer {
        source,
        machine,
        layout,
        frame: builder.block_params(clif_block(Function::ENTRY))[0],
        signature: builder.import_signature(signature),
        cold_signature: builder.import_signature(cold_signature),
        builder,
        values: SecondaryMap::with_capacity(source.values.len()),
        uses: count_uses(source, &cfg),
        notes: Notes::new(),
        position: Position::default(),
    };
    for &block in cfg.order() {
        source.phis(block).iter().for_each(|&phi| lowerer.declare_phi(phi, clif_block(block)));
    }
    let mut pinned = None;
    for &block in cfg.order() {
        cranecl_ir::interrupt::check();
        lowerer.builder.switch_to_block(clif_block(block));
        if source.blocks[block].cold && block != Function::ENTRY {
            lowerer.builder.set_cold_block(clif_block(block));
        }
        if block == Function::ENTRY && is_entry && machine.is_wide {
            pinned = Some(lowerer.scalar_ins().get_pinned_reg(types::I64));
        }
        lowerer.block(block);
        lowerer.terminator(block, clif_block, pinned, &loops);
    }
    lowerer.builder.seal_all_blocks();
    lowerer.builder.finalize(isa.frontend_config());
    let notes = lowerer.notes;
    (function, notes)
}

/// Nothing traps: accesses are checked beforehand or not at all.
fn flags() -> MemFlagsData {
    MemFlagsData::new().with_notrap()
}

fn scalar_type(ty: Type) -> clif::Type {
    match ty {
        Type::Void | Type::Bool => types::I8,
        Type::I32 => types::I32,
        Type::I64 | Type::Ptr => types::I64,
        Type::F32 => types::F32,
        Type::F64 => types::F64,
    }
}

fn register_type(ty: Type) -> clif::Type {
    match ty {
        Type::Void | Type::Bool | Type::I32 => types::I32X4,
        Type::I64 | Type::Ptr => types::I64X2,
        Type::F32 => types::F32X4,
        Type::F64 => types::F64X2,
    }
}

impl Lowerer<'_> {
    fn declare_phi(&mut self, phi: Value, block: clif::Block) {
        let (ty, lanes) = (self.source.ty(phi), self.source.values[phi].lanes);
        if lanes == 1 {
            self.values[phi] =
                Lowered::Scalar(self.builder.append_block_param(block, scalar_type(ty)));
            return;
        }
        let count = self.register_count(ty, lanes);
        let registers =
            (0..count).map(|_| self.builder.append_block_param(block, register_type(ty))).collect();
        self.values[phi] = Self::with_lanes(ty, registers);
    }

    fn with_lanes(ty: Type, registers: Registers) -> Lowered {
        if ty == Type::Bool {
            Lowered::Mask(Mask::plain(registers))
        } else {
            Lowered::Lanes(registers)
        }
    }

    fn block(&mut self, block: Block) {
        let values = &self.source.blocks[block].values[self.source.phis(block).len()..];
        for (index, &value) in values.iter().enumerate() {
            let data = &self.source.values[value];
            self.position = data.position;
            self.values[value] = match &data.op {
                // These are made again wherever they are used.
                Op::Packet(PacketOp::Steps(_), _) => continue,
                Op::Packet(PacketOp::Load(..), _)
                    if self.can_defer(value, &values[index + 1..]) =>
                {
                    Lowered::Deferred
                }
                _ if data.lanes == 1 => self.scalar_instruction(value),
                _ => self.vector_instruction(value),
            };
        }
    }

    fn terminator(
        &mut self,
        block: Block,
        clif_block: impl Fn(Block) -> clif::Block,
        pinned: Option<clif::Value>,
        loops: &Loops,
    ) {
        let source = self.source;
        self.position = source.blocks[block].position;
        let merit = |target: Block| {
            let stays = loops.innermost(block).is_none_or(|id| loops.contains(id, target));
            (!source.blocks[target].cold, stays && loops.place(target) > loops.place(block))
        };
        let prefers = |a: Block, b: Block| merit(a) >= merit(b);
        match self.source.blocks[block].terminator {
            Terminator::Jump(target) => {
                let arguments = self.arguments(block, target);
                self.scalar_ins().jump(clif_block(target), &arguments);
            }
            Terminator::Branch(condition, taken, other) => {
                // Cranelift lays the second target out next.
                let (away, next) =
                    if prefers(taken, other) { (other, taken) } else { (taken, other) };
                let [first, second] = [away, next].map(|target| self.arguments(block, target));
                let condition = self.condition(condition, away == other);
                self.scalar_ins().brif(
                    condition,
                    clif_block(away),
                    &first,
                    clif_block(next),
                    &second,
                );
            }
            Terminator::Return(ref results) => {
                let results: Vec<_> = results.iter().map(|&status| self.scalar(status)).collect();
                if let Some(pinned) = pinned {
                    self.scalar_ins().set_pinned_reg(pinned);
                }
                self.marked(if pinned.is_some() { Mark::Leaves } else { Mark::Scalar })
                    .return_(&results);
            }
        }
    }

    /// A branch's condition, or its opposite in a form that still fuses with the branch.
    fn condition(&mut self, condition: Value, is_inverted: bool) -> clif::Value {
        let condition = self.scalar(condition);
        if !is_inverted {
            return condition;
        }
        let dfg = &self.builder.func.dfg;
        match dfg.value_def(condition).inst().map(|inst| dfg.insts[inst]) {
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => {
                self.scalar_ins().icmp(cond.complement(), a, b)
            }
            Some(InstructionData::FloatCompare { cond, args: [a, b], .. }) => {
                self.scalar_ins().fcmp(cond.complement(), a, b)
            }
            _ => self.scalar_ins().icmp_imm_u(IntCC::Equal, condition, 0),
        }
    }

    fn arguments(&mut self, from: Block, to: Block) -> Vec<BlockArg> {
        let mut arguments = Vec::new();
        // The phis of a block mostly list their edges in one order.
        let mut place = 0;
        for &phi in self.source.phis(to) {
            let edges = incoming(self.source, phi);
            if edges[place].0 != from {
                place =
                    edges.iter().position(|edge| edge.0 == from).expect("a phi lists each edge");
            }
            let value = edges[place].1;
            match self.source.values[phi].lanes {
                1 => arguments.push(self.scalar(value).into()),
                lanes => {
                    arguments.extend(self.registers(value, lanes).into_iter().map(BlockArg::from))
                }
            }
        }
        arguments
    }
}
