use super::{log, messages};

/// Checks that each source draws exactly its message, at the `^` that it holds.
fn check(prefix: &str, suffix: &str, cases: &[(&str, &str)]) {
    check_with("", '^', prefix, suffix, cases);
}

/// As [`check`], with build options and another mark.
pub(super) fn check_with(
    options: &str,
    mark: char,
    prefix: &str,
    suffix: &str,
    cases: &[(&str, &str)],
) {
    let wrong = cases.iter().filter_map(|(marked, message)| {
        let marked = format!("{prefix}{marked}{suffix}");
        let expected = format!("{}: {message}", marked.find(mark).unwrap() + 1);
        let found = messages(&marked.replacen(mark, "", 1), options);
        (found != [expected.as_str()]).then(|| format!("{marked}\n  {expected}\n  {found:?}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

const BODY: &str = "struct S { int a; }; int f(int); \
    kernel void k(global int *p, constant int *c, float4 v, struct S s, int i) { ";

#[test]
fn faulty_declarations() {
    check(
        "",
        "",
        &[
            ("^long float f(void);", "these specifiers do not make one type"),
            ("typedef int __attribute__((^mode(QI))) B;", "the attribute `mode` is not supported"),
            ("int f(void) { return sizeof ^L\"a\"; }", "wide strings are not supported"),
            ("kernel void k() { ^__asm__ volatile(\"nop\"); }", "inline assembly is not supported"),
            ("int f(void) { return ^_Generic(1.f, int: 1); }", "`_Generic` has no arm for `float`"),
            ("struct S { int a; ^_Static_assert(0); };", "this static assertion fails"),
            ("static ^extern int f(void);", "a declaration can have only one storage class"),
            ("void f(global ^local int *p);", "a type cannot be both `global` and `local`"),
            ("void f(^read_only int i);", "only an image or a pipe can have an access qualifier"),
            ("void f(global int ^i);", "a parameter cannot be in global memory"),
            ("void f(int, ^void);", "a parameter cannot have type `void`"),
            ("void ^f(int, ...);", "OpenCL C has no variadic functions but `printf`"),
            ("void f(int (*^g)(int));", "OpenCL C has no function types or pointers to functions"),
            ("void f(image2d_t *^p);", "there are no pointers to `read_only image2d_t`"),
            ("void f(int); void ^f(long);", "`f` is declared again with another type"),
            ("void f(void) {} void ^f(void) {}", "`f` is defined twice"),
            ("int f(void) { ^}", "`f` ends without returning a value"),
            ("int f(void) { ^return; }", "this `return` needs a value"),
            ("int f(void) { return ^f(); } kernel void k() { f(); }", "`f` calls itself"),
            ("int f(void); kernel void k() { ^f(); }", "`f` is declared but never defined"),
            (
                "extern constant int x; kernel void k() { (void)^x; }",
                "`x` is declared but never defined",
            ),
            ("kernel int ^k() { return 0; }", "a kernel must return `void`, not `int`"),
            ("kernel void k(int *^p) {}", "a kernel cannot take `private int *`"),
            ("kernel void k(bool ^b) {}", "a kernel cannot take `bool`"),
            ("int ^x;", "cannot declare `x` in global memory"),
            ("constant int ^x;", "cannot declare `x` in constant memory"),
            ("void f(void) { local int ^x; }", "cannot declare `x` in local memory"),
            ("int f(void); constant int x = ^f();", "this initializer is not a constant"),
            ("constant int x = 1; constant int ^x = 2;", "`x` is defined twice"),
            ("struct S { int ^a : 3; };", "OpenCL C has no bit-fields"),
            ("struct S { int a, ^a; };", "there is already a member `a`"),
            ("struct S { struct S ^s; };", "a member cannot have the incomplete type `struct S`"),
            ("struct S; void f(union ^S *p);", "`S` was declared with `struct`"),
            ("typedef int A[^-1];", "an array cannot have -1 elements"),
            ("typedef int A __attribute__((^aligned(3)));", "cannot align to 3 bytes"),
            ("^_Static_assert(1 > 2, \"no\");", "this static assertion fails"),
        ],
    );
}

#[test]
fn faulty_statements() {
    check(
        BODY,
        " }",
        &[
            ("int a[^i];", "the length of an array must be a constant"),
            ("int ^i;", "`i` is defined twice"),
            ("void ^x;", "`x` has the incomplete type `void`"),
            ("local int ^x = 1;", "cannot declare `x` in local memory"),
            ("int a[2] = {1, 2, ^3};", "there is no room for this value in `int[2]`"),
            ("int a[2] = {[^2] = 1};", "this index is outside `int[2]`"),
            ("struct S t = {.^b = 1};", "`struct S` has no member `b`"),
            ("int a[2] = ^1;", "an array is initialized with a list in braces"),
            ("if (^v) {}", "a condition must be a scalar, not `float4`"),
            ("^break;", "`break` is outside any loop or `switch`"),
            ("switch (i) { ^continue; }", "`continue` is outside any loop"),
            ("case ^1:;", "this case is outside any `switch`"),
            ("switch (i) { case 1 ... 3: case ^2:; }", "there are two cases for 2"),
            (
                "switch (^v.x) { case 1:; }",
                "the value of a `switch` must be an integer, not `float`",
            ),
            ("goto ^end;", "there is no label `end`"),
            ("goto ^in; ({ in:; });", "cannot jump into a statement expression"),
            ("^return 1;", "this `return` cannot have a value"),
        ],
    );
}

#[test]
fn faulty_expressions() {
    check(
        BODY,
        "; }",
        &[
            ("^*c = 1", "cannot assign to this"),
            ("^v.xx = 1", "cannot assign to this"),
            ("^f(1)++", "cannot assign to this"),
            ("^&v.x", "cannot take the address of a vector's component"),
            ("^*i", "`int` is not a pointer"),
            ("^s->a", "`struct S` is not a pointer"),
            ("p[^v.x]", "an index must be an integer, not `float`"),
            ("v.^xyq", "`float4` has no components `xyq`"),
            ("v.^s4", "`float4` has no components `s4`"),
            ("^~v", "cannot apply `~` to `float4`"),
            ("^v + v.xy", "cannot apply `+` to `float4` and `float2`"),
            ("^v * (double)i", "cannot apply `*` to `float4` and `double`"),
            ("^(int2)1 * 0.5f", "cannot apply `*` to `int2` and `float`"),
            ("^p == c", "cannot apply `==` to `global int *` and `constant int *`"),
            ("^i ? s : 1", "`?:` cannot give either `struct S` or `int`"),
            ("^(char4)1 ? v : v", "`char4` cannot choose between `float4` and `float4`"),
            ("^(int4)v", "cannot convert `float4` to `int4`"),
            ("(float4)^(1, v.xy)", "`float4` has 4 components, but 3 are given"),
            ("^as_int2(v)", "cannot reinterpret `float4` as `int2`"),
            ("^(local int *)p", "cannot convert `global int *` to `local int *`"),
            ("p = ^&i", "cannot convert `private int *` to `global int *`"),
            (
                "global float *q = ^p",
                "`global int *` is converted to `global float *` without a cast",
            ),
            ("int a[2]; a[^3] = 1", "index 3 is outside an array of 2 elements"),
            ("^f(1, 2)", "`f` takes 1 argument, not 2"),
            ("f(^s)", "cannot convert `struct S` to `int`"),
            ("^i(1)", "`i` is not a function"),
            ("i = ^f", "`f` is a function, and can only be called"),
            ("^max(v, p)", "no overload of `max` takes `(float4, global int *)`"),
            ("printf(^i)", "the format of `printf` must be a string, not `int`"),
            ("^1.5q", "`1.5q` is not a valid number"),
        ],
    );
}

#[test]
fn one_mistake_gives_one_message() {
    let source = "flaot2 half_of(flaot2 x) { return x / 2; }
        kernel void k(global float *out) {
            float a = lenght(half_of(1).x) + missing, b[missing];
            out[missing] = sin(missing) + lenght(a) + b[0].x + (missing ? 1 : *missing);
            out = a;
        }";
    assert_eq!(
        messages(source, ""),
        [
            "1: unknown type name `flaot2`",
            "23: cannot find a function `lenght`",
            "46: cannot find `missing` in this scope",
            "19: cannot convert `float` to `global float *`",
        ]
    );
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    let log = log("typedef struct { int weight; } Edge;
        kernel void k(global Egde *a, global Edge *edges) { edges->wieght = egdes + get_globl_id(0); }");
    let helps: Vec<_> = log.lines().filter_map(|line| line.split_once("help: ")).collect();
    let helps: Vec<_> = helps.iter().map(|(_, help)| *help).collect();
    let expected = ["Edge", "weight", "edges", "get_global_id"];
    assert_eq!(helps, expected.map(|name| format!("did you mean `{name}`?")));
}

#[test]
fn recursion_shows_its_cycle() {
    let source =
        "void b(void);\nvoid a(void) { b(); }\nvoid b(void) { a(); }\nkernel void k() { b(); }";
    assert_eq!(
        log(source).trim_end(),
        "\
error: `b` calls itself
 --> test.cl:2:16
  |
2 | void a(void) { b(); }
  |                ^^^
  |
  = note: OpenCL C does not allow recursion
note: `b` calls `a` here
 --> test.cl:3:16
  |
3 | void b(void) { a(); }
  |                ^^^"
    );
}

#[test]
fn later_versions_lift_restrictions() {
    let source =
        "int total; void add(int *p) { total += *p; } kernel void k(global int *p) { add(p); }";
    assert_eq!(messages(source, "-cl-std=CL2.0"), [""; 0]);
    assert_eq!(
        messages(source, "-cl-std=CL3.0"),
        [
            "5: cannot declare `total` in global memory",
            "81: cannot convert `global int *` to `private int *`",
        ]
    );
}
