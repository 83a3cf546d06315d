//! The findings on the source, and as JSON.

use cranecl_accuracy::{Format, Function, Grade, Subject};
use cranecl_runtime::ir::SourceFile;
use cranecl_stdlib::Watched;
use serde_json::{Value, json};

use super::{Findings, Output, Site, Version, pass};
use crate::json::{number, spread};
use crate::listing;

pub fn text(findings: &Findings, files: &[SourceFile]) -> String {
    let Findings { sites, precise, written, best, tolerance, patch } = findings;
    if sites.is_empty() {
        return "the kernel calls no float builtin that has both a precise and a quicker form"
            .into();
    }
    let mut text: String = sites.iter().map(|site| draw(site, findings, files) + "\n\n").collect();
    let mut rows = vec![("all precise", precise)];
    rows.extend((!written.quick.is_empty()).then_some(("as written", written)));
    rows.extend(
        (best.quick != written.quick)
            .then_some((if tolerance.is_some() { "patched" } else { "all quick" }, best)),
    );
    for (title, version) in rows {
        text += &format!("{title:12}{}\n", time(version));
        text.extend(
            errors(version, tolerance.is_some()).iter().map(|line| format!("{:12}{line}\n", "")),
        );
    }
    if !precise.outputs.as_ref().is_ok_and(Vec::is_empty) {
        text += "note: the precise kernel differs from one launch to the next, and that counts as error\n";
    }
    if tolerance.is_some() && patch.is_empty() {
        text += "there is nothing to patch\n";
    }
    text
}

fn draw(site: &Site, findings: &Findings, files: &[SourceFile]) -> String {
    let Site { call, arguments, alone, .. } = site;
    let [precise, quick] = site.names();
    let verdict = match (site.verdict(findings), call.is_quick) {
        _ if arguments.is_empty() => ": it did not run",
        (None, _) => "",
        (Some(true), false) => ": it may change",
        (Some(true), true) => ": it may stay",
        (Some(false), _) => ": it must be precise",
    };
    let mut notes = Vec::new();
    if !arguments.is_empty() {
        let ranges: Vec<_> = arguments.iter().map(show_range).collect();
        let side = if site.is_in_range() { "inside" } else { "outside" };
        notes.push(format!("arguments: {}; {side} the range of `{quick}`", ranges.join(", and ")));
        notes.extend(
            alone
                .timing
                .map(|_| time(alone))
                .into_iter()
                .chain(errors(alone, findings.tolerance.is_some())),
        );
    }
    let is_left_out =
        site.verdict(findings) == Some(true) && !findings.best.quick.contains(&site.index);
    if !site.is_editable && findings.tolerance.is_some() {
        notes.push("it cannot be patched: its name is made by a macro or an option, or serves other types than float".into());
    } else if is_left_out {
        notes.push("the patch leaves it precise: with the others it gains nothing, or passes the tolerance".into());
    }
    listing::note(
        files,
        call.position,
        call.name.len(),
        &format!("`{precise}` as `{quick}`{verdict}"),
        &notes,
    )
}

fn time(version: &Version) -> String {
    let Some([seconds, speedup]) = version.timing else { return String::new() };
    let time = format!("{:.3} ms", seconds.median * 1e3);
    match version.quick.is_empty() {
        true => time,
        false => format!(
            "{time}, {:.2} ±{:.0}% times as fast as with precise calls",
            speedup.median,
            speedup.percent()
        ),
    }
}

fn errors(version: &Version, has_tolerance: bool) -> Vec<String> {
    let line = |Output { name, errors, places: [absolute_at, relative_at] }: &Output| {
        format!(
            "`{name}`: {} of {} differ; relative error up to {:.1e} at {relative_at}, absolute up to {:.1e} at {absolute_at}",
            errors.changed, errors.count, errors.relative.0, errors.absolute.0
        )
    };
    let lines = |outputs: &Result<Vec<Output>, String>| match outputs {
        Err(failure) => vec![format!("the launch fails: {failure}")],
        Ok(outputs) if outputs.is_empty() && !version.quick.is_empty() => {
            vec!["no output differs".into()]
        }
        Ok(outputs) => outputs.iter().map(line).collect(),
    };
    let worst = |outputs: &Result<Vec<Output>, String>| {
        outputs.as_ref().map_or(f64::INFINITY, |all| {
            all.iter().map(|it| it.errors.relative.0).fold(0.0, f64::max)
        })
    };
    let is_notable = worst(&version.nudged)
        > 4.0 * worst(&version.outputs).max(f32::EPSILON.into())
        || has_tolerance && pass(&version.outputs) && !pass(&version.nudged);
    let nudged =
        lines(&version.nudged).into_iter().map(|it| format!("with results one bit off, {it}"));
    lines(&version.outputs).into_iter().chain(nudged.filter(|_| is_notable)).collect()
}

