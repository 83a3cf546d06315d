//! Turns each `--arg NAME=VALUE` into what its parameter takes.

mod buffer;
mod image;

use cranecl_runtime::{
    Argument, Buffer, DeviceQueue, Element, ImageLayout, Kernel, KernelParam, ParamKind, Pipe,
    Space,
};

use crate::data::compare::Layout;
use crate::data::{Array, Problem};
use crate::failure::{Failure, Outcome};

/// The arguments of a launch, in the kernel's order.
pub struct Arguments {
    values: Vec<(KernelParam, Value)>,
    /// The names of those that were given as `unset:`.
    unset: Vec<String>,
}

enum Value {
    Bytes(Array),
    Buffer(Array),
    Null,
    Local(u64),
    Image(ImageLayout, Array),
    Sampler(u32),
    Pipe(Pipe),
    Queue,
}

impl Arguments {
    pub fn new(kernel: &Kernel, given: &[(String, String)]) -> Outcome<Self> {
        let params = kernel.params();
        let given: Vec<_> = given
            .iter()
            .map(|(name, text)| (name_of(params, name).to_owned(), text.clone()))
            .collect();
        for (index, (name, _)) in given.iter().enumerate() {
            if !params.iter().any(|param| param.name == *name) {
                return Err(no_such_parameter(kernel.name(), params, name));
            } else if given[..index].iter().any(|(earlier, _)| earlier == name) {
                return Err(Failure::usage(format!("parameter `{name}` is given twice")));
            }
        }
        let text_of = |param: &KernelParam| given.iter().find(|(name, _)| *name == param.name);
        let missing: Vec<_> = params
            .iter()
            .filter(|param| text_of(param).is_none())
            .map(|param| {
                format!("\n  {}: --arg {}={}", describe(param), param.name, example(param))
            })
            .collect();
        if !missing.is_empty() {
            let (name, missing) = (kernel.name(), missing.concat());
            return Err(Failure::usage(format!("kernel `{name}` needs a value for{missing}")));
        }
        let values = params.iter().zip(params.iter().filter_map(text_of)).map(|(param, given)| {
            let text = given.1.strip_prefix("unset:").map(|size| format!("zeros:{size}"));
            match Value::of_either_sign(param, text.as_ref().unwrap_or(&given.1)) {
                Ok(value) => Ok((param.clone(), value)),
                Err(problem) => Err(Failure::usage(format!("{}: {problem}", describe(param)))),
            }
        });
        let unset = given.iter().filter(|it| it.1.starts_with("unset:")).map(|it| it.0.clone());
        Ok(Self { values: values.collect::<Outcome<_>>()?, unset: unset.collect() })
    }

    /// The memory that counts as never written.
    pub fn unset(&self) -> impl Iterator<Item = &cranecl_runtime::Memory> {
        self.arrays().filter(|it| self.unset.iter().any(|name| name == it.0)).map(|it| &it.1.memory)
    }

    /// What the runtime takes. The buffers in it are valid until `self` is next used.
    pub fn lend(&mut self) -> Vec<Argument<'_>> {
        let values = self.values.iter_mut().map(|(_, value)| match value {
            Value::Bytes(array) => Argument::Bytes(array.memory.bytes()),
            Value::Buffer(array) => Argument::Buffer(Buffer::exclusive(array.memory.bytes_mut())),
            Value::Null => Argument::Buffer(Buffer::NULL),
            Value::Local(size) => Argument::Local(*size),
            Value::Image(layout, array) => {
                Argument::Image(*layout, Buffer::exclusive(array.memory.bytes_mut()))
            }
            Value::Sampler(bits) => Argument::Sampler(*bits),
            Value::Pipe(pipe) => pipe.argument(),
            Value::Queue => Argument::Queue(DeviceQueue::default()),
        });
        values.collect()
    }

    /// Each buffer and image, with its parameter's name.
    pub fn arrays(&self) -> impl Iterator<Item = (&str, &Array)> {
        self.values.iter().filter_map(|(param, value)| match value {
            Value::Buffer(array) | Value::Image(_, array) => Some((param.name.as_str(), array)),
            _ => None,
        })
    }

    pub fn array(&self, name: &str) -> Outcome<&Array> {
        let name = name_of(self.values.iter().map(|it| &it.0), name);
        self.arrays().find(|array| array.0 == name).map(|array| array.1).ok_or_else(|| {
            let names: Vec<_> = self.arrays().map(|array| array.0).collect();
            let names = if names.is_empty() { "none".into() } else { names.join(", ") };
            Failure::usage(format!("`{name}` is not a buffer or an image; the kernel has {names}"))
        })
    }

    /// The name, the layout and the bytes of each of [`Self::arrays`].
    pub fn layouts(&self) -> impl Iterator<Item = (&str, Layout, &[u8])> {
        self.values.iter().filter_map(|(param, value)| match value {
            Value::Buffer(array) | Value::Image(_, array) => {
                Some((param.name.as_str(), Layout::new(param, array), array.memory.bytes()))
            }
            _ => None,
        })
    }

    /// The first way in which two launches' buffers of the same name differ.
    pub fn difference(&self, other: &Self, tolerance: f64) -> Option<String> {
        self.layouts().zip(self.arrays()).find_map(|((name, layout, bytes), (_, array))| {
            let other = other.array(name).ok()?;
            let difference = match array.item == other.item && bytes.len() == other.memory.size() {
                true => layout.difference(bytes, other.memory.bytes(), tolerance)?,
                false => "differs in type or size".into(),
            };
            Some(format!("`{name}` {difference}"))
        })
    }

    /// A copy of the bytes of [`Self::arrays`].
    pub fn snapshot(&self) -> Vec<Vec<u8>> {
        self.arrays().map(|(_, array)| array.memory.bytes().to_vec()).collect()
    }

    /// Puts a snapshot back, and empties the pipes.
    pub fn restore(&mut self, snapshot: &[Vec<u8>]) {
        for (_, value) in &mut self.values {
            if let Value::Pipe(pipe) = value {
                pipe.clear();
            }
        }
        let arrays = self.values.iter_mut().filter_map(|(_, value)| match value {
            Value::Buffer(array) | Value::Image(_, array) => Some(array),
            _ => None,
        });
        for (array, bytes) in arrays.zip(snapshot) {
            // Writing to an input would take it out of the other cores' caches.
            if array.memory.bytes() != bytes {
                array.memory.bytes_mut().copy_from_slice(bytes);
            }
        }
    }
}

