//! The expression builder that templates are written in.
//!
//! [`Expr`], [`Cond`] and [`Ptr`] are `Copy` handles whose operators append IR. Operations on
//! constants are folded and a branch on a constant emits only its live side, so a template may ask
//! at run time about things that are usually known.

mod cast;
mod cond;
mod expr;
mod ptr;

use std::cell::{Cell, RefCell};
use std::mem;

use cranecl_ir::{
    Block, Builder, Element, Function, FunctionId, Global, GlobalData, Inlining, Linkage, Module,
    Op, Position, Query, Space, Terminator, Type, Value, eval,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use cond::Cond;
pub use expr::{Expr, Operand};
pub use ptr::Ptr;

use crate::Options;

/// The components of a vector, or any short list of values.
pub type Exprs<'b> = SmallVec<[Expr<'b>; 4]>;

/// What templates have added to a module so far, by name.
#[derive(Debug, Default)]
pub(crate) struct Instances {
    functions: FxHashMap<String, (FunctionId, SmallVec<[Element; 4]>)>,
    tables: FxHashMap<&'static str, Global>,
}

/// The place where a template's instructions go.
///
/// It owns the function and the module while a template runs, so that handles need one lifetime.
pub struct Emitter {
    options: Options,
    function: RefCell<Function>,
    block: Cell<Block>,
    position: Cell<Position>,
    module: RefCell<Module>,
    instances: RefCell<Instances>,
}

impl Emitter {
    /// Runs `template` at the builder's cursor, and leaves the cursor after what it emitted.
    pub(crate) fn run<R>(
        options: &Options,
        instances: &mut Instances,
        module: &mut Module,
        builder: &mut Builder<'_>,
        template: impl FnOnce(&Emitter) -> R,
    ) -> R {
        let placeholder = Function::new("", Vec::new(), Vec::new());
        let emitter = Self {
            options: options.clone(),
            function: RefCell::new(mem::replace(builder.function, placeholder)),
            block: Cell::new(builder.block),
            position: Cell::new(builder.position),
            module: RefCell::new(mem::take(module)),
            instances: RefCell::new(mem::take(instances)),
        };
        let result = template(&emitter);
        *builder.function = emitter.function.into_inner();
        builder.block = emitter.block.get();
        *module = emitter.module.into_inner();
        *instances = emitter.instances.into_inner();
        result
    }

