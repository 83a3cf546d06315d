//! Makes a check once for a packet. Only active lanes can fail it.
//!
//! A packet that fails leaves its [`Evidence`] in the frame. Checked code then returns. Guarded code
//! has Rust make the access for each lane, as far as it may be made, and goes on.

use cranecl_ir::analysis::Shape;
use cranecl_ir::{
    BinaryOp, Block, Condition, Op, PacketOp, Position, Touch, Type, UnaryOp, Unit, Value,
};

use super::emitter::Emitter;
use super::memory::Address;
use super::serial::Kept;
use crate::Safety;
use crate::frame::{Owner, header, status};
use crate::tables::{Evidence, Operand, Site};

/// The buffers that hold the evidence. Results and values to store follow.
const LANES: usize = 0;
const INDEX: usize = 1;
const RECORD: usize = 2;
const ADDRESS: usize = 3;
const VALUES: usize = 5;

impl Emitter<'_, '_> {
    /// Emits a [`PacketOp::Bounds`] or [`PacketOp::Lookup`]. Guarded code tests at the access.
    pub(super) fn check(&mut self, check: Value) {
        if !self.vectorizer.variant.safety.stops_at_faults() {
            return;
        }
        let (inside, site) = self.test(check);
        let is_lookup = site.evidence.cache.is_some();
        let site = self.register(site);
        if is_lookup {
            self.rescue(site);
            let outcome = self.fill_at(header!(status).into(), Type::I64, 1);
            self.pass_on(outcome);
            self.out.jump(inside);
        } else {
            let outcome = self.out.int(Type::I64, status::fault(site));
            self.leave(outcome);
        }
        self.out.block = inside;
    }

