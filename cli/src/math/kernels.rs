//! The compiled code of one form of a function.

use std::time::Duration;

use cranecl::{Arg, Kernel, NdRange, Settings, Source};
use cranecl_accuracy::{Column, Subject};

use crate::failure::{Failure, Outcome};

pub struct Kernels {
    pub subject: Subject,
    apply: Kernel,
    chain: Kernel,
}

impl Kernels {
    pub fn build(subject: Subject) -> Outcome<Self> {
        let build = || {
            let source = Source::new(subject.source() + &chain(&subject));
            let program = source.options(subject.options()).build()?;
            Ok(Self { subject, apply: program.kernel("apply")?, chain: program.kernel("chain")? })
        };
        build().map_err(|error: cranecl::Error| Failure::new(error))
    }

    /// Calls the function on each input, `passes` times over, on this thread.
    pub fn apply(&self, inputs: &[&[u8]], results: &mut [u8], passes: usize) -> Outcome<Duration> {
        let count = results.len() / self.subject.result().bytes();
        let sizes = self.subject.params().into_iter().map(|param| count * param.bytes());
        assert!(inputs.iter().map(|input| input.len()).eq(sizes));
        let (range, settings) = (NdRange::new([count, passes]), Settings::new().threads(1));
        // SAFETY: work-item `i` reads element `i` of each input and writes that of the results, and
        // each buffer has `count` elements.
        let report =
            unsafe { self.apply.launch_unchecked(range, args(inputs, results), &settings) };
        Ok(report.map_err(Failure::new)?.run_time())
    }

    /// Makes `count` calls in one work-item, each of which waits for the last.
    pub fn chain(&self, inputs: &[&[u8]], count: usize) -> Outcome<Duration> {
        let mut zero = [0u64];
        let mut args = args(inputs, bytemuck::cast_slice_mut(&mut zero));
        args.push((count as u32).into());
        let report = self.chain.launch_with(1, args, &Settings::new().threads(1).width(1));
        Ok(report.map_err(Failure::new)?.run_time())
    }
}

fn args<'a>(inputs: &[&'a [u8]], results: &'a mut [u8]) -> Vec<Arg<'a>> {
    let inputs = inputs.iter().map(|input| Arg::buffer_bytes(input));
    inputs.chain([Arg::buffer_bytes_mut(results)]).collect()
}

/// A kernel that adds each result, times a zero that the compiler cannot see, to the next argument.
fn chain(subject: &Subject) -> String {
    let (real, params) = (subject.format.name(), subject.params());
    let declare =
        |(index, param): (usize, &Column)| format!("global const {} *in{index}, ", param.name());
    let buffers: String = params.iter().enumerate().map(declare).collect();
    let others: String = (1..params.len()).map(|index| format!(", in{index}[i]")).collect();
    format!(
        "kernel void chain({buffers}global {real} *out, uint count) {{
            {real} zero = *out, last = zero;
            for (uint i = 0; i < count; i++) last = subject(mad(last, zero, in0[i]){others});
            *out = last;
        }}"
    )
}