    /// The build options.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Gives `value` an element type. It must already be extended as that type is.
    pub fn expr(&self, element: Element, value: Value) -> Expr<'_> {
        Expr::new(self, element, value)
    }

    /// The constant of `element` that is nearest to `number`. Integers wrap.
    pub fn constant<'b>(&'b self, element: Element, number: impl Operand<'b>) -> Expr<'b> {
        number.to_expr(self, element)
    }

    /// The constant of `element` with the low bits of `bits`.
    pub fn from_bits(&self, element: Element, bits: u64) -> Expr<'_> {
        let extended = match element {
            Element::Char => bits as i8 as u64,
            Element::Short => bits as i16 as u64,
            Element::Uchar => bits & 0xff,
            Element::Ushort | Element::Half => bits & 0xffff,
            _ => bits,
        };
        self.expr(element, self.function.borrow_mut().constant(element.cell().ty(), extended))
    }

    /// A constant condition.
    pub fn truth(&self, is_true: bool) -> Cond<'_> {
        Cond::new(self, self.function.borrow_mut().constant(Type::Bool, is_true.into()))
    }

    /// A fact about the work-item, as a `ulong`.
    pub fn query(&self, query: Query) -> Expr<'_> {
        self.expr(Element::Ulong, self.push(Op::Query(query), Type::I64))
    }

    /// A constant array with these bit patterns, of which a module holds one for each `name`.
    pub fn table(
        &self,
        name: &'static str,
        element: Element,
        entries: &[impl Copy + Into<u64>],
    ) -> Ptr<'_> {
        let global = *self.instances.borrow_mut().tables.entry(name).or_insert_with(|| {
            let size = element.cell().bytes();
            let bytes = |&entry| Into::<u64>::into(entry).to_le_bytes().into_iter();
            let initial: Vec<u8> =
                entries.iter().flat_map(|entry| bytes(entry).take(size as usize)).collect();
            self.module.borrow_mut().globals.push(GlobalData {
                name: format!("builtin.{name}"),
                linkage: Linkage::Internal,
                space: Space::Constant,
                size: initial.len() as u64,
                align: size,
                initial: initial.into(),
                relocations: Vec::new(),
            })
        });
        Ptr::new(self, self.push(Op::Global(global), Type::Ptr), Space::Constant, element)
    }

    /// An array in local memory, of which a module holds one for each `name`.
    pub fn local_array(&self, name: &'static str, element: Element, length: u32) -> Ptr<'_> {
        let global = *self.instances.borrow_mut().tables.entry(name).or_insert_with(|| {
            self.module.borrow_mut().globals.push(GlobalData {
                name: format!("builtin.{name}"),
                linkage: Linkage::Internal,
                space: Space::Local,
                size: (element.cell().bytes() * length).into(),
                align: (element.cell().bytes() * length).next_power_of_two().min(64),
                initial: Default::default(),
                relocations: Vec::new(),
            })
        });
        Ptr::new(self, self.push(Op::Global(global), Type::Ptr), Space::Local, element)
    }

    /// A private array.
    pub fn array(&self, name: &str, element: Element, length: u32) -> Ptr<'_> {
        let size = element.cell().bytes();
        let address = self.build(|builder| builder.slot(name, (size * length).into(), size));
        Ptr::new(self, address, Space::Private, element)
    }

    /// A `while` loop over `N` variables. Gives their values when `proceed` first fails.
    pub fn repeat<'b, const N: usize>(
        &'b self,
        initial: [Expr<'b>; N],
        proceed: impl FnOnce([Expr<'b>; N]) -> Cond<'b>,
        step: impl FnOnce([Expr<'b>; N]) -> [Expr<'b>; N],
    ) -> [Expr<'b>; N] {
        let before = self.block.get();
        let [header, body, after] = [(); 3].map(|()| self.add_block(false));
        self.build(|builder| builder.jump(header));
        self.block.set(header);
        let variables = initial.map(|first| self.phi(first.element(), &[(before, first)]));
        let again = proceed(variables);
        self.build(|builder| builder.branch(again.value(), body, after));
        self.block.set(body);
        let next = step(variables);
        self.build(|builder| {
            for (variable, next) in variables.iter().zip(next) {
                debug_assert_eq!(variable.element(), next.element());
                builder.add_incoming(variable.value(), builder.block, next.value());
            }
            builder.jump(header);
        });
        self.block.set(after);
        variables
    }

    /// Calls `body` as a function, of which a module holds one for each `name` and argument types.
    pub fn call<'b, const N: usize, const M: usize>(
        &'b self,
        name: &str,
        inlining: Inlining,
        arguments: [Expr<'b>; N],
        body: fn([Expr<'b>; N]) -> [Expr<'b>; M],
    ) -> [Expr<'b>; M] {
        let results = self.call_with(name, inlining, None, &arguments, |_, params| {
            body(std::array::from_fn(|index| params[index])).into_iter().collect()
        });
        std::array::from_fn(|index| results[index])
    }

    /// [`Self::call`] with lists of any length, and perhaps a pointer before the other arguments.
    /// `body` must use no value of the caller, and depend on nothing that `name` does not say.
    pub fn call_with<'b>(
        &'b self,
        name: &str,
        inlining: Inlining,
        pointer: Option<Ptr<'b>>,
        arguments: &[Expr<'b>],
        body: impl FnOnce(Option<Ptr<'b>>, &[Expr<'b>]) -> Exprs<'b>,
    ) -> Exprs<'b> {
        let mut symbol = format!("builtin.{name}");
        for run in arguments.chunk_by(|a, b| a.element() == b.element()) {
            symbol.extend([".", run[0].element().name()]);
        }
        let words: Vec<Value> =
            pointer.iter().map(|p| p.value()).chain(arguments.iter().map(|a| a.value())).collect();

        let known = self.instances.borrow().functions.get(&symbol).cloned();
        let (callee, elements) = known.unwrap_or_else(|| {
            let params = words.iter().map(|&word| self.function.borrow().ty(word)).collect();
            let mut function = Function::new(symbol.clone(), params, Vec::new());
            function.inlining = inlining;
            let instance = self.define(function, || {
                let mut words = (0..).map(|index| self.function.borrow_mut().param(index));
                let pointer = pointer.zip(words.by_ref().take(pointer.iter().len()).next());
                let params: Exprs<'b> =
                    arguments.iter().zip(words).map(|(a, w)| self.expr(a.element(), w)).collect();
                body(pointer.map(|(pointer, word)| pointer.with_value(word)), &params)
            });
            self.instances.borrow_mut().functions.insert(symbol, instance.clone());
            instance
        });

        let types: SmallVec<[Type; 4]> = elements.iter().map(|e| e.cell().ty()).collect();
        let results = self.build(|builder| builder.call(callee, words, &types));
        elements.iter().zip(results).map(|(&element, value)| self.expr(element, value)).collect()
    }

    /// Fills `function` from `body` and adds it to the module.
    fn define<'b>(
        &'b self,
        function: Function,
        body: impl FnOnce() -> Exprs<'b>,
    ) -> (FunctionId, SmallVec<[Element; 4]>) {
        let caller = self.function.replace(function);
        let (block, position) = (self.block.replace(Function::ENTRY), self.position.take());
        let results = body();
        let words = results.iter().map(|result| result.value()).collect();
        self.build(|builder| builder.terminate(Terminator::Return(words)));
        let mut function = self.function.replace(caller);
        self.block.set(block);
        self.position.set(position);
        function.results = results.iter().map(|result| result.element().cell().ty()).collect();
        let id = self.module.borrow_mut().functions.push(function);
        (id, results.iter().map(|result| result.element()).collect())
    }

    /// Appends any operation, or gives its result if the operands settle it.
    pub fn push(&self, op: Op, ty: Type) -> Value {
        self.build(|builder| {
            fold(builder.function, &op, ty).unwrap_or_else(|| builder.push(op, ty))
        })
    }

    /// Runs `body`, and states what `ordering` says of each instruction that it appends.
    pub fn ordered<R>(
        &self,
        ordering: impl Fn(&Op) -> Option<cranecl_ir::Ordering>,
        body: impl FnOnce() -> R,
    ) -> R {
        let first = self.function.borrow().values.len();
        let result = body();
        for data in self.function.borrow_mut().values.values_mut().skip(first) {
            data.stated_ordering = ordering(&data.op);
        }
        result
    }

    /// Lends the IR's own builder.
    pub fn build<R>(&self, build: impl FnOnce(&mut Builder<'_>) -> R) -> R {
        let function = &mut *self.function.borrow_mut();
        build(&mut Builder { function, block: self.block.get(), position: self.position.get() })
    }

    /// Lends the module.
    pub fn with_module<R>(&self, change: impl FnOnce(&mut Module) -> R) -> R {
        change(&mut self.module.borrow_mut())
    }

    fn constant_bits(&self, value: Value) -> Option<u64> {
        self.function.borrow().as_constant(value)
    }

    /// Adds a block, which is cold if the current one is.
    fn add_block(&self, cold: bool) -> Block {
        let function = &mut *self.function.borrow_mut();
        let block = function.add_block();
        function.blocks[block].cold = cold || function.blocks[self.block.get()].cold;
        block
    }

    fn phi(&self, element: Element, incoming: &[(Block, Expr<'_>)]) -> Expr<'_> {
        debug_assert!(incoming.iter().all(|(_, expr)| expr.element() == element));
        let incoming = incoming.iter().map(|&(block, expr)| (block, expr.value())).collect();
        self.expr(element, self.build(|builder| builder.phi(element.cell().ty(), incoming)))
    }
}

fn fold(function: &mut Function, op: &Op, ty: Type) -> Option<Value> {
    let known = |value| function.as_constant(value);
    let bits = match *op {
        Op::Unary(op, a) => eval::unary(op, ty, known(a)?),
        Op::Binary(op, a, b) => eval::binary(op, ty, known(a)?, known(b)?),
        Op::Compare(test, a, b) => eval::compare(test, function.ty(a), known(a)?, known(b)?).into(),
        Op::Convert(op, a) => eval::convert(op, function.ty(a), ty, known(a)?),
        Op::Select(condition, a, b) => return Some(if known(condition)? != 0 { a } else { b }),
        Op::PtrAdd(pointer, bytes) => return (known(bytes)? == 0).then_some(pointer),
        _ => return None,
    };
    Some(function.constant(ty, bits))
}
