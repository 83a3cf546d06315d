//! The compiled code of one form of a function.

use std::time::Duration;

use cranecl_accuracy::{Column, Subject};
use cranecl_runtime::{
    Argument, Buffer, Kernel, NdRange, Program, Safety, Settings, Source, Specialization,
};

use crate::failure::Outcome;

/// What the code may use of the processor.
#[derive(Clone, Copy)]
pub struct Registers {
    pub bits: u16,
    pub plain_avx2: bool,
}

pub struct Kernels {
    pub subject: Subject,
    apply: Kernel,
    chain: Kernel,
    registers: Registers,
}

impl Kernels {
    pub fn build(subject: Subject, registers: Registers) -> Outcome<Self> {
        let source = Source::new(subject.to_string(), subject.source() + &chain(&subject));
        let program = Program::build(source.with_options(subject.options())?)?;
        let (apply, chain) = (program.kernel("apply")?, program.kernel("chain")?);
        Ok(Self { subject, apply, chain, registers })
    }

    /// Calls the function on each input, `passes` times over.
    pub fn apply(&self, inputs: &[&[u8]], results: &mut [u8], passes: usize) -> Outcome<Duration> {
        let count = results.len() / self.subject.result().bytes();
        self.launch(&self.apply, [count, passes], inputs, results)
    }

    /// Calls the function on each of `count` inputs in one work-item, each call waiting for the last.
    pub fn chain(&self, inputs: &[&[u8]], count: usize) -> Outcome<Duration> {
        let mut zeros = self.subject.result().pack((0..count).map(|_| 0.0));
        self.launch(&self.chain, [1, 1], inputs, bytemuck::cast_slice_mut(&mut zeros))
    }

    /// Runs on this thread, with the code that a long-running program would get.
    fn launch(
        &self,
        kernel: &Kernel,
        size: [usize; 2],
        inputs: &[&[u8]],
        results: &mut [u8],
    ) -> Outcome<Duration> {
        let count = results.len() / self.subject.result().bytes();
        let sizes = self.subject.params().into_iter().map(|param| count * param.bytes());
        assert!(inputs.iter().map(|input| input.len()).eq(sizes) && size[0] <= count);
        let buffers =
            inputs.iter().map(|input| Buffer::shared(input)).chain([Buffer::exclusive(results)]);
        let count = (count as u32).to_ne_bytes();
        let arguments = buffers.map(Argument::Buffer).chain([Argument::Bytes(&count)]);
        let arguments: Vec<_> = arguments.take(kernel.params().len()).collect();
        let range = NdRange::new(&size.map(|size| size as u64), None, None)?;
        let settings = Settings {
            safety: Safety::Unchecked,
            threads: Some(1),
            specialization: Specialization::Always,
            strategy: cranecl_runtime::Wish {
                vector_bits: Some(self.registers.bits),
                ..Default::default()
            },
            plain_avx2: self.registers.plain_avx2,
            ..Settings::default()
        };
        // SAFETY: both kernels stay within the first `count` elements of each buffer, and write only
        // the results.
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
