//! Builds a kernel file, launches its cases and judges what they did.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use cranecl_runtime::ir::text;
use cranecl_runtime::{
    Argument, Buffer, DeviceQueue, Error, ImageLayout, Kernel, KernelParam, Listener, NdRange,
    ParamKind, Pipe, Printer, Program, Report, Safety, Sampler, Settings, Space, Stage,
};

use crate::case::{self, Case, Input, KernelFile, Param};
use crate::data::Data;
use crate::guarded::Guarded;
use crate::mode::{Mode, REREAD};

pub fn file(file: &KernelFile, modes: &[Mode]) -> Result<()> {
    let Some(program) = build(file)? else { return Ok(()) };
    let program = crate::clang::translate(&file.source).map_or(Ok(program), Program::build)?;
    let mut failures = Vec::new();
    for mode in modes {
        let program = if mode.name == REREAD { reread(&program)? } else { program.clone() };
        let mut pipes = Pipes::new();
        let outcome = match mode.triple {
            Some(triple) => program.kernels().try_for_each(|kernel| {
                let code = kernel.emit(Stage::Asm, Some(triple), &mode.settings)?;
                let is_vectorized =
                    |case: &Case| case.kernel == kernel.name() && case.vectorized == Some(true);
                check_listing(
                    &code,
                    triple,
                    file.cases.iter().any(is_vectorized),
                    kernel.has_sub_groups(),
                )
                .with_context(|| format!("in `{}`:\n{code}", kernel.name()))
            }),
            None => file.cases.iter().try_for_each(|case| {
                let found = Arc::new(Mutex::new(String::new()));
                let sink = found.clone();
                let listener =
                    Listener(Arc::new(move |it| *sink.lock().unwrap() += &format!("{it}\n")));
                let settings = Settings { listener: Some(listener), ..mode.settings.clone() };
                launch(&program, case, &settings, &mut pipes).with_context(|| case.name.clone())?;
                let found = found.lock().unwrap();
                let is_expected = case.races && settings.safety == Safety::Sanitized;
                ensure!(
                    found.is_empty() != is_expected || !case.fault.is_empty(),
                    "{}: {found}",
                    case.name
                );
                Ok(())
            }),
        };
        if let Err(error) = outcome {
            failures.push(format!("{}: {error:#}", mode.name));
            // The kernel itself may be wrong, and then it must not run unchecked.
            if mode.settings.interpret || matches!(error.downcast_ref(), Some(Error::Fault(_))) {
                break;
            }
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

/// Tests code that cannot be run here: all of it decodes, and it uses whole registers if it should.
fn check_listing(
    code: &str,
    triple: &str,
    is_vectorized: bool,
    has_sub_groups: bool,
) -> Result<()> {
    let instructions = || code.lines().map(|line| line.split(';').next().unwrap_or(line));
    let has = |word: &str| instructions().any(|line| line.contains(word));
    ensure!(!has("(bad)"), "an instruction does not decode");
    ensure!(!code.starts_with("; not widened"), "widening refused an instruction");
    ensure!(instructions().any(|line| line.split_whitespace().any(|it| it == "ret")), "no return");
    let registers: &[&str] = match triple {
        "x86-64-v4" if has_sub_groups => &["ymm"],
        "x86-64-v4" => &["zmm"],
        _ => &[".4s", ".2d", ".16b", " q"],
    };
    ensure!(!is_vectorized || registers.iter().any(|name| has(name)), "no vector instruction");
    Ok(())
}

fn build(file: &KernelFile) -> Result<Option<Program>> {
    let (program, log) = match Program::build(file.source.clone()) {
        Ok(program) => {
            ensure!(!file.fails_to_build, "the build should have failed");
            let log = program.log().to_owned();
            (Some(program), log)
        }
        Err(error @ (Error::Compile(_) | Error::Options(_))) if file.fails_to_build => {
            (None, error.to_string())
        }
        Err(error) => return Err(error.into()),
    };
    file.log.iter().try_for_each(|text| find(&log, text))?;
    Ok(program)
}

/// The program by way of its IR text, which must print the same again.
fn reread(program: &Program) -> Result<Program> {
    let printed = text::print(program.module());
    let mut module = text::parse("", &printed)?;
    ensure!(text::print(&module) == printed, "the IR text does not round-trip");
    // The text names the source files, but faults quote them.
    module.files.clone_from(&program.module().files);
    Ok(program.with_module(module)?)
}

/// Looks for `text` in a report, but not in directives that the report quotes.
fn find(report: &str, text: &str) -> Result<()> {
    let mut lines = report.lines().map(|line| line.split("//").next().unwrap_or(line));
    ensure!(lines.any(|line| line.contains(text)), "`{text}` is not in:\n{report}");
    Ok(())
}

/// Each pipe by its name. It keeps its packets from one of a file's runs to the next.
type Pipes = HashMap<String, Pipe>;

/// What an argument points to.
enum Storage {
    Bytes(Vec<u8>),
    Memory(Guarded, Buffer, Option<ImageLayout>),
    Plain(Argument<'static>),
}

fn launch(program: &Program, case: &Case, settings: &Settings, pipes: &mut Pipes) -> Result<()> {
    if !case.fault.is_empty() && !settings.safety.stops_at_faults() {
        return Ok(());
    }
    let kernel = program.kernel(&case.kernel)?;
    let mut inputs = vec![None; kernel.params().len()];
    for (param, input) in &case.inputs {
        inputs[index_of(&kernel, param)?] = Some(input);
    }
    let storage = kernel.params().iter().zip(inputs).map(|(param, input)| {
        let stored =
            input.context("no value is given").and_then(|input| store(param, input, pipes));
        stored.with_context(|| format!("parameter `{}`", param.name))
    });
    let storage = storage.collect::<Result<Vec<_>>>()?;
    let arguments: Vec<_> = storage.iter().map(Storage::argument).collect();
    let range = NdRange::new(&case.global, case.local.as_deref(), case.offset.as_deref())?;

    let printed = Arc::new(Mutex::new(Vec::new()));
    let sink = printed.clone();
    let printer = Printer(Arc::new(move |text| sink.lock().unwrap().extend_from_slice(text)));
    let settings = Settings { printer: Some(printer), ..settings.clone() };
    // SAFETY: `storage` and `pipes` outlive the launch. A kernel that is meant to fault runs only checked.
    let report = match unsafe { kernel.launch(&range, &arguments, &settings) } {
        Err(Error::Fault(report)) if !case.fault.is_empty() => {
            return case.fault.iter().try_for_each(|text| find(&report.to_string(), text));
        }
        outcome => outcome?,
    };
    ensure!(case.fault.is_empty(), "the launch should have faulted");

    match (case.is_wrong, compare_outputs(&kernel, case, &storage)) {
        (true, Ok(())) => bail!("an output should have differed"),
        (true, Err(_)) => {}
        (false, outcome) => outcome?,
    }
    if let Some(mut expected) = case.printed.clone() {
        let text = String::from_utf8_lossy(&printed.lock().unwrap()).into_owned();
        let mut lines: Vec<_> = text.lines().map(str::trim).collect();
        lines.sort_unstable();
        expected.sort_unstable();
        ensure!(lines == expected, "it printed:\n{text}");
    }
    check_vectorization(&kernel, case, &settings, &report)
}

fn index_of(kernel: &Kernel, param: &Param) -> Result<usize> {
    let index = match param {
        Param::Index(index) => Some(*index).filter(|&index| index < kernel.params().len()),
        Param::Name(name) => kernel.params().iter().position(|param| param.name == *name),
    };
    index.with_context(|| format!("the kernel has no parameter {param:?}"))
}

fn store(param: &KernelParam, input: &Input, pipes: &mut Pipes) -> Result<Storage> {
    let local = |bytes: usize| Storage::Plain(Argument::Local(bytes as u64));
    Ok(match (input, param.kind) {
        (Input::Literal(text), ParamKind::Value { element, components }) => {
            let words: Vec<_> = text.split(',').collect();
            Storage::Bytes(Data::of(element, components.into(), 1).with(&words)?.bytes())
        }
        (Input::Literal(text), ParamKind::Sampler) => {
            Storage::Plain(Argument::Sampler(sampler(text)?))
        }
        (Input::Literal(text), ParamKind::Pipe { packet_bytes, .. }) => {
            let ["pipe", name, capacity] = text.split(':').collect::<Vec<_>>()[..] else {
                bail!("a pipe is given as `pipe:NAME:PACKETS`");
            };
            let empty = Pipe::new(packet_bytes, capacity.parse()?)?;
            Storage::Plain(pipes.entry(name.into()).or_insert(empty).argument())
        }
        (Input::Literal(text), ParamKind::Queue) if text == "default" => {
            Storage::Plain(Argument::Queue(DeviceQueue::default()))
        }
        (Input::Null(_), ParamKind::Queue) => Storage::Plain(Argument::Queue(DeviceQueue::NULL)),
        (Input::Literal(text), _) => bail!("it takes an array such as `int[4]`, not `{text}`"),
        (Input::Sampler(sampler), _) => Storage::Plain(Argument::Sampler(sampler.bits())),
        (Input::Null(bytes), ParamKind::Pointer { space: Space::Local, .. }) => local(*bytes),
        (Input::Null(_), _) => Storage::Plain(Argument::Buffer(Buffer::NULL)),
        (Input::Data { data, .. }, ParamKind::Pointer { space: Space::Local, .. }) => {
            local(data.size())
        }
        (Input::Data { data, .. }, ParamKind::Value { .. } | ParamKind::Aggregate { .. }) => {
            Storage::Bytes(data.bytes())
        }
        (Input::Data { data, writable, image }, _) => {
            let memory = Guarded::new(&data.bytes());
            let buffer =
                Buffer { address: memory.as_ptr(), size: data.size(), writable: *writable };
            Storage::Memory(memory, buffer, *image)
        }
    })
}

fn sampler(text: &str) -> Result<u32> {
    let words: Vec<_> = text.split(',').collect();
    let (mip_filter, least, greatest) = match words.get(3..) {
        Some([]) => ("NEAREST", 0.0, f32::MAX),
        Some(&[filter]) => (filter, 0.0, f32::MAX),
        Some(&[filter, least, greatest]) => (filter, least.parse()?, greatest.parse()?),
        _ => bail!("a sampler is given as `true,REPEAT,LINEAR[,MIP_FILTER[,LOD_MIN,LOD_MAX]]`"),
    };
    let plain = case::sampler(words[0], words[1], words[2])?;
    Ok(Sampler { mip_filter: case::filter(mip_filter)?, ..plain }.bits_within(least, greatest))
}

impl Storage {
    fn argument(&self) -> Argument<'_> {
        match *self {
            Self::Bytes(ref bytes) => Argument::Bytes(bytes),
            Self::Memory(_, buffer, None) => Argument::Buffer(buffer),
            Self::Memory(_, buffer, Some(layout)) => Argument::Image(layout, buffer),
            Self::Plain(argument) => argument,
        }
    }
}

fn compare_outputs(kernel: &Kernel, case: &Case, storage: &[Storage]) -> Result<()> {
    for (param, expected, tolerance) in &case.outputs {
        let index = index_of(kernel, param)?;
        let name = &kernel.params()[index].name;
        let Storage::Memory(memory, ..) = &storage[index] else { bail!("`{name}` is no buffer") };
        let bytes =
            memory.bytes().with_context(|| format!("memory before `{name}` was written"))?;
        expected.compare(bytes, *tolerance).with_context(|| format!("`{name}`"))?;
    }
    Ok(())
}

/// A forced width leaves the cost model out of it, so only the kernel's shape decides.
fn check_vectorization(
    kernel: &Kernel,
    case: &Case,
    settings: &Settings,
    report: &Report,
) -> Result<()> {
    let refused = report.explanation().and_then(|explanation| explanation.not_widened.as_ref());
    ensure!(refused.is_none(), "widening refused {refused:?}");
    if let Some((expected, explanation)) = case.vectorized.zip(report.explanation())
        && settings.strategy.lanes.is_none()
        && settings.strategy.width.is_some_and(|width| width > 1)
    {
        let is_vectorized = explanation.regions.iter().all(|region| region.width > 1);
        ensure!(is_vectorized == expected, "{}", kernel.explain(report));
    }
    Ok(())
}
