//! Finds builtins by name. The table is constant data, so nothing is built at start-up.

use crate::builtins::{self, Suffixes};
use crate::table::Builtin;
use crate::{Family, math};

/// The language version that has every builtin.
pub const LATEST_VERSION: u16 = 300;

/// The builtins called `name` in a language version. `printf` and `as_type` are not among them.
pub fn lookup(name: &str, version: u16) -> Option<Family> {
    if name.starts_with("__") {
        return of_clang(name);
    }
    let listed = entries().filter(|entry| entry.name == name && entry.since <= version);
    let (entries, suffixes) = match builtins::parse_name(name) {
        Some((entry, suffixes)) => (vec![entry], suffixes),
        None => (listed.copied().collect(), Suffixes::default()),
    };
    (!entries.is_empty()).then(|| Family { name: name.into(), entries, suffixes })
}

fn of_clang(name: &str) -> Option<Family> {
    let rows = builtins::clang::TABLE.iter().chain(builtins::GNU_ATOMICS);
    let entries: Vec<_> = rows.filter(|entry| entry.name == name).copied().collect();
    if !entries.is_empty() {
        return Some(Family { name: name.into(), entries, suffixes: Suffixes::default() });
    }
    let (own, types, takes_vectors) = builtins::clang::alias(name)?;
    let mut family = lookup(own, LATEST_VERSION)?;
    family.entries.retain(|it| {
        it.counts.contains(&1) && types.is_none_or(|types| it.types.0.contains(&types.0[0]))
    });
    for entry in family.entries.iter_mut().filter(|_| !takes_vectors) {
        *entry = entry.over(types.unwrap_or(entry.types), &[1]);
    }
    Some(family)
}

/// Every name that [`lookup`] finds but clang's own, and `printf`, in order.
pub fn names(version: u16) -> Vec<String> {
    let listed = entries().filter(|entry| entry.since <= version).map(|entry| entry.name);
    let mut names: Vec<String> = listed.chain(["printf"]).map(str::to_owned).collect();
    names.extend(builtins::composed_names());
    names.sort_unstable();
    names.dedup();
    names
}

/// The language version, feature or extension that would provide the function, type or macro of an
/// unknown name.
pub fn missing_feature(name: &str) -> Option<&'static str> {
    /// The first row with a start of the name applies.
    const FEATURES: &[(&[&str], &str)] = &[
        (
            &["intel_sub_group_avc_", "intel_sub_group_ime_", "CLK_AVC_"],
            "cl_intel_device_side_avc_motion_estimation",
        ),
        (
            &["get_image_num_samples", "image2d_msaa_", "image2d_array_msaa_"],
            "cl_khr_gl_msaa_sharing",
        ),
        (&["amd_bf", "amd_m", "amd_qsad", "amd_sadd", "amd_sadw"], "cl_amd_media_ops2"),
        (&["amd_"], "cl_amd_media_ops"),
        (&["arm_dot_acc_sat"], "cl_arm_integer_dot_product_accumulate_saturate_int8"),
        (
            &["arm_dot_acc"],
            "cl_arm_integer_dot_product_accumulate_int8 or cl_arm_integer_dot_product_accumulate_int16",
        ),
        (&["arm_dot"], "cl_arm_integer_dot_product_int8"),
        (&["intel_sub_group_media_block_"], "cl_intel_media_block_io"),
        (
            &["intel_sub_group_block_read_uc", "intel_sub_group_block_write_uc"],
            "cl_intel_subgroups_char",
        ),
        (
            &["intel_sub_group_block_read_ul", "intel_sub_group_block_write_ul"],
            "cl_intel_subgroups_long",
        ),
        (&["to_global", "to_local", "to_private", "get_fence"], "__opencl_c_generic_address_space"),
    ];
    if lookup(name, LATEST_VERSION).is_some() {
        return Some("-cl-std=CL3.0");
    }
    let applies = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    FEATURES.iter().find(|(starts, _)| applies(starts)).map(|&(_, feature)| feature)
}

fn entries() -> impl Iterator<Item = &'static Builtin> {
    let tables = builtins::sections().map(|(_, table)| table);
    tables.chain(math::TABLES).flat_map(|table| table.iter())
}
