//! Types, with OpenCL C's layout in memory.

use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;

use cranecl_ir::verifier::MAX_OBJECT_SIZE;
use cranecl_ir::{self as ir, Cell, Element, ImageAccess, ImageShape, Space, aggregate};
use cranecl_stdlib::{ElementFacts, Ty};
use rspirv::spirv::{AccessQualifier, Dim, Op, StorageClass};

use super::{MAX_DEPTH, Unit};
use crate::binary::{Id, Instruction};
use crate::decorations::Marks;
use crate::error::{Result, refuse, require};

pub(super) struct Type {
    pub kind: Kind,
    pub size: u64,
    pub align: u32,
    /// How many IR values carry it.
    pub words: u64,
    pub holds_pointer: bool,
    depth: u32,
    leaves: OnceCell<Rc<[Leaf]>>,
}

pub(super) enum Kind {
    /// `void`, or a type that only a pointer can refer to.
    Void,
    /// A scalar or a vector of truth values.
    Bool(u8),
    /// A scalar or a vector. An integer's element is the unsigned one.
    Number(Element, u8),
    Pointer(Space, Id),
    Array(Rc<Type>, u64),
    /// The offset and type of each member.
    Struct {
        members: Vec<(u64, Rc<Type>)>,
        is_union: bool,
    },
    Image(ImageShape, ImageAccess),
    /// The words of an image, and then a sampler's.
    SampledImage(ImageShape, ImageAccess),
    Sampler,
    Pipe(ImageAccess),
    Queue,
    /// An event of either kind, or a reservation.
    Handle(Ty),
}

/// One word of a value, and where it lies in memory.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub offset: u64,
    pub cell: Cell,
    /// The cell's own type, or `Bool`.
    pub ty: ir::Type,
}

impl Type {
    fn new(kind: Kind) -> Self {
        let (mut size, mut align, mut words, mut holds_pointer, mut depth) = (8, 8, 1, false, 0);
        match &kind {
            Kind::Void => (size, align, words) = (0, 1, 0),
            &Kind::Bool(count) | &Kind::Number(_, count) => {
                let bytes =
                    if let Kind::Number(element, _) = kind { element.cell().bytes() } else { 1 };
                align = bytes * u32::from(count).next_power_of_two();
                (size, words) = (align.into(), count.into());
            }
            Kind::Array(item, length) => {
                (size, words) =
                    (item.size.saturating_mul(*length), item.words.saturating_mul(*length));
                (align, holds_pointer, depth) = (item.align, item.holds_pointer, item.depth + 1);
            }
            Kind::Struct { members, .. } => {
                let types = || members.iter().map(|(_, ty)| ty);
                size = members.last().map_or(0, |(offset, ty)| offset + ty.size);
                align = types().map(|it| it.align).max().unwrap_or(1);
                words = types().map(|it| it.words).sum();
                holds_pointer = types().any(|it| it.holds_pointer);
                depth = types().map(|it| it.depth + 1).max().unwrap_or(0);
            }
            Kind::Image(..) | Kind::SampledImage(..) => {
                words = ImageShape::WORDS.len() as u64
                    + u64::from(matches!(kind, Kind::SampledImage(..)));
                (size, holds_pointer) = (8 * words, true);
            }
            Kind::Pointer(..) | Kind::Pipe(_) => holds_pointer = true,
            Kind::Sampler | Kind::Queue | Kind::Handle(_) => {}
        }
        Self { kind, size, align, words, holds_pointer, depth, leaves: OnceCell::new() }
    }

