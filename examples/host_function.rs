//! A kernel that calls back into Rust: for a value that it cannot compute, and to report.

use std::sync::mpsc;

use cranecl::experiment::Extensions;
use cranecl::{Error, Source};

const SOURCE: &str = "
ulong reversed(ulong number);
void found(ulong root, ulong square);

kernel void palindromic_squares(void) {
    ulong root = get_global_id(0), square = root * root;
    if (square >= 100 && reversed(square) == square)
        found(root, square);
}";

fn reversed(number: u64) -> u64 {
    number.to_string().bytes().rev().fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'))
}

fn main() -> Result<(), Error> {
    let (sender, receiver) = mpsc::channel();
    let program = Extensions::new()
        .host_function("reversed", reversed)
        .host_function("found", move |root: u64, square: u64| _ = sender.send((root, square)))
        .build(Source::new(SOURCE))?;
    program.kernel("palindromic_squares")?.launch(102, ())?;

    // Work-items run in any order.
    let mut found: Vec<_> = receiver.try_iter().collect();
    found.sort_unstable();
    println!("{found:?}");
    assert_eq!(found, [(11, 121), (22, 484), (26, 676), (101, 10201)]);
    Ok(())
}
