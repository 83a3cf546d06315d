//! Rewrites what a kernel asks about its NDRange, so that it can run over another one and not know.
//!
//! Packets run along x within a group. Most forms give them a long x in which neighbours use
//! neighbouring memory. The others turn an unusual launch into ordinary ones.

use rustc_hash::FxHashMap;

pub use super::bundle::Bundle;
use crate::analysis::{Axis, Graph, Shape, Shapes, likely_strides};
use crate::{
    BinaryOp, Builder, Element, Function, KernelParam, Module, Op, ParamKind, Query, Space, Type,
    Value,
};

/// A way to rewrite a kernel. Each variant describes the kernel that results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// It takes an offset for each `global` and `constant` pointer, and adds it on entry. Code
    /// generation can so go on assuming that an argument is the start of its object.
    Offset,
    /// It runs one part of a range with non-uniform groups, and is told the whole range.
    Part,
    /// It works out its group from its global id, for this local size. Its work-items share nothing.
    Ungrouped([u64; 3]),
    /// Its x and y have changed places. It has no sub-groups.
    Transposed,
    /// Several of its groups run as one. It has no sub-groups, and [`Bundle::suits`] it.
    Bundled(Bundle),
    /// It is told where its range starts along x and how long it is, so the range can be cut there.
    Divisible,
    /// Its long float sums are added up in [another order](super::partial_sums).
    PartialSums,
}

/// A `ulong` parameter that a [`Form`] adds after the kernel's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hidden {
    /// How far into its object the parameter of this index points.
    Offset(u32),
    /// What this query gives for the whole range, of which the kernel may be running a part.
    Whole(Query),
}

impl Form {
    /// Rewrites a module with one kernel, and gives the parameters that it has added.
    pub fn apply(self, module: &mut Module) -> Vec<Hidden> {
        match self {
            Self::Offset => add_offsets(module),
            Self::Part => answer_for_whole(module),
            Self::Bundled(bundle) => {
                bundle.apply(module);
                Vec::new()
            }
            Self::PartialSums => {
                super::partial_sums::split_sums(&mut module.functions[module.kernels[0].function]);
                Vec::new()
            }
            Self::Divisible => {
                let extent = [Query::GlobalOffset(0), Query::GlobalSize(0)];
                let (function, first) = add_params(module, extent.len());
                answer(function, |builder, query| {
                    let index = extent.iter().position(|&asked| asked == query)?;
                    Some(builder.function.param(first + index))
                });
                extent.map(Hidden::Whole).into()
            }
            Self::Ungrouped(local_size) => {
                for function in module.functions.values_mut() {
                    answer(function, |builder, query| ungrouped(builder, query, local_size));
                }
                Vec::new()
            }
            Self::Transposed => {
                for function in module.functions.values_mut() {
                    answer(function, |builder, query| Some(builder.query(transposed(query)?)));
                }
                Vec::new()
            }
        }
    }
}

/// The same query about y for one about x, and the reverse.
fn transposed(query: Query) -> Option<Query> {
    Some(match query {
        Query::GlobalId(axis @ ..2) => Query::GlobalId(1 - axis),
        Query::GlobalSize(axis @ ..2) => Query::GlobalSize(1 - axis),
        Query::GlobalOffset(axis @ ..2) => Query::GlobalOffset(1 - axis),
        Query::LocalId(axis @ ..2) => Query::LocalId(1 - axis),
        Query::LocalSize(axis @ ..2) => Query::LocalSize(1 - axis),
        Query::EnqueuedLocalSize(axis @ ..2) => Query::EnqueuedLocalSize(1 - axis),
        Query::GroupId(axis @ ..2) => Query::GroupId(1 - axis),
        Query::NumGroups(axis @ ..2) => Query::NumGroups(1 - axis),
        _ => return None,
    })
}

/// Computes a query about the work-group from the global range, for groups of `local_size`.
fn ungrouped(builder: &mut Builder<'_>, query: Query, local_size: [u64; 3]) -> Option<Value> {
    let (op, axis) = match query {
        Query::LocalSize(axis) | Query::EnqueuedLocalSize(axis) => {
            return Some(builder.int(Type::I64, local_size[usize::from(axis)] as i64));
        }
        Query::NumGroups(axis) | Query::GroupId(axis) => (BinaryOp::UDiv, axis),
        Query::LocalId(axis) => (BinaryOp::URem, axis),
        _ => return None,
    };
    let count = if query == Query::NumGroups(axis) {
        builder.query(Query::GlobalSize(axis))
    } else {
        let [id, offset] =
            [Query::GlobalId(axis), Query::GlobalOffset(axis)].map(|query| builder.query(query));
        builder.binary(BinaryOp::Sub, id, offset)
    };
    Some(builder.binary_constant(op, count, local_size[usize::from(axis)] as i64))
}

/// Gives the kernel further `ulong` parameters. Returns its function, and the index of the first.
fn add_params(module: &mut Module, count: usize) -> (&mut Function, usize) {
    let kernel = &mut module.kernels[0];
    let function = &mut module.functions[kernel.function];
    let first = function.params.len();
    for index in first..first + count {
        let kind = ParamKind::Value { element: Element::Ulong, components: 1 };
        kernel.params.push(KernelParam::new(format!("added{index}"), Element::Ulong.name(), kind));
        function.params.push(Type::I64);
    }
    (function, first)
}

