//! `--compare-native`: what a kernel gains and loses when precise builtins become `native_` ones.

use cranecl_runtime::{Kernel, Target};
use cranecl_stdlib::{NativeSwap, Options};

use super::job::Job;
use crate::data::{Item, number};
use crate::failure::{Failure, Outcome};
use crate::math::Spread;
use crate::terminal;

/// The rounds of launches that are timed unless `--repeat` says otherwise.
const ROUNDS: u32 = 11;

/// The kernel with some of the swaps made.
struct Version {
    title: String,
    kernel: Kernel,
    differences: Vec<String>,
    seconds: Vec<f64>,
}

/// Compares the launch that `job` has made with each swap alone, and with all of them.
pub fn compare(job: &mut Job, rounds: Option<u32>) -> Outcome {
    let precise = job.kernel.clone();
    let module = precise.program().module();
    let roots = module.kernels.iter().filter(|kernel| kernel.name == precise.name());
    let swaps: Vec<_> =
        roots.flat_map(|kernel| NativeSwap::find(module, kernel.function)).collect();
    if swaps.is_empty() {
        terminal::remark(
            "the kernel calls no precise float builtin that has a quicker native_ form",
        );
        return Ok(());
    }
    let mut choices: Vec<(String, &[NativeSwap])> = vec![("as written".into(), &[])];
    let title = |swap: &NativeSwap| format!("{} -> {}", swap.name, swap.natives.join(", "));
    choices.extend(swaps.chunks(1).map(|swap| (title(&swap[0]), swap)));
    choices.extend((swaps.len() > 1).then(|| ("all of these".into(), &swaps[..])));

    let expected = job.arguments.snapshot();
    let options =
        Options { has_fma: Target::host().map_err(Failure::new)?.has_fma(), ..Options::default() };
    let mut versions = Vec::new();
    for (title, swaps) in choices {
        let mut module = module.clone();
        swaps.iter().for_each(|swap| swap.apply(&mut module, options.clone()));
        job.kernel = precise.program().with_module(module)?.kernel(precise.name())?;
        job.launch().inspect_err(|_| terminal::remark(&format!("with {title}:")))?;
        let differences = differences(job, &expected);
        versions.push(Version {
            title,
            kernel: job.kernel.clone(),
            differences,
            seconds: Vec::new(),
        });
    }
    for _ in 0..rounds.unwrap_or(ROUNDS) {
        for version in &mut versions {
            job.kernel = version.kernel.clone();
            version.seconds.push(job.launch()?.run_time.as_secs_f64().max(1e-9));
        }
    }
    terminal::remark(&table(&versions));
    Ok(())
}

fn table(versions: &[Version]) -> String {
    let width = versions.iter().map(|version| version.title.len()).max().unwrap_or(0);
    let row = |title: &str, time: &str, speedup: &str, outputs: &str| {
        format!("{title:width$}  {time:>11}  {speedup:>10}  {outputs}\n")
    };
    let mut table = row("", "time", "speed-up", "outputs");
    for Version { title, differences, seconds, .. } in versions {
        let time = format!("{:.3} ms", Spread::of(seconds.iter().copied()).median * 1e3);
        let speedup = Spread::of(versions[0].seconds.iter().zip(seconds).map(|(was, is)| was / is));
        let speedup = format!("{:.2} ±{:2.0}%", speedup.median, speedup.percent());
        table +=
            &row(title, &time, &speedup, differences.first().map_or("the same", String::as_str));
        table.extend(differences.iter().skip(1).map(|difference| row("", "", "", difference)));
    }
    table
}

/// A line for each buffer that is not as `expected`.
fn differences(job: &Job, expected: &[Vec<u8>]) -> Vec<String> {
    let arrays = job.arguments.arrays().zip(expected);
    let lines = arrays.filter_map(|((name, array), expected)| {
        let pairs = expected.chunks_exact(array.item.size()).zip(array.items());
        let Item::Number(element) = array.item else {
            let (count, changed) = (array.items().count(), pairs.filter(|(a, b)| a != b).count());
            return (changed > 0).then(|| format!("`{name}`: {changed} of {count} differ"));
        };
        let real = |cell| number::to_real(element, number::load(cell));
        Some(format!("`{name}`: {}", distance(pairs.map(|(a, b)| (real(a), real(b))))?))
    });
    lines.collect()
}

/// How far the second number of each pair is from the first, if any differs.
fn distance(pairs: impl Iterator<Item = (f64, f64)>) -> Option<String> {
    let (mut count, mut changed, mut not_finite) = (0u64, 0u64, 0u64);
    let (mut worst, mut place, mut largest, mut error, mut size) = (0.0, 0, 0f64, 0f64, 0f64);
    for (was, is) in pairs {
        changed += u64::from(was != is && !(was.is_nan() && is.is_nan()));
        if was.is_finite() && is.is_finite() {
            if (is - was).abs() > worst {
                (worst, place) = ((is - was).abs(), count);
            }
            (largest, error, size) =
                (largest.max(was.abs()), error.hypot(is - was), size.hypot(was));
        } else if was != is && !(was.is_nan() && is.is_nan()) {
            not_finite += 1;
        }
        count += 1;
    }
    let mut text = format!("{changed} of {count} differ");
    if worst > 0.0 {
        text += &format!(", by up to {worst:.1e} at [{place}] among values up to {largest:.1e}");
        text += &format!("; relative RMS {:.1e}", error / size);
    }
    if not_finite > 0 {
        text += &format!("; {not_finite} to or from infinity or NaN");
    }
    (changed > 0).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::distance;

    #[test]
    fn distance_keeps_special_values_apart() {
        let nan = f64::NAN;
        assert_eq!(distance([(1.0, 1.0), (nan, nan)].into_iter()), None);
        assert_eq!(
            distance([(3.0, 3.0), (-4.0, -4.5), (nan, 2.0)].into_iter()).unwrap(),
            "2 of 3 differ, by up to 5.0e-1 at [1] among values up to 4.0e0; relative RMS 1.0e-1; \
             1 to or from infinity or NaN"
        );
    }
}
