//! Kernels that enqueue others: what the children share with their launch.

use std::time::Duration;

use cranecl::{Arg, Cancel, ErrorKind, FaultKind, Kernel, Settings, Source};

use crate::assert_fails;

fn kernel(source: &str) -> Kernel {
    let source = format!(
        "#define ENQUEUE(...) \
            enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, __VA_ARGS__)\n{source}"
    );
    let program = Source::new(source).options("-cl-std=CL2.0 -g").build().unwrap();
    assert_eq!(program.kernels().len(), 1, "blocks are not among the kernels");
    program.kernel("k").unwrap()
}

const CHAIN: &str = "kernel void k(global uint *count, uint last) {
    if (++*count != last)
        ENQUEUE(ndrange_1D(1), ^{ k(count, last); });
}";

#[test]
fn children_nest_deeply_on_a_small_stack() {
    let run = || {
        let mut count = [0_u32];
        kernel(CHAIN).launch(1, (&mut count, 10_000_u32)).map(|_| count)
    };
    let count = std::thread::Builder::new().stack_size(64 << 10).spawn(run).unwrap().join();
    assert_eq!(count.unwrap().unwrap(), [10_000]);
}

#[test]
fn a_time_limit_or_a_cancel_stops_endless_children() {
    let (chain, limit) = (kernel(CHAIN), Duration::from_millis(30));
    let spin = kernel(
        "kernel void k(volatile global uint *p, uint last) {
            ENQUEUE(ndrange_1D(1), ^{ while (*p == last); });
        }",
    );
    for kernel in [chain, spin] {
        let run = |settings| kernel.launch_with(1, (&mut [0_u32], 0_u32), &settings);
        assert_fails(run(Settings::new().timeout(limit)), ErrorKind::TimedOut, "after 30ms");
        let cancel = Cancel::new();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(limit);
                cancel.cancel();
            });
            assert_fails(run(Settings::new().cancel(&cancel)), ErrorKind::Cancelled, "cancelled");
        });
    }
}

#[test]
fn a_child_is_held_to_the_memory_of_its_launch() {
    let store =
        kernel("kernel void k(global int *p, int at) { ENQUEUE(ndrange_1D(1), ^{ p[at] = 1; }); }");
    let mut numbers = [0; 4];
    store.launch(1, (&mut numbers[..3], 2)).unwrap();
    let error = store.launch(1, (&mut numbers[..3], 3)).unwrap_err();
    assert_eq!(error.fault().unwrap().kind(), FaultKind::OutOfBounds);
    assert!(error.to_string().contains("in a block enqueued by kernel `k`"), "{error}");
    assert!(store.launch(1, (&numbers, 0)).unwrap_err().fault().is_some());
    assert_eq!(numbers, [0, 0, 1, 0]);
}

#[test]
fn a_command_runs_only_once_its_events_have_completed() {
    let gated = kernel(
        "kernel void k(global int *out, int status, queue_t queue) {
            clk_event_t gate = create_user_event();
            enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), 1, &gate, NULL,
                           ^{ out[1] = out[0] + 1; });
            ENQUEUE(ndrange_1D(1), ^{
                out[0] = 1;
                if (status <= 0)
                    set_user_event_status(gate, status);
            });
        }",
    );
    let run = |status: i32| {
        let mut out = [0; 2];
        (gated.launch(1, (&mut out, status, Arg::default_queue())), out)
    };
    assert_eq!(run(0).1, [1, 2]);
    for (status, text) in [(-1, "an event that failed"), (1, "never completes")] {
        let (outcome, out) = run(status);
        assert_fails(outcome, ErrorKind::Enqueue, text);
        assert_eq!(out, [1, 0]);
    }
}

#[test]
fn times_are_written_only_where_the_kernel_may_write() {
    let timed = kernel(
        "kernel void k(global ulong *times) {
            clk_event_t event;
            ENQUEUE(ndrange_1D(1), 0, NULL, &event, ^{ ENQUEUE(ndrange_1D(1), ^{}); });
            capture_event_profiling_info(event, CLK_PROFILING_COMMAND_EXEC_TIME, times);
            release_event(event);
        }",
    );
    let mut times = [0_u64; 2];
    assert_fails(timed.launch(1, (&times,)), ErrorKind::Enqueue, "16 writable bytes");
    assert_fails(timed.launch(1, (&mut times[..1],)), ErrorKind::Enqueue, "16 writable bytes");
    assert_eq!(times, [0, 0]);
    timed.launch(1, (&mut times,)).unwrap();
    assert!(0 < times[0] && times[0] < times[1], "{times:?}");
}
