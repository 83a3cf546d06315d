//! Turns a kernel for one work-item into functions that run packets of them in lockstep.
//!
//! The output is the same IR, with lanes. Invariant: arithmetic is lane by lane, and whatever
//! crosses lanes or takes several to memory is a `PacketOp`, so the register width is a matter for
//! the later stages alone.

mod atomics;
mod calls;
mod elementwise;
mod emitter;
mod flow;
mod group;
mod guards;
mod idle;
mod memory;
mod packets;
mod rows;
mod serial;
mod storage;
mod stragglers;
mod strip;
mod sub_group;
mod triples;

use cranecl_ir::{Builder, Function, FunctionId, Inlining, PacketOp, Position, Terminator, Type};
use rustc_hash::FxHashMap;

use crate::frame::{Layout, header};
use crate::prepare::{Prepared, ScheduledRegion};
use crate::tables::Tables;
use crate::target::Machine;
use crate::{Explanation, RegionReport, Strategy, Variant};

/// Gives the function that runs work-groups, then its helpers. Each takes the frame and gives a
/// [`status`](crate::frame::status), and `Word::Function` counts them in this order.
pub(crate) fn vectorize(
    prepared: &Prepared,
    variant: &Variant,
    (strategy, machine): (Strategy, Machine),
    layout: &mut Layout,
    tables: &mut Tables,
) -> (Vec<Function>, Explanation) {
    let (instances, instances_of, buffers, remarks) = Default::default();
    let mut vectorizer = Vectorizer {
        prepared,
        variant,
        strategy,
        machine,
        layout,
        tables,
        instances,
        instances_of,
        buffers,
        remarks,
        source: &prepared.functions[&prepared.kernel],
        called_from: None,
    };
    let mut functions = vec![vectorizer.group_function()];
    while functions.len() <= vectorizer.instances.len() {
        functions.push(vectorizer.helper(functions.len() - 1));
    }
    let report = |region: &ScheduledRegion| RegionReport {
        position: region.position,
        width: vectorizer.width(region),
        reason: region.obstacle.map(|obstacle| obstacle.reason()),
    };
    let regions = prepared.schedule.regions.iter().map(report).collect();
    let remarks =
        vectorizer.remarks.into_iter().map(|(position, text)| (position, text.into())).collect();
    (functions, Explanation::new(vectorizer.strategy, regions, remarks))
}

/// The function that [`Header::trampoline`](crate::frame::Header) points to.
pub(crate) fn trampoline() -> Function {
    let mut function = Function::new("trampoline", Vec::new(), Vec::new());
    function.inlining = Inlining::Cold;
    let mut builder = Builder::new(&mut function, Function::ENTRY);
    let (rescue, unused) =
        (builder.frame_word(header!(rescue), Type::Ptr), builder.int(Type::I64, 0));
    builder.packet(PacketOp::Invoke, &[rescue, unused, unused], Type::I64, 1);
    builder.terminate(Terminator::Return(Vec::new()));
    function
}

/// What all the functions of one variant share.
struct Vectorizer<'a> {
    prepared: &'a Prepared,
    variant: &'a Variant,
    strategy: Strategy,
    machine: Machine,
    layout: &'a mut Layout,
    tables: &'a mut Tables,
    instances: Vec<calls::Instance>,
    instances_of: FxHashMap<(FunctionId, u8), Vec<usize>>,
    /// The frame offsets of the current function's buffers.
    buffers: Vec<i64>,
    remarks: Vec<(Position, &'static str)>,
    /// The function that is being emitted, before it was cut into regions.
    source: &'a Function,
    /// See [`Site::called_from`](crate::tables::Site).
    called_from: Option<i64>,
}

impl Vectorizer<'_> {
    /// The lanes in a packet of `region`.
    fn width(&self, region: &ScheduledRegion) -> u8 {
        if region.obstacle.is_some() { 1 } else { self.strategy.width }
    }

    fn new_function(&mut self, name: String) -> Function {
        self.buffers.clear();
        Function::new(name, Vec::new(), vec![Type::I64])
    }
}
