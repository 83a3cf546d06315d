//! Atomics. The IR's are sequentially consistent, which satisfies every order and scope.

use cranecl_ir::{AtomicOp, Element, Op, Ordering, Space};
use smallvec::smallvec;

use super::work_group::{directions, fence_unless_relaxed, is_relaxed, reach};
use crate::math::{fmax, fmin};
use crate::table::{Builtin, ElementRule, Pattern, Target, Types, WholeTemplate};
use crate::template::{Expr, Exprs, Ptr};
use crate::{Call, ElementFacts, Pointee, Ty};

/// The spaces of an object that work-items share.
const SHARED: &[Space] = &[Space::Global, Space::Local, Space::Generic];

const T: Pattern = Pattern::SCALAR;
const VOID: Pattern = Pattern::VOID;
const BOOL: Pattern = Pattern::Exactly(Ty::Bool);
const ORDER: Pattern = Pattern::INT;
const SCOPE: Pattern = Pattern::INT;
const PLAIN: Pattern = shared(Target::Number(ElementRule::Same, Some(1)));
const LOADED: Pattern = Pattern::Pointer {
    target: Target::Number(ElementRule::Same, Some(1)),
    spaces: SHARED,
    is_const: true,
    is_volatile: true,
};
const GIVEN: Pattern = T.pointer(crate::table::READABLE, true);
const ATOMIC: Pattern = shared(Target::Atomic);
const FLAG: Pattern = shared(Target::Exactly(Pointee::AtomicFlag));

const INTEGERS: Types = Types(&[Element::Int, Element::Uint, Element::Long, Element::Ulong]);
const FLOATS: Types = Types::FLOATS;
const HALF: Types = Types(&[Element::Half]);
const NUMBERS: Types = {
    use Element::*;
    Types(&[Int, Uint, Long, Ulong, Float, Double])
};

/// Each function under its `atomic_` name for 32 bits, and its `atom_` name for 32 and 64.
macro_rules! legacy {
    ($($name:literal $params:tt $template:expr;)+) => {&[
        $(entry(concat!("atomic_", $name), Types::INT_AND_UINT, T, &$params, |call| legacy(call, $template)),)+
        entry("atomic_xchg", Types::FLOAT, T, &[PLAIN, T], |call| legacy(call, exchange)),
        $(entry(concat!("atom_", $name), INTEGERS, T, &$params, |call| legacy(call, $template)),)+
    ]};
}

/// Each function as it is, with its orders, and with its orders and a scope.
macro_rules! c11 {
    ($($name:literal $types:expr, $result:ident [$($param:expr),+] $($order:ident)+, $template:expr;)+) => {&[
        entry("atomic_init", NUMBERS, VOID, &[ATOMIC, T], initialize).since(200),
        entry("atomic_init", HALF, VOID, &[ATOMIC, T], initialize).since(200),
        $(
            entry($name, $types, $result, &[$($param),+], |call| c11(call, 0, $template)).since(200),
            entry(concat!($name, "_explicit"), $types, $result, &[$($param,)+ $($order),+],
                |call| c11(call, [$($order),+].len(), $template)).since(200),
            entry(concat!($name, "_explicit"), $types, $result, &[$($param,)+ $($order,)+ SCOPE],
                |call| scoped(call, [$($order),+].len(), $template)).since(200),
        )+
    ]};
}

pub(super) const LEGACY: &[Builtin] = legacy! {
    "add" [PLAIN, T] |call| update(call, AtomicOp::Add);
    "sub" [PLAIN, T] |call| update(call, AtomicOp::Sub);
    "and" [PLAIN, T] |call| update(call, AtomicOp::And);
    "or" [PLAIN, T] |call| update(call, AtomicOp::Or);
    "xor" [PLAIN, T] |call| update(call, AtomicOp::Xor);
    "min" [PLAIN, T] minimum;
    "max" [PLAIN, T] maximum;
    "inc" [PLAIN] |call| smallvec![call.pointer(0).atomic(AtomicOp::Add, 1)];
    "dec" [PLAIN] |call| smallvec![call.pointer(0).atomic(AtomicOp::Sub, 1)];
    "xchg" [PLAIN, T] exchange;
    "cmpxchg" [PLAIN, T, T] swap_if;
};

