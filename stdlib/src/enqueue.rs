//! The functions of device queues, as host calls, and the kernels that run enqueued blocks.
//!
//! Invariant: whatever passes to the host, and through it to a block's kernel, is a 64-bit integer.
//! The kernel's own loads and stores read wait lists and write events, so they can be checked.

use cranecl_ir::Element::{Int, Long, Uint, Ulong};
use cranecl_ir::{
    Builder, Condition, ConvertOp, Function, HostCallData, Kernel, KernelParam, Module, Op,
    ParamKind, Request, Space, Type, Value,
};

use crate::template::{Cond, Emitter, Expr, Ptr};

/// `CLK_ENQUEUE_FAILURE`.
const FAILURE: i64 = -101;
/// A wait list that the host is to refuse.
const INVALID_LIST: i64 = -1;

/// A kernel or a marker to enqueue.
pub struct Command<'a> {
    /// The name of a block's kernel; none for a marker.
    pub kernel: Option<&'a str>,
    /// The words of the queue, and of a kernel's flags.
    pub head: Vec<Value>,
    /// The length of the wait list as a `uint`, its address, and the address for the new event.
    pub events: [Value; 3],
    /// The words of a kernel's range, the sizes of its local arguments, and its captures.
    pub tail: Vec<Value>,
    /// Whether a failure gives its own code, as it does under `-g`.
    pub is_exact: bool,
}

impl Command<'_> {
    /// Enqueues it, stores its event if one is wanted, and gives the status.
    pub fn emit(self, b: &Emitter) -> Value {
        let ([count, list, event], mut words) = (self.events, self.head);
        let wants_event = !is_null(b, event);
        words.push(wait_list(b.expr(Uint, count).cast(Long), list).value());
        words.push(wants_event.to_number(Long).value());
        words.extend(self.tail);
        let kind = if self.kernel.is_some() { Request::Enqueue } else { Request::Marker };
        let answer = b.expr(Long, request(b, kind, self.kernel.unwrap_or(""), words, Type::I64));
        (wants_event & answer.gt(0))
            .then(|| Ptr::new(b, event, Space::Generic, Long).store(answer));
        let error = if self.is_exact { answer } else { answer.constant(FAILURE) };
        answer.lt(0).select(error, 0).cast(Int).value()
    }
}

/// Asks the host, about the block that `kernel` runs if it names one. `result` may be `Void`.
pub fn request(
    b: &Emitter,
    request: Request,
    kernel: &str,
    words: Vec<Value>,
    result: Type,
) -> Value {
    let word = if result == Type::Void { result } else { Type::I64 };
    let data = HostCallData { name: request.name().into(), text: kernel.into(), result: word };
    let answer =
        b.push(Op::Host(b.with_module(|module| module.host_calls.push(data)), words), word);
    b.build(|builder| narrow(builder, answer, result))
}

/// Hands the host `count` events one by one, and gives the list that it has made of them.
fn wait_list(count: Expr<'_>, events: Value) -> Expr<'_> {
    let b = count.emitter();
    let first = (count.eq(0) ^ is_null(b, events)).select(INVALID_LIST, 0);
    if count.as_constant() == Some(0) {
        return first;
    }
    let [_, list] = b.repeat(
        [count.constant(0), first],
        |[index, list]| index.lt(count) & list.ne(INVALID_LIST),
        |[index, list]| {
            let event = Ptr::new(b, events, Space::Generic, Long).at(index).load();
            let longer =
                request(b, Request::WaitFor, "", vec![list.value(), event.value()], Type::I64);
            [index + 1, b.expr(Long, longer)]
        },
    );
    list
}

fn is_null(b: &Emitter, pointer: Value) -> Cond<'_> {
    let null = b.build(|builder| builder.int(Type::Ptr, 0));
    Cond::new(b, b.push(Op::Compare(Condition::Eq, pointer, null), Type::Bool))
}

/// Adds the kernel of a block with so many `local` arguments, and a word for each of `captures`.
/// Its function is still empty.
pub fn add_block_kernel(
    module: &mut Module,
    name: String,
    locals: usize,
    captures: Vec<String>,
) -> cranecl_ir::FunctionId {
    let local = ParamKind::Pointer { space: Space::Local, pointee: None, stride: 1 };
    let word = ParamKind::Value { element: Ulong, components: 1 };
    let locals = (0..locals).map(|index| KernelParam::new(format!("local{index}"), "void*", local));
    let params: Vec<_> =
        locals.chain(captures.into_iter().map(|it| KernelParam::new(it, "ulong", word))).collect();
    let words = params.iter().flat_map(|param| param.kind.words()).collect();
    let function = module.functions.push(Function::new(&name, words, Vec::new()));
    module.kernels.push(Kernel::new(name, function, params));
    function
}

/// The 64-bit integer that carries a value.
pub fn widen(builder: &mut Builder<'_>, value: Value) -> Value {
    match builder.ty(value).bits() {
        64 => builder.bitcast(value, Type::I64),
        _ => {
            let bits = builder.bitcast(value, Type::I32);
            builder.convert(ConvertOp::SignExtend, bits, Type::I64)
        }
    }
}

/// Undoes [`widen`].
pub fn narrow(builder: &mut Builder<'_>, mut word: Value, to: Type) -> Value {
    if to.bits() == 32 {
        word = builder.convert(ConvertOp::Truncate, word, Type::I32);
    }
    builder.bitcast(word, to)
}
