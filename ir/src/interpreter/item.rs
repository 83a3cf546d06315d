//! Runs one work-item until it finishes or has to wait.

use std::sync::atomic::Ordering;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::code::{Action, Code, Edge, Program, Register, Step};
use super::memory::{Memory, Refusal, SPACE_BOUNDS, Stack, is_private};
use super::{Bytes, Counts, Word};
use crate::turns::{self, Place};
use crate::{
    Cell, Fault, FaultKind, FunctionId, Launch, Op, Position, Query, Stop, SubGroupOp, Type, eval,
};

/// How many atomic or volatile reads a work-item makes before it lets the others run.
const POLLS_PER_TURN: u32 = 32;

/// What the work-items of a launch share.
pub(super) struct Machine<'a, 'm> {
    pub program: &'a Program<'m>,
    pub memory: Memory<'a>,
    pub launch: &'a Launch<'a>,
    pub sub_group_size: u8,
}

/// The place of each call in progress, and then the place in the innermost function.
type Path = SmallVec<[Place; 2]>;

type Pause = turns::Pause<Path>;

pub(super) struct Item<'a, 'm> {
    machine: &'a Machine<'a, 'm>,
    group: [u64; 3],
    local: [u64; 3],
    /// The calls in progress, innermost last.
    frames: Vec<Frame<'a, 'm>>,
    registers: Vec<Word>,
    stack: Stack<'m>,
    /// Words on their way along an edge, into a call or out of it.
    transit: Vec<Word>,
    /// Where the result of the sub-group operation that it waits at goes.
    awaited: Option<Register>,
}

#[derive(Clone, Copy)]
struct Frame<'a, 'm> {
    code: &'a Code<'m>,
    /// The index of the next step.
    next: usize,
    /// Where its registers start.
    base: usize,
    /// The number of slots that its callers have.
    slots_below: usize,
}

impl<'a, 'm> Item<'a, 'm> {
    pub fn new(machine: &'a Machine<'a, 'm>) -> Self {
        Self {
            machine,
            group: [0; 3],
            local: [0; 3],
            frames: Vec::new(),
            registers: Vec::new(),
            stack: Stack::default(),
            transit: Vec::new(),
            awaited: None,
        }
    }

    /// Makes a new or finished item ready to run `function`.
    pub fn start(
        &mut self,
        function: FunctionId,
        arguments: &[Word],
        group: [u64; 3],
        local: [u64; 3],
    ) -> Result<(), Stop> {
        (self.group, self.local) = (group, local);
        self.transit.clear();
        self.transit.extend_from_slice(arguments);
        self.enter(function)
    }

    /// What a finished item's function returned.
    pub fn results(&self) -> Vec<u64> {
        self.transit.iter().map(|word| word.bits).collect()
    }

    /// The fault of an item that waits at a barrier in vain.
    pub fn divergence(&self) -> Stop {
        let frame = self.frames.last().expect("a waiting item is in a function");
        let refusal = Refusal { kind: FaultKind::DivergentBarrier, object: None, offset: 0 };
        self.fault(refusal, frame.code.steps[frame.next - 1].position, 0, false)
    }

    /// Goes on, with the `result` of the collective that it paused at, if any.
    pub fn run(&mut self, result: u64) -> Result<Pause, Stop> {
        if let Some(register) = self.awaited.take() {
            self.registers[register] = Word::plain(result);
        }
        let mut polls = 0;
        while let Some(frame) = self.frames.last() {
            if let Some(pause) = self.run_frame(*frame, &mut polls)? {
                return Ok(pause);
            }
        }
        Ok(Pause::Finished)
    }

