//! Time limits and cancelling. A test here that fails would hang, not give a wrong time.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use cranecl::{Cancel, ErrorKind, NdRange, Settings};

use crate::{assert_fails, kernel};

const SHORT: Duration = Duration::from_millis(20);
const LONG: Duration = Duration::from_secs(3000);
const SPIN: &str = "kernel void spin(volatile global int *go) { while (!*go); }";

#[test]
fn a_time_limit_stops_every_kind_of_loop() {
    let bodies = [
        "for (;;);",
        "while (*x != get_global_id(0) + 1);",
        "for (;;) barrier(CLK_LOCAL_MEM_FENCE);",
        "if (*x) goto b; a: atomic_or(x, 0); b: if (!*x) goto a; goto b;",
        "forever(x);",
    ];
    for body in bodies {
        let endless = kernel(&format!(
            "__attribute__((noinline)) void forever(volatile global int *x) {{ while (!*x); }}
             kernel void endless(volatile global int *x) {{ {body} }}"
        ));
        for settings in [Settings::new(), Settings::new().width(1), Settings::new().interpret(true)]
        {
            let outcome = endless.launch_with(256, (&mut [0],), &settings.timeout(SHORT));
            assert_fails(outcome, ErrorKind::TimedOut, "timed out after 20ms");
        }
    }
}

#[test]
fn a_time_limit_stops_calls_that_fan_out() {
    let helper = |n: u32| format!("OUTLINE f{}(global int *x) {{ f{n}(x); f{n}(x); }}\n", n + 1);
    let endless = kernel(&format!(
        "#define OUTLINE __attribute__((noinline)) void
         OUTLINE f0(global int *x) {{ atomic_inc(x); }}
         {} kernel void endless(global int *x) {{ f60(x); }}",
        (0..60).map(helper).collect::<String>()
    ));
    for settings in [Settings::new(), Settings::new().interpret(true)] {
        let outcome = endless.launch_with(1, (&mut [0],), &settings.timeout(SHORT));
        assert_fails(outcome, ErrorKind::TimedOut, "timed out after 20ms");
    }
}

#[test]
fn a_time_limit_stops_an_enormous_range() {
    let store = kernel("kernel void store(global int *x) { atomic_xchg(x, 1); }");
    let outcome = store.launch_with(1 << 50, (&mut [0],), &Settings::new().timeout(SHORT));
    assert_fails(outcome, ErrorKind::TimedOut, "timed out");
}

#[test]
fn each_launch_has_its_own_deadline() {
    let spin = kernel(SPIN);
    for (go, limit) in [(1, LONG), (0, SHORT), (1, Duration::MAX), (0, SHORT), (1, LONG)] {
        let outcome = spin.launch_with(4, (&[go],), &Settings::new().timeout(limit));
        assert_eq!(
            outcome.err().map(|error| error.kind()),
            (go == 0).then_some(ErrorKind::TimedOut)
        );
    }
}

#[test]
fn another_thread_cancels_a_running_launch() {
    // The flood of text fills the output buffer, which tells us that the kernel is running.
    let chatter = kernel("kernel void chatter(void) { for (;;) printf(\"%1000d\", 1); }");
    let (sender, running) = mpsc::channel();
    let cancel = Cancel::new();
    let settings = Settings::new().cancel(&cancel).on_print(move |_| _ = sender.send(()));
    thread::scope(|scope| {
        let launch = scope.spawn(|| chatter.launch_with(128, (), &settings));
        running.recv_timeout(Duration::from_secs(120)).expect("the kernel prints");
        cancel.cancel();
        assert_fails(launch.join().unwrap(), ErrorKind::Cancelled, "cancelled");
    });
    assert!(cancel.is_cancelled());
    assert_fails(chatter.launch_with(1, (), &settings), ErrorKind::Cancelled, "cancelled");
}

#[test]
fn a_fault_is_reported_though_other_groups_spin() {
    let mixed = kernel(
        "kernel void mixed(volatile global int *x) {
        if (get_group_id(0) == 0) x[1] = 1;
        while (!*x);
    }",
    );
    let (range, settings) =
        (NdRange::new([64]).local([1]), Settings::new().threads(4).timeout(LONG));
    assert_fails(
        mixed.launch_with(range, (&mut [0],), &settings),
        ErrorKind::Fault,
        "out of bounds",
    );
}
