//! Chooses how many work-items make a packet.
//!
//! Each varying value takes one or more registers. More of them hide the latency of a dependent
//! chain and share the scalar work, until the hottest code runs out of registers.

use cranecl_ir::analysis::{Shape, Shapes};
use cranecl_ir::edit::incoming;
use cranecl_ir::{BinaryOp, Block, Effect, Function, Op, Terminator, Touch, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::Variant;
use crate::frame::MAX_LANES;
use crate::prepare::Prepared;
use crate::prepare::regions::Region;
use crate::target::Machine;

/// A work-item with more private memory than this has a packet to itself.
const MAX_VECTORIZED_PRIVATE: u64 = 1 << 20;

/// A packet's private memory should stay in the first-level cache.
const PRIVATE_BUDGET: u64 = 32 << 10;

/// Compile time follows the instructions times the registers for each value.
const INSTRUCTION_BUDGET: u64 = 4000;

/// A longer loop overflows the cache of decoded instructions: SHA-256 then ran at 0.6 of its speed.
const LOOP_BUDGET: u64 = 2000;

/// Each row keeps its addresses in general registers.
const MAX_ROWS: u64 = 4;

/// Why no region of the kernel is vectorized, if none is.
pub(super) fn forced_scalar(
    variant: &Variant,
    machine: Machine,
    prepared: &Prepared,
) -> Option<&'static str> {
    let kernel = prepared.summary();
    if variant.width == Some(1) {
        Some("as asked")
    } else if !machine.has_vectors {
        Some("the processor lacks SSE 4.1")
    } else if kernel.private_bytes > MAX_VECTORIZED_PRIVATE {
        Some("each work-item has over 1 MiB of private memory")
    } else if variant.width.is_none()
        && !prepared.uses_sub_groups
        && variant.facts.local_size.is_some_and(|size| size[0] == 1)
    {
        Some("a work-group is one work-item wide")
    } else {
        None
    }
}

/// The work-items that run in lockstep.
pub(super) struct Choice {
    pub width: u8,
    /// How many rows of such packets would be better than one.
    pub rows: u8,
    pub reason: String,
}

impl Choice {
    fn row(width: u8, reason: &str) -> Self {
        Self { width, rows: 1, reason: reason.into() }
    }
}

/// The packets of the vectorized regions. `machine` is limited to the registers that suit them.
pub(super) fn choose(
    regions: &[(&Region, &Shapes)],
    variant: &Variant,
    machine: &mut Machine,
    prepared: &Prepared,
) -> Choice {
    let widest = *machine;
    *machine = machine.limited_to(256);
    if regions.is_empty() {
        return Choice::row(1, "");
    }
    if prepared.uses_sub_groups {
        return Choice::row(prepared.sub_group_size, "a packet is a sub-group");
    }
    if let Some(width) = variant.width {
        *machine = widest;
        return Choice::row(width, "as asked");
    }
    if variant.quick {
        let reason = "one register for each value, as the launch is small";
        return Choice::row(machine.lanes() as u8, reason);
    }
    let demands: Vec<Demand> =
        regions.iter().map(|&(region, shapes)| Demand::of(region, shapes)).collect();
    let deepest = demands.iter().map(|demand| demand.depth).max().unwrap_or(0);
    let hottest = || demands.iter().filter(|demand| demand.depth == deepest);
    if hottest().all(|demand| demand.walks) {
        return Choice::row(1, "its loop would be mostly gathers, with lanes idle");
    }
    let fills_widest = variant.facts.local_size.is_none_or(|[row, ..]| row % 16 == 0 || row > 64);
    // Work done lane by lane gains nothing from 512 bits, and loses an execution port to them.
    let is_arithmetic = hottest().all(|demand| demand.lane_by_lane <= demand.loop_size / 2);
    if fills_widest && is_arithmetic {
        *machine = widest;
    }
    let register = machine.lanes() as u64;
    let live = hottest().map(|demand| demand.live).max().unwrap_or(1).max(1);
    // A few spills cost less than waiting for a chain.
    let registers = machine.registers() + if deepest == 0 { 4 } else { 8 };
    let mut limits = vec![(registers / live, format!("{live} varying values are live at once"))];

    let traits = prepared.summary();
    let helpers = prepared.calls.order().iter().filter(|&&id| id != prepared.kernel);
    let helpers = helpers.map(|&id| &prepared.calls[id]).filter(|it| !it.is_called_per_lane);
    let size = demands
        .iter()
        .map(|demand| demand.size)
        .chain(helpers.map(|helper| helper.size as u64))
        .sum::<u64>();
    limits.push((INSTRUCTION_BUDGET / size.max(1), "the code is large".into()));
    limits.push((
        PRIVATE_BUDGET / register / traits.private_bytes.max(1),
        "private memory is large".into(),
    ));
    if hottest().any(|demand| demand.is_divergent) {
        let waits = hottest().any(|demand| demand.has_slow_steps);
        limits.push((if waits { 4 } else { 2 }, "lanes leave a loop at different times".into()));
    }
    if hottest().any(|demand| demand.depth > 0 && demand.has_distant_lanes) {
        limits.push((16 / register, "lanes far apart in memory compete for the cache".into()));
    }
    let loop_size = hottest().map(|demand| demand.loop_size).max().unwrap_or(0);
    limits.push((LOOP_BUDGET / loop_size.max(1), "the loop is long".into()));
    if deepest == 0 {
        limits.push((4, "the processor overlaps packets that have no loop".into()));
    }
    let rounded = |registers: u64| 1 << registers.max(1).ilog2();
    let wanted = limits.iter().map(|limit| rounded(limit.0)).min().unwrap_or(1);
    if let Some([row, ..]) = variant.facts.local_size {
        // A last packet that is partly empty costs little in a long row, but masks every access.
        let whole = 1 << row.trailing_zeros().min(MAX_LANES.ilog2());
        let lanes = if whole >= register { whole } else { row.div_ceil(4) };
        limits.push((lanes / register, format!("a work-group is {row} work-items wide")));
    } else {
        limits.push((2, "the local size is not known".into()));
    }
    limits.push(((MAX_LANES as u64 / register).min(8), "it is the widest packet".into()));
    let (registers, reason) =
        limits.into_iter().min_by_key(|limit| rounded(limit.0)).expect("some limits");
    let height = variant.facts.local_size.map_or(1, |size| 1 << size[1].trailing_zeros());
    let rows = (wanted / rounded(registers)).min(height).min(MAX_ROWS);
    Choice { width: (rounded(registers) * register) as u8, rows: rows as u8, reason }
}

