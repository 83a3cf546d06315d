use crate::ast::{Ast, ExprId, ExprKind, Item, Operand, StmtKind};
use crate::symbol::Symbols;
use crate::token::Kind;
use crate::{Options, Outcome, build, limits, preprocess, render};

fn parsed<T>(source: &str, inspect: impl FnOnce(&Ast, &Symbols) -> T) -> Outcome<T> {
    build(&Options::default(), |context| {
        let unit = preprocess::run("k.cl", source.as_bytes(), context)?;
        Some(inspect(&super::parse(unit, context), &context.symbols))
    })
}

/// Each error, as `LINE:COLUMN MESSAGE`.
fn errors(source: &str) -> Vec<String> {
    let diagnostics = parsed(source, |_, _| ()).diagnostics;
    diagnostics.iter().map(|it| format!("{}:{} {}", it.line, it.column, it.message)).collect()
}

/// How each statement of `body` groups; a declaration is `declaration`.
fn grouping(before: &str, body: &str) -> Vec<String> {
    let outcome = parsed(&format!("{before} void f() {{ {body} }}"), |ast, symbols| {
        let Some(&Item::Function(_, block)) = ast.items.last() else { return Vec::new() };
        let StmtKind::Block(statements) = &ast.stmts[block].kind else { return Vec::new() };
        let describe = |&statement| match ast.stmts[statement].kind {
            StmtKind::Expr(expr) => grouped(ast, symbols, expr),
            StmtKind::Declaration(_) => "declaration".to_owned(),
            StmtKind::Pragma(pragma) => format!("{pragma:?}"),
            _ => "statement".to_owned(),
        };
        statements.iter().map(describe).collect()
    });
    outcome.output.unwrap_or_else(|| panic!("{}", render(&outcome.diagnostics, false)))
}

fn grouped(ast: &Ast, symbols: &Symbols, expr: ExprId) -> String {
    let of = |expr: &ExprId| grouped(ast, symbols, *expr);
    match &ast.exprs[expr].kind {
        ExprKind::Name(symbol) | ExprKind::Number(symbol) => symbols[*symbol].to_owned(),
        ExprKind::Char(value) => value.to_string(),
        ExprKind::String(bytes) => format!("{bytes:?}"),
        ExprKind::Paren(parts) => parts.iter().map(of).collect::<Vec<_>>().join(", "),
        ExprKind::Unary(op, operand) => format!("{op:?}({})", of(operand)),
        ExprKind::Binary(op, a, b) => {
            format!("({} {} {})", of(a), Kind::Operator(*op).spelling(), of(b))
        }
        ExprKind::Assign(_, a, b) => format!("({} = {})", of(a), of(b)),
        ExprKind::Conditional(a, b, c) => {
            format!("({} ? {} : {})", of(a), b.as_ref().map(of).unwrap_or_default(), of(c))
        }
        ExprKind::Cast(_, operand) => format!("cast({})", of(operand)),
        ExprKind::CompoundLiteral(..) => "literal".to_owned(),
        ExprKind::Index(a, b) => format!("{}[{}]", of(a), of(b)),
        ExprKind::Member(a, name) => format!("{}.{}", of(a), &symbols[name.symbol]),
        ExprKind::Measure(_, Operand::Expr(operand)) => format!("size({})", of(operand)),
        ExprKind::Measure(_, Operand::Type(_)) => "size(type)".to_owned(),
        other => format!("{other:?}"),
    }
}

