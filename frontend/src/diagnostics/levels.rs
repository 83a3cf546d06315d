//! The kinds of warnings, by clang's names, and what options and pragmas make of each.

macro_rules! warnings {
    ($($kind:ident $($name:literal)+,)+) => {
        /// A kind of warning.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Warning {
            $($kind,)+
        }

        /// Each kind's own name, and then those of the groups that it is in.
        const NAMES: &[&[&str]] = &[$(&[$($name),+],)+];
    };
}

warnings! {
    ArrayBounds "array-bounds",
    Captures "captured-pointer",
    Directive "#warnings" "cpp",
    DroppedQualifier "incompatible-pointer-types-discards-qualifiers" "incompatible-pointer-types",
    Encoding "invalid-source-encoding",
    Escape "unknown-escape-sequence",
    ExcessInitializers "excess-initializers",
    ExtraTokens "extra-tokens" "endif-labels",
    Format "format",
    ImplicitInt "implicit-int" "implicit",
    IntConversion "int-conversion" "conversion",
    LeftOut "left-out-function",
    MacroRedefined "macro-redefined",
    Multichar "multichar",
    PointerMix "pointer-type-mismatch" "compare-distinct-pointer-types" "pointer-integer-compare" "conditional-type-mismatch",
    PointerSign "pointer-sign",
    PointerTypes "incompatible-pointer-types",
    Pragma "ignored-pragmas" "pragmas" "unknown-pragmas",
    ReturnType "return-type",
    // Those of `-Wall`.
    Assignment "parentheses" "all",
    Barrier "divergent-barrier" "all",
    Uninitialized "uninitialized" "sometimes-uninitialized" "all",
}

/// What becomes of a warning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    /// It is a warning, or an error under `-Werror`.
    #[default]
    Usual,
    Ignored,
    Warning,
    Error,
}

/// The level of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Levels([Level; NAMES.len()]);

impl Levels {
    pub(crate) fn of(self, kind: Warning) -> Level {
        self.0[kind as usize]
    }

    /// Sets the kinds with this name, of which there may be none.
    pub(crate) fn set(&mut self, name: &str, level: Level) {
        let kinds = self.0.iter_mut().zip(NAMES);
        kinds
            .filter(|it| name == "everything" || it.1.contains(&name))
            .for_each(|it| *it.0 = level);
    }

    /// Each kind's name and level. Setting them from last to first gives these levels.
    pub(crate) fn list(self) -> impl DoubleEndedIterator<Item = (&'static str, Level)> {
        NAMES.iter().map(|it| it[0]).zip(self.0)
    }

    pub(crate) fn is_known(option: &str) -> bool {
        option.strip_prefix("-W").is_some_and(|name| NAMES.iter().any(|it| it.contains(&name)))
    }
}
