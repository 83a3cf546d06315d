//! An index of all that a module says outside its function bodies.

use rspirv::spirv::{AddressingModel, Decoration, ExecutionModel, MemoryModel, Op};
use rustc_hash::FxHashMap;

use crate::binary::{HEADER_WORDS, Id, Instruction, length, opcode, string};
use crate::decorations::Decorations;
use crate::error::{Result, refuse, require};

#[derive(Default)]
pub(crate) struct Declarations<'m> {
    pub words: &'m [u32],
    /// The word at which each type, constant, variable, string or function starts.
    starts: FxHashMap<Id, u32>,
    names: FxHashMap<Id, &'m [u32]>,
    decorations: FxHashMap<Id, Decorations<'m>>,
    pub entry_points: Vec<Instruction<'m>>,
    /// The execution modes of each entry point's function.
    pub modes: FxHashMap<Id, Vec<Instruction<'m>>>,
    /// The functions and variables that have a symbol, in order.
    pub linked: Vec<Id>,
    /// The pieces of the text of each source file, by the id of its name.
    pub sources: FxHashMap<Id, Vec<&'m [u32]>>,
    /// The scalar specialization constants.
    specializable: Vec<Id>,
    /// The file that an `OpSourceContinued` adds to.
    last_source: Id,
    has_memory_model: bool,
}

impl<'m> Declarations<'m> {
    pub fn new(words: &'m [u32]) -> Result<Self> {
        require!(u32::try_from(words.len()).is_ok(), "the module has 16 GiB or more");
        let (mut all, mut index) = (Self { words, ..Self::default() }, HEADER_WORDS);
        while index < words.len() {
            let it = Instruction::read(words, index)?;
            index = all.add(it, index).map_err(|error| error.at(it.place))?;
        }
        require!(
            all.has_memory_model,
            "the module has no OpMemoryModel, up to its end at offset {:#x}",
            4 * index
        );
        Ok(all)
    }

    /// Notes the instruction at `index`, and gives the index of the next declaration.
    fn add(&mut self, it: Instruction<'m>, mut index: usize) -> Result<usize> {
        if it.id != 0 {
            require!(
                self.starts.insert(it.id, index as u32).is_none(),
                "%{} is defined twice",
                it.id
            );
        }
        match it.op {
            Op::MemoryModel => {
                let models = (
                    it.choice(0, AddressingModel::from_u32)?,
                    it.choice(1, MemoryModel::from_u32)?,
                );
                require!(
                    models == (AddressingModel::Physical64, MemoryModel::OpenCL),
                    "the module is for {:?} {:?}; the device takes Physical64 OpenCL, as `--target=spir64` gives",
                    models.0,
                    models.1
                );
                self.has_memory_model = true;
            }
            Op::EntryPoint => {
                let model = it.choice(0, ExecutionModel::from_u32)?;
                require!(model == ExecutionModel::Kernel, "a {model:?} shader is not a kernel");
                self.entry_points.push(it);
            }
            Op::ExecutionMode | Op::ExecutionModeId => {
                self.modes.entry(it.word(0)?).or_default().push(it)
            }
            Op::Name => _ = self.names.insert(it.word(0)?, it.rest(1)),
            Op::Decorate | Op::DecorateId => {
                self.decorations.entry(it.word(0)?).or_default().add(&it)?
            }
            Op::MemberDecorate => require!(
                it.word(2)? != Decoration::Volatile as u32,
                "a volatile member is not supported; mark its accesses as volatile"
            ),
            Op::GroupDecorate => {
                let group = self.decorations(it.word(0)?);
                it.rest(1)
                    .iter()
                    .for_each(|&id| self.decorations.entry(id).or_default().join(group));
            }
            Op::Source => {
                self.last_source = it.word(2).unwrap_or(0);
                self.sources.insert(self.last_source, vec![it.rest(3)]);
            }
            Op::SourceContinued => {
                self.sources.entry(self.last_source).or_default().push(it.operands)
            }
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                self.specializable.push(it.id)
            }
            Op::Function | Op::Variable => {
                self.linked.extend(self.decorations(it.id).linkage.map(|_| it.id));
                while it.op == Op::Function && opcode(self.words[index]) != Op::FunctionEnd as u32 {
                    index += length(self.words[index]);
                    require!(index < self.words.len(), "the function has no OpFunctionEnd");
                }
            }
            _ => {}
        }
        Ok(index + length(self.words[index]))
    }

    /// The instruction that declares `id`.
    pub fn get(&self, id: Id) -> Result<Instruction<'m>> {
        match self.starts.get(&id) {
            Some(&index) => Instruction::read(self.words, index as usize),
            None => refuse!("%{id} is not defined on the way to this use"),
        }
    }

    /// The instructions of a function after its `OpFunction`, up to its end.
    pub fn body(
        &self,
        function: Instruction<'m>,
    ) -> impl Iterator<Item = Result<Instruction<'m>>> + use<'m> {
        let words = self.words;
        let next = move |&index: &usize| Some(index + length(words[index]));
        let starts = std::iter::successors(next(&(function.place.offset / 4)), next);
        let starts = starts.take_while(|&index| opcode(words[index]) != Op::FunctionEnd as u32);
        starts.map(|index| Instruction::read(words, index))
    }

    /// The `OpFunction` of `id`, and its parameters.
    pub fn function(&self, id: Id) -> Result<(Instruction<'m>, Vec<Instruction<'m>>)> {
        let (function, mut params) = (self.get(id)?, Vec::new());
        require!(function.op == Op::Function, "%{id} is not a function");
        for it in self.body(function) {
            match it? {
                it if it.op == Op::FunctionParameter => params.push(it),
                it if it.op == Op::Label => break,
                _ => {}
            }
        }
        Ok((function, params))
    }

    pub fn decorations(&self, id: Id) -> Decorations<'m> {
        self.decorations.get(&id).copied().unwrap_or_default()
    }

    /// What `OpName` calls `id`, or else its symbol.
    pub fn name(&self, id: Id) -> Option<String> {
        let words = self.names.get(&id).copied().or(self.decorations(id).linkage.map(|it| it.1));
        words.map(string).filter(|name| !name.is_empty())
    }

    /// The text of an `OpString` or an `OpExtInstImport`.
    pub fn text(&self, id: Id) -> Result<String> {
        let it = self.get(id)?;
        require!(matches!(it.op, Op::String | Op::ExtInstImport), "%{id} is not a string");
        Ok(string(it.operands))
    }

    pub fn specialization_constants(&self) -> Result<Vec<(u32, usize)>> {
        let describe = |id| -> Result<_> {
            let it = self.get(id)?;
            let ty = self.get(it.ty).map_err(|error| error.at(it.place))?;
            let bytes = if ty.op == Op::TypeBool { 1 } else { ty.word(0)? as usize / 8 };
            Ok(self.decorations(id).spec_id.map(|number| (number, bytes)))
        };
        self.specializable.iter().filter_map(|&id| describe(id).transpose()).collect()
    }
}