#[test]
fn operators_group_as_in_c() {
    for (source, expected) in [
        ("a - b - c * d % e;", "((a - b) - ((c * d) % e))"),
        (
            "a || b && c | d ^ e & f == g < h << i + j;",
            "(a || (b && (c | (d ^ (e & (f == (g < (h << (i + j)))))))))",
        ),
        ("a = b += c ? d : e ?: g;", "(a = (b = (c ? d : (e ?  : g))))"),
        ("-*a[1].x++ + ~b;", "(Negate(Deref(PostIncrement(a[1].x))) + Complement(b))"),
        (
            "(int)-a * sizeof b + sizeof(int) - sizeof(int){1};",
            "(((cast(Negate(a)) * size(b)) + size(type)) - size(literal))",
        ),
        ("(float4){1, 2}.x;", "literal.x"),
        (r#"'\377' + 'a' + "\x41\n" "\u00e9";"#, "((-1 + 97) + [65, 10, 195, 169])"),
    ] {
        assert_eq!(grouping("", source), [expected]);
    }
}

#[test]
fn typedef_names_follow_scopes() {
    let body = "T * a; (T) - b; { int T; } T * c; for (int T;;) T * d; T * e; int T = 1, g = (T) + 1; T * h; (T) - i;";
    let declaration = "declaration";
    assert_eq!(
        grouping("typedef int T;", body),
        [
            declaration,
            "cast(Negate(b))",
            "statement",
            declaration,
            "statement",
            declaration,
            declaration,
            "(T * h)",
            "(T - i)"
        ]
    );
    assert_eq!(
        grouping("void g(int uint);", "uint * a; enum { uint }; uint * a;"),
        [declaration, declaration, "(uint * a)"]
    );
}

#[test]
fn pragmas_land_between_statements() {
    let body =
        "a;\n#pragma OPENCL FP_CONTRACT OFF\nb +\n#pragma pack(push, 2)\nc; _Pragma(\"pack(pop)\")";
    assert_eq!(
        grouping("", body),
        ["a", "FpContract(Some(false))", "(b + c)", "Pack(Some(2))", "Pack(None)"]
    );
}

#[test]
fn the_extensions_of_real_programs_parse() {
    let source = "
        ;typedef struct __attribute__((packed)) { union { struct { int a, b; }; long c; };; } __attribute__((aligned(8))) S, *P;
        __attribute__((overloadable, const,)) inline int (f)(int (*rows)[4], int [static 2], __global void *restrict, ...);
        _Static_assert(__builtin_offsetof(S, a) == 0, \"first\");
        kernel __attribute__((vec_type_hint(float4))) void k(global int *out __attribute__((unused))) {
            __typeof__(*out) x = __extension__ ({ int y = 0b1; y; }), z<:2:> = <% [1] = 2, %>;
            S s = { .a = 1, .c = (long){2} };
            __attribute__((opencl_unroll_hint(2))) for (;;) switch (x) { case 1 ... 3: default: do next: x++; while (0); }
            if (x) goto end; else if (z) return; else ;
            end:
        }";
    assert_eq!(errors(source), [""; 0]);
}

#[test]
fn one_run_reports_each_error_once() {
    let source = "struct S { int a b; float c; };
void f(int a, ) { return; }
void g() {
    int x = 1
    x = (x + 2;
    for (int i = 0; i < ; i++) { x++; }
    if (x y) { x--; } else { x++; }
    int local = 3 @ 4;
    h(1 2);
    x = 5 ` 6;
    {
}";
    assert_eq!(
        errors(source),
        [
            "1:18 expected `,` or `;`, found `b`",
            "2:15 expected a parameter, found `)`",
            "4:13 expected `;`, found `x`",
            "5:15 expected `)`, found `;`",
            "6:25 expected an expression, found `;`",
            "7:11 expected `)`, found `y`",
            "8:15 expected a name, found `=`",
            "9:9 expected `,` or `)`, found `2`",
            "10:11 unexpected character ``` (U+0060)",
            "12:1 expected `}`, found the end of the file",
        ]
    );
}

#[test]
fn an_error_shows_its_line_and_its_macro() {
    let source = "#define TWICE(x) ((x) + )\nint a = TWICE(1);\n";
    let expected = "\
error: expected an expression, found `)`
 --> k.cl:2:9
  |
2 | int a = TWICE(1);
  |         ^^^^^^^^ expected an expression
  |
note: expanded from the macro `TWICE`
 --> k.cl:1:25
  |
1 | #define TWICE(x) ((x) + )
  |                         ^
";
    assert_eq!(render(&parsed(source, |_, _| ()).diagnostics, false), expected);
}

#[test]
fn deep_nesting_is_parsed_or_refused_on_a_small_stack() {
    let check = || {
        for (before, open, middle, close) in [
            ("x = ", "(", "1", ")"),
            ("x = ", "- ", "1", ""),
            ("x = ", "(int)", "1", ""),
            ("", "x = ", "1", ""),
            ("", "{", "", "}"),
            ("", "if (x) ", "", ""),
            ("int ", "(", "x", ")"),
            ("int x = ", "{", "1", "}"),
            ("", "struct { ", "int x", "; } y"),
            ("", "__typeof__(", "int", ")"),
        ] {
            let nest = |depth| {
                errors(&format!(
                    "void f() {{ {before}{}{middle}{}; }}",
                    open.repeat(depth),
                    close.repeat(depth)
                ))
            };
            assert_eq!(nest(limits::NESTING - 8), [""; 0], "{open}");
            let refusal = nest(4 * limits::NESTING);
            assert!(
                matches!(&refusal[..], [only] if only.contains("over the limit")),
                "{refusal:?}"
            );
        }
        for link in ["if (x) x++; else ", "case 1: ", "x + ", "x ? x : ", "x, "] {
            assert_eq!(
                errors(&format!("void f() {{ {} x; }}", link.repeat(4 * limits::NESTING))),
                [""; 0]
            );
        }
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(check).unwrap().join().unwrap();
}
