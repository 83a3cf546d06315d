//! The scalar and vector types of OpenCL C.

use std::fmt;

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub class: Class,
    pub bits: u32,
    /// 1 for a scalar.
    pub lanes: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Signed,
    Unsigned,
    Float,
}

impl Type {
    pub const INT: Self = Self { class: Class::Signed, bits: 32, lanes: 1 };
    pub const UINT: Self = Self { class: Class::Unsigned, bits: 32, lanes: 1 };

    pub fn with_class(self, class: Class) -> Self {
        Self { class, ..self }
    }

    pub fn with_lanes(self, lanes: usize) -> Self {
        Self { lanes, ..self }
    }

    pub fn is_float(self) -> bool {
        self.class == Class::Float
    }

    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// `template`, with this type for `$T`, its element for `$E`, the integer types of its shape
    /// for `$S` and `$U`, and for `$W` a scalar type in which its arithmetic cannot overflow.
    pub fn fill(self, template: &str) -> String {
        let wide = Self { bits: self.bits.max(32), ..Self::UINT };
        template
            .replace("$T", &self.to_string())
            .replace("$E", &self.with_lanes(1).to_string())
            .replace("$S", &self.with_class(Class::Signed).to_string())
            .replace("$U", &self.with_class(Class::Unsigned).to_string())
            .replace("$W", &wide.to_string())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.bits.ilog2() as usize - 3;
        let name = match self.class {
            Class::Signed => ["char", "short", "int", "long"][size],
            Class::Unsigned => ["uchar", "ushort", "uint", "ulong"][size],
            Class::Float => ["half", "float", "double"][size - 1],
        };
        formatter.write_str(name)?;
        if self.is_vector() { write!(formatter, "{}", self.lanes) } else { Ok(()) }
    }
}
