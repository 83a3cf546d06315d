//! Interned spellings.

use std::rc::Rc;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

/// A spelling. Symbols are dense, so a `SecondaryMap` can stand in for a hash table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);
entity_impl!(Symbol, "symbol");

/// The spellings of one build.
pub struct Symbols {
    spellings: PrimaryMap<Symbol, Rc<str>>,
    by_spelling: FxHashMap<Rc<str>, Symbol>,
}

impl Symbol {
    /// The empty spelling.
    pub const EMPTY: Self = Self(0);
}

impl Symbols {
    pub fn new() -> Self {
        const TYPICAL_COUNT: usize = 200;
        let mut symbols = Self {
            spellings: PrimaryMap::with_capacity(TYPICAL_COUNT),
            by_spelling: FxHashMap::with_capacity_and_hasher(TYPICAL_COUNT, Default::default()),
        };
        symbols.intern("");
        symbols
    }

    pub fn intern(&mut self, spelling: &str) -> Symbol {
        self.find(spelling).unwrap_or_else(|| {
            let spelling: Rc<str> = spelling.into();
            let symbol = self.spellings.push(spelling.clone());
            self.by_spelling.insert(spelling, symbol);
            symbol
        })
    }

    /// The symbol for `spelling`, if the build has met it.
    pub fn find(&self, spelling: &str) -> Option<Symbol> {
        self.by_spelling.get(spelling).copied()
    }
}

impl std::ops::Index<Symbol> for Symbols {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        &self.spellings[symbol]
    }
}
