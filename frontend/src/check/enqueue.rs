//! Checks the functions of device queues: enqueuing, events, ranges and questions about blocks.

use cranecl_ir::Space;

use super::Checker;
use crate::ast::{BinaryOp, Name};
use crate::diagnostics::Warning;
use crate::program::{FunctionId, Initializer, NodeId, NodeKind, Request};
use crate::source::Span;
use crate::types::{Handle, Kind, Member, Qualified, TypeId, space_name};

/// How much an enqueued block may capture. Each part is a parameter of its kernel.
const MAX_CAPTURED_BYTES: u64 = 4096;

/// The type of a parameter or a result.
#[derive(Clone, Copy)]
enum Slot {
    Plain(TypeId),
    Handle(Handle),
    Range,
    /// `const clk_event_t *`.
    WaitList,
    /// `clk_event_t *`.
    NewEvent,
    /// `global void *`.
    Memory,
    /// One that can be enqueued.
    Block,
}

const VOID: Slot = Slot::Plain(TypeId::VOID);
const INT: Slot = Slot::Plain(TypeId::INT);
const UINT: Slot = Slot::Plain(TypeId::UINT);
const QUEUE: Slot = Slot::Handle(Handle::Queue);
const EVENT: Slot = Slot::Handle(Handle::Event);

/// The fullest form of each function that asks something of the runtime.
fn signature(name: &str) -> Option<(Request, Slot, &'static [Slot])> {
    use Slot::{Block, Memory, NewEvent, Range, WaitList};
    Some(match name {
        "enqueue_kernel" => {
            (Request::Enqueue, INT, &[QUEUE, INT, Range, UINT, WaitList, NewEvent, Block])
        }
        "enqueue_marker" => (Request::Marker, INT, &[QUEUE, UINT, WaitList, NewEvent]),
        "get_default_queue" => (Request::DefaultQueue, QUEUE, &[]),
        "create_user_event" => (Request::CreateUserEvent, EVENT, &[]),
        "retain_event" => (Request::RetainEvent, VOID, &[EVENT]),
        "release_event" => (Request::ReleaseEvent, VOID, &[EVENT]),
        "is_valid_event" => (Request::IsValidEvent, Slot::Plain(TypeId::BOOL), &[EVENT]),
        "set_user_event_status" => (Request::SetUserEventStatus, VOID, &[EVENT, INT]),
        "capture_event_profiling_info" => (Request::CaptureProfile, VOID, &[EVENT, INT, Memory]),
        "get_kernel_work_group_size" => (Request::WorkGroupSize, UINT, &[Block]),
        "get_kernel_preferred_work_group_size_multiple" => {
            (Request::PreferredMultiple, UINT, &[Block])
        }
        "get_kernel_sub_group_count_for_ndrange" => (Request::SubGroupCount, UINT, &[Range, Block]),
        "get_kernel_max_sub_group_size_for_ndrange" => {
            (Request::MaxSubGroupSize, UINT, &[Range, Block])
        }
        _ => return None,
    })
}

fn range_dimensions(name: &str) -> Option<u64> {
    (1..).zip(["ndrange_1D", "ndrange_2D", "ndrange_3D"]).find(|it| it.1 == name).map(|it| it.0)
}

/// Whether this names a function or a type of device queues.
pub(super) fn is_reserved(name: &str) -> bool {
    signature(name).is_some()
        || range_dimensions(name).is_some()
        || matches!(name, "queue_t" | "clk_event_t" | "ndrange_t")
}

impl Checker<'_, '_> {
    /// `None` if `name` is none of these functions.
    pub(super) fn call_enqueuing(
        &mut self,
        name: Name,
        arguments: &[NodeId],
        span: Span,
    ) -> Option<NodeId> {
        if !self.context.options.has_enqueue() {
            return None;
        }
        let spelling = &self.context.symbols[name.symbol];
        if let Some(dimensions) = range_dimensions(spelling) {
            return Some(self.range(name, dimensions, arguments, span));
        }
        let (request, result, params) = signature(spelling)?;
        if let Some(&invalid) = arguments.iter().find(|&&argument| self.is_invalid(argument)) {
            return Some(invalid);
        }
        let arguments = if request == Request::Enqueue {
            self.enqueue_arguments(params, arguments, span)
        } else if arguments.len() == params.len() {
            self.fit_slots(params, arguments)
        } else {
            let (wanted, given) = (params.len(), arguments.len());
            let plural = if wanted == 1 { "" } else { "s" };
            let message = format!("`{spelling}` takes {wanted} argument{plural}, not {given}");
            return Some(self.refuse(span, message));
        };
        let (arguments, result) = (self.program.add_list(&arguments), self.slot_type(result));
        Some(self.add(NodeKind::Request(request, arguments), result, span))
    }

