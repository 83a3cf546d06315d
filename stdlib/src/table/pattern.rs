//! Types with variables, from which an entry's overloads are derived.
//!
//! An entry ranges over element types `T` and component counts `n`. A pointer or an image also
//! ranges, on its own, over address spaces or access qualifiers.

use std::fmt;

use cranecl_ir::{Element, ImageAccess, ImageShape, Space};
use smallvec::{SmallVec, smallvec};

use crate::types::{access_name, shape_name, space_name};
use crate::{ElementFacts, Pointee, Pointer, Ty};

/// A set of element types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Types(pub &'static [Element]);

#[allow(missing_docs, reason = "the names are the definitions")]
impl Types {
    pub const ALL: Self = {
        use Element::*;
        Self(&[Char, Uchar, Short, Ushort, Int, Uint, Long, Ulong, Half, Float, Double])
    };
    pub const INTEGERS: Self = Self(Self::ALL.0.split_at(8).0);
    pub const FLOATS: Self = Self(Self::ALL.0.split_at(8).1);
    pub const FLOAT: Self = Self(&[Element::Float]);
    pub const FLOAT_AND_DOUBLE: Self = Self(&[Element::Float, Element::Double]);
    pub const INT_AND_UINT: Self = Self(&[Element::Int, Element::Uint]);
}

/// How an element type follows from `T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElementRule {
    /// `T` itself.
    Same,
    /// The signed integer of `T`'s size.
    Signed,
    /// The unsigned integer of `T`'s size.
    Unsigned,
    /// The integer of twice `T`'s size.
    Wider,
    /// The result of a test: `int` for a scalar, else as `Signed`.
    Truth,
    /// One type, whatever `T` is.
    Fixed(Element),
}

/// A parameter's or a result's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// A scalar or a vector, with `n` components unless a count is given.
    Number(ElementRule, Option<u8>),
    /// A pointer into any of `spaces`.
    Pointer {
        /// What it points to.
        target: Target,
        /// Where it may point.
        spaces: &'static [Space],
        /// Whether the target is `const`.
        is_const: bool,
        /// Whether the target is `volatile`.
        is_volatile: bool,
    },
    /// An image with any of these qualifiers.
    Image(ImageShape, &'static [ImageAccess]),
    /// A pipe with any of these qualifiers, and any packets.
    Pipe(&'static [ImageAccess]),
    /// One type.
    Exactly(Ty),
}

/// What a [`Pattern::Pointer`] points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// As [`Pattern::Number`].
    Number(ElementRule, Option<u8>),
    /// The atomic type that holds a `T`.
    Atomic,
    /// Whatever the argument points to.
    Any,
    /// One type.
    Exactly(Pointee),
}

/// The address spaces that a kernel can write.
pub const WRITABLE: &[Space] = &[Space::Global, Space::Local, Space::Private, Space::Generic];

/// Every address space.
pub const READABLE: &[Space] =
    &[Space::Global, Space::Local, Space::Private, Space::Constant, Space::Generic];

impl Pattern {
    /// `Tn`, the specification's `gentype`.
    pub const T: Self = Self::Number(ElementRule::Same, None);
    /// One `T`, the specification's `sgentype`.
    pub const SCALAR: Self = Self::Number(ElementRule::Same, Some(1));
    /// Signed integers in the shape of `Tn`.
    pub const SIGNED: Self = Self::Number(ElementRule::Signed, None);
    /// Unsigned integers in the shape of `Tn`.
    pub const UNSIGNED: Self = Self::Number(ElementRule::Unsigned, None);
    /// The result of a test on `Tn`.
    pub const TRUTH: Self = Self::Number(ElementRule::Truth, None);
    /// `intn`.
    pub const INT_N: Self = Self::vector(Element::Int);
    /// `int`.
    pub const INT: Self = Self::fixed(Element::Int, 1);
    /// `uint`.
    pub const UINT: Self = Self::fixed(Element::Uint, 1);
    /// `size_t`.
    pub const SIZE: Self = Self::fixed(Element::Ulong, 1);
    /// `void`.
    pub const VOID: Self = Self::Exactly(Ty::Void);

    /// `n` components of `element`.
    pub const fn vector(element: Element) -> Self {
        Self::Number(ElementRule::Fixed(element), None)
    }

    /// One scalar or vector type.
    pub const fn fixed(element: Element, components: u8) -> Self {
        Self::Number(ElementRule::Fixed(element), Some(components))
    }

    /// A pointer through which a builtin writes this number.
    pub const fn out(self) -> Self {
        self.pointer(WRITABLE, false)
    }

    /// A pointer to this number.
    pub const fn pointer(self, spaces: &'static [Space], is_const: bool) -> Self {
        let Self::Number(rule, components) = self else { panic!("not a number") };
        let target = Target::Number(rule, components);
        Self::Pointer { target, spaces, is_const, is_volatile: false }
    }

