//! The thousand names that are put together from a stem, a type, a count and suffixes, such as
//! `convert_int4_sat_rte`. They are parsed rather than listed.

use super::convert::{self, Rounding};
use super::load_store;
use crate::ElementFacts;
use crate::table::{ALL_COUNTS, Builtin, Types};

/// What a composed name says besides its types.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Suffixes {
    pub saturates: bool,
    pub rounding: Option<Rounding>,
}

const COUNTS: [&str; 6] = ["", "2", "3", "4", "8", "16"];

const ROUNDINGS: [(&str, Option<Rounding>); 5] = [
    ("", None),
    ("_rte", Some(Rounding::Nearest)),
    ("_rtz", Some(Rounding::TowardZero)),
    ("_rtp", Some(Rounding::Up)),
    ("_rtn", Some(Rounding::Down)),
];

/// The entry for a composed name.
pub(crate) fn parse_name(name: &str) -> Option<(Builtin, Suffixes)> {
    if !name.starts_with(['c', 'v']) {
        return None;
    }
    let strip = |&(suffix, rounding)| Some((name.strip_suffix(suffix)?, rounding));
    let (rest, rounding) = ROUNDINGS.iter().rev().find_map::<(&str, _), _>(strip)?;
    let (rest, saturates) = rest.strip_suffix("_sat").map_or((rest, false), |rest| (rest, true));
    let (stem, count) = rest.split_at(rest.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let index = COUNTS.iter().position(|&text| text == count)?;

    let entry = if let Some(type_name) = stem.strip_prefix("convert_") {
        let to = *Types::ALL.0.iter().find(|element| element.name() == type_name)?;
        (!(saturates && to.is_floating())).then(|| convert::entry(to))?
    } else {
        let entry = *load_store::STEMS.iter().find(|entry| entry.name == stem)?;
        let has_count = entry.counts.contains(&ALL_COUNTS[index]);
        (has_count && !saturates && (can_round(stem) || rounding.is_none())).then_some(entry)?
    };
    Some((entry.counts(&ALL_COUNTS[index..=index]), Suffixes { saturates, rounding }))
}

/// Every name that [`parse_name`] takes.
pub(crate) fn composed_names() -> Vec<String> {
    let conversions = Types::ALL.0.iter().map(|element| format!("convert_{}", element.name()));
    let mut names = Vec::new();
    for stem in conversions.chain(load_store::STEMS.iter().map(|entry| entry.name.to_owned())) {
        for count in COUNTS {
            for saturation in ["", "_sat"] {
                names.extend(ROUNDINGS.map(|(mode, _)| format!("{stem}{count}{saturation}{mode}")));
            }
        }
    }
    names.retain(|name| parse_name(name).is_some());
    names
}

/// The shape of each kind of composed name, with an entry for all of its sizes.
pub(crate) fn composed_forms() -> Vec<(String, Builtin)> {
    let conversion = |&to: &cranecl_ir::Element| {
        let saturation = if to.is_floating() { "" } else { "[_sat]" };
        (format!("convert_{}[N]{saturation}[_MODE]", to.name()), convert::entry(to))
    };
    let access = |&entry: &Builtin| {
        let count = if entry.counts == ALL_COUNTS { "[N]" } else { "N" };
        let mode = if can_round(entry.name) { "[_MODE]" } else { "" };
        (format!("{}{count}{mode}", entry.name), entry)
    };
    Types::ALL.0.iter().map(conversion).chain(load_store::STEMS.iter().map(access)).collect()
}

fn can_round(stem: &str) -> bool {
    stem.starts_with("vstore") && stem.ends_with("_half")
}
