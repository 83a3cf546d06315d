//! One call of a builtin, as its template sees it, and the derivation of vector forms.

use cranecl_ir::{Element, Inlining, Value};
use smallvec::{SmallVec, smallvec};

use crate::table::Body;
use crate::template::{Emitter, Expr, Exprs, Ptr};
use crate::{Overload, Pointee, Ty};

/// An overload with its arguments.
pub struct Call<'b> {
    /// Where instructions go.
    pub emitter: &'b Emitter,
    /// What is called.
    pub overload: &'b Overload,
    arguments: SmallVec<[&'b [Value]; 6]>,
}

impl<'b> Call<'b> {
    pub(crate) fn new(emitter: &'b Emitter, overload: &'b Overload, words: &'b [Value]) -> Self {
        Self { emitter, overload, arguments: split_words(&overload.params, words).collect() }
    }

    /// The IR values of an argument.
    pub fn words(&self, index: usize) -> &'b [Value] {
        self.arguments[index]
    }

    /// The components of an argument that is a number, a sampler, an event or a reservation id.
    pub fn vector(&self, index: usize) -> Exprs<'b> {
        let element = match self.overload.params[index] {
            Ty::Number(element, _) => element,
            Ty::Sampler => Element::Uint,
            Ty::Event | Ty::ReserveId => Element::Ulong,
            other => unreachable!("{other} is not a number"),
        };
        self.words(index).iter().map(|&word| self.emitter.expr(element, word)).collect()
    }

    /// An argument with one component.
    pub fn scalar(&self, index: usize) -> Expr<'b> {
        self.vector(index)[0]
    }

    /// An argument that is a pointer, as one to its components.
    pub fn pointer(&self, index: usize) -> Ptr<'b> {
        let Ty::Pointer(pointer) = self.overload.params[index] else {
            unreachable!("parameter {index} of {} is not a pointer", self.overload)
        };
        let element = match pointer.pointee {
            Pointee::Number(element, _) | Pointee::Atomic(element) => element,
            Pointee::AtomicFlag => Element::Int,
            Pointee::Void | Pointee::Event | Pointee::Other => Element::Uchar,
        };
        Ptr::new(self.emitter, self.words(index)[0], pointer.space, element)
    }

    /// The element type and component count of a result that is a number.
    pub fn result(&self) -> (Element, usize) {
        match self.overload.result {
            Ty::Number(element, components) => (element, components.into()),
            other => unreachable!("{other} is not a number"),
        }
    }

    /// Runs the template.
    pub(crate) fn emit(&self) -> SmallVec<[Value; 4]> {
        let results = match self.overload.entry.body {
            Body::Whole(template) => template(self),
            _ => self.emit_lanewise(),
        };
        match self.overload.result {
            Ty::Bool => smallvec![results[0].ne(0).value()],
            _ => results.iter().map(|result| result.value()).collect(),
        }
    }

    fn emit_lanewise(&self) -> Exprs<'b> {
        let (entry, params) = (&self.overload.entry, &self.overload.params);
        let (element, components) = self.result();
        let last = params.len() - 1;
        let out = matches!(params[last], Ty::Pointer(_)).then(|| self.pointer(last));
        let inputs: SmallVec<[Exprs<'b>; 4]> =
            (0..params.len() - out.iter().len()).map(|index| self.vector(index)).collect();
        let widen = |x: Expr<'b>| match x.element() {
            Element::Half if entry.is_half_in_float => x.cast(Element::Float),
            _ => x,
        };
        let narrow = |x: Expr<'b>, to| if entry.is_half_in_float { x.cast(to) } else { x };
        let component = |index: usize| {
            let arguments: Exprs<'b> = inputs.iter().map(|x| widen(x[index % x.len()])).collect();
            let results = if entry.is_outlined {
                let body = |_, params: &[Expr<'b>]| self.apply(params);
                self.emitter.call_with(entry.name, Inlining::Auto, None, &arguments, body)
            } else {
                self.apply(&arguments)
            };
            if let Some(out) = out {
                out.at(index).store(narrow(results[1], out.element()));
            }
            let result = narrow(results[0], element);
            debug_assert_eq!(result.element(), element, "the result of {}", self.overload);
            result
        };
        (0..components).map(component).collect()
    }

    /// Runs a lanewise template on one component of each argument.
    fn apply(&self, x: &[Expr<'b>]) -> Exprs<'b> {
        let truth = |holds: crate::template::Cond<'b>| match self.result() {
            (element, 1) => smallvec![holds.to_number(element)],
            (element, _) => smallvec![holds.to_mask(element)],
        };
        match self.overload.entry.body {
            Body::Lanewise1(template) => smallvec![template(x[0])],
            Body::Lanewise2(template) => smallvec![template(x[0], x[1])],
            Body::Lanewise3(template) => smallvec![template(x[0], x[1], x[2])],
            Body::Lanewise4(template) => smallvec![template(x[0], x[1], x[2], x[3])],
            Body::Pair1(template) => Exprs::from_slice(&<[_; 2]>::from(template(x[0]))),
            Body::Pair2(template) => Exprs::from_slice(&<[_; 2]>::from(template(x[0], x[1]))),
            Body::Test1(template) => truth(template(x[0])),
            Body::Test2(template) => truth(template(x[0], x[1])),
            Body::Whole(_) => unreachable!("{} is not lanewise", self.overload),
        }
    }
}

/// Cuts a flat list of words into those of each type.
pub(crate) fn split_words<'w>(
    types: &[Ty],
    mut words: &'w [Value],
) -> impl Iterator<Item = &'w [Value]> {
    types.iter().map(move |ty| {
        let own;
        (own, words) = words.split_at(ty.words().len());
        own
    })
}
