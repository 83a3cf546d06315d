//! Turns the functions that kernels reach into IR.
//!
//! Every value is scalarized: a vector, array or struct becomes a list of IR values, here called
//! *words*, one for each number or pointer in it.
//!
//! SPIR-V's integers have no sign. One of 8 or 16 bits is kept zero-extended to 32, and is
//! sign-extended only for an instruction that reads it as signed.

mod arithmetic;
mod atomic;
mod builtin;
mod call;
mod composite;
mod constant;
mod convert;
mod enqueue;
mod extended;
mod flow;
mod group;
mod image;
mod instruction;
mod kernel;
mod lines;
mod memory;
mod pipe;
mod types;
mod variable;
mod word;

use std::rc::Rc;

use cranecl_ir::verifier::{self, Part};
use cranecl_ir::{Block, Builder, Function, FunctionId, Global, Module, Space, Value};
use cranecl_stdlib::template::Emitter;
use cranecl_stdlib::{Family, Library};
use rspirv::spirv::{LinkageType, Op};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::binary::{Id, Instruction, string};
use crate::declarations::Declarations;
use crate::error::{Place, Result, require};
use crate::{Error, Options};
use call::{Convention, Signature};
use types::Type;

/// How deeply types and constants may refer to others.
const MAX_DEPTH: u32 = 255;
/// One short instruction can load or copy a huge aggregate, so the work of lowering is metered. The
/// budget is this much, plus [`FUEL_PER_WORD`] for each word of the module.
const SPARE_FUEL: u64 = 1 << 22;
const FUEL_PER_WORD: u64 = 64;

type Words = SmallVec<[Value; 4]>;

/// A value of the module.
#[derive(Clone)]
struct Operand {
    ty: Rc<Type>,
    words: Words,
    /// What is known of a pointer beyond its type.
    target: Target,
}

/// What is known of a pointer's target from before the pointer was cast.
#[derive(Clone, Default)]
struct Target {
    /// The address space, even if the pointer is now generic.
    space: Option<Space>,
    /// The largest type that this address has pointed to. A copy by bytes follows its layout.
    ty: Option<Rc<Type>>,
}

/// The state that the functions of a module share.
struct Unit<'m> {
    declarations: &'m Declarations<'m>,
    options: &'m Options,
    module: Module,
    library: Library,
    families: FxHashMap<String, Option<Family>>,
    types: FxHashMap<Id, Rc<Type>>,
    functions: FxHashMap<(Id, Convention), Rc<Signature<'m>>>,
    pending_functions: Vec<Rc<Signature<'m>>>,
    /// The kernel of each enqueued block, by the block's function and the size of its literal.
    block_kernels: FxHashMap<(Id, u64), String>,
    /// A hash of the module, computed when the first block's kernel is named.
    hash: Option<u64>,
    globals: FxHashMap<Id, Global>,
    /// The variables whose initial values, which may point to others, are still to be written.
    pending_globals: Vec<(Global, Id)>,
    files: FxHashMap<Id, u16>,
    /// The names that are taken, which an internal function must avoid.
    symbols: FxHashSet<String>,
    origins: FxHashMap<FunctionId, Origins>,
    /// The least size that an instruction gives to the packets of a pipe.
    packet_bytes: Option<u32>,
    /// How many declarations are being read, one inside another.
    depth: u32,
    fuel: u64,
    /// How many more bytes the initial values of variables may take.
    data_left: u64,
}

/// The instructions that a function's IR came from, for the verifier's complaints.
#[derive(Default)]
struct Origins {
    /// The first value of each instruction.
    values: Vec<(u32, Place)>,
    terminators: Vec<(Block, Place)>,
}

/// The state of the function that is being lowered.
struct Lowerer<'l, 'm> {
    unit: &'l mut Unit<'m>,
    builder: Builder<'l>,
    values: FxHashMap<Id, Operand>,
    /// The last block of the prologue, which computes constants ahead of the function's own blocks.
    /// `None` while the builder is in it.
    prologue: Option<Block>,
    /// The products that may be fused with a sum.
    fusable: FxHashSet<Id>,
    origins: Origins,
}

pub(crate) fn lower<'m>(
    declarations: &'m Declarations<'m>,
    options: &'m Options,
) -> Result<Module> {
    let mut unit = Unit {
        declarations,
        options,
        module: Module::default(),
        library: Library::new(options.library.clone()),
        families: FxHashMap::default(),
        types: FxHashMap::default(),
        functions: FxHashMap::default(),
        pending_functions: Vec::new(),
        block_kernels: FxHashMap::default(),
        hash: None,
        globals: FxHashMap::default(),
        pending_globals: Vec::new(),
        files: FxHashMap::default(),
        symbols: FxHashSet::default(),
        origins: FxHashMap::default(),
        packet_bytes: None,
        depth: 0,
        fuel: SPARE_FUEL + FUEL_PER_WORD * declarations.words.len() as u64,
        data_left: options.most_data,
    };
    unit.add_roots()?;
    while let Some(signature) = unit.pending_functions.pop() {
        unit.define(&signature).map_err(|error| error.at(signature.declaration.place))?;
    }
    while let Some((global, initializer)) = unit.pending_globals.pop() {
        unit.fill(global, initializer)?;
    }
    unit.size_pipes();
    verifier::verify(&unit.module).map_err(|error| unit.blame(&error))?;
    Ok(unit.module)
}

