//! Exchanges precise calls with their `native_` or `half_` forms, and watches their arguments, so
//! that a user can see what each call gains and loses.

use cranecl_ir::{AtomicOp, Builder, Element, Global, Module, Op, Space, Type, Value};

use crate::call::Call;
use crate::template::{Emitter, Expr, Ptr};
use crate::{LATEST_VERSION, Library, Overload, Ty, lookup};

/// The precise builtins that have a quicker form. `native_sincos` stands for two calls.
const QUICKER: &[(&str, &str)] = &[
    ("sin", "native_sin"),
    ("cos", "native_cos"),
    ("sincos", "native_sincos"),
    ("tan", "native_tan"),
    ("exp", "native_exp"),
    ("exp2", "native_exp2"),
    ("exp10", "native_exp10"),
    ("log", "native_log"),
    ("log2", "native_log2"),
    ("log10", "native_log10"),
    ("pow", "native_powr"),
    ("powr", "native_powr"),
    ("rsqrt", "native_rsqrt"),
];

/// What the values of one argument were.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Watched {
    /// The least and the greatest finite value, if there was one.
    pub range: Option<(f32, f32)>,
    /// The least finite magnitude that is not zero.
    pub least_magnitude: Option<f32>,
    /// Whether an infinity or a NaN was among them.
    pub has_specials: bool,
}

const SIGN: u32 = 1 << 31;

impl Watched {
    /// The bytes that hold the records of one call, which start as zeros.
    pub const BYTES: u64 = 32;

    /// Reads the record of each argument that was given a value.
    pub fn read(bytes: &[u8]) -> Vec<Self> {
        let unordered = |key: u32| f32::from_bits(if key & SIGN != 0 { key ^ SIGN } else { !key });
        let records = bytes.as_chunks::<4>().0.as_chunks::<4>().0.iter();
        let records = records.map(|it| it.map(u32::from_ne_bytes)).filter(|it| *it != [0; 4]);
        let read = |[most, least, magnitude, specials]: [u32; 4]| Self {
            range: (most != 0).then(|| (unordered(!least), unordered(most))),
            least_magnitude: (magnitude != 0).then(|| f32::from_bits(!magnitude)),
            has_specials: specials != 0,
        };
        records.map(read).collect()
    }

    /// Adds `x` to a record of four words, one for each bound and one for special values. Each is
    /// encoded so that an unsigned maximum updates it, and zero means that nothing was seen.
    fn note<'b>(record: Ptr<'b>, x: Expr<'b>) {
        let (bits, magnitude) = (x.bitcast(Element::Uint), x.abs().bitcast(Element::Uint));
        let key = x.sign_bit().select(!bits, bits ^ SIGN);
        let finite = magnitude.lt(f32::INFINITY.to_bits());
        let keys =
            [key, !key, magnitude.ne(0).select(!magnitude, 0)].map(|it| finite.select(it, 0));
        for (index, key) in keys.into_iter().chain([(!finite).to_number(Element::Uint)]).enumerate()
        {
            let word = record.at(index);
            word.load().lt(key).then(|| _ = word.atomic(AtomicOp::UMax, key));
        }
    }
}

impl Overload {
    /// Whether it is a `native_` or `half_` builtin.
    pub fn is_quick(&self) -> bool {
        self.name.starts_with("native_") || self.name.starts_with("half_")
    }

    /// The name of the quicker form of a precise builtin, or of the precise form of a quick one.
    pub fn counterpart(&self) -> Option<&str> {
        match self.is_quick() {
            true => self.name.split_once('_').map(|it| it.1),
            false => QUICKER.iter().find(|it| it.0 == &*self.name).map(|it| it.1),
        }
    }
}

impl Library {
    /// As [`Self::emit`], with the counterpart of an overload of `float` or `half`.
    pub fn emit_counterpart(
        &mut self,
        module: &mut Module,
        builder: &mut Builder<'_>,
        overload: &Overload,
        words: &[Value],
    ) -> Vec<Value> {
        self.template(module, builder, |b| {
            let call = Call::new(b, overload, words);
            let (element, components) = call.result();
            let component = |index: usize| {
                let x: Vec<_> = arguments(&call).map(|it| it[index]).collect();
                let result = match overload.counterpart().unwrap_or_default() {
                    "native_sincos" => {
                        call.pointer(1).at(index).store(scalar(b, "native_cos", &x).cast(element));
                        scalar(b, "native_sin", &x)
                    }
                    "recip" => 1.0 / x[0],
                    "divide" => x[0] / x[1],
                    name => scalar(b, name, &x),
                };
                result.cast(element).value()
            };
            (0..components).map(component).collect()
        })
    }

    /// Adds the arguments of a call to `records`, which [`Watched::read`] reads.
    pub fn watch(
        &mut self,
        module: &mut Module,
        builder: &mut Builder<'_>,
        (overload, words): (&Overload, &[Value]),
        records: Global,
    ) {
        self.template(module, builder, |b| {
            let start = b.push(Op::Global(records), Type::Ptr);
            let records = Ptr::new(b, start, Space::Global, Element::Uint);
            for (index, argument) in arguments(&Call::new(b, overload, words)).enumerate() {
                argument.into_iter().for_each(|x| Watched::note(records.at(4 * index), x));
            }
        });
    }
}

/// The components of each argument that is a number, as `float`.
fn arguments<'b>(call: &Call<'b>) -> impl Iterator<Item = Vec<Expr<'b>>> {
    let count = call.overload.params.iter().filter(|it| matches!(it, Ty::Number(..))).count();
    (0..count).map(|index| call.vector(index).iter().map(|x| x.cast(Element::Float)).collect())
}

fn scalar<'b>(b: &'b Emitter, name: &str, arguments: &[Expr<'b>]) -> Expr<'b> {
    let params = vec![Ty::Number(Element::Float, 1); arguments.len()];
    let overload = lookup(name, LATEST_VERSION).and_then(|it| it.resolve(&params).ok());
    let words: Vec<_> = arguments.iter().map(|x| x.value()).collect();
    let overload = overload.expect("each counterpart takes floats");
    b.expr(Element::Float, Call::new(b, &overload, &words).emit()[0])
}