/// The name of the parameter at a position, counted from 0. Any other word stays as it is.
fn name_of<'a>(params: impl IntoIterator<Item = &'a KernelParam>, word: &'a str) -> &'a str {
    word.parse().ok().and_then(|index| params.into_iter().nth(index)).map_or(word, |it| &it.name)
}

impl Value {
    /// SPIR-V's integers have no sign, so such a parameter takes signed and unsigned data alike.
    fn of_either_sign(param: &KernelParam, text: &str) -> Result<Self, Problem> {
        let retyped = |element| {
            let mut param = param.clone();
            match &mut param.kind {
                ParamKind::Value { element: own, .. }
                | ParamKind::Pointer { pointee: Some((own, _)), .. } => *own = own.other_sign(),
                ParamKind::Pointer { pointee, stride: 1, .. } => *pointee = Some((element, 1)),
                _ => {}
            }
            Self::parse(&param, text).ok()
        };
        let others = || {
            [Element::Uchar, Element::Char]
                .into_iter()
                .filter(|_| param.qualifiers.is_signless)
                .find_map(retyped)
        };
        Self::parse(param, text).or_else(|problem| others().ok_or(problem))
    }

    fn parse(param: &KernelParam, text: &str) -> Result<Self, Problem> {
        let seed =
            param.name.bytes().fold(0, |seed: u64, byte| seed.rotate_left(7) ^ u64::from(byte));
        let runs = param.content.runs();
        let fields = runs.as_deref();
        Ok(match param.kind {
            ParamKind::Value { element, components } => {
                Self::Bytes(buffer::vector(text, element, components)?)
            }
            ParamKind::Aggregate { size } => Self::Bytes(buffer::one_record(text, size, fields)?),
            ParamKind::Pointer { space: Space::Local, .. } => {
                let size = text.strip_prefix("local:").and_then(|size| size.parse().ok());
                Self::Local(size.ok_or(format!("expected local:BYTES, not `{text}`"))?)
            }
            ParamKind::Pointer { .. } if text == "null" => Self::Null,
            ParamKind::Pointer { pointee, stride, .. } => {
                Self::Buffer(buffer::buffer(text, pointee, (stride, fields), seed)?)
            }
            ParamKind::Image(shape, _) => {
                let (layout, pixels) = image::image(text, shape, seed)?;
                Self::Image(layout, pixels)
            }
            ParamKind::Sampler => Self::Sampler(image::sampler(text)?.bits()),
            ParamKind::Pipe { packet_bytes, .. } => {
                let capacity = text.strip_prefix("pipe:").and_then(|count| count.parse().ok());
                let capacity = capacity.ok_or(format!("expected pipe:PACKETS, not `{text}`"))?;
                Self::Pipe(Pipe::new(packet_bytes, capacity).map_err(|error| error.to_string())?)
            }
            ParamKind::Queue if text == "default" => Self::Queue,
            ParamKind::Queue => return Err(format!("expected `default`, not `{text}`")),
        })
    }
}

fn describe(param: &KernelParam) -> String {
    format!("parameter `{}` ({})", param.name, param.type_name)
}

fn example(param: &KernelParam) -> &'static str {
    match param.kind {
        ParamKind::Value { components: 1, .. } => "NUMBER",
        ParamKind::Value { .. } => "NUMBER,NUMBER,...",
        ParamKind::Aggregate { .. } => "@FILE",
        ParamKind::Pointer { space: Space::Local, .. } => "local:BYTES",
        ParamKind::Pointer { .. } => "@FILE or zeros:N",
        ParamKind::Image(..) => "@FILE or zeros:HxW",
        ParamKind::Sampler => "linear,clamp_to_edge",
        ParamKind::Pipe { .. } => "pipe:PACKETS",
        ParamKind::Queue => "default",
    }
}

fn no_such_parameter(kernel: &str, params: &[KernelParam], name: &str) -> Failure {
    let list: Vec<_> = params.iter().map(|it| format!("{} {}", it.type_name, it.name)).collect();
    Failure::usage(format!("kernel `{kernel}({})` has no parameter `{name}`", list.join(", ")))
}
