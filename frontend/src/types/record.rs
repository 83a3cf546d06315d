//! Structs and unions, laid out as a C compiler for the host lays them out.

use cranelift_entity::entity_impl;
use rustc_hash::FxHashMap;

use super::{Kind, MAX_TYPE_BYTES, Qualified, TypeId, Types};
use crate::source::Span;
use crate::symbol::Symbol;

/// A struct or a union.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecordId(u32);
entity_impl!(RecordId);

#[derive(Default)]
pub struct Record {
    pub is_union: bool,
    pub tag: Option<Symbol>,
    /// The first typedef name, which stands in messages for a missing tag.
    pub alias: Option<Symbol>,
    pub is_complete: bool,
    pub holds_pointer: bool,
    pub fields: Vec<Field>,
    /// The field that has each name, or the anonymous one that holds it.
    pub by_name: FxHashMap<Symbol, usize>,
}

#[derive(Clone, Copy)]
pub struct Field {
    /// `None` for an anonymous struct or union.
    pub name: Option<Symbol>,
    pub ty: Qualified,
    pub offset: u64,
}

/// A field before it has an offset.
pub struct Member {
    pub name: Option<Symbol>,
    pub ty: Qualified,
    pub align: u32,
    pub span: Span,
}

impl Types {
    /// Adds an incomplete struct or union.
    pub fn declare_record(&mut self, is_union: bool, tag: Option<Symbol>) -> TypeId {
        let record = self.records.push(Record { is_union, tag, ..Record::default() });
        self.intern(Kind::Record(record))
    }

    /// Lays out `members`. Gives those whose name was taken. The size saturates above the limit.
    pub fn complete_record(
        &mut self,
        id: RecordId,
        members: &[Member],
        mut align: u32,
    ) -> Vec<(Symbol, Span)> {
        let mut record = std::mem::take(&mut self.records[id]);
        let mut duplicates = Vec::new();
        let (mut size, mut depth) = (0u64, 0);
        for (index, member) in members.iter().enumerate() {
            let offset =
                if record.is_union { 0 } else { size.next_multiple_of(member.align.into()) };
            size = size.max(offset + self.size(member.ty.id)).min(MAX_TYPE_BYTES + 1);
            align = align.max(member.align);
            let is_pointer = self.pointee(member.ty.id).is_some();
            depth = depth.max(if is_pointer { 0 } else { self.depth(member.ty.id) });
            record.holds_pointer |= self.holds_pointer(member.ty.id);
            record.fields.push(Field { name: member.name, ty: member.ty, offset });
            let mut add = |name| {
                if record.by_name.insert(name, index).is_some() {
                    duplicates.push((name, member.span));
                }
            };
            match (member.name, self.kind(member.ty.id)) {
                (Some(name), _) => add(name),
                (None, Kind::Record(inner)) => {
                    self.records[inner].by_name.keys().copied().for_each(add);
                }
                (None, _) => {}
            }
        }
        record.is_complete = true;
        self.records[id] = record;
        let ty = self.intern(Kind::Record(id));
        let data = &mut self.types[ty];
        (data.size, data.align, data.depth) =
            (size.next_multiple_of(align.into()), align, depth + 1);
        duplicates
    }

    /// The field called `name`, with its offset from the start of `record`.
    pub fn find_field(&self, record: RecordId, name: Symbol) -> Option<Field> {
        let record = &self.records[record];
        let field = record.fields[*record.by_name.get(&name)?];
        match (field.name, self.kind(field.ty.id)) {
            (None, Kind::Record(inner)) => {
                let found = self.find_field(inner, name)?;
                Some(Field { offset: field.offset + found.offset, ..found })
            }
            _ => Some(field),
        }
    }
}
