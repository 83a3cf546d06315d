//! Fitting into a host: its buffers, its threads and its functions.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cranecl::experiment::Extensions;
use cranecl::{Aliased, ErrorKind, Settings, Source, Specialize};
use rayon::prelude::*;

use crate::{assert_fails, kernel};

#[test]
fn overlapping_parts_of_one_buffer_behave_as_in_c() {
    let k = kernel(
        "kernel void k(global const int *in, global int *out, int n) {
             for (int i = 0; i < n; i++) out[i] = in[i] + 1;
         }",
    );
    let settings = Settings::new().specialize(Specialize::Always);
    let mut prepared = k.prepare::<(Aliased<'_, i32>, Aliased<'_, i32>, i32)>(1).unwrap();
    for (from, to) in [(0, 200), (0, 0), (0, 1), (0, 17), (5, 0)] {
        let (mut expected, mut launched, mut called) = ([0; 400], [0; 400], [0; 400]);
        (0..200).for_each(|it| expected[to + it] = expected[from + it] + 1);
        let [first, second] = [&mut launched, &mut called].map(|numbers| {
            let all = Aliased::new(numbers);
            (all.get(from..from + 200).unwrap(), all.get(to..to + 200).unwrap(), 200)
        });
        k.launch_with(1, first, &settings).unwrap();
        prepared.launch(1, second).unwrap();
        assert_eq!((launched, called), (expected, expected));
    }
    let mut numbers = [0; 4];
    let all = Aliased::new(&mut numbers);
    let (late, early) = (3, 2);
    assert!(
        all.get(..5).or(all.get(late..early)).or(all.get(..=usize::MAX)).or(all.get(5..)).is_none()
    );
    assert_fails(
        k.launch(1, (all, all.get(..2).unwrap(), 3)),
        ErrorKind::Fault,
        "which has 8 bytes",
    );
    let floats = Aliased::new(&mut [0.0_f32; 0]);
    assert_fails(k.launch(1, (all, floats, 0)), ErrorKind::Argument, "elements of `i32`");
}

const SLOW: &str = "kernel void k(global uint *out) {
    uint x = get_global_id(0);
    for (int i = 0; i < 300; i++) x = x * 3 + 1;
    out[get_global_id(0)] += x;
}";

fn expected(items: usize) -> Vec<u32> {
    (0..items as u32)
        .map(|id| (0..300).fold(id, |x, _| x.wrapping_mul(3).wrapping_add(1)))
        .collect()
}

#[test]
fn a_launch_runs_on_the_callers_pool_and_on_no_other_thread() {
    let source = Source::new("void note(void); kernel void k() { note(); }");
    let on_pool = Arc::new(AtomicUsize::new(0));
    let (counter, caller) = (on_pool.clone(), std::thread::current().id());
    let note = move || match rayon::current_thread_index() {
        Some(_) => drop(counter.fetch_add(1, Ordering::Relaxed)),
        None => assert_eq!(std::thread::current().id(), caller),
    };
    let k =
        Extensions::new().host_function("note", note).build(source).unwrap().kernel("k").unwrap();
    let settings = Settings::new().pool(3, |count, job| (0..count).into_par_iter().for_each(job));
    k.launch_with(100_000, (), &settings).unwrap();
    assert!(on_pool.swap(0, Ordering::Relaxed) > 0);
    k.prepare_with::<()>(1, &settings).unwrap().launch(100_000, ()).unwrap();
    assert!(on_pool.load(Ordering::Relaxed) > 0);

    // Launches may come from the pool's own threads.
    let slow = kernel(SLOW);
    (0..8).into_par_iter().for_each(|_| {
        let mut out = vec![0; 5000];
        slow.launch_with(5000, (&mut out,), &settings).unwrap();
        assert_eq!(out, expected(5000));
    });
}

#[test]
fn a_faulty_pool_still_runs_each_work_item_once() {
    type Job<'a> = &'a (dyn Fn(usize) + Sync);
    let pools: [fn(usize, Job<'_>); 3] =
        [|_, _| {}, |_, job| job(usize::MAX), |_, job| (0..9).into_par_iter().for_each(|_| job(1))];
    let (slow, items) = (kernel(SLOW), 20_000);
    for pool in pools {
        let (mut out, settings) = (vec![0; items], Settings::new().pool(4, pool));
        slow.launch_with(items, (&mut out,), &settings).unwrap();
        assert_eq!(out, expected(items));
        assert_fails(
            slow.launch_with(items + 1, (&mut out,), &settings),
            ErrorKind::Fault,
            "out of bounds",
        );
    }
    let empty = Settings::new().pool(0, pools[0]);
    assert_fails(slow.launch_with(1, (&mut [0_u32],), &empty), ErrorKind::Settings, "thread count");
    let (mut out, panicking) =
        (vec![0; items], Settings::new().pool(4, |_, _| panic!("the pool is gone")));
    let launch = std::panic::AssertUnwindSafe(|| slow.launch_with(items, (&mut out,), &panicking));
    assert!(std::panic::catch_unwind(launch).is_err());
    out.fill(0);
    slow.launch(items, (&mut out,)).unwrap();
    assert_eq!(out, expected(items));
}

#[test]
fn one_table_of_host_functions_serves_any_source() {
    let table = Extensions::new().host_function("one", || 1).host_function("two", || 2);
    let cases = [
        ("", "0", 0),
        ("int one(void), two(void);", "two()", 2),
        ("int one(void) { return 9; }", "one()", 9),
    ];
    for (head, value, expected) in cases {
        let source =
            Source::new(format!("{head} kernel void k(global int *x) {{ *x = {value}; }}"));
        let mut x = [-1];
        table.build(source).unwrap().kernel("k").unwrap().launch(1, (&mut x,)).unwrap();
        assert_eq!(x, [expected]);
    }
    let source = Source::new("float one(void); kernel void k(global int *x) { *x = one(); }");
    assert_fails(table.build(source), ErrorKind::Build, "`one` is");
}
