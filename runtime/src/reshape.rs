//! Rewrites what a kernel asks about its NDRange, so that it can run over another one and not know.
//!
//! Packets run along x within a group. Most forms give them a long x in which neighbours use
//! neighbouring memory. The others turn an unusual launch into ordinary ones.

use cranecl_ir::analysis::{Cfg, Dominators, Loops};
use cranecl_ir::{
    BinaryOp, Builder, ConvertOp, Element, Function, KernelParam, Module, Op, ParamKind,
    Qualifiers, Query, Space, Type, Value,
};
use rustc_hash::FxHashMap;

/// The queries whose answers change when a launch is cut in two along x.
pub(crate) const EXTENT: [Query; 2] = [Query::GlobalOffset(0), Query::GlobalSize(0)];

/// A rewritten kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// It takes the answers to [`EXTENT`] as further arguments.
    Divisible,
    /// It works out its group from its global id, for this local size. Its work-items share nothing.
    Ungrouped([u64; 3]),
    /// Its x and y have changed places. It cannot tell how it is grouped.
    Transposed,
    /// It takes an offset for each `global` and `constant` pointer, and adds it on entry. Code
    /// generation can so go on assuming that an argument is the start of its object.
    Offset,
    /// It runs one part of a range with non-uniform groups, and takes the whole range's local size,
    /// global size and offset as further arguments.
    Part,
}

impl Form {
    /// Rewrites a module with one kernel.
    pub(crate) fn apply(self, module: &mut Module) {
        match self {
            Self::Divisible => {
                let (function, first) = add_params(module, EXTENT.len());
                answer(function, |builder, query| {
                    let index = EXTENT.iter().position(|&asked| asked == query)?;
                    Some(builder.function.param(first + index))
                });
            }
            Self::Offset => add_offsets(module),
            Self::Part => answer_for_whole(module),
            Self::Ungrouped(_) | Self::Transposed => (module.functions.values_mut())
                .for_each(|function| answer(function, |b, query| self.answer(b, query))),
        }
    }

    fn answer(self, builder: &mut Builder<'_>, query: Query) -> Option<Value> {
        let Self::Ungrouped(local_size) = self else {
            return Some(builder.query(match query {
                Query::GlobalId(axis @ ..2) => Query::GlobalId(1 - axis),
                Query::GlobalSize(axis @ ..2) => Query::GlobalSize(1 - axis),
                Query::GlobalOffset(axis @ ..2) => Query::GlobalOffset(1 - axis),
                _ => return None,
            }));
        };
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
            let [id, offset] = [Query::GlobalId(axis), Query::GlobalOffset(axis)]
                .map(|query| builder.query(query));
            builder.binary(BinaryOp::Sub, id, offset)
        };
        Some(builder.binary_constant(op, count, local_size[usize::from(axis)] as i64))
    }
}

/// Gives the kernel further `ulong` parameters. Returns its function, and the index of the first.
fn add_params(module: &mut Module, count: usize) -> (&mut Function, usize) {
    let kernel = &mut module.kernels[0];
    let function = &mut module.functions[kernel.function];
    let first = function.params.len();
    for index in first..first + count {
        kernel.params.push(KernelParam {
            name: format!("added{index}"),
            type_name: Element::Ulong.name().into(),
            kind: ParamKind::Value { element: Element::Ulong, components: 1 },
            qualifiers: Qualifiers::default(),
        });
        function.params.push(Type::I64);
    }
    (function, first)
}

fn add_offsets(module: &mut Module) {
    let is_buffer =
        |kind| matches!(kind, ParamKind::Pointer { space, .. } if space != Space::Local);
    let words = (module.kernels[0].params.iter())
        .flat_map(|param| param.kind.words().into_iter().map(|_| param.kind));
    let pointers: Vec<u32> =
        (0..).zip(words).filter(|&(_, kind)| is_buffer(kind)).map(|(index, _)| index).collect();
    let (function, first) = add_params(module, pointers.len());
    replace(function, |builder, value| {
        let Op::Param(index) = *builder.function.op(value) else { return None };
        let offset = builder.function.param(first + pointers.binary_search(&index).ok()?);
        Some(builder.ptr_add(value, offset))
    });
}

/// Hands the whole range's sizes down through every call, and answers queries from them.
fn answer_for_whole(module: &mut Module) {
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
}

/// Replaces each query for which `give` has an answer, which it may compute on entry.
fn answer(function: &mut Function, mut give: impl FnMut(&mut Builder<'_>, Query) -> Option<Value>) {
    replace(function, |builder, value| {
        let Op::Query(query) = *builder.function.op(value) else { return None };
        give(builder, query)
    });
}

/// Replaces each value for which `give` has another, which it may compute on entry from the old one.
fn replace(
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

/// Whether far fewer accesses would be gathers and scatters with packets along y.
pub(crate) fn prefers_y(function: &Function) -> bool {
    let asks =
        |axis| function.values.values().any(|data| data.op == Op::Query(Query::GlobalId(axis)));
    if !asks(0) || !asks(1) {
        return false;
    }
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let [along_x, along_y] = [0, 1].map(|axis| scattering(function, &cfg, &loops, axis));
    2.0 * along_y < along_x
}

/// A guess at how many accesses of a work-item lie far from those of its neighbour along `axis`.
fn scattering(function: &Function, cfg: &Cfg, loops: &Loops, axis: u8) -> f64 {
    // What a value gains from one work-item to the next, where that is not 0; `None` if unknown.
    let mut steps: FxHashMap<Value, Option<i64>> = FxHashMap::default();
    let mut total = 0.0;
    for &block in cfg.order().iter().filter(|&&block| !function.blocks[block].cold) {
        for &value in &function.blocks[block].values {
            let step = |value| match function.op(value) {
                Op::Query(query) => Some((*query == Query::GlobalId(axis)).into()),
                _ => steps.get(&value).copied().unwrap_or(Some(0)),
            };
            let op = function.op(value);
            if op.access().is_some_and(|(_, address)| {
                step(address).is_none_or(|bytes| bytes.unsigned_abs() > 16)
            }) {
                total += 32_f64.powi(loops.block_depth(block).min(3) as i32);
            }
            let mut is_fixed = true;
            op.for_each_operand(|operand| is_fixed &= step(operand) == Some(0));
            let scaled = |a, factor: Option<u64>| step(a)?.checked_mul(factor? as i64);
            let found = match *op {
                _ if is_fixed => continue,
                Op::PtrAdd(a, b) | Op::Binary(BinaryOp::Add, a, b) => {
                    step(a).zip(step(b)).and_then(|(a, b)| a.checked_add(b))
                }
                Op::Binary(BinaryOp::Sub, a, b) => {
                    step(a).zip(step(b)).and_then(|(a, b)| a.checked_sub(b))
                }
                Op::Binary(BinaryOp::Mul, a, b) => scaled(a, function.as_constant(b)),
                Op::Binary(BinaryOp::Shl, a, b) => {
                    scaled(a, function.as_constant(b).map(|count| 1 << (count % 32)))
                }
                Op::Binary(
                    BinaryOp::SMin | BinaryOp::SMax | BinaryOp::UMin | BinaryOp::UMax,
                    a,
                    b,
                ) if step(b) == Some(0) => step(a),
                Op::Convert(
                    ConvertOp::SignExtend | ConvertOp::ZeroExtend | ConvertOp::Truncate,
                    a,
                ) => step(a),
                Op::Phi(ref incoming) => {
                    incoming.iter().map(|edge| step(edge.1)).find(|&step| step != Some(0)).flatten()
                }
                _ => None,
            };
            steps.insert(value, found);
        }
    }
    total
}
