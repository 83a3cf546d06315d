//! Kernels of a few accesses and barriers, whose races a model finds by trying every pair of accesses.
//!
//! The sanitizer has to report a race if there is one, and only pairs of lines that do race.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use cranecl_runtime::{Listener, Safety, Settings, Wish};
use fastrand::Rng;

use super::case::{Case, Input};
use super::pick;

const BYTES: u64 = 1024;
const SUB_GROUP: u64 = 8;
const FLAGS: [&str; 3] =
    ["CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE", "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"];
const HEAD: &str = "kernel void k(global uint *g, global uint *out) {
local uint t[256]; uint lid = get_local_id(0), group = get_group_id(0), sum = 0;
for (uint i = lid; i < 256; i += get_local_size(0)) t[i] = i;
barrier(CLK_LOCAL_MEM_FENCE);
";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Read,
    Write,
    /// Every work-item writes the same bytes.
    Flag,
    Atomic,
    Update,
}

enum Statement {
    /// Those whose local id divides by `every` use element `(lid ^ swap) * stride + start + group * apart`.
    Access {
        kind: Kind,
        space: usize,
        size: u64,
        every: u64,
        swap: u64,
        stride: u64,
        start: u64,
        apart: u64,
        /// It is in a loop of so many trips, each of which moves on by so many elements.
        repeat: [u64; 2],
    },
    Barrier {
        flags: usize,
        is_whole: bool,
    },
}

/// One work-item's access, with the barriers of the group and of all kinds that came before it.
struct Event {
    line: u32,
    kind: Kind,
    space: usize,
    bytes: std::ops::Range<u64>,
    item: (u64, u64),
    phases: [u32; 2],
}

/// The kernel, and the pairs of lines that race in it.
pub fn generate(random: &mut Rng) -> (Case, BTreeSet<[u32; 2]>) {
    let (local, groups, rounds, has_sub_groups) =
        (pick(random, &[2, 8, 12, 32]), random.u64(1..=3), random.u32(1..=2), random.u8(..4) == 0);
    let mut statements = Vec::new();
    let (usual_size, usual_space) = (pick(random, &[1, 2, 4, 4, 8]), random.usize(..2));
    for _ in 0..random.usize(2..6) {
        let kind = pick(
            random,
            &[
                Kind::Read,
                Kind::Read,
                Kind::Write,
                Kind::Write,
                Kind::Flag,
                Kind::Atomic,
                Kind::Update,
            ],
        );
        let size = if kind == Kind::Atomic {
            4
        } else {
            pick(random, &[usual_size, usual_size, usual_size, 1, 4])
        };
        let (space, stride) = (
            usual_space ^ usize::from(random.u8(..6) == 0),
            if kind == Kind::Write { 1 } else { pick(random, &[1, 1, 1, 0]) },
        );
        let (every, swap, start) = (
            pick(random, &[1, 1, 1, 3, 64]),
            pick(random, &[0, 0, 1, 9]),
            pick(random, &[0, 0, 0, 1]),
        );
        let apart = if space == 0 { 0 } else { pick(random, &[320, 320, 320, 320, 320, 0]) / size };
        let repeat = pick(random, &[[1, 0], [1, 0], [1, 0], [2, 0], [2, 0], [2, 1]]);
        statements.push(Statement::Access {
            kind,
            space,
            size,
            every,
            swap,
            stride,
            start,
            apart,
            repeat,
        });
        let flags = pick(random, &[usual_space, usual_space, 2, 2, 1 - usual_space]);
        statements.extend(
            (random.u8(..4) > 0)
                .then(|| Statement::Barrier { flags, is_whole: !has_sub_groups || random.bool() }),
        );
    }
    let mut text = format!("{HEAD}for (uint round = 0; round < {rounds}; round++) {{\n");
    let first_line = text.lines().count() as u32 + 1;
    for (line, statement) in (first_line..).zip(&statements) {
        text += &match *statement {
            Statement::Barrier { flags, is_whole } => {
                format!("{}barrier({});\n", if is_whole { "" } else { "sub_group_" }, FLAGS[flags])
            }
            Statement::Access { kind, space, size, every, swap, stride, start, apart, repeat } => {
                let (ty, (qualifier, name)) = (
                    ["uchar", "ushort", "uint", "ulong"][size.ilog2() as usize],
                    [("local", "t"), ("global", "g")][space],
                );
                let place = format!(
                    "(({qualifier} {ty} *){name})[(lid ^ {swap}) * {stride} + {start} + group * {apart} + k * {}]",
                    repeat[1]
                );
                // No two writes of different work-items or lines share a byte's value, but for flags.
                let access = match kind {
                    Kind::Read => format!("sum += {place}"),
                    Kind::Write => format!(
                        "{place} = (1 + (lid + 37 * group + {line} * 11) % 254) * 0x0101010101010101"
                    ),
                    Kind::Flag => format!("{place} = ~0ul"),
                    Kind::Update => format!("{place} += 3"),
                    Kind::Atomic => format!("atomic_inc(&{place})"),
                };
                // An index that does not move has to be seen not to.
                let (access, trips) = (access.replace(" + k * 0", ""), repeat[0]);
                format!("for (uint k = 0; k < {trips}; k++) if (lid % {every} == 0) {access};\n")
            }
        };
    }
    text += "}\nout[get_global_id(0)] = sum; }";

    let mut events = Vec::new();
    for item in (0..groups).flat_map(|group| (0..local).map(move |lid| (group, lid))) {
        let mut phases = [[0; 2]; 2];
        for (line, statement) in (0..rounds).flat_map(|_| (first_line..).zip(&statements)) {
            match *statement {
                Statement::Barrier { flags, is_whole } => {
                    (0..2).filter(|&it| flags == it || flags == 2).for_each(|space| {
                        phases[space] =
                            [phases[space][0] + u32::from(is_whole), phases[space][1] + 1];
                    })
                }
                Statement::Access {
                    kind,
                    space,
                    size,
                    every,
                    swap,
                    stride,
                    start,
                    apart,
                    repeat,
                } => {
                    let first = ((item.1 ^ swap) * stride + start + item.0 * apart) * size;
                    let firsts = (0..repeat[0]).map(|trip| first + trip * repeat[1] * size);
                    events.extend(firsts.filter(|_| item.1 % every == 0).map(|first| Event {
                        line,
                        kind,
                        space,
                        bytes: first..first + size,
                        item,
                        phases: phases[space],
                    }));
                }
            }
        }
    }
    let pairs = events.iter().flat_map(|a| events.iter().map(move |b| (a, b)));
    let races = pairs
        .filter(|(a, b)| a.line <= b.line && race(a, b))
        .map(|(a, b)| [a.line, b.line])
        .collect();
    let inputs = vec![Input::zeros(BYTES / 4), Input::zeros(local * groups)];
    (
        Case {
            units: vec![text],
            options: "",
            global: vec![local * groups],
            local: vec![local],
            offset: None,
            inputs,
        },
        races,
    )
}

