//! Rust closures that a kernel can call.

use std::collections::HashMap;
use std::sync::Arc;

use cranecl_runtime::ir::{Host, HostCallData};

use super::Type;

/// A number that passes between a kernel and a [`HostFunction`]: `i32`, `u32`, `i64`, `u64`, `f32`
/// or `f64`. As a result, `()` stands for `void`.
pub trait Scalar: sealed::Word {}

/// A closure of up to six [`Scalar`]s that gives one, and that several threads may call at once.
pub trait HostFunction<Arguments>: sealed::Callable<Arguments> {}

impl<T: sealed::Word> Scalar for T {}
impl<Arguments, F: sealed::Callable<Arguments>> HostFunction<Arguments> for F {}

pub(super) mod sealed {
    use super::Type;

    pub trait Word {
        const TYPE: Type;
        fn from_word(bits: u64) -> Self;
        fn to_word(self) -> u64;
    }

    pub trait Callable<Arguments>: Send + Sync + 'static {
        const PARAMS: &'static [Type];
        const RESULT: Type;
        /// None if the count of arguments is wrong, as a pass could make it.
        fn call(&self, arguments: &[u64]) -> Option<u64>;
    }
}

macro_rules! words {
    ($($rust:ty: $ir:ident, |$bits:pat_param| $from:expr, |$number:pat_param| $to:expr;)*) => {$(
        impl sealed::Word for $rust {
            const TYPE: Type = Type::$ir;

            fn from_word($bits: u64) -> Self {
                $from
            }

            fn to_word(self) -> u64 {
                let $number = self;
                $to
            }
        }
    )*};
}

words! {
    (): Void, |_| (), |()| 0;
    i32: I32, |bits| bits as i32, |number| number as u64;
    u32: I32, |bits| bits as u32, |number| number.into();
    i64: I64, |bits| bits as i64, |number| number as u64;
    u64: I64, |bits| bits, |number| number;
    f32: F32, |bits| f32::from_bits(bits as u32), |number| number.to_bits().into();
    f64: F64, |bits| f64::from_bits(bits), |number| number.to_bits();
}

macro_rules! callables {
    ($(($($param:ident $bits:ident),*))*) => {$(
        impl<Closure, Output: Scalar, $($param: Scalar),*> sealed::Callable<($($param,)*)> for Closure
        where
            Closure: Fn($($param),*) -> Output + Send + Sync + 'static,
        {
            const PARAMS: &'static [Type] = &[$($param::TYPE),*];
            const RESULT: Type = Output::TYPE;

            fn call(&self, arguments: &[u64]) -> Option<u64> {
                let &[$($bits),*] = arguments else { return None };
                Some(self($($param::from_word($bits)),*).to_word())
            }
        }
    )*};
}

callables! {
    () (A a) (A a, B b) (A a, B b, C c) (A a, B b, C c, D d) (A a, B b, C c, D d, E e)
    (A a, B b, C c, D d, E e, F f)
}

type Erased = dyn Fn(&[u64]) -> Option<u64> + Send + Sync;

/// Host functions by name.
#[derive(Clone, Default)]
pub(super) struct Table(HashMap<String, Arc<Erased>>);

impl Table {
    pub(super) fn insert<Arguments>(&mut self, name: &str, function: impl HostFunction<Arguments>) {
        self.0.insert(name.into(), Arc::new(move |arguments| function.call(arguments)));
    }
}

impl Host for Table {
    fn call(&self, call: &HostCallData, arguments: &[u64]) -> u64 {
        // The runtime catches a panic, and fails the launch.
        let result = self.0.get(&call.name).and_then(|function| function(arguments));
        result.unwrap_or_else(|| panic!("no host function `{}` takes these arguments", call.name))
    }
}
