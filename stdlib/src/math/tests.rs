//! The templates in the interpreter, as a processor without fused multiply-add gets them. The root
//! crate's tests cover compiled code, as this machine gets it.

use cranecl_accuracy::{Column, FUNCTIONS, Format, Grade, Subject, Tally};
use cranecl_ir::interpreter::{Argument, run_on};
use cranecl_ir::{Element, Geometry, Module, Space, verifier};

use crate::{Library, Options, Pointee, Pointer, Ty, lookup};

#[test]
fn every_function_is_within_its_limit_without_fma() {
    let mut rng = fastrand::Rng::with_seed(1);
    for function in FUNCTIONS {
        for subject in Format::ALL.into_iter().flat_map(|format| Subject::forms(function, format)) {
            if let Some(name) = subject.builtin() {
                let mut inputs = subject.edge_inputs();
                inputs.extend((0..200).map(|_| subject.hard_input(&mut rng)));
                let tally = interpret(&name, &subject, &inputs);
                assert_eq!(tally.wrong, 0, "{subject}: {:?}", tally.worst_wrong);
            }
        }
    }
}

fn interpret(name: &str, subject: &Subject, inputs: &[[f64; 3]]) -> Tally {
    let numbers = subject.params().into_iter().map(|param| Ty::Number(element(param), 1));
    let pointer = subject.pointee().map(|pointee| {
        let pointee = Pointee::Number(element(pointee), 1);
        Ty::Pointer(Pointer { space: Space::Global, pointee, is_const: false, is_volatile: false })
    });
    let params: Vec<Ty> = numbers.chain(pointer).collect();
    let overload = lookup(name, 120).unwrap().resolve(&params).unwrap();
    let relaxed_math = subject.grade == Grade::Relaxed;
    let options = Options { has_fma: false, relaxed_math, ..Options::default() };
    let mut module = Module::default();
    let kernel = Library::new(options).map_kernel(&mut module, &overload);
    verifier::verify(&module).unwrap();

    let run = |buffers: &[&[u8]], results: &mut [u8]| {
        let mut arguments: Vec<_> = buffers.iter().map(|b| Argument::Buffer(b.to_vec())).collect();
        arguments.resize_with(params.len() + 1, || Argument::Buffer(vec![0; 8 * inputs.len()]));
        run_on(&module, &kernel, Geometry::linear(inputs.len() as u64, 1), &mut arguments).map(
            |()| {
                let measured = &arguments[params.len() - usize::from(subject.is_stored())];
                let Argument::Buffer(bytes) = measured else { unreachable!() };
                results.copy_from_slice(&bytes[..results.len()]);
            },
        )
    };
    subject.measure(inputs, run).unwrap().into_iter().collect()
}

fn element(column: Column) -> Element {
    match column {
        Column::Real(Format::Half) => Element::Half,
        Column::Real(Format::Float) => Element::Float,
        Column::Real(Format::Double) => Element::Double,
        Column::Int => Element::Int,
    }
}
