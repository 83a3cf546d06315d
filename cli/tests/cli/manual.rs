//! Runs the examples in the documentation.
//!
//! A `c` or `cir` block is saved as `example.cl` or `example.cir`. In a `console` block, each
//! command must print the lines under it, where `...` stands for any lines and each number in a
//! line about time for any number.

use crate::Folder;

#[test]
fn the_command_line_manual_is_true() {
    follow(include_str!("../../../docs/cli.md"));
}

#[test]
fn the_math_manual_is_true() {
    follow(include_str!("../../../docs/math.md"));
}

#[test]
fn the_sanitizer_manual_is_true() {
    follow(include_str!("../../../docs/sanitizer.md"));
}

#[test]
fn the_ir_manual_is_true() {
    follow(include_str!("../../../docs/ir.md"));
}

#[test]
fn the_experiments_manual_is_true() {
    follow(include_str!("../../../docs/experiments.md"));
}

#[test]
fn the_walkthrough_is_true() {
    follow(include_str!("../../../docs/walkthrough.md"));
}

#[test]
fn the_ir_manual_defines_every_operation() {
    use cranecl_runtime::ir::text::Keyword;
    use cranecl_runtime::ir::{AtomicOp, BinaryOp, Cell, Condition, ConvertOp, UnaryOp};
    fn words<K: Keyword>() -> Vec<&'static str> {
        K::ALL.iter().map(|variant| variant.keyword()).collect()
    }
    let arithmetic = [words::<UnaryOp>(), words::<BinaryOp>(), words::<Condition>()];
    let others = [words::<ConvertOp>(), words::<AtomicOp>(), words::<Cell>()];
    for word in [arithmetic, others].concat().concat() {
        assert!(include_str!("../../../docs/ir.md").contains(&format!("`{word}`")), "{word}");
    }
}

fn follow(page: &str) {
    let folder = Folder::with_kernel("");
    let mut commands = 0;
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("c", source) => folder.write("example.cl", source),
            ("cir", source) => folder.write("example.cir", source),
            ("console", session) => {
                for step in session.replace("\\\n", " ").split("$ cranecl ").skip(1) {
                    let (command, expected) = step.split_once('\n').unwrap();
                    let ended = folder.run(command);
                    let status = i32::from(expected.starts_with("error"));
                    assert_eq!(ended.status, Some(status), "{command}\n{}", ended.stderr);
                    let found = ended.stdout + &ended.stderr;
                    assert!(fits(&steady(expected), &steady(&found)), "{command}\n{found}");
                    commands += 1;
                }
            }
            _ => {}
        }
    }
    assert!(commands > 0);
}

/// The lines, without the numbers that change from run to run.
fn steady(text: &str) -> Vec<String> {
    let lines = text.lines().map(|line| match line.contains(" ms") || line.contains("as fast") {
        true => line.replace(|character: char| character.is_ascii_digit() || character == ' ', ""),
        false => line.trim_end().into(),
    });
    lines.collect()
}

fn fits(expected: &[String], found: &[String]) -> bool {
    match expected.split_first() {
        None => found.is_empty(),
        Some((line, rest)) if line == "..." => (0..=found.len()).any(|at| fits(rest, &found[at..])),
        Some((line, rest)) => found.first() == Some(line) && fits(rest, &found[1..]),
    }
}
