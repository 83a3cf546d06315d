//! Promotion of slots, and the removal of loads and stores.

use super::{check, check_unchanged};

#[test]
fn promotion_puns_types_and_reads_zero_where_nothing_was_written() {
    check(
        "promote,simplify",
        "i32, i32, i32",
        "slot $s size 8 align 4; block0:; store private f32 $s, 1.0; %0: ptr = ptr_add $s, 1
         store private u8 %0, 0x1ff; %1: i32 = load private i32 $s; %2: i32 = load private s8 %0
         %3: ptr = ptr_add $s, 4; %4: i32 = load private i32 %3; return %1, %2, %4",
        "return 0x3f80ff00, -1, 0",
    );
}

#[test]
fn a_wide_copy_of_two_fields_leaves_no_trace() {
    check(
        "promote,simplify",
        "f32, i32",
        "slot $s size 8 align 8; slot $t size 8 align 8; block0:
         store private f32 $s, %x; %0: ptr = ptr_add $s, 4; store private i32 %0, %a
         %1: i64 = load private i64 $s; store private i64 $t, %1
         %2: f32 = load private f32 $t; %3: ptr = ptr_add $t, 4; %4: i32 = load private i32 %3
         return %2, %4",
        "return %x, %a",
    );
}

#[test]
fn slots_stay_if_they_escape_or_are_indexed_or_overrun() {
    for access in [
        "store global ptr %p, $s",
        "%0: ptr = ptr_add $s, %n; store private i32 %0, 1",
        "%0: ptr = ptr_add $s, 5; store private i32 %0, 1",
        "store volatile private i32 $s, 1",
    ] {
        let body = format!(
            "slot $s size 8 align 4; block0:; {access}; %9: i32 = load private i32 $s; return %9"
        );
        check_unchanged("promote", "i32", &body);
    }
}

fn reload_after(between: &str) -> String {
    format!("store global i32 %p, %a; {between}; %9: i32 = load global i32 %p; return %9")
}

#[test]
fn a_store_is_forwarded_past_what_cannot_touch_it() {
    for between in ["store local i32 %q, 1", "%0: ptr = ptr_add %p, 4; store global i32 %0, 1"] {
        let after = format!("store global i32 %p, %a; {between}; return %a");
        check("forward-memory", "i32", &reload_after(between), &after);
    }
}

#[test]
fn a_store_is_not_forwarded_past_what_may() {
    for between in [
        "barrier",
        "store global i32 %q, 1",
        "store generic i32 %q, 1",
        "%0: ptr = ptr_add %p, 3; store global u8 %0, 1",
        "%0: i32 = atomic add local i32 %q, 1",
        "%0: i32 = load volatile global i32 %q",
    ] {
        check_unchanged("forward-memory", "i32", &reload_after(between));
    }
}

#[test]
fn an_overwritten_store_goes_unless_it_may_be_read() {
    let twice = "store global i32 %p, %a; store global i32 %p, %b; return";
    check("forward-memory", "", twice, "store global i32 %p, %b; return");
    check_unchanged(
        "forward-memory",
        "i32",
        "store global i32 %p, %a; %0: i32 = load global i32 %q; store global i32 %p, %b; return %0",
    );
}