    /// `ndrange_t`. Its members are in the order in which the runtime takes them, and have the
    /// names that clang gives them.
    pub(super) fn ndrange_type(&mut self) -> TypeId {
        if let Some(ty) = self.ndrange {
            return ty;
        }
        let (types, symbols) = (&mut self.program.types, &mut self.context.symbols);
        let sizes = types.intern(Kind::Array(TypeId::ULONG, Some(3)));
        let members = [
            ("workDimension", TypeId::UINT),
            ("globalWorkOffset", sizes),
            ("globalWorkSize", sizes),
            ("localWorkSize", sizes),
        ]
        .map(|(name, ty)| Member {
            name: Some(symbols.intern(name)),
            ty: ty.into(),
            align: 8,
            span: Span::default(),
        });
        let ty = types.declare_record(false, None);
        if let Kind::Record(record) = types.kind(ty) {
            types.complete_record(record, &members, 1);
            types.records[record].alias = Some(symbols.intern("ndrange_t"));
        }
        *self.ndrange.insert(ty)
    }

    /// `ndrange_1D` and its kin. A local size of zero leaves the choice to the runtime.
    fn range(&mut self, name: Name, dimensions: u64, arguments: &[NodeId], span: Span) -> NodeId {
        let members = match *arguments {
            [global] => [None, Some(global), None],
            [global, local] => [None, Some(global), Some(local)],
            [offset, global, local] => [Some(offset), Some(global), Some(local)],
            _ => {
                let (name, given) = (self.quote(name.symbol), arguments.len());
                return self.refuse(span, format!("{name} takes 1 to 3 arguments, not {given}"));
            }
        };
        let mut values = vec![self.add_integer(dimensions.into(), TypeId::UINT, span)];
        for (argument, unused) in members.into_iter().zip([0, 1, 1]) {
            let mut sizes = argument.map(|it| self.sizes(it, dimensions)).unwrap_or_default();
            let unused = if argument.is_some() { unused } else { 0 };
            sizes.resize(3, self.add_integer(unused, TypeId::ULONG, span));
            values.extend(sizes);
        }
        let parts = (0..).step_by(8).zip(values).collect();
        let initializer = self.program.initializers.push(Initializer { parts, has_gaps: false });
        let ty = self.ndrange_type().within(Space::Private);
        let variable = self.add_variable(name, ty, 8);
        let place = self.add(NodeKind::Temporary(variable, initializer), ty, span);
        self.load(place)
    }

    /// The one size that `argument` is, or the several that it points to.
    fn sizes(&mut self, argument: NodeId, count: u64) -> Vec<NodeId> {
        if count == 1 {
            return vec![self.convert(argument, TypeId::ULONG)];
        }
        let span = self.span(argument);
        let Some(pointee) = self.program.types.pointee(self.ty(argument)) else {
            let message =
                format!("expected an array of `size_t`, not {}", self.show_type_of(argument));
            return vec![if self.is_invalid(argument) {
                argument
            } else {
                self.refuse(span, message)
            }];
        };
        let ty = self.program.types.pointer(pointee.with_id(TypeId::ULONG));
        let pointer = self.convert(argument, ty);
        let (first, again) = self.twice(pointer);
        let size = |index: u64| {
            let base = if index == 0 { first } else { again };
            let index = self.add_integer(index.into(), TypeId::LONG, span);
            let pointer = self.offset(BinaryOp::Add, base, index, span);
            let place = self.deref(pointer, span);
            self.load(place)
        };
        (0..count).map(size).collect()
    }

