//! Evaluates constant expressions and the initializers of static objects.

use cranecl_ir::{BinaryOp as Instruction, ConvertOp, Element, Type};
use cranecl_stdlib::ElementFacts;
use smallvec::{SmallVec, smallvec};

use crate::arithmetic::{Bits, Folder, Machine};
use crate::ast::BinaryOp;
use crate::program::{Data, InitializerId, NodeId, NodeKind, ObjectId, Program};
use crate::stack::with_stack;
use crate::types::{Kind, TypeId};
use crate::wide::WideMachine;

/// How many bytes of one program's static objects may be spelt out. Zeros at the end are free.
pub const MAX_DATA_BYTES: u64 = 256 << 20;

/// Why an initializer has no value.
pub enum DataError {
    NotConstant(NodeId),
    TooLarge,
}

type Words = SmallVec<[Bits; 4]>;

/// A number of bytes into an object, or from address zero.
type Address = (Option<ObjectId>, i64);

impl Program {
    /// The components of a constant scalar or vector, as registers hold them.
    pub fn evaluate(&self, id: NodeId) -> Option<Words> {
        let node = &self.nodes[id];
        let (cell, count) = self.types.cells(node.ty.id)?;
        match node.kind {
            NodeKind::Constant(bits) => {
                Some([bits, 0][..count.into()].iter().map(|&it| Bits(cell.ty(), it)).collect())
            }
            NodeKind::WideConstant(words) => {
                Some(words.iter().map(|&it| Bits(cell.ty(), it)).collect())
            }
            NodeKind::Zero => Some(smallvec![Bits(cell.ty(), 0); count.into()]),
            _ if cell.ty() == Type::Ptr => match self.pointer(id)? {
                (None, address) => Some(smallvec![Bits(Type::Ptr, address as u64)]),
                _ => None,
            },
            _ => with_stack(|| self.evaluate_operation(id)),
        }
    }

    /// The value of a constant of an integer type.
    pub fn integer(&self, id: NodeId) -> Option<i128> {
        let words = self.evaluate(id)?;
        let Bits(ty, bits) = words[0];
        if self.types.is_wide(self.ty(id)) {
            return Some(i128::from(words[1].1) << 64 | i128::from(bits));
        }
        let is_signed = self.element(self.ty(id)).is_signed_integer();
        Some(if is_signed { ty.signed(bits).into() } else { bits.into() })
    }

    /// The bytes of an initializer, if they are no more than `limit`.
    pub fn data(&self, initializer: InitializerId, limit: u64) -> Result<Data, DataError> {
        let mut data = Data::default();
        self.write_parts(initializer, 0, &mut data, limit)?;
        Ok(data)
    }

    /// The arithmetic type that stands for a scalar type, or for each component of a vector.
    pub fn element(&self, ty: TypeId) -> Element {
        match self.types.kind(ty) {
            Kind::Scalar(element) | Kind::Vector(element, _) | Kind::Atomic(element) => element,
            Kind::Bool => Element::Uchar,
            Kind::Wide { is_signed: true } => Element::Long,
            Kind::Sampler | Kind::AtomicFlag => Element::Uint,
            _ => Element::Ulong,
        }
    }

