//! The compiled code of one form of a function.

use std::time::Duration;

use cranecl_accuracy::{Column, Subject};
use cranecl_runtime::{
    Argument, Buffer, Kernel, NdRange, Program, Safety, Settings, Source, Specialization, Tuning,
};

use super::driver::{Driver, ForeignKernel};
use crate::failure::Outcome;

/// What the code may use of the processor.
#[derive(Clone, Copy)]
pub struct Registers {
    pub bits: u16,
    pub plain_avx2: bool,
}

/// Who wrote the code that is measured.
#[derive(Clone)]
pub enum Author {
    Own,
    /// A function of the user's, by its source and its name.
    User(Box<Source>, String),
    Driver(&'static Driver),
}

pub struct Kernels {
    pub subject: Subject,
    pub author: Author,
    code: Code,
}

/// The kernels `apply` and `chain`.
enum Code {
    Own([Kernel; 2], Registers),
    Foreign([ForeignKernel; 2], &'static Driver),
}

const NAMES: [&str; 2] = ["cranecl_apply", "cranecl_chain"];

impl Author {
    /// Who compiles and runs it.
    pub fn runtime(&self) -> &str {
        match self {
            Self::Driver(driver) => &driver.name,
            _ => "cranecl",
        }
    }
}

impl Kernels {
    pub fn build(subject: Subject, author: Author, registers: Registers) -> Outcome<Self> {
        // The names must not clash with those in a user's file.
        let names = ["subject", "apply", "chain"]
            .map(|it| format!("#undef {it}\n#define {it} cranecl_{it}\n"))
            .concat();
        let text = |callee| {
            [names.clone(), subject.definition_calling(callee), subject.kernel(), chain(&subject)]
                .concat()
        };
        let own = |source| -> Outcome<Code> {
            let program = Program::build(source)?;
            Ok(Code::Own([program.kernel(NAMES[0])?, program.kernel(NAMES[1])?], registers))
        };
        let code = match &author {
            Author::Own => own(Source::new(subject.to_string(), text(subject.builtin()))
                .with_options(subject.options())?)?,
            Author::User(source, name) => {
                let call =
                    format!("\n\n#line 1 \"<the call of {name}>\"\n{}", text(Some(name.clone())));
                own(Source {
                    text: [&source.text, call.as_bytes()].concat(),
                    ..Source::clone(source)
                })?
            }
            Author::Driver(driver) => Code::Foreign(
                driver.build(
                    &text(subject.builtin()),
                    &format!("-w {}", subject.options()),
                    NAMES,
                )?,
                driver,
            ),
        };
        Ok(Self { subject, author, code })
    }

    /// Calls the function on each input, `passes` times over.
    pub fn apply(&self, inputs: &[&[u8]], results: &mut [u8], passes: usize) -> Outcome<Duration> {
        let count = results.len() / self.subject.result().bytes();
        self.launch(0, [count, passes], inputs, results)
    }

    /// Calls the function on each of `count` inputs in one work-item, each call waiting for the last.
    pub fn chain(&self, inputs: &[&[u8]], count: usize) -> Outcome<Duration> {
        let mut zeros = self.subject.result().pack((0..count).map(|_| 0.0));
        self.launch(1, [1, 1], inputs, bytemuck::cast_slice_mut(&mut zeros))
    }

    /// Runs on this thread, with the code that a long-running program would get.
    fn launch(
        &self,
        which: usize,
        size: [usize; 2],
        inputs: &[&[u8]],
        results: &mut [u8],
    ) -> Outcome<Duration> {
        let count = results.len() / self.subject.result().bytes();
        let sizes = self.subject.params().into_iter().map(|param| count * param.bytes());
        assert!(inputs.iter().map(|input| input.len()).eq(sizes) && size[0] <= count);
        let (kernel, registers) = match &self.code {
            Code::Own(kernels, registers) => (&kernels[which], registers),
            Code::Foreign(kernels, driver) => {
                return driver.launch(
                    kernels[which],
                    size,
                    (inputs, results),
                    (which == 1).then_some(count as u32),
                );
            }
        };
        let buffers =
            inputs.iter().map(|input| Buffer::shared(input)).chain([Buffer::exclusive(results)]);
        let count = (count as u32).to_ne_bytes();
        let arguments = buffers.map(Argument::Buffer).chain([Argument::Bytes(&count)]);
        let arguments: Vec<_> = arguments.take(kernel.params().len()).collect();
        let range = NdRange::new(&size.map(|size| size as u64), None, None)?;
        let settings = Settings {
            safety: if matches!(self.author, Author::Own) {
                Safety::Unchecked
            } else {
                Safety::Checked
            },
            tuning: Tuning::Off,
            threads: Some(1),
            specialization: Specialization::Always,
            strategy: cranecl_runtime::Wish {
                vector_bits: Some(registers.bits),
                ..Default::default()
            },
            plain_avx2: registers.plain_avx2,
            ..Settings::default()
        };
        // SAFETY: both kernels stay within the first `count` elements of each buffer, and write only
        // the results. A user's function is checked.
        Ok(unsafe { kernel.launch(&range, &arguments, &settings) }?.run_time)
    }
}

/// A kernel that adds each result, times a zero that the compiler cannot see, to the next argument.
fn chain(subject: &Subject) -> String {
    let (real, params) = (subject.format.name(), subject.params());
    let result = subject.result().name();
    let declare =
        |(index, param): (usize, &Column)| format!("global const {} *in{index}, ", param.name());
    let buffers: String = params.iter().enumerate().map(declare).collect();
    let others: String = (1..params.len()).map(|index| format!(", in{index}[i]")).collect();
    format!(
        "kernel void chain({buffers}global {result} *out, uint count) {{
            {real} zero = *out, last = zero;
            for (uint i = 0; i < count; i++) last = subject(mad(last, zero, in0[i]){others});
            *out = last;
        }}"
    )
}