    /// Runs the innermost frame up to a call, a return or a pause.
    fn run_frame(&mut self, frame: Frame<'a, 'm>, polls: &mut u32) -> Result<Option<Pause>, Stop> {
        let Frame { code, mut next, base, .. } = frame;
        let steps = &code.steps[..];
        let is_counted = self.machine.program.is_counted();
        loop {
            let step = &steps[next];
            next += 1;
            if is_counted && !matches!(step.action, Action::Jump(_)) {
                self.count(step, |counts| counts.operations += 1);
            }
            let edge = match &step.action {
                Action::Jump(edge) => edge,
                Action::Branch(condition, edges) => {
                    &edges[self.registers[base + condition].bits as usize]
                }
                Action::Barrier => {
                    self.suspend(next);
                    return Ok(Some(Pause::Barrier(self.path(step.place))));
                }
                &Action::SubGroup(op, ty, ref operands) => {
                    self.suspend(next);
                    self.awaited = Some(base + step.target);
                    let bits = |&register: &Register| self.registers[base + register].bits;
                    let operands = [0, 1].map(|index| operands.get(index).map_or(0, bits));
                    return Ok(Some(Pause::Collective(self.path(step.place), op, ty, operands)));
                }
                Action::Call(callee, arguments) => {
                    self.suspend(next);
                    self.gather(base, arguments);
                    return self.enter(*callee).map(|()| None);
                }
                Action::Return(results) => {
                    self.gather(base, results);
                    self.leave(frame);
                    return Ok(None);
                }
                _ => {
                    self.execute(step, base, polls)?;
                    continue;
                }
            };
            self.follow(edge, base);
            if edge.step < next {
                self.heed_stop(step.position)?;
                if let Some(place) = edge.cycle_end {
                    self.suspend(edge.step);
                    let path = self.path(place);
                    return Ok(Some(Pause::Collective(
                        path,
                        SubGroupOp::Barrier,
                        Type::Void,
                        [0; 2],
                    )));
                }
                if *polls >= POLLS_PER_TURN {
                    self.suspend(edge.step);
                    return Ok(Some(Pause::Yielded));
                }
            }
            next = edge.step;
        }
    }

    /// Runs a step that control passes straight through.
    fn execute(&mut self, step: &Step<'_>, base: usize, polls: &mut u32) -> Result<(), Stop> {
        let frame = &self.registers[base..];
        let result = match step.action {
            Action::Unary(op, ty, a) => Word::plain(eval::unary(op, ty, frame[a].bits)),
            Action::Binary(op, ty, a, b) => {
                Word::plain(eval::binary(op, ty, frame[a].bits, frame[b].bits))
            }
            Action::Compare(op, ty, a, b) => {
                Word::plain(eval::compare(op, ty, frame[a].bits, frame[b].bits).into())
            }
            Action::Convert(op, from, to, a) => {
                Word::plain(eval::convert(op, from, to, frame[a].bits))
            }
            Action::Fma(ty, a, b, c) => {
                Word::plain(eval::fma(ty, frame[a].bits, frame[b].bits, frame[c].bits))
            }
            Action::Select(condition, a, b) => {
                frame[if frame[condition].bits != 0 { a } else { b }]
            }
            Action::PtrAdd(pointer, bytes) => {
                Word { bits: frame[pointer].bits.wrapping_add(frame[bytes].bits), ..frame[pointer] }
            }
            Action::Load(access, address) => {
                *polls = polls.saturating_add(access.volatile.into());
                let bits = self.locate(step, frame[address], access.cell, Use::Read)?.read();
                match access.cell {
                    Cell::S8 => Word::plain((bits as i8 as u32).into()),
                    Cell::S16 => Word::plain((bits as i16 as u32).into()),
                    Cell::Ptr => self.stack.recall(frame[address].bits, bits),
                    _ => Word::plain(bits),
                }
            }
            Action::Store(access, address, new) => {
                self.locate(step, frame[address], access.cell, Use::Write)?.write(frame[new].bits);
                if access.cell == Cell::Ptr {
                    self.stack.remember(frame[address].bits, frame[new]);
                }
                return Ok(());
            }
            Action::Atomic(op, access, address, operand) => {
                *polls = polls.saturating_add(1);
                let bytes = self.locate(step, frame[address], access.cell, Use::Atomic)?;
                let old = bytes.read();
                bytes.write(eval::atomic(op, access.cell.ty(), old, frame[operand].bits));
                Word::plain(old)
            }
            Action::CompareExchange(access, address, expected, new) => {
                *polls = polls.saturating_add(1);
                let bytes = self.locate(step, frame[address], access.cell, Use::Atomic)?;
                let old = bytes.read();
                if old == frame[expected].bits & (u64::MAX >> (64 - 8 * access.cell.bytes())) {
                    bytes.write(frame[new].bits);
                }
                Word::plain(old)
            }
            Action::Host(call, ref arguments) => {
                let arguments: Vec<u64> = arguments.iter().map(|&at| frame[at].bits).collect();
                Word::plain(self.machine.launch.host.call(call, &arguments) & call.result.mask())
            }
            // One thread runs the whole launch, so its accesses are in order already.
            Action::Fence => return Ok(()),
            Action::Barrier
            | Action::SubGroup(..)
            | Action::Call(..)
            | Action::Jump(_)
            | Action::Branch(..)
            | Action::Return(_) => unreachable!("`run_frame` transfers control"),
        };
        self.registers[base + step.target] = result;
        Ok(())
    }

