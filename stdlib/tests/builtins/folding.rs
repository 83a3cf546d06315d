//! What is left of the image templates once a launch has made the format and sampler constants.

use cranecl_ir::analysis::{Assumptions, Cfg};
use cranecl_ir::passes;
use cranecl_ir::{Cell, Element, Function, ImageAccess, ImageShape, Kernel, Module, Op};
use cranecl_stdlib::image::{channel_order::*, channel_type::*, sampler};
use cranecl_stdlib::{Library, Options, Ty, lookup};

/// A call on a 2D image, optimized with these as its words from the channel order on.
fn specialized(name: &str, access: ImageAccess, rest: [Ty; 2], words: &[u32]) -> Function {
    let arguments = [Ty::Image(ImageShape::Image2d, access), rest[0], rest[1]];
    let overload = lookup(name, 120).unwrap().resolve(&arguments).unwrap();
    let (mut module, options) = (Module::default(), passes::Options::default());
    let library = &mut Library::new(Options { has_fma: true, ..Options::default() });
    let id = library.function(&mut module, &overload);
    module.kernels.push(Kernel {
        name: name.into(),
        function: id,
        params: Vec::new(),
        required_local_size: None,
        required_sub_group_size: None,
        attributes: String::new(),
    });
    passes::optimize(&mut module, &options).unwrap();

    let mut function = module.functions[id].clone();
    let constants: Vec<_> =
        (6..).zip(words).map(|(at, &word)| (Op::Param(at), word.into())).collect();
    passes::substitute(&mut function, &constants);
    passes::specialize(&mut function, &module, &options, &Assumptions::default());
    function
}

fn operations(function: &Function) -> Vec<&Op> {
    let blocks = Cfg::new(function).order().to_vec();
    blocks
        .iter()
        .flat_map(|&block| &function.blocks[block].values)
        .map(|&v| function.op(v))
        .collect()
}

fn cells(function: &Function) -> Vec<Cell> {
    operations(function).iter().filter_map(|op| Some(op.access()?.0.cell)).collect()
}

fn choices(function: &Function) -> usize {
    operations(function).iter().filter(|op| matches!(op, Op::Select(..) | Op::Phi(_))).count()
}

#[test]
fn a_bilinear_read_is_four_loads_and_straight_arithmetic() {
    let rest = [Ty::Sampler, Ty::Number(Element::Float, 2)];
    let words = [RGBA, UNORM_INT8, sampler::CLAMP_TO_EDGE | sampler::LINEAR];
    let read = specialized("read_imagef", ImageAccess::ReadOnly, rest, &words);
    assert_eq!(cells(&read), [Cell::I32; 4]);
    assert_eq!(choices(&read), 0);
}

#[test]
fn a_write_is_one_store() {
    let rest = [Ty::Number(Element::Int, 2), Ty::Number(Element::Float, 4)];
    let write = specialized("write_imagef", ImageAccess::WriteOnly, rest, &[BGRA, UNORM_INT8]);
    assert_eq!(cells(&write), [Cell::I32]);
    assert_eq!(choices(&write), 0);
}