impl Unit<'_> {
    fn add_roots(&mut self) -> Result {
        let declarations = self.declarations;
        let linked = declarations.linked.iter().filter(|_| self.options.is_linked_later);
        let linked: Vec<_> =
            linked.filter_map(|&id| Some((id, declarations.decorations(id).linkage?))).collect();
        self.symbols.extend(linked.iter().map(|(_, (_, symbol))| string(symbol)));
        for entry in &declarations.entry_points {
            self.add_kernel(entry).map_err(|error| error.at(entry.place))?;
        }
        for (id, _) in linked.into_iter().filter(|(_, (kind, _))| *kind != LinkageType::Import) {
            match declarations.get(id)? {
                it if it.op == Op::Function => _ = self.function(id, Convention::Call)?,
                it => _ = self.global(&it).map_err(|error| error.at(it.place))?,
            }
        }
        Ok(())
    }

    /// Turns the verifier's error into one that names the SPIR-V instruction.
    fn blame(&self, error: &verifier::Error) -> Error {
        let place = error.part().and_then(|(function, part)| {
            let Origins { values, terminators } = self.origins.get(&function)?;
            let found = match part {
                Part::Instruction(value) => {
                    values.iter().rfind(|it| it.0 <= value.as_u32()).map(|it| it.1)
                }
                Part::Terminator(block) => {
                    terminators.iter().rfind(|it| it.0 == block).map(|it| it.1)
                }
                _ => None,
            };
            found.or(values.first().map(|it| it.1))
        });
        match place {
            Some(place) => Error::new(error.message().into()).at(place),
            None => Error::new(error.to_string()),
        }
    }

    fn spend(&mut self, fuel: u64) -> Result {
        require!(
            fuel <= self.fuel,
            "the module handles arrays or structs as values that are too large for its size"
        );
        self.fuel -= fuel;
        Ok(())
    }

    /// Runs `work` on a declaration that is `depth` references deep, and names it in any error.
    fn nested<T>(depth: u32, it: &Instruction<'_>, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let deeper = || {
            require!(
                depth <= MAX_DEPTH,
                "it refers to itself, or lies more than {MAX_DEPTH} levels deep"
            );
            stacker::maybe_grow(512 << 10, 4 << 20, work)
        };
        deeper().map_err(|error| error.at(it.place))
    }
}

impl<'l, 'm> Lowerer<'l, 'm> {
    /// Starts in a new block that the prologue will jump to. `function` is held outside the module,
    /// since calling a builtin may add functions to that.
    fn new(unit: &'l mut Unit<'m>, function: &'l mut Function) -> Self {
        let (start, (values, fusable, origins)) = (function.add_block(), Default::default());
        Self {
            unit,
            builder: Builder::new(function, start),
            values,
            prologue: Some(Function::ENTRY),
            fusable,
            origins,
        }
    }

    /// Joins the prologue to the first block.
    fn finish(mut self, id: FunctionId) {
        self.builder.block = self.prologue.unwrap_or(Function::ENTRY);
        self.builder.jump(Block::from_u32(1));
        self.unit.library.pair_sines(&mut self.unit.module, self.builder.function);
        self.unit.origins.insert(id, self.origins);
    }

    /// Notes that the values which follow come from `it`.
    fn begin(&mut self, it: &Instruction<'_>) {
        let first = self.builder.function.values.len() as u32;
        self.origins.values.pop_if(|last| last.0 == first);
        self.origins.values.push((first, it.place));
    }

    fn operand(&mut self, id: Id) -> Result<Operand> {
        let operand = match self.values.get(&id) {
            Some(known) => known.clone(),
            None => self.constant(id)?,
        };
        self.unit.spend(operand.words.len() as u64)?;
        Ok(operand)
    }

    /// Gives `it` its result, which has to be of the type that it states.
    fn define(&mut self, it: &Instruction<'_>, words: Words, target: Target) -> Result {
        let ty = self.unit.ty(it.ty)?;
        let given = words.iter().map(|&word| self.builder.ty(word));
        require!(
            self.unit.leaves(&ty)?.iter().map(|leaf| leaf.ty).eq(given),
            "its operands do not give a result of type {ty}"
        );
        require!(
            self.values.insert(it.id, Operand { ty, words, target }).is_none(),
            "%{} is defined twice",
            it.id
        );
        Ok(())
    }

    fn template<R>(&mut self, template: impl FnOnce(&Emitter) -> R) -> R {
        self.unit.library.template(&mut self.unit.module, &mut self.builder, template)
    }

    /// Zeros, or null, for each word of a type.
    fn zeros(&mut self, ty: Id) -> Result<Words> {
        let ty = self.unit.ty(ty)?;
        Ok(self.unit.leaves(&ty)?.iter().map(|leaf| self.builder.int(leaf.ty, 0)).collect())
    }
}