fn race(a: &Event, b: &Event) -> bool {
    let value = |it: &Event| {
        (it.kind == Kind::Write)
            .then_some((it.item.1 + 37 * it.item.0 + u64::from(it.line) * 11) % 254)
    };
    let conflict = a.kind != b.kind || a.kind == Kind::Update || value(a) != value(b);
    let is_unordered = match a.item.0 == b.item.0 {
        false => a.space == 1,
        true => {
            a.item != b.item
                && a.phases[0] == b.phases[0]
                && (a.item.1 / SUB_GROUP != b.item.1 / SUB_GROUP || a.phases[1] == b.phases[1])
        }
    };
    conflict
        && is_unordered
        && a.space == b.space
        && a.bytes.start < b.bytes.end
        && b.bytes.start < a.bytes.end
}

/// Settings for a sanitized launch, and what it finds: each pair of lines with its report.
pub fn sanitized(seed: u64) -> (Settings, impl Fn() -> Vec<([u32; 2], String)>) {
    let found = Arc::new(Mutex::new(Vec::new()));
    let sink = found.clone();
    let hear = move |it: &cranecl_runtime::Finding| {
        sink.lock().unwrap().push((it.places.each_ref().map(|it| it.line), it.to_string()))
    };
    let strategy = Wish {
        width: [None, Some(1), Some(8), Some(32), None][seed as usize % 5],
        ..Wish::default()
    };
    let settings = Settings {
        safety: Safety::Sanitized,
        listener: Some(Listener(Arc::new(hear))),
        strategy,
        interpret: seed % 7 == 6,
        ..Settings::default()
    };
    (settings, move || found.lock().unwrap().clone())
}

pub fn check(seed: u64) -> Result<()> {
    let ((case, races), (settings, findings)) =
        (generate(&mut Rng::with_seed(seed)), sanitized(seed));
    if let Some(folder) = std::env::var_os("CRANECL_TEST_WRITE") {
        std::fs::write(
            std::path::Path::new(&folder).join(format!("races-{seed}.cl")),
            format!("{}\n// races {races:?}", case),
        )?;
    }
    case.run(&case.build(true)?, &settings)?;
    let findings = findings();
    for ([a, b], report) in &findings {
        ensure!(
            races.contains(&[*a.min(b), *a.max(b)]),
            "a false alarm, as only {races:?} race:\n{report}\n{case}"
        );
    }
    // A cell remembers too few accesses to be sure once sub-groups are ordered apart.
    let is_missed = findings.is_empty() && !races.is_empty();
    ensure!(
        !is_missed || case.units[0].contains("sub_group"),
        "no race was found among {races:?}:\n{case}"
    );
    let verdict = if races.is_empty() {
        "no race"
    } else if is_missed {
        "none of their races, behind sub-group barriers"
    } else if findings.len() < races.len() {
        "some of their races"
    } else {
        "all of their races"
    };
    println!("kernels were found to have {verdict}");
    Ok(())
}
