//! Being a good guest: other threads, small stacks and the floating-point mode.

use std::thread;
use std::time::Duration;

use cranecl::{NdRange, Settings};

use crate::kernel;

/// Adds a number that takes uneven work to find, so that an item run twice or never shows.
pub const TRIANGLE: &str = "kernel void triangle(global uint *out, uint modulus) {
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    for (uint step = 0; step <= i % modulus; step++)
        out[i] += step + 1;
}";

pub fn check_triangle(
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