    fn locate(
        &self,
        step: &Step<'_>,
        pointer: Word,
        cell: Cell,
        how: Use,
    ) -> Result<Bytes<'_>, Stop> {
        let (memory, size, is_write) = (&self.machine.memory, cell.bytes(), how != Use::Read);
        let refusal = match memory.locate(&self.stack, pointer, size, is_write) {
            Ok(_) if how == Use::Atomic && !pointer.bits.is_multiple_of(size.into()) => {
                memory.misaligned(&self.stack, pointer)
            }
            Ok(bytes) => {
                if self.machine.program.is_counted() && !is_private(pointer.bits) {
                    self.count(step, |counts| {
                        counts.bytes_read += u64::from(size) * u64::from(how != Use::Write);
                        counts.bytes_written += u64::from(size) * u64::from(is_write);
                    });
                }
                return Ok(bytes);
            }
            Err(refusal) => refusal,
        };
        Err(self.fault(refusal, step.position, size, is_write))
    }

    /// The steps of a builtin have no line, and count for the call that led to them.
    fn count(&self, step: &Step<'_>, change: impl FnOnce(&mut Counts)) {
        let mut calls = self.frames.iter().rev().skip(1).map(|it| &it.code.steps[it.next - 1]);
        let call = (step.position.line == 0).then(|| calls.find(|it| it.position.line != 0));
        call.flatten().map_or(&step.counts, |it| &it.counts).update(|mut counts| {
            change(&mut counts);
            counts
        });
    }

    fn fault(&self, refusal: Refusal, position: Position, bytes: u32, is_write: bool) -> Stop {
        let Refusal { kind, object, offset } = refusal;
        let work_item = [0, 1, 2].map(|dimension| self.query(Query::GlobalId(dimension)));
        let calls = self
            .frames
            .iter()
            .rev()
            .skip(1)
            .map(|it| (it.code, it.code.steps[it.next - 1].position));
        let own = self.frames.last().into_iter().flat_map(|it| it.code.function.callers(position));
        let outer = calls.flat_map(|(code, call)| {
            [call.in_source()].into_iter().chain(code.function.callers(call))
        });
        // The code of a builtin has no place but that of its call.
        let mut places =
            [position.in_source()].into_iter().chain(own).chain(outer).filter(|it| it.line != 0);
        let (position, callers) =
            (places.next().unwrap_or_default(), places.take(Fault::MOST_CALLERS).collect());
        Stop::Fault(Fault { kind, position, callers, work_item, object, offset, bytes, is_write })
    }

    fn follow(&mut self, edge: &Edge, base: usize) {
        let frame = &mut self.registers[base..];
        match *edge.moves {
            [] => {}
            [(phi, source)] => frame[phi] = frame[source],
            ref moves => {
                self.transit.clear();
                for &(_, source) in moves {
                    self.transit.push(frame[source]);
                }
                for (&(phi, _), &word) in moves.iter().zip(&self.transit) {
                    frame[phi] = word;
                }
            }
        }
    }

    fn gather(&mut self, base: usize, registers: &[Register]) {
        self.transit.clear();
        for register in registers {
            self.transit.push(self.registers[base + register]);
        }
    }

    /// Calls `function` with the words in transit.
    fn enter(&mut self, function: FunctionId) -> Result<(), Stop> {
        let call = self.frames.last().map(|it| it.code.steps[it.next - 1].position);
        self.heed_stop(call.unwrap_or_default())?;
        let code = self.machine.program.code(function);
        let base = self.registers.len();
        self.frames.push(Frame { code, next: 0, base, slots_below: self.stack.depth() });
        let bytes = size_of_val(&code.frame[..]) as u64;
        self.registers.try_reserve(code.frame.len()).map_err(|_| Stop::OutOfMemory(bytes))?;
        self.registers.extend_from_slice(&code.frame);
        for &(register, leaf) in &code.leaves {
            self.registers[base + register] = match *leaf {
                Op::Param(index) => self.transit[index as usize],
                Op::Slot(slot) => self.stack.push(&code.function.slots[slot])?,
                Op::Global(global) => self.machine.memory.pointer(global.index()),
                Op::Query(query) => Word::plain(self.query(query)),
                _ => unreachable!("{leaf:?} is not a leaf that varies"),
            };
        }
        Ok(())
    }

    /// Returns the words in transit.
    fn leave(&mut self, frame: Frame<'_, '_>) {
        self.frames.pop();
        self.registers.truncate(frame.base);
        self.stack.truncate(frame.slots_below);
        if let Some(caller) = self.frames.last() {
            let first = caller.base + caller.code.steps[caller.next - 1].target;
            self.registers[first..first + self.transit.len()].copy_from_slice(&self.transit);
        }
    }

    fn suspend(&mut self, next: usize) {
        self.frames.last_mut().expect("a running item is in a function").next = next;
    }

    fn path(&self, innermost: Place) -> Path {
        let callers = &self.frames[..self.frames.len() - 1];
        let calls = callers.iter().map(|frame| frame.code.steps[frame.next - 1].place);
        calls.chain([innermost]).collect()
    }

    fn heed_stop(&self, position: Position) -> Result<(), Stop> {
        match self.machine.launch.stop.load(Ordering::Relaxed) {
            0 => Ok(()),
            _ => Err(Stop::Interrupted(position)),
        }
    }

    fn query(&self, query: Query) -> u64 {
        let geometry = &self.machine.launch.geometry;
        let at = |values: [u64; 3], dimension: u8| values[dimension as usize];
        let ([x, y, z], [width, height, _]) = (self.local, geometry.local_size);
        let (linear, sub_group) =
            ((z * height + y) * width + x, self.machine.sub_group_size.into());
        match query {
            Query::SubGroupId => linear / sub_group,
            Query::SubGroupLocalId => linear % sub_group,
            Query::MaxSubGroupSize => sub_group,
            Query::GlobalId(d) => (at(self.group, d) * at(geometry.local_size, d)
                + at(self.local, d))
            .wrapping_add(at(geometry.global_offset, d)),
            Query::LocalId(d) => at(self.local, d),
            Query::GroupId(d) => at(self.group, d),
            Query::GlobalSize(d) => at(geometry.global_size, d),
            Query::LocalSize(d) | Query::EnqueuedLocalSize(d) => at(geometry.local_size, d),
            Query::NumGroups(d) => at(geometry.global_size, d) / at(geometry.local_size, d),
            Query::GlobalOffset(d) => at(geometry.global_offset, d),
            Query::WorkDim => geometry.dimensions.into(),
            Query::SpaceBound(index) => SPACE_BOUNDS[usize::from(index)],
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Read,
    Write,
    Atomic,
}
