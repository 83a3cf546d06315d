//! What the bytes of an argument mean, so that a host can check its own data against them.

use std::sync::Arc;

use crate::Element;

/// What some bytes hold. An array is described as so many of its innermost items.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Content {
    /// Scalars or vectors. Three components take the room of four.
    #[allow(missing_docs, reason = "the names say it")]
    Numbers { element: Element, components: u8, count: u64 },
    /// Structs of `size` bytes. The members of an anonymous struct count as its parent's.
    #[allow(missing_docs, reason = "the names say it")]
    Structs { fields: Arc<[Field]>, size: u64, count: u64 },
    /// A union, a pointer, or anything of which nothing is known.
    #[default]
    Opaque,
}

/// A member of a struct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Empty for an anonymous union.
    pub name: String,
    /// The type as a message would spell it.
    pub type_name: String,
    /// The bytes from the start of the struct.
    pub offset: u64,
    /// The bytes that it takes.
    pub size: u64,
    /// What it holds.
    pub content: Content,
}

/// Adjacent numbers of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldRun {
    /// The offset of the first, in bytes.
    pub offset: u64,
    /// Their type.
    pub element: Element,
    /// How many there are.
    pub count: u64,
}

impl Content {
    /// The numbers by rising offset, without those in unions. None if nothing is known, or if
    /// listing them would take long.
    pub fn runs(&self) -> Option<Vec<FieldRun>> {
        const MAX_PARTS: u64 = 1 << 14;
        let (mut runs, mut left, mut pending) = (Vec::new(), MAX_PARTS, vec![(self, 0)]);
        while let Some((content, start)) = pending.pop() {
            match *content {
                Self::Numbers { element, components: 3, count } => {
                    left = left.checked_sub(count)?;
                    let offsets =
                        (0..count).map(|it| start + it * 4 * u64::from(element.cell().bytes()));
                    offsets.for_each(|offset| {
                        FieldRun { offset, element, count: 3 }.append_to(&mut runs)
                    });
                }
                Self::Numbers { element, components, count } => {
                    let count = count * u64::from(components);
                    FieldRun { offset: start, element, count }.append_to(&mut runs);
                }
                Self::Structs { ref fields, size, count } => {
                    left = left.checked_sub(count.checked_mul(1 + fields.len() as u64)?)?;
                    for first in (0..count).rev().map(|it| start + it * size) {
                        pending
                            .extend(fields.iter().rev().map(|it| (&it.content, first + it.offset)));
                    }
                }
                Self::Opaque => {}
            }
        }
        (*self != Self::Opaque).then_some(runs)
    }
}

impl FieldRun {
    /// The offset just past the last number.
    pub fn end(&self) -> u64 {
        self.offset + self.count * u64::from(self.element.cell().bytes())
    }

    /// Adds this to a list, as part of the last run if it continues that.
    pub fn append_to(self, runs: &mut Vec<Self>) {
        match runs.last_mut() {
            Some(last) if (last.element, last.end()) == (self.element, self.offset) => {
                last.count += self.count;
            }
            _ => runs.push(self),
        }
    }
}
