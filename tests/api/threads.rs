//! Being a good guest: other threads, small stacks, forks and the floating-point mode.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::thread;
use std::time::Duration;

use cranecl::{ErrorKind, NdRange, Settings};

use crate::{assert_fails, kernel};

/// Adds a number that takes uneven work to find, so that an item run twice or never shows.
const TRIANGLE: &str = "kernel void triangle(global uint *out, uint modulus) {
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    for (uint step = 0; step <= i % modulus; step++)
        out[i] += step + 1;
}";

fn check_triangle(
    triangle: &cranecl::Kernel,
    [width, height]: [usize; 2],
    modulus: u32,
    settings: &Settings,
) {
    let mut out = vec![0_u32; width * height];
    triangle.launch_with([width, height], (&mut out, modulus), settings).unwrap();
    let expected = (0..out.len() as u32).map(|i| (i % modulus + 1) * (i % modulus + 2) / 2);
    assert!(out.into_iter().eq(expected), "{width} by {height}, {settings:?}");
}

#[test]
fn each_item_runs_once_whatever_the_range_and_threads() {
    let triangle = kernel(TRIANGLE);
    for size in [[1, 1], [63, 1], [4096, 1], [100_003, 1], [3, 1009], [1031, 7]] {
        for threads in [1, 2, 7] {
            check_triangle(&triangle, size, 50, &Settings::new().threads(threads));
        }
    }
}

#[test]
fn many_threads_build_and_launch_at_once() {
    let shared = kernel(TRIANGLE);
    thread::scope(|scope| {
        for seed in 0..8 {
            let shared = &shared;
            scope.spawn(move || {
                let (own, mut random) = (kernel(TRIANGLE), fastrand::Rng::with_seed(seed));
                for triangle in [shared, &own].repeat(10) {
                    let size = [random.usize(1..3000), random.usize(1..4)];
                    check_triangle(triangle, size, random.u32(1..40), &Settings::new().threads(4));
                }
            });
        }
    });
}

#[test]
fn a_small_stack_builds_and_runs_a_large_kernel() {
    const VALUES: u32 = 300;
    // Every value is alive at once, so the frame is large.
    let loads: String =
        (0..VALUES).map(|n| format!("uint v{n} = x[i] * {n}; x[i] += 1;")).collect();
    let sums: String = (0..VALUES).map(|n| format!("x[i] += v{n};")).collect();
    let source = format!(
        "kernel void k(volatile global uint *x) {{ size_t i = get_global_id(0); {loads} {sums} }}"
    );
    let run = move || {
        let mut x = vec![0_u32; 64];
        kernel(&source).launch_with(64, (&mut x,), &Settings::new().width(16)).map(|_| x)
    };
    let x =
        thread::Builder::new().stack_size(48 << 10).spawn(run).unwrap().join().unwrap().unwrap();
    assert_eq!(x, [VALUES + (0..VALUES).map(|n| n * n).sum::<u32>(); 64]);
}

#[test]
fn a_checked_launch_sees_nothing_of_an_earlier_one() {
    let source = "kernel void k(global int *out, int secret) {
        local int tile[64];
        int own[64], i = get_local_id(0);
        if (secret)
            tile[i] = own[out[i]] = secret;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = tile[63 - i] | own[out[i]];
    }";
    let (range, mut out) = (NdRange::new([64]).local([64]), [0; 64]);
    let peek = kernel(source);
    for secret in [7, 0] {
        out.fill(0);
        peek.launch(range.clone(), (&mut out, secret)).unwrap();
        assert_eq!(out, [secret; 64]);
    }
}

#[test]
fn the_callers_rounding_mode_is_ignored_and_kept() {
    unsafe extern "C" {
        safe fn fegetround() -> i32;
        fn fesetround(mode: i32) -> i32;
    }
    const TOWARD_ZERO: i32 = if cfg!(target_arch = "x86_64") { 0xc00 } else { 0xc0_0000 };
    let mut out = [1.0_f32, 0.0];
    // SAFETY: this thread does no arithmetic that depends on the mode, and puts it back.
    let mode = unsafe {
        fesetround(TOWARD_ZERO);
        let thirds = kernel("kernel void thirds(global float *x) { x[0] /= 3; x[1] = 1.0f / 3; }");
        thirds.launch(1, (&mut out,)).unwrap();
        let mode = fegetround();
        fesetround(0);
        mode
    };
    assert_eq!((mode, out.map(f32::to_bits)), (TOWARD_ZERO, [0x3eaa_aaab; 2]));
}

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

#[test]
fn groups_that_wait_for_each_other_run_side_by_side() {
    let waiting = kernel(
        "kernel void k(volatile global int *arrived, int count) {
            atomic_inc(arrived);
            while (*arrived < count) {}
        }",
    );
    let settings = Settings::new().threads(3).timeout(Duration::from_secs(60));
    let launches = || {
        for local in [1, 16].repeat(10) {
            let (range, mut arrived) = (NdRange::new([3 * local]).local([local]), [0_i32]);
            waiting.launch_with(range, (&mut arrived, 3 * local as i32), &settings).unwrap();
            assert_eq!(arrived, [3 * local as i32]);
        }
    };
    // The second caller finds the usual workers busy.
    thread::scope(|scope| (0..2).for_each(|_| drop(scope.spawn(launches))));
}
