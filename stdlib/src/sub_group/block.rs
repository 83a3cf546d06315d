//! Intel's block reads and writes, in which neighbouring work-items take neighbouring elements.
//!
//! Invariant: whatever the coordinates, only pixels of an image are touched.

use cranecl_ir::Element::{self, Int, Long, Uint, Ushort};
use cranecl_ir::ImageAccess::{ReadOnly, ReadWrite, WriteOnly};
use cranecl_ir::ImageShape::Image2d;
use cranecl_ir::{Query, Space};

use super::own_lane;
use crate::Call;
use crate::image::Image;
use crate::table::{Builtin, Pattern, Types};
use crate::template::{Cond, Expr, Exprs, Ptr};

const T: Pattern = Pattern::T;
const VOID: Pattern = Pattern::VOID;
const COORDINATES: Pattern = Pattern::fixed(Int, 2);
const SOURCE: Pattern = Pattern::SCALAR.pointer(&[Space::Global], true);
const DESTINATION: Pattern = Pattern::SCALAR.pointer(&[Space::Global], false);
const READ_IMAGE: Pattern = Pattern::Image(Image2d, &[ReadOnly, ReadWrite]);
const WRITTEN_IMAGE: Pattern = Pattern::Image(Image2d, &[WriteOnly, ReadWrite]);
/// Clang's header declares the `_ui` writes for `read_only` images, and programs follow it.
const ANY_IMAGE: Pattern = Pattern::Image(Image2d, &[WriteOnly, ReadWrite, ReadOnly]);

macro_rules! table {
    ($($element:ident $written:ident [$($suffix:literal $count:literal)+];)+) => {&[$($(
        table!("read" $suffix $element $count, T, [SOURCE], read_buffer),
        table!("read" $suffix $element $count, T, [READ_IMAGE, COORDINATES], read_image),
        table!("write" $suffix $element $count, VOID, [DESTINATION, T], write_buffer),
        table!("write" $suffix $element $count, VOID, [$written, COORDINATES, T], write_image),
    )+)+]};
    ($verb:literal $suffix:literal $element:ident $count:literal, $result:ident, $params:tt, $body:ident) => {
        Builtin::whole(concat!("intel_sub_group_block_", $verb, $suffix), $result, &$params, $body)
            .over(Types(&[$element]), &[$count])
    };
}

pub(super) const TABLE: &[Builtin] = table! {
    Uint WRITTEN_IMAGE ["" 1 "2" 2 "4" 4 "8" 8];
    Uint ANY_IMAGE ["_ui" 1 "_ui2" 2 "_ui4" 4 "_ui8" 8];
    Ushort WRITTEN_IMAGE ["_us" 1 "_us2" 2 "_us4" 4 "_us8" 8];
};

fn read_buffer<'b>(call: &Call<'b>) -> Exprs<'b> {
    (0..call.result().1).map(|component| place(call, component).load()).collect()
}

fn write_buffer<'b>(call: &Call<'b>) -> Exprs<'b> {
    for (component, value) in call.vector(1).into_iter().enumerate() {
        place(call, component).store(value);
    }
    Exprs::new()
}

fn place<'b>(call: &Call<'b>, component: usize) -> Ptr<'b> {
    let b = call.emitter;
    call.pointer(0)
        .at(b.query(Query::MaxSubGroupSize) * component)
        .at(b.query(Query::SubGroupLocalId))
}

/// The bytes of each row of an image that one work-item reads or writes.
struct Column<'b> {
    image: Image<'b>,
    element: Element,
    /// The first byte, as an `int` that is negative if it overflows.
    start: Expr<'b>,
    /// The same as a `long`, which is seen to be linear in the lane.
    offset: Expr<'b>,
    top: Expr<'b>,
    row_bytes: Expr<'b>,
}

impl<'b> Column<'b> {
    fn new(call: &Call<'b>, element: Element) -> Self {
        let (b, image, corner) = (call.emitter, Image::of(call), call.vector(1));
        let size = element.cell().bytes();
        Self {
            image,
            element,
            start: corner[0] + own_lane(b).cast(Int) * size,
            offset: corner[0].cast(Long) + b.query(Query::SubGroupLocalId).cast(Long) * size,
            top: corner[1],
            row_bytes: image.size[0] * image.pixel_bytes(),
        }
    }

    fn crosses_an_edge(&self) -> Cond<'b> {
        self.start.lt(0) | self.start.gt(self.row_bytes - self.element.cell().bytes())
    }

    /// The position of each byte in its row, with its shift in the element.
    fn bytes(&self) -> impl Iterator<Item = (Expr<'b>, u32)> {
        (0..self.element.cell().bytes()).map(|byte| (self.start + byte, 8 * byte))
    }

    /// The nearest row to that of a component, and whether it is that very row.
    fn row(&self, component: usize) -> (Ptr<'b>, Cond<'b>) {
        let y = self.top + component;
        let nearest = y.clamp(0, self.image.size[1] - 1);
        (self.image.pixels.offset(nearest.cast(Long) * self.image.pitch[0]), nearest.eq(y))
    }

    fn within(&self, row: Ptr<'b>) -> Ptr<'b> {
        row.offset(self.offset).cast(self.element)
    }
}

fn read_image<'b>(call: &Call<'b>) -> Exprs<'b> {
    let (element, count) = call.result();
    let column = Column::new(call, element);
    let rows: Vec<Ptr<'b>> = (0..count).map(|component| column.row(component).0).collect();
    let bytewise = || {
        // A byte beyond an edge is the same byte of the pixel at the edge.
        let pixel = column.image.pixel_bytes();
        let clamp =
            |x: Expr<'b>| (x & -pixel).clamp(0, column.row_bytes - pixel) + (x & (pixel - 1));
        let bytes: Vec<_> = column.bytes().map(|(x, shift)| (clamp(x), shift)).collect();
        let assemble = |row: &Ptr<'b>| {
            let parts = bytes.iter().map(|&(x, shift)| row.at(x).load().cast(element) << shift);
            parts.reduce(|a, b| a | b).expect("an element has bytes")
        };
        rows.iter().map(assemble).collect()
    };
    let whole = || rows.iter().map(|&row| column.within(row).load()).collect();
    column.crosses_an_edge().branch_rarely(bytewise, whole)
}

fn write_image<'b>(call: &Call<'b>) -> Exprs<'b> {
    let values = call.vector(2);
    let column = Column::new(call, values[0].element());
    let each_row = |store: &dyn Fn(Ptr<'b>, Expr<'b>)| {
        for (component, &value) in values.iter().enumerate() {
            let (row, exists) = column.row(component);
            exists.then(|| store(row, value));
        }
    };
    let bytewise = || {
        for (x, shift) in column.bytes() {
            let store = |row: Ptr<'b>, value: Expr<'b>| {
                row.at(x).store((value >> shift).cast(row.element()))
            };
            x.bits().lt(column.row_bytes.bits()).then(|| each_row(&store));
        }
        Exprs::new()
    };
    let whole = || {
        each_row(&|row, value| column.within(row).store(value));
        Exprs::new()
    };
    column.crosses_an_edge().branch_rarely(bytewise, whole)
}
