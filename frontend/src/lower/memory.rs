//! Places, and the loads, stores and copies that act on them.

use cranecl_ir::aggregate::{add_bytes, add_union, join_narrow};
use cranecl_ir::{Access, BinaryOp, Cell, Condition, Op, Ordering, Space, Type, Value};

use super::variables::Home;
use super::{Lowerer, Words};
use crate::arithmetic::Machine;
use crate::program::{InitializerId, Lanes, NodeId, NodeKind};
use crate::stack::with_stack;
use crate::types::{Kind, TypeId, Types};

/// Larger aggregates are copied and zeroed by a loop.
const MAX_UNROLLED_BYTES: u64 = 512;

/// A constant number of bytes from a pointer.
#[derive(Clone, Copy)]
pub(super) struct Address {
    base: Value,
    offset: i64,
    pub space: Space,
    is_volatile: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub home: Home,
    /// The components that a swizzle chose, and how many the whole vector has.
    swizzle: Option<(Lanes, u8)>,
}

impl Address {
    pub fn new(base: Value, space: Space) -> Self {
        Self { base, offset: 0, space, is_volatile: false }
    }

    pub fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes as i64), ..self }
    }

    fn access(self, cell: Cell) -> Access {
        // No other work-item can watch private or constant memory.
        let volatile = self.is_volatile && !matches!(self.space, Space::Private | Space::Constant);
        Access { cell, space: self.space, volatile }
    }
}

impl From<Home> for Place {
    fn from(home: Home) -> Self {
        Self { home, swizzle: None }
    }
}

impl Place {
    /// The position in the whole vector of a component, unless it is the missing fourth of three.
    fn lane(self, index: u8) -> Option<u8> {
        match self.swizzle {
            Some((lanes, whole)) => Some(lanes.get(index)).filter(|&lane| lane < whole),
            None => Some(index),
        }
    }
}

