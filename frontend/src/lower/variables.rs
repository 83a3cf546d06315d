//! Where each variable lives.
//!
//! A scalar or vector whose address is never taken needs no memory traffic within a block: its
//! components are remembered as SSA values, and changed ones are stored when the block ends. One
//! that is never assigned is remembered for good. The optimizer promotes the slots that are left.

use cranecl_ir::{Access, Cell, Space, Type, Value};
use cranelift_entity::SecondaryMap;

use super::Lowerer;
use super::memory::Address;
use crate::program::VariableId;

#[derive(Default)]
pub(super) struct Variables {
    homes: SecondaryMap<VariableId, Option<Home>>,
    registers: Vec<Register>,
    /// The registers that may have changed in this block.
    changed: Vec<usize>,
    /// Counts the blocks entered.
    epoch: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Home {
    /// The index of the first component's register.
    Registers(usize),
    Memory(Address),
}

/// One component of a variable.
struct Register {
    variable: VariableId,
    ty: Type,
    value: Option<Value>,
    /// The last epoch in which `value` holds.
    valid_until: u32,
    is_changed: bool,
    slot: Option<Value>,
}

impl Variables {
    pub fn start_function(&mut self) {
        self.registers.clear();
        self.changed.clear();
    }

    pub fn home(&self, variable: VariableId) -> Home {
        self.homes[variable].expect("a variable is declared before it is used")
    }

    pub fn set_home(&mut self, variable: VariableId, home: Home) {
        self.homes[variable] = Some(home);
    }

    /// Gives `variable` a register of each type, and returns the first.
    pub fn add_registers(&mut self, variable: VariableId, types: &[Type]) -> usize {
        let first = self.registers.len();
        self.registers.extend(types.iter().map(|&ty| Register {
            variable,
            ty,
            value: None,
            valid_until: 0,
            is_changed: false,
            slot: None,
        }));
        self.set_home(variable, Home::Registers(first));
        first
    }

    pub fn write(&mut self, index: usize, value: Value) {
        let register = &mut self.registers[index];
        (register.value, register.valid_until) = (Some(value), self.epoch);
        if !std::mem::replace(&mut register.is_changed, true) {
            self.changed.push(index);
        }
    }

    /// Sets a register that never changes again, at a point that dominates its every use.
    pub fn fix(&mut self, index: usize, value: Value) {
        let register = &mut self.registers[index];
        (register.value, register.valid_until) = (Some(value), u32::MAX);
    }

    /// Drops the changes to a variable whose lifetime ends.
    pub fn end(&mut self, variable: VariableId) {
        if let Some(Home::Registers(first)) = self.homes[variable] {
            let own = self.registers[first..].iter_mut().take_while(|it| it.variable == variable);
            own.for_each(|register| register.is_changed = false);
        }
    }

    pub fn discard_changes(&mut self) {
        for index in self.changed.drain(..) {
            self.registers[index].is_changed = false;
        }
    }

    /// Forgets the values that hold only in the block just left.
    pub fn forget(&mut self) {
        self.epoch += 1;
    }
}

impl Lowerer<'_, '_, '_> {
    pub(super) fn read_register(&mut self, index: usize) -> Value {
        let variables = &self.unit.variables;
        let register = &variables.registers[index];
        if let Some(value) = register.value.filter(|_| register.valid_until >= variables.epoch) {
            return value;
        }
        let (access, slot) = self.register_slot(index);
        let value = self.builder.load(access, slot);
        let variables = &mut self.unit.variables;
        let register = &mut variables.registers[index];
        (register.value, register.valid_until) = (Some(value), variables.epoch);
        value
    }

    /// Stores what this block changed.
    pub(super) fn write_back(&mut self) {
        while let Some(index) = self.unit.variables.changed.pop() {
            let register = &mut self.unit.variables.registers[index];
            if let (true, Some(value)) = (std::mem::take(&mut register.is_changed), register.value)
            {
                let (access, slot) = self.register_slot(index);
                self.builder.store(access, slot, value);
            }
        }
    }

    fn register_slot(&mut self, index: usize) -> (Access, Value) {
        let register = &mut self.unit.variables.registers[index];
        let cell = Cell::of(register.ty);
        let slot = *register.slot.get_or_insert_with(|| {
            let name = &self.unit.context.symbols[self.program.variables[register.variable].name];
            self.builder.slot(name, cell.bytes().into(), cell.bytes())
        });
        (Access::new(cell, Space::Private), slot)
    }
}
