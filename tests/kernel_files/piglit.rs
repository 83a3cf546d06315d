//! Reads the header that piglit's `cl-program-tester` takes.

use std::path::Path;

use anyhow::{Context, Result, bail};
use cranecl_runtime::{EXTENSIONS, limits};

use crate::case::{self, Case, Input, KernelFile, Param};
use crate::data::{Data, Tolerance};

/// The version of OpenCL C that a build gets by default, as piglit writes it.
const VERSION: u32 = 12;

pub fn header<'a>(path: &Path, text: &'a str) -> Option<&'a str> {
    if path.extension()? == "program_test" {
        return Some(text);
    }
    Some(text.split_once("/*!")?.1.split_once("!*/")?.0)
}

pub fn read(header: &str, path: &Path, file: &mut KernelFile) -> Result<()> {
    let lines = header.lines().map(|line| line.split('#').next().unwrap_or("").trim());
    let joined = lines.collect::<Vec<_>>().join("\n").replace("\\\n", " ");
    // The first section is `[config]`, whose settings each test starts from.
    let mut sections = vec![(Case { global: vec![1], ..Case::default() }, 1)];
    for line in joined.lines().map(str::trim).filter(|line| !line.is_empty()) {
        match line {
            "[config]" => {}
            "[test]" => sections.push(sections[0].clone()),
            _ => {
                let (key, value) = line.split_once(':').with_context(|| format!("`{line}`"))?;
                let (key, value) = (key.trim(), value.trim());
                let (case, dimensions) = sections.last_mut().context("no section")?;
                match key {
                    "dimensions" => *dimensions = value.parse()?,
                    _ if configure(file, path, key, value)? => {}
                    _ => describe(case, key, value).with_context(|| format!("`{}`", case.name))?,
                }
            }
        }
    }
    for (mut case, dimensions) in sections.into_iter().skip(1) {
        for sizes in [Some(&mut case.global), case.local.as_mut(), case.offset.as_mut()] {
            sizes.into_iter().for_each(|sizes| sizes.resize(dimensions, 0));
        }
        let group =
            case.local.iter().flatten().fold(1, |items: u64, &size| items.saturating_mul(size));
        file.is_for_another_device |= group > limits::WORK_GROUP_SIZE;
        file.cases.push(case);
    }
    Ok(())
}

/// Applies a setting of the whole file, and says whether it was one.
fn configure(file: &mut KernelFile, path: &Path, key: &str, value: &str) -> Result<bool> {
    let mut is_for_us = true;
    match key {
        "clc_version_min" => is_for_us = value.parse::<u32>()? <= VERSION,
        "clc_version_max" => is_for_us = value.parse::<u32>()? >= 10,
        "device_regex"
        | "platform_regex"
        | "require_platform_extensions"
        | "program_binary_file" => {
            is_for_us = false;
        }
        "require_device_extensions" => {
            is_for_us = value.split_whitespace().all(|name| EXTENSIONS.contains(&name));
        }
        "need_image_support" => {}
        "build_options" => file.source = file.source.clone().with_options(value)?,
        "expect_build_fail" => file.fails_to_build = case::boolean(value)?,
        "program_source_file" => {
            let path = path.with_file_name(value.trim_matches('"'));
            file.source.text = std::fs::read(&path).with_context(|| path.display().to_string())?;
            file.source.name = path.display().to_string();
        }
        _ => return Ok(false),
    }
    file.is_for_another_device |= !is_for_us;
    Ok(true)
}

fn describe(case: &mut Case, key: &str, value: &str) -> Result<()> {
    let words: Vec<_> = value.split_whitespace().collect();
    match (key, &words[..]) {
        ("name", _) => case.name = value.into(),
        ("kernel_name", _) => case.kernel = value.into(),
        ("expect_test_fail", _) => case.is_wrong = case::boolean(value)?,
        ("global_size", _) => case.global = case::sizes(words)?,
        ("local_size", ["NULL" | "null"]) => case.local = None,
        ("local_size", _) => case.local = Some(case::sizes(words)?),
        ("global_offset", _) => case.offset = Some(case::sizes(words)?),
        ("arg_in", [index, words @ ..]) => {
            let (param, input) = (Param::Index(index.parse()?), argument(words)?);
            case.inputs.retain(|(other, _)| *other != param);
            case.inputs.push((param, input));
        }
        ("arg_out", [index, words @ ..]) => {
            let param = Param::Index(index.parse()?);
            let (words, tolerance) = Tolerance::split(words, Tolerance::Ulps(0))?;
            let Input::Data { data, image, .. } = argument(words)? else { return Ok(()) };
            if case.input(&param).is_none() {
                let zeros = data.clone().with(&["repeat", "0"])?;
                case.inputs
                    .push((param.clone(), Input::Data { data: zeros, writable: true, image }));
            }
            case.outputs.push((param, data, tolerance));
        }
        _ => bail!("unknown setting `{key}`"),
    }
    Ok(())
}

fn argument(words: &[&str]) -> Result<Input> {
    let property = |name: &str| {
        let pair = words.windows(2).find(|pair| pair[0] == name);
        pair.map(|pair| pair[1]).with_context(|| format!("`{name}` is missing"))
    };
    let (data, image) = match words {
        ["buffer", ty, "NULL" | "null"] => return Ok(Input::Null(Data::zeros(ty)?.size())),
        ["sampler", ..] => {
            let (normalized, addressing) =
                (property("normalized_coords")?, property("addressing_mode")?);
            return case::sampler(normalized, addressing, property("filter_mode")?)
                .map(Input::Sampler);
        }
        ["image", ty, rest @ ..] => {
            let names = ["image_width", "image_height", "image_depth", "image_array_size"];
            let sizes = case::sizes(names.into_iter().filter_map(|name| property(name).ok()))?;
            let (order, channel_type) =
                (property("image_channel_order")?, property("image_channel_data_type")?);
            let layout = case::image_layout(property("image_type")?, &sizes, order, channel_type)?;
            let values = rest.split(|word| word.starts_with("image_")).next().unwrap_or(rest);
            let pixels = format!("{ty}[{}]", sizes.iter().product::<u64>());
            (Data::zeros(&pixels)?.with(values)?, Some(layout))
        }
        ["buffer", ty, values @ ..] | [ty, values @ ..] => (Data::zeros(ty)?.with(values)?, None),
        [] => bail!("an argument has no type"),
    };
    Ok(Input::Data { data, writable: true, image })
}