    /// Emits the access `value` through `emit`, and gives its results. In guarded code its check
    /// comes first, and Rust makes the access for a packet that fails. For `staging`, see
    /// [`Evidence::staging`].
    pub(super) fn guarded(
        &mut self,
        value: Value,
        staging: Option<i64>,
        emit: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let (source, op) = (self.source, self.source.op(value));
        let Touch { address: check, unit, .. } = Touch::of(op).expect("an access");
        if self.vectorizer.variant.safety != Safety::Guarded || source.unchecked(check) == check {
            return emit(self);
        }
        let (inside, mut site) = self.test(check);
        let outside = std::mem::replace(&mut self.out.block, inside);
        let (usual, usual_end) = (emit(self), self.out.block);
        let join = self.new_block(self.out.function.blocks[inside].cold);
        self.out.jump(join);

        self.out.block = outside;
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.push(operand));
        for (buffer, &operand) in (VALUES..).zip(&operands[1..]).filter(|_| staging.is_none()) {
            let kept = self.kept(operand);
            site.evidence.values.push(match unit {
                Unit::Run(_, lanes) => self.exhibit_in(buffer, (kept.0, Shape::Varying), lanes),
                _ => self.exhibit(buffer, kept),
            });
        }
        (site.evidence.access, site.evidence.staging) = (Some(op.clone()), staging);
        let results: Vec<i64> =
            (0..usual.len()).map(|it| self.buffer(VALUES + operands.len() + it)).collect();
        site.evidence.results.clone_from(&results);
        let lanes = if self.shapes.of(value) == Shape::Varying {
            self.width
        } else {
            source.values[value].lanes
        };
        let site = self.register(site);
        self.rescue(site);
        let ty = unit.cell().ty();
        let fill = |offset| self.fill_at(offset, ty, lanes);
        let (rare, rare_end): (Vec<Value>, _) =
            (results.into_iter().map(fill).collect(), self.out.block);
        self.out.jump(join);
        self.out.block = join;
        let join = |(a, b)| {
            let phi = self.out.phi(ty, vec![(usual_end, a), (rare_end, b)]);
            self.out.function.values[phi].lanes = lanes;
            phi
        };
        usual.into_iter().zip(rare).map(join).collect()
    }

    /// Whether all lanes are active, and pass the guard of `address` if it has one.
    pub(super) fn is_whole_and_inside(&mut self, address: Value) -> Value {
        let all = if self.is_unmasked() { self.mask } else { self.all(self.mask) };
        match self.source.op(address) {
            _ if self.vectorizer.variant.safety != Safety::Guarded => all,
            Op::Packet(PacketOp::Bounds(_), operands) => {
                let [tested, limit] = [1, 2].map(|index| self.kept(operands[index]));
                let is_inside = self.are_ends_inside(tested, limit).unwrap_or_else(|| {
                    let is_outside = self.outside(tested, limit);
                    let any = self.any(is_outside);
                    self.out.unary(UnaryOp::Not, any)
                });
                self.out.binary(BinaryOp::And, all, is_inside)
            }
            Op::Packet(PacketOp::Lookup(_), _) => self.out.int(Type::Bool, 0),
            _ => all,
        }
    }

    /// Emits a check. Gives the block for a packet that passes, and the site. Leaves the cursor on
    /// the failing path, after the evidence has been stored.
    fn test(&mut self, check: Value) -> (Block, Site) {
        let Op::Packet(op, ref operands) = *self.source.op(check) else { unreachable!("a check") };
        let is_cold = self.is_cold();
        let [inside, outside] = [is_cold, true].map(|cold| self.new_block(cold));
        let mut evidence = Evidence::default();
        let site = match (op, &operands[..]) {
            (PacketOp::Bounds(site), &[address, tested, limit, index, record]) => {
                self.remark("bounds check");
                let [tested, limit, index, record] =
                    [tested, limit, index, record].map(|it| self.kept(it));
                self.branch_on_bounds(tested, limit, inside, outside);
                (evidence.index, evidence.record) =
                    (self.exhibit(INDEX, index), self.exhibit(RECORD, record));
                let is_needed = self.vectorizer.variant.safety == Safety::Guarded
                    || self.vectorizer.tables.sites[site as usize].is_aligned;
                if is_needed && !self.is_shared_object(evidence.record) {
                    evidence.address = Some(self.exhibit_address(address));
                }
                site
            }
            (PacketOp::Lookup(site), &[address, is_aligned]) => {
                self.remark("check against the object that was last found here");
                let cache = *evidence.cache.insert(self.vectorizer.layout.cache());
                let [start, limit] =
                    [0, 8].map(|field| self.fill_at((cache + field).into(), Type::I64, 1));
                let ((pointer, shape), (is_aligned, limit_shape)) =
                    (self.kept(address), self.kept(is_aligned));
                let (bits, none) =
                    (self.out.bitcast(pointer, Type::I64), self.out.int(Type::I64, 0));
                let tested = self.out.binary(BinaryOp::Sub, bits, start);
                let limit = self.out.select(is_aligned, limit, none);
                self.branch_on_bounds((tested, shape), (limit, limit_shape), inside, outside);
                evidence.index = self.exhibit(INDEX, (bits, shape));
                site
            }
            _ => unreachable!("{op:?} is no check"),
        };
        evidence.lanes = self.exhibit_lanes(self.mask);
        self.publish_ids();
        (inside, Site { evidence, ..self.vectorizer.tables.sites[site as usize].clone() })
    }

    /// Goes on at `inside` if `tested < limit` in every active lane. The cursor is then at `outside`.
    fn branch_on_bounds(&mut self, tested: Kept, limit: Kept, inside: Block, outside: Block) {
        if let Some(is_inside) = self.are_ends_inside(tested, limit) {
            let is_exact = tested.1 == Shape::UNIFORM || self.is_unmasked();
            let next = if is_exact { outside } else { self.new_block(true) };
            self.out.branch(is_inside, inside, next);
            self.out.block = next;
            if is_exact {
                return;
            }
        }
        let is_outside = self.outside(tested, limit);
        let any = self.any(is_outside);
        self.out.branch(any, outside, inside);
        self.out.block = outside;
    }

    /// If both ends of a stride are inside then so is every lane, active or not.
    fn are_ends_inside(&mut self, tested: Kept, limit: Kept) -> Option<Value> {
        let ((first, Shape::Strided(stride)), (mut room, Shape::UNIFORM)) = (tested, limit) else {
            return None;
        };
        let span =
            (stride.unsigned_abs() < 1 << 24).then(|| stride * (i64::from(self.width) - 1))?;
        let least = self.out.binary_constant(BinaryOp::Add, first, span.min(0));
        if span != 0 {
            room = self.out.binary_constant(BinaryOp::Sub, room, span.abs());
            room = self.out.binary_constant(BinaryOp::SMax, room, 0);
        }
        Some(self.out.compare(Condition::ULt, least, room))
    }

    /// The active lanes in which `tested` is not below `limit`.
    fn outside(&mut self, tested: Kept, limit: Kept) -> Value {
        let [tested, limit] = [tested, limit].map(|(value, shape)| match shape {
            Shape::Strided(stride) => self.widen(value, stride),
            Shape::Varying => value,
        });
        let is_outside = self.out.compare(Condition::ULe, limit, tested);
        self.masked(is_outside)
    }

    /// Whether `record` is that of one object which is not private, so that Rust knows its address.
    fn is_shared_object(&self, record: Operand) -> bool {
        let Operand::Constant(record) = record else { return false };
        let owner = self.vectorizer.layout.owner(record as u32);
        owner.is_some_and(|owner| !matches!(owner, Owner::Slot(..)))
    }

    /// Raises an event of the sanitizer's for all active lanes at once.
    pub(super) fn raise(&mut self, arguments: &[Value], ty: Type) -> Value {
        let operands = [0, 1, 2, 3].map(|index| {
            let kept = self.kept(arguments[index]);
            self.exhibit(ADDRESS + index, kept)
        });
        let result = (ty != Type::Void).then(|| (self.buffer(ADDRESS + 4), ty));
        let event = crate::tables::Event { lanes: self.exhibit_lanes(self.mask), operands, result };
        let number = self.out.int(Type::I64, self.vectorizer.tables.events.len() as i64);
        self.vectorizer.tables.events.push(event);
        let status =
            self.invoke(crate::frame::Word::Service(crate::frame::Service::Event), number, number);
        result.map_or(status, |(offset, ty)| self.fill_at(offset, ty, self.width))
    }

    /// Stores a value in a buffer for Rust to read, unless it is a constant.
    fn exhibit(&mut self, buffer: usize, kept: Kept) -> Operand {
        self.exhibit_in(buffer, kept, self.width)
    }

    fn exhibit_in(&mut self, buffer: usize, (value, shape): Kept, lanes: u8) -> Operand {
        if let Some(bits) = self
            .out
            .function
            .as_constant(value)
            .filter(|_| matches!(shape, Shape::UNIFORM | Shape::Varying))
        {
            return Operand::Constant(bits);
        }
        let offset = self.buffer(buffer);
        self.spill_at(offset, value, if shape == Shape::Varying { lanes } else { 1 });
        Operand::Spilled(offset, self.out.ty(value), shape)
    }

    fn exhibit_address(&mut self, pointer: Value) -> (Operand, Operand, u8) {
        match self.address(pointer) {
            Address::Strided { base, stride, .. } => {
                (self.exhibit(ADDRESS, (base, Shape::Strided(stride))), Operand::Constant(0), 0)
            }
            Address::Indexed { base, mut index, shift, .. } => {
                if self.out.function.as_constant(index).is_some() {
                    index =
                        self.out.packet(PacketOp::Splat, &[index], self.out.ty(index), self.width);
                }
                let base = self.exhibit(ADDRESS, (base, Shape::UNIFORM));
                (base, self.exhibit(ADDRESS + 1, (index, Shape::Varying)), shift)
            }
        }
    }

    fn exhibit_lanes(&mut self, mask: Value) -> Operand {
        if self.out.function.as_constant(mask) == Some(1) {
            return Operand::Constant(u64::MAX >> (64 - self.width));
        }
        let bits = self.mask_bits(mask);
        self.exhibit(LANES, (bits, Shape::UNIFORM))
    }

    /// Gives a site of the function that is being emitted its number.
    pub(super) fn register(&mut self, site: Site) -> u32 {
        self.vectorizer.tables.site(Site { called_from: self.vectorizer.called_from, ..site })
    }

    /// The number of a new site at `position`.
    pub(super) fn site_at(&mut self, position: Position) -> u32 {
        self.register(Site::at(self.vectorizer.source, position))
    }

    /// Calls `run::rescue`. An ordinary call would have the hot code keep its values on the stack.
    fn rescue(&mut self, site: u32) {
        let (place, site) =
            (self.out.frame_address(header!(site).into()), self.out.int(Type::I64, site.into()));
        self.spill(place, site, 1);
        let trampoline = self.out.frame_word(header!(trampoline), Type::Ptr);
        self.out.packet(PacketOp::InvokeCold, &[trampoline], Type::Void, 1);
        self.vectorizer.tables.has_rescues = true;
    }

    /// Reports a divergent barrier at `position` if `elsewhere` holds in an active lane. Ends the
    /// launch if `stops` is set.
    pub(super) fn check_barrier(&mut self, elsewhere: Value, position: Position, stops: bool) {
        let failed = self.masked(elsewhere);
        let any = self.any(failed);
        let is_cold = self.is_cold();
        let [report, rest] = [true, is_cold].map(|cold| self.new_block(cold));
        self.out.branch(any, report, rest);
        self.out.block = report;
        let mut site = Site::at(self.vectorizer.source, position);
        site.evidence.lanes = self.exhibit_lanes(failed);
        self.publish_ids();
        let site = self.register(site);
        if stops {
            let outcome = self.out.int(Type::I64, status::fault(site));
            self.leave(outcome);
        } else {
            self.rescue(site);
            self.out.jump(rest);
        }
        self.out.block = rest;
    }

    /// Leaves with `status` unless all went well.
    pub(super) fn pass_on(&mut self, status: Value) {
        let has_stopped = self.is_nonzero(status);
        self.stop_if(has_stopped, |_| status);
    }

    /// Writes the running packet's local id to the frame, for helpers and fault reports.
    pub(super) fn publish_ids(&mut self) {
        // In a loop's body the id only numbers the lanes, and the frame keeps the work-item's.
        let Some((local, _)) = self.scope.ids.filter(|_| self.bail.is_none()) else { return };
        for (dimension, id) in local.into_iter().enumerate() {
            // A constant id along y or z is zero in every region, and the frame starts with zeros.
            if dimension == 0 || self.out.function.as_constant(id).is_none() {
                self.spill_at(header!(local_id[dimension]).into(), id, 1);
            }
        }
    }
}
