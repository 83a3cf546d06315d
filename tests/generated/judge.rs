//! Compares the interpreter with compiled code, in a child process, which wrong code may crash.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use cranecl_runtime::ir::text;
use cranecl_runtime::{
    Argument, Buffer, Kernel, NdRange, Program, Report, Safety, Settings, Source, Specialization,
    Tuning, Wish,
};
use fastrand::Rng;

use crate::guarded::Guarded;
use crate::launch::{Launch, OUTPUTS, Results};
use crate::registers;

/// The first argument of a child process. The others are a seed and the numbers of its modes.
pub const CHILD_FLAG: &str = "--judge";
/// The modes of each seed. Any three in a row have each register width, and one is specialized.
pub const MODES: usize = 3;
/// When a child is taken to hang.
pub const PATIENCE: Duration = Duration::from_secs(60);
/// What a child reports having done to a kernel at least once, each on a line of its own.
pub const FEATS: [&str; 7] =
    [REREAD, TRANSLATED, VECTORIZED, WIDE, WIDEST, RESPECIALIZED, OVERLAPPED];
const REREAD: &str = "gave the same IR text and results after printing and parsing";
const TRANSLATED: &str = "came through clang as SPIR-V";
const VECTORIZED: &str = "were vectorized in every region";
const WIDE: &str = "ran in 256-bit registers";
const WIDEST: &str = "ran in 512-bit registers";
const RESPECIALIZED: &str = "were specialized anew for a changed launch";
const OVERLAPPED: &str = "ran with and without overlapping buffers";

/// Why a kernel failed.
pub struct Failure {
    /// The mode, unless it failed before any.
    pub mode: Option<usize>,
    /// What a smaller kernel must show to count as the same failure.
    pub symptom: String,
    pub details: String,
}

/// Runs `source` in the interpreter and in `modes`, and says which of [`FEATS`] that took in.
pub fn judge(seed: u64, modes: &[usize], source: &str) -> Result<[bool; FEATS.len()], Failure> {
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
        return Ok(FEATS.map(|feat| progress.contains(feat)));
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
    let (program, launches) = (build(&source)?, Launch::pair(seed));
    let expected = interpret(&program, &launches)?;
    // Only a kernel without contraction and inexact math has to give the same bits by both ways.
    let translated = source
        .contains("FP_CONTRACT OFF")
        .then(|| crate::clang::translate(&input(&source)))
        .flatten();
    let program =
        translated.inspect(|_| println!("{TRANSLATED}")).map_or(Ok(program), Program::build)?;
    let reread = run(&reread(&program)?.kernel("k")?, &launches[0], &interpreted())?.0;
    compare(&reread, &expected[0]).context("the parsed IR differs")?;
    println!("{REREAD}");
    let kernel = program.kernel("k")?;
    let overlaps = launches.iter().any(|launch| launch.overlap.is_some());
    for mode in &arguments[1..] {
        println!("{mode}");
        let mode = mode.parse()?;
        let settings = settings(seed, mode).1;
        let check = |index: usize, settings: &Settings| {
            let (results, report) = run(&kernel, &launches[index], settings)?;
            compare(&results, &expected[index])
                .with_context(|| format!("in launch {index} of {launches:?}"))
                .context("the results differ")?;
            announce(&report).map(|()| report.is_first_run)
        };
        if settings.specialization != Specialization::Always {
            // Another overlap would take another compile, which is most of this test's time.
            let indices = if overlaps { &[mode % 2][..] } else { &[0, 1] };
            indices.iter().try_for_each(|&index| check(index, &settings).map(drop))?;
            continue;
        }
        check(0, &settings)?;
        if check(1, &settings)? {
            println!("{RESPECIALIZED}");
        }
        // Left to itself the runtime picks among the two variants, which costs no compile.
        // Each launch comes after itself and after the other, whichever way it breaks a tie.
        let settings = Settings { specialization: Specialization::Auto, ..settings };
        [1, 0, 0, 1].into_iter().try_for_each(|index| check(index, &settings).map(drop))?;
        if overlaps {
            println!("{OVERLAPPED}");
        }
    }
    Ok(())
}

/// What the interpreter gives in each of a seed's launches.
pub fn expected_results(seed: u64, source: &str) -> Result<[Results; 2]> {
    interpret(&build(source)?, &Launch::pair(seed))
}

fn interpret(program: &Program, launches: &[Launch; 2]) -> Result<[Results; 2]> {
    let kernel = program.kernel("k")?;
    let [first, second] = launches.each_ref().map(|launch| run(&kernel, launch, &interpreted()));
    Ok([first?.0, second?.0])
}

/// The program by way of its IR text.
fn reread(program: &Program) -> Result<Program> {
    let printed = text::print(program.module());
    let module = text::parse("generated.cir", &printed)?;
    ensure!(text::print(&module) == printed, "the parsed IR prints differently");
    Ok(Program::from_module(module)?)
}

