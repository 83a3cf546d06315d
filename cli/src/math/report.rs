//! The findings as a table and as JSON.

use cranecl_accuracy::{Case, Subject};
use cranecl_runtime::Spread;
use serde_json::{Value, json};

use super::errors::Inputs;
use super::kernels::Author;
use super::{Form, Study};
use crate::json::{number, spread};

pub fn heading(is_timed: bool) -> String {
    let times = is_timed.then(|| ["ns/call", "latency", "speed-up"].map(String::from));
    row(
        ["", "limit", "worst ULP", "mean ULP", "worst abs", "worst rel"].map(String::from),
        times,
        "worst ULP at",
    )
}

pub fn rows(study: &Study) -> String {
    let precise = &study.forms[0];
    let (format, count) = (precise.subject.format.name(), precise.errors.total.count);
    let inputs = match &study.inputs {
        Inputs::Even(axes) => {
            let ranges = axes.iter().map(|axis| {
                let spacing = if axis.is_logarithmic() { ", evenly over exponents" } else { "" };
                format!("from {:?} to {:?}{spacing}", axis.range.start, axis.range.end)
            });
            format!("{count} {format} inputs {}", ranges.collect::<Vec<_>>().join(", and "))
        }
        Inputs::Listed(_) => format!("{count} listed {format} inputs"),
        Inputs::Hard => format!("{count} hard {format} inputs"),
        Inputs::Every => format!("every {format}"),
    };
    let mut text = format!("{}: {inputs}\n", study.function.name);
    for forms in study.forms.chunk_by(|a, b| a.author.runtime() == b.author.runtime()) {
        if let Author::Driver(driver) = forms[0].author {
            let units = if driver.units == 1 {
                String::new()
            } else {
                format!(", timed on {} compute units", driver.units)
            };
            text += &format!(" {}{units}\n", driver.name);
        }
        text.extend(forms.iter().map(form_row));
        for form in forms.iter().filter(|form| form.has_limit() && form.errors.outside > 0) {
            text += &format!(
                "  note: {} of the inputs are outside the range of the {} form\n",
                form.errors.outside,
                form.name()
            );
        }
    }
    text
}

/// What to say if a form is past its limit.
pub fn breach(form @ Form { subject, errors, author, .. }: &Form) -> Option<String> {
    let Case { arguments, got, expected, .. } =
        errors.total.worst_wrong.filter(|_| form.has_limit())?;
    Some(format!(
        "{}'s {subject} is past its limit for {} inputs: at {} it gives {got:?}, not {expected:?}",
        author.runtime(),
        errors.total.wrong,
        subject.show(arguments)
    ))
}

pub fn json(studies: &[Study]) -> String {
    let study = |study: &Study| {
        json!({
                    "name": study.function.name,
                    "arguments": study.function.arity(),
                    "type": study.forms[0].subject.format.name(),
                    "inputs": match study.inputs {
                        Inputs::Even(_) if study.axis.is_logarithmic() => "logarithmic",
        Inputs::Even(_) => "uniform",
        Inputs::Listed(_) => "listed",
                        Inputs::Hard => "hard",
                        Inputs::Every => "exhaustive",
                    },
                    "range": [study.axis.range.start, study.axis.range.end],
                    "vector_bits": study.registers.bits,
                    "plain_avx2": study.registers.plain_avx2,
                    "forms": study.forms.iter().map(form_json).collect::<Value>(),
                })
    };
    format!("{:#}\n", json!({ "functions": studies.iter().map(study).collect::<Value>() }))
}

/// Three or four digits of a number that is not negative.
pub fn brief(number: f64) -> String {
    match number {
        0.0 => "0".into(),
        0.01..100.0 => format!("{number:.2}"),
        100.0..1e5 => format!("{number:.0}"),
        _ => format!("{number:.1e}"),
    }
}

fn form_row(form @ Form { subject, errors, timing, .. }: &Form) -> String {
    let tally = &errors.total;
    let errors = [
        format!("  {}", form.name()),
        if form.has_limit() { subject.limit() } else { "none".into() },
        brief(tally.worst.ulps),
        brief(tally.mean_ulps()),
        format!("{:.1e}", tally.worst_absolute.absolute),
        format!("{:.1e}", tally.worst_relative.relative()),
    ];
    let times = timing.as_ref().map(|timing| {
        let show = |spread: Spread, digits| {
            format!("{:.digits$} ±{:2.0}%", spread.median, spread.percent())
        };
        [show(timing.throughput, 3), show(timing.latency, 1), show(timing.speedup, 2)]
    });
    let place =
        if tally.worst.ulps > 0.0 { subject.show(tally.worst.arguments) } else { "".into() };
    row(errors, times, &place)
}

fn row(
    [form, limit, worst, mean, absolute, relative]: [String; 6],
    times: Option<[String; 3]>,
    place: &str,
) -> String {
    let times: String = times.iter().flatten().map(|time| format!(" {time:>11}")).collect();
    let row = format!(
        "{form:9} {limit:>10} {worst:>10} {mean:>9} {absolute:>10} {relative:>10}{times}  {place}"
    );
    format!("{}\n", row.trim_end())
}

fn form_json(form @ Form { subject, errors, timing, author }: &Form) -> Value {
    let tally = &errors.total;
    json!({
        "runtime": author.runtime(),
        "form": if let Author::User(_, name) = author { name } else { form.name().trim_end_matches('_') },
        "limit": form.has_limit().then(|| subject.limit()),
        "outside_range": form.has_limit().then_some(errors.outside),
        "count": tally.count,
        "past_limit": form.has_limit().then_some(tally.wrong),
        "worst_ulp": number(tally.worst.ulps),
        "worst_ulp_at": arguments(subject, tally.worst),
        "mean_ulp": number(tally.mean_ulps()),
        "worst_absolute": number(tally.worst_absolute.absolute),
        "worst_absolute_at": arguments(subject, tally.worst_absolute),
        "worst_relative": number(tally.worst_relative.relative()),
        "worst_relative_at": arguments(subject, tally.worst_relative),
        "ns_per_call": timing.as_ref().map(|timing| spread(timing.throughput)),
        "latency_ns": timing.as_ref().map(|timing| spread(timing.latency)),
        "speedup": timing.as_ref().map(|timing| spread(timing.speedup)),
    })
}

/// Null if there was no error to have a place.
fn arguments(subject: &Subject, case: Case) -> Option<Value> {
    let arguments = &case.arguments[..subject.function.arity()];
    (case.ulps > 0.0).then(|| arguments.iter().copied().map(number).collect())
}
