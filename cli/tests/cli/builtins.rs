//! `cranecl builtins`.

use crate::{Folder, assert_contains};

#[test]
fn builtins_are_listed_described_and_suggested() {
    let folder = Folder::with_kernel("");
    let list = folder.succeed("builtins").stdout;
    assert_contains(&list, &["Math\n  acos ", " convert_int[N][_sat][_MODE]", " printf"]);
    let length = folder.succeed("builtins length").stdout;
    assert_contains(&length, &["T length(Tn) where T is half, float or double", "Error: 0.25 +"]);
    let conversion = folder.succeed("builtins convert_int4_sat").stdout;
    assert_contains(&conversion, &["int4 convert_int4_sat(T4)"]);
    folder.fail("builtins lenght", 2, "did you mean `length`?");
}
