//! Finds the runs of adjacent cells that one work-item loads or stores within a block.

use cranecl_ir::analysis::{Aliasing, Location};
use cranecl_ir::{Access, Block, Cell, Effect, Function, Op, Value};

/// Accesses that could still be joined are forgotten past this many, which keeps the pass linear.
const WINDOW: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub value: Value,
    /// The place in its block.
    pub place: usize,
    pub base: Value,
    pub displacement: i64,
    location: Location,
    pub access: Access,
    pub stored: Option<Value>,
}

/// Members in address order.
pub(super) type Run = Vec<Member>;

/// The member at which all of a run can be accessed: its last store to run, or its first load.
pub(super) fn anchor(run: &Run) -> &Member {
    let anchor = match run[0].stored {
        Some(_) => run.iter().max_by_key(|it| it.place),
        None => run.iter().min_by_key(|it| it.place),
    };
    anchor.expect("a run has members")
}

/// `count` says how many of up to 16 adjacent accesses, from some member on, are to be one run.
pub(super) fn find_runs(
    function: &Function,
    block: Block,
    aliasing: &Aliasing<'_>,
    mut count: impl FnMut(&Member, usize) -> usize,
) -> Vec<Run> {
    let mut runs = Vec::new();
    let (mut loads, mut stores): (Vec<Member>, Vec<Member>) = (Vec::new(), Vec::new());
    let mut close = |open: &mut Vec<Member>| split_into_runs(open, &mut count, &mut runs);
    for (place, &value) in function.blocks[block].values.iter().enumerate() {
        let op = function.op(value);
        let (access, address, stored) = match *op {
            Op::Load(access, address) if !access.volatile => (access, address, None),
            Op::Store(access, address, stored) if !access.volatile => {
                (access, address, Some(stored))
            }
            _ => {
                if op.effect() == Effect::Writes {
                    close(&mut loads);
                    close(&mut stores);
                }
                continue;
            }
        };
        let (base, displacement) = function.split_address(address);
        let location = aliasing.locate(function, access, address);
        let member = Member { value, place, base, displacement, location, access, stored };
        if stores.len() >= WINDOW
            || stores.iter().any(|store| store.location.may_overlap(&location))
        {
            close(&mut stores);
        }
        let is_overwritten = |load: &Member| load.location.may_share_object(&location);
        if loads.len() >= WINDOW || stored.is_some() && loads.iter().any(is_overwritten) {
            close(&mut loads);
        }
        // Pointers keep their own cells.
        if access.cell != Cell::Ptr {
            if stored.is_some() { &mut stores } else { &mut loads }.push(member);
        }
    }
    close(&mut loads);
    close(&mut stores);
    runs
}

fn split_into_runs(
    open: &mut Vec<Member>,
    count: &mut impl FnMut(&Member, usize) -> usize,
    runs: &mut Vec<Run>,
) {
    open.sort_by_key(|member| (member.base, member.displacement));
    let mut rest = &open[..];
    while let Some(first) = rest.first() {
        let size = first.access.cell.bytes();
        let adjacent = (0..).zip(rest).take(16).take_while(|&(index, member)| {
            member.base == first.base
                && member.access.cell.bytes() == size
                && member.displacement == first.displacement.wrapping_add(index * i64::from(size))
        });
        let count = count(first, adjacent.count()).max(1);
        if count > 1 {
            runs.push(rest[..count].to_vec());
        }
        rest = &rest[count..];
    }
    open.clear();
}
