//! Calls that were not inlined.
//!
//! A helper is compiled once for each width and pattern of argument shapes. Its arguments, mask and
//! results have fixed places in the frame, so no SIMD register crosses a call.

use cranecl_ir::analysis::{Does, Inputs, Shape, Shapes};
use cranecl_ir::{Builder, Function, FunctionId, Inlining, PacketOp, Type, Value};

use super::Vectorizer;
use super::emitter::{Emitter, Scope, lane_bytes};
use super::serial::{Kept, Pace};
use super::storage::Storage;
use crate::frame::{Word, header, status};
use crate::prepare::canonicalize;

/// A helper gets this many instances for particular shapes, and then one that takes any.
const MAX_SPECIAL_INSTANCES: usize = 3;

/// One compiled form of a helper.
#[derive(Clone)]
pub(super) struct Instance {
    function: FunctionId,
    width: u8,
    shapes: Vec<Shape>,
    /// The frame offsets of the arguments, the mask if there is one, and the results.
    arguments: Vec<i64>,
    mask: Option<i64>,
    results: Vec<i64>,
    /// See [`Site::called_from`](crate::tables::Site).
    called_from: i64,
}

impl Vectorizer<'_> {
    /// The number of an instance that takes such a call.
    fn instance(
        &mut self,
        function: FunctionId,
        width: u8,
        mut shapes: Vec<Shape>,
        mut is_masked: bool,
    ) -> usize {
        let known = self.instances_of.entry((function, width)).or_default();
        let takes = |instance: &Instance| {
            let mut pairs = instance.shapes.iter().zip(&shapes);
            (instance.mask.is_some() || !is_masked)
                && pairs.all(|(&a, &b)| a == b || a == Shape::Varying)
        };
        // Reusing a more general instance keeps big programs quick to compile.
        if let Some(&number) = known.iter().find(|&&number| takes(&self.instances[number])) {
            return number;
        }
        if known.len() >= MAX_SPECIAL_INSTANCES {
            (is_masked, shapes) = (true, vec![Shape::Varying; shapes.len()]);
        }
        known.push(self.instances.len());
        let source = &self.prepared.functions[&function];
        let mut place = |&ty: &Type| self.layout.allocate(lane_bytes(ty) * u64::from(width), 32);
        let instance = Instance {
            function,
            width,
            shapes,
            arguments: source.params.iter().map(&mut place).collect(),
            mask: is_masked.then(|| place(&Type::Bool)),
            results: source.results.iter().map(&mut place).collect(),
            called_from: self.layout.allocate(8, 8),
        };
        self.instances.push(instance);
        self.instances.len() - 1
    }

    /// Builds the function for an instance.
    pub(super) fn helper(&mut self, number: usize) -> Function {
        let Instance { function, width, shapes: params, arguments, mask, results, called_from } =
            self.instances[number].clone();
        (self.source, self.called_from) = (&self.prepared.functions[&function], Some(called_from));
        let mut source = self.source.clone();
        let storage = Storage::new(&source, width);
        let graph = canonicalize(&mut source);
        let shapes = match width {
            1 => Shapes::scalar(),
            _ => Shapes::new(&source, &graph, Inputs { params: &params, ..Inputs::default() }),
        };
        let offset = self.layout.allocate(storage.size, storage.align);
        self.tables.private.extend(storage.exposed(Some(offset)));

        let mut out = self.new_function(format!("{}.x{width}.{number}", source.name));
        if self.prepared.calls[function].is_called_per_lane {
            (out.inlining, out.results) = (Inlining::Cold, Vec::new());
        }
        let mut builder = Builder::new(&mut out, Function::ENTRY);
        let memory = builder.frame_address(offset);
        let scope = Scope {
            params: Vec::new(),
            mask: builder.int(Type::Bool, 1),
            ids: None,
            storage: &storage,
            memory,
            first_memory: memory,
            shared: &[],
            first_lane: builder.int(Type::I64, 0),
        };
        let mut emitter = Emitter::new(self, (&source, &graph, &shapes), scope, builder, width);
        for ((&offset, &ty), &shape) in arguments.iter().zip(&source.params).zip(&params) {
            let param =
                emitter.fill_at(offset, ty, if shape == Shape::Varying { width } else { 1 });
            emitter.scope.params.push(param);
        }
        if let Some(offset) = mask {
            emitter.scope.mask = emitter.fill_at(offset, Type::Bool, width);
        }
        // Calls that fan out can take as long as any loop.
        emitter.poll();
        for (result, offset) in emitter.function().into_iter().zip(results) {
            let lanes = emitter.lanes(result);
            emitter.spill_at(offset, lanes, width);
        }
        let done = emitter.out.int(Type::I64, status::DONE);
        emitter.leave(done);
        out
    }
}

impl Emitter<'_, '_> {
    pub(super) fn call(&mut self, callee: FunctionId, arguments: &[Value]) -> Vec<Value> {
        let summary = &self.vectorizer.prepared.calls[callee];
        let kept: Vec<Kept> = arguments.iter().map(|&argument| self.kept(argument)).collect();
        if summary.does.contains(Does::QUERY) || self.vectorizer.variant.safety.tests_accesses() {
            self.publish_ids();
        }
        if !summary.is_called_per_lane {
            return self.call_at(callee, &kept, self.width);
        }
        self.for_each_lane(&kept, Pace::Rare, |emitter, scalars| {
            let scalars: Vec<Kept> =
                scalars.iter().map(|&scalar| (scalar, Shape::UNIFORM)).collect();
            emitter.call_at(callee, &scalars, 1)
        })
    }

    fn call_at(&mut self, callee: FunctionId, arguments: &[Kept], width: u8) -> Vec<Value> {
        let shapes = arguments.iter().map(|argument| argument.1).collect();
        let is_masked = width > 1 && !self.is_unmasked();
        let number = self.vectorizer.instance(callee, width, shapes, is_masked);
        let instance = self.vectorizer.instances[number].clone();
        for ((&(value, shape), wanted), offset) in
            arguments.iter().zip(instance.shapes).zip(instance.arguments)
        {
            let (value, lanes) = match (shape, wanted) {
                (Shape::Strided(stride), Shape::Varying) => (self.widen(value, stride), width),
                (_, Shape::Varying) => (value, width),
                _ => (value, 1),
            };
            self.spill_at(offset, value, lanes);
        }
        if let Some(offset) = instance.mask {
            self.spill_at(offset, self.mask, width);
        }
        let (variant, function) = (self.vectorizer.variant, Word::Function(number + 1));
        let may_stop = variant.safety.tests_accesses() || variant.interruptible;
        if may_stop {
            let site = self.site_at(self.out.position);
            let site = self.out.int(Type::I64, site.into());
            self.spill_at(instance.called_from, site, 1);
        }
        let status = if self.vectorizer.prepared.calls[callee].is_called_per_lane {
            // An ordinary call would have the hot code around it keep its values on the stack.
            let function = self.out.frame_word(self.vectorizer.layout.word(function), Type::Ptr);
            self.out.packet(PacketOp::InvokeCold, &[function], Type::Void, 1);
            self.fill_at(header!(status).into(), Type::I64, 1)
        } else {
            let unused = self.out.int(Type::I64, 0);
            self.invoke(function, unused, unused)
        };
        if may_stop {
            self.pass_on(status);
        }
        let types = &self.vectorizer.prepared.functions[&callee].results;
        let results = instance.results.into_iter().zip(types.clone());
        results.map(|(offset, ty)| self.fill_at(offset, ty, width)).collect()
    }
}
