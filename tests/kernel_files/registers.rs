//! The register sizes that this processor can run.

use cranecl_runtime::Target;
use libtest_mimic::Trial;

pub fn are_present(bits: u16) -> bool {
    bits <= Target::host().expect("a supported machine").vector_bits()
}

/// An ignored test for each size whose modes are left out, so that they do not count as passed.
pub fn skipped() -> impl Iterator<Item = Trial> {
    [256, 512].into_iter().filter(|&bits| !are_present(bits)).map(|bits| {
        let fail = || Err("this processor has no such registers".into());
        Trial::test(format!("the modes with {bits}-bit registers"), fail).with_ignored_flag(true)
    })
}