    /// The element and the component count of a scalar or a vector.
    pub fn number(&self) -> Result<(Element, u8)> {
        let Kind::Number(element, count) = self.kind else {
            refuse!("it needs a number, not {self}")
        };
        Ok((element, count))
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self.kind, Kind::Array(..) | Kind::Struct { .. })
    }

    /// The offset and the type of a part of a composite. Only a struct's index is checked.
    pub fn part(&self, index: u64) -> Result<(u64, Rc<Self>)> {
        let item = match &self.kind {
            Kind::Struct { members, .. } if let Some(member) = members.get(index as usize) => {
                return Ok(member.clone());
            }
            Kind::Array(item, _) => item.clone(),
            Kind::Bool(_) => Self::new(Kind::Bool(1)).into(),
            &Kind::Number(element, _) => Self::new(Kind::Number(element, 1)).into(),
            _ => refuse!("{self} has no part {index}"),
        };
        Ok((item.size.wrapping_mul(index), item))
    }

    /// Adds the leaves that start before `end`, for a value at `start`.
    pub fn add_leaves(&self, start: u64, end: u64, leaves: &mut Vec<Leaf>) {
        let mut add = |types: &mut dyn Iterator<Item = (Cell, ir::Type)>, step: u32| {
            let offsets = (start..end).step_by(step as usize);
            leaves.extend(offsets.zip(types).map(|(offset, (cell, ty))| Leaf { offset, cell, ty }));
        };
        let repeat = |cell, ty| std::iter::repeat_n((cell, ty), self.words as usize);
        match &self.kind {
            _ if self.words == 0 => {}
            Kind::Array(item, _) => (start..end.min(start + self.size))
                .step_by(item.size as usize)
                .for_each(|offset| item.add_leaves(offset, end, leaves)),
            Kind::Struct { members, .. } => members
                .iter()
                .take_while(|(offset, _)| start + offset < end)
                .for_each(|(offset, ty)| ty.add_leaves(start + offset, end, leaves)),
            Kind::Bool(_) => add(&mut repeat(Cell::U8, ir::Type::Bool), 1),
            Kind::Number(element, _) => {
                add(&mut repeat(element.cell(), element.cell().ty()), element.cell().bytes())
            }
            Kind::Image(..) | Kind::SampledImage(..) => {
                let types =
                    ImageShape::WORDS.into_iter().chain([ir::Type::I32]).take(self.words as usize);
                add(&mut types.map(|ty| (Cell::of(ty), ty)), 8);
            }
            Kind::Pointer(..) | Kind::Pipe(_) => add(&mut repeat(Cell::Ptr, ir::Type::Ptr), 8),
            Kind::Sampler => add(&mut repeat(Cell::I32, ir::Type::I32), 8),
            Kind::Void | Kind::Queue | Kind::Handle(_) => {
                add(&mut repeat(Cell::I64, ir::Type::I64), 8)
            }
        }
    }

    /// The cells in which a small aggregate crosses a call between units.
    pub fn cells(&self) -> Vec<(u64, Cell)> {
        let mut fields = Vec::new();
        self.add_fields(0, &mut fields);
        aggregate::join_narrow(&fields)
    }

    fn add_fields(&self, start: u64, fields: &mut Vec<(u64, Cell)>) {
        match &self.kind {
            _ if self.words == 0 => {}
            Kind::Struct { is_union: true, .. } => {
                aggregate::add_union(start, self.size, self.holds_pointer, fields)
            }
            Kind::Struct { members, .. } => {
                members.iter().for_each(|(offset, ty)| ty.add_fields(start + offset, fields))
            }
            Kind::Array(item, length) => {
                (0..*length).for_each(|index| item.add_fields(start + index * item.size, fields))
            }
            _ => {
                let mut leaves = Vec::new();
                self.add_leaves(start, u64::MAX, &mut leaves);
                fields.extend(leaves.iter().map(|leaf| (leaf.offset, leaf.cell)));
            }
        }
    }
}

