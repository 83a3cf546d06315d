//! Compares the interpreter with compiled code, in a child process, which wrong code may crash.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cranecl_runtime::{
    Argument, Buffer, Kernel, NdRange, Program, Settings, Source, Specialization,
};
use fastrand::Rng;

use crate::guarded::Guarded;
use crate::launch::Launch;

/// The first argument of a child process. The others are a seed and the numbers of its modes.
pub const CHILD_FLAG: &str = "--judge";
/// The modes of each seed. Any five in a row have widths 1, 4, 8, 16 and one left to the compiler.
pub const MODES: usize = 5;
/// When a child is taken to hang.
const PATIENCE: Duration = Duration::from_secs(60);
const VECTORIZED: &str = "vectorized";

/// Why a kernel failed.
pub struct Failure {
    /// The mode, unless it failed before any.
    pub mode: Option<usize>,
    /// What a smaller kernel must show to count as the same failure.
    pub symptom: String,
    pub details: String,
}

/// Runs `source` in the interpreter and in `modes`, and says whether any of them vectorized all of it.
pub fn judge(seed: u64, modes: &[usize], source: &str) -> Result<bool, Failure> {
    let mut child = Command::new(std::env::current_exe().expect("the test's own path"))
        .args([CHILD_FLAG.to_owned(), seed.to_string()])
        .args(modes.iter().map(usize::to_string))
        .env("RUST_BACKTRACE", "0")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("a child process");
    child.stdin.take().expect("a pipe").write_all(source.as_bytes()).expect("a child that reads");
    let output = child.wait_with_output().expect("the child's output");
    let progress = String::from_utf8_lossy(&output.stdout);
    if output.status.success() {
        return Ok(progress.contains(VECTORIZED));
    }
    let mode = progress.lines().filter_map(|line| line.parse().ok()).next_back();
    let message = String::from_utf8_lossy(&output.stderr);
    let headline = message.trim_start().lines().next().unwrap_or_default();
    // Numbers name values, lines and work-items, which change as a kernel shrinks.
    let symptom = format!("{}: {}", output.status, headline.replace(char::is_numeric, ""));
    let name = mode.map_or("interpret".to_owned(), |mode| settings(seed, mode).0);
    Err(Failure { mode, symptom, details: format!("{name}: {}\n{message}", output.status) })
}

/// The child's side of [`judge`]. It prints the number of each mode before trying it.
pub fn serve(arguments: &[String]) -> Result<()> {
    std::thread::spawn(|| {
        std::thread::sleep(PATIENCE);
        eprintln!("it hangs");
        std::process::exit(1);
    });
    let seed = arguments.first().context("no seed")?.parse()?;
    let mut source = String::new();
    std::io::stdin().read_to_string(&mut source)?;
    let (kernel, launch) = (build(&source)?, Launch::new(seed));
    let (expected, _) = run(&kernel, &launch, &interpreted())?;
    for mode in &arguments[1..] {
        println!("{mode}");
        let (results, is_vectorized) = run(&kernel, &launch, &settings(seed, mode.parse()?).1)?;
        for (name, (got, want)) in ["out", "counters"].iter().zip(results.iter().zip(&expected)) {
            if let Some(index) = got.iter().zip(want).position(|(got, want)| got != want) {
                bail!("the results differ\n{name}[{index}] is {}, not {}", got[index], want[index]);
            }
        }
        if is_vectorized {
            println!("{VECTORIZED}");
        }
    }
    Ok(())
}

/// What the interpreter leaves in `out` and `counters`.
pub fn expected_results(source: &str, launch: &Launch) -> Result<Vec<Vec<u32>>> {
    Ok(run(&build(source)?, launch, &interpreted())?.0)
}

fn interpreted() -> Settings {
    Settings { interpret: true, checked: true, ..Settings::default() }
}

/// One of a seed's modes, with the name that the runner of kernel files knows it by.
fn settings(seed: u64, mode: usize) -> (String, Settings) {
    let mut random = Rng::with_seed(seed.rotate_left(8) ^ mode as u64);
    let automatic = [None, None, None, Some(32)][random.usize(..4)];
    let width = [Some(1), Some(4), Some(8), Some(16), automatic][(seed as usize + mode) % MODES];
    let checked = random.bool();
    let (registers, bits) = [("128", 128), ("avx2", 256), ("256", 256)][random.usize(..3)];
    let (form, specialization) = [
        ("general", Specialization::Never),
        ("calls", Specialization::Never),
        ("special", Specialization::Always),
        ("special", Specialization::Always),
        ("quick", Specialization::Auto),
    ][random.usize(..5)];
    let settings = Settings {
        width,
        checked,
        specialization,
        vector_bits: Some(bits),
        plain_avx2: registers == "avx2",
        minimal_inlining: form == "calls",
        // A limit changes the code, so half of the modes go without.
        timeout: (checked == (bits == 128)).then_some(PATIENCE),
        ..Settings::default()
    };
    let width = width.map_or("auto".to_owned(), |width| format!("w{width}"));
    (
        format!("{width}-{}-{registers}-{form}", if checked { "checked" } else { "unchecked" }),
        settings,
    )
}

fn build(source: &str) -> Result<Kernel> {
    Ok(Program::build(Source::new("generated.cl", source.as_bytes()).with_options("-w")?)?
        .kernel("k")?)
}

/// Gives `out` and `counters`, and whether every region was vectorized.
fn run(kernel: &Kernel, launch: &Launch, settings: &Settings) -> Result<(Vec<Vec<u32>>, bool)> {
    let buffers = launch.buffers();
    let memory = buffers.each_ref().map(|words| Guarded::new(bytemuck::cast_slice(words)));
    let scalars = launch.scalars.map(i32::to_ne_bytes);
    let mut arguments = Vec::new();
    for (memory, words) in memory.iter().zip(&buffers) {
        let size = size_of_val(&words[..]);
        arguments.push(Argument::Buffer(Buffer { address: memory.as_ptr(), size, writable: true }));
    }
    arguments.extend(scalars.iter().map(|bytes| Argument::Bytes(bytes)));
    let wide = |sizes: [usize; 3]| sizes.map(|size| size as u64);
    let range = NdRange {
        dimensions: launch.dimensions as u32,
        offset: wide(launch.offset),
        global: wide(launch.global()),
        local: Some(wide(launch.local)),
    };
    // SAFETY: `memory` outlives the launch, and a kernel runs unchecked only once the interpreter
    // has found that it stays within its buffers.
    let report = unsafe { kernel.launch(&range, &arguments, settings) }?;
    let words = |memory: &Guarded| {
        let bytes = memory.bytes().context("it wrote before a buffer")?;
        Ok(bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect())
    };
    let refused = report.explanation().and_then(|explanation| explanation.not_widened.as_ref());
    anyhow::ensure!(refused.is_none(), "widening refused {refused:?}");
    let regions = report.explanation().map(|explanation| &explanation.regions);
    let is_vectorized =
        regions.is_some_and(|regions| regions.iter().all(|region| region.width > 1));
    Ok((memory[..2].iter().map(words).collect::<Result<_>>()?, is_vectorized))
}
