//! Kernels with planted wild accesses, run guarded beside unmapped pages and a canary buffer.
//!
//! The interpreter stops at a fault, so a model of the rules gives the expected results: a byte
//! outside the arguments reads as zero, and a write to one is dropped and fails the launch.

use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use cranecl_runtime::{Argument, Buffer, Error, NdRange, Program, Safety, Settings, Source};
use fastrand::Rng;

use super::pick;
use crate::guarded::Guarded;
use crate::judge::{self, MODES};

const MARK: u8 = 0x5a;
const CANARY: [u8; 512] = [0xc3; 512];
const PRELUDE: &str = "
#define MARK(T) (T)0x5a5a5a5a5a5a5a5a
__attribute__((noinline)) global uchar *same(global uchar *p) { return p; }
#define HELPERS(T) \\
    __attribute__((noinline)) ulong get_##T(global T *p, long i) { return p[i]; } \\
    __attribute__((noinline)) void put_##T(global T *p, long i) { p[i] = MARK(T); }
HELPERS(uchar) HELPERS(ushort) HELPERS(uint) HELPERS(ulong)
kernel void k(global uchar *in, global uchar *a, global uchar *b, global ulong *sums, global const long *far, local uint *shared) {
    int id = get_global_id(0);
    ulong sum = 0;
    uint own[9] = {0}, junk = 0;
    local uint tile[16];
";

/// One planted access.
struct Access {
    /// The argument that even and odd work-items use.
    buffers: [usize; 2],
    size: i64,
    components: i64,
    /// The element is `stride * id + trip + far`, for the work-items whose id leaves no remainder.
    stride: i64,
    every: i64,
    trips: i64,
    far: i64,
}

/// Runs the kernel of `seed` in so many modes.
pub fn check(seed: u64, modes: usize) -> Result<()> {
    let random = &mut Rng::with_seed(seed);
    let (local, groups) = (pick(random, &[1, 5, 16, 32, 40]), random.i64(1..4));
    let (items, canary) = (local * groups, Guarded::new(&CANARY));
    let before = [0, 1, 2].map(|it| {
        let byte = |_| if it == 0 { random.u8(..) } else { 0 };
        (0..8 * [7, 40, 300][seed as usize / (it + 1) % 3]).map(byte).collect::<Vec<u8>>()
    });
    let memory = before.each_ref().map(|bytes| Guarded::new(bytes));
    let (mut source, mut accesses, mut has_other_writes) = (PRELUDE.to_owned(), Vec::new(), false);
    for index in 0..random.usize(1..7) {
        accesses.push(plant(&mut source, index, &memory, &canary, random));
        let other = match random.u8(..12) {
            0 => "own[far[@] + id % 3] = id;",
            1 => "tile[far[@] + id] = id;",
            2 => "atomic_inc(shared + (int)far[@] + id);",
            3 => "junk += own[(int)far[@] + id] + tile[far[@] - id] + shared[(uint)far[@]];",
            5 => "shared[(long)((ulong)sums - (ulong)shared) / 4 + id] = 7;",
            4 => "barrier(CLK_LOCAL_MEM_FENCE);",
            _ => continue,
        };
        has_other_writes |= !other.starts_with(['j', 'b']);
        writeln!(source, "    {}", other.replace('@', &index.to_string()))?;
    }
    source += "    sums[id] = sum, sums[id + get_global_size(0)] = junk + own[id % 9] + tile[id % 16];\n}\n";

    let (expected, sums, drops) = model(&accesses, &before, items);
    let kernel = Program::build(Source::new("wild.cl", source.as_bytes()).with_options("-w")?)?
        .kernel("k")?;
    let far: Vec<i64> = accesses.iter().map(|it| it.far).collect();
    for mode in (0..modes).map(|index| (seed as usize + index) % MODES) {
        let (name, settings) = judge::settings(seed / MODES as u64, mode);
        println!("seed {seed} {name}, guarded");
        let (mut arguments, mut actual) = (Vec::new(), vec![0_u64; 2 * items as usize]);
        for (index, (memory, bytes)) in memory.iter().zip(&before).enumerate() {
            // SAFETY: the buffer has that size, and no launch is running.
            unsafe { memory.as_ptr().copy_from(bytes.as_ptr(), bytes.len()) };
            arguments.push(Buffer {
                address: memory.as_ptr(),
                size: bytes.len(),
                writable: index > 0,
            });
        }
        arguments.extend([
            Buffer::exclusive(bytemuck::cast_slice_mut(&mut actual)),
            Buffer::shared(bytemuck::cast_slice(&far)),
        ]);
        let arguments: Vec<_> =
            arguments.into_iter().map(Argument::Buffer).chain([Argument::Local(64)]).collect();
        let range = NdRange::new(&[items as u64], Some(&[local as u64]), None)?;
        // SAFETY: the memory outlives the launch, which is guarded.
        let outcome = unsafe {
            kernel.launch(&range, &arguments, &Settings { safety: Safety::Guarded, ..settings })
        };
        let verify = || {
            ensure!(canary.bytes() == Some(&CANARY), "the canary was written");
            for (index, (memory, expected)) in memory.iter().zip(&expected).enumerate() {
                ensure!(memory.bytes() == Some(expected), "buffer {index} is wrong");
            }
            ensure!(actual[..sums.len()] == sums, "it read {actual:x?}, not {sums:x?}");
            match &outcome {
                Ok(_) => ensure!(!drops, "a dropped write did not fail the launch"),
                Err(error) => ensure!(
                    matches!(error, Error::Fault(_)) && (drops || has_other_writes),
                    "{error}"
                ),
            }
            Ok(())
        };
        verify().with_context(|| {
            format!("{items} work-items in groups of {local}, far = {far:?}{source}")
        })?;
    }
    println!("kernels harmed nothing and agree with the model");
    Ok(())
}

fn plant(
    source: &mut String,
    index: usize,
    memory: &[Guarded; 3],
    canary: &Guarded,
    random: &mut Rng,
) -> Access {
    let (ty, size) =
        pick(random, &[("uchar", 1), ("ushort", 2), ("uint", 4), ("uint", 4), ("ulong", 8)]);
    let (buffers, pointer) = pick(
        random,
        &[
            ([0, 0], "in"),
            ([0, 0], "in"),
            ([1, 1], "a"),
            ([2, 2], "b"),
            ([1, 2], "(id & 1 ? b : a)"),
        ],
    );
    let pointer = format!("((global {ty} *){}({pointer}))", pick(random, &["", "", "", "same"]));
    let (stride, every, trips) = (
        pick(random, &[0, 1, 1, 1, 2, 4, -1]),
        pick(random, &[1, 1, 2, 7]),
        pick(random, &[1, 1, 3]),
    );
    let length = memory[buffers[0]].bytes().map_or(0, <[u8]>::len) as i64 / size;
    let to_canary = (canary.as_ptr() as i64 - memory[buffers[0]].as_ptr() as i64) / size;
    let huge = [random.i64(1 << 40..1 << 50), -random.i64(1 << 40..1 << 50), (1 << 44) + 3];
    let near =
        [0, 0, random.i64(-20..0), length + random.i64(-30..4), length + random.i64(0..4000)];
    let far = pick(
        random,
        &[&near[..], &near, &huge, &[to_canary][..usize::from(buffers[0] == buffers[1])]].concat(),
    );
    let narrow = if i32::try_from(2 * far).is_ok() && random.bool() { "(int)" } else { "" };
    let element = format!("{stride} * id + trip + {narrow}far[{index}]");
    let (components, statement) = match (buffers[0] != 0, random.u8(..6)) {
        (false, 0) => (1, format!("sum = 3 * sum + get_{ty}({pointer}, {element});")),
        (false, 1 | 2) => (
            4,
            format!(
                "{{ {ty}4 v = vload4(0, {pointer} + ({element})); sum = 81 * sum + 27ul * v.x + 9ul * v.y + 3ul * v.z + v.w; }}"
            ),
        ),
        (false, _) => (1, format!("sum = 3 * sum + {pointer}[{element}];")),
        (true, 0) => (1, format!("put_{ty}({pointer}, {element});")),
        (true, 1) => (4, format!("vstore4(({ty}4)MARK({ty}), 0, {pointer} + ({element}));")),
        (true, 2) if size == 4 => (1, format!("atomic_or({pointer} + ({element}), MARK(uint));")),
        (true, _) => (1, format!("{pointer}[{element}] = MARK({ty});")),
    };
    _ = writeln!(
        source,
        "    if (id % {every} == 0) for (int trip = 0; trip < {trips}; trip++) {statement}"
    );
    Access { buffers, size, components, stride, every, trips, far }
}

/// The buffers afterwards, each work-item's sum, and whether a write is dropped.
fn model(accesses: &[Access], before: &[Vec<u8>; 3], items: i64) -> ([Vec<u8>; 3], Vec<u64>, bool) {
    let (mut after, mut sums, mut drops) = (before.clone(), vec![0_u64; items as usize], false);
    for (id, sum) in (0..).zip(&mut sums) {
        for it in accesses.iter().filter(|it| id % it.every == 0) {
            let buffer = it.buffers[id as usize % 2];
            for element in (0..it.trips)
                .flat_map(|trip| (0..it.components).map(move |component| trip + component))
            {
                let (first, mut bits) = ((it.stride * id + element + it.far) * it.size, 0);
                for byte in 0..it.size {
                    match (buffer, after[buffer].get_mut((first + byte) as usize)) {
                        (0, found) => bits |= u64::from(found.map_or(0, |it| *it)) << (8 * byte),
                        (_, Some(found)) => *found = MARK,
                        (_, None) => drops = true,
                    }
                }
                *sum = if buffer == 0 { sum.wrapping_mul(3).wrapping_add(bits) } else { *sum };
            }
        }
    }
    (after, sums, drops)
}