fn compare(results: &Results, expected: &Results) -> Result<()> {
    for (name, (got, want)) in OUTPUTS.iter().zip(results.iter().zip(expected)) {
        if let Some(index) = got.iter().zip(want).position(|(got, want)| got != want) {
            bail!("{name}[{index}] is {}, not {}", got[index], want[index]);
        }
    }
    Ok(())
}

/// Prints what kind of code ran.
fn announce(report: &Report) -> Result<()> {
    let explanation = report.explanation().context("no compiled code ran")?;
    let refused = &explanation.not_widened;
    ensure!(refused.is_none(), "widening refused {refused:?}");
    let widths = || explanation.regions.iter().map(|region| region.width);
    if widths().all(|width| width > 1) {
        println!("{VECTORIZED}");
    }
    for (bits, feat) in [(256, WIDE), (512, WIDEST)] {
        if explanation.strategy.vector_bits == bits
            && widths().any(|width| 32 * u16::from(width) >= bits)
        {
            println!("{feat}");
        }
    }
    Ok(())
}

pub fn interpreted() -> Settings {
    Settings { interpret: true, safety: Safety::Checked, ..Settings::default() }
}

/// One of a seed's modes, with the name that the runner of kernel files knows it by.
pub fn settings(seed: u64, mode: usize) -> (String, Settings) {
    const AUTO: u8 = 0;
    let mut random = Rng::with_seed(seed.rotate_left(8) ^ mode as u64);
    let levels = [
        (Safety::Checked, "checked"),
        (Safety::Guarded, "guarded"),
        (Safety::Unchecked, "unchecked"),
    ];
    let (safety, level) = levels[random.usize(..levels.len())];
    let mut sizes = [512, 256, 128].into_iter().skip(2 - mode % MODES);
    let bits = sizes.find(|&bits| registers::are_present(bits)).unwrap_or(128);
    // A packet of many registers is slow to compile, so it is drawn less often.
    let (machine, widths) = match bits {
        128 => ("128", [1, 1, 1, 4, 4, 4, 4, 4, 8, 8, 16, AUTO]),
        256 => {
            (["avx2", "256"][random.usize(..2)], [8, 8, 8, 8, 8, 8, 8, 16, 32, AUTO, AUTO, AUTO])
        }
        _ => ("512", [16, 16, 16, 16, 16, 16, 16, 16, 32, 32, AUTO, AUTO]),
    };
    let is_restless = std::env::var_os("CRANECL_TEST_RESTLESS").is_some();
    let width = random.choice(widths).filter(|&width| width != AUTO && !is_restless);
    let (form, specialization) = match random.u8(..3) {
        _ if (seed as usize + mode).is_multiple_of(MODES) => ("special", Specialization::Always),
        0 => ("general", Specialization::Never),
        1 => ("calls", Specialization::Never),
        _ => ("quick", Specialization::Auto),
    };
    let settings = Settings {
        strategy: Wish { width, vector_bits: Some(bits), ..Wish::default() },
        tuning: if width.is_none() { Tuning::Restless(seed) } else { Tuning::Off },
        // With one thread, even two groups make two shares.
        threads: (width.is_none() && random.bool()).then_some(1),
        safety,
        specialization,
        plain_avx2: machine == "avx2",
        minimal_inlining: form == "calls",
        // A limit changes the code, so half of the modes go without.
        timeout: random.bool().then_some(PATIENCE),
        ..Settings::default()
    };
    let width = width.map_or("restless".to_owned(), |width| format!("w{width}"));
    (format!("{width}-{level}-{machine}-{form}"), settings)
}

fn build(source: &str) -> Result<Program> {
    Ok(Program::build(input(source))?)
}

fn input(source: &str) -> Source {
    Source { options: vec!["-w".into()], ..Source::new("generated.cl", source) }
}

fn run(kernel: &Kernel, launch: &Launch, settings: &Settings) -> Result<(Results, Report)> {
    let buffers = launch.buffers();
    let memory = buffers.each_ref().map(|words| Guarded::new(bytemuck::cast_slice(words)));
    let scalars = launch.scalars.map(i32::to_ne_bytes);
    let mut addresses = memory.each_ref().map(Guarded::as_ptr);
    if let Some(slot) = launch.overlap {
        let [out, _, twin, ..] = &mut addresses;
        *twin = out.wrapping_add(slot * launch.slot_stride() * size_of::<u32>());
    }
    let pointers = addresses.into_iter().zip(&buffers).map(|(address, words)| {
        Argument::Buffer(Buffer { address, size: size_of_val(&words[..]), writable: true })
    });
    let arguments: Vec<_> = pointers.chain(scalars.iter().map(|it| Argument::Bytes(it))).collect();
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
    Ok((memory[..OUTPUTS.len()].iter().map(words).collect::<Result<_>>()?, report))
}
