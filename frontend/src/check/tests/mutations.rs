//! Valid programs with a few words changed must be refused, or else give valid IR.

use crate::{Options, compile};

macro_rules! programs {
    ($($name:literal),+) => {
        [$(include_str!(concat!("../../../../tests/kernels/language/", $name, ".cl"))),+]
    };
}

const HEADER: &str = include_str!("../../../../tests/kernels/language/check.h");
const PROGRAMS: [&str; 12] = programs!(
    "aggregate-values",
    "blocks",
    "enqueue",
    "evaluation",
    "initializers",
    "jumps",
    "layout",
    "pipe-types",
    "pointers",
    "scopes-and-overloads",
    "vector-literals-and-swizzles",
    "vector-operators"
);
const WORDS: &str = "void bool half float3 ulong16 sampler_t image2d_t event_t atomic_int const volatile \
    constant local global static extern kernel typedef sizeof vec_step 0 0.5f \"a\" (void)0 ({}) as_int printf \
    pipe queue_t ndrange_t ^{}";
const OPERATORS: [&str; 12] = ["+", "-", "*", "&", "&&", "<<", "<", "=", "+=", ",", "?:", "%"];
const ROUNDS: u64 = 300;

fn is_word(text: &str) -> bool {
    text.starts_with(|character: char| character.is_alphanumeric() || character == '_')
}

#[test]
fn mutated_programs_never_give_invalid_ir() {
    let headers = vec![("check.h".to_owned(), HEADER.as_bytes().into())];
    let options = Options {
        headers,
        is_linked_later: true,
        has_fma: true,
        ..Options::parse("-cl-std=CL2.0").unwrap()
    };
    let mut accepted = 0;
    for seed in 0..ROUNDS {
        let mut random = fastrand::Rng::with_seed(seed);
        let program = random.choice(PROGRAMS).unwrap().as_bytes();
        let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let pieces = program.chunk_by(|a, b| is_letter(a) && is_letter(b));
        let mut pieces: Vec<_> = pieces.map(|piece| str::from_utf8(piece).unwrap()).collect();
        let own = pieces.iter().copied().filter(|piece| is_word(piece));
        let vocabularies: [Vec<_>; 2] = [own.collect(), WORDS.split(' ').collect()];
        let places: Vec<_> = (0..pieces.len())
            .filter(|&place| is_word(pieces[place]) || OPERATORS.contains(&pieces[place]))
            .collect();
        for _ in 0..random.usize(1..3) {
            let place = *random.choice(&places).unwrap();
            let vocabulary = &vocabularies[random.usize(..2)];
            let choices = if is_word(pieces[place]) { &vocabulary[..] } else { &OPERATORS };
            pieces[place] = random.choice(choices).unwrap();
        }
        let source = pieces.concat();
        let outcome = std::panic::catch_unwind(|| compile("test.cl", source.as_bytes(), &options));
        if let Some(unit) = outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{source}")).output {
            let verdict = cranecl_ir::verifier::verify(&unit.module);
            verdict.unwrap_or_else(|error| panic!("seed {seed}: {error}\n{source}"));
            accepted += 1;
        }
    }
    assert!(accepted > ROUNDS / 10, "only {accepted} programs reached lowering");
}
