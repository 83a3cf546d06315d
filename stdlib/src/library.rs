//! Puts builtins into a module.

use cranecl_ir::{
    Builder, Element, Function, FunctionId, Kernel, KernelParam, Module, ParamKind, Query, Space,
    Terminator, Type, Value,
};

use crate::call::Call;
use crate::template::{Emitter, Instances, Ptr};
use crate::types::stride;
use crate::{Overload, Pointee, Pointer, Ty, printf};

/// The facts about a build that templates depend on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The language version, such as 120 or 300.
    pub version: u16,
    /// Whether the target fuses a multiplication and an addition in hardware.
    pub has_fma: bool,
    /// `-cl-unsafe-math-optimizations` or `-cl-fast-relaxed-math`: the relaxed error limits apply.
    pub relaxed_math: bool,
    /// `-cl-finite-math-only`: no argument or result is infinite or NaN.
    pub finite_math: bool,
    /// `-cl-denorms-are-zero`: subnormal numbers may be taken for zero.
    pub denorms_are_zero: bool,
    /// Builtins, such as `native_exp(float)`, that become calls to imports of that name.
    pub replaced: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            version: 120,
            has_fma: false,
            relaxed_math: false,
            finite_math: false,
            denorms_are_zero: false,
            replaced: Vec::new(),
        }
    }
}

/// The builtins of one module. It remembers which functions and tables the module already has.
#[derive(Debug)]
pub struct Library {
    options: Options,
    instances: Instances,
}

impl Library {
    /// The library of a module that has no builtin yet.
    pub fn new(options: Options) -> Self {
        Self { options, instances: Instances::default() }
    }

    /// Emits a call, and gives the result's words. `words` are those of each argument in turn,
    /// converted to the overload's parameter types. The builder may end up in another block.
    pub fn emit(
        &mut self,
        module: &mut Module,
        builder: &mut Builder<'_>,
        overload: &Overload,
        words: &[Value],
    ) -> Vec<Value> {
        crate::replaced::emit(&self.options.replaced, module, builder, overload, words)
            .unwrap_or_else(|| {
                self.template(module, builder, |b| Call::new(b, overload, words).emit().into_vec())
            })
    }

    /// Emits a `printf` of which [`check_printf`](crate::check_printf) found no error, and gives its
    /// `int` result. The first argument is the format, whose text may be known.
    pub fn emit_printf(
        &mut self,
        module: &mut Module,
        builder: &mut Builder<'_>,
        format: Option<&[u8]>,
        arguments: &[Ty],
        words: &[Value],
    ) -> Value {
        self.template(module, builder, |b| printf::emit(b, format, arguments, words))
    }

    /// Runs any template at the builder's cursor.
    pub fn template<R>(
        &mut self,
        module: &mut Module,
        builder: &mut Builder<'_>,
        template: impl FnOnce(&Emitter) -> R,
    ) -> R {
        Emitter::run(&self.options, &mut self.instances, module, builder, template)
    }

    /// Adds a function that takes the words of an overload's arguments and returns the result's.
    pub fn function(&mut self, module: &mut Module, overload: &Overload) -> FunctionId {
        let params: Vec<Type> = overload.params.iter().flat_map(|ty| ty.words()).collect();
        let name = format!("call.{}.{}", overload.name, module.functions.len());
        let mut function = Function::new(name, params, overload.result.words().collect());
        let words: Vec<Value> = (0..function.params.len()).map(|i| function.param(i)).collect();
        let mut builder = Builder::new(&mut function, Function::ENTRY);
        let results = self.emit(module, &mut builder, overload, &words);
        builder.terminate(Terminator::Return(results));
        module.functions.push(function)
    }

    /// Adds a kernel with a buffer for each parameter and a last one for the result, in which
    /// work-item `i` handles element `i`. A pointer parameter is given the address of its element.
    ///
    /// # Panics
    /// Unless the overload takes numbers and global pointers to them, and gives a number.
    pub fn map_kernel(&mut self, module: &mut Module, overload: &Overload) -> Kernel {
        let shape = |&ty| match ty {
            Ty::Number(element, n)
            | Ty::Pointer(Pointer {
                pointee: Pointee::Number(element, n),
                space: Space::Global,
                ..
            }) => (element, n),
            _ => panic!("{overload} cannot be mapped over buffers"),
        };
        let shapes: Vec<_> = overload.params.iter().chain([&overload.result]).map(shape).collect();
        let name = format!("map_{}_{}", overload.name, module.functions.len());
        let mut function = Function::new(&name, vec![Type::Ptr; shapes.len()], Vec::new());
        self.template(module, &mut Builder::new(&mut function, Function::ENTRY), |b| {
            let element_of = |buffer: usize| {
                let (element, n) = shapes[buffer];
                let start = b.build(|builder| builder.function.param(buffer));
                let offset = b.query(Query::GlobalId(0)) * stride(element, n);
                Ptr::new(b, start, Space::Global, element).offset(offset)
            };
            let mut words = Vec::new();
            for (buffer, &ty) in overload.params.iter().enumerate() {
                let place = element_of(buffer);
                match ty {
                    Ty::Number(_, n) => {
                        words.extend((0..u32::from(n)).map(|i| place.at(i).load().value()));
                    }
                    _ => words.push(place.value()),
                }
            }
            let out = element_of(overload.params.len());
            for (index, word) in Call::new(b, overload, &words).emit().into_iter().enumerate() {
                out.at(index).store(b.expr(out.element(), word));
            }
        });
        let params = shapes.into_iter().enumerate().map(buffer_param).collect();
        let kernel = Kernel::new(name, module.functions.push(function), params);
        module.kernels.push(kernel.clone());
        kernel
    }
}

fn buffer_param((index, (element, n)): (usize, (Element, u8))) -> KernelParam {
    let (space, pointee, stride) = (Space::Global, Some((element, n)), stride(element, n).into());
    let kind = ParamKind::Pointer { space, pointee, stride };
    KernelParam::new(format!("buffer{index}"), format!("{}*", Ty::Number(element, n)), kind)
}
