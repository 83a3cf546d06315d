//! Functions: their signatures, their entries and exits, and calls to them.
//!
//! A function that other units can see has the calling convention of the OpenCL C front end, so
//! that the two can be linked: see [`cranecl_ir::aggregate`]. It passes a truth value as an
//! integer, and sign-extends a narrow integer that has the attribute `Sext`.

use std::rc::Rc;

use cranecl_ir::aggregate::MAX_SCALARIZED_BYTES;
use cranecl_ir::{
    self as ir, Cell, Element, Function, FunctionId, Linkage, Space, Terminator, Value,
};
use rspirv::spirv::Op;
use smallvec::smallvec;

use super::memory::Address;
use super::types::{Kind, Leaf, Type, signed};
use super::{Lowerer, Target, Unit, Words};
use crate::binary::{Id, Instruction};
use crate::decorations::Marks;
use crate::error::{Result, require};

/// Who calls a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Convention {
    Call,
    /// The runtime, which passes each aggregate as a pointer to constant memory.
    Launch,
}

pub(super) struct Signature<'m> {
    pub declaration: Instruction<'m>,
    pub id: FunctionId,
    pub params: Vec<Param<'m>>,
    result: Rc<Type>,
    /// Whether calls may cross to or from another unit or the runtime.
    is_foreign: bool,
}

pub(super) struct Param<'m> {
    pub declaration: Instruction<'m>,
    pub ty: Rc<Type>,
    pub passing: Passing,
}

/// How a parameter crosses a call. All but `Words` hold the aggregate in question.
pub(super) enum Passing {
    Words,
    /// A pointer to a copy that the caller makes.
    Copy(Rc<Type>),
    /// The cells of what the pointer points to.
    Cells(Rc<Type>, Vec<(u64, Cell)>),
    /// Not passed: the callee writes to a temporary, and returns its cells as further results.
    Results(Rc<Type>, Vec<(u64, Cell)>),
    /// A pointer to a kernel's argument in constant memory. It is copied if it may be written.
    Argument(Rc<Type>),
}

impl<'m> Unit<'m> {
    /// The IR function for `id`. Its body is lowered later.
    pub(super) fn function(&mut self, id: Id, convention: Convention) -> Result<Rc<Signature<'m>>> {
        if let Some(known) = self.functions.get(&(id, convention)) {
            return Ok(known.clone());
        }
        let (declaration, params) = self.declarations.function(id)?;
        let symbol = if convention == Convention::Call { self.symbol(id)? } else { None };
        let is_foreign = symbol.is_some() || convention == Convention::Launch;
        let describe = |it: Instruction<'m>| {
            self.param(it, convention, is_foreign).map_err(|error| error.at(it.place))
        };
        let params = params.into_iter().map(describe).collect::<Result<Vec<_>>>()?;
        let result = self.ty(declaration.ty).map_err(|error| error.at(declaration.place))?;
        let (mut types, mut results) = (Vec::new(), self.word_types(&result, is_foreign)?);
        for param in &params {
            match &param.passing {
                Passing::Words => types.extend(self.word_types(&param.ty, is_foreign)?),
                Passing::Copy(_) | Passing::Argument(_) => types.push(ir::Type::Ptr),
                Passing::Cells(_, cells) => types.extend(cells.iter().map(|it| it.1.ty())),
                Passing::Results(_, cells) => results.extend(cells.iter().map(|it| it.1.ty())),
            }
        }
        let (name, linkage) = symbol.unwrap_or_else(|| (self.internal_name(id), Linkage::Internal));
        let mut function = Function::new(name, types, results);
        function.linkage = linkage;
        let signature = Signature {
            declaration,
            id: self.module.functions.push(function),
            params,
            result,
            is_foreign,
        };
        let signature = Rc::new(signature);
        self.functions.insert((id, convention), signature.clone());
        self.pending_functions.extend((linkage != Linkage::Imported).then(|| signature.clone()));
        Ok(signature)
    }

    fn param(
        &mut self,
        declaration: Instruction<'m>,
        convention: Convention,
        is_foreign: bool,
    ) -> Result<Param<'m>> {
        let (ty, marks) =
            (self.ty(declaration.ty)?, self.declarations.decorations(declaration.id).marks);
        let passing = match (&ty.kind, convention) {
            (Kind::Pointer(Space::Private, _), Convention::Launch) => {
                Passing::Argument(self.pointee(&ty)?.1)
            }
            (_, Convention::Launch) if ty.is_aggregate() => Passing::Argument(ty.clone()),
            (Kind::Pointer(..), Convention::Call)
                if marks.intersects(Marks::BY_VALUE | Marks::RESULT) =>
            {
                let (_, whole) = self.pointee(&ty)?;
                let cells =
                    (is_foreign && whole.size <= MAX_SCALARIZED_BYTES).then(|| whole.cells());
                match (cells, marks.contains(Marks::BY_VALUE)) {
                    (Some(cells), true) => Passing::Cells(whole, cells),
                    (Some(cells), false) => Passing::Results(whole, cells),
                    (None, true) => Passing::Copy(whole),
                    (None, false) => Passing::Words,
                }
            }
            _ => Passing::Words,
        };
        Ok(Param { declaration, ty, passing })
    }

    fn word_types(&mut self, ty: &Type, is_foreign: bool) -> Result<Vec<ir::Type>> {
        Ok(self
            .leaves(ty)?
            .iter()
            .map(|it| if is_foreign { it.cell.ty() } else { it.ty })
            .collect())
    }

    fn internal_name(&mut self, id: Id) -> String {
        let mut name = self.declarations.name(id).unwrap_or_else(|| format!("function{id}"));
        while !self.symbols.insert(name.clone()) {
            name = format!("{name}.{}", self.module.functions.len());
        }
        name
    }

    pub(super) fn define(&mut self, signature: &Signature<'m>) -> Result {
        let body = self.declarations.body(signature.declaration).collect::<Result<Vec<_>>>()?;
        let mut function = self.module.functions[signature.id].clone();
        let words: Vec<_> = (0..function.params.len()).map(|index| function.param(index)).collect();
        let (mut lowerer, mut words) = (Lowerer::new(self, &mut function), words.into_iter());
        lowerer.begin(&signature.declaration);
        for param in &signature.params {
            lowerer
                .receive(param, signature, &body, &mut words)
                .map_err(|error| error.at(param.declaration.place))?;
        }
        lowerer.blocks(signature, &body)?;
        lowerer.finish(signature.id);
        self.module.functions[signature.id] = function;
        Ok(())
    }
}