fn show_range(watched: &Watched) -> String {
    match (watched.range, watched.has_specials) {
        (None, _) => "only infinity or NaN".into(),
        (Some((low, high)), false) => format!("{low:?} to {high:?}"),
        (Some((low, high)), true) => format!("{low:?} to {high:?} with infinity or NaN"),
    }
}

impl Site {
    /// The precise name, and the quick one.
    fn names(&self) -> [&str; 2] {
        let (name, other) = (&self.call.name, &self.call.counterpart);
        if self.call.is_quick { [other, name] } else { [name, other] }
    }

    /// Whether it alone may be quick, if there is a tolerance and it ran.
    fn verdict(&self, findings: &Findings) -> Option<bool> {
        findings.tolerance.filter(|_| !self.arguments.is_empty()).map(|_| self.alone.passes())
    }

    /// Whether the quick form's limit holds for all of the arguments.
    fn is_in_range(&self) -> bool {
        let (prefix, name) = self.names()[1].split_once('_').unwrap_or_default();
        let grade = if prefix == "half" { Grade::Half } else { Grade::Native };
        let function = Function::named(if name == "sincos" { "sin" } else { name });
        let subject = function.and_then(|it| Subject::new(it, grade, Format::Float));
        let extremes = |index: usize| {
            let watched = self.arguments.get(index);
            let ends = watched.and_then(|it| it.range).map_or([0.0; 2], <[f32; 2]>::from);
            ends.into_iter().chain(watched.and_then(|it| it.least_magnitude)).map(f64::from)
        };
        // `pow` takes a negative base, and no quick form does.
        extremes(0).all(|x| {
            (name != "powr" || x >= 0.0)
                && extremes(1).all(|y| subject.is_none_or(|it| it.promises([x, y, 0.0])))
        })
    }
}

pub fn json(findings: &Findings, files: &[SourceFile]) -> String {
    let describe = |version: &Version| {
        let output = |Output { name, errors, places: [absolute_at, relative_at] }: &Output| {
            json!({
                "name": name,
                "count": errors.count,
                "changed": errors.changed,
                "past_tolerance": findings.tolerance.map(|_| errors.past_tolerance),
                "relative_error": number(errors.relative.0),
                "relative_error_at": relative_at,
                "absolute_error": number(errors.absolute.0),
                "absolute_error_at": absolute_at,
            })
        };
        json!({
            "within_tolerance": findings.tolerance.map(|_| version.passes()),
            "seconds": version.timing.map(|it| spread(it[0])),
            "speedup": version.timing.map(|it| spread(it[1])),
            "outputs": version.outputs.iter().flatten().map(output).collect::<Value>(),
            "outputs_one_bit_off": version.nudged.iter().flatten().map(output).collect::<Value>(),
            "failure": version.outputs.as_ref().and(version.nudged.as_ref()).err(),
        })
    };
    let call = |site: &Site| {
        let range = |it: &Watched| json!({ "range": it.range, "infinity_or_nan": it.has_specials });
        let (at, [precise, quick]) = (site.call.position, site.names());
        let mut entry = json!({
            "file": files[usize::from(at.file)].name,
            "line": at.line,
            "column": at.column,
            "name": site.call.name,
            "precise": precise,
            "quick": quick,
            "ran": !site.arguments.is_empty(),
            "arguments": site.arguments.iter().map(range).collect::<Value>(),
            "in_range": site.is_in_range(),
            "chosen": findings.tolerance.map(|_| findings.best.quick.contains(&site.index)),
        });
        describe(&site.alone)
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, it)| entry[key] = it.clone());
        entry["within_tolerance"] = site.verdict(findings).into();
        entry
    };
    let whole = json!({
        "tolerance": findings.tolerance.map(|it| json!({ "relative": it.relative, "absolute": it.absolute })),
        "calls": findings.sites.iter().map(call).collect::<Value>(),
        "precise": describe(&findings.precise),
        "as_written": describe(&findings.written),
        "together": describe(&findings.best),
        "patch": String::from_utf8_lossy(&findings.patch),
    });
    format!("{whole:#}\n")
}