    fn evaluate_operation(&self, id: NodeId) -> Option<Words> {
        let node = &self.nodes[id];
        let (cell, count) = self.types.cells(node.ty.id)?;
        let element = self.element(node.ty.id);
        let truth = |word| {
            let op = if count == 1 { ConvertOp::ZeroExtend } else { ConvertOp::SignExtend };
            Folder.convert(op, word, cell.ty())
        };
        let each = |operand, apply: &dyn Fn(Element, Bits) -> Bits| {
            let from = self.element(self.ty(operand));
            Some(self.evaluate(operand)?.into_iter().map(|word| apply(from, word)).collect())
        };
        let pairs = |left, right, apply: &dyn Fn(Element, Bits, Bits) -> Bits| {
            let from = self.element(self.ty(left));
            let pairs = self.evaluate(left)?.into_iter().zip(self.evaluate(right)?);
            Some(pairs.map(|(a, b)| apply(from, a, b)).collect())
        };
        match node.kind {
            NodeKind::Convert(a) if node.ty.id == TypeId::BOOL => {
                Some(smallvec![Bits(Type::I32, self.truth(a)?.into())])
            }
            NodeKind::Not(a) if count == 1 => {
                Some(smallvec![Bits(Type::I32, (!self.truth(a)?).into())])
            }
            NodeKind::Convert(a) | NodeKind::Negate(a)
                if self.types.is_wide(node.ty.id) || self.types.is_wide(self.ty(a)) =>
            {
                Some(Folder.wide_operation(self, id, &self.evaluate(a)?, &[]))
            }
            NodeKind::Binary { left, right, .. } | NodeKind::Compare(_, left, right)
                if self.types.is_wide(self.ty(left)) =>
            {
                let words =
                    Folder.wide_operation(self, id, &self.evaluate(left)?, &self.evaluate(right)?);
                Some(if count == 1 { smallvec![truth(words[0])] } else { words })
            }
            NodeKind::Load(place) => self.evaluate(place),
            NodeKind::Temporary(_, initializer) => {
                self.evaluate(self.initializers[initializer].parts.last()?.1)
            }
            NodeKind::Object(_)
            | NodeKind::Deref(_)
            | NodeKind::Field(..)
            | NodeKind::Element(..) => {
                let (data, offset) = self.constant_bytes(id)?;
                let word = |lane: u8| {
                    let start = offset + u64::from(lane) * u64::from(cell.bytes());
                    let bits = Bits(cell.ty(), read(data, start, cell.bytes()));
                    if element.is_signed_integer() { Folder.narrow(element, bits) } else { bits }
                };
                Some((0..count).map(word).collect())
            }
            NodeKind::Swizzle(base, lanes) => {
                let words = self.evaluate(base)?;
                let word = |lane: u8| words.get(usize::from(lane)).copied();
                Some(lanes.iter().map(|lane| word(lane).unwrap_or(Bits(cell.ty(), 0))).collect())
            }
            NodeKind::Convert(a) => each(a, &|from, Bits(ty, bits)| {
                let ty = if ty == Type::Ptr { Type::I64 } else { ty };
                Folder.cast(from, element, Bits(ty, bits))
            }),
            NodeKind::Reinterpret(a) => {
                let from = self.element(self.ty(a));
                Some(Folder.reinterpret(from, &self.evaluate(a)?, element, count).into())
            }
            NodeKind::Splat(a) => Some(smallvec![self.evaluate(a)?[0]; count.into()]),
            NodeKind::Vector(parts) => {
                let parts: Option<Vec<_>> =
                    self.list(parts).iter().map(|&part| self.evaluate(part)).collect();
                Some(parts?.into_iter().flatten().collect())
            }
            NodeKind::Negate(a) => each(a, &|from, word| Folder.negate(from, word)),
            NodeKind::Complement(a) => each(a, &|from, word| Folder.complement(from, word)),
            NodeKind::Not(a) => each(a, &|from, word| {
                truth(Folder.relate(BinaryOp::Eq, from, word, Bits(word.0, 0)))
            }),
            NodeKind::Binary { op, left, right, .. } => {
                pairs(left, right, &|from, a, b| Folder.operate(op, from, a, b))
            }
            NodeKind::Compare(op, left, right) => {
                pairs(left, right, &|from, a, b| truth(Folder.relate(op, from, a, b)))
            }
            NodeKind::Logical(op, left, right) if count == 1 => {
                let first = self.truth(left)?;
                let is_settled = first == (op == BinaryOp::LogicalOr);
                let result = if is_settled { first } else { self.truth(right)? };
                Some(smallvec![Bits(Type::I32, result.into())])
            }
            NodeKind::Logical(op, left, right) => pairs(left, right, &|from, a, b| {
                let op = if op == BinaryOp::LogicalOr { Instruction::Or } else { Instruction::And };
                let (a, b) = (Folder.is_nonzero(from, a), Folder.is_nonzero(from, b));
                truth(Folder.binary(op, a, b))
            }),
            NodeKind::Conditional(condition, a, b) => {
                self.evaluate(if self.truth(condition)? { a } else { b })
            }
            NodeKind::Blend(condition, a, b) => {
                let masks = each(condition, &|from, word| Folder.has_top_bit(from, word))?;
                let choices = self.evaluate(a)?.into_iter().zip(self.evaluate(b)?);
                let masks = Words::into_iter(masks);
                Some(masks.zip(choices).map(|(mask, (a, b))| Folder.select(mask, a, b)).collect())
            }
            NodeKind::Distance(left, right, stride) => {
                let (left, right) = (self.pointer(left)?, self.pointer(right)?);
                let steps = left.1.wrapping_sub(right.1).checked_div(stride as i64)?;
                (left.0 == right.0).then(|| smallvec![Bits(Type::I64, steps as u64)])
            }
            _ => None,
        }
    }

