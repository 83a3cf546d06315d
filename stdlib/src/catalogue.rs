//! Finds builtins by name. The table is constant data, so nothing is built at start-up.

use crate::builtins::{self, Suffixes};
use crate::table::Builtin;
use crate::{Family, math};

/// The language version that has every builtin.
pub const LATEST_VERSION: u16 = 300;

/// The builtins called `name` in a language version. `printf` and `as_type` are not among them.
pub fn lookup(name: &str, version: u16) -> Option<Family> {
    let listed = entries().filter(|entry| entry.name == name && entry.since <= version);
    let (entries, suffixes) = match builtins::parse_name(name) {
        Some((entry, suffixes)) => (vec![entry], suffixes),
        None => (listed.copied().collect(), Suffixes::default()),
    };
    (!entries.is_empty()).then(|| Family { name: name.into(), entries, suffixes })
}

/// Every name that [`lookup`] finds, and `printf`, in order.
pub fn names(version: u16) -> Vec<String> {
    let listed = entries().filter(|entry| entry.since <= version).map(|entry| entry.name);
    let mut names: Vec<String> = listed.chain(["printf"]).map(str::to_owned).collect();
    names.extend(builtins::composed_names());
    names.sort_unstable();
    names.dedup();
    names
}

/// The language version, feature or extension that would provide a name which [`lookup`] missed.
pub fn missing_feature(name: &str) -> Option<&'static str> {
    /// The first row with a part of the name applies.
    const FEATURES: &[(&[&str], &str)] = &[
        (&["intel_sub_group_avc_"], "cl_intel_device_side_avc_motion_estimation"),
        (&["intel_sub_group_"], "cl_intel_subgroups"),
        (&["sub_group"], "cl_khr_subgroups"),
        (&["amd_"], "cl_amd_media_ops"),
        (&["arm_dot"], "cl_arm_integer_dot_product"),
        (&["get_image_num_samples"], "cl_khr_gl_msaa_sharing"),
        (&["get_image_num_mip_levels"], "cl_khr_mipmap_image"),
        (&["read_pipe", "write_pipe", "get_pipe_", "is_valid_reserve_id"], "__opencl_c_pipes"),
        (&["to_global", "to_local", "to_private", "get_fence"], "__opencl_c_generic_address_space"),
        (&["enqueue_kernel", "enqueue_marker", "ndrange_"], "__opencl_c_device_enqueue"),
    ];
    if lookup(name, LATEST_VERSION).is_some() {
        return Some("-cl-std=CL3.0");
    }
    let has = |part: &&str| name.strip_prefix("get_").unwrap_or(name).starts_with(part);
    let matches = |part: &&str| has(part) || name.starts_with(part);
    FEATURES.iter().find(|(parts, _)| parts.iter().any(matches)).map(|&(_, feature)| feature)
}

fn entries() -> impl Iterator<Item = &'static Builtin> {
    let tables = builtins::SECTIONS.iter().map(|(_, table)| table);
    tables.chain(math::TABLES).flat_map(|table| table.iter())
}
