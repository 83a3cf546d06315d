//! Times the forms of a function in turns, so that a change in the machine's speed hits them alike.

use cranecl_accuracy::Arguments;
use cranecl_runtime::{Spread, Timings};

use super::errors::measure;
use super::kernels::Kernels;
use crate::failure::Outcome;

/// So few that all the buffers stay in the first-level cache.
pub const INPUTS: usize = 1024;
/// So many that another driver's cost of a launch is small beside them.
const PASSES: usize = 1024;
/// How often the inputs are repeated in the chain that measures latency.
const LINKS: usize = 16;

/// Times are in nanoseconds for each call.
pub struct Timing {
    /// With a packet of work-items in SIMD lanes.
    pub throughput: Spread,
    /// In one work-item, when each call needs the result of the last.
    pub latency: Spread,
    /// Throughput as a multiple of the first form's.
    pub speedup: Spread,
}

/// A timing for each form on [`INPUTS`] inputs, or for none if there are no rounds.
pub fn compare(forms: &[Kernels], mut inputs: Vec<Arguments>, rounds: u32) -> Outcome<Vec<Timing>> {
    if rounds == 0 {
        return Ok(Vec::new());
    }
    // One result that is not finite would make the rest of a chain NaN.
    let (subject, cases) = (&forms[0].subject, measure(&forms[0], &inputs)?);
    let finite = cases.iter().filter(|case| case.got.is_finite()).map(|case| case.arguments);
    inputs.iter_mut().zip(finite.cycle()).for_each(|(input, finite)| *input = finite);
    let [packed, chained] = [1, LINKS].map(|times| subject.pack(&inputs.repeat(times)));
    let [buffers, chained] = [&packed, &chained]
        .map(|it| Vec::from_iter(it.iter().map(|words| bytemuck::cast_slice(words))));
    let mut results = subject.result().pack(inputs.iter().map(|_| 0.0));

    let together = Timings::measure(forms.len(), rounds, |it| {
        forms[it].apply(&buffers, bytemuck::cast_slice_mut(&mut results), PASSES)
    })?;
    let in_turn =
        Timings::measure(forms.len(), rounds, |it| forms[it].chain(&chained, INPUTS * LINKS))?;
    let summarize = |form| Timing {
        throughput: together.seconds(form).times(1e9 / (INPUTS * PASSES) as f64),
        latency: in_turn.seconds(form).times(1e9 / (INPUTS * LINKS) as f64),
        speedup: together.speedup(form, 0),
    };
    Ok((0..forms.len()).map(summarize).collect())
}