    pub fn truth(&self, id: NodeId) -> Option<bool> {
        let element = self.element(self.ty(id));
        Some(self.evaluate(id)?.into_iter().any(|word| Folder.is_nonzero(element, word).1 != 0))
    }

    /// The value of a constant pointer.
    pub fn pointer(&self, id: NodeId) -> Option<Address> {
        with_stack(|| match self.nodes[id].kind {
            NodeKind::Constant(bits) => Some((None, bits as i64)),
            NodeKind::Zero => Some((None, 0)),
            NodeKind::Address(place) => self.address(place),
            NodeKind::Convert(a) if self.types.pointee(self.ty(a)).is_some() => self.pointer(a),
            NodeKind::Convert(a) => Some((None, self.integer(a)? as i64)),
            NodeKind::Offset(base, index, stride) => self.step(self.pointer(base)?, index, stride),
            NodeKind::Conditional(condition, a, b) => {
                self.pointer(if self.truth(condition)? { a } else { b })
            }
            NodeKind::Load(place) => {
                let (data, offset) = self.constant_bytes(place)?;
                Some(match data.pointers.get(&offset) {
                    Some(&(object, addend)) => (Some(object), addend),
                    None => (None, read(data, offset, 8) as i64),
                })
            }
            _ => None,
        })
    }

    /// The address of a place, if it is the same for every work-item.
    fn address(&self, place: NodeId) -> Option<Address> {
        let node = &self.nodes[place];
        with_stack(|| match node.kind {
            NodeKind::Object(object) if node.ty.space() != cranecl_ir::Space::Local => {
                Some((Some(object), 0))
            }
            NodeKind::Deref(pointer) => self.pointer(pointer),
            NodeKind::Field(base, offset) => {
                let (object, start) = self.address(base)?;
                Some((object, start.wrapping_add(offset as i64)))
            }
            NodeKind::Element(base, index) => {
                self.step(self.address(base)?, index, self.types.size(node.ty.id) as i64)
            }
            _ => None,
        })
    }

    fn step(&self, (object, start): Address, index: NodeId, stride: i64) -> Option<Address> {
        Some((object, start.wrapping_add((self.integer(index)? as i64).wrapping_mul(stride))))
    }

    /// The data and the offset of a place that lies wholly in an object that cannot change.
    fn constant_bytes(&self, place: NodeId) -> Option<(&Data, u64)> {
        let (object, offset) = self.address(place)?;
        let (object, offset) = (&self.objects[object?], u64::try_from(offset).ok()?);
        let is_inside = offset + self.types.size(self.ty(place)) <= self.types.size(object.ty.id);
        object.data.as_ref().filter(|_| is_inside && object.is_fixed()).map(|data| (data, offset))
    }

