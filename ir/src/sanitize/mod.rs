//! Instruments a kernel so that its races and uninitialized reads can be found.
//!
//! It runs before the optimizer could move or remove an access, and its result is an ordinary module.
//! Races are found by the host, which is told of accesses and barriers through *events*: host
//! calls that take a [`Site`]'s number, the work-item's linear local id, and two operands. Whether
//! private and local memory has been written is tracked by the kernel itself, in shadow objects.
//!
//! Invariant: the host relies on work-item 0 being the first to run at the start of its group and
//! after each barrier, and on lane 0 of a sub-group being so after a sub-group barrier.

mod emitter;
mod events;
mod pointers;
mod repeats;
mod shadow;

use cranelift_entity::EntitySet;

use self::emitter::Instrumenter;
use self::pointers::Pointers;
use crate::analysis::Cfg;
use crate::passes::{self, Options};
use crate::{Builder, ConvertOp, Function, Inlining, Module, Op, Ordering, Position, Type};

/// The name of the host call of every event.
pub const EVENT: &str = "^event";

/// A place that raises an event, or that an undefined value can come from.
#[derive(Clone, Debug)]
pub struct Site {
    /// What happens there.
    pub event: Event,
    /// The place in the source, then the calls that lead there.
    pub places: Vec<Position>,
}

/// What the host is told of. Brackets list the operands.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// `[linear group id]`: a work-group starts.
    Group,
    /// `[address, size]`: where the group has this `local` object.
    Local(String),
    /// `[address, value]`: an access has been made. If the event has a result, that has a bit set for
    /// each bit read that nobody has written.
    Access(Touch),
    /// `[address]`: an atomic or volatile write is about to be made.
    Release(Ordering),
    /// `[address]`: an atomic or volatile read has been made.
    Acquire(Ordering),
    /// A work-item has passed a fence.
    Fence(Ordering),
    /// The group has passed a barrier.
    Barrier(Ordering),
    /// The work-item's sub-group has passed a sub-group barrier.
    SubGroupBarrier(Ordering),
    /// `[origin]`: an undefined value from that site is used.
    Use(Use),
    /// Never raised. It marks where an undefined value comes from: a read of the named object, or
    /// the declaration of a variable if there is no name.
    Origin(Option<String>),
}

/// The manner of an access.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Touch {
    /// Its size.
    pub bytes: u32,
    /// Whether it writes.
    pub is_write: bool,
    /// Whether it is a plain write that also stands for the read before it, as in `a[i] += x`.
    pub is_update: bool,
    /// Whether it is a volatile write, which counts as atomic after a fence. The next site is then
    /// that of the atomic write.
    pub is_volatile: bool,
    /// Whether another access could race with it.
    pub may_race: bool,
    /// Whether it is atomic and with what scope, or part of an asynchronous copy.
    pub ordering: Ordering,
}

/// What an undefined value must not do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// Decide a branch.
    Branch,
    /// Decide an address.
    Address,
    /// Reach global memory.
    Store,
    /// Reach `printf` or another host call.
    Host,
}

/// What is known of the buffers of the launches that the code is for. Both lists are indexed by the
/// parameters of the kernel's function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Buffers {
    /// The first parameter whose memory overlaps this one's. Past the end of the list, none does.
    pub alias_classes: Vec<u32>,
    /// Whether some of its bytes have never been written.
    pub are_unwritten: Vec<bool>,
}

/// Instruments the one kernel of `module`, and gives its sites. For each `local` parameter the
/// kernel gets two more: its shadow, which is local memory of the same size rounded up to four
/// bytes, and its size as a `ulong`.
pub fn instrument(module: &mut Module, buffers: &Buffers) -> Result<Vec<Site>, passes::Error> {
    let id = module.kernels[0].function;
    // With all in one function, most pointers can be traced to their objects.
    for function in module.functions.values_mut() {
        if !function.name.starts_with("builtin.") || function.params.contains(&Type::Ptr) {
            function.inlining = Inlining::Always;
        }
    }
    passes::find("absorb").expect("it is a pass").run(module, &Options::default())?;
    let mut function = module.functions[id].clone();
    promote_scalars(&mut function);
    let cfg = Cfg::new(&function);
    let pointers = Pointers::new(module, &function, &cfg, buffers);
    let sites = Instrumenter::new(module, &pointers).run(&mut function, &cfg);
    module.functions[id] = function;
    Ok(sites)
}

/// Promotes the variables that hold one value. Promoting a larger object would give zeros for its
/// unwritten parts, so their addresses are made to escape meanwhile.
fn promote_scalars(function: &mut Function) {
    let entry = &mut Builder::new(function, Function::ENTRY);
    let (slots, first) =
        (entry.function.slots.clone(), entry.function.blocks[entry.block].values.len());
    let mut scalars = EntitySet::new();
    for data in entry.function.values.values() {
        if let Op::Store(access, address, _) = data.op
            && let Op::Slot(slot) = *entry.function.op(address)
            && slots[slot].size == access.cell.bytes().into()
        {
            scalars.insert(slot);
        }
    }
    for slot in slots.keys().filter(|&it| !scalars.contains(it)) {
        let address = entry.push(Op::Slot(slot), Type::Ptr);
        entry.convert(ConvertOp::Bitcast, address, Type::I64);
    }
    let pins = entry.function.blocks[entry.block].values[first..].to_vec();
    // One round for each level of pointers to variables that hold pointers.
    (0..4).for_each(|_| passes::promote(function, 0));
    function.blocks[Function::ENTRY].values.retain(|it| pins.binary_search(it).is_err());
}
