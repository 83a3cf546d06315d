//! Bundles narrow work-groups, so that each lane of a packet belongs to another group.
//!
//! In the bundled range, x numbers the groups, and y numbers a group's work-items along both its x
//! and its y. The groups' copies of a local array are interleaved, so that the lanes of a packet
//! access adjacent cells when they use the same index.
//!
//! ```text
//! tile[local_id.0] = in[global_id.0]     =>     tile[local_id.1 * count + local_id.0] =
//!                                                   in[global_id.0 * size + local_id.1]
//! ```
//!
//! A barrier then stops the whole bundle, so the caller must ensure that all groups reach the same
//! barriers. An access out of bounds would reach another group's copy, so each access to a local
//! array must be proved to be in bounds.

use rustc_hash::FxHashMap;

use super::reshape::{answer, replace};
use crate::analysis::{Assumptions, CallGraph, Does, Graph, Interval, Ranges};
use crate::edit::{instructions, rewrite_block};
use crate::{
    BinaryOp, Builder, ConvertOp, Function, Global, GlobalData, Linkage, Module, Op, Query, Space,
    Type, Value,
};

/// The local memory of a bundle should stay in the second-level cache.
const MOST_LOCAL_BYTES: u64 = 256 << 10;

/// Work-groups that are neighbours along x. The bundled range has the offset of the real one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bundle {
    /// The size of each group.
    pub local_size: [u64; 3],
    /// How many there are.
    pub count: u64,
    /// The bytes of each `local` argument.
    pub arguments: [u32; Self::MOST_ARGUMENTS],
}

/// How a kernel uses its local arrays.
struct Arrays {
    /// The size of the cells in which each is accessed.
    cells: FxHashMap<Global, u32>,
    /// The array that each pointer leads into.
    owners: FxHashMap<Value, Global>,
}

impl Bundle {
    /// The most `local` arguments that a kernel may have.
    pub const MOST_ARGUMENTS: usize = 6;

    /// The global id of the work-item that has `id` in the bundled range.
    pub fn work_item(self, [x, y, z]: [u64; 3], offset: [u64; 3]) -> [u64; 3] {
        let (row, x, y) = (self.local_size[0], x - offset[0], y - offset[1]);
        [offset[0] + x * row + y % row, offset[1] + y / row, z]
    }

    /// Whether the local memory of the module's one kernel can be bundled.
    pub fn suits(self, module: &Module) -> bool {
        let mut module = module.clone();
        self.adopt_arguments(&mut module);
        self.arrays(&module).is_some()
    }

    /// Gives the kernel a `local` variable in place of each `local` argument.
    fn adopt_arguments(self, module: &mut Module) {
        let kernel = &module.kernels[0];
        let locals = (0..).zip(kernel.params_by_word()).filter(|(_, it)| it.kind.is_local());
        let mut arrays = FxHashMap::default();
        for ((word, param), size) in locals.zip(self.arguments) {
            let array = module.globals.push(GlobalData {
                name: param.name.clone(),
                linkage: Linkage::Internal,
                space: Space::Local,
                size: size.into(),
                align: 128,
                initial: [].into(),
                relocations: Vec::new(),
            });
            arrays.insert(Op::Param(word), array);
        }
        replace(&mut module.functions[kernel.function], |builder, value| {
            let array = *arrays.get(builder.function.op(value))?;
            Some(builder.push(Op::Global(array), Type::Ptr))
        });
    }

    pub(super) fn apply(self, module: &mut Module) {
        self.adopt_arguments(module);
        let Arrays { cells, owners } = self.arrays(module).expect("the kernel suits the bundle");
        for function in module.functions.values_mut() {
            answer(function, |builder, query| self.answer(builder, query));
        }
        cells.keys().for_each(|&array| module.globals[array].size *= self.count);
        let function = &mut module.functions[module.kernels[0].function];
        for block in function.blocks.keys() {
            rewrite_block(function, block, |builder, value| {
                if let Op::PtrAdd(base, offset) = *builder.function.op(value)
                    && owners.contains_key(&value)
                {
                    let offset = builder.binary_constant(BinaryOp::Mul, offset, self.count as i64);
                    builder.function.values[value].op = Op::PtrAdd(base, offset);
                }
                true
            });
        }
        replace(function, |builder, value| {
            let Op::Global(array) = *builder.function.op(value) else { return None };
            let (bytes, group) = (*cells.get(&array)?, builder.query(Query::LocalId(0)));
            let offset = builder.binary_constant(BinaryOp::Mul, group, bytes.into());
            Some(builder.ptr_add(value, offset))
        });
    }