pub(super) const C11: &[Builtin] = c11! {
    "atomic_load" NUMBERS, T [ATOMIC] ORDER, load;
    "atomic_store" NUMBERS, VOID [ATOMIC, T] ORDER, store;
    "atomic_exchange" NUMBERS, T [ATOMIC, T] ORDER, exchange;
    "atomic_compare_exchange_strong" NUMBERS, BOOL [ATOMIC, T.out(), T] ORDER ORDER, compare_exchange;
    "atomic_compare_exchange_weak" NUMBERS, BOOL [ATOMIC, T.out(), T] ORDER ORDER, compare_exchange;
    "atomic_fetch_add" INTEGERS, T [ATOMIC, T] ORDER, |call| update(call, AtomicOp::Add);
    "atomic_fetch_sub" INTEGERS, T [ATOMIC, T] ORDER, |call| update(call, AtomicOp::Sub);
    "atomic_fetch_and" INTEGERS, T [ATOMIC, T] ORDER, |call| update(call, AtomicOp::And);
    "atomic_fetch_or" INTEGERS, T [ATOMIC, T] ORDER, |call| update(call, AtomicOp::Or);
    "atomic_fetch_xor" INTEGERS, T [ATOMIC, T] ORDER, |call| update(call, AtomicOp::Xor);
    "atomic_fetch_min" INTEGERS, T [ATOMIC, T] ORDER, minimum;
    "atomic_fetch_max" INTEGERS, T [ATOMIC, T] ORDER, maximum;
    "atomic_load" HALF, T [ATOMIC] ORDER, load;
    "atomic_store" HALF, VOID [ATOMIC, T] ORDER, store;
    "atomic_exchange" HALF, T [ATOMIC, T] ORDER, exchange;
    "atomic_fetch_add" FLOATS, T [ATOMIC, T] ORDER, |call| compute(call, |a, b| a + b);
    "atomic_fetch_sub" FLOATS, T [ATOMIC, T] ORDER, |call| compute(call, |a, b| a - b);
    "atomic_fetch_min" FLOATS, T [ATOMIC, T] ORDER, |call| compute(call, fmin);
    "atomic_fetch_max" FLOATS, T [ATOMIC, T] ORDER, |call| compute(call, fmax);
    "atomic_flag_test_and_set" Types(&[Element::Int]), BOOL [FLAG] ORDER, |call| {
        smallvec![call.pointer(0).atomic(AtomicOp::Exchange, 1)]
    };
    "atomic_flag_clear" Types(&[Element::Int]), VOID [FLAG] ORDER, clear;
};

/// Each update under its four names: giving the old or the new value, and with or without an order.
macro_rules! gnu {
    ($($name:literal $template:expr, $combine:expr;)+ : $($other:expr,)+) => {&[
        $(
            entry(concat!("__sync_fetch_and_", $name), INTEGERS, T, &[PLAIN, T], |call| c11(call, 0, $template)),
            entry(concat!("__atomic_fetch_", $name), INTEGERS, T, &[PLAIN, T, ORDER], |call| c11(call, 1, $template)),
            entry(concat!("__sync_", $name, "_and_fetch"), INTEGERS, T, &[PLAIN, T], |call| renewed(call, 0, $template, $combine)),
            entry(concat!("__atomic_", $name, "_fetch"), INTEGERS, T, &[PLAIN, T, ORDER], |call| renewed(call, 1, $template, $combine)),
        )+
        $($other,)+
    ]};
}

