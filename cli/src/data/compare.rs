//! Compares two states of a buffer number by number, as the kernel sees them: padding does not count.

use cranecl_runtime::ir::Content;
use cranecl_runtime::{Element, FieldRun, KernelParam, ParamKind};

use super::{Array, Item, number, record};

/// Where the numbers of a buffer lie.
pub struct Layout {
    /// The size of one of its elements.
    stride: usize,
    /// The numbers of an element, each run with the path to its field.
    runs: Vec<(FieldRun, String)>,
}

/// One number of a buffer.
#[derive(Clone, Copy, Default)]
pub struct Place {
    element: usize,
    run: usize,
    index: u64,
}

/// How far a number may be from the expected one: `absolute + relative * |expected|`.
#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

/// How a buffer differs from what was expected. A change to or from infinity or NaN is infinite.
#[derive(Clone, Copy, Default)]
pub struct Errors {
    pub count: u64,
    pub changed: u64,
    pub past_tolerance: u64,
    /// The largest error, and where it is.
    pub absolute: (f64, Place),
    /// The largest error as a share of its own expected number.
    pub relative: (f64, Place),
}

impl Layout {
    pub fn new(param: &KernelParam, array: &Array) -> Self {
        let plain = |element, count| vec![(FieldRun { offset: 0, element, count }, String::new())];
        let (stride, runs) = match (param.kind, &array.item) {
            (ParamKind::Pointer { pointee: Some((element, count)), stride, .. }, _) => {
                (stride as usize, plain(element, count.into()))
            }
            (ParamKind::Pointer { stride, .. }, _) if param.content != Content::Opaque => {
                let mut runs = Vec::new();
                if stride as usize <= array.memory.size() {
                    add_runs(&param.content, 0..stride, "", &mut runs);
                }
                (stride as usize, runs)
            }
            (_, &Item::Number(element)) => (array.item.size(), plain(element, 1)),
            (_, Item::Other(dtype, size)) => {
                let name = |run: FieldRun| (run, format!(" at byte {}", run.offset));
                (*size, record::runs(dtype).into_iter().map(name).collect())
            }
        };
        Self { stride: stride.max(1), runs }
    }

    /// `[5]` for the sixth number of a plain buffer, or `[3].mass` in one of structs.
    pub fn show(&self, Place { element, run, index }: Place) -> String {
        match &self.runs[run] {
            (run, path) if path.is_empty() && self.runs.len() == 1 => {
                format!("[{}]", element as u64 * run.count + index)
            }
            (run, path) if run.count == 1 => format!("[{element}]{path}"),
            (_, path) => format!("[{element}]{path}[{index}]"),
        }
    }

    /// How `found` differs. NaNs are all alike, and floats may differ by `tolerance` times the
    /// largest finite magnitude of their field.
    pub fn difference(&self, expected: &[u8], found: &[u8], tolerance: f64) -> Option<String> {
        let mut slack = vec![0f64; self.runs.len()];
        for (place, element, [a, _]) in self.pairs(expected, found) {
            let size = number::to_real(element, a).abs();
            if number::is_float(element) && size.is_finite() {
                slack[place.run] = slack[place.run].max(tolerance * size);
            }
        }
        let mut wrong = self.pairs(expected, found).filter(|&(place, element, [a, b])| {
            let are_nans = [a, b].iter().all(|&it| number::to_real(element, it).is_nan());
            a != b && !are_nans && number::distance(element, a, b) >= slack[place.run]
        });
        let (place, element, pair) = wrong.next()?;
        let (count, all) = (1 + wrong.count(), self.pairs(expected, found).count());
        let (place, [a, b]) = (self.show(place), pair.map(|it| number::show(element, it)));
        Some(format!(
            "differs in {count} of {all} numbers; the first, at {place}, is {a} against {b}"
        ))
    }

    /// Judges each number against its own expected one.
    pub fn errors(&self, expected: &[u8], found: &[u8], tolerance: Tolerance) -> Errors {
        let mut errors = Errors::default();
        for (place, element, [a, b]) in self.pairs(expected, found) {
            errors.count += 1;
            let (error, size) =
                (number::distance(element, a, b), number::to_real(element, a).abs());
            if error == 0.0 {
                continue;
            }
            errors.changed += 1;
            let is_within =
                error.is_finite() && error <= tolerance.absolute + tolerance.relative * size;
            errors.past_tolerance += u64::from(!is_within);
            let share = if error.is_finite() { error / size } else { error };
            for (worst, own) in [(&mut errors.absolute, error), (&mut errors.relative, share)] {
                *worst = if own > worst.0 { (own, place) } else { *worst };
            }
        }
        errors
    }

    /// Each place, with its type and the bits that two buffers have there.
    fn pairs(&self, a: &[u8], b: &[u8]) -> impl Iterator<Item = (Place, Element, [u64; 2])> {
        let elements = a.chunks_exact(self.stride).zip(b.chunks_exact(self.stride)).enumerate();
        elements.flat_map(|(element, (a, b))| {
            self.runs.iter().enumerate().flat_map(move |(run, (numbers, _))| {
                let size = number::size(numbers.element);
                (0..numbers.count).map(move |index| {
                    let start = numbers.offset as usize + index as usize * size;
                    let bits = [a, b].map(|bytes| number::load(&bytes[start..][..size]));
                    (Place { element, run, index }, numbers.element, bits)
                })
            })
        })
    }
}

/// What is not known to be numbers, such as a union, counts as bytes.
fn add_runs(
    content: &Content,
    bytes: std::ops::Range<u64>,
    path: &str,
    runs: &mut Vec<(FieldRun, String)>,
) {
    let item =
        |index: u64, count: u64| if count == 1 { path.into() } else { format!("{path}[{index}]") };
    let offset = bytes.start;
    match *content {
        Content::Numbers { element, components: 3, count } => {
            let room = 4 * number::size(element) as u64;
            let run =
                |it| (FieldRun { offset: offset + it * room, element, count: 3 }, item(it, count));
            runs.extend((0..count).map(run));
        }
        Content::Numbers { element, components, count } => {
            runs.push((
                FieldRun { offset, element, count: count * u64::from(components) },
                path.into(),
            ));
        }
        Content::Structs { ref fields, size, count } => {
            for (index, field) in
                (0..count).flat_map(|index| fields.iter().map(move |it| (index, it)))
            {
                let (start, path) = (
                    offset + index * size + field.offset,
                    format!("{}.{}", item(index, count), field.name),
                );
                add_runs(&field.content, start..start + field.size, &path, runs);
            }
        }
        Content::Opaque => runs.push((
            FieldRun { offset, element: Element::Uchar, count: bytes.end - offset },
            path.into(),
        )),
    }
}