impl Lowerer<'_, '_> {
    fn receive(
        &mut self,
        param: &Param<'_>,
        signature: &Signature<'_>,
        body: &[Instruction<'_>],
        words: &mut impl Iterator<Item = Value>,
    ) -> Result {
        let it = &param.declaration;
        let address = match &param.passing {
            Passing::Words | Passing::Copy(_) => {
                let words = self.take(&param.ty, signature, words)?;
                return self.define(it, words, Target::default());
            }
            Passing::Cells(whole, cells) => {
                let room = self.room_for(param, whole)?;
                self.store_cells(room, cells, words);
                room
            }
            Passing::Results(whole, _) => self.room_for(param, whole)?,
            Passing::Argument(whole) => {
                let given = Address::new(
                    words.next().expect("the signature has a pointer"),
                    Space::Constant,
                );
                if param.ty.is_aggregate() {
                    let words = self.load_words(given, whole)?;
                    return self.define(it, words, Target::default());
                }
                self.unit.spend(body.len() as u64)?;
                if is_only_read(it.id, body) {
                    given
                } else {
                    let room = self.room_for(param, whole)?;
                    self.copy(room, given, whole.size, Some(whole), 1)?;
                    room
                }
            }
        };
        self.define(it, smallvec![address.pointer], Target { space: Some(address.space), ty: None })
    }

    /// Private memory for the aggregate that `param` points to.
    fn room_for(&mut self, param: &Param<'_>, whole: &Type) -> Result<Address> {
        let align = self.unit.alignment(param.declaration.id, whole)?;
        Ok(Address::new(self.builder.slot("temporary", whole.size, align), Space::Private))
    }

    /// A value from the words that carried it across a call.
    fn take(
        &mut self,
        ty: &Type,
        signature: &Signature<'_>,
        words: &mut impl Iterator<Item = Value>,
    ) -> Result<Words> {
        let leaves = self.unit.leaves(ty)?;
        let take = |(leaf, word): (&Leaf, _)| match (leaf.ty, leaf.cell) {
            _ if !signature.is_foreign => word,
            (ir::Type::Bool, _) => self.truth(word),
            (_, Cell::U8) => self.clear_above(word, Element::Uchar),
            (_, Cell::U16) => self.clear_above(word, Element::Ushort),
            _ => word,
        };
        Ok(leaves.iter().zip(words).map(take).collect())
    }

    /// The words that carry the operand `id` to the parameter or the result `receiver`.
    fn pass(&mut self, id: Id, receiver: Id, signature: &Signature<'_>) -> Result<Words> {
        let (operand, marks) =
            (self.operand(id)?, self.unit.declarations.decorations(receiver).marks);
        let pass = |word| match operand.ty.kind {
            _ if !signature.is_foreign => word,
            Kind::Number(element, _) if marks.contains(Marks::SIGN_EXTENDED) => {
                self.extend(word, signed(element))
            }
            _ => self.without_bool(word),
        };
        Ok(operand.words.iter().copied().map(pass).collect())
    }

    /// Ends the block with a return. A missing value is zero.
    pub(super) fn leave(&mut self, signature: &Signature<'_>, value: Option<Id>) -> Result {
        let mut results = match value {
            Some(id) => self.pass(id, signature.declaration.id, signature)?.into_vec(),
            None => {
                let types = self.unit.word_types(&signature.result, signature.is_foreign)?;
                types.into_iter().map(|ty| self.builder.int(ty, 0)).collect()
            }
        };
        for param in &signature.params {
            if let Passing::Results(_, cells) = &param.passing {
                let (room, _) = self.address(param.declaration.id)?;
                results.extend(cells.iter().map(|&cell| self.load_cell(room, cell)));
            }
        }
        self.builder.terminate(Terminator::Return(results));
        Ok(())
    }

    pub(super) fn call(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let (callee, arguments) = (self.unit.function(it.word(0)?, Convention::Call)?, it.rest(1));
        let count = callee.params.len();
        require!(
            arguments.len() == count,
            "the function takes {count} arguments, not {}",
            arguments.len()
        );
        let mut words = Vec::new();
        for (param, &id) in callee.params.iter().zip(arguments) {
            match &param.passing {
                Passing::Words | Passing::Argument(_) => {
                    words.extend(self.pass(id, param.declaration.id, &callee)?)
                }
                Passing::Copy(whole) => {
                    let ((source, _), room) = (self.address(id)?, self.room_for(param, whole)?);
                    self.copy(room, source, whole.size, Some(whole), 1)?;
                    words.push(room.pointer);
                }
                Passing::Cells(_, cells) => {
                    let (source, _) = self.address(id)?;
                    words.extend(cells.iter().map(|&cell| self.load_cell(source, cell)));
                }
                Passing::Results(..) => {}
            }
        }
        let mut results = self
            .builder
            .call(callee.id, words, &self.unit.module.functions[callee.id].results)
            .into_iter();
        let result = self.take(&callee.result, &callee, &mut results)?;
        for (param, &id) in callee.params.iter().zip(arguments) {
            if let Passing::Results(_, cells) = &param.passing {
                let (room, _) = self.address(id)?;
                self.store_cells(room, cells, &mut results);
            }
        }
        Ok(result)
    }
}

/// Whether a pointer, and those that are derived from it, are only ever read through. Operands are
/// not decoded, so a literal that equals one of their ids gives a false "no", which is safe.
fn is_only_read(pointer: Id, body: &[Instruction<'_>]) -> bool {
    let mut derived = rustc_hash::FxHashSet::from_iter([pointer]);
    let derives = |it: &Instruction<'_>| {
        use Op::*;
        matches!(
            it.op,
            AccessChain
                | InBoundsAccessChain
                | PtrAccessChain
                | InBoundsPtrAccessChain
                | Bitcast
                | PtrCastToGeneric
        )
    };
    // A second round finds more only if a use stands before its definition. That also gives "no".
    for round in 0..2 {
        for it in body.iter().filter(|it| derives(it)) {
            if it.word(0).is_ok_and(|base| derived.contains(&base))
                && derived.insert(it.id)
                && round == 1
            {
                return false;
            }
        }
    }
    body.iter().all(|it| {
        let others = match it.op {
            _ if derives(it) => &[],
            Op::Load | Op::LifetimeStart | Op::LifetimeStop | Op::Line | Op::CompositeExtract => {
                &[]
            }
            Op::CopyMemory | Op::CopyMemorySized => &it.operands[..it.operands.len().min(1)],
            Op::Store => &it.operands[..it.operands.len().min(2)],
            _ => it.operands,
        };
        !others.iter().any(|id| derived.contains(id))
    })
}
