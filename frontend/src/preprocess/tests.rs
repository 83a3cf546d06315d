use crate::{Options, Outcome, build, preprocess, render};

/// The tokens, with a blank between each two.
fn tokens(source: &[u8], options: &Options) -> Outcome<String> {
    build(options, |context| {
        let unit = super::run("k.cl", source, context)?;
        let spellings: Vec<_> =
            unit.tokens.iter().map(|it| it.spelling(&context.symbols)).collect();
        Some(spellings.join(" ").trim_end().to_owned())
    })
}

/// Checks the tokens of `source`, and that its preprocessed text gives them again with no headers.
#[track_caller]
fn check_with(options: &Options, source: impl AsRef<[u8]>, expected: &str) {
    let outcome = tokens(source.as_ref(), options);
    assert_eq!(render(&outcome.diagnostics, false), "");
    assert_eq!(outcome.output.unwrap(), expected);
    let text = preprocess("k.cl", source.as_ref(), options).output.unwrap();
    let options = Options { headers: Vec::new(), ..options.clone() };
    assert_eq!(tokens(text.as_bytes(), &options).output.unwrap(), expected, "{text}");
}

#[track_caller]
fn check(source: impl AsRef<[u8]>, expected: &str) {
    check_with(&Options::default(), source, expected);
}

#[track_caller]
fn check_refused(source: impl AsRef<[u8]>, line: u32, cause: &str) {
    let outcome = tokens(source.as_ref(), &Options::default());
    let log = render(&outcome.diagnostics, false);
    assert!(outcome.output.is_none() && log.contains(cause), "{log}");
    assert_eq!(outcome.diagnostics[0].line, line, "{log}");
}

fn with_headers(headers: &[(&str, &str)]) -> Options {
    let headers = headers.iter().map(|(name, text)| (name.to_string(), text.as_bytes().into()));
    Options { headers: headers.collect(), ..Options::default() }
}

#[test]
fn a_macro_is_not_expanded_within_itself() {
    check("#define a a + b\n#define b a * b\na; b", "a + a * b ; a + b * b");
    check("#define f(x) x f\nf(1)(2)", "1 f ( 2 )");
    check("#define id(x) x\n#define r r + 1\nid(id(r))", "r + 1");
    check("#define f(x) x * g\n#define g(x) f(x)\nf(2)(9)", "2 * 9 * g");
    check("#define open f(open\n#define f(x) [x]\nopen)", "[ open ]");
}

#[test]
fn a_call_can_span_lines_expansions_and_directives() {
    check(
        "#define f(x, y) y x\n#define g f\ng\n(1,\n#if 0\n2\n#else\n(3, 4)\n#endif\n) f",
        "( 3 , 4 ) 1 f",
    );
    check("#define f() 1\n#define g (x) 2\nf() f( ) g", "1 1 ( x ) 2");
}

