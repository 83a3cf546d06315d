//! What a sanitized launch has found.

use std::fmt;

use cranecl_runtime as runtime;

/// A race or a use of an uninitialized value. Its text shows both source lines and a likely cure.
/// See [`Settings::sanitize`](crate::Settings::sanitize).
#[derive(Clone, Debug)]
pub struct Finding(pub(crate) runtime::Finding);

impl Finding {
    /// Whether it is a race, and not an uninitialized value.
    pub fn is_race(&self) -> bool {
        self.0.kind == runtime::FindingKind::Race
    }

    /// The file and line of the later access and of the earlier one; or those of the use of a value
    /// and of its origin. An unknown line is 0.
    pub fn lines(&self) -> [(&str, u32); 2] {
        self.0.places.each_ref().map(|it| (it.file.as_str(), it.line))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