/// Clang's builtins for plain objects.
pub(crate) const GNU: &[Builtin] = gnu! {
    "add" |call| update(call, AtomicOp::Add), |a, b| a + b;
    "sub" |call| update(call, AtomicOp::Sub), |a, b| a - b;
    "and" |call| update(call, AtomicOp::And), |a, b| a & b;
    "or" |call| update(call, AtomicOp::Or), |a, b| a | b;
    "xor" |call| update(call, AtomicOp::Xor), |a, b| a ^ b;
    "nand" |call| retry(call, |a, b| !(a & b)), |a, b| !(a & b);
    "min" minimum, |a, b| a.min(b);
    "max" maximum, |a, b| a.max(b);
    :
    entry("__atomic_fetch_add", FLOATS, T, &[PLAIN, T, ORDER], |call| c11(call, 1, |call| compute(call, |a, b| a + b))),
    entry("__atomic_fetch_sub", FLOATS, T, &[PLAIN, T, ORDER], |call| c11(call, 1, |call| compute(call, |a, b| a - b))),
    entry("__atomic_load_n", NUMBERS, T, &[LOADED, ORDER], |call| c11(call, 1, load)),
    entry("__atomic_store_n", NUMBERS, VOID, &[PLAIN, T, ORDER], |call| c11(call, 1, store)),
    entry("__atomic_exchange_n", NUMBERS, T, &[PLAIN, T, ORDER], |call| c11(call, 1, exchange)),
    entry("__atomic_compare_exchange_n", NUMBERS, BOOL, &[PLAIN, T.out(), T, ORDER, ORDER, ORDER], |call| c11(call, 2, compare_exchange)),
    entry("__atomic_compare_exchange", NUMBERS, BOOL, &[PLAIN, T.out(), GIVEN, ORDER, ORDER, ORDER], |call| c11(call, 2, compare_exchange)),
    entry("__atomic_load", NUMBERS, VOID, &[LOADED, T.out(), ORDER], |call| {
        call.pointer(1).store(call.pointer(0).volatile().load());
        synchronize(call)
    }),
    entry("__atomic_store", NUMBERS, VOID, &[PLAIN, GIVEN, ORDER], |call| c11(call, 1, store)),
    entry("__atomic_exchange", NUMBERS, VOID, &[PLAIN, GIVEN, T.out(), ORDER], |call| {
        call.pointer(2).store(c11(call, 1, exchange)[0]);
        Exprs::new()
    }),
    entry("__sync_lock_test_and_set", INTEGERS, T, &[PLAIN, T], |call| c11(call, 0, exchange)),
    entry("__sync_swap", INTEGERS, T, &[PLAIN, T], |call| c11(call, 0, exchange)),
    entry("__sync_lock_release", INTEGERS, VOID, &[PLAIN], |call| c11(call, 0, clear)),
    entry("__sync_val_compare_and_swap", INTEGERS, T, &[PLAIN, T, T], |call| c11(call, 0, swap_if)),
    entry("__sync_bool_compare_and_swap", INTEGERS, BOOL, &[PLAIN, T, T], |call| {
        smallvec![c11(call, 0, swap_if)[0].eq(call.scalar(1)).to_number(Element::Int)]
    }),
    Builtin::whole("__sync_synchronize", VOID, &[], synchronize),
    Builtin::whole("__atomic_thread_fence", VOID, &[ORDER], synchronize),
    Builtin::whole("__atomic_signal_fence", VOID, &[ORDER], |_| Exprs::new()),
};

/// For a call that gives the value after its update.
fn renewed<'b>(
    call: &Call<'b>,
    orders: usize,
    template: WholeTemplate,
    combine: fn(Expr<'b>, Expr<'b>) -> Expr<'b>,
) -> Exprs<'b> {
    smallvec![combine(c11(call, orders, template)[0], call.scalar(1))]
}

fn synchronize<'b>(call: &Call<'b>) -> Exprs<'b> {
    let everything = Ordering::BOTH_WAYS | Ordering::DEVICE | Ordering::SPACES;
    call.emitter.ordered(|_| Some(everything), || fence_unless_relaxed(call.emitter, None));
    Exprs::new()
}

fn swap_if<'b>(call: &Call<'b>) -> Exprs<'b> {
    smallvec![call.pointer(0).compare_exchange(call.scalar(1), call.scalar(2))]
}

fn clear<'b>(call: &Call<'b>) -> Exprs<'b> {
    call.pointer(0).atomic(AtomicOp::Exchange, 0);
    Exprs::new()
}

/// An argument that some builtins pass by its address.
fn given<'b>(call: &Call<'b>, index: usize) -> Expr<'b> {
    match call.overload.params[index] {
        Ty::Pointer(_) => call.pointer(index).load(),
        _ => call.scalar(index),
    }
}

/// A pointer to an object that work-items share.
const fn shared(target: Target) -> Pattern {
    Pattern::Pointer { target, spaces: SHARED, is_const: false, is_volatile: true }
}

const fn entry(
    name: &'static str,
    types: Types,
    result: Pattern,
    params: &'static [Pattern],
    template: WholeTemplate,
) -> Builtin {
    Builtin::whole(name, result, params, template).over(types, &[1])
}

fn legacy<'b>(call: &Call<'b>, template: WholeTemplate) -> Exprs<'b> {
    stated(call, Ordering::DEVICE, template)
}

/// Runs `template` for a call whose last `orders` arguments are `memory_order`s.
fn c11<'b>(call: &Call<'b>, orders: usize, template: WholeTemplate) -> Exprs<'b> {
    let first = order(call, call.overload.params.len() - orders);
    stated(call, first.map_or(Ordering::BOTH_WAYS, directions) | Ordering::DEVICE, template)
}

/// As [`c11`], with a `memory_scope` after the orders.
fn scoped<'b>(call: &Call<'b>, orders: usize, template: WholeTemplate) -> Exprs<'b> {
    let last = call.overload.params.len() - 1;
    stated(call, directions(call.scalar(last - orders)) | reach(call.scalar(last)), template)
}