#[test]
fn operands_of_hashes_are_not_expanded() {
    let macros = "#define S(x) #x\n#define XS(x) S(x)\n#define C(a, b, c) a ## b ## c\n#define N 4\n#define E\n";
    for (source, expected) in [
        ("S(N) XS(N) S()", r#""N" "4" """#),
        (r#"S( a  +/**/"b\n" '"' )"#, r#""a + \"b\\n\" '\"'""#),
        ("XS(dir/N/a E.h) XS(C(a,,) C(,,)b)", r#""dir/4/a .h" "a b""#),
        (
            "C(x, N, 1) C(, N, ) C(, , ) C(<, <, =) C(1, e, +) C(a b, c d, e)",
            "xN1 4 <<= 1e+ a bc de",
        ),
    ] {
        check(format!("{macros}{source}"), expected);
    }
}

#[test]
fn variadic_macros_take_the_rest() {
    check("#define P(f, ...) p(f, ## __VA_ARGS__)\nP(a) P(a, b, c)", "p ( a ) p ( a , b , c )");
    check(
        "#define S(...) #__VA_ARGS__\n#define G(all...) [all]\nS(a,b , c) G() G(1, 2)",
        r#""a,b , c" [ ] [ 1 , 2 ]"#,
    );
}

#[test]
fn conditions_use_the_widest_integers() {
    for (condition, holds) in [
        ("-1 < 0", true),
        ("-1 < 0u", false),
        ("0xffffffffffffffff > 0 && 1 << 40 == 1099511627776", true),
        ("-7 / 2 == -3 && -7 % 2 == -1 && -8 >> 1 == -4 && 010 == 0b1000", true),
        ("(1 ? -1 : 0u) > 0", true),
        ("0 && 1 / 0 || 1 ? 1 : 1 % 0", true),
        ("'a' == 97 && '\\xff' < 0 && !unknown && true", true),
        ("defined X || defined(Y)", false),
        ("defined(M_PI_F) && __OPENCL_C_VERSION__ == CL_VERSION_1_2 && LONG_MIN < INT_MIN", true),
        (
            "__has_builtin(__builtin_expect) && __has_attribute(__packed__) && !__has_include(<no.h>)",
            true,
        ),
    ] {
        check(format!("#if {condition}\ntrue\n#else\nfalse\n#endif"), &holds.to_string());
    }
}

#[test]
fn skipped_groups_may_hold_anything() {
    check(
        "#if 0\ndon't\n#if (\n#else\n#endif\n/*\n#endif\n*/ \"/*\"\n#elif 1\na\n#elif 1/0\nb\n#else\nc\n#endif",
        "a",
    );
}

#[test]
fn files_are_read_as_people_save_them() {
    check(b"\xEF\xBB\xBF#define A 1 \\\r\n + 2 // caf\xE9\r\nA\rb\0", "1 + 2 b");
    check(
        "ab\\\ncd +\\ \n= .\\\n.\\\n. \"x\\\ny\" /\\\n* *\\\n/ // \\\nhidden\n%:define D ??( <:\nD",
        "abcd += ... \"xy\" [ <:",
    );
    check_refused(b"\xFF\xFEk\0", 0, "UTF-16");
}

#[test]
fn printing_keeps_tokens_apart() {
    check(
        "#define E\n#define I(x) x\n+I(+) I(a)b I(1)I(.)I(.)I(.) /I(/) -E- I(1e)+",
        "+ + a b 1 . . . / / - - 1e +",
    );
    check_with(
        &Options::parse("-Dx=x+1 -DS(x)=#x -DY -UY").unwrap(),
        "x S(1) Y\n#undef NAN\nNAN",
        "x + 1 \"1\" Y NAN",
    );
}

#[test]
fn lines_and_files_follow_line_directives() {
    check(
        "#define L __LINE__\nL\n#line 40 \"a.h\"\nL __FILE__\n# 7\nL __COUNTER__ __COUNTER__",
        "2 40 \"a.h\" 7 0 1",
    );
    let options = with_headers(&[("h.h", "\n\n  b")]);
    let text = preprocess("k.cl", b"a\n#include \"h.h\"\n#pragma pack(2)\nc\n\nd", &options)
        .output
        .unwrap();
    assert_eq!(
        text,
        "#line 1 \"k.cl\"\na\n#line 3 \"h.h\"\n  b\n#pragma pack(2)\n#line 4 \"k.cl\"\nc\n\nd\n"
    );
}

#[test]
fn headers_come_from_memory() {
    let options =
        with_headers(&[("dir/a.h", "#pragma once\n#include \"../b.h\"\na"), ("b.h", "b")]);
    let source =
        "#define S(x) #x\n#include S(dir/a.h)\n#include <dir/a.h>\n#define B <b.h>\n#include B";
    check_with(&options, source, "b a b");
}

#[test]
fn headers_come_from_include_directories() {
    let mut options = Options::default();
    options.include_directories.push(concat!(env!("CARGO_MANIFEST_DIR"), "/src").into());
    check_with(
        &options,
        "#if __has_include(<lib.rs>) && !__has_include(<preprocess>)\nfound\n#endif",
        "found",
    );
}

#[test]
fn dates_count_leap_years() {
    assert_eq!(super::predefined::date(0), "\"Jan  1 1970\"");
    assert_eq!(super::predefined::date(11_016), "\"Feb 29 2000\"");
}

#[test]
fn errors_name_the_line_and_the_cause() {
    check_refused("\n#include \"missing.h\"", 2, "cannot find the header \"missing.h\"");
    check_refused("#define f(a, b)\nf(1)", 2, "takes 2 arguments but is given 1");
    check_refused("#define f(a)\n\nf(1", 3, "has no `)`");
    check_refused("#define f(a, a)", 1, "two parameters named `a`");
    check_refused("#define f(a) #b", 1, "`#` needs a parameter");
    check_refused("#define f(a) a ## +\nf(x)", 2, "`x+`, which is not one token");
    check_refused("#if 1\n#else\n#else\n#endif", 3, "`#else` after `#else`");
    check_refused("\n#ifdef A\n", 2, "no `#endif`");
    check_refused("#if 1 +\n#endif", 1, "found the end of the line");
    check_refused("#if 1 / 0\n#endif", 1, "division by zero");
    check_refused("#error don't", 1, "#error don't");
    check_refused("#inclde <a>", 1, "unknown directive `#inclde`");
    check_refused("a; #define B", 1, "must start its line");
    check_refused("a \\ // b\nc", 1, "must end its line");
    check_refused("a\n/* b", 2, "unterminated comment");
    check_refused("a\n\"b\nc\"", 2, "unterminated quote");
}

#[test]
fn warnings_obey_the_options() {
    let outcome = |options| {
        tokens(b"#define A 1\n#define A 1\n#define A 2", &Options::parse(options).unwrap())
    };
    let summary = |options| (outcome(options).output.is_some(), outcome(options).diagnostics.len());
    assert_eq!(
        [summary(""), summary("-w"), summary("-Werror")],
        [(true, 1), (true, 0), (false, 1)]
    );
}

#[test]
fn runaway_input_is_refused() {
    let nested = format!("#define f(x) x\n{}{}", "f(".repeat(1100), ")".repeat(1100));
    check_refused(nested, 2, "nested over the limit");
    check_refused(format!("#if {}", "(".repeat(2000)), 1, "nested over the limit");
    let options = with_headers(&[("again.h", "#include \"again.h\"")]);
    let outcome = tokens(b"#include \"again.h\"", &options);
    assert!(outcome.diagnostics[0].message.contains("nested over the limit"));
}