impl Unit<'_> {
    pub(super) fn ty(&mut self, id: Id) -> Result<Rc<Type>> {
        if let Some(known) = self.types.get(&id) {
            return Ok(known.clone());
        }
        let it = self.declarations.get(id)?;
        require!(it.place.name.starts_with("Type"), "%{id} is not a type");
        self.depth += 1;
        let ty = Self::nested(self.depth, &it, || {
            let mut ty = Type::new(self.kind(&it)?);
            if self.is_packed(id) && ty.is_aggregate() {
                ty.align = 1;
            }
            require!(ty.size <= MAX_OBJECT_SIZE, "it takes more than {MAX_OBJECT_SIZE} bytes");
            require!(ty.depth <= MAX_DEPTH, "it has more than {MAX_DEPTH} levels");
            ty.size = ty.size.next_multiple_of(ty.align.into());
            Ok(Rc::new(ty))
        })?;
        self.depth -= 1;
        self.types.insert(id, ty.clone());
        Ok(ty)
    }

    /// Where a pointer type points, and to what.
    pub(super) fn pointee(&mut self, ty: &Type) -> Result<(Space, Rc<Type>)> {
        let Kind::Pointer(space, pointee) = ty.kind else {
            refuse!("it needs a pointer, not {ty}")
        };
        Ok((space, self.ty(pointee)?))
    }

    /// The words of a value.
    pub(super) fn leaves(&mut self, ty: &Type) -> Result<Rc<[Leaf]>> {
        self.spend(ty.words.saturating_mul(1 + u64::from(ty.depth) / 8))?;
        let list = || {
            let mut leaves = Vec::new();
            ty.add_leaves(0, u64::MAX, &mut leaves);
            leaves.into()
        };
        Ok(ty.leaves.get_or_init(list).clone())
    }

    fn is_packed(&self, id: Id) -> bool {
        self.declarations.decorations(id).marks.contains(Marks::PACKED)
    }

    fn kind(&mut self, it: &Instruction<'_>) -> Result<Kind> {
        Ok(match it.op {
            Op::TypeVoid | Op::TypeOpaque | Op::TypeFunction => Kind::Void,
            Op::TypeBool => Kind::Bool(1),
            Op::TypeInt | Op::TypeFloat => Kind::Number(element(it)?, 1),
            Op::TypeVector => match (&self.ty(it.word(0)?)?.kind, it.word(1)?) {
                (Kind::Bool(1), count @ 1..=64) => Kind::Bool(count as u8),
                (&Kind::Number(element, 1), count @ 1..=64) => Kind::Number(element, count as u8),
                _ => refuse!("a vector has 1 to 64 numbers or truth values"),
            },
            Op::TypePointer => {
                Kind::Pointer(space(it.choice(0, StorageClass::from_u32)?)?, it.word(1)?)
            }
            Op::TypeArray => Kind::Array(self.ty(it.word(0)?)?, self.integer(it.word(1)?)?),
            Op::TypeStruct => {
                let (mut members, mut end, is_packed) = (Vec::new(), 0u64, self.is_packed(it.id));
                for &member in it.operands {
                    let ty = self.ty(member)?;
                    let offset = end.next_multiple_of(if is_packed { 1 } else { ty.align.into() });
                    end = offset + ty.size;
                    members.push((offset, ty));
                }
                // Clang gives a union the type of one member, and says so only in its name.
                let is_union =
                    self.declarations.name(it.id).is_some_and(|name| name.starts_with("union."));
                Kind::Struct { members, is_union }
            }
            Op::TypeImage => Kind::Image(
                shape(it)?,
                if it.operands.len() > 7 { access(it, 7)? } else { ImageAccess::ReadOnly },
            ),
            Op::TypeSampledImage => match self.ty(it.word(0)?)?.kind {
                Kind::Image(shape, access) => Kind::SampledImage(shape, access),
                _ => refuse!("it needs an image"),
            },
            Op::TypeSampler => Kind::Sampler,
            Op::TypePipe => Kind::Pipe(access(it, 0)?),
            Op::TypeQueue => Kind::Queue,
            Op::TypeEvent | Op::TypeDeviceEvent => Kind::Handle(Ty::Event),
            Op::TypeReserveId => Kind::Handle(Ty::ReserveId),
            _ => refuse!("this type is not supported"),
        })
    }
}

