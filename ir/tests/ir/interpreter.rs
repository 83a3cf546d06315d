use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering};

use cranecl_ir::interpreter::{self, Argument, Bytes, Counts, Evaluator, Profile, run_on};
use cranecl_ir::schedule::Schedule;
use cranecl_ir::{
    Fault, FaultKind, FunctionId, Geometry, Host, HostCallData, Launch, Object, Stop,
};

use crate::parse;

/// A kernel whose body starts on line 8, with `%mine` pointing at this work-item's part of `out`.
fn kernel(body: &str, others: &str) -> cranecl_ir::Module {
    parse(&format!(
        "kernel k(out: global int*) = @k
        function @k(%out: ptr) {{
            slot $array size 8 align 4
        entry:
            %offset: i64 = mul global_id.0, 4
            %mine: ptr = ptr_add %out, %offset
            {body}
            return
        }}
        {others}"
    ))
}

fn run(items: u64, group: u64, body: &str, others: &str) -> Result<Vec<i32>, Stop> {
    run_module(&kernel(body, others), items, group)
}

fn run_module(module: &cranecl_ir::Module, items: u64, group: u64) -> Result<Vec<i32>, Stop> {
    let mut arguments = [Argument::Buffer(vec![0; 4 * items as usize])];
    run_on(module, &module.kernels[0], Geometry::linear(items, group), &mut arguments)?;
    let [Argument::Buffer(bytes)] = &arguments else { unreachable!() };
    Ok(bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)).collect())
}

fn fault(body: &str, others: &str) -> Fault {
    match run(4, 2, body, others) {
        Err(Stop::Fault(fault)) => fault,
        other => panic!("{other:?}"),
    }
}

#[test]
fn phis_change_together_and_calls_give_several_results() {
    let module = parse(
        "function @main(%n: i32) -> i32 {
        entry:
            %call = call @fibonacci(%n)
            %a: i32 = result %call, 0
            %b: i32 = result %call, 1
            %product: i32 = mul %a, %b
            return %product
        }
        function @fibonacci(%n: i32) -> i32, i32 {
        entry:
            jump loop
        loop:
            %i: i32 = phi(entry: 1, loop: %next)
            %b: i32 = phi(entry: 1, loop: %sum)
            %a: i32 = phi(entry: 0, loop: %b)
            %sum: i32 = add %a, %b
            %next: i32 = add %i, 1
            %more: bool = slt %i, %n
            branch %more, loop, done
        done:
            return %a, %b
        }",
    );
    assert_eq!(Evaluator::new(&module).call(FunctionId::from_u32(0), &[10]), Ok(vec![34 * 55]));
}

#[test]
fn a_barrier_in_a_callee_orders_the_group() {
    let reverse = "%id: i32 = narrow global_id.0
        store private i32 $array, %id
        %at: i64 = mul local_id.0, 4
        %cell: ptr = ptr_add @tile, %at
        store local i32 %cell, %id
        call @wait()
        %back: i64 = sub 8, %at
        %mirror: ptr = ptr_add @tile, %back
        %theirs: i32 = load local i32 %mirror
        %kept: i32 = load private i32 $array
        %tens: i32 = mul %kept, 10
        %both: i32 = add %tens, %theirs
        store global i32 %mine, %both";
    let others = "data @tile local size 12 align 4\nfunction @wait() {\nb:\nbarrier\nreturn\n}";
    assert_eq!(run(6, 3, reverse, others), Ok(vec![2, 11, 20, 35, 44, 53]));
}

#[test]
fn an_item_that_waits_on_a_later_one_lets_it_run() {
    let count_down = "%id: i32 = narrow local_id.0
        %turn: i32 = sub 3, %id
        jump wait
    wait:
        %now: i32 = load volatile global i32 @turn
        %is_mine: bool = eq %now, %turn
        branch %is_mine, go, wait
    go:
        %old: i32 = atomic add global i32 @turn, 1
        store global i32 %mine, %old";
    assert_eq!(run(4, 4, count_down, "data @turn global size 4 align 4"), Ok(vec![3, 2, 1, 0]));
}

#[test]
fn pointers_in_data_lead_to_their_targets() {
    let body = "%p: ptr = load constant ptr @pointer
        %x: i32 = load constant s8 %p
        store global i32 %mine, %x";
    let data = "data @pointer constant size 8 align 8 pointer(0, @bytes, 1)
        data @bytes constant size 2 align 1 hex(01fe)";
    assert_eq!(run(1, 1, body, data), Ok(vec![-2]));
}

#[test]
fn a_fault_names_its_place_item_and_object() {
    let found = fault("%p: ptr = ptr_add %mine, 5\nstore global i32 %p, 1", "");
    assert_eq!((found.kind, found.position.line), (FaultKind::OutOfBounds, 9));
    assert_eq!((found.work_item, found.object), ([2, 0, 0], Some(("out".into(), 16))));
    assert_eq!((found.offset, found.bytes, found.is_write), (13, 4, true));
}

