//! Source that someone else wrote: what it may read, and how much memory and time it may take.

use std::fs;
use std::time::Duration;

use cranecl::experiment::Extensions;
use cranecl::{Arg, Cancel, ErrorKind, NdRange, Program, Settings, Source};

use crate::assert_fails;

#[test]
fn only_named_folders_and_the_files_own_are_read() {
    let root = tempfile::tempdir().unwrap();
    let path = |name: &str| root.path().join(name);
    fs::create_dir_all(path("own/deep")).unwrap();
    fs::create_dir_all(path("own-too")).unwrap();
    fs::write(path("own/deep/fine.h"), "int fine;").unwrap();
    for secret in ["secret.h", "own-too/secret.h"] {
        fs::write(path(secret), "hunter2").unwrap();
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(path("secret.h"), path("own/link.h")).unwrap();
    let sources = |text: String| {
        fs::write(path("own/main.cl"), &text).unwrap();
        let option = format!("-I \"{}\"", path("own").display());
        let inline = Source::new(text);
        [
            Source::file(path("own/main.cl")),
            inline.clone().include_folder(path("own")),
            inline.options(&option),
        ]
    };
    for source in sources("#include \"deep/../deep/fine.h\"".into()) {
        assert!(source.preprocess().unwrap().contains("int fine"));
    }
    let absolute = path("secret.h").display().to_string();
    for name in [&absolute, "../secret.h", "../own-too/secret.h", "link.h", "Cargo.toml"] {
        let named = Source::new(format!("#include \"{name}\""))
            .name(&path("own/x.cl").display().to_string());
        for source in sources(format!("#include \"{name}\"")).into_iter().chain([named]) {
            assert_fails(source.clone().build(), ErrorKind::Build, "cannot find the header");
            assert_fails(
                Extensions::new().build(source),
                ErrorKind::Build,
                "cannot find the header",
            );
        }
        for source in sources(format!("#if __has_include(\"{name}\")\nfound\n#endif")) {
            assert!(!source.preprocess().unwrap().contains("found"));
        }
    }
    let beside = Source::new("#include \"secret.h\"").name(&path("x.cl").display().to_string());
    assert_fails(beside.build(), ErrorKind::Build, "cannot find the header");
}

const HUNGRY: &str = "
global char pool[3000];
kernel void wide(global int *out) {
    int own[25000];
    for (int i = 0; i < 25000; i++) own[i] = i + get_global_id(0);
    out[get_global_id(0)] = own[out[get_global_id(0)]];
}
kernel void grouped(global int *out, local int *more) {
    local int tile[100];
    int own[1000];
    own[*out] = tile[0] = more[0] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[1] = own[out[2]];
}";

#[test]
fn memory_needs_can_be_read_and_capped() {
    let source = |limit| Source::new(HUNGRY).options("-cl-std=CL2.0").memory_limit(limit);
    let program = source(150_000).build().unwrap();
    let [wide, grouped] = ["wide", "grouped"].map(|name| program.kernel(name).unwrap());
    assert_eq!((program.memory(), grouped.local_memory()), (3000, 400));
    assert!((100_000..100_100).contains(&wide.private_memory()));
    assert_fails(source(2999).build(), ErrorKind::Build, "the program needs 3000 bytes");
    assert_fails(source(100_000).build(), ErrorKind::Build, "kernel `wide` needs 103");

    // There is room for one work-item at a time.
    for settings in
        [Settings::new().threads(4), Settings::new().width(16), Settings::new().interpret(true)]
    {
        let mut out = [7; 8];
        assert_eq!(wide.launch_with(8, (&mut out,), &settings).unwrap().threads(), 1);
        assert_eq!(out, [7, 8, 9, 10, 11, 12, 13, 14]);
        let launch = |items, more| {
            let range = NdRange::new([items]).local([items]);
            grouped.launch_with(range, (&mut [0; 3], Arg::local::<i32>(more)), &settings)
        };
        launch(8, 1).unwrap();
        assert_fails(launch(64, 1), ErrorKind::Resources, "the memory limit leaves 147000");
        assert_fails(launch(1, 50_000), ErrorKind::Resources, "the memory limit");
    }
    let mut out = [7; 2];
    wide.prepare::<(&mut [i32],)>(64).unwrap().launch(2, (&mut out,)).unwrap();
    assert_eq!(out, [7, 8]);
    let mut prepared =
        grouped.prepare::<(&mut [i32], cranecl::Local<i32>)>(NdRange::new([8]).local([8])).unwrap();
    assert_fails(
        prepared.launch(8, (&mut [0; 3], cranecl::Local::new(50_000))),
        ErrorKind::Resources,
        "limit",
    );
    let extended = Extensions::new().build(source(100_000));
    assert_fails(extended, ErrorKind::Build, "kernel `wide` needs");
}

/// Text in which `L{levels}` stands for `leaf` two to the power of `levels` times.
fn doubling(leaf: &str, levels: usize) -> String {
    let level = |it| format!("#define L{it} L{0} L{0}\n", it - 1);
    format!("#define L0 {leaf}\n{}", (1..=levels).map(level).collect::<String>())
}

#[test]
fn a_short_source_cannot_grow_past_its_limits() {
    let refused = |text: String, message| {
        assert_fails(
            Source::new(text).memory_limit(1 << 20).size_limit(5000).build(),
            ErrorKind::Build,
            message,
        )
    };
    refused(
        "constant char big[200 << 20] = {[(200 << 20) - 1] = 1};".into(),
        "more than 1048576 bytes",
    );
    refused(doubling("x++;", 20) + "kernel void k(int x) { L20 }", "limit of 5000 tokens");
    refused(doubling("", 22) + "L22", "macro expansion is over the limit");
    let level = |it| {
        format!(
            "__attribute__((always_inline)) int f{it}(int x) {{ return f{0}(f{0}(x)); }}\n",
            it - 1
        )
    };
    let calls: String = (1..14).map(level).collect();
    let head = "__attribute__((always_inline)) int f0(int x) { return x * x + 1; }\n";
    refused(
        format!("{head}{calls}kernel void k(global int *x) {{ *x = f13(*x); }}"),
        "instructions; the limit is 5000",
    );
}

#[test]
fn a_time_limit_or_a_cancel_stops_building_and_compiling() {
    let text = doubling("*x = sin(*x);", 12) + "kernel void k(global float *x) { L12 }";
    let (source, brief, cancel) = (Source::new(text), Duration::from_micros(300), Cancel::new());
    assert_fails(source.clone().timeout(brief).build(), ErrorKind::TimedOut, "compiling timed out");
    assert_fails(
        Extensions::new().build(source.clone().timeout(brief)),
        ErrorKind::TimedOut,
        "compiling",
    );
    let k =
        source.clone().timeout(Duration::MAX).cancel(&cancel).build().unwrap().kernel("k").unwrap();
    for settings in [Settings::new().timeout(brief), Settings::new().compile_timeout(brief)] {
        assert_fails(
            k.launch_with(1, (&mut [0.0_f32],), &settings),
            ErrorKind::TimedOut,
            "compiling",
        );
        assert_fails(
            k.prepare_with::<(&mut [f32],)>(1, &settings),
            ErrorKind::TimedOut,
            "compiling",
        );
    }
    let settings = Settings::new().cancel(&cancel);
    std::thread::scope(|scope| {
        scope.spawn(|| cancel.cancel());
        assert_fails(
            k.launch_with(1, (&mut [0.0_f32],), &settings),
            ErrorKind::Cancelled,
            "cancelled",
        );
    });
    assert_fails(source.cancel(&cancel).build(), ErrorKind::Cancelled, "cancelled");

    // A compile that was given up leaves the kernel usable.
    let small =
        Program::build("kernel void k(global int *x) { *x = 3; }").unwrap().kernel("k").unwrap();
    let (mut x, hasty) = ([0], Settings::new().timeout(Duration::from_nanos(1)));
    assert_fails(small.launch_with(1, (&mut x,), &hasty), ErrorKind::TimedOut, "compiling");
    small.launch(1, (&mut x,)).unwrap();
    assert_eq!(x, [3]);
}
