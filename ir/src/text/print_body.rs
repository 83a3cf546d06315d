//! Prints one function. It trusts no index, as people print IR to see why it is broken.

use std::collections::BTreeSet;

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::keywords::{Keyword, is_name_character, query_word};
use super::literal::{implied_type, print_literal};
use super::print::{Printer, labels, linkage, list, name, quoted};
use crate::{
    Access, Block, Function, Inlining, Kernel, Linkage, Op, Position, Slot, SubGroupOp, Terminator,
    Type, Value,
};

/// How values and blocks get their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbering {
    /// In the order of the text, which makes it the same for equal functions.
    Sequential,
    /// As in memory, which matches the verifier's errors and changes little from pass to pass.
    Stored,
}

/// The column that source positions are lined up at.
const POSITION_COLUMN: usize = 59;

pub(super) struct BodyPrinter<'a> {
    printer: &'a Printer<'a>,
    function: &'a Function,
    /// The reachable blocks, in the order of the text.
    pub order: Vec<Block>,
    blocks: FxHashMap<Block, usize>,
    values: FxHashMap<Value, usize>,
    params: Vec<String>,
    slots: Vec<(Slot, String)>,
}

impl<'a> BodyPrinter<'a> {
    pub fn new(
        printer: &'a Printer<'a>,
        function: &'a Function,
        kernel: Option<&Kernel>,
        numbering: Numbering,
    ) -> Self {
        let order = reverse_postorder(function);
        let number = |stored, next| if numbering == Numbering::Stored { stored } else { next };
        let (mut blocks, mut values) = (FxHashMap::default(), FxHashMap::default());
        let mut slots = BTreeSet::new();
        let mut note_slot = |operand| match function.values.get(operand).map(|data| &data.op) {
            Some(&Op::Slot(slot)) if function.slots.is_valid(slot) => drop(slots.insert(slot)),
            _ => {}
        };
        for &block in &order {
            blocks.insert(block, number(block.index(), blocks.len()));
            for &value in &function.blocks[block].values {
                let Some(data) = function.values.get(value) else { continue };
                data.op.for_each_operand(&mut note_slot);
                if has_label(&data.op, data.ty) {
                    values.insert(value, number(value.index(), values.len()));
                }
            }
            function.blocks[block].terminator.operands().iter().copied().for_each(&mut note_slot);
        }
        let slot_labels = labels('$', slots.iter().map(|&slot| function.slots[slot].name.as_str()));
        let slots = slots.into_iter().zip(slot_labels).collect();
        let params =
            kernel.and_then(|kernel| source_names(kernel, function)).unwrap_or_else(|| {
                (0..function.params.len()).map(|index| format!("%arg{index}")).collect()
            });
        Self { printer, function, order, blocks, values, params, slots }
    }

    pub fn function(&self) -> String {
        let function = self.function;
        let params = self.params.iter().zip(&function.params);
        let params = list(params, |(label, ty)| format!("{label}: {}", ty.keyword()));
        let mut text =
            format!("{}function @{}({params})", linkage(function.linkage), name(&function.name));
        if !function.results.is_empty() {
            text += &format!(" -> {}", list(&function.results, |ty| ty.keyword().into()));
        }
        if function.inlining != Inlining::Auto {
            text += &format!(" {}", function.inlining.keyword());
        }
        if function.linkage == Linkage::Imported {
            return text + "\n";
        }
        text += " {\n";
        for (slot, label) in &self.slots {
            let data = &function.slots[*slot];
            text += &format!("    slot {label} size {} align {}\n", data.size, data.align);
        }
        for &block in &self.order {
            let data = &function.blocks[block];
            let unroll = data.unroll.map_or(String::new(), |trips| format!(" unroll {trips}"));
            text += &format!(
                "{}:{}{unroll}\n",
                self.block(block),
                if data.cold { " cold" } else { "" }
            );
            for &value in &data.values {
                let position = function.values.get(value).map(|data| data.position);
                push_line(&mut text, &self.instruction(value), position.unwrap_or_default());
            }
            push_line(&mut text, &self.terminator(&data.terminator), data.position);
        }
        text + "}\n"
    }

