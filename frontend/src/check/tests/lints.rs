//! The warnings of `-Wall`.

use super::messages;

/// The warnings on a kernel with this body, without their columns.
fn warnings(helpers: &str, body: &str) -> Vec<String> {
    let source = format!(
        "{helpers} kernel void k(global int *o, int n) {{ int id = get_local_id(0); {body} }}"
    );
    messages(&source, "-Wall").iter().map(|it| it.split_once(": ").unwrap().1.into()).collect()
}

#[test]
fn a_read_before_a_write_is_found() {
    for (body, verb) in [
        ("int x; *o = x;", "is"),
        ("int x = x + 1;", "is"),
        ("int x; if (n) *o = x; x = 1;", "is"),
        ("int x[4]; *o = x[id];", "is"),
        ("int x; if (n) x = 1; *o = x;", "may be"),
        ("int x; if (n == 0) x = 1; else if (n == 1) x = 2; *o = x;", "may be"),
        ("int x; for (int i = 0; i < n; i++) x += o[i]; *o = x;", "may be"),
        ("int x; switch (n) { case 0: x = 1; break; default: break; } *o = x;", "may be"),
        ("int x; n ? x = 1 : 0; *o = x;", "may be"),
    ] {
        assert_eq!(warnings("", body), [format!("`x` {verb} read before it is set")], "{body}");
    }
}

#[test]
fn conditions_that_may_go_together_draw_no_warning() {
    for body in [
        "int x; if (n) x = 1; else x = 2; *o = x;",
        "int x; if (n) x = 1; if (n) *o = x;",
        "int x; if (n) x = 1; if (!n) x = 2; *o = x;",
        "int x; if (n) x = 1; if (!n) return; *o = x;",
        "int x; if (n) x = 1; else return; *o = x;",
        "int x; for (int i = 0; i < n; i++) { if (i) *o += x; x = o[i]; } *o = x;",
        "int x; do { x = 1; } while (0); *o = x;",
        "int x; while (1) { if (o[n++]) { x = n; break; } } *o = x;",
        "int x; switch (n) { case 0: x = 1; break; case 1: x = 2; } *o = x;",
        "int x; if (n && (x = *o) > 0) *o = x;",
        "int x; goto set; use: *o = x; return; set: x = 1; goto use;",
        "int x; int *p = &x; *p = 1; *o = x;",
        "int2 x; x.s0 = 1; *o = x.s0;",
        "int x; (void)x; *o = sizeof x;",
    ] {
        assert_eq!(warnings("", body), [""; 0], "{body}");
    }
}

#[test]
fn an_assignment_as_a_condition_needs_parentheses() {
    assert_eq!(
        warnings("", "if (n = 2) *o = 1; while (id = *o);"),
        ["this condition is an assignment"; 2]
    );
    assert_eq!(warnings("", "if ((n = 2)) *o = 1; while (n -= 1);"), [""; 0]);
}

#[test]
fn a_path_without_a_return_is_found() {
    let ends = |body: &str| warnings(&format!("int f(int n) {{ {body} }}"), "");
    for body in [
        "if (n) return 1;",
        "while (n--) return 1;",
        "for (;;) { if (n) break; return 1; }",
        "switch (n) { case 1: return 1; }",
    ] {
        assert_eq!(ends(body), ["`f` may end without returning a value"], "{body}");
    }
    for body in [
        "if (n) return 1; else return 2;",
        "for (;;) if (n++) return 1;",
        "do return 1; while (n);",
        "switch (n) { case 1: return 1; default: return 2; }",
        "if (n) return 1; __builtin_unreachable();",
    ] {
        assert_eq!(ends(body), [""; 0], "{body}");
    }
}

#[test]
fn a_barrier_under_a_varying_condition_is_found() {
    let wait = "void wait(int c) { if (c) barrier(CLK_LOCAL_MEM_FENCE); }";
    for body in [
        "wait(id < 4);",
        "if (get_global_id(1) >= n) return; wait(1);",
        "for (int i = id; i < n; i += 8) wait(1);",
        "wait(o[id]);",
    ] {
        assert_eq!(warnings(wait, body), ["some work-items may not reach this barrier"], "{body}");
    }
    for body in [
        "wait(n); wait(get_group_id(0) > 2); wait(*o);",
        "int i; for (i = id; i < n; i += 8) o[i] = 0; for (i = 0; i < n; i++) wait(1);",
        "if (id == 0) *o = 1; wait(1);",
        "wait(get_global_id(0) - get_local_id(0) < n);",
    ] {
        assert_eq!(warnings(wait, body), [""; 0], "{body}");
    }
}

#[test]
fn only_wall_lets_them_fail_a_build() {
    let source = b"kernel void k(global int *o) { int x; *o = x; }";
    let outcome = |options| {
        let outcome = crate::compile("k.cl", source, &crate::Options::parse(options).unwrap());
        (outcome.output.is_some(), outcome.diagnostics.len())
    };
    let all =
        ["-Werror", "-cranecl-lint -Werror", "-Wall", "-Wall -Werror", "-Wall -w"].map(outcome);
    assert_eq!(all, [(true, 0), (true, 1), (true, 1), (false, 1), (true, 0)]);
}
