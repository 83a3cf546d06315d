//! The findings as a table and as JSON.

use cranecl_accuracy::{Case, Subject};
use serde_json::{Value, json};

use super::errors::Inputs;
use super::timing::Spread;
use super::{Form, Study};

pub fn heading(is_timed: bool) -> String {
    let times = is_timed.then(|| ["ns/call", "latency", "speed-up"].map(String::from));
    row(
        ["", "limit", "worst ULP", "mean ULP", "worst abs"].map(String::from),
        times,
        "worst ULP at",
    )
}

pub fn rows(study: &Study) -> String {
    let precise = &study.forms[0];
    let (format, count) = (precise.subject.format.name(), precise.tally.count);
    let inputs = match &study.inputs {
        Inputs::Even(range) => {
            format!("{count} {format} inputs from {:?} to {:?}", range.start, range.end)
        }
        Inputs::Hard => format!("{count} hard {format} inputs"),
        Inputs::Every => format!("every {format}"),
    };
    let forms: String = study.forms.iter().map(form_row).collect();
    format!("{}: {inputs}\n{forms}", study.function.name)
}

/// What to say if a form is past its limit.
pub fn breach(Form { subject, tally, .. }: &Form) -> Option<String> {
    let Case { arguments, got, expected, .. } = tally.worst_wrong?;
    Some(format!(
        "{subject} is past its limit for {} inputs: at {} it gives {got:?}, not {expected:?}",
        tally.wrong,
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
                Inputs::Even(_) => "uniform",
                Inputs::Hard => "hard",
                Inputs::Every => "exhaustive",
            },
            "range": [study.range.start, study.range.end],
            "vector_bits": study.registers.bits,
            "plain_avx2": study.registers.plain_avx2,
            "forms": study.forms.iter().map(form_json).collect::<Value>(),
        })
    };
    format!("{:#}\n", json!({ "functions": studies.iter().map(study).collect::<Value>() }))
}

/// Three or four digits of a number that is not negative.
fn brief(number: f64) -> String {
    match number {
        0.0 => "0".into(),
        0.01..100.0 => format!("{number:.2}"),
        100.0..1e5 => format!("{number:.0}"),
        _ => format!("{number:.1e}"),
    }
}

fn form_row(Form { subject, tally, timing, .. }: &Form) -> String {
    let errors = [
        format!("  {}", subject.grade.name()),
        subject.limit(),
        brief(tally.worst.ulps),
        brief(tally.mean_ulps()),
        format!("{:.1e}", tally.worst_absolute.absolute),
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
    [form, limit, worst, mean, absolute]: [String; 5],
    times: Option<[String; 3]>,
    place: &str,
) -> String {
    let times: String = times.iter().flatten().map(|time| format!(" {time:>11}")).collect();
    let row = format!("{form:9} {limit:>10} {worst:>10} {mean:>9} {absolute:>10}{times}  {place}");
    format!("{}\n", row.trim_end())
}

fn form_json(Form { subject, tally, timing, .. }: &Form) -> Value {
    let spread = |s: Spread| json!({ "median": s.median, "quartiles": [s.low, s.high] });
    json!({
        "form": subject.grade.name().trim_end_matches('_'),
        "limit": subject.limit(),
        "count": tally.count,
        "past_limit": tally.wrong,
        "worst_ulp": number(tally.worst.ulps),
        "worst_ulp_at": arguments(subject, tally.worst),
        "mean_ulp": number(tally.mean_ulps()),
        "worst_absolute": number(tally.worst_absolute.absolute),
        "worst_absolute_at": arguments(subject, tally.worst_absolute),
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

/// JSON has no number for infinity or NaN, so those are strings.
fn number(x: f64) -> Value {
    if x.is_finite() { x.into() } else { x.to_string().into() }
}