#[test]
fn each_kind_of_fault_is_told_apart() {
    use FaultKind::*;
    let others = "data @fixed constant size 4 align 4
        function @dangling() -> ptr {\nslot $gone size 4 align 4\nb:\nreturn $gone\n}";
    for (body, kind, object) in [
        ("%p: ptr = ptr_add $array, -1\n%x: i32 = load private u8 %p", OutOfBounds, Some("array")),
        ("%p: ptr = ptr_add null, 100000\n%x: i32 = load global i32 %p", NullPointer, None),
        ("%p: ptr = bitcast 8:i64\n%x: i32 = load global i32 %p", NullPointer, None),
        ("%x: i32 = load global i32 0x123456789", OutOfBounds, None),
        ("store generic u8 @fixed, 1", ReadOnly, Some("fixed")),
        (
            "%n: i64 = bitcast @fixed\n%p: ptr = bitcast %n\nstore global u8 %p, 1",
            ReadOnly,
            Some("fixed"),
        ),
        (
            "%p: ptr = ptr_add %out, 2\n%x: i32 = atomic or global i32 %p, 1",
            Misaligned,
            Some("out"),
        ),
        (
            "%p: ptr = ptr_add %out, 16\nstore private ptr $array, %p
            %q: ptr = load private ptr $array\nstore global u8 %q, 1",
            OutOfBounds,
            Some("out"),
        ),
        (
            "%c = call @dangling()\n%p: ptr = result %c, 0\nstore private u8 %p, 1",
            OutOfBounds,
            None,
        ),
        (
            "%c: bool = eq local_id.0, 1\nbranch %c, a, b\na:\nbarrier\njump b\nb:",
            DivergentBarrier,
            None,
        ),
        (
            "%c: bool = eq local_id.0, 1\nbranch %c, a, b\na:\nbarrier\nreturn\nb:\nbarrier",
            DivergentBarrier,
            None,
        ),
    ] {
        let found = fault(body, others);
        let name = found.object.as_ref().map(|(name, _)| name.as_str());
        assert_eq!((found.kind, name), (kind, object), "{body}");
    }
}

#[test]
fn a_stopped_launch_keeps_its_counts() {
    /// Stops the launch when it is passed 3.
    struct Stopper(AtomicU32);
    impl Host for Stopper {
        fn call(&self, _: &HostCallData, arguments: &[u64]) -> u64 {
            self.0.store((arguments[0] == 3).into(), Ordering::Relaxed);
            0
        }
    }
    let endless = "jump again\nagain:\n%n: i32 = atomic add global i32 %mine, 1
        host look \"\"(%n)\nbranch true, again, done\ndone:";
    let module = kernel(endless, "");
    let (host, cells) = (Stopper(AtomicU32::new(0)), vec![Cell::new(0); 4]);
    let launch = Launch {
        guard: None,
        geometry: Geometry::linear(1, 1),
        arguments: &[4096],
        objects: &[Object { size: 4, writable: true }],
        indirect: &[],
        globals: &[],
        host: &host,
        stop: &host.0,
    };
    let mut profile = Profile::new();
    let memory = |_, _| Bytes::Shared(&cells);
    let outcome =
        interpreter::run(&module, &module.kernels[0], &launch, &memory, Some(&mut profile));
    assert!(matches!(outcome, Err(Stop::Interrupted(_))));
    let atomic = profile.iter().find(|(position, _)| position.line == 10).unwrap().1;
    assert_eq!(*atomic, Counts { operations: 4, bytes_read: 16, bytes_written: 16 });
}

#[test]
fn idle_lanes_give_zero_or_the_identity() {
    let odd_lanes = |operation: &str| {
        let body = format!(
            "%id: i32 = narrow global_id.0
            %bit: i32 = and %id, 1
            %is_odd: bool = eq %bit, 1
            branch %is_odd, odd, done
            odd:
            %x: i32 = sub_group {operation}
            store global i32 %mine, %x
            jump done
            done:"
        );
        run(12, 12, &body, "").unwrap().into_iter().skip(1).step_by(2).collect::<Vec<_>>()
    };
    assert_eq!(odd_lanes("ballot true"), [0xaa, 0xaa, 0xaa, 0xaa, 0xa, 0xa]);
    assert_eq!(odd_lanes("shuffle %id, 13"), [5, 5, 5, 5, 0, 0]);
    assert_eq!(odd_lanes("shuffle %id, 2"), [0; 6]);
    assert_eq!(odd_lanes("reduce(4) mul %id"), [3, 3, 35, 35, 99, 99]);
    assert_eq!(odd_lanes("reduce(16) smin %id"), [1, 1, 1, 1, 9, 9]);
    assert_eq!(odd_lanes("scan add %id"), [1, 4, 9, 16, 9, 20]);
    assert_eq!(odd_lanes("exclusive_scan smax %id"), [i32::MIN, 1, 3, 5, i32::MIN, 9]);
}

#[test]
fn a_narrow_exchange_looks_only_at_the_low_halves() {
    let body = "store global i32 %mine, 0x50003
        %old: i32 = compare_exchange global u16 %mine, 0x10003, 0x7770009";
    assert_eq!(run(1, 1, body, "").unwrap(), [0x50009]);
}

#[test]
fn no_pass_takes_a_sub_group_operation_out_of_its_loops() {
    // Each lane has an iteration of the outer loop to itself.
    let body = "jump outer
        outer:
        %i: i64 = phi(entry: 0, next: %after)
        %is_mine: bool = eq %i, global_id.0
        branch %is_mine, inner, next
        inner:
        %j: i32 = phi(outer: 0, again: %later)
        %goes_on: bool = slt %j, 1000
        branch %goes_on, vote, next
        vote:
        %lanes: i32 = sub_group ballot true
        branch true, done, again
        again:
        %later: i32 = add %j, 1
        jump inner
        next:
        %after: i64 = add %i, 1
        jump outer
        done:
        %result: i32 = phi(vote: %lanes)
        store global i32 %mine, %result";
    for passes in [&["default"][..], &["simplify", "unroll", "simplify", "merge-blocks"]] {
        let (mut module, mut schedule) = (kernel(body, ""), Schedule::default());
        schedule.verifies_each = true;
        passes.iter().for_each(|name| schedule.push(name).unwrap());
        schedule.run(&mut module, None).unwrap();
        assert_eq!(run_module(&module, 4, 4).unwrap(), [1, 2, 4, 8], "{passes:?}");
    }
}
