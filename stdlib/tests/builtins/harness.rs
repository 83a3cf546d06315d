//! Wraps one overload in a function that the interpreter can call.

use cranecl_ir::interpreter::Evaluator;
use cranecl_ir::{
    Access, Builder, Cell, Element, Function, FunctionId, GlobalData, ImageAccess, Linkage, Module,
    Op, Space, Terminator, Type, Value, verifier,
};
use cranecl_stdlib::{LATEST_VERSION, Library, Options, Overload, Ty, lookup};

use crate::numbers::{Number, edges, random};

pub fn overloads(name: &str) -> Vec<Overload> {
    lookup(name, LATEST_VERSION)
        .unwrap_or_else(|| panic!("no builtin is called {name}"))
        .overloads()
}

/// The element type and component count of a number.
pub fn shape(ty: Ty) -> (Element, usize) {
    let Ty::Number(element, components) = ty else { panic!("{ty} is not a number") };
    (element, components.into())
}

/// A module that calls one overload.
pub struct Subject {
    module: Module,
    function: FunctionId,
    result_words: usize,
}

impl Subject {
    /// Each pointer and image gets an object of its own with the next of the `contents`, so the
    /// interpreter catches any access past its ends.
    pub fn new(overload: &Overload, contents: &[&[u8]], options: Options) -> Self {
        let words = overload.params.iter().flat_map(|ty| ty.words());
        let params = words.filter(|&word| word != Type::Ptr).collect();
        let (mut module, mut function) = (Module::default(), Function::new("test", params, vec![]));
        let mut builder = Builder::new(&mut function, Function::ENTRY);
        let (mut contents, mut numbers) = (contents.iter(), 0..);
        let (mut words, mut written) = (Vec::new(), Vec::new());
        for &ty in &overload.params {
            let place = match ty {
                Ty::Pointer(pointer) => Some((pointer.space, !pointer.is_const)),
                Ty::Image(_, access) => Some((Space::Global, access != ImageAccess::ReadOnly)),
                Ty::Pipe(..) => Some((Space::Global, true)),
                _ => None,
            };
            if let Some((space, is_written)) = place {
                let bytes = contents.next().expect("each pointer has contents");
                let address = allocate(&mut module, &mut builder, space, bytes);
                words.push(address);
                written.extend(is_written.then_some((address, space, bytes.len())));
            }
            let rest = numbers.by_ref().take(ty.words().len() - place.iter().len());
            words.extend(rest.map(|index| builder.function.param(index)));
        }
        let mut results = Library::new(options).emit(&mut module, &mut builder, overload, &words);
        let result_words = results.len();
        assert!(results.iter().map(|&word| builder.ty(word)).eq(overload.result.words()));
        for (address, space, size) in written {
            for offset in 0..size {
                let byte = builder.ptr_offset(address, offset as i64);
                results.push(builder.load(Access::new(Cell::U8, space), byte));
            }
        }
        builder.function.results = results.iter().map(|&word| builder.ty(word)).collect();
        builder.terminate(Terminator::Return(results));
        let function = module.functions.push(function);
        verifier::verify(&module).unwrap_or_else(|error| panic!("{overload}: {error}"));
        Self { module, function, result_words }
    }

    /// A function from the words that are not pointers to the result's words and the bytes of all
    /// writable objects.
    pub fn caller(&self) -> impl Fn(&[u64]) -> (Vec<u64>, Vec<u8>) {
        let evaluator = Evaluator::new(&self.module);
        move |words| {
            let mut results = evaluator.call(self.function, words).expect("no fault");
            let memory = results.split_off(self.result_words);
            (results, memory.into_iter().map(|byte| byte as u8).collect())
        }
    }
}

/// One call of an overload.
pub fn call(overload: &Overload, contents: &[&[u8]], words: &[u64]) -> (Vec<u64>, Vec<u8>) {
    Subject::new(overload, contents, Options::default()).caller()(words)
}

pub fn allocate(module: &mut Module, builder: &mut Builder, space: Space, bytes: &[u8]) -> Value {
    let size = bytes.len() as u64;
    if matches!(space, Space::Global | Space::Constant | Space::Generic) {
        let global = module.globals.push(GlobalData {
            name: format!("object{}", module.globals.len()),
            linkage: Linkage::Internal,
            space: if space == Space::Generic { Space::Global } else { space },
            size,
            align: 16,
            initial: bytes.into(),
            relocations: Vec::new(),
        });
        return builder.push(Op::Global(global), Type::Ptr);
    }
    // A slot stands in for local memory, which a lone function call does not have.
    let address = builder.slot("object", size, 16);
    for (offset, &byte) in (0..).zip(bytes) {
        let (place, byte) =
            (builder.ptr_offset(address, offset), builder.int(Type::I32, byte.into()));
        builder.store(Access::new(Cell::U8, space), place, byte);
    }
    address
}

/// Argument lists for one component: combinations of edge values, and random ones.
pub fn usual_rows(overload: &Overload) -> Vec<Vec<Number>> {
    let elements: Vec<Element> = overload.params.iter().map(|&ty| shape(ty).0).collect();
    let mut rows = elements.iter().fold(vec![Vec::new()], |rows, &element| {
        let longer = |row: &Vec<Number>, edge| [&row[..], &[edge]].concat();
        edges(element).into_iter().flat_map(|e| rows.iter().map(move |r| longer(r, e))).collect()
    });
    let rng = &mut fastrand::Rng::with_seed(1);
    rows.extend((0..200).map(|_| elements.iter().map(|&e| random(e, rng)).collect()));
    rows
}

/// Checks that each component of each overload's result is `right` for its arguments. A scalar
/// overload gets all of its `rows`, and a vector one a sample with a row in each component.
pub fn check_lanewise(
    overloads: &[Overload],
    rows: impl Fn(&Overload) -> Vec<Vec<Number>>,
    right: impl Fn(&Overload, &[Number], Number) -> bool,
) {
    assert!(!overloads.is_empty());
    let rng = &mut fastrand::Rng::with_seed(2);
    let mut known_rows = std::collections::HashMap::new();
    for overload in overloads {
        let subject = Subject::new(overload, &[], Options::default());
        let (call, (element, components)) = (subject.caller(), shape(overload.result));
        let elements: Vec<Element> = overload.params.iter().map(|&ty| shape(ty).0).collect();
        let rows: &Vec<_> = known_rows.entry(elements).or_insert_with(|| rows(overload));
        let batches: Vec<Vec<_>> = match components {
            1 => rows.iter().map(|row| vec![row]).collect(),
            _ => vec![(0..components).map(|_| &rows[rng.usize(..rows.len())]).collect()],
        };
        for batch in batches {
            let sizes = || overload.params.iter().map(|&ty| shape(ty).1).enumerate();
            let lanes = sizes().flat_map(|(at, size)| batch[..size].iter().map(move |row| row[at]));
            let (results, _) = call(&lanes.map(|number| number.bits).collect::<Vec<_>>());
            for (lane, bits) in results.into_iter().enumerate() {
                let row: Vec<Number> = sizes().map(|(at, size)| batch[lane % size][at]).collect();
                let got = Number { element, bits };
                assert!(right(overload, &row, got), "{overload} of {row:x?} gave {bits:#x}");
            }
        }
    }
}

/// The overloads of `name` whose first parameter is, or is not, a float.
pub fn overloads_where(name: &str, is_floating: bool) -> Vec<Overload> {
    use cranecl_stdlib::ElementFacts;
    let mut overloads = overloads(name);
    overloads.retain(|overload| shape(overload.params[0]).0.is_floating() == is_floating);
    overloads
}