    /// The arguments of [`Request::Enqueue`], from any form of `enqueue_kernel`.
    fn enqueue_arguments(&mut self, params: &[Slot], given: &[NodeId], span: Span) -> Vec<NodeId> {
        let literal = |&argument: &NodeId| self.program.types.literal(self.ty(argument));
        let block = given.iter().enumerate().find_map(|(index, it)| Some((index, literal(it)?)));
        let Some((index @ (3 | 6), function)) = block else {
            self.error(span, "`enqueue_kernel` takes a block as its 4th or its 7th argument").note(
                "before it come a queue, flags and a range, and then perhaps three for events",
            );
            return Vec::new();
        };
        let mut arguments = given[..index].to_vec();
        arguments.resize(6, self.add_integer(0, TypeId::UINT, span));
        arguments.push(given[index]);
        let mut arguments = self.fit_slots(params, &arguments);
        if arguments.iter().any(|&argument| self.is_invalid(argument)) {
            return arguments;
        }
        let sizes = &given[index + 1..];
        let (wanted, found) = (self.program.functions[function].own_params().len(), sizes.len());
        if wanted != found {
            let plural = if wanted == 1 { "" } else { "s" };
            let message =
                format!("the block needs {wanted} size{plural} of local memory, not {found}");
            self.error(span, message);
        }
        for &size in sizes {
            let size = self.require_integer(size, "a size of local memory");
            arguments.push(self.convert(size, TypeId::ULONG));
        }
        self.warn_of_lost_pointers(function, self.span(given[index]));
        arguments.extend(self.captured_values(function, span));
        arguments
    }

    fn fit_slots(&mut self, params: &[Slot], arguments: &[NodeId]) -> Vec<NodeId> {
        let fit = |(&param, &argument): (&Slot, &NodeId)| match param {
            Slot::Block => self.require_enqueueable(argument),
            _ => {
                let ty = self.slot_type(param);
                self.convert(argument, ty)
            }
        };
        params.iter().zip(arguments).map(fit).collect()
    }

    fn slot_type(&mut self, slot: Slot) -> TypeId {
        let event = self.program.types.intern(Kind::Handle(Handle::Event));
        let event = event.within(self.default_pointee_space());
        let kind = match slot {
            Slot::Plain(ty) => return ty,
            Slot::Range => return self.ndrange_type(),
            Slot::Block => Kind::Error,
            Slot::Handle(handle) => Kind::Handle(handle),
            Slot::WaitList => Kind::Pointer(Qualified { is_const: true, ..event }),
            Slot::NewEvent => Kind::Pointer(event),
            Slot::Memory => Kind::Pointer(TypeId::VOID.within(Space::Global)),
        };
        self.program.types.intern(kind)
    }

    fn require_enqueueable(&mut self, block: NodeId) -> NodeId {
        let (types, span) = (&self.program.types, self.span(block));
        let shown = self.show_type_of(block);
        let Some(function) = types.literal(self.ty(block)) else {
            return self.refuse(span, format!("expected a block, not {shown}"));
        };
        let function = &self.program.functions[function];
        let is_local =
            |&ty: &TypeId| types.pointee(ty).is_some_and(|it| it.space() == Space::Local);
        if function.result != TypeId::VOID || !function.own_params().iter().all(is_local) {
            self.error(span, format!("cannot enqueue {shown}"))
                .note("the block must return `void`, and take only pointers to local memory");
            return self.invalid(span);
        }
        let captures = function.captures.iter();
        let captured = captures.map(|it| it.array.unwrap_or(self.program.variables[it.copy].ty.id));
        let bytes: u64 = captured.map(|ty| types.size(ty)).sum();
        if bytes > MAX_CAPTURED_BYTES {
            self.error(span, format!("this block captures {bytes} bytes"))
                .note(format!("a block that is enqueued may capture up to {MAX_CAPTURED_BYTES}"));
            return self.invalid(span);
        }
        block
    }

    /// Warns of captured pointers to memory that is gone when the block runs.
    fn warn_of_lost_pointers(&mut self, function: FunctionId, span: Span) {
        for capture in self.program.functions[function].captures.clone() {
            let variable = &self.program.variables[capture.copy];
            let space = self.program.types.pointee(variable.ty.id).map(Qualified::space);
            if let (Some(space @ (Space::Local | Space::Private)), None) = (space, capture.array) {
                let (name, space) = (self.quote(variable.name), space_name(space));
                self.warning(
                    Warning::Captures,
                    span,
                    format!("an enqueued block captures {name}, which points to {space} memory"),
                )
                .note("that memory is gone when the block runs");
            }
        }
    }
}
