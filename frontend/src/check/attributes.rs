//! Reads attributes. One that changes meaning under clang is honoured or refused, and the others are
//! ignored.

use cranecl_ir::{Inlining, SUB_GROUP_SIZES, Space};

use super::Checker;
use crate::ast::{Attribute, Operand};
use crate::source::Span;
use crate::types::Qualified;

/// What `aligned` without an argument gives: the size of the largest vector.
const LARGEST_NATURAL_ALIGN: u32 = 128;
const MAX_ALIGN: i128 = 1 << 16;

/// Those that stand for an address space qualifier.
const SPACES: [(&str, Space); 7] = [
    ("opencl_constant", Space::Constant),
    ("opencl_generic", Space::Generic),
    ("opencl_global", Space::Global),
    ("opencl_global_device", Space::Global),
    ("opencl_global_host", Space::Global),
    ("opencl_local", Space::Local),
    ("opencl_private", Space::Private),
];
/// Those that change what a program means, and are implemented.
const HONOURED: &[&str] = &[
    "aligned",
    "ext_vector_type",
    "intel_reqd_sub_group_size",
    "overloadable",
    "packed",
    "reqd_work_group_size",
    "vector_size",
    "weak",
];
/// Those that are acted on or accepted, and change no result.
const HINTS: &[&str] = &[
    "always_inline",
    "const",
    "convergent",
    "deprecated",
    "endian",
    "fallthrough",
    "maybe_unused",
    "nodiscard",
    "noinline",
    "noreturn",
    "opencl_unroll_hint",
    "pure",
    "unused",
    "vec_type_hint",
    "work_group_size_hint",
];
/// Those that change what a program means, and are not implemented.
const REFUSED: &[&str] = &[
    "address_space",
    "alias",
    "cleanup",
    "constructor",
    "destructor",
    "enable_if",
    "ifunc",
    "matrix_type",
    "mode",
    "naked",
    "neon_polyvector_type",
    "neon_vector_type",
    "pass_object_size",
    "transparent_union",
    "weakref",
];

/// `__has_attribute`.
pub fn is_honoured(name: &str) -> bool {
    let name = name.trim_matches('_');
    HINTS.contains(&name) || changes_meaning(name) && !REFUSED.contains(&name)
}

pub fn changes_meaning(name: &str) -> bool {
    let name = name.trim_matches('_');
    HONOURED.contains(&name) || REFUSED.contains(&name) || SPACES.iter().any(|it| it.0 == name)
}

#[derive(Clone, Default)]
pub(super) struct Attributes {
    pub is_weak: bool,
    pub align: Option<u32>,
    pub is_packed: bool,
    pub is_overloadable: bool,
    pub inlining: Option<Inlining>,
    pub vector: Option<(VectorLength, Span)>,
    pub required_local_size: Option<[u64; 3]>,
    pub required_sub_group_size: Option<u8>,
    /// The attributes of a kernel, as the API reports them.
    pub reported: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) enum VectorLength {
    Components(i128),
    Bytes(i128),
}

impl Checker<'_, '_> {
    pub(super) fn attributes(&mut self, list: &[Attribute], into: &mut Attributes) {
        list.iter().for_each(|attribute| self.attribute(attribute, into));
    }

