//! Rewrites what a kernel asks about its NDRange, so that it can run over another one and not know.
//!
//! Packets run along x within a group. These forms give them a long x in which neighbours use
//! neighbouring memory.

use cranecl_ir::analysis::{Cfg, Dominators, Loops};
use cranecl_ir::{
    BinaryOp, Builder, ConvertOp, Element, Function, KernelParam, Module, Op, ParamKind,
    Qualifiers, Query, Type, Value,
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
}

impl Form {
    /// Rewrites a module with one kernel.
    pub(crate) fn apply(self, module: &mut Module) {
        if self != Self::Divisible {
            return module
                .functions
                .values_mut()
                .for_each(|function| answer(function, |b, query| self.answer(b, query)));
        }
        let kernel = &mut module.kernels[0];
        let function = &mut module.functions[kernel.function];
        let first = function.params.len();
        for query in EXTENT {
            kernel.params.push(KernelParam {
                name: format!("{query:?}"),
                type_name: Element::Ulong.name().into(),
                kind: ParamKind::Value { element: Element::Ulong, components: 1 },
                qualifiers: Qualifiers::default(),
            });
            function.params.push(Type::I64);
        }
        answer(function, |builder, query| {
            Some(builder.function.param(first + EXTENT.iter().position(|&asked| asked == query)?))
        });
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
            Query::LocalSize(axis) => {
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

/// Replaces each query for which `give` has an answer, which it may compute on entry.
fn answer(function: &mut Function, mut give: impl FnMut(&mut Builder<'_>, Query) -> Option<Value>) {
    let queries: Vec<(Value, Query)> = (function.values.iter())
        .filter_map(
            |(value, data)| {
                if let Op::Query(query) = data.op { Some((value, query)) } else { None }
            },
        )
        .collect();
    let old_values = function.values.len();
    let body = std::mem::take(&mut function.blocks[Function::ENTRY].values);
    let mut builder = Builder::new(function, Function::ENTRY);
    let answers: FxHashMap<Value, Value> = queries
        .into_iter()
        .filter_map(|(value, query)| Some((value, give(&mut builder, query)?)))
        .collect();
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