fn add_offsets(module: &mut Module) -> Vec<Hidden> {
    let is_buffer =
        |kind| matches!(kind, ParamKind::Pointer { space, .. } if space != Space::Local);
    let words = (0..).zip(module.kernels[0].params_by_word());
    let pointers: Vec<u32> =
        words.filter(|(_, param)| is_buffer(param.kind)).map(|(index, _)| index).collect();
    let (function, first) = add_params(module, pointers.len());
    replace(function, |builder, value| {
        let Op::Param(index) = *builder.function.op(value) else { return None };
        let offset = builder.function.param(first + pointers.binary_search(&index).ok()?);
        Some(builder.ptr_add(value, offset))
    });
    pointers.into_iter().map(Hidden::Offset).collect()
}

/// Hands the whole range's sizes down through every call, and answers queries from them.
fn answer_for_whole(module: &mut Module) -> Vec<Hidden> {
    const WORDS: usize = 9;
    add_params(module, WORDS);
    let kernel = module.kernels[0].function;
    for (id, function) in module.functions.iter_mut() {
        if id != kernel {
            function.params.extend([Type::I64; WORDS]);
        }
        let first = function.params.len() - WORDS;
        let words: [Value; WORDS] = std::array::from_fn(|index| function.param(first + index));
        for value in function.values.values_mut() {
            if let Op::Call(_, arguments) = &mut value.op {
                arguments.extend(words);
            }
        }
        let [local, global, offset] =
            [0, 3, 6].map(|start| move |axis: u8| words[start + usize::from(axis)]);
        answer(function, |builder, query| {
            Some(match query {
                Query::EnqueuedLocalSize(axis) => local(axis),
                Query::GlobalSize(axis) => global(axis),
                Query::GlobalOffset(axis) => offset(axis),
                Query::NumGroups(axis) => {
                    let last = builder.binary_constant(BinaryOp::Add, global(axis), -1);
                    let group = builder.binary(BinaryOp::UDiv, last, local(axis));
                    builder.binary_constant(BinaryOp::Add, group, 1)
                }
                Query::GroupId(axis) => {
                    let [start, in_part] =
                        [Query::GlobalOffset(axis), query].map(|query| builder.query(query));
                    let skipped = builder.binary(BinaryOp::Sub, start, offset(axis));
                    let before = builder.binary(BinaryOp::UDiv, skipped, local(axis));
                    builder.binary(BinaryOp::Add, before, in_part)
                }
                _ => return None,
            })
        });
    }
    let queries = [Query::EnqueuedLocalSize, Query::GlobalSize, Query::GlobalOffset].into_iter();
    queries.flat_map(|query| [0, 1, 2].map(query)).map(Hidden::Whole).collect()
}

/// Replaces each query for which `give` has an answer, which it may compute on entry.
pub(super) fn answer(
    function: &mut Function,
    mut give: impl FnMut(&mut Builder<'_>, Query) -> Option<Value>,
) {
    replace(function, |builder, value| {
        let Op::Query(query) = *builder.function.op(value) else { return None };
        give(builder, query)
    });
}

/// Replaces each value for which `give` has another, which it may compute on entry from the old one.
pub(super) fn replace(
    function: &mut Function,
    mut give: impl FnMut(&mut Builder<'_>, Value) -> Option<Value>,
) {
    let (values, old_values) = (function.values.keys(), function.values.len());
    let body = std::mem::take(&mut function.blocks[Function::ENTRY].values);
    let mut builder = Builder::new(function, Function::ENTRY);
    let answers: FxHashMap<Value, Value> =
        values.filter_map(|value| Some((value, give(&mut builder, value)?))).collect();
    function.blocks[Function::ENTRY].values.extend(body);
    let swap = |value| answers.get(&value).copied().unwrap_or(value);
    function.values.values_mut().take(old_values).for_each(|value| value.op.map_operands(swap));
    function.blocks.values_mut().for_each(|block| block.terminator.map_operands(swap));
}

/// Whether fewer accesses look like gathers and scatters with packets along y than along x.
pub fn may_prefer_y(function: &Function) -> bool {
    let asks_y = |op: &Op| matches!(op, Op::Query(Query::GlobalId(1) | Query::LocalId(1)));
    if !function.values.values().any(|data| asks_y(&data.op)) {
        return false;
    }
    let graph = Graph::new(function);
    let [along_x, along_y] = [0, 1].map(|axis| {
        let shapes = Shapes::estimate(function, &graph, Axis::Dimension(axis));
        let likely = likely_strides(function, &graph, &shapes);
        let is_scattered = |address| {
            let is_near = |shape| matches!(shape, Shape::Strided(-16..=16));
            !is_near(shapes.of(address)) && !is_near(likely[address])
        };
        let weigh = |&block| {
            let accesses =
                function.blocks[block].values.iter().filter_map(|&it| function.op(it).access());
            let count = accesses.filter(|access| is_scattered(access.1)).count();
            count << (5 * graph.loops.block_depth(block).min(3))
        };
        graph.cfg.order().iter().map(weigh).sum::<usize>()
    });
    along_y < along_x
}
