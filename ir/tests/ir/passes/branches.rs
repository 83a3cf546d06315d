//! The passes that change the control-flow graph outside loops, and folding by ranges.

use super::{check, check_unchanged};

const TIDY: &str = "if-convert,merge-blocks,simplify";

fn diamond(first: &str, second: &str, join: &str) -> String {
    format!(
        "branch %c, block1, block2; block1: {first}; jump block3
         block2: {second}; jump block3; block3:; {join}"
    )
}

#[test]
fn a_dominating_branch_decides_its_repeat() {
    check(
        "simplify,merge-blocks",
        "i32",
        "branch %c, block1, block3; block1:; branch %c, block2, block3
         block2:; return 1; block3:; return 2",
        "branch %c, block1, block2; block1:; return 1; block2:; return 2",
    );
}

#[test]
fn a_small_diamond_becomes_a_select_unless_it_is_cold() {
    let join = "%1: i32 = phi(block1: %0, block2: %b); return %1";
    let after = "%0: i32 = add %a, 1; %1: i32 = select %c, %0, %b; return %1";
    check(TIDY, "i32", &diamond("; %0: i32 = add %a, 1", "", join), after);
    check_unchanged(TIDY, "i32", &diamond("cold; %0: i32 = add %a, 1", "", join));
    check_unchanged(TIDY, "i32", &diamond("; %0: i32 = load global i32 %p", "", join));
}

#[test]
fn arms_that_store_to_one_place_share_the_store() {
    let arm = |n, base, stored| {
        format!("; %{n}: ptr = ptr_add {base}, %n; store global i32 %{n}, {stored}")
    };
    check(
        TIDY,
        "",
        &diamond(&arm(0, "%p", "%a"), &arm(1, "%p", "%b"), "return"),
        "%0: ptr = ptr_add %p, %n; %1: i32 = select %c, %a, %b; store global i32 %0, %1; return",
    );
    check_unchanged(TIDY, "", &diamond(&arm(0, "%p", "%a"), &arm(1, "%q", "%b"), "return"));
}

#[test]
fn two_tests_with_one_outcome_become_one() {
    check(
        TIDY,
        "",
        "branch %c, block1, block3; block1:; %0: bool = slt %a, %b; branch %0, block2, block3
         block2:; barrier; jump block3; block3:; return",
        "%0: bool = slt %a, %b; %1: bool = and %c, %0; branch %1, block1, block2
         block1:; barrier; jump block2; block2:; return",
    );
}

#[test]
fn an_edge_that_decides_a_branch_skips_it() {
    check(
        "narrow-phis,simplify,thread-jumps,simplify,merge-blocks",
        "i32",
        "branch %c, block1, block2
         block1:; %0: i32 = load global i32 %p; %1: bool = slt %0, %a; %2: i32 = zext %1; jump block2
         block2:; %3: i32 = phi(block0: 0, block1: %2); %4: bool = ne %3, 0; branch %4, block3, block4
         block3:; return 1; block4:; return 2",
        "branch %c, block1, block3
         block1:; %0: i32 = load global i32 %p; %1: bool = slt %0, %a; branch %1, block2, block3
         block2:; return 1; block3:; return 2",
    );
}

#[test]
fn cold_code_is_not_merged_into_hot() {
    check_unchanged("merge-blocks", "", "fence; jump block1; block1: cold; fence; return");
}

#[test]
fn ranges_fold_a_clamp_and_a_signed_division() {
    let guarded = |body| {
        format!(
            "%0: bool = ult %a, 100; branch %0, block1, block2; block1:; {body}; block2:; return 0"
        )
    };
    check(
        "fold-ranges,simplify",
        "i32",
        &guarded("%1: i32 = add %a, 1; %2: i32 = smax %1, 0; %3: i32 = sdiv %2, 4; return %3"),
        &guarded("%1: i32 = add %a, 1; %2: i32 = ushr %1, 2; return %2"),
    );
}

#[test]
fn ranges_allow_for_overflow() {
    check_unchanged(
        "fold-ranges",
        "bool",
        "%0: i32 = smax %a, 0; %1: i32 = add %0, 1; %2: bool = slt %1, 0; return %2",
    );
}