impl Lowerer<'_, '_, '_> {
    pub(super) fn place(&mut self, id: NodeId) -> Place {
        let node = &self.program.nodes[id];
        match node.kind {
            NodeKind::Variable(variable) => self.unit.variables.home(variable).into(),
            NodeKind::Temporary(variable, initializer) => {
                with_stack(|| self.declare(variable, Some(initializer)));
                self.unit.variables.home(variable).into()
            }
            NodeKind::Swizzle(base, lanes) => {
                let place = with_stack(|| self.place(base));
                let (_, count) = self.cells(self.program.ty(base));
                let whole = place.swizzle.map_or(count, |(_, whole)| whole);
                let compose = |lane| if lane < count { place.lane(lane) } else { None };
                let lanes = lanes.iter().map(|lane| compose(lane).unwrap_or(whole.min(15)));
                Place { home: place.home, swizzle: Some((lanes.collect(), whole)) }
            }
            _ => Home::Memory(self.address(id)).into(),
        }
    }

    /// Where a place lies, or where a value has been put.
    pub(super) fn address(&mut self, id: NodeId) -> Address {
        let node = &self.program.nodes[id];
        let mut address = with_stack(|| match node.kind {
            NodeKind::Object(object) => {
                let global = self.unit.global(object, node.span);
                Address::new(self.builder.push(Op::Global(global), Type::Ptr), node.ty.space())
            }
            NodeKind::Deref(pointer) => self.target(pointer, node.ty.space()),
            NodeKind::Field(base, offset) => self.address(base).plus(offset),
            NodeKind::Element(base, index) => {
                let base = self.address(base);
                self.step(base, index, self.program.types.size(node.ty.id) as i64)
            }
            NodeKind::Variable(_) | NodeKind::Temporary(..) => match self.place(id).home {
                Home::Memory(address) => address,
                Home::Registers(_) => unreachable!("a variable whose address is taken has one"),
            },
            _ if self.program.types.is_aggregate(node.ty.id) => self.aggregate(id),
            _ => {
                let temporary = self.temporary(node.ty.id);
                self.store_value(temporary, id);
                temporary
            }
        });
        address.is_volatile |= node.ty.is_volatile;
        address
    }

    /// Where a pointer points.
    pub(super) fn target(&mut self, pointer: NodeId, space: Space) -> Address {
        match self.program.nodes[pointer].kind {
            NodeKind::Offset(base, index, stride) => {
                let base = Address::new(self.scalar(base), space);
                self.step(base, index, stride)
            }
            _ => Address::new(self.scalar(pointer), space),
        }
    }

    fn step(&mut self, base: Address, index: NodeId, stride: i64) -> Address {
        let mut bytes = self.scalar(index);
        if let Some(index) = self.builder.function.as_constant(bytes) {
            return base.plus(index.wrapping_mul(stride as u64));
        }
        if stride != 1 {
            bytes = self.builder.binary_constant(BinaryOp::Mul, bytes, stride);
        }
        Address { base: self.builder.ptr_add(base.base, bytes), ..base }
    }

    pub(super) fn pointer_to(&mut self, address: Address) -> Value {
        self.builder.ptr_offset(address.base, address.offset)
    }

    pub(super) fn temporary(&mut self, ty: TypeId) -> Address {
        let types = &self.program.types;
        let slot = self.builder.slot("temporary", types.size(ty), types.align(ty));
        Address::new(slot, Space::Private)
    }

    /// The cell and the component count of a value that can be in memory and is no aggregate.
    pub(super) fn cells(&self, ty: TypeId) -> (Cell, u8) {
        self.program.types.cells(ty).expect("the checker keeps other types out of memory")
    }

    /// Reads the place `id`, which lies at `place`.
    pub(super) fn load(&mut self, id: NodeId, place: Place) -> Words {
        let node = &self.program.nodes[id];
        let types = self.word_types(node.ty.id);
        if let Home::Memory(_) = place.home {
            self.locate(node.span);
        }
        let word = |(index, ty)| match (place.lane(index), place.home) {
            (None, _) => self.constant(ty, 0),
            (Some(lane), Home::Registers(first)) => self.read_register(first + usize::from(lane)),
            (Some(lane), Home::Memory(address)) => {
                let (cell, _) = self.cells(node.ty.id);
                self.load_cell(address.plus(u64::from(lane) * u64::from(cell.bytes())), cell)
            }
        };
        (0..).zip(types).map(word).collect()
    }

    pub(super) fn store(&mut self, place: Place, ty: TypeId, words: &[Value]) {
        for (index, &word) in (0..).zip(words) {
            match (place.lane(index), place.home) {
                (None, _) => {}
                (Some(lane), Home::Registers(first)) => {
                    self.unit.variables.write(first + usize::from(lane), word);
                }
                (Some(lane), Home::Memory(address)) => {
                    let (cell, _) = self.cells(ty);
                    let address = address.plus(u64::from(lane) * u64::from(cell.bytes()));
                    self.store_cell(address, cell, word);
                }
            }
        }
    }

    pub(super) fn load_cell(&mut self, address: Address, cell: Cell) -> Value {
        let pointer = self.pointer_to(address);
        self.builder.load(address.access(cell), pointer)
    }

    pub(super) fn store_cell(&mut self, address: Address, cell: Cell, value: Value) {
        let pointer = self.pointer_to(address);
        self.builder.store(address.access(cell), pointer, value);
    }

    /// Evaluates a value of any type into memory that it cannot refer to.
    pub(super) fn store_value(&mut self, target: Address, value: NodeId) {
        let node = &self.program.nodes[value];
        if !self.program.types.is_aggregate(node.ty.id) {
            let words = self.words(value);
            return self.store(Home::Memory(target).into(), node.ty.id, &words);
        }
        match node.kind {
            NodeKind::Zero => self.copy(target, None, node.ty.id),
            NodeKind::Call(callee, arguments) => {
                with_stack(|| self.call(callee, arguments, node.span, Some(target)));
            }
            _ => {
                let source = self.address(value);
                self.locate(node.span);
                self.copy(target, Some(source), node.ty.id);
            }
        }
    }

    pub(super) fn initialize(&mut self, target: Address, ty: TypeId, initializer: InitializerId) {
        let initializer = &self.program.initializers[initializer];
        if initializer.has_gaps {
            self.copy(target, None, ty);
        }
        for &(offset, part) in &initializer.parts {
            self.store_value(target.plus(offset), part);
        }
    }

    /// Copies an aggregate, or zeroes it if there is no source.
    pub(super) fn copy(&mut self, target: Address, source: Option<Address>, ty: TypeId) {
        let (types, first) = (&self.program.types, self.builder.function.values.len());
        self.copy_bytes(target, source, ty);
        if types.size(ty) > MAX_UNROLLED_BYTES || holds_union(types, ty) {
            let stores = self
                .builder
                .function
                .values
                .values_mut()
                .skip(first)
                .filter(|it| matches!(it.op, Op::Store(..)));
            stores.for_each(|it| it.stated_ordering = Some(Ordering::PADDED));
        }
    }

    fn copy_bytes(&mut self, target: Address, source: Option<Address>, ty: TypeId) {
        let types = &self.program.types;
        let size = types.size(ty);
        if size <= MAX_UNROLLED_BYTES {
            return self.copy_cells(target, source, &layout(types, ty));
        }
        let cell = if types.holds_pointer(ty) { Cell::Ptr } else { Cell::I32 };
        let looped = size - size % u64::from(cell.bytes());
        let (body, exit) = (self.add_block(), self.add_block());
        let zero = self.constant(Type::I64, 0);
        self.jump(body);
        let entry = self.builder.block;
        self.enter(body);
        let offset = self.builder.phi(Type::I64, vec![(entry, zero)]);
        let mut at =
            |start: Address| Address { base: self.builder.ptr_add(start.base, offset), ..start };
        let (to, from) = (at(target), source.map(at));
        self.copy_cells(to, from, &[(0, cell)]);
        let next = self.builder.binary_constant(BinaryOp::Add, offset, cell.bytes().into());
        self.builder.add_incoming(offset, body, next);
        let end = self.constant(Type::I64, looped);
        let has_more = self.compare(Condition::ULt, next, end);
        self.branch(has_more, body, exit);
        self.enter(exit);
        let mut tail = Vec::new();
        add_bytes(looped, size, &mut tail);
        self.copy_cells(target, source, &tail);
    }

    /// Loads come before stores, so that neighbouring accesses can be joined.
    fn copy_cells(&mut self, target: Address, source: Option<Address>, cells: &[(u64, Cell)]) {
        const BATCH: usize = 8;
        for batch in cells.chunks(BATCH) {
            let read = |&(offset, cell): &(u64, Cell)| match source {
                Some(source) => self.load_cell(source.plus(offset), cell),
                None => self.constant(cell.ty(), 0),
            };
            let words: Words = batch.iter().map(read).collect();
            for (&(offset, cell), word) in batch.iter().zip(words) {
                self.store_cell(target.plus(offset), cell, word);
            }
        }
    }
}