    fn answer(self, builder: &mut Builder<'_>, query: Query) -> Option<Value> {
        use {BinaryOp::*, Query::*};
        let row = self.local_size[0] as i64;
        let by_row = |builder: &mut Builder<'_>, op, query| {
            let number = builder.query(query);
            builder.binary_constant(op, number, row)
        };
        let from_offset = |builder: &mut Builder<'_>, axis| {
            let [id, offset] = [GlobalId(axis), GlobalOffset(axis)].map(|it| builder.query(it));
            (builder.binary(Sub, id, offset), offset)
        };
        Some(match query {
            LocalId(0) => by_row(builder, URem, LocalId(1)),
            LocalId(1) | GlobalSize(1) => by_row(builder, UDiv, query),
            GlobalSize(0) => by_row(builder, Mul, query),
            GlobalId(0) => {
                let (group, offset) = from_offset(builder, 0);
                let first = builder.binary_constant(Mul, group, row);
                let (first, own) =
                    (builder.binary(Add, first, offset), by_row(builder, URem, LocalId(1)));
                builder.binary(Add, first, own)
            }
            GlobalId(1) => {
                let (index, offset) = from_offset(builder, 1);
                let rows = builder.binary_constant(UDiv, index, row);
                builder.binary(Add, rows, offset)
            }
            GroupId(0) => from_offset(builder, 0).0,
            NumGroups(0) => builder.query(GlobalSize(0)),
            LocalSize(axis) | EnqueuedLocalSize(axis) => {
                builder.int(Type::I64, self.local_size[usize::from(axis)] as i64)
            }
            _ => return None,
        })
    }

    /// None unless the kernel itself makes each access, in bounds and to a whole cell.
    fn arrays(self, module: &Module) -> Option<Arrays> {
        let (kernel, calls) = (module.kernels[0].function, CallGraph::of_kernels(module));
        let (function, summary) = (&module.functions[kernel], &calls[kernel]);
        let bytes: u64 = summary.locals.iter().map(|&it| module.globals[it].size).sum();
        let is_shared =
            summary.calls.iter().any(|&it| calls[it].does.contains(Does::LOCAL_VARIABLE));
        (!is_shared && bytes.saturating_mul(self.count) <= MOST_LOCAL_BYTES).then_some(())?;

        let graph = Graph::new(function);
        let ranges = Ranges::new(function, &graph.cfg, &graph.dominators, &self.assumptions());
        let (mut cells, mut owners) = (FxHashMap::default(), FxHashMap::default());
        for (value, data) in &function.values {
            if let Op::Global(array) = data.op
                && module.globals[array].space == Space::Local
            {
                owners.insert(value, array);
            }
        }
        for value in instructions(function, &graph.cfg) {
            if let Op::PtrAdd(base, _) = *function.op(value) {
                owners.extend(owners.get(&base).map(|&array| (value, array)));
            }
        }
        for value in instructions(function, &graph.cfg).filter(|it| !owners.contains_key(it)) {
            let (op, mut pointers) = (function.op(value), 0);
            op.for_each_operand(|operand| pointers += usize::from(owners.contains_key(&operand)));
            if pointers == 0 {
                continue;
            }
            let (access, mut address) = op.access().filter(|_| pointers == 1)?;
            let (array, bytes) = (*owners.get(&address)?, access.cell.bytes());
            let (block, mut offset) = (graph.definitions.block(value)?, Interval::exactly(0));
            while let Op::PtrAdd(base, term) = *function.op(address) {
                let range = ranges.refined_at(function, term, block);
                offset = Interval::without_wrap(BinaryOp::Add, Type::I64, offset, range)?;
                address = (low_zeros(function, term, 4) >= bytes.ilog2()).then_some(base)?;
            }
            let last = module.globals[array].size.checked_sub(bytes.into())? as i64;
            let is_inside = offset.is_within(Interval::new(0, last));
            (is_inside && *cells.entry(array).or_insert(bytes) == bytes).then_some(())?;
        }
        Some(Arrays { cells, owners })
    }

    fn assumptions(self) -> Assumptions {
        let along = |(axis, size): (u8, u64)| {
            let (ids, size) = (Interval::new(0, size as i64 - 1), Interval::exactly(size as i64));
            [
                (Query::LocalId(axis), ids),
                (Query::LocalSize(axis), size),
                (Query::EnqueuedLocalSize(axis), size),
            ]
        };
        let queries = (0..).zip(self.local_size).flat_map(along).collect();
        Assumptions { queries, alias_classes: None }
    }
}

/// How many low bits of `value` are sure to be zero.
fn low_zeros(function: &Function, value: Value, depth: u8) -> u32 {
    let of = |operand| depth.checked_sub(1).map_or(0, |depth| low_zeros(function, operand, depth));
    match *function.op(value) {
        Op::Const(bits) => bits.trailing_zeros(),
        Op::Binary(BinaryOp::Shl, a, count) => {
            let count = function.as_constant(count).unwrap_or(0);
            of(a) + count as u32 % function.ty(value).bits()
        }
        Op::Binary(BinaryOp::Mul, a, b) => of(a) + of(b),
        Op::Binary(BinaryOp::And, a, b) => of(a).max(of(b)),
        Op::Binary(BinaryOp::Add | BinaryOp::Sub, a, b) => of(a).min(of(b)),
        Op::Convert(ConvertOp::SignExtend | ConvertOp::ZeroExtend, a) => of(a),
        _ => 0,
    }
}