pub(super) fn space(class: StorageClass) -> Result<Space> {
    Ok(match class {
        StorageClass::Function | StorageClass::Input => Space::Private,
        StorageClass::Workgroup => Space::Local,
        StorageClass::CrossWorkgroup
        | StorageClass::DeviceOnlyALTERA
        | StorageClass::HostOnlyALTERA => Space::Global,
        StorageClass::UniformConstant => Space::Constant,
        StorageClass::Generic => Space::Generic,
        _ => refuse!("the storage class {class:?} is not supported"),
    })
}

fn element(it: &Instruction<'_>) -> Result<Element> {
    Ok(match (it.op, it.operands) {
        (Op::TypeInt, [8, _]) => Element::Uchar,
        (Op::TypeInt, [16, _]) => Element::Ushort,
        (Op::TypeInt, [32, _]) => Element::Uint,
        (Op::TypeInt, [64, _]) => Element::Ulong,
        (Op::TypeFloat, [16]) => Element::Half,
        (Op::TypeFloat, [32]) => Element::Float,
        (Op::TypeFloat, [64]) => Element::Double,
        _ => refuse!("this type of {} bits is not one of OpenCL's", it.word(0)?),
    })
}

fn shape(it: &Instruction<'_>) -> Result<ImageShape> {
    let [_, _, depth, arrayed, samples] = it.words()?;
    Ok(match (it.choice(1, Dim::from_u32)?, depth == 1, arrayed == 1, samples) {
        (Dim::Dim1D, false, false, 0) => ImageShape::Image1d,
        (Dim::Dim1D, false, true, 0) => ImageShape::Image1dArray,
        (Dim::DimBuffer, false, false, 0) => ImageShape::Image1dBuffer,
        (Dim::Dim2D, false, false, 0) => ImageShape::Image2d,
        (Dim::Dim2D, false, true, 0) => ImageShape::Image2dArray,
        (Dim::Dim2D, true, false, 0) => ImageShape::Image2dDepth,
        (Dim::Dim2D, true, true, 0) => ImageShape::Image2dArrayDepth,
        (Dim::Dim3D, false, false, 0) => ImageShape::Image3d,
        _ => refuse!("this kind of image is not supported"),
    })
}

fn access(it: &Instruction<'_>, index: usize) -> Result<ImageAccess> {
    Ok(match it.choice(index, AccessQualifier::from_u32)? {
        AccessQualifier::ReadOnly => ImageAccess::ReadOnly,
        AccessQualifier::WriteOnly => ImageAccess::WriteOnly,
        AccessQualifier::ReadWrite => ImageAccess::ReadWrite,
    })
}

/// An integer's element with a sign, or any other as it is.
pub(super) fn signed(element: Element) -> Element {
    if element.is_floating() { element } else { element.to_signed() }
}

/// The name in OpenCL C, as near as it can be told.
impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::Void => Ty::Void.fmt(formatter),
            Kind::Bool(1) => Ty::Bool.fmt(formatter),
            Kind::Bool(count) => write!(formatter, "bool{count}"),
            Kind::Number(element, count) => Ty::Number(signed(element), count).fmt(formatter),
            Kind::Pointer(..) => formatter.write_str("pointer"),
            Kind::Array(..) => formatter.write_str("array"),
            Kind::Struct { .. } => formatter.write_str("struct"),
            Kind::Image(shape, access) | Kind::SampledImage(shape, access) => formatter.write_str(
                Ty::Image(shape, access).to_string().rsplit(' ').next().unwrap_or_default(),
            ),
            Kind::Sampler => Ty::Sampler.fmt(formatter),
            Kind::Pipe(_) => formatter.write_str("pipe"),
            Kind::Queue => formatter.write_str("queue_t"),
            Kind::Handle(ty) => ty.fmt(formatter),
        }
    }
}