/// What a region asks of the machine, with one register for each 32-bit value.
struct Demand {
    /// The depth of its deepest loop.
    depth: u32,
    /// The most registers in use in one of those loops, or in the region if it has none.
    live: u64,
    is_divergent: bool,
    /// Whether that code divides or gathers, which takes many cycles.
    has_slow_steps: bool,
    /// Whether it has an access whose lanes are a kilobyte or more apart.
    has_distant_lanes: bool,
    /// Whether in those loops each lane does little but walk along its own stretch of memory.
    walks: bool,
    /// Roughly the machine instructions.
    size: u64,
    /// The same for one of its deepest loops.
    loop_size: u64,
    /// The part of that which gathers, scatters or is atomic.
    lane_by_lane: u64,
}

impl Demand {
    fn of(region: &Region, shapes: &Shapes) -> Self {
        let (function, loops) = (&region.function, &region.graph.loops);
        let is_hot = |block: &&Block| !function.blocks[**block].cold;
        let blocks = || shapes.order.blocks.iter().filter(is_hot).copied();
        let has_lanes = |&block: &Block| {
            function.blocks[block].values.iter().any(|&value| size(function, shapes, value) > 0)
        };
        let depth =
            blocks().filter(has_lanes).map(|block| loops.block_depth(block)).max().unwrap_or(0);
        let mut stretches: FxHashMap<_, Vec<Block>> = FxHashMap::default();
        for block in blocks().filter(|&block| loops.block_depth(block) == depth) {
            stretches.entry(loops.innermost(block)).or_default().push(block);
        }
        // Lanes that compare values with strides part only in the last iteration or two.
        let scatters_lanes = |&block: &Block| match function.blocks[block].terminator {
            Terminator::Branch(condition, ..) => {
                let mut varies = false;
                function
                    .op(condition)
                    .for_each_operand(|operand| varies |= shapes.of(operand) == Shape::Varying);
                varies
            }
            _ => false,
        };
        let is_divergent = stretches.iter().any(|(id, blocks)| {
            id.is_some_and(|id| shapes.is_divergent_loop(loops.header(id)))
                && blocks.iter().any(scatters_lanes)
        });
        let live =
            stretches.values().map(|blocks| most_live(function, shapes, blocks)).max().unwrap_or(0);
        let hot_values =
            || stretches.values().flatten().flat_map(|&block| &function.blocks[block].values);
        let addresses = || {
            hot_values()
                .filter_map(|&value| Touch::of(function.op(value)))
                .map(|touch| shapes.of(touch.address))
        };
        let divides = |&value: &Value| {
            use BinaryOp::{FDiv, SDiv, SRem, UDiv, URem};
            matches!(function.op(value), Op::Binary(FDiv | SDiv | SRem | UDiv | URem, ..))
        };
        let values = shapes.order.blocks.iter().flat_map(|&block| &function.blocks[block].values);
        let hot_size = |counts: &dyn Fn(&Op) -> bool| {
            let counted = hot_values().filter(|&&value| counts(function.op(value)));
            counted.map(|&value| size(function, shapes, value)).sum::<u64>()
                / stretches.len().max(1) as u64
        };
        Self {
            loop_size: hot_size(&|_| true),
            lane_by_lane: hot_size(&|op| {
                Touch::of(op).is_some_and(|touch| shapes.of(touch.address) == Shape::Varying)
            }),
            has_slow_steps: hot_values().any(divides)
                || addresses().any(|shape| shape == Shape::Varying),
            has_distant_lanes: addresses().any(
                |shape| matches!(shape, Shape::Strided(stride) if stride.unsigned_abs() >= 1024),
            ),
            depth,
            live: live + u64::from(is_divergent),
            is_divergent,
            walks: is_divergent && stretches.values().all(|blocks| walks(function, shapes, blocks)),
            size: values.map(|&value| size(function, shapes, value)).sum(),
        }
    }
}

