//! A small program with one launch.

use std::fmt;

use anyhow::{Context, Result, bail};
use cranecl_runtime::{
    Argument, Buffer, ImageLayout, Kernel, NdRange, Program, Report, Settings, Source,
};
use fastrand::Rng;

use crate::guarded::Guarded;

pub struct Case {
    /// The kernel, `k`, is in the last.
    pub units: Vec<String>,
    pub options: &'static str,
    pub global: Vec<u64>,
    pub local: Vec<u64>,
    pub offset: Option<Vec<u64>>,
    pub inputs: Vec<Input>,
}

pub enum Input {
    Int(i32),
    Local(i32),
    Memory(Vec<u8>),
    Image(ImageLayout, Vec<u8>),
}

impl Input {
    pub fn zeros(words: u64) -> Self {
        Self::Memory(vec![0; 4 * words as usize])
    }

    /// Words of all sizes, with many small ones.
    pub fn random(words: u64, random: &mut Rng) -> Self {
        let word = |_| (random.u32(..) >> [0, 0, 24, 30][random.usize(..4)]).to_ne_bytes();
        Self::Memory((0..words).flat_map(word).collect())
    }
}

impl Case {
    /// With `is_joined`, all the units are compiled as one.
    pub fn build(&self, is_joined: bool) -> Result<Kernel> {
        let options = format!("-w -cl-std=CL3.0 {}", self.options);
        let source =
            |text: &String| Source::new("small.cl", text.as_bytes()).with_options(&options);
        let program = match &self.units[..] {
            units if is_joined => Program::build(source(&units.concat())?)?,
            units => {
                let objects = units.iter().map(|text| Program::compile(source(text)?));
                Program::link(&objects.collect::<Result<Vec<_>, _>>()?, "")?
            }
        };
        Ok(program.kernel("k")?)
    }

    /// The kernel by way of SPIR-V, if that is wanted and possible. Any other unit stays OpenCL C.
    pub fn through_clang(&self) -> Result<Option<Kernel>> {
        let options = format!("-w -cl-std=CL3.0 {}", self.options);
        let source =
            |text: &String| Source::new("small.cl", text.as_bytes()).with_options(&options);
        let mut sources = self.units.iter().map(source).collect::<Result<Vec<_>, _>>()?;
        // LLVM does not say which lanes are active on the way out of a loop, just before a `break`.
        let is_defined = !self.units.concat().contains("turn = 0;; turn++");
        let Some(last) =
            sources.pop().filter(|_| is_defined).as_ref().and_then(crate::clang::translate)
        else {
            return Ok(None);
        };
        sources.push(last);
        Ok(Some(Program::build_all(sources)?.kernel("k")?))
    }

    /// Gives what each input holds afterwards.
    pub fn run(&self, kernel: &Kernel, settings: &Settings) -> Result<(Vec<Vec<u8>>, Report)> {
        self.run_as(false, kernel, settings)
    }

    /// The same, as a prepared launch or as an ordinary one.
    pub fn run_as(
        &self,
        is_prepared: bool,
        kernel: &Kernel,
        settings: &Settings,
    ) -> Result<(Vec<Vec<u8>>, Report)> {
        let store = |input: &Input| match input {
            Input::Int(number) | Input::Local(number) => Guarded::new(&number.to_ne_bytes()),
            Input::Memory(bytes) | Input::Image(_, bytes) => Guarded::new(bytes),
        };
        let memory: Vec<Guarded> = self.inputs.iter().map(store).collect();
        let contents = || memory.iter().map(|it| it.bytes().context("it wrote before a buffer"));
        let before = contents().collect::<Result<Vec<_>>>()?;
        let argument = |(index, input): (usize, &Input)| {
            let (address, size) = (memory[index].as_ptr(), before[index].len());
            let buffer = Buffer { address, size, writable: true };
            match *input {
                Input::Int(_) => Argument::Bytes(before[index]),
                Input::Local(size) => Argument::Local(size as u64),
                Input::Memory(_) => Argument::Buffer(buffer),
                Input::Image(layout, _) => Argument::Image(layout, buffer),
            }
        };
        let arguments: Vec<_> = self.inputs.iter().enumerate().map(argument).collect();
        let range = NdRange::new(&self.global, Some(&self.local), self.offset.as_deref())?;
        // SAFETY: `memory` outlives the launch, and a kernel runs unchecked only once the
        // interpreter has found that it stays within its buffers.
        let report = unsafe {
            if is_prepared {
                let mut prepared =
                    kernel.prepare(&range, &vec![false; arguments.len()], settings)?;
                prepared.launch(&mut { range }, &arguments)?;
                prepared.report().clone()
            } else {
                kernel.launch(&range, &arguments, settings)?
            }
        };
        Ok((contents().map(|bytes| Ok(bytes?.to_vec())).collect::<Result<_>>()?, report))
    }
}

pub fn compare(results: &[Vec<u8>], expected: &[Vec<u8>]) -> Result<()> {
    for (argument, (got, want)) in results.iter().zip(expected).enumerate() {
        let mut words = got.chunks(4).zip(want.chunks(4)).enumerate();
        if let Some((index, (got, want))) = words.find(|(_, (got, want))| got != want) {
            bail!("word {index} of argument {argument} has the bytes {got:x?}, not {want:x?}");
        }
    }
    Ok(())
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ints = self.inputs.iter().filter_map(|input| match input {
            Input::Int(number) => Some(number),
            _ => None,
        });
        let Self { global, local, offset, options, .. } = self;
        let ints: Vec<_> = ints.collect();
        writeln!(
            formatter,
            "// global {global:?}, local {local:?}, offset {offset:?}, scalars {ints:?} {options}"
        )?;
        formatter.write_str(&self.units.join("\n// The next unit\n"))
    }
}