    /// The types that it stands for, given `T` and `n`.
    pub(crate) fn instances(self, element: Element, n: u8) -> SmallVec<[Ty; 5]> {
        match self {
            Self::Pointer { target, spaces, is_const, is_volatile } => {
                let pointee = target.instance(element, n, Ty::Void);
                let pointer = |&space| Pointer { space, pointee, is_const, is_volatile };
                spaces.iter().map(pointer).map(Ty::Pointer).collect()
            }
            Self::Image(shape, accesses) => {
                accesses.iter().map(|&access| Ty::Image(shape, access)).collect()
            }
            Self::Pipe(accesses) => accesses.iter().map(|&access| Ty::Pipe(access, 1)).collect(),
            _ => smallvec![self.instance(element, n, Ty::Void)],
        }
    }

    /// The one of [`Self::instances`] that is nearest to `argument`.
    pub(crate) fn instance(self, element: Element, n: u8, argument: Ty) -> Ty {
        match self {
            Self::Number(rule, count) => Ty::Number(rule.apply(element, n), count.unwrap_or(n)),
            Self::Pointer { target, spaces, is_const, is_volatile } => {
                let space = match argument {
                    Ty::Pointer(given) if spaces.contains(&given.space) => given.space,
                    _ => spaces[0],
                };
                let pointee = target.instance(element, n, argument);
                Ty::Pointer(Pointer { space, pointee, is_const, is_volatile })
            }
            Self::Image(shape, accesses) => match argument {
                Ty::Image(_, access) if accesses.contains(&access) => Ty::Image(shape, access),
                _ => Ty::Image(shape, accesses[0]),
            },
            Self::Pipe(accesses) => match argument {
                Ty::Pipe(access, _) if accesses.contains(&access) => argument,
                _ => Ty::Pipe(accesses[0], 1),
            },
            Self::Exactly(ty) => ty,
        }
    }

    /// Its text, in which `T` and `n` are filled in where they are given.
    pub(crate) fn display(self, element: Option<Element>, n: Option<u8>) -> impl fmt::Display {
        fmt::from_fn(move |f| match self {
            Self::Number(rule, count) => {
                match (rule, element) {
                    (ElementRule::Fixed(fixed), _) => f.write_str(fixed.name()),
                    (ElementRule::Truth, _) => f.write_str("B"),
                    (_, Some(element)) => f.write_str(rule.apply(element, 1).name()),
                    (ElementRule::Same, None) => f.write_str("T"),
                    (ElementRule::Signed, None) => f.write_str("S"),
                    (ElementRule::Unsigned, None) => f.write_str("U"),
                    (ElementRule::Wider, None) => f.write_str("W"),
                }?;
                match count.or(n) {
                    Some(1) => Ok(()),
                    Some(count) => write!(f, "{count}"),
                    None => f.write_str("n"),
                }
            }
            Self::Pointer { target, spaces, is_const, is_volatile } => {
                f.write_str(if is_const { "const " } else { "" })?;
                f.write_str(if is_volatile { "volatile " } else { "" })?;
                let named = spaces.iter().filter(|&&space| space != Space::Generic);
                if spaces != WRITABLE && spaces != READABLE {
                    write!(f, "{} ", named.map(|&s| space_name(s)).collect::<Vec<_>>().join("/"))?;
                }
                match (target, element) {
                    (Target::Number(rule, count), _) => {
                        write!(f, "{} *", Self::Number(rule, count).display(element, n))
                    }
                    (Target::Atomic, None) => f.write_str("atomic_T *"),
                    (Target::Atomic, Some(element)) => write!(f, "{} *", Pointee::Atomic(element)),
                    (Target::Any, _) => f.write_str("P *"),
                    (Target::Exactly(pointee), _) => write!(f, "{pointee} *"),
                }
            }
            Self::Image(shape, accesses) => {
                if let [access] = accesses {
                    write!(f, "{} ", access_name(*access))?;
                }
                f.write_str(shape_name(shape))
            }
            Self::Pipe(&[access]) => write!(f, "{}", Ty::Pipe(access, 1)),
            Self::Pipe(_) => f.write_str("pipe P"),
            Self::Exactly(ty) => write!(f, "{ty}"),
        })
    }
}

impl ElementRule {
    fn apply(self, element: Element, n: u8) -> Element {
        match self {
            Self::Same => element,
            Self::Truth if n == 1 => Element::Int,
            Self::Signed | Self::Truth => element.to_signed(),
            Self::Unsigned => element.to_unsigned(),
            Self::Wider => element.to_wider(),
            Self::Fixed(fixed) => fixed,
        }
    }
}

impl Target {
    fn instance(self, element: Element, n: u8, argument: Ty) -> Pointee {
        match self {
            Self::Number(rule, count) => {
                Pointee::Number(rule.apply(element, n), count.unwrap_or(n))
            }
            Self::Atomic => Pointee::Atomic(element),
            Self::Any => match argument {
                Ty::Pointer(given) => given.pointee,
                _ => Pointee::Void,
            },
            Self::Exactly(pointee) => pointee,
        }
    }
}