fn registers(function: &Function, shapes: &Shapes, value: Value) -> u64 {
    match (shapes.of(value), function.ty(value)) {
        (Shape::Strided(_), _) | (_, Type::Void) => 0,
        // An address is only ever needed as its 32-bit index.
        (_, Type::Ptr) => 1,
        (_, ty) => ty.bits().div_ceil(32).into(),
    }
}

fn size(function: &Function, shapes: &Shapes, value: Value) -> u64 {
    let Some(touch) = Touch::of(function.op(value)) else {
        return registers(function, shapes, value);
    };
    match shapes.of(touch.address) {
        Shape::UNIFORM => 0,
        Shape::Strided(stride) if stride == touch.unit.bytes().into() && stride <= 8 => 1,
        _ => 30,
    }
}

/// The most registers that the values defined in `blocks` need at once. Those from outside can be
/// reloaded where they are used.
fn most_live(function: &Function, shapes: &Shapes, blocks: &[Block]) -> u64 {
    let values: Vec<Value> =
        blocks.iter().flat_map(|&block| &function.blocks[block].values).copied().collect();
    let mut is_inside = SecondaryMap::<Value, bool>::new();
    values.iter().for_each(|&value| is_inside[value] = true);
    let mut is_live = SecondaryMap::<Value, bool>::new();
    let (mut live, mut most) = (0, 0);
    let mut read = |value: Value, is_live: &mut SecondaryMap<Value, bool>, live: &mut u64| {
        if is_inside[value] && !std::mem::replace(&mut is_live[value], true) {
            *live += registers(function, shapes, value);
        }
        most = most.max(*live);
    };
    for &phi in function.phis(blocks[0]) {
        function.op(phi).for_each_operand(|operand| read(operand, &mut is_live, &mut live));
    }
    for &value in values[function.phis(blocks[0]).len()..].iter().rev() {
        if std::mem::take(&mut is_live[value]) {
            live -= registers(function, shapes, value);
        }
        if !matches!(function.op(value), Op::Result(..)) {
            function.op(value).for_each_operand(|operand| read(operand, &mut is_live, &mut live));
        }
    }
    most
}

/// Whether a loop gathers through a counter that starts elsewhere in each lane, with little
/// arithmetic beside. Scalar code then has no chain to wait for and no idle lanes.
fn walks(function: &Function, shapes: &Shapes, blocks: &[Block]) -> bool {
    let values = || blocks.iter().flat_map(|&block| &function.blocks[block].values).copied();
    let is_counter = |&phi: &Value| {
        shapes.of(phi) == Shape::Varying
            && incoming(function, phi).iter().any(|&(_, next)| match *function.op(next) {
                Op::Binary(BinaryOp::Add, from, step) | Op::PtrAdd(from, step) => {
                    from == phi && shapes.of(step) == Shape::UNIFORM
                }
                _ => false,
            })
    };
    let addresses =
        values().filter_map(|value| Touch::of(function.op(value))).map(|touch| touch.address);
    let gathers = addresses.filter(|&address| shapes.of(address) == Shape::Varying).count();
    let is_arithmetic = |&value: &Value| {
        function.op(value).effect() == Effect::Pure && function.ty(value) != Type::Ptr
    };
    let arithmetic: u64 =
        values().filter(is_arithmetic).map(|value| registers(function, shapes, value)).sum();
    function.phis(blocks[0]).iter().any(is_counter) && arithmetic < 3 * gathers as u64
}