/// Cells that cover every byte of a small aggregate but for padding, in order.
pub(super) fn layout(types: &Types, ty: TypeId) -> Vec<(u64, Cell)> {
    let mut fields = Vec::new();
    add_fields(types, ty, 0, &mut fields);
    join_narrow(&fields)
}

fn holds_union(types: &Types, ty: TypeId) -> bool {
    match types.kind(ty) {
        _ if types.size(ty) == 0 => false,
        Kind::Array(element, _) => holds_union(types, element),
        Kind::Record(id) => {
            types.records[id].is_union
                || types.records[id].fields.iter().any(|it| holds_union(types, it.ty.id))
        }
        _ => false,
    }
}

fn add_fields(types: &Types, ty: TypeId, start: u64, cells: &mut Vec<(u64, Cell)>) {
    let size = types.size(ty);
    match types.kind(ty) {
        _ if size == 0 => {}
        Kind::Array(element, _) => {
            for offset in (0..size).step_by(types.size(element) as usize) {
                add_fields(types, element, start + offset, cells);
            }
        }
        Kind::Record(record) if types.records[record].is_union => {
            add_union(start, size, types.holds_pointer(ty), cells);
        }
        Kind::Record(record) => {
            for field in &types.records[record].fields {
                add_fields(types, field.ty.id, start + field.offset, cells);
            }
        }
        _ => {
            let Some((cell, count)) = types.cells(ty) else { return };
            let starts = (start..).step_by(cell.bytes() as usize);
            cells.extend(starts.take(count.into()).map(|start| (start, cell)));
        }
    }
}
