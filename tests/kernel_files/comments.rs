//! Reads directives in line comments, such as `// run:` and `// expect:`.

use anyhow::{Context, Result, bail, ensure};

use crate::case::{self, Case, Input, KernelFile, Param};
use crate::data::{Data, Tolerance};

const OF_THE_FILE: [&str; 4] = ["options", "error", "warning", "run"];
const OF_A_RUN: [&str; 6] = ["input", "image", "expect", "prints", "fault", "check"];

pub fn read(text: &str, file: &mut KernelFile) -> Result<()> {
    for (line, key, value) in directives(text) {
        apply(file, line, key, &value).with_context(|| format!("line {line}"))?;
    }
    for case in &file.cases {
        let expects = !(case.outputs.is_empty() && case.fault.is_empty()) || case.printed.is_some();
        ensure!(expects, "the run on {} expects nothing", case.name);
    }
    Ok(())
}

/// Each directive with its line number. A comment that is indented by three continues the last.
fn directives(text: &str) -> Vec<(usize, &str, String)> {
    let mut directives: Vec<(usize, &str, String)> = Vec::new();
    let mut is_open = false;
    for (number, line) in (1..).zip(text.lines()) {
        let comment = line.trim_start().strip_prefix("//").unwrap_or("");
        if let Some(last) = directives.last_mut().filter(|_| is_open && comment.starts_with("   "))
        {
            last.2 = format!("{} {}", last.2, comment.trim());
            continue;
        }
        let directive = comment.trim().split_once(':');
        let directive =
            directive.filter(|(key, _)| OF_THE_FILE.contains(key) || OF_A_RUN.contains(key));
        is_open = directive.is_some();
        directives.extend(directive.map(|(key, value)| (number, key, value.trim().into())));
    }
    directives
}

fn apply(file: &mut KernelFile, line: usize, key: &str, value: &str) -> Result<()> {
    match key {
        "options" => file.source = file.source.clone().with_options(value)?,
        "error" | "warning" => {
            file.fails_to_build |= key == "error";
            file.log.push(value.into());
        }
        "run" => file.cases.push(run(line, value)?),
        _ => describe(file.cases.last_mut().context("no `run` comes before it")?, key, value)?,
    }
    Ok(())
}

fn run(line: usize, text: &str) -> Result<Case> {
    let mut words = text.split_whitespace();
    let kernel = words.next().context("the kernel's name is missing")?.into();
    let mut case =
        Case { name: format!("line {line}"), kernel, global: vec![1], ..Case::default() };
    for word in words {
        let (name, value) = word.split_once('=').with_context(|| format!("`{word}` has no `=`"))?;
        match name {
            "global" => case.global = case::sizes(value.split(','))?,
            "local" => case.local = Some(case::sizes(value.split(','))?),
            "global_offset" => case.offset = Some(case::sizes(value.split(','))?),
            _ => case.inputs.push((Param::Name(name.into()), input(value)?)),
        }
    }
    Ok(case)
}

fn input(text: &str) -> Result<Input> {
    let (writable, text) = text.strip_prefix("const:").map_or((true, text), |text| (false, text));
    let data = match text.split_once(':') {
        _ if text == "null" => return Ok(Input::Null(0)),
        _ if !text.contains('[') => return Ok(Input::Literal(text.into())),
        Some((ty, values)) => Data::zeros(ty)?.with(&values.split(',').collect::<Vec<_>>())?,
        None => Data::zeros(text)?,
    };
    Ok(Input::Data { data, writable, image: None })
}

fn describe(case: &mut Case, key: &str, value: &str) -> Result<()> {
    match (key, value) {
        ("prints", _) => case.printed.get_or_insert_default().push(value.into()),
        ("fault", _) => case.fault.push(value.into()),
        ("check", "vectorized") => case.vectorized = Some(true),
        ("check", "not vectorized") => case.vectorized = Some(false),
        ("check", "races") => case.races = true,
        ("check", _) => bail!("a check is `vectorized`, `not vectorized` or `races`"),
        _ => {
            let (name, words) = value.split_once('=').context("the `=` is missing")?;
            let param = Param::Name(name.trim().into());
            let words: Vec<_> = words.split_whitespace().collect();
            let Some(Input::Data { data, image, .. }) = case.input(&param) else {
                bail!("the run has no array named `{}`", name.trim());
            };
            match (key, &words[..]) {
                ("input", _) => *data = data.clone().with(&words)?,
                ("image", [shape, sizes, order, channel_type, levels @ ..]) => {
                    let sizes = case::sizes(sizes.split('x'))?;
                    let layout = case::image_layout(shape, &sizes, order, channel_type)?;
                    *image = Some(match levels {
                        [] => layout,
                        [count, "levels"] => layout.mipmapped(count.parse()?)?,
                        _ => bail!("mip levels are given as `3 levels`"),
                    });
                }
                ("image", _) => bail!("an image is described as `2d 4x3 RGBA FLOAT`"),
                _ => {
                    let (values, tolerance) = Tolerance::split(&words, Tolerance::Exact)?;
                    let expected = data.clone().with(values)?;
                    case.outputs.push((param, expected, tolerance));
                }
            }
        }
    }
    Ok(())
}
