//! Pipes: rings of packets in global memory, which any number of threads fill and drain.
//!
//! The work-items of a packet run in lockstep, so none may wait for another. Hence a commit only
//! counts its packets, and the commit that leaves no reservation open at its end of the pipe hands
//! them all to the other end.
//!
//! Invariant: whatever the reservation id and the index, only packets of the pipe are touched.

mod ring;

use cranecl_ir::Element::{Int, Uchar, Uint, Ulong, Ushort};
use cranecl_ir::ImageAccess::{ReadOnly, WriteOnly};
use smallvec::smallvec;

pub use self::ring::{HEADER_BYTES, header, size};
use self::ring::{Ring, is_valid};
use crate::builtins::collective;
use crate::table::{Builtin, Pattern, READABLE, Target, WRITABLE, WholeTemplate};
use crate::template::{Exprs, Ptr};
use crate::{Call, Pointee, Ty, sub_group};

/// The most pieces of a packet that are copied without a loop.
const UNROLLED: u32 = 16;

const INT: Pattern = Pattern::INT;
const UINT: Pattern = Pattern::UINT;
const VOID: Pattern = Pattern::VOID;
const ID: Pattern = Pattern::Exactly(Ty::ReserveId);
const INPUT: Pattern = Pattern::Pipe(&[ReadOnly]);
const OUTPUT: Pattern = Pattern::Pipe(&[WriteOnly]);
const EITHER: Pattern = Pattern::Pipe(&[ReadOnly, WriteOnly]);
const DESTINATION: Pattern =
    Pattern::Pointer { target: Target::Any, spaces: WRITABLE, is_const: false, is_volatile: false };
const SOURCE: Pattern =
    Pattern::Pointer { target: Target::Any, spaces: READABLE, is_const: true, is_volatile: false };

macro_rules! table {
    ($($scope:literal $reserve:ident $commit:ident),+) => {&[
        entry("read_pipe", INT, &[INPUT, DESTINATION], transfer_next),
        entry("write_pipe", INT, &[OUTPUT, SOURCE], transfer_next),
        entry("read_pipe", INT, &[INPUT, ID, UINT, DESTINATION], transfer_reserved),
        entry("write_pipe", INT, &[OUTPUT, ID, UINT, SOURCE], transfer_reserved),
        entry("is_valid_reserve_id", Pattern::Exactly(Ty::Bool), &[ID], |call| {
            smallvec![is_valid(call.scalar(0)).to_number(Int)]
        }),
        entry("get_pipe_num_packets", UINT, &[EITHER], |call| smallvec![Ring::of(call).length()]),
        entry("get_pipe_max_packets", UINT, &[EITHER], |call| {
            smallvec![Ring::of(call).capacity().cast(Uint)]
        }),
        $(
            entry(concat!($scope, "reserve_read_pipe"), ID, &[INPUT, UINT], $reserve),
            entry(concat!($scope, "reserve_write_pipe"), ID, &[OUTPUT, UINT], $reserve),
            entry(concat!($scope, "commit_read_pipe"), VOID, &[INPUT, ID], $commit),
            entry(concat!($scope, "commit_write_pipe"), VOID, &[OUTPUT, ID], $commit),
        )+
    ]};
}

pub(crate) const TABLE: &[Builtin] = table! {
    "" reserve commit,
    "work_group_" reserve_for_group commit_for_group,
    "sub_group_" reserve_for_sub_group commit_for_sub_group
};

const fn entry(
    name: &'static str,
    result: Pattern,
    params: &'static [Pattern],
    body: WholeTemplate,
) -> Builtin {
    Builtin::whole(name, result, params, body).since(200)
}

fn reserve<'b>(call: &Call<'b>) -> Exprs<'b> {
    smallvec![Ring::of(call).reserve(call.scalar(1))]
}

fn commit<'b>(call: &Call<'b>) -> Exprs<'b> {
    Ring::of(call).commit(call.scalar(1));
    Exprs::new()
}

fn reserve_for_group<'b>(call: &Call<'b>) -> Exprs<'b> {
    let b = call.emitter;
    collective::barrier(b);
    smallvec![collective::share(b.constant(Ulong, 0), Ulong, || reserve(call)[0])]
}

fn commit_for_group<'b>(call: &Call<'b>) -> Exprs<'b> {
    collective::barrier(call.emitter);
    collective::is_leader(call.emitter).then(|| drop(commit(call)));
    Exprs::new()
}

fn reserve_for_sub_group<'b>(call: &Call<'b>) -> Exprs<'b> {
    let b = call.emitter;
    let id = sub_group::is_elected(b).branch(|| reserve(call), || smallvec![b.constant(Ulong, 0)]);
    smallvec![sub_group::from_lane(id[0], sub_group::first_active(b))]
}

fn commit_for_sub_group<'b>(call: &Call<'b>) -> Exprs<'b> {
    sub_group::barrier(call.emitter);
    sub_group::is_elected(call.emitter).then(|| drop(commit(call)));
    Exprs::new()
}

fn transfer_next<'b>(call: &Call<'b>) -> Exprs<'b> {
    let (b, ring) = (call.emitter, Ring::of(call));
    let id = ring.reserve(b.constant(Uint, 1));
    is_valid(id).then(|| {
        copy(call, ring.packet(id, b.constant(Uint, 0)).0);
        ring.commit(id);
    });
    smallvec![is_valid(id).select(0, -1)]
}

fn transfer_reserved<'b>(call: &Call<'b>) -> Exprs<'b> {
    let (packet, exists) = Ring::of(call).packet(call.scalar(1), call.scalar(2));
    exists.then(|| copy(call, packet));
    smallvec![exists.select(0, -1)]
}

/// Copies between `packet` and the last argument, in the pipe's direction.
fn copy<'b>(call: &Call<'b>, packet: Ptr<'b>) {
    let (b, params) = (call.emitter, &call.overload.params[..]);
    let &[Ty::Pipe(access, bytes), .., Ty::Pointer(pointer)] = params else {
        unreachable!("{} moves no packet", call.overload)
    };
    let piece = match (pointer.pointee, bytes.trailing_zeros()) {
        (Pointee::Number(element, _), _) if bytes.is_multiple_of(element.cell().bytes()) => element,
        (_, 0) => Uchar,
        (_, 1) => Ushort,
        _ => Uint,
    };
    let (packet, own) = (packet.cast(piece), call.pointer(params.len() - 1).cast(piece));
    let (to, from) = if access == ReadOnly { (own, packet) } else { (packet, own) };
    let pieces = bytes / piece.cell().bytes();
    if pieces <= UNROLLED {
        return (0..pieces).for_each(|index| copy_piece(to.at(index), from.at(index)));
    }
    b.repeat(
        [b.constant(Ulong, 0)],
        |[index]| index.lt(pieces),
        |[index]| {
            copy_piece(to.at(index), from.at(index));
            [index + 1]
        },
    );
}

fn copy_piece<'b>(to: Ptr<'b>, from: Ptr<'b>) {
    let piece = from.load();
    piece.emitter().ordered(|_| Some(cranecl_ir::Ordering::PADDED), || to.store(piece));
}