    pub(super) fn attribute(&mut self, attribute: &Attribute, into: &mut Attributes) {
        let span = attribute.name.span;
        let name = self.context.symbols[attribute.name.symbol].trim_matches('_').to_owned();
        match (name.as_str(), &attribute.arguments[..]) {
            ("weak", _) => into.is_weak = !self.context.options.is_from_binary_1,
            ("packed", _) => into.is_packed = true,
            ("overloadable", _) => into.is_overloadable = true,
            ("noinline", _) => into.inlining = Some(Inlining::Never),
            ("always_inline", _) => into.inlining = Some(Inlining::Always),
            ("aligned", []) => into.align = into.align.max(Some(LARGEST_NATURAL_ALIGN)),
            ("Alignas", &[Operand::Type(ty)]) => {
                let declared = self.type_name(ty);
                into.align = into.align.max(Some(self.align_of(declared)));
            }
            ("aligned" | "Alignas", _) => match self.attribute_integers(&name, attribute) {
                Some([0]) if name == "Alignas" => {}
                Some([align @ 1..=MAX_ALIGN]) if align.count_ones() == 1 => {
                    into.align = into.align.max(Some(align as u32));
                }
                Some([align]) => {
                    self.error(span, format!("cannot align to {align} bytes"))
                        .note(format!("an alignment is a power of two, and at most {MAX_ALIGN}"));
                }
                None => {}
            },
            ("ext_vector_type" | "vector_size", _) => {
                let unit = if name == "vector_size" {
                    VectorLength::Bytes
                } else {
                    VectorLength::Components
                };
                let length = self.attribute_integers(&name, attribute);
                into.vector = length.map(|[length]| (unit(length), span));
            }
            ("reqd_work_group_size" | "work_group_size_hint", _) => {
                let Some(sizes @ [x, y, z]) = self.attribute_integers(&name, attribute) else {
                    return;
                };
                if sizes.iter().any(|size| !(1..=u32::MAX.into()).contains(size)) {
                    self.error(
                        span,
                        format!("each size in `{name}` must be positive and fit a `uint`"),
                    );
                } else if name == "reqd_work_group_size" {
                    into.required_local_size = Some(sizes.map(|size| size as u64));
                }
                into.reported.push(format!("{name}({x},{y},{z})"));
            }
            ("intel_reqd_sub_group_size", _) => {
                let Some([size]) = self.attribute_integers(&name, attribute) else { return };
                into.required_sub_group_size =
                    SUB_GROUP_SIZES.into_iter().find(|&known| size == known.into());
                if into.required_sub_group_size.is_none() {
                    let [a, b, c, d] = SUB_GROUP_SIZES;
                    self.error(
                        span,
                        format!("a sub-group has {a}, {b}, {c} or {d} work-items, not {size}"),
                    );
                }
                into.reported.push(format!("{name}({size})"));
            }
            (name, _) if REFUSED.contains(&name) && !self.context.options.is_from_binary_1 => {
                _ = self.error(span, format!("the attribute `{name}` is not supported"))
            }
            ("vec_type_hint", &[Operand::Type(hint)]) => {
                let hint = self.type_name(hint).ty.id;
                let hint = self.program.types.describe(hint.into(), &self.context.symbols);
                into.reported.push(format!("{name}({hint})"));
            }
            _ => {}
        }
    }

    /// Applies an attribute that stands for an address space qualifier.
    pub(super) fn place_by_attribute(&mut self, ty: &mut Qualified, attribute: &Attribute) {
        let name = self.context.symbols[attribute.name.symbol].trim_matches('_');
        if let Some(&(_, space)) =
            SPACES.iter().find(|it| it.0 == name && !self.context.options.is_from_binary_1)
        {
            self.place_in(ty, space, attribute.name.span);
        }
    }

    fn attribute_integers<const N: usize>(
        &mut self,
        name: &str,
        attribute: &Attribute,
    ) -> Option<[i128; N]> {
        let expressions = attribute.arguments.iter().map(|argument| match *argument {
            Operand::Expr(expression) => Some(expression),
            Operand::Type(_) => None,
        });
        let Some(expressions) = expressions.collect::<Option<Vec<_>>>().filter(|it| it.len() == N)
        else {
            let plural = if N == 1 { "" } else { "s" };
            self.error(attribute.name.span, format!("`{name}` takes {N} integer{plural}"));
            return None;
        };
        let read = |expression| self.integer_constant(expression, "an attribute's argument");
        expressions.into_iter().map(read).collect::<Option<Vec<_>>>()?.try_into().ok()
    }
}