    pub fn instruction(&self, value: Value) -> String {
        let Some(data) = self.function.values.get(value) else {
            return format!("<missing {value}>");
        };
        let mut operands = Vec::new();
        data.op.for_each_operand(|operand| {
            let (module, index) = (self.printer.module, operands.len());
            let implied = implied_type(module, self.function, &data.op, data.ty, index);
            operands.push(self.operand(operand, implied));
        });
        let all = operands.join(", ");
        let operation = match &data.op {
            Op::Unary(op, _) => format!("{} {all}", op.keyword()),
            Op::Binary(op, ..) => format!("{} {all}", op.keyword()),
            Op::Compare(condition, ..) => format!("{} {all}", condition.keyword()),
            Op::Convert(op, _) => format!("{} {all}", op.keyword()),
            Op::Fma(..) => format!("fma {all}"),
            Op::Select(..) => format!("select {all}"),
            Op::PtrAdd(..) => format!("ptr_add {all}"),
            Op::Phi(incoming) => {
                let edges = incoming.iter().zip(&operands);
                let edge = |(edge, operand): (&(Block, Value), _)| {
                    format!("{}: {operand}", self.block(edge.0))
                };
                format!("phi({})", list(edges, edge))
            }
            Op::Load(manner, _) => format!("load {} {all}", access(*manner)),
            Op::Store(manner, ..) => format!("store {} {all}", access(*manner)),
            Op::Atomic(op, manner, ..) => {
                format!("atomic {} {} {all}", op.keyword(), access(*manner))
            }
            Op::CompareExchange(manner, ..) => {
                format!("compare_exchange {} {all}", access(*manner))
            }
            Op::Fence => "fence".into(),
            Op::Barrier => "barrier".into(),
            Op::SubGroup(op, _) => match *op {
                SubGroupOp::Barrier => "sub_group barrier".into(),
                SubGroupOp::Ballot => format!("sub_group ballot {all}"),
                SubGroupOp::Shuffle => format!("sub_group shuffle {all}"),
                SubGroupOp::Reduce { op, cluster } => {
                    format!("sub_group reduce({cluster}) {} {all}", op.keyword())
                }
                SubGroupOp::Scan { op, is_exclusive } => {
                    let name = if is_exclusive { "exclusive_scan" } else { "scan" };
                    format!("sub_group {name} {} {all}", op.keyword())
                }
            },
            Op::Call(callee, _) => format!("call {}({all})", self.printer.function_label(*callee)),
            Op::Result(_, index) => format!("result {all}, {index}"),
            Op::Host(call, _) => match self.printer.module.host_calls.get(*call) {
                Some(call) => format!("host {} {}({all})", name(&call.name), quoted(&call.text)),
                None => format!("host <missing {call}>({all})"),
            },
            Op::Packet(op, _) => format!("packet {op:?} {all}").trim_end().into(),
            leaf => format!("<leaf {leaf:?}>"),
        };
        let operation = match data.stated_ordering {
            Some(ordering) => format!(
                "{operation} ordering({})",
                list(ordering.iter_names(), |it| it.0.to_lowercase())
            ),
            None => operation,
        };
        let lanes = if data.lanes == 1 { String::new() } else { format!("x{}", data.lanes) };
        match self.values.get(&value) {
            Some(number) if data.ty == Type::Void && data.lanes == 1 => {
                format!("%{number} = {operation}")
            }
            Some(number) => format!("%{number}: {}{lanes} = {operation}", data.ty.keyword()),
            None if data.lanes == 1 => operation,
            None => format!("{lanes} {operation}"),
        }
    }

    pub fn terminator(&self, terminator: &Terminator) -> String {
        match *terminator {
            Terminator::Jump(target) => format!("jump {}", self.block(target)),
            Terminator::Branch(condition, taken, other) => {
                let condition = self.operand(condition, Some(Type::Bool));
                format!("branch {condition}, {}, {}", self.block(taken), self.block(other))
            }
            Terminator::Return(ref results) if results.is_empty() => "return".into(),
            Terminator::Return(ref results) => {
                let result = |(index, &value): (usize, _)| {
                    self.operand(value, self.function.results.get(index).copied())
                };
                format!("return {}", list(results.iter().enumerate(), result))
            }
        }
    }

    pub fn block(&self, block: Block) -> String {
        match self.blocks.get(&block) {
            Some(number) => format!("block{number}"),
            None => format!("<unreachable {block}>"),
        }
    }

    fn operand(&self, value: Value, implied: Option<Type>) -> String {
        let label = self.function.values.get(value).and_then(|data| match data.op {
            Op::Const(bits) => Some(print_literal(data.ty, bits, implied)),
            Op::Param(index) => self.params.get(index as usize).cloned(),
            Op::Slot(slot) => {
                let index = self.slots.binary_search_by_key(&slot, |(slot, _)| *slot).ok()?;
                Some(self.slots[index].1.clone())
            }
            Op::Global(global) => Some(self.printer.global_label(global)),
            Op::Query(query) => Some(query_word(query)),
            _ => self.values.get(&value).map(|number| format!("%{number}")),
        });
        label.unwrap_or_else(|| format!("<undefined {value}>"))
    }
}

/// Whether other instructions may name this one.
fn has_label(op: &Op, ty: Type) -> bool {
    ty != Type::Void || matches!(op, Op::Call(..) | Op::Packet(..))
}

fn access(access: Access) -> String {
    let volatile = if access.volatile { "volatile " } else { "" };
    format!("{volatile}{} {}", access.space.keyword(), access.cell.keyword())
}

fn push_line(text: &mut String, line: &str, position: Position) {
    let Position { file, line: row, column, .. } = position;
    *text += &match (row, file) {
        (0, _) => format!("    {line}\n"),
        (_, 0) => format!("    {line:POSITION_COLUMN$} at {row}:{column}\n"),
        _ => format!("    {line:POSITION_COLUMN$} at {file}:{row}:{column}\n"),
    };
}

/// The labels that a kernel's parameters suggest for its function's, if they are fit to use.
fn source_names(kernel: &Kernel, function: &Function) -> Option<Vec<String>> {
    let mut names = Vec::new();
    for param in &kernel.params {
        let name = &param.name;
        if !name.chars().all(is_name_character) || name.chars().next()?.is_ascii_digit() {
            return None;
        }
        match param.kind.words().len() {
            1 => names.push(format!("%{name}")),
            words => names.extend((0..words).map(|word| format!("%{name}.{word}"))),
        }
    }
    let distinct = names.iter().collect::<FxHashSet<_>>().len();
    (distinct == names.len() && distinct == function.params.len()).then_some(names)
}

/// Unlike the analyses, this passes over edges to blocks that don't exist.
fn reverse_postorder(function: &Function) -> Vec<Block> {
    let mut seen = FxHashSet::default();
    let mut order = Vec::new();
    let mut stack = vec![(Function::ENTRY, false)];
    while let Some((block, is_finished)) = stack.pop() {
        if is_finished {
            order.push(block);
        } else if let Some(data) = function.blocks.get(block).filter(|_| seen.insert(block)) {
            stack.push((block, true));
            stack.extend(data.terminator.successors().into_iter().map(|next| (next, false)));
        }
    }
    order.reverse();
    order
}