/// Runs a template, and states the order and scope on its atomic accesses.
fn stated<'b>(call: &Call<'b>, mut ordering: Ordering, template: WholeTemplate) -> Exprs<'b> {
    // A store is made as an exchange, which must not seem to acquire.
    ordering.set(
        Ordering::ACQUIRE,
        ordering.contains(Ordering::ACQUIRE) && call.overload.result != Ty::Void,
    );
    let of = |op: &Op| match op {
        Op::Fence => Some(Ordering::empty()),
        Op::Load(access, _) | Op::Store(access, ..) if !access.volatile => None,
        _ => op.access().map(|_| ordering | Ordering::ATOMIC),
    };
    call.emitter.ordered(of, || template(call))
}

/// The object as an integer, which is all that the IR's atomics take.
fn object_bits<'b>(call: &Call<'b>) -> Ptr<'b> {
    let object = call.pointer(0);
    object.cast(object.element().to_unsigned())
}

/// The `memory_order` at `index`, which the short forms leave out.
fn order<'b>(call: &Call<'b>, index: usize) -> Option<Expr<'b>> {
    (index < call.overload.params.len()).then(|| call.scalar(index))
}

fn update<'b>(call: &Call<'b>, op: AtomicOp) -> Exprs<'b> {
    let operand = given(call, 1);
    smallvec![object_bits(call).atomic(op, operand.bits()).bitcast(operand.element())]
}

/// Arithmetic on a float. For `half`, going through `float` changes no result.
fn compute<'b>(call: &Call<'b>, operation: fn(Expr<'b>, Expr<'b>) -> Expr<'b>) -> Exprs<'b> {
    retry(call, |a, b| match a.element() {
        Element::Half => {
            operation(a.cast(Element::Float), b.cast(Element::Float)).cast(Element::Half)
        }
        _ => operation(a, b),
    })
}

/// An update that the IR has no atomic for, as a compare-and-exchange loop.
fn retry<'b>(call: &Call<'b>, combine: impl Fn(Expr<'b>, Expr<'b>) -> Expr<'b>) -> Exprs<'b> {
    let (object, operand) = (object_bits(call), call.scalar(1));
    let attempt = |[seen, _]: [Expr<'b>; 2]| {
        let replacement = combine(seen.bitcast(operand.element()), operand);
        [object.compare_exchange(seen, replacement.bits()), seen]
    };
    let first = object.volatile().load();
    let [old, _] = call.emitter.repeat([first, !first], |[seen, tried]| seen.ne(tried), attempt);
    smallvec![old.bitcast(operand.element())]
}

fn exchange<'b>(call: &Call<'b>) -> Exprs<'b> {
    match call.pointer(0).element() {
        // For 16 bits the IR can only compare and exchange.
        Element::Half => retry(call, |_, new| new),
        _ => update(call, AtomicOp::Exchange),
    }
}

fn minimum<'b>(call: &Call<'b>) -> Exprs<'b> {
    update(call, if call.result().0.is_signed_integer() { AtomicOp::SMin } else { AtomicOp::UMin })
}

fn maximum<'b>(call: &Call<'b>) -> Exprs<'b> {
    update(call, if call.result().0.is_signed_integer() { AtomicOp::SMax } else { AtomicOp::UMax })
}

fn initialize<'b>(call: &Call<'b>) -> Exprs<'b> {
    call.pointer(0).volatile().store(given(call, 1));
    Exprs::new()
}

fn load<'b>(call: &Call<'b>) -> Exprs<'b> {
    let value = call.pointer(0).volatile().load();
    fence_unless_relaxed(call.emitter, order(call, 1));
    smallvec![value]
}

fn store<'b>(call: &Call<'b>) -> Exprs<'b> {
    if is_relaxed(order(call, 2)) {
        return initialize(call);
    } else if call.pointer(0).element() == Element::Half {
        // An exchange of 16 bits would have to read what may never have been written.
        fence_unless_relaxed(call.emitter, None);
        initialize(call);
        fence_unless_relaxed(call.emitter, None);
        return Exprs::new();
    }
    exchange(call);
    Exprs::new()
}

fn compare_exchange<'b>(call: &Call<'b>) -> Exprs<'b> {
    let object = object_bits(call);
    let expectation = call.pointer(1).cast(object.element());
    let expected = expectation.load();
    let found = object.compare_exchange(expected, given(call, 2).bits());
    // After a success, the expected value's memory may belong to another work-item.
    found.ne(expected).then(|| expectation.store(found));
    smallvec![found.eq(expected).to_number(Element::Int)]
}
