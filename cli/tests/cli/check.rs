//! `cranecl check`, as an editor calls it.

use serde_json::{Value, json};

use crate::Folder;

#[test]
fn standard_input_gives_a_line_of_json_for_each_diagnostic() {
    let folder = Folder::with_kernel(
        "#include \"a.h\"\nkernel void k(global int *o) { int x; /*é*/ *o = x + oops; }",
    );
    std::fs::create_dir(folder.path("src")).unwrap();
    folder.write("src/a.h", "#warning \"old\"");
    let check = |flags: &str| {
        let mut command =
            folder.command(&format!("check - --format json --stdin-name src/k.cl {flags}"));
        let output =
            command.stdin(std::fs::File::open(folder.path("k.cl")).unwrap()).output().unwrap();
        let lines = String::from_utf8(output.stdout).unwrap();
        let lines = lines.lines().map(|it| serde_json::from_str::<Value>(it).unwrap());
        let places = lines.map(|it| {
            json!([it["severity"], it["file"], it["line"], it["column"], it["end_column"]])
        });
        (output.status.code(), places.skip(1).collect::<Value>())
    };
    assert_eq!(check(""), (Some(1), json!([["error", "src/k.cl", 2, 54, 58]])));
    assert_eq!(check("-Doops=1"), (Some(0), json!([["warning", "src/k.cl", 2, 50, 51]])));
}

#[test]
fn several_files_are_checked_alone_as_units_or_together() {
    let folder = Folder::with_kernel("int f(void); kernel void k(global int *o) { *o = f(); }");
    folder.write("f.cl", "int f(void) { return 1; }");
    folder.write("bad.cl", "int g(void) { return h; }");
    folder.fail("check f.cl k.cl", 1, "never defined");
    folder.fail("check k.cl bad.cl", 1, "bad.cl:1:22");
    folder.succeed("check --unit k.cl");
    folder.succeed("check --link k.cl f.cl");
    folder.fail("check --link k.cl", 1, "`f`");
    folder.fail("check --link k.cl f.cl f.cl", 1, "`f`");
}