    fn write_parts(
        &self,
        initializer: InitializerId,
        start: u64,
        data: &mut Data,
        limit: u64,
    ) -> Result<(), DataError> {
        let mut parts = self.initializers[initializer].parts.iter();
        parts.try_for_each(|&(offset, part)| self.write_part(part, start + offset, data, limit))
    }

    fn write_part(
        &self,
        id: NodeId,
        start: u64,
        data: &mut Data,
        limit: u64,
    ) -> Result<(), DataError> {
        let node = &self.nodes[id];
        let size = self.types.size(node.ty.id);
        let not_constant = || DataError::NotConstant(id);
        clear(data, start, size);
        match (node.kind, self.types.cells(node.ty.id)) {
            (NodeKind::Zero | NodeKind::Error, _) => Ok(()),
            (_, Some((cell, _))) if cell.ty() == Type::Ptr => {
                match self.pointer(id).ok_or_else(not_constant)? {
                    (None, address) => write(data, start, &address.to_le_bytes(), limit),
                    (Some(object), addend) => write_pointer(data, start, (object, addend), limit),
                }
            }
            (_, Some((cell, _))) => {
                let starts = (start..).step_by(cell.bytes() as usize);
                let words = self.evaluate(id).ok_or_else(not_constant)?;
                starts.zip(words).try_for_each(|(start, word)| {
                    write(data, start, &word.1.to_le_bytes()[..cell.bytes() as usize], limit)
                })
            }
            (NodeKind::Load(place), None) => {
                if let NodeKind::Temporary(_, initializer) = self.nodes[place].kind {
                    return with_stack(|| self.write_parts(initializer, start, data, limit));
                }
                let (source, offset) = self.constant_bytes(place).ok_or_else(not_constant)?;
                let bytes = source.bytes.get(offset as usize..).unwrap_or_default();
                write(data, start, &bytes[..bytes.len().min(size as usize)], limit)?;
                source.pointers.range(offset..offset + size).try_for_each(|(at, &pointer)| {
                    write_pointer(data, start + at - offset, pointer, limit)
                })
            }
            _ => Err(not_constant()),
        }
    }
}

fn read(data: &Data, start: u64, bytes: u32) -> u64 {
    let byte = |index: u32| data.bytes.get(start as usize + index as usize).copied().unwrap_or(0);
    (0..bytes).rev().fold(0, |bits, index| bits << 8 | u64::from(byte(index)))
}

/// Undoes what earlier parts wrote to a range.
fn clear(data: &mut Data, start: u64, size: u64) {
    if let Some(bytes) = data.bytes.get_mut(start as usize..) {
        bytes.iter_mut().take(size as usize).for_each(|byte| *byte = 0);
        while let Some((&offset, _)) = data.pointers.range(start..start + size).next() {
            data.pointers.remove(&offset);
        }
    }
}

/// Writes to a range that is clear.
fn write(data: &mut Data, start: u64, bytes: &[u8], limit: u64) -> Result<(), DataError> {
    if bytes.iter().any(|&byte| byte != 0) {
        extend(data, start + bytes.len() as u64, limit)?;
        data.bytes[start as usize..][..bytes.len()].copy_from_slice(bytes);
    }
    Ok(())
}

fn write_pointer(
    data: &mut Data,
    start: u64,
    pointer: (ObjectId, i64),
    limit: u64,
) -> Result<(), DataError> {
    data.pointers.insert(start, pointer);
    extend(data, start + 8, limit)
}

fn extend(data: &mut Data, end: u64, limit: u64) -> Result<(), DataError> {
    if end > limit {
        return Err(DataError::TooLarge);
    }
    data.bytes.resize(data.bytes.len().max(end as usize), 0);
    Ok(())
}
