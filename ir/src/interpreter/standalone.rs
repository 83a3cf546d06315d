//! Interprets a module without a runtime: it lays out the globals, and host calls give 0.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;

use cranelift_entity::EntityRef;

use super::code::Program;
use super::item::{Item, Machine};
use super::memory::Memory;
use super::{Bytes, Word};
use crate::turns::Pause;
use crate::{
    FunctionId, Geometry, Host, HostCallData, Kernel, Launch, Module, Object, SUB_GROUP_SIZES, Stop,
};

/// The argument for one parameter of a kernel's function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// The bits of a number, or 0 for a null pointer.
    Word(u64),
    /// Memory that the kernel may read and write.
    Buffer(Vec<u8>),
    /// The size of a `local` pointer's memory.
    Local(u64),
}

/// Runs a kernel, and leaves its results in the buffers.
pub fn run_on(
    module: &Module,
    kernel: &Kernel,
    geometry: Geometry,
    arguments: &mut [Argument],
) -> Result<(), Stop> {
    let globals = lay_out_globals(module);
    let mut buffers: Vec<&[Cell<u8>]> = globals.iter().map(Vec::as_slice).collect();
    let (words, objects): (Vec<_>, Vec<_>) = arguments
        .iter_mut()
        .map(|argument| match argument {
            Argument::Word(bits) => (*bits, Object::default()),
            Argument::Local(size) => (0, Object { size: *size, writable: true }),
            Argument::Buffer(bytes) => {
                let object = Object { size: bytes.len() as u64, writable: true };
                buffers.push(Cell::from_mut(&mut bytes[..]).as_slice_of_cells());
                (address(buffers.len() - 1), object)
            }
        })
        .unzip();
    let launch = Launch {
        guard: None,
        geometry,
        arguments: &words,
        objects: &objects,
        indirect: &[],
        globals: &Vec::from_iter((0..globals.len()).map(address)),
        host: &Silent,
        stop: &AtomicU32::new(0),
    };
    super::run(module, kernel, &launch, &|at, _| Bytes::Shared(buffers[index(at)]), None)
}

/// Calls a module's functions, each time as the only work-item of a launch.
pub struct Evaluator<'m> {
    program: Program<'m>,
    globals: Vec<Vec<Cell<u8>>>,
    addresses: Vec<u64>,
}

impl<'m> Evaluator<'m> {
    /// Gives the globals their initial values, which last from call to call.
    pub fn new(module: &'m Module) -> Self {
        let globals = lay_out_globals(module);
        let addresses = (0..globals.len()).map(address).collect();
        Self { program: Program::new(module, false), globals, addresses }
    }

    /// Takes the bits of each argument, and gives those of each result.
    pub fn call(&self, function: FunctionId, arguments: &[u64]) -> Result<Vec<u64>, Stop> {
        let module = self.program.module;
        let launch = Launch {
            guard: None,
            geometry: Geometry::linear(1, 1),
            arguments,
            objects: &[],
            indirect: &[],
            globals: &self.addresses,
            host: &Silent,
            stop: &AtomicU32::new(0),
        };
        let bytes_at = |at, _| Bytes::Shared(&self.globals[index(at)]);
        let memory = Memory::with_globals(module, launch.globals, &bytes_at)?;
        let sub_group_size = SUB_GROUP_SIZES[0];
        let machine = Machine { program: &self.program, memory, launch: &launch, sub_group_size };
        let typed = arguments.iter().zip(&module.functions[function].params);
        let words: Vec<_> = typed.map(|(bits, ty)| Word::plain(bits & ty.mask())).collect();
        let mut item = Item::new(&machine);
        item.start(function, &words, [0; 3], [0; 3])?;
        let mut pause = item.run(0)?;
        while !matches!(pause, Pause::Finished) {
            pause = item.run(match pause {
                Pause::Collective(_, op, ty, operands) => {
                    let mut lanes = [None; SUB_GROUP_SIZES[0] as usize];
                    lanes[0] = Some(operands);
                    op.evaluate(ty, &lanes)[0]
                }
                _ => 0,
            })?;
        }
        Ok(item.results())
    }
}

impl Geometry {
    /// An NDRange of one dimension that starts at 0.
    pub fn linear(global_size: u64, local_size: u64) -> Self {
        Self {
            dimensions: 1,
            global_offset: [0; 3],
            global_size: [global_size, 1, 1],
            local_size: [local_size, 1, 1],
        }
    }
}

struct Silent;

impl Host for Silent {
    fn call(&self, _: &HostCallData, _: &[u64]) -> u64 {
        0
    }
}

/// Objects lie further apart than the largest one is long.
const SPACING: u64 = 2 * crate::verifier::MAX_OBJECT_SIZE;

fn address(index: usize) -> u64 {
    (index as u64 + 1) * SPACING
}

fn index(address: u64) -> usize {
    (address / SPACING - 1) as usize
}

fn lay_out_globals(module: &Module) -> Vec<Vec<Cell<u8>>> {
    let lay_out = |global: &crate::GlobalData| {
        let mut bytes = global.initial.to_vec();
        bytes.resize(global.size as usize, 0);
        for pointer in &global.relocations {
            let target = address(pointer.target.index()).wrapping_add_signed(pointer.addend);
            bytes[pointer.offset as usize..][..8].copy_from_slice(&target.to_le_bytes());
        }
        bytes.into_iter().map(Cell::new).collect()
    };
    module.globals.values().map(lay_out).collect()
}
