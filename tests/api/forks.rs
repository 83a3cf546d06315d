//! The child of a `fork` goes on with its parent's programs.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::thread;
use std::time::Duration;

use cranecl::{ErrorKind, NdRange, Settings};

use crate::threads::{TRIANGLE, check_triangle};
use crate::{assert_fails, kernel};

/// Whether this process runs only the current test. If not, it has passed in one that does.
/// Other tests' threads may hold locks of the standard library, so a fork needs one without them.
fn is_alone() -> bool {
    const ALONE: &str = "CRANECL_TEST_ALONE";
    if std::env::var_os(ALONE).is_some() {
        return true;
    }
    let mut alone = Command::new(std::env::current_exe().unwrap());
    alone.env(ALONE, "1").args(["--exact", thread::current().name().unwrap()]);
    let output = alone.output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains(" 1 passed"), "{output:?}");
    false
}

/// Runs `body` in the child of a fork, which is ended if it hangs.
fn in_child(body: impl FnOnce()) {
    let mut status = -1;
    // SAFETY: other threads use only cranecl, and the child leaves by `_exit`.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(120);
                libc::_exit(catch_unwind(AssertUnwindSafe(body)).is_err().into())
            }
            child => libc::waitpid(child, &mut status, 0),
        }
    };
    assert_eq!(status, 0);
}

#[test]
fn a_forked_child_launches_a_kernel_that_another_thread_was_compiling() {
    if !is_alone() {
        return;
    }
    let steps = "x[0] += x[0] / 3 + 1;".repeat(100);
    let large = kernel(&format!("kernel void k(volatile global uint *x) {{ {steps} }}"));
    let expected = (0..100).fold(0_u32, |x, _| x.wrapping_add(x / 3 + 1));
    let check = || {
        let mut x = [0_u32];
        large.launch(1, (&mut x,)).unwrap();
        assert_eq!(x, [expected]);
    };
    thread::scope(|scope| {
        scope.spawn(check);
        thread::sleep(Duration::from_millis(2));
        in_child(check);
    });
}

#[test]
fn a_forked_child_goes_on_while_its_parent_compiles_in_the_background() {
    if !is_alone() {
        return;
    }
    let triangle = kernel(TRIANGLE);
    let launches =
        |count| (0..count).for_each(|_| check_triangle(&triangle, [64, 1], 200, &Settings::new()));
    for _ in 0..8 {
        launches(40);
        in_child(|| launches(100));
    }
}

#[test]
fn a_forked_child_has_threads_and_time_limits_of_its_own() {
    if !is_alone() {
        return;
    }
    let triangle = kernel(TRIANGLE);
    // Each group waits for the other, so this ends only if two threads take part.
    let meet = kernel(
        "kernel void meet(volatile global int *count, int all) {
        atomic_inc(count);
        while (*count < all + get_group_id(1));
    }",
    );
    let use_everything = || {
        check_triangle(&triangle, [20_000, 1], 50, &Settings::new().threads(3));
        let (pair, settings) = (NdRange::new([2]).local([1]), Settings::new().threads(2));
        let patient = settings.clone().timeout(Duration::from_secs(60));
        meet.launch_with(pair.clone(), (&mut [0], 2), &patient).unwrap();
        let outcome =
            meet.launch_with(pair, (&mut [0], 3), &settings.timeout(Duration::from_millis(20)));
        assert_fails(outcome, ErrorKind::TimedOut, "timed out");
    };
    use_everything();
    in_child(use_everything);
}
